"""What `explain` and the reports say about a cluster of one's own, and about capacity."""

from collections.abc import Iterable

from harness.analysis.design import Design
from harness.analysis.result import Result
from harness.analysis.statistics import CONFIDENCE
from harness.forecast.model import Deployment
from harness.report.blocks import Column, Group, Points, Table
from harness.wording import UNKNOWN, brief, counted, money, number, size, times

_NAME = Column("", text=True)


def node_range(deployment: Deployment) -> str:
    assert deployment.nodes_range
    fewest, most = deployment.nodes_range
    if most is None:
        return f"{fewest:,} or more"
    return f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"


def cost_range(deployment: Deployment, currency: str) -> str:
    assert deployment.monthly_cost_range
    least, most = deployment.monthly_cost_range
    if most is None:
        return f"{money(least, currency)} or more"
    return money(least, currency) + ("" if least == most else f" to {money(most, currency)}")


def nodes(designs: Iterable[Design]) -> Table:
    """It has no groups on a service."""
    rows, note = [], ""
    for design in designs:
        if not design.cluster:
            continue
        deployment, currency = design.cluster.deployment, design.cluster.money.currency
        if not (deployment and deployment.cluster):
            rows.append(
                [design.layout, *[UNKNOWN] * 5, "unknown" if design.cluster.unknown else "none serves"]
            )
            continue
        cluster = deployment.cluster
        counts = [f"{deployment.nodes:,}", node_range(deployment), cost_range(deployment, currency)]
        rows.append([design.layout, *counts, brief(cluster.cores), size(cluster.disk_bytes), cluster.set_by])
        note = f"Projected. It assumes {'; '.join(deployment.assumptions)}. Cores and disk are one region's."
    columns = [
        _NAME,
        Column("nodes"),
        Column("range"),
        Column("a month", "range"),
        Column("cores", "at peak"),
    ]
    columns += [Column("on disk", "all replicas"), Column("set by", text=True)]
    return Table(columns, [Group("", rows)] if rows else [], note)


def server_cpu(result: Result) -> Table:
    groups: dict[str, list[list[str]]] = {}
    for name, layout in result.ranked.items():
        for pattern, figures in layout.patterns.items() if layout.design.cluster else ():
            low, high = figures.server_cpu_interval_ms or (None, None)
            cells = [figures.server_cpu_ms, low, high, figures.modelled_cpu_ms, figures.projected_cpu_ms]
            groups.setdefault(pattern, []).append([name, *map(number, cells)])
    columns = [Column("CPU ms", "measured"), Column("from"), Column("to")]
    columns += [Column("CPU ms", "modelled"), Column("CPU ms", "projected")]
    note = "For one operation, over all nodes. The projection is for production's size, on warm nodes."
    if result.servers:
        note += (
            f" The interval is {CONFIDENCE:.0%}, over {result.servers.rounds} rounds. In those the nodes "
            f"took {times(result.servers.slowness)} the model's time for plain requests."
        )
    return Table([_NAME, *columns], [Group(title, rows) for title, rows in groups.items()], note)


def tables(result: Result) -> Table:
    groups = [
        Group(
            name,
            [
                [
                    table,
                    *map(
                        _in_a_read,
                        (seen.rows_per_read, seen.tombstones_per_read, seen.tombstones_per_read_p99),
                    ),
                    _whole(seen.aged_with),
                    _whole(seen.sstables),
                    size(seen.disk_bytes),
                    size(seen.largest_partition_bytes),
                ]
                for table, seen in layout.tables.items()
            ],
        )
        for name, layout in result.ranked.items()
        if layout.tables
    ]
    columns = [_NAME, Column("rows", "a read"), Column("tombstones", "a read"), Column("", "p99")]
    columns += [Column("aged", "with"), Column("SSTables"), Column("disk", "all nodes")]
    note = (
        "Measured by the nodes, at the run's size. What a read meets is the median, from a histogram whose "
        "buckets are up to 20% high. A table is aged with tombstones in production's proportion."
    )
    if not result.servers:
        note += " CQL tells sizes in whole megabytes, and only of what has been flushed."
    return Table([*columns, Column("partition", "largest")], groups, note, by_layout=True)


def _in_a_read(count: float | None) -> str:
    """The nodes' histograms have one bucket for 0 and 1."""
    return "0 or 1" if count == 1 else _whole(count)


def _whole(count: float | None) -> str:
    return UNKNOWN if count is None else f"{count:,.0f}"


def capacities(result: Result) -> Points:
    """It has no items unless the run searched for them."""
    items = []
    for name, layout in result.ranked.items():
        found = layout.capacity
        if not (found.operations_per_s or found.limit):
            continue
        held = "no rate that was tried"
        if found.operations_per_s:
            at_least = "" if found.limit == "target" else "at least "
            held = f"{at_least}{counted(found.operations_per_s, 'operation')} a second"
            held += f", with a p99 of {brief(found.p99_ms)} ms"
        ended = "The search was cut short."
        if found.limit:
            at = f" at {brief(found.failed_at)}" if found.failed_at and found.limit != "data" else ""
            ended = f"The {found.limit} gave out{at}. {found.why}"
        items.append(f"{name} holds {held}. {ended}")
    if items and not result.target.real_latency:
        items.append(f"These are the rates of the {result.target.product}, and not of the real service.")
    elif items and result.servers:
        items.append("The nodes shared this machine's cores with one another and with the generator.")
    return Points(f"Highest rate with a p99 within {brief(result.settings.p99_ms)} ms", items)
