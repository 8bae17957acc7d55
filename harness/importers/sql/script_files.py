"""Reads SQL scripts: a schema, migrations or a dump."""

from collections.abc import Sequence

from harness.importers import dumps
from harness.importers.catalog import Catalog, Omissions
from harness.importers.files import SourceFile
from harness.importers.measuring import TableMeasurer
from harness.importers.sql.definitions import SqlSchema
from harness.importers.sql.tables import catalog_of, measurer_of


def read_scripts(files: Sequence[SourceFile], dialect: str, omissions: Omissions) -> Catalog:
    schema = SqlSchema(dialect, omissions)
    with_rows = dumps.define(files, dialect, schema.apply)
    catalog, tables = catalog_of(schema)
    of_table = {table: measurer_of(table) for table in catalog.tables}
    measurers: dict[object, TableMeasurer] = {declared: of_table[table] for declared, table in tables.items()}
    dumps.measure(with_rows, dialect, lambda name: measurers.get(schema.table(name)), omissions)
    return catalog
