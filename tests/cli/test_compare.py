"""The main job, through the real command."""

import json
import re
from pathlib import Path

import pytest

from tests.command import QUICK, harness, result_in
from tests.vercel import server as vercel

ROOT = Path(__file__).parents[2]
COURSES = ROOT / "tests" / "studies" / "courses.yaml"


def assert_sound(result):
    for name, layout in result["layouts"].items():
        assert layout["check"]["cases"] > 0 and layout["check"]["mismatches"] == 0, name
        assert all(p["operations"] > 0 and p["errors"] == 0 for p in layout["patterns"].values()), name


def requests_per_op(result, layout):
    return {name: p["requests_per_op"] for name, p in result["layouts"][layout]["patterns"].items()}


def test_embedded_wins_on_cosmos(tmp_path):
    done = harness("compare", "customers", *QUICK, cwd=tmp_path)
    [folder] = (tmp_path / "results").iterdir()
    result = result_in(folder)
    assert_sound(result)
    assert (result["format"], result["target"]["charge"]) == (1, "modelled")
    assert (result["verdict"]["winner"], result["verdict"]["basis"]) == ("embedded", "cost")
    assert requests_per_op(result, "embedded") == {
        "get_customer": 1,
        "create_customer": 1,
        "update_customer": 1,
    }
    assert requests_per_op(result, "referenced")["get_customer"] == 3
    assert "embedded wins on cost" in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 80 and "\x1b" not in done.stdout + done.stderr

    assert harness("report", folder).stdout == done.stdout
    assert harness("report", folder, "--format", "html").stdout == (folder / "report.html").read_text("utf-8")
    assert "| embedded" in harness("report", folder, "--format", "markdown").stdout
    assert "get_customer" in harness("report", folder, "--format", "csv").stdout
    saved = (folder / "result.json").read_bytes()
    assert "would be overwritten" in harness("compare", "customers", "--out", folder, code=2).stderr
    assert (folder / "result.json").read_bytes() == saved


def test_customers_on_a_cassandra_of_its_own(tmp_path):
    temp = tmp_path / "temp"
    temp.mkdir()
    target = ("--target", "cassandra", "--nodes", 1)
    harness("compare", "customers", *target, *QUICK, "--out", tmp_path, env={"TMPDIR": str(temp)})
    result = result_in(tmp_path)
    assert_sound(result)
    assert (result["target"]["version"], result["verdict"]["basis"]) == ("5.0.9", "cost")
    assert result["target"]["nodes"] == 1 and result["layouts"]["embedded"]["mix"]["server_cpu_ms"] > 0
    assert set(requests_per_op(result, "embedded").values()) == {1}
    assert not list(temp.iterdir())


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_a_study_three_levels_deep(kind, request, tmp_path):
    url = request.getfixturevalue(f"{kind}_url")
    harness("compare", COURSES, "--target", url, "--duration", 1, "--users", 2, "--out", tmp_path)
    result = result_in(tmp_path)
    assert_sound(result)
    assert [requests_per_op(result, layout)["outline"] for layout in ("nested", "shared")] == [1, 1]
    assert "Nothing to remove" in harness("clean", "--target", url, "--run", result["settings"]["run"]).stdout


def test_an_independent_server_agrees_and_its_flat_charge_is_unknown(tmp_path):
    with vercel.running() as url:
        harness(
            "compare",
            "customers",
            "--target",
            url,
            "--layouts",
            "embedded,referenced",
            *QUICK,
            "--out",
            tmp_path,
        )
    result = result_in(tmp_path)
    assert_sound(result)
    assert (result["target"]["charge"], result["verdict"]["winner"]) == ("unknown", None)
    assert result["layouts"]["embedded"]["patterns"]["get_customer"]["charge_per_op"] is None


def test_the_documented_handwritten_read_is_metered_and_a_wrong_write_fails(cosmos_url, tmp_path):
    [documented] = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs" / "handwritten.md").read_text("utf-8"), re.S
    )
    lazy = '\n@handwritten(layout="colocated", pattern="update_customer")\ndef lazy(db, op): ...\n'
    (tmp_path / "mine.py").write_text(documented + lazy)
    arguments = (
        "--target",
        cosmos_url,
        "--layouts",
        "embedded,colocated",
        "--python",
        "mine.py",
        "--out",
        ".",
    )
    harness("compare", "customers", *arguments, *QUICK, cwd=tmp_path, code=1)
    result = result_in(tmp_path)
    read = result["layouts"]["embedded"]["patterns"]["get_customer"]
    assert read["handwritten"] and read["requests_per_op"] == 1
    assert read["charge_per_op"] == pytest.approx(2.83, abs=0.05)  # a one-item query, not the point read's 1
    assert result["layouts"]["embedded"]["check"]["mismatches"] == 0
    assert result["layouts"]["colocated"]["check"]["mismatches"] > 0
    assert "colocated" in result["verdict"]["disqualified"]


def test_a_handwritten_cql_read(cassandra_url, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from uuid import UUID\n"
        "from harness.plan.handwritten import handwritten\n"
        '@handwritten(layout="split", pattern="get_presence")\n'
        "def get(db, operation):\n"
        '    key = operation.given["profile.id"]\n'
        "    cql = f\"SELECT status, device, last_seen FROM {db.tables['presence']} WHERE profile_id = %s\"\n"
        "    return [\n"
        '        dict(profile_id=key, status=s, device=d, last_seen=t.isoformat("T", "milliseconds") + "Z")\n'
        "        for s, d, t in db.session.execute(cql, [UUID(key)])\n"
        "    ]\n"
    )
    arguments = ("--target", cassandra_url, "--layouts", "split", "--python", "mine.py", "--out", ".")
    harness("compare", "profiles", *arguments, *QUICK, cwd=tmp_path)
    result = result_in(tmp_path)
    assert_sound(result)
    assert requests_per_op(result, "split")["get_presence"] == 1


def test_the_starter_runs_misses_a_threshold_and_is_kept_until_cleaned(cosmos_url, tmp_path):
    harness("init", cwd=tmp_path)
    study = tmp_path / "study.yaml"
    study.write_text(study.read_text("utf-8") + "thresholds: {charge: 0.5}\n")
    assert "File exists" in harness("init", cwd=tmp_path, code=2).stderr
    key = {"COSMOS_KEY": "c2VjcmV0LXRoYXQtbXVzdC1ub3QtbGVhaw=="}
    assert (
        "refused the key"
        in harness("compare", study, "--target", cosmos_url, env=key, cwd=tmp_path, code=2).stderr
    )

    harness("compare", study, "--target", cosmos_url, *QUICK, "--keep", "--out", tmp_path, code=1)
    result = result_in(tmp_path)
    assert_sound(result)
    assert {threshold["status"] for threshold in result["thresholds"]} == {"missed"}
    clean = ("clean", "--target", cosmos_url, "--run", result["settings"]["run"])
    assert "Removed 2" in harness(*clean).stdout
    assert "Nothing to remove" in harness(*clean).stdout


def test_the_key_appears_in_no_output(tmp_path):
    key = "c2VjcmV0LXRoYXQtbXVzdC1ub3QtbGVhaw=="
    done = harness("compare", "profiles", *QUICK, "--out", tmp_path, env={"COSMOS_KEY": key})
    assert result_in(tmp_path)["verdict"]["winner"] == "split"
    assert key[:-2] not in json.dumps(
        [done.stdout, done.stderr, *(f.read_text("utf-8") for f in tmp_path.iterdir())]
    )
