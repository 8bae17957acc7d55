"""The real command against stand-ins for Amazon Keyspaces, Cosmos DB's Cassandra API and ScyllaDB."""

import re

import pytest

from harness.backends.cassandra.client import PAGE_ROWS, CassandraClient
from harness.budget import Budget, CapReached
from tests.cassandra.patched import connected, failure_of, new_meter, patched
from tests.cassandra.proxy import BATCH, EXECUTE, error
from tests.cassandra.runs import BLOG, faultless, leaving_nothing, run, their_keyspace
from tests.cassandra.stand_ins import (
    INVALID,
    LOCAL_ONE,
    OVERLOADED,
    UNLOGGED,
    CosmosCassandra,
    Keyspaces,
    Scylla,
)
from tests.command import result_in

KEYSPACES = "cassandra://cassandra.us-east-1.amazonaws.com"
COSMOS = "cassandra://shop.cassandra.cosmos.azure.com"
ONE_PARTITION = BLOG.replace("  view: {", "  # view: {")  # without the counter, `start` writes one partition
# `titled` scans the static columns of a shared table.
SCANNED = BLOG.replace("layouts:", "  titled: {rate: 1, read: blog, by: title, fields: [title]}\nlayouts:")
SCANNED = SCANNED.replace("blogs: {of: blog", "blogs: {scan: true, of: blog")


def statements(explained):
    return set(
        re.findall(
            r"\d\. ((?:SELECT|INSERT|UPDATE) .*?\?\)?(?: ALLOW FILTERING)?)(?= \[| \d\. | [a-z]+ \d)",
            explained,
        )
    )


@patched
def test_keyspaces_is_sent_the_plan_that_explain_shows(cassandra_url, tmp_path):
    explained = run("explain", tmp_path, KEYSPACES, study=SCANNED)
    assert "PER PARTITION LIMIT" in run("explain", tmp_path, "cassandra", study=SCANNED)
    assert "in batches of up to 30, which are not atomic" in explained

    service = Keyspaces(cassandra_url)
    with leaving_nothing(cassandra_url):
        run("compare", tmp_path, service.url, "--yes", study=SCANNED)
    result = result_in(tmp_path)
    assert (result["target"]["product"], faultless(result)) == ("Amazon Keyspaces", ["embedded", "colocated"])
    assert [each.cql for each in service.refused] == []

    sent = {re.sub(r"nh_[0-9a-f]+_", "", each.cql) for each in service.ran}
    assert len(statements(explained)) == 13
    assert statements(explained) <= sent
    batches = [each for each in service.ran if each.opcode == BATCH]
    assert {each.batch_type for each in batches} == {UNLOGGED}
    assert max(each.statements for each in batches) == 30
    start = result["layouts"]["colocated"]["patterns"]["start"]
    assert (start["requests_per_op"], start["charge_per_op"]) == (
        3,
        37,
    )  # as `explain` has it: each row is paid for once
    assert "colocated 3.00 37.0" in explained


@pytest.mark.parametrize(
    ("target", "remark"), [("cassandra", "atomic"), (KEYSPACES, "not atomic"), (COSMOS, "not atomic")]
)
def test_a_batch_is_called_atomic_only_where_the_target_promises_it(tmp_path, target, remark):
    explained = run("explain", tmp_path, target, "--layouts", "colocated", study=ONE_PARTITION)
    assert f"start 5/s, {remark} " in explained


@patched
def test_a_tunnel_to_a_service_that_bills_gets_the_question_and_the_default_cap(cassandra_url, tmp_path):
    for service, words in (
        (Keyspaces(cassandra_url), "(Amazon Keyspaces)"),
        (CosmosCassandra(cassandra_url), "2,400 RU/s together"),  # four tables and two marks
    ):
        said = run("compare", tmp_path, service.url, code=2)
        assert words in said
        assert "It stops at 5,000,000 units" in said
        assert "--yes" in said
        assert not [each for each in service.ran if not each.cql.startswith("SELECT")]


@patched
def test_the_cap_holds_against_what_the_service_counts(cassandra_url, tmp_path):
    def writes(service):
        paid = [each for each in service.ran if each.opcode in (EXECUTE, BATCH)]
        return [each for each in paid if not each.cql.startswith("SELECT")]

    keyspaces, cosmos = Keyspaces(cassandra_url), CosmosCassandra(cassandra_url)
    cosmos.charge = 18.0
    with leaving_nothing(cassandra_url):
        for service in (keyspaces, cosmos):
            arguments = ("--yes", "--max-charge", "300", "--layouts", "colocated")
            assert "reached its charge cap of 300" in run("load", tmp_path, service.url, *arguments, code=3)
    assert 200 < sum(each.statements for each in writes(keyspaces)) <= 300  # each row is under 1 KB
    assert 0 < len(writes(cosmos)) * 18 <= 300


@patched
def test_the_cap_stops_a_read_between_its_pages(cassandra_url):
    with connected(cassandra_url, "t (p int, c int, PRIMARY KEY (p, c))") as (client, ks):
        insert = client.prepare(f"INSERT INTO {ks}.t (p, c) VALUES (1, ?)")
        client.submit_batch([(insert, (c,)) for c in range(4 * PAGE_ROWS)]).get()
        select = client.prepare(f"SELECT c FROM {ks}.t")
        meter = new_meter()
        meter.budget = Budget(20)
        with pytest.raises(CapReached):
            client.execute(select)
        assert (meter.requests, meter.charge) == (2, 14)
        meter = new_meter()
        meter.budget = Budget(50)
        assert len(client.execute(select)) == 4 * PAGE_ROWS


