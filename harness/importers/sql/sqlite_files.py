"""Reads a SQLite database, which keeps the statements that made it."""

import sqlite3
from contextlib import closing

from harness.errors import BadInput
from harness.importers.catalog import Catalog, Omissions
from harness.importers.files import SourceFile
from harness.importers.lexing import LEXICONS
from harness.importers.scripts import ScriptStatement
from harness.importers.sql.definitions import SqlSchema
from harness.importers.sql.tables import catalog_of, measurer_of

_BATCH_BYTES = 4_000_000


def read_sqlite(file: SourceFile, omissions: Omissions) -> Catalog:
    try:
        with closing(sqlite3.connect(f"{file.path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            connection.text_factory = lambda raw: raw.decode(errors="replace")
            return _read(connection, file.label, omissions)
    except sqlite3.Error as error:
        raise BadInput(
            f"{file.label}: SQLite cannot read it ({error}). Give a whole, uncompressed copy."
        ) from None


def _read(connection: sqlite3.Connection, label: str, omissions: Omissions) -> Catalog:
    schema = SqlSchema("sqlite", omissions)
    defined = connection.execute("SELECT name, sql FROM sqlite_master WHERE sql NOT NULL ORDER BY rowid")
    for _, text in defined.fetchall():
        tokens = LEXICONS["sqlite"].token.finditer(text)
        schema.apply(
            ScriptStatement(label, "".join(" " if t.lastgroup == "comment" else t[0] for t in tokens))
        )
    catalog, tables = catalog_of(schema)
    for declared, table in tables.items():
        quoted = declared.name[-1].replace('"', '""')
        cursor = connection.execute(f'SELECT * FROM "{quoted}"')
        names, measurer = [each[0] for each in cursor.description], measurer_of(table)
        batch, size = [], 0
        for row in cursor:
            batch.append(row)
            size += sum(len(value) if isinstance(value, str | bytes) else 8 for value in row) + 50 * len(row)
            if size > _BATCH_BYTES:
                measurer.add(names, batch)
                batch, size = [], 0
        measurer.add(names, batch)
        measurer.finish()
    return catalog
