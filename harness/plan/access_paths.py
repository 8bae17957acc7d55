"""Pass 5: the access paths to a fact, each with its estimated cost.

An access path is a fetch, or a computation in the client, such as filtering a wider set or adding up
children. It may need other facts first, as the inner side of a join needs the keys of the outer side.

>>> inputs = PatternInputs(customers.patterns["get_customer"])
>>> paths = AccessPaths(inputs, list(customers.layouts["referenced"].collections.values()), cosmos.rules())
>>> addresses = inputs.root.to(inputs.root.entity.backs["addresses"])
>>> cheapest = paths.to(Fact(addresses, Aspect.MEMBERS))[0]
>>> cheapest.fetch.collection, cheapest.fetch.access, round(cheapest.cost, 1)
(addresses, 'partition', 2.9)
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from harness.plan.estimates import Estimates
from harness.plan.facts import Aspect, Fact, equivalents, values_of
from harness.plan.fetches import fetches_for, totals_for
from harness.plan.inputs import PatternInputs
from harness.plan.places import homes, locate
from harness.plan.provision import Provision, provision
from harness.plan.record_sets import EVERYTHING, RecordSet, local, selection_covers
from harness.plan.rules import Refusal, Rules
from harness.plan.steps import Each, Fetch
from harness.study.fields import Snapshot
from harness.study.layouts import Collection
from harness.study.shapes import Own, Selection

# How often a record set may follow one link. A key with a ref to its own entity could lead on without end.
_MOST_REPEATS = 3
# Costs are in point reads, near what Cosmos DB charges.
_ROW_COST = 0.03
_KILOBYTE_COST = 0.03
_EXAMINING = 0.25  # the share of those two that is paid for a row which the server looks at and drops


@dataclass(frozen=True, eq=False)
class AccessPath:
    needs: tuple[Fact, ...]
    fetch: Fetch | None = None  # None is a computation in the client, which is free
    cost: float = 0.0  # of the fetch alone, without what it needs


class AccessPaths:
    """All that one pattern could do under one layout. The search asks often, so each answer is cached."""

    def __init__(self, inputs: PatternInputs, collections: list[Collection], rules: Rules) -> None:
        self.refusals: list[Refusal] = []  # the candidates so far that the database cannot serve
        self._root = inputs.root
        self._collections = collections
        self._rules = rules
        self._estimates = Estimates(production=True, span=inputs.pattern.span)
        self._reachable: dict[Fact, bool] = {}
        self.is_input = cache(inputs.knows)
        self.to = cache(self._to)
        self.provision = cache(self._provision)
        self._equivalents = cache(equivalents)
        self._fetching = cache(self._fetches_of)

    def _provision(self, fetch: Fetch, fact: Fact) -> Provision | None:
        """How the fetch supplies the fact, or one that is as good."""
        return next(filter(None, (provision(fetch, same) for same in self._equivalents(fact))), None)

    def _to(self, fact: Fact) -> list[AccessPath]:
        """The paths that supply a fact, the cheapest first."""
        facts = [same for same in self._equivalents(fact) if not _repeats_links(same.records)]
        # A row of any set along the chain may hold the fact, in a nest or as a copy.
        sets = dict.fromkeys(step for same in facts for step in same.records.chain if not step.new)
        candidates = [path for records in sets for path in self._fetching(records)]
        paths = [path for path in candidates if path.fetch and self.provision(path.fetch, fact)]
        paths += [path for same in facts for path in self._derivations(same)]
        paths = [path for path in paths if fact not in path.needs]
        return sorted(paths, key=lambda path: (path.cost, path.fetch is not None))

    def _fetches_of(self, records: RecordSet) -> list[AccessPath]:
        paths: list[AccessPath] = []
        for collection, place in homes(self._collections, records.entity):
            paths += self._served(fetches_for(records, collection, place, self._rules))
        return paths

    def _served(self, fetches: Iterable[Fetch]) -> Iterator[AccessPath]:
        for fetch in fetches:
            narrowed = self._rules.narrow(fetch)
            if isinstance(narrowed, Refusal):
                self.refusals.append(narrowed)
            else:
                yield AccessPath(self._needs(narrowed), narrowed, self._cost(narrowed))

    def _needs(self, fetch: Fetch) -> tuple[Fact, ...]:
        """The facts that the request's values come from."""
        needs = self._own_values(fetch.records.selection) if fetch.finds else []
        if fetch.outer:
            operands = [*(each.operand for each in fetch.predicates), *(a.equal for a in fetch.partition)]
            if fetch.total:
                operands += fetch.total.parent
            needs += values_of(fetch.outer, [each.path for each in operands if isinstance(each, Each)])
        return tuple(dict.fromkeys(needs))

    def _cost(self, fetch: Fetch) -> float:
        """requests x the cost of one + (1/4 of the rows examined + 3/4 of those returned) x a row's cost"""
        estimates = self._estimates
        row_cost = _ROW_COST + _KILOBYTE_COST * estimates.kilobytes(fetch.collection.shape)
        examined = estimates.rows(self._rules.examined(fetch))
        returned = 0 if fetch.total else estimates.rows(fetch)
        rows = _EXAMINING * examined + (1 - _EXAMINING) * returned
        return estimates.requests(fetch) * self._rules.request_costs[fetch.access] + rows * row_cost

    def _own_values(self, selection: Selection) -> list[Fact]:
        """The values of the pattern's own record that conditions compare with, such as `$start_date`."""
        paths = [c.value.path for c in selection.conditions if isinstance(c.value, Own)]
        return list(values_of(self._root, paths)) if paths else []

    def _derivations(self, fact: Fact) -> Iterator[AccessPath]:
        """The paths to a fact that no column holds: a filter, a snapshot, or a count or sum of children."""
        records, about = fact
        if about is Aspect.MEMBERS:
            for wider in self._supersets(records):
                to_filter = values_of(wider, records.selection.paths)
                yield AccessPath((*to_filter, *self._own_values(records.selection)))
        if not isinstance(about, str) or about not in records.entity.fields:
            return
        source = records.entity.fields[about].source
        if records.new and isinstance(source, Snapshot):
            yield AccessPath(tuple(values_of(records, [source.path])))
        if about in records.entity.aggregates:
            aggregate = records.entity.aggregates[about]
            summed = [local(aggregate.link.target, aggregate.attribute)] if aggregate.attribute else []
            yield AccessPath(tuple(values_of(records.to(aggregate.link), summed)))
            for collection, place in homes(self._collections, aggregate.link.target):
                if not place and not records.new:
                    yield from self._served(totals_for(records, about, collection, self._rules))

    def _supersets(self, records: RecordSet) -> list[RecordSet]:
        """Wider sets that may be easier to fetch, and that the client can filter, sort and cut."""
        conditions = records.selection.conditions
        selections = [Selection(conditions), EVERYTHING]
        for home in homes(self._collections, records.entity):  # with just the conditions that it can test
            selections.append(Selection(tuple(c for c in conditions if locate(*home, c.path))))
        for collection in self._collections:  # a capped list that is long enough
            for nest in (place[-1] for place, _ in collection.shape.places() if place):
                if nest.link is records.link and selection_covers(nest.selection, records.selection):
                    selections.append(nest.selection)
        wider = dict.fromkeys([*records.through_parents, *map(records.reselected, selections)])
        return [other for other in wider if other is not records]

    def reachable(self, fact: Fact) -> bool:
        """Whether any chain of paths leads from the inputs to the fact. If not, the search need not try."""
        while fact not in self._reachable:
            # A fact may fail only because it needs one that is still being explored. So the exploration is
            # repeated for as long as it settles further facts.
            settled, seen = len(self._reachable), set[Fact]()
            if not self._explore(fact, seen) and len(self._reachable) == settled:
                self._reachable.update(dict.fromkeys(seen, False))
        return self._reachable[fact]

    def _explore(self, fact: Fact, seen: set[Fact]) -> bool:
        if fact in self._reachable or fact in seen:
            return self._reachable.get(fact, False)
        seen.add(fact)
        if self.is_input(fact) or any(
            all(self._explore(n, seen) for n in path.needs) for path in self.to(fact)
        ):
            self._reachable[fact] = True
        return self._reachable.get(fact, False)


def _repeats_links(records: RecordSet) -> bool:
    links = [step.link for step in records.chain]
    return any(links.count(link) > _MOST_REPEATS for link in links)
