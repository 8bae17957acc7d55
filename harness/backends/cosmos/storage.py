"""One layout's containers on a Cosmos DB target."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import orjson

from harness.backends.cosmos import client, writes
from harness.backends.cosmos.rules import inexact_integer
from harness.backends.cosmos.schema import CosmosSchema
from harness.backends.cosmos.statements import (
    bound,
    is_point,
    key_parameters,
    patch_condition,
    patch_operation,
    totals_of,
)
from harness.errors import RequestFailed, TargetFailed
from harness.execute.requests import Mutation, PatchRow, PutRow, Read, RemoveRow
from harness.plan.steps import Fetch, Query, table_of
from harness.retry import with_retries
from harness.study.consistency import Strength, strength
from harness.study.layouts import Collection
from harness.study.patterns import Consistency
from harness.study.shapes import Row

_LEVELS: dict[Strength, client.ConsistencyHeader] = {
    "eventual": "Eventual",
    "session": None,
    "strong": "Strong",
}


class CosmosStorage:
    detects_races = True

    def __init__(self, cosmos: client.CosmosClient, schema: CosmosSchema) -> None:
        # A request can only weaken the account's consistency.
        self.reads_may_lag = cosmos.account_consistency in ("Eventual", "ConsistentPrefix")
        self._items = schema.items
        self._select = cache(schema.select)
        self.containers = {table: cosmos.container(*home) for table, home in schema.homes.items()}
        self.sdk = {table: container.sdk for table, container in self.containers.items()}

    def read(self, reads: list[Read], consistency: Consistency) -> list[list[Any]]:
        level = _LEVELS[strength(consistency)]
        if len(reads) == 1:
            return [self._read(reads[0], level)]
        return client.concurrently([partial(self._read, read, level) for read in reads])

    def _read(self, read: Read, level: client.ConsistencyHeader) -> list[Any]:
        query, partition, values = read
        container, items = self.containers[query.table], self._items[query.lead.collection]
        if partition and is_point(query):
            id = items.id(values) if values else items.id_in(partition)
            key = items.partition_key(partition)
            item = container.read_latest(id, key) if query.lead.latest else container.read(id, key, level)
            return [] if item is None else [item]
        sql, fixed = self._select(query)
        sql, parameters = bound(sql, values)
        parameters |= fixed
        if not partition:
            return container.query(sql, parameters, consistency=level)
        key = items.partition_key(partition)
        parameters |= key_parameters(query.lead.collection, key)
        return container.query(sql, parameters, key, level)

    def decode(self, query: Query, result: list[Any]) -> Iterator[tuple[Fetch, Row]]:
        lead = query.lead
        by_kind = {fetch.collection.name: fetch for fetch in query.fetches}
        if lead.total and lead.total.totals:
            yield from ((lead, totals_of(lead.total.totals, item)) for item in result)
            return
        kind = self._items[lead.collection].kind_property
        for item in result:
            fetch = by_kind[item[kind]] if len(by_kind) > 1 else lead
            yield (
                fetch,
                {lead.total.attribute: item}
                if lead.total
                else self._items[fetch.collection].row(item, fetch.columns),
            )

    def write(self, partitions: list[list[Mutation]], consistency: Consistency) -> list[Mutation]:
        calls = []
        for mutations in partitions:
            # A long patch is several operations, which must stay in one batch.
            encoded = [(mutation, list(writes.encode([self._operation(mutation)]))) for mutation in mutations]
            for batch in writes.BATCH.split(encoded, lambda pair: writes.batch_size(pair[1])):
                calls.append(partial(self._attempt, batch))
        return [mutation for lost in client.concurrently(calls) for mutation in lost]

    def _attempt(self, batch: list[tuple[Mutation, list[writes.EncodedWrite]]]) -> list[Mutation]:
        """A batch is a transaction, so one that loses a race has changed nothing."""
        first, _ = batch[0]
        key = self._items[first.collection].partition_of(first.row)
        try:
            self.containers[table_of(first.collection)].write_encoded(
                key, [w for _, each in batch for w in each]
            )
        except RequestFailed as failure:
            if failure.kind not in ("conflict", "not_found"):
                raise
            return [mutation for mutation, _ in batch]
        return []

    def _operation(self, mutation: Mutation) -> client.Write:
        items = self._items[mutation.collection]
        if isinstance(mutation, PutRow):
            return (client.Create if mutation.gate else client.Upsert)(items.item(mutation.row))
        if isinstance(mutation, RemoveRow):
            return client.Delete(items.id_of(mutation.row), mutation.old["_etag"] if mutation.old else None)
        if isinstance(mutation, PatchRow):
            operations = [
                patch_operation(a, items) for a in mutation.alterations if a.edit.top not in items.members
            ]
            return client.Patch(items.id_of(mutation.row), operations, patch_condition(mutation.gate, items))
        etag = None if mutation.collection.unsafe and not mutation.gate else mutation.old.get("_etag")
        return client.Replace(items.item(mutation.row), etag)

    def load(self, collection: Collection, rows: list[Row]) -> None:
        _refuse_inexact_integers(collection, rows)
        container, items = self.containers[table_of(collection)], self._items[collection]
        partitions: dict[Any, list[client.Write]] = {}
        for row in rows:
            partitions.setdefault(items.partition_of(row), []).append(client.Upsert(items.item(row)))
        failed = False

        def store(key: Any, operations: list[client.Write]) -> None:
            nonlocal failed
            try:
                if not failed:  # once one has given up, the others would only wait as long in vain
                    with_retries(partial(container.write, key, operations))
            except TargetFailed:
                failed = True
                raise

        client.concurrently([partial(store, *partition) for partition in partitions.items()])

    def scan(self, collection: Collection) -> Iterator[Row]:
        items = self._items[collection]
        for page in self.containers[table_of(collection)].pages("SELECT * FROM c"):
            for item in page:
                if not items.kind or item.get(items.kind_property) == items.kind:
                    row = items.row(item, None)
                    del row["_etag"]
                    yield row


def _refuse_inexact_integers(collection: Collection, rows: list[Row]) -> None:
    """The service would round them, and the check would then blame the layout."""
    if _is_exact(rows):
        return
    name = next(name for row in rows for name, value in row.items() if not _is_exact(value))
    raise inexact_integer(name, collection)


def _is_exact(value: Any) -> bool:
    try:
        orjson.dumps(value, option=orjson.OPT_STRICT_INTEGER)
    except orjson.JSONEncodeError as error:
        return "53-bit" not in str(error)
    return True
