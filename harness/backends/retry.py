"""Loading goes on through faults that may pass."""

import time
from collections.abc import Callable

from harness.errors import RequestFailed

_PATIENCE_S = 20
_LONGEST_PAUSE_S = 2


def with_retries(store: Callable[[], object]) -> None:
    """Repeat a write that is safe to repeat until it works, or has failed for too long."""
    deadline, pause_s = time.monotonic() + _PATIENCE_S, 0.05
    while True:
        try:
            store()
            return
        except RequestFailed as failure:
            if not failure.transient or time.monotonic() > deadline:
                raise
        time.sleep(pause_s)
        pause_s = min(pause_s * 2, _LONGEST_PAUSE_S)
