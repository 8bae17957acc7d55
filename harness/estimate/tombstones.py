"""How many tombstones one page of a read crosses, in the partition where they are most.

Dead rows are like live ones, but for their age. So a read in any other order meets them in proportion:

    tombstones = the page's rows x dead rows / live rows

A read in order of time meets those that are older than every live row all at once, or not at all.

>>> from harness.estimate.estimator import TODAY, estimator_of
>>> today = estimator_of(hotels).at(TODAY)
>>> plan = planned(hotels, "denormalized", cassandra).plans["q4_available_rooms"]
>>> fetch = plan.queries[0].lead
>>> page = ReadPage(fetch, fetch.predicates, 5000, StepCardinality(plan.pattern, today), today)
>>> page.crosses(Churn("a test", "dead", per_day=1, kept=2 * today.records(fetch.collection.entity))) > 800
True
"""

from collections.abc import Sequence
from math import prod

import numpy as np

from harness.data.extents import bucket_width
from harness.estimate.buckets import spread
from harness.estimate.cardinality import Cardinality
from harness.estimate.churn import Churn
from harness.estimate.distribution import ZERO, Distribution, Floats
from harness.estimate.matches import Match, Matches, beyond, identifies
from harness.estimate.rows import RowCounts
from harness.estimate.steps import StepCardinality
from harness.plan.steps import Address, Fetch, Predicate
from harness.study.entities import Entity, Path
from harness.study.fields import unit_seconds
from harness.study.layouts import Bucket
from harness.units import DAY_S


