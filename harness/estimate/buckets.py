"""The buckets and shards that a fetch asks for one key: all at once, or one after another.

>>> from harness.estimate.estimator import TODAY, estimator_of
>>> from harness.study import find_study, load_study
>>> study = load_study(find_study("tests/estimate/cursor-walks.yaml"))
>>> today, plan = estimator_of(study).at(TODAY), planned(study, "daily", cassandra).plans["older"]
>>> fetch, counts = plan.queries[0].lead, StepCardinality(plan.pattern, today)
>>> round(spread(fetch.walked, counts, today)), round(Walk(fetch, fetch.walked, counts, today).buckets)
(51, 6)
"""

from math import floor

import numpy as np

from harness.data.extents import bucket_position, bucket_width
from harness.estimate.cardinality import Cardinality
from harness.estimate.distribution import FIFTHS, Floats
from harness.estimate.matches import Match
from harness.estimate.steps import StepCardinality
from harness.estimate.stretches import child_times, has_uneven_series, series_of, stretches
from harness.plan.steps import Address, Fetch
from harness.study.entities import Path
from harness.study.fields import amount
from harness.study.layouts import Bucket, Shard

_PHASES = (np.arange(8) + 0.5) / 8  # how full the current bucket may be


def spread(address: Address, counts: StepCardinality, stored: Cardinality) -> float:
    """How many buckets or shards a part of a key stands for."""
    compute, path = address.part.compute, address.part.path
    if address.spreads and isinstance(compute, Shard):
        return compute.count
    if not (address.spreads and isinstance(compute, Bucket) and path):
        return 1
    extent, width = stored.values.extent(path), bucket_width(path.field, compute)
    low, high = extent.low, extent.high
    within, span, production = counts.range(address), counts.pattern.span, stored.counts.moment.production
    align = span.align if span and within else None
    if within and within.kind == "between":
        first, end = (amount(path.field, value) for value in within.terms)
        low, high = max(low, first), min(high, end - extent.grain)
    elif within and within.kind == "latest" and not production and not (align and compute.divides(align)):
        # A run is over before its present has moved on, so the range always crosses the same boundaries.
        low = max(low, high - within.terms[0] + _grain_of(path, extent.grain))
    elif align and span and not span.side and (align.divides(compute) or compute == align):
        # Its ends lie on boundaries, so it crosses one less than a range that starts anywhere.
        crossed = min((span.low + span.high) / 2, extent.length) - bucket_width(path.field, align)
        return 1 + max(crossed, 0) / width
    elif align and within and span and not span.now and compute.divides(align):
        return max(min(within.terms[0], extent.length) / width, 1)
    elif within:
        return 1 + _buckets_across(within, compute, stored)
    elif production and stored.values.follows_creation(path):
        # The present moves on, so the first and the last bucket are half used on average.
        return 1 + (high - low) / width
    first, last = (floor(bucket_position(path.field, compute, end)) for end in (low, high))
    return max(last - first + 1, 1)


def fetched_spread(fetch: Fetch, address: Address, counts: StepCardinality, stored: Cardinality) -> float:
    """The same for a fetch. One side of a record in a short series is far from half of the extent."""
    path, within = address.part.path, counts.range(address)
    is_one_side = path and isinstance(address.part.compute, Bucket) and within and within.kind == "side"
    if not (path and is_one_side):
        return spread(address, counts, stored)
    is_uneven = has_uneven_series(fetch, path, stored) or child_times(fetch, path, counts, stored)
    if is_uneven or series_of(fetch, path, counts, stored) is not None:
        found = stretches(fetch, address, counts, stored)
        return 1 + float(found.length @ found.weights)
    return spread(address, counts, stored)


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


class Walk:
    """A fetch asks bucket after bucket, until its limit is full or there are no more.

    A quiet key walks much further than the mean key, so this is worked out for each number of rows:

        buckets = 1 + the boundaries within (the empty stretch + the stretch that holds `limit` rows)
    """

    def __init__(self, fetch: Fetch, address: Address, counts: StepCardinality, stored: Cardinality) -> None:
        limit, within = fetch.limit, counts.range(address)
        assert limit
        cases = stretches(fetch, address, counts, stored)
        n, lengths = np.maximum(cases.rows, 1e-9), cases.length / (cases.length @ cases.weights or 1)
        most = 1 + (fetched_spread(fetch, address, counts, stored) - 1) * lengths

        if cases.in_series:
            needed = cases.filled * (limit - 1 + _steps_to_first(fetch, address, within, stored)) / n
        elif within and within.kind == "range" and not fetch.descends:  # It starts at a record.
            needed = cases.filled * (limit - 1) / n
        else:
            needed = cases.filled * limit / (n + 1)
        noise = np.zeros(1) if cases.is_even else FIFTHS / np.sqrt(limit)
        distance = cases.empty[:, None] + needed[:, None] * np.maximum(1 + noise, 0)

        phases = _phases(fetch, address, within, stored)
        walked = 1 + np.maximum(np.floor(distance[:, :, None] - phases + 1 - 1e-9), 0)
        buckets: Floats = np.minimum(walked, most[:, None, None]).mean(axis=(1, 2))
        buckets = np.where(n < limit - 0.5, most, buckets)

        # Each request has the whole limit, and the first bucket may be partly empty.
        per_bucket = n / np.maximum(cases.filled, 1e-9)
        found = np.minimum(n, per_bucket * np.maximum(buckets - cases.empty - 1 + phases.mean(), 0))
        found = np.maximum(found, np.minimum(n, limit))
        self.rows = counts.rows(fetch, fetch.predicates, stored)
        self.buckets: float = float(buckets @ cases.weights)
        # For each case: how often a request is of it, its rows, and the share of its bucket that they fill.
        self.weights: Floats = cases.weights * buckets / self.buckets
        self.found: Floats = found / buckets
        self.filled: Floats = self.found / per_bucket


def _steps_to_first(fetch: Fetch, address: Address, within: Match | None, stored: Cardinality) -> float:
    """Along a sequence. A cursor leaves its own record out, but starts in that record's bucket."""
    path = address.part.path
    if not (path and within and within.kind == "side" and fetch.descends == bool(address.high)):
        return 0
    step = stored.values.extent(path).grain
    # Below a whole number or a date, the walk starts at the one before it.
    return 1 - _grain_of(path, step) / step if fetch.descends else 1


def _phases(fetch: Fetch, address: Address, within: Match | None, stored: Cardinality) -> Floats:
    """The share of the first bucket that lies ahead. It is known if the walk starts at an end that stays."""
    path, bucket, descends = address.part.path, address.part.compute, fetch.descends
    assert path and isinstance(bucket, Bucket)
    starts_at_end = not within or (within.kind == "latest" and descends)
    end_moves = stored.counts.moment.production and descends and stored.values.follows_creation(path)
    if end_moves or not starts_at_end or (descends and stored.values.ends_by_chance(path)):
        return _PHASES
    extent = stored.values.extent(path)
    into = bucket_position(path.field, bucket, extent.high if descends else extent.low) % 1
    return np.array([into if descends else 1 - into])
