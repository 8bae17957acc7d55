"""JSON values as the service finds and orders them."""

from collections.abc import Iterable, Iterator
from typing import Any

from harness.backends.cosmos.request_units import JsonPath

UNDEFINED: Any = object()
ELEMENT = 0  # in a path: any element of an array

Rank = tuple[int, Any]
SortValue = tuple[tuple[JsonPath, bool], ...]  # each path, and whether it descends
_TYPE_ORDER = {object: 0, type(None): 1, bool: 2, int: 3, float: 3, str: 4, list: 5, dict: 6}
_REVERSE_BYTES = (
    bytes(range(254, -1, -1)) + b"\0"
)  # UTF-8 never uses 255, which leaves it free to end a string


def rank(value: Any) -> Rank:
    """A key to sort and hash by. Unlike in Python, true is not 1, and any two values have an order."""
    order = _TYPE_ORDER[type(value)]
    return order, value if 2 <= order <= 4 else 0


def sort_key(fields: Any, order: SortValue) -> list[Any]:
    """A key that ascends in the given order, whichever way each of its paths goes."""
    key: list[Any] = []
    for path, descending in order:
        kind, value = rank(at(fields, path))
        if not descending:
            key += kind, value
        elif isinstance(value, str):
            key += -kind, value.encode().translate(_REVERSE_BYTES) + b"\xff"
        else:
            key += -kind, -value
    return key


def same_type(a: Any, b: Any) -> bool:
    return _TYPE_ORDER[type(a)] == _TYPE_ORDER[type(b)] and a is not UNDEFINED


def equal(a: Any, b: Any) -> bool:
    if not same_type(a, b):
        return False
    if isinstance(a, list):
        return len(a) == len(b) and all(map(equal, a, b))
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(equal(a[name], b[name]) for name in a)
    return bool(a == b)


def at(value: Any, path: Iterable[str | int]) -> Any:
    for step in path:
        if isinstance(value, dict):
            value = value.get(step, UNDEFINED)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return UNDEFINED
    return value


def all_at(value: Any, path: JsonPath) -> Iterator[Any]:
    """Like `at`, but a position stands for every element of its array."""
    if ELEMENT not in path:
        yield at(value, path)
        return
    split = path.index(ELEMENT)
    if isinstance(array := at(value, path[:split]), list):
        for element in array:
            yield from all_at(element, path[split + 1 :])
