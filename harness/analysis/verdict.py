"""Which layout wins, by how much, and why the others do not."""

import math
from collections.abc import Iterator, Mapping
from itertools import permutations
from typing import Literal

from pydantic import BaseModel

from harness.analysis.caveats import FULL_CPU, fell_behind, overworked
from harness.analysis.comparison import LEAST_GAP, Basis, Comparison, compare
from harness.analysis.figures import LayoutResult
from harness.analysis.statistics import CONFIDENCE
from harness.analysis.thresholds import Threshold
from harness.analysis.tradeoffs import tradeoffs
from harness.backends.registry import backend_named
from harness.errors import ErrorKind
from harness.forecast.model import Breach, broken_limits
from harness.run.measurement import Measurement
from harness.wording import brief, counted, listed, times

_TOLERATED_FAILURES = 0.01  # of a pattern's operations, where no `error_rate` says otherwise
_LASTING: tuple[ErrorKind, ...] = ("too_large", "tombstones", "rejected")  # these would fail again


class Verdict(BaseModel):
    winner: str | None = None
    basis: Basis | None  # None if the target tells neither charge nor latency
    outcome: Literal["winner", "last standing", "too close to call", "no verdict"] = "no verdict"
    reason: str = ""
    ranking: list[str] = []  # those that can win, the best first
    tied: list[str] = []
    beaten: list[str] = []
    disqualified: dict[str, list[str]] = {}
    failed: list[str] = []  # those of them that the target could not store, or kept failing to serve
    disagreement: str | None = None  # between charge and latency
    tradeoffs: list[str] = []  # what gets worse under the winner
    comparisons: list[Comparison] = []  # each measured layout over each other one

    @property
    def headline(self) -> str:
        return {
            "winner": f"{self.winner} wins on {self.basis}",
            "last standing": f"{self.winner} wins as the only layout left",
            "too close to call": f"Too close to call: {listed(self.tied)}",
            "no verdict": "No winner",
        }[self.outcome]

    def comparison(self, layout: str, against: str) -> Comparison:
        return next(c for c in self.comparisons if (c.layout, c.against) == (layout, against))


def judge(
    measurement: Measurement, layouts: Mapping[str, LayoutResult], thresholds: list[Threshold]
) -> Verdict:
    target = measurement.target
    billed = target.bills_by_request and target.charge != "unknown"
    measured = [
        (layout, measurement.layouts[name].patterns) for name, layout in layouts.items() if layout.mix
    ]
    verdict = Verdict(
        basis="charge" if billed else "latency" if target.real_latency else None,
        comparisons=[compare(ours, theirs) for ours, theirs in permutations(measured, 2)],
    )
    broken = broken_limits({name: each.design.forecast for name, each in layouts.items()}, target.product)
    for name, layout in layouts.items():
        own = [threshold for threshold in thresholds if threshold.layout == name]
        failures = list(_failures(layout, own))
        faults = [*failures, *_faults(layout, own, broken[name])]
        if failures:
            verdict.failed.append(name)
        if faults:
            verdict.disqualified[name] = faults
    candidates = {name: layout for name, layout in layouts.items() if name not in verdict.disqualified}

    verdict.reason = _obstacle(verdict, measurement, candidates) or ""
    if verdict.reason or not verdict.basis:
        return verdict
    if len(candidates) == 1:
        verdict.ranking = list(candidates)
        verdict.winner, verdict.outcome = verdict.ranking[0], "last standing"
        verdict.reason = "Every other layout is disqualified."
        return verdict
    _rank(verdict, verdict.basis, measurement, candidates)
    if target.real_latency and not _distrust(candidates):
        verdict.disagreement = _disagreement(verdict, verdict.basis, target.unit)
    if verdict.winner:
        over_rivals = [verdict.comparison(verdict.winner, rival) for rival in verdict.beaten]
        verdict.tradeoffs = tradeoffs(verdict.winner, verdict.basis, candidates, over_rivals, measurement)
    return verdict


def _failures(layout: LayoutResult, thresholds: list[Threshold]) -> Iterator[str]:
    if layout.failure:
        yield layout.failure
    allowed = {t.pattern: t.limit for t in thresholds if t.name == "error_rate"}
    for name, figures in layout.patterns.items():
        kinds = figures.errors_by_kind
        # Whether a writer gives up on a race depends on the run's few records, and not on the layout.
        # Throttling depends on the throughput that was bought.
        errors = figures.errors - kinds.get("conflict", 0) - kinds.get("throttled", 0)
        often = errors > max(_TOLERATED_FAILURES, allowed.get(None, 0)) * figures.operations
        if name not in allowed and (often or any(kind in kinds for kind in _LASTING)):
            kind = max(kinds, key=lambda kind: (kind in _LASTING, kinds[kind]))
            failed = f"{name} failed {figures.errors:,} of {counted(figures.operations, 'time')} ({kind})."
            yield f"{failed} {figures.error_examples.get(kind, '')}".strip()


def _faults(layout: LayoutResult, thresholds: list[Threshold], broken: list[Breach]) -> Iterator[str]:
    check = layout.check
    if check and check.mismatches:
        yield f"It gave wrong answers in {check.mismatches:,} of {counted(check.cases, 'case')}."
    yield from (breach.message for breach in broken)
    yield from (f"The {threshold}." for threshold in thresholds if threshold.status == "missed")


