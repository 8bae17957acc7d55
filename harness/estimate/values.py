"""How a field's values lie: how far they spread, and what share of the records passes a test on them.

>>> from harness.estimate.estimator import TODAY, estimator_of
>>> values = estimator_of(hotels).at(TODAY).values
>>> date = Path(hotels.entities["night"], (), "date")
>>> values.extent(date).length  # days
730.0
>>> rate = Path(hotels.entities["room"], (), "rate")  # from 60.00 to 400.00
>>> round(values.share(Match(rate, "between", (0, 145))).mean, 2)
0.25
"""

from functools import cache

import numpy as np

from harness.data.clock import run_window
from harness.data.extents import ValueRange, declared_extent, grain, listed_amounts
from harness.data.scales import ORDERED
from harness.estimate.counts import Counts
from harness.estimate.distribution import Distribution, Floats
from harness.estimate.matches import Match
from harness.estimate.samples import fake_shares, sample_values, short_text_shares, text_share
from harness.study import fields
from harness.study.entities import Entity, Path
from harness.study.fields import amount, unit_seconds
from harness.units import DAY_S

UNKNOWN_SHARE = 0.1  # of a range over text, or one whose ends the study does not tell
_SEVENTHS = (np.arange(7) + 0.5) / 7  # their middles
_SHORT_TEXT = 8  # characters, below which texts repeat
_DISTINCT_TEXTS = 1e12  # of `text`, and of UUIDs


