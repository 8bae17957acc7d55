"""The distributions of fan-outs and of picks, for the generator and for whatever predicts its data.

Under a skew, rank r of n (from 1) has the weight log(1 + 1/r) / log(n + 1). That falls as about 1/r, and
unlike the harmonic series it can be inverted in one step.
"""

import math

import numpy as np
from numpy.typing import NDArray

from harness.data.rng import Ints
from harness.study.entities import Fanout, Link, Skew


def stated(ref: Link, production: bool) -> Fanout:
    """The `each` of a ref that has one, in production or in a run."""
    each = (production and ref.each_in_production) or ref.each
    assert each
    return each


def hottest_share(skew: Skew, records: float) -> float:
    """The share of picks that the most popular of that many records gets."""
    records = max(records, 1)
    return 1 / records if skew == "uniform" else math.log(2) / math.log(records + 1)


def effective_records(skew: Skew, records: float) -> float:
    """How many records, picked evenly, would give as steady a mean as these do under the skew.

    That is 1 / the sum of the squared shares, and the squares of log(1 + 1/r) add up to nearly 1.
    """
    return max(records if skew == "uniform" else math.log1p(records) ** 2, 1)


def ranks(skew: Skew, count: int | Ints, shares: NDArray[np.float64]) -> Ints:
    """Turns evenly spread shares into ranks below `count`, where 0 is the most likely."""
    places = shares * count if skew == "uniform" else np.expm1(shares * np.log1p(count))
    return np.minimum(places.astype(np.int64), count - 1)


def earlier(skew: Skew, indexes: Ints, shares: NDArray[np.float64]) -> Ints:
    """A parent for each record among those before it, so that they form a tree. The first is its own."""
    before = np.maximum(indexes, 1)
    found = ranks(skew, before, shares)
    return before - 1 - found if skew == "newest" else found


def sizes(fanout: Fanout, shares: NDArray[np.float64]) -> Ints:
    """Turns evenly spread shares into numbers of children."""
    if fanout.percentiles:
        return fanout.percentiles.at(shares)
    return fanout.low + ranks(fanout.skew, fanout.high - fanout.low + 1, shares)
