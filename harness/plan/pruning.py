"""Pass 7: drops the fetches that later ones made needless, and the columns that nothing uses.

>>> [query] = planned(hotels, "denormalized", cassandra).plans["update_hotel"].queries
>>> query.table, sorted(query.lead.columns)  # to find the copies of a phone number, the keys are enough
('hotels', ['id', 'pois'])
"""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace

from harness.plan.access_paths import AccessPath
from harness.plan.facts import Fact, RowIn
from harness.plan.places import locate_test
from harness.plan.search import PartialPlan, PlanSearch
from harness.plan.steps import Fetch


def used_paths(search: PlanSearch, plan: PartialPlan, facts: Iterable[Fact]) -> dict[AccessPath, list[Fact]]:
    """The paths that the facts rest on, directly or not, with the facts that each supplies."""
    used: dict[AccessPath, list[Fact]] = {}
    waiting, seen = deque(facts), set()
    while waiting:
        fact = waiting.popleft()
        if fact in seen or search.paths.is_input(fact):
            continue
        seen.add(fact)
        path = search.provider(plan, fact)
        assert path
        used.setdefault(path, []).append(fact)
        waiting += path.needs
    return used


def prune(search: PlanSearch, plan: PartialPlan, facts: Iterable[Fact]) -> dict[AccessPath, Fetch]:
    """The fetch of each path that is used, asking only for the columns that are."""
    used = used_paths(search, plan, facts)
    fetches = {}
    for path in plan.fetched:
        if not path.fetch or path not in used:
            continue
        is_whole = any(isinstance(fact.about, RowIn) and fact.about.whole for fact in used[path])
        if is_whole or path.fetch.collection.grouping:
            fetches[path] = path.fetch
        else:
            provisions = [search.paths.provision(path.fetch, fact) for fact in used[path]]
            fetches[path] = _projected(
                path.fetch, {each.column for each in provisions if each and each.column}
            )
    return fetches


def _projected(fetch: Fetch, used: set[str]) -> Fetch:
    shape, columns = fetch.collection.shape, set(used)
    # Keys and refs always come along, since they say whose values the others are.
    for name, path in shape.columns.items():
        if "." in path.attribute or path.several or path.attribute in path.holder.identity:
            columns.add(name)
    # So does what the client filters and sorts by.
    for path in fetch.records.selection.paths:
        location = locate_test(fetch.collection, fetch.place, path)
        if location:
            nests, column = location
            columns.add(nests[0].name if nests else column)
    for nests in (fetch.place, *(predicate.nests for predicate in fetch.predicates)):
        if nests:
            columns.add(nests[0].name)
    everything = {*shape.columns, *shape.nests}
    return fetch if columns >= everything else replace(fetch, columns=frozenset(columns & everything))
