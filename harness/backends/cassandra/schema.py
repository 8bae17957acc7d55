"""A layout as keyspaces, user types, tables, views and indexes."""

import re
from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple

from harness.backends import columns
from harness.backends.cassandra import statements
from harness.backends.cassandra.access import compared_columns
from harness.backends.cassandra.columns import columns_of
from harness.backends.cassandra.limitations import CUSTOM_INDEXES, NO_TUNING
from harness.backends.cassandra.options import cql_options
from harness.backends.cassandra.tables import CqlColumn, CqlTable
from harness.backends.cassandra.values import NAME, Types, quoted
from harness.backends.names import namespace
from harness.plan.steps import DeleteStep, InsertStep, LayoutPlan, Query, UpdateStep, WriteStep
from harness.study.layouts import Collection
from harness.study.shapes import Row

_KEYSPACE = re.compile(  # The server keeps some names for itself.
    rf"(?!(?i:system(_(auth|distributed|schema|traces|views|virtual_schema))?)$){NAME.pattern}", re.ASCII
)


def replication(copies: int = 3) -> str:
    """That many in each datacenter."""
    return f"{{'class': 'NetworkTopologyStrategy', 'replication_factor': {copies}}}"


class SchemaObject(NamedTuple):
    kind: Literal["TYPE", "TABLE", "MATERIALIZED VIEW"]
    name: str


class CassandraSchema:
    def __init__(self, plan: LayoutPlan, run: str | None, existing_keyspace: str | None = None) -> None:
        """In an existing keyspace, the names of tables and types tell the run and the layout."""
        prefix = f"nh_{run}_{plan.layout.name}__" if existing_keyspace else ""
        self.plan = plan
        updates = [
            w
            for p in plan.plans.values()
            for w in p.writes
            if isinstance(w, UpdateStep) and w.method == "patch"
        ]
        thawed = {edit.nests[0] for update in updates for edit in update.edits if edit.nests and edit.column}
        self.keyspaces: dict[str, Types] = {}

        def table(collections: list[Collection], refused: Iterable[str] = ()) -> CqlTable:
            keyspace = existing_keyspace or namespace(plan, collections[0], run, _KEYSPACE)
            types = self.keyspaces.setdefault(keyspace, Types(prefix))
            return CqlTable(keyspace, collections, types, thawed, set(refused))

        self.tables = {name: table(collections) for name, collections in plan.tables.items()}
        # A column can have any name, unless it has an index. It is then renamed in its views too.
        if odd := [
            c.name for each in self.tables.values() for c in each.indexed if not NAME.fullmatch(c.name)
        ]:
            self.tables = {name: table(collections, odd) for name, collections in plan.tables.items()}
        self.members = {c: member for table in self.tables.values() for c, member in table.members.items()}

    def changing(self, collection: Collection) -> list[str]:
        """The columns beside the key that some pattern changes. A move is made only if they are as read."""
        updates = [write for write in self.plan.writes_to(collection) if isinstance(write, UpdateStep)]
        names = dict.fromkeys(edit.top for update in updates for edit in update.edits)
        return [name for name in names if name not in self.members[collection].key]

    def objects(self) -> Iterator[SchemaObject]:
        """What `definitions` creates, in that order. An index goes with its table."""
        for types in self.keyspaces.values():
            for name in types.user_types:
                yield SchemaObject("TYPE", name)
        for host in self._hosts():
            yield SchemaObject("MATERIALIZED VIEW" if host.base else "TABLE", self.tables[host.name].name)

    def definitions(self, purchases: Mapping[str, str] = MappingProxyType({})) -> Iterator[str]:
        """All but the keyspaces themselves, each after what it depends on.

        `purchases` has, for a table on a managed service, the option that buys its throughput.
        """
        for keyspace, types in self.keyspaces.items():
            for name, fields in types.user_types.items():
                yield f"CREATE TYPE {quoted(keyspace)}.{quoted(name)} ({fields})"
        for host in self._hosts():
            table = self.tables[host.name]
            tuning = [] if NO_TUNING in self.plan.limitations else list(cql_options(host.options))
            tuning += [purchases[host.name]] if host.name in purchases and not host.base else []
            if host.base:
                yield _view(table, self.tables[host.base], tuning)
            else:
                yield _table(table, host, tuning)
            yield from _indexes(table, self.plan.limitations)

    def _hosts(self) -> list[Collection]:
        hosts = [next(iter(table.members)) for table in self.tables.values()]
        return sorted(hosts, key=lambda host: bool(host.base))

    def ddl(self) -> str:
        keyspaces = [
            f"CREATE KEYSPACE {quoted(name)} WITH replication = {replication()}" for name in self.keyspaces
        ]
        return "\n\n".join(f"{statement};" for statement in (*keyspaces, *self.definitions()))

    def diagram(self, collection: Collection) -> list[columns.DiagramColumn]:
        return columns_of(self.members[collection])

    def sample(self, collection: Collection, row: Row) -> Row:
        member = self.members[collection]
        for part in collection.clustering:  # A view's order ends with the computed parts of its base's key.
            if part.compute:
                source = collection.shape.column(part.path) if part.path else None
                row = row | {part.name: part.compute(row[source] if source else None)}
        stored = {column.name: row[name] for name, column in member.columns.items()}
        return stored | {column.name: value for column, value in member.constants.items()}

    def describe(self, step: Query | WriteStep) -> list[str]:
        if isinstance(step, Query):
            return [statements.select(step, self.members, self.plan.limitations).cql]
        member = self.members[step.collection]

        def write(cql: str, compared: Iterable[str] = ()) -> str:
            compared = dict.fromkeys([*compared, *(step.gate.compared if step.gate else ())])
            return statements.only_if(cql, member, compared, step.gate) if step.conditional else cql

        insert = statements.insert_if_absent(member)[0] if step.conditional else statements.insert(member)
        if isinstance(step, DeleteStep):
            within = [(predicate.column, predicate.operator) for predicate in step.predicates]
            as_read = self.changing(step.collection) if step.gate else []
            key = [part.name for part, _ in step.key]
            return [write(statements.delete(member, key, within, step.keeps_guests), as_read)]
        if isinstance(step, InsertStep):
            adding = [
                statements.assignment(member.columns[name], "+") for name in statements.counting(member)
            ]
            return [statements.update(member, adding) if adding else insert]
        if step.method == "move":
            return [write(statements.delete(member, member.key), self.changing(step.collection)), insert]
        if step.method == "patch":
            assignments = [statements.edit_assignment(edit, member) for edit in step.edits]
            return [write(statements.update(member, dict.fromkeys(assignments)))]
        columns = [member.columns[edit.top] for edit in step.edits]
        assignments = [statements.assignment(column, "+" if column.keyed else "") for column in columns]
        return [write(statements.update(member, dict.fromkeys(assignments)), compared_columns(step.edits))]


