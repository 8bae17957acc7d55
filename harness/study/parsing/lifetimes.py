"""Which records a pattern brings and takes away, and what that means for their links."""

from collections.abc import Iterable

from harness.study.entities import Entity, Link
from harness.study.parsing.faults import Fault, Placed
from harness.study.patterns import Change, Pattern

# An entity whose records come or go, and the ref to the parent that they do so along with, if any.
Passage = tuple[Entity, Link | None]


def doomed(changes: Iterable[Change]) -> list[Passage]:
    """What these changes delete, cascades included."""
    passages: list[Passage] = [(change.entity, None) for change in changes if change.kind == "delete"]
    seen = set()
    for entity, _ in passages:  # which grows on the way
        if entity not in seen:
            seen.add(entity)
            passages += [(back.target, back.inverse) for back in entity.backs.values()]
    return passages


def settle_links(pattern: Pattern, at: Placed) -> None:
    """Checks that every parent keeps the children it must have, and marks the lists that can change."""
    deleted = doomed(pattern.changes)
    for entity, ref in deleted:
        if ref and ref.target is entity:
            raise Fault(
                at,
                f"this delete would cascade without end through `{ref.name}` of {entity}. "
                "Update a flag instead, or remove that ref.",
            )
    created: list[Passage] = []
    for nests, shape in pattern.shape.places() if pattern.kind == "create" else ():
        created.append((shape.entity, nests[-1].link.inverse if nests else None))
        for back in shape.entity.backs.values():
            if _exactly_one(back) and back.name not in shape.nests:
                path = ".".join([*(nest.name for nest in nests), back.name])
                raise Fault(at, f"every {shape.entity} has one {back.target}. Add `{path}` to `with`.")
    for entity, along in created:
        for ref in entity.refs.values():
            if ref is not along and any(ref.target is gone for gone, _ in deleted):
                raise Fault(
                    at,
                    f"this creates {entity} records and deletes {ref.target} records that they may need. "
                    "Make it two patterns.",
                )
    for verb, passages in (("creates", created), ("deletes", deleted)):
        for entity, along in passages:
            for ref in entity.refs.values():
                if ref is along:
                    continue
                if _exactly_one(ref.inverse):
                    raise Fault(
                        at,
                        f"this {verb} {entity} records apart from their {ref.target}, which has exactly one. "
                        "Give that ref `each: 0..1`.",
                    )
                ref.fixed = ref.inverse.fixed = False


def _exactly_one(back: Link) -> bool:
    return not back.many and back.each is not None and back.each.low == 1
