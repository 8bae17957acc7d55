import re
from collections import Counter

import numpy as np
import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from harness.backends.registry import backend_named
from harness.data import Dataset
from harness.estimate.distribution import Distribution
from tests.forecast.support import forecast_of, plan_of, shop

counts = st.lists(st.integers(0, 10**6), min_size=1, max_size=40)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(counts, counts)
def test_merging_close_values_keeps_the_mean_and_the_worst_case(some, others):
    one, other = Distribution(some), Distribution(others)
    assert (one + other).mean == approx(np.mean(some) + np.mean(others))
    assert (one + other).worst(among=10**6) == approx(max(some) + max(others))
    assert one.sum_of(other).mean == approx(np.mean(some) * np.mean(others))
    assert one.scattered().mean == approx(np.mean(some), rel=1e-6)


def test_a_hotel_has_the_cells_and_bytes_of_the_documentations_example():
    table = forecast_of("hotels", "denormalized", "cassandra").tables["available_rooms_by_hotel_date"]
    assert table.partitions == approx(5000)
    assert table.partition_cells.typical == table.partition_cells.worst == approx(73_000)
    assert table.partition_bytes.typical == approx(1_095_005)


def test_a_bucket_bounds_a_partition_however_long_the_list():
    tables = forecast_of(shop("{run: 5, production: 1..5000, skew: zipf}"), "monthly").tables
    assert tables["orders"].partition_rows.worst == approx(30)


TAGS = """
entities:
  tag: {count: 200, fields: {name: word}}
  post:
    count: 20000
    refs: {tag: {as: posts, pick: zipf}}
    fields: {body: {text: 100..900}}
patterns:
  posts: {rate: 1, read: post, by: tag.id}
layouts:
  only:
    tags: {of: tag, with: [posts]}
    posts: {of: post, partition: tag.id}
"""


@pytest.mark.parametrize(
    ("study", "layout", "name"),
    [
        (TAGS, "only", "tags"),
        (TAGS, "only", "posts"),
        (shop("{run: 1..200, skew: zipf}", customers=100), "embedded", "customers"),
        (shop("{run: 1..200, skew: zipf}", customers=100), "referenced", "orders"),
    ],
    ids=["skewed ref nested", "skewed ref", "long tail nested", "long tail"],
)
def test_sizes_match_the_generated_data(study, layout, name):
    plan, expected = plan_of(study, layout, "cosmos"), forecast_of(study, layout)
    collection, schema = plan.collections[name], backend_named("cosmos").schema(plan)
    rows = Dataset(plan.study, 0).rows(collection, 0, 10**6)
    sizes = [len(orjson.dumps(schema.sample(collection, row))) for row in rows]
    partitions = Counter(row[collection.partition[0].name] for row in rows)

    assert expected.collections[name].rows == approx(len(rows), rel=0.03)
    assert expected.collections[name].row_bytes.typical == approx(np.mean(sizes), rel=0.03)
    assert expected.collections[name].row_bytes.worst == approx(max(sizes), rel=0.05)
    assert expected.tables[name].partitions == approx(len(partitions), rel=0.03)
    assert expected.tables[name].partition_rows.worst == approx(max(partitions.values()), rel=0.05)


def test_the_tail_breaks_a_limit_that_the_mean_keeps():
    result = forecast_of(shop("{run: 5, production: 1..6000, skew: zipf}"), "embedded")
    assert result.collections["customers"].row_bytes.typical < 400_000
    [breach] = result.broken("Azure Cosmos DB")
    assert (breach.limit, breach.subject, breach.days) == ("item size", "customers", None)
    assert re.search(r"with 5,9\d0 orders, which is over 2 MB", breach.message)  # the most among 1,000


def test_growth_says_when_a_limit_is_passed():
    result = forecast_of(shop(each=100, growth=10), "embedded")
    [breach] = result.breaches
    # An order takes 491 bytes, so 2 MB holds 4,271: 4,171 more than today.
    assert (breach.when, breach.days) == ("later", approx(417, rel=0.02))
    assert "passes 2 MB at 4,2" in breach.message
    assert "orders, in about 14 months" in breach.message
    assert result.broken("Azure Cosmos DB") == [breach]
    assert not forecast_of(shop(each=100, growth=10), "embedded", horizon="1y").broken("Azure Cosmos DB")


def test_a_limit_of_keyspaces_disqualifies_only_there():
    result = forecast_of(shop("{run: 5, production: 3000}", rate=1), "embedded", "cassandra")
    assert [breach.limit for breach in result.broken("Amazon Keyspaces")] == ["row size"]
    assert not result.broken("Apache Cassandra")
    passed_today = [(b.when, b.limit) for b in result.breaches[1:] if not b.days]
    assert passed_today == [("advice", "collection size")]


@pytest.mark.parametrize(
    ("orders", "prices", "on_cassandra", "ends_cosmos"),
    [
        (1_000_000, {}, "advice", False),  # 450 MB
        (5_000_000, {}, "now", False),
        (5_000_000, {"max_partition": "4GB"}, "advice", False),
        (50_000_000, {}, "now", True),
    ],
)
def test_a_large_partition_is_advice_at_first_and_then_the_end(orders, prices, on_cassandra, ends_cosmos):
    study = shop(f"{{run: 5, production: {orders}}}", rate=0.0001)
    breaches = forecast_of(study, "referenced", "cassandra", **prices).breaches
    found = [b.when for b in breaches if b.kind == "large_partition" and b.applies_to("Apache Cassandra")]
    assert found == [on_cassandra]
    broken = [b.limit for b in forecast_of(study, "referenced").broken("any")]
    assert ("logical partition size" in broken) == ends_cosmos


def test_a_write_of_many_items_is_said_not_to_be_atomic():
    [breach] = forecast_of(shop("{run: 5, production: 1..150}"), "referenced").breaches
    assert (breach.when, breach.subject) == ("advice", "close")
    assert "up to 150 operations" in breach.message


@pytest.mark.parametrize(
    ("kind", "product"), [("cosmos", "Azure Cosmos DB"), ("cassandra", "Amazon Keyspaces")]
)
def test_skewed_traffic_overloads_one_partition(kind, product):
    even, skewed = (
        forecast_of(shop(20, rate=40_000, pick=p), "referenced", kind) for p in ("uniform", "zipf")
    )
    assert even.tables["orders"].hottest_requests_per_s == approx(40, rel=0.01)
    assert skewed.tables["orders"].hottest_requests_per_s == approx(
        40_000 * np.log(2) / np.log(1001), rel=0.01
    )
    assert not even.broken(product)
    assert [breach.subject for breach in skewed.broken(product)] == ["orders"]


def test_new_rows_all_land_in_the_current_bucket():
    study = """
entities:
  event: {count: 100, production: 100000000, fields: {at: {sequence: 2026-01-01T00:00:00, every: 1s}}}
patterns:
  log: {rate: 2000, create: event}
layouts:
  daily:
    events: {of: event, partition: [{bucket: at, every: 1d}]}
  sharded:
    events: {of: event, partition: [{bucket: at, every: 1d}, {hash: id, shards: 8}]}
"""
    daily, sharded = (forecast_of(study, name) for name in ("daily", "sharded"))
    assert daily.tables["events"].hottest_requests_per_s == approx(2000)
    assert sharded.tables["events"].hottest_requests_per_s == approx(250)
    assert [b.limit for b in daily.breaches] == ["logical partition throughput"]
    assert not sharded.breaches
