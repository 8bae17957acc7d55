import subprocess
import sys
from pathlib import Path

import pytest

from harness.run.recorder import RunTotals


@pytest.fixture(scope="module")
def played():
    output = subprocess.check_output([sys.executable, Path(__file__).with_name("turns.py")])
    return {name: usage["p"] for name, usage in RunTotals.model_validate_json(output).usage.items()}


def test_latency_counts_the_wait_for_a_free_caller(played):
    times = played["queued"].succeeded
    assert times.latency.max_us >= 10 * 20_000 - 9 * 1000 - 2000
    assert times.latency.total_us > times.service.total_us


def test_operations_past_their_grace_are_counted_as_never_started(played):
    usage = played["overloaded"]
    assert usage.never_started >= 88
    assert usage.operations + usage.never_started == 100


def test_requests_in_flight_together_do_not_pass_the_cap(played):
    usage = played["capped"]
    assert usage.charge == usage.operations - usage.failures == 10


def test_deferred_work_is_charged_to_its_operation_but_not_timed(played):
    usage = played["deferring"]
    assert (usage.operations, usage.charge) == (10, 50)
    assert usage.succeeded.service.quantile(0.5) < 300_000


def test_any_exception_is_a_failure_and_a_miss_is_not(played):
    usage = played["buggy"]
    assert (usage.operations, usage.errors, usage.empty) == (5, {"other": 1}, 3)
    assert "ZeroDivisionError" in usage.examples["other"]


def test_a_halt_cuts_off_what_hangs_and_loses_no_count(played):
    usage = played["halted"]
    assert (usage.errors, usage.never_started) == ({"timeout": 1}, 9)
