"""The distributions of fan-outs and of picks, for the generator and for whatever predicts its data.

Under a skew, rank r of n (from 1) has the weight log(1 + 1/r) / log(n + 1). That falls as about 1/r, and
unlike the harmonic series it can be inverted in one step.
"""

import math

import numpy as np
from numpy.typing import NDArray

from harness.data.rng import Ints
from harness.study.entities import Entity, Fanout, Link, Skew


def mean(fanout: Fanout) -> float:
    count = fanout.high - fanout.low + 1
    if fanout.skew == "uniform":
        return (fanout.low + fanout.high) / 2
    # The sum of r x log(1 + 1/r) up to n comes to n x log(n + 1) - log(n!).
    return fanout.low - 1 + count - math.lgamma(count + 1) / math.log(count + 1)


def stated(ref: Link, production: bool) -> Fanout:
    """The `each` of a ref that has one, in production or in a run."""
    each = (production and ref.each_in_production) or ref.each
    assert each
    return each


def expected_records(entity: Entity, production: bool) -> float:
    """How many records the study gives an entity."""
    if entity.owner:
        return expected_records(entity.owner.target, production) * mean(stated(entity.owner, production))
    return (production and entity.production) or entity.count or 1


def hottest_share(skew: Skew, records: float) -> float:
    """The share of picks that the most popular of that many records gets."""
    records = max(records, 1)
    return 1 / records if skew == "uniform" else math.log(2) / math.log(records + 1)


def ranks(skew: Skew, count: int | Ints, shares: NDArray[np.float64]) -> Ints:
    """Turns evenly spread shares into ranks below `count`, where 0 is the most likely."""
    places = shares * count if skew == "uniform" else np.expm1(shares * np.log1p(count))
    return np.minimum(places.astype(np.int64), count - 1)


def sizes(fanout: Fanout, shares: NDArray[np.float64]) -> Ints:
    """Turns evenly spread shares into numbers of children."""
    return fanout.low + ranks(fanout.skew, fanout.high - fanout.low + 1, shares)
