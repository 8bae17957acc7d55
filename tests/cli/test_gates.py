"""Exit codes that can gate a merge, a cap that holds, and a `clean` that spares what is in use."""

import json

import pytest

from harness.local import cosmos
from harness.run import launch
from tests.cli.support import ends, measuring
from tests.command import CASES, harness, result_in
from tests.loopback import control
from tests.run.test_launch import OVERSIZED
from tests.scenarios.support import FLAT_OUT, NOTES, headless
from tests.verdict.test_result import SAVED

RUNS = CASES / "runs"
SHORT = ("--duration", 0.5, "--rate", 100)


def before_the_run(errors):
    return " ".join(errors.partition("create ...")[0].split())


def test_no_layout_is_fit_for_production(cosmos_url, tmp_path):
    done = harness(
        "compare", RUNS / "nothing-fits.yaml", "--target", cosmos_url, *SHORT, cwd=tmp_path, code=1
    )
    assert "No layout is fit for production, so the exit code will be 1" in before_the_run(done.stderr)


def test_a_threshold_that_cannot_be_judged(cosmos_url, tmp_path):
    study = RUNS / "threshold-not-judged.yaml"
    done = harness("compare", study, "--target", cosmos_url, *SHORT, cwd=tmp_path, code=1)
    assert "`p99_ms` cannot be judged" in before_the_run(done.stderr)


def test_a_merged_collection_is_unset():
    layouts = json.loads(harness("explain", RUNS / "cannot-unset.yaml", "--format", "json").stdout)["layouts"]
    assert [list(each["design"]["collections"]) for each in layouts.values()] == [["t", "by_n"], ["t"]]


def test_load_fails_when_a_layout_does(cosmos_url, tmp_path):
    (tmp_path / "books.yaml").write_text(OVERSIZED)
    state = {"XDG_STATE_HOME": str(tmp_path)}
    done = harness("load", "books.yaml", "--target", cosmos_url, cwd=tmp_path, env=state, code=3)
    assert "whole: It could not be loaded" in done.stderr
    harness("clean", "--target", cosmos_url, "--run", done.stderr.split()[-1], env=state)


def test_clean_refuses_an_id_that_it_does_not_know(cosmos_url):
    assert (
        "nothing of a run `abc123`"
        in harness("clean", "--target", cosmos_url, "--run", "abc123", code=2).stderr
    )


def test_races_change_neither_the_verdict_nor_the_bill(cosmos_url, tmp_path):
    results = []
    for users in (1, 16):
        arguments = (
            "--target",
            cosmos_url,
            "--users",
            users,
            "--duration",
            1.5,
            "--out",
            tmp_path / str(users),
        )
        harness("compare", RUNS / "race-picks-the-winner.yaml", *arguments)
        results.append(result_in(tmp_path / str(users)))
    alone, raced = results
    copy = raced["layouts"]["copy"]
    assert copy["mix"]["conflicts"] > 0 == copy["mix"]["errors"] == copy["drift"]["mismatches"]
    # The copy saves $141 a month in throughput, but its 1.6 TB cost $404.
    assert alone["verdict"]["ranking"] == raced["verdict"]["ranking"] == ["single", "copy"]
    for name in ("copy", "single"):
        one, other = (each["layouts"][name]["design"]["forecast"] for each in results)
        assert other["money"]["monthly"] == pytest.approx(one["money"]["monthly"], rel=0.01)
        assert other["charge_per_s"] == pytest.approx(one["charge_per_s"], rel=0.01)


@pytest.mark.parametrize("cap", [500, 9000])
def test_one_large_create_does_not_pass_the_cap(cap, tmp_path):
    (tmp_path / "large.yaml").write_text(
        (RUNS / "large-create.yaml").read_text().replace("each: 1000}", "each: 3000}")
    )
    with cosmos.running() as url:
        arguments = ("--target", url, "--layouts", "one", "--max-charge", cap)
        assert "charge cap" in " ".join(
            harness("compare", "large.yaml", *arguments, cwd=tmp_path, code=3).stdout.split()
        )
        assert control(url, "counts")["charge"] <= cap


@pytest.mark.parametrize("processes", [(), ("--processes", 2)])
def test_plain_locust_keeps_to_the_cap_of_its_load(processes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    (tmp_path / "notes.yaml").write_text(
        NOTES.replace("600", "400").replace("  remove: {rate: 1, delete: note}\n", "")
    )
    (tmp_path / "eager.py").write_text(FLAT_OUT)
    with cosmos.running() as url:
        harness("load", "notes.yaml", "--target", url, "--max-charge", 10_000)
        for more, cap in (((), 10_000), ((), 10_000), (("--max-charge", 1000), 11_000)):
            with headless("eager.py", url, *processes, *more) as run:
                output = run.ends(3)
            assert "reached the charge cap" in output and "layouts may hold" not in output
            # Each process keeps back three times its dearest operation, and the rest of its last grant.
            assert cap - 500 * (2 if processes else 1) < control(url, "counts")["charge"] <= cap


def test_clean_spares_a_live_run_unless_it_is_named_and_then_no_layout_is_blamed(tmp_path):
    elsewhere = {"XDG_STATE_HOME": str(tmp_path / "another machine")}
    with cosmos.running() as url, measuring(url, tmp_path, "--duration", 30) as run:
        name = result_in(tmp_path / "out")["settings"]["run"]
        for env in ({}, elsewhere):
            done = harness("clean", "--target", url, env=env)
            assert f"Spared run {name}" in done.stderr and "Nothing to remove" in done.stdout
        assert "Removed 2" in harness("clean", "--target", url, "--run", name).stdout
        ends(run, 3)
        assert launch.leftovers(url) == []
    result = result_in(tmp_path / "out")
    assert "data has vanished" in result["aborted"] and result["verdict"]["disqualified"] == {}


def test_costs_in_different_currencies_are_not_compared(tmp_path):
    dollars = json.loads(SAVED.read_text())
    yen = json.loads(SAVED.read_text().replace('"USD"', '"JPY"'))
    mix = yen["layouts"]["embedded"]["mix"]
    mix["charge_per_op"] *= 1.997
    for name, content in (("dollars", dollars), ("yen", yen)):
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    shown = " ".join(harness("report", "dollars.json", "yen.json", cwd=tmp_path).stdout.split())
    assert "their currencies differ (USD and JPY)" in shown and "a month" not in shown
    assert "(+100%)" in shown
