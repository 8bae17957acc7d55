"""How the processes of a run are started.

Locust reads options from files in the working and home directories and from LOCUST_* variables, and has no
switch against that. So it starts with both directories set to `home/`, and gets the real ones back once it
has parsed its options.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import IO

SILENCE_S = 20  # without a heartbeat, after which a worker counts as dead

_HOME = Path(__file__).with_name("home")
_HOME_VARIABLE = "USERPROFILE" if os.name == "nt" else "HOME"
_HANDOVER = "NOSQL_HARNESS_HANDOVER"
_LOCUST = ["locust", "-f", "locustfile.py", "--headless", "--only-summary", "--loglevel=WARNING"]
# By itself glibc keeps freed blocks of up to 32 MB, so the passing arrays of a large dataset would stay.
_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": "2000000", "MALLOC_TRIM_THRESHOLD_": "8000000"}

ADMIN = ["gevent.monkey", "--module", "harness.run.admin"]


def master(host: str, port: int) -> list[str]:
    return [*_LOCUST, "--master", f"--master-bind-host={host}", f"--master-bind-port={port}"]


def worker(host: str, port: int) -> list[str]:
    return [*_LOCUST, "--worker", f"--master-host={host}", f"--master-port={port}"]


def start(
    module: list[str], *, stdout: int, stderr: IO[bytes] | None = None, started_by: str | None = None
) -> "subprocess.Popen[bytes]":
    """The child's input is its lifeline: it ends when that closes. Ctrl-C reaches only its parent."""
    handover = {"cwd": str(Path.cwd()), "home": os.environ.get(_HOME_VARIABLE), "started_by": started_by}
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("LOCUST_")}
    environment = _ALLOCATOR | inherited
    environment |= {
        _HANDOVER: json.dumps(handover),
        _HOME_VARIABLE: str(_HOME),
        "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
    }
    return subprocess.Popen(
        # Without -P, files in whichever directory it changes to could stand in for modules.
        [sys.executable, "-P", "-m", "harness.quick_start", *module],
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=stderr,
        cwd=_HOME,
        env=environment,
        start_new_session=True,
    )


def settle() -> str | None:
    """In the child: takes back the parent's directories. Returns the run that started it, if one did."""
    handover = json.loads(os.environ.pop(_HANDOVER))
    os.chdir(handover["cwd"])
    del os.environ[_HOME_VARIABLE]
    if handover["home"] is not None:
        os.environ[_HOME_VARIABLE] = handover["home"]
    started_by: str | None = handover["started_by"]
    return started_by


def ending(code: int) -> str:
    return f"was killed by signal {-code}" if code < 0 else f"ended with exit code {code}"
