"""How many records belong together: the children of one parent, or all that pass some tests.

>>> from harness.estimate.estimator import TODAY, estimator_of
>>> from harness.study.entities import Path
>>> night = hotels.entities["night"]
>>> of_one_hotel = frozenset({Match(Path(night, (), "room.hotel.id"))})
>>> estimator_of(hotels).at(TODAY).group(night, of_one_hotel).mean  # 100 rooms x 730 nights
73000.0
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from math import prod
from typing import Literal, NamedTuple

import numpy as np

from harness.data import fanout
from harness.estimate.child_times import ChildTimes, share_of_favoured
from harness.estimate.counts import Counts
from harness.estimate.distribution import ONE, Distribution
from harness.estimate.joint_shares import JointShares
from harness.estimate.matches import Match, Matches, beyond, identifies, in_order
from harness.estimate.sequences import along_sequence, depths_holding, is_own_sequence, picked_depths, within
from harness.estimate.values import FieldValues
from harness.study.entities import Entity, Fanout, Link, Path

FamilySizes = Callable[[Counts], Distribution]
_STRETCHES = ("bucket", "range", "side", "latest", "older", "between")
_OF_PICKED = (np.arange(140) + 0.5) / 140  # shares of the records, which stand for any that is picked


class Viewpoint(NamedTuple):
    """How records were reached. A parent that is reached from its child tends to have many."""

    through: frozenset[tuple[Link, Literal["any", "newest"]]] = frozenset()  # refs, and from which children
    sources: frozenset[Entity] = frozenset()  # the values looked for were taken from records of these
    childless: frozenset[Link] = frozenset()  # ways back that lead nowhere yet, from a new record
    climbed: Link | None = None  # the self ref by which the records were reached from their children
    born: frozenset[tuple[Link, Fanout]] = frozenset()  # ways back along which a create makes that many
    families: frozenset[tuple[Link, FamilySizes]] = frozenset()  # refs whose parents a selection has chosen
    newest: Entity | None = None  # what the pattern picks, if it favours the newest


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
        if not link.back:
            return ONE
        ref = link.inverse
        if chosen := dict(viewpoint.families).get(ref):
            return chosen(self.counts)
        if link.source is not link.target and self._is_still_new(ref, viewpoint):
            return self._family(ref, None) * share_of_favoured(self._of_parents(ref).records(ref.target))
        return self._family(ref, dict(viewpoint.through).get(ref))

    def nested(self, links: Sequence[Link], viewpoint: Viewpoint) -> Distribution:
        """The same for the last of the links that lead into a row."""
        *before, link = links
        is_chosen = not before and link.inverse in dict(viewpoint.families)
        if link.source is not link.target or is_chosen:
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
        sequences = [match for match in in_steps if is_own_sequence(match.path)]
        # A sequence counts within one owner, so a test on it makes the owner lead.
        owner = entity.owner if sequences else None
        parents = {
            ref: self.parents(ref, matches, viewpoint)
            for ref in entity.refs.values()
            if ref is owner or beyond(matches, ref)
        }
        shares = {
            ref: some * (1 / max(self._of_parents(ref).records(ref.target), 1))
            for ref, some in parents.items()
        }
        lead = owner or min(shares, key=lambda ref: shares[ref].mean, default=None)  # the most selective

        if lead:
            found = self.children(lead, matches, viewpoint, sequences)
        else:
            found = self._along(Distribution(self.records(entity)), sequences)
        thinning = [share for ref, share in shares.items() if ref is not lead]
        rest = [match for match in own if match not in sequences]
        own_shares = self.shares(rest, matches - set(rest), viewpoint)
        thinning += [share for match, share in own_shares.items() if not match.is_fixed]
        if thinning:
            found = _thinned(found, prod(thinning, start=ONE), one_passes=entity in viewpoint.sources)
        fixed = [share for match, share in own_shares.items() if match.is_fixed]
        return _thinned(found, prod(fixed, start=ONE), one_passes=False) if fixed else found

    def parents(self, ref: Link, matches: Matches, viewpoint: Viewpoint = OVERVIEW) -> Distribution:
        """Those at the ref that pass what the tests of their children say about them."""
        return self._of_parents(ref).group(ref.target, beyond(matches, ref), viewpoint)

    def children(
        self, ref: Link, matches: Matches, viewpoint: Viewpoint, sequences: Sequence[Match] = ()
    ) -> Distribution:
        """Of those parents together, as far as they pass the tests on their `sequences`."""
        parents = self.parents(ref, matches, viewpoint)
        each = self._along(self.family(ref.inverse, viewpoint), sequences)
        if parents.values[-1] <= 1 or ref not in dict(viewpoint.through) | dict(viewpoint.families):
            return parents.sum_of(each)
        # The viewpoint leads to one of the parents. Any further ones are ordinary.
        first, others = parents.capped(1).sum_of(each), parents.map(lambda counts: np.maximum(counts - 1, 0))
        ordinary = self.family(ref.inverse)
        picked = next((match for match in sequences if not match.is_fixed), None)
        if picked and ref.source in viewpoint.sources and ordinary.deviation:
            beside = self._beside_picked(ref, picked, viewpoint)
            return first + others * self._along(beside, [each for each in sequences if each != picked])
        return first + others.sum_of(self._along(ordinary, sequences))

    def _along(self, siblings: Distribution, sequences: Sequence[Match]) -> Distribution:
        for match in sequences:
            siblings = along_sequence(siblings, match, self.values)
        return siblings

    def _beside_picked(self, owner: Link, match: Match, viewpoint: Viewpoint) -> Distribution:
        """What another owner has on average. It varies with the picked record, as few sequences go deep."""
        sizes, shares = self.family(owner.inverse), _OF_PICKED
        if (owner, "newest") in viewpoint.through and self.values.ends_now(match.path):
            records = max(self.records(owner.source), 1)
            shares = fanout.ranks("newest", round(records), shares) / records
        picked = depths_holding(shares * sizes.mean, sizes.values, sizes.weights)
        return Distribution(within(sizes.values, *picked_depths(match, picked, self.values)) @ sizes.weights)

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
        is_day = match.kind == "value" and self.values.is_day_of_creation(match.path)
        timed = Match(match.path, "bucket", (1,)) if is_day else match
        if timed.kind in _STRETCHES and (times := self.child_times(match.path, given, viewpoint)):
            return times.share(timed, is_picked=not each_once)
        shares = self.values.share(match)
        if match.kind != "value" or not shares.mean or not each_once:
            return shares
        return Distribution(shares.values, shares.weights / shares.values)  # each value once

    def child_times(self, path: Path, given: Matches, viewpoint: Viewpoint) -> ChildTimes | None:
        """If the path is a creation time, and the tests name a parent that was the newest for a while."""
        if not (Match(path).is_own and path.field in self.counts.study.clocks) or is_own_sequence(path):
            return None
        for ref in path.entity.refs.values():
            if self._takes_turns(ref) and identifies(ref.target, beyond(given, ref)):
                parents = self._of_parents(ref).records(ref.target)
                return ChildTimes(self.values.extent(path), parents, self._is_still_new(ref, viewpoint))
        return None

    def _is_still_new(self, ref: Link, viewpoint: Viewpoint) -> bool:
        """Whether the pattern favours the parents at the ref that are still getting their children."""
        return viewpoint.newest in (ref.target, ref.source) and self._takes_turns(ref)

    def _takes_turns(self, ref: Link) -> bool:
        return self.counts.moment.production and self.counts.favourite_moves(ref)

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
