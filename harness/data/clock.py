"""The creation times of a run's records: the loaded ones lead up to a "now", and the created ones follow.

A run has far fewer records than production. Spread over production's whole span they would leave most buckets
empty, and a read would walk through many more than it will in production. So a run takes only the end of that
span, as much as gives it production's density.
"""

from functools import lru_cache

import numpy as np

from harness.data.extents import ValueRange, bucket_position, bucket_width, declared_extent
from harness.data.fanout import expected_records
from harness.data.population import Compact, Population
from harness.data.rng import Ints, KeyedRng
from harness.data.scales import Scale
from harness.study.clocks import Clock
from harness.study.fields import Field, Value

_MOST_SQUEEZE = 0.05  # the share of the span that a run gives up so that its "now" is a typical one
_TRIALS = 257  # of where that is


@lru_cache(maxsize=256)
def run_window(field: Field, clock: Clock) -> ValueRange:
    """Where the loaded records lie. The field is not a sequence, whose step gives its density."""
    whole = declared_extent(field)
    if clock.pinned:
        return whole

    def density(production: bool) -> float:
        parents = expected_records(clock.read_under, production) if clock.read_under else 1
        return expected_records(clock.entity, production) / max(parents, 1)

    span = whole.high - whole.low
    length = span * min(density(production=False) / density(production=True), 1)
    # Each record gets a millisecond of its own, so that the time can be part of a key.
    length = max(length, min(expected_records(clock.entity, production=False) * whole.grain, span))
    now = _typical_now(field, clock, whole.high, leeway=max(span - length, span * _MOST_SQUEEZE))
    return ValueRange(max(now - length, whole.low), now, whole.grain)


def _typical_now(field: Field, clock: Clock, latest: float, leeway: float) -> float:
    """A span mostly ends at midnight, when the newest bucket is empty. On average that one is half full."""
    if not clock.buckets:
        return latest
    widest = max(bucket_width(field, bucket) for bucket in clock.buckets)

    def off_centre(now: float) -> float:
        return max(abs(bucket_position(field, bucket, now) % 1 - 0.5) for bucket in clock.buckets)

    return float(min(latest - np.linspace(0, min(widest, leeway), _TRIALS), key=off_centre))


class CreationTimes:
    """One field's times. They all differ, and rise with a record's rank among its owner's children."""

    def __init__(self, field: Field, clock: Clock, population: Population, rng: KeyedRng) -> None:
        self._scale = Scale.of(field.type, f"{clock.entity}.{field.name}")
        self._loaded = population.loaded[clock.entity]
        self._clock = clock
        self._rng = rng
        window = run_window(field, clock)
        self._start, end = (round(seconds * self._scale.per_unit) for seconds in (window.low, window.high))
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
        return self._scale.values(first + ((following - first) * self._rng.share(indexes)).astype(np.int64))

    def extremes(self, population: Population) -> list[Value]:
        """The earliest and the latest time that the records so far can have."""
        count = max(population.counts[self._clock.entity], 1)
        return self._scale.values(self._first_tick(np.array([0, count]), population) - np.array([0, 1]))

    def _first_tick(self, places: Ints, population: Population) -> Ints:
        """A new parent's first children take next to no time, or other parents would seem to fall silent."""
        instant = np.zeros_like(places)
        for ref in self._clock.entity.refs.values():
            if ref.target is self._clock.read_under:
                instant += np.searchsorted(population.first_children(ref), places)
        return self._start + ((places - instant) * self._ticks_each).astype(np.int64) + instant
