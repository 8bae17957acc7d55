"""Counts, sums and their like, over groups of records: what a read returns, or what a roll-up stores."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from harness.study.buckets import Bucket
from harness.study.entities import Path
from harness.study.fields import Value
from harness.study.formulas import PLACES

TotalFunction = Literal["count", "sum", "min", "max", "avg"]


class Tally(NamedTuple):
    function: TotalFunction
    path: Path | None = None  # None for a count

    @property
    def parts(self) -> tuple["Tally", ...]:
        """What can be stored of it and added up later: a mean is a sum and a count."""
        return (Tally("sum", self.path), COUNT) if self.function == "avg" else (self,)

    def combine(self, values: Iterable[Value]) -> Value:
        """Of a part: its value over several records or groups, given its value for each."""
        values = [value for value in values if value is not None]
        if self.function in ("min", "max"):
            return (min if self.function == "min" else max)(values, default=None)
        return round(sum(values), PLACES)


COUNT = Tally("count")


class GroupBy(NamedTuple):
    path: Path
    bucket: Bucket | None = None


@dataclass(frozen=True, eq=False)
class Totals:
    """A row for each group that has a record. With no groups there is one row, even for no records."""

    groups: dict[str, GroupBy]
    tallies: dict[str, Tally]

    @property
    def parts(self) -> tuple[Tally, ...]:
        """Groups need a count, which tells whether each is there at all."""
        parts = [part for each in self.tallies.values() for part in each.parts]
        return tuple(dict.fromkeys([COUNT, *parts] if self.groups else parts))

    @property
    def paths(self) -> tuple[Path, ...]:
        tallied = [each.path for each in self.tallies.values() if each.path]
        return tuple(dict.fromkeys([*(each.path for each in self.groups.values()), *tallied]))
