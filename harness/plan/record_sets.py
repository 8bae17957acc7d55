"""What a planner reasons about: sets of records (nodes) and things to know about them (facts)."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from harness.study.entities import Entity, Link, Path
from harness.study.layouts import Collection
from harness.study.shapes import Condition, Given, Selection

EVERYTHING = Selection()


class RecordSet:
    """The records in a window: of a whole entity (a root), or at the end of a link from another node.

    Nodes that are made from one root are shared, so equal nodes are the same object.
    """

    def __init__(
        self,
        entity: Entity,
        selection: Selection = EVERYTHING,
        *,
        new: bool = False,
        parent: RecordSet | None = None,
        link: Link | None = None,
        family: dict[object, RecordSet] | None = None,
    ) -> None:
        self.entity = entity
        self.selection = selection
        self.new = new  # the operation creates these records
        self.parent = parent
        self.link = link
        self.chain: tuple[RecordSet, ...] = (*parent.chain, self) if parent else (self,)
        self._family: dict[object, RecordSet] = {(entity, selection): self} if family is None else family

    def to(self, link: Link, selection: Selection = EVERYTHING) -> RecordSet:
        key = (self, link, selection)
        if key not in self._family:
            new = self.new and link.back
            self._family[key] = RecordSet(
                link.target, selection, new=new, parent=self, link=link, family=self._family
            )
        return self._family[key]

    def along(self, links: Iterable[Link]) -> RecordSet:
        record_set = self
        for link in links:
            record_set = record_set.to(link)
        return record_set

    def _root(self, entity: Entity, selection: Selection) -> RecordSet:
        if (entity, selection) not in self._family:
            self._family[entity, selection] = RecordSet(entity, selection, family=self._family)
        return self._family[entity, selection]

    def within(self, selection: Selection) -> RecordSet:
        """The same place through another window."""
        return (
            self.parent.to(self.link, selection)
            if self.parent and self.link
            else self._root(self.entity, selection)
        )

    @cached_property
    def given(self) -> dict[str, Given]:
        """The attributes that all the records of a root share, with a value that the caller holds."""
        return {
            c.path.attribute: c.value
            for c in self.selection.conditions
            if not self.parent and not c.path.refs and c.operator == "=" and isinstance(c.value, Given)
        }

    @cached_property
    def pinned(self) -> bool:
        """Whether this is one record whose key the caller holds."""
        return all(attribute in self.given for attribute in self.entity.identity)

    @cached_property
    def shortest(self) -> RecordSet:
        """The same records, or more, without walking down a link only to come back up."""
        if not (self.parent and self.link):
            return self
        parent = self.parent.shortest
        returns = parent.link is self.link.inverse and not self.link.many and self.selection == EVERYTHING
        return parent.parent if returns and parent.parent else parent.to(self.link, self.selection)

    @cached_property
    def through_parents(self) -> tuple[RecordSet, ...]:
        """A root seen from each parent that its conditions narrow.

        The orders with `customer.id = x` are the `orders` of the customer with `id = x`.
        """
        if self.parent:
            return ()
        record_sets = []
        for ref in self.entity.refs.values():
            beyond = {c: c.path.beyond(ref) for c in self.selection.conditions}
            theirs = tuple(Condition(path, c.operator, c.value) for c, path in beyond.items() if path)
            ours = replace(self.selection, conditions=tuple(c for c, path in beyond.items() if not path))
            if theirs:
                record_sets.append(self._root(ref.target, Selection(theirs)).to(ref.inverse, ours))
        return tuple(record_sets)

    @cached_property
    def aliases(self) -> tuple[RecordSet, ...]:
        """Other ways to reach at least these records, this one first."""
        if self.parent and self.link:
            found = [parent.to(self.link, self.selection) for parent in self.parent.aliases]
        else:
            found = [self, *(alias for record_set in self.through_parents for alias in record_set.aliases)]
        return tuple(dict.fromkeys([*found, *(record_set.shortest for record_set in found)]))

    def covers(self, other: RecordSet) -> bool:
        """Whether this node holds all the records of one that is reached by the same links."""
        if self is other:
            return True
        if (self.entity, self.link, self.new) != (other.entity, other.link, other.new):
            return False
        above = self.parent.covers(other.parent) if self.parent and other.parent else True
        return above and selection_covers(self.selection, other.selection)

    def __repr__(self) -> str:
        return f"{self.parent}.{self.link.name}" if self.link else self.entity.name


def selection_covers(wide: Selection, narrow: Selection) -> bool:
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

    record_set: RecordSet
    about: str | Aspect | RowIn


def value_of(record_set: RecordSet, path: Path) -> Fact:
    """The fact for a path's value. A parent's identity is a fact about the child that points at it."""
    record_set, attribute = record_set.along(path.refs), path.attribute
    while (
        record_set.parent
        and record_set.link
        and not record_set.link.back
        and attribute in record_set.entity.identity
    ):
        attribute = f"{record_set.link.name}.{attribute}"
        record_set = record_set.parent
    return Fact(record_set, attribute)


def local(entity: Entity, attribute: str) -> Path:
    return Path(entity, (), attribute)


def from_ancestor(path: Path | None, record_set: RecordSet, ancestor: RecordSet) -> Path | None:
    """A path from a node as a path from a node above it, if it leads there."""
    for step in reversed(record_set.chain[len(ancestor.chain) :]):
        path = path.beyond(step.link.inverse) if path and step.link else None
    return path


def members_of(record_set: RecordSet) -> Iterator[Fact]:
    """All that it takes to list the node's records."""
    for step in record_set.chain:
        if step.parent and step.link and not step.link.back:
            yield from (value_of(step.parent, local(step.parent.entity, leaf)) for leaf in step.link.leaves)
        if not step.link or step.link.back or step.selection != EVERYTHING:
            yield Fact(step, Aspect.MEMBERS)


def values_of(record_set: RecordSet, paths: Iterable[Path]) -> Iterator[Fact]:
    """All that it takes to have these values for each of the node's records."""
    yield from members_of(record_set)
    for path in paths:
        yield from members_of(record_set.along(path.refs))
        yield value_of(record_set, path)


def equivalents(fact: Fact) -> list[Fact]:
    """Facts that each imply this one, itself first."""
    record_set, about = fact
    if about is Aspect.MEMBERS:
        # Finding a superset does not say which of its records are in the window, so the last step must stay.
        if not (record_set.parent and record_set.link):
            return [fact]
        same = [parent.to(record_set.link, record_set.selection) for parent in record_set.parent.aliases]
        return [Fact(alias, about) for alias in dict.fromkeys([*same, *(alias.shortest for alias in same)])]
    if not isinstance(about, str):
        return [Fact(alias, about) for alias in record_set.aliases]
    found = []
    for alias in record_set.aliases:
        found.append(value_of(alias, local(alias.entity, about)))
        # A child's pointer is its parent's key, but only a child found under the parent is known to be its.
        link = alias.link if alias.link in (record_set.link, record_set.shortest.link) else None
        if alias.parent and link and link.back and about in link.leaves:
            in_parent = local(alias.parent.entity, about.partition(".")[2])
            found.extend(equivalents(value_of(alias.parent, in_parent)))
    return list(dict.fromkeys(found))
