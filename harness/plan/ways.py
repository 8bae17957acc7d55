"""The ways to learn a fact: by a fetch, or by working it out from other facts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from harness.plan.caller import Caller
from harness.plan.estimates import Estimates
from harness.plan.fetches import fetches_for, tells, totals_for
from harness.plan.nodes import EVERYTHING, Aspect, Fact, Node, equivalents, local, values_of, window_covers
from harness.plan.places import homes, locate
from harness.plan.rules import Rules
from harness.plan.steps import Each, Fetch
from harness.study.fields import Snapshot
from harness.study.layouts import Collection
from harness.study.shapes import Own, Window

# A key that follows a ref to its own entity could lead on without end.
_LONGEST_DETOUR = 3
# In point reads, near what Cosmos DB charges.
_ROW_COST = 0.03
_KILOBYTE_COST = 0.03
_EXAMINING = 0.25  # the share of those that is paid for a row which is not returned


@dataclass(frozen=True, eq=False)
class Way:
    needs: tuple[Fact, ...]
    fetch: Fetch | None = None
    cost: float = 0.0


class Ways:
    """All that one pattern could do under one layout. Each answer is worked out once."""

    def __init__(self, caller: Caller, collections: list[Collection], rules: Rules) -> None:
        self.caller = caller
        self._collections = collections
        self._rules = rules
        self._estimates = Estimates(production=True, span=caller.pattern.span)
        self._reachable: dict[Fact, bool] = {}
        self.held = cache(caller.knows)
        self.to = cache(self._to)
        self.column = cache(self._column)
        self._equivalents = cache(equivalents)
        self._at = cache(self._fetches_at)

    def _column(self, fetch: Fetch, fact: Fact) -> str | None:
        told = (tells(fetch, same) for same in self._equivalents(fact))
        return next((column for column in told if column is not None), None)

    def _to(self, fact: Fact) -> list[Way]:
        """Cheapest first."""
        facts = [same for same in self._equivalents(fact) if not _wanders(same.node)]
        nodes = dict.fromkeys(step for same in facts for step in same.node.chain if not step.new)
        ways = [way for node in nodes for way in self._at(node)]
        ways = [way for way in ways if way.fetch and self.column(way.fetch, fact) is not None]
        ways += [way for same in facts for way in self._worked_out(same)]
        return sorted(
            (way for way in ways if fact not in way.needs), key=lambda way: (way.cost, bool(way.fetch))
        )

    def _fetches_at(self, node: Node) -> list[Way]:
        places = homes(self._collections, node.entity)
        return [self._way(f) for home in places for f in fetches_for(node, *home, self._rules)]

    def _way(self, fetch: Fetch) -> Way:
        sources = [*(t.source for t in fetch.terms), *(a.equal for a in fetch.partition)]
        sources += fetch.total.parent if fetch.total else ()
        needs = list(self._own_values(fetch.node.window)) if fetch.finds else []
        if fetch.driver:
            needs += values_of(fetch.driver, [source.path for source in sources if isinstance(source, Each)])
        row_cost = _ROW_COST + _KILOBYTE_COST * self._estimates.kilobytes(fetch.collection.shape)
        cost = self._estimates.requests(fetch) * self._rules.request_costs[fetch.access]
        examined = self._estimates.rows(self._rules.examined(fetch))
        returned = 0 if fetch.total else self._estimates.rows(fetch)
        cost += (_EXAMINING * examined + (1 - _EXAMINING) * returned) * row_cost
        return Way(tuple(dict.fromkeys(needs)), fetch, cost)

    def _own_values(self, window: Window) -> Iterator[Fact]:
        paths = [c.value.path for c in window.conditions if isinstance(c.value, Own)]
        return values_of(self.caller.root, paths) if paths else iter(())

    def _worked_out(self, fact: Fact) -> Iterator[Way]:
        node, about = fact
        if about is Aspect.MEMBERS:
            for wider in self._wider(node):
                yield Way((*values_of(wider, node.window.paths), *self._own_values(node.window)))
        if not isinstance(about, str) or about not in node.entity.fields:
            return
        source = node.entity.fields[about].source
        if node.new and isinstance(source, Snapshot):
            yield Way(tuple(values_of(node, [source.path])))
        if tally := node.entity.tallies.get(about):
            added = [local(tally.link.target, tally.attribute)] if tally.attribute else []
            yield Way(tuple(values_of(node.to(tally.link), added)))
            for collection, place in homes(self._collections, tally.link.target):
                if not place and not node.new:
                    yield from map(self._way, totals_for(node, about, collection, self._rules))

    def _wider(self, node: Node) -> list[Node]:
        """Supersets of a node that may be easier to find, and that the client then filters."""
        conditions = node.window.conditions
        windows = [Window(conditions), EVERYTHING]
        for home in homes(self._collections, node.entity):
            windows.append(Window(tuple(c for c in conditions if locate(*home, c.path))))
        for collection in self._collections:
            caps = [place[-1] for place, _ in collection.shape.places() if place]
            windows += [
                n.window for n in caps if n.link is node.link and window_covers(n.window, node.window)
            ]
        wider = dict.fromkeys([*node.through_parents, *map(node.within, windows)])
        return [other for other in wider if other is not node]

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


def _wanders(node: Node) -> bool:
    links = [step.link for step in node.chain]
    return any(links.count(link) > _LONGEST_DETOUR for link in links)
