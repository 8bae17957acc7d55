"""Pass 1: the facts that the caller holds before any request. All others have to be read, and paid for.

>>> inputs = PatternInputs(hotels.patterns["book"])
>>> inputs.knows(Fact(inputs.root, "start_date"))  # the caller makes up the new reservation
True
>>> [nights] = inputs.changed
>>> inputs.knows(Fact(nights, Aspect.MEMBERS))  # but does not know which nights of the room are stored
False
"""

from collections.abc import Iterator

from harness.plan.facts import Aspect, Fact, equivalents, value_of
from harness.plan.record_sets import RecordSet, local
from harness.study.entities import Entity
from harness.study.patterns import Change, Pattern
from harness.study.shapes import Condition, Given, Selection, Shape


class PatternInputs:
    def __init__(self, pattern: Pattern) -> None:
        self.pattern = pattern
        self.root = RecordSet(pattern.entity, pattern.selection, new=pattern.kind == "create")
        self.created = tuple(_sets_in(self.root, pattern.shape)) if self.root.new else ()
        self.changed = tuple(self._target(change) for change in pattern.changes)
        # The records that the caller names by their keys, with all the attributes that it holds of each.
        roots = dict.fromkeys(alias.chain[0] for alias in self.root.aliases)
        self.new_parents = {
            each.ref: self._with_values(each.ref.target, {a: each.given(a) for a in each.ref.target.identity})
            for change in pattern.changes
            for each in change.relinks
            if not each.clears
        }
        self.existing: RecordSet | None = None  # the record that a create must not find
        if self.root.new and (pattern.guard or pattern.upsert):
            unique = pattern.guard.absent if pattern.guard else pattern.entity.identity
            self.existing = self._with_values(pattern.entity, {a: Given(f"new {a}") for a in unique})
        roots |= dict.fromkeys(filter(None, [*self.new_parents.values(), self.existing]))
        self.named = {root: self._trusted(root) for root in roots if root.by_key}
        # The children whose keys come with the operation, as a form that edits a customer has the addresses.
        self._held: set[RecordSet] = set()
        for change, records in zip(pattern.changes, self.changed, strict=True):
            if change.held:
                self._held.update(records.chain[1:])
        # For a create, `by` lists values of the new record's ancestors.
        self._of_ancestors = {value_of(self.root, path) for path in pattern.by if self.root.new}

    def _with_values(self, entity: Entity, values: dict[str, Given]) -> RecordSet:
        tests = [Condition(local(entity, attribute), "=", given) for attribute, given in values.items()]
        return self.root.other_root(entity, Selection(tuple(tests)))

    def _target(self, change: Change) -> RecordSet:
        records = self.root.along(change.links)
        return records.reselected(Selection(change.conditions)) if change.conditions else records

    def _trusted(self, root: RecordSet) -> dict[str, Given]:
        """A read's conditions beyond keys are filters, and the record may no longer pass them."""
        return {
            attribute: given
            for attribute, given in root.given.items()
            if self.pattern.kind != "read"
            or attribute in root.entity.identity
            or _is_lasting_ref(root, attribute)
        }

    def knows(self, fact: Fact) -> bool:
        return any(same in self._of_ancestors or self._knows_directly(same) for same in equivalents(fact))

    def _knows_directly(self, fact: Fact) -> bool:
        records, about = fact
        if any(step.new and step not in self.created for step in records.chain):
            return True  # The set is empty: a new record has no children but those that are made with it.
        if about is Aspect.MEMBERS:
            # A child's ref names its parent, so nothing is left to find unless the parent has conditions.
            is_parent = records.link is not None and not records.link.back
            unfiltered_parent = is_parent and not records.selection.conditions
            return unfiltered_parent or records.new or records.by_key or records in self._held
        if not isinstance(about, str):
            return False
        if records.new:
            field = records.entity.fields.get(about)
            is_derived = field and field.is_derived
            return not (is_derived or about in records.entity.computed)
        if records in self._held and records.link:
            return about in records.entity.identity or about in records.link.leaves
        return about in self.named.get(records, ())


def _is_lasting_ref(root: RecordSet, attribute: str) -> bool:
    links = local(root.entity, attribute).links
    return bool(links) and not links[0].changes


def given_value(fact: Fact) -> Given | None:
    """The caller's value for a fact, if all the records of its set share it."""
    for records, about in equivalents(fact):
        if isinstance(about, str) and about in records.given:
            return records.given[about]
    return None


def _sets_in(records: RecordSet, shape: Shape) -> Iterator[RecordSet]:
    yield records
    for nest in shape.nests.values():
        yield from _sets_in(records.to(nest.link), nest.shape)
