"""A plan, as plain data: stages of queries, and then writes. The steps of a stage run at once.

>>> get = planned(customers, "referenced", cosmos).plans["get_customer"]
>>> [[(query.table, query.lead.access) for query in stage] for stage in get.inline.stages]
[[('customers', 'point'), ('addresses', 'partition'), ('passwords', 'point')]]
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from harness.plan.batches import BatchRule
from harness.plan.places import way_up
from harness.plan.record_sets import RecordSet
from harness.study.consistency import Consistency
from harness.study.entities import Entity, Path
from harness.study.layouts import Bucket, Collection, KeyPart, Label, Layout
from harness.study.model import Study
from harness.study.patterns import Pattern
from harness.study.shapes import Constant, Given, Nest, Own
from harness.study.totals import Totals


@dataclass(frozen=True)
class Each:
    """A value of each record of the fetch's `outer` set: the key of a join."""

    path: Path


@dataclass(frozen=True)
class Listed:
    """Each value that a condition lists. Like the keys of a join, they take a request each, or an IN."""

    values: Given | Constant


@dataclass(frozen=True)
class Floor:
    """The start of the bin that a value falls in."""

    value: Operand
    cut: KeyPart


Operand = Given | Constant | Own | Each | Listed | Floor


@dataclass(frozen=True)
class Predicate:
    """A filter on a column, which may lie within nests."""

    nests: tuple[Nest, ...]
    column: str
    # As in a `Condition`; `has` a member; or `in` all the values that an `Each` or a `Listed` stands for.
    operator: str
    operand: Operand


@dataclass(frozen=True)
class Address:
    """Where one part of a partition key comes from. With no `equal`, each bucket or shard is asked."""

    part: KeyPart
    equal: Operand | None = None
    low: Operand | None = None
    high: Operand | None = None
    closed: bool = False  # `high` itself is wanted too

    @property
    def spreads(self) -> bool:
        return self.equal is None and not isinstance(self.part.compute, Label)


@dataclass(frozen=True)
class Total:
    """What the server works out: a count, the sum of `column`, or a read's totals."""

    attribute: str
    column: str | None
    parent: tuple[Operand, ...]  # the key of the record that it belongs to
    totals: Totals | None = None  # Then `column` is any that must be loaded for them.


@dataclass(frozen=True, eq=False)
class Fetch:
    """Reads the rows that hold a set's records: once, or in a join once for each distinct key of `outer`."""

    collection: Collection
    records: RecordSet
    place: tuple[Nest, ...]  # where in a row the records are; empty if each has a row of its own
    outer: RecordSet | None
    finds: bool  # says which records there are, rather than more about known ones
    access: Literal["point", "partition", "index", "scan"]  # the last two cross partitions
    partition: tuple[Address, ...]  # of a hierarchical key, perhaps only the first levels
    predicates: tuple[Predicate, ...]
    order: tuple[tuple[str, bool], ...] = ()  # columns, and whether each descends
    limit: int | None = None
    total: Total | None = None
    columns: frozenset[str] | None = None  # the columns and nests that are wanted; None is all
    most_values: int = 1  # in one request's list for "in"
    skip: int = 0  # of the rows within the limit, those that the server passes over
    records_wanted: int | None = None  # from bins, whose `limit` is only the number to ask for at first
    latest: Consistency | None = None  # It must see every finished write, and so goes at this level.

    @property
    def row_records(self) -> RecordSet:
        """The records of the rows themselves."""
        return self.records.along(way_up(self.place))

    @cached_property
    def result(self) -> tuple[object, ...]:
        """What it brings, apart from how."""
        return self.collection, self.records, self.place, self.finds, self.total

    @cached_property
    def by_prefix(self) -> bool:
        """Whether it is routed by the first levels of a hierarchical key, to all partitions under them."""
        return 0 < len(self.partition) < len(self.collection.partition)

    @cached_property
    def gathered(self) -> Predicate | None:
        """The predicate by which one request serves many keys of a join."""
        return next((predicate for predicate in self.predicates if predicate.operator == "in"), None)

    @cached_property
    def cursor(self) -> dict[str, Given]:
        """The columns and the values that the rows must come after, if the server is to fill the limit."""
        values = self.records.selection.cursor if self.limit and not self.records_wanted else ()
        return {column: value for (column, _), value in zip(self.order, values, strict=False)}

    @cached_property
    def walked(self) -> Address | None:
        """The time bucket that is asked in turn, until the limit is full."""
        buckets = [
            a for a in self.partition if a.spreads and isinstance(a.part.compute, Bucket) and self.limit
        ]
        if self.order:
            buckets = [a for a in buckets if a.part.path == self.collection.shape.columns[self.order[0][0]]]
        return next(iter(buckets), None)

    @property
    def descends(self) -> bool:
        """Which way buckets are walked. With no order, the newest is the likeliest to have rows."""
        return self.order[0][1] if self.order else True


