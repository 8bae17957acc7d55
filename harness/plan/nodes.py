"""What a planner reasons about: sets of records (nodes) and things to know about them (facts)."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from harness.study.entities import Entity, Link, Path
from harness.study.layouts import Collection
from harness.study.shapes import Condition, Given, Window

EVERYTHING = Window()


class Node:
    """The records in a window: of a whole entity (a root), or at the end of a link from another node.

    Nodes that are made from one root are shared, so equal nodes are the same object.
    """

    def __init__(
        self,
        entity: Entity,
        window: Window = EVERYTHING,
        *,
        new: bool = False,
        parent: Node | None = None,
        link: Link | None = None,
        family: dict[object, Node] | None = None,
    ) -> None:
        self.entity = entity
        self.window = window
        self.new = new  # the operation creates these records
        self.parent = parent
        self.link = link
        self.chain: tuple[Node, ...] = (*parent.chain, self) if parent else (self,)
        self._family: dict[object, Node] = {(entity, window): self} if family is None else family

    def to(self, link: Link, window: Window = EVERYTHING) -> Node:
        key = (self, link, window)
        if key not in self._family:
            new = self.new and link.back
            self._family[key] = Node(
                link.target, window, new=new, parent=self, link=link, family=self._family
            )
        return self._family[key]

    def along(self, links: Iterable[Link]) -> Node:
        node = self
        for link in links:
            node = node.to(link)
        return node

    def _root(self, entity: Entity, window: Window) -> Node:
        if (entity, window) not in self._family:
            self._family[entity, window] = Node(entity, window, family=self._family)
        return self._family[entity, window]

    def within(self, window: Window) -> Node:
        """The same place through another window."""
        return (
            self.parent.to(self.link, window)
            if self.parent and self.link
            else self._root(self.entity, window)
        )

    @cached_property
    def given(self) -> dict[str, Given]:
        """The attributes that all the records of a root share, with a value that the caller holds."""
        return {
            c.path.attribute: c.value
            for c in self.window.conditions
            if not self.parent and not c.path.refs and c.operator == "=" and isinstance(c.value, Given)
        }

    @cached_property
    def pinned(self) -> bool:
        """Whether this is one record whose key the caller holds."""
        return all(attribute in self.given for attribute in self.entity.identity)

    @cached_property
    def shortest(self) -> Node:
        """The same records, or more, without walking down a link only to come back up."""
        if not (self.parent and self.link):
            return self
        parent = self.parent.shortest
        returns = parent.link is self.link.inverse and not self.link.many and self.window == EVERYTHING
        return parent.parent if returns and parent.parent else parent.to(self.link, self.window)

    @cached_property
    def through_parents(self) -> tuple[Node, ...]:
        """A root seen from each parent that its conditions narrow.

        The orders with `customer.id = x` are the `orders` of the customer with `id = x`.
        """
        if self.parent:
            return ()
        nodes = []
        for ref in self.entity.refs.values():
            beyond = {c: c.path.beyond(ref) for c in self.window.conditions}
            theirs = tuple(Condition(path, c.operator, c.value) for c, path in beyond.items() if path)
            ours = replace(self.window, conditions=tuple(c for c, path in beyond.items() if not path))
            if theirs:
                nodes.append(self._root(ref.target, Window(theirs)).to(ref.inverse, ours))
        return tuple(nodes)

    @cached_property
    def aliases(self) -> tuple[Node, ...]:
        """Other ways to reach at least these records, this one first."""
        if self.parent and self.link:
            found = [parent.to(self.link, self.window) for parent in self.parent.aliases]
        else:
            found = [self, *(alias for node in self.through_parents for alias in node.aliases)]
        return tuple(dict.fromkeys([*found, *(node.shortest for node in found)]))

    def covers(self, other: Node) -> bool:
        """Whether this node holds all the records of one that is reached by the same links."""
        if self is other:
            return True
        if (self.entity, self.link, self.new) != (other.entity, other.link, other.new):
            return False
        above = self.parent.covers(other.parent) if self.parent and other.parent else True
        return above and window_covers(self.window, other.window)

    def __repr__(self) -> str:
        return f"{self.parent}.{self.link.name}" if self.link else self.entity.name


def window_covers(wide: Window, narrow: Window) -> bool:
    if wide.limit is None:
        return set(wide.conditions) <= set(narrow.conditions)
    same_ranking = set(wide.conditions) == set(narrow.conditions) and wide.order == narrow.order
    return same_ranking and narrow.limit is not None and narrow.limit <= wide.limit


class Aspect(Enum):
    MEMBERS = "which records there are"
    PRESENT = "that the record is stored"  # holding its key does not prove it


@dataclass(frozen=True)
class RowIn:
    """That the records were read from this collection and, if `whole`, that their rows are at hand."""

    collection: Collection
    whole: bool


class Fact(NamedTuple):
    """Something known of every record of a node: an attribute, mostly."""

    node: Node
    about: str | Aspect | RowIn


def value_of(node: Node, path: Path) -> Fact:
    """The fact for a path's value. A parent's identity is a fact about the child that points at it."""
    node, attribute = node.along(path.refs), path.attribute
    while node.parent and node.link and not node.link.back and attribute in node.entity.identity:
        attribute = f"{node.link.name}.{attribute}"
        node = node.parent
    return Fact(node, attribute)


def local(entity: Entity, attribute: str) -> Path:
    return Path(entity, (), attribute)


def from_ancestor(path: Path | None, node: Node, ancestor: Node) -> Path | None:
    """A path from a node as a path from a node above it, if it leads there."""
    for step in reversed(node.chain[len(ancestor.chain) :]):
        path = path.beyond(step.link.inverse) if path and step.link else None
    return path


def members_of(node: Node) -> Iterator[Fact]:
    """All that it takes to list the node's records."""
    for step in node.chain:
        if step.parent and step.link and not step.link.back:
            yield from (value_of(step.parent, local(step.parent.entity, leaf)) for leaf in step.link.leaves)
        if not step.link or step.link.back or step.window != EVERYTHING:
            yield Fact(step, Aspect.MEMBERS)


def values_of(node: Node, paths: Iterable[Path]) -> Iterator[Fact]:
    """All that it takes to have these values for each of the node's records."""
    yield from members_of(node)
    for path in paths:
        yield from members_of(node.along(path.refs))
        yield value_of(node, path)


def equivalents(fact: Fact) -> list[Fact]:
    """Facts that each imply this one, itself first."""
    node, about = fact
    if about is Aspect.MEMBERS:
        # Finding a superset does not say which of its records are in the window, so the last step must stay.
        if not (node.parent and node.link):
            return [fact]
        same = [parent.to(node.link, node.window) for parent in node.parent.aliases]
        return [Fact(alias, about) for alias in dict.fromkeys([*same, *(alias.shortest for alias in same)])]
    if not isinstance(about, str):
        return [Fact(alias, about) for alias in node.aliases]
    found = []
    for alias in node.aliases:
        found.append(value_of(alias, local(alias.entity, about)))
        # A child's pointer is its parent's key, but only a child found under the parent is known to be its.
        link = alias.link if alias.link in (node.link, node.shortest.link) else None
        if alias.parent and link and link.back and about in link.leaves:
            in_parent = local(alias.parent.entity, about.partition(".")[2])
            found.extend(equivalents(value_of(alias.parent, in_parent)))
    return list(dict.fromkeys(found))
