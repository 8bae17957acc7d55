"""The JSON Schema of a study, with which an editor completes and checks one."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from harness.study.parsing import specs
from harness.study.parsing.fields import BESIDE_A_PROVIDER
from harness.study.parsing.forms import JsonSchema, Spec, any_of

_DEFINITIONS: dict[str, type[Spec]] = {
    "entity": specs.EntitySpec,
    "ref": specs.RefSpec,
    "each": specs.EachSpec,
    "field": specs.FieldSpec,
    "pattern": specs.PatternSpec,
    "nest": specs.NestSpec,
    "range": specs.RangeSpec,
    "then": specs.ThenSpec,
    "collection": specs.CollectionSpec,
    "computed": specs.ComputedSpec,
    "thresholds": specs.ThresholdsSpec,
    "mix_thresholds": specs.MixThresholdsSpec,
}


def study_schema() -> JsonSchema:
    definitions = {name: _schema(spec) for name, spec in _DEFINITIONS.items()}
    field = definitions["field"]
    reserved = {key: field["properties"][key] for key in BESIDE_A_PROVIDER}
    with_arguments = {"type": "object", "required": ["faker"], "properties": reserved}
    definitions["field"] = any_of({"type": "string"}, with_arguments, field)
    return {
        "$schema": GenerateJsonSchema.schema_dialect,
        "title": "nosql-harness study",
        **_schema(specs.StudySpec),
        "$defs": definitions,
    }


def _schema(spec: type[Spec]) -> JsonSchema:
    return dict(_tidy(spec.model_json_schema()))


def _tidy(part: Any) -> Any:
    """Puts the sign in references, and leaves out the titles and null defaults that Pydantic makes up."""
    if isinstance(part, list):
        return [_tidy(item) for item in part]
    if isinstance(part, dict):
        kept = {key: value for key, value in part.items() if key != "title" and value is not None}
        return {key.replace("@", "$"): _tidy(value) for key, value in kept.items()}
    return part
