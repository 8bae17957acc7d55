"""How many records there are at some moment, and how many children a parent has.

    records = today's + what has been added since, but no more than arrive within a TTL

>>> counts = Counts(customers, Moment(production=True), flows={})
>>> addresses = counts.family(customers.entities["address"].refs["customer"])
>>> addresses.values.tolist(), addresses.mean
([1.0, 2.0, 3.0, 4.0], 2.5)
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from harness.data import fanout
from harness.data.extents import declared_extent
from harness.estimate.distribution import Distribution, Floats
from harness.study.entities import Entity, Fanout, Link
from harness.study.fields import Field, Sequence, unit_seconds
from harness.study.model import Study
from harness.units import DAY_S

_STRATA = 600  # at most, of a long range of fan-outs or of ranks


class Moment(NamedTuple):
    production: bool  # or else a run
    days: float = 0  # from today
    by_rates: bool = False  # records come and go as the patterns' rates say, and not as `growth` does
    ttls: frozenset[tuple[Entity, int]] = frozenset()  # the entities that expire, and after how many seconds
    as_picked: bool = False  # parents are weighed by the children that come now, not by those they have
    deviations: float = 0  # Lists with a long tail are taken to be longer, by that many standard deviations.


@dataclass
class Flow:
    """Records a day, by the patterns' rates."""

    created: float = 0.0
    deleted: float = 0.0
    with_owner: float = 0.0  # those of the created that come along with their owner
    among_siblings: float = 0.0  # what the lists of lasting owners gain, less what they lose

    @property
    def net(self) -> float:
        return max(self.created - self.deleted, 0)


