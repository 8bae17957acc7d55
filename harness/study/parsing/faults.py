"""Gathers the faults of a file, so that all are told at once and none is told twice."""

import difflib
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import ParamSpec, Protocol, TypeVar

from harness.errors import BadInput
from harness.study.parsing import limits

T = TypeVar("T")
U = TypeVar("U")
V = TypeVar("V")
P = ParamSpec("P")

COMMAND_LINE = 0  # the line of a value that `--vary` gave


class Placed(Protocol):
    @property
    def line(self) -> int: ...


class Fault(Exception):
    """What is wrong at a place in the file, and how to put it right."""

    def __init__(self, at: Placed, message: str) -> None:
        super().__init__(message)
        self.line = at.line


class Reported(Exception):
    """A part cannot be resolved because of a fault that is already on the list."""


class Faults:
    def __init__(self, file: str) -> None:
        self.file = file
        self.found: set[tuple[int, str]] = set()
        # The names of parts that have faults. Whatever uses one is given up without another word.
        self.broken: set[str] = set()

    def add(self, fault: Fault) -> None:
        self.found.add((fault.line, str(fault)))
        if len(self.found) >= limits.FAULTS:
            raise BadInput(f"{self.error()}\nStopped at {limits.FAULTS} faults; there may be more.")

    def attempt(self, resolve: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | None:
        """The result, or None once its fault is noted."""
        try:
            return resolve(*args, **kwargs)
        except Fault as fault:
            self.add(fault)
        except Reported:
            pass
        return None

    def each(self, items: Iterable[T], resolve: Callable[[T], U]) -> list[U]:
        """Resolves every item, even after one has failed, and fails if any did."""
        results = [self.attempt(lambda item: [resolve(item)], item) for item in items]
        return [self.settled(result)[0] for result in results]

    def named(self, parts: Mapping[T, U], resolve: Callable[[T, U], V]) -> dict[str, V]:
        """The parts that resolve. The names of the others are marked as broken."""
        resolved = {}
        for name, part in parts.items():
            result = self.attempt(resolve, name, part)
            if result is None:
                self.broken.add(str(name))
            else:
                resolved[str(name)] = result
        return resolved

    @staticmethod
    def settled(result: T | None) -> T:
        if result is None:
            raise Reported
        return result

    def unknown(self, at: Placed, name: str, known: Collection[str], fault: str) -> Exception:
        return Reported() if name in self.broken else Fault(at, f"{fault}. {advice(name, known)}")

    def error(self) -> BadInput:
        lines = (
            f"{self.file}{' with --vary' if line == COMMAND_LINE else f':{line}'}: {_printable(message)}"
            for line, message in sorted(self.found)
        )
        return BadInput("\n".join(lines))


def nearest(name: str, known: Collection[str]) -> str | None:
    folded = {other.casefold(): other for other in known}
    typed = unicodedata.normalize("NFKC", name[: limits.NAME]).casefold()
    close = difflib.get_close_matches(typed, folded, n=1, cutoff=0.65)
    return folded[close[0]] if close else None


def advice(name: str, known: Collection[str]) -> str:
    close = nearest(name, known)
    if close:
        return f"Did you mean `{close}`?"
    return f"Use one of {listed(known)}." if known else "There are none to choose from."


def listed(names: Iterable[object], most: int = 20) -> str:
    quoted = [f"`{name}`" for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most} more" if len(quoted) > most else "")


def _printable(message: str) -> str:
    """Shows the characters that a terminal would hide or obey, and keeps a message to one short line."""
    if len(message) > 700:
        message = f"{message[:300]} … {message[-300:]}"
    return "".join(ascii(c)[1:-1] if c != " " and unicodedata.category(c)[0] in "CZ" else c for c in message)
