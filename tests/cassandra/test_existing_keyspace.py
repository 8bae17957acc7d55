"""Runs in someone else's keyspace, and what `clean` takes for the harness's own."""

import os
import re
from pathlib import Path

import gevent

from harness.backends.cassandra.backend import CassandraBackend
from harness.plan.study_plan import plan_study
from harness.study import find_study
from tests.cassandra.patched import patched
from tests.cassandra.runs import BLOG, ONE_COPY, faultless, leaving_nothing, run, schema_of, their_keyspace
from tests.cassandra.stand_ins import Astra
from tests.command import result_in
from tests.scenarios.support import FILES, headless

INDEXED = BLOG.replace("{of: blog, with: [posts]}", "{of: blog, with: [posts], index: [title]}")
VIEWED = (
    BLOG
    + "  viewed:\n    blogs: {of: blog, with: [posts]}\n"
    + "    titles: {of: blog, partition: title, from: blogs}\n"
)


@patched
def test_two_runs_share_a_keyspace_on_astra(cassandra_url, tmp_path):
    astra = Astra(cassandra_url)
    with leaving_nothing(cassandra_url) as client, their_keyspace(client) as theirs:
        assert "add keyspace=NAME" in run("compare", tmp_path, astra.url, "--yes", code=2)
        said = run("compare", tmp_path, f"{astra.url}?keyspace={theirs.lower()}", "--yes", code=2)
        assert f"has no keyspace {theirs.lower()}" in said

        folders = [tmp_path / "first", tmp_path / "second"]
        runs = []
        for folder in folders:
            folder.mkdir()
            runs.append(
                gevent.spawn(run, "compare", folder, f"{astra.url}?keyspace={theirs}", "--yes", study=INDEXED)
            )
        for each, folder in zip(runs, folders, strict=True):
            assert f"blogs_counts in {theirs};" in each.get()
            result = result_in(folder)
            assert (result["target"]["product"], faultless(result)) == ("Astra DB", ["embedded", "colocated"])
        assert [each.cql for each in astra.refused] == []


@patched
def test_a_load_is_used_and_cleaned_and_only_its_own_tables_go(cassandra_url, tmp_path):
    os.chdir(tmp_path)
    os.environ["XDG_STATE_HOME"] = str(tmp_path / "state")
    with leaving_nothing(cassandra_url) as client, their_keyspace(client) as theirs:
        url, before = f"{cassandra_url}?keyspace={theirs}", schema_of(client)
        said = run("load", tmp_path, url, study=VIEWED)
        run_id = re.search(r"--run (\w+)", said)[1]
        made = {name for _, name in schema_of(client) - before}
        assert {f"nh_{run_id}_viewed__titles", f"nh_{run_id}_embedded__post", f"nh_{run_id}_mark"} <= made
        assert "is loaded there already" in run("load", tmp_path, url, study=VIEWED, code=2)

        # The keyspace need not be named again.
        with headless(FILES / "study.py", cassandra_url, "--study", "study.yaml") as locust:
            locust.wait_for(20)
            locust.ctrl_c()
            locust.ends()

        backend = CassandraBackend()
        database = backend.connect(url)
        [owned] = database.owned()
        database.touch(owned)
        assert database.owned()[0].seen_at > owned.seen_at
        plan = plan_study(find_study(Path("study.yaml")), backend.rules(), ["colocated"]).layouts["colocated"]
        assert database.missing(plan, run_id) == []
        client.define(f'DROP TABLE "{theirs}".nh_{run_id}_colocated__blogs')
        assert database.missing(plan, run_id) == [f'"{theirs}".nh_{run_id}_colocated__blogs']

        lookalike = f'"{theirs}".nh_{run_id}_backup'
        client.define(f"CREATE TABLE {lookalike} (id int PRIMARY KEY)")
        assert run_id not in run("clean", tmp_path, f"{cassandra_url}?keyspace=another")
        assert f"{theirs}.nh_{run_id}_* (run {run_id})" in run(
            "clean", tmp_path, cassandra_url, "--run", run_id
        )
        client.define(f"DROP TABLE {lookalike}")


@patched
def test_clean_takes_the_marks_of_0_1_0_and_of_a_killed_run_but_no_copy(cassandra_url, tmp_path):
    with leaving_nothing(cassandra_url) as client:
        for keyspace in ("nh_0a0a0a_old", "nh_0a0a0a_killed", "nh_0a0a0a_copy"):
            client.define(
                f"CREATE KEYSPACE {keyspace} {ONE_COPY}",
                f"CREATE TABLE {keyspace}.nosql_harness_mark (name text PRIMARY KEY, run text)",
            )
        for keyspace in ("nh_0a0a0a_old", "nh_0a0a0a_copy"):
            client.define(f"CREATE TABLE {keyspace}.blogs (id int PRIMARY KEY)")
        client.execute(
            "INSERT INTO nh_0a0a0a_old.nosql_harness_mark (name, run) VALUES ('nh_0a0a0a_old', '0a0a0a')"
        )
        said = run("clean", tmp_path, cassandra_url, "--run", "0a0a0a")
        assert re.findall(r"nh_0a0a0a_(\w+)", said) == ["killed", "old"]
        client.define("DROP KEYSPACE nh_0a0a0a_copy")
