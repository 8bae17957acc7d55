import pytest

import harness
from harness.errors import BadInput
from harness.local import cosmos
from tests.command import harness as command
from tests.command import result_in

NOTES = """
entities:
  note: {count: 200, fields: {title: word, body: {text: 20KB}}}
patterns:
  title: {rate: 1, read: note, fields: [title]}
layouts:
  whole:
    notes: {of: note}
  split:
    titles: {of: note, fields: [title]}
    bodies: {of: note, fields: [body]}
"""


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "notes.yaml").write_text(NOTES)
    return tmp_path / "notes.yaml"


def test_a_throttled_target_gives_out_at_the_rate_that_its_throughput_pays_for(notes, tmp_path):
    options = ("--layouts", "split", "--scale", 0.05, "--p99", "0.3s", "--duration", 1, "--out", tmp_path)
    with cosmos.running(ru_limit=400, ignore_offers=True) as url:
        done = command("capacity", notes, "--target", url, *options)
    found = result_in(tmp_path)["layouts"]["split"]["capacity"]
    assert 0.75 * 400 < found["operations_per_s"] < 1.15 * 400  # Each read is 1 RU.
    assert found["operations_per_s"] < found["failed_at"] <= 1.1 * found["operations_per_s"]
    assert found["limit"] == "target" and found["p99_ms"] <= 300
    shown = " ".join(done.stdout.split())
    assert "Highest rate with a p99 within 300 ms" in shown and "The target gave out" in shown


def test_a_generator_that_gives_out_is_named(notes, cassandra_url, tmp_path):
    (tmp_path / "slow.py").write_text(
        "import time\nfrom harness.plan.handwritten import handwritten\n"
        "@handwritten(layout='whole', pattern='title')\n"
        "def title(db, operation):\n"
        "    end = time.process_time() + 0.004\n"
        "    while time.process_time() < end: pass\n"
    )
    options = {"layouts": "whole", "python": tmp_path / "slow.py", "duration": 1, "out": tmp_path / "out"}
    found = harness.capacity(notes, "200ms", target=cassandra_url, **options).layouts["whole"].capacity
    assert found.limit == "generator" and "--processes" in found.why and found.failed_at < 500


def test_no_rate_keeps_a_p99_that_nothing_can(notes, cassandra_url, tmp_path):
    options = ("--layouts", "split", "--scale", 0.1, "--duration", 0.4, "--out", tmp_path)
    command("capacity", notes, "--target", cassandra_url, "--p99", "1us", *options, code=1)
    assert result_in(tmp_path)["layouts"]["split"]["capacity"]["operations_per_s"] is None


@pytest.mark.parametrize(("p99", "told"), [(None, "--p99 is missing"), ("fast", "like 20ms"), (0, "above 0")])
def test_a_wrong_limit_is_refused(p99, told):
    with pytest.raises(BadInput, match=told):
        harness.capacity("customers", p99)
