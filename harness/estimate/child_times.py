"""When one parent's children were created, where they have `pick: newest` and parents keep coming.

A parent gets most of them while it is new. By Zipf's law, once r of n parents have come after it, it has

    ln(1 + r) / ln(1 + n) of the children that it will end up with.

>>> from harness.data.extents import ValueRange
>>> times = ChildTimes(ValueRange(1, 100, 1), parents=1e6, favours_new=False)  # over 100 days
>>> first_day = times.share_between(times.born, times.born + 1)
>>> round(float(first_day.max()), 2)  # ln(10,001) / ln(1,000,001), of the 93% that a mean parent has so far
0.72
"""

import numpy as np

from harness.data.extents import ValueRange
from harness.estimate.distribution import Distribution, Floats
from harness.estimate.matches import Match
from harness.estimate.values import ends_of

_AGES = 200  # strata of the parents, the finest among the newest
_OF_PICKED = (np.arange(14) + 0.5) / 14  # shares of a parent's children, which stand for any that is picked


def share_so_far(later: Floats, parents: float) -> Floats:
    """What a parent has once that many others have come, as a share of what the mean parent has."""
    return np.asarray(np.log1p(later) / _mean_logarithm(parents))


def share_of_favoured(parents: float) -> float:
    """The same on average for a parent that is itself picked with `pick: newest`."""
    return float(np.log1p(parents)) / 2 / _mean_logarithm(parents)


def _mean_logarithm(parents: float) -> float:
    """Of 1 + r, for r from 0 to that many."""
    parents = max(parents, 1)
    return float((1 + 1 / parents) * np.log1p(parents) - 1)


class ChildTimes:
    """The arrays have an entry for each case: a parent of some age, and one child of it that is picked."""

    def __init__(self, extent: ValueRange, parents: float, favours_new: bool) -> None:
        """`favours_new` is whether the parent is itself picked with `pick: newest`."""
        self._extent = extent
        self._rate = max(parents, 1) / extent.length
        edges = np.geomspace(1, max(parents, 1) + 1, _AGES + 1)
        later_parents = np.repeat((edges[:-1] + edges[1:]) / 2 - 1, len(_OF_PICKED))
        weights = np.repeat(np.diff(np.log(edges) if favours_new else edges), len(_OF_PICKED))
        self._weights = weights / weights.sum()
        self._so_far = np.log1p(later_parents)
        self._mean = float(self._so_far @ self._weights)
        self.born: Floats = extent.low + extent.length - later_parents / self._rate

    def cases(self, match: Match | None, is_picked: bool) -> tuple[Floats, Floats, Floats]:
        """Their weights, and the ends of the times that pass. The test's value may be a picked child's."""
        if match and not (match.is_fixed or is_picked):
            match = Match(match.path, "latest", match.terms[-1:])  # Any bucket was once the present one.
        picked = self.time_of(np.resize(_OF_PICKED, self.born.shape) * self._so_far / self._mean)
        low, high = ends_of(match, picked, self._extent)
        weights = self._weights * self._so_far / self._mean if is_picked else self._weights
        return weights, low, high

    def share(self, match: Match, is_picked: bool) -> Distribution:
        weights, low, high = self.cases(match, is_picked)
        return Distribution(self.share_between(low, high), weights)

    def share_between(self, low: Floats, high: Floats) -> Floats:
        return self.share_before(high) - self.share_before(low)

    def share_before(self, times: Floats) -> Floats:
        """Of the children that a mean parent has today."""
        return np.asarray(np.log1p(np.maximum(times - self.born, 0) * self._rate) / self._mean)

    def time_of(self, shares: Floats) -> Floats:
        """The inverse of that."""
        return np.asarray(self.born + np.expm1(shares * self._mean) / self._rate)
