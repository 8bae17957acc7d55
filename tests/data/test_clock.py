"""New records are the newest, and a run's records lie as densely in time as production's."""

from collections import defaultdict
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import harness
from harness.data import Dataset, Workload
from harness.errors import BadInput
from harness.study import StudySource, load_study

YEAR = "between: 2026-01-01T00:00:00..2027-01-01T00:00:00"
JANUARY = "2026-01-01T00:00:00..2026-02-01T00:00:00"
CHAT = """
entities:
  room: {{count: 20, production: 5000, fields: {{name: word}}}}
  message:
    {key}
    refs: {{room: {{each: {each}}}}}
    fields: {{sent: {{{sent}}}}}
patterns:
  open: {{rate: 100, read: message, by: room, order: -sent, limit: 20}}
  say: {{rate: 10, create: message}}
  found: {{rate: 1, create: room, with: messages}}
  {more}
layouts:
  flat: {{rooms: {{of: room}}, messages: {{of: message, partition: room, order: -sent}}}}
  daily:
    rooms: {{of: room}}
    messages: {{of: message, partition: [room, {{bucket: sent, every: 1d}}], order: -sent}}
"""


def text(each="{run: 100, production: 10000}", sent=YEAR, key="", more=""):
    return CHAT.format(each=each, sent=sent, key=key, more=more)


def chat(seed=0, **parts):
    study = load_study(StudySource("chat", "chat.yaml", text(**parts)))
    return study.entities["message"], Dataset(study, seed)


def by_room(message, dataset):
    found = defaultdict(list)
    for record in dataset.records(message, np.arange(dataset.count(message)), ["room.id", "sent"]):
        found[record["room.id"]].append(record["sent"])
    return list(found.values())


def days(times):
    first, last = (datetime.fromisoformat(time) for time in (min(times), max(times)))
    return (last - first).total_seconds() / 86_400


def test_a_run_takes_as_much_of_the_span_as_gives_it_productions_density():
    times = [time for room in by_room(*chat()) for time in room]
    assert days(times) == approx(3.65, rel=0.01)
    assert max(times).startswith("2026-12-31T1")  # about noon, when the newest bucket is half full


@pytest.mark.parametrize(
    "parts",
    [
        {"sent": f"{YEAR}, created: false"},
        {"more": "edit: {rate: 1, update: message, by: [id, room], set: [sent]}"},
        {"more": "old: {rate: 1, read: message, by: room, where: {sent: " + JANUARY + "}}"},
    ],
    ids=["said not to be", "changed", "named in a pattern"],
)
def test_other_times_keep_their_whole_span(parts):
    assert days([time for room in by_room(*chat(**parts)) for time in room]) > 360


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.sampled_from(
        [YEAR, "faker: date_time_this_year", "between: 2026-01-01T00:00:00..2026-01-01T00:00:00.050"]
    ),
    st.sampled_from(["5", "{run: 0..30, production: 0..900, skew: zipf}"]),
    st.sampled_from(["", "key: [room, sent]", "key: sent"]),
    st.integers(0, 100),
)
def test_times_differ_rise_with_creation_and_stay_within_their_bounds(sent, each, key, seed):
    message, dataset = chat(seed, sent=sent, each=each, key=key)
    rooms, workload = by_room(message, dataset), Workload(dataset)
    assert all(room == sorted(room) for room in rooms)
    times = sorted(time for room in rooms for time in room)
    for _ in range(3):
        records = [record for each in workload.next_round({"say": 9, "found": 2}) for record in each.records]
        times += sorted(record["sent"] for name, record in records if name == "message")
    assert times == sorted(set(times))
    low, high = workload.bounds(message, "sent")
    assert low <= times[0] and times[-1] <= high


def test_every_parents_series_ends_at_the_present():
    message, dataset = chat(sent="sequence: 2026-01-01T00:00:00, every: 1d", each="1..30")
    rooms, workload = by_room(message, dataset), Workload(dataset)
    [now] = {room[-1] for room in rooms}
    assert min(room[0] for room in rooms) == "2026-01-01T00:00:00.000Z"
    for operation in workload.next_round({"found": 5}):
        assert max(record["sent"] for name, record in operation.records if name == "message") == now
    [said] = workload.next_round({"say": 1})
    assert days([now, said.records[0][1]["sent"]]) == 1
    assert workload.bounds(message, "sent")[1] == said.records[0][1]["sent"]


@pytest.mark.parametrize(
    ("parts", "told"),
    [
        ({"sent": "between: 1..9, created: true"}, "it is not a timestamp"),
        (
            {"sent": f"{YEAR}, created: true", "more": "edit: {rate: 1, update: message, set: [sent]}"},
            "`edit` changes it",
        ),
    ],
)
def test_a_field_that_cannot_be_a_creation_time_is_refused(parts, told):
    with pytest.raises(BadInput, match=f"chat.yaml:7: `sent` cannot be `created`: {told}"):
        chat(**parts)


def test_a_bucketed_layout_is_judged_though_its_run_is_small(cassandra_url, tmp_path):
    (tmp_path / "chat.yaml").write_text(text())
    result = harness.compare(
        tmp_path / "chat.yaml", target=cassandra_url, out=tmp_path / "out", duration=2, rate=60
    )
    opened = result.layouts["daily"].patterns["open"]
    # A room has 27.4 messages a day, so 20 of them reach back 0.73 of a bucket.
    assert opened.projected_requests_per_op == approx(1.73, rel=0.03)
    assert opened.requests_per_op < 2.5 and "too thinly" not in result.verdict.reason