@dataclass(frozen=True, eq=False)
class Query:
    """One request for each key: a fetch, or several whose collections share a partition.

    Only the first, the `lead`, has predicates, an order or a limit.
    """

    fetches: tuple[Fetch, ...]

    @cached_property
    def lead(self) -> Fetch:
        return self.fetches[0]

    @cached_property
    def table(self) -> str:
        return table_of(self.lead.collection)


@dataclass(frozen=True)
class Edit:
    """A change within rows. `records` is at the end of `nests`; for a fill, one nest before it.

    A column is `set`, or has an amount `add`ed. A member of the last nest is `insert`ed, `replace`d or
    `remove`d. A `fill` writes all of the last nest. A roll-up's column keeps the `least` or `most` value.
    """

    kind: Literal["set", "add", "insert", "replace", "remove", "fill", "least", "most"]
    records: RecordSet
    nests: tuple[Nest, ...]
    column: str = ""
    into: RecordSet | None = None  # for a member that is inserted under another parent than it had: that one

    @property
    def row(self) -> RecordSet:
        """The records of the rows that it changes."""
        if self.into:
            return self.into.along(way_up(self.nests[:-1]))
        return self.records.along(way_up(self.nests[:-1] if self.kind == "fill" else self.nests))

    @property
    def top(self) -> str:
        """The column or nest of the row itself in which it is made."""
        return self.nests[0].name if self.nests else self.column


@dataclass(frozen=True, eq=False)
class Recheck:
    """Reads a gate's rows again once the copies are written. `rechecks.py` says why."""

    read: Query
    records: tuple[RecordSet, ...]  # whose copies must agree with those rows


@dataclass(frozen=True)
class Gate:
    """Marks a write that settles a condition. It is made first, and the others only if it holds.

    An insert holds if there is no such row, and a patch if the row passes `tests`. Any other write holds if
    the row is as it was read.
    """

    tests: tuple[Predicate, ...] = ()  # with constants
    compared: tuple[str, ...] = ()  # the columns and nests that must be as they were read
    refuses: bool = False  # If it does not hold, the pattern's `if` has failed. Otherwise a race is lost.
    leads: bool = True  # It goes before the others. As a rule it is that of the pattern's own record.
    only_locks: bool = False  # It is a move, which tests no value, and is undone if the leading gate fails.
    recheck: Recheck | None = None


@dataclass(frozen=True)
class OldValue:
    """One that a write goes by, so that an update is lost if a rival changes it first."""

    entity: Entity
    attribute: str | None  # None stands for the record's being there.
    tested_in: Collection | None  # by a gate, if any


@dataclass(frozen=True, eq=False)
class InsertStep:
    collection: Collection
    rows: tuple[RecordSet, ...]
    conditional: bool = False  # see `conditions.py`
    gate: Gate | None = None
    only: RecordSet | None = (
        None  # for a key through a way back: the children whose rows these are, if not all
    )
    edits: tuple[Edit, ...] = ()  # of fanned rows that are stored anew: how they differ from the old ones