class Counts:
    def __init__(self, study: Study, moment: Moment, flows: Mapping[Entity, Flow]) -> None:
        self.study = study
        self.moment = moment
        self._flows = flows
        self._ttls = dict(moment.ttls)
        self.at = cache(self._at)
        self.records = cache(self._records)
        self.family = cache(self._family)
        self.expected_family = cache(self._expected_family)

    def _at(self, moment: Moment) -> Counts:
        return self if moment == self.moment else Counts(self.study, moment, self._flows)

    def of_parents(self, ref: Link) -> Counts:
        """Where whole families expire, these count only the parents whose children are still alive."""
        if not self._expires_whole(ref):
            return self
        ttls = self._ttls | {ref.target: self._ttls[ref.source]}
        return self.at(self.moment._replace(ttls=frozenset(ttls.items())))

    def _expires_whole(self, ref: Link) -> bool:
        if ref.source not in self._ttls:
            return False
        # Children that pick the newest parent are nearly as old as it is.
        return self._comes_with_owner(ref) or (self.favourite_moves(ref) and self.arrivals(ref.source) > 0)

    def _comes_with_owner(self, ref: Link) -> bool:
        """Whether children are as old as their parent, as an order's lines are, unlike readings."""
        child = ref.source
        if not ref.each or child.growth or time_series(child):
            return False
        flow = self._flows[child]
        if flow.created:
            return flow.with_owner > flow.created / 2
        return not (self.past_arrivals(child) or self._flows[ref.target].created)

    def ttl_days(self, entity: Entity) -> float:
        return self._ttls.get(entity, math.inf) / DAY_S

    def _records(self, entity: Entity) -> float:
        """Those that are alive."""
        if entity not in self._ttls:
            return self._unexpired(entity)
        if entity.owner:
            owner = entity.owner
            count = self.of_parents(owner).records if self._expires_whole(owner) else self._unexpired
            return count(owner.target) * self.family(owner).mean
        return self._unexpired(entity) * self._alive_share(entity)

    def _unexpired(self, entity: Entity) -> float:
        """As if there were no TTL."""
        today, days = entity.expected(self.moment.production), self.moment.days
        if not days:
            return today
        if self._follows_rates(entity):
            return today + self._flows[entity].net * days
        if not entity.owner:
            return today + entity.growth * days
        each = fanout.stated(entity.owner, production=True).mean
        return self._unexpired(entity.owner.target) * (each + entity.growth * days)

    def _follows_rates(self, entity: Entity) -> bool:
        return self.moment.by_rates and self._flows[entity].created > 0

    def growth(self, entity: Entity) -> float:
        """The records that are added in a day, in all."""
        if self._follows_rates(entity):
            return self._flows[entity].net
        return self._stated_growth(entity)

    def _stated_growth(self, entity: Entity) -> float:
        """Every owner's list grows, and each new owner brings a list of its own."""
        if not entity.owner:
            return entity.growth
        owner, each = entity.owner.target, fanout.stated(entity.owner, production=True).mean
        return entity.growth * self._unexpired(owner) + self._stated_growth(owner) * each

    def past_arrivals(self, entity: Entity) -> float:
        """The records a day that the entity's creation times imply, or 0 if it has none."""
        found = [0.0]
        for field, clock in self.study.clocks.items():
            if clock.entity is entity and not isinstance(field.source, Sequence):
                days = declared_extent(field).length * unit_seconds(field) / DAY_S
                found.append(entity.expected(production=True) / days)
        return max(found)

    def arrivals(self, entity: Entity) -> float:
        """The records that come in a day. Where the study's figures differ, the highest is the safe one."""
        found = [self._flows[entity].created, self.growth(entity), self.past_arrivals(entity)]
        for ref in (back.inverse for back in entity.backs.values()):
            if self._comes_with_owner(ref):  # The children's creation times are then the parent's too.
                each = fanout.stated(ref, production=True).mean
                found.append(self.past_arrivals(ref.source) / (each or 1))
        return max(found)

    def _alive_share(self, entity: Entity) -> float:
        series = time_series(entity)
        alive = self.ttl_days(entity) * (1 / step_days(series) if series else self.arrivals(entity))
        # With no sign of how fast records come, the study's count is taken as those that are alive.
        return min(alive / max(self._unexpired(entity), 1), 1) if alive else 1

    def _family(self, ref: Link) -> Distribution:
        """The children that a parent has at this ref."""
        child = ref.source
        if ref.each:
            sizes = stated_sizes(fanout.stated(ref, self.moment.production))
            if self.moment.deviations and self.has_long_tail(ref):
                sizes += self.moment.deviations * sizes.deviation
            sizes += self._added_to_list(ref)
            sizes = sizes.capped(_most_siblings(ref, self) if self.moment.days else None)
            if child not in self._ttls or self._expires_whole(ref):
                return sizes
            series = time_series(child)
            if series:
                return sizes.capped(self.ttl_days(child) / step_days(series))
            return sizes * self._alive_share(child)
        return self.expected_family(ref).scattered()

    def has_long_tail(self, ref: Link) -> bool:
        """Whether `each` gives a few parents so many children that they weigh on the mean."""
        if not ref.each:
            return False
        stated = fanout.stated(ref, self.moment.production)
        sizes = stated_sizes(stated)
        return bool(stated.percentiles) and sizes.deviation > sizes.mean

    def _expected_family(self, ref: Link) -> Distribution:
        """The same without the part that chance plays: how unevenly the parents attract children."""
        if ref.each:
            return self.family(ref)
        if ref.pick == "uniform":
            sizes = Distribution(self.records(ref.source) / max(self._unexpired(ref.target), 1))
        else:
            sizes = self._in_turn(ref) if self.favourite_moves(ref) else self._popularity(ref)
        return sizes * (1 - ref.optional)

    def favourite_moves(self, ref: Link) -> bool:
        """Whether each parent is the newest only for a while. A run loads all parents before any child."""
        if ref.each or ref.pick != "newest" or self.moment.as_picked:
            return False
        return ref.target is ref.source or (self.moment.production and self._keeps_coming(ref.target))

    def _keeps_coming(self, entity: Entity) -> bool:
        if self._stated_growth(entity) or self.past_arrivals(entity) or time_series(entity):
            return True
        creates = (each for each in self.study.patterns.values() if each.kind == "create" and each.rate)
        return any(
            shape.entity is entity and all(nest.link.back for nest in place)
            for pattern in creates
            for place, shape in pattern.shape.places()
        )

    def _in_turn(self, ref: Link) -> Distribution:
        """Each parent passes through every rank, and so collects child arrivals / parent arrivals."""
        child, parent, days = ref.source, ref.target, self.moment.days
        if child is parent:
            return Distribution(1)
        if self._expires_whole(ref):
            sizes = Distribution(self.records(child) / max(self.of_parents(ref).records(parent), 1))
        else:
            children, parents = (each.expected(production=True) for each in (child, parent))
            sizes = Distribution(children / max(parents, 1))
            added = self._unexpired(child) - children
            if added > 0:  # The children that have come since belong to the parents that have.
                new = max(self._turnover(parent) * days, 1)
                sizes = Distribution([sizes.mean, added / new], [parents, new])
        return sizes.capped(_most_siblings(ref, self))

    def _turnover(self, entity: Entity) -> float:
        """How many times a day another record becomes the newest."""
        if self._follows_rates(entity):
            return self._flows[entity].created
        series = time_series(entity)
        owners = self._unexpired(entity.owner.target) if entity.owner else 1
        return self.growth(entity) or self.arrivals(entity) or (owners / step_days(series) if series else 0)

    def _added_to_list(self, owner: Link) -> float:
        """What one of today's parents has gained since."""
        child, days = owner.source, self.moment.days
        if not (days and self._follows_rates(child)):
            return child.growth * days
        # Ever more parents share the new children: the integral of 1 / parents is a logarithm.
        first, last = owner.target.expected(production=True), self._unexpired(owner.target)
        parents = (last - first) / math.log(last / first) if last > first * 1.001 else first
        days = min(days, self.ttl_days(child)) if self._expires_whole(owner) else days
        return max(self._flows[child].among_siblings, 0) * days / parents

    def _popularity(self, ref: Link) -> Distribution:
        """The children that each parent can expect where a few parents are picked most.

        By Zipf's law, the parents from rank a up to rank b get ln(b / a) / ln(parents + 1) of the children.
        """
        children, edges = self.records(ref.source), _edges(max(self._unexpired(ref.target), 1))
        counts = np.diff(edges)
        sizes = children * np.diff(np.log(edges)) / np.log(edges[-1]) / counts
        most = _most_siblings(ref, self)
        if most:
            # A tag is on a product only once, so what the favourites cannot take goes to the others.
            # Of w draws among m products, m x (1 - e^(-w / m)) are distinct; w is raised until all fit.
            wanted = sizes
            for _ in range(20):
                sizes = most * -np.expm1(-wanted / most)
                wanted = wanted * children / (sizes @ counts)
        return Distribution(sizes, counts)


