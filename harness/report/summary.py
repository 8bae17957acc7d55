"""What every report says about a result."""

import shlex
from collections.abc import Callable, Iterator, Sequence

from harness.analysis.figures import Figures, LayoutResult
from harness.analysis.result import Result
from harness.analysis.verdict import Verdict
from harness.report import cluster
from harness.report.blocks import Column, Group, Points, Table
from harness.wording import UNKNOWN, brief, counted, listed, money, number, percent, roughly, size

MIX = "the mix"
Cell = tuple[Column, Callable[[Figures], str]]


def setting(result: Result) -> str:
    """The run in one line."""
    settings = result.settings
    parts = [f"{result.study.name} on {result.target}"]
    if result.target.nodes and any(layout.design.cluster for layout in result.layouts.values()):
        parts.append(counted(result.target.nodes, "node"))
    if settings.rounds:
        load = counted(settings.users, "user") if settings.users else f"{brief(settings.rate)} op/s"
        parts.append(f"{counted(settings.rounds, 'round')} at {load}")
        parts += ["stopped once the verdict was known"] if settings.settled else []
    checks = [layout.check for layout in result.layouts.values() if layout.check]
    if checks:
        wrong = sum(check.mismatches for check in checks)
        parts.append(f"{counted(sum(check.cases for check in checks), 'check')}, {wrong or 'none'} wrong")
    return ", ".join(parts)


def command(result: Result) -> str:
    return shlex.join(result.command)


def sections(result: Result) -> Iterator[tuple[str, dict[str, Figures]]]:
    """Each pattern and then the mix, with every measured layout's figures."""
    measured = {name: (layout, layout.mix) for name, layout in result.ranked.items() if layout.mix}
    if measured:
        for pattern in next(iter(measured.values()))[0].patterns:
            yield pattern, {name: layout.patterns[pattern] for name, (layout, _) in measured.items()}
        yield MIX, {name: mix for name, (_, mix) in measured.items()}


def by_pattern(result: Result, cells: list[Cell], note: str = "") -> Table:
    groups = [
        Group(
            title,
            [[name, *(cell(figures) for _, cell in cells)] for name, figures in layouts.items()],
            f"{brief(next(iter(layouts.values())).rate)}/s",
        )
        for title, layouts in sections(result)
    ]
    return Table([Column("", text=True), *(column for column, _ in cells)], groups, note)


def unit(result: Result) -> str:
    return "RU" if result.target.unit == "RU" else "units"


def by_nodes(result: Result) -> bool:
    """Whether the verdict goes by what a cluster of one's own would cost."""
    return result.verdict.basis == "cost" and any(layout.design.cluster for layout in result.layouts.values())


def side_by_side(result: Result) -> Table:
    target, charge = result.target, unit(result)
    cells: list[Cell] = [(Column("requests", "measured"), lambda f: number(f.requests_per_op))]
    on_nodes = by_nodes(result)
    if result.servers:
        cells.append((Column("CPU ms", "measured"), lambda f: number(f.server_cpu_ms)))
    if on_nodes:
        cells.append((Column("CPU ms", "projected"), lambda f: number(f.projected_cpu_ms)))
    if target.charge != "unknown":
        cells.append((Column(charge, target.charge), lambda f: number(f.charge_per_op)))
    if target.charge == "measured":
        cells.append((Column(charge, "modelled"), lambda f: number(f.modelled_charge_per_op)))
    if result.verdict.basis in ("cost", "charge") and not on_nodes:
        cells.append((Column(charge, "projected"), lambda f: number(f.projected_charge_per_op)))
    if result.verdict.basis == "latency":
        cells.append((Column("service", "ms"), lambda f: number(f.typical_ms)))
    cells += [
        (Column("p50", "ms"), lambda f: number(f.latency_ms.p50)),
        (Column("p95", "ms"), lambda f: number(f.latency_ms.p95)),
        (Column("p99", "ms"), lambda f: number(f.latency_ms.p99)),
    ]
    note = "For one operation. Times are measured"
    if result.verdict.basis == "latency":
        note += ". Service is each pattern's median from the real start, weighted by rate in the mix"
        if not result.settings.users:
            note += "; the percentiles count from the scheduled start"
    if on_nodes or result.servers:
        note += ". CPU is that of all nodes"
    if charge == "units" and target.charge != "unknown":
        note += f". Units are {target.unit}"
    if any(f.latency_ms.p99 is None for _, layouts in sections(result) for f in layouts.values()):
        note += ". A dash for a time means too few samples"
    return by_pattern(result, cells, f"{note}.")


