"""Python's collector of cycles searches new objects again and again while they pile up."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_SELDOM = 100_000  # new objects between two searches


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes many objects and keeps them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def collect_seldom() -> None:
    """For a process of our own, whose estimates and chunks of rows are many objects with few cycles."""
    gc.freeze()  # What is loaded so far stays for good, so it need not be searched.
    gc.set_threshold(_SELDOM)
