"""The failures that a user is told about, each with its exit code."""

from pathlib import Path
from typing import Literal


class HarnessError(Exception):
    """A failure whose message says all that the user needs: the place, the fault and the fix."""

    exit_code = 3


class BadInput(HarnessError):
    """A study, an option or a setting is wrong."""

    exit_code = 2


class TargetFailed(HarnessError):
    """The target could not be started or reached, or the run was aborted."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or another signal ended the call, which has cleaned up and saved what it had measured."""

    exit_code = 3

    def __init__(self, message: str, folder: Path | None = None) -> None:
        super().__init__(message)
        self.folder = folder  # where that is, if anything was saved


# Few and fixed, because they become metric labels.
ErrorKind = Literal[
    "throttled",
    "timeout",
    "unavailable",
    "connection",
    "too_large",
    "tombstones",
    "conflict",
    "not_found",
    "rejected",
    "other",
]


class RequestFailed(TargetFailed):
    """One request failed, after the retries that were safe."""

    def __init__(self, kind: ErrorKind, message: str) -> None:
        super().__init__(message)
        self.kind = kind

    @property
    def transient(self) -> bool:
        return self.kind in ("throttled", "timeout", "unavailable", "connection")
