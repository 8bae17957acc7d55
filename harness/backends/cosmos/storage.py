"""One layout's containers on a Cosmos DB target."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from harness.backends.cosmos import client, writes
from harness.backends.cosmos.items import KIND
from harness.backends.cosmos.schema import CosmosSchema
from harness.backends.cosmos.statements import is_point, patch_operation
from harness.backends.retry import with_retries
from harness.errors import RequestFailed
from harness.execute.requests import Mutation, PatchRow, PutRow, Read, RemoveRow
from harness.plan.steps import Fetch, Query, table_of
from harness.study.layouts import Collection
from harness.study.patterns import Consistency
from harness.study.shapes import Row

_LEVELS: dict[Consistency, client.ConsistencyHeader] = {
    "eventual": "Eventual",
    "session": None,
    "strong": "Strong",
}
_ENTRY_BYTES = 400  # what a batch adds to an operation's body, at most


class CosmosStorage:
    detects_races = True

    def __init__(self, cosmos: client.CosmosClient, schema: CosmosSchema) -> None:
        self._items = schema.items
        self._select = cache(schema.select)
        self.containers = {table: cosmos.container(*home) for table, home in schema.homes.items()}
        self.sdk = {table: container.sdk for table, container in self.containers.items()}

    def read(self, reads: list[Read], consistency: Consistency) -> list[list[Any]]:
        level = _LEVELS[consistency]
        if len(reads) == 1:
            return [self._read(reads[0], level)]
        return client.concurrently([partial(self._read, read, level) for read in reads])

    def _read(self, read: Read, level: client.ConsistencyHeader) -> list[Any]:
        query, partition, values = read
        container, items = self.containers[query.table], self._items[query.lead.collection]
        if partition and is_point(query):
            item = container.read(items.id(values or partition), items.partition_key(partition), level)
            return [] if item is None else [item]
        sql, fixed = self._select(query)
        parameters = fixed | {f"@p{n}": value for n, value in enumerate(values)}
        if not partition:
            return container.query(sql, parameters, consistency=level)
        key = parameters["@key"] = items.partition_key(partition)
        return container.query(sql, parameters, key, level)

    def decode(self, query: Query, result: list[Any]) -> Iterator[tuple[Fetch, Row]]:
        lead = query.lead
        by_kind = {fetch.collection.name: fetch for fetch in query.fetches}
        for item in result:
            fetch = by_kind[item[KIND]] if len(by_kind) > 1 else lead
            yield (
                fetch,
                {lead.total.attribute: item}
                if lead.total
                else self._items[fetch.collection].row(item, fetch.columns),
            )

    def write(self, batches: list[list[Mutation]], consistency: Consistency) -> list[Mutation]:
        calls = [partial(self._attempt, *part) for batch in batches for part in self._atomic_parts(batch)]
        return [mutation for lost in client.concurrently(calls) for mutation in lost]

    def _attempt(self, mutations: list[Mutation], send: Callable[[], None]) -> list[Mutation]:
        try:
            send()
        except RequestFailed as failure:
            if failure.kind not in ("conflict", "not_found"):
                raise
            return mutations
        return []

    def _atomic_parts(self, batch: list[Mutation]) -> Iterator[tuple[list[Mutation], Callable[[], None]]]:
        """Cut to the limits of a transaction, so that a part that fails is known to have changed nothing."""
        first = batch[0]
        container = self.containers[table_of(first.collection)]
        key = self._items[first.collection].partition_of(first.row)
        operations = [self._operation(mutation) for mutation in batch]
        start = count = size = 0
        for at, operation in enumerate(operations if len(batch) > 1 else ()):
            entries = [len(entry.body) + _ENTRY_BYTES for entry in writes.encode([operation])]
            count, size = count + len(entries), size + sum(entries)
            if at > start and (count > writes.MAX_BATCH_OPERATIONS or size > writes.MAX_BATCH_BYTES):
                yield batch[start:at], partial(container.write, key, operations[start:at])
                start, count, size = at, len(entries), sum(entries)
        yield batch[start:], partial(container.write, key, operations[start:])

    def _operation(self, mutation: Mutation) -> client.Write:
        items = self._items[mutation.collection]
        if isinstance(mutation, PutRow):
            return client.Upsert(items.item(mutation.row))
        if isinstance(mutation, RemoveRow):
            return client.Delete(items.id_of(mutation.row), mutation.old["_etag"] if mutation.old else None)
        if isinstance(mutation, PatchRow):
            return client.Patch(
                items.id_of(mutation.row), [patch_operation(a, items) for a in mutation.alterations]
            )
        return client.Replace(items.item(mutation.row), mutation.old.get("_etag"))

    def load(self, collection: Collection, rows: list[Row]) -> None:
        container, items = self.containers[table_of(collection)], self._items[collection]
        partitions: dict[Any, list[client.Write]] = {}
        for item in map(items.item, rows):
            partitions.setdefault(item[items.partition_property], []).append(client.Upsert(item))
        failed = False

        def store(key: Any, operations: list[client.Write]) -> None:
            nonlocal failed
            try:
                if not failed:  # once one has given up, the others would only wait as long in vain
                    with_retries(partial(container.write, key, operations))
            except RequestFailed:
                failed = True
                raise

        client.concurrently([partial(store, *partition) for partition in partitions.items()])

    def scan(self, collection: Collection) -> Iterator[Row]:
        items = self._items[collection]
        for page in self.containers[table_of(collection)].pages("SELECT * FROM c"):
            for item in page:
                if not items.kind or item.get(KIND) == items.kind:
                    row = items.row(item, None)
                    del row["_etag"]
                    yield row
