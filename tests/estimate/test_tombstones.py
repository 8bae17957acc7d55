"""Where tombstones lie, how many one key can hold, and which of them Cassandra's thresholds count."""

import pytest
from pytest import approx

from tests.estimate.support import explained, forecast, messages


def crossed(result, pattern):
    return forecast(result, "only").patterns[pattern].tombstones


UPLOADS = """
entities:
  upload: {{count: 10, production: 8640, fields: {{name: word}}}}
  line:
    refs: {{upload: {{each: {{run: 20, production: 4000}}}}}}
    fields: {{u: word, v: word, w: word}}
patterns:
  send: {{rate: 0.1, create: upload, with: lines}}
  lines: {{rate: 10, read: line, by: upload}}
  {more}
layouts:
  only: {{uploads: {{of: upload{ttl}}}, lines: {{of: line, partition: upload, ttl: 1d}}}}
"""


@pytest.mark.parametrize(
    ("ttl", "more", "tombstones"),
    [
        (", ttl: 1d", "", 0),  # An upload is gone by the time that its lines are.
        # One that outlives its lines has its own 4,000 x 3 cells, and none of any other upload's.
        (", ttl: 2d", "", 12_000),
        ("", "", 12_000),
        (", ttl: 1d", "rename: {rate: 1, update: upload, set: [name]}", 12_000),
        # Lines that keep coming leave ten days of expired ones beside a day of live ones.
        (", ttl: 1d", "add: {rate: 1, create: line}", 120_000),
    ],
)
def test_a_partition_that_expires_whole_has_only_its_own_tombstones(ttl, more, tombstones, tmp_path):
    result = explained(UPLOADS.format(ttl=ttl, more=more), tmp_path)
    assert crossed(result, "lines") == approx(tombstones, rel=0.01)
    assert bool(result.verdict.disqualified) == (tombstones > 100_000)


JOBS = """
entities:
  job:
    count: 1000
    production: 1_000_000
    fields:
      at: {{between: 2026-01-01T00:00:00..2026-01-02T04:00:00}}
      status: {{one_of: [{states}]}}
patterns:
  finish: {{rate: 10, update: job, set: {{status: done}}}}
  next: {{rate: 10, read: job, by: [], where: {{status: new}}, order: at, limit: 10}}
  latest: {{rate: 1, read: job, by: [], where: {{status: new}}, order: -at, limit: 10}}
  finished: {{rate: 1, read: job, by: [], where: {{status: done}}, order: at, limit: 10}}
  any: {{rate: 1, read: job, by: status, order: at, limit: 10}}
  {more}
layouts:
  only: {{jobs: {{of: job}}, queue: {{of: job, {keys}}}}}
"""
PUT = "put: {rate: 10, create: job}"
BY_STATUS = "partition: status, order: at"


@pytest.mark.parametrize("keys", [BY_STATUS, "partition: {constant: all}, order: [status, at]"])
def test_a_queue_that_is_worked_by_status_piles_tombstones_at_its_head(keys, tmp_path):
    result = explained(JOBS.format(states="new, done", more=PUT, keys=keys), tmp_path)
    # 500,000 new jobs and 5 x 864,000 more are finished: 4.82 million. A job stays new for 1.16 days,
    # so 88.4% of them are older than every live one.
    assert [crossed(result, "next"), crossed(result, "any")] == approx([4_260_000] * 2, rel=0.01)
    assert crossed(result, "latest") == approx(10 * 4.82e6 * 0.116 / 500_000, rel=0.01)
    assert crossed(result, "finished") == 0  # No job leaves `done`.
    assert "only" in result.verdict.disqualified


def test_a_job_leaves_a_status_once_however_many_patterns_take_it(tmp_path):
    more = PUT + "\n  start: {rate: 10, update: job, set: {status: running}}"
    result = explained(JOBS.format(states="new, running, done", more=more, keys=BY_STATUS), tmp_path)
    # A third of 1,000,000 + 8,640,000 jobs are ever new, and 88.4% of those lie at the head.
    assert crossed(result, "next") == approx(2_840_000, rel=0.01)


def test_rows_that_go_back_and_forth_pile_nothing_up(tmp_path):
    more = "reopen: {rate: 10, update: job, set: {status: new}}"
    result = explained(JOBS.format(states="new, done", more=more, keys=BY_STATUS), tmp_path)
    assert crossed(result, "next") == approx(10, rel=0.01)  # one done job for each new one


