"""A quantity that varies from record to record, as a few hundred values with their shares.

>>> children = Distribution([1, 9], weights=[3, 1])  # three parents in four have one child
>>> children.mean
3.0
>>> children.biased().mean  # but three children in four are in a family of nine
7.0
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

FIFTHS = np.array([-1.28, -0.52, 0, 0.52, 1.28])  # of a normal distribution: their middles, in deviations

_BIN = np.log(1.02)  # values this close are merged, which keeps the mean and the whole tail
_FINEST_SHARE = 0.001  # of the largest
_EXACT_BELOW = 30  # a Poisson count with a larger mean is taken as normal
_RARE = 0.2  # below this share, chance decides much of how many records pass a test
_CERTAIN = 1e6  # but hardly anything of a count as large as this
_WHOLE = np.ones(1)
_COUNTS = np.arange(70.0)
_GOLDEN_RATIO = (1 + 5**0.5) / 2  # Its multiples leave the most even gaps between 0 and 1.
_FACTORIALS = np.cumprod(np.maximum(_COUNTS, 1))
_SIGMAS = np.linspace(-5.4, 5.4, 37)
_BELL = np.exp(-(_SIGMAS**2) / 2) / np.exp(-(_SIGMAS**2) / 2).sum()


class Distribution:
    """Sums and products take their operands to be independent."""

    def __init__(self, values: ArrayLike, weights: ArrayLike = 1.0) -> None:
        if isinstance(values, float | int):  # the commonest case, and the planner makes thousands
            self.values: Floats = np.array([values], np.float64)
            self.weights: Floats = _WHOLE
            self.mean: float = float(values)
            return
        found = np.asarray(values, np.float64)
        shares: NDArray[Any] = np.full(found.shape, weights, np.float64)
        occurs = shares > 0
        found, shares = found[occurs], shares[occurs]
        if len(found) > 1:
            largest = found.max()
            # Counts under 1 are all alike, but one small share can be many times another.
            unit = _FINEST_SHARE * largest if 0 < largest < 1 else 1
            bins = (np.log1p(found / unit) / _BIN).astype(np.int64)
            bins += found == largest  # the worst case stays exact
            totals, shares = np.bincount(bins, found * shares), np.bincount(bins, shares)
            occurs = shares > 0
            found, shares = totals[occurs] / shares[occurs], shares[occurs]
        self.values = found
        self.weights = shares / shares.sum()
        self.mean = float(self.values @ self.weights)

    @property
    def deviation(self) -> float:
        """The standard deviation."""
        return float(np.sqrt((self.values - self.mean) ** 2 @ self.weights))

    def worst(self, among: float) -> float:
        """The largest value to expect among n draws: the largest v with n x P(X >= v) >= 1/2."""
        reached = np.cumsum(self.weights[::-1]) * max(among, 1) >= 0.5
        return max(float(self.values[::-1][reached.argmax()]), self.mean)

    def expect(self, function: Callable[[float], float]) -> float:
        return float(np.dot([function(value) for value in self.values.tolist()], self.weights))

    def mean_of(self, function: Callable[[Floats], Floats]) -> float:
        """The same for a function that takes all the values at once, which is far quicker."""
        return float(function(self.values) @ self.weights)

    def pages(self, size: float) -> float:
        """How many pages of this size it fills on average. Even nothing takes one."""
        return self.mean_of(lambda values: np.maximum(np.ceil(values / size), 1))

    def strata(self, count: int) -> Floats:
        """The means of that many parts that are equally likely, from the least up. They keep the mean."""
        shares, sums = (np.append(0, np.cumsum(each)) for each in (self.weights, self.weights * self.values))
        means: Floats = np.diff(np.interp(np.linspace(0, 1, count + 1), shares, sums)) * count
        return means

    def map(self, function: Callable[[Floats], Floats]) -> Distribution:
        return Distribution(function(self.values), self.weights)

    def capped(self, limit: float | None) -> Distribution:
        if limit is None or self.values[-1] <= limit:
            return self
        return self.map(lambda values: np.minimum(values, limit))

    def biased(self) -> Distribution:
        """Sizes of groups as their members see them, who meet a large one more often: x P(x) / mean."""
        return Distribution(self.values, self.weights * self.values) if self.mean else self

    def filled(self) -> Distribution:
        """Without the groups that are empty."""
        is_filled = self.values > 0
        return Distribution(self.values, self.weights * is_filled) if is_filled.any() else self

    def scattered(self) -> Distribution:
        """Counts that come about by chance, where these values are what is expected.

        They are Poisson counts, P(k) = m^k x e^-m / k!. For a large mean m they are taken as normal.
        """
        small = self.values < _EXACT_BELOW
        few, many = self.values[small, None], self.values[~small, None]
        counts = np.broadcast_to(_COUNTS, (len(few), len(_COUNTS)))
        chances = self.weights[small, None] * _poisson(few)
        return Distribution(
            np.concatenate([counts, many + np.sqrt(many) * _SIGMAS], axis=None),
            np.concatenate([chances * (chances > 1e-15), self.weights[~small, None] * _BELL], axis=None),
        )

    def sampled(self, share: Distribution) -> Distribution:
        """How many of these records pass a test that each passes by chance. None is more than there were."""
        is_few = self.values[-1] < _EXACT_BELOW and np.allclose(self.values, self.values.round())
        if is_few and share.mean < _RARE <= share.values[-1]:
            return self._binomial(share)
        expected = self * share
        if share.mean < _RARE and expected.values[-1] < _CERTAIN:
            counts = expected.scattered().capped(self.values[-1])
            return counts if counts.mean > 0.99 * expected.mean else expected
        return expected

    def _binomial(self, share: Distribution) -> Distribution:
        """P(k of n) = n! / (k! x (n - k)!) x p^k x (1 - p)^(n - k). Poisson's law needs a small p."""
        n = self.values.round().astype(int)[:, None, None]
        k = np.arange(n.max() + 1)
        p, failed = np.minimum(share.values, 1)[:, None], np.maximum(n - k, 0)
        ways = (k <= n) * _FACTORIALS[n] / (_FACTORIALS[k] * _FACTORIALS[failed])
        return Distribution(k, self.weights @ (share.weights @ (ways * p**k * (1 - p) ** failed)))

    def sum_of(self, each: Distribution) -> Distribution:
        """The total of this many draws from `each`, with the right mean and variance.

        total = n x mean + sqrt(n) x (one draw - mean)
        """
        if len(each.values) == 1 or self.values[-1] == 0:
            return self * each.mean
        if len(self.values) == 1 and self.mean == 1:
            return each
        counts = self.values[:, None]
        spread = np.minimum(counts, np.sqrt(counts)) * (each.values - each.mean)
        return Distribution(np.maximum(counts * each.mean + spread, 0), np.outer(self.weights, each.weights))

    def __add__(self, other: Distribution | float) -> Distribution:
        return self._combined(other, np.add)

    def __mul__(self, other: Distribution | float) -> Distribution:
        return self._combined(other, np.multiply)

    def _combined(self, other: Distribution | float, operator: np.ufunc) -> Distribution:
        if isinstance(other, Distribution) and len(other.values) == 1:
            other = other.mean
        if not isinstance(other, Distribution):
            if other == operator.identity:
                return self
            if len(self.values) == 1:
                return Distribution(float(operator(self.mean, other)))
            return Distribution(operator(self.values, other), self.weights)
        return Distribution(operator.outer(self.values, other.values), np.outer(self.weights, other.weights))


ZERO = Distribution(0)
ONE = Distribution(1)


def total(parts: Iterable[Distribution]) -> Distribution:
    first, *rest = [*parts] or [ZERO]
    return sum(rest, first)


def counts_by_chance(means: Floats) -> Floats:
    """One Poisson count for each mean, at quantiles that are spread evenly. A large mean stays as it is."""
    quantiles = (np.arange(len(means)) * _GOLDEN_RATIO + 0.5) % 1
    few = np.minimum(means, _EXACT_BELOW)[:, None]
    below = np.cumsum(_poisson(few), axis=1)
    return np.where(means < _EXACT_BELOW, (below < quantiles[:, None]).sum(axis=1), means)


def _poisson(means: Floats) -> Floats:
    """For a column of means, a row with the chance of each count."""
    return np.asarray(means**_COUNTS * np.exp(-means) / _FACTORIALS)
