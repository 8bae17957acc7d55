"""Reads, queries, writes and their metering, against the simulator."""

import random
from functools import partial

import gevent
import pytest
from azure.cosmos.exceptions import CosmosHttpResponseError

from harness.backends.cosmos.client import Create, Delete, Patch, Replace, Upsert, concurrently
from harness.backends.cosmos.fanout import MAX_IN_FLIGHT
from tests.cosmos.support import counts, fails_as, item, metered, new_container

ALL = "SELECT * FROM c"
ADD_ONE = [{"op": "incr", "path": "/n", "value": 1}]


def test_each_point_operation_is_one_request(container):
    with metered() as meter:
        container.write("a", [Create(item(1, n=1))])
        container.write("a", [Patch("1", ADD_ONE)])
        patched = container.read("1", "a")
        container.write("a", [Replace(item(1, n=patched["n"] * 10), patched["_etag"])])
        assert container.read("1", "a")["n"] == 20
        container.write("a", [Upsert(item(1, n=0))])
        container.write("a", [Delete("1")])
        assert container.read("1", "a") is None
    assert (meter.requests, meter.rows) == (8, 2)


def test_a_read_from_the_primary_is_one_request_for_the_same_item(container):
    container.write("a", [Create(item(1, n=1))])
    with metered() as plain:
        expected = container.read("1", "a")
    with metered() as meter:
        assert container.read_latest("1", "a") == expected
    assert (meter.requests, meter.rows, meter.charge) == (1, 1, plain.charge)
    assert container.read_latest("2", "a") is None


def test_a_write_gets_no_body_back(container):
    with metered() as meter:
        container.write("a", [Upsert(item(1))])
    assert meter.bytes == len('{"id":"1","pk":"a"}')


def test_any_key_and_id_agree_with_the_sdk(container):
    draw = random.Random(7)
    texts = ["".join(draw.choices("/?#\"'\\ %+&\r\n\x00\x7fé漢😀a", k=6)) for _ in range(25)]
    ids = ["".join(draw.choices("%2F~+&=.é漢😀a", k=6)) + "x" for _ in range(31)]
    for key, id in zip([*texts, "", 0, 7, -2.5, True, False], ids, strict=True):
        container.write(key, [Create(item(id, key)), Create(item("other", key))])
        assert container.read(id, key)["pk"] == key
        assert container.read(id, key) == container.sdk.read_item(id, key)
        assert {row["id"] for row in container.query(ALL, {}, key)} == {id, "other"}
        container.write(key, [Delete(id)])


@pytest.mark.parametrize("beside", [[], [Upsert(item("bystander"))]], ids=["alone", "in a batch"])
@pytest.mark.parametrize(
    ("write", "kind"),
    [
        (Create(item(1)), "conflict"),
        (Replace(item(1), '"stale"'), "conflict"),
        (Delete("1", '"stale"'), "conflict"),
        (Replace(item("missing")), "not_found"),
        (Patch("missing", ADD_ONE), "not_found"),
        (Delete("missing"), "not_found"),
        (Upsert(item(2, "another key")), "rejected"),
    ],
)
def test_a_failed_write_has_its_kind_and_changes_nothing(container, write, kind, beside):
    container.write("a", [Create(item(1))])
    with fails_as(kind) as meter:
        container.write("a", [*beside, write])
    assert meter.requests == 1
    assert [row["id"] for row in container.query(ALL, {}, "a")] == ["1"]


def test_an_item_over_2_mb_is_too_large(container):
    for size in (2_200_000, 20_000_000):
        with fails_as("too_large"):
            container.write("a", [Upsert(item(1, text="x" * size))])
    assert container.read("1", "a") is None


@pytest.mark.parametrize(
    ("items", "size", "requests"), [(0, 0, 0), (100, 0, 1), (101, 0, 2), (250, 0, 3), (5, 900_000, 3)]
)
def test_a_batch_over_its_limits_is_split(container, items, size, requests):
    with metered() as meter:
        container.write("a", [Create(item(i, text="x" * size)) for i in range(items)])
    assert meter.requests == requests
    assert len(container.query("SELECT c.id FROM c", {}, "a")) == items


def test_the_sdks_own_batch_over_the_limit_is_refused_and_metered(container):
    with metered() as meter, pytest.raises(CosmosHttpResponseError):
        container.sdk.execute_item_batch([("create", (item(i),)) for i in range(101)], "a")
    assert meter.requests == 1


