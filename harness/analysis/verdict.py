"""Which layout wins, by how much, and why the others do not."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import permutations
from typing import Literal

from pydantic import BaseModel

from harness.analysis.caveats import Caveat, fell_behind, overworked
from harness.analysis.comparison import Basis, Comparison, comparisons, is_clear
from harness.analysis.cost_gaps import LEAST_GAP, CostGap
from harness.analysis.design import Design
from harness.analysis.figures import LayoutResult
from harness.analysis.ranking import NOISE, SMALL, CostRanking, rank_by_cost
from harness.analysis.thresholds import Threshold
from harness.analysis.tradeoffs import tradeoffs
from harness.backends.registry import backend_named
from harness.errors import ErrorKind
from harness.forecast.model import Breach, broken_limits
from harness.run.measurement import FULL_CPU, Measurement
from harness.study.model import Goal
from harness.target import TargetInfo
from harness.units import DAY_S
from harness.wording import brief, counted, duration, listed, times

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
    uncalibrated: dict[
        str, str
    ] = {}  # the rivals whose gap rests on an unmeasured charge, and where it turns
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

    def take(self, ranking: CostRanking) -> None:
        self.conclude(ranking.order, ranking.beaten, ranking.reason)
        self.uncalibrated = dict(ranking.uncalibrated())

    def conclude(self, ranking: list[str], beaten: list[str], reason: str) -> None:
        """The leader wins only if it has clearly beaten every other layout."""
        self.ranking, self.beaten, self.reason = ranking, beaten, reason
        unbeaten = [name for name in ranking if name not in beaten]
        if len(unbeaten) > 1:
            self.outcome, self.tied = "too close to call", unbeaten
        else:
            self.outcome, self.winner = "winner", ranking[0]

    def add_risks(self, designs: Mapping[str, Design]) -> None:
        """Whoever reads only the verdict must still learn what its choice rests on."""
        leaders = [self.winner] if self.winner else self.tied
        doubts = [
            (name, each) for name in leaders for each in designs[name].judged.breaches if each.undecided
        ]
        if self.winner and doubts:
            self.winner, self.outcome = None, "no verdict"
        for name, doubt in doubts:
            self.reason += f" That may understate {name}. {doubt.message}"
        for name in leaders:
            if any(pattern.may_lose_updates for pattern in designs[name].patterns.values()):
                self.reason += f" Under {name}, writers that race can lose updates."
            if any(pattern.condition_can_race for pattern in designs[name].patterns.values()):
                self.reason += f" Under {name}, an `if` may no longer hold when its write is made."
            for breach in designs[name].judged.risks:
                self.reason += f" Under {name}: {breach.message}"
            self.reason += "".join(_shorter_lives(designs[name], [designs[each] for each in self.ranking]))

    def caveats(self) -> list[Caveat]:
        return [
            Caveat(kind="uncalibrated", message=message, layouts=[self.ranking[0], rival])
            for rival, message in self.uncalibrated.items()
        ]

    def comparison(self, layout: str, against: str) -> Comparison:
        return next(c for c in self.comparisons if (c.layout, c.against) == (layout, against))


def _shorter_lives(leader: Design, ranked: list[Design]) -> Iterator[str]:
    """A layout that lets records expire sooner is cheaper for that alone."""
    for entity, seconds in leader.retention_s.items():
        longer = [each.layout for each in ranked if each.retention_s.get(entity, math.inf) > seconds]
        if longer:
            yield (
                f" Under {leader.layout} each `{entity}` expires after {duration(seconds / DAY_S)}, "
                f"sooner than under {listed(longer)}, so the bills are for different data."
            )


def judge(
    measurement: Measurement, layouts: Mapping[str, LayoutResult], thresholds: list[Threshold], goal: Goal
) -> Verdict:
    target = measurement.target
    verdict = Verdict(basis=_basis(target, layouts, goal), comparisons=comparisons(measurement, layouts))
    broken = broken_limits({name: each.design.judged for name, each in layouts.items()}, target.product)
    for name, layout in layouts.items():
        own = [threshold for threshold in thresholds if threshold.layout == name]
        failures = list(_failures(layout, own))
        faults = [*failures, *_faults(layout, own, broken[name])]
        if failures:
            verdict.failed.append(name)
        if faults:
            verdict.disqualified[name] = faults
    candidates = {name: layout for name, layout in layouts.items() if name not in verdict.disqualified}

    _rank(verdict, measurement, candidates)
    verdict.add_risks({name: layout.design for name, layout in layouts.items()})
    drifted = [name for name in verdict.tied if (drift := layouts[name].drift) and drift.mismatches]
    if drifted:  # A winner has this among its trade-offs.
        verdict.reason += (
            f" In this run, writes that raced or failed left copies adrift under {listed(drifted)}."
        )
    return verdict


def _rank(verdict: Verdict, measurement: Measurement, candidates: Mapping[str, LayoutResult]) -> None:
    target = measurement.target
    verdict.reason = _obstacle(verdict, measurement, candidates) or ""
    if verdict.reason or not verdict.basis:
        return
    if len(candidates) == 1:
        verdict.ranking = list(candidates)
        verdict.winner, verdict.outcome = verdict.ranking[0], "last standing"
        verdict.reason = "Every other layout is disqualified."
        return
    if verdict.basis == "latency":
        _rank_by_latency(verdict, candidates)
    else:
        forecasts = {name: layout.design.judged for name, layout in candidates.items()}
        verdict.take(rank_by_cost(forecasts, partial(_cost_gap, verdict)))
    if target.real_latency and not _distrust(candidates):
        verdict.disagreement = _disagreement(verdict, verdict.basis, target)
    if verdict.winner:
        over_rivals = [verdict.comparison(verdict.winner, rival) for rival in verdict.beaten]
        verdict.tradeoffs = tradeoffs(verdict.winner, verdict.basis, candidates, over_rivals, measurement)


def _basis(target: TargetInfo, layouts: Mapping[str, LayoutResult], goal: Goal) -> Basis | None:
    on_nodes = [each.design.cluster for each in layouts.values() if not each.failure]
    if goal == "cost" and on_nodes and all(each and each.charge_per_s is not None for each in on_nodes):
        return "cost"
    if goal == "latency" or not target.bills_by_request or target.charge == "unknown":
        return "latency" if target.real_latency else None
    return (
        "cost"
        if any(each.design.forecast.money.monthly is not None for each in layouts.values())
        else "charge"
    )


def _cost_gap(verdict: Verdict, layout: str, against: str) -> CostGap:
    gap = verdict.comparison(layout, against).cost
    assert gap
    return gap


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
    if not verdict.basis and measurement.target.charge != "unknown":
        return f"The study's goal is latency, which on the {measurement.target.product} means nothing."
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
    if verdict.basis == "cost" and not measurement.servers and next(iter(candidates.values())).design.cluster:
        return None  # The work is modelled, and so has no noise.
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


def _rank_by_latency(verdict: Verdict, candidates: Mapping[str, LayoutResult]) -> None:
    def standing(name: str) -> float:
        ratios = (verdict.comparison(name, other).latency for other in candidates if other != name)
        return sum(math.log(ratio.value) for ratio in ratios if ratio)

    leader, *rest = ranking = sorted(candidates, key=standing)
    mix = candidates[leader].mix
    assert mix
    parts = [f"In median service time {leader} takes {brief(mix.typical_ms)} ms an operation"]
    beaten, close = [], defaultdict(list)
    for name in rest:
        ratio = verdict.comparison(name, leader).latency
        assert ratio and ratio.high
        parts.append(f"{name} takes {times(ratio.value)} as long ({ratio.low:.2f} to {ratio.high:.2f})")
        if is_clear(ratio):
            beaten.append(name)
        else:
            close[NOISE if not ratio.surely_above_one and ratio.high >= 1 + LEAST_GAP else SMALL].append(name)
    doubts = "".join(f" The gap to {listed(names)} is {cause}." for cause, names in close.items())
    verdict.conclude(ranking, beaten, f"{'; '.join(parts)}.{doubts}")


def _disagreement(verdict: Verdict, basis: Basis, target: TargetInfo) -> str | None:
    leader, *rest = verdict.ranking
    other: Basis = "charge" if basis == "latency" else "latency"
    better = [
        (ratio.value, c)
        for c in (verdict.comparison(leader, name) for name in rest)
        if (ratio := c.ratio(other)) and is_clear(ratio)
    ]
    if not better:
        return None
    value, rival = max(better, key=lambda each: each[0])
    is_work = rival.server_cpu or (basis == "cost" and not target.bills_by_request)
    units = "as much of the servers' CPU" if is_work else f"as many {target.unit}"
    worse = f"takes {times(value)} as long" if other == "latency" else f"needs {times(value)} {units}"
    return f"{'Work' if is_work else 'Charge'} and latency disagree: {leader} {worse} as {rival.against}."
