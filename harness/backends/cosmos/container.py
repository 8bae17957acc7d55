"""Reads, queries and writes on one container."""

from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from typing import Any, Final, Literal

import azure.cosmos
import orjson
from azure.core.exceptions import AzureError
from azure.cosmos.exceptions import CosmosHttpResponseError

from harness.backends.cosmos.failures import failure_of, failure_of_answer
from harness.backends.cosmos.sdk_internals import Documents
from harness.backends.cosmos.writes import BATCH, EncodedWrite, Item, Write, batch_size, encode
from harness.errors import RequestFailed
from harness.meter import current_meter


class QueryScope(Enum):
    CROSS_PARTITION = "cross-partition"


CROSS_PARTITION: Final = QueryScope.CROSS_PARTITION

KeyLevel = str | int | float | bool
PartitionValue = KeyLevel | tuple[KeyLevel, ...]  # a tuple for a hierarchical key
ConsistencyHeader = (
    Literal["Eventual", "Strong"] | None
)  # None: Session, or the account's level if that is weaker

# More than the 4 MB of a page hold. Given -1, "no limit", the SDK's query engine silently returns nothing.
_LARGEST_PAGE = 1_000_000
_FAILED_DEPENDENCY = 424  # in a batch: rolled back because of another operation
_GONE = 410  # the physical partition has split
_QUERY = {
    "Content-Type": "application/query+json",
    "x-ms-documentdb-isquery": "true",
    "x-ms-max-item-count": "-1",
}
_NO_BODY = {"Prefer": "return=minimal"}
_BATCH = {
    "x-ms-cosmos-is-batch-request": "True",
    "x-ms-cosmos-batch-atomic": "True",
    "x-ms-cosmos-batch-continue-on-error": "False",
}
_POINT_WRITES = {
    "Create": ("POST", _NO_BODY),
    "Upsert": ("POST", _NO_BODY | {"x-ms-documentdb-is-upsert": "True"}),
    "Replace": ("PUT", _NO_BODY),
    "Patch": ("PATCH", _NO_BODY),
    "Delete": ("DELETE", _NO_BODY),
}


