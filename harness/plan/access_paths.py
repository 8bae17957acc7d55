"""Pass 5: the access paths to a fact, each with its estimated cost.

An access path is a fetch, or a computation in the client, such as filtering a wider set or adding up
children. It may need other facts first, as the inner side of a join needs the keys of the outer side.

>>> inputs = PatternInputs(customers.patterns["get_customer"])
>>> layout, rules = planned(customers, "referenced", cosmos), cosmos.rules()
>>> paths = AccessPaths(inputs, layout, rules, rules.costs(layout))
>>> addresses = inputs.root.to(inputs.root.entity.backs["addresses"])
>>> cheapest = paths.to(Fact(addresses, Aspect.MEMBERS))[0]
>>> cheapest.fetch.collection, cheapest.fetch.access, round(cheapest.cost, 1)
(addresses, 'partition', 2.9)
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial

from harness.plan.facts import Aspect, Fact, equivalents, values_of
from harness.plan.fetches import fetches_for, totals_for
from harness.plan.inputs import PatternInputs
from harness.plan.needs import for_records
from harness.plan.places import Place, holds_all, homes, locate_test
from harness.plan.provision import Provision, provision
from harness.plan.record_sets import EVERYTHING, RecordSet, local, selection_covers
from harness.plan.reshaped_reads import fetches_of_totals, reshaped_fetches
from harness.plan.rules import Costs, Refusal, Rules
from harness.plan.steps import Each, Fetch, Floor, LayoutPlan, Query
from harness.study.entities import Entity
from harness.study.fields import Snapshot
from harness.study.formulas import stored_behind
from harness.study.layouts import Collection
from harness.study.shapes import Own, Selection

# How often a record set may follow one link. A key with a ref to its own entity could lead on without end.
_MOST_REPEATS = 3


@dataclass(frozen=True, eq=False)
class AccessPath:
    needs: tuple[Fact, ...]
    fetch: Fetch | None = None  # None is a computation in the client, which is free
    cost_of: Callable[[Query], float] | None = None

    @cached_property
    def cost(self) -> float:
        """Of the fetch alone, without what it needs. Most candidates are ruled out before it is asked for."""
        return self.cost_of(Query((self.fetch,))) if self.fetch and self.cost_of else 0.0


class AccessPaths:
    """All that one pattern could do under one layout. The search asks often, so each answer is cached."""

    def __init__(self, inputs: PatternInputs, layout: LayoutPlan, rules: Rules, costs: Costs) -> None:
        self.refusals: list[Refusal] = []  # the candidates so far that the database cannot serve
        self._root = inputs.root
        self._pattern = inputs.pattern
        self._concerning = cache(layout.concerning)
        self._rules = rules
        self.cost = partial(costs.of_query, inputs.pattern)
        self._reachable: dict[Fact, bool] = {}
        self.is_input = cache(inputs.knows)
        self.to = cache(self._to)
        self.candidates = cache(self._candidates)
        self.provision = cache(lambda fetch, fact: self._provided(self._like(fetch), fact))
        self._provided = cache(self._provision)
        self._first_of_kind: dict[object, Fetch] = {}
        self._equivalents = cache(equivalents)
        self._fetching = cache(self._fetches_of)

    def _homes(self, entity: Entity) -> Iterator[tuple[Collection, Place]]:
        return homes(self._concerning(entity), entity)

    def _with_rows_of(self, entity: Entity) -> list[Collection]:
        return [each for each in self._concerning(entity) if each.entity is entity]

    def _like(self, fetch: Fetch) -> Fetch:
        """Fetches that differ only in how they get to their rows supply the same facts."""
        return self._first_of_kind.setdefault(fetch.result, fetch)

    def _provision(self, fetch: Fetch, fact: Fact) -> Provision | None:
        """How the fetch supplies the fact, or one that is as good."""
        return next(filter(None, (provision(fetch, same) for same in self._equivalents(fact))), None)

    def _to(self, fact: Fact) -> list[AccessPath]:
        """The paths to a fact whose own needs can be met, the cheapest first."""
        paths = [path for path in self.candidates(fact) if all(map(self.reachable, path.needs))]
        paths = [path for path in paths if not self.passes_over_key(path, paths)]
        return sorted(paths, key=lambda path: (path.cost, path.fetch is not None))

    def passes_over_key(self, path: AccessPath, others: Iterable[AccessPath]) -> bool:
        """Whether it crosses the partitions of a collection whose key is at hand, for too small a gain.

        In a table that is small today that can cost a little less, but only until its first split.
        """
        if not path.fetch or path.fetch.partition:
            return False
        for other in others:
            if not (
                other.fetch and other.fetch.partition and other.fetch.collection is path.fetch.collection
            ):
                continue
            if all(need in path.needs or self.is_input(need) for need in other.needs):
                asks_each_bucket = any(address.spreads for address in other.fetch.partition)
                is_one_read = other.fetch.access == "point" and not (other.fetch.outer or asks_each_bucket)
                if is_one_read or other.cost <= self.cost(Query((path.fetch,)), splits=1):
                    return True
        return False

    def _candidates(self, fact: Fact) -> list[AccessPath]:
        if fact.about is Aspect.TOTALS:
            return self._to_totals()
        facts = [same for same in self._equivalents(fact) if not _repeats_links(same.records)]
        # A row of any set along the chain may hold the fact, in a nest or as a copy.
        sets = dict.fromkeys(step for same in facts for step in same.records.chain if not step.new)
        candidates = [path for records in sets for path in self._fetching(records)]
        paths = [path for path in candidates if path.fetch and self.provision(path.fetch, fact)]
        paths += [path for same in facts for path in self._derivations(same)]
        return [path for path in paths if fact not in path.needs]

    def _to_totals(self) -> list[AccessPath]:
        paths = [AccessPath(tuple(dict.fromkeys(for_records(self._root, self._pattern.shape))))]
        for collection in self._with_rows_of(self._root.entity):
            paths += self._served(fetches_of_totals(self._pattern, self._root, collection, self._rules))
        return paths

    def _fetches_of(self, records: RecordSet) -> list[AccessPath]:
        paths: list[AccessPath] = []
        for collection, place in self._homes(records.entity):
            if not collection.slot and holds_all(place, records):
                paths += self._served(fetches_for(records, collection, place, self._rules))
        for collection in self._with_rows_of(records.entity):
            if collection.grouping or collection.slot or not collection.is_complete:
                paths += self._served(reshaped_fetches(records, collection, self._rules))
        return paths

    def _served(self, fetches: Iterable[Fetch]) -> Iterator[AccessPath]:
        for fetch in fetches:
            narrowed = self._rules.narrow(fetch)
            if isinstance(narrowed, Refusal):
                self.refusals.append(narrowed)
            else:
                yield AccessPath(self._needs(narrowed), narrowed, self.cost)

    def _needs(self, fetch: Fetch) -> tuple[Fact, ...]:
        """The facts that the request's values come from."""
        needs = self._own_values(fetch.records.selection) if fetch.finds else []
        if fetch.outer:
            operands = [*(each.operand for each in fetch.predicates), *(a.equal for a in fetch.partition)]
            operands = [each.value if isinstance(each, Floor) else each for each in operands]
            if fetch.total:
                operands += fetch.total.parent
            needs += values_of(fetch.outer, [each.path for each in operands if isinstance(each, Each)])
        return tuple(dict.fromkeys(needs))

    def _own_values(self, selection: Selection) -> list[Fact]:
        """The values of the pattern's own record that conditions compare with, such as `$start_date`."""
        paths = [c.value.path for c in selection.conditions if isinstance(c.value, Own)]
        return list(values_of(self._root, paths)) if paths else []

    def _derivations(self, fact: Fact) -> Iterator[AccessPath]:
        """The paths to a fact that no column holds: a filter, a snapshot, or a count or sum of children."""
        records, about = fact
        if about is Aspect.MEMBERS:
            for wider in self._supersets(records):
                # A set that was found through a way back comes with the children that show it.
                shown = (
                    wider in records.through_parents
                    or wider.selection.conditions == records.selection.conditions
                )
                to_filter = values_of(
                    wider, [p for p in records.selection.paths if not (p.way_back and shown)]
                )
                yield AccessPath((*to_filter, *self._own_values(records.selection)))
        if about in records.entity.identity and records.selection.order and not records.new:
            # A lookup table may lack what the set is ordered by, and still give the keys for a join.
            unordered = records.reselected(Selection(records.selection.conditions))
            yield AccessPath(tuple(values_of(unordered, [local(records.entity, str(about))])))
        if isinstance(about, str) and about in records.entity.computed:
            yield AccessPath(tuple(values_of(records, stored_behind(local(records.entity, about)))))
        if not isinstance(about, str) or about not in records.entity.fields:
            return
        source = records.entity.fields[about].source
        if records.new and isinstance(source, Snapshot):
            yield AccessPath(tuple(values_of(records, [source.path])))
        if about in records.entity.aggregates:
            aggregate = records.entity.aggregates[about]
            summed = [local(aggregate.link.target, aggregate.attribute)] if aggregate.attribute else []
            yield AccessPath(tuple(values_of(records.to(aggregate.link), summed)))
            for collection, place in self._homes(aggregate.link.target):
                if not (place or records.new or collection.slot):
                    yield from self._served(totals_for(records, about, collection, self._rules))

    def _supersets(self, records: RecordSet) -> list[RecordSet]:
        """Wider sets that may be easier to fetch, and that the client can filter, sort and cut."""
        conditions = records.selection.conditions
        selections = [Selection(conditions), EVERYTHING]
        selections.append(Selection(tuple(each for each in conditions if each.operator != "any")))
        for home in self._homes(records.entity):  # with just the conditions that it can test
            selections.append(Selection(tuple(c for c in conditions if locate_test(*home, c.path))))
        for collection in self._concerning(records.entity):  # a capped list that is long enough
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
            all(self._explore(n, seen) for n in path.needs) for path in self.candidates(fact)
        ):
            self._reachable[fact] = True
        return self._reachable.get(fact, False)


def _repeats_links(records: RecordSet) -> bool:
    links = [step.link for step in records.chain]
    return any(links.count(link) > _MOST_REPEATS for link in links)
