"""The SDK's errors as the harness's."""

import re

from azure.core.exceptions import (
    AzureError,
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
from harness.errors import ErrorKind, RequestFailed
from harness.meter import current_meter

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
_REPLICA_BEHIND = 1002  # the substatus of a 404 from a replica that has not caught up with the session


def kind_of(status: int) -> ErrorKind:
    return _KINDS.get(status, "unavailable" if status >= 500 else "rejected")


def failure_of(error: AzureError) -> RequestFailed:
    if isinstance(error, CosmosClientTimeoutError):
        last = error.inner_exception
        if isinstance(last, AzureError):
            return failure_of(last)
        return RequestFailed("timeout", "Cosmos DB did not finish the query in time")
    if isinstance(error, CosmosHttpResponseError | CosmosBatchOperationError):
        status = error.status_code or 0
        if status == 429:  # the transport counted a wait that the SDK, giving up, did not make
            current_meter.get().throttle_wait_s -= retry_after_s(error.headers)
        kind = "unavailable" if (status, error.sub_status) == (404, _REPLICA_BEHIND) else kind_of(status)
        return RequestFailed(kind, f"Cosmos DB answered {status}: {_gist(error.http_error_message)}")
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
