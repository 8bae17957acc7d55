"""What Azure Cosmos DB charges for a request, in request units (RU). docs/charges.md gives the evidence.

Every size is the bytes of an item's minified UTF-8 JSON, without the fields that the service adds.
`strong` stands for strong or bounded-staleness consistency.
"""

from bisect import bisect_left
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, model_serializer

PARTITION_RU = 10_000  # the most that a physical partition serves in a second
SYSTEM_BYTES = 210  # _rid, _self, _etag, _attachments and _ts
MISS = 1.0  # a point operation that finds nothing or whose condition fails

# Microsoft's table, read as steps: an item pays for the first size that holds it.
_STEPS_KB = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048)
_READ = (1.00, 1.04, 1.14, 1.33, 1.67, 2.19, 4.76, 9.95, 20.28, 40.95, 145.90, 291.80)
_WRITE = (4.95, 6.29, 6.67, 7.04, 9.52, 11.23, 22.67, 48.19, 98.29, 184.57, 625.00, 1250.00)
_MOST_PER_KB = _WRITE[-1] / _STEPS_KB[-2]  # just past the last step but one
_TERM = 4 / 21
_MEASURED_KB = 512
_MOST_SORTED_PREDICATES = 4  # No sorted query with more was measured, and a long IN would multiply the term.

_Constant = Annotated[float, Field(ge=0, le=1e6)]
_Positive = Annotated[float, Field(gt=0, le=1e6)]

# Property names, and positions in arrays: 0 for the first element and 1 for every later one.
JsonPath = tuple[str | int, ...]
Indexed = Callable[[JsonPath], bool]


class ChargeFormula(BaseModel):
    """The formula with its constants. The defaults were fitted to published charges.

    A constant that is given counts as measured on the user's account, so only those are ever written out.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    # Multiples of Microsoft's table, up to 512 KB and above.
    read_factor: _Positive = 1.0
    write_factor: _Positive = 1.0
    large_read_factor: _Positive = 1.0
    large_write_factor: _Positive = 1.0
    index_term: _Constant = _TERM
    patch_operation: _Constant = 0.4
    patch_read_factor: _Constant = 0.0  # how much of a read of the item a patch pays for as well
    batch_factor: _Positive = 1.0  # of the sum of its operations
    # For each page of each physical partition.
    visit: _Positive = 2.79
    unfiltered_visit: _Positive = 2.25
    count_visit: _Positive = 2.89
    predicate: _Constant = 0.10
    # For each item, or each KB of it.
    loaded_item: _Constant = 0.011
    loaded_kb: _Constant = 0.0085
    returned_kb: _Constant = 0.008
    filtered_item: _Constant = 0.02
    sorted_item: _Constant = 0.014  # without a filter
    sorted_predicate: _Constant = 0.0147  # for each predicate after the first
    counted_item: _Constant = 0.00002
    sum_factor: _Constant = 1.0  # of loading the items that it adds up

    @model_serializer
    def _given(self) -> dict[str, float]:
        return {name: value for name, value in self if name in self.model_fields_set}

    def read(self, size: float, *, strong: bool = False) -> float:
        factor = self.large_read_factor if is_large(size) else self.read_factor
        return factor * _READ[_step(size)] * (2 if strong else 1)

    def write(self, size: float, terms: float) -> float:
        """A create or a delete of an item with that many index terms."""
        factor = self.large_write_factor if is_large(size) else self.write_factor
        return factor * _WRITE[_step(size)] + self.index_term * terms

    def replace(self, old_size: float, new_size: float, changed: float) -> float:
        """A replace, or an upsert of an item that exists, which changes that many indexed leaves."""
        # The one further leaf is the service's own timestamp.
        return self.write(old_size, changed + 1) + self.write(new_size, changed + 1)

    def patch(self, old_size: float, new_size: float, changed: float, operations: float) -> float:
        """With no operations, it is a replace."""
        reading = self.patch_read_factor * self.read(old_size) if operations else 0
        return self.replace(old_size, new_size, changed) + reading + self.patch_operation * operations

    def query(
        self,
        returned: float,
        size: float,
        *,
        predicates: float = 1,
        loaded: float | None = None,
        loaded_size: float | None = None,
        ordered: bool = False,
        presorted: float = 0,
        counted: float | None = None,
        sums: bool = False,
        partitions: float = 1,
        pages: float = 1,
        strong: bool = False,
    ) -> float:
        """A query whose partitions return that many items of that mean size, over all its pages.

        `predicates` counts the comparisons and IN values of the filter; a partition key alone is one.
        `loaded` and `loaded_size` describe the items that were read to find the answer, where those are not
        just the ones returned. `counted` is given for a COUNT: the items that the index finds for it.
        `partitions` counts the physical partitions visited, and `presorted` the predicates that a composite
        index serves together with the order.
        """
        loaded = returned if loaded is None else loaded
        loaded_size = size if loaded_size is None else loaded_size
        loading = loaded * (self.loaded_item + self.loaded_kb * _stored_kb(loaded_size))
        each = self.returned_kb * _stored_kb(size)
        if predicates:
            visit = self.visit + self.predicate * (predicates - 1)
            each += self.filtered_item
            each += (
                ordered
                * self.sorted_predicate
                * max(min(predicates - presorted, _MOST_SORTED_PREDICATES) - 1, 0)
            )
        else:
            visit = self.unfiltered_visit
            each += ordered * self.sorted_item
        charge = loading * (self.sum_factor if sums else 1) + returned * each
        if counted is not None:
            visit = self.count_visit + self.predicate * predicates
            # Without a filter, a count of 41,032 items was measured to cost no more than the visit.
            charge += self.counted_item * counted if predicates else 0
        return (visit * (partitions + pages - 1) + charge) * (2 if strong else 1)


PUBLISHED = ChargeFormula()
read, write, replace = PUBLISHED.read, PUBLISHED.write, PUBLISHED.replace
patch, query = PUBLISHED.patch, PUBLISHED.query


def is_large(size: float) -> bool:
    """Whether an item is larger than any whose charge has been published from the live service."""
    return _stored_kb(size) > _MEASURED_KB


def most_charge(method: str, body: bytes) -> float | None:
    """For the cap on charge: a bound on what a write costs, from its JSON alone. It is at most about 3x.

    None for a patch, a delete or a read in a batch, whose charge goes by the item that is stored.
    """
    if method in ("PATCH", "DELETE") or any(kind in body for kind in (b'"Patch"', b'"Delete"', b'"Read"')):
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
