"""Changes the schema, waits until each change can be used, and reads what the schema holds."""

import re
import time
from contextlib import suppress
from functools import partial
from typing import Any

from cassandra import ConsistencyLevel
from cassandra.encoder import cql_quote
from cassandra.metadata import protect_name
from cassandra.policies import HostDistance
from cassandra.query import SimpleStatement
from gevent.lock import Semaphore

from harness.backends.cassandra.cluster import AGREEMENT_S
from harness.backends.cassandra.failures import TargetLimited, past_throttling, translated
from harness.backends.cassandra.settings import Service
from harness.errors import RequestFailed, TargetFailed

_DDL_S = 300
_POLL_S = 0.5
_ASK_NODES_S = 0.05
_SCHEMA_VERSION = "SELECT schema_version FROM system.local WHERE key = 'local'"
_DISAGREEMENT = "The nodes do not agree on the schema. See `nodetool describecluster`."
_NAME = r'(\w+|"[^"]+")'
_CHANGE = re.compile(
    rf"\s*(CREATE|ALTER|DROP)\s+(KEYSPACE|TABLE|TYPE)\s+(?:IF\s+(?:NOT\s+)?EXISTS\s+)?{_NAME}(?:\.{_NAME})?",
    re.IGNORECASE,
)


class SchemaEditor:
    def __init__(self, session: Any, service: Service) -> None:
        self.service = service
        self._session = session
        self._defining = Semaphore()

    def define(self, *statements: str) -> None:
        """One node takes all the changes in order, so the others' agreement is awaited only once."""
        cluster = self._session.cluster
        node = None
        asks_nodes = self.service == "cassandra" and len(self._session.get_pools()) == len(self._hosts())
        with self._defining:
            for number, cql in enumerate(statements, 1):
                waits = number == len(statements) and not asks_nodes
                cluster.max_schema_agreement_wait = AGREEMENT_S if waits else 0
                send = partial(self._session.execute, cql, timeout=_DDL_S, host=node)
                try:
                    answer = past_throttling(self.service, send).response_future
                finally:
                    cluster.max_schema_agreement_wait = AGREEMENT_S
                node = answer.coordinator_host
                if self.service == "keyspaces":
                    self._wait_until_applied(cql)
                elif not answer.is_schema_agreed:
                    raise TargetFailed(_DISAGREEMENT)
            if asks_nodes:
                self._wait_until_nodes_agree()

    def _hosts(self) -> list[Any]:
        return list(self._session.cluster.metadata.all_hosts())

    def _wait_until_nodes_agree(self) -> None:
        """The driver asks one node, which hears of the others only a second later, by gossip."""
        statement = SimpleStatement(_SCHEMA_VERSION, consistency_level=ConsistencyLevel.ONE)
        deadline = time.monotonic() + AGREEMENT_S
        while time.monotonic() < deadline:
            with suppress(RequestFailed), translated(self.service):
                up = [host for host in self._hosts() if host.is_up]
                if len({self._session.execute(statement, host=host).one()[0] for host in up}) == 1:
                    return
            time.sleep(_ASK_NODES_S)
        raise TargetFailed(_DISAGREEMENT)

    def create_keyspace(self, name: str, replication: str) -> None:
        cql = f"CREATE KEYSPACE {protect_name(name)} WITH replication = {replication}"
        if self.service == "scylla":
            # Tablets restrict views and counters, and this driver cannot route a request by them.
            try:
                self.define(f"{cql} AND tablets = {{'enabled': false}}")
                return
            except (RequestFailed, TargetLimited) as error:
                # A version before 6.0 lacks the option, and a later one can be set to enforce tablets.
                if "tablet" not in str(error).lower():
                    raise
        self.define(cql)

    def replication(self, copies: int | dict[str, int] | None) -> str:
        if self.service == "keyspaces":
            return "{'class': 'SingleRegionStrategy'}"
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

    def has_keyspace(self, name: str) -> bool:
        cql = "SELECT keyspace_name FROM system_schema.keyspaces WHERE keyspace_name = %s"
        return bool(self.execute(cql, name))

    def tables(self) -> set[tuple[str, str]]:
        return set(map(tuple, self.execute("SELECT keyspace_name, table_name FROM system_schema.tables")))

    def names_in(self, keyspace: str) -> set[str]:
        """Of its tables, views and types."""
        names = set()
        for kind in ("table", "view", "type"):
            cql = f"SELECT {kind}_name FROM system_schema.{kind}s WHERE keyspace_name = %s"
            names |= {name for (name,) in self.execute(cql, keyspace)}
        return names

    def execute(self, cql: str, *values: object, level: int | None = None) -> list[Any]:
        """For a statement that is safe to repeat. The default level is one that the target takes."""
        if level is None:
            level = ConsistencyLevel.LOCAL_ONE if self.service == "cosmos" else ConsistencyLevel.LOCAL_QUORUM
        statement = SimpleStatement(cql, consistency_level=level, is_idempotent=True)
        return past_throttling(self.service, lambda: list(self._session.execute(statement, values)))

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
            rows = self.execute(f"SELECT * FROM system_schema_mcs.{kind}s WHERE {where}", *names)
            ready = any(getattr(row, "status", "ACTIVE") == "ACTIVE" for row in rows)
            if (not rows) if verb == "DROP" else ready:
                return
            time.sleep(_POLL_S)
        raise TargetFailed(f"Amazon Keyspaces had not finished with {'.'.join(names)} after {_DDL_S} s.")
