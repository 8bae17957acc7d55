"""The requests that a fetch comes to: one for each key, bucket and shard, and the rows that each finds.

>>> from harness.estimate.estimator import TODAY, estimator_of
>>> today = estimator_of(hotels).at(TODAY)
>>> plan = planned(hotels, "bucketed", cassandra).plans["q4_available_rooms"]
>>> requests = FetchRequests(plan.queries[0].lead, StepCardinality(plan.pattern, today), today)
>>> round(requests.count, 1)  # a stay of four days crosses into the next month one time in ten
1.1
"""

from collections.abc import Iterable
from math import floor, prod

import numpy as np

from harness.data.extents import bucket_position, bucket_width
from harness.estimate.cardinality import Cardinality
from harness.estimate.distribution import ONE, ZERO, Distribution, Floats
from harness.estimate.matches import Match
from harness.estimate.steps import StepCardinality
from harness.plan.steps import Address, Fetch, Predicate
from harness.study.entities import Path
from harness.study.fields import Sequence, amount
from harness.study.layouts import Bucket, Shard

_PHASES = (np.arange(8) + 0.5) / 8  # how full the current bucket may be
_SIGMAS = np.array([-1.28, -0.52, 0, 0.52, 1.28])  # the middles of the fifths of a normal distribution


class FetchRequests:
    """`stored` counts the records of the fetch's collection, which a TTL may make fewer than there are."""

    def __init__(self, fetch: Fetch, counts: StepCardinality, stored: Cardinality) -> None:
        self._fetch = fetch
        self._counts = counts
        self._stored = stored
        gathered = fetch.gathered
        others = [predicate.operand for predicate in fetch.predicates if predicate is not gathered]
        others += [address.equal for address in fetch.partition if address.equal]

        self.keys = counts.keys(fetch, others).mean  # that are asked for apart
        self.values_each = 1.0  # in the list of an IN
        if gathered:
            values = counts.keys(fetch, [*others, gathered.operand])
            asked = max(self.keys, 1)
            lists = (values * (1 / asked)).mean_of(lambda n: np.minimum(np.ceil(n / fetch.most_values), n))
            self.keys = max(asked * lists, self.keys)
            self.values_each = max(values.mean / (self.keys or 1), 1)

        spreads = [spread(each, counts, stored) for each in fetch.partition if each is not fetch.walked]
        self._side_by_side = prod(spreads)  # the shards, and the buckets that are all asked at once
        self._walk = self._walk_of(fetch.walked) if fetch.walked else None
        self.partitions = self._side_by_side * (self._walk.buckets if self._walk else 1)  # for each key
        self.count = self.keys * self.partitions

    def _walk_of(self, address: Address) -> "_Walk":
        fetch = self._fetch
        rows = self._counts.rows(fetch, fetch.predicates, self._stored)
        return _Walk(fetch, address, rows, self._counts, self._stored)

    def rows(self, fetch: Fetch, predicates: Iterable[Predicate]) -> Distribution:
        """Of one request, before its limit. The fetch is this one, or another of the same query."""
        if fetch.access == "point":
            return ZERO if self._counts.misses else ONE
        rows = self._counts.rows(fetch, predicates, self._stored)
        if self._walk:
            rows = self._walk.rows_in_bucket * (rows.mean / (self._walk.rows.mean or 1))
        return Distribution(self.values_each).sum_of(rows) * (1 / self._side_by_side)


def spread(address: Address, counts: StepCardinality, stored: Cardinality) -> float:
    """How many buckets or shards a part of a key stands for."""
    compute, path = address.part.compute, address.part.path
    if address.spreads and isinstance(compute, Shard):
        return compute.count
    if not (address.spreads and isinstance(compute, Bucket) and path):
        return 1
    extent = stored.values.extent(path)
    low, high = extent.low, extent.high
    within, span = counts.range(address), counts.pattern.span
    if within and within.kind == "between":
        first, end = (amount(path.field, value) for value in within.terms)
        low, high = max(low, first), min(high, end - extent.grain)
    elif (
        within
        and span
        and span.align
        and not span.side
        and (span.align.divides(compute) or compute == span.align)
    ):
        # Its ends lie on boundaries, so it crosses one less than a range that starts anywhere.
        width = min((span.low + span.high) / 2, extent.length) - bucket_width(path.field, span.align)
        return 1 + max(width, 0) / bucket_width(path.field, compute)
    elif within and span and span.align and not span.now and compute.divides(span.align):
        return max(min(within.terms[0], extent.length) / bucket_width(path.field, compute), 1)
    elif within:
        return 1 + _buckets_across(within, compute, stored)
    elif stored.counts.moment.production and stored.values.follows_creation(path):
        # The present moves on, so the first and the last bucket are half used on average.
        return 1 + (high - low) / bucket_width(path.field, compute)
    first, last = (floor(bucket_position(path.field, compute, end)) for end in (low, high))
    return max(last - first + 1, 1)


