"""A distribution of whole numbers that is known by a few of its percentiles.

Between two of them it follows a power law: the logarithm of a value is linear in that of the share above it.

>>> sizes = Percentiles(((1, 1), (0.5, 20), (0.01, 2000), (1e-6, 5_000_000)))
>>> sizes.at(np.array([0.5, 0.99, 1])).tolist()
[20, 2000, 5000000]
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Shares = NDArray[np.float64]

RAREST = 1e-6  # of the values of a field, the share that is as large as `max`

_STRATA = 80  # between two percentiles
_MOST_BEND = 200.0


@dataclass(frozen=True)
class Percentiles:
    # The share of the values that are greater, with each value: from (1, the least) to the greatest.
    points: tuple[tuple[float, int], ...]
    bend: float = 1.0  # above 1, values keep closer to the lower of their two percentiles

    @property
    def low(self) -> int:
        return self.points[0][1]

    @property
    def high(self) -> int:
        return self.points[-1][1]

    def at(self, shares: Shares) -> NDArray[np.int64]:
        """Turns evenly spread shares into values."""
        return self._above(1 - shares)

    def _above(self, tails: Shares) -> NDArray[np.int64]:
        known_tails, known = np.array(self.points, np.float64).T
        places = np.arange(len(known))
        place = np.interp(-np.log(np.maximum(tails, 1e-300)), -np.log(known_tails), places)
        whole, part = np.divmod(place, 1)
        values = np.expm1(np.interp(whole + part**self.bend, places, np.log1p(known)))
        # Past a percentile every value is greater than it, while the least value itself must occur too.
        rounded = np.where(place < 1, np.round(values), np.ceil(values * (1 - 1e-9)))
        return np.asarray(rounded, np.int64)

    @cached_property
    def strata(self) -> tuple[Shares, Shares]:
        """Values with their weights, from the least. The greatest value has a stratum of its own."""
        tails = [tail for tail, _ in self.points]
        steps = np.arange(_STRATA * (len(tails) - 1) + 1) / _STRATA
        edges = np.exp(np.interp(steps, np.arange(len(tails)), np.log(tails)))
        values = self._above(np.sqrt(edges[:-1] * edges[1:]))
        return np.append(values, self.high).astype(np.float64), np.append(-np.diff(edges), edges[-1])

    @cached_property
    def mean(self) -> float:
        values, weights = self.strata
        return float(values @ weights)

    def with_mean(self, mean: float) -> "Percentiles":
        """As near to that mean as these percentiles allow."""
        least, most = 1 / _MOST_BEND, _MOST_BEND
        for _ in range(30):
            middle = (least * most) ** 0.5
            least, most = (middle, most) if replace(self, bend=middle).mean > mean else (least, middle)
        return replace(self, bend=most)
