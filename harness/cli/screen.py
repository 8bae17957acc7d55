"""Results go to standard output. Progress, notes and questions go to standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn

from harness import api
from harness.report import sweep, terminal
from harness.report.console import text

output = Console(highlight=False)
errors = Console(stderr=True, highlight=False)


def note(words: str, style: str = "") -> None:
    errors.print(text(words, style), soft_wrap=True)


class Screen(api.Observer):
    def __init__(self, notes_to: Console = errors) -> None:
        self._notes_to = notes_to

    def note(self, words: str) -> None:
        self._notes_to.print(text(words), soft_wrap=True)

    def warn(self, words: str) -> None:
        note(words, "yellow")

    def concluded(self, outcome: api.Result | api.Sweep) -> None:
        if isinstance(outcome, api.Sweep):
            sweep.show(outcome, output)
        else:
            terminal.show(outcome, output)

    @contextmanager
    def waiting(self, words: str) -> Iterator[None]:
        with errors.status(text(words)):
            yield

    @contextmanager
    def progress(self) -> Iterator[Callable[[str, int, int], None]]:
        """A bar for each stage. Without a terminal, a line as each begins."""
        columns = TextColumn("{task.description:<11}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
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
