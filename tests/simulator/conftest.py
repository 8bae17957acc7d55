import uuid

import pytest
from azure.cosmos import CosmosClient, PartitionKey

from harness.backends.cosmos.settings import EMULATOR_KEY
from harness.local.cosmos import running


@pytest.fixture(scope="session")
def simulator():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COSMOS_KEY", EMULATOR_KEY)
        with running(partitions=4, consistency="Strong") as url:
            patch.undo()
            yield url


@pytest.fixture(scope="session")
def client(simulator):
    with CosmosClient(simulator, EMULATOR_KEY, consistency_level="Session") as client:
        yield client


@pytest.fixture
def database(client):
    database = client.create_database(f"test-{uuid.uuid4()}")
    yield database
    client.delete_database(database)


@pytest.fixture
def container(database):
    return database.create_container("things", PartitionKey("/pk"))
