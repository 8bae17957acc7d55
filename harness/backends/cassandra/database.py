"""A connected CQL target."""

from functools import cache

from harness.backends.cassandra.client import CassandraClient
from harness.backends.cassandra.failures import server_words
from harness.backends.cassandra.schema import CassandraSchema
from harness.backends.cassandra.servers.connected import CassandraServers
from harness.backends.cassandra.storage import CassandraStorage
from harness.errors import RequestFailed, TargetFailed
from harness.plan.steps import LayoutPlan
from harness.target import Inspection


class CassandraDatabase:
    def __init__(self, url: str) -> None:
        self._client = client = CassandraClient(url)
        self.owned = client.owned
        self.touch = client.touch
        self.drop = client.drop
        self.close = client.close
        self._keyspace_of = cache(client.ownership.existing_keyspace_of)
        self.servers = CassandraServers(client, self._schema)

    def inspect(self) -> Inspection:
        return self._client.inspection

    def create(self, plan: LayoutPlan, run: str) -> None:
        """The rules skip what the target is known to lack, so a refusal is never the layout's fault."""
        client, keyspace = self._client, self._client.settings.keyspace
        schema = CassandraSchema(plan, run, keyspace)
        throughput = client.settings.throughput
        purchases = {
            name: f"cosmosdb_provisioned_throughput = {throughput}" for name in plan.tables if throughput
        }
        try:
            if keyspace:
                client.ownership.claim(keyspace, run, list(schema.objects()))
            else:
                for name in schema.keyspaces:
                    client.create_keyspace(name, run)
            client.define(*schema.definitions(purchases))
        except RequestFailed as error:
            if error.transient:
                raise
            raise TargetFailed(
                f"{client.info.product} refused to create the layout `{plan.layout.name}`: "
                f"{server_words(str(error))}. Raise the limit that it names, or run fewer layouts "
                "with --layouts."
            ) from None

    def missing(self, plan: LayoutPlan, run: str) -> list[str]:
        present = self._client.tables()
        tables = [
            table for name, table in self._schema(plan, run).tables.items() if not plan.tables[name][0].base
        ]
        return [table.cql for table in tables if (table.keyspace, table.name) not in present]

    def open(self, plan: LayoutPlan, run: str) -> CassandraStorage:
        return CassandraStorage(self._client, self._schema(plan, run))

    def _schema(self, plan: LayoutPlan, run: str) -> CassandraSchema:
        """Plain Locust may be given the target without the keyspace that was named to load it."""
        return CassandraSchema(plan, run, self._client.settings.keyspace or self._keyspace_of(run))