@dataclass(frozen=True, eq=False)
class DeleteStep:
    """Removes, for each record of `records`, the rows under this key: a whole key, or the start of one."""

    collection: Collection
    records: RecordSet
    key: tuple[tuple[KeyPart, Path | None], ...]  # each part, with its path from `records`
    rows: RecordSet  # the records whose rows go
    predicates: tuple[Predicate, ...] = ()  # on the columns that follow the key, if only some rows go
    conditional: bool = False
    gate: Gate | None = None
    only: RecordSet | None = None
    keeps_guests: bool = False  # It takes just the host's row from a shared partition, to have a condition.

    def address(self, part: KeyPart) -> Address:
        """The buckets or shards of a part of the key that has no path: all that can hold such rows."""
        columns = self.collection.shape.columns
        ends = {each.operator: each.operand for each in self.predicates if columns[each.column] == part.path}
        return Address(part, ends.get("="), ends.get(">="), ends.get("<"))

    @property
    def spread(self) -> list[Address]:
        addresses = (self.address(part) for part, path in self.key if part.compute and not path)
        return [address for address in addresses if address.spreads]


UpdateMethod = Literal["patch", "overwrite", "rewrite", "move"]


@dataclass(frozen=True, eq=False)
class UpdateStep:
    """Changes rows.

    A `patch` sends the edits. An `overwrite` sends the whole row, which the caller knows. A `rewrite` edits
    a row that was read and sends it back; a `move` is a rewrite that changes the key.
    """

    collection: Collection
    method: UpdateMethod
    rows: tuple[RecordSet, ...]
    edits: tuple[Edit, ...]
    key: tuple[KeyPart, ...]
    conditional: bool = False  # of a move, both the delete and the insert are
    gate: Gate | None = None
    read: Query | None = None  # of the row of a bin or a roll-up, if it is rewritten
    # The edits that make it fill a capped list. They are made in the stored list, to undo no rival's.
    before_refill: tuple[Edit, ...] = ()

    @property
    def writes_back(self) -> bool:
        return self.method in ("rewrite", "move")


WriteStep = InsertStep | DeleteStep | UpdateStep


def edited_partition(write: InsertStep | UpdateStep) -> list[Path]:
    """The paths of the partition key that it changes."""
    edited = {write.collection.shape.columns[edit.column] for edit in write.edits if not edit.nests}
    return [part.path for part in write.collection.partition if part.path and part.path in edited]


def changes_partition(write: InsertStep | UpdateStep) -> bool:
    return bool(edited_partition(write))


@dataclass(frozen=True, eq=False)
class Trim:
    """After one in `every` inserts into a capped collection: reads the partition's keys, drops the last."""

    insert: InsertStep
    read: Query
    delete: DeleteStep  # It has a predicate if one request takes them all.
    every: int


@dataclass(frozen=True)
class Phase:
    stages: tuple[tuple[Query, ...], ...] = ()
    writes: tuple[WriteStep, ...] = ()  # batched as `batches.py` says


@dataclass(frozen=True, eq=False)
class Plan:
    pattern: Pattern
    root: RecordSet
    named: dict[
        RecordSet, dict[str, Given]
    ]  # the records whose keys the caller holds, with its values of each
    changed: tuple[RecordSet, ...]  # the records of each of the pattern's changes
    deleted: tuple[RecordSet, ...]  # cascades included
    changes_aggregates: bool  # of records that it neither creates nor deletes
    inline: Phase
    deferred: Phase  # after the caller has its answer
    answer_fetch: Fetch | None  # of a read: the fetch that returns just the answer's records, if one does
    probe: RecordSet | None = None  # of a create: the record that may be there already, if that is read
    trims: tuple[Trim, ...] = ()  # after the caller has its answer
    old_values: tuple[OldValue, ...] = ()

    @property
    def gate(self) -> WriteStep | None:
        """The write that settles the condition on the pattern's own record."""
        leading = (write for write in self.inline.writes if write.gate and write.gate.leads)
        return next((write for write in leading if write.gate and not write.gate.only_locks), None)

    @property
    def refusing_gate(self) -> WriteStep | None:
        """The same, if no read has told beforehand whether the pattern's `if` holds."""
        return next((write for write in self.inline.writes if write.gate and write.gate.refuses), None)

    @cached_property
    def rechecks(self) -> dict[WriteStep, Recheck]:
        """By the gate whose rows each reads. They come after the caller has its answer."""
        gates = {write: write.gate for write in self.inline.writes if write.gate}
        return {write: gate.recheck for write, gate in gates.items() if gate.recheck}

    @cached_property
    def queries(self) -> list[Query]:
        return [query for stage in (*self.inline.stages, *self.deferred.stages) for query in stage]

    @cached_property
    def writes(self) -> list[WriteStep]:
        return [*self.inline.writes, *self.deferred.writes]

    @property
    def tables(self) -> list[str]:
        """Those that it reads, and then those that it only writes."""
        names = [*(query.table for query in self.queries), *(table_of(w.collection) for w in self.writes)]
        return list(dict.fromkeys(names))


