"""A condition that few combinations of values pass gets their exact share, and one that none pass gets 0."""

import random
from math import comb

import numpy as np
import pytest
from pytest import approx

from tests.estimate.support import explained
from tests.estimate.test_related_fields import found, lines, stays

RECORDS = 1e9
STUDY = """
entities:
  sale: {{count: 100, production: 1_000_000_000, fields: {{{fields}, total: {{formula: {formula}}}}}}}
patterns:
  it: {{rate: 1, read: sale, by: [], where: {{{where}}}}}
layouts:
  a: {{sales: {{of: sale, fields: ["*", total], scan: true}}}}
"""


def share(formula, where, **ranges):
    fields = ", ".join(f"{name}: {{between: {each}}}" for name, each in ranges.items())
    return found(STUDY.format(fields=fields, formula=formula, where=where)) / RECORDS


def alike(names, each):
    return dict.fromkeys(names, each)


@pytest.mark.parametrize(("names", "short"), [("abcd", 0), ("abcd", 30), ("abcd", 300), ("abcdefgh", 900)])
def test_a_sum_near_its_top(names, short):
    # n values can fall short of their tops by at most s in all in C(s + n, n) ways.
    where = f"total: {{at_least: {1000 * len(names) - short}}}"
    expected = comb(short + len(names), len(names)) / 1000 ** len(names)
    assert share(" + ".join(names), where, **alike(names, "1..1000")) == approx(expected, rel=0.02, abs=0)


@pytest.mark.parametrize("least", [10**9, 995_000_000, 980_000_000, 900_000_000])
def test_a_product_near_its_top(least):
    a, b, c = np.ogrid[900:1001, 900:1001, 900:1001]
    expected = np.count_nonzero(a * b * c >= least) / 1e9
    estimate = share("a * b * c", f"total: {{at_least: {least}}}", **alike("abc", "1..1000"))
    assert estimate == approx(expected, rel=0.02, abs=0)


@pytest.mark.parametrize(
    ("where", "combinations"),
    [
        ("total: {above: 1000000000}", 0),
        ("total: {at_least: 999000000}, a: {below: 999}", 0),
        ("total: 999999999", 0),
        ("total: {at_least: 999000000}, a: {not: 1000}", 1),
        ("total: 4", 6),
        ("total: [1, 2, 4]", 1 + 3 + 6),
    ],
)
def test_single_combinations_are_counted(where, combinations):
    assert share("a * b * c", where, **alike("abc", "1..1000")) * 1e9 == approx(combinations, rel=0.001)


def test_a_divisor_that_may_be_zero():
    # Only a divisor of 1 or -1 leaves the product as large, with the sign that the third factor gives it.
    ranges = {"a": "1..1000", "b": "1..1000", "c": "-500..499"}
    assert share("a * b / c", "total: {at_least: 999000}", **ranges) * 1e9 == approx(3)


def test_a_value_that_the_search_does_not_meet_is_not_taken_to_be_impossible():
    # The three primes can come in six orders.
    assert 0 < share("a * b * c", f"total: {211 * 307 * 401}", **alike("abc", "1..1000")) * 1e9 < 100


@pytest.mark.parametrize(
    ("total", "warned"), [(211 * 307 * 401, True), ("995000000..", False), ("1000..", False)]
)
def test_the_verdict_says_where_the_search_could_not_be_exact(total, warned, tmp_path):
    fields = ", ".join(f"{name}: {{between: 1..1000}}" for name in "abc")
    result = explained(STUDY.format(fields=fields, formula="a * b * c", where=f"total: {total}"), tmp_path)
    assert ("related_fields" in {each.kind for each in result.warnings}) is warned


def test_times_that_contradict_each_other_by_a_millisecond_pass_nothing():
    noon = "2026-07-01T12:00:00"
    pattern = f"read: stay, by: [], where: {{start: {{above: {noon}}}, end: {{at_most: {noon}}}}}"
    assert found(stays(pattern, year="2026-01-01T00:00:00..2027-01-01T00:00:00", gap="0s..30s")) == 0


@pytest.mark.parametrize("least", [999_000, 983_000])
def test_a_rare_condition_among_one_parents_children(least):
    text = lines(f"by: product, where: {{amount: {{at_least: {least}}}}}")
    text = text.replace("1..100}", "1..1000}").replace("1..4", "1..1000")
    price, quantity = np.ogrid[1:1001, 1:1001]
    assert found(text) == approx(400 * np.mean(price * quantity >= least), rel=0.02)


FORMULAS = ("a * b * c", "a + b + c", "a * b - c * c", "a * a + b * c", "(a - b) * c", "a * b / (c + 60)")


@pytest.mark.parametrize("seed", range(30))
def test_the_estimate_is_what_all_combinations_give(seed):
    rng = random.Random(seed)
    lows = {name: rng.choice([-50, 0, 1, 20]) for name in "abc"}
    highs = {name: low + rng.randint(60, 140) for name, low in lows.items()}
    formula = rng.choice(FORMULAS)
    grid = dict(zip("abc", np.ogrid[tuple(slice(lows[n], highs[n] + 1) for n in "abc")], strict=True))
    totals = eval(formula, grid).round(6).ravel()

    rank = int(10 ** rng.uniform(0, 4))
    if rng.random() < 0.5:
        edge = np.partition(totals, rank)[rank]
        test, passing = f"at_most: {edge}", totals <= edge
    else:
        edge = np.partition(totals, -rank)[-rank]
        test, passing = f"at_least: {edge}", totals >= edge
    ranges = {name: f"{lows[name]}..{highs[name]}" for name in "abc"}
    assert share(formula, f"total: {{{test}}}", **ranges) == approx(passing.mean(), rel=0.03), (formula, test)


@pytest.mark.parametrize("formula", ["a * a - b * b", "a * b * c", "b * c + a"])
@pytest.mark.parametrize("held", ["a", "ab", "c"])
def test_values_of_the_callers_that_few_records_share(formula, held):
    fields = "a: {between: 1..28}, b: {between: 1..25}, c: {between: 1..29}"
    text = STUDY.format(fields=fields, formula=formula, where="")
    grid = dict(zip("abc", np.mgrid[1:29, 1:26, 1:30].reshape(3, -1), strict=True))
    _, sizes = np.unique([eval(formula, dict(grid)), *map(grid.get, held)], axis=1, return_counts=True)
    expected = RECORDS * (sizes**2).sum() / sizes.sum() ** 2
    assert found(text.replace("by: []", f"by: [total, {', '.join(held)}]")) == approx(expected, rel=0.1)
