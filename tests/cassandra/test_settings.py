import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.backends.cassandra.settings import CassandraSettings, login, parse
from harness.errors import BadInput


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("cassandra://db", CassandraSettings((("db", 9042),))),
        (
            "cassandra://A.example:1,[::1]:2,10.0.0.3/",
            CassandraSettings((("a.example", 1), ("::1", 2), ("10.0.0.3", 9042))),
        ),
        (
            "cassandra://db?datacenter=East&replication=East:3,west:2&tls=true&timeout=0.5",
            CassandraSettings(
                (("db", 9042),), datacenter="East", replication={"East": 3, "west": 2}, tls=True, timeout=0.5
            ),
        ),
    ],
)
def test_urls(url, expected):
    assert parse(url) == expected


@pytest.mark.parametrize(
    ("host", "service", "port"),
    [
        ("cassandra.us-east-1.amazonaws.com", "keyspaces", 9142),
        ("cassandra-fips.us-east-1.api.aws", "keyspaces", 9142),
        ("vpce-1a-2b.cassandra.us-east-1.vpce.amazonaws.com", "keyspaces", 9142),
        ("shop.cassandra.cosmos.azure.com", "cosmos", 10350),
    ],
)
def test_managed_services_get_their_port_and_tls(host, service, port):
    assert parse(f"cassandra://{host}") == CassandraSettings(
        ((host, port),), service, tls=True, tls_name=host
    )
    with pytest.raises(BadInput, match="tls=true"):
        parse(f"cassandra://{host}?tls=false")


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("cassandra://ann:hunter2@db", "CASSANDRA_PASSWORD"),
        ("cassandra://ann:hunter2/#?@db", "CASSANDRA_PASSWORD"),
        ("cassandra://db?Password=hunter2", "CASSANDRA_PASSWORD"),
        ("cassandra://ann:hunter2", "bad host or port"),
        ("cassandra://db:70000", "bad host or port"),
        ("cassandra://db,", "bad host or port"),
        ("cassandra://db/hunter2", "not of the form"),
        ("cassandra://db?hunter2", "unknown option"),
        ("cassandra://db?tls=hunter2", "true or false"),
        ("cassandra://db?tls=true&tls=false", "twice"),
        ("cassandra://db?replication=0", "number of copies"),
        ("cassandra://db?timeout=nan", "seconds"),
        ("cassandra://db?keyspace=hunter2.x", "existing keyspace"),
        ("cassandra://db?auth=hunter2", "password or sigv4"),
        ("cassandra://db?region=hunter2", "only for auth=sigv4"),
        ("cassandra://db?throughput=450", "steps of 100"),
        ("cassandra://db?consistency=hunter2", "must be eventual"),
    ],
)
def test_bad_urls_are_refused_without_being_repeated(url, message):
    with pytest.raises(BadInput, match=message) as caught:
        parse(url)
    assert "hunter2" not in str(caught.value)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*"ab19:,[]?&=/%.é", "replication=", "timeout=", "tls="]), max_size=12))
def test_any_url_gives_usable_hosts_or_a_message(pieces):
    try:
        parsed = parse("cassandra://" + "".join(pieces))
    except BadInput as error:
        assert "URL" in str(error)
    else:
        assert parse(f"cassandra://{parsed.place.replace(' ', '')}").hosts == parsed.hosts


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"USERNAME": "ann"}, "Set both"),
        ({"PASSWORD": "hunter2"}, "Set both"),
        ({"USERNAME": "ann", "PASSWORD_FILE": "hunter2"}, "does not name a file"),
        ({"USERNAME": "ann", "PASSWORD": "hunter2", "PASSWORD_FILE": __file__}, "Keep one"),
    ],
)
def test_half_a_login_is_refused(monkeypatch, variables, message):
    for name in ("USERNAME", "PASSWORD", "PASSWORD_FILE"):
        monkeypatch.setenv(f"CASSANDRA_{name}", variables.get(name, ""))
    with pytest.raises(BadInput, match=message) as caught:
        login()
    assert "hunter2" not in str(caught.value)


def test_parsing_imports_no_driver():
    code = (
        "import sys, harness.backends.cassandra.settings; print({'cassandra', 'gevent'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
