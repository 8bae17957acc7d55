"""Passwords and TLS on a real node, and the managed services as their documentation describes them."""

import json
import os
import ssl
import struct
import uuid
import zipfile
from urllib.parse import urlsplit

import gevent
import pytest
import trustme
from cryptography.hazmat.primitives import serialization
from gevent.pywsgi import WSGIServer

from harness.backends.cassandra.client import CassandraClient
from harness.errors import BadInput, RequestFailed, TargetFailed
from harness.local.cassandra import Tls, running
from harness.target import Owned
from tests.cassandra.patched import connected, new_meter, patched
from tests.cassandra.proxy import Proxy, error


@pytest.fixture(scope="module")
def pems(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pems")
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca")
    trustme.CA().cert_pem.write_to_path(folder / "other_ca")
    for name, leaf in (
        ("server", authority.issue_cert("127.0.0.1", "db.test")),
        ("client", authority.issue_cert("client.test")),
    ):
        key = serialization.load_pem_private_key(leaf.private_key_pem.bytes(), None).private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        (folder / f"{name}_key").write_bytes(key)
        (folder / f"{name}_cert").write_bytes(leaf.cert_chain_pems[0].bytes())
        (folder / name).write_bytes(key + leaf.cert_chain_pems[0].bytes())
    return folder


@pytest.fixture(scope="module")
def secure_url(pems):
    with running(password=True, tls=Tls(pems / "server", client_ca=pems / "ca")) as server:
        yield server.url


def use_credentials(pems, **changes):
    right = {
        "USERNAME": "cassandra",
        "PASSWORD": "cassandra",
        "PASSWORD_FILE": "",
        "CA": pems / "ca",
        "CERT": pems / "client_cert",
        "KEY": pems / "client_key",
    }
    os.environ.update({f"CASSANDRA_{name}": str(value) for name, value in (right | changes).items()})


@patched
def test_password_and_certificates(secure_url, pems):
    use_credentials(pems)
    with connected(secure_url, "t (p int PRIMARY KEY, v text)") as (client, ks):
        client.execute(f"INSERT INTO {ks}.t (p, v) VALUES (1, ?)", ("x" * 300_000,))
        assert client.execute(f"SELECT v FROM {ks}.t") == [("x" * 300_000,)]
        client.session.execute("CREATE ROLE ann WITH LOGIN = true AND PASSWORD = 'pä ss'")

    (pems / "password").write_bytes("pä ss\r\n".encode())
    use_credentials(pems, USERNAME="ann", PASSWORD="", PASSWORD_FILE=pems / "password")
    assert CassandraClient(f"{secure_url}&tls_name=db.test").info.version == "5.0.9"


@patched
def test_wrong_credentials_name_the_fix_and_not_the_secret(secure_url, pems):
    plain = secure_url.removesuffix("?tls=true")
    cases = [
        (secure_url, {"PASSWORD": "hunter2"}, BadInput, "refused the user name or the password"),
        (secure_url, {"USERNAME": "", "PASSWORD": ""}, BadInput, "asks for a password"),
        (secure_url, {"CA": pems / "other_ca"}, TargetFailed, "verify failed.*CASSANDRA_CA"),
        (f"{secure_url}&tls_name=other.test", {}, TargetFailed, "Hostname mismatch"),
        (secure_url.replace("127.0.0.1", "localhost"), {}, TargetFailed, "Hostname mismatch"),
        (secure_url, {"CERT": "", "KEY": ""}, TargetFailed, "CASSANDRA_CERT"),
        (secure_url, {"KEY": pems / "server_key"}, BadInput, "its unencrypted key"),
        (secure_url, {"CA": pems / "client_key"}, BadInput, "holds no certificate"),
        (plain, {}, TargetFailed, r"add \?tls=true"),
    ]
    for url, changes, kind, message in cases:
        use_credentials(pems, **changes)
        with pytest.raises(kind, match=message) as caught:
            CassandraClient(url)
        assert "hunter2" not in str(caught.value)


@patched
def test_an_astra_bundle_leads_to_the_node(secure_url, pems):
    def metadata(environ, respond):
        respond("200 OK", [])
        proxy = f"127.0.0.1:{urlsplit(secure_url).port}"
        contacts = {
            "local_dc": "datacenter1",
            "contact_points": [str(uuid.uuid4())],
            "sni_proxy_address": proxy,
        }
        return [json.dumps({"contact_info": contacts}).encode()]

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pems / "server")
    service = WSGIServer(("127.0.0.1", 0), metadata, ssl_context=context, log=None)
    service.start()
    with zipfile.ZipFile(pems / "bundle.zip", "w") as bundle:
        bundle.writestr("config.json", json.dumps({"host": "127.0.0.1", "port": service.server_port}))
        for file, name in (("ca", "ca.crt"), ("client_cert", "cert"), ("client_key", "key")):
            bundle.write(pems / file, name)

    for path, message in (("", "needs CASSANDRA_BUNDLE"), (pems / "ca", "not a secure connect bundle")):
        use_credentials(pems, BUNDLE=path)
        with pytest.raises(BadInput, match=message):
            CassandraClient("cassandra://astra")
    use_credentials(pems, BUNDLE=pems / "bundle.zip")
    assert CassandraClient(secure_url).info.product == "Apache Cassandra"  # a bundle redirects no other URL
    client = CassandraClient("cassandra://astra")
    assert (client.info.product, client.inspection.traits.limitations) == (
        "Astra DB",
        {"no views", "indexes by class name", "no table options", "no writes to one replica"},
    )
    assert client.execute("SELECT key FROM system.local") == [("local",)]
    with pytest.raises(BadInput, match="does not let CQL create keyspaces"):
        client.create_keyspace("k", "test")


