"""Which limits on size production passes: today, or as its records grow.

There are three ways to pass one later, and `Breach` tells them apart:

- The rates fill one bucket or one TTL beyond it. That is as good as today, and disqualifies.
- Declared `growth` passes it. That disqualifies if it comes before the horizon.
- The rates imply growth without end, though the study declares none that would do it. That is a warning.

Growth is only a warning, too, if the key has a time that is not a creation time. New records are counted into
its declared range, which is true of birthdays, but due dates move on and leave the old partitions alone.

>>> layout = planned(customers, "embedded", cosmos)
>>> tight = Limit("item size", "row", 600, "That is too much.")
>>> [breach] = size_breaches(Sizings(layout, cosmos.cost_model(layout)), (tight,), horizon_days=1000)
>>> breach.message.partition(", with ")[2]
'4 addresses, which is over 600 B. That is too much.'
"""

from collections.abc import Callable, Iterator
from functools import partial
from math import inf
from typing import NamedTuple

from harness.data.extents import bucket_width
from harness.estimate.counts import Moment
from harness.estimate.estimator import TODAY
from harness.forecast.breaches import amount_of, breach_of
from harness.forecast.cost_model import Limit
from harness.forecast.key_advice import key_advice
from harness.forecast.key_times import busy_dates, times_in_key
from harness.forecast.model import Breach
from harness.forecast.sizing import Sizing, Sizings
from harness.plan.steps import LayoutPlan
from harness.study.entities import Path
from harness.study.fields import unit_seconds
from harness.study.layouts import Bucket, Collection
from harness.study.shapes import Nest
from harness.units import DAY_S, YEAR_DAYS
from harness.wording import duration, roughly

_FORESEEN = 10 * YEAR_DAYS
_EVER = 1000 * YEAR_DAYS  # a list that grows without bound is worth a word, however slowly it does
_SOONEST = 1 / 1440  # a minute


class _Reading(NamedTuple):
    worst: float
    made_of: str = ""  # "4,290 orders"


class _Gauge(NamedTuple):
    collection: Collection  # or the host of a table
    thing: str  # "The largest item of `customers`"
    read: Callable[[Sizing], _Reading]
    can_grow: bool = True


def size_breaches(sizings: Sizings, limits: tuple[Limit, ...], horizon_days: float) -> Iterator[Breach]:
    yield from busy_dates(sizings)
    yield from key_advice(sizings)
    for limit in limits:
        for gauge in _gauges(sizings.layout, limit, sizings.cost_model.row_noun):
            worst, made_of = gauge.read(sizings.at(TODAY))
            if worst > limit.most:
                size = amount_of(limit, worst) + (f", with {made_of}" if made_of else "")
                fact = f"{gauge.thing} is {size}, which is over {amount_of(limit, limit.most)}"
                yield breach_of(limit, gauge.collection.name, fact)
            elif gauge.can_grow:
                later = _Growth(sizings, limit, gauge).breach(horizon_days)
                yield from filter(None, [later])


class _Growth(NamedTuple):
    sizings: Sizings
    limit: Limit
    gauge: _Gauge

    def breach(self, horizon_days: float) -> Breach | None:
        limit = self.limit
        foreseen = _EVER if limit.of == "row" else max(_FORESEEN, horizon_days)
        by_growth = self._first_day(Moment(production=True, days=foreseen))
        by_rates = self._first_day(Moment(production=True, days=horizon_days, by_rates=True))

        window = (
            _window_days(self.gauge.collection, self.sizings) if limit.of in ("partition", "cells") else inf
        )
        if by_rates and by_rates.days <= window < inf and not self._may_move_on(by_rates):
            breach = self._at(by_rates, "at the patterns' rates")
            return breach.model_copy(update={"when": "now" if limit.hard else "advice"})
        if by_growth and by_growth.days <= horizon_days and not self._may_move_on(by_growth):
            beyond = f"before the horizon of {duration(horizon_days)}" if limit.hard else ""
            return self._at(by_growth, beyond).model_copy(update={"before_horizon": limit.hard})
        if by_rates and not (by_growth and by_growth.days <= horizon_days):
            return self._at(by_rates, "if the patterns' rates hold, though no `growth` says so")
        return self._at(by_growth, "") if by_growth else None

    def _may_move_on(self, moment: Moment) -> Path | None:
        """A time in the partition key whose range may have left today's partitions behind by then."""
        if self.limit.of not in ("partition", "cells"):
            return None
        stored = self.sizings.at(moment).cardinality
        for path in times_in_key(self.gauge.collection):
            entity, field = path.origin
            if stored.values.follows_creation(path) or not stored.counts.growth(entity):
                continue
            range_days = stored.values.extent(path).length * unit_seconds(field) / DAY_S
            # What the rates pile up before the range can have passed by is there in either case.
            if not moment.by_rates or moment.days > range_days:
                return path
        return None

    def _passes(self, moment: Moment) -> bool:
        return self.gauge.read(self.sizings.at(moment)).worst > self.limit.most

    def _first_day(self, last: Moment) -> Moment | None:
        """Bisects at the geometric mean, to within 1%."""
        study, flows = self.sizings.layout.study, self.sizings.estimator.flows
        grows = any(flows[each].created if last.by_rates else each.growth for each in study.entities.values())
        if not (grows and self._passes(last)):
            return None
        early, late = _SOONEST, last.days
        while late > early * 1.01:
            middle = (early * late) ** 0.5
            early, late = (early, middle) if self._passes(last._replace(days=middle)) else (middle, late)
        return last._replace(days=late)

    def _at(self, moment: Moment, remark: str) -> Breach:
        limit, gauge = self.limit, self.gauge
        made_of = gauge.read(self.sizings.at(moment)).made_of
        passes = f"{gauge.thing} passes {amount_of(limit, limit.most)}" + (
            f" at {made_of}" if made_of else ""
        )
        fact = ", ".join(filter(None, [passes, f"in about {duration(moment.days)}", remark]))
        breach, time = breach_of(limit, gauge.collection.name, fact), self._may_move_on(moment)
        if time:
            breach.message += f" This holds only if new records keep to the range of `{time}`."
            if time.origin[1] in self.sizings.layout.study.undecided_dates:
                breach.message += " If that is the day on which a record is created, give it `created: true`."
        when = "later" if limit.hard and moment.days <= _FORESEEN else "advice"
        changes = {"when": when, "days": moment.days, "by_rates": moment.by_rates and not time}
        return breach.model_copy(update=changes)


