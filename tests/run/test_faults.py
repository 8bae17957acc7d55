import re
import signal
import subprocess
import sys

import psutil
import pytest

from harness.errors import TargetFailed
from harness.run import launch
from harness.run.measurement import Measurement
from tests.run.support import NOTES, job, locusts, once, quiet


def assert_only_whole_rounds(result):
    assert 0 < result.settings.rounds < result.settings.planned_rounds
    for name in ("get_note", "add_note"):
        usages = [layout.patterns[name] for layout in result.layouts.values()]
        assert {len(usage.rounds) for usage in usages} == {result.settings.rounds}
        assert len({usage.operations + usage.never_started for usage in usages}) == 1


def test_a_dead_worker_is_reported_and_ends_the_run(simulator):
    killed = []

    def kill():
        killed.append(locusts("worker")[0])
        killed[0].kill()

    result = launch.run(job(simulator.url, processes=2, rate=200, duration_s=2), once(kill, "measure", 2))
    (dead,) = result.dead_workers
    assert f"process {killed[0].pid} " in dead
    assert dead in result.aborted
    assert_only_whole_rounds(result)
    assert simulator.leftovers() == []


def test_the_data_of_a_dead_master_is_removed(simulator):
    workers = []

    def kill():
        workers.extend(locusts("worker"))
        locusts("master")[0].kill()

    with pytest.raises(TargetFailed, match="killed by signal 9"):
        launch.run(job(simulator.url), once(kill, "check"))
    assert simulator.leftovers() == []
    assert_ended(workers)


def test_the_charge_cap_stops_a_load_on_all_workers(simulator):
    result = launch.run(job(simulator.url, NOTES.replace("120", "5000"), processes=2, charge_cap=3000), quiet)
    assert "charge cap of 3,000" in result.aborted
    assert result.charge == pytest.approx(simulator.counts()["charge"], abs=0.01)
    # It ends when one worker has too little of its half left for another row.
    assert 1450 <= result.charge <= 3000
    assert simulator.leftovers() == []


@pytest.mark.parametrize(("cap", "last_stage"), [(1200, "check"), (1750, "measure")])
def test_the_charge_cap_stops_the_later_stages(simulator, cap, last_stage):
    stages = []
    result = launch.run(
        job(simulator.url, layouts=["embedded"], rate=300, duration_s=1, charge_cap=cap),
        lambda stage, done, total: stages.append(stage),
    )
    assert "charge cap" in result.aborted
    assert stages[-2:] == [last_stage, "clean up"]
    assert result.charge == pytest.approx(simulator.counts()["charge"], abs=0.01)
    assert cap - 150 < result.charge <= cap


@pytest.mark.parametrize(
    ("fault", "kind"), [("throttle", "throttled"), ("unavailable", "unavailable"), ("hang", "timeout")]
)
def test_a_target_that_keeps_failing_ends_the_run(simulator, fault, kind):
    result = launch.run(
        job(f"{simulator.url}?timeout=0.3", rate=200, duration_s=1),
        once(lambda: simulator.fault(fault=fault, ms=100), "measure", 2),
    )
    assert re.match(
        rf"The target keeps failing: \d+ of the last \d+ operations failed \({kind}\)", result.aborted
    )
    assert_only_whole_rounds(result)
    assert all(layout.lost_writes for layout in result.layouts.values())
    assert simulator.leftovers() == []


def test_failures_now_and_then_are_counted_apart_from_successes(simulator):
    def progress(stage, done, total):
        if (stage, done) == ("measure", 1):
            simulator.fault(fault="drop_after", share=0.1)
        elif stage == "measure" and done == total:
            simulator.fault()

    result = launch.run(job(simulator.url, layouts=["embedded"], rate=300, duration_s=1), progress)
    layout = result.layouts["embedded"]
    writes = layout.patterns["add_note"]
    assert result.settings.rounds == result.settings.planned_rounds
    assert writes.errors == {"connection": layout.lost_writes}
    assert layout.first_write_error == "`connection`, in add_note"
    assert "did not answer" in writes.examples["connection"]
    assert writes.failed.latency.count == layout.lost_writes > 0
    assert writes.succeeded.latency.count == writes.operations - layout.lost_writes


def test_a_fault_of_the_target_during_the_check_is_no_wrong_answer(simulator):
    result = launch.run(job(simulator.url), once(lambda: simulator.fault(fault="unavailable"), "check"))
    assert "while a layout was being checked" in result.aborted
    assert [layout.check for layout in result.layouts.values()] == [None, None]


@pytest.mark.parametrize(("stage", "done"), [("load", 1), ("measure", 2)])
def test_a_target_that_dies_ends_the_run_and_what_it_held_is_named(simulator, stage, done):
    text = NOTES.replace("120", "5000") if stage == "load" else NOTES
    wanted = job(f"{simulator.url}?timeout=0.5", text, rate=200, duration_s=1)
    result = launch.run(wanted, once(simulator.process.kill, stage, done))
    assert "Cosmos DB" in result.aborted
    assert wanted.run in result.not_removed[0]
    if stage == "load":
        assert 0 < result.layouts["embedded"].load.rows < 5000
    else:
        assert_only_whole_rounds(result)


COMMAND = """
import sys
from harness.run import launch
from harness.run.job import Job

def progress(stage, done, total):
    if (stage, done) == ("measure", 2):
        print("measuring", flush=True)

print(launch.run(Job.model_validate_json(sys.argv[1]), progress).model_dump_json())
assert not {"gevent", "locust", "azure", "cassandra"} & set(sys.modules)
"""


@pytest.fixture
def command(simulator):
    """A process that is in the middle of measuring, with its master and its worker."""
    arguments = [sys.executable, "-c", COMMAND, job(simulator.url, rate=100, duration_s=2).model_dump_json()]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "measuring\n"
            yield process, psutil.Process(process.pid).children(recursive=True)
        finally:
            process.kill()


def assert_ended(processes):
    assert processes
    for _ in range(300):
        _, alive = psutil.wait_procs(processes, timeout=0.1)
        if all(process.status() == psutil.STATUS_ZOMBIE for process in alive):
            return
    pytest.fail(f"still running: {alive}")


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM], ids=lambda sent: sent.name)
def test_a_signal_cleans_up_and_keeps_the_rounds_so_far(simulator, command, sent):
    process, children = command
    process.send_signal(sent)
    result = Measurement.model_validate_json(process.stdout.read())
    assert process.wait() == 0
    assert result.aborted == f"Interrupted by {sent.name}."
    assert_only_whole_rounds(result)
    assert result.charge == pytest.approx(simulator.counts()["charge"], abs=0.01)
    assert simulator.leftovers() == []
    assert_ended(children)


def test_the_children_of_a_killed_command_clean_up_and_end(simulator, command):
    process, children = command
    process.kill()
    assert_ended(children)
    assert simulator.leftovers() == []