def time_series(entity: Entity) -> Field | None:
    """The entity's sequence of dates or times, whose step says how often a record comes."""
    series = (field for field in entity.fields.values() if isinstance(field.source, Sequence))
    return next((field for field in series if field.type.name in ("date", "timestamp")), None)


def step_days(series: Field) -> float:
    assert isinstance(series.source, Sequence)
    return series.source.step * unit_seconds(series) / DAY_S


def _most_siblings(ref: Link, counts: Counts) -> float | None:
    """A bound on one parent's children, where no two of them may share their other parent."""
    if not ref.inverse.many:
        return 1
    unique = [set(attributes) for attributes in ref.source.unique]
    others = [other for other in ref.source.refs.values() if other is not ref]
    bounds = [counts.records(other.target) for other in others if {*ref.leaves, *other.leaves} in unique]
    return min(bounds, default=None)


def _edges(count: float) -> Floats:
    """Cuts the ranks from 1 to `count` into strata: single ranks at first, and ever wider ones later."""
    return np.unique(np.geomspace(1, count + 1, _STRATA).round())


@lru_cache(maxsize=256)
def stated_sizes(each: Fanout) -> Distribution:
    if each.percentiles:
        return Distribution(*each.percentiles.strata)
    count = each.high - each.low + 1
    # The largest fan-out is a stratum of its own, since limits go by it.
    edges = np.union1d(_edges(count), [count])
    first, following = edges[:-1], edges[1:]
    weights = following - first if each.skew == "uniform" else np.log(following / first)
    return Distribution(each.low - 1 + (first + following - 1) / 2, weights)
