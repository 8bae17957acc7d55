"""Plans that once cost many times what an expert's would. Each case begins with its right result."""

import copy
from functools import cache
from random import Random

import pytest
from pytest import approx

import harness
from harness.backends.registry import backend_named
from harness.errors import BadInput
from harness.forecast.prices import Prices
from harness.forecast.projection import forecast as forecast_of
from harness.plan.planner import plan_layout
from harness.plan.rules import Inexpressible
from harness.study import load_study
from tests.command import CASES
from tests.estimate.support import case, explained, forecast
from tests.plan.agreeing import agreement
from tests.plan.random_studies import Author, source


def texts(result, layout, pattern):
    return [request.text for request in result.layouts[layout].design.patterns[pattern].requests]


def test_the_small_copy_is_read_before_the_fat_item():
    result = case("fat-list", "cosmos")
    for name, layout in result.layouts.items():
        assert texts(result, name, "get_title") == ["point read of cards"]
        assert layout.patterns["get_title"].projected_charge_per_op == 1


def test_a_lookup_is_followed_by_a_join():
    requests = case("lookup-then-join").layouts["baseline"].design.patterns["bid_history"].requests
    tables = [(request.stage, request.text.partition("FROM baseline.")[2].split()[0]) for request in requests]
    assert tables == [(1, "bids_by_item"), (2, "bids"), (3, "users")]


def test_many_keys_take_one_query(cosmos_url, tmp_path):
    result = harness.compare(CASES / "plans" / "many-keys.yaml", target=cosmos_url, out=tmp_path, duration=1)
    page = result.layouts["ids"].patterns["page"]
    assert "c.label = @key AND c.id IN" in texts(result, "ids", "page")[1]
    assert (page.requests_per_op, page.charge_per_op) == (2, approx(9.8, rel=0.03))
    assert page.projected_charge_per_op == approx(9.8, rel=0.03) and not result.verdict.disqualified


def test_keys_in_many_partitions_take_one_query_while_that_is_cheaper(tmp_path):
    text = (
        (CASES / "plans" / "many-keys.yaml")
        .read_text()
        .replace("partition: {constant: tag}", "partition: id")
    )
    assert texts(explained(text, tmp_path, "cosmos"), "ids", "page")[1] == "query tags: SELECT * FROM c"
    text = text.replace("count: 200,", "count: 200, production: 50000,")  # too many to read them all
    assert "c.id IN" in texts(explained(text, tmp_path, "cosmos"), "ids", "page")[1]
    # 100,000 RU/s take so many physical partitions that 28 point reads cost less.
    busy = text.replace("patterns:", "patterns:\n  tag: {rate: 100000, read: tag}")
    assert texts(explained(busy, tmp_path, "cosmos"), "ids", "page")[1] == "point read of tags"


def test_one_scan_beats_thousands_of_lookups():
    result = case("top-by-count", "cosmos")
    assert [text.split(":")[0] for text in texts(result, "apart", "top")] == [
        "query customers",
        "query orders",
    ]
    assert forecast(result, "apart").patterns["top"].charge == approx(1000, rel=0.1)


def test_a_range_of_rows_goes_in_one_delete(tmp_path):
    result = case("range-delete")
    assert texts(result, "flat", "purge")[1:] == [
        "DELETE FROM flat.messages WHERE channel_id = ? AND sent >= ? AND sent < ?"
    ]
    purge = forecast(result, "flat").patterns["purge"]
    assert (purge.production.requests, purge.charge) == (2, approx(992_000, rel=0.01))
    of_a_day = case("range-delete", change=("..2026-07-01", "..2026-01-02"), tmp_path=tmp_path)
    assert forecast(of_a_day, "flat").patterns["purge"].charge == approx(5500, rel=0.01)


def test_an_integer_that_is_seldom_added_to_stays_a_plain_column():
    result = case("plain-integer")
    layout = result.layouts["copy"]
    assert list(layout.design.collections) == ["categories", "items", "by_category"]
    assert layout.patterns["list"].projected_requests_per_op == 1
    assert any(text.endswith("IF quantity = ?") for text in texts(result, "copy", "buy"))


def test_an_integer_that_is_mostly_added_to_gets_one_counter_table(tmp_path):
    result = case("plain-integer", change=("rate: 0.01", "rate: 9000"), tmp_path=tmp_path)
    assert [name for name in result.layouts["copy"].design.collections if "counts" in name] in (
        ["items_counts"],
        ["by_category_counts"],
    )


def test_a_layout_may_choose_between_a_counter_and_a_column(tmp_path):
    def tables(study, old, new):
        [layout] = case(study, change=(old, new), tmp_path=tmp_path).layouts.values()
        return list(layout.design.collections)

    assert "items_counts" in tables(
        "plain-integer", "items: {of: item}", "items: {of: item, increments: counter}"
    )
    assert tables("counters-not-atomic", "cart.id}", "cart.id, increments: column}") == ["carts", "lines"]
    with pytest.raises(
        BadInput, match="`categories` has `increments: counter`, but nothing that a counter can"
    ):
        tables("plain-integer", "{of: category}", "{of: category, increments: counter}")


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_the_new_plans_give_right_answers(kind, request):
    names = ["lookup-then-join", "many-keys", "plain-integer", "range-delete", "trim-history"]
    names += ["top-by-count"] if kind == "cosmos" else []
    found = agreement(
        request.getfixturevalue(f"{kind}_url"), "studies", *(CASES / "plans" / f"{n}.yaml" for n in names)
    )
    assert [examples for layouts in found.values() for examples in layouts.values()] == [[]] * (
        len(names) + 2
    )


def test_a_delete_by_range_goes_only_to_the_buckets_that_it_touches():
    result = case("trim-history")
    assert [forecast(result, name).patterns["trim"].production.requests for name in result.layouts] == [2, 4]
    assert not any("SELECT" in text for name in result.layouts for text in texts(result, name, "trim"))


def test_conditional_adds_lose_no_deposit(cassandra_url):
    found = agreement(cassandra_url, "deposits")
    assert found["conflicts"] > 0 and found["counted"] == found["succeeded"] == 120


def charges(document, kind):
    """Of each pattern under the study's one layout, as the planner has it."""
    study, backend = load_study(source(document)), backend_named(kind)
    [layout] = study.layouts.values()
    plan = plan_layout(study, layout, backend.rules())
    return {
        name: each.charge
        for name, each in forecast_of(plan, backend.cost_model(plan), Prices()).patterns.items()
    }


def pinnings(document):
    """The study with one layout and one read, and the same with the read pinned to each collection."""
    for layout in document["layouts"].values():
        for name, pattern in document["patterns"].items():
            free = document | {"layouts": {"only": layout}, "patterns": {name: pattern}}
            for collection, spec in layout.items():
                if spec["of"] == pattern.get("read"):
                    pinned = copy.deepcopy(free)
                    pinned["layouts"]["only"][collection]["serves"] = name
                    yield name, free, pinned


@cache
def random_study(seed):
    random = Random(seed)
    document = Author(random).study()
    for entity in document["entities"].values():
        if "count" in entity:
            entity["production"] = entity["count"] * 10 ** random.randint(0, 8)
    return document


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_pinning_a_read_is_never_much_cheaper_than_the_planners_choice(kind):
    compared = 0
    for seed in range(25):
        for name, free, pinned in pinnings(random_study(seed)):
            try:
                chosen, forced = charges(free, kind)[name], charges(pinned, kind)[name]
            except (BadInput, Inexpressible):
                continue
            if chosen:
                compared += 1
                assert forced >= 0.9 * chosen, (seed, name, pinned["layouts"])
    assert compared > 50
