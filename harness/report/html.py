"""A result as one page that needs no network and no script."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from markupsafe import Markup

from harness.analysis.design import CollectionDesign
from harness.analysis.figures import Figures, LayoutResult
from harness.analysis.result import Result
from harness.analysis.statistics import CONFIDENCE, Ratio
from harness.backends.columns import DiagramColumn
from harness.report import charts, cluster, designs, evidence, summary
from harness.report.charts import Axis, Bar, ChartSeries
from harness.report.pages import TEMPLATES
from harness.wording import brief, counted, money, number, size, times

_KEY_ORDER = {"partition": 0, "ascending": 1, "descending": 1, "static": 2}


@dataclass(frozen=True)
class Panel:
    title: str
    note: str
    charts: dict[str, Markup]  # by heading
    wide: bool = False


def render(result: Result) -> str:
    measured = any(layout.mix for layout in result.layouts.values())
    return TEMPLATES.get_template("report.html").render(
        result=result,
        measured=measured,
        designs=[layout.design for layout in result.ranked.values()],
        colours=_colours(result),
        panels=list(_panels(result)) if measured else [],
        summary=summary,
        evidence=evidence,
        words=designs,
        cluster=cluster,
        tile=_tile,
        table_columns=_table_columns,
        as_json=partial(json.dumps, indent=2, ensure_ascii=False),
    )


def _colours(result: Result) -> dict[str, int]:
    """By the study's order, so that a layout keeps its colour from run to run."""
    return {name: place for place, name in enumerate(result.layouts)}


def _tile(result: Result, layout: LayoutResult) -> list[tuple[str, str]]:
    storage = size(layout.design.forecast.storage_bytes), "stored, projected"
    mix = layout.mix
    if not mix:
        return [storage]
    requests = number(mix.requests_per_op), "requests an operation"
    if result.verdict.basis == "latency":
        service = f"{number(mix.typical_ms)} ms", "service time, measured"
        return [service, (f"{number(mix.latency_ms.p99)} ms", "p99 latency"), requests, storage]
    if result.verdict.basis is None:
        return [requests, storage]
    if summary.by_nodes(result):
        return [*_on_nodes(layout), requests]
    unit, projected = summary.unit(result), mix.projected_charge_per_op
    run = f"{number(mix.charge_per_op)} {unit}", f"in the run, {result.target.charge}"
    charge = [] if projected is None else [(f"{number(projected)} {unit}", "an operation, projected")]
    bill = summary.monthly(layout), "a month, projected"
    return (
        [bill, *charge, run, requests] if result.verdict.basis == "cost" else [*charge, run, bill, requests]
    )


def _on_nodes(layout: LayoutResult) -> Iterator[tuple[str, str]]:
    deployment, mix = layout.deployment, layout.mix
    assert mix
    if deployment and deployment.nodes:
        is_sure = deployment.nodes_range == (deployment.nodes, deployment.nodes)
        within = "" if is_sure else f", in a range of {cluster.node_range(deployment)}"
        yield counted(deployment.nodes, "node"), f"projected{within}"
        yield summary.monthly(layout), "a month, projected"
    else:
        yield "No number of nodes", "serves it"
    yield f"{number(mix.projected_cpu_ms)} ms", "of server CPU, projected"
    if mix.server_cpu_ms:
        yield f"{number(mix.server_cpu_ms)} ms", "in the run, measured"


def _table_columns(collections: Iterable[CollectionDesign]) -> list[DiagramColumn]:
    columns = {column.name: column for collection in collections for column in collection.columns}
    return sorted(columns.values(), key=lambda column: _KEY_ORDER.get(column.role, 3))


