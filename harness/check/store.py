"""Every record as it should be now: the generated ones, under an overlay of the writes so far.

Records are found by their values alone, and many at a time. No generated record is kept.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from harness.data import Dataset
from harness.data.rng import Bits, Ints, expand
from harness.study.entities import Entity, Key, Record

BATCH = 1000  # records
_LOW = np.uint64(2**32 - 1)


def key_of(record: Record, attributes: Iterable[str]) -> Key:
    return tuple([record[attribute] for attribute in attributes])


def fingerprints(keys: Iterable[Key]) -> Bits:
    """Equal for equal keys, within this process."""
    return np.array([hash(key) for key in keys], np.int64).view(np.uint64)


class Store:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        # None marks a deleted record.
        self._written: dict[Entity, dict[Key, Record | None]] = {
            e: {} for e in dataset.study.entities.values()
        }
        self._counts = {entity: dataset.count(entity) for entity in self._written}
        self._indexes: dict[tuple[Entity, tuple[str, ...]], Bits] = {}
        # The same for written records: the identities of those that have held each key.
        self._written_indexes: dict[Entity, dict[tuple[str, ...], dict[Key, dict[Key, None]]]] = defaultdict(
            dict
        )

    def count(self, entity: Entity) -> int:
        return self._counts[entity]

    def insert(self, entity: Entity, record: Record) -> None:
        self._counts[entity] += 1
        self.replace(entity, record)

    def replace(self, entity: Entity, record: Record) -> None:
        identity = key_of(record, entity.identity)
        self._written[entity][identity] = record
        for attributes, index in self._written_indexes[entity].items():
            index.setdefault(key_of(record, attributes), {})[identity] = None

    def delete(self, entity: Entity, record: Record) -> None:
        self._counts[entity] -= 1
        self._written[entity][key_of(record, entity.identity)] = None

    def find(
        self, entity: Entity, attributes: tuple[str, ...], keys: Iterable[Key]
    ) -> dict[Key, list[Record]]:
        """For each key, the records whose attributes hold it."""
        found: dict[Key, list[Record]] = {key: [] for key in keys}
        index, marks = self._index(entity, attributes), np.unique(fingerprints(found) & ~_LOW)
        starts = np.searchsorted(index, marks)
        owners, ranks = expand(np.searchsorted(index, marks | _LOW, "right") - starts)
        candidates = (index[starts[owners] + ranks] & _LOW).astype(np.int64)
        for record in (*self._untouched(entity, candidates), *self._touched_under(entity, attributes, found)):
            key = key_of(record, attributes)
            if key in found:
                found[key].append(record)
        return found

    def current(self, entity: Entity, records: list[Record]) -> list[Record]:
        """Records that were found earlier, as they are now, and without those that are gone."""
        earlier = {key_of(record, entity.identity): record for record in records}
        return list(filter(None, (self._written[entity].get(key, each) for key, each in earlier.items())))

    def identified(self, entity: Entity, records: list[Record]) -> list[Record]:
        """The records that have the identities of these. An index is large, so it is built only if needed."""
        keys = [key_of(record, entity.identity) for record in records]
        if all(key in self._written[entity] for key in keys):
            return self.current(entity, records)
        return list(chain.from_iterable(self.find(entity, entity.identity, keys).values()))

    def batches(self, entity: Entity) -> Iterator[list[Record]]:
        """All records."""
        for indexes in self._ranges(entity):
            yield self._untouched(entity, indexes)
        yield self._touched(entity)

    def _untouched(self, entity: Entity, indexes: Ints) -> list[Record]:
        if not len(indexes):
            return []
        attributes = [name for name in entity.attributes if name not in entity.aggregates]
        records, written = self._dataset.records(entity, indexes, attributes), self._written[entity]
        return [record for record in records if key_of(record, entity.identity) not in written]

    def _touched(self, entity: Entity) -> list[Record]:
        return [record for record in self._written[entity].values() if record is not None]

    def _touched_under(
        self, entity: Entity, attributes: tuple[str, ...], keys: Iterable[Key]
    ) -> list[Record]:
        """The written records that hold one of the keys, or once did."""
        indexes = self._written_indexes[entity]
        if attributes not in indexes:
            indexes[attributes] = {}
            for record in self._touched(entity):
                indexes[attributes].setdefault(key_of(record, attributes), {})[
                    key_of(record, entity.identity)
                ] = None
        identities = dict.fromkeys(identity for key in keys for identity in indexes[attributes].get(key, ()))
        return list(filter(None, (self._written[entity][identity] for identity in identities)))

    def _ranges(self, entity: Entity) -> Iterator[Ints]:
        count = self._dataset.count(entity)
        return (np.arange(start, min(start + BATCH, count)) for start in range(0, count, BATCH))

    def _index(self, entity: Entity, attributes: tuple[str, ...]) -> Bits:
        """A sorted number for each generated record: half a fingerprint of its values, then its index."""
        if (entity, attributes) not in self._indexes:
            index = np.empty(self._dataset.count(entity), np.uint64)
            for indexes in self._ranges(entity):
                columns = [self._dataset.column(entity, attribute, indexes) for attribute in attributes]
                index[indexes] = fingerprints(zip(*columns, strict=True)) & ~_LOW | indexes.astype(np.uint64)
            index.sort()
            self._indexes[entity, attributes] = index
        return self._indexes[entity, attributes]
