"""Whatever happens to a run, what it has measured is kept, and its data is removed."""

import shlex
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness.run import launch
from tests.cli.support import ends, master_of, measuring, started, wait_until
from tests.command import COMMAND, harness, result_in

SMALL = (
    "customers",
    "--layouts",
    "embedded,referenced",
    "--scale",
    "0.02",
    "--duration",
    "0.3",
    "--rate",
    "300",
)


def assert_kept(url, folder, why):
    result = result_in(folder / "out")
    assert why in result["aborted"] and result["verdict"]["winner"] is None
    assert result["settings"]["rounds"] > 0 and result["layouts"]["embedded"]["mix"]["operations"] > 0
    wait_until(lambda: result["settings"]["run"] not in {owned.run for owned in launch.leftovers(url)})
    assert "The run was aborted" in " ".join(harness("report", folder / "out").stdout.split())


def test_runs_that_start_together_each_get_a_folder(cosmos_url, tmp_path):
    with ExitStack() as stack:
        runs = [
            stack.enter_context(started("compare", *SMALL, "--target", cosmos_url, cwd=tmp_path))
            for _ in range(3)
        ]
        for run in runs:
            ends(run, 0)
    assert len({result_in(folder)["settings"]["run"] for folder in (tmp_path / "results").iterdir()}) == 3


def test_a_second_run_does_not_take_a_folder_that_is_in_use(cosmos_url, tmp_path):
    with started("compare", *SMALL, "--target", cosmos_url, "--out", "out", cwd=tmp_path) as first:
        assert first.stderr.readline() == "connect ...\n"
        first.send_signal(signal.SIGSTOP)
        refusal = harness(
            "compare", *SMALL, "--target", cosmos_url, "--out", "out", cwd=tmp_path, code=2
        ).stderr
        first.send_signal(signal.SIGCONT)
        assert "Another run is saving its results in out" in refusal
        ends(first, 0)


def test_a_hangup(cosmos_url, tmp_path):
    with measuring(cosmos_url, tmp_path) as run:
        run.stdout.close()
        run.stderr.close()
        run.send_signal(signal.SIGHUP)
        assert run.wait(60) == 3
    assert_kept(cosmos_url, tmp_path, "SIGHUP")


def test_a_killed_master(cosmos_url, tmp_path):
    with measuring(cosmos_url, tmp_path) as run:
        master_of(run).kill()
        ends(run, 3)
    assert_kept(cosmos_url, tmp_path, "killed by signal 9")


def test_a_frozen_master(cosmos_url, tmp_path):
    with measuring(cosmos_url, tmp_path) as run:
        master_of(run).suspend()
        ends(run, 3)
    assert_kept(cosmos_url, tmp_path, "no sign of life")


def test_a_killed_command(cosmos_url, tmp_path):
    with measuring(cosmos_url, tmp_path) as run:
        run.kill()
    assert_kept(cosmos_url, tmp_path, "had not finished")


@pytest.mark.parametrize("pipe", ["| head -1", "2>&1 | head -1"])
def test_a_reader_that_goes_away(pipe, cosmos_url, tmp_path):
    line = shlex.join([COMMAND, "compare", *SMALL, "--target", cosmos_url, "--out", "out"])
    done = subprocess.run(
        ["bash", "-c", f"set -o pipefail; {line} {pipe}"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    assert result_in(tmp_path / "out")["verdict"]["winner"] == "embedded"


def test_inputs_that_go_during_the_run(cosmos_url, tmp_path):
    (tmp_path / "prices.yaml").write_text("regions: 3")
    with measuring(cosmos_url, tmp_path, "--prices", "prices.yaml") as run:
        (tmp_path / "prices.yaml").rename(tmp_path / "other.yaml")
        ends(run, 0)
    assert result_in(tmp_path / "out")["layouts"]["embedded"]["design"]["forecast"]["money"]["regions"] == 3


def test_a_full_disk_still_shows_the_verdict_and_saves_it_elsewhere(cosmos_url, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "spare").mkdir()
    on_a_tiny_disk = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=16k tiny out && exec "$@"', "sh"]
    arguments = ("compare", *SMALL, "--target", cosmos_url, "--out", "out")
    with started(
        *arguments, cwd=tmp_path, prefix=on_a_tiny_disk, env={"TMPDIR": str(tmp_path / "spare")}
    ) as run:
        output, errors = ends(run, 3)
    [spare] = (tmp_path / "spare").iterdir()
    assert "embedded wins" in output
    assert f"out: cannot be written (No space left on device). The results are in {spare}." in errors
    assert result_in(spare)["verdict"]["winner"] == "embedded"


def test_output_that_cannot_be_written_is_an_error():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([COMMAND, "schema"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (3, 1) and "No space left" in done.stderr


@pytest.mark.parametrize("closed", [">&-", "2>&-"])
def test_a_stream_that_is_closed_from_the_start(closed):
    assert subprocess.run(f"{shlex.quote(COMMAND)} explain customers {closed}", shell=True).returncode == 0
