"""The loads of several patterns add up on one key where the study implies that it is the same key."""

import random
from collections import Counter
from math import log

import pytest
from pytest import approx

from harness.backends.cassandra.counters import plain_columns
from harness.data import Dataset, Workload
from harness.study import find_study, load_study
from tests.estimate.support import explained, forecast, messages

FAVOURITE = log(2) / log(1_000_001)  # the share of a skewed pick that the first of a million gets: 5.017%
BLOG = """
entities:
  user: {count: 100, production: 1_000_000, fields: {name: name, likes: {between: 0..9}}}
  post:
    count: 1000
    production: 1_000_000
    refs: {author: {to: user, as: posts, pick: AUTHORS}}
    fields:
      title: sentence
      side: {one_of: [left, right]}
      region: {between: 1..1000}
      status: {one_of: {open: 90, held: 9, spam: 1}}
      at: {between: 2026-01-01T00:00:00Z..2026-04-11T00:00:00Z, created: true}
"""
DAY = "{bucket: at, every: 1d}"


def blog(patterns, tables, authors="uniform"):
    lines = [f"  p{number}: {{{pattern}}}" for number, pattern in enumerate(patterns)]
    layout = f"layouts: {{only: {{users: {{of: user}}, {tables}}}}}"
    return "\n".join([BLOG.replace("AUTHORS", authors), "patterns:", *lines, layout])


def hottest(folder, patterns, key="id", authors="uniform", target="cosmos"):
    """Requests a second to the busiest partition of the posts, if each pattern has a rate of 1,000."""
    text = blog(
        [f"rate: 1000, {each}" for each in patterns],
        f"posts: {{of: post, partition: {key}, order: title}}",
        authors,
    )
    return forecast(explained(text, folder, target), "only").tables["posts"].hottest_requests_per_s


def listing(by, pick="uniform"):
    return f"read: post, by: {by}, pick: {pick}, order: title, limit: 1"


@pytest.mark.parametrize(("second", "favourites"), [("newest", 1), ("zipf", 2)])
def test_only_the_same_favourite_disqualifies_a_layout(tmp_path, second, favourites):
    patterns = [f"rate: 110000, read: post, pick: {pick}" for pick in ("zipf", second)]
    result = explained(blog(patterns, "posts: {of: post}"), tmp_path, "cosmos")
    found = forecast(result, "only")
    expected = 110_000 * FAVOURITE * favourites  # point reads of 1 RU: 5,519, or 11,038
    assert found.tables["posts"].hottest_charge_per_s == approx(expected, rel=0.001)
    billed = sum(each.rate * each.tables["posts"].hottest_reads for each in found.patterns.values())
    assert billed == approx(expected, rel=0.001)
    assert bool(result.verdict.disqualified) == (favourites == 2)


@pytest.mark.parametrize("target", ["cosmos", "cassandra"])
@pytest.mark.parametrize(
    ("authors", "pick", "favourites"),
    [("zipf", "zipf", 2), ("newest", "newest", 2), ("zipf", "newest", 1), ("newest", "zipf", 1)],
)
def test_a_ref_favours_the_parents_that_the_same_pick_does(tmp_path, target, authors, pick, favourites):
    found = hottest(tmp_path, ["create: post", listing("author", pick)], "author", authors, target)
    assert found == approx(1000 * FAVOURITE * favourites, rel=0.02)


def test_another_favourite_adds_its_ordinary_share(tmp_path):
    found = hottest(tmp_path, [listing("region", "zipf"), listing("region", "newest")], "region")
    assert found == approx(1000 * (FAVOURITE + (1 - FAVOURITE) / 1000) + 1000 / 1000, rel=0.002)


def test_different_favourites_add_up_under_a_coarse_key(tmp_path):
    found = hottest(tmp_path, [listing("side", "zipf"), listing("side", "newest")], "side")
    assert found == approx(2000 * (FAVOURITE + (1 - FAVOURITE) / 2), rel=0.002)


@pytest.mark.parametrize(("status", "expected"), [("open", 1000 + 900), ("held", 1000 + 90)])
def test_a_constant_gets_its_own_share_of_the_other_patterns(tmp_path, status, expected):
    patterns = ["create: post", f"{listing('[]')}, where: {{status: {status}}}"]
    assert hottest(tmp_path, patterns, "status") == approx(expected, rel=0.02)


def test_creates_go_to_the_commonest_value_by_its_weight(tmp_path):
    assert hottest(tmp_path, ["create: post"], "status") == approx(900, rel=0.02)


def test_the_commonest_value_is_the_same_for_all(tmp_path):
    assert hottest(tmp_path, ["create: post", listing("status")], "status") == approx(1800, rel=0.02)


