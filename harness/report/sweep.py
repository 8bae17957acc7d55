"""A sweep in plain words, on a terminal and as one offline page."""

import shlex
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from markupsafe import Markup
from rich.console import Console

from harness.analysis.sweep import BreakEven, Capacity, Pair, Point, Standing, Sweep
from harness.report import charts
from harness.report import console as out
from harness.report.blocks import Column, Group, Points, Table
from harness.report.charts import Axis, ChartSeries
from harness.report.pages import TEMPLATES
from harness.units import KB
from harness.wording import UNKNOWN, brief, listed, money, number

_WIDE = 200  # values that span more than this factor get a logarithmic axis
_BAR = 16  # characters


@dataclass(frozen=True)
class Figure:
    title: str
    unit: str
    of: Callable[[Standing], float | None]
    words: Callable[[float | None], str] = number


def show(sweep: Sweep, console: Console) -> None:
    if sweep.question:
        out.line(console, sweep.question, "bold")
    out.line(console, _setting(sweep), "dim")
    console.print()
    out.show(_table(sweep, bars=not sweep.capacities), console)
    console.print()
    out.line(console, f"{headline(sweep)}.", "bold")
    for points in findings(sweep):
        out.show(points, console)


def render(sweep: Sweep) -> str:
    return TEMPLATES.get_template("sweep.html").render(
        sweep=sweep,
        setting=_setting(sweep),
        headline=headline(sweep),
        findings=findings(sweep),
        charts=[(figure, chart) for figure in _figures(sweep) if (chart := _chart(sweep, figure))],
        table=_table(sweep, bars=False),
        at=partial(_at, sweep),
        command=shlex.join(sweep.command),
    )


def _setting(sweep: Sweep) -> str:
    return f"{sweep.study} on {sweep.target}, over {sweep.parameter.name}"


def _amounts(sweep: Sweep, values: Iterable[float]) -> str:
    return listed(map(sweep.parameter.amount, values))


def _at(sweep: Sweep, *values: float) -> str:
    singular = sweep.parameter.singular if values == (1,) else None
    return f"{_amounts(sweep, values)} {singular or sweep.parameter.noun}"


def headline(sweep: Sweep) -> str:
    return _highest_rate(sweep) if sweep.capacities else _reign(sweep)


def _reign(sweep: Sweep) -> str:
    """How far the first layout to win keeps its lead."""
    points = sweep.points
    first = next((point for point in points if len(point.leaders) == 1), None)
    if not first:
        return "No layout wins clearly at any value"
    winner = first.leaders[0]
    won = [point.value for point in points if point.leaders == [winner]]
    if len(won) == len(points) > 1:
        return f"{winner} wins at every value tried, from {_amounts(sweep, won[:1])} to {_at(sweep, won[-1])}"
    changes = [each for pair in sweep.pairs for each in pair.break_evens]
    losses = [each for each in changes if each.before == winner and each.low >= first.value]
    if not losses:
        return f"{winner} wins at {_at(sweep, *won)}"
    loss = min(losses, key=lambda each: each.at or each.high)
    since = "" if winner in points[0].leaders else f" from {sweep.parameter.amount(first.value)}"
    measured = _amounts(sweep, [loss.low, loss.high])
    estimate = "" if loss.at is None else f", where {loss.after} overtakes it (estimated between {measured})"
    return f"{winner} wins{since} {_up_to(sweep, loss)}{estimate}"


def _up_to(sweep: Sweep, change: BreakEven) -> str:
    if change.at is None:
        return f"up to somewhere between {_at(sweep, change.low, change.high)}"
    rounded = min(max(float(f"{change.at:.2g}"), change.low), change.high)
    return f"up to about {_at(sweep, rounded)}"


