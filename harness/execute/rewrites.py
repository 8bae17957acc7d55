"""Makes alterations in a row that was read."""

from collections.abc import Iterator

from harness.execute.capped_lists import Refill, capped
from harness.execute.requests import Alteration, MoveRow, RemoveRow, RewriteRow
from harness.plan.nested import can_relocate
from harness.plan.places import Place, keyed
from harness.study.entities import Key
from harness.study.formulas import PLACES
from harness.study.layouts import Collection, KeyPart
from harness.study.shapes import Nest, Row

# A capped list is filled once its members have changed. New members come last, since they push others out.
_TURNS = {"fill": 1, "insert": 2}


def rewrite(
    collection: Collection, key: tuple[KeyPart, ...], old: Row, alterations: list[Alteration], record: Key
) -> Iterator[RewriteRow | MoveRow]:
    new = old
    for alteration in sorted(alterations, key=lambda each: _TURNS.get(each.edit.kind, 0)):
        new = _altered(new, _narrowed(alteration, old), 0)
    old, new = keyed(collection, old), keyed(collection, new)
    change = RewriteRow(collection, new, old, alterations, record)
    if any(old[part.name] != new[part.name] for part in key):
        yield as_move(change, key)
    elif new != old or not any(nest.selection.limit for a in alterations for nest in a.edit.nests):
        # A change beyond the cap of a list leaves nothing to write.
        yield change


def as_move(change: RewriteRow, key: tuple[KeyPart, ...]) -> MoveRow:
    collection, old = change.collection, change.old
    remove = RemoveRow(collection, {part.name: old[part.name] for part in key}, old)
    return MoveRow(collection, change.row, remove, change.alterations, change.record, change.gate)


def finds_member(row: Row, alteration: Alteration) -> bool:
    """False if it is about a nested record that has gone to another parent. A copy may still name the old."""
    edit = alteration.edit
    place = edit.nests[:-1] if edit.kind in ("insert", "fill") else edit.nests
    may_lie_beyond_cap = any(nest.selection.limit for nest in place)
    return not can_relocate(place) or may_lie_beyond_cap or bool(_member_at(row, place, alteration.members))


def _member_at(row: Row, place: Place, keys: tuple[Row, ...]) -> Row | None:
    for nest, key in zip(place, keys, strict=False):
        found = next((each for each in _members(row, nest) if key.items() <= each.items()), None)
        if found is None:
            return None
        row = found
    return row


def _members(row: Row, nest: Nest) -> list[Row]:
    stored = row[nest.name]
    if stored is None:
        return []
    return stored if nest.link.many else [stored]


def _narrowed(alteration: Alteration, old: Row) -> Alteration:
    """A refill goes by its list as that was before any of the alterations."""
    refill = alteration.value
    if not isinstance(refill, Refill):
        return alteration
    container = _member_at(old, alteration.edit.nests[:-1], alteration.members)
    return alteration._replace(value=refill.narrowed(_members(container, refill.nest) if container else []))


def _altered(row: Row, alteration: Alteration, depth: int) -> Row:
    """A copy of the row, or of the member `depth` nests down, with the alteration made."""
    edit, keys, value, _ = alteration
    if edit.kind in ("least", "most"):
        return row | {edit.column: (min if edit.kind == "least" else max)(row[edit.column], value)}
    if depth == len(edit.nests):
        return row | {edit.column: round(row[edit.column] + value, PLACES) if edit.kind == "add" else value}
    nest = edit.nests[depth]
    kind = edit.kind if depth == len(edit.nests) - 1 and not edit.column else "descend"
    if kind == "fill":
        return row | {nest.name: value.filled(_members(row, nest)) if isinstance(value, Refill) else value}
    members = []
    for member in _members(row, nest):
        if not keys[depth].items() <= member.items():
            members.append(member)
        elif kind == "descend":
            members.append(_altered(member, alteration, depth + 1))
        elif kind == "replace":
            members.append(value)
    if kind == "insert":
        members.append(value)
    return row | {nest.name: capped(members, nest) if nest.link.many else next(iter(members), None)}
