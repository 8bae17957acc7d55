"""What a collection stores, under the names and types that a database gives it. Diagrams draw these."""

from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel, Field

from harness.study.fields import Type
from harness.study.layouts import Collection
from harness.study.shapes import Nest

Role = Literal["partition", "ascending", "descending", "id", "static", "counter", "value"]


class DiagramColumn(BaseModel):
    name: str
    type: str
    role: Role = "value"
    indexed: bool = False  # by an index of its own, which a Cosmos DB property never needs
    copy_of: str | None = None  # the path, for another record's value
    nest: str | None = None  # for related records: their entity, and any cap on them
    members: list["DiagramColumn"] = Field(default_factory=list)  # of those records


def copy_of(collection: Collection, name: str) -> str | None:
    path = collection.shape.columns.get(name)
    return str(path) if path and path.refs else None


def nested(name: str, type: str, nest: Nest, type_name: Callable[[Type], str]) -> DiagramColumn:
    shape = nest.shape
    members = [
        DiagramColumn(name=column, type=type_name(path.field.type), copy_of=str(path) if path.refs else None)
        for column, path in shape.columns.items()
    ]
    members += [nested(n, kind_of_nest(inner), inner, type_name) for n, inner in shape.nests.items()]
    cap = f", at most {nest.selection.limit}" if nest.selection.limit else ""
    return DiagramColumn(name=name, type=type, nest=shape.entity.name + cap, members=members)


def kind_of_nest(nest: Nest) -> str:
    return "array" if nest.link.many else "object"
