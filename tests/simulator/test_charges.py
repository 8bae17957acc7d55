"""What the server charges, as the SDK sees it."""

import pytest
from azure.cosmos import CosmosClient, PartitionKey

from harness.backends.cosmos import request_units as ru
from harness.backends.cosmos.settings import EMULATOR_KEY
from tests.simulator.support import PUBLISHED, charge, cost, load, query


def policy(*included):
    return {"includedPaths": [{"path": path} for path in included], "excludedPaths": [{"path": "/*"}]}


@pytest.mark.parametrize(
    ("payload", "rows"), [(1000, (1, 15, 22, 29, 36, 8)), (100_000, (5, 19, 26, 33, 40, 12))]
)
def test_a_benchmarks_point_operations_are_reproduced(simulator, database, payload, rows):
    things = database.create_container("c", PartitionKey("/pk"), indexing_policy=policy("/pk/?"))
    item = {"id": "a", "pk": "p", "payload": "x" * payload}
    with CosmosClient(simulator, EMULATOR_KEY, consistency_level="Strong") as strong:
        actions = [
            lambda: things.create_item(item),
            lambda: things.replace_item("a", {**item, "payload": "y" * payload}),
            lambda: things.upsert_item(item),
            lambda: things.read_item("a", "p"),
            lambda: strong.get_database_client(database.id).get_container_client("c").read_item("a", "p"),
            lambda: things.delete_item("a", "p"),
        ]
        charges = [round(cost(simulator, action)[1]) for action in actions]
    assert charges == [int(PUBLISHED[f"calipers-{row:02}"]["ru"]) for row in rows]


@pytest.mark.parametrize("name", ["dp420-customer-01", "dp420-customer-03", "courselabs-05"])
def test_published_queries_for_one_item(simulator, container, name):
    row = PUBLISHED[name]
    size = int(row["item_bytes"]) - (ru.SYSTEM_BYTES if row["size_basis"] == "stored" else 0)
    container.create_item({"id": "a", "pk": "p", "x": "x" * (size - len('{"id":"a","pk":"p","x":""}'))})
    _, charged = cost(simulator, lambda: query(container, "SELECT * FROM c WHERE c.pk = 'p'"))
    assert charged == pytest.approx(float(row["ru"]), rel=0.01)


def test_small_writes(container):
    assert charge(container.create_item({"id": "a", "pk": "p"})) == 5.90
    assert charge(container.create_item({"id": "b", "pk": "p", "n": 1})) == 6.28
    assert charge(container.upsert_item({"id": "b", "pk": "p", "n": 2})) == 10.66
    assert charge(container.patch_item("b", "p", [{"op": "incr", "path": "/n", "value": 1}])) == 11.06
    assert charge(container.execute_item_batch([("read", ("b",)), ("delete", ("a",))], "p")) == 6.90


@pytest.mark.parametrize(
    ("indexing", "terms"),
    [
        ({"indexingMode": "none", "automatic": False}, 0),
        (policy(), 3),
        (policy("/tags/[]/?"), 8),
        (policy('/"a b"/*'), 8),
        (
            {
                "includedPaths": [{"path": "/*"}, {"path": '/"a b"/y/?'}],
                "excludedPaths": [{"path": '/"a b"/*'}],
            },
            13,
        ),
    ],
)
def test_the_policy_decides_what_a_write_pays_for(database, indexing, terms):
    things = database.create_container("c", PartitionKey("/pk"), indexing_policy=indexing)
    created = things.create_item({"id": "a", "pk": "p", "tags": ["x", "y"], "a b": {"x": 1, "y": 2}})
    assert charge(created) == round(ru.write(100, terms), 2)


@pytest.mark.parametrize(
    ("text", "key", "returned", "expected"),
    [
        ("SELECT * FROM c", "0", 100, {}),
        ("SELECT c.id FROM c WHERE c.n >= 1290", "0", 3, {}),
        ("SELECT * FROM c WHERE c.n = 1003", None, 1, {"partitions": 4}),
        ("SELECT * FROM c WHERE c.pk = '0' AND c.n IN (1003, 1006)", None, 2, {"predicates": 3}),
        ("SELECT * FROM c WHERE c.hidden = 1003", "0", 1, {"loaded": 100}),
        ("SELECT * FROM c WHERE c.hidden = -1", "0", 0, {"loaded": 100}),
        (
            "SELECT * FROM c WHERE c.n > 0 AND c.pk = '0' ORDER BY c.n",
            "0",
            100,
            {"predicates": 2, "ordered": True},
        ),
        ("SELECT * FROM c WHERE c.hidden = 1003", None, 1, {"loaded": 300, "partitions": 4}),
        ("SELECT * FROM c WHERE c.n < 1012 AND c.hidden = 1003", "0", 1, {"loaded": 4, "predicates": 2}),
        ("SELECT TOP 5 * FROM c ORDER BY c.n DESC", "0", 5, {"ordered": True}),
        # The three keys lie in two of the key ranges, and each of those sends its own first five.
        (
            "SELECT TOP 5 * FROM c ORDER BY c.n DESC",
            None,
            10,
            {"predicates": 0, "partitions": 4, "ordered": True},
        ),
        ("SELECT * FROM c ORDER BY c.n OFFSET 20 LIMIT 5", "0", 5, {"loaded": 25}),
        ("SELECT VALUE COUNT(1) FROM c WHERE c.n >= 0", "0", 0, {"counted": 100}),
        ("SELECT VALUE COUNT(1) FROM c WHERE c.hidden >= 0", "0", 0, {"loaded": 100, "counted": 0}),
        ("SELECT VALUE SUM(c.n) FROM c", "0", 0, {"loaded": 100}),
        ("SELECT * FROM c", None, 300, {"predicates": 0, "partitions": 4, "pages": 3}),
    ],
)
def test_a_query_pays_for_what_an_index_would_load(simulator, database, text, key, returned, expected):
    things = database.create_container("c", PartitionKey("/pk"), indexing_policy=policy("/pk/?", "/n/?"))
    load(things, ({"id": f"{n}", "pk": f"{(n - 1000) % 3}", "n": n, "hidden": n} for n in range(1000, 1300)))
    size = len('{"id":"1000","pk":"0","n":1000,"hidden":1000}')
    _, charged = cost(simulator, lambda: query(things, text, key))
    assert charged == pytest.approx(ru.query(returned, size, **expected), abs=0.016)
