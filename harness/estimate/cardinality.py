"""How many records belong together: the children of one parent, or all that pass some tests.

>>> from harness.estimate.estimator import TODAY, estimator_of
>>> from harness.study.entities import Path
>>> night = hotels.entities["night"]
>>> of_one_hotel = frozenset({Match(Path(night, (), "room.hotel.id"))})
>>> estimator_of(hotels).at(TODAY).group(night, of_one_hotel).mean  # 100 rooms x 730 nights
73000.0
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from math import prod
from typing import Literal, NamedTuple

import numpy as np

from harness.estimate.counts import Counts
from harness.estimate.distribution import ONE, Distribution
from harness.estimate.joint_shares import JointShares
from harness.estimate.matches import Match, Matches, beyond, identifies, in_order
from harness.estimate.values import FieldValues, widths
from harness.study import fields
from harness.study.entities import Entity, Fanout, Link
from harness.study.fields import amount


class Viewpoint(NamedTuple):
    """How records were reached. A parent that is reached from its child tends to have many."""

    through: frozenset[tuple[Link, Literal["any", "newest"]]] = frozenset()  # refs, and from which children
    sources: frozenset[Entity] = frozenset()  # the values looked for were taken from records of these
    childless: frozenset[Link] = frozenset()  # ways back that lead nowhere yet, from a new record
    climbed: Link | None = None  # the self ref by which the records were reached from their children
    born: frozenset[tuple[Link, Fanout]] = frozenset()  # ways back along which a create makes that many


OVERVIEW = Viewpoint()


class Cardinality:
    def __init__(self, counts: Counts) -> None:
        self.counts = counts
        self.values = FieldValues(counts)
        self._joint = JointShares(self.values)
        self.records = counts.records
        self.group = cache(self._group)
        self._family = cache(self._family_from)
        self._of = cache(self._with_counts)

    def _with_counts(self, counts: Counts) -> Cardinality:
        return self if counts is self.counts else Cardinality(counts)

    @property
    def without_ttls(self) -> Cardinality:
        return self._of(self.counts.at(self.counts.moment._replace(ttls=frozenset())))

    @cached_property
    def as_picked(self) -> Cardinality:
        """For load: the newest parent gets most of the new children, though it ends up with no more."""
        refs = (ref for entity in self.counts.study.entities.values() for ref in entity.refs.values())
        if all(ref.pick != "newest" for ref in refs):
            return self
        return self._of(self.counts.at(self.counts.moment._replace(as_picked=True)))

    def _of_parents(self, ref: Link) -> Cardinality:
        return self._of(self.counts.of_parents(ref))

    def family(self, link: Link, viewpoint: Viewpoint = OVERVIEW) -> Distribution:
        """The records at the end of a link, from one record."""
        return self._family(link.inverse, dict(viewpoint.through).get(link.inverse)) if link.back else ONE

    def nested(self, links: Sequence[Link], viewpoint: Viewpoint) -> Distribution:
        """The same for the last of the links that lead into a row."""
        *before, link = links
        if link.source is not link.target:
            return self.family(link, viewpoint)
        climbed = before[-1] if before else viewpoint.climbed
        return self._family(link.inverse, "any" if climbed is link.inverse else None) if link.back else ONE

    def _family_from(self, ref: Link, child: str | None) -> Distribution:
        sizes = self.counts.family(ref)
        if not child:
            return sizes
        return self._from_newest(ref, sizes) if child == "newest" else sizes.biased()

    def _from_newest(self, ref: Link, sizes: Distribution) -> Distribution:
        """The pick favours each parent's newest child, then each one's second newest, and so on."""
        if not sizes.mean:
            return sizes
        layers = np.diff([self.newest_share(ref, depth) for depth in sizes.values], prepend=0)
        reaching = np.cumsum(sizes.weights[::-1])[::-1]
        return Distribution(sizes.values, sizes.weights * np.cumsum(layers / reaching))

    def newest_share(self, ref: Link, depth: float) -> float:
        """The share of `newest` picks that are among their parent's newest few."""
        sizes = self.family(ref.inverse)
        within = self._of_parents(ref).records(ref.target) * np.minimum(sizes.values, depth) @ sizes.weights
        return self.favoured_share(ref.source, float(within))

    def favoured_share(self, entity: Entity, first: float) -> float:
        """By Zipf's law, the first k of n records get ln(1 + k) / ln(1 + n) of a skewed pick."""
        return min(float(np.log1p(first) / np.log1p(max(self.records(entity), 1))), 1)

    def _group(self, entity: Entity, matches: Matches, viewpoint: Viewpoint = OVERVIEW) -> Distribution:
        """The records that pass the tests together.

        One ref leads, and gives the group its shape. Each other test thins out what has passed so far:

            group = (the children of all the leading ref's parents that pass) x the share of each other test
        """
        own = in_order(match for match in matches if match.is_own)
        if identifies(entity, frozenset(match for match in matches if not match.is_fixed)):
            tests = (match for match in own if match.is_fixed)
            chance = prod(share.mean for share in self.shares(tests).values())
            return ONE if chance == 1 else Distribution([0, 1], [1 - chance, chance])
        for back in entity.backs.values():
            if of_children := beyond(
                matches, back
            ):  # Each child that passes is taken to have its own parent.
                everyone = max(self.records(entity), 1)
                others = frozenset(match for match in matches if not match.path.beyond(back))
                found = self.group(back.target, of_children, viewpoint).capped(everyone)
                return found * min(self.group(entity, others, viewpoint).mean / everyone, 1)
        in_steps = [match for match in own if match.kind not in ("share", "except", "side")]
        sequences = [match for match in in_steps if isinstance(match.path.field.source, fields.Sequence)]
        # A sequence counts within one owner, so a test on it makes the owner lead.
        owner = entity.owner if sequences else None
        parents = {
            ref: self._of_parents(ref).group(ref.target, beyond(matches, ref), viewpoint)
            for ref in entity.refs.values()
            if ref is owner or beyond(matches, ref)
        }
        shares = {
            ref: some * (1 / max(self._of_parents(ref).records(ref.target), 1))
            for ref, some in parents.items()
        }
        lead = owner or min(shares, key=lambda ref: shares[ref].mean, default=None)  # the most selective

        found = self.family(lead.inverse, viewpoint) if lead else Distribution(self.records(entity))
        for match in sequences:
            found = _along_sequence(found, match)
        if lead:
            found = self._children_of(parents[lead], lead, found, sequences, viewpoint)
        thinning = [share for ref, share in shares.items() if ref is not lead]
        rest = [match for match in own if match not in sequences]
        own_shares = self.shares(rest, matches - set(rest), viewpoint)
        thinning += [share for match, share in own_shares.items() if not match.is_fixed]
        if thinning:
            found = _thinned(found, prod(thinning, start=ONE), one_passes=entity in viewpoint.sources)
        fixed = [share for match, share in own_shares.items() if match.is_fixed]
        return _thinned(found, prod(fixed, start=ONE), one_passes=False) if fixed else found

    def _children_of(
        self,
        parents: Distribution,
        ref: Link,
        each: Distribution,
        sequences: list[Match],
        viewpoint: Viewpoint,
    ) -> Distribution:
        """`each` is for the parent that the viewpoint leads to. Any further parents are ordinary ones."""
        if parents.values[-1] <= 1 or ref not in dict(viewpoint.through):
            return parents.sum_of(each)
        ordinary = self.family(ref.inverse)
        for match in sequences:
            ordinary = _along_sequence(ordinary, match)
        first = parents.capped(1).sum_of(each)
        return first + parents.map(lambda counts: np.maximum(counts - 1, 0)).sum_of(ordinary)

    def shares(
        self, tests: Iterable[Match], given: Matches = frozenset(), viewpoint: Viewpoint = OVERVIEW
    ) -> dict[Match, Distribution]:
        """Each test's share of the records that pass `given` and the tests before it, fixed ones last.

        So their product is the share that passes them all, even where the study relates their values.
        """
        found: dict[Match, Distribution] = {}
        for match in sorted(in_order(tests), key=lambda match: match.is_fixed):
            found[match] = self._share(match, given.union(found), viewpoint)
        return found

    def _share(self, match: Match, given: Matches, viewpoint: Viewpoint) -> Distribution:
        each_once = match.path.entity not in viewpoint.sources
        if joint := self._joint.share(match, given, each_once):
            return joint
        shares = self.values.share(match)
        if match.kind != "value" or not shares.mean or not each_once:
            return shares
        return Distribution(shares.values, shares.weights / shares.values)  # each value once

    def unevenness(self, entity: Entity, matches: Matches) -> Distribution:
        """How likely each group that the tests make is to get a record, where the mean group has 1."""
        own = {match for match in matches if match.is_own}
        parts = list(self.shares(own, matches - own).values())
        refs = [ref for ref in entity.refs.values() if identifies(ref.target, beyond(matches, ref))]
        parts += [self.counts.expected_family(ref) for ref in refs]
        return prod((part * (1 / part.mean) for part in parts if part.mean), start=ONE)

    def choices(self, entity: Entity, matches: Matches, among: Matches = frozenset()) -> float:
        """How many different groups the tests make of the records that pass those of `among`."""
        fixed = {match.path for match in among if match.equal}
        matches = frozenset(match for match in matches if match.path not in fixed)
        if not matches or identifies(entity, among):
            return 1
        if identifies(entity, matches | among):
            return max(self.group(entity, among).mean, 1)
        narrowed = {match.path: self.values.share(match).mean for match in among if match.is_own}
        found = 1.0
        given = frozenset(match for match in matches if not match.is_own)
        for match in in_order(matches - given):
            # A range on the same path is allowed for below, and must not count twice.
            share = self._share(match, given if match.path in narrowed else given | among, OVERVIEW)
            groups = 1 / max(share.mean, 1e-12)
            given |= {match}
            if match.path in narrowed and match.kind != "share":  # A range touches only some of them.
                groups = max(groups * narrowed[match.path] + (1 if match.kind == "bucket" else 0), 1)
            found *= groups
        return (
            found
            * prod(
                self._of_parents(ref).choices(ref.target, beyond(matches, ref), beyond(among, ref))
                for ref in entity.refs.values()
            )
            * prod(self.choices(back.target, beyond(matches, back)) for back in entity.backs.values())
        )


