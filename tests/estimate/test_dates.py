"""A date that is a creation time moves with the clock, and growth over any other time only warns."""

from collections import Counter

import numpy as np
import pytest
from pytest import approx

from harness.data import Dataset, Workload
from harness.errors import BadInput
from harness.study import StudySource, load_study
from tests.estimate.support import explained, forecast, messages, warned

SALES = """
entities:
  shop: {{count: 10, production: 100, fields: {{name: word}}}}
  sale:
    {key}
    growth: {growth}
    refs: {{shop: {{each: {{run: {run}, production: {each}}}}}}}
    fields: {{day: {{{day}}}, body: {{text: 300}}}}
patterns:
  put: {{rate: 34.7, create: sale}}
  get: {{rate: 10, read: sale, by: [shop, day]}}
layouts:
  plain: {{shops: {{of: shop}}, sales: {{of: sale, partition: [shop, day]{ttl}}}}}
  bucket: {{shops: {{of: shop}}, sales: {{of: sale, partition: [shop, {{bucket: day, every: 1d}}]{ttl}}}}}
"""
WEEK = "between: 2026-01-01..2026-01-07"
CREATED = f"{WEEK}, created: true"


def sales(day=CREATED, growth=30_000, run=100, each=210_000, key="", ttl=""):
    return SALES.format(day=day, growth=growth, run=run, each=each, key=key, ttl=ttl)


def loaded(text):
    return load_study(StudySource("sales", "sales.yaml", text))


@pytest.mark.parametrize("layout", ["plain", "bucket"])
def test_growth_opens_new_days_and_fills_no_old_ones(layout, tmp_path):
    # 210,000 sales in 7 days are 30,000 a day, as is the growth. At about 330 bytes that is 10 MB for ever.
    result = explained(sales(), tmp_path)
    table = forecast(result, layout).tables["sales"]
    assert table.partition_rows.typical == approx(30_000)
    assert table.partition_bytes.worst == approx(10e6, rel=0.05)
    assert not forecast(result, layout).breaches and not forecast(result, layout).contradictions


def test_growth_that_overfills_one_day_disqualifies(tmp_path):
    # 1 GB is about 3,300,000 rows, which 6,600,000 a day make in half a day.
    result = explained(sales(growth=6_600_000), tmp_path)
    assert set(result.verdict.disqualified) == {"plain", "bucket"}
    assert forecast(result, "plain").breaches[0].days == approx(0.5, rel=0.03)


def test_a_ttl_keeps_its_days_of_dates(tmp_path):
    # 3 days of 30,000 sales in each of 100 shops are 9,000,000 rows in 300 partitions.
    table = forecast(explained(sales(ttl=", ttl: 3d"), tmp_path), "plain").tables["sales"]
    assert (table.rows, table.partitions) == approx((9_000_000, 300), rel=0.01)


def test_growth_over_a_date_that_does_not_say_warns_and_names_the_fix(tmp_path):
    result = explained(sales(WEEK), tmp_path)
    assert not result.verdict.disqualified and warned(result, "large_partition") == {"plain", "bucket"}
    assert all("give it `created: true`" in told for told in messages(result, "large_partition"))


DUE = """
entities:
  reminder:
    count: 1000
    production: 3_000_000
    growth: 100_000
    fields: {due: {between: 2026-01-01T00:00:00..2026-01-31T00:00:00, created: false}, body: {text: 300}}
patterns:
  remind: {rate: 1.16, create: reminder}
layouts:
  daily: {reminders: {of: reminder, partition: {bucket: due, every: 1d}, order: due}}
  single: {reminders: {of: reminder, partition: {constant: all}, order: due}}
"""


def test_growth_over_due_dates_only_warns(tmp_path):
    # A day has 100,000 reminders, or 33 MB, as long as the 30 days move on. One partition has them all.
    result = explained(DUE, tmp_path)
    assert list(result.verdict.disqualified) == ["single"]
    told = forecast(result, "daily").breaches[0].message
    assert "only if new records keep to the range of `due`" in told and "created: true" not in told


def test_a_parents_date_does_not_excuse_the_growth_of_its_children(tmp_path):
    # No shop opens, so each day of opening keeps its 14 shops, which gain 14 x 10 MB a day.
    text = sales(WEEK, each=700).replace("name: word", f"opened: {{{WEEK}}}")
    text = text.replace("partition: [shop, day]", "partition: shop.opened")
    assert "plain" in explained(text, tmp_path).verdict.disqualified


EVENTS = """
entities:
  event:
    count: 1000
    production: 10_000_000
    fields: {{day: {{between: 2026-01-01..2026-12-31{created}}}, body: {{text: 20}}}}
patterns:
  put: {{rate: 3000, create: event}}
layouts:
  day: {{events: {{of: event, partition: day}}}}
  id: {{events: {{of: event}}}}
"""


def test_all_creates_go_to_todays_date(tmp_path):
    # 3,000 creates a second at 6.3 RU are 18,900 RU a second, and a partition gives 10,000.
    result = explained(EVENTS.format(created=", created: true"), tmp_path, "cosmos")
    assert forecast(result, "day").tables["events"].hottest_charge_per_s == approx(18_900, rel=0.01)
    assert list(result.verdict.disqualified) == ["day"]
    assert "`day` has 27,400 a day" in messages(result, "contradiction")[0]  # 10,000,000 / 365


def test_a_date_that_would_be_hot_as_todays_is_asked_about(tmp_path):
    result = explained(EVENTS.format(created=""), tmp_path, "cosmos")
    [told] = messages(result, "hot_partition")
    assert "gets 3,000 new records a second" in told and "`created: true`" in told
    assert not result.verdict.disqualified
    rival = "  twice: {events: {of: event}, again: {of: event}}\n"
    verdict = explained(EVENTS.format(created="") + rival, tmp_path, "cosmos", layouts="day,twice").verdict
    assert (verdict.ranking[0], verdict.winner) == ("day", None) and "`created: true`" in verdict.reason
    result = explained(EVENTS.format(created=", created: false"), tmp_path, "cosmos")
    assert not messages(result, "hot_partition")
    assert forecast(result, "day").tables["events"].hottest_requests_per_s == approx(3000 / 365, rel=0.01)


def test_a_bucketed_date_is_no_creation_time_unless_it_says_so():
    assert not loaded(sales(WEEK)).clocks


@pytest.mark.parametrize(
    ("each", "days", "today"),
    [
        (210_000, ["07"], "07"),  # 100 of 30,000 a day are a part of one day, which goes on
        (350, ["06", "07"], "08"),  # 100 at 50 a day are two whole days, and the next one begins
    ],
)
def test_a_run_has_productions_density_and_creates_on_the_clocks_day(each, days, today):
    study = loaded(sales(each=each))
    sale, dataset = study.entities["sale"], Dataset(study, 0)
    found = Counter(dataset.column(sale, "day", np.arange(1000)))
    assert found == {f"2026-01-{day}": 1000 / len(days) for day in days}
    workload = Workload(dataset)
    created = {operation.records[0][1]["day"] for operation in workload.next_round({"put": 200})}
    assert created == {f"2026-01-{today}"}
    assert workload.bounds(sale, "day") == (f"2026-01-{days[0]}", f"2026-01-{today}")


def test_a_date_that_must_keep_a_key_unique_is_created_only_as_a_sequence():
    with pytest.raises(BadInput, match="`day` cannot be `created`: records of one day share it"):
        loaded(sales(key="key: [shop, day]"))
    assert loaded(sales("sequence: 2026-01-01, created: true", key="key: [shop, day]")).clocks
