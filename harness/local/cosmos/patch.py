"""Partial updates of an item."""

from typing import Any

from harness.local.cosmos.container import SYSTEM_FIELDS
from harness.local.cosmos.protocol import Json, Refused, expect, not_implemented
from harness.local.cosmos.values import UNDEFINED, at

MAX_OPERATIONS = 10


def apply_patch(fields: Json, operations: list[Any]) -> None:
    if not 1 <= len(operations) <= MAX_OPERATIONS:
        raise Refused(400, f"A patch takes 1 to {MAX_OPERATIONS} operations, not {len(operations)}.")
    for operation in operations:
        _apply(fields, expect(operation, dict, "A patch operation"))


def _apply(fields: Json, operation: Json) -> None:
    kind, pointer = operation.get("op"), expect(operation.get("path"), str, "A patch path")
    if kind not in ("set", "add", "replace", "remove", "incr"):
        raise not_implemented(f"the patch operation {kind!r}")
    parent, place = _locate(fields, pointer)
    old, value = at(parent, [place]), operation.get("value", UNDEFINED)
    if value is UNDEFINED and kind != "remove":
        raise Refused(400, f"The patch of {pointer} has no value.")
    if old is UNDEFINED and kind in ("replace", "remove"):
        raise Refused(400, f"Cannot {kind} {pointer}, which is absent.")
    if kind == "incr":
        start = 0 if old is UNDEFINED else old
        if type(start) not in (int, float) or type(value) not in (int, float):
            raise Refused(400, f"Cannot increment {pointer}: both values must be numbers.")
        value += start
    if kind == "remove":
        del parent[place]
    elif isinstance(parent, list) and (kind == "add" or old is UNDEFINED):
        parent.insert(place, value)
    else:
        parent[place] = value


def _locate(fields: Json, pointer: str) -> tuple[Any, Any]:
    """The object or array that a JSON pointer leads into, and the name or position in it."""
    root, *steps = (step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/"))
    if root or not steps:
        raise Refused(400, f"The patch path {pointer!r} must start with a slash.")
    if steps[0] in ("id", *SYSTEM_FIELDS):
        raise Refused(400, f"Cannot patch the system property {steps[0]}.")
    node: Any = fields
    place: str | int
    for step in steps:
        parent = node
        if isinstance(parent, dict):
            place = step
        elif isinstance(parent, list) and step == "-":
            place = len(parent)
        elif isinstance(parent, list) and step.isdecimal() and int(step) <= len(parent):
            place = int(step)
        else:
            raise Refused(400, f"Cannot patch {pointer}: the item has no place for {step!r}.")
        node = at(parent, [place])
    return parent, place
