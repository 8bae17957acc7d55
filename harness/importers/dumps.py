"""Measures the rows that a script gives by COPY or INSERT."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from harness.importers.catalog import Omissions, SourceTable, find
from harness.importers.files import SourceFile
from harness.importers.lexing import LEXICONS
from harness.importers.measuring import TableMeasurer
from harness.importers.scripts import ScriptRows, ScriptStatement, statements

_BATCH_CHARACTERS = 2_000_000  # of all tables together
_CAST = re.compile(r"(?:CAST\s*\(|[a-z_]+\s*\(\s*(?=N?'))\s*N?('(?:[^']|'')*'|[-\d.]+|0x\w*)", re.IGNORECASE)
_HEX = re.compile(r"(?:0x|\\\\?x|[xX]')((?:[0-9a-fA-F]{2})*+)'?")

Cell = str | bytes | list[str] | None


def define(
    files: Iterable[SourceFile], dialect: str, apply: Callable[[ScriptStatement], None]
) -> list[SourceFile]:
    """The first reading, for all but the rows. Returns the files that have some."""
    with_rows = {}
    for file in files:
        for statement in statements(file, dialect):
            if isinstance(statement, ScriptRows):
                with_rows[file] = True
            else:
                apply(statement)
    return list(with_rows)


def measure(
    files: Iterable[SourceFile],
    dialect: str,
    measurer_for: Callable[[tuple[str, ...]], TableMeasurer | None],
    omissions: Omissions,
) -> None:
    """The second reading. It takes two, since a dump declares its keys after its rows."""
    batches = _RowBatches(dialect, omissions)
    for file in files:
        for rows in statements(file, dialect):
            if not isinstance(rows, ScriptRows) or rows.table[-1].startswith("sqlite_"):
                continue
            if measurer := measurer_for(rows.table):
                batches.add(measurer, rows)
            else:
                omissions.add(rows.place, f"rows are given for `{rows.table[-1]}`, which is not defined.")
    batches.finish()


class _RowBatches:
    """Gathers rows, since many dumps have a statement for each."""

    def __init__(self, dialect: str, omissions: Omissions) -> None:
        self._omissions, self._lexicon = omissions, LEXICONS[dialect]
        value = rf"""(?:{self._lexicon.string}|[^,'"(\[{{\s]++)++"""
        self._value = re.compile(value, re.DOTALL)
        self._plain = re.compile(rf"\s*{value}(?:\s*,\s*{value})*+\s*", re.DOTALL)
        self._measurers: set[TableMeasurer] = set()
        self._waiting: dict[tuple[TableMeasurer, tuple[str, ...]], list[Sequence[Cell]]] = {}
        self._characters = 0

    def add(self, measurer: TableMeasurer, given: ScriptRows) -> None:
        self._measurers.add(measurer)
        table = measurer.table
        names = tuple(find(table.columns, name) or name for name in given.columns or table.columns)
        cells = {"copy": _copied, "csv": _comma_separated, "values": self._inserted}[given.form]
        for text in given.rows:
            row = cells(text)
            if len(row) != len(names):
                message = f"a row does not fit the columns of `{table.name}`, and is not measured."
                self._omissions.add(given.place, message)
                continue
            self._waiting.setdefault((measurer, names), []).append(row)
            self._characters += len(text) + 10 * len(row)
            if self._characters > _BATCH_CHARACTERS:
                self._flush()

    def _inserted(self, text: str) -> list[Cell]:
        """Most rows have only plain values, which one regular expression cuts many times faster."""
        values = self._value.findall(text) if self._plain.fullmatch(text) else self._lexicon.split(text)
        return [_literal(value) for value in values]

    def _flush(self) -> None:
        for (measurer, names), rows in self._waiting.items():
            measurer.add(names, list(_decoded(measurer.table, names, rows)))
        self._waiting, self._characters = {}, 0

    def finish(self) -> None:
        self._flush()
        for measurer in self._measurers:
            measurer.finish()


def _copied(text: str) -> list[Cell]:
    return [None if cell == "\\N" else cell for cell in text.rstrip(" ").split("\t")]


def _comma_separated(text: str) -> list[Cell]:
    return [cell or None for cell in next(csv.reader([text[: csv.field_size_limit()]]), [])]


def _literal(text: str) -> str | None:
    text = text.strip()
    if text[0] in "'\"":
        return text[1 : text.rindex(text[0])].replace("''", "'").replace("\\'", "'")
    if text[0].isdigit():
        return text
    if prefixed := re.match(r"(?:[NnEeb]|_\w+\s*)(?=')", text):
        return _literal(text[prefixed.end() :])
    if cast := _CAST.match(text):
        return _literal(cast[1])
    return None if text.upper() == "NULL" else text


def _decoded(
    table: SourceTable, names: Sequence[str], rows: list[Sequence[Cell]]
) -> Iterator[Sequence[Cell]]:
    """A blob's size is half that of its hexadecimal digits, and an array is written within braces."""
    types = [table.columns[name].type if name in table.columns else "" for name in names]
    if {"blob", "list", "set"}.isdisjoint(types):
        yield from rows
        return
    for row in rows:
        yield [
            _decode(cell, type) if isinstance(cell, str) else cell
            for cell, type in zip(row, types, strict=True)
        ]


def _decode(text: str, type: str) -> Cell:
    if type == "blob" and (digits := _HEX.fullmatch(text)):
        return bytes.fromhex(digits[1])
    if type in ("list", "set"):
        items = re.findall(r""""((?:[^"\\]|\\.)*)"|'([^']*)'|([^,{}\[\]\s]+)""", text.removeprefix("ARRAY"))
        return ["".join(forms) for forms in items]
    return text
