"""Finds the cheapest set of fetches that makes some facts known, and puts them in stages."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from harness.plan.access_paths import AccessPath, AccessPaths
from harness.plan.places import locate
from harness.plan.record_sets import Fact, RowIn
from harness.plan.steps import Fetch

_STAGE_COST = 0.5  # a further round trip, in point reads
_KEPT = 8  # rival routes kept after each fact: a dearer fetch may also bring the facts that come next
_KEPT_ON_THE_WAY = 2
_SLACK = 4.0  # a way that alone costs this many times the best route is not followed
_DEPTHS = range(3, 9)  # of a chain of fetches for one fact; a longer one is sought only if there is none


class NoPlan(Exception):
    def __init__(self, fact: Fact) -> None:
        self.fact = fact


@dataclass(frozen=True, eq=False)
class PartialPlan:
    """The ways chosen so far. Routes that fetch and work out the same things are equal."""

    fetched: dict[AccessPath, int] = field(default_factory=dict)  # with the stage of each, from 1
    worked_out: dict[Fact, tuple[AccessPath, int]] = field(default_factory=dict)

    @cached_property
    def _identity(self) -> frozenset[object]:
        return frozenset([*self.fetched.items(), *self.worked_out])

    def __hash__(self) -> int:
        return hash(self._identity)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PartialPlan) and self._identity == other._identity

    @cached_property
    def cost(self) -> float:
        return sum(way.cost for way in self.fetched) + _STAGE_COST * max(self.fetched.values(), default=0)


class PlanSearch:
    def __init__(self, ways: AccessPaths) -> None:
        self._ways = ways
        self._meet = cache(self._routes_to)

    def extend(self, route: PartialPlan, facts: Iterable[Fact]) -> PartialPlan:
        routes = [route]
        for fact in dict.fromkeys(facts):
            known = [route for route in routes if self._stage(route, fact) is not None]
            if len(known) < len(routes) and self._ways.reachable(fact):
                tries = (self._meet_all(routes, [fact], depth, _KEPT) for depth in _DEPTHS)
                known = next(filter(None, tries), [])
            if not (routes := known):
                raise NoPlan(fact)
        return routes[0]

    def _meet_all(
        self, routes: list[PartialPlan], facts: Iterable[Fact], depth: int, kept: int
    ) -> list[PartialPlan]:
        for fact in facts:
            slack = _SLACK if kept == _KEPT else 1
            found = dict.fromkeys(new for old in routes for new in self._meet(old, fact, depth, slack))
            routes = sorted(found, key=lambda route: route.cost)[:kept]
        return routes

    def _routes_to(self, route: PartialPlan, fact: Fact, depth: int, slack: float) -> list[PartialPlan]:
        """Routes that add a chain of at most `depth` fetches, and so know the fact."""
        if self._stage(route, fact) is not None:
            return [route]
        found, best = [], float("inf")
        for way in self._ways.to(fact):
            if way.cost > best * slack or (way.fetch and not depth):
                break
            for ready in self._meet_all([route], way.needs, depth - bool(way.fetch), _KEPT_ON_THE_WAY):
                if taken := self._take(ready, way, fact):
                    best = min(best, taken.cost - route.cost)
                    found.append(taken)
        return found

    def _take(self, route: PartialPlan, way: AccessPath, fact: Fact) -> PartialPlan | None:
        if self._stage(route, fact) is not None:
            return route
        stage = max((self._stage(route, need) or 0 for need in way.needs), default=0)
        if not way.fetch:
            return PartialPlan(route.fetched, route.worked_out | {fact: (way, stage)})
        if any(other.fetch and _ties_differ(way.fetch, other.fetch) for other in route.fetched):
            return None
        return PartialPlan(route.fetched | {way: stage + 1}, route.worked_out)

    def _stage(self, route: PartialPlan, fact: Fact) -> int | None:
        """The stage after which the fact is known."""
        if self._ways.held(fact):
            return 0
        if fact in route.worked_out:
            return route.worked_out[fact][1]
        return route.fetched[way] if (way := self._teller(route, fact)) else None

    def _teller(self, route: PartialPlan, fact: Fact) -> AccessPath | None:
        tellers = [w for w in route.fetched if w.fetch and self._ways.column(w.fetch, fact) is not None]
        return min(tellers, key=route.fetched.__getitem__, default=None)

    def fetches(self, route: PartialPlan, facts: Iterable[Fact]) -> dict[AccessPath, Fetch]:
        """The fetches that the facts lean on in the end, each asking only for the columns that are used."""
        used: dict[AccessPath, set[str]] = {}
        whole = set()
        open_facts, seen = list(facts), set()
        while open_facts:
            fact = open_facts.pop()
            if fact in seen or self._ways.held(fact):
                continue
            seen.add(fact)
            way = route.worked_out[fact][0] if fact in route.worked_out else self._teller(route, fact)
            assert way
            open_facts += way.needs
            if way.fetch:
                used.setdefault(way, set()).add(self._ways.column(way.fetch, fact) or "")
                if isinstance(fact.about, RowIn) and fact.about.whole:
                    whole.add(way)
        return {
            way: way.fetch if way in whole else _asking_for(way.fetch, used[way])
            for way in route.fetched
            if way.fetch and way in used
        }


def _ties_differ(one: Fetch, other: Fetch) -> bool:
    """Two limited fetches of the same records may each take another of the records that tie at the limit."""
    if not (one.limit and other.limit and one.record_set.entity is other.record_set.entity):
        return False
    same_records = not set(one.record_set.aliases).isdisjoint(other.record_set.aliases)
    keys = [(fetch.collection.partition, fetch.collection.clustering) for fetch in (one, other)]
    return same_records and keys[0] != keys[1]


def _asking_for(fetch: Fetch, used: set[str]) -> Fetch:
    """Keys always come along, since they say whose values the others are."""
    shape = fetch.collection.shape
    keys = {n for n, p in shape.columns.items() if "." in p.attribute or p.attribute in p.holder.identity}
    selected = filter(
        None, (locate(fetch.collection, fetch.place, p) for p in fetch.record_set.selection.paths)
    )
    ways_in = [fetch.place, *(predicate.nests for predicate in fetch.predicates)]
    columns = used | keys | {place[0].name if place else column for place, column in selected}
    columns |= {place[0].name for place in ways_in if place}
    everything = {*shape.columns, *shape.nests}
    return fetch if columns >= everything else replace(fetch, columns=frozenset(columns & everything))
