"""Doubts about a run, as typed values."""

import re
from collections.abc import Iterator, Mapping
from typing import Literal, get_args

from pydantic import BaseModel

from harness.analysis.design import Design
from harness.analysis.disagreement import disagreements
from harness.analysis.figures import LayoutResult
from harness.analysis.server_work import state_of
from harness.analysis.statistics import FEWEST_ROUNDS
from harness.forecast.model import CPU_UNIT
from harness.run.measurement import FULL_CPU, Measurement
from harness.study import StudySource
from harness.target import TargetInfo
from harness.units import GB
from harness.wording import brief, counted, listed, percent, times

MOST_LAG_MS = 20  # at p90
_BY_THE_MODEL = "Its projection is the model's."
_LESS_CHANGE = "A larger --scale or a shorter run avoids that."
_MOSTLY_EMPTY = 0.5
_FAR = 10  # times the run's figure
_SPARSE = 1.5  # times the requests of production
_CONTENDED = 0.05  # conflicts for each operation
_NOTABLE_WORK = 0.1  # of the mix
_COMPILING = 0.3  # of the nodes' CPU
_COLD = 1.5  # times the CPU time of warm nodes
_SURELY_IN_MEMORY = GB
_GUESS = re.compile(r"# (.*; )?guess(:|\s*$)")

CaveatKind = Literal[
    "guesses",
    "generator_cpu",
    "behind_schedule",
    "few_rounds",
    "target",
    "meaningless_latency",
    "unknown_charge",
    "modelled_work",
    "cold_servers",
    "errors",
    "throttled",
    "conflicts",
    "lost_updates",
    "lost_writes",
    "drift",
    "materialized_view",
    "empty_reads",
    "refused_writes",
    "outgrown",
    "undersampled",
    "uncalibrated",
    "model_differs",
    "far_projection",
    "handwritten",
    "tombstones",
    "hot_partition",
    "large_partition",
    "limit",
    "contradiction",
    "related_fields",
    "stale_copies",
    "cross_partition",
    "small_data",
    "skipped",
    "dead_workers",
    "not_removed",
]


class Caveat(BaseModel):
    kind: CaveatKind
    message: str
    layouts: list[str] = []  # none if it is about the whole run


def caveats(measurement: Measurement, layouts: Mapping[str, LayoutResult]) -> list[Caveat]:
    """The gravest first."""
    found = [*_of_the_generator(layouts), *_of_the_run(measurement, layouts)]
    doubts = {}
    for name, layout in layouts.items():
        target = measurement.target
        doubts[name] = [
            *_of_the_load(layout),
            *_of_the_projection(layout, target),
            *_of_the_design(layout.design, target.product),
        ]
    return _gravest_first([*found, *_merged(doubts)])


def design_caveats(designs: Mapping[str, Design], product: str) -> list[Caveat]:
    """Those that need no run."""
    return _gravest_first(
        _merged({name: list(_of_the_design(each, product)) for name, each in designs.items()})
    )


def guesses(study: StudySource) -> Iterator[Caveat]:
    """`import` marks with a comment what its source did not tell."""
    lines = [number for number, line in enumerate(study.text.split("\n"), 1) if _GUESS.search(line)]
    if lines:
        yield Caveat(
            kind="guesses",
            message=f"The figures rest on guesses of `import`, on {counted(len(lines), 'line')} from "
            f"{study.file}:{lines[0]}. Correct them, and remove their marks.",
        )


def _merged(doubts: Mapping[str, list[tuple[CaveatKind, str]]]) -> list[Caveat]:
    """One caveat for all the layouts that share a doubt."""
    shared: dict[tuple[CaveatKind, str], list[str]] = {}
    for name, its_doubts in doubts.items():
        for doubt in its_doubts:
            shared.setdefault(doubt, []).append(name)
    return [
        Caveat(kind=kind, message=f"{listed(names)}: {message}", layouts=names)
        for (kind, message), names in shared.items()
    ]


def _gravest_first(found: list[Caveat]) -> list[Caveat]:
    order = get_args(CaveatKind)
    return sorted(found, key=lambda caveat: order.index(caveat.kind))


def fell_behind(layout: LayoutResult) -> bool:
    return bool(layout.mix and layout.mix.never_started) or (layout.lag_ms.p90 or 0) > MOST_LAG_MS


def _of_the_generator(layouts: Mapping[str, LayoutResult]) -> Iterator[Caveat]:
    busy = {name: layout.busiest for name, layout in layouts.items() if layout.busiest >= FULL_CPU}
    if busy:
        yield Caveat(
            kind="generator_cpu",
            message=f"The generator ran out of CPU under {listed(busy)} ({percent(max(busy.values()))} of a "
            "core), so latency includes its own queue. Lower the load, or add --processes.",
            layouts=list(busy),
        )
    late = {name: layout for name, layout in layouts.items() if fell_behind(layout)}
    if late:
        lag = max(layout.lag_ms.p90 or 0 for layout in late.values())
        dropped = sum(layout.mix.never_started for layout in late.values() if layout.mix)
        signs = []
        if lag > MOST_LAG_MS:
            signs.append(f"a tenth of operations started {brief(lag)} ms late or more")
        if dropped:
            signs.append(f"{counted(dropped, 'operation')} never started")
        yield Caveat(
            kind="behind_schedule",
            message=f"The run fell behind its schedule under {listed(late)}: {listed(signs)}. Lower --rate.",
            layouts=list(late),
        )


