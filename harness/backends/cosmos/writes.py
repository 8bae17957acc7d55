"""The writes that a container takes, and how they are packed into transactional batches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from harness.plan.batches import BatchRule

BATCH = BatchRule(
    most_writes=100, most_bytes=2_000_000
)  # The service says "2 MB"; this is the smaller reading.
_ENTRY_BYTES = 100  # what a batch adds to an operation's id, ETag and body, at most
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
    condition: str | None = None  # "FROM c WHERE ..."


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
        return self.operation not in ("Patch", "Create") and self.etag is None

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
                    condition = {"condition": write.condition} if write.condition and not start else {}
                    yield EncodedWrite(
                        "Patch", write.id, None, orjson.dumps({"operations": part} | condition)
                    )


def batch_size(writes: Sequence[EncodedWrite]) -> tuple[int, int]:
    """The operations and the bytes that these take of a batch."""
    sizes = [len(write.body) + len(write.id or "") + len(write.etag or "") + _ENTRY_BYTES for write in writes]
    return len(writes), sum(sizes)