def _panels(result: Result) -> Iterator[Panel]:
    """What the verdict rests on comes first."""
    target = result.target
    projected = any(layout.mix and layout.mix.projected_charge_per_op for layout in result.layouts.values())
    charge = _by_pattern(
        result,
        "Charge by pattern",
        f"{target.unit} for one operation, {'projected to production' if projected else target.charge}.",
        lambda figures: figures.projected_charge_per_op if projected else figures.charge_per_op,
    )
    service = _by_pattern(
        result,
        "Service time by pattern",
        "Median milliseconds, measured.",
        lambda figures: figures.typical_ms,
    )
    if result.verdict.basis == "latency":
        yield from (*_distribution(result), *_gaps(result), service)
        yield from (charge, replace(_cost(result), wide=True)) if target.charge != "unknown" else ()
    else:
        if summary.by_nodes(result):
            note = "Milliseconds of all nodes for one operation, projected to production."
            yield _by_pattern(result, "Server CPU by pattern", note, lambda figures: figures.projected_cpu_ms)
        elif target.charge != "unknown":
            yield charge
        yield from (_cost(result), *_distribution(result))
        if target.real_latency:
            yield service


def _by_pattern(result: Result, title: str, note: str, figure: Callable[[Figures], float | None]) -> Panel:
    colours = _colours(result)
    drawn: dict[str, Markup] = {}
    for pattern, layouts in summary.sections(result):
        bars = [
            Bar(name, colours[name], figure(each), number(figure(each))) for name, each in layouts.items()
        ]
        drawn |= charts.bars({pattern: bars})
    return Panel(
        title, f"{note} Each pattern has its own scale.", {summary.MIX: drawn[summary.MIX]} | drawn, wide=True
    )


def _cost(result: Result) -> Panel:
    colours, bills = _colours(result), defaultdict(list)
    for name, layout in result.ranked.items():
        cost = layout.design.forecast.money
        own = layout.design.cluster
        for each in (own.money, cost) if own else (cost,):
            for bill in each.bills:
                bills[bill.name].append(
                    Bar(name, colours[name], bill.total, money(bill.total, each.currency))
                )
    where = f"on nodes of your own, and on {cost.service}" if own else f"on {cost.service}"
    note = f"Projected, {where}: throughput and storage, for each way to pay."
    return Panel("Cost a month", note, charts.bars(bills))


def _distribution(result: Result) -> Iterator[Panel]:
    colours = _colours(result)
    series = [
        ChartSeries(name, colours[name], [(share, max(ms, 0.001)) for share, ms in layout.latency_curve])
        for name, layout in result.ranked.items()
        if layout.latency_curve
    ]
    if not series:
        return
    shares, latencies = zip(*(point for each in series for point in each.points), strict=True)
    ends = [0, 0.5, 0.9, 0.99]
    if max(shares) > 0.99:
        ends.append(0.999)
    x = Axis(
        "percentile", [(share, f"p{brief(share * 100)}") for share in ends], lambda share: -math.log1p(-share)
    )
    note = "The mix, measured from each operation's scheduled start."
    if not result.target.real_latency:
        note += " Here it shows round trips only."
    yield Panel(
        "Latency distribution",
        note,
        {"": charts.lines(series, x, Axis.logarithmic("milliseconds", latencies))},
    )


def _gaps(result: Result) -> Iterator[Panel]:
    ranking = result.verdict.ranking
    if len(ranking) < 2:
        return
    colours, (leader, *rest) = _colours(result), ranking
    behind = [result.verdict.comparison(name, leader) for name in rest]

    def against(ratios: list[Ratio | None]) -> list[Bar]:
        return [Bar(leader, colours[leader], 1, times(1))] + [
            Bar(name, colours[name], ratio.value, evidence.with_interval(ratio), (ratio.low, ratio.high))
            for name, ratio in zip(rest, ratios, strict=True)
            if ratio and ratio.low and ratio.high
        ]

    groups = {"median": against([c.latency for c in behind]), "p90": against([c.tail for c in behind])}
    note = (
        f"Each pattern's, weighted by its rate. Measured, with {CONFIDENCE:.0%} intervals over paired rounds."
    )
    yield Panel(f"Service time against {leader}", note, charts.bars(groups))