def _of_the_run(measurement: Measurement, layouts: Mapping[str, LayoutResult]) -> Iterator[Caveat]:
    target, rounds = measurement.target, measurement.settings.rounds
    yield from (Caveat(kind="target", message=notice) for notice in target.notices)
    if 0 < rounds < FEWEST_ROUNDS:
        message = f"Only {counted(rounds, 'round')} were measured, and an interval needs {FEWEST_ROUNDS}."
        yield Caveat(kind="few_rounds", message=message)
    if rounds and not target.real_latency:
        message = (
            f"Latency on the {target.product} shows round trips, and says nothing about the real service."
        )
        yield Caveat(kind="meaningless_latency", message=message)
    if rounds and target.charge == "unknown":
        message = "The target reports a flat charge or none, so the run's charge is unknown."
        yield Caveat(kind="unknown_charge", message=message)
    if rounds:
        yield from _of_the_servers(measurement, layouts)
    if rounds and target.real_latency and (message := _smallness(measurement, layouts)):
        yield Caveat(kind="small_data", message=message)
    for name, reason in measurement.skipped.items():
        yield Caveat(kind="skipped", message=f"{name} was skipped: {reason.rstrip('.')}.", layouts=[name])
    dead = measurement.dead_workers
    if dead:
        yield Caveat(kind="dead_workers", message=f"{counted(len(dead), 'worker')} died: {listed(dead)}.")
    for left in measurement.not_removed:
        yield Caveat(
            kind="not_removed", message=f"Not removed: {left}. Run `nosql-harness clean --target URL`."
        )


def _of_the_servers(measurement: Measurement, layouts: Mapping[str, LayoutResult]) -> Iterator[Caveat]:
    state = state_of(measurement.servers)
    if state and (state.slowness > _COLD or state.compiling > _COMPILING):
        message = (
            f"Compiling took {percent(state.compiling)} of the nodes' CPU, and plain requests "
            f"{times(state.slowness)} the model's time. The projections allow for that, but rarer kinds of "
            "request may be colder still, and seem dearer. A longer --duration warms the nodes."
        )
        yield Caveat(kind="cold_servers", message=message)
    if not measurement.servers and any(layout.design.cluster for layout in layouts.values()):
        message = (
            "The servers' CPU time, the bytes on disk and so the number of nodes are modelled, from "
            "constants of Cassandra 5.0. They are measured only on nodes that `--target cassandra` "
            "starts, on Linux."
        )
        yield Caveat(kind="modelled_work", message=message)


def _smallness(measurement: Measurement, layouts: Mapping[str, LayoutResult]) -> str:
    """The run's bytes are its rows at production's mean size, which is seldom less than their own."""
    loaded = 0.0
    for layout in layouts.values():
        forecast = layout.design.forecast
        rows = sum(table.rows for table in forecast.tables.values())
        if rows:
            loaded += layout.load.rows * forecast.storage_bytes / rows
    places = ["in memory"] if loaded < _SURELY_IN_MEMORY else []
    if measurement.target.nodes == 1:
        places.append("on one node")
    return f"The data fitted {listed(places)}, so production will be slower." if places else ""


def _of_the_load(layout: LayoutResult) -> Iterator[tuple[CaveatKind, str]]:
    mix = layout.mix
    if not mix:
        return
    if mix.errors:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in mix.errors_by_kind.items())
        yield "errors", f"{mix.errors:,} of {counted(mix.operations, 'operation')} failed ({kinds})."
    if mix.throttled:
        waited = f"{brief(mix.throttle_wait_s)} s of waiting"
        yield "throttled", f"{counted(mix.throttled, 'throttled request')} added {waited} to its latency."
    raced = [name for name, p in layout.patterns.items() if p.conflicts > _CONTENDED * p.operations]
    if raced:
        cost = "That adds to the run's latency and charge, but not to the projected charge"
        yield "conflicts", f"writers of {listed(raced)} often raced. {cost}; a larger --scale lessens it."
    if layout.drift and layout.drift.lost_updates:
        lost = counted(layout.drift.lost_updates, "acknowledged update")
        yield "lost_updates", f"the audit found {lost} missing."
    if layout.lost_writes:
        lost = counted(layout.lost_writes, "write")
        first = f" The first error was {layout.first_write_error}." if layout.first_write_error else ""
        yield "lost_writes", f"{lost} failed or never started, so its records differ from the others'.{first}"
    if layout.drift and layout.drift.mismatches:
        share = f"{layout.drift.mismatches:,} of {layout.drift.cases:,}"
        yield "drift", f"after the last round, {share} copies and stored counts differed from their source."
    empty = [name for name, p in layout.patterns.items() if (p.empty_share or 0) > _MOSTLY_EMPTY]
    if empty:
        yield "empty_reads", f"most reads of {listed(empty)} found nothing, and a miss is cheap."
    for name, refused in layout.too_often_refused.items():
        cause = (
            f"too few of the run's records pass the tests of {name}, so {refused:.0%} of it changed nothing"
        )
        yield "refused_writes", f"{cause}. {_BY_THE_MODEL} {_LESS_CHANGE}"
    for name, table in layout.outgrown.items():
        cause = f"the run's own writes swelled `{table}`, and so the charge of {name}"
        yield "outgrown", f"{cause}. {_BY_THE_MODEL} {_LESS_CHANGE}"
    for name, error in layout.undersampled.items():
        cause = f"a few very large rows or lists leave the run's charge of {name} uncertain by {error:.0%}"
        yield "undersampled", f"{cause}. {_BY_THE_MODEL} A larger --scale and --duration lessen that."


