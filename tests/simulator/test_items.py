import time

import pytest
from azure.core import MatchConditions
from azure.cosmos import PartitionKey, ThroughputProperties
from azure.cosmos.exceptions import CosmosBatchOperationError
from azure.cosmos.partition_key import NonePartitionKeyValue, NullPartitionKeyValue

from tests.simulator.support import plain, query, refused

ITEM = {"id": "a", "pk": "p", "n": 1, "list": [1, 2], "a/b~": {"x": 1}}


def test_databases_and_containers(client, database):
    policy = {
        "includedPaths": [{"path": "/*"}],
        "compositeIndexes": [[{"path": "/a", "order": "ascending"}, {"path": "/b", "order": "descending"}]],
    }
    key, autoscale = PartitionKey("/pk"), ThroughputProperties(auto_scale_max_throughput=4000)
    first = database.create_container("größe 1", key, indexing_policy=policy, offer_throughput=500)
    second = database.create_container("second", key, offer_throughput=autoscale)
    assert first.read()["indexingPolicy"] == policy
    assert first.get_throughput().offer_throughput == 500
    assert second.get_throughput().auto_scale_max_throughput == 4000
    assert database.id in [found["id"] for found in client.list_databases()]
    with refused(409):
        database.create_container("second", key)
    with refused(409):
        client.create_database(database.id)
    with refused(400, "root path"):
        database.create_container("third", key, indexing_policy={"includedPaths": [{"path": "/a/?"}]})
    database.delete_container(second)
    assert [found["id"] for found in database.list_containers()] == ["größe 1"]
    with refused(404):
        second.read()


@pytest.mark.parametrize("id", ["plain", "a b+c%41&=;", "Zoë 顧客 🙂", "docs", '"quoted"', "x" * 1023])
def test_the_life_of_an_item(container, id):
    item = {"id": id, "pk": id, "text": id}
    created = container.create_item(item)
    assert container.read_item(id, id) == created
    with refused(409):
        container.create_item(item)
    replaced = container.replace_item(id, {**created, "text": "new"})
    assert plain(replaced) == {**item, "text": "new"}
    assert replaced["_rid"] == created["_rid"] and replaced["_etag"] != created["_etag"]
    with refused(404):
        container.read_item(id, "another partition")
    container.delete_item(id, id)
    with refused(404):
        container.replace_item(id, item)


def test_keys_of_different_types_are_different_partitions(container):
    keys = [1, True, "1", NullPartitionKeyValue, NonePartitionKeyValue]
    for n, key in enumerate([{"pk": 1.0}, {"pk": True}, {"pk": "1"}, {"pk": None}, {}]):
        container.create_item({"id": "a", "n": n, **key})
    assert [container.read_item("a", key)["n"] for key in keys] == [0, 1, 2, 3, 4]


def test_a_hierarchical_key(database):
    things = database.create_container("c", PartitionKey(["/a", "/b/c"], kind="MultiHash"))
    for a, c in ["xy", "xz", "wy"]:
        things.create_item({"id": "1", "a": a, "b": {"c": c}})
    assert things.read_item("1", ["x", "z"])["b"] == {"c": "z"}
    assert query(things, "SELECT VALUE c.a FROM c", ["w", "y"]) == ["w"]
    assert query(things, "SELECT VALUE c.b.c FROM c WHERE c.a = 'x'") == ["y", "z"]
    assert query(things, "SELECT VALUE c.b.c FROM c", ["x"]) == ["y", "z"]


def test_a_stale_etag_changes_nothing(container):
    stale = {"etag": container.create_item(ITEM)["_etag"], "match_condition": MatchConditions.IfNotModified}
    current = container.replace_item("a", {**ITEM, "n": 2}, **stale)
    for write in (
        lambda: container.replace_item("a", ITEM, **stale),
        lambda: container.upsert_item(ITEM, **stale),
        lambda: container.patch_item("a", "p", [{"op": "remove", "path": "/n"}], **stale),
        lambda: container.patch_item(
            "a", "p", [{"op": "remove", "path": "/n"}], filter_predicate="FROM c WHERE c.n = 1"
        ),
        lambda: container.delete_item("a", "p", **stale),
    ):
        with refused(412):
            write()
    assert container.read_item("a", "p") == current


def test_a_minimal_reply_and_the_session_token(container):
    created = container.create_item(ITEM, no_response=True)
    assert created == {}
    sent = []
    container.read_item("a", "p", raw_request_hook=lambda request: sent.append(request.http_request.headers))
    assert sent[-1]["x-ms-session-token"] == created.get_response_headers()["x-ms-session-token"]


