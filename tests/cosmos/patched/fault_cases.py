"""Faults end in bounded time, with honest counts, and never repeat an increment."""

import socket
from contextlib import closing
from functools import partial

import pytest

from harness.backends.cosmos.client import CosmosClient, Create, Patch, Upsert, concurrently
from harness.errors import BadInput, TargetFailed
from harness.local import cosmos
from tests.cosmos.support import counts, fails_as, fault, item, metered, new_container

INCREMENT = Patch("1", [{"op": "incr", "path": "/n", "value": 1}])
READS = {
    "read": lambda container: container.read("1", "a"),
    "query": lambda container: container.query("SELECT * FROM c", {}, "a"),
    "scan": lambda container: container.query("SELECT * FROM c", {}),
}
OPERATIONS = READS | {
    "write": lambda container: container.write("a", [Upsert(item(2))]),
    "batch": lambda container: container.write("a", [Upsert(item(2)), Upsert(item(3))]),
}
impatient = pytest.mark.parametrize("container", [0.5], indirect=True)
each_read = pytest.mark.parametrize("operation", READS.values(), ids=READS)
each_operation = pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)


@pytest.fixture
def container(cosmos_url, request):
    with new_container(f"{cosmos_url}?timeout={getattr(request, 'param', 10)}") as (_, container):
        container.write("a", [Create(item(1, n=0))])
        yield container


@each_operation
def test_throttling_is_waited_out_and_metered(cosmos_url, container, operation):
    with fault(cosmos_url, "throttle", next=12, ms=2), metered() as meter:
        operation(container)
    assert (meter.requests, meter.throttled) == (13, 12)
    assert meter.throttle_wait_s == pytest.approx(0.024)


@impatient
@each_operation
def test_sustained_throttling_gives_up_at_the_timeout(cosmos_url, container, operation):
    with fault(cosmos_url, "throttle", ms=250), fails_as("throttled") as meter:
        operation(container)
    if operation is READS["scan"]:  # limited by the clock, at twice the timeout
        assert 1 <= meter.requests == meter.throttled <= 5
    else:
        assert (meter.requests, meter.throttled, meter.throttle_wait_s) == (3, 3, 0.5)


@each_operation
@pytest.mark.parametrize(
    ("name", "kind", "container"),
    [("unavailable", "unavailable", 10), ("hang", "timeout", 0.5)],
    indirect=["container"],
)
def test_an_outage_fails_and_the_client_recovers(cosmos_url, container, operation, name, kind):
    with fault(cosmos_url, name), fails_as(kind) as meter:
        operation(container)
    assert meter.requests == 1
    operation(container)


@each_read
def test_a_dropped_read_is_repeated_once(cosmos_url, container, operation):
    with fault(cosmos_url, "drop_before", next=1), metered() as meter:
        assert operation(container)
    assert (meter.requests, meter.rows) == (2, 1)
    with fault(cosmos_url, "drop_before"), fails_as("connection") as meter:
        operation(container)
    assert meter.requests == 2


@pytest.mark.parametrize("writes", [[INCREMENT], [Upsert(item(2)), INCREMENT]], ids=["alone", "in a batch"])
def test_an_increment_whose_answer_is_lost_is_not_repeated(cosmos_url, container, writes):
    with fault(cosmos_url, "drop_after", next=1), fails_as("connection"):
        container.write("a", writes)
    assert container.read("1", "a")["n"] == 1


def test_counts_stay_honest_under_random_throttling(cosmos_url):
    with new_container(cosmos_url) as (_, container):
        with fault(cosmos_url, "throttle", share=0.4, ms=1), metered() as meter:
            concurrently([partial(container.write, "a", [Create(item(i))]) for i in range(200)])
        _, database, _, name = container.sdk.container_link.split("/")
    seen = counts(cosmos_url)["containers"][f"{database}/{name}"]
    assert meter.requests == seen["requests"] == 200 + meter.throttled > 250
    assert meter.charge == pytest.approx(seen["charge"])


def test_a_target_that_dies_fails_every_operation():
    with cosmos.running() as url:
        client = CosmosClient(url)
        client.create_database("d", "test", [{"id": "c", "partitionKey": {"paths": ["/pk"]}}])
        container = client.container("d", "c")
    for operation in OPERATIONS.values():
        with fails_as("connection"):
            operation(container)
    with fails_as("connection"):
        client.owned()
    with pytest.raises(TargetFailed, match="Check that the target is running"):
        CosmosClient(url)


def test_a_silent_target_is_given_up():
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(TargetFailed, match="no answer"):
        CosmosClient(f"http://127.0.0.1:{silent.getsockname()[1]}")


@pytest.mark.parametrize("answer", [(200, b"<html>"), (200, b"[]"), (200, b"{}"), (200, b""), (404, b"no")])
def test_another_kind_of_server_is_named_as_such(gateway, answer):
    gateway.account = None
    gateway.intercept = lambda _: (answer[0], {}, answer[1])
    with pytest.raises(TargetFailed, match="is not a Cosmos DB account"):
        CosmosClient(gateway.url)


def test_a_wrong_key_is_bad_input_and_is_not_shown(cosmos_url, monkeypatch):
    monkeypatch.setenv("COSMOS_KEY", "d3Jvbmcga2V5")
    with pytest.raises(BadInput, match="refused the key") as refusal, closing(CosmosClient(cosmos_url)):
        pass
    assert "d3Jvbmcga2V5" not in str(refusal.value)
