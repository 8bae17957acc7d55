"""The first screen of `explain`: the verdict, and each layout's bill and gravest limit."""

import re
from collections.abc import Iterator

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from harness.analysis.design import Design
from harness.analysis.explanation import Explanation
from harness.analysis.production import Production
from harness.analysis.verdict import Verdict
from harness.report import console as out
from harness.report.blocks import Column, Group, Table
from harness.report.production import short_unit
from harness.wording import UNKNOWN, counted, duration, money, number, times

_SCREEN = 23  # lines, which leaves one of a terminal's 24 for the prompt
_LEAST_VERDICT = 3  # lines
_LONGEST_NAME = 26
_LEAST_LIMITS = 26  # characters of that column, for which what to set gives way
_GAP = 2
_HOW_TO_ASK = "For more, add --layout NAME, --pattern NAME or --detail."


def show_screen(explanation: Explanation, console: Console, is_all: bool, lines_above: int = 0) -> bool:
    """The table and its assumptions are always whole. All else gets the lines that they leave, by its worth.

    `is_all` says that nothing follows. Returns whether the verdict and its warnings had room in full.
    """
    verdict, table = explanation.verdict, _bills(explanation, console.width)
    with console.capture() as captured:
        out.show(table, console)
    room = _SCREEN - lines_above - captured.get().count("\n") - is_all
    warnings = [_wrapped(each, console, lead="- ") for each in points(explanation)]

    answer = whole = _verdict(verdict, verdict.reason, console)
    if len(answer) + sum(map(len, warnings[:1])) + 3 > room:
        answer = _verdict(verdict, _without_rivals(verdict.reason), console)
    answer = _cut(answer, max(room, _LEAST_VERDICT), console)
    room -= len(answer)
    question = _cut(_wrapped(explanation.question, console, "bold"), min(room, 2), console)
    gap = [Text()] if room > len(question) else []
    room -= len(question) + len(gap)
    listed = _listed(warnings, room - 1)

    for line in (*question, *answer, *gap):
        out.line(console, line)
    out.show(table, console, highlight=verdict.winner)
    for line in [Text(), *listed] if listed else ():
        out.line(console, line)
    if is_all:
        out.line(console, _HOW_TO_ASK, "dim")
    return answer == whole and sum(map(len, warnings)) <= max(room - 1, 0)


def points(explanation: Explanation) -> list[str]:
    """Why each layout is out, then the warnings about those that lead, and then the others."""
    verdict = explanation.verdict
    faults = [(name, each) for name, found in verdict.disqualified.items() for each in found]
    leaders = {verdict.winner, *verdict.tied}
    warnings = [
        warning.message
        for warning in sorted(explanation.warnings, key=lambda warning: leaders.isdisjoint(warning.layouts))
        if not any(warning.layouts == [name] and fault in warning.message for name, fault in faults)
    ]
    return [*(f"{name} is disqualified. {fault}" for name, fault in faults), *warnings]


def _wrapped(words: str | Text, console: Console, style: str = "", lead: str = "") -> list[Text]:
    content = out.text(words, style) if isinstance(words, str) else words
    lines = list(content.wrap(console, max(console.width - len(lead), 1))) if words else []
    for line in lines:
        line.rstrip()
    return [Text(" " * len(lead) if place else lead) + line for place, line in enumerate(lines)]


def _cut(lines: list[Text], most: int, console: Console) -> list[Text]:
    if len(lines) <= most or most <= 0:
        return lines[: max(most, 0)]
    last = lines[most - 1].copy()
    last.truncate(console.width - 4)
    return [*lines[: most - 1], last + " ..."]


def _listed(warnings: list[list[Text]], room: int) -> list[Text]:
    """As many as fit whole, with a line that counts the rest."""
    for count in range(len(warnings), 0, -1):
        lines = [line for warning in warnings[:count] for line in warning]
        lines += [Text(f"and {len(warnings) - count} more", "dim")] if count < len(warnings) else []
        if len(lines) <= room:
            return lines
    return []


def _verdict(verdict: Verdict, reason: str, console: Console) -> list[Text]:
    outcome = out.text(f"{verdict.headline}.", "bold green" if verdict.winner else "bold yellow")
    return _wrapped(Text() + outcome + out.text(f" {reason}"), console)


def _without_rivals(reason: str) -> str:
    """A sentence on cost has a clause for each rival, and the table has those figures too."""
    return re.sub(r"(a month|an operation); .*?\.(?= |$)", r"\1.", reason)