def _highest_rate(sweep: Sweep) -> str:
    most = max(each.highest or 0 for each in sweep.capacities.values())
    if not most:
        if all(each.limit == "generator" for each in sweep.capacities.values()):
            return f"The generator cannot offer even {_at(sweep, sweep.points[0].value)}"
        return f"No layout holds even {_at(sweep, sweep.points[0].value)}"
    best = {name: each for name, each in sweep.capacities.items() if each.highest == most}
    verb = "holds" if len(best) == 1 else "hold"
    held = f"{listed(best)} {verb} {_at(sweep, most)}"
    if any(each.limit == "generator" for each in sweep.capacities.values()):
        return f"{held}; the generator was a limit, so this does not rank the layouts"
    return f"{held}, the highest rate tried" if most == sweep.points[-1].value else held


def findings(sweep: Sweep) -> list[Points]:
    left = [f"The sweep ended before {_at(sweep, *sweep.not_measured)}."] if sweep.not_measured else []
    faults = [
        f"{name} at {_at(sweep, point.value)}: {' '.join(standing.disqualified)}"
        for point in sweep.points
        for name, standing in point.layouts.items()
        if standing.disqualified and not sweep.capacities
    ]
    capacities = [_capacity(sweep, name, each) for name, each in sweep.capacities.items()]
    found = [
        Points("Unfinished", left, grave=True),
        Points("Highest rate", capacities),
        Points(
            f"Who wins on {sweep.basis}" if sweep.basis else "Who wins",
            [] if capacities else list(_winners(sweep)),
        ),
        Points("Pair by pair", [_pair(sweep, pair) for pair in sweep.pairs]),
        Points("Disqualified", faults, grave=True),
        Points("Warnings", list(_warnings(sweep))),
    ]
    return [points for points in found if points.items]


def _winners(sweep: Sweep) -> Iterator[str]:
    def outcome(point: Point) -> str:
        if len(point.leaders) > 1:
            return f"{listed(sorted(point.leaders))} are too close to call."
        return f"{point.leaders[0]}." if point.leaders else f"no verdict. {point.reason}"

    for words, points in groupby(sweep.points, outcome):
        yield f"At {_at(sweep, *(point.value for point in points))}: {words}"


def _pair(sweep: Sweep, pair: Pair) -> str:
    sentences = []
    for change in pair.break_evens:
        sentences.append(
            f"{change.before} beats {change.after} {_up_to(sweep, change)}, and then loses to it"
        )
        if change.at is not None:
            sentences[-1] += (
                f" (interpolated; the lead is clear at {_amounts(sweep, [change.low, change.high])})"
            )
    if not sentences:
        for name, rival in (pair.layouts, pair.layouts[::-1]):
            values = pair.ahead[name]
            if values:
                where = "every value" if len(values) == len(sweep.points) > 1 else _at(sweep, *values)
                sentences.append(f"{name} beats {rival} at {where}")
    if pair.tied:
        who = "They" if sentences else listed(pair.layouts)
        sentences.append(f"{who} are too close to call at {_at(sweep, *pair.tied)}")
    return f"{'. '.join(sentences) or f'{listed(pair.layouts)} could not be compared'}."


def _capacity(sweep: Sweep, name: str, capacity: Capacity) -> str:
    words = f"{name} holds {_at(sweep, capacity.highest)}." if capacity.highest else f"{name} held no rate."
    if capacity.failed_at is None:
        words += " No higher rate was tried."
    elif capacity.limit == "generator":
        words += f" At {brief(capacity.failed_at)} the generator was the limit, and the layout may hold more."
    else:
        words += f" It gives out at {brief(capacity.failed_at)}."
    return " ".join([words, capacity.why, *(f"The {each}." for each in capacity.unjudged)]).strip()


def _warnings(sweep: Sweep) -> Iterator[str]:
    if sweep.capacities and not sweep.real_latency:
        yield f"These rates are those of the {sweep.target} on this machine, not of the service."
    if not sweep.capacities and sweep.basis == "latency" and len({each.rate for each in sweep.points}) > 1:
        yield "The probe picked a rate for each value. Give --rate to compare latency across values."
    yield from sweep.warnings


