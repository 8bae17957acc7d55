"""What the client does when the server, or the way to it, fails."""

import socket
import struct
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import gevent
import pytest
from cassandra import ConsistencyLevel
from cassandra.connection import ConnectionShutdown
from gevent.server import StreamServer

from harness.backends.cassandra.client import CassandraClient
from harness.backends.cassandra.internals import STREAMS
from harness.backends.cassandra.pending import RETRIES
from harness.backends.registry import connect
from harness.check import audit
from harness.data import Dataset, Workload
from harness.errors import BadInput, RequestFailed, TargetFailed
from harness.local.cassandra import running
from harness.plan.planner import plan_layout
from tests.cassandra.patched import connected, failure_of, new_meter, patched
from tests.cassandra.proxy import Proxy, error
from tests.loopback import free_port
from tests.plan.subjects import loaded, rules_of, study_named

ROWS = "t (p int, c int, v text, PRIMARY KEY (p, c))"
COUNTS = "n (p int PRIMARY KEY, n counter)"


def timed_out(code, level, last_field):
    return error(code, "Operation timed out", struct.pack(">Hii", level, 0, 2) + last_field)


CAS_TIMEOUT = timed_out(0x1100, ConsistencyLevel.LOCAL_SERIAL, b"\0\3CAS")


@contextmanager
def behind_proxy(url, name):
    """The only layout of a study, loaded, with its workload and the proxy that its requests pass."""
    study, proxy = study_named(name), Proxy(url)
    dataset, [layout] = Dataset(study, 1), study.layouts.values()
    workload = Workload(dataset)
    with closing(connect(proxy.url)) as database:
        plan = plan_layout(study, layout, rules_of(database))
        with loaded(database, dataset, workload, [plan]) as subjects:
            yield subjects[layout.name], workload, proxy


@patched
def test_a_dropped_connection_repeats_a_write_but_never_an_increment(cassandra_url):
    proxy = Proxy(cassandra_url)
    with connected(proxy.url, ROWS, COUNTS) as (client, ks):
        insert = client.prepare(f"INSERT INTO {ks}.t (p, c, v) VALUES (1, 1, ?)")
        add = client.prepare(f"UPDATE {ks}.n SET n = n + ? WHERE p = 1")
        add_one = client.prepare(f"UPDATE {ks}.n SET n = n + 1 WHERE p = ?")
        total = client.prepare(f"SELECT n FROM {ks}.n")
        meter, proxy.faults = new_meter(), ["hang up"]
        client.execute(insert, ("v",))
        assert meter.requests == len(proxy.seen) == 2
        assert proxy.seen[0] == proxy.seen[1]  # with the same timestamp

        increments = [
            lambda: client.submit(add, (1,)),
            lambda: client.submit(client.prepare(add_one.cql, idempotent=False), (1,)),
            lambda: client.submit_batch([(add_one, (1,))], counter=True),
        ]
        for count, increment in enumerate(increments, 1):
            meter, proxy.faults = new_meter(), ["hang up"]
            assert failure_of(increment()) == "connection"
            assert meter.requests == 1
            assert client.execute(total) == [(count,)]

        by_hand = client.session.prepare(add.cql)
        proxy.faults = ["hang up"]
        with pytest.raises(ConnectionShutdown):
            client.session.execute(by_hand, (1,))
        assert client.execute(total) == [(4,)]


@patched
def test_throttling_is_retried_a_few_times_and_counted(cassandra_url):
    proxy = Proxy(cassandra_url)
    overloaded = error(0x1001, "Request rate is large: RetryAfterMs=30, Additional details")
    with connected(proxy.url, ROWS) as (client, ks):
        select = client.prepare(f"SELECT v FROM {ks}.t WHERE p = ?")
        meter, proxy.faults = new_meter(), [overloaded] * 2
        assert client.execute(select, (1,)) == []
        assert (meter.requests, meter.throttled, meter.throttle_wait_s, meter.charge) == (3, 2, 0.06, 1)

        meter, proxy.faults = new_meter(), [overloaded] * 100
        assert failure_of(client.submit(select, (1,))) == "throttled"
        assert (meter.requests, meter.throttled, meter.charge) == (1 + RETRIES, 1 + RETRIES, 0)
        proxy.faults = []
        assert failure_of(client.submit(select, (1,), "THREE")) == "unavailable"


