"""The writes that a container takes, and how they are packed into transactional batches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

MAX_BATCH_OPERATIONS = 100
MAX_BATCH_BYTES = 2_000_000  # the service says "2 MB"; this is the smaller reading
MAX_PATCH_OPERATIONS = 10

Item = dict[str, Any]


@dataclass(slots=True)
class Create:
    item: Item


@dataclass(slots=True)
class Upsert:
    item: Item


@dataclass(slots=True)
class Replace:
    item: Item
    etag: str | None = None


@dataclass(slots=True)
class Patch:
    id: str
    operations: Sequence[dict[str, Any]]  # as in the REST API: {"op": "set", "path": "/name", "value": ...}


@dataclass(slots=True)
class Delete:
    id: str
    etag: str | None = None


Write = Create | Upsert | Replace | Patch | Delete


@dataclass(slots=True)
class EncodedWrite:
    """A write with its body as JSON, ready to go alone or in a batch."""

    operation: str  # the service's name for it
    id: str | None
    etag: str | None
    body: bytes

    @property
    def repeatable(self) -> bool:
        """If a write with an ETag was applied, repeating it looks like a lost race, and it is made again."""
        return self.operation != "Patch" and self.etag is None

    def batch_entry(self) -> bytes:
        entry: dict[str, Any] = {"operationType": self.operation}
        if self.id is not None:
            entry["id"] = self.id
        if self.etag is not None:
            entry["ifMatch"] = self.etag
        if self.body:
            entry["resourceBody"] = orjson.Fragment(self.body)
        return orjson.dumps(entry)


def encode(writes: Iterable[Write]) -> Iterator[EncodedWrite]:
    for write in writes:
        match write:
            case Upsert():
                yield EncodedWrite("Upsert", None, None, orjson.dumps(write.item))
            case Create():
                yield EncodedWrite("Create", None, None, orjson.dumps(write.item))
            case Replace():
                yield EncodedWrite("Replace", write.item["id"], write.etag, orjson.dumps(write.item))
            case Delete():
                yield EncodedWrite("Delete", write.id, write.etag, b"")
            case Patch():  # a long patch becomes several, which the batch keeps atomic
                for start in range(0, len(write.operations), MAX_PATCH_OPERATIONS):
                    part = write.operations[start : start + MAX_PATCH_OPERATIONS]
                    yield EncodedWrite("Patch", write.id, None, orjson.dumps({"operations": part}))


def batches(writes: Iterable[EncodedWrite]) -> Iterator[list[tuple[EncodedWrite, bytes]]]:
    """Writes with their batch entries, in order, in the fewest groups that fit the limits."""
    batch: list[tuple[EncodedWrite, bytes]] = []
    size = 1  # the brackets and commas come to one more than the number of entries
    for write in writes:
        entry = write.batch_entry()
        if batch and (len(batch) == MAX_BATCH_OPERATIONS or size + len(entry) + 1 > MAX_BATCH_BYTES):
            yield batch
            batch, size = [], 1
        batch.append((write, entry))
        size += len(entry) + 1
    if batch:
        yield batch
