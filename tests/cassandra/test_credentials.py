"""Logins and permissions, through the real command."""

import os
import re
import sys
import uuid
from urllib.parse import urlsplit

import pytest

from harness.backends.cassandra.authentication import signing_region
from harness.backends.cassandra.client import CassandraClient
from harness.backends.cassandra.settings import check_credentials, parse
from harness.errors import BadInput
from harness.local.cassandra import running
from tests.cassandra.patched import connected, patched
from tests.cassandra.proxy import Proxy, error
from tests.cassandra.runs import faultless, leaving_nothing, run, schema_of, their_keyspace
from tests.cassandra.stand_ins import UNAUTHORIZED, Keyspaces, StandIn
from tests.command import result_in

# It is no loopback address, so it counts as another host. Yet it leads only to the test's own listeners.
ELSEWHERE = "0.0.0.0"
ADMIN = {"CASSANDRA_USERNAME": "cassandra", "CASSANDRA_PASSWORD": "cassandra"}


@pytest.fixture(scope="module")
def guarded_url():
    overrides = {"authorizer": "CassandraAuthorizer", "permissions_validity": "0ms"}
    with running(password=True, overrides=overrides) as server:
        yield server.url


class Counting(Proxy):
    requests = 0

    def intercept(self, client, stream, opcode, body):
        self.requests += 1


