"""A container's items, by logical partition, and its physical partitions."""

import heapq
import time
from base64 import b64encode
from collections.abc import Iterable, Sequence
from typing import Any

import orjson

from harness.backends.cosmos.request_units import JsonPath, index_terms
from harness.local.cosmos.indexes import IndexKey, IndexLookup, Ordering, StoredItem
from harness.local.cosmos.key_ranges import KeyRanges
from harness.local.cosmos.policy import Policy, parse_path, unique_keys
from harness.local.cosmos.protocol import (
    Json,
    Refused,
    ServerRequest,
    expect,
    not_implemented,
    parse,
)
from harness.local.cosmos.throughput import ProvisionedThroughput
from harness.local.cosmos.values import UNDEFINED, Rank, SortValue, at, rank

MAX_KEY_BYTES = 2048
SYSTEM_FIELDS = ("_rid", "_self", "_etag", "_attachments", "_ts")


def resource_id(raw: bytes) -> str:
    return b64encode(raw, b"+-").decode()


class StoredContainer:
    def __init__(self, properties: Json, rid: bytes, throughput: ProvisionedThroughput) -> None:
        self.properties = properties
        self.policy = Policy(expect(properties["indexingPolicy"], dict, "indexingPolicy"))
        key = expect(properties.get("partitionKey"), dict, "partitionKey")
        self.key_paths = [parse_path(path) for path in expect(key.get("paths"), list, "partitionKey.paths")]
        if not 1 <= len(self.key_paths) <= (3 if key.get("kind") == "MultiHash" else 1):
            raise Refused(400, "A partition key has one path, or up to three if its kind is MultiHash.")
        self.unique_keys = unique_keys(properties.get("uniqueKeyPolicy") or {})
        self._ttl = _checked_ttl(properties.get("defaultTtl"))
        self.version = 0  # of the newest write
        self._partitions: dict[IndexKey, dict[str, StoredItem]] = {}
        self._count = 0
        self._rid = rid
        self._lookups: dict[JsonPath, IndexLookup] = {}
        self._orderings: dict[IndexKey | None, dict[SortValue, Ordering]] = {}
        self._expiries: list[tuple[int, int, IndexKey, str]] = []
        self.throughput = throughput  # which may be its database's
        self.ranges = KeyRanges.even(throughput.partitions)
        if key.get("version") == 1 and len(self.ranges) > 1:
            raise not_implemented("version 1 of the key's hash over several physical partitions")

    def key(self, values: Sequence[Any]) -> IndexKey:
        if len(values) != len(self.key_paths):
            raise Refused(400, f"The partition key has {len(self.key_paths)} parts, not {len(values)}.")
        if any(isinstance(value, str) and len(value.encode()) > MAX_KEY_BYTES for value in values):
            raise Refused(400, f"A partition key value may not exceed {MAX_KEY_BYTES} bytes.")
        if len(values) == 1 and isinstance(values[0], str):
            return values[0]
        return self.prefix(values)

    def prefix(self, values: Sequence[Any]) -> IndexKey:
        """The first levels of a hierarchical key."""
        return tuple(map(_level, values))

    def key_of(self, fields: Json) -> IndexKey:
        return self.key([at(fields, path) for path in self.key_paths])

    def key_in(self, request: ServerRequest) -> IndexKey | None:
        header = request.headers.get("x-ms-documentdb-partitionkey")
        return None if header is None else self.key(parse(header, list, "The partition key header"))

    def get(self, key: IndexKey, id: str) -> StoredItem | None:
        partition = self._partitions.get(key)
        return partition.get(id) if partition else None

    def count(self, key: IndexKey | None) -> int:
        return self._count if key is None else len(self._partitions.get(key, ()))

    def items(self, key: IndexKey | None = None) -> Iterable[StoredItem]:
        """Those of one partition, or all."""
        if key is not None:
            return self._partitions.get(key, {}).values()
        return (item for partition in self._partitions.values() for item in partition.values())

    def index_terms(self, fields: Json) -> int:
        return index_terms(fields, self.policy.indexed) + self.policy.composites + len(self.unique_keys)

    def draft(self, key: IndexKey, fields: Json, body: bytes, old: StoredItem | None) -> StoredItem:
        """The next version of an item, not yet stored."""
        self.version += 1
        now = int(time.time())
        ttl = self._ttl and (_checked_ttl(fields.get("ttl")) or self._ttl)
        expires = now + ttl if ttl and ttl > 0 else None
        id = fields["id"]
        number = old.number if old else self.version
        return StoredItem(id if key == id else key, id, body, number, self.version, now, expires)

    def store(self, key: IndexKey, id: str, new: StoredItem | None) -> None:
        """Puts a version in place, or with None removes the item."""
        old = self.get(key, id)
        self._count += bool(new) - bool(old)
        if new:
            self._partitions.setdefault(new.key, {})[new.id] = new
            # A later expiry needs no entry yet: the earlier one makes it when it comes due.
            if new.expires and not (old and old.expires and old.expires <= new.expires):
                heapq.heappush(self._expiries, (new.expires, new.version, key, id))
        elif old:
            del self._partitions[key][id]
            if not self._partitions[key]:
                del self._partitions[key]
        indexes: list[IndexLookup | Ordering] = [
            *self._lookups.values(),
            *self._orderings.get(None, {}).values(),
            *self._orderings.get(key, {}).values(),
        ]
        if old and indexes:
            fields = orjson.loads(old.body)
            for index in indexes:
                index.remove(old, fields)
        if new and indexes:
            fields = orjson.loads(new.body)
            for index in indexes:
                index.add(new, fields)

    def lookup(self, path: JsonPath) -> IndexLookup:
        """Built when a query first needs it, and kept up to date from then on."""
        if path not in self._lookups:
            self._lookups[path] = IndexLookup(path, self.items())
        return self._lookups[path]

    def ordering(self, order: SortValue, key: IndexKey | None) -> Ordering:
        """Likewise, for one partition or for all."""
        orderings = self._orderings.setdefault(key, {})
        if order not in orderings:
            orderings[order] = Ordering(order, ((item, orjson.loads(item.body)) for item in self.items(key)))
        return orderings[order]

    def expire(self) -> None:
        now = time.time()
        while self._expiries and self._expiries[0][0] <= now:
            _, version, key, id = heapq.heappop(self._expiries)
            item = self.get(key, id)
            if item and item.expires and item.expires <= now:
                self.store(key, id, None)
            elif item and item.expires:
                heapq.heappush(self._expiries, (item.expires, version, key, id))

    def render(self, item: StoredItem) -> bytes:
        """The item as a client sees it, with its system fields."""
        rid = resource_id(self._rid + item.number.to_bytes(8, "little"))
        system = (
            f',"_rid":"{rid}","_self":"{self.properties["_self"]}docs/{rid}/",'
            f'"_etag":"\\{item.etag[:-1]}\\"","_attachments":"attachments/","_ts":{item.written}}}'
        )
        return item.body[:-1] + system.encode()


def _level(value: Any) -> Rank:
    """The protocol spells a missing value as {}."""
    return rank(UNDEFINED if isinstance(value, dict | list) else value)


def _checked_ttl(ttl: Any) -> int | None:
    if ttl is None or (type(ttl) is int and (ttl == -1 or 0 < ttl < 2**31)):
        return ttl
    raise Refused(400, "A time to live must be -1 or a positive whole number of seconds.")
