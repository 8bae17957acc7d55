"""The client against a server that shares no code with it."""

import pytest

from harness.backends.cosmos.client import Create, Delete, Patch, Replace, Upsert
from tests.cosmos.support import fails_as, item, metered, new_container
from tests.vercel.server import running


@pytest.fixture(scope="module")
def cosmos_url():
    with running() as url:
        yield url


def test_its_flat_charge_is_unknown(cosmos_url):
    with new_container(cosmos_url) as (client, container):
        with metered() as meter:
            client.probe_charge(container)
        assert meter.charge == meter.requests > 0
        assert (client.info.charge, client.info.real_latency) == ("unknown", False)
        assert list(container.pages("SELECT * FROM c")) in ([], [[]])


def test_point_operations(container):
    key, id = "a/?#\"'é", "a%2Fb é"
    container.write(key, [Create(item(id, key, n=1))])
    first = container.read(id, key)
    container.write(key, [Patch(id, [{"op": "incr", "path": "/n", "value": 2}])])
    with fails_as("conflict"):
        container.write(key, [Replace(item(id, key), first["_etag"])])
    assert container.read(id, key)["n"] == 3
    assert container.read(id, "another key") is None
    container.write(key, [Delete(id)])
    assert container.read(id, key) is None


def test_batches_and_queries(container):
    container.write("a", [Create(item(i, n=i)) for i in range(150)])
    container.write("b", [Upsert(item(1, "b", n=500))])
    container.write("a", [Replace(item(0, n=200)), Upsert(item(1, n=201)), Delete("2")])
    with fails_as("conflict"):
        container.write("a", [Create(item(0)), Create(item("new"))])
    large = "SELECT VALUE c.n FROM c WHERE c.n >= @n"
    assert sorted(container.query(large, {"@n": 149}, "a")) == [149, 200, 201]
    assert sorted(container.query(large, {"@n": 201})) == [201, 500]
    assert sum(len(page) for page in container.pages("SELECT * FROM c")) == 150


def test_the_mark_survives(client, container):
    database = container.sdk.container_link.split("/")[1]
    [owned] = [owned for owned in client.owned() if owned.name == database]
    client.drop(owned)
    assert database not in [found["id"] for found in client.sdk.list_databases()]
