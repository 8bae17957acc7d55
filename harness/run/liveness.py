"""Tells whether the run that made some data is still going, so that `clean` can spare it.

On its own machine a run holds a lock, which ends with its process however that ends. For other machines it
renews a time in its mark on the target.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_state_path

from harness.backends.base import Database
from harness.errors import HarnessError
from harness.target import Owned

RENEW_EVERY_S = 60
LIVE_FOR_S = 5 * 60  # after a renewal: some may fail, and the machines' clocks may differ
_REMEMBERED_S = 30 * 86_400


@contextmanager
def going(run: str, place: str) -> Iterator[None]:
    """For as long as a process on this machine uses the run's data on the target at `place`."""
    with ExitStack() as stack:
        with suppress(OSError):  # With no folder to write to, the run passes for one of another machine.
            _folder().mkdir(parents=True, exist_ok=True)
            stack.enter_context(_lock(run))
            _note(run).write_text(place, encoding="utf-8")
            _forget_old_runs()
        yield


def renew_marks(database: Database, run: str) -> None:
    """The body of a greenlet."""
    while True:
        time.sleep(RENEW_EVERY_S)
        with suppress(HarnessError):
            for owned in database.owned():
                if owned.run == run:
                    database.touch(owned)
                    break


def live_runs(owned: list[Owned]) -> set[str]:
    live = set()
    for each in owned:
        if place_of(each.run) is not None:
            is_live = _is_locked(each.run)
        else:
            is_live = each.seen_at is not None and time.time() - each.seen_at < LIVE_FOR_S
        if is_live:
            live.add(each.run)
    return live


def place_of(run: str) -> str | None:
    """The target of a run that was started on this machine."""
    if not run.isalnum():  # It comes from the target or the user, and must not lead out of the folder.
        return None
    try:
        return _note(run).read_text(encoding="utf-8")
    except OSError:
        return None


def _is_locked(run: str) -> bool:
    try:
        with _lock(run):
            return False
    except Timeout:
        return True


def _forget_old_runs() -> None:
    for note in _folder().glob("*.txt"):
        if time.time() - note.stat().st_mtime > _REMEMBERED_S and not _is_locked(note.stem):
            note.unlink()
            note.with_suffix(".lock").unlink(missing_ok=True)


def _folder() -> Path:
    return user_state_path("nosql-harness") / "runs"


def _note(run: str) -> Path:
    return _folder() / f"{run}.txt"


def _lock(run: str) -> FileLock:
    return FileLock(_note(run).with_suffix(".lock"), blocking=False, thread_local=False)
