import itertools
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.data.counts import split_counts
from harness.run.hotkeys import Traffic, traffic_by_table
from harness.run.mix import Mix, turn_orders

RATES = st.dictionaries(st.text("abc", min_size=1, max_size=2), st.floats(0.001, 1e5), min_size=1, max_size=8)


def test_common_patterns_keep_their_proportions_and_make_room_for_rare_ones():
    mix = Mix({"read": 900, "write": 100, "rename": 0.01, "rebuild": 0.01}, costly=frozenset({"rebuild"}))
    assert mix.counts(10_130) == {"read": 9000, "write": 1000, "rename": 100, "rebuild": 30}


@settings(derandomize=True, deadline=None)
@given(RATES, st.integers(0, 100_000), st.integers(12, 70))
def test_rounds_add_up_to_counts_that_sample_every_pattern(rates, total, rounds):
    counts = Mix(rates).counts(total)
    parts = list(map(Counter, split_counts(counts, rounds)))
    assert min(counts.values()) >= 30
    assert sum(parts, Counter()) == counts
    assert all(max(part[name] for part in parts) - min(part[name] for part in parts) <= 1 for name in rates)
    assert counts.total() == total or total < 200 * len(rates)


def test_a_mix_shrinks_to_what_fits():
    counts = Mix({"read": 9, "delete": 1}).most(100_000, lambda counts: counts["delete"] <= 500)
    assert counts["delete"] == 500
    assert counts["read"] == pytest.approx(4500, abs=10)


@pytest.mark.parametrize("size", range(1, 8))
def test_each_layout_takes_each_place_and_follows_each_other_equally_often(size):
    layouts = list("abcdefg"[:size])
    orders = turn_orders(layouts, 8)
    places = Counter(place for order in orders for place in enumerate(order))
    neighbours = Counter(pair for order in orders for pair in itertools.pairwise(order))
    assert len(orders) >= 12
    assert all(sorted(order) == layouts for order in orders)
    assert places == dict.fromkeys(itertools.product(range(size), layouts), len(orders) / size)
    assert neighbours == dict.fromkeys(itertools.permutations(layouts, 2), len(orders) / size)


def test_the_hottest_key_is_found_among_many_in_bounded_memory():
    total = Traffic()
    for turn in range(20):
        spread = [("posts", (turn, n)) for n in range(1800)]
        total.add(traffic_by_table({"read": [*spread, *[("posts", "viral")] * 200]}, {"read": 1})["posts"])
    assert total.hottest().model_dump() == {"key": "viral", "share": 0.1, "requests": 40_000}
    assert len(total.keys) <= 512


def test_an_oversampled_pattern_does_not_make_its_key_hot():
    touched = {"read": [("posts", n % 10) for n in range(100)], "rare": [("posts", "all")] * 100}
    hottest = traffic_by_table(touched, {"read": 1, "rare": 0.001})["posts"].hottest()
    assert hottest.key != "all"
    assert hottest.share == pytest.approx(0.1, rel=0.01)
