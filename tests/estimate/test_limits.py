"""What piles up, what is hot, and figures that contradict each other."""

import pytest
from pytest import approx

from harness.errors import BadInput
from tests.estimate.support import explained, forecast, messages, warned

EVENTS = """
{deployment}
entities:
  event:
    count: 200
    production: {production}
    fields:
      time: {{between: 2026-07-01T00:00:00..2026-07-13T00:00:00{created}}}
      body: {{text: 600}}
patterns:
  append: {{rate: {rate}, create: event}}
layouts:
  by_hour: {{events: {{of: event, partition: {{bucket: time, every: 1h}}}}}}
  by_day: {{events: {{of: event, partition: {{bucket: time, every: 1d}}}}}}
  single: {{events: {{of: event, partition: {{constant: all}}}}}}
  by_id: {{events: {{of: event}}}}
"""


def events(folder, production=1_000_000_000, rate=1000, deployment="", created="", **options):
    text = EVENTS.format(production=production, rate=rate, deployment=deployment, created=created)
    return explained(text, folder, "cosmos", **options)


def test_a_key_that_doubles_the_throughput_to_set_is_hot(tmp_path):
    result = events(tmp_path, layouts=["by_hour", "by_id"])
    assert warned(result, "hot_partition") == {"by_hour"} and not result.verdict.disqualified
    # 6,670 RU/s go to one of the 19 physical partitions that data and index take, and each is given as much.
    assert "among 19 physical partitions, so the whole needs 127,000" in messages(result, "hot_partition")[0]


def test_a_hot_partition_is_judged_at_the_peak(tmp_path):
    result = events(tmp_path, deployment="deployment: {peak: 5}", layouts=["by_hour", "by_id"])
    assert list(result.verdict.disqualified) == ["by_hour"] and warned(result, "hot_partition") == {"by_hour"}


def test_a_file_overrides_the_studys_deployment(tmp_path):
    (tmp_path / "prices.yaml").write_text("peak: 1\ncosmos: {gb_month: 1}")
    stated = "deployment: {peak: 5, regions: 2, cosmos: {serverless_million_ru: 9}}"
    prices = (
        events(tmp_path, deployment=stated, prices=tmp_path / "prices.yaml").layouts["by_id"].design.prices
    )
    assert (prices.peak, prices.regions) == (1, 2)
    assert (prices.cosmos["gb_month"], prices.cosmos["serverless_million_ru"]) == (1, 9)


@pytest.mark.parametrize(
    ("deployment", "told"),
    [
        ("{horizon: 3}", "study.yaml:2: `horizon` is wrong .* Write it like `horizon: 3y`"),
        ("{horizn: 3y}", "study.yaml:2: there is no key `horizn` here. Did you mean `horizon`?"),
        ("{peak: 0}", "study.yaml:2: `peak` is wrong"),
        ("3y", "study.yaml:2: .* must be a mapping"),
    ],
)
def test_a_bad_deployment_gets_one_message(deployment, told, tmp_path):
    with pytest.raises(BadInput, match=told) as raised:
        events(tmp_path, deployment=f"deployment: {deployment}")
    assert "\n" not in str(raised.value)


def test_a_time_that_is_not_the_creation_time_spreads_new_records(tmp_path):
    result = events(tmp_path, created=", created: false", layouts=["by_hour"])
    assert forecast(result, "by_hour").tables["events"].hottest_requests_per_s == approx(1000 / 288, rel=0.01)


def test_what_the_rates_pile_up_in_a_bucket_disqualifies_and_no_bucket_is_no_way_out(tmp_path):
    # At 918 bytes each, 1,000 events a second are 20 GB in 6.5 hours, though a million are declared in all.
    result = events(tmp_path, production=1_000_000)
    assert set(result.verdict.disqualified) == {"by_day", "single"}
    assert "in about 6 hours, at the patterns' rates" in result.verdict.disqualified["by_day"][0]
    assert not events(tmp_path, production=1_000_000, layouts=["single", "by_id"]).verdict.disqualified
    [told] = messages(result, "contradiction")
    assert "add 86,400,000 event records a day, but `time` has 83,300 a day" in told


SESSIONS = """
entities:
  session: {{count: 100, production: {production}, growth: {growth}, fields: {{token: md5}}}}
patterns:
  start: {{rate: 10, create: session}}
layouts:
  expiring: {{sessions: {{of: session, ttl: 1d}}}}
"""


@pytest.mark.parametrize(
    ("production", "rows", "used"),
    [
        (500_000_000, 864_000, "Costs use the rate and the ttl (864,000 records)."),
        (1000, 1000, "Costs use the production count (1,000 records), and limits the rate and the ttl."),
    ],
)
def test_a_ttl_a_rate_and_a_count_that_cannot_all_hold_are_named(production, rows, used, tmp_path):
    result = explained(SESSIONS.format(production=production, growth=0), tmp_path)
    assert messages(result, "contradiction") == [
        "expiring: the rates create 10 session records a second, so the ttl of 1 day on `sessions` keeps "
        f"864,000 alive, but the production count is {production:,}. {used}"
    ]
    assert forecast(result, "expiring").tables["sessions"].rows == rows


def test_growth_that_the_rates_do_not_bear_out_is_named(tmp_path):
    [advice] = explained(SESSIONS.format(production=900_000, growth=800_000), tmp_path).warnings
    assert "lower its `gc_grace_seconds`" in advice.message
    [told] = messages(explained(SESSIONS.format(production=900_000, growth=5000), tmp_path), "contradiction")
    assert "`growth` of session comes to 5,000 records a day, but the rates add 864,000" in told


HALF_YEAR = "2026-01-01T00:00:00..2026-07-01T00:00:00"
CHURN = """
entities:
  box: {{count: 5, production: 100, fields: {{label: word}}}}
  letter:
    refs: {{box: {{each: {{run: 20, production: 4000}}}}}}
    fields:
      at: {{between: 2026-01-01T00:00:00..2026-12-31T00:00:00}}
      note: {{text: 20, optional: 0.5}}
      tags: {{set: word}}
patterns:
  all: {{rate: 1, read: letter, by: box}}
  change: {{rate: 100, {change}}}
layouts:
  only: {{boxes: {{of: box}}, letters: {{of: letter, partition: box, order: -at}}}}
"""


@pytest.mark.parametrize(
    ("change", "crossed"),
    [
        ("update: letter, by: [id, box], set: {note: null}", 4000),  # one for each row, however often
        ("update: letter, by: [id, box], set: [note]", 2000),
        ("update: letter, by: [id, box], set: [tags]", 4000),
        ("update: letter, by: [id, box], set: {note: hello}", 0),
        ("delete: box", 0),  # Nobody reads a box that is gone.
        ("update: box, set: [label], then: {delete: letters}", 1),
        (
            f"update: box, set: [label], then: {{delete: letters, where: {{at: {HALF_YEAR}}}}}",
            2,  # Cassandra counts a marker at each end of the range.
        ),
    ],
)
def test_what_each_kind_of_write_leaves(change, crossed, tmp_path):
    result = explained(CHURN.format(change=change), tmp_path)
    assert forecast(result, "only").patterns["all"].tombstones == approx(crossed, rel=0.01)
