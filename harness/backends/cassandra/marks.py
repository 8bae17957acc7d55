"""The table that marks something as a run's: a whole keyspace, or some tables and types in someone else's."""

import re
import time
from dataclasses import dataclass
from typing import Any, Self

from cassandra import ConsistencyLevel
from cassandra.metadata import protect_name

from harness.backends.cassandra.ddl import SchemaEditor
from harness.backends.cassandra.failures import TargetLimited, server_words
from harness.backends.cassandra.schema import SchemaObject
from harness.errors import RequestFailed
from harness.target import Owned

_MOST_ROWS = 10_000  # far more than a run lists; it bounds the read of a table that only has a mark's name
_OF_KEYSPACE = "nosql_harness_mark"
_OF_TABLES = re.compile(r"nh_([a-z0-9]+)_mark")
_RUN_IN_NAME = re.compile(r"nh_([a-z0-9]+)_")


@dataclass(frozen=True)
class MarkTable:
    """One row has the name of what it marks, so a copy of the table elsewhere marks nothing.

    In someone else's keyspace there is a further row for each table, view and type of the run.
    """

    keyspace: str
    table: str = _OF_KEYSPACE

    @classmethod
    def within(cls, keyspace: str, run: str) -> Self:
        return cls(keyspace, f"nh_{run}_mark")

    @classmethod
    def of(cls, owned: Owned) -> Self:
        keyspace, dot, _ = owned.name.partition(".")
        return cls.within(keyspace, owned.run) if dot else cls(keyspace)

    @staticmethod
    def is_named(table: str) -> bool:
        return table == _OF_KEYSPACE or bool(_OF_TABLES.fullmatch(table))

    @property
    def whole_keyspace(self) -> bool:
        return self.table == _OF_KEYSPACE

    @property
    def name(self) -> str:
        """Of what it marks, as the user is shown it."""
        return self.keyspace if self.whole_keyspace else f"{self.keyspace}.{self.table.removesuffix('mark')}*"

    @property
    def cql(self) -> str:
        return f"{protect_name(self.keyspace)}.{protect_name(self.table)}"

    @property
    def run_by_name(self) -> str | None:
        named = _RUN_IN_NAME.match(self.keyspace if self.whole_keyspace else self.table)
        return named[1] if named else None


class Marks:
    def __init__(self, editor: SchemaEditor) -> None:
        self._editor = editor

    def create(self, mark: MarkTable, run: str) -> None:
        listing = "" if mark.whole_keyspace else ", kind text, position int"
        self._editor.define(
            f"CREATE TABLE {mark.cql} (name text PRIMARY KEY, run text, seen_at double{listing})"
        )
        cql = f"INSERT INTO {mark.cql} (name, run, seen_at) VALUES (%s, %s, %s)"
        self._editor.execute(cql, mark.name, run, time.time())

    def touch(self, mark: MarkTable) -> None:
        self._editor.execute(f"UPDATE {mark.cql} SET seen_at = %s WHERE name = %s", time.time(), mark.name)

    def add(self, mark: MarkTable, each: SchemaObject, position: int) -> None:
        cql = f"INSERT INTO {mark.cql} (name, kind, position) VALUES (%s, %s, %s)"
        self._editor.execute(cql, each.name, each.kind, position)

    def owner(self, mark: MarkTable) -> Owned | None:
        """Raises TargetFailed if the table is there and cannot be read, since it may well be ours."""
        rows = self._rows(mark)
        if not rows and mark.run_by_name and self._is_alone(mark):
            return Owned(mark.name, mark.run_by_name)  # Its run was killed before it wrote the row.
        for row in rows:
            if getattr(row, "name", None) == mark.name and getattr(row, "run", None):
                # A mark that version 0.1.0 made has no time.
                return Owned(mark.name, row.run, getattr(row, "seen_at", None))
        return None

    def objects(self, mark: MarkTable) -> list[SchemaObject]:
        """In the order of their creation."""
        rows = [row for row in self._rows(mark) if row.kind in ("TYPE", "TABLE", "MATERIALIZED VIEW")]
        return [SchemaObject(row.kind, row.name) for row in sorted(rows, key=lambda row: row.position)]

    def quorum_refusal(self, mark: MarkTable) -> str | None:
        """What the target says, if it refuses a quorum read of a table that it lets us read otherwise."""
        cql = f"SELECT run FROM {mark.cql} WHERE name = %s"
        self._editor.execute(cql, mark.name, level=ConsistencyLevel.LOCAL_ONE)
        try:
            self._editor.execute(cql, mark.name, level=ConsistencyLevel.LOCAL_QUORUM)
        except RequestFailed as error:
            if error.transient:
                raise
            return server_words(str(error))
        except TargetLimited as error:
            return error.cause
        return None

    def _is_alone(self, mark: MarkTable) -> bool:
        """Whether to drop what an empty mark stands for would take no other table with it."""
        names = self._editor.names_in(mark.keyspace)
        return names == {mark.table} if mark.whole_keyspace else mark.table in names

    def _rows(self, mark: MarkTable, level: int | None = None) -> list[Any]:
        try:
            return self._editor.execute(f"SELECT * FROM {mark.cql} LIMIT {_MOST_ROWS}", level=level)
        except RequestFailed as error:
            if error.kind == "unavailable" and level is None:  # Nodes are down, or in another datacenter.
                return self._rows(mark, ConsistencyLevel.ONE)
            if not error.transient and (mark.keyspace, mark.table) not in self._editor.tables():
                return []
            raise