def _bills(explanation: Explanation, width: int) -> Table:
    verdict = explanation.verdict
    designs = {name: layout.design for name, layout in explanation.layouts.items()}
    unranked = sorted(designs, key=lambda name: (name in verdict.disqualified, _monthly(designs[name]) or 0))
    order = list(dict.fromkeys([*verdict.ranking, *unranked]))
    first = designs[order[0]]
    best = _monthly(first) if verdict.ranking else None
    rate = sum(pattern.rate for pattern in first.judged.patterns.values())

    rows = []
    for name in order:
        forecast, monthly = designs[name].judged, _monthly(designs[name])
        rows.append(
            [
                _shortened(name, _LONGEST_NAME),
                money(monthly, forecast.money.currency),
                _gap(monthly / best) if best and monthly and name in verdict.ranking[1:] else "",
                number(None if forecast.charge_per_s is None else forecast.charge_per_s / rate),
                _to_set(designs[name]),
            ]
        )
    unit = short_unit(first.judged.unit)
    columns = [Column("", text=True), *map(Column, ["a month", "gap", f"{unit}/op", "to set"])]

    def room() -> int:
        by_column = zip([column.name for column in columns], *rows, strict=True)
        return width - sum(max(map(cell_len, cells)) + _GAP for cells in by_column)

    if room() < _LEAST_LIMITS:
        columns, rows = columns[:-1], [row[:-1] for row in rows]
    left = max(room(), len("limits"))
    rows = [[*row, _limits(explanation, name, left)] for name, row in zip(order, rows, strict=True)]
    note = _assumed([designs[name] for name in order], rate, marks_minimums=columns[-1].name == "to set")
    return Table([*columns, Column("limits", text=True)], [Group("", rows)], note)


def _shortened(words: str, most: int) -> str:
    """Without its middle, since names often differ only at their ends."""
    start, end = words[: len(words) // 2], words[len(words) // 2 :]
    while cell_len(words) > most:
        start, end = (start[:-1], end) if len(start) > len(end) else (start, end[1:])
        words = f"{start}…{end}"
    return words


def _gap(ratio: float) -> str:
    return "same" if ratio == 1 else times(ratio)


def _monthly(design: Design) -> float | None:
    return design.judged.money.monthly


def _to_set(design: Design) -> str:
    deployment = design.judged.deployment
    if not deployment or deployment.monthly_cost is None:
        return UNKNOWN
    mark = "*" * deployment.at_minimum
    if deployment.nodes:
        return mark + counted(deployment.nodes, "node")
    total = Production.of(design.judged).ru_per_s
    return mark + (f"{total:,.0f} RU/s" if total else design.judged.money.cheapest or UNKNOWN)


def _limits(explanation: Explanation, layout: str, width: int) -> str:
    """The gravest, with when it is passed if there is room for that, and the number of the others."""
    (what, when), *rest = list(dict.fromkeys(_passed(explanation, layout))) or [("none", "")]
    more = f" +{len(rest)}" if rest else ""
    room = width - len(more)
    words = what + when if len(what + when) <= room else what
    return (words if len(words) <= room else f"{words[: room - 1]}…") + more


def _passed(explanation: Explanation, layout: str) -> Iterator[tuple[str, str]]:
    """The gravest first. Only the limits that hold on the target are among the warnings."""
    faults = explanation.verdict.disqualified.get(layout, [])
    warned = [each.message for each in explanation.warnings if layout in each.layouts]
    breaches = explanation.layouts[layout].design.judged.breaches
    if faults and not any(breach.message in faults for breach in breaches):
        yield "OUT: over the threshold", ""
    for breach in sorted(breaches, key=lambda breach: breach.message not in faults):
        words = breach.limit.removeprefix("logical ")
        when = f" in {duration(breach.days)}" if breach.days else ""
        if breach.message in faults:
            yield f"OUT: {words}", when
        elif any(breach.message in each for each in warned):
            yield f"warn: {words}", when


def _assumed(designs: list[Design], rate: float, marks_minimums: bool) -> str:
    words = f"By the model, for {counted(rate, 'operation')} a second on {designs[0].judged.money.service}"
    deployments = [each for design in designs if (each := design.judged.deployment) and each.assumptions]
    words += f", with {'; '.join(deployments[0].assumptions)}." if deployments else "."
    is_marked = marks_minimums and any(each.at_minimum for each in deployments)
    return words + " * is the least that can be bought." * is_marked
