"""The server's and the driver's errors, as the few kinds that the harness counts."""

import contextlib
import re
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

import cassandra
from cassandra import protocol
from cassandra.cluster import NoHostAvailable
from cassandra.connection import ConnectionException

from harness.backends.cassandra.settings import Service
from harness.errors import ErrorKind, RequestFailed, TargetFailed

Outcome = TypeVar("Outcome")

_TOO_LARGE = re.compile(
    r"too (large|big|long)|oversized|longer than maximum|larger than|exceeds", re.IGNORECASE
)
_RETRY_AFTER = re.compile(r"RetryAfterMs=(\d+)")
_UNSUPPORTED = re.compile(r"not (yet |currently )?supported|unsupported", re.IGNORECASE)
_GUARDRAIL = re.compile(r"Guardrail \w+ violated")
_PATIENCE_S = 120  # with a throttle, outside the measuring
_LONGEST_PAUSE_S = 10
_HOW_TO_GRANT: dict[Service, str] = {
    "keyspaces": "Allow cassandra:Create, Drop, Select and Modify in the IAM policy",
    "astra": "Use a token whose role may create, drop, select from and modify tables",
    "cosmos": "Use the account's read-write key",
}


class PermissionMissing(TargetFailed):
    """The login may not do this. That says nothing about the layout which asked."""


class TargetLimited(TargetFailed):
    """The target has a guardrail against this, or lacks a feature that Apache Cassandra has."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The target does not allow a request: {cause}. Lift that limit, or leave out the layouts that "
            "meet it with --layouts."
        )
        self.cause = cause


@contextlib.contextmanager
def translated(service: Service) -> Iterator[None]:
    """For calls of the driver's own session."""
    try:
        yield
    except (cassandra.DriverException, protocol.ErrorMessage, NoHostAvailable, ConnectionException) as error:
        raise failure(error, service) from None


def past_throttling(service: Service, attempt: Callable[[], Outcome]) -> Outcome:
    """For calls of the driver's own session that set a run up or end it, which a throttle must not stop."""
    deadline, pause_s = time.monotonic() + _PATIENCE_S, 0.25
    while True:
        try:
            with translated(service):
                return attempt()
        except RequestFailed as error:
            if error.kind != "throttled" or time.monotonic() > deadline:
                raise
            time.sleep(min(max(retry_after_s(error) or 0, pause_s), _LONGEST_PAUSE_S))
        pause_s *= 2


def causes_of(error: Exception) -> list[Exception]:
    """What went wrong at each node that was tried."""
    if isinstance(error, NoHostAvailable) and isinstance(error.errors, dict) and error.errors:
        return list(error.errors.values())
    return [error]


def failure(error: Exception, service: Service) -> TargetFailed:
    """It is a RequestFailed unless the cause is the target's own, and will not pass."""
    error = causes_of(error)[0]
    if isinstance(error, protocol.ErrorMessage):
        error = error.to_exception()
    kind, message = _kind(error, service), str(error)[:500]
    if is_unauthorized(error):
        fix = _HOW_TO_GRANT.get(service, "Grant the role CREATE, DROP, SELECT and MODIFY")
        return PermissionMissing(f"A permission is missing: {server_words(message)}. {fix}.")
    lacks_feature = service != "cassandra" and kind in ("rejected", "other") and _UNSUPPORTED.search(message)
    if lacks_feature or _GUARDRAIL.search(message):
        return TargetLimited(server_words(message))
    if kind == "throttled" and service == "cosmos":
        message = (
            f"{server_words(message)}. To give each table more RU/s, set throughput in the target's URL."
        )
    return RequestFailed(kind, message)


def is_unauthorized(error: Exception) -> bool:
    return isinstance(error, cassandra.Unauthorized | protocol.UnauthorizedErrorMessage)


def server_words(message: str) -> str:
    """An error's text without the code that the driver puts before it."""
    return message.partition('message="')[2].rstrip('.">') or message.rstrip(".")


def is_throttle(error: TargetFailed) -> bool:
    return isinstance(error, RequestFailed) and error.kind == "throttled"


def never_ran(error: TargetFailed, service: Service) -> bool:
    """Cosmos DB throttles a statement before it runs. Cassandra can report overload after a write began."""
    return service == "cosmos" and is_throttle(error)


def _kind(error: Exception, service: Service) -> ErrorKind:
    match error:
        case protocol.OverloadedErrorMessage():
            return "throttled"
        case cassandra.WriteTimeout(write_type=cassandra.WriteType.CAS):
            return "conflict"  # Conditional writes to one partition kept getting in each other's way.
        case cassandra.ReadTimeout() if cassandra.ConsistencyLevel.is_serial(error.consistency):
            return "conflict"  # Such a read takes its turn among them.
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
