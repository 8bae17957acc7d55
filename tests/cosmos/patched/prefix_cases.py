"""Hierarchical keys in the harness's own client."""

from contextlib import closing

import pytest

from harness.backends.cosmos.client import CosmosClient, Upsert
from harness.local import cosmos
from tests.cosmos.support import metered
from tests.loopback import control

KEY = {"paths": ["/a", "/b"], "kind": "MultiHash", "version": 2}
FIRST = "SELECT TOP 5 VALUE c.b FROM c WHERE c.a = @a ORDER BY c.b"


@pytest.mark.parametrize("partitions", [1, 12])  # With many, a request carries only its own session token.
def test_a_prefix_is_one_request_unless_it_spans_physical_partitions(partitions):
    with cosmos.running(partitions=partitions) as url, closing(CosmosClient(url)) as client:
        client.create_database("d", "test", [{"id": "c", "partitionKey": KEY}])
        control(url, "splits", {"database": "d", "container": "c", "key": ["large", 3]})
        container = client.container("d", "c")
        for a in ("large", "small"):
            for b in range(12):
                container.write((a, b), [Upsert({"id": "1", "a": a, "b": b})])
        assert container.read("1", ("large", 7))["b"] == 7
        for a, requests in (("small", 1), ("large", 2 + 2)):
            with metered() as meter:
                assert container.query(FIRST, {"@a": a}, (a,)) == [0, 1, 2, 3, 4]
            assert meter.requests == requests
        assert len(container.query("SELECT * FROM c", {}, ("small",))) == 12
