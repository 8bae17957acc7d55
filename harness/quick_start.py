"""`python -m harness.quick_start MODULE` runs a module as `python -m MODULE` does, with less overhead."""

import atexit
import gc
import runpy
import sys
from functools import cache
from importlib import metadata

from harness.garbage import collect_seldom

if __name__ == "__main__":
    collect_seldom()
    atexit.register(gc.freeze)  # Or else Python would search all that is loaded several times as it ends.
    # For each module that it patches, gevent reads every installed package's list of plugins twice.
    metadata.entry_points = cache(metadata.entry_points)  # type: ignore[assignment]
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
