"""Where results go, and how they come back."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from harness.analysis import result as results
from harness.analysis import sweep as sweeps
from harness.analysis.result import Result
from harness.errors import BadInput, TargetFailed

REPORT = "report.html"
_LOCK = ".running"


def open_result(place: str | os.PathLike[str]) -> Result:
    """Opens a saved result: a folder that `compare` wrote, or its `result.json`."""
    place = Path(place).expanduser()
    if (place / sweeps.FILE).exists():
        raise BadInput(f"{place} holds a sweep. Name one of its `at-...` folders, which each have a result.")
    return results.load(place)


def refuse_taken(folder: Path | None) -> None:
    """Tried before anything starts, since a run is too dear to lose for want of a folder."""
    names = (results.FILE, REPORT, sweeps.FILE) if folder else ()
    folder = folder or Path("results")
    try:
        for name in names:
            if (folder / name).exists():
                raise BadInput(f"{folder / name} exists, and would be overwritten. Choose another --out.")
        nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as trial:
            trial.write(b" ")
    except OSError as error:
        raise _unwritable(folder, error) from None


@contextmanager
def reserved(out: Path | None, name: str) -> Iterator[Path]:
    """`out`, or else a new folder in `results/`, for this run alone. It is removed if it stays empty."""
    wanted = out or Path("results") / f"{name}-{datetime.now():%Y%m%d-%H%M%S}"
    new_parents = [each for each in wanted.parents if not each.exists()]
    is_new = not (out and out.exists())
    try:
        folder = out or _new_folder(wanted)
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / _LOCK, blocking=False)
        lock.acquire()
    except Timeout:
        raise BadInput(f"Another run is saving its results in {wanted}. Choose another --out.") from None
    except OSError as error:
        raise _unwritable(wanted, error) from None
    try:
        refuse_taken(folder)
        yield folder
    finally:
        lock.release()
        with suppress(OSError):
            (folder / _LOCK).unlink(missing_ok=True)
            for each in [folder, *new_parents] if is_new else []:
                each.rmdir()


def _new_folder(first: Path) -> Path:
    """Making a folder fails if it exists, so runs that start together get one each."""
    first.parent.mkdir(parents=True, exist_ok=True)
    numbers, folder = count(1), first
    while True:
        with suppress(FileExistsError):
            folder.mkdir()
            return folder
        folder = first.with_name(f"{first.name}-{next(numbers)}")


def _unwritable(folder: Path, error: OSError) -> BadInput:
    return BadInput(f"{folder}: cannot be written ({error.strerror}). Make room, or choose another --out.")


def save_somewhere(folder: Path, save: Callable[[Path], object]) -> None:
    """If the folder has failed since the run began, the results go to a temporary one. That is an error."""
    try:
        folder.mkdir(parents=True, exist_ok=True)  # It may have been removed meanwhile.
        save(folder)
    except OSError as error:
        fault = f"{folder}: cannot be written ({error.strerror})."
        try:
            spare = Path(tempfile.mkdtemp(prefix="nosql-harness-result-"))
            save(spare)
        except OSError:
            raise TargetFailed(
                f"{fault} Nor can the temporary folder. Make room, and run it again."
            ) from None
        raise TargetFailed(
            f"{fault} The results are in {spare}. Make room, and move them from there."
        ) from None
