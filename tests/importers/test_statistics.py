"""The bounded summaries, against exact counts of seeded data."""

import random
from collections import Counter

import pytest

from harness.importers.statistics import Frequencies, KeyTally, ValueProfile


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_tally_of_more_keys_than_it_holds(seed, is_sorted):
    draw = random.Random(seed)
    sizes = [min(int(draw.paretovariate(1.5)), 500) for _ in range(20_000)] + [9000]
    keys = [str(key) for key, size in enumerate(sizes) for _ in range(size)]
    if not is_sorted:
        draw.shuffle(keys)
    tally = KeyTally(capacity=4096)
    for start in range(0, len(keys), 5000):
        tally.add(keys[start : start + 5000])
    found, exact = tally.histogram(), Frequencies(Counter(sizes))
    assert found.total == pytest.approx(20_001, rel=0.05)
    assert found.percentile(0.5) == exact.percentile(0.5)
    assert found.percentile(0.99) == pytest.approx(exact.percentile(0.99), rel=0.25)
    assert found.largest == pytest.approx(9000, rel=0.02)


def test_groups_that_were_drawn_by_their_rows_count_for_less_the_larger_they_are():
    sizes = [2] * 9000 + [200] * 100
    rows = [key for key, size in enumerate(sizes) for _ in range(size)]
    drawn = set(random.Random(0).sample(rows, 1000))
    found = Frequencies.of_sample((sizes[key] for key in drawn), 1000 / len(rows))
    assert found.counts[2] == pytest.approx(9000, rel=0.1) and found.counts[200] == pytest.approx(
        100, rel=0.05
    )


@pytest.mark.parametrize("values", [50, 20_000, 100_000])
def test_distinct_values_from_a_sample(values):
    profile = ValueProfile()
    profile.rows = profile.present = 10_000
    profile.tally.add(str(row % values) for row in random.Random(0).sample(range(100_000), 10_000))
    assert profile.distinct(100_000) == pytest.approx(values, rel=0.25)
