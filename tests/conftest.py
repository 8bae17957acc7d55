import pytest


@pytest.fixture(scope="session")
def cosmos_url():
    from harness.local import cosmos

    with cosmos.running() as url:
        yield url


@pytest.fixture(scope="session")
def cassandra_url():
    from harness.local import cassandra

    with cassandra.running() as node:
        yield node.url
