"""Measures rows, from whichever source: each column's values, and how many rows share a key."""

from collections.abc import Iterable, Sequence
from typing import Any

from harness.importers.catalog import ColumnNames, SourceColumn, SourceTable
from harness.importers.statistics import KeyTally, ValueProfile

INTEGER_TYPES = ("tinyint", "smallint", "int", "bigint", "varint")
NUMBER_TYPES = (*INTEGER_TYPES, "decimal", "float", "double")
TIME_TYPES = ("date", "timestamp")
_TRUE = frozenset(["t", "true", "1", "y", "yes", "on", "\x01"])


def observe(column: SourceColumn, values: Sequence[Any]) -> None:
    """A value is None, a scalar or its text, a list, or a dictionary for a struct or a map."""
    profile = column.profile = column.profile or ValueProfile()
    present = [value for value in values if value is not None]
    profile.rows += len(values)
    profile.present += len(present)
    if column.item:
        lists = [list(each.values() if isinstance(each, dict) else each) for each in _several(present)]
        profile.add_sizes(map(len, lists))
        observe(column.item, [item for items in lists for item in items])
    elif column.members:
        for name, member in column.members.items():
            observe(member, [each.get(name) for each in present if isinstance(each, dict)])
    elif present:
        _observe_scalars(column.type, profile, present)


def _several(values: list[Any]) -> list[Any]:
    return [value for value in values if isinstance(value, list | tuple | dict)]


def _observe_scalars(type: str, profile: ValueProfile, values: list[Any]) -> None:
    texts = [value if isinstance(value, str) else _text(value) for value in values]
    if type == "boolean":
        texts = ["true" if text.lower() in _TRUE else "false" for text in texts]
    profile.tally.add(texts)
    if type in NUMBER_TYPES or not type:
        profile.add_numbers(texts)
    if type in ("text", "ascii", "blob", ""):
        profile.add_sizes(len(text if text.isascii() else text.encode(errors="replace")) for text in texts)
        profile.add_forms(texts)
    if type in TIME_TYPES or (profile.forms and profile.forms.issubset(TIME_TYPES)):
        profile.add_days(texts)


def _text(value: object) -> str:
    """Of bytes, as many hexadecimal digits as there are bytes, so that their size stays right."""
    if isinstance(value, bytes | memoryview):
        return value.hex()[-len(value) :]
    return str(value)


def type_by_form(profile: ValueProfile | None, candidates: Iterable[str]) -> str:
    """For a source that does not declare it: the first of these types that holds all the text seen."""
    holds = {"timestamp": {"date", "timestamp"}, "decimal": {"int", "decimal"}, "bigint": {"int"}}
    forms = profile.forms if profile else set()
    return next((type for type in candidates if forms and forms <= holds.get(type, {type})), "text")


class TableMeasurer:
    """Takes a table's rows a batch at a time, and counts those of each value of the `groups` of columns."""

    def __init__(self, table: SourceTable, groups: Iterable[ColumnNames]) -> None:
        self.table = table
        self._tallies = {columns: KeyTally(capacity=16384) for columns in groups}
        self.rows = 0

    def add(self, names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        if not rows:
            return
        self.rows += len(rows)
        values = dict(zip(names, zip(*rows, strict=True), strict=True))
        for name, column in self.table.columns.items():
            if name in values:
                observe(column, values[name])
        for columns, tally in self._tallies.items():
            if values.keys() >= set(columns):
                keys = zip(*(values[name] for name in columns), strict=True)
                tally.add("\0".join(map(str, key)) for key in keys if None not in key)

    def finish(self, total: int | None = None) -> None:
        """`total` is the table's number of rows, if these were only a sample, which tells no group's size."""
        table = self.table
        table.estimated = total is not None and total > self.rows
        table.rows = total if table.estimated else self.rows or None
        for columns, tally in () if table.estimated else self._tallies.items():
            if (sizes := tally.histogram()).counts:
                table.groups[columns] = sizes