class FieldValues:
    def __init__(self, counts: Counts) -> None:
        self._counts = counts
        self.extent = cache(self._extent)

    def follows_creation(self, path: Path) -> bool:
        """Whether newer records have greater values."""
        entity, field = path.origin
        if isinstance(field.source, fields.After):
            return self.follows_creation(Path(entity, (), field.source.field))
        return field in self._counts.study.clocks or isinstance(field.source, fields.Sequence)

    def is_day_of_creation(self, path: Path) -> bool:
        """Whether it is a date that moves with the clock, so that each of its values is a bucket of a day."""
        entity, field = path.origin
        if isinstance(field.source, fields.After):
            return self.is_day_of_creation(Path(entity, (), field.source.field))
        return field.type.name == "date" and field in self._counts.study.clocks

    def ends_now(self, path: Path) -> bool:
        """Whether every parent's series ends at the present. Any other starts at its first value."""
        clock = self._counts.study.clocks.get(path.origin[1])
        return clock is not None and not clock.pinned

    def ends_by_chance(self, path: Path) -> bool:
        """Whether it is a sequence whose parents are too few for one to be sure to have the most children."""
        entity, field = path.origin
        if not (entity.owner and isinstance(field.source, fields.Sequence)):
            return False
        return bool(self.longest_series(entity) < self._counts.family(entity.owner).values[-1])

    def _extent(self, path: Path) -> ValueRange:
        """Of the records that are alive. The path leads to a number or a time."""
        counts, (entity, field) = self._counts, path.origin
        match field.source:
            case fields.Snapshot(path=copied):
                return self.extent(copied)
            case fields.After(field=name, low=low, high=high):
                base = self.extent(Path(entity, (), name))
                return ValueRange(base.low + low, base.high + high, base.grain)
            case fields.Sequence(start=start, step=step):
                first = amount(field, start)
                return ValueRange(first, first + (self.longest_series(entity) - 1) * step, step)
            case fields.Formula():
                return ValueRange(min(sample_values(path)), max(sample_values(path)), grain(field))
            case fields.Aggregate(link=link):
                return ValueRange(0, float(counts.family(link.inverse).values[-1]), grain(field))
        clock = counts.study.clocks.get(field)
        if clock and not counts.moment.production:
            return run_window(field, clock)
        whole = declared_extent(field)
        if clock:
            alive = counts.ttl_days(entity) * DAY_S / unit_seconds(field)
            if field.type.name == "date":
                alive = max(alive - 1, 0)  # The last date is a whole day itself.
            return whole._replace(low=max(whole.low, whole.high - alive))
        return whole

    def longest_series(self, entity: Entity) -> float:
        """The most records that one of the entity's sequences counts."""
        counts = self._counts
        if not entity.owner:
            return max(counts.records(entity), 1)
        return max(counts.family(entity.owner).worst(counts.records(entity.owner.target)), 1)

    def share(self, match: Match) -> Distribution:
        """The share of the records that pass. Where it varies by value, each record's counts once."""
        path, source = match.path, match.path.field.source
        shares = self._share_of_present(match) * (1 - path.field.optional)
        if isinstance(source, fields.Member) and path.is_member:
            whole = source.whole.field
            assert isinstance(whole.source, fields.Several)
            return (shares * (whole.source.mean * (1 - whole.optional))).capped(1)
        return shares

    def _share_of_present(self, match: Match) -> Distribution:
        path, kind, terms = match
        if kind == "share":
            return self._share_of_shard(path, terms[0])
        if kind == "value":
            return self._share_of_value(path)
        if kind in ("constant", "except"):
            each = sum(self._share_of_constant(path, value) for value in terms) / len(terms)
            return Distribution(each if kind == "constant" else 1 - each)
        if kind == "text":
            return Distribution(text_share(path, *terms))
        if kind == "side":
            return Distribution(_SEVENTHS)
        if path.field.type.name not in ORDERED:
            return Distribution(UNKNOWN_SHARE)
        if kind == "between":
            return Distribution(self._share_between(path, *terms))
        if kind in ("latest", "older"):
            extent = self.extent(path)
            latest = min(max(terms[0], extent.grain) / extent.length, 1)
            return Distribution(latest if kind == "latest" else 1 - latest)
        if kind == "bucket":
            return Distribution(self._share_of_bucket(path, terms[0]))
        extent = self.extent(path)
        width = np.minimum(np.maximum(widths(match), extent.grain), extent.length)
        # A range that starts near the end is cut short.
        return Distribution((width - width * (width - extent.grain) / (2 * extent.length)) / extent.length)

    def _share_of_shard(self, path: Path, even: float) -> Distribution:
        """A value's shard holds all the records that have the value, and an even share of the others."""
        entity, field = path.origin
        if (field.name,) in entity.unique:
            return Distribution(even)
        return self._share_of_value(path) * (1 - even) + even

    def _share_of_value(self, path: Path) -> Distribution:
        entity, field = path.origin
        if isinstance(field.source, fields.Snapshot):
            return self._share_of_value(field.source.path)
        if self.is_day_of_creation(path) and not isinstance(field.source, fields.Sequence):
            return Distribution(self._share_of_bucket(path, 1))
        if isinstance(field.source, fields.Fake) and not field.distinct:
            return fake_shares(field.source) + 1 / max(self._counts.records(entity), 1) / 100
        may_repeat = not field.distinct and not any(field.name in unique for unique in entity.unique)
        if isinstance(field.source, fields.Text) and field.source.low < _SHORT_TEXT and may_repeat:
            return short_text_shares(path) + 1 / _DISTINCT_TEXTS
        if isinstance(field.source, fields.OneOf):
            shares = list(field.source.shares.values())
            return Distribution(shares, shares)
        return Distribution(1 / self.distinct(path))

    def _share_of_constant(self, path: Path, value: fields.Value) -> float:
        source = path.origin[1].source
        if isinstance(source, fields.OneOf):
            return source.shares.get(value, 0)
        return self._share_of_value(path).mean

    def _share_between(self, path: Path, first: fields.Value, end: fields.Value) -> float:
        field = path.origin[1]
        low, high = amount(field, first), amount(field, end)
        if isinstance(field.source, fields.OneOf):
            return sum(
                share for each, share in field.source.shares.items() if low <= amount(field, each) < high
            )
        if isinstance(field.source, fields.Fake | fields.Formula):
            listed = np.array(sample_values(path) if path.computation else listed_amounts(field))
            return float(np.mean((listed >= low) & (listed < high)))
        extent = self.extent(path)
        return max(min(high, extent.high + extent.grain) - max(low, extent.low), 0) / extent.length

    def _share_of_bucket(self, path: Path, width: float) -> float:
        """Of a full bucket. On a later day that is one which has been opened since, if such are larger."""
        counts, (entity, field) = self._counts, path.origin
        extent = self.extent(path)
        share = min(max(width, extent.grain) / extent.length, 1)
        if not (counts.moment.days and self.follows_creation(path)):
            return share
        days = min(width * unit_seconds(field) / DAY_S, counts.ttl_days(entity))
        past, new = counts.past_arrivals(entity), counts.growth(entity)
        open_days = min(days, counts.moment.days)
        rows = max(past * days, new * open_days)
        return min(rows / max(counts.records(entity), 1), 1) if past else share

    def distinct(self, path: Path) -> float:
        """How many values a field takes."""
        entity, field = path.origin
        if field.choices:
            return field.choices
        if field.type.name not in ORDERED:
            return _DISTINCT_TEXTS
        extent = self.extent(path)
        # Siblings that must all differ go on past the field's own range.
        unique = [set(attributes) for attributes in entity.unique]
        refs = [ref for ref in entity.refs.values() if {*ref.leaves, field.name} in unique]
        return max([extent.length / extent.grain, *(self._counts.family(ref).mean for ref in refs)])


def widths(match: Match) -> Floats:
    """A few that stand for all the widths of a range."""
    low, high = match.terms
    return np.unique(low + (high - low) * _SEVENTHS)


def ends_of(match: Match | None, picked: Floats, extent: ValueRange) -> list[Floats]:
    """Of the values that pass, given the picked record's. A range's widths take turns on the last axis."""
    bottom, top = extent.low, extent.low + extent.length
    ends: tuple[Floats | float, Floats | float]
    match match:
        case Match(kind="side", terms=(operator, _)):
            ends = (picked, top) if operator[0] == ">" else (bottom, picked)
        case Match(kind="range"):
            ends = picked, picked + np.resize(widths(match), picked.shape)
        case Match(kind="bucket", terms=(width,)):
            ends = picked - width / 2, picked + width / 2
        case Match(kind="latest", terms=(width,)):
            ends = top - width, top
        case Match(kind="older", terms=(width,)):
            ends = bottom, top - width
        case Match(kind="between", terms=(first, end)):
            ends = first, end
        case _:
            ends = bottom, top
    return [np.broadcast_to(np.clip(end, bottom, top), picked.shape) for end in ends]
