"""For what must not stop at a fault that may pass: loading, checking, and finishing a move of a row."""

import time
from collections.abc import Callable
from typing import TypeVar

from harness.errors import RequestFailed

Answer = TypeVar("Answer")

_GIVE_UP_S = 20
_LONGEST_PAUSE_S = 2


def with_retries(attempt: Callable[[], Answer]) -> Answer:
    """Repeats what is safe to repeat until it works, or has failed for too long."""
    deadline, pause_s = time.monotonic() + _GIVE_UP_S, 0.05
    while True:
        try:
            return attempt()
        except RequestFailed as failure:
            if not failure.transient or time.monotonic() > deadline:
                raise
        time.sleep(pause_s)
        pause_s = min(pause_s * 2, _LONGEST_PAUSE_S)
