"""How many records and rows each step of one pattern's plan reaches, in one operation.

>>> from harness.estimate.estimator import TODAY, estimator_of
>>> from harness.plan.inputs import PatternInputs
>>> book = hotels.patterns["book"]
>>> [nights] = PatternInputs(book).changed
>>> round(StepCardinality(book, estimator_of(hotels).at(TODAY)).members(nights).mean)  # stays of 1 to 7 days
4
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from math import prod
from typing import Literal

import numpy as np

from harness.data.rounds import subject
from harness.estimate.cardinality import Cardinality, Viewpoint
from harness.estimate.chosen_families import ChosenFamilies
from harness.estimate.constraints import Constraint, listed_count, matches_of, range_match
from harness.estimate.counts import stated_sizes
from harness.estimate.distribution import ONE, ZERO, Distribution, Floats
from harness.estimate.family_cases import FamilyCases, cut_of
from harness.estimate.matches import Match, Matches, beyond, identifies, key_matches
from harness.estimate.rows import RowCounts
from harness.plan.places import Place, seen_from, shape_at, way_up
from harness.plan.record_sets import EVERYTHING, RecordSet, local
from harness.plan.steps import Address, Each, Fetch, Floor, Listed, Operand, Predicate
from harness.study.entities import Entity, Fanout, Link, Path
from harness.study.patterns import Pattern
from harness.study.shapes import Condition


class StepCardinality:
    def __init__(self, pattern: Pattern, cardinality: Cardinality, misses: bool = False) -> None:
        """With `misses`, it is for those of a read's operations whose key no record has."""
        self.misses = misses
        self.pattern = pattern
        self.cardinality = cardinality
        self.subject = subject(pattern)[0]  # the entity that an operation picks, or creates
        self.members = cache(self._members)
        self.viewpoint = cache(self._viewpoint)
        self.groups = cache(self._groups)
        self._chosen = ChosenFamilies(self)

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
        # A read of a parent's children has come down from that parent, and may go up by their other refs.
        descended = pattern.entity is not picked
        for step in record_set.shortest.chain:
            if step.link and not step.link.back and descended and step.entity is not picked:
                through[step.link] = "any"
            descended |= bool(step.link and step.link.back)
        last = record_set.shortest
        came_down = self._self_ref_above(last)
        if came_down:  # The parent is an ordinary record, unless the step before went up to it.
            through.pop(came_down, None)
            if last.parent and last.parent.link is came_down:
                through[came_down] = "any"
        climbed = last.link if last.link and last.link is last.entity.refs.get(last.link.name) else None
        sources = {picked, *(ref.target for ref in _refs_above(picked))}
        if record_set.new:
            sources.discard(picked)
        born = frozenset(self._born.items() if record_set.new else ())
        return Viewpoint(
            through=frozenset(through.items()),
            sources=frozenset(sources),
            childless=self._childless(record_set),
            climbed=climbed,
            born=born,
            families=frozenset(self._chosen.up_to(last, through).items()),
            newest=picked if pattern.pick == "newest" and pattern.kind != "create" else None,
        )

    def row_viewpoint(self, fetch: Fetch) -> Viewpoint:
        """That of the rows which a fetch brings. They are chosen by a limit only if it has been applied."""
        records = fetch.records
        if fetch.finds and not fetch.limit:
            records = _unlimited(records)
        rows = records.along(way_up(fetch.place)).shortest
        viewpoint = self.viewpoint(rows)
        families = self._chosen.with_own(rows, dict(viewpoint.families))
        return viewpoint._replace(families=frozenset(families.items()))

    @property
    def _born(self) -> dict[Link, Fanout]:
        nests = (nest for _, shape in self.pattern.shape.places() for nest in shape.nests.values())
        return {nest.link: nest.each for nest in nests if nest.each}

    def _self_ref_above(self, record_set: RecordSet) -> Link | None:
        """The self ref that the records were reached down, by a link or by a read of a parent's children."""
        link, by = record_set.link, self.pattern.by
        if link:
            return link.inverse if link.back and link.source is link.target else None
        if not by or subject(self.pattern)[1][0] == by[0]:
            return None
        refs = (ref for ref in record_set.entity.refs.values() if ref.target is ref.source)
        return next((ref for ref in refs if by[0].beyond(ref)), None)

    def _childless(self, record_set: RecordSet) -> frozenset[Link]:
        """A new record has only the children that are created along with it."""
        shapes = [shape for _, shape in self.pattern.shape.places()] if record_set.new else []
        along = {nest.link for shape in shapes for nest in shape.nests.values()}
        return frozenset(link for shape in shapes for link in shape.entity.backs.values()) - along

    def _members(self, record_set: RecordSet) -> Distribution:
        """The distinct records of a set, in one operation."""
        if record_set.shortest is not record_set:
            return self.members(record_set.shortest)
        if self.misses:
            return ZERO
        selection = record_set.selection
        tests = self._selection(selection.conditions)
        lists = Distribution(
            prod(listed_count(self.pattern, c.value) for c in selection.conditions if c.operator == "any")
        )
        if not (record_set.parent and record_set.link):
            if record_set.new or self.pattern.kind != "read":
                return ONE
            found = lists.sum_of(self.cardinality.group(record_set.entity, tests, self.viewpoint(record_set)))
            return found.capped(selection.limit).map(lambda counts: np.maximum(counts - selection.skip, 0))
        if not record_set.link.back:
            return self.groups(record_set.parent, _leaves(record_set.link)) * (1 - record_set.link.optional)
        if record_set.new and record_set.link in self._born:
            each = stated_sizes(self._born[record_set.link])
        elif record_set.new:  # None of a new record's children has expired yet.
            each = self.cardinality.without_ttls.family(record_set.link)
        else:
            each = self.cardinality.group(
                record_set.entity, tests | _leaves(record_set.link.inverse), self.viewpoint(record_set)
            )
            each = (
                each
                if record_set.link.many
                else self.cardinality.family(record_set.link, self.viewpoint(record_set))
            )
        found = self.members(record_set.parent).sum_of(lists.sum_of(each).capped(selection.limit))
        found = self._newly_aged(record_set.entity, tests, found)
        if record_set.new:
            return found
        return found.capped(max(self.cardinality.without_ttls.records(record_set.entity), 1))

    def _newly_aged(self, entity: Entity, matches: Matches, old: Distribution) -> Distribution:
        """A purge that never stops finds only what has aged since the last one, as much as is created."""
        if not any(match.kind == "older" for match in matches):
            return old
        patterns = self.cardinality.counts.study.patterns.values()
        created = sum(each.rate for each in patterns if each.kind == "create" and each.entity is entity)
        deletes = any(change.kind == "delete" for change in self.pattern.changes)
        if not (created and deletes and self.cardinality.counts.moment.production):
            return old
        return old * min(created / self.pattern.rate / (old.mean or 1), 1)

    def _groups(self, record_set: RecordSet, matches: Matches) -> Distribution:
        """How many groups the set's records fall into, such as their partitions or their parents.

        A group that each of n records takes with the chance p is filled with the chance 1 - (1 - p)^n.
        """
        members, shared = self.members(record_set), self.shared(record_set.shortest)
        entity, cardinality = record_set.entity, self.cardinality
        if identifies(entity, matches | shared):
            return members
        choices = max(cardinality.choices(entity, matches, shared), 1)
        if choices == 1:
            return members.capped(1)
        owner = entity.owner
        if owner and matches == _leaves(owner) and self._chosen.goes_by_sequence(record_set.shortest, owner):
            return self._chosen.cases(record_set.shortest, owner).parents_of(members)
        choices = 1 + (choices - 1) * self._share_before_limit(record_set.shortest, matches)
        fixed = {match.path for match in shared if match.equal}
        free = frozenset(each for each in matches if each.path not in fixed)
        uneven = cardinality.as_picked.unevenness(entity, free)
        missed = np.log1p(-np.minimum(uneven.values / choices, 1 - 1e-12))
        return members.map(lambda n: np.minimum(n, choices * -np.expm1(np.outer(n, missed)) @ uneven.weights))

    def _share_before_limit(self, record_set: RecordSet, matches: Matches) -> float:
        """An order by a value of the groups, such as a parent's name, fills its limit from the first few."""
        selection, entity = record_set.selection, record_set.entity
        if not (selection.limit and selection.order):
            return 1
        first, tests = frozenset({Match(selection.order[0].path)}), self.tests(record_set)
        if self.cardinality.choices(entity, first, tests | matches) > 1:
            return 1
        share = self.members(record_set).mean / (self.members(_unlimited(record_set)).mean or 1)
        # Groups that tie for the first value are all within reach.
        return max(share, 1 / max(self.cardinality.choices(entity, first, tests), 1))

    def shared(self, record_set: RecordSet) -> Matches:
        """What all of a set's records have in common."""
        if self.members(record_set).values[-1] <= 1:
            return frozenset(
                Match(local(record_set.entity, attribute)) for attribute in record_set.entity.identity
            )
        return self.tests(record_set)

    def tests(self, record_set: RecordSet) -> Matches:
        """The same before any limit."""
        own = self._selection(each for each in record_set.selection.conditions if each.operator != "any")
        if not (record_set.parent and record_set.link):
            return own
        above = self.shared(record_set.parent)
        if not record_set.link.back:
            return beyond(above, record_set.link)
        ref = record_set.link.inverse
        return own | {
            m._replace(path=Path.of(record_set.entity, (ref, *m.path.refs), m.path.attribute)) for m in above
        }

    def keys(self, fetch: Fetch, operands: Iterable[Operand | None]) -> Distribution:
        """How many different values a join's operands take together."""
        operands = [each.value if isinstance(each, Floor) else each for each in operands]
        paths = frozenset(Match(operand.path) for operand in operands if isinstance(operand, Each))
        listed = prod(listed_count(self.pattern, each) for each in set(operands) if isinstance(each, Listed))
        return (self.groups(fetch.outer, paths) if fetch.outer and paths else ONE) * listed

    def matches(self, fetch: Fetch, predicates: Iterable[Predicate]) -> Matches:
        """What the rows under one key have in common, in the buckets and shards that are asked."""
        matches = self._matches(self._constraints(fetch, predicates))
        fixed = {match.path for match in matches if match.equal}
        # A value names its bucket or shard. Until the value is itself tested, the others there pass too.
        named = [each.part for each in fetch.partition if each.equal and each.part.path not in fixed]
        return matches | key_matches(named)

    def rows(self, fetch: Fetch, predicates: Iterable[Predicate], stored: Cardinality) -> Distribution:
        """The rows under one key that pass the predicates, before any limit. `stored` is the collection's."""
        collection, viewpoint, predicates = fetch.collection, self.viewpoint(fetch.records), list(predicates)
        tests = self._constraints(fetch, predicates)
        if self.misses:
            return ZERO
        matches = self.matches(fetch, predicates)
        rows = stored.group(collection.entity, matches, viewpoint)
        rows = self._newly_aged(collection.entity, matches, rows)
        if collection.grouping or collection.keep:
            span = self.pattern.span
            straddles = bool(span and not span.align and any(each.path == span.path for each in matches))
            return RowCounts(collection, stored).among(rows, matches, straddles)
        if collection.slot:
            return rows * collection.slots
        nested: dict[Place, list[Constraint]] = {}
        for predicate in filter(_is_in_list, predicates):
            path = predicate.nests[-1].shape.columns[predicate.column]
            nested.setdefault(predicate.nests, []).append((path, predicate.operator, predicate.operand))
        for place, theirs in nested.items():
            if all(nest.link.back for nest in place):
                theirs += [(seen_from(place, path), operator, source) for path, operator, source in tests]
            holding = _rows_holding(rows.mean, place, self._matches(theirs), stored, viewpoint)
            rows = min(rows, holding, key=lambda each: each.mean)
        return rows

    def _constraints(self, fetch: Fetch, predicates: Iterable[Predicate]) -> list[Constraint]:
        collection = fetch.collection
        tests: list[Constraint] = [
            (address.part.path, "=", address.equal)
            for address in fetch.partition
            if address.part.path and address.equal and not address.part.compute
        ]
        for predicate in predicates:
            if not _is_in_list(predicate):
                path = shape_at(collection, predicate.nests).columns[predicate.column]
                links = (*(nest.link for nest in predicate.nests), *path.refs)
                whole_path = Path.of(collection.entity, links, path.attribute)
                tests.append((whole_path, predicate.operator, predicate.operand))
        return tests

    def _selection(self, conditions: Iterable[Condition]) -> Matches:
        return self._matches([(c.path, c.operator, c.value) for c in conditions])

    def _matches(self, tests: list[Constraint]) -> Matches:
        return matches_of(self.pattern, tests)

    def range(self, address: Address) -> Match | None:
        """The range that says which of the buckets are asked, if there is one."""
        bounds = ((">=", address.low), ("<=" if address.closed else "<", address.high))
        ends = {operator: end for operator, end in bounds if end}
        return range_match(self.pattern, address.part.path, ends) if ends and address.part.path else None


