"""Values, pages, batches, metering and ownership, on a real node."""

import datetime
import random
import uuid
from decimal import Decimal

import gevent
import pytest
from cassandra.query import UNSET_VALUE, BatchStatement, SimpleStatement

from harness.backends.cassandra.client import PAGE_ROWS, CassandraClient
from harness.backends.cassandra.internals import STREAMS
from harness.errors import BadInput, RequestFailed, TargetFailed
from harness.target import Owned
from tests.cassandra.patched import connected, new_meter, patched
from tests.cassandra.proxy import Proxy

ROWS = "t (p int, c int, v text, PRIMARY KEY (p, c))"


def fill(client, keyspace, count):
    insert = client.prepare(f"INSERT INTO {keyspace}.t (p, c, v) VALUES (1, ?, ?)")
    client.submit_batch([(insert, (c, str(c))) for c in range(count)]).get()
    return [(c, str(c)) for c in range(count)]


@patched
def test_random_values_come_back_as_they_went_in(cassandra_url):
    rng = random.Random(1)

    def text():
        return "".join(rng.choices("a'\"é漢🙂\0 ", k=rng.choice([0, 1, 9, 30_000])))

    def moment():
        return datetime.datetime(1900, 1, 1) + datetime.timedelta(milliseconds=rng.randrange(6 * 10**12))

    def udt():
        return rng.choice([text(), None]), rng.randrange(-9, 9), [(moment(), True)] * rng.randrange(3)

    with connected(cassandra_url) as (client, ks):
        assert (client.info.product, client.info.version, client.info.nodes) == (
            "Apache Cassandra",
            "5.0.9",
            1,
        )
        assert (client.inspection.traits.limitations, client.inspection.traits.billed_by) == (set(), None)
        client.define(
            f'CREATE TYPE {ks}."class" '
            '("from" text, "_1 é" int, "def" list<frozen<tuple<timestamp, boolean>>>)'
        )
        client.define(
            f"CREATE TABLE {ks}.t (id uuid, day date, amount decimal, at timestamp, tags set<int>, "
            'one frozen<"class">, many map<frozen<tuple<timestamp, uuid>>, frozen<"class">>, '
            "odd map<frozen<list<int>>, int>, PRIMARY KEY ((id, day)))"
        )
        columns = "id, day, amount, at, tags, one, many, odd"
        insert = client.prepare(f"INSERT INTO {ks}.t ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)")
        select = client.prepare(f"SELECT {columns} FROM {ks}.t WHERE id = ? AND day = ?")
        for _ in range(60):
            key = uuid.UUID(int=rng.getrandbits(128)), moment().date()
            many = {(moment(), key[0]): udt() for _ in range(rng.randint(1, 4))}
            amount = Decimal(rng.randrange(-(10**30), 10**30)).scaleb(-2)
            row = (*key, amount, moment(), {1, rng.randrange(99)}, udt(), many)
            client.execute(insert, (*row, {(1, 2): 3}))
            [found] = client.execute(select, key)
            assert found[:7] == row
            assert (type(found[5]), type(found[6]), found[7][[1, 2]]) == (tuple, dict, 3)

        client.execute(insert, (*key, None, *[UNSET_VALUE] * 5))
        assert client.execute(select, key)[0][2:4] == (None, row[3])
        with pytest.raises(ValueError, match="shorter"):
            client.submit(insert, key)


@patched
def test_every_page_is_fetched_and_metered(cassandra_url):
    proxy = Proxy(cassandra_url)
    with connected(proxy.url, ROWS) as (client, ks):
        rows = fill(client, ks, 2 * PAGE_ROWS + 7)
        select = client.prepare(f"SELECT c, v FROM {ks}.t WHERE p = ?")
        meter, proxy.bytes = new_meter(), 0
        pending = client.submit(select, (1,))
        other = new_meter()
        assert pending.get() == rows
        assert (meter.requests, meter.rows, meter.bytes, other.requests) == (3, len(rows), proxy.bytes, 0)

        pages = list(client.pages(select, (1,), page_rows=4000))
        assert [len(page) for page in pages] == [4000, 4000, 2007]
        assert [row for page in pages for row in page] == rows
        assert list(client.pages(select, (2,))) == []

        by_hand = new_meter()
        assert list(client.session.execute(client.session.prepare(select.cql), (1,))) == rows
        assert (by_hand.requests, by_hand.rows, by_hand.charge) == (3, len(rows), meter.charge)


