"""Output whose reader may go away. A run is too dear to be lost to `| head`, or to a closed terminal."""

import errno
import io
import os
import sys
from pathlib import Path
from typing import Any, TextIO

_READER_GONE = (errno.EPIPE, errno.EIO)


class _Outlet(io.FileIO):
    """It drops what it cannot write, and remembers why."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            self.failure = error
            return len(data)


def guard_output() -> None:
    sys.stdout, sys.stderr = _guarded(sys.stdout), _guarded(sys.stderr)


def _guarded(stream: TextIO | None) -> TextIO:
    if stream is None:  # It was closed before the command began.
        return Path(os.devnull).open("w", encoding="utf-8")
    buffer = io.BufferedWriter(_Outlet(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=True)


def output_failure() -> OSError | None:
    """Why some of standard output was lost against its reader's will, as to a full disk."""
    sys.stdout.flush()
    failure: OSError | None = getattr(getattr(sys.stdout.buffer, "raw", None), "failure", None)
    return failure if failure and failure.errno not in _READER_GONE else None
