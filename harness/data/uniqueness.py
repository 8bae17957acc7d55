"""Decides how each unique set of an entity is kept unique."""

import math
from dataclasses import dataclass

from harness.data.values import Maker
from harness.errors import BadInput
from harness.study.entities import Entity, Link
from harness.study.fields import RandomUuid, Sequence


@dataclass(frozen=True)
class Numbering:
    """Fields whose values together spell out a record's rank, as the digits of a number do."""

    fields: tuple[str, ...]  # the last one goes on past its range when the ranks outgrow them all
    scope: Link | None  # the rank is among the children of this ref's parent, or else among all records


def numberings(entity: Entity, makers: dict[str, Maker]) -> dict[str, Numbering]:
    """The numbering of each field that has one. All other fields are drawn at random."""
    found: dict[str, Numbering] = {}
    for name, field in entity.fields.items():
        if isinstance(field.source, Sequence | RandomUuid) and not field.distinct:
            found[name] = Numbering((name,), entity.owner if isinstance(field.source, Sequence) else None)
    for attributes in sorted(entity.unique, key=len):
        own = [name for name in attributes if name in entity.fields]
        refs = _whole_refs(entity, attributes)
        if not own or any(set(n.fields) <= set(own) and n.scope in (None, *refs) for n in found.values()):
            continue
        own.sort(key=lambda name: makers[name].size)
        free = [name for name in own if name not in found and makers[name].size]
        if not free:  # unique among all records, it also serves the set that it was numbered for
            found[own[-1]] = Numbering((own[-1],), None)
            continue
        digits = [free.pop()]
        while free and math.prod(makers[name].size for name in digits) < 2**31:
            digits.insert(0, free.pop())
        found |= dict.fromkeys(digits, Numbering(tuple(digits), refs[0] if refs else None))
    return found


def unique_refs(entity: Entity) -> list[tuple[Link, ...]]:
    """The unique sets that hold refs alone, so that only the choice of parents can keep them unique."""
    sets = []
    for attributes in entity.unique:
        if not any(name in entity.fields for name in attributes):
            refs = _whole_refs(entity, attributes)
            if not refs or sum(len(ref.leaves) for ref in refs) < len(attributes):
                raise BadInput(
                    f"{entity} cannot be kept unique by {', '.join(attributes)}. "
                    "Name whole refs there, or add one of its own fields."
                )
            sets.append(refs)
    return list(dict.fromkeys(sets))


def _whole_refs(entity: Entity, attributes: tuple[str, ...]) -> tuple[Link, ...]:
    """The owner comes first."""
    refs = [ref for ref in entity.refs.values() if set(ref.leaves) <= set(attributes)]
    return tuple(sorted(refs, key=lambda ref: ref.each is None))
