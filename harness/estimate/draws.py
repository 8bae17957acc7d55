"""The values that one independent draw can take, as numbers: a plain field's, or the gap of an `after`.

>>> from harness.estimate.estimator import TODAY, estimator_of
>>> end = Path(hotels.entities["reservation"], (), "end_date")
>>> gap = draw_of(end, estimator_of(hotels).at(TODAY).values)  # 1 to 7 days
>>> gap.at(np.array([0, 0.5, 0.99])).tolist(), (gap.below(np.array([3])) * 7).tolist()
([1.0, 4.0, 7.0], [2.0])
"""

from typing import NamedTuple
from zlib import crc32

import numpy as np

from harness.data.extents import listed_amounts
from harness.data.scales import ORDERED, Scale
from harness.estimate.distribution import Floats
from harness.estimate.matches import Match
from harness.estimate.relations import original
from harness.estimate.values import FieldValues
from harness.study.entities import Path
from harness.study.fields import After, Fake, OneOf, Value, amount


class EvenDraw(NamedTuple):
    """Evenly spaced values, each as likely as any other."""

    low: float
    step: float
    size: int

    def at(self, shares: Floats) -> Floats:
        """The values that these shares of the draws lie below."""
        return self.low + np.floor(shares * self.size) * self.step

    def below(self, ends: Floats) -> Floats:
        """The shares of the draws that lie below these ends."""
        shares: Floats = np.clip(np.ceil((ends - self.low) / self.step) / self.size, 0, 1)
        return shares


class ListedDraw:
    """The same for values that are listed with their weights."""

    def __init__(self, values: list[float], weights: list[float]) -> None:
        order = np.argsort(values)
        self.size = len(set(values))
        self._values: Floats = np.array(values, np.float64)[order]
        self._below: Floats = np.append(0, np.cumsum(np.array(weights)[order])) / sum(weights)

    def at(self, shares: Floats) -> Floats:
        return self._values[np.searchsorted(self._below[1:-1], shares, "right")]

    def below(self, ends: Floats) -> Floats:
        return self._below[np.searchsorted(self._values, ends)]


Draw = EvenDraw | ListedDraw


def draw_of(path: Path, values: FieldValues) -> Draw:
    field = path.origin[1]
    source = field.source
    if isinstance(source, After):
        scale = Scale.of(field.type, str(path))
        step = scale.step(source.low, source.high) / scale.per_unit
        return EvenDraw(source.low, step, round((source.high - source.low) / step) + 1)
    if isinstance(source, OneOf):
        shares = source.shares
        return ListedDraw([as_number(path, each, values) for each in shares], list(shares.values()))
    if field.type.name not in ORDERED:
        return EvenDraw(0, 1, _different_values(path, values))
    if isinstance(source, Fake) and not values.follows_creation(path):
        amounts = listed_amounts(field)
        return ListedDraw(amounts, [1] * len(amounts))
    extent = values.extent(path)
    return EvenDraw(extent.low, extent.grain, max(round(extent.length / extent.grain), 1))


def as_number(path: Path, value: Value, values: FieldValues) -> float:
    """A value that has no amount, such as a text, gets a number that serves only to tell it from others."""
    path = original(path)
    field = path.origin[1]
    if field.type.name in ORDERED:
        return amount(field, value)
    if isinstance(field.source, OneOf):
        return field.source.values.index(value) if value in field.source.values else -1
    if isinstance(value, bool):
        return int(value)
    return crc32(str(value).encode()) % _different_values(path, values)


def _different_values(path: Path, values: FieldValues) -> int:
    return max(round((1 - path.field.optional) / max(values.share(Match(path)).mean, 1e-12)), 1)
