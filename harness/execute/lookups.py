"""Reads of single rows, whose keys are known only while an operation runs."""

from collections.abc import Sequence

from harness.execute.reader import Reader
from harness.execute.records import Records
from harness.execute.requests import Mutation, Read, Storage
from harness.meter import owed_to_a_race
from harness.plan.places import Place, shape_at
from harness.plan.row_queries import point_query, search_query, searched_columns
from harness.plan.steps import LayoutPlan, Query
from harness.study.consistency import Consistency
from harness.study.entities import Key
from harness.study.layouts import Collection
from harness.study.shapes import Row

RIVAL_S = 2.0  # the longest that another writer is expected to take over a move


class Lookups:
    def __init__(self, storage: Storage, reader: Reader) -> None:
        self._storage = storage
        self._reader = reader

    def rows(self, reads: Sequence[Read], consistency: Consistency) -> list[Row | None]:
        """What each point read finds."""
        results = self._reader.send(list(reads), consistency)
        return [
            next((row for _, row in self._storage.decode(read.query, result)), None)
            for read, result in zip(reads, results, strict=True)
        ]

    def search(
        self, collection: Collection, record: Key, consistency: Consistency, place: Place = ()
    ) -> Row | None:
        """The row that holds a record, in any partition. None if it is between two keys just now."""
        entity = shape_at(collection, place).entity
        identity = dict(zip(entity.identity, record, strict=True))
        values = tuple(identity[name] for name in searched_columns(collection, place))
        read = Read(search_query(collection, place), None, values)
        with owed_to_a_race():
            [result] = self._reader.send([read], consistency)
        seen = Records()
        for _, row in self._storage.decode(read.query, result):
            seen.absorb(collection.shape, row)
            if seen.record(entity, record).stored:
                return row
        return None


def read_of(mutation: Mutation, layout: LayoutPlan) -> Read:
    """The point read of a mutation's row."""
    collection = mutation.collection
    return point_read(point_query(collection, layout.row_keys[collection]), mutation.row)


def point_read(query: Query, row: Row) -> Read:
    """Of the row with this one's key."""
    lead = query.lead
    partition = tuple(row[address.part.name] for address in lead.partition)
    return Read(query, partition, tuple(row[each.column] for each in lead.predicates))
