"""The ways to learn a fact: by a fetch, or by working it out from other facts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from harness.plan.estimates import Estimates
from harness.plan.fetches import fetches_for, tells, totals_for
from harness.plan.inputs import PatternInputs
from harness.plan.places import homes, locate
from harness.plan.record_sets import (
    EVERYTHING,
    Aspect,
    Fact,
    RecordSet,
    equivalents,
    local,
    selection_covers,
    values_of,
)
from harness.plan.rules import Rules
from harness.plan.steps import Each, Fetch
from harness.study.fields import Snapshot
from harness.study.layouts import Collection
from harness.study.shapes import Own, Selection

# A key that follows a ref to its own entity could lead on without end.
_LONGEST_DETOUR = 3
# In point reads, near what Cosmos DB charges.
_ROW_COST = 0.03
_KILOBYTE_COST = 0.03
_EXAMINING = 0.25  # the share of those that is paid for a row which is not returned


@dataclass(frozen=True, eq=False)
class AccessPath:
    needs: tuple[Fact, ...]
    fetch: Fetch | None = None
    cost: float = 0.0


class AccessPaths:
    """All that one pattern could do under one layout. Each answer is worked out once."""

    def __init__(self, inputs: PatternInputs, collections: list[Collection], rules: Rules) -> None:
        self.inputs = inputs
        self._collections = collections
        self._rules = rules
        self._estimates = Estimates(production=True, span=inputs.pattern.span)
        self._reachable: dict[Fact, bool] = {}
        self.held = cache(inputs.knows)
        self.to = cache(self._to)
        self.column = cache(self._column)
        self._equivalents = cache(equivalents)
        self._at = cache(self._fetches_at)

    def _column(self, fetch: Fetch, fact: Fact) -> str | None:
        told = (tells(fetch, same) for same in self._equivalents(fact))
        return next((column for column in told if column is not None), None)

    def _to(self, fact: Fact) -> list[AccessPath]:
        """Cheapest first."""
        facts = [same for same in self._equivalents(fact) if not _wanders(same.record_set)]
        record_sets = dict.fromkeys(step for same in facts for step in same.record_set.chain if not step.new)
        ways = [way for record_set in record_sets for way in self._at(record_set)]
        ways = [way for way in ways if way.fetch and self.column(way.fetch, fact) is not None]
        ways += [way for same in facts for way in self._worked_out(same)]
        return sorted(
            (way for way in ways if fact not in way.needs), key=lambda way: (way.cost, bool(way.fetch))
        )

    def _fetches_at(self, record_set: RecordSet) -> list[AccessPath]:
        places = homes(self._collections, record_set.entity)
        return [self._way(f) for home in places for f in fetches_for(record_set, *home, self._rules)]

    def _way(self, fetch: Fetch) -> AccessPath:
        sources = [*(t.source for t in fetch.predicates), *(a.equal for a in fetch.partition)]
        sources += fetch.total.parent if fetch.total else ()
        needs = list(self._own_values(fetch.record_set.selection)) if fetch.finds else []
        if fetch.outer:
            needs += values_of(fetch.outer, [source.path for source in sources if isinstance(source, Each)])
        row_cost = _ROW_COST + _KILOBYTE_COST * self._estimates.kilobytes(fetch.collection.shape)
        cost = self._estimates.requests(fetch) * self._rules.request_costs[fetch.access]
        examined = self._estimates.rows(self._rules.examined(fetch))
        returned = 0 if fetch.total else self._estimates.rows(fetch)
        cost += (_EXAMINING * examined + (1 - _EXAMINING) * returned) * row_cost
        return AccessPath(tuple(dict.fromkeys(needs)), fetch, cost)

    def _own_values(self, selection: Selection) -> Iterator[Fact]:
        paths = [c.value.path for c in selection.conditions if isinstance(c.value, Own)]
        return values_of(self.inputs.root, paths) if paths else iter(())

    def _worked_out(self, fact: Fact) -> Iterator[AccessPath]:
        record_set, about = fact
        if about is Aspect.MEMBERS:
            for wider in self._wider(record_set):
                yield AccessPath(
                    (*values_of(wider, record_set.selection.paths), *self._own_values(record_set.selection))
                )
        if not isinstance(about, str) or about not in record_set.entity.fields:
            return
        source = record_set.entity.fields[about].source
        if record_set.new and isinstance(source, Snapshot):
            yield AccessPath(tuple(values_of(record_set, [source.path])))
        if aggregate := record_set.entity.aggregates.get(about):
            added = [local(aggregate.link.target, aggregate.attribute)] if aggregate.attribute else []
            yield AccessPath(tuple(values_of(record_set.to(aggregate.link), added)))
            for collection, place in homes(self._collections, aggregate.link.target):
                if not place and not record_set.new:
                    yield from map(self._way, totals_for(record_set, about, collection, self._rules))

    def _wider(self, record_set: RecordSet) -> list[RecordSet]:
        """Supersets of a node that may be easier to find, and that the client then filters."""
        conditions = record_set.selection.conditions
        selections = [Selection(conditions), EVERYTHING]
        for home in homes(self._collections, record_set.entity):
            selections.append(Selection(tuple(c for c in conditions if locate(*home, c.path))))
        for collection in self._collections:
            caps = [place[-1] for place, _ in collection.shape.places() if place]
            selections += [
                n.selection
                for n in caps
                if n.link is record_set.link and selection_covers(n.selection, record_set.selection)
            ]
        wider = dict.fromkeys([*record_set.through_parents, *map(record_set.within, selections)])
        return [other for other in wider if other is not record_set]

    def reachable(self, fact: Fact) -> bool:
        """Whether any chain of ways leads to the fact."""
        while fact not in self._reachable:
            # A fact may fail only because it leans on one still being explored; so go again while that helps.
            settled, seen = len(self._reachable), set[Fact]()
            if not self._explore(fact, seen) and len(self._reachable) == settled:
                self._reachable.update(dict.fromkeys(seen, False))
        return self._reachable[fact]

    def _explore(self, fact: Fact, seen: set[Fact]) -> bool:
        if fact in self._reachable or fact in seen:
            return self._reachable.get(fact, False)
        seen.add(fact)
        if self.held(fact) or any(all(self._explore(n, seen) for n in way.needs) for way in self.to(fact)):
            self._reachable[fact] = True
        return self._reachable.get(fact, False)


def _wanders(record_set: RecordSet) -> bool:
    links = [step.link for step in record_set.chain]
    return any(links.count(link) > _LONGEST_DETOUR for link in links)
