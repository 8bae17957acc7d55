"""Prints blocks with Rich. Strings reach it only as `Text`, so that none is read as markup."""

from rich.console import Console
from rich.padding import Padding
from rich.table import Table as Grid
from rich.text import Text

from harness.report.blocks import Block, Points, Table, printable


def text(words: str, style: str = "") -> Text:
    return Text(printable(words), style)


def line(console: Console, words: str | Text, style: str = "", lead: str = "") -> None:
    """Wrapped so that further lines hang under the first, after its `lead`."""
    content = text(words, style) if isinstance(words, str) else words
    for place, part in enumerate(content.wrap(console, max(console.width - len(lead), 1))):
        _print(console, Text(" " * len(lead) if place else lead) + part)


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
    grid = Grid(box=None, pad_edge=False, header_style="", show_header=any(c.name for c in table.columns))
    labelled = any(column.label for column in table.columns)
    for column in table.columns:
        header = text(column.name, "bold") + text(f"\n{column.label}" * labelled, "not bold dim")
        grid.add_column(
            header, justify="left" if column.text else "right", overflow="fold", no_wrap=not column.text
        )
    for group in table.groups:
        if group.title:
            grid.add_row(text(group.title, "bold") + text(f" {group.remark}".rstrip(), "not bold dim"))
        for first, *rest in group.rows:
            lead = Padding(text(first), (0, 0, 0, 2 if group.title else 0))
            grid.add_row(lead, *map(text, rest), style="green" if first == highlight else None)
    for segments in console.render_lines(grid, pad=False):
        _print(console, Text.assemble(*((segment.text, segment.style or "") for segment in segments)))
    if table.note:
        line(console, table.note, "dim")
