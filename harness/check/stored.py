"""Compares a whole stored collection with the reference, a batch of rows at a time."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from harness.check.matching import Difference, as_list, row_difference
from harness.check.reference import Reference
from harness.check.store import BATCH, fingerprints, key_of
from harness.check.subject import Example
from harness.data.rng import Bits
from harness.study.entities import Key, Path
from harness.study.fields import Value
from harness.study.layouts import Collection
from harness.study.shapes import Row, Shape

_NAMED = 2  # differing rows of one collection


def rank(value: Value) -> tuple[bool, Value]:
    """Sorts a stored value, even one that has gone missing."""
    return value is not None, value


def aggregates(shape: Shape) -> list[str]:
    """Not those of a parent that may be absent, since nothing is then not zero."""
    columns = shape.columns.items()
    return [name for name, path in columns if path.attribute in path.holder.aggregates and not path.optional]


def only_counts(collection: Collection) -> bool:
    """Whether it holds only keys and aggregates, and so needs no row until there is something to count."""
    shape = collection.shape
    keys = {part.path for part in (*collection.partition, *collection.clustering)}
    keys |= {Path(shape.entity, (), attribute) for attribute in shape.entity.identity}
    rest = [name for name, path in shape.columns.items() if path not in keys]
    return bool(rest) and rest == aggregates(shape) and not shape.nests


def identity_columns(shape: Shape) -> list[str]:
    names = [shape.column(Path(shape.entity, (), attribute)) for attribute in shape.entity.identity]
    return [name for name in names if name]


def normal(shape: Shape, row: Row) -> Row:
    """Without what a database may store as it likes: the order of a nest, and an aggregate that is zero."""
    row = row | {name: 0 for name in aggregates(shape) if row.get(name) is None}
    for name, nest in shape.nests.items():
        rows = [normal(nest.shape, nested) for nested in as_list(row.get(name))]
        for sort in reversed(nest.selection.order):
            column = nest.shape.column(sort.path) or ""
            rows.sort(key=lambda nested: rank(nested.get(column)), reverse=sort.descending)
        row[name] = rows if nest.link.many or len(rows) != 1 else rows[0]
    return row


class StoredRowCheck:
    def __init__(self, reference: Reference, collection: Collection) -> None:
        self._reference = reference
        self._collection = collection
        self._entity = collection.entity
        self.rows = 0

    def faults(self, rows: Iterable[Row]) -> list[Example]:
        """The first few rows that are wrong, stored twice or missing."""
        self.rows = 0
        seen, faults = [np.empty(0, np.uint64)], []
        rest = iter(rows)
        while batch := list(islice(rest, BATCH)):
            columns = identity_columns(self._collection.shape)
            keys = [tuple([row.get(name) for name in columns]) for row in batch]
            seen.append(_marks(keys))
            self.rows += len(batch)
            faults += list(self._wrong(keys, batch))
            if len(faults) >= _NAMED:
                return faults[:_NAMED]
        marks = np.concatenate(seen)
        seen.clear()
        marks.sort()
        if self.rows != self._reference.store.count(self._entity) or (marks[1:] == marks[:-1]).any():
            faults += islice(self._miscounted(marks), _NAMED - len(faults))
        return faults

    def _wrong(self, keys: list[Key], rows: list[Row]) -> Iterator[Example]:
        shape = self._collection.shape
        found = self._reference.store.find(self._entity, self._entity.identity, keys)
        records = {key: some[0] for key, some in found.items() if some}
        expected = dict(zip(records, self._reference.rows(shape, list(records.values())), strict=True))
        for key, row in zip(keys, rows, strict=True):
            if key not in expected:
                yield self._example(key, Difference("no row", row))
            elif fault := row_difference(shape, expected[key], normal(shape, row)) or self._misplaced(row):
                yield self._example(key, fault)

    def _misplaced(self, row: Row) -> Difference | None:
        for part in self._collection.partition:
            if part.compute:
                column = self._collection.shape.column(part.path) if part.path else None
                value = part.compute(row[column] if column else None)
                if value != row.get(part.name):
                    return Difference({part.name: value}, {part.name: row.get(part.name)})
        return None

    def _miscounted(self, marks: Bits) -> Iterator[Example]:
        shape, optional = self._collection.shape, only_counts(self._collection)
        for records in self._reference.store.batches(self._entity):
            keys = [key_of(record, self._entity.identity) for record in records]
            wanted = _marks(keys)
            copies = np.searchsorted(marks, wanted, "right") - np.searchsorted(marks, wanted, "left")
            places = np.flatnonzero(copies != 1).tolist()
            rows = self._reference.rows(shape, [records[place] for place in places])
            for place, row in zip(places, rows, strict=True):
                if copies[place] or not optional or any(row[name] for name in aggregates(shape)):
                    yield self._example(keys[place], Difference("1 row", f"{copies[place]} rows"))

    def _example(self, key: Key, fault: Difference) -> Example:
        return Example.of(self._collection.name, dict(zip(self._entity.identity, key, strict=True)), *fault)


def _marks(keys: list[Key]) -> Bits:
    """By way of text, since Python gives -1 and -2 the same hash."""
    return fingerprints((repr(key),) for key in keys)