def _figures(sweep: Sweep) -> list[Figure]:
    """What the finding rests on comes first."""
    p99 = Figure("p99", "ms, measured", lambda each: each.p99_ms)
    if sweep.capacities:
        finished = Figure("Finished", "op/s, measured", lambda each: each.operations_per_s)
        return [Figure("Median", "ms, measured", lambda each: each.p50_ms), p99, finished]
    if sweep.basis == "latency":
        return [Figure("Service time", "ms, measured", lambda each: each.service_ms), p99]
    words = partial(money, currency=sweep.currency)
    cost = Figure("Monthly cost", f"{sweep.currency}, projected", lambda each: each.monthly_cost, words)
    if sweep.basis == "cost" and any(
        each.cpu_ms for point in sweep.points for each in point.layouts.values()
    ):
        nodes = Figure("Nodes", "projected", lambda each: each.nodes, brief)
        return [cost, nodes, Figure("Server CPU", "ms/op, projected", lambda each: each.cpu_ms)]
    unit = "RU" if sweep.unit == "RU" else "units"
    charge = Figure("Charge", f"{unit}/op, projected", lambda each: each.charge_per_op)
    return [cost, charge] if sweep.basis == "cost" else [charge, cost]


def _table(sweep: Sweep, *, bars: bool) -> Table:
    figures = _figures(sweep)
    bars = bars and not any(each.title == "Nodes" for each in figures)  # They would leave the names no room.
    most = max(figures[0].of(each) or 0 for point in sweep.points for each in point.layouts.values())

    def row(point: Point, name: str, standing: Standing) -> list[str]:
        value = figures[0].of(standing)
        bar = "#" * max(round(_BAR * value / most), 1) if value else UNKNOWN
        remark = _held(sweep, point, name) if sweep.capacities else _place(point, name)
        cells = [name, *(each.words(each.of(standing)) for each in figures)]
        return [*cells, bar, remark] if bars else [*cells, remark]

    columns = [Column("layout", text=True), *(Column(each.title.lower(), each.unit) for each in figures)]
    if bars:
        columns.append(Column("", text=True))
    return Table(
        [*columns, Column("", text=True)],
        [
            Group(_at(sweep, point.value), [row(point, *each) for each in point.layouts.items()])
            for point in sweep.points
        ],
    )


def _place(point: Point, name: str) -> str:
    if name in point.leaders:
        return "wins" if len(point.leaders) == 1 else "tied"
    return "disqualified" if point.layouts[name].disqualified else ""


def _held(sweep: Sweep, point: Point, name: str) -> str:
    capacity = sweep.capacities[name]
    if point.value == capacity.failed_at:
        return "generator" if capacity.limit == "generator" else "gives out"
    return "holds" if point.value <= (capacity.highest or 0) else ""


def _chart(sweep: Sweep, figure: Figure) -> Markup | None:
    """A disqualified layout's figures would flatter it, so only a sweep over the rate draws them."""
    series, in_bytes = [], sweep.parameter.unit == "bytes"
    for colour, name in enumerate(sweep.points[0].layouts):
        standings = [(point.value, point.layouts[name]) for point in sweep.points if name in point.layouts]
        shown = [(x, figure.of(each)) for x, each in standings if sweep.capacities or not each.disqualified]
        points = [(x / KB if in_bytes else x, y) for x, y in shown if y]
        if points:
            series.append(ChartSeries(name, colour, points))
    if not series:
        return None
    across, up = zip(*(point for each in series for point in each.points), strict=True)
    title = f"KB {sweep.parameter.noun}" if in_bytes else sweep.parameter.noun
    return charts.lines(series, _axis(title, across), _axis(figure.unit, up))


def _axis(title: str, values: tuple[float, ...]) -> Axis:
    if 0 < _WIDE * min(values) < max(values):
        return Axis.logarithmic(f"{title} (logarithmic)", values)
    return Axis.linear(title, values)