def _thinned(found: Distribution, share: Distribution, one_passes: bool) -> Distribution:
    """If the values were taken from one of the records, that one passes for certain: 1 + (n - 1) x share."""
    if share.values[0] >= 1:
        return found
    if not one_passes:
        return found.sampled(share)
    return found.map(lambda counts: np.maximum(counts - 1, 0)).sampled(share) + found.capped(1).mean


def _along_sequence(siblings: Distribution, match: Match) -> Distribution:
    """A range takes as many of a sequence as its width has steps, however many there are."""
    field, sizes = match.path.field, siblings.values[:, None]
    assert isinstance(field.source, fields.Sequence)
    start, step = amount(field, field.source.start), field.source.step
    if match.kind == "between":
        first, end = (np.ceil((amount(field, value) - start) / step) for value in match.terms)
        return siblings.map(lambda counts: np.clip(end, 0, counts) - np.clip(first, 0, counts))
    if match.kind in ("bucket", "latest"):
        return siblings.capped(max(match.terms[0] / step, 1))
    if match.kind == "older":
        return siblings.map(lambda counts: np.maximum(counts - match.terms[0] / step - 1, 0))
    if match.kind != "range":
        return siblings.capped(1)
    steps = widths(match) / step
    # The range starts at a record. Of whole days there are as many as it is wide, and of times one more.
    steps = steps + 0.5 if len(steps) > 1 and field.type.name == "timestamp" else steps
    taken = np.minimum(sizes, np.maximum(np.ceil(steps) if len(steps) == 1 else steps, 1))
    # One that starts near the end is cut short: on average by t x (t - 1) / 2n.
    return Distribution(taken - taken * (taken - 1).clip(0) / (2 * sizes.clip(1)), siblings.weights[:, None])
