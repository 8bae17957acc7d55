"""The SDK's errors as the harness's."""

import re
import time
from collections.abc import Callable
from typing import TypeVar

from azure.core.exceptions import (
    AzureError,
    ClientAuthenticationError,
    ServiceRequestError,
    ServiceResponseError,
    ServiceResponseTimeoutError,
)
from azure.cosmos.exceptions import (
    CosmosBatchOperationError,
    CosmosClientTimeoutError,
    CosmosHttpResponseError,
)

from harness.backends.cosmos.transport import retry_after_s
from harness.errors import ErrorKind, RequestFailed, TargetFailed
from harness.meter import current_meter

Answer = TypeVar("Answer")

_KINDS: dict[int, ErrorKind] = {
    404: "not_found",
    408: "timeout",
    409: "conflict",
    410: "unavailable",  # the partition moved
    412: "conflict",
    413: "too_large",
    429: "throttled",
    449: "unavailable",  # concurrent writes to one item; safe to send again
}
_KINDS_BY_SUBSTATUS: dict[tuple[int, int | None], ErrorKind] = {
    (403, 3): "unavailable",  # the write region has moved
    (403, 1008): "unavailable",  # the region has been removed
    (403, 1014): "too_large",  # the logical partition is full
    (404, 1002): "unavailable",  # the replica has not caught up with the session
}
_NO_CAPACITY = 503, 1007
_THROUGHPUT_LIMIT = re.compile(r"total throughput limit of (\d+) RU.*?total throughput to (\d+) RU")
_PAUSES_S = (0.2, 1.0)


class AccessRefused(TargetFailed):
    """The credentials, the account's settings or a quota forbid the request, under any layout."""


class NoCapacity(TargetFailed):
    """There is no physical partition for another container. That is how the classic emulator fills up."""


class OverThroughputLimit(TargetFailed):
    def __init__(self, limit: int, total: int) -> None:
        super().__init__(
            f"The account is limited to {limit:,} RU/s in total, and the run would take it to {total:,}. "
            "Raise the limit (in the portal, under Account Throughput)."
        )
        self.limit = limit
        self.total = total


def kind_of(status: int, substatus: int | None = None) -> ErrorKind:
    usual = _KINDS.get(status, "unavailable" if status >= 500 else "rejected")
    return _KINDS_BY_SUBSTATUS.get((status, substatus), usual)


def failure_of_answer(status: int, substatus: int | None, answer: str) -> TargetFailed:
    """`answer` says what the service said. Only a RequestFailed can be a layout's fault."""
    kind = kind_of(status, substatus)
    if kind != "rejected":
        return RequestFailed(kind, answer)
    limit = _THROUGHPUT_LIMIT.search(answer)
    if limit:
        return OverThroughputLimit(int(limit[1]), int(limit[2]))
    fix = _fix_for(status, substatus, answer)
    return AccessRefused(f"{fix} {answer}") if fix else RequestFailed(kind, answer)


def _fix_for(status: int, substatus: int | None, answer: str) -> str | None:
    if status == 400 and "when service is configured with consistency level" in answer:
        return "A request can only weaken the account's consistency: raise that, or lower the pattern's."
    if status == 401:
        return (
            "The account refused the credentials, as it does a read-only key for a write. "
            "Set COSMOS_KEY to a current read-write key, or with auth=entra sign in again."
        )
    if status != 403:
        return None
    if "Request originated from" in answer:
        return "The account's firewall blocks this machine. Allow it under Networking, in the portal."
    if substatus in (5300, 5301, 5302) or "RBAC" in answer:
        return (
            "The Entra ID identity lacks a permission. Give it the role Cosmos DB Built-in Data Contributor, "
            "and have an administrator create the containers."
        )
    if "is not allowed through Azure Cosmos DB endpoint" in answer:
        return (
            "The account does not let keys create or drop containers. Have them made as "
            "`nosql-harness explain STUDY --ddl` prints them, and add ?containers=existing."
        )
    return (
        "The account forbids the request. Check its firewall, your permissions and its quotas; "
        "`nosql-harness clean --target URL` removes what earlier runs have left."
    )


def is_transient(failure: TargetFailed) -> bool:
    return isinstance(failure, RequestFailed) and failure.transient


def with_few_retries(attempt: Callable[[], Answer]) -> Answer:
    """For requests about databases and containers, which the SDK does not repeat. Raises the SDK's errors."""
    for pause_s in _PAUSES_S:
        try:
            return attempt()
        except AzureError as error:
            if not is_transient(failure_of(error)):
                raise
        time.sleep(pause_s)
    return attempt()


def failure_of_creating(error: AzureError) -> TargetFailed:
    if isinstance(error, CosmosHttpResponseError):
        # The gateway does not always pass the substatus on.
        in_demand = error.status_code == 503 and "high demand" in str(error)
        if in_demand or (error.status_code, error.sub_status) == _NO_CAPACITY:
            return NoCapacity(str(failure_of(error)))
    return failure_of(error)


def failure_of(error: AzureError) -> TargetFailed:
    if isinstance(error, CosmosClientTimeoutError):
        last = error.inner_exception
        if isinstance(last, AzureError):
            return failure_of(last)
        return RequestFailed("timeout", "Cosmos DB did not finish the query in time")
    if isinstance(error, CosmosHttpResponseError | CosmosBatchOperationError):
        status = error.status_code or 0
        if status == 429:  # the transport counted a wait that the SDK, giving up, did not make
            current_meter.get().throttle_wait_s -= retry_after_s(error.headers)
        answer = f"Cosmos DB answered {status}: {_gist(error.http_error_message)}"
        return failure_of_answer(status, error.sub_status, answer)
    if isinstance(error, ClientAuthenticationError):
        return AccessRefused("Entra ID gave no token. Sign in with `az login`, or set up a managed identity.")
    if isinstance(error, ServiceResponseTimeoutError):
        return RequestFailed("timeout", f"Cosmos DB gave {error.message}")
    if isinstance(error, ServiceRequestError):
        return RequestFailed("connection", f"Cannot connect to Cosmos DB: {error.message}")
    if isinstance(error, ServiceResponseError):
        return RequestFailed("connection", f"Cosmos DB did not answer: {error.message}")
    return RequestFailed("other", f"The request to Cosmos DB failed: {_gist(error.message)}")


def _gist(message: str | None) -> str:
    """The service follows its reason with kilobytes of diagnostics."""
    reason = (message or "").partition("ActivityId")[0]
    return re.sub(r"\s+", " ", reason).strip()[:400]
