"""A small shop that tests alter, and ways to look at what comes of it."""

import dataclasses
import re
from pathlib import Path as File

import pytest

from harness.errors import BadInput
from harness.study import StudySource, load_study
from harness.study.entities import Entity, Link, Path

DOCS = File(__file__).parents[2] / "docs"

ENTITIES = {
    "customer": "{count: 10, fields: {name: name, email: {faker: email, unique: true}, "
    "nick: {faker: word, optional: true}, visits: {between: 0..9}, placed: {count: orders}}}",
    "login": "{refs: {customer: {each: 1}}, fields: {hash: md5}}",
    "product": "{count: 5, fields: {name: word, price: {between: 1.00..9.99}, tags: {set: word}}}",
    "order": "{refs: {customer: {each: 0..3}}, fields: {day: {between: 2026-01-01..2026-03-01}, "
    "status: {one_of: [new, paid]}, total: {sum: lines.price}}}",
    "line": "{key: [order, number], refs: {order: {each: 1..3}, product: }, "
    "fields: {number: {sequence: 1}, price: {snapshot: product.price}, quantity: {between: 1..5}}}",
}


def text(entities=None, pattern=None, collections=None, top=""):
    """The shop with more entities, a pattern `p`, or a layout `l` of these collections and plain tables."""
    entities = ENTITIES | (entities or {})
    lines = ["entities:", *(f"  {name}: {entity}" for name, entity in entities.items())]
    lines += ["patterns:", "  get: {rate: 1, read: customer}"]
    lines += [f"  p: {{rate: 1, {pattern}}}"] if pattern else []
    if collections:
        tables = {f"{name}s": f"of: {name}" for name in entities} | collections
        lines += ["layouts:", "  l:", *(f"    {name}: {{{keys}}}" for name, keys in tables.items() if keys)]
    return "\n".join([*lines, top])


def load(text, scale=1.0, overrides=None):
    return load_study(StudySource("shop", "shop.yaml", text, scale, overrides or {}))


def faults(text, **options):
    with pytest.raises(BadInput) as caught:
        load(text, **options)
    return str(caught.value).split("\n")


def fault(text, **options):
    """The only fault, which must have a place, a cause and a fix."""
    (message,) = faults(text, **options)
    assert re.fullmatch(r"shop\.yaml(:\d+| with --vary): .+[.?] .+", message)
    return message


def names(parts):
    return [part.name for part in parts]


def columns(shape):
    return {name: str(path) for name, path in shape.columns.items()}


def outline(study):
    """Everything in a study as data that can be compared, less its line numbers."""

    def plain(value, whole=False):
        if isinstance(value, Entity | Link | Path) and not whole:
            return repr(value)
        if dataclasses.is_dataclass(value):
            fields = [field.name for field in dataclasses.fields(value) if field.name != "place"]
            return {name: plain(getattr(value, name)) for name in fields}
        if isinstance(value, dict):
            return [(key, plain(item, whole)) for key, item in value.items()]
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        assert type(value) in (str, int, float, bool, type(None)), value
        return value

    refs = [plain(entity.refs, whole=True) for entity in study.entities.values()]
    return plain(study), plain(study.entities, whole=True), refs
