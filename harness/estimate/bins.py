"""A read of the first few records in bins. It asks again, for twice as many bins, until they hold enough.

>>> sparse = repeats(2, 20, records=np.array([100.0]), room=np.array([1e6]), weights=np.ones(1))
>>> round(sparse.requests), sparse.bins.values.tolist()  # with one record in each bin
(5, [2.0, 4.0, 8.0, 16.0, 32.0])
"""

from dataclasses import replace
from math import ceil, log2
from typing import NamedTuple

import numpy as np

from harness.data.extents import bucket_width
from harness.estimate.buckets import Walk
from harness.estimate.cardinality import Cardinality
from harness.estimate.distribution import FIFTHS, Distribution, Floats
from harness.estimate.steps import StepCardinality
from harness.estimate.stretches import scattered
from harness.plan.steps import Fetch
from harness.study.fields import Sequence
from harness.study.layouts import Bucket, KeyPart

_UNFILLED = np.array([0.1, 0.3, 0.5, 0.7, 0.9])  # of the present bin


class Repeats(NamedTuple):
    requests: float  # to one partition
    bins: Distribution  # that each of them returns


def of_records(fetch: Fetch) -> Fetch:
    """The same fetch, if the records were not in bins."""
    grouping = fetch.collection.grouping
    if not (fetch.records_wanted and grouping and grouping.records):
        return fetch
    return replace(fetch, collection=grouping.records, limit=fetch.records_wanted, records_wanted=None)


def repeats_of(
    fetch: Fetch, walk: Walk | None, shards: float, counts: StepCardinality, stored: Cardinality
) -> Repeats | None:
    """None if the first request is sure to bring enough, as it is for a sequence."""
    grouping = fetch.collection.grouping
    cut = grouping.cut if grouping else None
    if not (fetch.records_wanted and fetch.limit and cut and cut.path):
        return None
    if isinstance(cut.path.field.source, Sequence):
        return None
    unbinned = of_records(fetch)
    within = next((m for m in counts.matches(unbinned, fetch.predicates) if m.path == cut.path), None)
    if walk and fetch.walked:
        weights, records = walk.weights, walk.found
        room = walk.filled * _width(fetch.walked.part) / _width(cut)
    else:
        weights, records, room, *_ = scattered(unbinned, cut.path, within, _width(cut), counts, stored)
    starts_open = fetch.descends and not within and stored.values.follows_creation(cut.path)
    first, wanted = fetch.limit, fetch.records_wanted
    return repeats(
        first, wanted, records / shards, room, weights, has_edge=bool(within), starts_open=starts_open
    )


def _width(part: KeyPart) -> float:
    assert part.path and isinstance(part.compute, Bucket)
    return bucket_width(part.path.field, part.compute)


def repeats(
    first: int,
    wanted: int,
    records: Floats,
    room: Floats,
    weights: Floats,
    *,
    has_edge: bool = False,
    starts_open: bool = False,
) -> Repeats:
    """Each case has `records` that fall by chance into `room` bins. The `first` request is for so many bins.

    The bin at the edge of a range does not count, since only some of its records are wanted.
    """
    records, room = np.maximum(records, 1e-9)[:, None], np.maximum(room + has_edge, 1)[:, None]
    there = room * -np.expm1(-records / room)
    each = np.maximum(records / there, 1)
    varying = 1 - 1 / each  # A bin that is there has one record for sure.
    needed = (wanted - 0.5) / each * (1 + FIFTHS * np.sqrt(varying / wanted))
    needed = has_edge + np.minimum(needed + starts_open * varying * _UNFILLED, wanted)

    limits = first * 2.0 ** np.arange(max(ceil(log2((wanted + has_edge) / first)), 0) + 1)
    was_short = (needed[:, :, None] > limits[:-1]).mean(axis=1) * (there >= limits[:-1] - 0.5)
    made = np.hstack([np.ones_like(there), was_short]) * weights[:, None]
    return Repeats(float(made.sum()), Distribution(np.minimum(there, limits), made))
