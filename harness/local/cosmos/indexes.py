"""A stored item, and the indexes that keep the simulator itself quick. They have no bearing on charges."""

from bisect import bisect_left, insort
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import orjson

from harness.backends.cosmos.request_units import JsonPath
from harness.local.cosmos.protocol import Json
from harness.local.cosmos.values import UNDEFINED, SortValue, all_at, rank, sort_key

IndexKey = Hashable  # of a logical partition


@dataclass(slots=True, eq=False)
class StoredItem:
    """One version of an item. It stays serialised, which takes a fraction of the memory."""

    key: IndexKey
    id: str
    body: bytes  # minified, without system fields
    number: int  # rises with the order of creation
    version: int
    written: int
    expires: int | None

    @property
    def etag(self) -> str:
        return f'"00000000-0000-0000-0000-{self.version:012x}"'


class IndexLookup:
    """Finds the items that may hold a value at one path. The caller still applies its filter."""

    def __init__(self, path: JsonPath, items: Iterable[StoredItem]) -> None:
        self._path = path
        # Most values belong to one item, and a set for each would triple the memory.
        self._items: dict[Hashable, StoredItem | set[StoredItem]] = {}
        for item in items:
            self.add(item, orjson.loads(item.body))

    def find(self, value: Any) -> Collection[StoredItem]:
        found = self._items.get(rank(value)[1], ())
        return (found,) if isinstance(found, StoredItem) else found

    def add(self, item: StoredItem, fields: Json) -> None:
        for value in self._values(fields):
            found = self._items.setdefault(value, item)
            if isinstance(found, set):
                found.add(item)
            elif found is not item:
                self._items[value] = {found, item}

    def remove(self, item: StoredItem, fields: Json) -> None:
        for value in self._values(fields):
            found = self._items[value]
            if isinstance(found, set) and len(found) > 1:
                found.remove(item)
            else:
                del self._items[value]

    def _values(self, fields: Json) -> set[Hashable]:
        return {rank(value)[1] for value in all_at(fields, self._path) if value is not UNDEFINED}


class Ordering:
    """Items in the order of an ORDER BY, ties in the order of creation."""

    def __init__(self, order: SortValue, items: Iterable[tuple[StoredItem, Json]]) -> None:
        self._order = order
        self._entries = sorted(self._entry(item, fields) for item, fields in items)

    def __iter__(self) -> Iterator[StoredItem]:
        return (entry[-1] for entry in self._entries)

    def add(self, item: StoredItem, fields: Json) -> None:
        insort(self._entries, self._entry(item, fields))

    def remove(self, item: StoredItem, fields: Json) -> None:
        del self._entries[bisect_left(self._entries, self._entry(item, fields))]

    def _entry(self, item: StoredItem, fields: Json) -> tuple[Any, ...]:
        return *sort_key(fields, self._order), item.number, item