@patched
def test_a_serial_read_among_too_many_rivals_is_repeated_and_is_no_fault_of_its_layout(cassandra_url):
    """The errors are those that three nodes gave to 100 readers and writers of one row."""
    of_read = timed_out(0x1200, ConsistencyLevel.LOCAL_SERIAL, b"\0")
    proxy = Proxy(cassandra_url)
    with connected(proxy.url, ROWS) as (client, ks):
        select = client.prepare(f"SELECT v FROM {ks}.t WHERE p = 1")
        update = client.prepare(f"UPDATE {ks}.t SET v = '' WHERE p = 1 AND c = 1 IF EXISTS", idempotent=False)
        proxy.faults = [of_read, CAS_TIMEOUT]
        assert client.submit(select, (), "LOCAL_SERIAL").get() == []
        proxy.faults = [of_read] * (1 + RETRIES)
        assert failure_of(client.submit(select, (), "LOCAL_SERIAL")) == "conflict"
        proxy.faults = [timed_out(0x1200, ConsistencyLevel.LOCAL_QUORUM, b"\0")] * (1 + RETRIES)
        assert failure_of(client.submit(select, ())) == "timeout"
        meter, proxy.faults = new_meter(), [CAS_TIMEOUT]
        assert (failure_of(client.submit(update, ())), meter.requests) == ("conflict", 1)


@patched
def test_a_write_that_only_tests_for_its_row_is_repeated_so_that_no_copy_is_left_behind(cassandra_url):
    with behind_proxy(cassandra_url, "conditional-copies") as (subject, workload, proxy):
        new_meter()
        for pattern in ("open", "rename", "close"):
            for fault in (CAS_TIMEOUT, "hang up"):
                [operation] = workload.next_round({pattern: 1})
                proxy.faults = [fault] * 2  # one for each of its tables
                subject.write(operation)
                assert not proxy.faults
        assert audit(subject).mismatches == 0

        [deposit] = workload.next_round({"deposit": 1})
        proxy.faults = [0, 0, CAS_TIMEOUT]  # Its reads pass.
        with pytest.raises(RequestFailed, match="timed out"):
            subject.write(deposit)


@patched
def test_a_batch_with_a_conditional_insert_and_an_update_is_not_repeated(cassandra_url):
    with behind_proxy(cassandra_url, "conditional-guests") as (subject, workload, proxy):
        [operation] = workload.next_round({"say": 1})
        meter, proxy.faults = new_meter(), [CAS_TIMEOUT]
        with pytest.raises(RequestFailed, match="timed out"):
            subject.write(operation)
        assert (meter.requests, meter.conflicts) == (1, 0)


@patched
def test_a_late_answer_reaches_no_other_request(cassandra_url):
    proxy = Proxy(cassandra_url)
    with connected(f"{proxy.url}?timeout=1", ROWS) as (client, ks):
        for p in (1, 2):
            client.execute(f"INSERT INTO {ks}.t (p, c) VALUES (?, 0)", (p,))
        select = client.prepare(f"SELECT p FROM {ks}.t WHERE p = ?")
        proxy.faults = [1.5, 0.7]  # the first answer comes while the second request waits
        assert failure_of(client.submit(select, (1,))) == "timeout"
        assert client.execute(select, (2,)) == [(2,)]


@patched
def test_the_proxy_hangs_up_quietly_when_its_node_has_stopped():
    proxy = Proxy(f"cassandra://127.0.0.1:{free_port()}")
    with socket.create_connection(("127.0.0.1", urlsplit(proxy.url).port)) as client:
        assert client.recv(1) == b""


