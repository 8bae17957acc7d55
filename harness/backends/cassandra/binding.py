"""Mutations as statements with their values."""

from collections.abc import Iterable
from functools import cache, partial
from typing import Any, NamedTuple

from cassandra.query import UNSET_VALUE

from harness.backends.cassandra import statements
from harness.backends.cassandra.access import compared_columns
from harness.backends.cassandra.tables import CqlColumn, TableMapping
from harness.backends.cassandra.values import Codec, Types
from harness.execute.requests import Alteration, Mutation, PatchRow, PutRow, RemoveRow, RewriteRow
from harness.plan.steps import Edit
from harness.study.shapes import Row


class Bound(NamedTuple):
    cql: str
    values: list[Any]
    conditional: bool = False


class Binder:
    def __init__(self, member: TableMapping) -> None:
        self._member = member
        self._insert = statements.insert(member)
        self._encoders = [(name, column.codec.encode) for name, column in member.columns.items()]
        self._constants = [column.codec.encode(value) for column, value in member.constants.items()]
        self._key = tuple(member.key)
        self.counters = statements.counting(member)
        self._key_columns = cache(lambda names: list(statements.key_columns(member, names)[1].values()))
        self._delete = cache(partial(statements.delete, member))
        self._update = cache(partial(statements.update, member))
        self._assignment = cache(lambda edit: statements.edit_assignment(edit, member))

    def bind(self, mutation: Mutation) -> Bound | None:
        """None if nothing would change."""
        if isinstance(mutation, PutRow):
            return self.put(mutation.row)
        if isinstance(mutation, RemoveRow):
            return self._remove(mutation)
        if isinstance(mutation, PatchRow):
            assignments = self._patched(mutation)
            return self._assign(mutation.row, assignments) if assignments else None
        return self._rewrite(mutation)

    def _remove(self, remove: RemoveRow) -> Bound:
        names, columns = tuple(remove.row), self._member.columns
        cql = self._delete(names, tuple([(name, operator) for name, operator, _ in remove.within]))
        bounds = [columns[name].codec.encode(value) for name, _, value in remove.within]
        return Bound(cql, self._where(remove.row, names) + bounds)

    def _rewrite(self, rewrite: RewriteRow) -> Bound | None:
        assignments = self._changed(rewrite)
        if not assignments:
            return None
        compared = tuple(compared_columns(alteration.edit for alteration in rewrite.alterations))
        as_read = [self._member.columns[name].codec.to_driver(rewrite.old[name]) for name in compared]
        values = self._assign(rewrite.row, assignments).values + as_read
        return Bound(self._update(tuple(assignments), compared), values, conditional=bool(compared))

    def put(self, row: Row) -> Bound:
        if self.counters:  # adding to nothing makes the row
            columns = self._member.columns
            return self._assign(
                row, {statements.assignment(columns[name], "+"): row[name] for name in self.counters}
            )
        # A null or an empty collection would be written as a tombstone.
        values = [
            UNSET_VALUE if (v := row[name]) is None or v == [] else encode(v)
            for name, encode in self._encoders
        ]
        return Bound(self._insert, values + self._constants)

    def _where(self, row: Row, names: tuple[str, ...]) -> list[Any]:
        columns = self._member.columns
        return [*[columns[name].codec.encode(row[name]) for name in names], *self._key_columns(names)]

    def _assign(self, row: Row, assignments: dict[str, Any]) -> Bound:
        return Bound(self._update(tuple(assignments)), [*assignments.values(), *self._where(row, self._key)])

    def _patched(self, patch: PatchRow) -> dict[str, Any]:
        gathered: dict[str, list[Alteration]] = {}
        for alteration in patch.alterations:
            gathered.setdefault(self._assignment(alteration.edit), []).append(alteration)
        return {text: self._operand(alterations) for text, alterations in gathered.items()}

    def _operand(self, alterations: list[Alteration]) -> Any:
        edit, _, value = alterations[0]
        column = self._member.columns[edit.nests[0].name if edit.nests else edit.column]
        if not column.keyed:
            return (_field_codec(edit) if edit.nests and edit.column else column.codec).to_driver(value)
        if edit.kind == "remove":
            return [column.keyed.key.encode(alteration.members[0]) for alteration in alterations]
        rows = [row for a in alterations for row in (a.value if a.edit.kind == "fill" else [a.value])]
        return column.codec.encode(rows)

    def _changed(self, rewrite: RewriteRow) -> dict[str, Any]:
        """Only what differs is written: the last write wins, and should not undo others' work."""
        assignments: dict[str, Any] = {}
        for name, column in self._member.columns.items():
            old, new = rewrite.old[name], rewrite.row[name]
            if old != new and column.keyed:
                assignments |= _member_changes(column, old, new)
            elif old != new:
                assignments[statements.assignment(column)] = column.codec.to_driver(new)
        return assignments


def _member_changes(column: CqlColumn, old: list[Row], new: list[Row]) -> Iterable[tuple[str, Any]]:
    assert column.keyed
    before = {column.keyed.key.encode(row): row for row in old}
    changed = [row for row in new if before.pop(column.keyed.key.encode(row), None) != row]
    if changed:
        yield statements.assignment(column, "+"), column.codec.encode(changed)
    if before:
        yield statements.assignment(column, "-"), list(before)


@cache
def _field_codec(edit: Edit) -> Codec:
    return Types().of(edit.nests[0].shape.columns[edit.column].field.type)
