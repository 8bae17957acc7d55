"""What a collection stores, under the names and types that each database gives it."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import BaseModel, Field

from harness.backends import Kind
from harness.backends.cassandra import schema as cassandra
from harness.backends.cassandra.rules import indexed
from harness.backends.cosmos import schema as cosmos
from harness.backends.cosmos.items import KIND, bare
from harness.study.fields import NUMBERS, Type
from harness.study.layouts import Collection
from harness.study.shapes import Nest

Role = Literal["partition", "ascending", "descending", "id", "static", "counter", "value"]


class Column(BaseModel):
    name: str
    type: str
    role: Role = "value"
    indexed: bool = False  # by an index of its own, which a Cosmos DB property never needs
    copy_of: str | None = None  # the path, for another record's value
    nest: str | None = None  # for related records: their entity, and any cap on them
    members: list["Column"] = Field(default_factory=list)  # of those records


def _copy_of(collection: Collection, name: str) -> str | None:
    path = collection.shape.columns.get(name)
    return str(path) if path and path.refs else None


def _nested(name: str, type: str, nest: Nest, type_name: Callable[[Type], str]) -> Column:
    shape = nest.shape
    members = [
        Column(name=column, type=type_name(path.field.type), copy_of=str(path) if path.refs else None)
        for column, path in shape.columns.items()
    ]
    members += [_nested(n, _json_nest(inner), inner, type_name) for n, inner in shape.nests.items()]
    cap = f", at most {nest.window.limit}" if nest.window.limit else ""
    return Column(name=name, type=type, nest=shape.entity.name + cap, members=members)


def _cql_type(type: Type) -> str:
    if type.item:
        return f"{type.name}<{'text, ' * (type.name == 'map')}{_cql_type(type.item)}>"
    return type.label or type.name


def _of_table(schema: cassandra.Schema, collection: Collection) -> list[Column]:
    member = schema.members[collection]
    table, names = member.table, {stored: name for name, stored in member.columns.items()}
    columns = []
    for stored in table.columns.values():
        if stored not in names and stored not in member.constants:
            continue
        name = names.get(stored, "")
        if nest := collection.shape.nests.get(name):
            column = _nested(stored.name, stored.type, nest, _cql_type)
        else:
            column = Column(name=stored.name, type=stored.type, copy_of=_copy_of(collection, name))
        if stored in table.partition:
            column.role = "partition"
        elif stored in table.clustering:
            column.role = "descending" if stored.descending else "ascending"
        elif stored.static or stored.type == "counter":
            column.role = "static" if stored.static else "counter"
        column.indexed = name in indexed(collection)
        columns.append(column)
    return columns


def _json_type(type: Type) -> str:
    if type.name in ("list", "set") and type.item:
        return f"{_json_type(type.item)}[]"
    if type.name in ("map", "struct"):
        return "object"
    return "number" if type.name in NUMBERS else "boolean" if type.name == "boolean" else "string"


def _json_nest(nest: Nest) -> str:
    return "array" if nest.link.many else "object"


def _of_item(schema: cosmos.Schema, collection: Collection) -> list[Column]:
    items, shape = schema.items[collection], collection.shape
    own = ["id", items.partition_property, *([KIND] if items.kind else [])]
    columns = {name: Column(name=name, type="string") for name in own}
    for name, path in shape.columns.items():
        stored = items.properties[name]
        columns[stored] = Column(
            name=stored, type=_json_type(path.field.type), copy_of=_copy_of(collection, name)
        )
    for name, nest in shape.nests.items():
        stored = items.properties[name]
        columns[stored] = column = _nested(stored, _json_nest(nest), nest, _json_type)
        if bare(nest):
            column.type, column.members = f"{column.members[0].type}[]", []
    columns["id"].role = "id"
    columns[items.partition_property].role = "partition"
    return list(columns.values())


COLUMNS: dict[Kind, Callable[[Any, Collection], list[Column]]] = {"cassandra": _of_table, "cosmos": _of_item}