def _obstacle(
    verdict: Verdict, measurement: Measurement, candidates: Mapping[str, LayoutResult]
) -> str | None:
    """Why no layout can be named, if so."""
    if measurement.aborted:
        return f"The run was aborted. {measurement.aborted}"
    if not candidates:
        return "Every layout is disqualified."
    if not all(layout.mix for layout in candidates.values()):
        return "Nothing was measured."
    if len(measurement.layouts) == 1:
        return f"Only {listed(candidates)} was measured, so there is nothing to compare it with."
    if not verdict.basis:
        return (
            f"The {measurement.target.product} reports no real charge, and its latency means nothing. "
            f"{backend_named(measurement.target.database).unmetered_advice}"
        )
    if verdict.basis == "latency" and (distrust := _distrust(candidates)):
        return f"{distrust}, so latency cannot rank the layouts."
    for name, layout in candidates.items() if verdict.basis == "latency" else ():
        patterns = overworked(layout)
        if patterns:
            return (
                f"Under {name}, {listed(patterns)} took far more requests than in production, because the "
                "run's records lie too thinly over its buckets. Raise the run's `each`, or mark a time "
                "`created`."
            )
    ratios = [verdict.comparison(*pair).ratio(verdict.basis) for pair in permutations(candidates, 2)]
    if not all(ratios):
        return f"The {verdict.basis} of some layout is unknown."
    if any(ratio and ratio.low is None for ratio in ratios):
        return "Too few rounds had every pattern in them to tell a gap from noise. Raise --duration."
    return None


def _distrust(candidates: Mapping[str, LayoutResult]) -> str | None:
    if any(layout.busiest >= FULL_CPU for layout in candidates.values()):
        return "The generator ran out of CPU"
    if any(fell_behind(layout) for layout in candidates.values()):
        return "The run fell behind its schedule"
    return None


def _rank(
    verdict: Verdict, basis: Basis, measurement: Measurement, candidates: Mapping[str, LayoutResult]
) -> None:
    def standing(name: str) -> float:
        ratios = (verdict.comparison(name, other).ratio(basis) for other in candidates if other != name)
        return sum(math.log(ratio.value) for ratio in ratios if ratio)

    leader, *rest = verdict.ranking = sorted(candidates, key=standing)
    behind = [verdict.comparison(name, leader) for name in rest]
    verdict.beaten = [c.layout for c in behind if c.clearly_worse(basis)]
    close = [c for c in behind if c.layout not in verdict.beaten]
    if close:
        verdict.outcome, verdict.tied = "too close to call", [leader, *(c.layout for c in close)]
    else:
        verdict.outcome, verdict.winner = "winner", leader
    gaps = [_gap(comparison, basis) for comparison in behind]
    verdict.reason = f"{_standard(candidates[leader], basis, measurement)}; {'; '.join(gaps)}."
    causes: dict[str, list[str]] = {}
    for comparison in close:
        causes.setdefault(_too_small(comparison, basis), []).append(comparison.layout)
    verdict.reason += "".join(f" The gap to {listed(names)} is {cause}." for cause, names in causes.items())


def _standard(leader: LayoutResult, basis: Basis, measurement: Measurement) -> str:
    assert leader.mix
    name, mix, target = leader.design.layout, leader.mix, measurement.target
    if basis == "latency":
        return f"In median service time {name} takes {brief(mix.typical_ms)} ms an operation"
    if mix.projected_charge_per_op is None:
        return f"{name} costs {brief(mix.charge_per_op)} {target.unit} an operation at the run's size"
    return f"At production size {name} costs {brief(mix.projected_charge_per_op)} {target.unit} an operation"


def _gap(comparison: Comparison, basis: Basis) -> str:
    ratio = comparison.ratio(basis)
    assert ratio
    if basis == "charge":
        return f"{comparison.layout} costs {times(ratio.value)} as much"
    return f"{comparison.layout} takes {times(ratio.value)} as long ({ratio.low:.2f} to {ratio.high:.2f})"


def _too_small(comparison: Comparison, basis: Basis) -> str:
    ratio = comparison.ratio(basis)
    assert ratio and ratio.high
    if not ratio.surely_above_one and ratio.high >= 1 + LEAST_GAP:
        return f"within the noise at {CONFIDENCE:.0%} confidence, which a longer --duration lessens"
    if ratio.value < 1 + LEAST_GAP:
        return f"under {LEAST_GAP:.0%}"
    if comparison.rests_on_doubt(basis):
        return "within what the model may be off by, where it disagrees with the run"
    unbacked = f"charges which no measurement backs ({listed(comparison.unbacked_by)})"
    return f"under {comparison.least_gap(basis):.0%}, and rests on {unbacked}"


def _disagreement(verdict: Verdict, basis: Basis, unit: str) -> str | None:
    leader, *rest = verdict.ranking
    other: Basis = "latency" if basis == "charge" else "charge"
    better = [
        (ratio.value, c.against)
        for c in (verdict.comparison(leader, name) for name in rest)
        if c.clearly_worse(other) and (ratio := c.ratio(other))
    ]
    if not better:
        return None
    value, rival = max(better)
    worse = f"takes {times(value)} as long" if other == "latency" else f"needs {times(value)} as many {unit}"
    return f"Charge and latency disagree: {leader} {worse} as {rival}."
