"""What Azure Cosmos DB charges for a request, in request units (RU). docs/charges.md gives the evidence.

Every size is the bytes of an item's minified UTF-8 JSON, without the fields that the service adds.
`strong` stands for strong or bounded-staleness consistency. A batch costs the sum of its operations.
"""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any

SYSTEM_BYTES = 210  # _rid, _self, _etag, _attachments and _ts
MISS = 1.0  # a point operation that finds nothing or whose condition fails

# Microsoft's table, read as steps: an item pays for the first size that holds it.
_STEPS_KB = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048)
_READ = (1.00, 1.04, 1.14, 1.33, 1.67, 2.19, 4.76, 9.95, 20.28, 40.95, 145.90, 291.80)
_WRITE = (4.95, 6.29, 6.67, 7.04, 9.52, 11.23, 22.67, 48.19, 98.29, 184.57, 625.00, 1250.00)
_MOST_PER_KB = _WRITE[-1] / _STEPS_KB[-2]  # just past the last step but one
_TERM = 4 / 21
_PATCH_OPERATION = 0.4

# Property names, and positions in arrays: 0 for the first element and 1 for every later one.
JsonPath = tuple[str | int, ...]
Indexed = Callable[[JsonPath], bool]


def read(size: float, *, strong: bool = False) -> float:
    return _READ[_step(size)] * (2 if strong else 1)


def write(size: float, terms: float) -> float:
    """A create or a delete of an item with that many index terms."""
    return _WRITE[_step(size)] + _TERM * terms


def replace(old_size: float, new_size: float, changed: float) -> float:
    """A replace, or an upsert of an item that exists, which changes that many indexed leaves."""
    # The one further leaf is the service's own timestamp.
    return write(old_size, changed + 1) + write(new_size, changed + 1)


def patch(old_size: float, new_size: float, changed: float, operations: float) -> float:
    return replace(old_size, new_size, changed) + _PATCH_OPERATION * operations


def query(
    returned: float,
    size: float,
    *,
    predicates: float = 1,
    loaded: float | None = None,
    loaded_size: float | None = None,
    partitions: float = 1,
    pages: float = 1,
    strong: bool = False,
) -> float:
    """A query that returns that many items of that mean size, over all its pages.

    `predicates` counts the comparisons and IN values of the filter; a partition key alone is one.
    `loaded` and `loaded_size` describe the items that were read to find the answer, where those are not
    just the ones returned. `partitions` counts the physical partitions visited.
    """
    loaded = returned if loaded is None else loaded
    loaded_size = size if loaded_size is None else loaded_size
    visit = 2.79 + 0.10 * (predicates - 1) if predicates else 2.25
    loading = loaded * (0.011 + 0.0085 * _stored_kb(loaded_size))
    returning = returned * (0.008 * _stored_kb(size) + (0.02 if predicates else 0))
    return (visit * (partitions + pages - 1) + loading + returning) * (2 if strong else 1)


def most_charge(method: str, body: bytes) -> float | None:
    """For the cap on charge: a bound on what a write costs, from its JSON alone. It is at most about 3x.

    None for a patch or a delete, whose charge goes by the item that is stored.
    """
    if method in ("PATCH", "DELETE") or b'"Patch"' in body or b'"Delete"' in body:
        return None
    items = max(body.count(b'"operationType"'), 1)
    # Each value but the first follows a comma, and adds two terms at most: its path, and itself.
    terms = 2 * (body.count(b",") + 1) + body.count(b"{") + body.count(b"[")
    for_size = items * _WRITE[1] + len(body) / 1024 * _MOST_PER_KB
    return 2 * for_size + _TERM * terms  # An item that is there already is paid for twice.


def index_terms(item: dict[str, Any], indexed: Indexed | None = None) -> int:
    """Objects and arrays, plus distinct leaf paths, plus distinct (path, value) pairs.

    Only the paths that `indexed` accepts count (by default, all), with the objects and arrays above them.
    """
    return len(_terms(item, indexed))


def changed_leaves(old: dict[str, Any], new: dict[str, Any], indexed: Indexed | None = None) -> float:
    """Half the index terms that come or go, so that one leaf with a new value counts as one."""
    return len(_terms(old, indexed) ^ _terms(new, indexed)) / 2


def _terms(item: dict[str, Any], indexed: Indexed | None) -> set[object]:
    terms: set[object] = set()
    containers: dict[JsonPath, int] = {}

    def walk(node: Any, path: JsonPath) -> bool:
        """Adds the terms of an object or array, and says whether it is in the index."""
        found = indexed is None or indexed(path)
        members = node.items() if isinstance(node, dict) else ((min(i, 1), v) for i, v in enumerate(node))
        for name, value in members:
            below = (*path, name)
            if isinstance(value, dict | list):
                found |= walk(value, below)
            elif indexed is None or indexed(below):
                terms.add(below)
                terms.add((below, type(value), value))
                found = True
        if found:
            # Numbered, because containers that share a path are not merged.
            containers[path] = occurrence = containers.get(path, 0) + 1
            terms.add((path, occurrence))
        return found

    walk(item, ())
    return terms


def _stored_kb(size: float) -> float:
    return (size + SYSTEM_BYTES) / 1024


def _step(size: float) -> int:
    return min(bisect_left(_STEPS_KB, _stored_kb(size)), len(_STEPS_KB) - 1)
