"""The top of a page, which is quoted by itself: so every figure on it says what it is for and rests on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from harness.analysis.caveats import Caveat
from harness.analysis.figures import LayoutResult
from harness.analysis.production import Production
from harness.analysis.result import Result
from harness.analysis.statistics import CONFIDENCE
from harness.forecast.model import CPU_UNIT, ContainerSetting, Forecast
from harness.report import cluster, summary, what_if
from harness.report import production as words
from harness.report.blocks import Points
from harness.wording import brief, counted, listed, money, number, percent, size, times

_FEW = 4  # names in a sentence
_LONGEST_REASON = 330  # characters. A longer one lists every rival, which the ranking does better.
_MOST_WARNINGS = 10  # beyond which only those on the first of the tied layouts are unfolded
_NOTABLE_SHARE = 0.05


class RankingRow(NamedTuple):
    """A row of the ranking."""

    layout: str
    standing: str
    bar: float  # percent of the longest
    figures: list[str]
    fault: str


@dataclass(frozen=True)
class FirstScreen:
    setting: str
    lead: str  # the verdict's reason, or the part of it that fits
    leader: str | None  # the winner, the first of those that tie, or the only one
    facts: dict[str, str]
    columns: list[str]  # of the ranking. The first figure has the bars
    ranking: list[RankingRow]
    findings: list[Points]
    folded: list[Points]  # what matters less to the choice


def of(result: Result) -> FirstScreen:
    verdict = result.verdict
    leader = verdict.ranking[0] if verdict.ranking else None
    if len(result.layouts) == 1 and not (verdict.disqualified or result.aborted):
        [leader] = result.layouts
    forecast = next(iter(result.ranked.values())).design.judged
    rate = sum(pattern.rate for pattern in forecast.patterns.values())
    facts = {"Out": _out(result)}
    if leader:
        layout = result.layouts[leader]
        of_whom = "" if verdict.winner else f"For {leader}: "
        provision, bill = _provision(layout.design.judged), _bill(layout.design.judged, rate)
        facts = {
            "Gap": _gap(result),
            "Provision": provision and of_whom + provision,
            "Bill": bill and of_whom + bill,
            **facts,
        }
    facts["Trust"] = " ".join(_trust(result, leader))
    service = result.target.product if forecast.unit == CPU_UNIT else forecast.money.service
    lead = _lead(result)
    findings, folded = _findings(result, lead)
    return FirstScreen(
        f"{result.study.name} on {service}, for {counted(rate, 'operation')} a second",
        lead,
        leader,
        {name: text for name, text in facts.items() if text},
        *_ranking(result),
        findings,
        folded,
    )


def _lead(result: Result) -> str:
    verdict = result.verdict
    if len(verdict.reason) <= _LONGEST_REASON or len(verdict.ranking) <= 2 or verdict.outcome == "no verdict":
        return verdict.reason
    if verdict.winner:
        start = f"It clearly beats {_some(verdict.beaten)}."
    else:
        start = f"No gap among these is clear enough to call. They are ahead of {_some(verdict.beaten)}."
    short = verdict.model_copy(
        update={"reason": start if verdict.beaten else "No gap is clear enough to call."}
    )
    short.add_risks({name: layout.design for name, layout in result.layouts.items()})
    return short.reason


def _some(names: list[str]) -> str:
    return listed(names) if len(names) <= _FEW else f"{len(names)} other layouts"


def _gap(result: Result) -> str:
    verdict = result.verdict
    if len(verdict.ranking) < 2:
        return ""
    leader, second = verdict.ranking[:2]
    comparison = verdict.comparison(second, leader)
    ours, theirs = (result.layouts[name].design.judged for name in (leader, second))
    if verdict.basis == "latency" and comparison.latency:
        return f"The next, {second}, takes {times(comparison.latency.value)} as long."
    if comparison.cost and comparison.cost.of == "bill" and ours.money.monthly and theirs.money.monthly:
        more = theirs.money.monthly - ours.money.monthly
        amount = f"{money(abs(more), ours.money.currency)} a month {'more' if more >= 0 else 'less'}"
        return f"The next, {second}, costs {amount} ({times(comparison.cost.ratio)})."
    ratio = comparison.cost.ratio if comparison.cost else comparison.charge and comparison.charge.value
    if not ratio:
        return ""
    tie = "The bills tie, so the work decides. " if comparison.cost and ours.money.monthly is not None else ""
    return f"{tie}The next, {second}, takes {times(ratio)} the {ours.unit.removeprefix('ms of ')}."


def _provision(forecast: Forecast) -> str:
    deployment = forecast.deployment
    if not (deployment and deployment.monthly_cost is not None):
        return ""
    if deployment.cluster and deployment.nodes:
        regions = forecast.money.regions
        each = f" ({deployment.cluster.nodes:,} in each of {regions} regions)" if regions > 1 else ""
        is_sure = deployment.nodes_range == (deployment.nodes, deployment.nodes)
        within = "" if is_sure else f" Other cores and real values may need {cluster.node_range(deployment)}."
        return f"{counted(deployment.nodes, 'node')}{each}, set by {deployment.cluster.set_by}.{within}"
    in_each = " in each region" if forecast.money.regions > 1 else ""
    if deployment.tables:
        reads = sum(each.read_units for each in deployment.tables.values())
        writes = sum(each.write_units for each in deployment.tables.values())
        over = counted(len(deployment.tables), "table")
        return f"{counted(reads, 'read unit')} and {counted(writes, 'write unit')}{in_each}, over {over}."
    # By what to set, and the database that it is set on if they share it.
    settings: dict[tuple[str, bool, str | None], list[str]] = {}
    for name, container in deployment.containers.items():
        is_shared = container.mode == "shared"
        database = _database_of(name, forecast) if is_shared else None
        settings.setdefault((_to_set(container), is_shared, database), []).append(f"`{name}`")
    if not settings or len(deployment.containers) > _FEW:
        over = f", over {counted(len(deployment.containers), 'container')}" if settings else ""
        return _sentence(words.provision(Production.of(forecast)) + over + in_each)
    parts = []
    for (setting, is_shared, _), names in settings.items():
        each = " each" if len(names) > 1 and "RU/s" in setting else ""
        parts.append(f"{listed(names)}: {setting}{', shared' if is_shared else each}")
    return f"{'In each region, ' if in_each else ''}{'; '.join(parts)}."


def _to_set(container: ContainerSetting) -> str:
    mode = container.shared_mode or container.mode
    if not container.ru_per_s:
        return mode
    amount = f"{brief(container.ru_per_s)} RU/s"
    if mode == "shared":  # An older result does not say of what kind.
        return amount
    return f"{mode} up to {amount}" if "autoscale" in mode else f"{amount} {mode}"


def _database_of(container: str, forecast: Forecast) -> str | None:
    """A container of leases is no table. It is beside the first one whose change feed is followed."""
    tables = forecast.tables
    return (tables.get(container) or next(each for each in tables.values() if each.has_feed)).group


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _bill(forecast: Forecast, rate: float) -> str:
    cost, deployment = forecast.money, forecast.deployment
    if cost.monthly is None:
        return ""
    writes = sum(pattern.rate for pattern in forecast.patterns.values() if pattern.writes)
    share = f", {percent(writes / rate)} of them writes," if writes else ""
    sentences = [
        f"{money(cost.monthly, cost.currency)} a month, for {counted(rate, 'operation')} a second{share} and "
        f"{size(forecast.storage_bytes)} of data."
    ]
    if deployment and deployment.at_minimum:
        least = (
            "the fewest nodes that hold the replicas" if deployment.nodes else "the least that can be bought"
        )
        sentences.append(f"Minimums set this bill, and not the load: it pays for {least}.")
    assumed = [*forecast.assumptions, f"the prices of {cost.prices_as_of}"]
    return " ".join([*sentences, f"It assumes {'; '.join(assumed)}."])


def _out(result: Result) -> str:
    out = list(result.verdict.disqualified)
    skipped = f"{listed(result.skipped)} cannot be stored on this target." if result.skipped else ""
    if not out:
        return skipped
    return f"{listed(out)} {'is' if len(out) == 1 else 'are'} disqualified. {skipped}".strip()


def _trust(result: Result, leader: str | None) -> Iterator[str]:
    yield f"The run: {summary.setting(result).removeprefix(f'{result.study.name} on ')}."
    if not leader:
        return
    verdict, layout = result.verdict, result.layouts[leader]
    yield _how_known(result, layout)
    ratio = None
    if verdict.basis and len(verdict.ranking) > 1:
        comparison = verdict.comparison(verdict.ranking[1], leader)
        is_modelled = summary.by_nodes(result) and not comparison.server_cpu
        ratio = None if is_modelled else comparison.ratio(verdict.basis)
    if ratio and ratio.low and ratio.high:
        what = "time" if verdict.basis == "latency" else "work"
        low, high = times(ratio.low), times(ratio.high)
        within = low if low == high else f"{low} to {high}"
        yield f"With {CONFIDENCE:.0%} confidence, {verdict.ranking[1]} takes {within} the {what}."
    if verdict.uncalibrated:
        yield f"The lead over {_some(list(verdict.uncalibrated))} rests on a term that no measurement backs."
    elif verdict.basis != "latency" and layout.design.judged.unbacked >= _NOTABLE_SHARE:
        holds = ", but its lead holds over their whole range" if verdict.outcome == "winner" else ""
        share = percent(layout.design.judged.unbacked)
        yield f"Of {leader}'s work, {share} rests on terms that no measurement backs{holds}."
    if any(each.kind == "model_differs" and leader in each.layouts for each in result.warnings):
        yield f"The run and the model disagree on some patterns of {leader}."
    yield from what_if.in_short(result)


def _how_known(result: Result, layout: LayoutResult) -> str:
    if result.verdict.basis == "latency":
        return "Times are measured, at the run's size."
    if summary.by_nodes(result):
        known = "measured" if layout.mix and layout.mix.server_cpu_ms else "modelled, not measured,"
        return f"The servers' work is {known} and projected to production."
    if result.target.charge == "unknown":
        return "Charges are the model's alone."
    if result.target.charge == "measured":
        return "Charges are measured, and projected to production."
    return "Charges are modelled, not billed by the service, and projected to production."


def _ranking(result: Result) -> tuple[list[str], list[RankingRow]]:
    basis = result.verdict.basis
    figures: dict[str, list[tuple[float | None, str]]] = {"a month": [], "an operation": []}
    for layout in result.ranked.values():
        forecast = layout.design.judged
        production = Production.of(forecast)
        figures["a month"].append((production.monthly_cost, summary.monthly(layout)))
        figures["an operation"].append((production.work_per_op, words.work(production, forecast.unit)))
    if basis == "latency":
        typical = [layout.mix.typical_ms if layout.mix else None for layout in result.ranked.values()]
        figures = {
            "service time": [(ms, f"{number(ms)} ms") for ms in typical],
            "a month": figures["a month"],
        }
    elif basis == "charge":
        figures = dict(reversed(figures.items()))
    bars = [value or 0 for value, _ in next(iter(figures.values()))]
    # A disqualified layout's bill can dwarf the others', so its bar is cut off.
    fit = [
        bar for bar, name in zip(bars, result.ranked, strict=True) if name not in result.verdict.disqualified
    ]
    longest = max(fit or bars) or 1
    rows = [
        RankingRow(
            name,
            summary.standing(result, name),
            round(100 * min(bars[place] / longest, 1), 1),
            [column[place][1] for column in figures.values()],
            _first_sentence(result.verdict.disqualified.get(name, [""])[0]),
        )
        for place, name in enumerate(result.ranked)
    ]
    return ["Layout" if basis == "latency" else "In production", *figures], rows


def _first_sentence(text: str) -> str:
    sentence, _, rest = text.partition(". ")
    return f"{sentence}." if rest else sentence


def _findings(result: Result, lead: str) -> tuple[list[Points], list[Points]]:
    verdict = result.verdict
    faults = {fault for each in verdict.disqualified.values() for fault in each}
    warnings = [each for each in result.warnings if not each.message.endswith(tuple(faults))]

    def about(layouts: set[str]) -> list[Caveat]:
        return [each for each in warnings if not each.layouts or layouts.intersection(each.layouts)]

    shown = about({*verdict.ranking[:1], *verdict.tied} or set(result.layouts))
    if len(shown) > _MOST_WARNINGS and verdict.ranking:
        shown = about({verdict.ranking[0]})
    others = [each.message for each in warnings if each not in shown]
    found = summary.findings(result.model_copy(update={"warnings": shown}))
    folded = [
        Points("The verdict in full", [verdict.reason] if lead != verdict.reason else []),
        *(Points("Why each is disqualified", each.items, grave=True) for each in found if each.grave),
        Points(counted(len(others), "more warning"), others),
    ]
    return [each for each in found if not each.grave], [each for each in folded if each.items]
