"""The Python API, as a test or a notebook would call it."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

import harness
from harness.run import launch
from tests.command import harness as command
from tests.command import result_in
from tests.verdict.test_result import SAVED

QUICK = {"scale": 0.1, "duration": 0.5, "rate": 100, "layouts": ["embedded", "referenced"]}


@pytest.fixture(scope="module")
def compared(cosmos_url, tmp_path_factory):
    return harness.compare("customers", target=cosmos_url, out=tmp_path_factory.mktemp("out"), **QUICK)


def test_a_result_has_the_keys_of_its_file_as_attributes(compared):
    saved = result_in(compared.folder)
    assert all(hasattr(compared, key) for key in saved)
    assert (compared.verdict.winner, compared.exit_code) == (saved["verdict"]["winner"], 0) == ("embedded", 0)
    assert compared.layouts["referenced"].patterns["get_customer"].requests_per_op == 3
    assert harness.open_result(compared.folder) == compared
    assert sorted(file.name for file in compared.folder.iterdir()) == ["report.html", "result.json"]


def test_a_result_names_the_command_that_repeats_it(compared):
    assert " ".join(compared.command).startswith("nosql-harness compare customers --target http://127.0.0.1")
    assert "--layouts embedded,referenced --scale 0.1 --duration 0.5 --rate 100" in " ".join(compared.command)


def test_a_result_of_the_first_release_opens():
    assert harness.open_result(str(SAVED)).verdict.winner == "embedded"


def test_an_explanation_has_the_shape_of_a_result(compared):
    explained = harness.explain("customers", layouts="embedded,referenced")
    ours, theirs = json.loads(explained.model_dump_json()), result_in(compared.folder)
    for path in (
        [],
        ["verdict"],
        ["layouts", "embedded"],
        ["layouts", "embedded", "patterns", "get_customer"],
    ):
        one, other = ours, theirs
        for key in path:
            one, other = one[key], other[key]
        assert one.keys() == other.keys(), path
    assert explained.verdict.ranking == compared.verdict.ranking
    read = explained.layouts["referenced"].patterns["get_customer"]
    assert (read.projected_requests_per_op, read.requests_per_op, explained.settings) == (3, None, None)
    printed = json.loads(
        command("explain", "customers", "--layouts", "embedded,referenced", "--format", "json").stdout
    )
    assert printed | {"command": None} == ours | {"command": None}


def test_a_sweep_gives_each_value_s_result(cosmos_url, tmp_path):
    sweep = harness.sweep("customers", "address.each=1,3", target=cosmos_url, out=tmp_path, **QUICK)
    assert [point.value for point in sweep.points] == [1, 3]
    assert [result.folder.name for result in sweep.results] == ["at-1", "at-3"]
    assert "results" not in json.loads((tmp_path / "sweep.json").read_text())


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ({"rate": 0}, ["--rate", "0"]),
        ({"users": 1.5}, ["--users", "1.5"]),
        ({"layouts": ["embeded"]}, ["--layouts", "embeded"]),
        ({"prices": "absent.yaml"}, ["--prices", "absent.yaml"]),
        ({"target": "mongodb://127.0.0.1"}, ["--target", "mongodb://127.0.0.1"]),
        ({"target": "cassandras://127.0.0.1"}, ["--target", "cassandras://127.0.0.1"]),
        ({"rate": 5, "users": 5}, ["--rate", "5", "--users", "5"]),
    ],
)
def test_bad_input_raises_what_the_command_prints(options, arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(harness.BadInput) as raised:
        harness.compare("customers", **options)
    assert command("compare", "customers", *arguments, code=2).stderr.strip() == str(raised.value)
    assert not list(tmp_path.iterdir())


def test_a_misspelt_option_is_named():
    with pytest.raises(harness.BadInput, match=r"no option `durration`\. Did you mean `duration`"):
        harness.compare("customers", durration=1)


def test_a_remote_target_needs_consent_and_gets_a_cap(monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COSMOS_KEY", "a2V5")
    with pytest.raises(
        harness.BadInput, match="yes=True"
    ):  # before any connection; `.invalid` never resolves
        harness.compare("customers", target="https://account.invalid")
    assert "It stops at 5,000,000 RU" in capsys.readouterr().err


def test_the_cap_stops_a_call(cosmos_url, tmp_path):
    result = harness.compare("customers", target=cosmos_url, out=tmp_path, max_charge=300, **QUICK)
    assert "charge cap" in result.aborted and result.charge <= 300
    assert (result.verdict.winner, result.exit_code) == (None, 3)


def test_an_interrupted_call_cleans_up_and_keeps_its_rounds(cosmos_url, tmp_path):
    class Impatient(harness.Observer):
        @contextmanager
        def progress(self):
            def hear(stage, done, total):
                if (stage, done) == ("measure", 2):
                    os.kill(os.getpid(), signal.SIGINT)

            yield hear

    before = signal.getsignal(signal.SIGINT)
    with pytest.raises(harness.Interrupted):
        harness.compare("customers", target=cosmos_url, out=tmp_path, observer=Impatient(), **QUICK)
    saved = harness.open_result(tmp_path)
    assert saved.aborted == "Interrupted by SIGINT." and saved.settings.rounds >= 2
    assert saved.settings.run not in {owned.run for owned in launch.leftovers(cosmos_url)}
    assert signal.getsignal(signal.SIGINT) == before


def test_importing_loads_nothing_and_a_run_patches_nothing(cosmos_url, tmp_path):
    code = f"""
import sys, harness
assert not {{"pydantic", "numpy", "faker", "click"}} & set(sys.modules)
harness.compare("customers", target={cosmos_url!r}, out={str(tmp_path)!r}, **{QUICK!r})
assert not {{"gevent", "locust", "azure", "cassandra"}} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"layouts": []}, "--layouts: .* is not a list of names"),
        ({"out": "x" * 300}, "cannot be written"),
        ({"observer": harness.Observer}, "must be an instance"),
        ({"study": None}, "`None` is no study"),
        ({}, "results: cannot be written"),
    ],
)
def test_a_slip_of_the_caller_is_bad_input(options, told, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "results").symlink_to(tmp_path / "unmounted")
    with pytest.raises(harness.BadInput, match=told):
        harness.compare(**{"study": "customers"} | options)


@pytest.mark.parametrize("moment", ["clean up", "concluded"])
def test_a_signal_after_the_last_round_loses_no_verdict(moment, cosmos_url, tmp_path, monkeypatch):
    class Impatient(harness.Observer):
        @contextmanager
        def progress(self):
            yield lambda stage, done, total: stage == moment and os.kill(os.getpid(), signal.SIGTERM)

        def concluded(self, outcome):
            if moment == "concluded":
                os.kill(os.getpid(), signal.SIGTERM)

    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(harness.Interrupted) as raised:
        harness.compare("customers", target=cosmos_url, out="~/out", observer=Impatient(), **QUICK)
    assert raised.value.folder == tmp_path / "out" and (tmp_path / "out" / "report.html").exists()
    assert harness.open_result(raised.value.folder).verdict.winner == "embedded"
