"""Fills in a plan's writes, once its reads are done."""

from collections.abc import Iterator

from harness.plan.known import PLACES, Known, KnownRecord
from harness.plan.outcome import Outcome, capped
from harness.plan.requests import Alteration, Mutation, Patch, Put, Remove, Rewrite
from harness.plan.steps import Delete, Insert, Write
from harness.study.entities import Path
from harness.study.layouts import Collection, KeyPart
from harness.study.shapes import Row


def mutations(writes: tuple[Write, ...], known: Known, outcome: Outcome) -> Iterator[Mutation]:
    removed = set()  # a cascade can reach a record by two ways
    for write in writes:
        collection = write.collection
        if isinstance(write, Insert):
            for record in {record: None for node in write.rows for record in known.members(node)}:
                yield Put(collection, keyed(collection, outcome.row(record, collection.shape)))
        elif isinstance(write, Delete):
            for record in known.members(write.node):
                key = {part.name: _part(known, record, part, path) for part, path in write.key}
                if (where := (collection, *key.values())) not in removed:
                    removed.add(where)
                    yield Remove(collection, key)
        else:
            for record, alterations in outcome.alterations(write).items():
                if write.method == "patch":
                    key = {part.name: _part(known, record, part, part.path) for part in write.key}
                    yield Patch(collection, key, alterations)
                elif write.method == "overwrite":
                    row = keyed(collection, outcome.row(record, collection.shape))
                    yield Rewrite(collection, row, {}, alterations)
                elif collection in record.rows:  # or else another writer has just moved or removed the row
                    yield from rewrite(collection, write.key, record.rows[collection], alterations)


def _part(known: Known, record: KnownRecord, part: KeyPart, path: Path | None) -> object:
    value = known.value(record, path) if path else None
    return part.compute(value) if part.compute else value


def keyed(collection: Collection, row: Row) -> Row:
    """Add to a row the parts of its key that the client computes."""
    for part in collection.partition:
        if part.compute:
            source = collection.shape.column(part.path) if part.path else None
            row[part.name] = part.compute(row[source] if source else None)
    return row


def rewrite(
    collection: Collection, key: tuple[KeyPart, ...], old: Row, alterations: list[Alteration]
) -> Iterator[Mutation]:
    new = old
    for alteration in alterations:
        new = _altered(new, alteration, 0)
    old, new = keyed(collection, old), keyed(collection, new)
    if any(old[part.name] != new[part.name] for part in key):
        yield Remove(collection, {part.name: old[part.name] for part in key})
        yield Put(collection, new)
    elif new != old or not any(nest.window.limit for a in alterations for nest in a.edit.nests):
        # A change beyond the cap of a list leaves nothing to write.
        yield Rewrite(collection, new, old, alterations)


def _altered(row: Row, alteration: Alteration, depth: int) -> Row:
    """A copy of the row, or of the member `depth` nests down, with the alteration made."""
    edit, keys, value = alteration
    if depth == len(edit.nests):
        return row | {edit.column: round(row[edit.column] + value, PLACES) if edit.kind == "add" else value}
    nest = edit.nests[depth]
    kind = edit.kind if depth == len(edit.nests) - 1 and not edit.column else "descend"
    if kind == "fill":
        return row | {nest.name: value}
    stored = row[nest.name]
    members = []
    for member in (stored or []) if nest.link.many else [stored] * (stored is not None):
        if not keys[depth].items() <= member.items():
            members.append(member)
        elif kind == "descend":
            members.append(_altered(member, alteration, depth + 1))
        elif kind == "replace":
            members.append(value)
    if kind == "insert":
        members.append(value)
    return row | {nest.name: capped(members, nest) if nest.link.many else next(iter(members), None)}
