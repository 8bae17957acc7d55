"""Collections that do not have one row for each record, as the check and the audit see them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from harness.check.matching import Difference, row_difference, totals_difference
from harness.check.reference import Reference
from harness.check.stored import normal
from harness.check.subject import Example, Subject
from harness.data.operation import Operation
from harness.study.buckets import Bucket
from harness.study.entities import Key, Path, Record
from harness.study.layouts import Collection
from harness.study.shapes import Row
from harness.study.totals import GroupBy, Totals

_NAMED = 2  # differing rows of one collection


class Flattened:
    """A layout in which bins are opened, and the shards of each counter are added up."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._stored = {_flat(each): each for each in subject.collections}
        self.collections = list(self._stored)
        self.settle_s = subject.settle_s

    def answer(self, operation: Operation) -> list[Row]:
        return self._subject.answer(operation)

    def write(self, operation: Operation) -> None:
        self._subject.write(operation)

    def scan(self, collection: Collection) -> Iterator[Row]:
        stored = self._stored[collection]
        rows = self._subject.scan(stored)
        if stored.slot:
            return _added_up(stored, rows)
        return _opened(stored, rows) if stored is not collection else rows


def _flat(collection: Collection) -> Collection:
    if collection.slot:
        return replace(
            collection, partition=tuple(p for p in collection.partition if p is not collection.slot)
        )
    return (collection.grouping and collection.grouping.records) or collection


def _added_up(collection: Collection, rows: Iterable[Row]) -> Iterator[Row]:
    records: dict[Key, Row] = {}
    for row in rows:
        key = tuple(row[part.name] for part in collection.partition if part is not collection.slot)
        first = records.setdefault(key, row)
        if first is not row:
            first |= {name: round((first[name] or 0) + (row[name] or 0), 6) for name in collection.summed}
    return iter(records.values())


def _opened(collection: Collection, rows: Iterable[Row]) -> Iterator[Row]:
    """A record that is in the wrong bin comes out twice, since no read would find it there."""
    assert collection.grouping and collection.grouping.nest and collection.grouping.cut
    cut = collection.grouping.cut
    assert cut.compute
    for row in rows:
        for member in row[collection.grouping.nest.name]:
            yield from [row | member] * (
                1 if cut.compute(member[cut.name]) == cut.compute(row[cut.name]) else 2
            )


class PartialRowCheck:
    """For a collection that lacks some records, or holds their totals. It compares the rows in memory."""

    def __init__(self, reference: Reference, collection: Collection) -> None:
        self._reference = reference
        self._collection = collection
        self._key = [part.name for part in (*collection.partition, *collection.clustering)]
        self.rows = 0

    def faults(self, rows: Iterable[Row]) -> list[Example]:
        found = list(rows)
        self.rows = len(found)
        records = list(chain.from_iterable(self._reference.store.batches(self._collection.entity)))
        faults = (
            self._of_totals(records, found) if self._collection.grouping else self._of_rows(records, found)
        )
        return [Example.of(self._collection.name, key, *fault) for key, fault in islice(faults, _NAMED)]

    def _of_totals(self, records: list[Record], found: list[Row]) -> Iterator[tuple[Row, Difference]]:
        collection, grouping = self._collection, self._collection.grouping
        assert grouping
        groups = {name: GroupBy(path) for name, path in collection.shape.columns.items() if name in self._key}
        cut = grouping.cut
        if cut and cut.path and isinstance(cut.compute, Bucket):
            groups[cut.name] = GroupBy(cut.path, cut.compute)
            found = [row | {cut.name: cut.compute(row[cut.name])} for row in found]
        [count] = (name for name, tally in grouping.totals.items() if tally.function == "count")
        expected = [
            row for row in self._reference.totals(Totals(groups, grouping.totals), records) if row[count]
        ]
        if fault := totals_difference(list(groups), expected, [row for row in found if row[count]]):
            yield {}, fault

    def _of_rows(self, records: list[Record], found: list[Row]) -> Iterator[tuple[Row, Difference]]:
        expected = {tuple(row[name] for name in self._key): row for row in self._expected(records)}
        stored = {tuple(row[name] for name in self._key): row for row in found}
        for key, row in stored.items():
            shape = self._collection.shape
            fault = (
                row_difference(shape, expected[key], normal(shape, row))
                if key in expected
                else Difference("no row", row)
            )
            if fault:
                yield dict(zip(self._key, key, strict=True)), fault
        for key in self._needed(list(expected), stored):
            yield dict(zip(self._key, key, strict=True)), Difference("1 row", "0 rows")

    def _needed(self, keys: list[Key], stored: dict[Key, Row]) -> Iterator[Key]:
        """The missing keys. Past the rows that it keeps, a partition may have more or not."""
        collection = self._collection
        width = len(collection.partition)
        for at, part in reversed(list(enumerate(collection.clustering, width))):
            keys.sort(key=lambda key: key[at], reverse=part.descending)
        # Rows that tie at the cap are told apart by ids, which databases sort differently.
        ordered = width + len(collection.clustering) - len(collection.added)
        due: dict[Key, list[Key]] = {}
        for key in keys:
            due.setdefault(key[:width], []).append(key)
        present = Counter(key[:ordered] for key in stored)
        for key in (key for some in due.values() for key in some[: collection.keep]):
            present[key[:ordered]] -= 1
            if present[key[:ordered]] < 0:
                yield key

    def _expected(self, records: list[Record]) -> Iterator[Row]:
        collection, reference, shape = self._collection, self._reference, self._collection.shape
        through = {name: path for name, path in shape.columns.items() if path.way_back}
        own = replace(
            shape, columns={name: path for name, path in shape.columns.items() if name not in through}
        )
        rows = reference.rows(own, records)
        if through:
            families = reference.children_along(next(iter(through.values())).way_back, records)
            rows = [
                row
                | {
                    name: reference.values(Path(p.holder, (), p.attribute), [child])[0]
                    for name, p in through.items()
                }
                for row, children in zip(rows, families, strict=True)
                for child in children
            ]
        for name in (name for name, path in shape.columns.items() if path.is_member):
            rows = [row | {name: member} for row in rows for member in row[name] or ()]
        for row in rows:
            values = {path: row[name] for name, path in shape.columns.items()}
            if all(values[path] is not None for path in collection.fan):
                yield row | collection.key_of(values.__getitem__)
