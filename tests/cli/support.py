"""A comparison in the background, to which things happen."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil

from tests.command import COMMAND
from tests.run.support import locusts

# Long enough to be disturbed while it measures.
SLOW = ("customers", "--layouts", "embedded,referenced", "--scale", "0.05", "--duration", "3", "--rate", "50")


def _default_signals():
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@contextmanager
def started(*arguments, cwd, env=None, prefix=()):
    with subprocess.Popen(
        [*prefix, COMMAND, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=_default_signals,
    ) as process:
        try:
            yield process
        finally:
            with suppress(psutil.Error):
                for child in psutil.Process(process.pid).children(recursive=True):
                    child.resume()  # A frozen one could not notice that its parent has gone.
            process.kill()


def wait_until(condition, process=None):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline and (process is None or process.poll() is None)
        time.sleep(0.05)


@contextmanager
def measuring(url, folder, *more, **options):
    """The command, once it has saved its first round in `folder / "out"`."""
    with started("compare", *SLOW, "--target", url, "--out", "out", *more, cwd=folder, **options) as process:
        wait_until((folder / "out" / "result.json").exists, process)
        yield process


def master_of(process):
    [master] = locusts("master", psutil.Process(process.pid))
    return master


def ends(process, code):
    output, errors = process.communicate(timeout=120)
    assert process.returncode == code and "Traceback" not in errors, output + errors
    return output, errors
