"""Whether a run may stop, because more rounds could not change its verdict.

A run looks three times before its end, each time with the verdict's own 99% intervals. So chance gives a
false winner at one of the four looks in at most 4 runs of 100. An early look asks for more than the last: the
whole interval must lie beyond the least gap that counts, or else all within it.
"""

import math
from collections.abc import Mapping

from harness.analysis.comparison import Comparison, charges
from harness.analysis.cost_gaps import LEAST_GAP, unrounded_ratio
from harness.analysis.figures import LayoutResult
from harness.analysis.mismeasured import undersampled
from harness.analysis.result import Result
from harness.analysis.statistics import charge_reach
from harness.analysis.thresholds import Threshold
from harness.run.measurement import Measurement, PatternMeasurement

_COUNTS = 1 + LEAST_GAP  # the least ratio that is a gap
_CLOSELY = 0.1  # A charge is known to within this share, and a threshold that is nearer needs the whole run.
_FEWEST_FOR_LATENCY = 1000  # operations of a layout, so that its p99 rests on ten of them


def is_settled(result: Result, measurement: Measurement) -> bool:
    """`result` is what the measurement so far comes to."""
    verdict = result.verdict
    measured = {name: layout for name, layout in result.layouts.items() if not layout.failure}
    if not all(map(_ran_cleanly, measured.values())) or _lacks_latencies(result):
        return False
    if any(_needs_more(each, result, measurement) for each in result.thresholds):
        return False
    for name, layout in measured.items():
        patterns = measurement.layouts[name].patterns
        # The rounds so far may have met nothing large, and so would seem surer than they are.
        if undersampled(patterns, layout.design, LEAST_GAP):
            return False
        if result.target.bills_by_request and not _is_priced(layout, patterns):
            return False
    if not verdict.basis or len(measured.keys() - verdict.disqualified.keys()) < 2:
        return True
    if not verdict.ranking:  # Something stands in the way of a verdict, and may yet pass.
        return False
    leader, *rivals = verdict.ranking
    if verdict.basis == "cost" and measured[leader].design.cluster and not measurement.servers:
        return True  # These rounds measure latency, and the servers' work decides.
    ranges = [_range_of_gap(verdict.comparison(rival, leader), result) for rival in rivals]
    is_tied = [low > 1 / _COUNTS and high < _COUNTS for low, high in ranges]
    # Once a rival is sure to tie there can be no winner, and the others need only be surely worse.
    least = 1 if any(is_tied) else _COUNTS
    return all(tied or low > least for tied, (low, _) in zip(is_tied, ranges, strict=True))


def _ran_cleanly(layout: LayoutResult) -> bool:
    """A failure may be one of few or one of many, and only the whole run can tell."""
    return layout.mix is not None and not (layout.mix.errors or layout.mix.never_started)


def _lacks_latencies(result: Result) -> bool:
    """A service's latency is worth having whatever decides. A cluster's is only where it is the goal."""
    if not (
        result.target.real_latency and (result.target.bills_by_request or result.verdict.basis != "cost")
    ):
        return False
    return any(each.mix and each.mix.operations < _FEWEST_FOR_LATENCY for each in result.layouts.values())


def _needs_more(threshold: Threshold, result: Result, measurement: Measurement) -> bool:
    """A percentile and a rate of errors are about what is rare, so they get all the samples."""
    if threshold.name in ("p99_ms", "error_rate"):
        return threshold.name == "error_rate" or result.target.real_latency
    if threshold.value is None:
        return False
    if threshold.name == "monthly_cost" and measurement.servers:
        return True  # A little more CPU time can add a whole node to the bill.
    if threshold.name == "charge" and threshold.pattern:
        # A rare pattern's charge may be far less certain than that of the mix.
        own = {threshold.pattern: measurement.layouts[threshold.layout].patterns[threshold.pattern]}
        reach = charge_reach(own, {threshold.pattern: threshold.value})
        if threshold.value / reach < threshold.limit < threshold.value * reach:
            return True
    return abs(threshold.value - threshold.limit) < _CLOSELY * threshold.limit


def _is_priced(layout: LayoutResult, patterns: Mapping[str, PatternMeasurement]) -> bool:
    """The bill will be quoted, so it must be known closely too, whoever wins."""
    known = charges(layout)
    if not known:
        return True
    return abs(_model_over_run(layout) - 1) <= _CLOSELY and charge_reach(patterns, known) < 1 + _CLOSELY


def _model_over_run(layout: LayoutResult) -> float:
    """The model knows of rare dear operations, such as those on a very long list, before a run meets one."""
    mix = layout.mix
    if not (mix and mix.modelled_charge_per_op and mix.charge_per_op):
        return 1
    return mix.modelled_charge_per_op / mix.charge_per_op


def _range_of_gap(comparison: Comparison, result: Result) -> tuple[float, float]:
    """The least and the most that the rival may be, as a multiple of the leader."""
    basis = result.verdict.basis
    assert basis
    measured, gap = comparison.ratio(basis), None if basis == "latency" else comparison.cost
    if not (measured and measured.low and measured.high) or (gap and gap.doubt in ("noise", "model")):
        return 0, math.inf
    if not gap:
        return measured.low, measured.high
    rival, leader = result.layouts[comparison.layout], result.layouts[comparison.against]
    ratio = min(gap.ratio, unrounded_ratio(gap, rival.design.judged, leader.design.judged))
    ends = [measured.low / measured.value, measured.high / measured.value]
    if result.target.bills_by_request:  # The gap must also hold if the model is right.
        ends.append(_model_over_run(rival) / _model_over_run(leader))
    return ratio * min(ends), ratio * max(ends)
