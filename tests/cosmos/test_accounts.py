"""The real command against the limits and permissions of an account, and the faults of the emulators."""

import json
import re
import subprocess
import sys
from itertools import count, groupby

import pytest
from azure.cosmos import PartitionKey

from harness.backends.cosmos.backend import CosmosBackend
from harness.data import Dataset
from harness.plan.study_plan import plan_study
from harness.study import find_study
from tests.command import QUICK, harness, result_in
from tests.cosmos.standin import (
    ThroughputLimit,
    azure,
    container_limit,
    emulator,
    ignoring_etags_in_batches,
    ignoring_indexing_policies,
    refusal,
    refusing,
    standing_in,
)
from tests.run.support import NOTES


@pytest.fixture(autouse=True)
def own_folders(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    for name in ("COSMOS_KEY", "COSMOS_KEY_FILE", "COSMOS_CONNECTION_STRING"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "notes.yaml").write_text(NOTES)


def said(done):
    return " ".join((done.stdout + done.stderr).split())


def compare(study, url, *more, code=0):
    return said(harness("compare", study, "--target", url, "--out", "out", "--yes", *QUICK, *more, code=code))


def load(study, url, code=0):
    return said(harness("load", study, "--target", url, "--yes", "--scale", 0.1, code=code))


def test_a_free_tier_account_compares_all_layouts_on_shared_throughput():
    limit = ThroughputLimit(1000)
    with standing_in(azure(), limit) as target:
        words = compare("customers", target.url)
        assert target.contents() == {}
    verdict = result_in("out")["verdict"]
    assert (verdict["outcome"], verdict["winner"], verdict["disqualified"]) == ("winner", "embedded", {})
    assert "limited to 1,000 RU/s, so the run's containers shared manual 1,000 RU/s in one database" in words
    assert limit.most == 1000


@pytest.mark.parametrize(
    ("study", "options", "account", "bought"),
    [
        ("hotels", "", {"limit": 1000}, [500, 500]),
        ("notes.yaml", "", {"limit": 4000, "used": 800, "regions": 2}, [1600]),
        ("notes.yaml", "?throughput=autoscale:2000", {"limit": 3500}, [3000]),
        ("notes.yaml", "?throughput=manual:20000", {"limit": 50_000}, [10_000]),
    ],
)
def test_what_the_limit_leaves_is_shared_equally(study, options, account, bought):
    limit = ThroughputLimit(**account)
    with standing_in(azure(account.get("regions", 1)), limit) as target:
        assert f"{bought[0]:,} RU/s in " in load(study, target.url + options)
        assert list(limit.bought.values()) == bought
        assert len(target.contents()) == len(bought)
        harness("clean", "--target", target.url)
        assert target.contents() == {}


def test_a_limit_that_leaves_too_little_stops_the_run():
    with standing_in(azure(), ThroughputLimit(1000, used=700)) as target:
        words = compare("notes.yaml", target.url, code=2)
        assert target.contents() == {}
    assert "leaves 300 for this run. It needs 400 at the least. Raise the limit" in words
    assert "wins" not in words


def test_a_full_emulator_names_its_setting():
    with standing_in(emulator(), container_limit(10)) as target:
        words = compare("hotels", target.url, code=2)
        assert target.contents() == {}
    assert "room for 10 of the run's 33 containers" in words
    assert "AZURE_COSMOS_EMULATOR_PARTITION_COUNT" in words


def test_an_emulator_that_drops_indexing_policies_is_left_empty():
    with standing_in(emulator(), ignoring_indexing_policies, ignoring_etags_in_batches) as target:
        words = compare("notes.yaml", target.url)
        assert target.contents() == {}
    assert "ignores ETags in a transactional batch" in words


def test_clean_finds_data_without_an_indexing_policy_and_spares_the_rest():
    with standing_in(emulator(), ignoring_indexing_policies) as target:
        assert "ETags" not in load("notes.yaml", target.url)
        embedded, _ = sorted(target.contents())
        lookalike = embedded[:-12] + "0" * 12
        with target.sdk() as sdk:
            sdk.create_database(lookalike).create_container("notes", PartitionKey("/id"))
            sdk.create_database("nh_abcdef_embedded")
            sdk.get_database_client(embedded).create_container("precious", PartitionKey("/id"))
        words = said(harness("clean", "--target", target.url, code=3))
        assert target.contents() == {lookalike: ["notes"], "nh_abcdef_embedded": [], embedded: ["precious"]}
    assert f"{embedded}: it holds a container that is not the run's (precious)" in words


def test_clean_finds_a_database_that_never_got_a_container():
    no_containers = refusing(lambda request: request.creates == "colls", 400, "No.")
    no_drops = refusing(lambda request: request.method == "DELETE", 403, "No.")
    with standing_in(azure(), no_containers, no_drops) as target:
        words = compare("notes.yaml", target.url, code=3)
        [left] = target.contents()
        assert f"Not removed: {left}" in words
        target.behaviours.remove(no_drops)
        harness("clean", "--target", target.url)
        assert target.contents() == {}


RENEWING = """
from gevent import monkey; monkey.patch_all()
import sys, gevent
from harness.backends.registry import connect
from harness.run import liveness

database = connect(sys.argv[1])
liveness.RENEW_EVERY_S = 0.05
with gevent.Timeout(1.5, False):
    liveness.renew_marks(database, database.owned()[0].run)
database.owned()
"""


def test_a_heartbeat_makes_clean_on_another_machine_spare_the_run(tmp_path):
    old = set()

    def an_hour_later(request, forward):
        status, headers, body = forward(request)
        if request.method == "GET" and request.path[-1:] in (["dbs"], ["colls"]):
            feed = json.loads(body)
            for each in feed.get("Databases") or feed.get("DocumentCollections") or ():
                if each["id"] in old:
                    each["_ts"] -= 3600
            body = json.dumps(feed).encode()
        return status, headers, body

    def clean_elsewhere():
        return said(harness("clean", "--target", target.url, env={"XDG_STATE_HOME": str(tmp_path / "other")}))

    with standing_in(emulator(), ignoring_indexing_policies, an_hour_later) as target:
        load("notes.yaml", target.url)
        data = target.contents()
        old.update(data, *data.values())
        target.requests.clear()
        subprocess.run([sys.executable, "-c", RENEWING, target.url], check=True)
        assert sum(request.creates == "dbs" for request in target.requests) > 1
        assert all(request.method == "GET" for request in target.requests if "colls" in request.path)
        assert "was going on another machine" in clean_elsewhere()
        [heartbeat] = target.contents().keys() - data.keys()
        assert target.contents() == data | {heartbeat: []}
        old.add(heartbeat)
        clean_elsewhere()
        assert target.contents() == {}


def of_referenced(request):
    return "referenced" in request.url or b"referenced" in request.body


TOKEN = 401, "The input authorization token can't serve the request."
RBAC = 403, "The principal does not have required RBAC permissions to perform action [items/upsert].", 5301


@pytest.mark.parametrize(
    ("applies", "answer", "fix", "code"),
    [
        (lambda r: True, TOKEN, "refused the key. Set COSMOS_KEY", 2),
        (lambda r: True, (401, "Local Authorization is disabled."), "Add ?auth=entra", 2),
        (
            lambda r: True,
            (403, "Request originated from client IP through public internet."),
            "Networking",
            2,
        ),
        (lambda r: r.creates, TOKEN, "read-write key", 2),
        (
            lambda r: r.creates,
            (403, "Operation 'POST' on resource 'dbs' is not allowed through Azure Cosmos DB endpoint."),
            "?containers=existing",
            2,
        ),
        (lambda r: r.creates and of_referenced(r), (403, "At most 500 resources."), "its quotas", 2),
        (lambda r: r.creates == "colls" and of_referenced(r), (400, "Unforeseen."), "account's limits", 2),
        (lambda r: r.writes_items and of_referenced(r), RBAC, "Built-in Data Contributor", 3),
        (lambda r: r.on_items and r.is_query and of_referenced(r), RBAC, "Built-in Data Contributor", 3),
    ],
    ids=["key", "no keys", "firewall", "read-only", "no metadata", "quota", "unforeseen", "load", "check"],
)
def test_a_refusal_gets_one_message_and_leaves_no_winner(applies, answer, fix, code):
    with standing_in(azure(), refusing(applies, *answer)) as target:
        words = compare("notes.yaml", target.url, code=code)
        assert target.contents() == {}
    assert words.count(fix) == 1
    assert not re.search("wins|disqualified|could not be", words)


def test_a_permission_lost_while_measuring_ends_the_run(tmp_path):
    def applies(request):
        has_rounds = (tmp_path / "out" / "result.json").exists()
        return has_rounds and request.on_items and of_referenced(request)

    with standing_in(azure(), refusing(applies, *RBAC)) as target:
        assert "Built-in Data Contributor" in compare("notes.yaml", target.url, code=3)
        assert target.contents() == {}
    result = result_in("out")
    assert (result["verdict"]["winner"], result["verdict"]["disqualified"]) == (None, {})
    assert result["settings"]["rounds"] > 0


def test_too_little_throughput_disqualifies_no_layout(tmp_path):
    numbers = count()

    def throttle_now_and_then(request, forward):
        has_rounds = (tmp_path / "out" / "result.json").exists()
        applies = has_rounds and request.method == "GET" and request.on_items and of_referenced(request)
        if applies and next(numbers) % 5 < 3:  # The client waits once, and then its time is up.
            return 429, {"x-ms-retry-after-ms": "300"}, b"{}"
        return forward(request)

    with standing_in(throttle_now_and_then) as target:
        compare("notes.yaml", f"{target.url}?timeout=0.25")
    result = result_in("out")
    assert result["layouts"]["referenced"]["patterns"]["get_note"]["errors_by_kind"]["throttled"] > 1
    assert (result["verdict"]["outcome"], result["verdict"]["disqualified"]) == ("winner", {})


def test_passing_faults_in_creating_and_dropping_are_overcome():
    numbers = count()

    def time_out_every_other(request, forward):
        answer = forward(request)
        changes = request.creates or (request.method == "DELETE" and not request.on_items)
        return refusal(408, "Timed out.") if changes and next(numbers) % 2 == 0 else answer

    with standing_in(azure(), time_out_every_other) as target:
        assert "embedded wins on cost" in compare("notes.yaml", target.url)
        assert target.contents() == {}


def test_a_tunnel_to_azure_gets_the_question_the_cap_and_the_default_throughput():
    limit = ThroughputLimit(10**6)
    with standing_in(azure(), limit) as target:
        words = said(harness("load", "notes.yaml", "--target", target.url, code=2))
        assert not any(request.creates for request in target.requests)
        load("notes.yaml", target.url)
    for told in (
        "(Azure Cosmos DB)",
        "manual 1,000 RU/s for each container. 3 containers",
        "5,000,000 RU",
        "--yes",
    ):
        assert told in words
    assert list(limit.bought.values()) == [1000] * 3


def test_the_time_follows_the_throughput():
    with standing_in(azure()) as target:
        slow, fast = (
            said(harness("load", "customers", "--target", f"{target.url}?throughput=manual:{ru}", code=2))
            for ru in (400, 4000)
        )
    slow_minutes, fast_minutes = (
        int(re.search(r"take about (\d+) minute", each)[1]) for each in (slow, fast)
    )
    assert slow_minutes >= 3 * fast_minutes


def test_containers_load_side_by_side_in_the_time_foretold(tmp_path):
    (tmp_path / "two.yaml").write_text(NOTES.replace("120", "500").replace("1..3", "1"))
    with standing_in(ru_limit=500) as target:
        url = f"{target.upstream}?throughput=manual:500"
        harness("compare", "two.yaml", "--target", url, "--out", "out", *QUICK[2:], "--layouts", "referenced")
    backend = CosmosBackend()
    plan = plan_study(find_study("two.yaml"), backend.rules(), None, None)
    foretold = backend.loading_seconds(url, [plan.layouts["referenced"]], Dataset(plan.study, 0))
    loaded = result_in("out")["layouts"]["referenced"]["load"]
    assert loaded["seconds"] < 0.7 * loaded["charge"] / 500
    assert loaded["seconds"] == pytest.approx(foretold, rel=0.3)


def test_layouts_load_side_by_side():
    with standing_in() as target:
        harness("load", "notes.yaml", "--target", target.url, "--yes", "--scale", 3)  # in several chunks
    databases = (each.path[1] for each in target.requests if each.writes_items)
    turns = [database for database, _ in groupby(databases)]
    assert len(turns) > 2 * len(set(turns)) > 2


def test_strong_reads_need_a_strong_account(tmp_path):
    (tmp_path / "strong.yaml").write_text(NOTES.replace("rate: 1000,", "rate: 1000, consistency: strong,"))
    with standing_in() as target:
        assert "the account has Session" in load("strong.yaml", target.url, code=2)
        target.behaviours.append(emulator())
        assert "can only weaken the account's consistency" in compare("strong.yaml", target.url, code=3)
        assert target.contents() == {}
    words = said(harness("compare", "strong.yaml", *QUICK))
    assert "embedded wins" in words
    assert "Azure refuses unless the account's default is Strong" in words


def test_an_integer_that_a_double_cannot_hold_is_no_layouts_fault(tmp_path):
    (tmp_path / "big.yaml").write_text(NOTES.replace("title: word", f"serial: {{between: {2**60}..{2**61}}}"))
    words = said(harness("compare", "big.yaml", *QUICK, code=2))
    assert "`serial` of `notes` holds an integer of 2^53 or more" in words


def test_only_a_scalars_index_path_ends_in_a_question_mark(tmp_path):
    (tmp_path / "few.yaml").write_text(
        NOTES.replace("id, with: [tags]}", "id, with: [tags], index: [title, tags]}")
    )
    ddl = harness("explain", "few.yaml", "--target", "cosmos", "--ddl").stdout
    assert '"/title/?"' in ddl
    assert '"/tags/*"' in ddl