def aws_environment(folder, **variables):
    """Made-up credentials, and nowhere else for the plugin to look."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "BOTO_"))]:
        del os.environ[name]
    nowhere = str(folder / "none")
    return {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": nowhere,
        "AWS_SHARED_CREDENTIALS_FILE": nowhere,
        "BOTO_CONFIG": nowhere,
        "AWS_ACCESS_KEY_ID": "MADEUP",
        "AWS_SECRET_ACCESS_KEY": "hunter2",
        "AWS_SESSION_TOKEN": "made/up+token=",
    } | variables


@patched
def test_sigv4_signs_every_process_in(cassandra_url, tmp_path):
    service = Keyspaces(cassandra_url, {"MADEUP": "hunter2"})
    url = f"{service.url}?auth=sigv4&region=eu-west-1"
    with leaving_nothing(cassandra_url):
        said = run("compare", tmp_path, url, "--yes", "--layouts", "embedded", env=aws_environment(tmp_path))
    assert faultless(result_in(tmp_path)) == ["embedded"]
    assert {login["session_token"] for login in service.logins} == {"made/up+token="}
    assert "hunter2" not in said + (tmp_path / "result.json").read_text()

    logins = len(service.logins)
    for target, changes, words in (
        (url, {"AWS_SECRET_ACCESS_KEY": "hunter3"}, "refused the SigV4 signature. Check"),
        (url.replace("eu-west-1", "us-east-1"), {}, "refused the SigV4 signature. Check"),
        (url, {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "found no AWS credentials. Set"),
        (url, {"AWS_PROFILE": "absent"}, "could not get AWS credentials"),
        (f"{service.url}?auth=sigv4", {}, "Add region=REGION"),
    ):
        said = run("clean", tmp_path, target, env=aws_environment(tmp_path, **changes), code=2)
        assert words in said, said
    assert len(service.logins) == logins


@pytest.mark.parametrize(
    ("address", "region"),
    [
        ("cassandra.us-east-2.amazonaws.com?", "us-east-2"),
        ("cassandra-fips.us-gov-west-1.api.aws?", "us-gov-west-1"),
        ("vpce-1a.cassandra.eu-north-1.vpce.amazonaws.com?", "eu-north-1"),
        ("localhost?tls=true&tls_name=cassandra.cn-north-1.amazonaws.com.cn&", "cn-north-1"),
        ("localhost?", None),
    ],
)
def test_the_region_to_sign_for_is_the_endpoints(address, region):
    assert signing_region(parse(f"cassandra://{address}auth=sigv4")) == region


def test_sigv4_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "cassandra_sigv4", None)
    with pytest.raises(BadInput, match=r"nosql-harness\[sigv4\]"):
        check_credentials(parse("cassandra://localhost?auth=sigv4"))


@patched
def test_a_password_leaves_loopback_unencrypted_only_if_asked_by_name(guarded_url, tmp_path):
    proxy = Counting(guarded_url)
    url = proxy.url.replace("127.0.0.1", ELSEWHERE)
    said = run("clean", tmp_path, url, env=ADMIN, code=2)
    assert re.search(f"would go to {ELSEWHERE} unencrypted.*tls=true.*password_without_tls=true", said)
    assert proxy.requests == 0
    run("clean", tmp_path, f"{url}?password_without_tls=true", env=ADMIN)
    assert proxy.requests > 0


@patched
def test_nor_does_it_go_to_a_node_that_a_loopback_one_names(guarded_url, tmp_path):
    os.environ.update(ADMIN)
    peers = (
        "peers (peer inet PRIMARY KEY, peer_port int, native_address inet, native_port int, "
        "data_center text, rack text, host_id uuid, release_version text, schema_version uuid, "
        "tokens set<text>)"
    )
    contact, other = Proxy(guarded_url), Counting(guarded_url)
    with connected(guarded_url, peers) as (client, ks):
        client.execute(
            f"INSERT INTO {ks}.peers (peer, native_address, native_port, data_center, rack, host_id, tokens) "
            "VALUES (?, ?, ?, 'datacenter1', 'rack1', ?, {'1'})",
            (ELSEWHERE, ELSEWHERE, urlsplit(other.url).port, uuid.uuid4()),
        )
        contact.rewrites = {b"system.peers_v2": f"{ks}.peers".encode()}
        said = run("clean", tmp_path, contact.url, code=2)
        assert f"would go to {ELSEWHERE}, another node of the cluster, unencrypted" in said
        assert other.requests == 0
        assert CassandraClient(f"{contact.url}?password_without_tls=true").info.nodes == 2
        assert other.requests > 0


@patched
def test_a_wrong_password_and_a_missing_permission_each_get_one_message(guarded_url, tmp_path):
    os.environ.update(ADMIN)
    said = run("compare", tmp_path, guarded_url, env={"CASSANDRA_PASSWORD": "hunter2"}, code=2)
    assert said.count("refused the user name or the password. Set CASSANDRA_USERNAME") == 1
    assert "hunter2" not in said

    ann = {"CASSANDRA_USERNAME": "ann", "CASSANDRA_PASSWORD": "secret"}
    with leaving_nothing(guarded_url) as client, their_keyspace(client) as theirs:
        client.session.execute("CREATE ROLE ann WITH LOGIN = true AND PASSWORD = 'secret'")
        said = run("load", tmp_path, guarded_url, env=ann, code=3)
        assert said.count("A permission is missing") == 1
        assert re.search("ann has no CREATE permission.*Grant the role.*add keyspace=NAME", said)

        url = f"{guarded_url}?keyspace={theirs}"
        said = run("load", tmp_path, url, env=ann, code=3)
        assert said.count("A permission is missing") == 1
        assert "Not removed" not in said

        client.session.execute(f'GRANT CREATE ON KEYSPACE "{theirs}" TO ann')
        client.session.execute(
            f'GRANT DROP ON KEYSPACE "{theirs}" TO ann'
        )  # A type has no permissions of its own.
        run("compare", tmp_path, url, "--layouts", "embedded", env=ann)
        assert faultless(result_in(tmp_path)) == ["embedded"]


@patched
def test_what_a_missing_permission_leaves_is_removed_or_named(cassandra_url, tmp_path):
    denied = error(UNAUTHORIZED, "User ann has no such permission")
    service = StandIn(cassandra_url)
    with leaving_nothing(cassandra_url) as client:
        before = schema_of(client)
        for refused in (r"INSERT INTO \w+colocated\.blogs", r"(INTO|FROM) \w+\.nosql_harness_mark"):
            service.refusals = {refused: denied}
            said = run("compare", tmp_path, service.url, code=3)
            assert "A permission is missing: User ann has no such permission. Grant" in said
            verdict = result_in(tmp_path)["verdict"]
            assert (verdict["winner"], verdict["failed"]) == (None, [])
            assert schema_of(client) == before

        service.refusals = {r"INTO \w+\.blogs|^DROP": denied}
        said = run("load", tmp_path, service.url, code=3)
        [run_id] = set(re.findall(r"Not removed: nh_(\w+)_(?:embedded|colocated): A permission", said))

        service.refusals = {r"FROM \w+\.nosql_harness_mark": denied}
        said = run("clean", tmp_path, service.url, "--run", run_id, code=3)
        assert f"NOT REMOVED, and may still be billed: nh_{run_id}_colocated: A permission is missing" in said
        run("clean", tmp_path, cassandra_url, "--run", run_id)

    service.refusals = {"FROM system": denied}
    assert "does not let it read the system tables" in run("clean", tmp_path, service.url, code=3)
