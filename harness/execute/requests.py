"""What the executor hands to a backend: steps with their values filled in."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

from harness.plan.steps import Edit, Fetch, Gate, Query, table_of
from harness.study.entities import Key
from harness.study.fields import Value
from harness.study.layouts import Collection
from harness.study.patterns import Consistency
from harness.study.shapes import Row


class Read(NamedTuple):
    query: Query
    partition: Key | None  # None crosses partitions
    values: tuple[Value, ...]  # one for each predicate (a tuple for "in"), and then those of a cursor


class Alteration(NamedTuple):
    """An edit of one row."""

    edit: Edit
    members: tuple[Row, ...]  # the key columns of the member of each nest on the way
    value: Value  # the column's value or amount, the member's row, all of the nest, or a `Refill`
    record: Key = ()  # the identity of the record that the edit is about


class PutRow(NamedTuple):
    """Stores a whole row, whether or not it is there. With a gate, only if it is not."""

    collection: Collection
    row: Row
    gate: Gate | None = None
    otherwise: "PatchRow | RewriteRow | None" = None  # for the first record of a bin or a roll-up
    replaces: bool = False  # an earlier row may be there, with values that this one lacks


class RemoveRow(NamedTuple):
    collection: Collection
    row: Row  # only the key, or its start
    old: Row | None = None  # the row as it was read, if it must not have changed since
    within: tuple[
        tuple[str, str, Value], ...
    ] = ()  # columns after the key, each with an operator and a value
    gate: Gate | None = None
    record: Key = ()  # its identity, if the row is known to be there unless a rival has moved or deleted it
    keeps_guests: bool = False  # as in its step


class PatchRow(NamedTuple):
    collection: Collection
    row: Row  # only the key
    alterations: list[Alteration]
    record: Key  # the identity of the row's record, by which the row is found again if it has moved
    gate: Gate | None = None
    initial: Row | None = None  # of a bin or a roll-up: the row to make, if it is not there


class RewriteRow(NamedTuple):
    """Replaces a row, under the same key."""

    collection: Collection
    row: Row
    old: Row  # as the backend gave it; empty for an overwrite, which reads nothing
    alterations: list[Alteration]
    record: Key
    gate: Gate | None = None
    initial: Row | None = None  # As in a patch. Until the writer has read the row, `old` is empty.


class MoveRow(NamedTuple):
    """A rewrite that changes the key. It is sent as a remove and a put."""

    collection: Collection
    row: Row
    remove: RemoveRow
    alterations: list[Alteration]
    record: Key
    gate: Gate | None = None

    @property
    def old(self) -> Row | None:
        return self.remove.old


Mutation = PutRow | RemoveRow | PatchRow | RewriteRow


def partition_of(mutation: Mutation) -> tuple[str, Key]:
    collection = mutation.collection
    return table_of(collection), tuple([mutation.row[part.name] for part in collection.partition])


class Storage(Protocol):
    @property
    def detects_races(self) -> bool:
        """Whether a write can be made to fail if its row has changed."""

    def read(self, reads: list[Read], consistency: Consistency) -> list[list[Any]]:
        """Make the reads at once. Each result is the driver's own, to be decoded only if it is needed."""

    def decode(self, query: Query, result: list[Any]) -> Iterator[tuple[Fetch, Row]]:
        """The rows of a result. A total comes as a row of its attribute alone."""

    def write(self, partitions: list[list[Mutation]], consistency: Consistency) -> list[Mutation]:
        """Makes the writes at once. Each list is for one partition, and is sent by its table's `BatchRule`.

        Returns the mutations that were not made because another writer changed or removed a row first.
        """


class LoadedLayout(Storage, Protocol):
    """One layout's collections on a target. Failures are `RequestFailed`."""

    @property
    def sdk(self) -> Any:
        """The driver's own objects, for hand-written operations."""

    @property
    def reads_may_lag(self) -> bool:
        """Whether a read may miss a write that has finished, whatever consistency it asks for."""

    def load(self, collection: Collection, rows: list[Row]) -> None:
        """Store rows, many at once, and repeat what fails for a while where that is safe."""

    def scan(self, collection: Collection) -> Iterator[Row]:
        """Every stored row, with its computed key parts, in no order."""
