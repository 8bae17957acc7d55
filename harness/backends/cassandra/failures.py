"""The server's and the driver's errors, as the few kinds that the harness counts."""

import contextlib
import re
from collections.abc import Iterator

import cassandra
from cassandra import protocol
from cassandra.cluster import NoHostAvailable
from cassandra.connection import ConnectionException

from harness.backends.cassandra.settings import Service
from harness.errors import ErrorKind, RequestFailed

_TOO_LARGE = re.compile(
    r"too (large|big|long)|oversized|longer than maximum|larger than|exceeds", re.IGNORECASE
)
_RETRY_AFTER = re.compile(r"RetryAfterMs=(\d+)")


@contextlib.contextmanager
def translated(service: Service) -> Iterator[None]:
    """For calls of the driver's own session."""
    try:
        yield
    except (cassandra.DriverException, protocol.ErrorMessage, NoHostAvailable, ConnectionException) as error:
        raise failure(error, service) from None


def causes_of(error: Exception) -> list[Exception]:
    """What went wrong at each node that was tried."""
    if isinstance(error, NoHostAvailable) and isinstance(error.errors, dict) and error.errors:
        return list(error.errors.values())
    return [error]


def failure(error: Exception, service: Service) -> RequestFailed:
    error = causes_of(error)[0]
    if isinstance(error, protocol.ErrorMessage):
        error = error.to_exception()
    return RequestFailed(_kind(error, service), str(error)[:500])


def _kind(error: Exception, service: Service) -> ErrorKind:
    match error:
        case protocol.OverloadedErrorMessage():
            return "throttled"
        case cassandra.Timeout():
            # Amazon Keyspaces reports a lack of capacity as a read or write timeout.
            return "throttled" if service == "keyspaces" else "timeout"
        case cassandra.OperationTimedOut():
            return "timeout"
        case cassandra.Unavailable() | protocol.IsBootstrappingErrorMessage():
            return "unavailable"
        case NoHostAvailable() | ConnectionException() | OSError():
            return "connection"
        case cassandra.ReadFailure() if "TOMBSTONES" in str(error):
            return "tombstones"
        case cassandra.AlreadyExists():
            return "conflict"
        case _ if _TOO_LARGE.search(str(error)):
            return "too_large"
        case cassandra.RequestValidationException() | protocol.RequestValidationException():
            return "rejected"
    return "other"


def retry_after_s(error: RequestFailed) -> float | None:
    """The wait that Cosmos DB asks for when it throttles."""
    asked = _RETRY_AFTER.search(str(error))
    return int(asked[1]) / 1000 if asked else None
