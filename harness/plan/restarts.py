"""Pass 6, continued: a read's search is started again from each collection that could serve it.

The beam keeps the plans that are cheapest so far, and prices each fetch by itself. So it can miss a plan that
starts dear and then needs little more, or whose fetches one request can serve together.

>>> from harness.plan.planner import choose
>>> layout, rules = planned(customers, "colocated", cosmos), cosmos.rules()
>>> decision = choose(customers.patterns["get_customer"], layout, rules, rules.costs(layout))
>>> merger = Merger(layout, rules, decision.search.paths.cost)
>>> final = final_cost(decision.search, decision.chosen, decision.needs.all, merger)
>>> round(decision.chosen.cost), round(final)  # three fetches, and one query for them all
(5, 3)
"""

from collections.abc import Iterator
from contextlib import suppress

from harness.plan.facts import Fact, RowIn
from harness.plan.pruning import prune
from harness.plan.record_sets import RecordSet
from harness.plan.search import STAGE_COST, NoPlan, PartialPlan, PlanSearch
from harness.plan.staging import Merger
from harness.plan.steps import Fetch


def cheapest_read(search: PlanSearch, root: RecordSet, facts: list[Fact], merger: Merger) -> PartialPlan:
    first = search.cheapest(PartialPlan(), facts)
    if len(first.fetched) <= 1:
        return first
    plans = [first, *_restarted(search, root, facts, merger)]
    return min(plans, key=lambda plan: final_cost(search, plan, facts, merger))


def _restarted(
    search: PlanSearch, root: RecordSet, facts: list[Fact], merger: Merger
) -> Iterator[PartialPlan]:
    for collection in merger.layout.concerning(root.entity):
        if collection.entity is root.entity and not (collection.grouping and collection.grouping.totals):
            with suppress(NoPlan):
                yield search.cheapest(PartialPlan(), [Fact(root, RowIn(collection, whole=False)), *facts])


def final_cost(search: PlanSearch, plan: PartialPlan, facts: list[Fact], merger: Merger) -> float:
    """After the passes that follow: without needless fetches, and with those merged that can be."""
    stages: dict[int, list[Fetch]] = {}
    for path in prune(search, plan, facts):
        assert path.fetch
        stages.setdefault(plan.fetched[path], []).append(path.fetch)
    queries = [query for fetches in stages.values() for query in merger.queries(fetches)]
    return sum(map(merger.cost, queries)) + STAGE_COST * len(stages)
