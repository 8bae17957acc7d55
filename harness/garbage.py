"""Python's collector of cycles searches new objects again and again while they pile up."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_SELDOM = 100_000  # new objects between two searches
# Python's arguments in place of `-m`, so that the module's imports are not searched again and again either.
RUN_MODULE = [
    "-P",  # or else files in whichever directory it changes to could stand in for modules
    "-c",
    f"import gc, runpy, sys; gc.set_threshold({_SELDOM}); del sys.argv[0]; "
    "runpy.run_module(sys.argv[0], run_name='__main__', alter_sys=True)",
]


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
