"""`python -m harness.quick_start MODULE` runs a module as `python -m MODULE` does, with less overhead."""

import atexit
import gc
import os
import sys

from harness.garbage import collect_seldom


def lower_overhead() -> None:
    """For a process of our own, before it imports NumPy."""
    collect_seldom()
    atexit.register(gc.freeze)  # Or else Python would search all that is left for garbage as it ends.
    # OpenBLAS starts a thread for each core. They spin, and our vectors are too short to need them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


if __name__ == "__main__":
    import runpy
    from functools import cache
    from importlib import metadata

    lower_overhead()
    # For each module that it patches, gevent reads every installed package's list of plugins twice.
    metadata.entry_points = cache(metadata.entry_points)  # type: ignore[assignment]
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
