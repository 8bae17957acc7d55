"""Pass 8: puts the fetches in phases and stages, and merges those that one request can serve.

>>> [[query]] = planned(customers, "colocated", cosmos).plans["get_customer"].inline.stages
>>> [fetch.collection for fetch in query.fetches]  # they share a partition, so one query brings all three
[customers, addresses, passwords]
"""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import NamedTuple

from harness.plan.access_paths import AccessPath
from harness.plan.needs import Needs
from harness.plan.pruning import used_paths
from harness.plan.rules import Rules
from harness.plan.search import PartialPlan, PlanSearch
from harness.plan.steps import Fetch, LayoutPlan, Phase, Query, WriteStep, table_of


def deferrable(
    search: PlanSearch,
    chosen: PartialPlan,
    needs: Needs,
    fetches: dict[AccessPath, Fetch],
    writes: list[WriteStep],
) -> set[AccessPath]:
    """The fetches that can wait until the caller has its answer, since only deferred writes need them.

    A fetch from a table that the inline writes change cannot wait: it has to see the rows as they were.
    """
    written = {table_of(write.collection) for write in writes if not write.collection.deferred}
    of_written = {
        path
        for path, fetch in fetches.items()
        if (fetch.collection.base or table_of(fetch.collection)) in written
    }
    needed_early = [*needs.inline, *(fact for path in of_written for fact in path.needs)]
    return fetches.keys() - used_paths(search, chosen, needed_early).keys() - of_written


def phases(
    chosen: PartialPlan,
    fetches: dict[AccessPath, Fetch],
    late: set[AccessPath],
    writes: list[WriteStep],
    merger: "Merger",
) -> tuple[Phase, Phase]:
    """What is done before the caller has its answer, and what is done after."""

    def phase(deferred: bool) -> Phase:
        by_stage: dict[int, list[Fetch]] = {}
        for path, fetch in fetches.items():
            if (path in late) == deferred:
                by_stage.setdefault(chosen.fetched[path], []).append(fetch)
        stages = tuple(tuple(merger.queries(by_stage[stage])) for stage in sorted(by_stage))
        return Phase(stages, tuple(write for write in writes if write.collection.deferred == deferred))

    return phase(deferred=False), phase(deferred=True)


class Merger(NamedTuple):
    """Makes one query of several fetches from one partition, where the database can and that costs less."""

    layout: LayoutPlan
    rules: Rules
    cost: Callable[[Query], float]

    def queries(self, fetches: list[Fetch]) -> Iterator[Query]:
        groups: dict[object, list[Fetch]] = {}
        for fetch in fetches:
            groups.setdefault(_partition_read(fetch) or fetch, []).append(fetch)
        for group in groups.values():
            waiting = sorted(group, key=_is_plain)  # One with a filter or an order has to lead its query.
            while waiting:
                merged = self._largest_merge(waiting)
                waiting = [fetch for fetch in waiting if fetch not in merged]
                yield Query(merged)

    def _largest_merge(self, fetches: list[Fetch]) -> tuple[Fetch, ...]:
        merges = (merged for size in range(len(fetches), 1, -1) for merged in combinations(fetches, size))
        return next(filter(self._pays, merges), (fetches[0],))

    def _pays(self, merged: tuple[Fetch, ...]) -> bool:
        table = self.layout.tables[table_of(merged[0].collection)]
        distinct = len({fetch.collection for fetch in merged}) == len(merged)
        if not (distinct and all(map(_is_plain, merged[1:])) and self.rules.merges(merged, table)):
            return False
        return self.cost(Query(merged)) < sum(self.cost(Query((fetch,))) for fetch in merged)


def _partition_read(fetch: Fetch) -> object | None:
    """Equal for fetches that read rows of the same single partition, and None for any other."""
    operands = tuple(address.equal for address in fetch.partition)
    if fetch.total or not operands or not all(operands) or (fetch.limit and not fetch.order):
        return None
    return (
        fetch.collection.name if fetch.collection.apart else table_of(fetch.collection),
        fetch.outer,
        operands,
    )


def _is_plain(fetch: Fetch) -> bool:
    return not (fetch.predicates or fetch.order or fetch.limit)
