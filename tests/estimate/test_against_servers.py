"""The estimates against what real servers do."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.command import RUN_MODULE
from tests.estimate.support import explained, forecast


def printed(module, *arguments):
    command = [*RUN_MODULE, f"tests.estimate.{module}", *map(str, arguments)]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=280)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(("kind", "studies"), [("cosmos", 12), ("cassandra", 5)])
def test_random_skewed_studies_cost_what_was_forecast(kind, studies, request):
    pairs = printed("execution", request.getfixturevalue(f"{kind}_url"), 1000, studies)
    ratios = {pair["place"]: [a / b for a, b in (pair["requests"], pair["charge"])] for pair in pairs}
    off = {place: both for place, both in ratios.items() if any(abs(ratio - 1) > 0.15 for ratio in both)}
    assert len(ratios) == 14 * studies and len(off) <= 0.05 * len(ratios), off
    assert all(0.5 < ratio < 2 for both in ratios.values() for ratio in both), off


def test_a_walk_from_a_record_asks_as_many_buckets_as_its_page_spans(cassandra_url):
    by_hand = {"older": 5.85, "newer": 5.85, "tied": 5.85, "window": 5.7, "earlier_readings": 5.85}
    by_hand |= {"earlier_events": 1.88, "later_events": 2.98, "history": 34}
    by_hand |= {"window_of_readings": 5.7, "reading_before": 1.1}
    for pair in printed("execution", cassandra_url, 1, 1, Path(__file__).with_name("cursor-walks.yaml")):
        (modelled, seen), right = pair["requests"], by_hand.pop(pair["place"].split()[-1])
        assert modelled == pytest.approx(right, rel=0.04) and seen == pytest.approx(right, rel=0.15), pair
    assert not by_hand


def test_bins_fanned_rows_and_several_partitions_take_the_requests_that_were_forecast(cosmos_url):
    pairs = printed("execution", cosmos_url, 1, 1, Path(__file__).with_name("request-counts.yaml"))
    found = {pair["place"].split()[-1]: pair for pair in pairs}
    by_hand = {"rare": 1, "fortnight": 1.46, "retag": 7, "rename": 5, "vote": 5, "pay": 3}
    by_hand |= {"reflag": 6.75, "swap": 2.5, "recent": 1}
    assert {name: pair["requests"][0] for name, pair in found.items()} == pytest.approx(by_hand, rel=0.02)
    for pair in pairs:
        assert pair["requests_in_run"] == pytest.approx(pair["requests"][1], rel=0.02), pair
    assert found["vote"]["charge"] == pytest.approx([34, 34], rel=0.05)
    assert found["rare"]["charge"][0] == pytest.approx(found["rare"]["charge"][1], rel=0.05)


def test_increments_of_two_records_are_two_requests(tmp_path):
    study = Path(__file__).with_name("request-counts.yaml").read_text()
    counters = study.replace("tills: {of: till}", "tills: {of: till, increments: counter}")
    result = explained(counters, tmp_path)
    assert forecast(result, "only").patterns["pay"].production.requests == pytest.approx(3, rel=0.01)


def test_a_condition_on_a_nested_list_is_charged_for_the_whole_list(cassandra_url):
    [pair] = printed("execution", cassandra_url, 1, 1, Path(__file__).with_name("compared-list.yaml"))
    assert pair["charge"] == pytest.approx([18, 18], rel=0.12)


AGEING = """
entities:
  lane: {{count: 1, fields: {{label: word}}}}
  job:
    refs: {{lane: {{each: {each}}}}}
    fields:
      due: {{between: 2026-03-01T00:00:00..2026-03-02T00:00:00}}
      size: {{between: 1..1000}}
      state: {{one_of: [spam, kept]}}
patterns:
  {patterns}
layouts:
  only: {{lanes: {{of: lane}}, rows: {{of: job, partition: lane, {keys}}}}}
"""


@pytest.mark.parametrize(
    ("each", "keys", "patterns"),
    [
        (
            100,
            "order: due",
            [
                "read: {rate: 1, read: job, by: lane, order: due, limit: 10}",
                "push: {rate: 0.003, create: job}",
                "done: {rate: 0.003, delete: job, by: [id, lane, due]}",
            ],
        ),
        (
            260,
            "order: size, ttl: 1d",
            [
                "read: {rate: 1, read: job, by: lane, order: size, limit: 100}",
                "push: {rate: 0.003, create: job}",
            ],
        ),
        (
            3000,
            "order: size",
            [
                "read: {rate: 1, read: job, by: lane}",
                "purge: {rate: 0.0000012, update: lane, set: [label], "
                "then: {delete: jobs, where: {state: spam}}}",
            ],
        ),
    ],
    ids=["queue", "ttl", "mass delete"],
)
def test_a_real_node_crosses_the_tombstones_that_were_forecast(each, keys, patterns, cassandra_url, tmp_path):
    result = explained(AGEING.format(each=each, keys=keys, patterns="\n  ".join(patterns)), tmp_path)
    expected = forecast(result, "only").patterns["read"].tombstones
    reported = printed("ageing", cassandra_url, tmp_path / "study.yaml")
    print(f"forecast {expected:,.0f}, reported {reported:,.0f}")  # for docs/cost.md
    assert reported > 1000 and 0.5 < expected / reported < 2
