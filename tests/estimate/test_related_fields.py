"""Tests on fields that a study relates get their joint share, or else a warning."""

import random
from datetime import date, timedelta

import numpy as np
import pytest
from pytest import approx

from harness.data import Dataset
from harness.estimate.estimator import RUN, TODAY, estimator_of
from harness.estimate.steps import StepCardinality
from harness.plan.inputs import PatternInputs
from harness.plan.record_sets import RecordSet
from harness.study import StudySource, load_study
from harness.study.shapes import Constant, passes
from tests.estimate.support import explained, forecast, messages

STAYS = """
entities:
  hotel:
    count: 5
    production: 1000
    fields: {{closes: {{between: 2026-02-01..2026-11-30}}, opens: {{after: closes, by: 1d..7d}}}}
  stay:
    refs: {{hotel: {{each: {{run: 1000, production: 50000}}}}}}
    fields:
      start: {{between: {year}}}
      end: {{after: start, by: {gap}}}
      note: {{text: 300}}
patterns:
  it: {{rate: 200, {pattern}}}
  {more}
layouts:
  a: {{hotels: {{of: hotel}}, stays: {{of: stay, partition: {key}}}}}
"""
ON_A_DAY = "where: {start: {at_most: 2026-07-01}, end: {above: 2026-07-01}}"
IN_HOUSE = f"read: stay, by: hotel, {ON_A_DAY}"
LINES = """
entities:
  product:
    count: 1000
    fields: {{price: {{between: 1..100}}, brand: {{one_of: [a, b, c, d]}}, title: word}}
  line:
    refs: {{product: {{each: 400}}}}
    fields:
      price: {{snapshot: product.price}}
      brand: {{snapshot: product.brand}}
      title: {{snapshot: product.title}}
      quantity: {{between: 1..4}}
      amount: {{formula: price * quantity}}
patterns:
  it: {{rate: 10, read: line, {pattern}}}
  {more}
layouts:
  a: {{products: {{of: product}}, lines: {{of: line, partition: product, fields: ["*", product.price]}}}}
"""


def stays(pattern=IN_HOUSE, year="2026-01-01..2026-12-31", gap="1d..7d", key="hotel", more=""):
    return STAYS.format(pattern=pattern, year=year, gap=gap, key=key, more=more)


def lines(pattern, more=""):
    return LINES.format(pattern=pattern, more=more)


def loaded(text):
    return load_study(StudySource("related", "related.yaml", text))


def found(text, moment=TODAY):
    """The records that the pattern `it` reads or changes in one operation."""
    study = loaded(text)
    pattern = study.patterns["it"]
    if pattern.kind == "read":
        records = RecordSet(pattern.entity, selection=pattern.selection)
    else:
        *_, records = PatternInputs(pattern).changed
    return StepCardinality(pattern, estimator_of(study).at(moment)).members(records).mean


def test_a_day_has_the_stays_of_as_many_days_as_a_stay_is_long(tmp_path):
    # A stay of k nights covers the day if it starts on one of k days in 365, and k is 4 on average.
    assert found(stays()) == approx(50_000 * 4 / 365, rel=0.005)
    assert found(stays(), RUN) == approx(1000 * 4 / 365, rel=0.005)
    result = explained(stays(), tmp_path, "cosmos")
    four_days = stays("read: stay, by: hotel, where: {start: 2026-07-01..2026-07-05}")
    as_many = explained(four_days, tmp_path, "cosmos")
    assert forecast(result, "a").charge_per_s == approx(forecast(as_many, "a").charge_per_s, rel=0.05)
    assert not messages(result, "related_fields")


def test_a_share_too_small_for_any_sample_is_still_right():
    noon = "2026-07-01T12:00:00"
    pattern = f"read: stay, by: [], where: {{start: {{at_most: {noon}}}, end: {{above: {noon}}}}}"
    text = stays(pattern, year="2026-01-01T00:00:00..2027-01-01T00:00:00", gap="10s..30s")
    assert found(text) == approx(50e6 * 20 / (365 * 86_400), rel=0.005)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("read: stay, by: [hotel, start, end]", 1 + 49_999 / 365 / 7),
        ("read: stay, by: hotel, where: {start: {above: 2026-07-01}, end: {below: 2026-07-01}}", 0),
        ("read: stay, by: hotel, where: {start: 2026-07-01, end: {not: 2026-07-02}}", 50_000 / 365 * 6 / 7),
        (
            "read: stay, by: hotel, where: {start: 2026-07-01, end: [2026-07-02, 2026-08-01]}",
            50_000 / 365 / 7,
        ),
        (f"update: stay, by: hotel, {ON_A_DAY}, set: note", 50_000 * 4 / 365),
        # A closure of j nights overlaps a stay of k nights that starts on one of j + k - 1 days.
        (
            "update: hotel, set: opens, "
            "then: {update: stays, where: {start: {below: $opens}, end: {above: $closes}}, set: note}",
            50_000 * 7 / 365,
        ),
    ],
)
def test_other_tests_of_a_start_and_an_end(pattern, expected):
    assert found(stays(pattern)) == approx(expected, rel=0.03)


