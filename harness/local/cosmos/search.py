"""Finds the items that the service's index would load for a query, in the query's order."""

from collections.abc import Collection, Iterable, Iterator
from functools import partial
from operator import attrgetter

import orjson

from harness.local.cosmos.container import SYSTEM_FIELDS, Container, Item, Key
from harness.local.cosmos.expressions import Scope
from harness.local.cosmos.protocol import Json
from harness.local.cosmos.sql import Condition, Query
from harness.local.cosmos.values import Rank, at, rank

SMALL = 200  # items that are quicker to read than to index


class Search:
    def __init__(self, container: Container, query: Query, scope: Scope, key: Key | None) -> None:
        self.container = container
        self.query = query
        self.scope = scope
        self._indexed: list[Condition] = []
        self.unindexed: list[Condition] = []  # to be tested on each loaded item
        for condition in query.conditions:
            covered = all(map(container.policy.covers, condition.paths))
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
        self.routed = key is not None or container.key_paths[0] in fixed

    def items(self) -> Iterator[Item]:
        candidates = sorted(self._candidates(), key=attrgetter("number"))
        if not self.query.order:
            return (item for item in candidates if self.passes(item, self._indexed))
        rows = []
        for item in candidates:
            fields = self.fields(item)
            if self._holds(fields, self._indexed):
                rows.append((item, [rank(at(fields, path)) for path, _ in self.query.order]))
        for position, (_, descending) in reversed(list(enumerate(self.query.order))):
            rows.sort(key=partial(_rank_at, position), reverse=descending)
        return (item for item, _ in rows)

    def passes(self, item: Item, conditions: list[Condition]) -> bool:
        return not conditions or self._holds(self.fields(item), conditions)

    def fields(self, item: Item) -> Json:
        fields: Json = orjson.loads(
            self.container.render(item) if self.query.reads_system_fields else item.body
        )
        return fields

    def _holds(self, fields: Json, conditions: list[Condition]) -> bool:
        self.scope[self.query.alias] = fields
        return all(condition.test(self.scope) is True for condition in conditions)

    def _candidates(self) -> Iterable[Item]:
        """The fewest items that are sure to include every match."""
        partition = None if self.key is None else self.container.partitions.get(self.key, {}).values()
        if partition is not None and len(partition) <= SMALL:
            return partition
        found = min(self._lookups(), key=len, default=None)
        if partition is None:
            return self.container.items() if found is None else found
        if found is None or len(found) >= len(partition):
            return partition
        return (item for item in found if item.key == self.key)

    def _lookups(self) -> Iterator[Collection[Item]]:
        for condition in self._indexed:
            for path, values in condition.equalities:
                if path[0] not in SYSTEM_FIELDS:
                    found = [self.container.lookup(path).find(value(self.scope)) for value in values]
                    yield found[0] if len(found) == 1 else set().union(*found)


def _rank_at(position: int, row: tuple[Item, list[Rank]]) -> Rank:
    return row[1][position]
