"""What is checked, and what comes of it."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from harness.data.operation import Operation
from harness.study.fields import Value
from harness.study.layouts import Collection
from harness.study.shapes import Row

EXAMPLES = 5
_EXAMPLE_LENGTH = 300
_PAUSE_S = 0.05

Finding = TypeVar("Finding")


class Subject(Protocol):
    """One layout in one database."""

    @property
    def collections(self) -> Iterable[Collection]:
        """What is really stored. One entity's fields may be split over several."""

    @property
    def settle_s(self) -> float:
        """How long a finished write may take to show everywhere."""

    def answer(self, operation: Operation, /) -> list[Row]:
        """A read's rows, in its pattern's shape."""

    def write(self, operation: Operation, /) -> None:
        """Finishes the deferred work too."""

    def scan(self, collection: Collection, /) -> Iterator[Row]: ...


@dataclass(frozen=True)
class Example:
    place: str  # a pattern or a collection
    given: str  # what the caller held, or the row's key
    expected: str
    found: str

    @classmethod
    def of(cls, place: str, given: Value, expected: Value, found: Value) -> "Example":
        return cls(place, _short(given), _short(expected), _short(found))


@dataclass
class CheckResult:
    """A case of the check is one operation or one whole collection. A case of the audit is one value."""

    cases: int = 0
    mismatches: int = 0
    rows_compared: int = 0
    lost_updates: int | None = None  # of the audit: acknowledged increments that are not stored
    examples: list[Example] = field(default_factory=list)
    rounds: list[dict[str, int]] = field(default_factory=list)  # drawn from the workload; others replay them

    def count(self, faults: list[Example]) -> None:
        """One more case, which has failed if it has faults."""
        self.cases += 1
        self.mismatches += bool(faults)
        self.examples += faults[: EXAMPLES - len(self.examples)]


def settled(attempt: Callable[[], list[Finding]], until: float) -> list[Finding]:
    """The faults of an attempt, which is repeated while it has some, until that `time.monotonic()`."""
    while True:
        last = time.monotonic() >= until
        faults = attempt()
        if not faults or last:
            return faults
        time.sleep(_PAUSE_S)


def _short(value: Value) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= _EXAMPLE_LENGTH else text[: _EXAMPLE_LENGTH - 1] + "…"
