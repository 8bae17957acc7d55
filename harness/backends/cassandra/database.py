"""A connected CQL target."""

from harness.backends.cassandra.client import CassandraClient
from harness.backends.cassandra.rules import CassandraRules
from harness.backends.cassandra.schema import CassandraSchema
from harness.backends.cassandra.storage import CassandraStorage
from harness.plan.steps import LayoutPlan


class CassandraDatabase:
    def __init__(self, url: str) -> None:
        self._client = client = CassandraClient(url)
        features = client.features
        self.rules = CassandraRules(
            views=features.views, indexes=features.indexes, aggregates=features.aggregates
        )
        self.info = client.info
        self.owned = client.owned
        self.drop = client.drop
        self.close = client.close

    def create(self, plan: LayoutPlan, run: str) -> None:
        schema = CassandraSchema(plan, run)
        for keyspace in schema.keyspaces:
            self._client.create_keyspace(keyspace, run)
        self._client.define(*schema.definitions())

    def open(self, plan: LayoutPlan, run: str) -> CassandraStorage:
        return CassandraStorage(self._client, CassandraSchema(plan, run))
