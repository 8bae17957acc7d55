"""The examples in the docstrings run, and every module of the planner and the forecast opens with one."""

import doctest
from importlib import import_module
from pathlib import Path

import pytest

from harness.backends.registry import backend_named
from harness.plan.planner import plan_layout
from harness.study import find_study, load_study

ROOT = Path(__file__).parents[1]
MODULES = [
    ".".join(file.relative_to(ROOT).with_suffix("").parts)
    for file in sorted((ROOT / "harness").rglob("[a-z]*.py"))
    if file.parent.name in ("plan", "forecast", "estimate") or ">>> " in file.read_text("utf-8")
]


def planned(study, layout, backend):
    return plan_layout(study, study.layouts[layout], backend.rules())


@pytest.fixture(scope="module")
def names():
    studies = {name: load_study(find_study(name)) for name in ("customers", "hotels")}
    backends = {name: backend_named(name) for name in ("cosmos", "cassandra")}
    return {"planned": planned, **studies, **backends}


@pytest.mark.parametrize("module", MODULES)
def test_the_examples(module, names):
    failed, attempted = doctest.testmod(import_module(module), extraglobs=names)
    assert attempted and not failed
