"""A connected CQL target."""

from harness.backends.cassandra.client import CassandraClient
from harness.backends.cassandra.schema import CassandraSchema
from harness.backends.cassandra.storage import CassandraStorage
from harness.plan.steps import LayoutPlan
from harness.target import Inspection


class CassandraDatabase:
    def __init__(self, url: str) -> None:
        self._client = client = CassandraClient(url)
        self.owned = client.owned
        self.touch = client.touch
        self.drop = client.drop
        self.close = client.close

    def inspect(self) -> Inspection:
        return self._client.inspection

    def create(self, plan: LayoutPlan, run: str) -> None:
        schema = CassandraSchema(plan, run)
        for keyspace in schema.keyspaces:
            self._client.create_keyspace(keyspace, run)
        self._client.define(*schema.definitions())

    def missing(self, plan: LayoutPlan, run: str) -> list[str]:
        present = self._client.tables()
        tables = [
            table
            for name, table in CassandraSchema(plan, run).tables.items()
            if not plan.tables[name][0].base
        ]
        return [table.cql for table in tables if (table.keyspace, table.name) not in present]

    def open(self, plan: LayoutPlan, run: str) -> CassandraStorage:
        return CassandraStorage(self._client, CassandraSchema(plan, run))
