"""Runs the real command, as a user would."""

import json
import os
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from harness.cli import command

COMMAND = str(Path(sys.executable).with_name("nosql-harness"))
RUN_MODULE = (sys.executable, "-m", "harness.quick_start")
CASES = Path(__file__).with_name("cases")
QUICK = ("--scale", "0.1", "--duration", "1", "--rate", "100")


def harness(*arguments, cwd=None, env=None, code=0, timeout=240):
    done = subprocess.run(
        [COMMAND, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == code, done.stdout + done.stderr
    return done


def result_in(folder):
    return json.loads((Path(folder) / "result.json").read_text(encoding="utf-8"))


def printed(*arguments):
    """The output of a command that starts no run. It stays in this process, which saves a second."""
    done = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout
