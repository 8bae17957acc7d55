"""What differs between saved results. Each is held against the first."""

import difflib
import re
from collections.abc import Callable, Iterator, Mapping

from rich.console import Console

from harness.analysis.figures import Figures
from harness.analysis.result import Result
from harness.report import console as out
from harness.report import markdown, summary
from harness.report.blocks import Block, Column, Group, Points, Table
from harness.wording import UNKNOWN, brief, change, listed, number

_MOST_LINES = 20  # of the study's text
_LEAST_CHANGE = 0.05
_PORT = re.compile(r"(?<=127\.0\.0\.1):\d+")  # a local target takes another in each run

_FIGURES: dict[str, Callable[[Figures], float | None]] = {
    "requests": lambda f: f.requests_per_op,
    "charge": lambda f: f.charge_per_op,
    "projected charge": lambda f: f.projected_charge_per_op,
    "error rate": lambda f: f.error_rate,
}
_TIMES: dict[str, Callable[[Figures], float | None]] = {
    "service ms": lambda f: f.typical_ms,
    "p50 ms": lambda f: f.latency_ms.p50,
    "p99 ms": lambda f: f.latency_ms.p99,
}


def show(results: Mapping[str, Result], console: Console) -> None:
    """`results` are by name, such as the folders that they came from."""
    for place, block in enumerate(_blocks(results)):
        if place:
            console.print()
        out.show(block, console)


def render(results: Mapping[str, Result]) -> str:
    """As Markdown."""
    return "\n\n".join(["## What changed", *map(markdown.block, _blocks(results))]) + "\n"


def _blocks(results: Mapping[str, Result]) -> Iterator[Block]:
    labels = [f"run {place}" for place in range(1, len(results) + 1)]
    runs = dict(zip(labels, results.values(), strict=True))
    verdicts = [
        f"{label} is {name}: {result.verdict.headline}."
        for label, (name, result) in zip(labels, results.items(), strict=True)
    ]
    yield Points("Verdicts", verdicts)
    yield Points(
        "What differs", list(_differences(runs)) or ["Nothing in the study, the target or the settings."]
    )
    (_, first), *others = runs.items()
    for label, result in others:
        edits = _edits(first.study.text, result.study.text)
        if edits:
            yield Points(f"The study's text in {label}", edits)
    yield _figures(runs)


def _differences(runs: Mapping[str, Result]) -> Iterator[str]:
    described = {
        label: summary.circumstances(result)
        | {
            "layouts": listed(result.layouts),
            "address": _PORT.sub("", result.target.url),
            "currency": _currency(result),
        }
        for label, result in runs.items()
    }
    for name in next(iter(described.values())):
        if len({each[name] for each in described.values()}) > 1:
            yield f"{name}: {'; '.join(f'{each[name]} ({label})' for label, each in described.items())}"
    if len({result.study.text for result in runs.values()}) > 1:
        yield "the study's text"


def _edits(before: str, after: str) -> list[str]:
    old, new = before.splitlines(), after.splitlines()
    edits = []
    for tag, old_from, old_to, new_from, new_to in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            edits += [f"removed line {n + 1}: {old[n].strip()}" for n in range(old_from, old_to)]
            edits += [f"added line {n + 1}: {new[n].strip()}" for n in range(new_from, new_to)]
    more = len(edits) - _MOST_LINES
    return [*edits[:_MOST_LINES], f"and {more} more"] if more > 0 else edits


def _figures(runs: Mapping[str, Result]) -> Table:
    results = list(runs.values())
    timed = all(result.target.real_latency for result in results)
    same_unit = len({result.target.unit for result in results}) == 1
    currencies = list(dict.fromkeys(map(_currency, results)))
    figures = {name: get for name, get in _FIGURES.items() if same_unit or "charge" not in name}
    figures |= _TIMES if timed else {}
    by_run = [dict(summary.sections(result)) for result in results]
    patterns = dict.fromkeys([summary.MIX, *(pattern for sections in by_run for pattern in sections)])
    groups = []
    for layout in dict.fromkeys(name for result in results for name in result.layouts):
        for pattern in patterns:
            found = [sections.get(pattern, {}).get(layout) for sections in by_run]
            series = {name: [get(each) if each else None for each in found] for name, get in figures.items()}
            if pattern == summary.MIX and same_unit and len(currencies) == 1:
                series[f"{currencies[0]} a month"] = [_monthly(result, layout) for result in results]
            rows = [
                [name, number(values[0]), *(_against(values[0], value) for value in values[1:])]
                for name, values in series.items()
                if any(values) and (pattern == summary.MIX or _moved(values))
            ]
            if rows:
                groups.append(Group(f"{layout}: {pattern}", rows))
    note = f"For one operation. A pattern's figure is listed if it moved by {_LEAST_CHANGE:.0%} or more. "
    if not same_unit:
        note += "Charges are left out, for their units differ. "
    if len(currencies) > 1:
        note += f"Costs are left out, for their currencies differ ({listed(currencies)}). "
    note += (
        "Separate runs are not paired, so a change in time may be the machine's."
        if timed
        else "Times are left out, for a target's latency means nothing."
    )
    return Table([Column("", text=True), *map(Column, runs)], groups, note)


def _currency(result: Result) -> str:
    return next(iter(result.layouts.values())).design.judged.money.currency


def _monthly(result: Result, layout: str) -> float | None:
    return result.layouts[layout].design.judged.money.monthly if layout in result.layouts else None


def _moved(values: list[float | None]) -> bool:
    known = [value for value in values if value is not None]
    return len(known) > 1 and max(known) >= min(known) * (1 + _LEAST_CHANGE)


def _against(first: float | None, value: float | None) -> str:
    if value is None:
        return UNKNOWN
    if not first:
        return brief(value)
    share = round(value / first - 1, 3)
    return f"{number(value)} ({change(share) if share else 'same'})"
