"""A table, and how the rows of each collection in it map to its columns."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import Any

from harness.backends.cassandra.access import indexed, is_keyed
from harness.backends.cassandra.values import Codec, Keyed, Types, quoted
from harness.backends.names import plain, unused
from harness.study.fields import NUMBERS, Value
from harness.study.layouts import Collection
from harness.study.shapes import Nest

# No clustering column may be null, so a row has these in the ones that belong to other collections.
_FILLERS: dict[str, Value] = {
    "text": "-",
    "uuid": "00000000-0000-0000-0000-000000000000",
    "boolean": False,
    "date": "1970-01-01",
    "timestamp": "1970-01-01T00:00:00.000Z",
    "timeuuid": "1970-01-01T00:00:00.000Z",
    "ascii": "-",
    "inet": "0.0.0.0",
} | dict.fromkeys((*NUMBERS, "float", "varint", "time"), 0)


@dataclass(frozen=True, eq=False)
class CqlColumn:
    name: str
    codec: Codec
    type: str
    static: bool = False
    descending: bool = False
    keyed: Keyed | None = None

    @property
    def cql(self) -> str:
        return quoted(self.name)


@dataclass(eq=False)
class TableMapping:
    """One collection's share of a table."""

    collection: Collection
    table: "CqlTable"
    columns: dict[str, CqlColumn]  # by their names in a row
    static: bool  # it has one row in a partition that others share
    constants: dict[CqlColumn, Value]  # its type and fillers; for a static one, a mark that it is there

    @property
    def key(self) -> list[str]:
        return [part.name for part in (*self.collection.partition, *self.collection.clustering)]

    @property
    def only_list(self) -> CqlColumn | None:
        """For the one list beside static columns: a column that is null where a partition has only those."""
        table = self.table
        is_only_list = table.lists == [self.collection] and len(table.members) > 1
        return table.clustering[0] if is_only_list else None

    @property
    def required(self) -> list[str]:
        """The columns beyond the key that are null only where the row is absent."""
        columns = self.collection.shape.columns.items()
        return [n for n, p in columns if n not in self.key and not (p.optional or p.field.type.item)]

    @property
    def witness(self) -> CqlColumn:
        """A static column that is null only where the row is absent."""
        return next(iter(self.constants), None) or self.columns[self.required[0]]


class CqlTable:
    def __init__(
        self,
        keyspace: str,
        collections: Sequence[Collection],
        types: Types,
        thawed: Container[Nest],
        refused: Container[str] = (),
    ) -> None:
        """`thawed` has the nested objects whose fields are written one by one, and so cannot be frozen.

        `refused` has the names that no column may have.
        """
        host = collections[0]
        self.keyspace = keyspace
        self.name = types.named(host.name)
        self.cql = f"{quoted(keyspace)}.{quoted(self.name)}"
        self.columns: dict[str, CqlColumn] = {}
        self._types = types
        self._thawed = thawed
        self._refused = refused
        self.partition = [self._add(part.name, types.of(part.type)) for part in host.partition]
        shared = len(collections) > 1
        self.lists = [collection for collection in collections if collection.clustering]
        self.kind = self._add("type", Codec("text")) if len(self.lists) > 1 else None
        self.clustering = [self.kind] if self.kind else []
        own = self._clustering()
        self.members = {c: self._member(c, own.get(c, []), shared) for c in collections}

    @property
    def indexed(self) -> list[CqlColumn]:
        return list(dict.fromkeys(m.columns[name] for c, m in self.members.items() for name in indexed(c)))

    def _add(self, name: str, codec: Codec, type: str | None = None, **options: Any) -> CqlColumn:
        name = unused(name, self.columns)
        if name in self._refused or "/*" in name or "*/" in name:  # which cqlsh may take for a comment
            name = unused(plain(name), self.columns)
        column = CqlColumn(name, codec, type or codec.cql, **options)
        self.columns[column.name] = column
        return column

    def _clustering(self) -> dict[Collection, list[CqlColumn]]:
        """Collections that cluster alike share their columns."""
        alike: dict[object, list[Collection]] = {}
        for collection in self.lists:
            signature = tuple((part.name, part.type, part.descending) for part in collection.clustering)
            alike.setdefault(signature, []).append(collection)
        own: dict[Collection, list[CqlColumn]] = {}
        for first, *others in alike.values():
            owner = "child" if others else first.entity.name
            columns = [
                self._add(self._name(owner, part.name), self._types.of(part.type), descending=part.descending)
                for part in first.clustering
            ]
            self.clustering += columns
            own |= dict.fromkeys([first, *others], columns)
        return own

    def _name(self, owner: str, name: str) -> str:
        return f"{owner}_{name}" if name in self.columns else name

    def _member(self, collection: Collection, clustering: list[CqlColumn], shared: bool) -> TableMapping:
        parts = (*collection.partition, *collection.clustering)
        columns = {part.name: column for part, column in zip(parts, self.partition + clustering, strict=True)}
        lone = shared and not clustering
        static = lone and bool(self.lists)  # without clustering columns, a partition is one plain row
        counters = collection.counters
        certain = False
        for name, path in collection.shape.columns.items():
            if name not in columns:
                codec = self._types.of(path.field.type)
                type = codec.frozen if codec.cells and not path.field.type.item else None
                if name in counters:  # One that nothing was ever added to reads as null.
                    codec, type = replace(codec, empty=int), "counter"
                columns[name] = self._add(
                    self._name(collection.entity.name, name), codec, type, static=static
                )
                certain = certain or not (path.optional or path.field.type.item)
        for name, nest in collection.shape.nests.items():
            keyed = self._types.keyed(nest) if is_keyed(nest) else None
            codec = keyed.whole if keyed else self._types.nested(nest)
            type = None if keyed or nest in self._thawed else codec.frozen
            columns[name] = self._add(
                self._name(collection.entity.name, name), codec, type, static=static, keyed=keyed
            )
        constants: dict[CqlColumn, Value] = {}
        if lone and not certain:
            constants[self._add(f"has_{collection.entity.name}", Codec("boolean"), static=static)] = True
        if self.kind and clustering:
            others = [column for column in self.clustering if column not in clustering]
            constants = {c: collection.name if c is self.kind else _FILLERS[c.type] for c in others}
        return TableMapping(collection, self, columns, lone, constants)
