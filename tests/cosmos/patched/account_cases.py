"""What differs between accounts: sessions, regions, TLS, Entra ID, throughput, and who owns what."""

import json
import ssl
import time
from contextlib import closing

import gevent
import pytest
import trustme
from azure.core.credentials import AccessToken
from azure.core.exceptions import ServiceRequestError
from azure.cosmos import PartitionKey

from harness.backends.cosmos import transport
from harness.backends.cosmos.client import CosmosClient, Create, Patch, Replace, Upsert
from harness.errors import BadInput, TargetFailed
from harness.target import Owned
from tests.cosmos.support import Gateway, definition, fails_as, item, metered, new_container, unique

TOKEN = "x-ms-session-token"
LEVEL = "x-ms-consistency-level"


def databases(client):
    return {database["id"] for database in client.sdk.list_databases()}


def on_items(answer):
    return lambda call: answer if "/docs" in call.path else None


def test_reads_carry_the_session_of_their_own_container(gateway):
    with closing(CosmosClient(gateway.url)) as client:
        client.create_database(name := unique(), "test", [definition("busy"), definition("quiet")])
        busy, quiet = client.container(name, "busy"), client.container(name, "quiet")
        quiet.write("a", [Create(item(0))])
        for i in range(3):
            busy.write("a", [Create(item(i))])
        busy.read("0", "a")
        busy.query("SELECT * FROM c", {}, "a")
        busy.query("SELECT * FROM c", {})
        busy.sdk.read_item("0", "a")
        quiet.read("0", "a")
        quiet.read("0", "a", "Eventual")
        quiet.sdk.upsert_item(item(1))
        quiet.read("1", "a")
    sent = [call.headers.get(TOKEN) for call in gateway.item_calls()]
    assert sent == [*[None] * 4, *["0:-1#3"] * 4, "0:-1#1", None, None, "0:-1#2"]


def test_with_many_partitions_a_read_carries_only_its_own_token(gateway):
    bounds = ["", *(f"{step * 4:02X}" for step in range(1, 16)), "FF"]
    ranges = [{"id": str(i), "minInclusive": bounds[i], "maxExclusive": bounds[i + 1]} for i in range(16)]

    def sixteen_partitions(call):
        status, headers, body = gateway.forward(call)
        if "pkranges" in call.path and status == 200:
            body = json.loads(body) | {"PartitionKeyRanges": ranges}
        if TOKEN in headers:
            headers[TOKEN] = ",".join(f"{i}:-1#{100 + i}" for i in range(16))
        return status, headers, body

    gateway.intercept = sixteen_partitions
    with new_container(gateway.url) as (_, container):
        for key in "abcdef":
            container.write(key, [Create(item(1, key))])
            container.read("1", key)
            container.sdk.read_item("1", key)
    sent = [call.headers[TOKEN] for call in gateway.item_calls() if call.method == "GET"]
    assert sent[::2] == sent[1::2]
    assert len(set(sent)) > 1
    assert "," not in "".join(sent)


@pytest.mark.parametrize(
    ("account", "sent"),
    [("Strong", "Session"), ("BoundedStaleness", "Session"), ("Session", "Session"), ("Eventual", None)],
)
def test_the_default_is_session_or_the_accounts_if_weaker(gateway, account, sent):
    gateway.account["userConsistencyPolicy"] = {"defaultConsistencyLevel": account}
    with new_container(gateway.url) as (client, container):
        container.write("a", [Create(item(1))])
        container.read("1", "a")
    read = gateway.item_calls()[-1]
    assert (client.account_consistency, read.headers.get(LEVEL)) == (account, sent)
    assert (TOKEN in read.headers) == bool(sent)


@pytest.mark.parametrize(("substatus", "kind"), [("1002", "unavailable"), ("1003", "not_found")])
def test_a_lagging_replica_or_a_lost_container_is_not_a_miss(gateway, substatus, kind):
    with new_container(gateway.url) as (_, container):
        gateway.intercept = on_items((404, {"x-ms-substatus": substatus}, {}))
        with fails_as(kind):
            container.read("1", "a")


