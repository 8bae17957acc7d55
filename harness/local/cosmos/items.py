"""Point operations, alone or in a transactional batch."""

from dataclasses import dataclass
from typing import Any

import orjson

from harness.backends.cosmos import request_units
from harness.backends.cosmos.request_units import JsonPath
from harness.local.cosmos.container import SYSTEM_FIELDS, StoredContainer
from harness.local.cosmos.indexes import StoredItem
from harness.local.cosmos.patch import apply_patch
from harness.local.cosmos.protocol import Json, Refused, ServerReply, ServerRequest, expect, not_implemented
from harness.local.cosmos.sql import compile_query
from harness.local.cosmos.values import UNDEFINED, Rank, at, rank

MAX_BYTES = 2 * 1024 * 1024  # of an item, and of a batch
MAX_BATCH_OPERATIONS = 100
MAX_ID_BYTES = 1023
MAX_DEPTH = 128

_KINDS = {"GET": "Read", "PUT": "Replace", "PATCH": "Patch", "DELETE": "Delete"}


@dataclass(slots=True)
class ItemResult:
    status: int
    item: StoredItem | None
    charge: float


def point_operation(container: StoredContainer, request: ServerRequest, id: str | None) -> ServerReply:
    if id is None:
        kind = "Upsert" if request.flag("x-ms-documentdb-is-upsert") else "Create"
    else:
        kind = _KINDS.get(request.method, request.method)
    transaction = Transaction(container, request)
    outcome = transaction.run(
        {
            "operationType": kind,
            "id": id,
            "resourceBody": request.json() if request.body else None,
            "ifMatch": request.headers.get("if-match"),
            "ifNoneMatch": request.headers.get("if-none-match"),
        }
    )
    transaction.commit()
    headers = {"etag": outcome.item.etag} if outcome.item else {}
    return ServerReply(outcome.status, transaction.body(kind, outcome), outcome.charge, headers)


def batch(container: StoredContainer, request: ServerRequest) -> ServerReply:
    if not request.flag("x-ms-cosmos-batch-atomic"):
        raise not_implemented("batches that are not atomic")
    if len(request.body) > MAX_BYTES:
        raise Refused(413, "A batch may not exceed 2 MB.")
    operations = request.json(list)
    if not 1 <= len(operations) <= MAX_BATCH_OPERATIONS:
        raise Refused(400, f"A batch takes 1 to {MAX_BATCH_OPERATIONS} operations, not {len(operations)}.")
    transaction = Transaction(container, request)
    results: list[Json] = []
    for position, operation in enumerate(operations):
        try:
            outcome = transaction.run(expect(operation, dict, "An operation"))
        except Refused as refusal:
            failure = refusal.reply
            results = [{"statusCode": 424, "requestCharge": 0}] * len(operations)
            results[position] = {
                "statusCode": failure.status,
                "requestCharge": failure.charge,
                "message": str(refusal),
            }
            return ServerReply(207, orjson.dumps(results), failure.charge)
        result: Json = {"statusCode": outcome.status, "requestCharge": round(outcome.charge, 2)}
        if outcome.item:
            result["eTag"] = outcome.item.etag
        if body := transaction.body(operation["operationType"], outcome):
            result["resourceBody"] = orjson.Fragment(body)
        results.append(result)
    transaction.commit()
    charge = request.formula.batch_factor * sum(result["requestCharge"] for result in results)
    return ServerReply(200, orjson.dumps(results), charge)


