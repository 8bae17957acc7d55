"""A fast, metered CQL client for a process that gevent has patched."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from cassandra import ConsistencyLevel
from cassandra.query import BatchType

from harness.backends.cassandra.cluster import connect
from harness.backends.cassandra.ddl import SchemaEditor
from harness.backends.cassandra.failures import past_throttling
from harness.backends.cassandra.frames import EncodedValues, Execute, ExecuteBatch
from harness.backends.cassandra.internals import DriverRow
from harness.backends.cassandra.limitations import batch_rule
from harness.backends.cassandra.metering import RequestUnitRate, SessionMetering
from harness.backends.cassandra.ownership import CqlOwnership
from harness.backends.cassandra.pending import Pending, Routing
from harness.backends.cassandra.services import identify
from harness.backends.cassandra.settings import parse
from harness.backends.cassandra.statement import Statement
from harness.errors import RequestFailed
from harness.target import Owned

__all__ = ["CassandraClient", "Pending", "Statement"]

PAGE_ROWS = 5000  # the drivers' default
_MOST_LOGGED_ON_KEYSPACES = 100
_LEVELS: dict[str, int] = ConsistencyLevel.name_to_value


class CassandraClient:
    """Every request is added to the meter that is current when it is submitted."""

    def __init__(self, url: str) -> None:
        self.settings = settings = parse(url)
        self.session = connect(settings)  # the driver's own, for hand-written operations
        cluster = self.session.cluster
        try:
            identified = past_throttling(settings.service, partial(identify, self.session, settings))
        except BaseException:
            self.close()
            raise
        self.service, self.inspection = identified
        if settings.consistency:
            cluster.profile_manager.default.consistency_level = ConsistencyLevel.LOCAL_ONE
        self.session.add_request_init_listener(SessionMetering, self.service)
        self.info = self.inspection.info
        self.batch_limit = batch_rule(self.inspection.traits.limitations).most_writes
        self.timestamp = cluster.timestamp_generator  # gives the next write timestamp, for USING TIMESTAMP
        policy = cluster.profile_manager.default.load_balancing_policy
        self._route = Routing(self.session, policy, self.service, settings.timeout, RequestUnitRate())
        self._editor = SchemaEditor(self.session, self.service)
        self.ownership = CqlOwnership(self._editor, settings)
        self._statements: dict[tuple[str, bool], Statement] = {}

    def close(self) -> None:
        self.session.cluster.shutdown()

    def prepare(self, cql: str, *, idempotent: bool = True) -> Statement:
        """Only idempotent statements are retried. One that binds a counter never is."""
        statement = self._statements.get((cql, idempotent))
        if statement is None:
            statement = past_throttling(self.service, partial(self._prepare, cql, idempotent))
            self._statements[cql, idempotent] = statement
        return statement

    def _prepare(self, cql: str, idempotent: bool) -> Statement:
        cluster = self.session.cluster
        statement = Statement(self.session.prepare(cql), idempotent)
        # Routing needs the replicas, and news of a keyspace made elsewhere takes seconds to arrive.
        if statement.keyspace and statement.keyspace not in cluster.metadata.keyspaces:
            cluster.refresh_keyspace_metadata(statement.keyspace, max_schema_agreement_wait=0)
        replicas = cluster.metadata.get_replicas(statement.keyspace, b"") if statement.keyspace else []
        statement.on_every_node = len(replicas) == len(cluster.metadata.all_hosts())
        return statement

    def submit(
        self,
        statement: Statement,
        values: Sequence[Any],
        consistency: str = "LOCAL_QUORUM",
        *,
        timestamp: int | None = None,
        may_weaken: bool = True,
    ) -> Pending:
        """`may_weaken` lets the target's `consistency=eventual` apply to a read."""
        encoded = statement.encode(values)
        level = self._level(statement, consistency) if may_weaken else _LEVELS[consistency]
        if statement.reads:
            message = Execute.read(statement.id, encoded, level, PAGE_ROWS)
        else:
            timestamp = timestamp or self.timestamp()
            message = Execute.write(statement.id, encoded, level, statement.serial_level, timestamp)
        return Pending(self._route, message, ((statement, encoded),))

    def submit_batch(
        self,
        writes: Sequence[tuple[Statement, Sequence[Any]]],
        consistency: str = "LOCAL_QUORUM",
        *,
        counter: bool = False,
        logged: bool = False,
        timestamp: int | None = None,
    ) -> Pending:
        """One batch, whose writes share a timestamp. Unless it is logged, they go to one partition."""
        limit = _MOST_LOGGED_ON_KEYSPACES if logged and self.service == "keyspaces" else self.batch_limit
        if len(writes) > limit:
            raise RequestFailed("too_large", f"A batch of {len(writes)} is over the limit of {limit}.")
        parts = [(statement, statement.encode(values)) for statement, values in writes]
        kind = BatchType.COUNTER if counter else BatchType.LOGGED if logged else BatchType.UNLOGGED
        return self.submit_encoded(parts, consistency, kind, timestamp)

    def submit_encoded(
        self,
        parts: Sequence[tuple[Statement, EncodedValues]],
        consistency: str = "LOCAL_QUORUM",
        kind: Any = BatchType.UNLOGGED,
        timestamp: int | None = None,
    ) -> Pending:
        writes = [(statement.id, encoded) for statement, encoded in parts]
        level = self._level(parts[0][0], consistency)
        serial = next((each.serial_level for each, _ in parts if each.serial_level), None)
        message = ExecuteBatch(kind, writes, level, serial, timestamp or self.timestamp())
        return Pending(self._route, message, parts, repeatable=kind is not BatchType.COUNTER)

    def execute(self, statement: str | Statement, values: Sequence[Any] = ()) -> list[DriverRow]:
        """Submit and wait. Of statements given as text, only a SELECT is taken to be idempotent."""
        if isinstance(statement, str):
            statement = self.prepare(statement, idempotent=statement.lstrip()[:6].upper() == "SELECT")
        return self.submit(statement, values).get()

    def pages(
        self, statement: Statement, values: Sequence[Any] = (), page_rows: int = 1000
    ) -> Iterator[list[DriverRow]]:
        """A large result, with one page in memory at a time."""
        encoded = statement.encode(values)
        message = Execute.read(statement.id, encoded, self._level(statement, "LOCAL_QUORUM"), page_rows)
        while True:
            page = Pending(self._route, message, ((statement, encoded),), all_pages=False)
            if rows := page.get():
                yield rows
            if not page.paging_state:
                return
            message.paging_state = page.paging_state

    def create_keyspace(self, name: str, run: str) -> None:
        """Create and mark a keyspace. The name is exact, as if quoted; one that exists is refused."""
        self.ownership.create_keyspace(name, run)

    def define(self, *statements: str) -> None:
        """Change the schema, and wait until it can be used. On a cluster each call takes about a second."""
        self._statements.clear()  # their types may change
        self._editor.define(*statements)

    def owned(self) -> list[Owned]:
        return self.ownership.owned()

    def touch(self, owned: Owned) -> None:
        self.ownership.touch(owned)

    def tables(self) -> set[tuple[str, str]]:
        """Each table, with its keyspace."""
        return self._editor.tables()

    def drop(self, owned: Owned) -> None:
        """Drop a keyspace, or tables in one, that carry this run's mark. What is gone is no error."""
        self._statements.clear()
        self.ownership.drop(owned)

    def _level(self, statement: Statement, consistency: str) -> int:
        if self.service == "keyspaces" and (consistency == "QUORUM" or not statement.reads):
            consistency = "LOCAL_QUORUM"  # its strongest, and the only one that it takes for a write
        elif self.service == "astra" and not statement.reads and consistency in ("ONE", "LOCAL_ONE", "ANY"):
            consistency = "LOCAL_QUORUM"  # It refuses a write at those levels.
        elif self.settings.consistency and statement.reads:
            consistency = "LOCAL_ONE"
        return _LEVELS[consistency]
