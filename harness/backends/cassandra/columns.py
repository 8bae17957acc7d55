"""A collection's share of its table, for diagrams."""

from harness.backends.cassandra.access import indexed
from harness.backends.cassandra.tables import TableMapping
from harness.backends.columns import DiagramColumn, copy_of, nested
from harness.study.fields import Type


def _cql_type(type: Type) -> str:
    if type.item:
        key = "text, " if type.name == "map" else ""
        return f"{type.name}<{key}{_cql_type(type.item)}>"
    return type.label or type.declared


def columns_of(member: TableMapping) -> list[DiagramColumn]:
    collection = member.collection
    table, names = member.table, {stored: name for name, stored in member.columns.items()}
    columns = []
    for stored in table.columns.values():
        if stored not in names and stored not in member.constants:
            continue
        name = names.get(stored, "")
        if nest := collection.shape.nests.get(name):
            column = nested(stored.name, stored.type, nest, _cql_type)
        else:
            column = DiagramColumn(name=stored.name, type=stored.type, copy_of=copy_of(collection, name))
        if stored in table.partition:
            column.role = "partition"
        elif stored in table.clustering:
            column.role = "descending" if stored.descending else "ascending"
        elif stored.static or stored.type == "counter":
            column.role = "static" if stored.static else "counter"
        column.indexed = name in indexed(collection)
        columns.append(column)
    return columns
