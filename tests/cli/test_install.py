"""Installed as a user would, outside the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.command import QUICK, result_in

ROOT = Path(__file__).parents[2]


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, timeout=280)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_the_main_job_runs(way, tmp_path):
    uv, package = find_uv_bin(), f"git+{ROOT.as_uri()}"
    if way == "wheel":
        run(uv, "build", "--wheel", "--out-dir", tmp_path, ROOT, cwd=tmp_path)
        [package] = tmp_path.glob("*.whl")
    run(uv, "venv", "--python", sys.executable, "venv", cwd=tmp_path)
    run(uv, "pip", "install", "--python", "venv", package, cwd=tmp_path)
    command = tmp_path / "venv" / "bin" / "nosql-harness"

    run(
        command,
        "compare",
        "customers",
        "--layouts",
        "embedded,referenced",
        *QUICK,
        "--out",
        ".",
        cwd=tmp_path,
    )
    assert result_in(tmp_path)["verdict"]["winner"] == "embedded"
    assert "Wrote" in run(command, "init", cwd=tmp_path)
    [bundled] = tmp_path.glob("venv/lib/*/site-packages/harness/bundled")
    assert (bundled / "locustfiles" / "customers.py").is_file()
    assert list(bundled.glob("grafana/**/*.json"))