@dataclass(frozen=True, eq=False)
class LayoutPlan:
    study: Study
    layout: Layout
    collections: dict[str, Collection]  # as this database stores them, which may be more than the layout's
    row_keys: dict[Collection, tuple[KeyPart, ...]]  # what addresses a row within its partition
    batch_rules: dict[str, BatchRule]  # by table
    limitations: frozenset[str]  # of the target that it was planned for
    plans: dict[str, Plan]  # for each pattern that is not hand-written
    contested: dict[Entity, list[Path]] = field(default_factory=dict)  # the values that gates may test

    @cached_property
    def tables(self) -> dict[str, list[Collection]]:
        """Each table or container with the collections in it, the host first."""
        hosts = [c for c in self.collections.values() if not c.host]
        return {h.name: [h, *(c for c in self.collections.values() if c.host == h.name)] for h in hosts}

    @cached_property
    def _numbered(self) -> dict[Entity, dict[int, Collection]]:
        found: dict[Entity, dict[int, Collection]] = {}
        for number, collection in enumerate(self.collections.values()):
            for entity in collection.entities:
                found.setdefault(entity, {})[number] = collection
        return found

    def concerning(self, *entities: Entity) -> list[Collection]:
        """In the layout's order. If each pattern were held against all, planning would grow by the square."""
        found = {n: each for entity in entities for n, each in self._numbered.get(entity, {}).items()}
        return [found[number] for number in sorted(found)]

    @cached_property
    def movable(self) -> set[Collection]:
        """The collections in which some pattern changes the keys of rows."""
        writes = [write for plan in self.plans.values() for write in plan.writes]
        return {write.collection for write in writes if is_move(write)}

    @cached_property
    def with_new_parents(self) -> set[Collection]:
        """Those in which some pattern puts a nested record under another parent."""
        updates = (w for plan in self.plans.values() for w in plan.writes if isinstance(w, UpdateStep))
        return {each.collection for each in updates if any(edit.into for edit in each.edits)}

    @cached_property
    def relocating(self) -> set[Collection]:
        """Those in which a record can be missing for a moment, between its old row and its new one."""
        return self.movable | self.with_new_parents

    def key_of(self, collection: Collection) -> tuple[KeyPart, ...]:
        """The whole key of a row."""
        return (*collection.partition, *self.row_keys[collection])

    def deletes_one_row(self, delete: DeleteStep) -> bool:
        """By its whole key. Where ranges can be deleted, a host takes its whole partition with it."""
        collection = delete.collection
        is_shared = any(not guest.apart for guest in self.tables.get(collection.name, [])[1:])
        can_take_all = is_shared and not self.batch_rules[collection.name].mixes_conditions
        takes_all = can_take_all and not delete.keeps_guests
        return not takes_all and len(delete.key) == len(self.key_of(collection))

    def writes_to(self, collection: Collection) -> list[WriteStep]:
        return [each for plan in self.plans.values() for each in plan.writes if each.collection is collection]


def table_of(collection: Collection) -> str:
    return collection.host or collection.name


def is_move(step: WriteStep) -> bool:
    return isinstance(step, UpdateStep) and step.method == "move"