class Container:
    """Every method adds what it used to the caller's meter.

    It raises RequestFailed, or another TargetFailed if the account refuses such requests altogether.
    """

    def __init__(self, sdk: azure.cosmos.CosmosClient, database: str, name: str, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self.sdk = sdk.get_database_client(database).get_container_client(name)
        try:
            self._documents = Documents(sdk, self.sdk)
        except AzureError as error:
            raise failure_of(error) from error

    def read(self, id: str, key: PartitionValue, consistency: ConsistencyHeader = None) -> Item | None:
        try:
            reply = self._documents.send("GET", "Read", key, id, _level(consistency))
        except AzureError as error:
            # With a substatus, what is missing is the container or a fresh enough replica.
            if (
                isinstance(error, CosmosHttpResponseError)
                and error.status_code == 404
                and not error.sub_status
            ):
                return None
            raise failure_of(error) from error
        item: Item = orjson.loads(reply.body)
        return item

    def read_latest(self, id: str, key: PartitionValue) -> Item | None:
        """A plain read may go to a replica that lacks another client's write. A batch goes to the primary."""
        try:
            [result] = self._send_batch(key, [EncodedWrite("Read", id, None, b"")], headers={})
        except AzureError as error:
            raise failure_of(error) from error
        except RequestFailed as failure:
            if failure.kind != "not_found":
                raise
            return None
        current_meter.get().rows += 1
        item: Item = result["resourceBody"]
        return item

    def query(
        self,
        sql: str,
        parameters: Mapping[str, Any],
        key: PartitionValue | QueryScope = CROSS_PARTITION,
        consistency: ConsistencyHeader = None,
    ) -> list[Any]:
        """All pages. `parameters` are named as in the text: {"@name": value}.

        `key` may be a prefix of a hierarchical key. The text must then filter by that prefix too.
        """
        bound = [{"name": name, "value": value} for name, value in parameters.items()]
        if key is not CROSS_PARTITION:
            body = orjson.dumps({"query": sql, "parameters": bound})
            headers = _QUERY | _level(consistency)
            by_prefix = isinstance(key, tuple) and len(key) < self._documents.levels
            try:
                if not by_prefix:
                    return self._query_one_partition(key, headers, body)
                if route := self._documents.route_of_prefix(key):
                    return self._query_one_partition(None, headers | route, body)
            except AzureError as error:
                has_split = isinstance(error, CosmosHttpResponseError) and error.status_code == _GONE
                if not (by_prefix and has_split):
                    raise failure_of(error) from error
        # Given a prefix as the key, the SDK would not merge the partitions' answers in order. Its query
        # engine does, and the query plan routes it by the filter.
        return [row for page in self._cross_partition_pages(sql, bound, consistency) for row in page]

    def _query_one_partition(
        self, key: PartitionValue | None, headers: dict[str, str], body: bytes
    ) -> list[Any]:
        rows: list[Any] = []
        while True:
            reply = self._documents.send("POST", "SqlQuery", key, None, headers, body)
            rows += orjson.loads(reply.body)["Documents"]
            continuation = reply.headers.get("x-ms-continuation")
            if not continuation:
                return rows
            headers["x-ms-continuation"] = continuation

    def pages(self, sql: str) -> Iterator[list[Any]]:
        """Streams a query over the whole container."""
        return self._cross_partition_pages(sql, [], None)

    def write(self, key: PartitionValue, operations: Sequence[Write]) -> None:
        """One operation is a point request and several are a transactional batch.

        Past the limits of a batch they go as several, in order, and only each of those is atomic. After a
        "timeout", "connection" or "unavailable" failure the write may have been applied.
        """
        self.write_encoded(key, list(encode(operations)))

    def write_encoded(self, key: PartitionValue, writes: list[EncodedWrite]) -> None:
        try:
            for batch in (
                BATCH.split(writes, lambda write: batch_size([write])) if len(writes) > 1 else [writes]
            ):
                if len(batch) == 1:
                    self._write_one(key, batch[0])
                elif batch:
                    self._send_batch(key, batch)
        except AzureError as error:
            raise failure_of(error) from error

    def _write_one(self, key: PartitionValue, write: EncodedWrite) -> None:
        method, headers = _POINT_WRITES[write.operation]
        if write.etag is not None:
            headers = headers | {"If-Match": write.etag}
        self._documents.send(method, write.operation, key, write.id, headers, write.body, write.repeatable)

    def _send_batch(
        self, key: PartitionValue, batch: list[EncodedWrite], headers: dict[str, str] = _NO_BODY
    ) -> list[dict[str, Any]]:
        body = b"[%b]" % b",".join([write.batch_entry() for write in batch])
        repeatable = all(write.repeatable for write in batch)
        reply = self._documents.send("POST", "Batch", key, None, _BATCH | headers, body, repeatable)
        results: list[dict[str, Any]] = orjson.loads(reply.body)
        statuses = [result["statusCode"] for result in results]
        failed = [(index, status) for index, status in enumerate(statuses) if status >= 400]
        if failed:
            index, status = min(failed, key=lambda failure: failure[1] == _FAILED_DEPENDENCY)
            operation = f"operation {index + 1} ({batch[index].operation}) of a batch of {len(batch)}"
            substatus = results[index].get("subStatusCode")
            raise failure_of_answer(status, substatus, f"Cosmos DB answered {status} to {operation}")
        return results

    def _cross_partition_pages(
        self, sql: str, parameters: list[dict[str, Any]], consistency: ConsistencyHeader
    ) -> Iterator[list[Any]]:
        """The SDK's query engine fetches the plan, fans out and merges."""
        try:
            results = self.sdk.query_items(
                sql,
                parameters=parameters,
                enable_cross_partition_query=True,
                max_item_count=_LARGEST_PAGE,
                # For each page. The engine nests two retry loops, whose waits would multiply.
                timeout=2 * self._timeout_s,
                request_options={"consistencyLevel": consistency},
            )
            for page in results.by_page():
                yield list(page)
        except AzureError as error:
            raise failure_of(error) from error


def _level(consistency: ConsistencyHeader) -> dict[str, str]:
    return {"x-ms-consistency-level": consistency} if consistency else {}
