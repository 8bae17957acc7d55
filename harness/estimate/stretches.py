"""The stretch of buckets that a fetch covers, for each size of key and each length of range.

A longer range has both more rows and more buckets, so neither can be averaged by itself.

>>> from harness.estimate.estimator import TODAY, estimator_of
>>> from harness.study import find_study, load_study
>>> study = load_study(find_study("tests/estimate/cursor-walks.yaml"))
>>> today, plan = estimator_of(study).at(TODAY), planned(study, "daily", cassandra).plans["older"]
>>> fetch = plan.queries[0].lead
>>> found = stretches(fetch, fetch.walked, StepCardinality(plan.pattern, today), today)
>>> set((found.rows / found.length).round().tolist())  # messages a day, however far back the cursor is
{10.0}
"""

from typing import NamedTuple

import numpy as np

from harness.data.extents import bucket_width
from harness.estimate.cardinality import Cardinality
from harness.estimate.child_times import ChildTimes
from harness.estimate.distribution import ONE, Distribution, Floats, counts_by_chance
from harness.estimate.family_cases import Cut, FamilyCases
from harness.estimate.matches import Match
from harness.estimate.sequences import is_own_sequence
from harness.estimate.steps import StepCardinality
from harness.estimate.values import ends_of, widths
from harness.plan.steps import Address, Fetch
from harness.study.entities import Path
from harness.study.fields import Sequence
from harness.study.layouts import Bucket


class Stretches(NamedTuple):
    """The arrays have an entry for each case. Lengths are in buckets."""

    weights: Floats
    rows: Floats
    length: Floats
    filled: Floats  # the part that the rows are spread over
    empty: Floats  # the part before that, from the end at which the fetch starts
    in_series: bool = False  # They are from one parent's sequence.
    is_even: bool = False  # Chance adds nothing to how far the limit reaches, beyond what the cases have.


def stretches(fetch: Fetch, address: Address, counts: StepCardinality, stored: Cardinality) -> Stretches:
    path, bucket, within = address.part.path, address.part.compute, counts.range(address)
    assert path and isinstance(bucket, Bucket)
    width = bucket_width(path.field, bucket)
    series = series_of(fetch, path, counts, stored)
    is_known = not (within and within.kind == "share")
    if series is not None and is_known:
        return _of_series(fetch, address, series, width, counts, stored)
    if has_uneven_series(fetch, path, stored) and is_known:
        return _of_several_series(fetch, path, within, width, counts, stored)
    times = child_times(fetch, path, counts, stored)
    if times and is_known:
        return _of_child_times(fetch, address, times, width, counts, stored)
    return scattered(fetch, path, within, width, counts, stored)


def scattered(
    fetch: Fetch, path: Path, within: Match | None, width: float, counts: StepCardinality, stored: Cardinality
) -> Stretches:
    """For rows that lie anywhere in the field's extent alike."""
    shares = stored.values.share(within) if within else ONE
    rows = counts.rows(fetch, fetch.predicates, stored)
    if len(shares.values) > 1:  # Here they are to vary only with the key.
        at_all = _rows_without_range(fetch, path, counts, stored)
        rows = at_all * (rows.mean / (at_all.mean or 1))
    length = np.tile(shares.values, len(rows.values)) * stored.values.extent(path).length / width
    return Stretches(
        weights=np.outer(rows.weights, shares.weights).ravel(),
        rows=np.outer(rows.values, shares.values / (shares.mean or 1)).ravel(),
        length=length,
        filled=length,
        empty=np.zeros_like(length),
    )


def series_of(fetch: Fetch, path: Path, counts: StepCardinality, stored: Cardinality) -> Distribution | None:
    """If the fetch's rows come from one parent's sequence, how long that is."""
    entity, field = path.origin
    owner = entity.owner
    if not (isinstance(field.source, Sequence) and owner and entity is fetch.collection.entity):
        return None
    named = {match.path.attribute for match in counts.matches(fetch, fetch.predicates) if match.equal}
    return (
        stored.family(owner.inverse, counts.viewpoint(fetch.records)) if named >= set(owner.leaves) else None
    )


def has_uneven_series(fetch: Fetch, path: Path, stored: Cardinality) -> bool:
    """Whether the rows lie along sequences of different lengths, and so thin out towards one end."""
    owner = fetch.collection.entity.owner
    return bool(owner and is_own_sequence(path) and stored.family(owner.inverse).deviation)