def counts(result: Result) -> Table:
    def errors(figures: Figures) -> str:
        return ", ".join(f"{count:,} {kind}" for kind, count in figures.errors_by_kind.items()) or "0"

    def rows(figures: Figures) -> str:
        return UNKNOWN if figures.rows_per_op is None else roughly(100 * figures.rows_per_op)

    return by_pattern(
        result,
        [
            (Column("operations"), lambda f: f"{f.operations:,}"),
            (Column("rows", "in 100 operations"), rows),
            (Column("bytes", "each"), lambda f: size(f.bytes_per_op)),
            (Column("empty", "reads"), lambda f: percent(f.empty_share)),
            (Column("throttled", "requests"), lambda f: f"{f.throttled:,}"),
            (Column("waited", "s"), lambda f: brief(f.throttle_wait_s)),
            (Column("conflicts"), lambda f: f"{f.conflicts:,}"),
            (Column("never", "started"), lambda f: f"{f.never_started:,}"),
            (Column("errors"), errors),
        ],
        "All measured. The mix's counts are totals, and its means are weighted by each pattern's rate.",
    )


def monthly(layout: LayoutResult) -> str:
    bill = layout.design.judged.money
    return money(bill.monthly, bill.currency)


def cost_line(result: Result) -> str | None:
    """A cluster's own cost has a table. Then this is the service's, for comparison."""
    if result.verdict.basis not in ("cost", "charge"):
        return None
    known = {name: each for name, each in result.ranked.items() if each.design.forecast.money.monthly}
    if not known:
        return None
    moneys = [each.design.forecast.money for each in known.values()]
    bills = ", ".join(
        f"{name} {money(each.monthly, each.currency)}" for name, each in zip(known, moneys, strict=True)
    )
    deployment = None if by_nodes(result) else next(iter(known.values())).deployment
    assumed = f" That assumes {'; '.join(deployment.assumptions)}." if deployment else ""
    return f"A month on {moneys[0].service}, projected: {bills}.{assumed}"


def findings(result: Result) -> list[Points]:
    """All that qualifies the verdict, the gravest first, and then any capacities."""
    verdict = result.verdict
    unjudged: dict[str, list[str]] = {}
    for threshold in result.thresholds:
        if threshold.status == "not judged":
            unjudged.setdefault(str(threshold), []).append(threshold.layout)
    held = [f"The {text} ({listed(layouts)})." for text, layouts in unjudged.items()]
    met = sum(threshold.status == "met" for threshold in result.thresholds)
    if met:
        held.append(f"{met} of {len(result.thresholds)} are met, counting each layout's apart.")
    faults = [f"{name}: {fault}" for name, each in verdict.disqualified.items() for fault in each]
    worse = list(filter(None, [*verdict.tradeoffs, verdict.disagreement]))
    found = [
        Points("Disqualified", faults, grave=True),
        Points("Thresholds", held),
        Points(f"Worse under {verdict.winner}" if verdict.winner else "Trade-offs", worse),
        Points("Warnings", [warning.message for warning in result.warnings]),
    ]
    found.append(cluster.capacities(result))
    return [points for points in found if points.items]


def standing(result: Result, layout: str) -> str:
    return standing_in(result.verdict, layout)


def standing_in(verdict: Verdict, layout: str) -> str:
    groups: dict[str, Sequence[str | None]] = {
        "winner": [verdict.winner],
        "tied": verdict.tied,
        "beaten": verdict.beaten,
        "disqualified": list(verdict.disqualified),
    }
    return next((name for name, members in groups.items() if layout in members), "unranked")


def circumstances(result: Result) -> dict[str, str]:
    """All that two runs must share for their figures to be alike, but for the study's text."""
    settings, study = result.settings, result.study
    load = f"{brief(settings.rate)} operations a second"
    if settings.probed:
        load += ", picked by a probe"
    bill = next(iter(result.layouts.values())).design.judged.money
    return {
        "study": study.file,
        "scale": f"{study.scale:g}",
        "varied": ", ".join(f"{name}={value}" for name, value in study.overrides.items()) or "nothing",
        "target": f"{result.target}, charge {result.target.charge}",
        "address": result.target.url,
        "load": counted(settings.users, "user") if settings.users else load,
        "duration": f"{brief(settings.duration_s)} s for each layout",
        "rounds": f"{settings.rounds} of {settings.planned_rounds}",
        "workers": str(settings.processes),
        "seed": str(settings.seed),
        "prices": f"of {bill.prices_as_of}, in {counted(bill.regions, 'region')}",
        "machine": result.machine,
        "version": result.harness,
    }