def test_a_long_patch_is_one_atomic_request(container):
    container.write("a", [Create(item(1, n=0))])
    with metered() as meter:
        container.write("a", [Patch("1", ADD_ONE * 25)])
    with fails_as("rejected"):
        container.write("a", [Patch("1", [*ADD_ONE * 10, {"op": "remove", "path": "/missing"}])])
    assert (meter.requests, container.read("1", "a")["n"]) == (1, 25)


def test_queries_follow_every_page(container):
    container.write("a", [Create(item(i, n=i, text="x" * 1_000_000)) for i in range(6)])
    container.write("b", [Create(item(i, "b", n=i)) for i in range(6, 306)])
    with metered() as meter:
        assert len(container.query(ALL, {}, "a")) == 6
    assert (meter.requests, meter.rows) == (2, 6)
    with metered() as meter:
        assert len(container.query("SELECT * FROM c WHERE c.n >= @n", {"@n": 56}, "b")) == 250
    assert (meter.requests, meter.rows) == (1, 250)
    pages = list(container.pages(ALL))
    assert len(pages) > 1
    assert sorted(row["n"] for page in pages for row in page) == list(range(306))


def test_cross_partition_queries_are_sorted_limited_and_summed(container):
    concurrently([partial(container.write, n % 7, [Create(item(n, n % 7, n=n))]) for n in range(150)])
    assert container.query("SELECT VALUE c.n FROM c ORDER BY c.n DESC", {}) == list(range(150))[::-1]
    assert container.query("SELECT TOP 3 VALUE c.n FROM c ORDER BY c.n", {}) == [0, 1, 2]
    assert container.query("SELECT VALUE COUNT(1) FROM c WHERE c.n < @n", {"@n": 120}) == [120]


def test_strong_reads_cost_twice_on_every_path(container):
    container.write("a", [Create(item(1))])
    for read in (
        partial(container.read, "1", "a"),
        partial(container.query, ALL, {}, "a"),
        partial(container.query, ALL, {}),
    ):
        with metered() as eventual:
            read(consistency="Eventual")
        with metered() as strong:
            read(consistency="Strong")
        assert strong.charge == pytest.approx(2 * eventual.charge, abs=0.02)
        assert eventual.charge >= 1


def test_the_meters_of_concurrent_users_add_up_to_the_simulators_counts(cosmos_url):
    with new_container(cosmos_url) as (_, container):

        def user(key):
            with metered() as meter:
                container.write(key, [Create(item(i, key, n=key * 10 + i)) for i in range(3)])
                concurrently([partial(container.read, str(i), key) for i in range(4)])
                container.sdk.upsert_item(item("sdk", key, n=-1))
                newest = container.query("SELECT TOP 2 c.n FROM c ORDER BY c.n DESC", {})
                assert newest[0]["n"] > newest[1]["n"]
                with pytest.raises(CosmosHttpResponseError):
                    container.sdk.delete_item("missing", key)
            return meter

        gevent.sleep(0.05)  # the SDK's health check at start-up belongs to no user
        before = counts(cosmos_url)
        meters = [user.get() for user in [gevent.spawn(user, key) for key in range(12)]]
        after = counts(cosmos_url)
    assert len({meter.requests for meter in meters}) == 1
    assert sum(meter.requests for meter in meters) == after["requests"] - before["requests"]
    assert sum(meter.charge for meter in meters) == pytest.approx(after["charge"] - before["charge"])


def test_a_header_cannot_smuggle_a_line(container):
    with pytest.raises(ValueError, match="line break"):
        container.write("a", [Delete("1", etag="x\r\nx-ms-other: 1")])


def test_concurrently_overlaps_within_its_bound_and_keeps_order():
    running, peaks = set(), []

    def call(number):
        running.add(number)
        peaks.append(len(running))
        gevent.sleep(0.001 * (number % 3))
        running.remove(number)
        return number

    assert concurrently([partial(call, number) for number in range(100)]) == list(range(100))
    assert max(peaks) == MAX_IN_FLIGHT
    assert concurrently([]) == []
    assert concurrently([gevent.getcurrent]) == [gevent.getcurrent()]


def test_concurrently_finishes_every_call_before_it_raises(container):
    writes = [Delete("missing"), *(Create(item(i)) for i in range(50))]
    with fails_as("not_found") as meter:
        concurrently([partial(container.write, "a", [write]) for write in writes])
    assert meter.requests == 51
    assert len(container.query(ALL, {}, "a")) == 50
