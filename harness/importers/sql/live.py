"""Reads a live SQL database: its schema by reflection, and a bounded sample of its rows.

SQLAlchemy writes what it has reflected as statements, which are then read as a script's would be.
"""

import json
import random
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import CompileError, DBAPIError, SAWarning
from sqlalchemy.schema import CreateIndex, CreateTable

from harness.errors import TargetFailed
from harness.importers.catalog import Catalog, ColumnNames, Omissions, SourceColumn, SourceTable
from harness.importers.scripts import ScriptStatement
from harness.importers.sql.connecting import SqlServerUrl, connected
from harness.importers.sql.definitions import SqlSchema
from harness.importers.sql.tables import catalog_of, measurer_of
from harness.importers.statistics import Frequencies

SAMPLE_ROWS = 10_000
_SAMPLE_BYTES = 50_000_000
_COUNTED_KEYS = 500  # whose rows are counted, for one foreign key of a table that is larger than the sample
_SYSTEM_SCHEMAS = ("information_schema", "sys", "guest")
# The number of rows that each server keeps for its own planner.
_ESTIMATES = {
    "postgres": """SELECT sum(greatest(reltuples, 0)) FROM pg_class, to_regclass(:qualified) AS whole
        WHERE relkind = 'r' AND (oid = whole OR oid IN (SELECT relid FROM pg_partition_tree(whole)))""",
    "mysql": """SELECT table_rows FROM information_schema.tables
        WHERE table_schema = DATABASE() AND table_name = :name""",
    "sqlserver": """SELECT sum(rows) FROM sys.partitions
        WHERE object_id = OBJECT_ID(:qualified) AND index_id < 2""",
}
_TRIGGERS = {
    "postgres": "SELECT DISTINCT tgname FROM pg_trigger WHERE NOT tgisinternal ORDER BY 1",
    "mysql": "SELECT trigger_name FROM information_schema.triggers WHERE trigger_schema = DATABASE()",
    "sqlserver": "SELECT name FROM sys.triggers",
}
_PARTITIONS = (
    "SELECT nspname, relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE relispartition"
)


def read_database(url: SqlServerUrl, omissions: Omissions) -> Catalog:
    with connected(url) as connection, warnings.catch_warnings():
        warnings.simplefilter("ignore", SAWarning)  # about types that it does not know, which are listed
        database = _LiveDatabase(connection, url, omissions)
        try:
            reflected = database.reflect()
        except DBAPIError as error:
            raise TargetFailed(f"{url.place}: its schema cannot be read. {_cause(error)}") from None
        catalog, tables = catalog_of(database.schema)
        for table in reflected:
            if declared := database.schema.table((table.schema or "", table.name)):
                with database.attempting(f"the rows of `{table.name}` were not measured"):
                    database.measure(table, tables[declared])
    return catalog


def _cause(error: DBAPIError) -> str:
    return str(error.orig).partition("\n")[0]