def _window_days(collection: Collection, sizings: Sizings) -> float:
    """How long one partition takes in rows before it is closed, or before they start to expire."""
    values = sizings.at(TODAY).cardinality.values
    windows = [(collection.ttl_s or inf) / DAY_S]
    for part in collection.partition:
        path = part.path
        is_time = path is not None and path.field.type.name in ("date", "timestamp")
        if path and is_time and isinstance(part.compute, Bucket) and values.follows_creation(path):
            windows.append(bucket_width(path.field, part.compute) * unit_seconds(path.field) / DAY_S)
        elif path and not part.compute and values.is_day_of_creation(path):
            windows.append(1)
    return min(windows)


def _gauges(plan: LayoutPlan, limit: Limit, row_noun: str) -> Iterator[_Gauge]:
    for name, each in plan.collections.items():
        lists = [nest for nest in each.shape.nests.values() if nest.link.many]
        if limit.of == "row":
            yield _Gauge(
                each, f"The largest {row_noun} of `{name}`", partial(_row, each), bool(each.shape.nests)
            )
        if limit.of in ("partition key", "clustering key"):
            yield _Gauge(each, f"The largest {limit.of} of `{name}`", partial(_key, each, limit.of), False)
        if limit.of == "columns" or (limit.of == "expiring columns" and each.ttl_s):
            yield _Gauge(each, f"A write to `{name}`", partial(_columns, each), False)
        for nest in lists if limit.of == "list" else ():
            yield _Gauge(each, f"The largest `{nest.name}` in `{name}`", partial(_list, each, nest))
    for name, table in plan.tables.items() if limit.of in ("partition", "cells") else ():
        yield _Gauge(table[0], f"The largest partition of `{name}`", partial(_partition, table, limit.of))


def _row(collection: Collection, sizing: Sizing) -> _Reading:
    lists = [_list(collection, nest, sizing) for nest in collection.shape.nests.values() if nest.link.many]
    return _Reading(sizing.collection(collection).row_bytes.worst, max(lists, default=_Reading(0)).made_of)


def _key(collection: Collection, which: str, sizing: Sizing) -> _Reading:
    rows, among = sizing.rows(collection), sizing.row_count(collection)
    if which == "partition key":
        return _Reading(rows.weight("key", [part.name for part in collection.partition]).worst(among))
    return _Reading(rows.weight("stored", [part.name for part in collection.clustering]).worst(among))


def regular_columns(collection: Collection) -> int:
    key = {part.name for part in (*collection.partition, *collection.clustering)}
    return len(collection.shape.columns.keys() - key) + len(collection.shape.nests)


def _columns(collection: Collection, _: Sizing) -> _Reading:
    return _Reading(regular_columns(collection))


def _list(collection: Collection, nest: Nest, sizing: Sizing) -> _Reading:
    rows, among = sizing.rows(collection), sizing.row_count(collection)
    members = rows.length((nest,)).worst(among)
    return _Reading(rows.nest((nest,)).worst(among), f"{roughly(members)} {nest.name}")


def _partition(table: list[Collection], of: str, sizing: Sizing) -> _Reading:
    size = sizing.table(*table)
    extent = size.partition_cells if of == "cells" and size.partition_cells else size.partition_bytes
    rows = size.partition_rows.worst
    return _Reading(extent.worst, f"{roughly(rows)} {sizing.cost_model.row_noun}s" if rows > 1 else "")
