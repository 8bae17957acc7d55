"""The sets of records that a pattern is about, as expressions that a planner can compare.

A record set starts at an entity (a root) and follows links. Each step may select only some of the records.

>>> reservation = hotels.entities["reservation"]
>>> room = RecordSet(reservation).to(reservation.refs["room"])
>>> nights = room.to(room.entity.backs["nights"])
>>> nights
reservation.room.nights
>>> nights.to(nights.entity.refs["room"]).shortest  # the room of the room's nights is that room
reservation.room
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from harness.study.entities import Entity, Link, Path
from harness.study.shapes import Condition, Given, Selection

EVERYTHING = Selection()


class RecordSet:
    """The selected records of a whole entity, or of those at the end of `link` from the set `parent`.

    All sets that are made from one root are interned, so that equal sets are the same object.
    """

    def __init__(
        self,
        entity: Entity,
        selection: Selection = EVERYTHING,
        *,
        new: bool = False,
        parent: RecordSet | None = None,
        link: Link | None = None,
        interned: dict[object, RecordSet] | None = None,
    ) -> None:
        self.entity = entity
        self.selection = selection
        self.new = new  # the operation creates these records
        self.parent = parent
        self.link = link
        self.chain: tuple[RecordSet, ...] = (*parent.chain, self) if parent else (self,)  # from the root
        self._interned: dict[object, RecordSet] = interned or {(entity, selection): self}

    def to(self, link: Link, selection: Selection = EVERYTHING) -> RecordSet:
        """The records that are one link away."""
        key = (self, link, selection)
        if key not in self._interned:
            new = self.new and link.back  # a new record's children are new, and its parents are not
            self._interned[key] = RecordSet(
                link.target, selection, new=new, parent=self, link=link, interned=self._interned
            )
        return self._interned[key]

    def along(self, links: Iterable[Link]) -> RecordSet:
        records = self
        for link in links:
            records = records.to(link)
        return records

    def other_root(self, entity: Entity, selection: Selection) -> RecordSet:
        if (entity, selection) not in self._interned:
            self._interned[entity, selection] = RecordSet(entity, selection, interned=self._interned)
        return self._interned[entity, selection]

    def reselected(self, selection: Selection) -> RecordSet:
        """The set at the same links, with another filter, order and limit on its last step."""
        if self.parent and self.link:
            return self.parent.to(self.link, selection)
        return self.other_root(self.entity, selection)

    @cached_property
    def given(self) -> dict[str, Given]:
        """For a root: the attributes that its conditions set equal to one of the caller's values."""
        return {
            c.path.attribute: c.value
            for c in self.selection.conditions
            if not self.parent and not c.path.refs and c.operator == "=" and isinstance(c.value, Given)
        }

    @cached_property
    def by_key(self) -> bool:
        """Whether this is one record, whose whole key the caller holds, and no child has a say in that."""
        if any(each.path.way_back for each in self.selection.conditions):
            return False
        return all(attribute in self.given for attribute in self.entity.identity)

    @cached_property
    def is_unique(self) -> bool:
        """Whether this is one record, which the caller names by its key or by other unique values."""
        return any(set(unique) <= self.given.keys() for unique in self.entity.unique)

    @cached_property
    def shortest(self) -> RecordSet:
        """This set without its round trips: `room.nights.room` is `room`.

        The result may hold more records, since a room with no nights is not among `room.nights.room`.
        """
        if not (self.parent and self.link):
            return self
        parent = self.parent.shortest
        returns = parent.link is self.link.inverse and not self.link.many and self.selection == EVERYTHING
        if returns and parent.parent:
            return parent.parent
        return parent.to(self.link, self.selection)

    @cached_property
    def through_parents(self) -> tuple[RecordSet, ...]:
        """For a root: the same records, reached from each parent that its conditions are about.

        The orders with `customer.id = x` are the `orders` of the customer with `id = x`. Likewise those with
        `lines.sku = x` are among the `order` of each line with `sku = x`.
        """
        if self.parent:
            return ()
        found = []
        for ref in self.entity.refs.values():
            on_parent, on_child = [], []
            for condition in self.selection.conditions:
                path = condition.path.beyond(ref)
                if path:
                    on_parent.append(Condition(path, condition.operator, condition.value))
                else:
                    on_child.append(condition)
            if on_parent:
                parents = self.other_root(ref.target, Selection(tuple(on_parent)))
                found.append(
                    parents.to(ref.inverse, replace(self.selection, conditions=tuple(on_child), skip=0))
                )
        for back in self.entity.backs.values():
            tests = [
                replace(c, path=path) for c in self.selection.conditions if (path := c.path.beyond(back))
            ]
            if tests:
                found.append(self.other_root(back.target, Selection(tuple(tests))).to(back.inverse))
        return tuple(found)

    @property
    def is_merged(self) -> bool:
        """Whether its limit is that of a read through a way back, and so holds for all its parents."""
        first = next(iter(self._interned.values()))
        return self in first.aliases and any(each.path.way_back for each in first.selection.conditions)

    @cached_property
    def aliases(self) -> tuple[RecordSet, ...]:
        """This set, and then each that `through_parents` and `shortest` make of it.

        Each holds all of these records, so what is known of every record of an alias is known of these.
        """
        if self.parent and self.link:
            found = [parent.to(self.link, self.selection) for parent in self.parent.aliases]
        else:
            found = [self, *(alias for records in self.through_parents for alias in records.aliases)]
        return tuple(dict.fromkeys([*found, *(records.shortest for records in found)]))

    def covers(self, other: RecordSet) -> bool:
        """Whether the other set is reached by the same links, and selects no record that this one lacks."""
        if self is other:
            return True
        if (self.entity, self.link, self.new) != (other.entity, other.link, other.new):
            return False
        if self.parent and other.parent and not self.parent.covers(other.parent):
            return False
        return selection_covers(self.selection, other.selection)

    def __repr__(self) -> str:
        return f"{self.parent}.{self.link.name}" if self.link else self.entity.name


def selection_covers(wide: Selection, narrow: Selection) -> bool:
    """The ten newest cover the three newest. They do not cover the three newest that pass a further test."""
    if wide.skip:
        return wide == narrow
    if wide.limit is None:
        return set(wide.conditions) <= set(narrow.conditions)
    same_ranking = set(wide.conditions) == set(narrow.conditions) and wide.order == narrow.order
    return same_ranking and narrow.limit is not None and narrow.limit <= wide.limit


def local(entity: Entity, attribute: str) -> Path:
    """The path to one of a record's own attributes."""
    return Path(entity, (), attribute)


def from_ancestor(path: Path | None, records: RecordSet, ancestor: RecordSet) -> Path | None:
    """The same value as seen from a set earlier in the chain; None if the path does not lead there."""
    for step in reversed(records.chain[len(ancestor.chain) :]):
        path = path.beyond(step.link.inverse) if path and step.link else None
    return path