def _names(columns: list[CqlColumn]) -> str:
    return ", ".join(column.cql for column in columns)


def _primary_key(table: CqlTable) -> str:
    partition = _names(table.partition) if len(table.partition) == 1 else f"({_names(table.partition)})"
    return f"PRIMARY KEY ({', '.join(filter(None, [partition, _names(table.clustering)]))})"


def _options(table: CqlTable, tuning: list[str], ttl_s: int | None) -> str:
    options = [f"default_time_to_live = {ttl_s}", *tuning] if ttl_s else [*tuning]
    if table.clustering:
        order = ", ".join(f"{c.cql} {'DESC' if c.descending else 'ASC'}" for c in table.clustering)
        options.insert(0, f"CLUSTERING ORDER BY ({order})")
    return f" WITH {' AND '.join(options)}" if options else ""


def _table(table: CqlTable, host: Collection, tuning: list[str]) -> str:
    lines = [f"{c.cql} {c.type}{' STATIC' if c.static else ''}" for c in table.columns.values()]
    body = ",\n    ".join([*lines, _primary_key(table)])
    return f"CREATE TABLE {table.cql} (\n    {body}\n){_options(table, tuning, host.ttl_s)}"


def _view(view: CqlTable, base: CqlTable, tuning: list[str]) -> str:
    present = " AND ".join(f"{column.cql} IS NOT NULL" for column in (*view.partition, *view.clustering))
    return (
        f"CREATE MATERIALIZED VIEW {view.cql} AS\n"
        f"    SELECT {_names(list(view.columns.values()))} FROM {base.cql}\n"
        f"    WHERE {present}\n"
        f"    {_primary_key(view)}{_options(view, tuning, None)}"
    )


def _indexes(table: CqlTable, limitations: frozenset[str]) -> Iterator[str]:
    """The server names them, and keeps the names apart."""
    for column in table.indexed:
        target = f"KEYS({column.cql})" if column.keyed and not column.keyed.is_set else column.cql
        if CUSTOM_INDEXES in limitations:
            yield f"CREATE CUSTOM INDEX ON {table.cql} ({target}) USING 'StorageAttachedIndex'"
        else:
            yield f"CREATE INDEX ON {table.cql} ({target}) USING 'sai'"
