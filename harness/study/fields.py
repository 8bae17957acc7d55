"""Fields: their types, and where their values come from.

Everywhere in the harness a value is plain JSON. A uuid is its lower-case text, a date is `2026-03-01`,
a timestamp is `2026-03-01T12:00:00.000Z`, a decimal is a float of a few places, a set is a sorted list,
and a struct or a map is a dict. So values of one type compare in their natural order. Absent is None.

Some of CQL's types only store one of those in another way. A timeuuid is a timestamp, a blob is its Base64
text, and a time of day and a duration are whole seconds.
"""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from harness.study.percentiles import Percentiles
from harness.units import DAY_S

if TYPE_CHECKING:
    from harness.study.entities import Link, Path
    from harness.study.formulas import Expression

Value = Any
INTEGERS = ("tinyint", "smallint", "int", "bigint")
NUMBERS = (*INTEGERS, "double", "decimal")
SCALARS = (*NUMBERS, "text", "uuid", "boolean", "date", "timestamp")
STORED_AS = {
    "timeuuid": "timestamp",
    "float": "double",
    "varint": "bigint",
    "time": "int",
    "duration": "int",
    "ascii": "text",
    "inet": "text",
    "blob": "text",
}


@dataclass(frozen=True)
class Type:
    name: str  # one of SCALARS, or list, set, map (its keys are text) or struct
    item: Type | None = None  # of a list, a set or a map
    members: tuple[tuple[str, Type], ...] = ()  # of a struct
    label: str = ""  # a struct's name; equal labels mean equal structs
    stored: str = ""  # one of STORED_AS

    @classmethod
    def named(cls, name: str) -> Type:
        return cls(STORED_AS[name], stored=name) if name in STORED_AS else cls(name)

    @property
    def declared(self) -> str:
        return self.stored or self.name

    @property
    def sorts_alike(self) -> bool:
        """Whether every database puts its values in the same order."""
        return self.declared not in ("uuid", "inet", "blob", "duration")


@dataclass(frozen=True)
class RandomUuid:
    pass


@dataclass(frozen=True, eq=False)
class Fake:
    provider: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    locale: str


@dataclass(frozen=True)
class Between:
    """Numbers, dates or timestamps, both ends included."""

    low: Value
    high: Value
    places: int = 0  # of a decimal


@dataclass(frozen=True)
class Sequence:
    """Counts up among the records of one parent, or among all if the entity has a `count`."""

    start: Value
    step: float  # in days for dates, in seconds for timestamps


@dataclass(frozen=True)
class After:
    """Another field of the record, plus an amount in the units of `Sequence.step`."""

    field: str
    low: float
    high: float


@dataclass(frozen=True)
class Text:
    low: int  # bytes
    high: int
    percentiles: Percentiles | None = None  # or else the sizes are evenly spread


@dataclass(frozen=True)
class OneOf:
    values: tuple[Value, ...]  # a repeated value is that much more likely
    weights: tuple[float, ...] = ()  # or else each has the same

    @property
    def shares(self) -> dict[Value, float]:
        weights = self.weights or (1,) * len(self.values)
        found = dict.fromkeys(self.values, 0.0)
        for value, weight in zip(self.values, weights, strict=True):
            found[value] += weight / sum(weights)
        return found


@dataclass(frozen=True, eq=False)
class Struct:
    members: dict[str, Field]


@dataclass(frozen=True)
class Several:
    """The items of a list, a set or a map."""

    item: Field
    low: int
    high: int
    keys: tuple[str, ...] = ()  # a map takes its keys from these
    percentiles: Percentiles | None = None

    @property
    def mean(self) -> float:
        return self.percentiles.mean if self.percentiles else (self.low + self.high) / 2


@dataclass(frozen=True)
class Snapshot:
    """What a parent's field held when the record was created."""

    path: Path


@dataclass(frozen=True)
class Aggregate:
    """A count of children, or the sum of one of their fields. It is stored only where a layout lists it."""

    link: Link
    attribute: str | None  # None counts


@dataclass(frozen=True)
class Formula:
    """Arithmetic on values of the record and its ancestors. It is stored only where a layout lists it."""

    expression: Expression


@dataclass(frozen=True)
class Member:
    """The part of a struct under these names or, with none, each member of a set or a list."""

    whole: Path
    names: tuple[str, ...]
    field: Field  # that gives the part its values


Source = (
    RandomUuid
    | Fake
    | Between
    | Sequence
    | After
    | Text
    | OneOf
    | Struct
    | Several
    | Snapshot
    | Aggregate
    | Formula
    | Member
)


@dataclass(frozen=True, eq=False)
class Field:
    name: str
    type: Type
    source: Source
    optional: float = 0.0  # the share of records without it
    distinct: int | None = None  # how many different values there are

    @property
    def choices(self) -> int | None:
        """The most values that it may take. Other fields go on past their range to keep a key unique."""
        return len(set(self.source.values)) if isinstance(self.source, OneOf) else self.distinct

    @property
    def is_derived(self) -> bool:
        """Whether its value comes from other records, and so not from the caller of a create."""
        return isinstance(self.source, Snapshot | Aggregate)


def unit_seconds(field: Field) -> int:
    """Of a date or a timestamp: the seconds in one unit of `Sequence.step`."""
    return DAY_S if field.type.name == "date" else 1


def amount(field: Field, value: Value) -> float:
    """A number as it is, and a time in the units of `Sequence.step` since 1970."""
    if not isinstance(value, str):
        return float(value)
    seconds = (datetime.fromisoformat(value.removesuffix("Z")) - datetime(1970, 1, 1)).total_seconds()
    return seconds / unit_seconds(field)


def as_float(number: float) -> float:
    """To the six digits that 32 bits are sure to hold."""
    return float(f"{number:.6g}")
