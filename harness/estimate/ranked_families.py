"""The children of records that a selection takes by something that goes with their number.

That is their count or sum itself, or the record's age where the children have `pick: newest` or are of
the same entity.

>>> sizes = Distribution([1, 2, 3, 4])
>>> _of_ranks(sizes, Ranks(Distribution(1000), first=np.zeros(1), end=np.array([0.5]))).mean  # the top half
3.5
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from harness.data.rng import KeyedRng
from harness.estimate.cardinality import Cardinality, FamilySizes, Viewpoint
from harness.estimate.child_times import share_so_far
from harness.estimate.counts import Counts
from harness.estimate.distribution import Distribution, Floats
from harness.estimate.matches import Match, Matches, in_order
from harness.estimate.related_sample import can_sample, sampled_values
from harness.estimate.values import FieldValues
from harness.study.entities import Entity, Link, Path, Skew
from harness.study.fields import Aggregate
from harness.study.shapes import Selection

_PLACES = (np.arange(16) + 0.5) / 16  # among the records that are taken
_SHARES = np.linspace(0, 1, 41)  # of the way from a record to the last one, on a logarithmic scale
_SUMS = 256  # that are sampled for each size of family, and the most amounts in one


class Ranks(NamedTuple):
    """For each size of group: where the records that are taken start and end, as shares from the top."""

    group: Distribution
    first: Floats
    end: Floats


def ranked_families(
    cardinality: Cardinality, entity: Entity, matches: Matches, selection: Selection, viewpoint: Viewpoint
) -> Iterator[tuple[Link, FamilySizes]]:
    """`matches` are what the records have in common before the selection's limit."""
    backs = list(entity.backs.values())
    sort = selection.order[0] if selection.order and selection.limit else None
    group = partial(cardinality.group, entity, viewpoint=viewpoint)

    source = sort.path.field.source if sort and Match(sort.path).is_own else None
    if isinstance(source, Aggregate) and source.link in backs:
        backs.remove(source.link)
        ranks = _limited(Ranks(group(matches), np.zeros(1), np.ones(1)), selection)
        yield source.link.inverse, cache(partial(_by_aggregate, source, cardinality.values, ranks))

    favouring = [back.inverse for back in backs if _goes_by_age(back.inverse, cardinality.counts)]
    if favouring and (by_age := _ranks_by_age(cardinality, entity, matches, selection, group)):
        yield from ((ref, cache(partial(_by_age, ref, by_age))) for ref in favouring)


def _goes_by_age(ref: Link, counts: Counts) -> bool:
    """A record picks an earlier one of its own entity. In a run, that is by time only if it has no owner."""
    if ref.target is ref.source:
        return counts.moment.production or not ref.source.owner
    return ref.pick == "newest" and not ref.each


def _ranks_by_age(
    cardinality: Cardinality,
    entity: Entity,
    matches: Matches,
    selection: Selection,
    group: Callable[[Matches], Distribution],
) -> Ranks | None:
    """None if the records may be of any age, as those around a picked record are."""

    def is_age(match: Match) -> bool:
        return match.is_own and cardinality.values.follows_creation(match.path)

    tests = in_order(filter(is_age, matches))
    is_sorted = bool(selection.limit and selection.order and is_age(Match(selection.order[0].path)))
    if not (tests or is_sorted) or any(test.kind not in ("latest", "older", "between") for test in tests):
        return None
    others = matches - set(tests)
    everything = group(others).mean or 1
    share, newer = group(matches).mean / everything, 0.0
    for test in tests:
        if test.kind == "older":
            newer = 1 - share
        elif test.kind == "between" and test.terms[1] < np.inf:
            newer = group(others | {test._replace(terms=(test.terms[1], np.inf))}).mean / everything
    ranks = Ranks(group(matches), np.array([newer]), np.array([newer + share]))
    return _limited(ranks, selection) if is_sorted else ranks


def _limited(ranks: Ranks, selection: Selection) -> Ranks:
    group, first, end = ranks
    counts = np.maximum(group.values, 1)
    skipped, taken = (
        (end - first) * np.minimum(n / counts, 1) for n in (selection.skip, selection.limit or 0)
    )
    if selection.order[0].descending:
        return Ranks(group, first + skipped, first + taken)
    return Ranks(group, end - taken, end - skipped)


