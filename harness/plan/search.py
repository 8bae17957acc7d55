"""Pass 6: a beam search for the cheapest access paths that supply all the needed facts.

It takes the facts in turn, and extends each partial plan with every path to the fact. A path's own needs are
facts too, so the same search supplies them first. Only the cheapest few plans are kept after each fact.

    cost of a plan = the costs of its fetches + 0.05 for each stage, so that fewer round trips settle a tie

>>> from harness.plan.inputs import PatternInputs
>>> inputs = PatternInputs(customers.patterns["get_customer"])
>>> layout, rules = planned(customers, "referenced", cosmos), cosmos.rules()
>>> paths = AccessPaths(inputs, layout, rules, rules.costs(layout))
>>> plan = PlanSearch(paths).cheapest(PartialPlan(), [Fact(inputs.root, "email")])
>>> [(path.fetch.collection, stage) for path, stage in plan.fetched.items()], round(plan.cost, 2)
([(customers, 1)], 1.06)
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from harness.plan.access_paths import AccessPath, AccessPaths
from harness.plan.facts import Fact
from harness.plan.steps import Fetch

STAGE_COST = 0.05  # in point reads
_DEPTHS = range(3, 9)  # of a chain of joins for one fact; a longer one is sought only if there is no shorter


class _Beam(NamedTuple):
    width: int  # how many plans are kept after each fact
    slack: float  # a path is not tried if it alone costs this many times the best way found so far


# A dearer fetch may also supply the facts that come next, so the pattern's own facts get a wide beam.
_WIDE = _Beam(width=8, slack=4.0)
_NARROW = _Beam(width=2, slack=1.0)  # for the needs of a path


class NoPlan(Exception):
    def __init__(self, fact: Fact) -> None:
        self.fact = fact


@dataclass(frozen=True, eq=False)
class PartialPlan:
    """The access paths chosen so far. Plans that fetch and compute the same things are equal."""

    fetched: dict[AccessPath, int] = field(default_factory=dict)  # with the stage of each, from 1
    computed: dict[Fact, tuple[AccessPath, int]] = field(default_factory=dict)  # and the stage it follows

    @cached_property
    def _identity(self) -> frozenset[object]:
        return frozenset([*self.fetched.items(), *self.computed])

    def __hash__(self) -> int:
        return hash(self._identity)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PartialPlan) and self._identity == other._identity

    @cached_property
    def cost(self) -> float:
        return cost_of(self.fetched)


def cost_of(stages: Mapping[AccessPath, int]) -> float:
    return sum(path.cost for path in stages) + STAGE_COST * max(stages.values(), default=0)


class PlanSearch:
    def __init__(self, paths: AccessPaths) -> None:
        self.paths = paths
        self._extensions: dict[tuple[PartialPlan, Fact, int, _Beam], list[PartialPlan]] = {}

    def cheapest(self, start: PartialPlan, facts: Iterable[Fact]) -> PartialPlan:
        """The cheapest extension of `start` that was found to supply all the facts. Raises NoPlan."""
        plans = [start]
        for fact in dict.fromkeys(facts):
            plans = self._advance(plans, fact)
            if not plans:
                raise NoPlan(fact)
        return plans[0]

    def _advance(self, plans: list[PartialPlan], fact: Fact) -> list[PartialPlan]:
        """The beam after one more fact."""
        ready = [plan for plan in plans if self._supplies(plan, fact)]
        if len(ready) == len(plans) or not self.paths.reachable(fact):
            return ready
        for depth in _DEPTHS:
            extended = self._best_extensions(plans, fact, depth, _WIDE)
            if extended:
                return extended
        return []

    def _best_extensions(
        self, plans: list[PartialPlan], fact: Fact, depth: int, beam: _Beam
    ) -> list[PartialPlan]:
        found: list[PartialPlan] = []
        for plan in plans:
            key = (plan, fact, depth, beam)
            if key not in self._extensions:
                self._extensions[key] = self._extend(plan, fact, depth, beam)
            found += self._extensions[key]
        return sorted(dict.fromkeys(found), key=lambda plan: plan.cost)[: beam.width]

    def _extend(self, plan: PartialPlan, fact: Fact, depth: int, beam: _Beam) -> list[PartialPlan]:
        """The plans that supply the fact by adding a chain of at most `depth` fetches to this one."""
        if self._supplies(plan, fact):
            return [plan]
        found, least_added = [], math.inf
        for path in self.paths.to(fact):
            if path.cost > least_added * beam.slack or (path.fetch and not depth):
                break  # The paths are sorted by cost, so the rest fare no better.
            # Here the search recurses, for the facts that the path needs.
            prepared = [plan]
            for need in path.needs:
                prepared = self._best_extensions(prepared, need, depth - 1 if path.fetch else depth, _NARROW)
            for ready in prepared:
                extended = ready if self._supplies(ready, fact) else self.with_path(ready, path, fact)
                if extended:
                    least_added = min(least_added, extended.cost - plan.cost)
                    found.append(extended)
        return found

    def with_path(self, plan: PartialPlan, path: AccessPath, fact: Fact) -> PartialPlan | None:
        """Adds a path whose needs the plan supplies. None if its fetch cannot go with those of the plan."""
        stage = max((self._stage(plan, need) or 0 for need in path.needs), default=0)
        if not path.fetch:
            return PartialPlan(plan.fetched, plan.computed | {fact: (path, stage)})
        if any(other.fetch and _ties_differ(path.fetch, other.fetch) for other in plan.fetched):
            return None
        return PartialPlan(plan.fetched | {path: stage + 1}, plan.computed)

    def provider(self, plan: PartialPlan, fact: Fact) -> AccessPath | None:
        """The path by which the plan first has a fact that is not among the inputs."""
        if fact in plan.computed:
            return plan.computed[fact][0]
        providers = [path for path in plan.fetched if path.fetch and self.paths.provision(path.fetch, fact)]
        return min(providers, key=plan.fetched.__getitem__, default=None)

    def _supplies(self, plan: PartialPlan, fact: Fact) -> bool:
        return self._stage(plan, fact) is not None

    def _stage(self, plan: PartialPlan, fact: Fact) -> int | None:
        """The stage after which the fact is known: 0 for an input, and None if it never is."""
        if self.paths.is_input(fact):
            return 0
        if fact in plan.computed:
            return plan.computed[fact][1]
        provider = self.provider(plan, fact)
        return plan.fetched[provider] if provider else None


def _ties_differ(one: Fetch, other: Fetch) -> bool:
    """Two limited fetches of the same records may each take another of the records that tie at the limit."""
    if not (one.limit and other.limit and one.records.entity is other.records.entity):
        return False
    same_records = not set(one.records.aliases).isdisjoint(other.records.aliases)
    keys = [(fetch.collection.partition, fetch.collection.clustering) for fetch in (one, other)]
    return same_records and keys[0] != keys[1]
