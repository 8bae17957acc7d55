"""Each study's schema and requests, as text to review. `UPDATE_GOLDEN=1 pytest` writes them anew."""

import json
import os
from pathlib import Path

import pytest

from harness.backends.registry import backend_named
from harness.plan.atomicity import is_atomic
from harness.plan.describe import requests
from harness.plan.planner import plan_layout
from harness.plan.rules import Inexpressible
from harness.study import find_study, load_study
from tests.plan.known_studies import STUDIES

GOLDEN = Path(__file__).with_name("golden")


def lines(study, kind):
    for layout in study.layouts.values():
        yield f"== {layout.name}\n"
        try:
            plan = plan_layout(study, layout, backend_named(kind).rules())
        except Inexpressible as reason:
            yield f"skipped: {reason}\n"
            continue
        schema = backend_named(kind).schema(plan)
        if kind == "cassandra":
            yield schema.ddl()
        else:
            yield from (json.dumps(each) for containers in schema.databases().values() for each in containers)
        for name, each in plan.plans.items():
            yield f"\n{name}" + (" (atomic)" if is_atomic(each, plan) else "")
            yield from (f"  {request}" for request in requests(each, plan, schema.describe))
        yield ""


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
@pytest.mark.parametrize("name", STUDIES, ids=lambda name: Path(name).stem)
def test_plans(name, kind):
    study = load_study(find_study(name))
    text, file = "\n".join(lines(study, kind)), GOLDEN / f"{study.name}.{kind}.txt"
    if os.environ.get("UPDATE_GOLDEN"):
        file.write_text(text, encoding="utf-8")
    assert text == file.read_text(encoding="utf-8")