def _of_ranks(sizes: Distribution, ranks: Ranks, sums: Floats | None = None) -> Distribution:
    """Families are ranked by their size, or else by `sums`, which has a row of samples for each size."""
    sums = sizes.values[:, None] if sums is None else sums
    order = np.argsort(-sums, axis=None, kind="stable") // sums.shape[1]  # the size of each, from the top
    above = np.append(0, np.cumsum(sizes.weights[order])) / sums.shape[1]
    # The records taken above a rank grow linearly between the ends of the groups' ranks.
    ends = np.unique([*ranks.first, *ranks.end])
    within = np.clip(ends, ranks.first[:, None], ranks.end[:, None]) - ranks.first[:, None]
    taken = ((ranks.group.weights * ranks.group.values)[:, None] * within).sum(axis=0)
    weights = np.diff(np.interp(above, ends, taken))
    return Distribution(sizes.values, np.bincount(order, weights)) if weights.any() else sizes


def _by_aggregate(total: Aggregate, values: FieldValues, ranks: Ranks, counts: Counts) -> Distribution:
    sizes = counts.family(total.link.inverse)
    summed = Path(total.link.target, (), total.attribute) if total.attribute else None
    if not (summed and can_sample(Match(summed))):
        return _of_ranks(sizes, ranks)
    return _of_ranks(sizes, ranks, _sums(sizes.values, sampled_values(summed, values).ravel()))


def _sums(sizes: Floats, amounts: Floats) -> Floats:
    """Seeded sums of that many amounts. A longer sum strays from its mean by the root of its length."""
    cells = np.arange(_SUMS * _SUMS).reshape(_SUMS, _SUMS)
    drawn = amounts[KeyedRng("sums").between(cells, 0, len(amounts) - 1)]
    strayed = np.cumsum(drawn - amounts.mean(), axis=0)
    sampled = np.clip(sizes.round(), 1, _SUMS).astype(int)
    return np.asarray(
        sizes[:, None] * amounts.mean() + strayed[sampled - 1] * np.sqrt(sizes / sampled)[:, None]
    )


def _by_age(ref: Link, ranks: Ranks, counts: Counts) -> Distribution:
    """Where parents keep coming, the newest have the fewest so far. Otherwise they have the most."""
    expected, parents = counts.expected_family(ref), max(counts.records(ref.target), 1)
    if ref.target is not ref.source and not counts.favourite_moves(ref):
        return _of_ranks(expected, _with_ties(ranks, ref.target, counts)).scattered()
    first, end = (np.broadcast_to(each, ranks.group.values.shape)[:, None] for each in ranks[1:])
    later = np.clip(first + (end - first) * _PLACES, 0, 1) * parents
    weights = (ranks.group.weights * ranks.group.values)[:, None] * (end - first) + 1e-300
    if ref.target is not ref.source:
        return (expected * Distribution(share_so_far(later, parents), weights)).scattered()
    width = np.maximum((end - first) * parents / len(_PLACES), 1e-9)
    children = _picks_by_later(ref.pick, parents - later, later, width) * (1 - ref.optional)
    return Distribution(children, weights).scattered()


def _picks_by_later(skew: Skew, earlier: Floats, later: Floats, width: Floats) -> Floats:
    """How often a record is picked by those after it. It stands for `width` neighbours."""
    gaps = np.expm1(np.log1p(later)[..., None] * _SHARES)
    choices = earlier[..., None] + (gaps[..., 1:] + gaps[..., :-1]) / 2 + 0.5
    if skew == "uniform":
        return np.asarray((np.diff(gaps) / choices).sum(axis=-1))
    # By Zipf's law, the ranks from a up to b of n get ln((1 + b) / (1 + a)) / ln(1 + n) of the picks.
    if skew == "newest":
        return np.asarray((np.diff(np.log1p(gaps)) / np.log1p(choices)).sum(axis=-1))
    own = (np.log1p(earlier + width / 2) - np.log1p(np.maximum(earlier - width / 2, 0))) / width
    return np.asarray(own * (np.diff(gaps) / np.log1p(choices)).sum(axis=-1))


def _with_ties(ranks: Ranks, entity: Entity, counts: Counts) -> Ranks:
    """The pick favours the newest record of every owner alike."""
    newest = 1 / max(counts.family(entity.owner).filled().mean, 1) if entity.owner else 0
    return ranks._replace(end=np.maximum(ranks.end, newest))
