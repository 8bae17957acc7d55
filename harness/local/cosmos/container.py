"""A container's items, by logical partition, with the indexes that keep the simulator itself quick."""

import heapq
import time
from base64 import b64encode
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from harness.analysis.request_units import Path
from harness.local.cosmos.policy import Policy, parse_path
from harness.local.cosmos.protocol import Json, Refused, Request, expect, not_implemented, parse, throttled
from harness.local.cosmos.values import UNDEFINED, all_at, at, rank

MAX_KEY_BYTES = 2048
SYSTEM_FIELDS = ("_rid", "_self", "_etag", "_attachments", "_ts")

Key = Hashable


def resource_id(raw: bytes) -> str:
    return b64encode(raw, b"+-").decode()


@dataclass(slots=True, eq=False)
class Item:
    """One version of an item. It stays serialised, which takes a fraction of the memory."""

    key: Key
    id: str
    body: bytes  # minified, without system fields
    number: int  # rises with the order of creation
    version: int
    written: int
    expires: int | None

    @property
    def etag(self) -> str:
        return f'"00000000-0000-0000-0000-{self.version:012x}"'


class Lookup:
    """Finds the items that may hold a value at one path. The caller still applies its filter."""

    def __init__(self, path: Path) -> None:
        self._path = path
        # Most values belong to one item, and a set for each would triple the memory.
        self._items: dict[Hashable, Item | set[Item]] = {}

    def find(self, value: Any) -> Collection[Item]:
        found = self._items.get(rank(value)[1], ())
        return (found,) if isinstance(found, Item) else found

    def add(self, item: Item, fields: Json) -> None:
        for value in self._values(fields):
            found = self._items.setdefault(value, item)
            if isinstance(found, set):
                found.add(item)
            elif found is not item:
                self._items[value] = {found, item}

    def remove(self, item: Item, fields: Json) -> None:
        for value in self._values(fields):
            found = self._items[value]
            if isinstance(found, set) and len(found) > 1:
                found.remove(item)
            else:
                del self._items[value]

    def _values(self, fields: Json) -> set[Hashable]:
        return {rank(value)[1] for value in all_at(fields, self._path) if value is not UNDEFINED}


class Container:
    def __init__(self, properties: Json, rid: bytes, ru_limit: float | None) -> None:
        self.properties = properties
        self.policy = Policy(expect(properties["indexingPolicy"], dict, "indexingPolicy"))
        key = expect(properties.get("partitionKey"), dict, "partitionKey")
        self.key_paths = [parse_path(path) for path in expect(key.get("paths"), list, "partitionKey.paths")]
        if not 1 <= len(self.key_paths) <= (3 if key.get("kind") == "MultiHash" else 1):
            raise Refused(400, "A partition key has one path, or up to three if its kind is MultiHash.")
        if properties.get("uniqueKeyPolicy") not in (None, {}, {"uniqueKeys": []}):
            raise not_implemented("unique keys")
        self._ttl = _checked_ttl(properties.get("defaultTtl"))
        self.version = 0  # of the newest write
        self.partitions: dict[Key, dict[str, Item]] = {}
        self._rid = rid
        self._lookups: dict[Path, Lookup] = {}
        self._expiries: list[tuple[int, int, Key, str]] = []
        self._ru_limit = ru_limit
        self._paid_until = 0.0

    def key(self, values: Sequence[Any]) -> Key:
        if len(values) != len(self.key_paths):
            raise Refused(400, f"The partition key has {len(self.key_paths)} parts, not {len(values)}.")
        if any(isinstance(value, str) and len(value.encode()) > MAX_KEY_BYTES for value in values):
            raise Refused(400, f"A partition key value may not exceed {MAX_KEY_BYTES} bytes.")
        if len(values) == 1 and isinstance(values[0], str):
            return values[0]
        # The protocol spells a missing value as {}.
        return tuple(rank(UNDEFINED if isinstance(value, dict | list) else value) for value in values)

    def key_of(self, fields: Json) -> Key:
        return self.key([at(fields, path) for path in self.key_paths])

    def key_in(self, request: Request) -> Key | None:
        header = request.headers.get("x-ms-documentdb-partitionkey")
        return None if header is None else self.key(parse(header, list, "The partition key header"))

    def get(self, key: Key, id: str) -> Item | None:
        partition = self.partitions.get(key)
        return partition.get(id) if partition else None

    def items(self) -> Iterable[Item]:
        return (item for partition in self.partitions.values() for item in partition.values())

    def draft(self, key: Key, fields: Json, body: bytes, old: Item | None) -> Item:
        """The next version of an item, not yet stored."""
        self.version += 1
        now = int(time.time())
        ttl = self._ttl and (_checked_ttl(fields.get("ttl")) or self._ttl)
        expires = now + ttl if ttl and ttl > 0 else None
        id = fields["id"]
        number = old.number if old else self.version
        return Item(id if key == id else key, id, body, number, self.version, now, expires)

    def store(self, key: Key, id: str, new: Item | None) -> None:
        """Puts a version in place, or with None removes the item."""
        old = self.get(key, id)
        if new:
            self.partitions.setdefault(new.key, {})[new.id] = new
            # A later expiry needs no entry yet: the earlier one makes it when it comes due.
            if new.expires and not (old and old.expires and old.expires <= new.expires):
                heapq.heappush(self._expiries, (new.expires, new.version, key, id))
        elif old:
            del self.partitions[key][id]
            if not self.partitions[key]:
                del self.partitions[key]
        for item, change in ((old, Lookup.remove), (new, Lookup.add)):
            if item and self._lookups:
                fields = orjson.loads(item.body)
                for lookup in self._lookups.values():
                    change(lookup, item, fields)

    def lookup(self, path: Path) -> Lookup:
        """Built when a query first needs it, and kept up to date from then on."""
        if path not in self._lookups:
            lookup = self._lookups[path] = Lookup(path)
            for item in self.items():
                lookup.add(item, orjson.loads(item.body))
        return self._lookups[path]

    def expire(self) -> None:
        now = time.time()
        while self._expiries and self._expiries[0][0] <= now:
            _, version, key, id = heapq.heappop(self._expiries)
            item = self.get(key, id)
            if item and item.expires and item.expires <= now:
                self.store(key, id, None)
            elif item and item.expires:
                heapq.heappush(self._expiries, (item.expires, version, key, id))

    def render(self, item: Item) -> bytes:
        """The item as a client sees it, with its system fields."""
        rid = resource_id(self._rid + item.number.to_bytes(8, "little"))
        system = (
            f',"_rid":"{rid}","_self":"{self.properties["_self"]}docs/{rid}/",'
            f'"_etag":"\\{item.etag[:-1]}\\"","_attachments":"attachments/","_ts":{item.written}}}'
        )
        return item.body[:-1] + system.encode()

    def admit(self) -> None:
        """Refuses a request while the container has spent more than a second's allowance in advance."""
        if (wait := self._paid_until - time.monotonic() - 1) > 0:
            raise throttled(wait * 1000 + 1)

    def spend(self, charge: float) -> None:
        if self._ru_limit:
            self._paid_until = max(self._paid_until, time.monotonic()) + charge / self._ru_limit


def _checked_ttl(ttl: Any) -> int | None:
    if ttl is None or (type(ttl) is int and (ttl == -1 or 0 < ttl < 2**31)):
        return ttl
    raise Refused(400, "A time to live must be -1 or a positive whole number of seconds.")
