import pytest
from ruamel.yaml import YAML

import harness
from tests.command import CASES
from tests.command import harness as command


def suggested(text, target, folder):
    """The layouts as they are printed, and their explanation."""
    file = folder / "study.yaml"
    file.write_text(text.partition("\nlayouts:")[0] + "\n")
    printed = command("suggest", file, "--target", target).stdout
    file.write_text(file.read_text() + printed)
    explanation = harness.explain(file, target=target)
    assert not explanation.verdict.disqualified
    return YAML(typ="safe").load(printed)["layouts"], explanation


def case(name):
    return next(CASES.glob(f"*/{name}.yaml")).read_text()


def partitions(layout):
    return [collection["partition"] for collection in layout.values()]


def first(layouts):
    return next(iter(layouts.values()))


def test_a_filter_becomes_part_of_a_key(tmp_path):
    layouts, _ = suggested(case("filter-in-partition"), "cassandra", tmp_path)
    assert ["task.id", "state"] in partitions(first(layouts))


def test_one_key_for_all_is_not_offered(tmp_path):
    layouts, explanation = suggested(case("all-in-one-key"), "cosmos", tmp_path)
    assert not any({"constant": "all"} in partitions(layout) for layout in layouts.values())
    assert not [each for each in explanation.warnings if each.kind == "large_partition"]


def test_a_line_that_is_too_large_and_too_busy_gets_a_bucket_and_shards(tmp_path):
    layouts, explanation = suggested(case("one-partition"), "cassandra", tmp_path)
    [(bucket, shards)] = partitions(first(layouts))
    assert (bucket["bucket"], shards["hash"]) == ("at", "id")
    warned = {name for each in explanation.warnings if "partition" in each.kind for name in each.layouts}
    assert "cured" in layouts.keys() - warned


EVENTS = (
    "entities: {event: {count: 100, production: 900000000, fields: "
    "{at: {between: 2026-01-01T00:00:00..2026-12-31T00:00:00}, note: {text: 200}}}}\n"
)


def test_a_bucket_is_the_widest_that_does(tmp_path):
    """A day of 2.5 million rows is 590 MB, six hours are 150 MB, and one is 25 MB."""
    read = "patterns: {latest: {rate: 5, read: event, by: [], range: {at: 1h}, order: -at, limit: 5}}\n"
    layouts, _ = suggested(EVENTS + read, "cassandra", tmp_path)
    assert partitions(first(layouts)) == [{"bucket": "at", "every": "1h"}]


def test_the_newest_few_of_all_are_kept_in_a_capped_copy(tmp_path):
    read = "patterns: {latest: {rate: 5, read: event, by: [], order: -at, limit: 5}}\n"
    layouts, _ = suggested(EVENTS + read, "cassandra", tmp_path)
    assert [each.get("keep") for each in first(layouts).values()] == [None, 5]


def test_tenants_get_a_hierarchy_that_breaks_no_limit(tmp_path):
    layouts, _ = suggested((CASES / "cosmos" / "tenants.yaml").read_text(), "cosmos", tmp_path)
    assert any("hierarchy" in each for each in partitions(first(layouts)))


def test_nothing_is_offered_if_nothing_is_fit(tmp_path):
    (tmp_path / "study.yaml").write_text(
        "entities: {film: {count: 5, fields: {reel: {text: 3MB}}}}\npatterns: {get: {rate: 1, read: film}}\n"
    )
    done = command("suggest", tmp_path / "study.yaml", code=1)
    assert not done.stdout and "fit for production" in done.stderr and "over 2 MB" in done.stderr


def test_an_entity_that_is_only_a_key_gets_no_collection(tmp_path):
    text = (
        "entities: {sensor: {count: 5}, reading: {refs: {sensor: {each: 9}}, fields: {value: word}}}\n"
        "patterns: {all: {rate: 1, read: reading, by: sensor}}\n"
    )
    assert list(first(suggested(text, "cosmos", tmp_path)[0])) == ["reading"]


@pytest.mark.parametrize("target", ["cosmos", "cassandra"])
def test_every_suggestion_keeps_a_value_unique(target, tmp_path):
    study = (CASES / "plans" / "unenforced-unique.yaml").read_text().partition("layouts:")[0]
    (file := tmp_path / "study.yaml").write_text(study)
    printed = command("suggest", file, "--target", target).stdout
    assert "so that sign_up is refused a value that is taken" in printed
    file.write_text(study + printed)
    explained = harness.explain(file, target=target)
    assert explained.layouts and not [each for each in explained.warnings if each.kind == "lost_updates"]


def test_one_busy_counter_is_spread_over_shards(tmp_path):
    layouts, _ = suggested(case("one-counter"), "cosmos", tmp_path)
    assert "shards" in str(partitions(first(layouts)))


def test_totals_that_are_read_often_are_stored(tmp_path):
    layouts, _ = suggested(
        """
entities:
  shop: {count: 5, fields: {name: word}}
  sale: {refs: {shop: {each: 2000}}, fields: {amount: {between: 1..50}, kind: {one_of: [cash, card]}}}
patterns:
  takings: {rate: 200, read: sale, by: shop, group: kind, totals: {taken: {sum: amount}}}
  sell: {rate: 1, create: sale}
""",
        "cosmos",
        tmp_path,
    )
    sales = [each for each in first(layouts).values() if each["of"] == "sale"]
    assert ["totals" in each for each in sales] == [False, True]


FEED = """
entities:
  user: {count: 200, fields: {name: word}}
  follow: {refs: {follower: {to: user, each: 20, as: follows}, author: {to: user, as: followers}}}
  post: {refs: {author: {to: user, each: 30}}, fields: {at: timeuuid}}
patterns:
  home: {rate: READS, read: post, by: author.followers.follower, order: -at, limit: 10}
  publish: {rate: WRITES, create: post}
"""


@pytest.mark.parametrize(("reads", "writes", "fans_out"), [(2000, 1, True), (1, 2000, False)])
def test_a_feed_fans_out_on_the_side_that_is_rare(reads, writes, fans_out, tmp_path):
    text = FEED.replace("READS", str(reads)).replace("WRITES", str(writes))
    layouts, _ = suggested(text, "cosmos", tmp_path)
    assert ("author.followers" in str(partitions(first(layouts)))) == fans_out
