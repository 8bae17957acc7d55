"""Reads a file of queries: plain statements, or a table of them with how often each was run."""

import csv
import io
import re
from collections.abc import Iterator, Sequence

from harness.errors import BadInput
from harness.importers.catalog import Omissions
from harness.importers.cosmos.documents import documents
from harness.importers.files import SourceFile
from harness.importers.queries.forms import LoggedQuery
from harness.importers.scripts import ScriptScanner, ScriptStatement

# What pg_stat_statements, MySQL's performance schema, SQL Server's Query Store and Azure Monitor call them.
_TEXTS = "query digest_text query_sql_text querytext query_text sql_text statement text sql".split()
_COUNTS = "calls count_star exec_count execution_count count_executions executions count_ count".split()
_TITLE_LINES = 10
_NAMED = re.compile(r"\bname:\s*([\w-]+)")
_RATE = re.compile(r"\brate:\s*(\d[\d_]*\.?\d*)")
# A thousands separator is followed by exactly three digits. No count has decimals but zeros.
_COUNT = re.compile(r"(\d{1,3}(?:[,.' \xa0\u202f]\d{3})+|\d+)(?:[.,]0{1,2})?")


def logged_queries(file: SourceFile, dialect: str, omissions: Omissions) -> Iterator[LoggedQuery]:
    text = file.text()
    if re.match(r"\s*(\[\s*)?\{", text):
        for number, entry in enumerate(documents(file, omissions), 1):
            cells = ["" if value is None else str(value) for value in entry.values()]
            yield from _entry(f"{file.label}, entry {number}", _folded(list(entry)), cells, omissions)
    elif table := _table(text, file.label):
        header, rows = table
        for line, cells in rows:
            yield from _entry(f"{file.label}:{line}", header, cells, omissions)
    else:
        for each in ScriptScanner(io.StringIO(text), file.label, dialect, streams_rows=False):
            assert isinstance(each, ScriptStatement)
            name, rate = _NAMED.search(each.comments), _RATE.search(each.comments)
            per_s = float(rate[1].replace("_", "")) if rate else None
            yield LoggedQuery(each.place, each.text, name=name[1] if name else "", rate=per_s or None)


def _folded(names: Sequence[str]) -> list[str]:
    return [name.strip(' "\xa0').lower().replace(" ", "_") for name in names]


def _table(text: str, label: str) -> tuple[list[str], Iterator[tuple[int, list[str]]]] | None:
    """Its header, and its rows with their lines. The header shows what separates the cells."""
    lines = text.split("\n")
    for start, line in enumerate(lines[:_TITLE_LINES]):
        for separator in "|\t,;":
            header = _folded(line.split(separator))
            if set(header) & set(_TEXTS) and all(re.fullmatch(r"[\w?().%]*", name) for name in header):
                if not set(header) & set(_COUNTS) and len(header) > 1:
                    raise BadInput(
                        f"{label}:{start + 1}: no column has the counts. Call that column `calls`."
                    )
                if len(header) > 1:
                    rows = _aligned(lines, start) if separator == "|" else _separated(lines, start, separator)
                    return header, rows
    return None


def _separated(lines: list[str], start: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, lines)) + len(lines)))
    reader = csv.reader(
        (f"{line}\n" for line in lines[start + 1 :]), delimiter=separator, skipinitialspace=True
    )
    line = start + 2
    for cells in reader:
        yield line, cells
        line = start + 2 + reader.line_num


def _aligned(lines: list[str], start: int) -> Iterator[tuple[int, list[str]]]:
    """As psql and mysql print a table. In psql's, a `+` at the end of a cell continues it below."""
    header = _folded(lines[start].split("|"))
    text_at, width = next(header.index(name) for name in _TEXTS if name in header), len(header)
    row: tuple[int, list[str]] | None = None
    for number, line in enumerate(lines[start + 1 :], start + 2):
        parts = line.split("|")
        if len(parts) < width:
            continue
        end = text_at + len(parts) - width + 1  # Only the query may have bars of its own.
        cells = [*parts[:text_at], "|".join(parts[text_at:end]), *parts[end:]]
        if row:
            row[1][text_at] = f"{row[1][text_at].removesuffix('+')}\n{cells[text_at]}"
        row = row or (number, cells)
        if not row[1][text_at].endswith("+"):
            yield row
            row = None


def _entry(place: str, header: list[str], cells: list[str], omissions: Omissions) -> Iterator[LoggedQuery]:
    row = dict(zip(header, (cell.strip() for cell in cells), strict=False))
    if not any(row.values()):
        return
    text, count = (next((row[name] for name in names if name in row), "") for names in (_TEXTS, _COUNTS))
    calls = _COUNT.fullmatch(count)
    if not text or not calls:
        omissions.add(place, "this is not a query with a whole number of calls, and is skipped.")
    elif times := int(re.sub(r"\D", "", calls[1])):
        yield LoggedQuery(place, text, calls=times)
