"""Physical partitions, as the unmodified SDK sees them. The simulator of these tests has four."""

import random

import pytest
from azure.cosmos import CosmosClient, PartitionKey, ThroughputProperties
from azure.cosmos.documents import ConnectionPolicy, RetryOptions

from harness.backends.cosmos.settings import EMULATOR_KEY
from tests.loopback import control
from tests.simulator.support import cost, load, query, refused

LARGE = "x" * 1_500_000  # 1,251 RU to write


def range_of(response):
    return response.get_response_headers()["x-ms-documentdb-partitionkeyrangeid"]


def keys_by_range(container):
    written = {str(n): container.upsert_item({"id": "a", "pk": str(n)}) for n in range(20)}
    return {range_of(response): key for key, response in written.items()}


@pytest.fixture
def impatient(simulator):
    policy = ConnectionPolicy()
    policy.RetryOptions = RetryOptions(0)
    with CosmosClient(simulator, EMULATOR_KEY, connection_policy=policy) as client:
        yield lambda database, name: client.get_database_client(database.id).get_container_client(name)


def test_an_item_lies_in_the_range_that_the_sdk_works_out(container):
    draw = random.Random(1)
    keys = [True, False, 0, -2.5, 2**40, *("".join(draw.choices("aé漢", k=n)) for n in range(40))]
    for n, key in enumerate(keys):
        container.create_item({"id": str(n), "pk": key})
    ranges = list(container.read_feed_ranges())
    found = [list(container.query_items("SELECT * FROM c", feed_range=each)) for each in ranges]
    assert len(ranges) == 4 and all(found) and sum(map(len, found)) == len(keys)
    for feed_range, items in zip(ranges, found, strict=True):
        for item in items:
            assert container.is_feed_range_subset(
                feed_range, container.feed_range_from_partition_key(item["pk"])
            )


def test_the_sdk_merges_what_each_range_sends(simulator, container):
    load(container, ({"id": str(n), "pk": str(n % 17), "n": n} for n in range(100)))
    assert query(container, "SELECT TOP 7 VALUE c.n FROM c ORDER BY c.n DESC") == [*range(99, 92, -1)]
    assert query(container, "SELECT VALUE SUM(c.n) FROM c") == [4950]
    assert cost(simulator, lambda: query(container, "SELECT VALUE COUNT(1) FROM c"))[0] == 2 + 4


def test_a_prefix_in_the_filter_visits_only_its_own_ranges(simulator, database):
    things = database.create_container("c", PartitionKey(["/a", "/b"]))
    control(simulator, "splits", {"database": database.id, "container": "c", "key": ["large", 3]})
    for a in ("large", "small"):
        for b in range(12):
            things.create_item({"id": "1", "a": a, "b": b})
    text = "SELECT TOP 9 VALUE c.b FROM c WHERE c.a = @a ORDER BY c.b"
    for a, ranges in (("large", 2), ("small", 1)):
        assert query(things, text, a=a) == [*range(9)]
        assert cost(simulator, lambda a=a: query(things, text, a=a))[0] == 2 + ranges
        assert sorted(query(things, "SELECT VALUE c.b FROM c", [a])) == [*range(12)]


@pytest.mark.parametrize("offer", [400, ThroughputProperties(auto_scale_max_throughput=1000)])
def test_one_range_is_throttled_while_the_others_serve(simulator, database, impatient, offer):
    database.create_container("c", PartitionKey("/pk"), offer_throughput=offer)
    things = impatient(database, "c")
    (hot, key), *others = keys_by_range(things).items()
    things.create_item({"id": "b", "pk": key, "x": LARGE}, no_response=True)
    with refused(429) as caught:
        things.read_item("a", key)
    assert int(caught.value.headers["x-ms-retry-after-ms"]) > 2000  # The whole container would pay it sooner.
    assert [range_of(things.read_item("a", other)) for _, other in others] == [name for name, _ in others]
    counts = control(simulator, "counts")["ranges"][f"{database.id}/c"]
    assert {name: each["throttled"] for name, each in counts.items() if each["throttled"]} == {hot: 1}
    with refused(429):
        query(things, "SELECT c.id FROM c")


def test_containers_share_the_throughput_of_their_database(client, impatient):
    database = client.create_database("sharing", offer_throughput=400)
    for name in "ab":
        database.create_container(name, PartitionKey("/pk"))
    impatient(database, "a").create_item({"id": "a", "pk": "p", "x": LARGE}, no_response=True)
    with refused(429):
        impatient(database, "b").create_item({"id": "a", "pk": "p"})
    client.delete_database(database)


def test_throughput_sets_the_fewest_ranges_and_can_be_lowered(database, impatient):
    things = database.create_container("c", PartitionKey("/pk"), offer_throughput=55_000)
    assert len(list(things.read_feed_ranges())) == 6
    with refused(400, "split"):
        things.replace_throughput(70_000)
    assert things.replace_throughput(600).offer_throughput == things.get_throughput().offer_throughput == 600
    things.create_item({"id": "a", "pk": "p", "x": LARGE}, no_response=True)
    with refused(429):
        impatient(database, "c").read_item("a", "p")
