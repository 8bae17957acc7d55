import pytest
from azure.cosmos import CosmosClient, PartitionKey
from azure.cosmos.exceptions import CosmosHttpResponseError

from harness.backends.cosmos.settings import EMULATOR_KEY
from harness.local.cosmos import running


def test_a_request_can_only_weaken_the_accounts_consistency(monkeypatch):
    monkeypatch.setenv("COSMOS_KEY", EMULATOR_KEY)

    def read(level):
        with CosmosClient(url, EMULATOR_KEY, consistency_level=level) as reader:
            return reader.get_database_client("d").get_container_client("c").read_item("a", "a")

    with running() as url, CosmosClient(url, EMULATOR_KEY) as client:
        client.create_database("d").create_container("c", PartitionKey("/id")).create_item({"id": "a"})
        assert read("Eventual")["id"] == read("Session")["id"] == "a"
        for level in ("BoundedStaleness", "Strong"):
            with pytest.raises(CosmosHttpResponseError, match="configured with consistency level Session"):
                read(level)
