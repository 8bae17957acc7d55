"""What the caller knows before any request is made. All else has to be read, and paid for."""

from collections.abc import Iterator

from harness.plan.record_sets import Aspect, Fact, RecordSet, equivalents, value_of
from harness.study.fields import Aggregate, Snapshot
from harness.study.patterns import Change, Pattern
from harness.study.shapes import Given, Selection, Shape


class PatternInputs:
    def __init__(self, pattern: Pattern) -> None:
        self.pattern = pattern
        self.root = RecordSet(pattern.entity, pattern.selection, new=pattern.kind == "create")
        self.changed = tuple(self._node(change) for change in pattern.changes)
        self.created = tuple(_nodes(self.root, pattern.shape)) if self.root.new else ()
        pairs = zip(pattern.changes, self.changed, strict=True)
        self._held = {step for change, record_set in pairs if change.held for step in record_set.chain[1:]}
        self._of_ancestors = {value_of(self.root, path) for path in pattern.by if self.root.new}
        roots = dict.fromkeys(alias.chain[0] for alias in self.root.aliases)
        self.seeds = {root: self._trusted(root) for root in roots if root.pinned}

    def _node(self, change: Change) -> RecordSet:
        record_set = self.root.along(change.links)
        return record_set.within(Selection(change.conditions)) if change.conditions else record_set

    def _trusted(self, root: RecordSet) -> dict[str, Given]:
        """A read's other conditions are questions, not knowledge: the field may have changed since."""
        return {
            attribute: given
            for attribute, given in root.given.items()
            if self.pattern.kind != "read" or attribute in root.entity.identity or "." in attribute
        }

    def knows(self, fact: Fact) -> bool:
        return any(same in self._of_ancestors or self._knows(*same) for same in equivalents(fact))

    def _knows(self, record_set: RecordSet, about: object) -> bool:
        if any(step.new and step not in self.created for step in record_set.chain):
            return True  # a new record has no children but those made with it
        if about is Aspect.MEMBERS:
            # A parent is listed by its child's attributes, unless it has conditions to meet.
            forward = (
                record_set.link is not None
                and not record_set.link.back
                and not record_set.selection.conditions
            )
            return forward or record_set.new or record_set.pinned or record_set in self._held
        if not isinstance(about, str):
            return False
        if record_set.new:
            own = record_set.entity.fields.get(about)
            return not (own and isinstance(own.source, Snapshot | Aggregate))
        if record_set in self._held and record_set.link:
            return about in record_set.entity.identity or about in record_set.link.leaves
        return about in self.seeds.get(record_set, ())


def given_value(fact: Fact) -> Given | None:
    """The caller's value, if all the node's records share it."""
    found = (record_set.given.get(about) for record_set, about in equivalents(fact) if isinstance(about, str))
    return next(filter(None, found), None)


def _nodes(record_set: RecordSet, shape: Shape) -> Iterator[RecordSet]:
    yield record_set
    for nest in shape.nests.values():
        yield from _nodes(record_set.to(nest.link), nest.shape)
