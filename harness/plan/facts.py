"""Facts: the things that an operation must know before it can answer or write. A plan supplies them all.

>>> reservation = hotels.entities["reservation"]
>>> last_name = Path(reservation, (reservation.refs["guest"],), "last_name")
>>> for fact in dict.fromkeys(values_of(RecordSet(reservation), [last_name])):
...     print(fact)
which `reservation` records there are
`reservation.guest.id`
`reservation.guest.last_name`
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from harness.plan.record_sets import EVERYTHING, RecordSet, local
from harness.study.entities import Path
from harness.study.layouts import Collection
from harness.study.shapes import Shape


class Aspect(Enum):
    MEMBERS = auto()  # which records the set has
    PRESENT = auto()  # that they are stored, which holding their keys does not prove
    TOTALS = auto()  # those that a read returns of them

    __hash__ = object.__hash__  # An enum's own is written in Python, and facts are hashed by the million.


@dataclass(frozen=True)
class RowIn:
    """That the records were read from this collection and, if `whole`, with all the columns of their rows."""

    collection: Collection
    whole: bool


class Fact(NamedTuple):
    """Something about every record of a set. Mostly it is the value of an attribute, given by its name."""

    records: RecordSet
    about: str | Aspect | RowIn

    def __str__(self) -> str:
        if self.about is Aspect.MEMBERS:
            return f"which `{self.records}` records there are"
        if self.about is Aspect.PRESENT:
            return f"that `{self.records}` is stored"
        if self.about is Aspect.TOTALS:
            return f"the totals of `{self.records}`"
        if isinstance(self.about, RowIn):
            return f"the rows of `{self.records}` in `{self.about.collection.name}`"
        return f"`{self.records}.{self.about}`"


def value_of(records: RecordSet, path: Path) -> Fact:
    """The fact for a path's value. A parent's key is a fact about the child, which stores it as its ref."""
    holder, attribute = records.along(path.refs), path.attribute
    while holder.parent and holder.link and not holder.link.back and attribute in holder.entity.identity:
        attribute = f"{holder.link.name}.{attribute}"
        holder = holder.parent
    return Fact(holder, attribute)


def members_of(records: RecordSet) -> Iterator[Fact]:
    """The facts that it takes to list a set's records, step by step from its root."""
    for step in records.chain:
        if step.parent and step.link and not step.link.back:
            for leaf in step.link.leaves:
                yield value_of(step.parent, local(step.parent.entity, leaf))
        if not step.link or step.link.back or step.selection != EVERYTHING:
            yield Fact(step, Aspect.MEMBERS)


def values_of(records: RecordSet, paths: Iterable[Path]) -> Iterator[Fact]:
    """The facts that it takes to have these values for each of a set's records."""
    yield from members_of(records)
    for path in paths:
        yield from members_of(records.along(path.refs))
        yield value_of(records, path)


def contents(records: RecordSet, shape: Shape, *, whole_lists: bool) -> Iterator[Fact]:
    """The facts that it takes to fill a shape, nests included.

    A row that is to be stored needs `whole_lists`, since the write may change which members are in a cap.
    """
    yield from values_of(records, shape.columns.values())
    for nest in shape.nests.values():
        members = records.to(nest.link, EVERYTHING if whole_lists else nest.selection)
        yield from contents(members, nest.shape, whole_lists=whole_lists)


def equivalents(fact: Fact) -> list[Fact]:
    """The fact, and then the others that each imply it. A plan may supply any one of them.

    Two rules give them. What is known of an alias is known of the set (`RecordSet.aliases`). And a child that
    was reached from its parent has that parent's key as its ref: `room.nights.room.number` is `room.number`.
    """
    records, about = fact
    if about is Aspect.MEMBERS:
        return [Fact(same, about) for same in _same_members(records)]
    if about is Aspect.TOTALS:
        return [fact]
    if not isinstance(about, str):
        return [Fact(alias, about) for alias in records.aliases]
    found = []
    for alias in records.aliases:
        found.append(value_of(alias, local(alias.entity, about)))
        # The set itself must come down this link. Otherwise the parent's key is a condition to be tested.
        link = alias.link if alias.link in (records.link, records.shortest.link) else None
        if alias.parent and link and link.back and about in link.leaves:
            in_parent = local(alias.parent.entity, about.partition(".")[2])
            found += equivalents(value_of(alias.parent, in_parent))
    return list(dict.fromkeys(found))


def _same_members(records: RecordSet) -> list[RecordSet]:
    """Listing a superset does not tell which of its records are selected, so only the parent may vary."""
    if not (records.parent and records.link):
        return [records]
    same = [parent.to(records.link, records.selection) for parent in records.parent.aliases]
    return list(dict.fromkeys([*same, *(alias.shortest for alias in same)]))
