"""Results go to standard output. Progress, notes and questions go to standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn

from harness.errors import BadInput
from harness.report.console import text

output = Console(highlight=False)
errors = Console(stderr=True, highlight=False)


def note(words: str, style: str = "") -> None:
    errors.print(text(words, style), soft_wrap=True)


def confirm(question: str, *, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise BadInput("There is no terminal to ask at, so nothing was done. Add --yes to go ahead.")
    if not click.confirm(question, err=True):
        raise click.Abort


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """A bar for each stage. Without a terminal, a line as each begins."""
    columns = TextColumn("{task.description:<9}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    bars = Progress(
        *columns, console=errors, transient=True, refresh_per_second=4, disable=not errors.is_terminal
    )
    tasks: dict[str, TaskID] = {}

    def advance(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            for earlier in tasks.values():
                bars.update(earlier, completed=1, total=1)
            tasks[stage] = bars.add_task(stage)
            if not errors.is_terminal:
                note(f"{stage} ...")
        bars.update(tasks[stage], completed=done, total=total or None)

    with bars:
        yield advance
