"""Sends mutations, one batch to each partition, and makes again those that lost a race."""

import random
import time
from collections.abc import Sequence
from functools import cache

from harness.errors import RequestFailed
from harness.execute.mutations import RowMoved, rewrite
from harness.execute.reader import Reader
from harness.execute.requests import MoveRow, Mutation, PutRow, Read, RewriteRow, Storage
from harness.meter import current_meter
from harness.plan.record_sets import RecordSet
from harness.plan.steps import Address, Fetch, Predicate, Query, table_of
from harness.study.entities import Key
from harness.study.layouts import Collection
from harness.study.patterns import Consistency
from harness.study.shapes import Constant

ATTEMPTS = 30
_PAUSE_S = 0.001  # times the attempt, at most


class Writer:
    def __init__(self, storage: Storage, reader: Reader) -> None:
        self._storage = storage
        self._reader = reader

    def send(self, changes: Sequence[Mutation | MoveRow], consistency: Consistency) -> None:
        meter, wrote = current_meter.get(), False
        for attempt in range(ATTEMPTS):
            charge = meter.charge
            lost = self._attempt(changes, consistency)
            if not lost:
                return
            if len(lost) < len(changes):
                wrote, charge = True, meter.charge
            pause(attempt)
            changes = self._renewed(lost, consistency, wrote)
            meter.conflicts += 1
            meter.conflict_charge += meter.charge - charge
        raise RequestFailed("conflict", f"other writers came first {ATTEMPTS} times in a row")

    def _attempt(
        self, changes: Sequence[Mutation | MoveRow], consistency: Consistency
    ) -> list[Mutation | MoveRow]:
        """Returns the changes that lost a race."""
        first: list[Mutation] = []
        waiting: list[MoveRow] = []
        for change in changes:
            first.append(_opening(change))
            if isinstance(change, MoveRow):
                # If two rivals both stored their row, the record would be there twice.
                if self._storage.detects_races and _partition(change) != _partition(change.remove):
                    waiting.append(change)
                else:
                    first.append(PutRow(change.collection, change.row))
        lost = set(map(id, self.write(first, consistency)))
        puts = [PutRow(move.collection, move.row) for move in waiting if id(move.remove) not in lost]
        if self.write(puts, consistency):
            raise RowMoved(puts[0].collection, wrote=True)
        return [change for change in changes if id(_opening(change)) in lost] if lost else []

    def write(self, mutations: Sequence[Mutation], consistency: Consistency) -> list[Mutation]:
        """Once, with no second try. Returns those that were not made."""
        batches: dict[tuple[str, Key], list[Mutation]] = {}
        for mutation in mutations:
            batches.setdefault((table_of(mutation.collection), _partition(mutation)), []).append(mutation)
        current_meter.get().partitions.extend(batches)
        return self._storage.write(list(batches.values()), consistency) if batches else []

    def _renewed(
        self, lost: list[Mutation | MoveRow], consistency: Consistency, wrote: bool
    ) -> list[Mutation | MoveRow]:
        """Read the rows again. What was meant for a row that has been deleted is dropped."""
        changes: list[Mutation | MoveRow] = [change for change in lost if isinstance(change, PutRow)]
        others = [change for change in lost if not isinstance(change, PutRow)]
        reads = [_read_of(_opening(change)) for change in others]
        for change, read, result in zip(others, reads, self._reader.send(reads, consistency), strict=True):
            collection = change.collection
            if isinstance(change, MoveRow) and not result:
                raise RowMoved(collection, wrote=wrote)
            for _, row in self._storage.decode(read.query, result):
                if isinstance(change, RewriteRow | MoveRow):
                    changes += rewrite(
                        collection, (*collection.partition, *collection.identifier), row, change.alterations
                    )
                else:
                    changes.append(change)
        return changes


def pause(attempt: int) -> None:
    """Writers that collided should not collide again."""
    time.sleep(random.uniform(0, _PAUSE_S * attempt))


def _opening(change: Mutation | MoveRow) -> Mutation:
    return change.remove if isinstance(change, MoveRow) else change


def _read_of(mutation: Mutation) -> Read:
    query = _point_query(mutation.collection)
    return Read(
        query,
        _partition(mutation),
        tuple(mutation.row[predicate.column] for predicate in query.lead.predicates),
    )


def _partition(change: Mutation | MoveRow) -> Key:
    return tuple([change.row[part.name] for part in change.collection.partition])


@cache
def _point_query(collection: Collection) -> Query:
    unused = Constant(None)  # the read brings its own values
    partition = tuple(Address(part, unused) for part in collection.partition)
    predicates = tuple(Predicate((), part.name, "=", unused) for part in collection.identifier)
    return Query(
        (Fetch(collection, RecordSet(collection.entity), (), None, False, "point", partition, predicates),)
    )
