"""Runs `agreement.py` in a process of its own, since it patches the standard library for gevent."""

import json
import subprocess
from pathlib import Path

from tests.command import RUN_MODULE


def agreement(url, *arguments):
    command = [*RUN_MODULE, "tests.plan.agreement", url, *map(str, arguments)]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=280)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
