"""A database is added by a package of its own, with no change to the harness."""

import ast
import os
import re
from collections import defaultdict
from pathlib import Path

import pytest

from tests.api import memory_backend
from tests.command import QUICK, harness, result_in

ROOT = Path(__file__).parents[2]


@pytest.fixture
def installed(tmp_path):
    package = tmp_path / "site" / "memory_backend-1.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Name: memory-backend\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        "[nosql_harness.backends]\nmemory = memory_backend:MemoryBackend\n"
    )
    return {"PYTHONPATH": os.pathsep.join([str(package.parent), str(Path(__file__).parent)])}


def test_it_is_compared_checked_priced_and_cleaned(installed, tmp_path):
    (tmp_path / "prices.yaml").write_text("memory: {million_requests: 2, gb_month: 0}")
    with memory_backend.serving() as (url, tables):
        arguments = ("--target", url, "--prices", "prices.yaml", "--out", "out")
        harness("compare", "customers", *arguments, *QUICK, env=installed, cwd=tmp_path)
        assert tables == {}
    result = result_in(tmp_path / "out")
    assert (result["verdict"]["winner"], list(result["skipped"])) == ("embedded", ["colocated"])
    assert [layout["check"]["mismatches"] for layout in result["layouts"].values()] == [0, 0]
    # A second has 900 reads, 30 creates, and 70 updates that read and write: 1,070 requests.
    money = result["layouts"]["embedded"]["design"]["forecast"]["money"]
    assert money["monthly"] == pytest.approx(1070 * 3600 * 730 / 1e6 * 2)
    assert "chebotko" in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_it_is_explained_and_designed_for(installed):
    assert "get addresses" in harness("explain", "customers", "--target", "memory", env=installed).stdout
    assert "a month on Memory" in harness("suggest", "customers", "--target", "memory", env=installed).stdout
    refusal = harness("compare", "customers", "--target", "memory", env=installed, code=2).stderr
    assert "cannot start memory itself. Give memory://HOST:PORT" in refusal
    assert "--target is unknown" in harness("explain", "customers", "--target", "memory://x", code=2).stderr


def sources():
    return {
        file.relative_to(ROOT / "harness"): file.read_text("utf-8")
        for file in (ROOT / "harness").rglob("*.py")
    }


def test_nothing_outside_the_backends_branches_on_a_database_or_imports_by_string():
    for file, text in sources().items():
        assert "import_module" not in text, file
        if file.parts[0] not in ("backends", "local"):
            for node in ast.walk(ast.parse(text)):
                if isinstance(node, ast.Compare | ast.MatchValue):
                    assert not re.search("cosmos|cassandra", ast.unparse(node), re.IGNORECASE), file


def test_no_class_name_means_two_things():
    homes = defaultdict(list)
    for file, text in sources().items():
        for node in ast.parse(text).body:
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(str(file))
    assert {name: files for name, files in homes.items() if len(files) > 1} == {}