@patched
def test_request_charge_is_summed_over_pages(cassandra_url):
    proxy = Proxy(cassandra_url)
    proxy.charge = 2.25
    with connected(proxy.url, "t (p int, c int, PRIMARY KEY (p, c))") as (client, ks):
        assert (client.info.charge, client.info.unit, client.info.bills_by_request) == (
            "measured",
            "RU",
            True,
        )
        insert = client.prepare(f"INSERT INTO {ks}.t (p, c) VALUES (1, ?)")
        select = f"SELECT c FROM {ks}.t"
        meter = new_meter()
        for start in range(0, 5100, 100):
            client.submit_batch([(insert, (c,)) for c in range(start, start + 100)]).get()
        assert meter.charge == 51 * 2.25
        for execute in (client.execute, client.session.execute):
            meter = new_meter()
            assert len(list(execute(select))) == 5100
            assert meter.charge == 4.5


@patched
def test_amazon_keyspaces_rules():
    with running(overrides={"cluster_name": "Amazon Keyspaces"}) as server:
        proxy = Proxy(server.url)
        proxy.rewrites = {b"'SingleRegionStrategy'": b"'SimpleStrategy', 'replication_factor': 1"}
        client = CassandraClient(proxy.url)
        assert (client.info.product, client.info.bills_by_request) == ("Amazon Keyspaces", True)
        assert client.inspection.traits.limitations >= {
            "no views",
            "no storage-attached indexes",
            "no aggregates",
        }

        # The service's status tables, kept by hand.
        run = client.session.execute
        run("CREATE KEYSPACE system_schema_mcs WITH replication = {'class': 'SingleRegionStrategy'}")
        run("CREATE TABLE system_schema_mcs.keyspaces (keyspace_name text PRIMARY KEY)")
        run(
            "CREATE TABLE system_schema_mcs.tables "
            "(keyspace_name text, table_name text, status text, PRIMARY KEY (keyspace_name, table_name))"
        )
        status = (
            "INSERT INTO system_schema_mcs.tables (keyspace_name, table_name, status) VALUES ('k', %s, %s)"
        )

        def finishes_only_after(job, *changes):
            for change in changes:
                job.join(0.7)
                assert not job.ready(), job.exception
                run(*change)
            job.get()

        finishes_only_after(
            gevent.spawn(client.create_keyspace, "k", "test"),
            ["INSERT INTO system_schema_mcs.keyspaces (keyspace_name) VALUES ('k')"],
            [status, ("nosql_harness_mark", "ACTIVE")],
        )
        run(status, ("T", "CREATING"))
        finishes_only_after(
            gevent.spawn(client.define, 'create table K."T" (p int PRIMARY KEY)'), [status, ("T", "ACTIVE")]
        )

        insert = client.prepare('INSERT INTO k."T" (p) VALUES (?)')
        client.submit(
            insert, (1,), "THREE"
        ).get()  # one node could not give this: it was sent as LOCAL_QUORUM
        client.submit_batch([(insert, (1,))] * 30, "THREE").get()
        with pytest.raises(RequestFailed, match="limit of 30"):
            client.submit_batch([(insert, (1,))] * 31)
        write_timeout = error(0x1100, "Operation timed out", struct.pack(">HiiH6s", 6, 0, 2, 6, b"SIMPLE"))
        meter, proxy.faults = new_meter(), [write_timeout]
        client.execute(insert, (2,))
        assert (meter.requests, meter.throttled) == (2, 1)

        finishes_only_after(
            gevent.spawn(client.drop, Owned("k", "test")),
            ["DELETE FROM system_schema_mcs.keyspaces WHERE keyspace_name = 'k'"],
        )
