"""For `explain --why`: the access paths that the planner weighed for a pattern, and why the others lost.

A rival is judged by the cheapest whole plan that uses it, since a cheap request may need a dear one first.

>>> layout = planned(hotels, "denormalized", cassandra)
>>> pattern = hotels.patterns["q6_reservation_by_confirmation"]
>>> why = reasons(pattern, layout, cassandra.rules(), describe=lambda query: [query.table])
>>> [step] = why.steps
>>> step.chosen.request, round(why.cost, 1)
('reservations_by_confirmation', 1.1)
"""

from collections.abc import Iterable
from dataclasses import replace

from pydantic import BaseModel

from harness.plan.access_paths import AccessPath
from harness.plan.describe import Describe, read_notes
from harness.plan.facts import Fact
from harness.plan.planner import Decision, choose, plan_patterns
from harness.plan.pruning import prune, used_paths
from harness.plan.rules import Rules
from harness.plan.search import NoPlan, PartialPlan, cost_of
from harness.plan.steps import Fetch, LayoutPlan, Query
from harness.study.patterns import Pattern

_MOST_WEIGHED = 60  # rivals for one step, the cheapest requests first
_MOST_SHOWN = 5
_SAME = 0.005  # costs that differ by less than this share are shown as equal


class Weighed(BaseModel):
    """An access path. Costs are those of production, in the unit of the backend's charges."""

    request: str
    cost: float | None  # of the request alone; None if the database refuses it
    plan_cost: float | None  # of the cheapest plan with it; None if there is no such plan
    lost: str | None = None  # why; None for the one that was chosen


class StepReasons(BaseModel):
    supplies: list[str]  # the facts that the plan takes from it
    chosen: Weighed
    rivals: list[Weighed]
    left_out: int  # further rivals, which cost more or have no plan


class Reasons(BaseModel):
    cost: float  # of the plan's reads, with a little for each stage
    steps: list[StepReasons]  # none if the caller holds all that the pattern needs


def reasons(pattern: Pattern, layout: LayoutPlan, rules: Rules, describe: Describe) -> Reasons:
    patterns = [plan.pattern for plan in layout.plans.values()]
    costs = plan_patterns(replace(layout, plans={}, contested={}), patterns, rules)
    return _Explainer(choose(pattern, layout, rules, costs), describe).reasons()


