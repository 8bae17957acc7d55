"""Comparisons along a parameter, as `sweep.json` holds them: where the lead changes, or a rate fails."""

from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from harness.analysis.caveats import fell_behind
from harness.analysis.comparison import Basis
from harness.analysis.figures import LayoutResult
from harness.analysis.parameter import TOTAL_RATE, Parameter
from harness.analysis.result import Result
from harness.run.measurement import FULL_CPU
from harness.wording import brief, percent

FILE = "sweep.json"
_OVERRUN = 1.1  # how much longer than scheduled a layout's rounds may take,
_LAST_ANSWER_S = 0.05  # besides the wait at the end of each


class SweepRun(NamedTuple):
    value: float
    folder: str
    result: Result


class Standing(BaseModel):
    """One layout at one value. None is unknown."""

    charge_per_op: float | None = None  # of the mix: projected to production where it can be
    monthly_cost: float | None = None
    nodes: int | None = None
    cpu_ms: float | None = None  # of the servers, for an operation of the mix in production
    operations_per_s: float | None = None
    service_ms: float | None = None  # what a verdict on latency compares
    p50_ms: float | None = None
    p99_ms: float | None = None
    disqualified: list[str]


class Point(BaseModel):
    value: float
    folder: str  # within the sweep's
    rate: float | None  # None in a closed loop
    leaders: list[str]  # the winner, or those that are too close to call; none if there is no verdict
    reason: str
    layouts: dict[str, Standing]


class BreakEven(BaseModel):
    """`before` is clearly ahead at `low` and `after` at `high`. Any value measured between them is a tie."""

    before: str
    after: str
    low: float
    high: float
    at: float | None  # interpolated; None if a disqualification decides, or the lead changes several times


class Pair(BaseModel):
    layouts: tuple[str, str]
    ahead: dict[str, list[float]]  # the values at which each is clearly better
    tied: list[float]
    break_evens: list[BreakEven]


class Capacity(BaseModel):
    highest: float | None = None  # it held this rate, and every lower one
    failed_at: float | None = None
    limit: Literal["layout", "generator"] | None = None
    why: str = ""
    unjudged: list[str] = []  # thresholds that some rate that it held could not judge


class Sweep(BaseModel):
    format: Literal[1] = 1
    study: str
    question: str
    target: str
    real_latency: bool
    basis: Basis | None
    unit: str  # of charge
    currency: str
    command: list[str]
    parameter: Parameter
    points: list[Point]
    pairs: list[Pair]  # none over the total rate
    capacities: dict[str, Capacity]  # only over the total rate
    warnings: list[str]  # that hold at every value, and of data that any value left behind
    not_measured: list[float]  # values that an interruption or a fault kept the sweep from
    exit_code: int
    results: list[Result] = Field(default=[], exclude=True)  # of each point; each is saved in its own folder
    folder: Path | None = Field(default=None, exclude=True)  # where it is saved


def conclude(parameter: Parameter, runs: Sequence[SweepRun], not_measured: Sequence[float] = ()) -> Sweep:
    """`runs` are finished ones, at least one, by rising value."""
    results = [run.result for run in runs]
    first, over_rate = results[0], parameter.name == TOTAL_RATE
    names = list(first.layouts)
    wrong = any(each.check and each.check.mismatches for r in results for each in r.layouts.values())
    # To pass a threshold at some rate is what a sweep over the rate is for.
    code = max(int(wrong), *(result.exit_code for result in (results[:1] if over_rate else results)))
    left_behind = [message for result in results for message in result.left_behind]
    throughout = [each.message for each in first.warnings if all(each in r.warnings for r in results)]
    return Sweep(
        study=first.study.name,
        question=first.question,
        target=str(first.target),
        real_latency=first.target.real_latency,
        basis=first.verdict.basis,
        unit=first.target.unit,
        currency=first.layouts[names[0]].design.judged.money.currency,
        command=first.command,
        parameter=parameter,
        points=[_point(run) for run in runs],
        pairs=[] if over_rate else [_pair(runs, *pair) for pair in combinations(names, 2)],
        capacities={name: _capacity(runs, name) for name in names} if over_rate else {},
        warnings=list(dict.fromkeys([*left_behind, *throughout])),
        not_measured=list(not_measured),
        results=results,
        exit_code=3 if not_measured or left_behind else code,
    )


def _point(run: SweepRun) -> Point:
    verdict = run.result.verdict
    return Point(
        value=run.value,
        folder=run.folder,
        rate=run.result.settings.rate,
        leaders=[verdict.winner] if verdict.winner else verdict.tied,
        reason=verdict.reason,
        layouts={
            name: _standing(layout, verdict.disqualified.get(name, []))
            for name, layout in run.result.layouts.items()
        },
    )


