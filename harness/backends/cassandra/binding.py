"""Mutations as statements with their values."""

from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from cassandra.query import UNSET_VALUE

from harness.backends.cassandra import statements
from harness.backends.cassandra.access import compared_columns
from harness.backends.cassandra.tables import CqlColumn, TableMapping
from harness.backends.cassandra.values import Codec, Types
from harness.execute.requests import Alteration, Mutation, PatchRow, PutRow, RemoveRow, RewriteRow
from harness.plan.steps import Edit, Gate
from harness.study.fields import Value
from harness.study.shapes import Row


class Bound(NamedTuple):
    cql: str
    values: list[Any]
    conditional: bool = False
    # If it times out it may have been applied. A second try would then seem to have lost a race.
    repeatable: bool = True


class Binder:
    def __init__(self, member: TableMapping, conditional: bool, changing: list[str]) -> None:
        """`conditional` makes every write of a row a lightweight transaction. A move compares `changing`."""
        self._member = member
        self._conditional = conditional
        self._changing = changing
        self._insert_if_absent = statements.insert_if_absent(member)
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
            if self._conditional or mutation.gate:
                return self._put_if_absent(mutation)
            return self.put(mutation.row, mutation.replaces)
        if isinstance(mutation, RemoveRow):
            return self._remove(mutation)
        if isinstance(mutation, PatchRow):
            assignments = self._patched(mutation)
            return (
                self._only_if(self._assign(mutation.row, assignments), gate=mutation.gate)
                if assignments
                else None
            )
        return self._rewrite(mutation)

    def _only_if(
        self, write: Bound, old: Row | None = None, compared: Sequence[str] = (), gate: Gate | None = None
    ) -> Bound:
        """If those columns are as in the old row or, with none, if the row exists."""
        if not self._conditional:
            return write
        compared = list(dict.fromkeys([*compared, *(gate.compared if gate else ())])) if old else []
        as_read = [_cell(self._member.columns[name], old[name]) for name in compared if old]
        values = write.values + as_read + statements.gate_values(gate, self._member)
        cql = statements.only_if(write.cql, self._member, compared, gate)
        return Bound(cql, values, conditional=True, repeatable=not (old or gate))

    def _put_if_absent(self, put: PutRow) -> Bound:
        cql, columns = self._insert_if_absent
        in_order = [*self._member.columns.values(), *self._member.constants]
        values = dict(zip(in_order, self.put(put.row).values, strict=True))
        return Bound(cql, [values[column] for column in columns], conditional=True, repeatable=not put.gate)

    def _remove(self, remove: RemoveRow) -> Bound:
        names, columns = tuple(remove.row), self._member.columns
        within = tuple([(name, operator) for name, operator, _ in remove.within])
        cql = self._delete(names, within, remove.keeps_guests)
        bounds = [columns[name].codec.encode(value) for name, _, value in remove.within]
        delete = Bound(cql, self._where(remove.row, names) + bounds)
        if len(names) < len(self._key) or statements.takes_partition(self._member, remove.keeps_guests):
            return delete
        return self._only_if(delete, remove.old, self._changing, remove.gate)

    def _rewrite(self, rewrite: RewriteRow) -> Bound | None:
        assignments = self._changed(rewrite)
        compared = compared_columns(alteration.edit for alteration in rewrite.alterations)
        if not assignments and rewrite.gate:
            # Other writes depend on the condition, so it is tested by setting one column to what it holds.
            kept = [name for name in self._member.columns if name not in self._key][:1]
            assignments = dict(self._as_it_is(name, rewrite.old) for name in kept)
            compared += kept
        if not assignments:
            return None
        return self._only_if(self._assign(rewrite.row, assignments), rewrite.old, compared, rewrite.gate)

    def _as_it_is(self, name: str, row: Row) -> tuple[str, Any]:
        column = self._member.columns[name]
        return statements.assignment(column), _cell(column, row[name])

    def put(self, row: Row, replaces: bool = False) -> Bound:
        if self.counters:  # adding to nothing makes the row
            columns = self._member.columns
            return self._assign(
                row, {statements.assignment(columns[name], "+"): row[name] for name in self.counters}
            )
        # A null or an empty collection would be written as a tombstone.
        nothing = None if replaces else UNSET_VALUE
        values = [
            nothing if (v := row[name]) is None or v == [] else encode(v) for name, encode in self._encoders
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
        edit, value = alterations[0].edit, alterations[0].value
        column = self._member.columns[edit.top]
        if not column.keyed:
            return _field_codec(edit).to_driver(value) if edit.nests and edit.column else _cell(column, value)
        if edit.kind == "remove":
            return [column.keyed.key.encode(alteration.members[0]) for alteration in alterations]
        rows = [row for a in alterations for row in (a.value if a.edit.kind == "fill" else [a.value])]
        return column.codec.encode(rows)

    def _changed(self, rewrite: RewriteRow) -> dict[str, Any]:
        """Only what differs is written, so that it does not undo others' work on the rest."""
        assignments: dict[str, Any] = {}
        for name, column in self._member.columns.items():
            old, new = rewrite.old[name], rewrite.row[name]
            if old != new and column.keyed:
                assignments |= _member_changes(column, old, new)
            elif old != new:
                assignments[statements.assignment(column)] = _cell(column, new)
        return assignments


def _cell(column: CqlColumn, value: Value) -> Any:
    """An empty list is always stored as null, so that a condition knows what to compare it with."""
    return None if value == [] else column.codec.to_driver(value)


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
