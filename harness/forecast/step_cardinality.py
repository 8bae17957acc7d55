"""How many records and rows each step of one pattern's plan reaches, in one operation.

>>> from harness.plan.inputs import PatternInputs
>>> book = hotels.patterns["book"]
>>> [nights] = PatternInputs(book).changed
>>> round(StepCardinality(book, Cardinality(production=True)).members(nights).mean)  # stays of 1 to 7 days
4
"""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Literal

import numpy as np

from harness.data.rounds import subject
from harness.forecast.cardinality import Cardinality, Match, Matches, Viewpoint, beyond, identifies
from harness.forecast.distribution import ONE, Distribution
from harness.plan.estimates import RANGE_SHARE
from harness.plan.places import seen_from, shape_at
from harness.plan.record_sets import RecordSet, local
from harness.plan.steps import Each, Fetch, Operand, Predicate
from harness.study import fields
from harness.study.entities import Entity, Link, Path
from harness.study.patterns import Pattern
from harness.study.shapes import Condition, Constant, Own

_Constraint = tuple[Path, str, Operand]


class StepCardinality:
    def __init__(self, pattern: Pattern, cardinality: Cardinality) -> None:
        self.pattern = pattern
        self.cardinality = cardinality
        self.subject = subject(pattern)[0]  # the entity that an operation picks, or creates
        self.members = cache(self._members)
        self.viewpoint = cache(self._viewpoint)

    def _viewpoint(self, record_set: RecordSet) -> Viewpoint:
        """Which parents are reached through a child, and so in proportion to their children."""
        pattern, picked = self.pattern, self.subject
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
        for step in record_set.shortest.chain:
            if step.link and not step.link.back and descended:
                through[step.link] = "any"
            descended |= bool(step.link and step.link.back)
        sources = {picked, *(ref.target for ref in _refs_above(picked))}
        if record_set.new:
            sources.discard(picked)
        return Viewpoint(frozenset(through.items()), frozenset(sources), self._childless(record_set))

    def _childless(self, record_set: RecordSet) -> frozenset[Link]:
        """A new record has only the children that are created along with it."""
        shapes = [shape for _, shape in self.pattern.shape.places()] if record_set.new else []
        along = {nest.link for shape in shapes for nest in shape.nests.values()}
        return frozenset(link for shape in shapes for link in shape.entity.backs.values()) - along

    def _members(self, record_set: RecordSet) -> Distribution:
        """The distinct records of a set, in one operation."""
        if record_set.shortest is not record_set:
            return self.members(record_set.shortest)
        tests = self._selection(record_set.selection.conditions)
        if not (record_set.parent and record_set.link):
            if record_set.new or self.pattern.kind != "read":
                return ONE
            return self.cardinality.group(record_set.entity, tests, self.viewpoint(record_set)).capped(
                record_set.selection.limit
            )
        if not record_set.link.back:
            return self.groups(record_set.parent, _leaves(record_set.link))
        if record_set.new:
            each = self.cardinality.family(record_set.link)
        else:
            each = self.cardinality.group(
                record_set.entity, tests | _leaves(record_set.link.inverse), self.viewpoint(record_set)
            )
            each = (
                each
                if record_set.link.many
                else self.cardinality.family(record_set.link, self.viewpoint(record_set))
            )
        return self.members(record_set.parent).sum_of(each.capped(record_set.selection.limit))

    def groups(self, record_set: RecordSet, matches: Matches) -> Distribution:
        """How many groups the set's records fall into, such as their partitions or their parents.

        If n records each take one of g groups at random, they fill g x (1 - (1 - 1/g)^n) of them.
        """
        members, shared = self.members(record_set), self._shared(record_set.shortest)
        if identifies(record_set.entity, matches | shared):
            return members
        missed = 1 - 1 / max(self.cardinality.choices(record_set.entity, matches, shared), 1)
        if missed == 1:
            return members
        return members.map(lambda counts: np.minimum(counts, (1 - missed**counts) / (1 - missed)))

    def _shared(self, record_set: RecordSet) -> Matches:
        """What all of a set's records have in common."""
        if self.members(record_set).values[-1] <= 1:
            return frozenset(
                Match(local(record_set.entity, attribute)) for attribute in record_set.entity.identity
            )
        own = self._selection(record_set.selection.conditions)
        if not (record_set.parent and record_set.link):
            return own
        above = self._shared(record_set.parent)
        if not record_set.link.back:
            return beyond(above, record_set.link)
        ref = record_set.link.inverse
        return own | {
            m._replace(path=Path.of(record_set.entity, (ref, *m.path.refs), m.path.attribute)) for m in above
        }

    def keys(self, fetch: Fetch) -> float:
        """How many different keys a fetch is made for."""
        if not fetch.outer:
            return 1
        sources = [
            *(address.equal for address in fetch.partition),
            *(predicate.operand for predicate in fetch.predicates),
        ]
        paths = frozenset(Match(source.path) for source in sources if isinstance(source, Each))
        return self.groups(fetch.outer, paths).mean

    def rows(self, fetch: Fetch, predicates: Iterable[Predicate]) -> Distribution:
        """The rows under one key that pass these terms, in all its buckets and shards, before any limit."""
        collection, viewpoint = fetch.collection, self.viewpoint(fetch.records)
        tests = [
            (a.part.path, "=", a.equal)
            for a in fetch.partition
            if a.part.path and a.equal and not a.part.compute
        ]
        nested: dict[tuple[object, ...], list[Predicate]] = {}
        for predicate in predicates:
            path = shape_at(collection, predicate.nests).columns[predicate.column]
            if any(nest.link.back for nest in predicate.nests):
                nested.setdefault(predicate.nests, []).append(predicate)
            else:
                links = (*(nest.link for nest in predicate.nests), *path.refs)
                tests.append(
                    (Path.of(collection.entity, links, path.attribute), predicate.operator, predicate.operand)
                )
        found = [self.cardinality.group(collection.entity, self._matches(tests), viewpoint)]
        for inner in nested.values():  # there are no more rows than members that pass
            place, shape = inner[0].nests, inner[0].nests[-1].shape
            theirs = [
                (shape.columns[predicate.column], predicate.operator, predicate.operand)
                for predicate in inner
            ]
            if all(nest.link.back for nest in place):
                theirs += [(seen_from(place, path), operator, source) for path, operator, source in tests]
            found.append(self.cardinality.group(shape.entity, self._matches(theirs), viewpoint))
        return min(found, key=lambda rows: rows.mean)

    def _selection(self, conditions: Iterable[Condition]) -> Matches:
        return self._matches([(c.path, c.operator, c.value) for c in conditions])

    def _matches(self, tests: list[_Constraint]) -> Matches:
        ends: dict[Path, list[Operand]] = {}
        for path, operator, source in tests:
            if operator != "=":
                ends.setdefault(path, []).append(source)
        equal = [_equal(path, source) for path, operator, source in tests if operator == "="]
        return frozenset([*equal, *(self._range(path, sources) for path, sources in ends.items())])

    def _range(self, path: Path, ends: list[Operand]) -> Match:
        span = self.pattern.span
        if span and span.path.field is path.field:
            return Match(path, widths=(span.low, span.high))
        own = {end.path.attribute: end.path.field.source for end in ends if isinstance(end, Own)}
        for source in own.values():
            if isinstance(source, fields.After) and source.field in own:
                return Match(path, widths=(source.low, source.high))
        return Match(path, share=RANGE_SHARE)


def _equal(path: Path, value: Operand) -> Match:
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
