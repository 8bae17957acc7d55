"""Decides how each unique set of an entity is kept unique."""

import math
from dataclasses import dataclass

from harness.data.parents import Slot
from harness.data.values import Maker
from harness.errors import BadInput
from harness.study.entities import Entity, Link
from harness.study.fields import Field, OneOf, RandomUuid, Sequence


@dataclass(frozen=True)
class Numbering:
    """Fields whose values together spell out a record's rank, as the digits of a number do."""

    fields: tuple[str, ...]  # the last one goes on past its range when the ranks outgrow them all
    scope: Link | None  # the rank is among the children of this ref's parent, or else among all records


def numberings(entity: Entity, makers: dict[str, Maker]) -> dict[str, Numbering]:
    """The numbering of each field that has one. All others are chosen or drawn at random."""
    found: dict[str, Numbering] = {}
    for name, field in entity.fields.items():
        if isinstance(field.source, Sequence | RandomUuid) and not field.distinct:
            found[name] = Numbering((name,), entity.owner if isinstance(field.source, Sequence) else None)
    for attributes in sorted(entity.unique, key=len):
        own = [name for name in attributes if name in entity.fields]
        refs = _whole_refs(entity, attributes)
        if _finite(entity, attributes):
            continue
        if any(set(n.fields) <= set(own) and n.scope in (None, *refs) for n in found.values()):
            continue
        own.sort(key=lambda name: (not entity.fields[name].choices, makers[name].size))
        free = [name for name in own if name not in found and _countable(entity, makers[name])]
        if not free or entity.fields[free[-1]].choices:
            # Unique among all records, it also serves the set that it was numbered for.
            found[own[-1]] = Numbering((own[-1],), None)
            continue
        digits = [free.pop()]
        while free and math.prod(makers[name].size for name in digits) < 2**31:
            digits.insert(0, free.pop())
        found |= dict.fromkeys(digits, Numbering(tuple(digits), refs[0] if refs else None))
    return found


def unique_slots(entity: Entity) -> list[tuple[Slot, ...]]:
    """The unique sets of refs and finite fields, which only a careful choice keeps unique. Refs lead."""
    sets: list[tuple[Slot, ...]] = []
    for attributes in entity.unique:
        if _finite(entity, attributes):
            refs = _whole_refs(entity, attributes)
            own = [entity.fields[name] for name in attributes if name in entity.fields]
            if sum(len(ref.leaves) for ref in refs) + len(own) < len(attributes):
                raise BadInput(
                    f"{entity} cannot be kept unique by {', '.join(attributes)}. "
                    "Name whole refs there, or add one of its own fields."
                )
            sets.append((*refs, *own))
    return list(dict.fromkeys(sets))


def chosen_fields(entity: Entity) -> list[Field]:
    """The fields whose values are chosen along with the parents."""
    slots = {slot for slots in unique_slots(entity) for slot in slots}
    return [field for field in entity.fields.values() if field in slots]


def _finite(entity: Entity, attributes: tuple[str, ...]) -> bool:
    return all(entity.fields[name].choices for name in attributes if name in entity.fields)


def _countable(entity: Entity, maker: Maker) -> bool:
    """Whether the field can be a digit. All values of a digit are as likely, so it takes no weights."""
    field = maker.field
    weighted = isinstance(field.source, OneOf) and len(set(field.source.shares.values())) > 1
    return bool(maker.size) and not weighted and field not in chosen_fields(entity)


def _whole_refs(entity: Entity, attributes: tuple[str, ...]) -> tuple[Link, ...]:
    """The owner comes first."""
    refs = [ref for ref in entity.refs.values() if set(ref.leaves) <= set(attributes)]
    return tuple(sorted(refs, key=lambda ref: ref.each is None))
