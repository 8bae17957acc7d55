"""The families of the parents that a pattern's steps arrive at, where the way there has a say in their size.

>>> from harness.estimate.estimator import TODAY, estimator_of
>>> from harness.estimate.steps import StepCardinality
>>> today, address = estimator_of(customers).at(TODAY), customers.entities["address"]
>>> chosen = ChosenFamilies(StepCardinality(customers.patterns["get_customer"], today))
>>> round(chosen.cases(RecordSet(address), address.refs["customer"]).sizes.mean, 1)  # Each counts once.
2.5
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, partial
from itertools import pairwise
from typing import Protocol

from harness.estimate.cardinality import Cardinality, FamilySizes, Viewpoint
from harness.estimate.counts import Counts
from harness.estimate.distribution import Distribution
from harness.estimate.family_cases import Cut, FamilyCases, cut_of
from harness.estimate.matches import Matches, beyond, identifies
from harness.estimate.ranked_families import ranked_families
from harness.plan.record_sets import RecordSet
from harness.study.entities import Entity, Link
from harness.study.patterns import Pattern


class StepCounts(Protocol):
    """What `StepCardinality` knows of the steps so far."""

    pattern: Pattern
    cardinality: Cardinality
    subject: Entity
    misses: bool

    @property
    def members(self) -> Callable[[RecordSet], Distribution]: ...

    @property
    def viewpoint(self) -> Callable[[RecordSet], Viewpoint]: ...

    def shared(self, record_set: RecordSet) -> Matches: ...

    def tests(self, record_set: RecordSet) -> Matches: ...


class ChosenFamilies:
    """The sizes are worked out only if they are asked for, since most steps never go on to the children."""

    def __init__(self, steps: StepCounts) -> None:
        self._steps = steps
        self._cardinality = steps.cardinality
        self._ranked = cache(self._by_rank)
        self.cases = cache(self._cases)

    def up_to(self, last: RecordSet, through: Collection[Link]) -> dict[Link, FamilySizes]:
        """`through` has the refs whose parents are reached from a child."""
        found = {ref: sizes for step in last.chain for ref, sizes in self._around_picked(step)}
        for before, step in pairwise(last.chain):
            found = self.with_own(before, found)
            if step.link and step.link in through and self._has_choice(before, step.link):
                found[step.link] = cache(partial(self._reached, before, step.link))
        return found

    def with_own(self, record_set: RecordSet, reached: Mapping[Link, FamilySizes]) -> dict[Link, FamilySizes]:
        """Adds the set's own families to those that were `reached` on the way to it."""
        # A self ref leads to other records of the entity, whose own children are as many as anyone's.
        inherited = {ref: sizes for ref, sizes in reached.items() if ref.target is not ref.source}
        return inherited | self._ranked(record_set)

    def goes_by_sequence(self, record_set: RecordSet, ref: Link) -> bool:
        """Whether a test or an order on a sequence decides which of the parents are met."""
        cut = self._cut(record_set, ref)
        return self._is_one_group(record_set) and bool(cut.test or cut.order)

    def _is_one_group(self, record_set: RecordSet) -> bool:
        """Whether the set is what its selection leaves of all the records that have some values in common."""
        if record_set.new or self._steps.misses:
            return False
        if not (record_set.parent and record_set.link):
            return self._steps.pattern.kind == "read"
        return record_set.link.back and self._steps.members(record_set.parent).values[-1] <= 1

    def _around_picked(self, parents: RecordSet) -> Iterator[tuple[Link, FamilySizes]]:
        """Of the parents that a read lists, only one is the picked record's, and so tends to have many."""
        picked, conditions = self._steps.subject, parents.selection.conditions
        refs = [ref for ref in picked.refs.values() if ref.target is parents.entity is not picked]
        if not refs or self._steps.pattern.kind != "read" or any(each.path.way_back for each in conditions):
            return
        if self._is_one_group(parents):
            count = self._cardinality.group(parents.entity, self._steps.tests(parents)).biased().mean
            yield from ((ref, cache(partial(_with_one_picked, ref, count))) for ref in refs if count > 1)

    def _by_rank(self, record_set: RecordSet) -> dict[Link, FamilySizes]:
        """Those of the set's own records."""
        if not self._is_one_group(record_set):
            return {}
        tests, viewpoint = self._steps.tests(record_set), self._steps.viewpoint(record_set)
        entity, selection = record_set.entity, record_set.selection
        return dict(ranked_families(self._cardinality, entity, tests, selection, viewpoint))

    def _has_choice(self, children: RecordSet, ref: Link) -> bool:
        """Whether they are anything but one picked record, or the children of its parent."""
        if ref.target is ref.source or children.new:
            return False
        if identifies(ref.target, beyond(self._steps.tests(children), ref)):
            return False
        return self._steps.members(children).values[-1] > 1 or self.goes_by_sequence(children, ref)

    def _reached(self, children: RecordSet, ref: Link, stored: Counts) -> Distribution:
        """A collection's TTL may leave it only a part of each family."""
        share = stored.family(ref).mean / (self._cardinality.family(ref.inverse).mean or 1)
        return self.cases(children, ref).sizes * share

    def _cases(self, children: RecordSet, ref: Link) -> FamilyCases:
        steps, cardinality = self._steps, self._cardinality
        if not self._is_one_group(children):
            return FamilyCases(cardinality, ref, steps.shared(children), steps.members(children))
        cut = self._cut(children, ref)
        return FamilyCases.of_group(cardinality, ref, steps.tests(children), cut, steps.viewpoint(children))

    def _cut(self, children: RecordSet, ref: Link) -> Cut:
        return cut_of(ref, self._steps.tests(children), children.selection)


def _with_one_picked(ref: Link, parents: float, counts: Counts) -> Distribution:
    sizes = counts.family(ref)
    return Distribution(sizes.values, sizes.weights * (sizes.values / (sizes.mean or 1) + parents - 1))