class Transaction:
    """Operations on one logical partition. They see each other's writes, and none is stored until commit."""

    def __init__(self, container: StoredContainer, request: ServerRequest) -> None:
        self._container = container
        self._request = request
        self._key = container.key_in(request)
        if self._key is None:
            raise Refused(400, "This operation needs a partition key.")
        self._writes: dict[str, StoredItem | None] = {}

    def run(self, operation: Json) -> ItemResult:
        kind, id, body = operation.get("operationType"), operation.get("id"), operation.get("resourceBody")
        if kind not in ("Create", "Upsert", *_KINDS.values()):
            raise not_implemented(f"the operation {kind!r} on an item")
        if kind not in ("Read", "Delete"):
            body = expect(body, dict, "The body of a write")
        if kind in ("Create", "Upsert"):
            id = expect(body, dict, "An item").get("id")
        old = self._get(checked_id(id))
        if old is None:
            if kind in ("Create", "Upsert"):
                return self._create(body)
            raise Refused(404, "No item has this id and partition key.", request_units.MISS)
        if kind == "Create":
            raise Refused(409, "An item with this id and partition key exists.", request_units.MISS)
        unchanged = operation.get("ifNoneMatch") in (old.etag, "*")
        if kind == "Read":
            if unchanged:
                return ItemResult(304, old, request_units.MISS)
            return ItemResult(
                200, old, self._request.formula.read(len(old.body), strong=self._request.strong)
            )
        if unchanged or operation.get("ifMatch") not in (None, "*", old.etag):
            raise Refused(412, "The item's ETag does not meet the condition.", request_units.MISS)
        if kind == "Delete":
            return self._delete(old)
        return self._patch(old, body) if kind == "Patch" else self._replace(old, body)

    def commit(self) -> None:
        for id, item in self._writes.items():
            self._container.store(self._key, id, item)

    def body(self, kind: str, outcome: ItemResult) -> bytes:
        minimal = kind != "Read" and self._request.headers.get("prefer") == "return=minimal"
        if minimal or outcome.item is None or outcome.status == 304:
            return b""
        return self._container.render(outcome.item)

    def _get(self, id: str) -> StoredItem | None:
        return self._writes[id] if id in self._writes else self._container.get(self._key, id)

    def _create(self, fields: Any) -> ItemResult:
        new = self._write(fields, None)
        terms = self._container.index_terms(fields)
        return ItemResult(201, new, self._request.formula.write(len(new.body), terms))

    def _delete(self, old: StoredItem) -> ItemResult:
        self._writes[old.id] = None
        terms = self._container.index_terms(orjson.loads(old.body))
        return ItemResult(204, None, self._request.formula.write(len(old.body), terms))

    def _replace(self, old: StoredItem, fields: Any) -> ItemResult:
        if fields.get("id") != old.id:
            raise not_implemented("a replace that changes the id")
        new = self._write(fields, old)
        changed = self._changed(old, fields)
        return ItemResult(200, new, self._request.formula.replace(len(old.body), len(new.body), changed))

    def _patch(self, old: StoredItem, patch: Any) -> ItemResult:
        fields = orjson.loads(old.body)
        if condition := patch.get("condition"):
            query = compile_query(f"SELECT * {condition}")
            if not query.matches(orjson.loads(self._container.render(old)), query.bind([])):
                raise Refused(412, "The item does not meet the patch's condition.", request_units.MISS)
        operations = expect(patch.get("operations"), list, "A patch's operations")
        apply_patch(fields, operations)
        new = self._write(fields, old)
        changed = self._changed(old, fields)
        return ItemResult(
            200, new, self._request.formula.patch(len(old.body), len(new.body), changed, len(operations))
        )

    def _changed(self, old: StoredItem, fields: Json) -> float:
        return request_units.changed_leaves(orjson.loads(old.body), fields, self._container.policy.indexed)

    def _write(self, fields: Json, old: StoredItem | None) -> StoredItem:
        for name in SYSTEM_FIELDS:
            fields.pop(name, None)
        if self._container.key_of(fields) != self._key:
            message = "The item's partition key differs from the request's."
            raise Refused(400, message, headers={"x-ms-substatus": "1001"})
        try:
            # Copied, because orjson's result keeps a buffer of a kilobyte or more however short it is.
            body = bytes(memoryview(_serialised(fields)))
        except orjson.JSONEncodeError as error:
            raise Refused(400, f"The item cannot be stored: {error}.") from None
        if len(body) > MAX_BYTES:
            raise Refused(413, "An item may not exceed 2 MB.")
        if body.count(b"{") + body.count(b"[") > MAX_DEPTH and _depth(fields) - 1 > MAX_DEPTH:
            raise Refused(400, f"An item may not nest more than {MAX_DEPTH} levels.")
        if any(self._is_taken(paths, fields) for paths in self._container.unique_keys):
            raise Refused(409, "Unique index constraint violation.", request_units.MISS)
        new = self._writes[fields["id"]] = self._container.draft(self._key, fields, body, old)
        return new

    def _is_taken(self, paths: list[JsonPath], fields: Json) -> bool:
        """Whether another item of the partition has these values. A missing value counts as null."""

        def values(item: Json) -> list[Rank]:
            return [rank(None if (value := at(item, path)) is UNDEFINED else value) for path in paths]

        first = at(fields, paths[0])
        if first in (None, UNDEFINED):
            stored = self._container.items(self._key)
        else:
            stored = self._container.lookup(paths[0]).find(first)
        others = {item.id: item for item in stored if item.key == self._key} | self._writes
        return any(
            item and id != fields["id"] and values(orjson.loads(item.body)) == values(fields)
            for id, item in others.items()
        )


def _serialised(fields: Json) -> bytes:
    """The service keeps numbers as doubles, so an integer beyond 2^53 is rounded."""
    try:
        return orjson.dumps(fields, option=orjson.OPT_STRICT_INTEGER)
    except orjson.JSONEncodeError as error:
        if "53-bit" not in str(error):
            raise
        return orjson.dumps(_rounded(fields))


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _rounded(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_rounded(each) for each in value]
    return float(value) if type(value) is int and abs(value) > 2**53 else value


def checked_id(id: Any) -> str:
    if not isinstance(id, str) or not 0 < len(id.encode()) <= MAX_ID_BYTES or "/" in id or "\\" in id:
        raise Refused(400, f"An id must be a string of 1 to {MAX_ID_BYTES} bytes, without / or \\.")
    return id


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)