def _of_several_series(
    fetch: Fetch, path: Path, within: Match | None, width: float, counts: StepCardinality, stored: Cardinality
) -> Stretches:
    owner, extent = fetch.collection.entity.owner, stored.values.extent(path)
    assert owner
    others = frozenset(each for each in counts.matches(fetch, fetch.predicates) if each.path != path)
    cut = Cut(within, fetch.limit, path, fetch.descends)
    cases = FamilyCases.of_group(stored, owner, others, cut, counts.viewpoint(fetch.records))
    near, far = (np.minimum(each, extent.length / extent.grain) for each in cases.tested)
    first, last = cases.taken
    # All the rows would take up this much, if they lay as densely as those that fill the limit.
    filled = (last - first) * np.maximum(cases.rows / (fetch.limit or np.inf), 1)
    empty = np.zeros_like(far) if cases.goes_deeper else np.maximum(far - last, 0)
    length, filled, empty = (each * extent.grain / width for each in (far - near, filled, empty))
    return Stretches(
        cases.weights, cases.rows, length, filled, empty, is_even=bool(cases.passing.min() > 0.99)
    )


def child_times(fetch: Fetch, path: Path, counts: StepCardinality, stored: Cardinality) -> ChildTimes | None:
    """If the rows are one parent's children, most of which came soon after it."""
    return stored.child_times(path, counts.matches(fetch, fetch.predicates), counts.viewpoint(fetch.records))


def _of_child_times(
    fetch: Fetch,
    address: Address,
    times: ChildTimes,
    width: float,
    counts: StepCardinality,
    stored: Cardinality,
) -> Stretches:
    path = address.part.path
    assert path
    is_picked = counts.subject is path.entity
    weights, low, high = times.cases(counts.range(address), is_picked)
    before, share = times.share_before(low), times.share_between(low, high)
    expected = _rows_without_range(fetch, path, counts, stored).mean * share
    certain = np.minimum(expected, 1) if is_picked else 0
    rows = certain + counts_by_chance(expected - certain)  # A short list often cannot fill the limit.
    needed = np.minimum((fetch.limit or np.inf) / (rows + 1), 1)
    first = before + share * (1 - needed) if fetch.descends else before
    start, end = times.time_of(first), times.time_of(first + share * needed)
    empty = np.zeros_like(low) if fetch.descends else np.clip(start, low, high) - low
    # All the rows would take up this much, if they lay as densely as those that fill the limit.
    filled = (end - start) / needed
    return Stretches(weights, rows, (high - low) / width, filled / width, empty / width, is_even=True)


def _rows_without_range(
    fetch: Fetch, path: Path, counts: StepCardinality, stored: Cardinality
) -> Distribution:
    columns = fetch.collection.shape.columns
    others = [each for each in fetch.predicates if each.nests or columns[each.column] != path]
    return counts.rows(fetch, others, stored)


def _of_series(
    fetch: Fetch,
    address: Address,
    series: Distribution,
    width: float,
    counts: StepCardinality,
    stored: Cardinality,
) -> Stretches:
    """A short series fills only one end of the field's extent, and a picked record lies within the series."""
    path = address.part.path
    assert path
    extent = stored.values.extent(path)
    passing = _rows_without_range(fetch, path, counts, stored).mean / (series.mean or 1)
    records = series.values[:, None]
    size = np.minimum(records * extent.grain, extent.length)
    top = extent.low + extent.length
    first = top - size if stored.values.ends_now(path) else np.full_like(size, extent.low)

    places, chances = _places((fetch.limit or np.inf) / np.maximum(records * passing, 1e-9))
    within = counts.range(address)
    spans = widths(within) if within and within.kind == "range" else np.zeros(1)
    places, chances = (np.repeat(each, len(spans), axis=1) for each in (places, chances / len(spans)))
    low, high = ends_of(within, first + size * places, extent)
    start, end = np.clip(first, low, high), np.clip(first + size, low, high)
    return Stretches(
        weights=(series.weights[:, None] * chances).ravel(),
        rows=((end - start) / extent.grain * passing).ravel(),
        length=(high - low).ravel() / width,
        filled=(end - start).ravel() / width,
        empty=(high - end if fetch.descends else start - low).ravel() / width,
        in_series=True,
        is_even=passing > 0.99,
    )


def _places(page: Floats) -> tuple[Floats, Floats]:
    """Where in its series the picked record is, and how often. `page` is the limit's share of each series.

    A read that starts within a page of an end cannot fill its limit, and asks all the buckets beyond. That
    is rare and dear, so those places are cases of their own.
    """
    near = np.minimum(page, 0.5)
    between = near + (1 - 2 * near) * np.linspace(0, 1, 6)
    edges = np.hstack([np.zeros_like(near), between, np.ones_like(near)])
    return (edges[:, :-1] + edges[:, 1:]) / 2, np.diff(edges)