def _standing(layout: LayoutResult, disqualified: list[str]) -> Standing:
    mix = layout.mix
    if not mix:
        return Standing(disqualified=disqualified)
    return Standing(
        charge_per_op=mix.projected_charge_per_op or mix.charge_per_op,
        monthly_cost=layout.design.judged.money.monthly,
        nodes=layout.deployment.nodes if layout.deployment else None,
        cpu_ms=mix.projected_cpu_ms,
        operations_per_s=layout.operations_per_s,
        service_ms=mix.typical_ms,
        p50_ms=mix.latency_ms.p50,
        p99_ms=mix.latency_ms.p99,
        disqualified=disqualified,
    )


class _Lead(NamedTuple):
    value: float
    ahead: str | None  # None is a tie
    gap: float | None  # what the first needs more than the second; None if one is disqualified


def _pair(runs: Sequence[SweepRun], one: str, other: str) -> Pair:
    leads = [lead for run in runs if (lead := _lead(run, one, other))]
    return Pair(
        layouts=(one, other),
        ahead={name: [lead.value for lead in leads if lead.ahead == name] for name in (one, other)},
        tied=[lead.value for lead in leads if not lead.ahead],
        break_evens=list(_break_evens(leads)),
    )


def _lead(run: SweepRun, one: str, other: str) -> _Lead | None:
    verdict = run.result.verdict
    ranked = [name for name in (one, other) if name in verdict.ranking]
    if len(ranked) < 2:
        beats_the_other = ranked and {one, other} & verdict.disqualified.keys()
        return _Lead(run.value, ranked[0], None) if beats_the_other else None
    basis, layout = verdict.basis, run.result.layouts[other]
    assert basis and layout.mix
    clear = (b for a, b in ((one, other), (other, one)) if verdict.comparison(a, b).clearly_worse(basis))
    comparison, standing = verdict.comparison(one, other), _standing(layout, [])
    # For all the traffic, and not for an operation: only that is a straight line in a pattern's rate.
    if basis == "latency":
        assert comparison.latency
        ratio, whole = comparison.latency.value, layout.mix.rate * (standing.service_ms or 0)
    else:
        assert comparison.cost
        ratio, whole = (
            comparison.cost.ratio,
            standing.monthly_cost or layout.design.judged.charge_per_s or 0,
        )
    return _Lead(run.value, next(clear, None), whole * (ratio - 1))


def _break_evens(leads: list[_Lead]) -> Iterator[BreakEven]:
    decided = [(place, lead.ahead) for place, lead in enumerate(leads) if lead.ahead]
    for (start, before), (end, after) in pairwise(decided):
        if before != after:
            span = leads[start : end + 1]
            yield BreakEven(
                before=before, after=after, low=span[0].value, high=span[-1].value, at=_zero(span)
            )


def _zero(span: list[_Lead]) -> float | None:
    """Where straight lines between the gaps cross zero, if they do so once."""
    gaps = [(lead.value, lead.gap) for lead in span if lead.gap is not None]
    crossings = {
        x1 if not y1 else x0 + (x1 - x0) * y0 / (y0 - y1)
        for (x0, y0), (x1, y1) in pairwise(gaps)
        if y0 * y1 < 0 or not y1
    }
    return crossings.pop() if len(crossings) == 1 and len(gaps) == len(span) else None


def _capacity(runs: Sequence[SweepRun], name: str) -> Capacity:
    capacity = Capacity()
    for run in runs:
        shortfall = _shortfall(run, name)
        if shortfall:
            capacity.failed_at, (capacity.limit, capacity.why) = run.value, shortfall
            break
        capacity.highest = run.value
        unjudged = [str(t) for t in run.result.thresholds if t.layout == name and t.status == "not judged"]
        capacity.unjudged = list(dict.fromkeys(capacity.unjudged + unjudged))
    return capacity


def _shortfall(run: SweepRun, name: str) -> tuple[Literal["layout", "generator"], str] | None:
    layout = run.result.layouts[name]
    faults = run.result.verdict.disqualified.get(name)
    if faults:
        # An operation that never started counts as an error, whoever was too slow to start it.
        starved = layout.busiest >= FULL_CPU and layout.mix and layout.mix.never_started
        if not starved or (layout.check and layout.check.mismatches):
            return "layout", " ".join(faults)
    if layout.busiest >= FULL_CPU:
        return "generator", f"It used {percent(layout.busiest)} of a core. Add --processes or --workers."
    if fell_behind(layout):
        return (
            "layout",
            f"It fell behind its schedule, with the generator at {percent(layout.busiest)} of a core.",
        )
    # Operations may all start on time, and yet queue up at the target.
    if not (layout.mix and (speed := layout.operations_per_s)):
        return "layout", "Nothing was measured."
    allowed_s = _OVERRUN * layout.mix.operations / run.value + _LAST_ANSWER_S * run.result.settings.rounds
    if layout.mix.operations / speed > allowed_s:
        return "layout", f"It finished only {brief(speed)} operations a second."
    return None
