"""The published schema and the reference page agree with the reader."""

import json
import re

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from harness.study import bundled_studies, find_study, json_schema
from tests.study.studies import DOCS, load, text

PAGE = (DOCS / "study.md").read_text(encoding="utf-8")


def complaints(study):
    # An editor sees dates as text.
    data = json.loads(json.dumps(YAML(typ="safe").load(study), default=str))
    return [error.message for error in Draft202012Validator(json_schema()).iter_errors(data)]


def test_the_published_schema_is_current():
    published = json.loads((DOCS / "study.schema.json").read_text(encoding="utf-8"))
    assert published == json_schema(), "run: nosql-harness schema > docs/study.schema.json"
    Draft202012Validator.check_schema(published)


@pytest.mark.parametrize("name", bundled_studies())
def test_the_schema_accepts_the_bundled_studies(name):
    assert complaints(find_study(name).text) == []


@pytest.mark.parametrize(
    "slip",
    [
        {"pattern": "read: order, whit: lines"},
        {"pattern": "read: order, with: {lines: {limit: many}}"},
        {"entities": {"a": "{count: 1, fields: {x: {betwen: 1..2}}}"}},
        {"collections": {"c": "of: order, upkeep: later"}},
    ],
)
def test_the_schema_catches_slips(slip):
    assert complaints(text()) == []
    assert complaints(text(**slip))


def test_the_examples_of_the_reference_make_one_study():
    example = "".join(re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL))
    assert list(load(example).layouts) == ["nested", "apart"]
    assert complaints(example) == []


def test_the_reference_has_every_key():
    schema = json_schema()
    parts = [schema, *schema["$defs"].values(), schema["$defs"]["field"]["anyOf"][-1]]
    keys = {key for part in parts for key in part.get("properties", ())}
    pages = PAGE + (DOCS / "patterns.md").read_text(encoding="utf-8")
    assert {key for key in keys if not re.search(rf"`{key}`|\b{key}: ", pages)} == set()
