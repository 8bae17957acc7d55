"""Turns the tables that a schema has declared into those of a catalog."""

from collections import Counter

from harness.importers.catalog import Catalog, ColumnNames, ForeignKey, Sorted, SourceStore, SourceTable, find
from harness.importers.measuring import TableMeasurer
from harness.importers.references import infer_references
from harness.importers.sql.definitions import DeclaredTable, SqlSchema
from harness.importers.sql.elements import TableConstraint

SourceTables = dict[DeclaredTable, SourceTable]


def catalog_of(schema: SqlSchema) -> tuple[Catalog, SourceTables]:
    """The partitions of a table all stand for that table."""
    catalog = Catalog("sql", schema.dialect, schema.omissions)
    wholes = [each for each in schema.tables if not each.partition_of]
    uses = Counter(each.name[-1].casefold() for each in wholes)
    tables: SourceTables = {}
    for declared in wholes:
        name = "_".join(declared.name[-2:]) if uses[declared.name[-1].casefold()] > 1 else declared.name[-1]
        columns = {column.name: column for column in declared.columns.values()}
        tables[declared] = SourceTable(name, declared.place, columns)
    catalog.tables = list(tables.values())
    for declared in schema.tables:
        whole = declared
        while whole.partition_of:
            whole = whole.partition_of
        if whole in tables:
            tables[declared] = tables[whole]

    stores = {table: SourceStore(table.name, table, table.place, [], indexes=[]) for table in catalog.tables}
    constraints = [(declared, each) for declared in tables for each in declared.constraints]
    # A foreign key that names no columns of its parent needs that parent's key.
    for declared, constraint in sorted(constraints, key=lambda pair: pair[1].kind == "reference"):
        table = tables[declared]
        names = tuple(find(table.columns, each.column) or "" for each in constraint.columns)
        if not names or not all(names):
            what = f"the index or constraint `{constraint.name}`" if constraint.name else "an index"
            schema.omissions.add(
                constraint.place, f"{what} of `{table.name}` is not on plain columns, and is left out."
            )
        elif constraint.kind == "reference":
            parent = schema.table(constraint.parent, beside=declared.name)
            _add_reference(catalog, table, names, constraint, tables.get(parent) if parent else None)
        else:
            _add_constraint(stores[table], names, constraint)
    catalog.stores = list(stores.values())
    infer_references(catalog.tables)
    return catalog, tables


def measurer_of(table: SourceTable) -> TableMeasurer:
    return TableMeasurer(table, [each.columns for each in table.foreign_keys])


def _add_constraint(store: SourceStore, names: ColumnNames, constraint: TableConstraint) -> None:
    table = store.table
    if constraint.kind == "choices":
        table.columns[names[0]].choices = constraint.choices
    elif constraint.kind == "key":
        table.key = table.key or names
    else:
        assert store.indexes is not None
        store.indexes.append(tuple(map(Sorted, names, (each.descending for each in constraint.columns))))
        if constraint.kind == "unique" and names not in table.unique:
            table.unique.append(names)


def _add_reference(
    catalog: Catalog,
    table: SourceTable,
    names: ColumnNames,
    constraint: TableConstraint,
    parent: SourceTable | None,
) -> None:
    targets = tuple(find(parent.columns, name) or "" for name in constraint.targets) if parent else ()
    if parent and not (targets and all(targets)):
        targets = parent.key
    if parent is None or len(targets) != len(names):
        fault = "has no such key" if parent else "is not defined"
        catalog.omissions.add(
            constraint.place,
            f"`{table.name}.{names[0]}` refers to `{'.'.join(constraint.parent)}`, which {fault}. "
            "It is kept as a plain field.",
        )
    elif not any(each.columns == names and each.parent is parent for each in table.foreign_keys):
        table.foreign_keys.append(ForeignKey(names, parent, targets, constraint.cascades))