@patched
def test_units_follow_size_and_consistency(cassandra_url):
    def charge(send):
        meter = new_meter()
        send()
        assert meter.requests == 1
        return meter.charge

    with connected(cassandra_url, ROWS) as (client, ks):
        insert = client.prepare(f"INSERT INTO {ks}.t (p, c, v) VALUES (?, ?, ?)")
        select = client.prepare(f"SELECT p, c, v FROM {ks}.t WHERE p = ?")
        assert charge(lambda: client.execute(insert, (1, 0, "x" * 1000))) == 1
        assert charge(lambda: client.execute(insert, (1, 1, "x" * 1024))) == 2
        assert charge(lambda: client.submit_batch([(insert, (1, c, "x" * 1500)) for c in (2, 3)]).get()) == 4
        assert charge(lambda: client.execute(select, (1,))) == 2
        assert charge(lambda: client.submit(select, (1,), "LOCAL_ONE").get()) == 1
        assert charge(lambda: client.execute(select, (2,))) == 1

        session, prepared = client.session, client.session.prepare(insert.cql)
        logged = BatchStatement().add(prepared, (3, 0, "x")).add(prepared, (3, 1, "x"))
        assert charge(lambda: session.execute(prepared, (3, 0, "x" * 1024))) == 2
        assert charge(lambda: session.execute(logged)) == 4
        assert charge(lambda: session.execute(f"DELETE FROM {ks}.t WHERE p = 3 AND c = 0")) == 1

        def user(count):
            meter = new_meter()
            query = SimpleStatement(f"SELECT c FROM {ks}.t WHERE p = 1", fetch_size=3)
            for future in [session.execute_async(query) for _ in range(count)]:
                list(future.result())
            return meter.requests, meter.rows

        assert [job.get() for job in [gevent.spawn(user, 1), gevent.spawn(user, 5)]] == [(2, 4), (10, 20)]


@patched
def test_slow_requests_overlap_and_queue_when_streams_run_out(cassandra_url):
    proxy = Proxy(cassandra_url)
    with connected(proxy.url, ROWS) as (client, ks):
        rows = fill(client, ks, 2 * STREAMS + 100)
        select = client.prepare(f"SELECT c, v FROM {ks}.t WHERE p = 1 AND c = ?")
        by_hand = client.session.prepare(select.cql)
        proxy.delay_s = 0.5
        users = [gevent.spawn(client.execute, select, (c,)) for c in range(20)]
        users += [gevent.spawn(client.session.execute, by_hand, (c,)) for c in range(20, 40)]
        assert [user.get()[0] for user in users] == rows[:40]
        assert proxy.most_waiting == 40

        meter = new_meter()
        pendings = [client.submit(select, (c,)) for c, _ in rows]
        assert meter.requests == STREAMS
        assert [pending.get()[0] for pending in pendings] == rows
        assert meter.requests == len(rows)
        assert proxy.most_waiting <= STREAMS


