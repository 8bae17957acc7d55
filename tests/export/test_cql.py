"""Cassandra runs the script, and then each pattern's statements."""

import json
import subprocess
import sys

import harness
from tests.export.support import FLEET, HOSTILE, code_of, exported, statements_of, words_of


def test_cassandra_takes_the_script_and_every_statement(cassandra_url, tmp_path):
    (tmp_path / "one.yaml").write_text("cassandra: {replication: 1}")
    texts = [
        exported(FLEET, "tables", "cql"),
        exported(HOSTILE, "system", "cql"),
        exported("customers", "colocated", "cql", prices=tmp_path / "one.yaml"),
    ]
    files = [tmp_path / f"{number}.cql" for number in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        assert statements_of(text)
        file.write_text(text, "utf-8")
    done = subprocess.run(
        [sys.executable, "-m", "tests.export.runner", cassandra_url, *files], capture_output=True, text=True
    )
    assert not done.returncode, done.stderr
    fleet, hostile, *_ = json.loads(done.stdout)
    [trips] = (each for each in fleet if each.startswith('CREATE TABLE "Fleet"."Trips"'))
    for option in ("default_time_to_live = 7776000", "gc_grace_seconds = 10800", "window_size': '3'"):
        assert option in trips
    assert sum(each.startswith("CREATE TABLE") for each in hostile) == 3
    assert '"h--k;" text' in " ".join(hostile)


def test_a_managed_service_gets_only_what_it_takes():
    keyspaces = "cassandra://cassandra.us-east-1.amazonaws.com"
    text = harness.export("readings", format="cql", target=keyspaces).text
    assert "{'class': 'SingleRegionStrategy'}" in text and "compaction" not in code_of(text)


def test_a_script_for_keyspaces_buys_the_capacity_that_was_priced(tmp_path):
    """A row is under 1 KB, so a read at quorum or a write is one unit, and the peak doubles the rates.

    600 x $0.00013 + 80 x $0.00065 is $0.13 an hour. On demand, 300 reads and 40 writes a second cost $0.225.
    """
    study = """
        deployment: {peak: PEAK}
        entities: {user: {count: 10, production: 1000000, fields: {city: city}}}
        patterns: {get: {rate: 300, read: user}, join: {rate: 40, create: user}}
        layouts: {plain: {users: {of: user}}}
        """
    keyspaces, file = "cassandra://cassandra.us-east-1.amazonaws.com", tmp_path / "study.yaml"
    file.write_text(study.replace("PEAK", "2"))
    text = harness.export(file, format="cql", target=keyspaces).text
    assert "'PROVISIONED', 'read_capacity_units': 600, 'write_capacity_units': 80}" in code_of(text)
    (tmp_path / "schema.cql").write_text(text)
    assert "rate: 300" in harness.import_study(tmp_path / "schema.cql").text
    (tmp_path / "spiky.yaml").write_text(study.replace("PEAK", "10"))
    text = harness.export(tmp_path / "spiky.yaml", format="cql", target=keyspaces).text
    assert "PROVISIONED" not in text and "sets no throughput" in words_of(text)
