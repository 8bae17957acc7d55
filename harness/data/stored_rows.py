"""The rows that a collection is loaded with. Most have one for each record, and some have more or fewer."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np

from harness.data.rng import Ints
from harness.study.entities import Key, Path
from harness.study.fields import Value
from harness.study.layouts import Collection, Grouping
from harness.study.shapes import Row

if TYPE_CHECKING:
    from harness.data.dataset import Dataset


class StoredRows:
    def __init__(self, dataset: Dataset, collection: Collection) -> None:
        self._dataset = dataset
        self._collection = collection

    def of(self, indexes: Ints) -> list[Row]:
        """A row that several records share comes with the first of them."""
        collection = self._collection
        if collection.grouping:
            groups = filter(None, map(self._groups.get, indexes.tolist()))
            return [key | self._contents(collection.grouping, members) for key, members in groups]
        if collection.keep:
            return [row for index in indexes.tolist() for row in self._kept.get(index, ())]
        return [each for _, row in self._rows(indexes) for each in collection.in_slots(row)]

    def _rows(self, indexes: Ints) -> list[tuple[int, Row]]:
        """Each with its record's index."""
        collection, shape = self._collection, self._collection.shape
        single = {name: path for name, path in shape.columns.items() if not path.several}
        rows = self._dataset.shaped(replace(shape, columns=single), indexes)
        found = list(zip(indexes.tolist(), rows, strict=True))
        if len(single) < len(shape.columns):
            found = [(found[at][0], rows[at] | values) for at, values in self._fanned(indexes)]
        for path in collection.fan:
            found = [(index, row) for index, row in found if row[shape.column(path) or ""] is not None]
        for part in collection.partition:
            column = shape.column(part.path) if part.path else None
            for _, row in found if part.compute else ():
                assert part.compute
                row[part.name] = part.compute(row[column] if column else None)
        return found

    def _fanned(self, indexes: Ints) -> list[tuple[int, Row]]:
        """For each member or child behind the key: where its record stands in `indexes`, and its values."""
        dataset = self._dataset
        several = {name: path for name, path in self._collection.shape.columns.items() if path.several}
        name, path = next(iter(several.items()))
        if path.is_member:
            lists = dataset.values(path, indexes)
            return [(at, {name: member}) for at, members in enumerate(lists) for member in members or ()]
        holders = dataset.holders(Path(path.entity, path.refs[:-1], ""), indexes)
        origins, children = dataset.population.follow(path.refs[-1], holders)
        columns = [dataset.column(each.holder, each.attribute, children) for each in several.values()]
        rows = [dict(zip(several, values, strict=True)) for values in zip(*columns, strict=True)]
        return list(zip(origins.tolist(), rows, strict=True))

    @property
    def _everything(self) -> Ints:
        return np.arange(self._dataset.count(self._collection.entity))

    @cached_property
    def _kept(self) -> dict[int, list[Row]]:
        collection, found = self._collection, self._rows(self._everything)
        for part in reversed(collection.clustering):
            found.sort(key=lambda pair: pair[1][part.name], reverse=part.descending)
        partition = itemgetter(*(part.name for part in collection.partition))
        sizes: dict[Value, int] = defaultdict(int)
        kept: dict[int, list[Row]] = {}
        for index, row in found:
            sizes[partition(row)] += 1
            if sizes[partition(row)] <= (collection.keep or 0):
                kept.setdefault(index, []).append(row)
        return kept

    @cached_property
    def _groups(self) -> dict[int, tuple[Row, list[int]]]:
        """The key and the records of each, by the first of those."""
        collection, indexes = self._collection, self._everything
        paths = [part.path for part in (*collection.partition, *collection.clustering) if part.path]
        columns = [self._dataset.values(path, indexes) for path in paths]
        groups: dict[Key, tuple[Row, list[int]]] = {}
        for index, *values in zip(indexes.tolist(), *columns, strict=True):
            key = collection.key_of(dict(zip(paths, values, strict=True)).__getitem__)
            groups.setdefault(tuple(key.values()), (key, []))[1].append(index)
        return {members[0]: (key, members) for key, members in groups.values()}

    def _contents(self, grouping: Grouping, members: list[int]) -> Row:
        indexes = np.array(members)
        if grouping.nest:
            return {grouping.nest.name: self._dataset.shaped(grouping.nest.shape, indexes)}
        return {
            name: tally.combine(self._dataset.values(tally.path, indexes)) if tally.path else len(members)
            for name, tally in grouping.totals.items()
        }
