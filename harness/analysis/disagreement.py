"""Where a run and the model disagree at the run's size, and how far that leaves a projection in doubt."""

from typing import NamedTuple

from harness.analysis.figures import LayoutResult
from harness.forecast.model import CPU_UNIT

_MOST_APART = 1.25
_MOST_APART_IN_CPU = 1.6  # A charge is a formula, and CPU time varies with much that no model has.
_FEWEST_OPERATIONS = 10  # of a pattern; the mean of fewer says little, and the run's interval shows that


class Disagreement(NamedTuple):
    modelled: float
    measured: float
    of: str  # "charge", "requests", or the unit of CPU time

    @property
    def factor(self) -> float:
        return max(self.modelled, self.measured) / max(min(self.modelled, self.measured), 1e-9)


def disagreements(layout: LayoutResult) -> dict[str, Disagreement]:
    """By pattern."""
    found = {}
    for name, figures in layout.patterns.items():
        model = layout.design.forecast.patterns[name].run
        # The requests of a race are no part of the model, nor of the charge that is projected.
        if not model or figures.operations < _FEWEST_OPERATIONS or figures.errors:
            continue
        if name in {*layout.too_often_refused, *layout.outgrown, *layout.undersampled}:
            continue
        measured = layout.design.forecast.patterns[name].measured
        cpu_ms = layout.design.cluster and layout.design.cluster.patterns[name].measured
        if cpu_ms and figures.modelled_cpu_ms:
            gap = Disagreement(figures.modelled_cpu_ms, cpu_ms, CPU_UNIT)
        elif measured and figures.modelled_charge_per_op:
            gap = Disagreement(figures.modelled_charge_per_op, measured, "charge")
        elif figures.requests_per_op and not (figures.conflicts or figures.throttled):
            gap = Disagreement(model.requests, figures.requests_per_op, "requests")
        else:
            continue
        if gap.factor > (_MOST_APART_IN_CPU if cpu_ms else _MOST_APART):
            found[name] = gap
    return found


def charge_range(layout: LayoutResult) -> tuple[float, float]:
    """The least and the most that the mix may cost in production, as multiples of its projected charge.

    What was measured is certain. Where the model was off by some factor, so may be all that it adds to that.
    """
    forecast = layout.design.judged
    less = more = 0.0
    for name, gap in disagreements(layout).items():
        pattern = forecast.patterns[name]
        if pattern.charge is not None:
            measured = pattern.measured or 0
            ends = [
                max(measured + (pattern.charge - measured) * each, 0) for each in (gap.factor, 1 / gap.factor)
            ]
            less += pattern.rate * (pattern.charge - min(ends))
            more += pattern.rate * (max(ends) - pattern.charge)
    whole = forecast.charge_per_s
    return (1 - less / whole, 1 + more / whole) if whole else (1, 1)
