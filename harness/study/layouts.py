"""Layouts: where each record is stored."""

import zlib
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from harness.study.entities import Entity, Path
from harness.study.fields import Type, Value
from harness.study.shapes import Shape
from harness.study.table_options import TableOptions

_EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class Bucket:
    """Numbers the stretch of time, or of numbers, that a value falls in. Neighbours differ by one."""

    width: float
    unit: Literal["months", "seconds", "numbers"]

    def __call__(self, value: Value) -> int:
        return int(self._position(value) // self.width)

    def before(self, end: Value) -> int:
        """The last bucket that holds anything less than `end`."""
        return -int(-self._position(end) // self.width) - 1

    def _position(self, value: Value) -> float:
        if self.unit == "numbers":
            return float(value)
        moment = datetime.fromisoformat(value.removesuffix("Z"))
        if self.unit == "seconds":
            return (moment - _EPOCH).total_seconds()
        on_the_first = moment == datetime(moment.year, moment.month, 1)
        return moment.year * 12 + moment.month - (1 if on_the_first else 0.5)


@dataclass(frozen=True)
class Shard:
    count: int

    def __call__(self, value: Value) -> int:
        if isinstance(value, float) and value.is_integer():  # A service may return 1 where 1.0 was sent.
            value = int(value)
        return zlib.crc32(str(value).encode()) % self.count


@dataclass(frozen=True)
class Label:
    """The same text in every row."""

    text: str

    def __call__(self, value: Value) -> str:
        return self.text


@dataclass(frozen=True)
class KeyPart:
    """A column of a key. Its path is always among the shape's columns: under this very name, unless the
    client computes the part from it. A computed part is in every row, though not in the shape.
    """

    name: str
    path: Path | None  # None for a label
    compute: Bucket | Shard | Label | None = None  # in a partition key, or a view of one
    descending: bool = False

    @property
    def type(self) -> Type:
        if self.path is None:
            return Type("text")
        return Type("bigint") if self.compute else self.path.field.type


@dataclass(frozen=True, eq=False)
class Collection:
    name: str
    shape: Shape
    partition: tuple[KeyPart, ...]
    clustering: tuple[KeyPart, ...] = ()  # the declared order, then `added`
    added: tuple[KeyPart, ...] = ()  # what had to be appended, so that no row overwrites another
    identifier: tuple[KeyPart, ...] = ()  # the least of `clustering` that identifies a row in its partition
    host: str | None = None  # `in`: shares that collection's partitions, whose key is the host's identity
    base: str | None = None  # `from`: the server keeps it up as a view of that collection
    group: str | None = None
    index: tuple[str, ...] | None = None  # names of columns and nests; None is the database's default
    excluded: tuple[str, ...] = ()  # columns and nests that are never indexed
    composites: tuple[tuple[tuple[str, bool], ...], ...] = ()  # indexes of columns, each with if it descends
    unique_keys: tuple[tuple[str, ...], ...] = ()  # columns whose values no two rows of a partition share
    deferred: bool = False
    scan: bool = False
    replace: bool = False  # never patch
    increments: Literal["counter", "column"] | None = None  # None leaves it to the planner
    physical_partitions: int | None = None  # the fewest that its table has, since they never merge
    ttl_s: int | None = None
    serves: tuple[str, ...] = ()  # reads that must take their records from here
    counters: tuple[str, ...] = ()  # columns that can only be added to; a backend may split them off
    hierarchical: bool = False  # the parts of `partition` are levels, and the first few of them route a query
    options: TableOptions = field(default_factory=TableOptions)
    logged: bool = False  # its writes join the operation's logged batch
    unsafe: bool = False  # a row that was read is written back with no condition

    @property
    def entity(self) -> Entity:
        return self.shape.entity

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False)
class Layout:
    name: str
    collections: dict[str, Collection]
    place: str  # "shop.yaml:42", for messages