def _rows_holding(
    rows: float, place: Place, tests: Matches, stored: Cardinality, viewpoint: Viewpoint
) -> Distribution:
    """How many of these rows have a record at that place which passes the tests."""
    link = place[-1].link
    members = stored.group(link.target, tests, viewpoint)
    is_own_list = len(place) == 1 and link.source is not link.target
    if not (is_own_list and rows > 1 and stored.family(link).deviation):
        return members.map(partial(_holding, rows=rows))
    # Long lists take many of the records, which leaves fewer for the other rows.
    cut = cut_of(link.inverse, tests, EVERYTHING)
    return FamilyCases.of_group(stored, link.inverse, tests, cut, viewpoint).parents_of(members).capped(rows)


def _holding(members: Floats, rows: float) -> Floats:
    """How many of these rows hold at least one of that many members."""
    if rows <= 1:
        return np.minimum(members, rows)
    filled: Floats = rows * -np.expm1(members * np.log1p(-1 / rows))
    return np.minimum(members, filled)


def _is_in_list(predicate: Predicate) -> bool:
    return any(nest.link.back for nest in predicate.nests)


def _unlimited(records: RecordSet) -> RecordSet:
    return records.reselected(replace(records.selection, limit=None, skip=0))


def _leaves(ref: Link) -> Matches:
    return frozenset(Match(local(ref.source, leaf)) for leaf in ref.leaves)


def _refs_above(entity: Entity) -> Iterator[Link]:
    for ref in entity.refs.values():
        yield ref
        if ref.target is not entity:
            yield from _refs_above(ref.target)