@pytest.fixture
def regions(cosmos_url):
    """West takes the writes, and East is preferred for reads."""
    with closing(Gateway(cosmos_url)) as west, closing(Gateway(cosmos_url)) as east:
        locations = [
            {"name": "West", "databaseAccountEndpoint": f"{west.url}/"},
            {"name": "East", "databaseAccountEndpoint": f"{east.url}/"},
        ]
        west.account |= {"writableLocations": locations[:1], "readableLocations": locations}
        east.account = west.account
        with new_container(f"{west.url}?region=East") as (_, container):
            container.write("a", [Create(item(1, n=0))])
            yield west, east, container


def test_reads_use_the_preferred_region_until_it_is_lost(regions):
    west, east, container = regions
    assert container.read("1", "a")
    assert [[call.method for call in region.item_calls()] for region in (west, east)] == [["POST"], ["GET"]]
    east.close()
    assert container.read("1", "a")
    assert container.query("SELECT * FROM c", {}, "a")
    assert len(west.item_calls()) == 3


@pytest.mark.parametrize("answer", [(503, {}, {}), (404, {"x-ms-substatus": "1002"}, {})])
def test_a_read_that_a_region_cannot_serve_goes_to_the_next(regions, answer):
    _, east, container = regions
    east.intercept = on_items(answer)
    with metered() as meter:
        assert container.read("1", "a")
    assert meter.requests == 2


def test_writes_follow_a_failover(regions):
    west, east, container = regions
    west.account["writableLocations"] = west.account["readableLocations"][::-1]
    west.intercept = on_items((403, {"x-ms-substatus": "3"}, {}))
    container.write("a", [Upsert(item(1, n=5))])
    assert [call.method for call in east.item_calls()] == ["POST"]
    assert container.read("1", "a")["n"] == 5


def test_a_503_repeats_an_upsert_but_never_a_patch(regions):
    west, _, container = regions
    west.intercept = on_items((503, {}, {}))
    with fails_as("unavailable") as upsert:
        container.write("a", [Upsert(item(1))])
    with fails_as("unavailable") as patch:
        container.write("a", [Patch("1", [{"op": "incr", "path": "/n", "value": 1}])])
    with fails_as("unavailable") as guarded:  # repeated, it would seem to lose a race, and be made again
        container.write("a", [Replace(item(1), etag='"1"')])
    assert (upsert.requests, patch.requests, guarded.requests) == (2, 1, 1)


def test_a_region_that_the_account_lacks_is_refused(cosmos_url):
    with pytest.raises(BadInput, match=r"no region 'Mars'\. It has Local"):
        CosmosClient(f"{cosmos_url}?region=Mars")


def test_an_emulators_advertised_address_is_not_followed(cosmos_url, gateway):
    with closing(Gateway(cosmos_url)) as advertised:
        locations = [{"name": "Local", "databaseAccountEndpoint": f"{advertised.url}/"}]
        gateway.account |= {"writableLocations": locations, "readableLocations": locations}
        with new_container(gateway.url) as (_, container):
            container.write("a", [Create(item(1))])
            assert container.read("1", "a")
            gevent.sleep(0.05)  # the SDK's health check
    assert advertised.calls == []


@pytest.mark.parametrize("key", ["/pk", "/id", '/owner/"the name"'])
def test_charges_that_grow_with_size_are_measured(gateway, key):
    with closing(CosmosClient(gateway.url)) as client:
        client.create_database(name := unique(), "test", [definition(key=key)])
        container = client.container(name, "items")
        assert client.info.charge == "unknown"
        client.probe_charge(container)
        assert (client.info.charge, client.info.real_latency) == ("measured", False)
        assert container.query("SELECT * FROM c", {}) == []