@patched
def test_a_quota_or_a_missing_feature_stops_the_run_and_blames_no_layout(cassandra_url, tmp_path):
    for pattern, cause, fix in (
        (r"CREATE TABLE \w+colocated.blogs_counts", "Too many tables", "Raise the limit"),
        (r"INSERT INTO \w+colocated.blogs", "That is not yet supported", "Lift that limit"),
    ):
        service = Keyspaces(cassandra_url)
        service.refusals[pattern] = error(INVALID, cause)
        with leaving_nothing(cassandra_url):
            said = run("compare", tmp_path, service.url, "--yes", code=3)
        assert f"{cause}. {fix}" in said
        result = result_in(tmp_path)
        assert (result["verdict"]["winner"], result["verdict"]["failed"]) == (None, [])


@patched
def test_cosmos_db_throttles_and_takes_no_nested_cast(cassandra_url, tmp_path):
    service = CosmosCassandra(cassandra_url, throttles=r"views = views \+")
    with leaving_nothing(cassandra_url):
        said = run("compare", tmp_path, f"{service.url}?throughput=2000", "--yes")
    assert "8,800 RU/s together" in said
    assert faultless(result_in(tmp_path)) == ["embedded", "colocated"]  # so no increment was made twice
    assert {each.cql.split()[0] for each in service.refused} == {"CREATE", "DROP", "UPDATE"}
    tables = [each.cql for each in service.ran if re.match(r"CREATE TABLE \w+\.blogs", each.cql)]
    assert ["cosmosdb_provisioned_throughput = 2000" in cql for cql in tables] == [True] * 4
    assert "only for Azure Cosmos DB" in run("clean", tmp_path, f"{cassandra_url}?throughput=2000", code=2)


def test_cosmos_db_adds_up_what_needs_no_cast(tmp_path):
    wide = BLOG.replace("tip: {between: 0..5}", "tip: {between: 0..5, type: bigint}")
    assert "SELECT SUM(tip) FROM" in run("explain", tmp_path, COSMOS, study=wide)
    assert "SUM(" not in run("explain", tmp_path, COSMOS)


@patched
def test_only_cosmos_db_has_an_overloaded_increment_sent_again(cassandra_url):
    for charge, count in ((None, []), (1.0, [(1,)])):
        service = CosmosCassandra(cassandra_url)
        service.charge = charge
        with connected(service.url, "n (p int PRIMARY KEY, n counter)") as (client, ks):
            add = client.prepare(f"UPDATE {ks}.n SET n = n + ? WHERE p = 1")
            service.faults = [error(OVERLOADED, "Overloaded")]
            if charge:
                client.execute(add, (1,))
            else:
                assert failure_of(client.submit(add, (1,))) == "throttled"
            assert client.execute(f"SELECT n FROM {ks}.n") == count


@patched
def test_a_session_account_is_read_eventually_only_if_the_user_says_so(cassandra_url, tmp_path):
    service = CosmosCassandra(cassandra_url, strong=False)
    with leaving_nothing(cassandra_url):
        said = run("compare", tmp_path, service.url, "--yes", code=2)
        assert re.search("refuses reads at LOCAL_QUORUM: .*Session account.*consistency=eventual", said)
        assert not [each for each in service.ran if each.opcode in (EXECUTE, BATCH)]

        said = run(
            "compare", tmp_path, f"{service.url}?consistency=eventual", "--yes", "--layouts", "embedded"
        )
        assert "Every read is eventual" in said
        assert faultless(result_in(tmp_path)) == ["embedded"]
        reads = [each for each in service.ran if each.opcode == EXECUTE and each.cql.startswith("SELECT")]
        assert {each.level for each in reads} == {LOCAL_ONE}

        CassandraClient(cassandra_url).create_keyspace("left_behind", "r1")
        assert "left_behind (run r1)" in run("clean", tmp_path, service.url, "--run", "r1")


VIEWED = """
entities:
  note: {count: 20, fields: {owner: user_name, stars: {between: 0..9}}}
patterns:
  get: {rate: 9, read: note}
  star: {rate: 1, update: note, set: [{stars: {add: 1}}]}
layouts:
  counted:
    notes: {of: note}
  viewed:
    notes: {of: note}
    owned: {of: note, partition: owner, from: notes}
  expiring:
    notes: {of: note, ttl: 30d}
"""


@patched
def test_scylla_runs_without_tablets_or_skips_what_they_lack(cassandra_url, tmp_path):
    with leaving_nothing(cassandra_url):
        run("compare", tmp_path, Scylla(cassandra_url, "2025.1.3", "enabled").url, study=VIEWED)
        result = result_in(tmp_path)
        assert (result["target"]["product"], result["target"]["version"]) == ("ScyllaDB", "2025.1.3")
        assert faultless(result) == ["counted", "viewed", "expiring"]

        run("compare", tmp_path, Scylla(cassandra_url, "2025.1.3", "enforced").url, study=VIEWED)
        result = result_in(tmp_path)
        assert (faultless(result), list(result["skipped"])) == (["expiring"], ["counted", "viewed"])
        assert result["verdict"]["winner"] is None


@patched
def test_what_scylla_lacks_depends_on_its_version_and_the_keyspace(cassandra_url):
    def lacks(version, options=""):
        client = CassandraClient(Scylla(cassandra_url, version, "enabled").url + options)
        return client.inspection.traits.limitations - {"no storage-attached indexes", "no unified compaction"}

    with leaving_nothing(cassandra_url) as client, their_keyspace(client) as theirs:
        assert lacks("6.2.1") == set()
        assert lacks("6.2.1", f"?keyspace={theirs}") == {"no views", "no counters"}
        assert lacks("2026.1.0", f"?keyspace={theirs}") == {"no views"}
        with connected(Scylla(cassandra_url, "5.4.9", None).url, "n (p int PRIMARY KEY, n counter)") as (
            old,
            _,
        ):
            assert old.info.version == "5.4.9"