NOTES = """
entities:
  box: {{count: 10, production: 100, fields: {{label: word}}}}
  note:
    refs: {{box: {{each: {{run: 100, production: 5000}}}}}}
    fields: {{tags: {{set: word}}, body: {{text: 20, optional: 0.5}}, rank: {{between: 1..2}}}}
patterns:
  all: {{rate: 10, read: note, by: box}}
  first: {{rate: 10, update: note, by: [id, box], set: {first}}}
  second: {{rate: 30, update: note, by: [id, box], set: {second}}}
layouts:
  only: {{boxes: {{of: box}}, notes: {{of: note, partition: box, order: rank}}}}
"""


@pytest.mark.parametrize(
    ("first", "second", "tombstones", "warns"),
    [
        ("{body: null}", "{body: null}", 5000, True),  # one for each row of the page
        ("{body: null}", "{body: hello}", 1250, True),  # A quarter of the last writes are nulls.
        ("[rank]", "[rank]", 5000, True),  # Each row has one other key.
        ("[tags]", "[tags]", 5000, False),  # Cassandra does not count these.
        ("[tags]", "{body: null}", 10_000, True),
    ],
)
def test_patterns_that_write_one_column_share_its_tombstones(first, second, tombstones, warns, tmp_path):
    result = explained(NOTES.format(first=first, second=second), tmp_path)
    assert crossed(result, "all") == approx(tombstones, rel=0.01)
    assert bool(messages(result, "tombstones")) == warns


LOCKS = """
entities:
  lock: {{count: 100, production: 1000, fields: {{name: word}}}}
patterns:
  take: {{rate: 100, create: lock}}
  free: {{rate: 100, delete: lock}}
  list: {{rate: 0.1, read: lock, by: []}}
layouts:
  only: {{locks: {{of: lock, {keys}}}}}
"""


@pytest.mark.parametrize(("keys", "fails"), [("scan: true", False), ("partition: {constant: all}", True)])
def test_deleted_rows_fail_a_read_and_deleted_partitions_only_slow_it(keys, fails, tmp_path):
    result = explained(LOCKS.format(keys=keys), tmp_path)
    assert crossed(result, "list") == approx(100 * 864_000, rel=0.01)
    [told] = messages(result, "tombstones")
    assert ("Cassandra fails" in told) == fails
    reasons = " ".join(result.verdict.disqualified["only"])
    assert ("tombstones" in reasons) == fails
    assert fails or "gives up after 10 s" in reasons  # That many take too long all the same.


def expired(options, tmp_path):
    """What a read from the old end of a series crosses."""
    text = f"""
entities:
  sensor: {{count: 5, production: 100}}
  reading:
    key: [sensor, at]
    refs: {{sensor: {{each: {{run: 10, production: 525_600}}}}}}
    fields: {{at: {{sequence: 2026-01-01T00:00:00, every: 1m}}, value: {{between: 1..99}}}}
patterns:
  oldest: {{rate: 1, read: reading, by: sensor, order: at, limit: 10}}
layouts:
  only:
    sensors: {{of: sensor}}
    readings: {{of: reading, partition: sensor, order: at, ttl: 20d, {options}}}
"""
    return forecast(explained(text, tmp_path), "only").patterns["oldest"].tombstones


def test_tombstones_follow_the_grace_period_and_the_compaction(tmp_path):
    # 1,440 rows of one cell expire in a day.
    assert expired("scan: false", tmp_path) == pytest.approx(14_400, rel=0.02)
    # An SSTable is compacted by itself once a fifth of it is dead, which is 5 days beside the 20 alive.
    assert expired("gc_grace_seconds: 1d", tmp_path) == pytest.approx(7200, rel=0.02)
    # A window is dropped whole, a day of grace after its last row has expired.
    windows = "gc_grace_seconds: 1d, compaction: {time_window: 12h}"
    assert expired(windows, tmp_path) == pytest.approx(2160, rel=0.02)


def test_a_purge_that_finds_all_its_rows_expired_is_forecast(tmp_path):
    study = """
entities:
  site: {count: 5, production: 1000, fields: {name: word}}
  sensor: {refs: {site: {each: 10}}, fields: {name: word}}
  reading:
    key: [sensor, at]
    refs: {sensor: {each: {run: 100, production: 100_000}}}
    fields: {at: {sequence: 2026-01-01T00:00:00, every: 1m}}
patterns:
  purge: {rate: 0.01, delete: reading, by: sensor, range: {at: {older: 30d}}}
layouts:
  only:
    sites: {of: site}
    sensors: {of: sensor}
    readings: {of: reading, partition: [sensor.site, {bucket: at, every: 1d}], order: [-at, sensor], ttl: 30d}
"""
    table = forecast(explained(study, tmp_path), "only").tables["readings"]
    assert table.partition_rows.typical == approx(10 * 24 * 60)  # a day of a site's sensors
