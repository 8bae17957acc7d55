"""Layouts: where each record is stored."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from harness.study.buckets import Bucket as Bucket
from harness.study.entities import Entity, Link, Path
from harness.study.fields import Type, Value
from harness.study.formulas import stored_behind
from harness.study.shapes import Nest, Row, Shape
from harness.study.table_options import TableOptions
from harness.study.totals import Tally


@dataclass(frozen=True)
class Shard:
    count: int

    def __call__(self, value: Value) -> int:
        if isinstance(value, float) and value.is_integer():  # A service may return 1 where 1.0 was sent.
            value = int(value)
        return zlib.crc32(str(value).encode()) % self.count


@dataclass(frozen=True)
class Slot(Shard):
    """Gives each record that many rows. An increment goes to any one of them, and a read adds them up."""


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
    path: Path | None  # None for a label or a slot
    compute: Bucket | Shard | Label | None = None  # in a partition key, or a view of one
    descending: bool = False

    @property
    def type(self) -> Type:
        if isinstance(self.compute, Shard):
            return Type("bigint")
        if isinstance(self.compute, Bucket):
            return self.compute.type
        return self.path.field.type if self.path else Type("text")


@dataclass(eq=False, repr=False)
class BinLink(Link):
    """Leads from a bin to its records. The bin is no record itself, so both ends are their entity."""


@dataclass(frozen=True, eq=False)
class Grouping:
    """All records with the same key share a row, which holds either themselves or their totals."""

    cut: KeyPart | None  # the column that holds only the start of its bucket, with that bucket
    totals: dict[str, Tally] = field(default_factory=dict)  # by column
    nest: Nest | None = None  # of a bin: its records, without the columns that they share
    records: "Collection | None" = None  # of a bin: the same collection with a row for each record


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

    apart: bool = False  # it shares its host's container, but not its partitions
    keep: int | None = None  # rows past that many in a partition are removed, now and then
    grouping: Grouping | None = None
    summed: tuple[str, ...] = ()  # the columns whose values are spread over its slots

    @property
    def entity(self) -> Entity:
        return self.shape.entity

    @cached_property
    def fan(self) -> tuple[Path, ...]:
        """The paths of its key that have several values or none. A record has a row for each value."""
        paths = (part.path for part in (*self.partition, *self.clustering) if part.path)
        return tuple(dict.fromkeys(path for path in paths if path.several or path.optional))

    @cached_property
    def paths(self) -> list[Path]:
        """Those of all its columns, the nested records' included."""
        return [path for _, shape in self.shape.places() for path in shape.columns.values()]

    @cached_property
    def entities(self) -> set[Entity]:
        """Those whose records it holds, copies a value from, or passes through on the way to one."""
        shapes = [shape for _, shape in self.shape.places()]
        paths = [each for p in self.paths for each in (p, *stored_behind(p))]
        return {shape.entity for shape in shapes} | {ref.target for path in paths for ref in path.refs}

    @cached_property
    def slot(self) -> KeyPart | None:
        return next((part for part in self.partition if isinstance(part.compute, Slot)), None)

    @property
    def slots(self) -> int:
        return self.slot.compute.count if self.slot and isinstance(self.slot.compute, Slot) else 1

    @property
    def new_slots(self) -> int:
        """The shards that a create writes. A counter need not be there to be added to, and an item must."""
        return 1 if self.counters else self.slots

    def in_slots(self, row: Row) -> list[Row]:
        """A record's rows. The first shard of a counter has all of its value."""
        if not self.slot:
            return [row]
        empty = dict.fromkeys(self.summed, 0)
        return [row | (empty if number else {}) | {self.slot.name: number} for number in range(self.slots)]

    def key_of(self, value_of: Callable[[Path], Value]) -> dict[str, Value]:
        """The key of a record's row, with the columns that its parts are computed from."""
        parts, cut = (*self.partition, *self.clustering), self.grouping.cut if self.grouping else None
        values = {part.path: value_of(part.path) for part in parts if part.path}
        if cut and cut.path and isinstance(cut.compute, Bucket):
            values[cut.path] = cut.compute.floor(values[cut.path], cut.path.field.type)
        key = {self.shape.column(path) or "": value for path, value in values.items()}
        return key | {p.name: p.compute(values[p.path] if p.path else None) for p in parts if p.compute}

    @property
    def is_complete(self) -> bool:
        """Whether every record can be found in it."""
        return not (self.fan or self.keep or (self.grouping and not self.grouping.records))

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False)
class Layout:
    name: str
    collections: dict[str, Collection]
    place: str  # "shop.yaml:42", for messages