@patched
def test_the_later_of_two_writes_wins_and_counters_add_up(cassandra_url):
    with connected(cassandra_url, ROWS, "n (p int, c int, n counter, PRIMARY KEY (p, c))") as (client, ks):
        insert = client.prepare(f"INSERT INTO {ks}.t (p, c, v) VALUES (1, 1, ?)")
        assert client.prepare(insert.cql) is insert
        before = client.timestamp()
        for pending in [client.submit(insert, (f"{n:04}",)) for n in range(500, -1, -1)]:
            pending.get()
        after = client.timestamp()
        [(value, written)] = client.execute(f"SELECT v, WRITETIME(v) FROM {ks}.t")
        assert value == "0000"
        assert before < written < after

        add = client.prepare(f"UPDATE {ks}.n SET n = n + ? WHERE p = 1 AND c = ?")
        client.submit_batch([(add, (2, 0)), (add, (5, 1))], counter=True).get()
        assert client.execute(f"SELECT SUM(n) FROM {ks}.n WHERE p = 1") == [(7,)]
        assert client.execute(f"SELECT SUM(n) FROM {ks}.n") == [(7,)]  # it warns, and the log stays quiet
        assert client.session.execute(f"SELECT SUM(n) FROM {ks}.n").response_future.warnings


@patched
def test_statements_that_the_server_forgot_are_prepared_again(cassandra_url):
    with connected(cassandra_url, ROWS) as (client, ks):
        insert = client.prepare(f"INSERT INTO {ks}.t (p, c, v) VALUES (?, 1, 'v')", idempotent=False)
        other = client.prepare(f"INSERT INTO {ks}.t (p, c, v) VALUES (?, 2, 'w')")
        select = client.prepare(f"SELECT * FROM {ks}.t WHERE p = ?")
        client.execute(insert, (1,))
        assert client.execute(select, (1,)) == [(1, 1, "v")]

        client.define(f"ALTER TABLE {ks}.t ADD a int")
        meter = new_meter()
        assert client.execute(select, (1,)) == [(1, 1, None, "v")]
        assert meter.requests == 3
        client.submit_batch([(insert, (2,)), (other, (2,))]).get()
        assert meter.requests == 3 + 5
        assert len(client.execute(select, (2,))) == 2

        client.define(f"DROP TABLE {ks}.t")
        for send in (lambda: client.execute(select, (1,)), lambda: client.prepare("SELEKT")):
            with pytest.raises(RequestFailed) as caught:
                send()
            assert caught.value.kind == "rejected"


@patched
def test_only_marked_keyspaces_are_dropped(cassandra_url):
    client = CassandraClient(cassandra_url)
    ours, theirs, copy = (f"{name}_{uuid.uuid4().hex}" for name in ("Ours", "theirs", "copy"))
    run = "it's run 1"
    client.create_keyspace(ours, run)
    for name in (theirs, copy):
        client.define(
            f"CREATE KEYSPACE {name} WITH replication = "
            f"{{'class': 'NetworkTopologyStrategy', 'datacenter1': 1}}"
        )
    client.define(f"CREATE TABLE {copy}.nosql_harness_mark (name text PRIMARY KEY, run text)")
    client.execute(f"INSERT INTO {copy}.nosql_harness_mark (name, run) VALUES (?, ?)", (ours, run))

    assert [owned for owned in client.owned() if owned.name in (ours, theirs, copy)] == [Owned(ours, run)]
    for name in (ours, theirs):
        with pytest.raises(BadInput, match="exists already"):
            client.create_keyspace(name, "run 2")
    for claim in (Owned(theirs, run), Owned(copy, run), Owned(ours, "run 2")):
        with pytest.raises(TargetFailed, match="was kept"):
            client.drop(claim)
    client.drop(Owned(ours, run))
    client.drop(Owned(ours, run))
    left = {name for (name,) in client.execute("SELECT keyspace_name FROM system_schema.keyspaces")}
    assert left & {ours, theirs, copy} == {theirs, copy}

    too_many = CassandraClient(f"{cassandra_url}?replication=3")
    with pytest.raises(BadInput, match="replication"):
        too_many.create_keyspace(ours, run)
    assert not client.execute("SELECT * FROM system_schema.keyspaces WHERE keyspace_name = ?", (ours,))
    for name in (theirs, copy):
        client.define(f"DROP KEYSPACE {name}")
