"""The creation times of a run's records: the loaded ones lead up to a "now", and the created ones follow.

A run has far fewer records than production. Spread over production's whole span they would leave most buckets
empty, and a read would walk through many more than it will in production. So a run takes only the end of that
span, as much as gives it production's density.
"""

import math
from functools import lru_cache

import numpy as np

from harness.data.extents import ValueRange, bucket_position, bucket_width, declared_extent
from harness.data.population import Compact, Population
from harness.data.rng import Ints, KeyedRng
from harness.data.scales import Scale
from harness.study.clocks import Clock
from harness.study.fields import Field, Value, unit_seconds

_MOST_SQUEEZE = 0.05  # the share of the span that a run gives up so that its "now" is a typical one
_TRIALS = 257  # of where that is


@lru_cache(maxsize=256)
def run_window(field: Field, clock: Clock) -> ValueRange:
    """Where the loaded records lie. The field is not a sequence, whose step gives its density."""
    whole = declared_extent(field)
    if clock.pinned:
        return whole
    if field.type.name == "date":
        return _whole_days(field, clock, whole)
    span = whole.high - whole.low
    length = span * _share_of_span(clock)
    # Each record gets a millisecond of its own, so that the time can be part of a key.
    length = max(length, min(clock.entity.expected(production=False) * whole.grain, span))
    now = _typical_now(field, clock, whole.high, leeway=max(span - length, span * _MOST_SQUEEZE))
    return ValueRange(max(now - length, whole.low), now, whole.grain)


def _share_of_span(clock: Clock) -> float:
    """How much of production's span gives a run the same density."""

    def density(production: bool) -> float:
        parents = clock.read_under.expected(production) if clock.read_under else 1
        return clock.entity.expected(production) / max(parents, 1)

    return 1 if clock.pinned else min(density(production=False) / density(production=True), 1)


def _whole_days(field: Field, clock: Clock, whole: ValueRange) -> ValueRange:
    """Each date gets as many records as any other, which is what the estimates assume."""
    days = max(round(whole.length * _share_of_span(clock)), 1)
    leeway = max(whole.length - days, whole.length * _MOST_SQUEEZE)
    today = math.ceil(_typical_now(field, clock, whole.high + 1, leeway)) - 1
    return ValueRange(max(today - days + 1, whole.low), today, whole.grain)


def _typical_now(field: Field, clock: Clock, latest: float, leeway: float) -> float:
    """A span mostly ends at midnight, when the newest bucket is empty. On average that one is half full."""
    if not clock.buckets:
        return latest
    widest = max(bucket_width(field, bucket) for bucket in clock.buckets)

    def off_centre(now: float) -> float:
        return max(abs(bucket_position(field, bucket, now) % 1 - 0.5) for bucket in clock.buckets)

    return float(min(latest - np.linspace(0, min(widest, leeway), _TRIALS), key=off_centre))


class CreationTimes:
    """One field's times. They all differ, and rise with a record's rank among its owner's children.

    A tick is a millisecond. A date is the day of such a time, so many records share it.
    """

    def __init__(self, field: Field, clock: Clock, population: Population, rng: KeyedRng) -> None:
        self._scale = Scale.of(field.type, f"{clock.entity}.{field.name}")
        self._loaded = population.loaded[clock.entity]
        self._clock = clock
        self._rng = rng
        window = run_window(field, clock)
        low, high = window.low, window.high
        if field.type.name == "date":
            # Where a run has less than a day's records, the created ones go on filling that day.
            days = declared_extent(field).length * _share_of_span(clock)
            high = low + (days if days < 1 else window.length)
        ticks_in_unit = 1000 * unit_seconds(field)
        self._ticks_in_value = ticks_in_unit // self._scale.per_unit
        self._start, end = round(low * ticks_in_unit), round(high * ticks_in_unit)
        self._ticks_each = max((end - self._start) / max(self._loaded, 1), 1)
        self._places: Compact | None = None
        if clock.entity.owner:
            owners = population.parents(clock.entity.owner, np.arange(self._loaded))
            # Each owner's children take random places in the order of time, the first child the earliest.
            places = (rng / "places").shuffle(self._loaded)
            self._places = places[np.lexsort((places, owners))].astype(np.int32)

    def values(self, indexes: Ints, population: Population) -> list[Value]:
        places = indexes.copy()
        if self._places is not None:
            loaded = indexes < self._loaded
            places[loaded] = self._places[indexes[loaded]]
        first, following = self._first_tick(places, population), self._first_tick(places + 1, population)
        return self._values_at(first + ((following - first) * self._rng.share(indexes)).astype(np.int64))

    def extremes(self, population: Population) -> list[Value]:
        """The earliest and the latest time that the records so far can have."""
        count = max(population.counts[self._clock.entity], 1)
        return self._values_at(self._first_tick(np.array([0, count]), population) - np.array([0, 1]))

    def _values_at(self, ticks: Ints) -> list[Value]:
        return self._scale.values(ticks // self._ticks_in_value)

    def _first_tick(self, places: Ints, population: Population) -> Ints:
        """A new parent's first children take next to no time, or other parents would seem to fall silent."""
        instant = np.zeros_like(places)
        for ref in self._clock.entity.refs.values():
            if ref.target is self._clock.read_under:
                instant += np.searchsorted(population.first_children(ref), places)
        return self._start + ((places - instant) * self._ticks_each).astype(np.int64) + instant
