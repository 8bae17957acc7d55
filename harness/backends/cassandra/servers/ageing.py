"""Gives a run's tables the tombstones that production's would have, in the same proportion and places.

Each is the delete of a row that is like a live one. It is older than every write, so it can hide no data.

>>> from harness.forecast.tombstone_limits import churns_of
>>> layout = planned(hotels, "denormalized", cassandra)
>>> sizings = Sizings(layout, cassandra.cost_model(layout))
>>> by_guest = layout.collections["reservations_by_guest"]
>>> [cancelled] = aged(sizings, {by_guest: churns_of(sizings, 1000).of(by_guest)[:1]})[by_guest]
>>> round(cancelled.kept)  # 864,000 among 15 million reservations, and so this many among 2,000
115
"""

import math
import random
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from harness.data import Dataset
from harness.data.scales import ORDERED, Scale
from harness.errors import BadInput
from harness.estimate.churn import Churn
from harness.estimate.estimator import RUN, TODAY, estimator_of
from harness.forecast.sizing import Sizings
from harness.study.fields import Value
from harness.study.layouts import Bucket, Collection, KeyPart
from harness.study.shapes import Row
from harness.units import DAY_S

# In a table. More would fail the check's scans, and the forecast adds what production has beyond these.
_MOST_TOMBSTONES = 20_000
_MOST_LIVE_ROWS = 20_000  # that they are put among


def aged(sizings: Sizings, churns: Mapping[Collection, list[Churn]]) -> dict[Collection, list[Churn]]:
    """Of production's tombstones, those that a run can have, at the run's size."""
    found: dict[Collection, list[Churn]] = {}
    for table in sizings.layout.tables.values():
        shrunk = []
        for collection in filter(_takes_tombstones, table):
            share = sizings.at(RUN).row_count(collection) / max(sizings.at(TODAY).row_count(collection), 1)
            owners = {part.path.origin[0] for part in collection.partition if part.path}
            for churn in churns.get(collection, ()):
                if churn.kind != "cells" and not churn.gone_with & owners:
                    shrunk.append((collection, _times(churn, share)))
        allowed = min(_MOST_TOMBSTONES / (sum(churn.kept for _, churn in shrunk) or 1), 1)
        for collection, churn in shrunk:
            found.setdefault(collection, []).append(_times(churn, allowed))
    return found


def _takes_tombstones(collection: Collection) -> bool:
    """A view takes no delete, a deleted counter stays deleted, and no read meets a deleted partition."""
    return bool(collection.clustering) and not (collection.base or collection.counters)


def _times(churn: Churn, factor: float) -> Churn:
    by_value = tuple(each._replace(churn=_times(each.churn, factor)) for each in churn.by_value)
    kept, per_day = churn.kept * factor, churn.per_day * factor
    return replace(churn, kept=kept, per_day=per_day, by_value=by_value, born_with=frozenset())


def dead_rows(dataset: Dataset, collection: Collection, churns: list[Churn]) -> Iterator[Row]:
    live = dataset.rows(collection, 0, _MOST_LIVE_ROWS)
    for churn in churns if live else ():
        if not churn.by_value:
            yield from _DeadRows(dataset, collection, live).of(churn)
        set_values = [each.value for each in churn.by_value]
        for path, value, part in churn.by_value:
            column = collection.shape.column(path)
            assert column
            under = [
                row
                for row in live
                if row[column] == value or (value is None and row[column] not in set_values)
            ]
            if under:
                yield from _DeadRows(dataset, collection, under).of(_times(part, len(under) / len(live)))


class _DeadRows:
    def __init__(self, dataset: Dataset, collection: Collection, live: list[Row]) -> None:
        self._live = live
        self._last = collection.clustering[-1]
        self._random = random.Random(0)
        values = estimator_of(dataset.study).at(RUN).values
        times = [
            part
            for part in (*collection.partition, *collection.clustering)
            if part.path and part.path.origin[0] is collection.entity and values.follows_creation(part.path)
        ]
        self._time = next((part for part in times if part in collection.clustering), None)
        self._bucket = next((part for part in times if isinstance(part.compute, Bucket)), None)

    def of(self, churn: Churn) -> Iterator[Row]:
        among = churn.kept
        for share, direction in ((churn.oldest, -1), (churn.newest, 1)) if self._time or self._bucket else ():
            among -= churn.kept * share
            live, count = self._live, churn.kept * share
            if self._bucket:  # A read meets only those in the bucket at that end of time.
                name = self._bucket.name
                end = (max if direction > 0 else min)(row[name] for row in live)
                live = [row for row in live if row[name] == end]
                count = min(count, churn.per_day * _days(self._bucket))
            yield from self._beside(live, count, direction)
        yield from self._beside(self._live, among, 0)

    def _beside(self, live: list[Row], count: float, direction: int) -> Iterator[Row]:
        """Copies of live rows under other keys: beyond one end of time, or else next to their originals."""
        for copy in range(1, -(-round(count) // len(live)) + 1):
            rows = self._random.sample(live, min(round(count) - (copy - 1) * len(live), len(live)))
            part = self._time if direction and self._time else self._last
            with suppress(BadInput):  # A small type has no room for more keys.
                others = self._other_values(part, [row[part.name] for row in rows], copy, direction)
                yield from (row | {part.name: other} for row, other in zip(rows, others, strict=True))

    def _other_values(self, part: KeyPart, values: list[Value], copy: int, direction: int) -> list[Value]:
        if part.type.name == "uuid":
            return [str(uuid.UUID(int=self._random.getrandbits(128), version=4)) for _ in values]
        if part.type.stored in ("inet", "time"):  # These have no room beyond their own values.
            return values
        if part.type.name == "text":
            return [f"{value}~{copy}" for value in values]
        if part.type.name not in ORDERED:
            return values
        scale = Scale.of(part.type, part.name)
        ticks = scale.ticks([row[part.name] for row in self._live])
        # Whole numbers and dates leave no room between neighbours, so they go beyond the last.
        is_beyond = direction or scale.per_unit == 1
        step = int(ticks.max() - ticks.min()) + 1 if is_beyond else 1
        return scale.shift(values, (direction or 1) * copy * step)


def _days(part: KeyPart) -> float:
    bucket = part.compute
    assert isinstance(bucket, Bucket)
    return {"seconds": bucket.width / DAY_S, "months": bucket.width * 30, "numbers": math.inf}[bucket.unit]
