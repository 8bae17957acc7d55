"""Finds the items that the service's index would load for a query, in the query's order."""

from collections.abc import Collection, Iterator
from itertools import takewhile
from operator import attrgetter

import orjson

from harness.local.cosmos.container import SYSTEM_FIELDS, StoredContainer
from harness.local.cosmos.expressions import Bindings
from harness.local.cosmos.indexes import IndexKey, Ordering, StoredItem
from harness.local.cosmos.key_ranges import ALL_HASHES, HashRange
from harness.local.cosmos.protocol import Json
from harness.local.cosmos.sql import SqlCondition, SqlQuery

SMALL = 200  # items that are quicker to read than to index


class IndexSearch:
    def __init__(
        self,
        container: StoredContainer,
        query: SqlQuery,
        scope: Bindings,
        key: IndexKey | None,
        within: HashRange,
    ) -> None:
        self._within = within
        self.container = container
        self.query = query
        self.scope = scope
        self._indexed: list[SqlCondition] = []
        self.unindexed: list[SqlCondition] = []  # to be tested on each loaded item
        for condition in query.conditions:
            covered = not condition.scans and all(map(container.policy.covers, condition.paths))
            (self._indexed if covered else self.unindexed).append(condition)
        # The gateway routes by the key's values in the filter, as well as by the header.
        fixed = {
            path: values[0](scope)
            for condition in query.conditions
            for path, values in condition.equalities
            if len(values) == 1 and path in container.key_paths
        }
        if key is None and len(fixed) == len(container.key_paths):
            key = container.key([fixed[path] for path in container.key_paths])
        self.key = key
        self._prefix = [fixed[path] for path in takewhile(fixed.__contains__, container.key_paths)]

    @property
    def hashes(self) -> HashRange:
        """Where its matches can lie."""
        if self.key is not None:
            return self._within & HashRange.under(self.key)
        return self._within & (
            HashRange.under(self.container.prefix(self._prefix)) if self._prefix else ALL_HASHES
        )

    def ranges(self) -> list[int]:
        """The physical partitions that it visits. One that is asked answers, even if it has no match."""
        ranges = self.container.ranges
        if len(ranges) == 1:
            return [0]
        return ranges.overlapping(self.hashes) or ranges.overlapping(self._within)[:1] or [0]

    def items(self) -> Iterator[StoredItem]:
        if self._within == ALL_HASHES:
            return self._in_any_range()
        return (item for item in self._in_any_range() if self._within.holds(item.key))

    def _in_any_range(self) -> Iterator[StoredItem]:
        container, key, order = self.container, self.key, self.query.order
        in_scope = container.count(key)
        found = min(self._lookups(), key=len, default=None) if in_scope > SMALL else None
        if found is None or len(found) >= in_scope:
            found, candidates = None, container.items(key)
        else:
            candidates = (item for item in found if key is None or item.key == key)
        if not order:
            candidates = sorted(candidates, key=attrgetter("number"))
        elif self._worth_an_ordering(in_scope if found is None else len(found), in_scope):
            candidates = (item for item in container.ordering(order, key) if found is None or item in found)
        else:
            rows = ((item, self.fields(item)) for item in candidates)
            matches = (row for row in rows if self.query.matches(row[1], self.scope, self._indexed))
            return iter(Ordering(order, matches))
        return (item for item in candidates if self.passes(item, self._indexed))

    def passes(self, item: StoredItem, conditions: list[SqlCondition]) -> bool:
        return not conditions or self.query.matches(self.fields(item), self.scope, conditions)

    def fields(self, item: StoredItem) -> Json:
        text = self.container.render(item) if self.query.reads_system_fields else item.body
        fields: Json = orjson.loads(text)
        return fields

    def _worth_an_ordering(self, candidates: int, in_scope: int) -> bool:
        """Passing over an item of a kept ordering is far quicker than reading one, but not free."""
        return candidates > max(SMALL, in_scope / 50) and not self.query.reads_system_fields

    def _lookups(self) -> Iterator[Collection[StoredItem]]:
        """Collections of items, each of which includes every match."""
        for condition in self._indexed:
            for path, values in condition.equalities:
                if path[0] not in SYSTEM_FIELDS:
                    found = [self.container.lookup(path).find(value(self.scope)) for value in values]
                    yield found[0] if len(found) == 1 else set().union(*found)