def test_a_key_of_both_dates_has_a_partition_for_each_start_and_length(tmp_path):
    result = explained(stays("read: stay, by: [start, end]", key="[start, end]"), tmp_path)
    assert forecast(result, "a").tables["stays"].partition_rows.typical == approx(50e6 / 365 / 7, rel=0.03)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        # Only 4 of something dearer than 75 come to over 300.
        ("by: [], where: {amount: {above: 300}, quantity: 4}", 400_000 / 4 / 4),
        ("by: [], where: {amount: {above: 300}, quantity: {below: 4}}", 0),
        ("by: [], where: {price: {above: 90}, product.price: {above: 80}}", 400_000 / 10),
        ("by: [], where: {brand: a, product.brand: a}", 400_000 / 4),
        ("by: [product, price]", 400),
        ("by: [product, title]", 400),
        ("by: [product, amount]", 1 + 399 / 4),
        # One product in ten fills the page, and the others have no such line.
        ("by: product, where: {price: {above: 90}}, limit: 20", 2),
    ],
)
def test_formulas_and_snapshots(pattern, expected):
    assert found(lines(pattern)) == approx(expected, rel=0.03)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (lines("by: product, where: {title: {prefix: a}}"), "as independent"),
        (stays(key="[start, {hash: end, shards: 64}]", pattern="read: stay, by: [start, end]"), "the key of"),
        (lines("by: [product, price]", "reprice: {rate: 1, update: product, set: price}"), "until reprice"),
        (stays(more="move: {rate: 1, update: stay, set: start}"), "until move"),
    ],
    ids=["text", "shard", "snapshot", "after"],
)
def test_what_cannot_be_worked_out_is_a_warning(text, told, tmp_path):
    [warning] = messages(explained(text, tmp_path, "cosmos"), "related_fields")
    assert told in warning


@pytest.mark.parametrize("assigned", ["end", "[start, end]", "note"])
def test_a_write_that_keeps_the_relation_is_no_warning(assigned, tmp_path):
    text = stays(more=f"move: {{rate: 1, update: stay, set: {assigned}}}")
    assert not messages(explained(text, tmp_path, "cosmos"), "related_fields")


RANDOM = """
entities:
  shop: {{count: 4000, fields: {{fee: {{between: 1..{fee}}}}}}}
  job:
    refs: {{shop: {{each: 5}}}}
    fields:
      start: {{between: 2026-01-01..{last}}}
      end: {{after: start, by: 1d..{gap}d}}
      paid: {{after: end, by: 0d..{gap}d}}
      fee: {{snapshot: shop.fee}}
      hours: {{one_of: {{1: 5, 2: 3, 8: 1}}}}
      most: {{after: hours, by: 0..{gap}}}
      cost: {{formula: {formula}}}
patterns:
  it: {{rate: 1, read: job, by: [{by}], where: {{{where}}}}}
layouts:
  a: {{shops: {{of: shop}}, jobs: {{of: job}}}}
"""
RELATED = (["start", "end", "paid"], ["fee", "shop.fee", "cost"], ["hours", "most", "cost"])
FORMULAS = ("fee * hours", "shop.fee + most * 3", "fee * fee - hours * hours", "most - hours + fee")


@pytest.mark.parametrize("seed", range(24))
def test_the_estimate_is_what_the_generated_records_give(seed):
    rng = random.Random(seed)
    last = date(2026, 1, 1) + timedelta(rng.randint(10, 60))
    sizes = {"fee": rng.randint(5, 30), "last": last, "gap": rng.randint(2, 20)}
    study = {**sizes, "formula": rng.choice(FORMULAS)}
    names = rng.sample(rng.choice(RELATED), rng.randint(2, 3))
    plain = loaded(RANDOM.format(**study, by=", ".join(names), where=""))
    data = Dataset(plain, seed)
    indexes = np.arange(data.count(plain.entities["job"]))
    columns = {str(path): data.values(path, indexes) for path in plain.patterns["it"].by}

    # The constants are one record's values, so that some records pass.
    by, record = names[: rng.randint(0, len(names))], rng.choice(indexes)
    where = [
        f"{n}: {{{rng.choice(['at_least', 'at_most'])}: {columns[n][record]}}}" for n in names[len(by) :]
    ]
    text = RANDOM.format(**study, by=", ".join(by), where=", ".join(where))
    passing = np.ones(len(indexes))
    for test in loaded(text).patterns["it"].selection.conditions:
        if isinstance(test.value, Constant):
            passing *= [passes(each, test.operator, test.value.value) for each in columns[str(test.path)]]
    keys = [str([columns[name][index] for name in by]) for index in indexes]
    _, groups = np.unique(keys, return_inverse=True)
    expected = np.bincount(groups, passing)[groups].mean()
    # The generated records vary by chance too, and the five jobs of a shop share its fee.
    chance = 2 * (5 / passing.sum()) ** 0.5
    assert found(text, RUN) == approx(expected, rel=0.03 + chance), text
