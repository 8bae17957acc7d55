"""Runs on real nodes."""

import os
import signal

import psutil
import pytest

from harness.analysis.result import load
from tests.cli.support import ends, started, wait_until
from tests.command import CASES, QUICK, harness, result_in

QUEUE = CASES / "cassandra" / "shallow-queue.yaml"


@pytest.fixture(scope="module")
def queue(tmp_path_factory):
    folder = tmp_path_factory.mktemp("queue")
    (folder / "temp").mkdir()
    env = {"TMPDIR": str(folder / "temp")}
    done = harness("compare", QUEUE, "--target", "cassandra", "--duration", 2, "--out", folder, env=env)
    assert not list((folder / "temp").iterdir())
    return load(folder), " ".join(done.stdout.split())


def test_the_default_is_three_nodes_and_a_verdict_on_their_work(queue):
    result, shown = queue
    assert (result.target.nodes, result.verdict.basis, result.verdict.winner) == (3, "cost", "short_grace")
    assert result.verdict.comparison("long_grace", "short_grace").server_cpu.low > 3
    assert [layout.deployment.nodes for layout in result.layouts.values()] == [3, 3]
    assert "needs 3 nodes" in shown and "A month on Amazon Keyspaces" in shown
    assert "modelled_work" not in [warning.kind for warning in result.warnings]


def test_every_pattern_has_its_cpu_time_with_an_interval(queue):
    for layout in queue[0].layouts.values():
        for figures in (*layout.patterns.values(), layout.mix):
            low, high = figures.server_cpu_interval_ms
            assert 0 < low < figures.server_cpu_ms < high


def test_tables_are_aged_and_lie_in_several_sstables(queue):
    result, _ = queue
    long, short = (layout.tables["chores"] for layout in result.layouts.values())
    assert (long.aged_with, short.aged_with) == (pytest.approx(17_280, rel=0.01), pytest.approx(72, abs=2))
    assert 8000 < long.tombstones_per_read < 11_000 and short.tombstones_per_read < 200
    assert long.rows_per_read == 5 and long.sstables >= 2
    assert long.disk_bytes > short.disk_bytes > 3 * 800 * 50
    assert long.largest_partition_bytes > short.largest_partition_bytes > 400 * 100
    assert not any(layout.check.mismatches for layout in result.layouts.values())


def test_the_report_shows_the_nodes_and_what_they_saw(queue):
    page = (queue[0].folder / "report.html").read_text()
    for heading in ("Nodes of your own", "What the nodes saw", "Server CPU by pattern"):
        assert heading in page
    assert "server_cpu_interval_ms_low" in harness("report", queue[0].folder, "--format", "csv").stdout


def test_on_another_cluster_the_work_is_said_to_be_modelled(cassandra_url, tmp_path):
    study = CASES / "cassandra" / "one-partition.yaml"
    done = harness("compare", study, "--target", cassandra_url, *QUICK, "--out", tmp_path, code=1)
    result = result_in(tmp_path)
    assert (result["verdict"]["winner"], result["verdict"]["basis"]) == (None, "cost")
    assert "are modelled" in " ".join(done.stdout.split())
    layout = result["layouts"]["one_partition"]
    assert layout["mix"]["server_cpu_ms"] is None and layout["mix"]["projected_cpu_ms"] > 0
    assert 40 <= layout["tables"]["public"]["rows_per_read"] <= 50
    assert layout["tables"]["public"]["sstables"] is None


def test_a_node_that_dies_ends_the_run_and_the_finished_rounds_are_kept(tmp_path):
    options = (
        "--layouts",
        "embedded,referenced",
        "--scale",
        0.05,
        "--duration",
        2,
        "--rate",
        50,
        "--nodes",
        2,
    )
    arguments = ("compare", "customers", "--target", "cassandra", *options, "--out", "out")
    with started(*arguments, cwd=tmp_path) as run:
        wait_until((tmp_path / "out" / "result.json").exists, run)
        nodes = [each for each in psutil.Process(run.pid).children(recursive=True) if each.name() == "java"]
        os.kill(nodes[1].pid, signal.SIGKILL)
        output, _ = ends(run, 3)
    assert len(nodes) == 2 and not any(node.is_running() for node in nodes)
    result = result_in(tmp_path / "out")
    assert "The local Cassandra on 127.0.0." in result["aborted"] and "killed" in result["aborted"]
    assert result["settings"]["rounds"] > 0 and result["layouts"]["embedded"]["mix"]["operations"] > 0
    assert (result["target"]["nodes"], result["verdict"]["winner"]) == (2, None)
    assert "Not removed" not in output


def test_serve_ends_when_its_node_does(tmp_path):
    with started("serve", "cassandra", "--nodes", 1, cwd=tmp_path) as server:
        assert server.stdout.readline().startswith("cassandra://127.0.0.1:")
        [node] = [
            each for each in psutil.Process(server.pid).children(recursive=True) if each.name() == "java"
        ]
        node.kill()
        assert "The local Cassandra on 127.0.0.1 stopped" in ends(server, 3)[1]


def test_the_cpu_rounds_stop_halfway_where_the_gap_is_plain(tmp_path):
    """One layout steps over 200 times the tombstones of the other, so no further round could change that."""
    done = harness("compare", QUEUE, "--target", "cassandra", "--nodes", 1, "--out", tmp_path)
    result = load(tmp_path)
    assert (result.verdict.winner, result.servers.rounds) == ("short_grace", 10)
    assert "stopped once the verdict was known" in " ".join(done.stdout.split())