def _of_the_projection(layout: LayoutResult, target: TargetInfo) -> Iterator[tuple[CaveatKind, str]]:
    forecast = layout.design.judged
    for name, doubt in disagreements(layout).items():
        pattern, operations = forecast.patterns[name], counted(layout.patterns[name].operations, "operation")
        modelled, measured = brief(doubt.modelled), brief(doubt.measured)
        if doubt.of != CPU_UNIT:
            gap = f"{modelled} for its {doubt.of}, and {operations} showed {measured}"
        elif pattern.rate * (pattern.charge or 0) >= _NOTABLE_WORK * (forecast.charge_per_s or 0):
            gap = f"{modelled} {CPU_UNIT}, and the nodes showed {measured}"
        else:
            continue  # Rare patterns get short turns, and stray further. The verdict still allows for them.
        yield (
            "model_differs",
            f"at the run's size the model gives {name} {gap}. A winner must hold over such an error.",
        )
    yield from (("far_projection", message) for message in _far_from_production(layout, target))


def _of_the_design(design: Design, product: str) -> Iterator[tuple[CaveatKind, str]]:
    by_hand = [name for name, pattern in design.patterns.items() if pattern.handwritten]
    if by_hand:
        yield "handwritten", f"the charge of hand-written {listed(by_hand)} is not projected to production."
    # A race that disqualifies has a warning of its own, with the cure.
    named = {
        each.subject for each in design.judged.breaches if each.kind == "lost_updates" and each.disqualifies
    }
    others = {name: pattern for name, pattern in design.patterns.items() if name not in named}
    unsafe = [name for name, pattern in others.items() if pattern.may_lose_updates]
    if unsafe:
        yield (
            "lost_updates",
            f"{listed(unsafe)} can lose updates when writers race, for want of a condition.",
        )
    racing = [name for name, pattern in others.items() if pattern.condition_can_race]
    if racing:
        yield (
            "lost_updates",
            f"the `if` of {listed(racing)} is only read before the write, and may no longer hold by then.",
        )
    copying = [name for name, pattern in design.patterns.items() if pattern.copies_can_drift]
    if copying:
        yield "stale_copies", f"a writer that races {listed(copying)} can leave a copy stale."
    crossing = [name for name, pattern in design.patterns.items() if pattern.crosses_partitions]
    if crossing:
        verb = "crosses" if len(crossing) == 1 else "cross"
        yield "cross_partition", f"{listed(crossing)} {verb} partitions."
    yield from ((each.kind, each.message) for each in design.judged.breaches if each.applies_to(product))
    yield from (("contradiction", message) for message in design.forecast.contradictions)
    yield from (("related_fields", message) for message in design.forecast.relation_doubts)


def _far_from_production(layout: LayoutResult, target: TargetInfo) -> Iterator[str]:
    forecast = layout.design.judged
    for name, figures in layout.patterns.items():
        pattern = forecast.patterns[name]
        if target.bills_by_request:
            charge = pattern.charge or 0
            most = 0 < (forecast.charge_per_s or 0) < 2 * pattern.rate * charge
            if most and charge > _FAR * (figures.charge_per_op or 0):
                yield f"{name} is most of the charge, projected at over {_FAR} times the run's."
        elif pattern.run and pattern.production and pattern.production.requests > _FAR * pattern.run.requests:
            requests = brief(float(f"{pattern.production.requests:.2g}"))
            yield f"{name} makes about {requests} requests in production, far more than were timed."


def overworked(layout: LayoutResult) -> list[str]:
    """Patterns that make many more requests in the run than in production, for its buckets are sparse."""
    return [
        name
        for name, p in layout.design.forecast.patterns.items()
        if p.run and p.production and p.run.requests > _SPARSE * p.production.requests + 1
    ]
