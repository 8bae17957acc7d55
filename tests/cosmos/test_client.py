"""The client needs a gevent-patched process, so each file in patched/ runs in a pytest of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CASES = sorted(Path(__file__).with_name("patched").glob("*_cases.py"))
PATCHED_PYTEST = (
    "from gevent import monkey; monkey.patch_all(); import pytest; raise SystemExit(pytest.main())"
)


@pytest.mark.parametrize("cases", CASES, ids=lambda path: path.stem)
def test_in_a_patched_process(cases):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("COSMOS_")}
    command = [sys.executable, "-c", PATCHED_PYTEST, "-q", "-p", "no:cacheprovider", cases]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "skipped" not in result.stdout