class ReadPage:
    def __init__(
        self,
        fetch: Fetch,
        seeking: Sequence[Predicate],
        page_rows: int,
        counts: StepCardinality,
        stored: Cardinality,
    ) -> None:
        """`seeking` are the predicates that spare the server rows. It applies the others row by row."""
        self._fetch = fetch
        self._stored = stored
        self._matches = counts.matches(fetch, seeking)
        self._all_rows = max(RowCounts(fetch.collection, stored).total, 1)

        self._time_bucket = next(filter(self._is_time_bucket, fetch.partition), None)
        others = (address for address in fetch.partition if address is not self._time_bucket)
        shards = prod(spread(address, counts, stored) for address in others)
        examined = counts.rows(fetch, seeking, stored)
        self._live = examined * (1 / shards)  # under one key, in all its buckets of time
        self._passing = counts.rows(fetch, fetch.predicates, stored).mean / (examined.mean or 1)
        self._page_rows = min(page_rows, fetch.limit or page_rows)

    def crosses(self, churn: Churn) -> float:
        return self.crossed(churn).worst(among=self._all_rows / (self._live.mean or 1))

    def crossed(self, churn: Churn) -> Distribution:
        """Over the keys that are read."""
        entity = self._fetch.collection.entity
        is_one_record = identifies(entity, self._matches) or self._fetch.access == "point"
        if churn.kind != "cells" and self._fetch.access in ("point", "index"):
            return ZERO
        if churn.kind == "dead" and (is_one_record or _names_any(entity, self._matches, churn.gone_with)):
            return ZERO
        if self._expires_whole(churn):  # No live row is left to end the page.
            each = self._live.values * self._share_in_bucket() * churn.all_expired
        else:
            each = self._crossed(self._under_key(churn))
        return Distribution(each, self._live.weights)

    def daily_gain(self, churn: Churn) -> float:
        """How many more it crosses with each day, from none, until the first ones are purged."""
        if self._expires_whole(churn):
            return 0  # They come all at once.
        crossed, churn = self.crosses(churn), self._under_key(churn)
        if self._time_bucket and churn.oldest > 0.5 and churn.kept:
            return crossed / min(self._bucket_days(self._time_bucket), churn.kept / churn.per_day)
        return crossed * churn.per_day / (churn.kept or 1)

    def _expires_whole(self, churn: Churn) -> bool:
        return _names_any(self._fetch.collection.entity, self._matches, churn.born_with)

    def _under_key(self, churn: Churn) -> Churn:
        """The part that lies under the value that the fetch asks for, or under the worst that it may."""
        for match in self._matches:
            parts = {each.value: each.churn for each in churn.by_value if each.path == match.path}
            if parts and match.kind == "constant":
                return parts.get(match.terms[0], parts[None])
            if parts and match.kind == "value":
                return max(parts.values(), key=lambda part: self._crossed(part).max())
        return churn

    def _crossed(self, churn: Churn) -> Floats:
        """For each number of live rows that a key may have."""
        live, fetch = self._live.values, self._fetch
        share = live / self._all_rows
        in_bucket = live * self._share_in_bucket()
        examined = np.minimum(in_bucket, self._page_rows / (self._passing or 1e-30))

        by_time = self._time_order()
        among = 1 - churn.oldest - churn.newest
        if not (by_time or self._time_bucket):
            return examined * churn.kept / self._all_rows

        oldest, newest = (churn.kept * each * share for each in (churn.oldest, churn.newest))
        if self._time_bucket:  # A bucket holds the dead of its own stretch of time, and no more.
            most = churn.per_day * self._bucket_days(self._time_bucket) * share
            oldest, newest = np.minimum(oldest, most), np.minimum(newest, most)
        stops_early = live * self._passing >= (fetch.limit or np.inf)
        sorts_by_time = bool(fetch.order) and self._is_creation_time(self._path(fetch.order[0][0]))
        ranges = [match.kind for match in self._matches if match.path == by_time and not match.equal]
        if ranges and not {"side", "older"} & set(ranges):
            oldest, newest = oldest * 0, newest * 0  # Its range lies among the live rows.
        elif sorts_by_time and fetch.order[0][1]:
            oldest = np.where(stops_early, 0, oldest)
        elif sorts_by_time:
            newest = np.where(stops_early, 0, newest)
        return np.maximum(oldest, newest) + examined * churn.kept * among / self._all_rows

    def _path(self, column: str) -> Path:
        return self._fetch.collection.shape.columns[column]

    def _is_creation_time(self, path: Path | None) -> bool:
        is_own = path is not None and path.origin[0] is self._fetch.collection.entity
        return path is not None and is_own and self._stored.values.follows_creation(path)

    def _is_time_bucket(self, address: Address) -> bool:
        is_time = address.part.path is not None and address.part.path.field.type.name in ("date", "timestamp")
        return (
            is_time and isinstance(address.part.compute, Bucket) and self._is_creation_time(address.part.path)
        )

    def _time_order(self) -> Path | None:
        """The creation time, if the rows that the fetch goes through are stored in its order."""
        fixed = {match.path for match in self._matches if match.equal}
        free = [part.path for part in self._fetch.collection.clustering if part.path not in fixed]
        return free[0] if self._fetch.partition and free and self._is_creation_time(free[0]) else None

    def _bucket_days(self, address: Address) -> float:
        path, bucket = address.part.path, address.part.compute
        assert path and isinstance(bucket, Bucket)
        return bucket_width(path.field, bucket) * unit_seconds(path.field) / DAY_S

    def _share_in_bucket(self) -> float:
        """Of the rows under one key."""
        path = self._time_bucket.part.path if self._time_bucket else None
        if not (self._time_bucket and path):
            return 1
        width = self._bucket_days(self._time_bucket) * DAY_S / unit_seconds(path.field)
        share_of = self._stored.values.share
        asked = prod(share_of(match).mean for match in self._matches if match.path == path)
        return min(share_of(Match(path, "bucket", (width,))).mean / (asked or 1), 1)


def _names_any(entity: Entity, matches: Matches, ancestors: frozenset[Entity]) -> bool:
    """Whether the tests single out one record of any of these ancestors."""
    for ref in entity.refs.values():
        theirs = beyond(matches, ref)
        if ref.target in ancestors and identifies(ref.target, theirs):
            return True
        if theirs and _names_any(ref.target, theirs, ancestors):
            return True
    return False
