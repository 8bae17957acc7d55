"""The values that one independent draw can take, as numbers: a plain field's, or the gap of an `after`.

>>> from harness.estimate.estimator import TODAY, estimator_of
>>> end = Path(hotels.entities["reservation"], (), "end_date")
>>> gap = draw_of(end, estimator_of(hotels).at(TODAY).values)  # 1 to 7 days
>>> gap.at(np.array([0, 0.5, 0.99])).tolist(), (gap.below(np.array([3])) * 7).tolist()
([1.0, 4.0, 7.0], [2.0])
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from zlib import crc32

import numpy as np

from harness.data.extents import grain, listed_amounts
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

    def nth(self, ranks: Floats) -> Floats:
        """The values that have these many others below them."""
        return self.low + ranks * self.step

    def before(self, ranks: Floats) -> Floats:
        """The shares of the draws that lie below those values."""
        return ranks / self.size


@dataclass(frozen=True)
class ListedDraw:
    """The same for values that are listed with their weights."""

    values: tuple[float, ...]
    weights: tuple[float, ...]

    @cached_property
    def _different(self) -> Floats:
        return np.unique(np.array(self.values, np.float64))

    @cached_property
    def _below(self) -> Floats:
        weights = np.bincount(np.searchsorted(self._different, self.values), self.weights)
        return np.append(0, np.cumsum(weights) / weights.sum())

    @property
    def size(self) -> int:
        return len(self._different)

    def at(self, shares: Floats) -> Floats:
        return self._different[np.searchsorted(self._below[1:-1], shares, "right")]

    def below(self, ends: Floats) -> Floats:
        return self._below[np.searchsorted(self._different, ends)]

    def nth(self, ranks: Floats) -> Floats:
        return np.take(self._different, ranks.astype(np.int64))

    def before(self, ranks: Floats) -> Floats:
        return np.take(self._below, ranks.astype(np.int64))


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
        return ListedDraw(tuple(as_number(path, each, values) for each in shares), tuple(shares.values()))
    if field.type.name not in ORDERED:
        return EvenDraw(0, 1, _different_values(path, values))
    if isinstance(source, Fake) and not values.follows_creation(path):
        amounts = listed_amounts(field)
        return ListedDraw(tuple(amounts), (1,) * len(amounts))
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


def step_of(path: Path) -> float:
    """The least distance between two of its numbers."""
    return grain(path.field) if path.field.type.name in ORDERED else 1


def fixed_ends(test: Match, values: FieldValues) -> Floats:
    """A row for each range of numbers that a fixed test names: its first, and the one after its last."""
    path, kind, terms = test
    step = step_of(path)
    if kind == "between":
        return np.array([terms], np.float64)
    if kind in ("latest", "older"):
        edge = values.extent(path).high + step - max(terms[0], step)
        return np.array([(edge, np.inf) if kind == "latest" else (-np.inf, edge)])
    listed = np.array([as_number(path, each, values) for each in terms], np.float64)
    return np.column_stack([listed, listed + step])


def _different_values(path: Path, values: FieldValues) -> int:
    return max(round((1 - path.field.optional) / max(values.share(Match(path)).mean, 1e-12)), 1)
