"""Schema changes, and the mark that tells the harness's keyspaces from everyone else's."""

import re
import time
from typing import Any

from cassandra import ConsistencyLevel
from cassandra.encoder import cql_quote
from cassandra.metadata import protect_name
from cassandra.policies import HostDistance
from cassandra.query import SimpleStatement
from gevent.lock import Semaphore

from harness.backends.cassandra.cluster import AGREEMENT_S
from harness.backends.cassandra.failures import translated
from harness.backends.cassandra.settings import CassandraSettings, Service
from harness.errors import BadInput, RequestFailed, TargetFailed
from harness.target import Owned

MARK = "nosql_harness_mark"  # a table whose one row names its keyspace and the run that made it

_DDL_S = 300
_POLL_S = 0.5
_NAME = r'(\w+|"[^"]+")'
_CHANGE = re.compile(
    rf"\s*(CREATE|ALTER|DROP)\s+(KEYSPACE|TABLE|TYPE)\s+(?:IF\s+(?:NOT\s+)?EXISTS\s+)?{_NAME}(?:\.{_NAME})?",
    re.IGNORECASE,
)


class Keyspaces:
    def __init__(self, session: Any, settings: CassandraSettings, service: Service) -> None:
        self._session = session
        self._settings = settings
        self._service = service
        self._defining = Semaphore()

    def define(self, *statements: str) -> None:
        """One node takes all the changes in order, so the others' agreement is awaited only once."""
        cluster = self._session.cluster
        node = None
        with self._defining, translated(self._service):
            for number, cql in enumerate(statements, 1):
                cluster.max_schema_agreement_wait = AGREEMENT_S if number == len(statements) else 0
                try:
                    answer = self._session.execute(cql, timeout=_DDL_S, host=node).response_future
                finally:
                    cluster.max_schema_agreement_wait = AGREEMENT_S
                node = answer.coordinator_host
                if self._service == "keyspaces":
                    self._wait_until_applied(cql)
                elif not answer.is_schema_agreed:
                    raise TargetFailed(
                        "The nodes do not agree on the schema. See `nodetool describecluster`."
                    )

    def create(self, name: str, run: str) -> None:
        if self._service == "astra":
            raise BadInput(
                "Astra DB does not let CQL create keyspaces, and the harness loads only into its own. "
                "Create the tables from `explain --ddl` and drive them from a locustfile."
            )
        keyspace = protect_name(name)
        try:
            self.define(f"CREATE KEYSPACE {keyspace} WITH replication = {self._replication()}")
        except RequestFailed as error:
            if error.kind == "conflict":
                raise BadInput(
                    f"The keyspace {name} exists already. Remove it, or use another name."
                ) from None
            raise
        try:
            self.define(f"CREATE TABLE {keyspace}.{MARK} (name text PRIMARY KEY, run text, seen_at double)")
            self._run(
                f"INSERT INTO {keyspace}.{MARK} (name, run, seen_at) VALUES (%s, %s, %s)",
                name,
                run,
                time.time(),
            )
        except BaseException as error:  # without its mark, nothing would ever remove it
            try:
                self.define(f"DROP KEYSPACE {keyspace}")
            except TargetFailed:
                raise TargetFailed(
                    f"The new keyspace {name} could be neither marked nor removed: {error}. Drop it by hand."
                ) from None
            if isinstance(error, RequestFailed) and error.kind == "unavailable":
                raise BadInput(
                    f"Too few nodes are up for the replication {self._replication()}. "
                    "Start them, or lower `replication` in the target's URL."
                ) from None
            raise

    def tables(self) -> set[tuple[str, str]]:
        return set(map(tuple, self._run("SELECT keyspace_name, table_name FROM system_schema.tables")))

    def owned(self) -> list[Owned]:
        names = sorted(keyspace for keyspace, table in self.tables() if table == MARK)
        return list(filter(None, map(self._mark, names)))

    def touch(self, owned: Owned) -> None:
        mark = f"{protect_name(owned.name)}.{MARK}"
        self._run(f"UPDATE {mark} SET seen_at = %s WHERE name = %s", time.time(), owned.name)

    def drop(self, owned: Owned) -> None:
        if self._mark(owned.name) == owned:
            self.define(f"DROP KEYSPACE IF EXISTS {protect_name(owned.name)}")
        elif self._run(
            "SELECT keyspace_name FROM system_schema.keyspaces WHERE keyspace_name = %s", owned.name
        ):
            raise TargetFailed(
                f"The keyspace {owned.name} lacks the mark of run {owned.run}, so it was kept."
            )

    def _mark(self, name: str, level: int = ConsistencyLevel.LOCAL_QUORUM) -> Owned | None:
        try:
            rows = self._run(f"SELECT * FROM {protect_name(name)}.{MARK} WHERE name = %s", name, level=level)
        except RequestFailed as error:
            if error.kind == "rejected":  # no such table, or not ours to read
                return None
            if error.kind == "unavailable" and level != ConsistencyLevel.ONE:
                # Nodes are down, or in another datacenter.
                return self._mark(name, ConsistencyLevel.ONE)
            raise
        return Owned(name, rows[0].run, getattr(rows[0], "seen_at", None)) if rows else None

    def _replication(self) -> str:
        if self._service == "keyspaces":
            return "{'class': 'SingleRegionStrategy'}"
        copies = self._settings.replication
        if not isinstance(copies, dict):
            policy = self._session.cluster.profile_manager.default.load_balancing_policy
            local = [
                host
                for host in self._session.cluster.metadata.all_hosts()
                if policy.distance(host) == HostDistance.LOCAL
            ]
            copies = {local[0].datacenter: copies or min(3, len(local))}
        factors = ", ".join(f"{cql_quote(datacenter)}: {count}" for datacenter, count in copies.items())
        return f"{{'class': 'NetworkTopologyStrategy', {factors}}}"

    def _wait_until_applied(self, cql: str) -> None:
        """Amazon Keyspaces answers at once and changes the schema afterwards."""
        change = _CHANGE.match(cql)
        if not change:
            return
        verb, kind = change[1].upper(), change[2].lower()
        names = [name.strip('"') if name[0] == '"' else name.lower() for name in change.groups()[2:] if name]
        where = " AND ".join(["keyspace_name = %s", f"{kind}_name = %s"][: len(names)])
        deadline = time.monotonic() + _DDL_S
        while time.monotonic() < deadline:
            rows = self._run(f"SELECT * FROM system_schema_mcs.{kind}s WHERE {where}", *names)
            ready = any(getattr(row, "status", "ACTIVE") == "ACTIVE" for row in rows)
            if (not rows) if verb == "DROP" else ready:
                return
            time.sleep(_POLL_S)
        raise TargetFailed(f"Amazon Keyspaces had not finished with {'.'.join(names)} after {_DDL_S} s.")

    def _run(self, cql: str, *values: object, level: int = ConsistencyLevel.LOCAL_QUORUM) -> list[Any]:
        with translated(self._service):
            return list(
                self._session.execute(
                    SimpleStatement(cql, consistency_level=level, is_idempotent=True), values
                )
            )
