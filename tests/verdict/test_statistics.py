import numpy as np
import pytest

from harness.analysis.statistics import charge_ratio, time_ratio
from tests.verdict import made

ROUNDS = 12  # the fewest that a run plans


def noisy_run(seed, slower):
    """Two layouts take turns on a machine whose speed drifts, jitters and sometimes stalls."""
    random = np.random.default_rng(seed)
    turns = 2 * ROUNDS
    warming = 1 + 0.5 * np.exp(-np.arange(turns) / 6)
    drift = np.exp(np.cumsum(random.normal(0, 0.04, turns)))
    machine = warming * drift * random.lognormal(0, 0.05, turns)
    stalled = random.random(turns) < 0.1
    layouts = {}
    for place, (name, factor) in enumerate({"embedded": 1, "referenced": slower}.items()):
        own = [2 * n + (n + place) % 2 for n in range(ROUNDS)]
        layout = layouts[name] = made.layout()
        for (pattern, rate), count, us in zip(
            made.RATES.items(), (150, 8, 12), (700, 1200, 1000), strict=True
        ):
            rounds = [
                us * factor * machine[turn] * random.lognormal(0, 0.4, count)
                + stalled[turn] * (random.random(count) < 0.15) * random.uniform(0, 50_000, count)
                for turn in own
            ]
            layout.patterns[pattern] = made.pattern(rate, rounds)
    return made.result(made.CASSANDRA, **layouts).verdict


@pytest.mark.parametrize("first", [0, 20, 40])
def test_identical_layouts_are_too_close_to_call_in_19_of_20(first):
    outcomes = [noisy_run(seed, 1.0).outcome for seed in range(first, first + 20)]
    assert outcomes.count("too close to call") >= 19


@pytest.mark.parametrize("first", [100, 120, 140])
def test_a_real_gap_of_20_percent_is_found_in_18_of_20(first):
    winners = [noisy_run(seed, 1.2).winner for seed in range(first, first + 20)]
    assert winners.count("embedded") >= 18
    assert "referenced" not in winners


def test_the_interval_of_a_time_holds_the_truth_99_times_in_100():
    random = np.random.default_rng(1)
    held = 0
    for _ in range(500):
        ours, theirs = ({"a": made.pattern(1, random.lognormal(mean, 0.2, (ROUNDS, 1)))} for mean in (7.3, 7))
        ratio = time_ratio(ours, theirs)
        held += ratio.low <= np.exp(0.3) <= ratio.high
    assert held >= 490


def test_patterns_weigh_by_their_rate_and_not_by_their_samples():
    def mix(common, rare):
        return {"common": made.pattern(99, [[common] * 5] * 12), "rare": made.pattern(1, [[rare] * 50] * 12)}

    assert time_ratio(mix(100, 10_100), mix(100, 100)).value == pytest.approx(2)


def test_a_round_without_a_rare_pattern_is_joined_with_the_next():
    def mix(rounds):
        return {
            "common": made.pattern(1, [[100]] * rounds),
            "rare": made.pattern(1, [[], [900]] * (rounds // 2)),
        }

    assert time_ratio(mix(18), mix(18)).low is None
    assert time_ratio(mix(20), mix(20)).low == 1


def test_a_charge_that_depends_on_the_records_picked_has_a_wide_interval():
    steady, skewed = ({"a": made.pattern(1, [[100]] * 12, 10)} for _ in range(2))
    skewed["a"].rounds = [r._replace(charge=1 if n else 131) for n, r in enumerate(skewed["a"].rounds)]
    ratio = charge_ratio(skewed, steady, {"a": 12}, {"a": 10})
    assert ratio.value == pytest.approx(1.2)
    assert not ratio.surely_above_one
    assert charge_ratio(steady, steady, {"a": 12}, {"a": 10}).low == pytest.approx(1.2)
