"""Which records a pattern brings and takes away, and what that means for their links."""

from harness.study.entities import Link
from harness.study.mutability import Passage, doomed
from harness.study.parsing.faults import Fault, Placed
from harness.study.patterns import Pattern


def check_changing_refs(pattern: Pattern, at: Placed) -> None:
    """The generator does not follow a record to its new parent, so it could not tell what a delete takes."""
    walked = [link for change in pattern.changes if change.kind == "delete" for link in change.links]
    for link in filter(None, [*walked, *(ref for _, ref in doomed(pattern.changes))]):
        if link.changes:
            ref = link.inverse if link.back else link
            raise Fault(
                at,
                f"this delete would follow `{ref.name}` of {ref.source}, which a pattern changes. "
                "Update a flag instead.",
            )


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
