"""How many records and rows each step of one pattern's plan reaches."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Literal

import numpy as np

from harness.data.rounds import subject
from harness.forecast.census import Census, Match, Matches, Viewpoint, beyond, identifies
from harness.forecast.distribution import ONE, Distribution
from harness.plan.estimates import RANGE_SHARE
from harness.plan.nodes import Node, local
from harness.plan.places import seen_from, shape_at
from harness.plan.steps import Each, Fetch, Source, Term
from harness.study import fields
from harness.study.entities import Entity, Link, Path
from harness.study.patterns import Pattern
from harness.study.shapes import Condition, Constant, Own

_Test = tuple[Path, str, Source]


class Reach:
    def __init__(self, pattern: Pattern, census: Census) -> None:
        self._pattern = pattern
        self._census = census
        self.subject = subject(pattern)[0]  # the entity that an operation picks, or creates
        self.members = cache(self._members)
        self.viewpoint = cache(self._viewpoint)

    def _viewpoint(self, node: Node) -> Viewpoint:
        pattern, picked = self._pattern, self.subject
        through: dict[Link, Literal["any", "newest"]] = dict.fromkeys(_refs_above(picked), "any")
        if pattern.kind == "create":  # it picks the parents themselves
            for ref in picked.refs.values():
                if ref.pick == "uniform" or ref.each:
                    del through[ref]
        elif pattern.pick != "uniform":
            if pattern.pick == "newest" and picked.owner:
                through[picked.owner] = "newest"
            # The records that the traffic favours are the ones that children favour too.
            through |= {
                b.inverse: "any" for b in picked.backs.values() if b.pick == pattern.pick and not b.each
            }
        descended = False
        for step in node.shortest.chain:
            if step.link and not step.link.back and descended:
                through[step.link] = "any"
            descended |= bool(step.link and step.link.back)
        sources = {picked, *(ref.target for ref in _refs_above(picked))} - {picked if node.new else None}
        return Viewpoint(frozenset(through.items()), frozenset(sources), self._childless(node))

    def _childless(self, node: Node) -> frozenset[Link]:
        """A new record has only the children that are created along with it."""
        shapes = [shape for _, shape in self._pattern.shape.places()] if node.new else []
        along = {nest.link for shape in shapes for nest in shape.nests.values()}
        return frozenset(link for shape in shapes for link in shape.entity.backs.values()) - along

    def _members(self, node: Node) -> Distribution:
        """The distinct records of a node, in one operation."""
        if node.shortest is not node:
            return self.members(node.shortest)
        tests = self._window(node.window.conditions)
        if not (node.parent and node.link):
            if node.new or self._pattern.kind != "read":
                return ONE
            return self._census.group(node.entity, tests, self.viewpoint(node)).capped(node.window.limit)
        if not node.link.back:
            return self.groups(node.parent, _leaves(node.link))
        if node.new:
            each = self._census.family(node.link)
        else:
            each = self._census.group(node.entity, tests | _leaves(node.link.inverse), self.viewpoint(node))
            each = each if node.link.many else self._census.family(node.link, self.viewpoint(node))
        return self.members(node.parent).sum_of(each.capped(node.window.limit))

    def groups(self, node: Node, matches: Matches) -> Distribution:
        """How many groups the node's records fall into, such as their partitions or their parents."""
        members, shared = self.members(node), self._shared(node.shortest)
        if identifies(node.entity, matches | shared):
            return members
        missed = 1 - 1 / max(self._census.choices(node.entity, matches, shared), 1)
        if missed == 1:
            return members
        return members.map(lambda counts: np.minimum(counts, (1 - missed**counts) / (1 - missed)))

    def _shared(self, node: Node) -> Matches:
        """What all of a node's records have in common."""
        if self.members(node).values[-1] <= 1:
            return frozenset(Match(local(node.entity, attribute)) for attribute in node.entity.identity)
        own = self._window(node.window.conditions)
        if not (node.parent and node.link):
            return own
        above = self._shared(node.parent)
        if not node.link.back:
            return beyond(above, node.link)
        ref = node.link.inverse
        return own | {
            m._replace(path=Path.of(node.entity, (ref, *m.path.refs), m.path.attribute)) for m in above
        }

    def keys(self, fetch: Fetch) -> float:
        """How many different keys a fetch is made for."""
        if not fetch.driver:
            return 1
        sources = [*(address.equal for address in fetch.partition), *(term.source for term in fetch.terms)]
        paths = frozenset(Match(source.path) for source in sources if isinstance(source, Each))
        return self.groups(fetch.driver, paths).mean

    def rows(self, fetch: Fetch, terms: Iterable[Term]) -> Distribution:
        """The rows under one key that pass these terms, in all its buckets and shards, before any limit."""
        collection, viewpoint = fetch.collection, self.viewpoint(fetch.node)
        tests = [
            (a.part.path, "=", a.equal)
            for a in fetch.partition
            if a.part.path and a.equal and not a.part.compute
        ]
        nested: dict[tuple[object, ...], list[Term]] = {}
        for term in terms:
            path = shape_at(collection, term.nests).columns[term.column]
            if any(nest.link.back for nest in term.nests):
                nested.setdefault(term.nests, []).append(term)
            else:
                links = (*(nest.link for nest in term.nests), *path.refs)
                tests.append((Path.of(collection.entity, links, path.attribute), term.operator, term.source))
        found = [self._census.group(collection.entity, self._matches(tests), viewpoint)]
        for inner in nested.values():  # there are no more rows than members that pass
            place, shape = inner[0].nests, inner[0].nests[-1].shape
            theirs = [(shape.columns[term.column], term.operator, term.source) for term in inner]
            if all(nest.link.back for nest in place):
                theirs += [(seen_from(place, path), operator, source) for path, operator, source in tests]
            found.append(self._census.group(shape.entity, self._matches(theirs), viewpoint))
        return min(found, key=lambda rows: rows.mean)

    def _window(self, conditions: Iterable[Condition]) -> Matches:
        return self._matches([(c.path, c.operator, c.value) for c in conditions])

    def _matches(self, tests: list[_Test]) -> Matches:
        ends: dict[Path, list[Source]] = {}
        for path, operator, source in tests:
            if operator != "=":
                ends.setdefault(path, []).append(source)
        equal = [_equal(path, source) for path, operator, source in tests if operator == "="]
        return frozenset([*equal, *(self._range(path, sources) for path, sources in ends.items())])

    def _range(self, path: Path, ends: list[Source]) -> Match:
        if (span := self._pattern.span) and span.path.field is path.field:
            return Match(path, widths=(span.low, span.high))
        own = {end.path.attribute: end.path.field.source for end in ends if isinstance(end, Own)}
        for source in own.values():
            if isinstance(source, fields.After) and source.field in own:
                return Match(path, widths=(source.low, source.high))
        return Match(path, share=RANGE_SHARE)


def _equal(path: Path, value: Source) -> Match:
    source = path.field.source
    if isinstance(value, Constant) and isinstance(source, fields.OneOf):
        return Match(path, share=source.values.count(value.value) / len(source.values))
    return Match(path)


def _leaves(ref: Link) -> Matches:
    return frozenset(Match(local(ref.source, leaf)) for leaf in ref.leaves)


def _refs_above(entity: Entity) -> Iterator[Link]:
    for ref in entity.refs.values():
        yield ref
        if ref.target is not entity:
            yield from _refs_above(ref.target)