@patched
def test_a_wrong_address_gives_one_clear_message(cassandra_url):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        closed = listener.getsockname()[1]
    silent = socket.create_server(("127.0.0.1", 0))
    web = StreamServer(("127.0.0.1", 0), lambda peer, _: peer.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n"))
    web.start()
    for port, fault in (
        (closed, "refused"),
        (silent.getsockname()[1], "Timed out"),
        (web.server_port, "not in the CQL"),
    ):
        with pytest.raises(TargetFailed, match=f"Cannot connect to Cassandra at 127.0.0.1:{port}: .*{fault}"):
            CassandraClient(f"cassandra://127.0.0.1:{port}?timeout=0.5")
    with pytest.raises(BadInput, match=r"no datacenter 'mars'\. Choose from datacenter1"):
        CassandraClient(f"{cassandra_url}?datacenter=mars")

    with connected(cassandra_url.replace("//", f"//127.0.0.1:{closed},"), ROWS) as (client, ks):
        assert client.info.nodes == 1
        assert client.execute(f"SELECT * FROM {ks}.t") == []


@patched
def test_limits_then_a_frozen_server_then_a_dead_one():
    with running(
        overrides={"tombstone_failure_threshold": 100, "materialized_views_enabled": False}
    ) as server:
        client = CassandraClient(server.url)
        assert "no views" in client.inspection.traits.limitations
        client.create_keyspace("k", "test")
        client.define(f"CREATE TABLE k.{ROWS}")
        insert = client.prepare("INSERT INTO k.t (p, c, v) VALUES (?, ?, ?)")
        select = client.prepare("SELECT c FROM k.t WHERE p = ?")

        client.submit_batch([(insert, (1, c, None)) for c in range(200)]).get()
        meter = new_meter()
        assert failure_of(client.submit(client.prepare("SELECT * FROM k.t WHERE p = 1"), ())) == "tombstones"
        assert failure_of(client.submit(insert, (2, 0, "x" * 17_000_000))) == "too_large"
        assert (
            failure_of(client.submit_batch([(insert, (p, 0, "x" * 1000)) for p in range(60)])) == "too_large"
        )
        assert meter.requests == 3
        client.execute(insert, (2, 7, "x"))

        impatient = CassandraClient(f"{server.url}?timeout=1")
        process = server.nodes[0].process
        process.suspend()
        pendings = [impatient.submit(select, (2,)) for _ in range(STREAMS + 10)]
        assert {failure_of(pending) for pending in pendings} == {"timeout"}
        process.resume()
        assert client.execute(select, (2,)) == [(7,)]
        gevent.sleep(1)
        assert impatient.execute(select, (2,)) == [(7,)]

        process.suspend()
        meter = new_meter()
        pendings = [client.submit(select, (2,)) for _ in range(50)]
        gevent.sleep(0.1)
        process.kill()
        assert {failure_of(pending) for pending in pendings} == {"connection"}
        assert failure_of(client.submit(select, (2,))) == "connection"
        assert meter.requests == 50
        with pytest.raises(TargetFailed):
            client.owned()
        with pytest.raises(TargetFailed, match="stopped: It was killed by SIGKILL"):
            server.flush()
    assert not server.nodes[0].folder.exists()


@patched
def test_three_nodes_route_by_token_and_survive_losing_one():
    with running(nodes=3) as servers:
        client = CassandraClient(servers.url)
        assert client.info.nodes == 3
        client.create_keyspace("three", "test")
        client.define(
            "CREATE TYPE three.pair (a int, b int)",
            # Or each read that asks the lost node waits seconds, until the others see that it is down.
            f"CREATE TABLE three.{ROWS} WITH speculative_retry = 'ALWAYS'",
            "ALTER TABLE three.t ADD pair frozen<pair>",
        )
        for host in client.session.cluster.metadata.all_hosts():
            assert not client.session.execute("SELECT pair FROM three.t WHERE p = 0", host=host)
        single = CassandraClient(f"{servers.url}?replication=1")
        single.create_keyspace("one", "test")
        single.define("CREATE TABLE one.t (a int, b text, PRIMARY KEY ((a, b)))")
        assert [owned.name for owned in client.owned()] == ["one", "three"]

        # With one copy, a node that coordinates exactly the writes it stores was sent only its own.
        insert = client.prepare("INSERT INTO one.t (a, b) VALUES (?, ?)")
        for a in range(100):
            client.execute(insert, (a, "é"))
            client.submit_batch([(insert, (a, "b"))] * 2).get()
        where = "WHERE keyspace_name = 'one' AND table_name = 't'"
        counts = [
            [
                client.session.execute(
                    f"SELECT count FROM system_views.{kind}_write_latency {where}", host=host
                ).one()[0]
                for host in client.session.cluster.metadata.all_hosts()
            ]
            for kind in ("coordinator", "local")
        ]
        assert counts[0] == counts[1]
        assert sum(counts[0]) == 200
        assert min(counts[0]) > 0

        insert = client.prepare("INSERT INTO three.t (p, c, v) VALUES (?, 0, 'v')")
        select = client.prepare("SELECT p FROM three.t WHERE p = ?")
        first = servers.nodes[0].process  # the contact point
        first.suspend()
        meter = new_meter()
        pendings = [client.submit(insert, (p,)) for p in range(90)]
        gevent.sleep(0.2)
        first.kill()
        for pending in pendings:
            pending.get()
        assert meter.requests > 90  # those that waited on the lost node went to another
        assert [client.execute(select, (p,)) for p in range(90)] == [[(p,)] for p in range(90)]
