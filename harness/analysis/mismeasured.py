"""The patterns that a run mismeasures, and that the model alone projects."""

from collections import defaultdict
from collections.abc import Mapping
from math import sqrt

from harness.analysis.design import Design
from harness.run.measurement import PatternMeasurement

_EMPTY_LEEWAY = 0.05
_OUTGROWN = 0.25  # of the records in a row or a partition
_DEARER = 1.25  # than the model
_MOST_ERROR = 0.1  # of a run's mean charge. Beyond that the model is the better guide.


def too_often_refused(patterns: Mapping[str, PatternMeasurement], design: Design) -> dict[str, float]:
    """The share of each write that changed nothing, where the run has too few records that pass its tests."""
    found = {}
    for name, pattern in patterns.items():
        model, count = design.forecast.patterns[name], pattern.operations - pattern.failures
        if model.writes and model.run and count:
            expected = model.finds_nothing
            by_chance = 3 * sqrt(expected * (1 - expected) / count)
            if pattern.empty / count > expected + max(by_chance, _EMPTY_LEEWAY):
                found[name] = pattern.empty / count
    return found


def outgrown(patterns: Mapping[str, PatternMeasurement], design: Design) -> dict[str, str]:
    """The patterns that cost more than the model says, each with a table that the run swelled."""
    growth: dict[str, float] = defaultdict(float)
    for name, pattern in patterns.items():
        for table, share in design.forecast.patterns[name].appends.items():
            growth[table] += share * pattern.operations
    found = {}
    for name, pattern in patterns.items():
        model = design.forecast.patterns[name].run
        swollen = [table for table in design.patterns[name].tables if growth[table] > _OUTGROWN]
        if swollen and model and model.charge and (pattern.clean_charge_per_op or 0) > _DEARER * model.charge:
            found[name] = swollen[0]
    return found


def undersampled(
    patterns: Mapping[str, PatternMeasurement], design: Design, most_error: float = _MOST_ERROR
) -> dict[str, float]:
    """The standard error of each charge that depends too much on which very large rows the run has met."""
    forecasts = [each for each in (design.forecast, design.cluster) if each]
    found = {}
    for name, pattern in patterns.items():
        deviations = filter(None, (each.patterns[name].deviation for each in forecasts))
        error = max((each.of_mean(pattern.operations) for each in deviations), default=0)
        if error > most_error:
            found[name] = error
    return found
