"""Sends mutations, one batch to each partition, and makes again those that lost a race."""

import random
import time
from functools import cache

from harness.backends.meter import current_meter
from harness.errors import RequestFailed
from harness.plan.mutations import rewrite
from harness.plan.nodes import Node
from harness.plan.reading import Reader
from harness.plan.requests import Mutation, Put, Read, Rewrite, Storage
from harness.plan.steps import Address, Fetch, Query, Term, table_of
from harness.study.entities import Key
from harness.study.layouts import Collection
from harness.study.patterns import Consistency
from harness.study.shapes import Constant

_ATTEMPTS = 30
_PAUSE_S = 0.001  # times the attempt, at most: writers that collided should not collide again


class Writer:
    def __init__(self, storage: Storage, reader: Reader) -> None:
        self._storage = storage
        self._reader = reader

    def send(self, changes: list[Mutation], consistency: Consistency) -> None:
        meter = current_meter.get()
        for attempt in range(_ATTEMPTS):
            batches: dict[tuple[str, Key], list[Mutation]] = {}
            for change in changes:
                batches.setdefault((table_of(change.collection), _partition(change)), []).append(change)
            meter.partitions.extend(batches)
            lost = self._storage.write(list(batches.values()), consistency)
            if not lost:
                return
            meter.conflicts += 1
            time.sleep(random.uniform(0, _PAUSE_S * attempt))
            changes = self._renewed(lost, consistency)
        raise RequestFailed("conflict", f"other writers came first {_ATTEMPTS} times in a row")

    def _renewed(self, lost: list[Mutation], consistency: Consistency) -> list[Mutation]:
        """Read the rows again. What was meant for a row that is gone is dropped."""
        changes: list[Mutation] = [change for change in lost if isinstance(change, Put)]
        others = [change for change in lost if not isinstance(change, Put)]
        reads = []
        for change in others:
            query = _point_query(change.collection)
            values = tuple(change.row[term.column] for term in query.lead.terms)
            reads.append(Read(query, _partition(change), values))
        for change, read, result in zip(others, reads, self._reader.send(reads, consistency), strict=True):
            for _, row in self._storage.decode(read.query, result):
                if isinstance(change, Rewrite):
                    key = (*change.collection.partition, *change.collection.identifier)
                    changes += rewrite(change.collection, key, row, change.alterations)
                else:
                    changes.append(change)
        return changes


def _partition(change: Mutation) -> Key:
    return tuple([change.row[part.name] for part in change.collection.partition])


@cache
def _point_query(collection: Collection) -> Query:
    unused = Constant(None)  # the read brings its own values
    partition = tuple(Address(part, unused) for part in collection.partition)
    terms = tuple(Term((), part.name, "=", unused) for part in collection.identifier)
    return Query((Fetch(collection, Node(collection.entity), (), None, False, "point", partition, terms),))