@pytest.mark.parametrize(
    ("op", "path", "change"),
    [
        ("set", "/new", {"new": 5}),
        ("set", "/list/0", {"list": [5, 2]}),
        ("add", "/list/0", {"list": [5, 1, 2]}),
        ("add", "/list/-", {"list": [1, 2, 5]}),
        ("add", "/n", {"n": 5}),
        ("replace", "/a~1b~0/x", {"a/b~": {"x": 5}}),
        ("remove", "/list/0", {"list": [2]}),
        ("incr", "/n", {"n": 6}),
        ("incr", "/new", {"new": 5}),
        ("replace", "/new", None),
        ("remove", "/list/2", None),
        ("add", "/list/3", None),
        ("set", "/new/deeper", None),
        ("incr", "/list", None),
        ("set", "/id", None),
        ("set", "/pk", None),
        ("set", "/_ts", None),
        ("move", "/n", None),
    ],
)
def test_patch(container, op, path, change):
    container.create_item(ITEM)
    operations = [{"op": "set", "path": "/first", "value": 0}, {"op": op, "path": path, "value": 5}]
    if change:
        container.patch_item("a", "p", operations)
    else:
        with refused(400):
            container.patch_item("a", "p", operations)
    assert plain(container.read_item("a", "p")) == ({**ITEM, "first": 0, **change} if change else ITEM)


def test_a_batch_sees_its_own_writes(container):
    etag = container.create_item(ITEM)["_etag"]
    results = container.execute_item_batch(
        [
            ("replace", ("a", {**ITEM, "n": 7}), {"if_match_etag": etag}),
            ("create", ({"id": "b", "pk": "p"},)),
            ("patch", ("b", [{"op": "incr", "path": "/n", "value": 2}])),
            ("read", ("b",)),
            ("upsert", ({"id": "c", "pk": "p"},)),
            ("delete", ("c",)),
        ],
        "p",
    )
    assert [result["statusCode"] for result in results] == [200, 201, 200, 200, 201, 204]
    assert results[3]["resourceBody"] == container.read_item("b", "p")
    assert query(container, "SELECT VALUE c.n FROM c", "p") == [7, 2]


@pytest.mark.parametrize(
    ("operation", "status"),
    [
        (("create", ({"id": "b", "pk": "p"},)), 409),
        (("read", ("a",)), 404),
        (("delete", ("b",), {"if_match_etag": '"stale"'}), 412),
        (("create", ({"id": "c", "pk": "other"},)), 400),
    ],
)
def test_a_failed_batch_changes_nothing(container, operation, status):
    before = container.create_item(ITEM)
    operations = [("delete", ("a",)), ("create", ({"id": "b", "pk": "p"},)), operation, ("read", ("b",))]
    with pytest.raises(CosmosBatchOperationError) as caught:
        container.execute_item_batch(operations, "p")
    assert [result["statusCode"] for result in caught.value.operation_responses] == [424, 424, status, 424]
    assert list(container.read_all_items()) == [before]


def test_the_services_limits(container):
    def sized(id, size):
        return {"id": id, "pk": "p", "x": "x" * (size - len('{"id":"a","pk":"p","x":""}'))}

    deep = 1
    for _ in range(129):
        deep = [deep]
    container.create_item(sized("a", 2**21), no_response=True)
    with refused(413):
        container.create_item(sized("b", 2**21 + 1))
    with refused(413):
        container.patch_item("a", "p", [{"op": "set", "path": "/y", "value": 1}])
    with refused(413):
        container.execute_item_batch([("create", (sized(id, 2**20),)) for id in "bc"], "p")
    with refused(400, "100 operations"):
        container.execute_item_batch([("read", ("a",))] * 101, "p")
    with refused(400, "10 operations"):
        container.patch_item("a", "p", [{"op": "set", "path": "/x", "value": 1}] * 11)
    for fault in ({"id": "é" * 512}, {"id": ""}, {"pk": "x" * 2049}, {"deep": deep}):
        with refused(400):
            container.create_item({"id": "b", "pk": "p", **fault})
    assert query(container, "SELECT VALUE c.id FROM c") == ["a"]


def test_items_expire(database):
    things = database.create_container("c", PartitionKey("/pk"), default_ttl=1)
    for id, ttl in [("kept", {"ttl": -1}), ("renewed", {}), ("renewed", {"ttl": 600}), ("gone", {})]:
        things.upsert_item({"id": id, "pk": "p", **ttl})
    time.sleep(1.05)
    assert query(things, "SELECT VALUE c.id FROM c") == ["kept", "renewed"]
    with refused(404):
        things.read_item("gone", "p")


def test_numbers_are_doubles(container):
    container.create_item({"id": "a", "pk": "p", "exact": 2**53 - 1, "inexact": [{"n": 2**53 + 1}]})
    found = container.read_item("a", "p")
    assert (found["exact"], found["inexact"]) == (2**53 - 1, [{"n": 2**53}])