class _LiveDatabase:
    def __init__(self, connection: sa.Connection, url: SqlServerUrl, omissions: Omissions) -> None:
        self._connection, self._url, self._omissions = connection, url, omissions
        self.schema = SqlSchema(url.dialect, omissions)

    @contextmanager
    def attempting(self, loss: str) -> Iterator[None]:
        """A timeout or a missing permission costs one figure. No transaction outlasts its step."""
        try:
            yield
        except DBAPIError as error:
            if error.connection_invalidated:
                raise TargetFailed(f"{self._url.place}: the connection was lost. Try again.") from None
            # The server's own words might quote a row.
            self._omissions.add(self._url.place, f"{loss} ({type(error.orig).__name__}).")
        self._connection.rollback()

    def reflect(self) -> list[sa.Table]:
        metadata, inspector, dialect = sa.MetaData(), sa.inspect(self._connection), self._url.dialect
        every: Sequence[str | None] = [None] if dialect == "mysql" else inspector.get_schema_names()
        for schema in (name for name in self._url.schemas or every if name not in _SYSTEM_SCHEMAS):
            metadata.reflect(self._connection, schema=schema, resolve_fks=False)
            for view in inspector.get_view_names(schema):
                self._apply(f"CREATE VIEW {view}")
        for trigger in self._connection.scalars(sa.text(_TRIGGERS[dialect])):
            self._apply(f"CREATE TRIGGER {trigger}")
        partitions = self._connection.execute(sa.text(_PARTITIONS)).all() if dialect == "postgres" else []
        tables = [table for table in metadata.tables.values() if (table.schema, table.name) not in partitions]
        for table in sorted(tables, key=lambda table: table.fullname):
            self._define(table, inspector)
        return tables

    def _apply(self, statement: object) -> None:
        text = str(statement).strip().replace("%%", "%")  # as it is written for a driver
        self.schema.apply(ScriptStatement(self._url.place, text))

    def _define(self, table: sa.Table, inspector: sa.Inspector) -> None:
        dialect = self._connection.dialect
        for column in table.columns:
            column.type = getattr(column.type, "data_type", column.type)  # of a domain
            if isinstance(column.type, sa.Enum) and column.type.name:
                choices = tuple(column.type.enums)
                self.schema.types[column.type.name.lower()] = SourceColumn("", "text", True, choices=choices)
            try:
                column.type.compile(dialect)
            except CompileError:
                column.type = sa.Text()
                self._omissions.add(
                    self._url.place, f"`{table.name}.{column.name}`: its type is taken as text."
                )
        self._apply(CreateTable(table, include_foreign_key_constraints=[]).compile(dialect=dialect))
        for index in sorted(table.indexes, key=lambda index: index.name or ""):
            self._apply(CreateIndex(index).compile(dialect=dialect))
        quote, name = dialect.identifier_preparer.quote, dialect.identifier_preparer.format_table(table)
        for key in inspector.get_foreign_keys(table.name, table.schema):
            parent = ".".join(map(quote, filter(None, [key["referred_schema"], key["referred_table"]])))
            own = ", ".join(map(quote, key["constrained_columns"]))
            theirs = ", ".join(map(quote, key["referred_columns"]))
            cascade = " ON DELETE CASCADE" if key.get("options", {}).get("ondelete") == "CASCADE" else ""
            self._apply(f"ALTER TABLE {name} ADD FOREIGN KEY ({own}) REFERENCES {parent} ({theirs}){cascade}")

    def measure(self, reflected: sa.Table, table: SourceTable) -> None:
        # Without their types, values come as the driver gives them, and none can fail to convert.
        plain = sa.table(reflected.name, *map(sa.column, reflected.columns.keys()), schema=reflected.schema)
        rows, whole = self._rows(sa.select(plain))
        total = len(rows) if whole else max(self._count(reflected), len(rows) + 1)
        if not whole:
            rows = self._rows(self._spread(plain, SAMPLE_ROWS / total))[0] or rows
        names, measurer = plain.columns.keys(), measurer_of(table)
        measurer.add(names, [[json.dumps(v) if isinstance(v, dict) else v for v in row] for row in rows])
        measurer.finish(total)
        for key in table.foreign_keys if table.estimated else ():
            with self.attempting(f"the rows for each `{table.name}.{key.columns[0]}` were not counted"):
                if (sizes := self._group_sizes(plain, key.columns, rows, total)).counts:
                    nulls = max(table.columns[name].null_share or 0 for name in key.columns)
                    table.groups[key.columns] = sizes.holding(total * (1 - nulls))

    def _rows(self, query: sa.Select[Any]) -> tuple[list[sa.Row[Any]], bool]:
        """As many as a sample takes, and whether those are all."""
        rows, size = [], 0
        with self._connection.execute(
            query.limit(SAMPLE_ROWS + 1).execution_options(yield_per=200)
        ) as result:
            for row in result:
                rows.append(row)
                size += sum(len(str(value)) for value in row)
                if size > _SAMPLE_BYTES or len(rows) > SAMPLE_ROWS:
                    return rows, False
        return rows, True

    def _count(self, table: sa.Table) -> int:
        qualified = self._connection.dialect.identifier_preparer.format_table(table)
        query = sa.text(_ESTIMATES[self._url.dialect])
        kept = int(self._connection.scalar(query, {"qualified": qualified, "name": table.name}) or 0)
        if kept > 100 * SAMPLE_ROWS:
            return kept
        return self._connection.scalar(sa.select(sa.func.count()).select_from(table)) or 0

    def _spread(self, table: sa.TableClause, share: float) -> sa.Select[Any]:
        """Rows from all over the table, for which the server reads at most a hundred times as many."""
        share *= 0.9  # so that the limit does not cut off the table's end
        if self._url.dialect == "mysql":
            return sa.select(table).where(sa.func.rand(0) < max(share, 0.01))
        if self._url.dialect == "sqlserver":
            return sa.select(table).with_hint(table, f"TABLESAMPLE ({100 * share:f} PERCENT) REPEATABLE (0)")
        method = sa.func.bernoulli if share > 0.01 else sa.func.system
        return sa.select(sa.tablesample(table, method(100 * share), seed=sa.literal_column("0")))

    def _group_sizes(
        self, table: sa.TableClause, names: ColumnNames, rows: Sequence[sa.Row[Any]], total: int
    ) -> Frequencies:
        drawn = random.Random(0).sample(rows, min(len(rows), _COUNTED_KEYS))
        keys = dict.fromkeys(tuple(row._mapping[name] for name in names) for row in drawn)
        columns = [table.columns[name] for name in names]
        # Without a type, so that the server takes each for a value of its column's own type.
        matches = [
            sa.and_(
                *(
                    column == sa.literal(value, sa.types.NullType())
                    for column, value in zip(columns, key, strict=True)
                )
            )
            for key in keys
            if None not in key
        ]
        query = sa.select(sa.func.count()).select_from(table).where(sa.or_(sa.false(), *matches))
        return Frequencies.of_sample(self._connection.scalars(query.group_by(*columns)), len(drawn) / total)