def test_a_missing_charge_is_unknown(gateway):
    def without_charge(call):
        status, headers, body = gateway.forward(call)
        del headers["x-ms-request-charge"]
        return status, headers, body

    gateway.intercept = without_charge
    with new_container(gateway.url) as (client, container):
        client.probe_charge(container)
    assert (client.info.charge, client.info.bills_by_request) == ("unknown", False)


def test_the_simulator_is_modelled(client, container):
    client.probe_charge(container)
    assert (client.info.charge, client.info.real_latency) == ("modelled", False)


@pytest.fixture
def secure(cosmos_url, tmp_path):
    """A gateway with a certificate of its own, and the URL that trusts it."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with closing(Gateway(cosmos_url, context)) as gateway:
        yield gateway, f"{gateway.url}?ca={tmp_path / 'ca.pem'}"


def test_tls_is_verified_even_on_loopback(secure):
    gateway, trusting = secure
    for url in (gateway.url, trusting.replace("127.0.0.1", "localhost")):
        with pytest.raises(BadInput, match=r"not trusted.*\?ca=FILE"):
            CosmosClient(url)
    assert gateway.calls == []
    with new_container(trusting) as (_, container):
        container.write("a", [Create(item(1))])
        assert container.read("1", "a")


class FakeCredential:
    def get_token(self, *_scopes, **_options):
        return AccessToken("a-fake-token", int(time.time()) + 3600)


def test_entra_id_uses_an_administrators_containers_and_leaves_them(client, secure):
    gateway, url = secure
    client.create_database(name := unique(), "admin", [definition()])
    with closing(CosmosClient(f"{url}&auth=entra", FakeCredential())) as entra:
        with pytest.raises(BadInput, match=r"/other does not exist.*--ddl"):
            entra.create_database(name, "test", [definition("other")])
        with pytest.raises(BadInput, match="partitioned by /pk, not /id"):
            entra.create_database(name, "test", [definition(key="/id")])
        entra.create_database(name, "test", [definition()])
        container = entra.container(name, "items")
        container.write("a", [Create(item(1))])
        assert container.read("1", "a")
        with pytest.raises(BadInput, match="holds items"):
            entra.create_database(name, "test", [definition()])
        assert entra.owned() == []
        entra.drop(Owned(name, "admin"))
    assert {call.headers["authorization"] for call in gateway.calls} == {"type=aad&ver=1.0&sig=a-fake-token"}
    assert all(call.method == "GET" or "/docs" in call.path for call in gateway.calls)
    assert name in databases(client)


def test_throughput_is_bought_as_asked(cosmos_url):
    with new_container(f"{cosmos_url}?throughput=manual:700") as (_, container):
        assert container.sdk.get_throughput().offer_throughput == 700
    with new_container(f"{cosmos_url}?throughput=autoscale:4000") as (_, container):
        assert container.sdk.get_throughput().auto_scale_max_throughput == 4000


def test_a_serverless_account_needs_the_option(gateway, client):
    refusal = 400, {}, {"message": "Offers are not supported for serverless accounts."}
    gateway.intercept = lambda call: (
        refusal if "x-ms-offer-throughput" in call.headers or "offers" in call.path else None
    )
    before = databases(client)
    with pytest.raises(BadInput, match=r"Add \?throughput=serverless"):
        CosmosClient(f"{gateway.url}?throughput=manual:400").create_database(unique(), "test", [definition()])
    assert databases(client) == before
    with new_container(f"{gateway.url}?throughput=serverless") as (_, container):
        assert container.read("1", "a") is None


def test_a_provisioned_account_is_not_taken_for_serverless(gateway, client):
    offers = 200, {}, {"Offers": [{"content": {"offerThroughput": 400}}]}
    gateway.intercept = lambda call: offers if "offers" in call.path else None
    before = databases(client)
    with pytest.raises(BadInput, match="bill by the hour"):
        CosmosClient(f"{gateway.url}?throughput=serverless").create_database(unique(), "test", [definition()])
    assert databases(client) == before


def test_another_process_finds_and_drops_only_what_is_marked(cosmos_url, client):
    ours, shared, theirs, empty = (unique() for _ in range(4))
    client.create_database(ours, "run-1", [definition("a"), definition("b")])
    client.create_database(shared, "run-2", [definition()])
    client.sdk.get_database_client(shared).create_container("precious", PartitionKey("/id"))
    client.sdk.create_database(theirs).create_container("items", PartitionKey("/id"))
    client.sdk.create_database(empty)
    with closing(CosmosClient(cosmos_url)) as cleaner:
        found = {owned for owned in cleaner.owned() if owned.name in (ours, shared, theirs, empty)}
        assert found == {Owned(ours, "run-1"), Owned(shared, "run-2")}
        for name in (ours, theirs, empty, "missing"):
            cleaner.drop(Owned(name, "run-2"))
        assert {ours, theirs, empty} <= databases(client)
        for owned in found:
            cleaner.drop(owned)
    assert ours not in databases(client)
    assert [kept["id"] for kept in client.sdk.get_database_client(shared).list_containers()] == ["precious"]


def heartbeats(client):
    return {name for name in databases(client) if "heartbeat" in name}


def test_a_heartbeat_in_flight_cannot_outlast_cleaning_up(gateway, client):
    with closing(CosmosClient(gateway.url)) as slow:
        slow.create_database(name := unique(), "beat", [definition()])
        gateway.intercept = lambda call: gevent.sleep(0.3) if call.method == "POST" else None
        renewing = gevent.spawn(slow.touch, Owned(name, "beat"))
        gevent.sleep(0.1)
        renewing.kill()
        [ours] = [owned for owned in slow.owned() if owned.run == "beat"]
        assert len(heartbeats(client)) == 1
        slow.drop(ours)
    assert heartbeats(client) == set()


def test_a_heartbeat_without_data_is_listed(client):
    client.touch(Owned("gone", "alone"))
    [left] = [owned for owned in client.owned() if owned.run == "alone"]
    client.drop(left)
    assert heartbeats(client) == set()


@pytest.mark.parametrize(
    ("only", "refusal"),
    [(None, BadInput), ("https://127.0.0.1:1/", ServiceRequestError)],
    ids=["tls", "only"],
)
def test_the_transport_refuses_an_advertised_address(gateway, monkeypatch, only, refusal):
    monkeypatch.setattr(transport, "is_loopback", lambda host: False)  # The gateway plays another host.
    with pytest.raises(refusal):
        transport.Transport(1, None, only=only).exchange(f"{gateway.url}/", "GET", "/", {}, b"")
    assert gateway.calls == []


def test_a_database_of_the_same_name_is_left_alone(client):
    client.sdk.create_database(name := unique())
    with pytest.raises(TargetFailed, match="already exists"):
        client.create_database(name, "test", [definition()])
    client.drop(Owned(name, "test"))
    assert name in databases(client)


@pytest.mark.parametrize("first", [[], [definition("good")]])
def test_a_creation_that_fails_half_way_is_undone(client, first):
    containers = [*first, definition(indexingPolicy={"includedPaths": [{"path": "/x"}]})]
    with fails_as("rejected"):
        client.create_database(name := unique(), "test", containers)
    assert name not in databases(client)


@pytest.mark.parametrize(
    "policy",
    [
        None,
        {"includedPaths": [{"path": "/n/?"}], "excludedPaths": [{"path": "/*"}]},
    ],
)
def test_the_mark_costs_nothing(client, policy):
    client.create_database(name := unique(), "test", [definition("marked", indexingPolicy=policy)])
    client.sdk.get_database_client(name).create_container(
        "plain", PartitionKey("/pk"), indexing_policy=policy
    )
    charges = []
    for container in (client.container(name, "marked"), client.container(name, "plain")):
        with metered() as meter:
            container.write("a", [Create(item(1, n=1, tags=["x", "y"], address={"city": "Oslo"}))])
        charges.append(meter.charge)
    assert charges[0] == charges[1] > 0
