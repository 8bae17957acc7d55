"""How many records belong together: the children of one parent, or all that share some values.

`Estimates` has the means. This has the whole distributions, which limits and stepped charges depend on.

>>> addresses = Cardinality(production=True).family(customers.entities["customer"].backs["addresses"])
>>> addresses.values.tolist(), addresses.mean
([1.0, 2.0, 3.0, 4.0], 2.5)
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from math import prod
from typing import Literal, NamedTuple

import numpy as np

from harness.data import fanout
from harness.forecast.distribution import ONE, Distribution
from harness.forecast.samples import fake_shares
from harness.plan.estimates import Estimates
from harness.study import fields
from harness.study.entities import Entity, Fanout, Link, Path
from harness.study.layouts import Bucket, KeyPart, Shard

_RARE = 0.2  # below this share, chance decides much of how many records match


class Match(NamedTuple):
    """A test that records pass. With only a path, they have one value there, whichever it is."""

    path: Path
    widths: tuple[float, float] | None = None  # or a value in a range, whose width is between these
    share: float | None = None  # or they are simply this share of all

    @property
    def equal(self) -> bool:
        return self.widths is None and self.share is None


Matches = frozenset[Match]


class Viewpoint(NamedTuple):
    """How records were reached. A parent that is reached from its child tends to have many."""

    through: frozenset[tuple[Link, Literal["any", "newest"]]] = frozenset()  # refs, and from which children
    sources: frozenset[Entity] = frozenset()  # the values looked for were taken from records of these
    childless: frozenset[Link] = frozenset()  # ways back that lead nowhere yet, from a new record


OVERVIEW = Viewpoint()


class Cardinality:
    def __init__(self, *, production: bool, days: float = 0) -> None:
        self.days = days
        self.estimates = Estimates(production=production, days=days)
        self.records = cache(self.estimates.records)
        self.group = cache(self._group)
        self._family = cache(self._family_from)
        self.production = production

    def family(self, link: Link, viewpoint: Viewpoint = OVERVIEW) -> Distribution:
        """The records at the end of a link, from one record."""
        return self._family(link.inverse, dict(viewpoint.through).get(link.inverse)) if link.back else ONE

    def _family_from(self, ref: Link, child: str | None) -> Distribution:
        if child:
            sizes = self._family(ref, None)
            return self._from_newest(ref, sizes) if child == "newest" else sizes.biased()
        each = (self.production and ref.each_in_production) or ref.each
        if each:
            return _stated(each) + ref.source.growth * self.days
        mean = self.estimates.fanout(ref.inverse)
        if not ref.inverse.many:
            return Distribution([0, 1], [1 - mean, mean])
        return (Distribution(mean) if ref.pick == "uniform" else self._popularity(ref)).scattered()

    def _popularity(self, ref: Link) -> Distribution:
        """The children that each parent can expect where a few parents are picked most.

        By Zipf's law, the parents from rank a up to rank b get ln(b / a) / ln(parents + 1) of the children.
        """
        parents, children = max(self.records(ref.target), 1), self.records(ref.source)
        edges = np.unique(np.geomspace(1, parents + 1, 400).round())
        counts = np.diff(edges)
        sizes = children * np.diff(np.log(edges)) / np.log(edges[-1]) / counts
        unique = [set(attributes) for attributes in ref.source.unique]
        for other in ref.source.refs.values():
            if other is ref or {*ref.leaves, *other.leaves} not in unique:
                continue
            # A tag is on a product only once, so what the favourites cannot take goes to the others.
            # Of w draws among m products, m x (1 - e^(-w / m)) are distinct; w is raised until all fit.
            most, wanted = self.records(other.target), sizes
            for _ in range(20):
                sizes = most * -np.expm1(-wanted / most)
                wanted = wanted * children / (sizes @ counts)
        return Distribution(sizes, counts)

    def _from_newest(self, ref: Link, sizes: Distribution) -> Distribution:
        """The pick favours each parent's newest child, then each one's second newest, and so on."""
        if not sizes.mean:
            return sizes
        layers = np.diff([self.newest_share(ref, depth) for depth in sizes.values], prepend=0)
        reaching = np.cumsum(sizes.weights[::-1])[::-1]
        return Distribution(sizes.values, sizes.weights * np.cumsum(layers / reaching))

    def newest_share(self, ref: Link, depth: float) -> float:
        """The share of `newest` picks that are among their parent's newest few.

        By Zipf's law, the first k of n records get ln(1 + k) / ln(1 + n) of the picks.
        """
        sizes = self.family(ref.inverse)
        within = self.records(ref.target) * np.minimum(sizes.values, depth) @ sizes.weights
        return float(np.log1p(within) / np.log1p(max(self.records(ref.source), 1)))

    def _group(self, entity: Entity, matches: Matches, viewpoint: Viewpoint = OVERVIEW) -> Distribution:
        """The records that pass the tests together.

        One ref leads, and gives the group its shape. The other tests thin it out, as if independent:

            group = (the children of all the leading ref's parents that pass) x the share of each other test
        """
        if identifies(entity, matches):
            return ONE
        own = {m for m in matches if not m.path.refs and m.path.attribute in entity.fields}
        sequences = {m for m in own if isinstance(m.path.field.source, fields.Sequence) and m.share is None}
        # A sequence counts within one owner, so a test on it makes the owner lead.
        owner = entity.owner if sequences else None
        parents = {
            ref: self.group(ref.target, beyond(matches, ref), viewpoint)
            for ref in entity.refs.values()
            if ref is owner or beyond(matches, ref)
        }
        shares = {ref: some * (1 / max(self.records(ref.target), 1)) for ref, some in parents.items()}
        lead = owner or min(shares, key=lambda ref: shares[ref].mean, default=None)  # the most selective

        found = self.family(lead.inverse, viewpoint) if lead else Distribution(self.records(entity))
        for match in sequences:
            found = _along_sequence(found, match)
        if lead:
            found = parents[lead].sum_of(found)
        thinning = [share for ref, share in shares.items() if ref is not lead]
        thinning += [self._share(match, viewpoint) for match in own - sequences]
        if not thinning:
            return found
        return _thinned(found, prod(thinning, start=ONE), one_passes=entity in viewpoint.sources)

    def _share(self, match: Match, viewpoint: Viewpoint) -> Distribution:
        path, source = match.path, match.path.field.source
        if match.share is not None:
            return Distribution(match.share)
        if match.widths:
            return Distribution([self.estimates.width_share(path, width) for width in _widths(match)])
        if isinstance(source, fields.Fake) and not path.field.distinct:
            shares = fake_shares(source) + 1 / max(self.records(path.entity), 1) / 100
        elif isinstance(source, fields.OneOf):
            counts = np.array(list(Counter(map(str, source.values)).values()))
            shares = Distribution(counts / counts.sum(), counts)
        else:
            return Distribution(1 / self.estimates.distinct(path))
        if path.entity in viewpoint.sources:
            return shares
        return Distribution(shares.values, shares.weights / shares.values)  # each value once

    def choices(self, entity: Entity, matches: Matches, among: Matches = frozenset()) -> float:
        """How many different groups the tests make of the records that pass those of `among`."""
        fixed = {match.path for match in among if match.equal}
        matches = frozenset(match for match in matches if match.path not in fixed)
        if not matches or identifies(entity, among):
            return 1
        if identifies(entity, matches | among):
            return max(self.group(entity, among).mean, 1)
        own = [m for m in matches if not m.path.refs and m.path.attribute in entity.fields]
        ranges = {match.path: sum(match.widths) / 2 for match in among if match.widths}
        found = prod(
            1 + ranges[match.path] / match.widths[0]  # the buckets that a range touches
            if match.widths and match.path in ranges
            else 1 / max(self._share(match, OVERVIEW).mean, 1e-12)
            for match in own
        )
        return found * prod(
            self.choices(ref.target, beyond(matches, ref), beyond(among, ref)) for ref in entity.refs.values()
        )


def _thinned(found: Distribution, share: Distribution, one_passes: bool) -> Distribution:
    """If the values were taken from one of the records, that one passes for certain: 1 + (n - 1) x share."""
    certain = 1 if one_passes and found.values[0] >= 1 else 0
    others = (found + -certain) * share
    if share.mean < _RARE:
        others = others.scattered().capped(found.values[-1])
    return others + certain


@lru_cache(maxsize=256)
def _stated(each: Fanout) -> Distribution:
    return Distribution(*fanout.probabilities(each))


def key_matches(key: Iterable[KeyPart]) -> Matches:
    """What the rows under one value of a key have in common."""
    parts = list(key)
    plain = {part.path for part in parts if not part.compute}
    matches = {Match(path) for path in plain if path}
    for part in parts:
        if part.path and part.path not in plain and isinstance(part.compute, Shard):
            matches.add(Match(part.path, share=1 / part.compute.count))
        elif part.path and part.path not in plain and isinstance(part.compute, Bucket):
            width = Estimates.bucket_width(part.path, part.compute)
            matches.add(Match(part.path, widths=(width, width)))
    return frozenset(matches)


def identifies(entity: Entity, matches: Matches) -> bool:
    own = {match.path.attribute for match in matches if match.equal and not match.path.refs}
    return any(own.issuperset(unique) for unique in entity.unique)


def beyond(matches: Matches, ref: Link) -> Matches:
    """The tests that concern the parent at a ref, as its own."""
    paths = {match: match.path.beyond(ref) for match in matches}
    return frozenset(match._replace(path=path) for match, path in paths.items() if path)


def _widths(match: Match) -> list[float]:
    assert match.widths
    return list(np.unique(np.linspace(*match.widths, 7)))


def _along_sequence(siblings: Distribution, match: Match) -> Distribution:
    """A range takes as many of a sequence as its width has steps, however many there are."""
    if not match.widths:
        return siblings.capped(1)
    source = match.path.field.source
    assert isinstance(source, fields.Sequence)
    steps = np.maximum(np.array(_widths(match)) / abs(source.step), 1)
    sizes = siblings.values[:, None]
    taken = np.minimum(sizes, steps)
    if len(steps) > 1:  # One that starts near the end is cut short: on average by t x (t - 1) / 2n.
        taken = taken - taken * np.maximum(taken - 1, 0) / (2 * np.maximum(sizes, 1))
    return Distribution(taken, siblings.weights[:, None])