def _buckets_across(within: Match, bucket: Bucket, stored: Cardinality) -> float:
    """The boundaries between buckets that a range crosses, on average."""
    path, values = within.path, stored.values
    extent = values.extent(path)
    covered = max(values.share(within).mean * extent.length - _grain_of(path, extent.grain), 0)
    if stored.counts.moment.production and values.follows_creation(path):
        return covered / bucket_width(path.field, bucket)
    first, last = (floor(bucket_position(path.field, bucket, end)) for end in (extent.low, extent.high))
    return min(covered / bucket_width(path.field, bucket), last - first)


def _grain_of(path: Path, grain: float) -> float:
    """A range of times is asked for whole, however far apart the records in it are."""
    return 0 if path.field.type.name == "timestamp" else min(grain, 1)


class _Walk:
    """A fetch asks bucket after bucket, until its limit is full or there are no more.

    A quiet key walks much further than the mean key, so this is worked out for each number of rows:

        buckets = 1 + the boundaries within (the empty stretch + the stretch that holds `limit` rows)
    """

    def __init__(
        self, fetch: Fetch, address: Address, rows: Distribution, counts: StepCardinality, stored: Cardinality
    ) -> None:
        path, bucket, limit = address.part.path, address.part.compute, fetch.limit
        assert path and isinstance(bucket, Bucket) and limit
        values, descending = stored.values, fetch.descends
        extent, width = values.extent(path), bucket_width(path.field, bucket)
        ranged = counts.range(address)
        whole = extent.length * (values.share(ranged).mean if ranged else 1) / width  # in buckets
        most = spread(address, counts, stored)

        n = np.maximum(rows.values, 1e-9)
        filled, empty, noise = np.full_like(n, whole), np.zeros_like(n), _SIGMAS / np.sqrt(limit)
        series = None if ranged else _series_of(fetch, path, counts, stored)
        if series is not None:
            # A short series fills only one end of the extent, and its records are evenly spaced.
            filled = np.minimum(n * series.mean / (rows.mean or 1) * extent.grain / width, whole)
            empty = whole - filled if descending != values.ends_now(path) else empty
            noise = noise if rows.mean < series.mean else noise * 0
        needed = filled * (limit / (n + 1) if series is None else (limit - 1) / n)
        distance = empty[:, None] + needed[:, None] * np.maximum(1 + noise, 0)

        phases = _PHASES  # the share of the first bucket that lies ahead
        if not (ranged or (stored.counts.moment.production and descending and values.follows_creation(path))):
            into = bucket_position(path.field, bucket, extent.high if descending else extent.low) % 1
            phases = np.array([into if descending else 1 - into])
        walked = 1 + np.maximum(np.floor(distance[:, :, None] - phases + 1 - 1e-9), 0)
        buckets: Floats = np.minimum(walked, most).mean(axis=(1, 2))
        buckets = np.where(n < limit - 0.5, most, buckets)

        # Each request has the whole limit, and the first bucket may be partly empty.
        per_bucket = n / np.maximum(filled, 1e-9)
        found = np.minimum(n, per_bucket * np.maximum(buckets - empty - 1 + phases.mean(), 0))
        found = np.maximum(found, np.minimum(n, limit))
        self.rows = rows
        self.buckets: float = float(buckets @ rows.weights)
        self.rows_in_bucket = Distribution(found / buckets, rows.weights * buckets)


def _series_of(fetch: Fetch, path: Path, counts: StepCardinality, stored: Cardinality) -> Distribution | None:
    """If the fetch's rows come from one parent's sequence, how long that is."""
    entity, field = path.origin
    owner = entity.owner
    if not (isinstance(field.source, Sequence) and owner and entity is fetch.collection.entity):
        return None
    named = {match.path.attribute for match in counts.matches(fetch, fetch.predicates) if match.equal}
    return (
        stored.family(owner.inverse, counts.viewpoint(fetch.records)) if named >= set(owner.leaves) else None
    )
