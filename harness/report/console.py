"""Prints blocks with Rich. Strings reach it only as `Text`, so that none is read as markup."""

from rich.console import Console
from rich.padding import Padding
from rich.table import Table as Grid
from rich.text import Text

from harness.analysis.verdict import Verdict
from harness.report.blocks import Block, Points, Table, printable

_GAP = 2
_LEAST_NAME = 14  # characters of a row's name, before the other columns must fold too


def text(words: str, style: str = "") -> Text:
    return Text(printable(words), style)


def line(console: Console, words: str | Text, style: str = "", lead: str = "") -> None:
    """Wrapped so that further lines hang under the first, after its `lead`."""
    content = text(words, style) if isinstance(words, str) else words
    for place, part in enumerate(content.wrap(console, max(console.width - len(lead), 1))):
        _print(console, Text(" " * len(lead) if place else lead) + part)


def headline(verdict: Verdict, console: Console) -> None:
    outcome = text(f"{verdict.headline}.", "bold green" if verdict.winner else "bold yellow")
    line(console, text("") + outcome + text(f" {verdict.reason}"))


def _print(console: Console, content: Text) -> None:
    """Without the padding at the end of the line, which a pipe would keep."""
    content.rstrip()
    console.print(content, soft_wrap=True)


def show(block: Block, console: Console, highlight: str | None = None) -> None:
    """`highlight` is the first cell of the rows that should stand out."""
    if isinstance(block, Points):
        line(console, block.title, "bold red" if block.grave else "bold")
        for item in block.items:
            line(console, item, lead="  - ")
    else:
        _table(block, console, highlight)


def _table(table: Table, console: Console, highlight: str | None) -> None:
    """A grid for each group, all with the same widths, so that a long title does not widen a column."""
    indent = _GAP if any(group.title for group in table.groups) else 0
    headers = [[column.name for column in table.columns], [column.label for column in table.columns]]
    rows = [row for group in table.groups for row in group.rows]
    widths = [max(text(cell).cell_len for cell in cells) for cells in zip(*headers, *rows, strict=True)]
    room = console.width - indent - sum(width + _GAP for width in widths[1:])
    widths[0] = min(widths[0], max(room, _LEAST_NAME))

    def grid(styled: list[tuple[list[str], str]]) -> None:
        made = Grid.grid(padding=(0, _GAP))
        for column, width in zip(table.columns, widths, strict=True):
            made.add_column(justify="left" if column.text else "right", overflow="fold", width=width)
        for cells, style in styled:
            made.add_row(*map(text, cells), style=style)
        for segments in console.render_lines(Padding(made, (0, 0, 0, indent)), pad=False):
            _print(console, Text.assemble(*((segment.text, segment.style or "") for segment in segments)))

    grid([(cells, style) for cells, style in zip(headers, ("bold", "dim"), strict=True) if any(cells)])
    for group in table.groups:
        if group.title:
            line(console, text("") + text(group.title, "bold") + text(f" {group.remark}", "dim"))
        grid([(row, "green" if row[0] == highlight else "") for row in group.rows])
    if table.note:
        line(console, table.note, "dim")
