"""What the caller knows before any request is made. All else has to be read, and paid for."""

from collections.abc import Iterator

from harness.plan.nodes import Aspect, Fact, Node, equivalents, value_of
from harness.study.fields import Snapshot, Tally
from harness.study.patterns import Change, Pattern
from harness.study.shapes import Given, Shape, Window


class Caller:
    def __init__(self, pattern: Pattern) -> None:
        self.pattern = pattern
        self.root = Node(pattern.entity, pattern.window, new=pattern.kind == "create")
        self.changed = tuple(self._node(change) for change in pattern.changes)
        self.created = tuple(_nodes(self.root, pattern.shape)) if self.root.new else ()
        pairs = zip(pattern.changes, self.changed, strict=True)
        self._held = {step for change, node in pairs if change.held for step in node.chain[1:]}
        self._of_ancestors = {value_of(self.root, path) for path in pattern.by if self.root.new}
        roots = dict.fromkeys(alias.chain[0] for alias in self.root.aliases)
        self.seeds = {root: self._trusted(root) for root in roots if root.pinned}

    def _node(self, change: Change) -> Node:
        node = self.root.along(change.links)
        return node.within(Window(change.conditions)) if change.conditions else node

    def _trusted(self, root: Node) -> dict[str, Given]:
        """A read's other conditions are questions, not knowledge: the field may have changed since."""
        return {
            attribute: given
            for attribute, given in root.given.items()
            if self.pattern.kind != "read" or attribute in root.entity.identity or "." in attribute
        }

    def knows(self, fact: Fact) -> bool:
        return any(same in self._of_ancestors or self._knows(*same) for same in equivalents(fact))

    def _knows(self, node: Node, about: object) -> bool:
        if any(step.new and step not in self.created for step in node.chain):
            return True  # a new record has no children but those made with it
        if about is Aspect.MEMBERS:
            # A parent is listed by its child's attributes, unless it has conditions to meet.
            forward = node.link is not None and not node.link.back and not node.window.conditions
            return forward or node.new or node.pinned or node in self._held
        if not isinstance(about, str):
            return False
        if node.new:
            own = node.entity.fields.get(about)
            return not (own and isinstance(own.source, Snapshot | Tally))
        if node in self._held and node.link:
            return about in node.entity.identity or about in node.link.leaves
        return about in self.seeds.get(node, ())


def given_value(fact: Fact) -> Given | None:
    """The caller's value, if all the node's records share it."""
    found = (node.given.get(about) for node, about in equivalents(fact) if isinstance(about, str))
    return next(filter(None, found), None)


def _nodes(node: Node, shape: Shape) -> Iterator[Node]:
    yield node
    for nest in shape.nests.values():
        yield from _nodes(node.to(nest.link), nest.shape)