def test_a_constant_is_not_the_favourites_value(tmp_path):
    patterns = [listing("region", "zipf"), f"{listing('[]')}, where: {{region: 7}}"]
    assert hottest(tmp_path, patterns, "region") == approx(1000 + 1, rel=0.001)


@pytest.mark.parametrize(
    ("pick", "share"),
    # The current day has the newest 10,000 posts, and is one of 100 days to any other pick.
    [("newest", log(10_001) / log(1_000_001)), ("zipf", 1 / 100)],
)
def test_the_current_bucket_has_the_creates_and_the_newest(tmp_path, pick, share):
    found = hottest(tmp_path, ["create: post", listing("at", pick)], DAY)
    assert found == approx(1000 + 1000 * share, rel=0.01)


def test_a_key_with_many_writes_is_not_hidden_by_one_with_more_reads(tmp_path):
    patterns = [
        "rate: 1000000, read: post, pick: newest",
        "rate: 20000, update: post, pick: zipf, if: {side: left}, set: [title]",
    ]
    told = messages(explained(blog(patterns, "posts: {of: post}"), tmp_path), "hot_partition")
    assert any("1,000 conditional writes a second" in each for each in told)  # 20,000 x 5.017%


@pytest.mark.parametrize(("second", "favourites"), [("newest", 1), ("zipf", 2)])
def test_tables_on_the_same_replicas_add_up_only_the_same_key(tmp_path, second, favourites):
    patterns = ["rate: 1000, read: user, pick: zipf", f"rate: 1000, {listing('author', second)}"]
    result = explained(blog(patterns, "posts: {of: post, partition: author}"), tmp_path)
    found = result.layouts["only"].design.cluster.patterns.values()
    each_alone = [1000 * each.charge * FAVOURITE for each in found]
    together = sum(each.rate * load.hottest_reads for each in found for load in each.tables.values())
    assert together == approx(sum(sorted(each_alone)[-favourites:]), rel=0.05)


@pytest.mark.parametrize(("second", "favourites"), [("newest", 1), ("zipf", 2)])
def test_the_first_level_of_a_hierarchy_adds_up_only_the_same_value(tmp_path, second, favourites):
    patterns = [f"rate: 1000, {listing('author', pick)}" for pick in ("zipf", second)]
    text = blog(patterns, "posts: {of: post, partition: {hierarchy: [author, id]}}")
    found = forecast(explained(text, tmp_path, "cosmos"), "only").patterns
    under_prefix = sum(each.tables["posts"].prefix_reads for each in found.values())
    assert under_prefix == approx(found["p0"].charge * FAVOURITE * favourites, rel=0.02)


@pytest.mark.parametrize(("second", "is_counter"), [("newest", False), ("zipf", True)])
def test_only_increments_of_the_same_record_call_for_a_counter_table(tmp_path, second, is_counter):
    # Each pattern adds to its favourite 0.75 times a second, and a plain column may take 1.
    adds = [f"rate: 15, update: user, pick: {pick}, set: {{likes: {{add: 1}}}}" for pick in ("zipf", second)]
    (tmp_path / "study.yaml").write_text(blog(adds, "posts: {of: post}"))
    study = load_study(find_study(str(tmp_path / "study.yaml")))
    assert (not list(plain_columns(study, study.layouts["only"]))) == is_counter


@pytest.mark.parametrize("seed", range(36))
def test_the_busiest_key_of_the_generated_workload_is_forecast(tmp_path, seed):
    rng = random.Random(seed)
    key = ["id", "author", "author", "region", "side", "status"][seed % 6]
    picks = ["zipf", "newest", rng.choice(["uniform", "zipf", "newest"])]
    reads = [f"read: post, pick: {pick}" if key == "id" else listing(key, pick) for pick in picks]
    rates = {f"p{number}": rng.randrange(1000, 4000) for number in range(4)}
    patterns = [
        f"rate: {rate}, {each}" for rate, each in zip(rates.values(), [*reads, "create: post"], strict=True)
    ]
    text = blog(patterns, f"posts: {{of: post, partition: {key}}}", rng.choice(["uniform", "zipf", "newest"]))
    text = text.replace("count: 100,", "count: 1000,").replace("1_000_000", "1000")  # A run is production.
    modelled = forecast(explained(text, tmp_path, "cosmos"), "only").tables["posts"].hottest_requests_per_s

    operations = Workload(Dataset(load_study(find_study(str(tmp_path / "study.yaml"))), seed)).next_round(
        rates
    )
    attribute = "author.id" if key == "author" else key
    keys = Counter((each.given or each.records[0][1])[attribute] for each in operations)
    assert modelled == approx(max(keys.values()), rel=0.15)