class _Explainer:
    def __init__(self, decision: Decision, describe: Describe) -> None:
        self._describe = describe
        self._search = decision.search
        self._chosen = decision.chosen
        self._needs = decision.needs.all
        self._used = used_paths(self._search, self._chosen, self._needs)
        self._cost = self._cost_of(self._chosen, self._used)

    def reasons(self) -> Reasons:
        fetches = prune(self._search, self._chosen, self._needs)
        stages = self._chosen.fetched
        steps = []
        for path in sorted(fetches, key=stages.__getitem__):
            steps.append(self._step(path, fetches[path], self._facts_served_by(path)))
        return Reasons(cost=self._cost, steps=steps)

    def _facts_served_by(self, path: AccessPath) -> list[Fact]:
        """What it supplies, and what the client computes from that, which a rival might fetch directly."""
        facts = list(self._used[path])
        for other, computed in self._used.items():
            if not other.fetch and not set(other.needs).isdisjoint(self._used[path]):
                facts += computed
        return facts

    def _step(self, path: AccessPath, fetch: Fetch, facts: list[Fact]) -> StepReasons:
        rivals: dict[AccessPath, Fact] = {}
        for fact in facts:
            for rival in self._search.paths.candidates(fact):
                if rival.fetch and rival not in self._used:
                    rivals.setdefault(rival, fact)
        assert path.fetch
        cheapest = sorted(rivals, key=lambda rival: rival.cost)[:_MOST_WEIGHED]
        weighed = list(filter(None, (self._weigh(rival, rivals[rival], path) for rival in cheapest)))
        weighed.sort(key=lambda each: (each.plan_cost is None, each.plan_cost or 0))
        # Several paths can come to the same request, by other links. The best of them stands for all.
        by_request: dict[str, Weighed] = {}
        for each in weighed:
            by_request.setdefault(each.request, each)
        by_request.pop(self._words(path.fetch), None)
        possible = [each for each in by_request.values() if each.plan_cost is not None]
        shown = (possible or list(by_request.values()))[:_MOST_SHOWN]
        return StepReasons(
            supplies=list(dict.fromkeys(map(str, facts))),
            chosen=Weighed(request=self._words(fetch), cost=path.cost, plan_cost=self._cost),
            rivals=[*shown, *self._refused(facts)],
            left_out=len(by_request) - len(shown) + len(rivals) - len(cheapest),
        )

    def _weigh(self, rival: AccessPath, fact: Fact, chosen: AccessPath) -> Weighed | None:
        """None if it is no rival after all, since it can be sent only after the chosen request."""
        assert rival.fetch
        search = self._search
        weighed = Weighed(request=self._words(rival.fetch), cost=rival.cost, plan_cost=None)
        if search.paths.passes_over_key(rival, search.paths.candidates(fact)):
            weighed.lost = "It crosses partitions though the key is at hand, and would not stay cheaper."
            return weighed
        try:
            before = search.cheapest(PartialPlan(), rival.needs)
            if chosen in before.fetched:
                return None
            start = search.with_path(before, rival, fact)
            if not start:
                weighed.lost = "It may break ties at the limit otherwise than the request that it follows."
                return weighed
            plan = search.cheapest(start, self._needs)
        except NoPlan as missing:
            weighed.lost = f"It needs {missing.fact}, which no request can supply."
            return weighed
        used = {*used_paths(search, plan, [*self._needs, *rival.needs]), rival}
        weighed.plan_cost = self._cost_of(plan, used)
        weighed.lost = self._why_dearer(
            rival, weighed.plan_cost, [path for path in plan.fetched if path in used]
        )
        return weighed

    def _why_dearer(self, rival: AccessPath, cost: float, fetched: list[AccessPath]) -> str:
        if abs(cost - self._cost) <= _SAME * self._cost:
            return "It costs the same, and the other was found first."
        if cost < self._cost:
            return "It is cheaper overall, but the search keeps few plans, and puts deferred work last."
        ratio = f"The plan would cost {cost / self._cost:,.2f} times as much"
        first = [fact for fact in rival.needs if not self._search.paths.is_input(fact)]
        if first:
            return f"{ratio}: it first needs {first[-1]}."
        others = [path.fetch for path in fetched if path.fetch and path is not rival]
        if others and len(fetched) > sum(1 for path in self._used if path.fetch):
            names = ", ".join(dict.fromkeys(f"`{fetch.collection.name}`" for fetch in others))
            return f"{ratio}: it does not supply all, so {names} must be read too."
        return f"{ratio}."

    def _refused(self, facts: list[Fact]) -> list[Weighed]:
        """For each reason, the most promising of the requests that were refused for it."""
        paths = self._search.paths
        refusals = [each for each in paths.refusals if any(paths.provision(each.fetch, f) for f in facts)]
        refusals.sort(key=lambda each: (each.fetch.outer is not None, -len(each.fetch.predicates)))
        by_reason: dict[str, Weighed] = {}
        for fetch, reason in refusals:
            by_reason.setdefault(
                reason, Weighed(request=self._words(fetch), cost=None, plan_cost=None, lost=reason)
            )
        return list(by_reason.values())

    def _words(self, fetch: Fetch) -> str:
        [text] = self._describe(Query((fetch,)))
        notes = "; ".join(read_notes(fetch))
        return f"{text} [{notes}]" if notes else text

    @staticmethod
    def _cost_of(plan: PartialPlan, used: Iterable[AccessPath]) -> float:
        return cost_of({path: plan.fetched[path] for path in used if path.fetch})
