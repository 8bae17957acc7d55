"""Tells whether the run that made some data is still going, so that `clean` can spare it.

On its own machine a run holds a lock, which ends with its process however that ends. For other machines it
renews a time in its mark on the target. Another machine may go on with a load that was made here, so a mark
that was renewed after this machine last used the run counts too.
"""

import threading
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
_NOTE_EVERY_S = 2
_CLOCKS_APART_S = 10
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
            ended = threading.Event()
            stack.callback(ended.set)
            threading.Thread(target=_keep_note_fresh, args=(run, ended), daemon=True).start()
        yield


def _keep_note_fresh(run: str, ended: threading.Event) -> None:
    """The note's time then tells when this machine last used the run, even after `kill -9`."""
    with suppress(OSError):
        while not ended.wait(_NOTE_EVERY_S):
            _note(run).touch()


def renew_marks(database: Database, run: str) -> None:
    """The body of a greenlet."""
    while True:
        with suppress(HarnessError):
            ours = [owned for owned in database.owned() if owned.run == run]
            if ours and time.time() - max(owned.seen_at or 0 for owned in ours) > RENEW_EVERY_S / 4:
                database.touch(ours[0])
        time.sleep(RENEW_EVERY_S)


def live_runs(owned: list[Owned]) -> set[str]:
    return {each.run for each in owned if _is_live(each)}


def _is_live(owned: Owned) -> bool:
    renewed_at = owned.seen_at or 0
    is_fresh = time.time() - renewed_at < LIVE_FOR_S
    if place_of(owned.run) is None:
        return is_fresh
    since_by_another = renewed_at > _note(owned.run).stat().st_mtime + _CLOCKS_APART_S
    return _is_locked(owned.run) or (is_fresh and since_by_another)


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
