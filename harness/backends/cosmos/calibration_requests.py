"""The requests that `calibrate` measures, in order. Each constant is most of the charge of one of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

import orjson

from harness.backends.cosmos.request_units import ChargeFormula, JsonPath, changed_leaves, index_terms
from harness.backends.cosmos.writes import Create, Delete, Item, Patch, Replace, Upsert, Write

LEAST_CAP = 15_000  # RU: what they cost by the default constants, and room for the cap's own reserve

_UNINDEXED = ("hidden", "padding")
CONTAINER: dict[str, Any] = {
    "id": "calibration",
    "partitionKey": {"paths": ["/pk"], "kind": "Hash", "version": 2},
    "indexingPolicy": {
        "indexingMode": "consistent",
        "includedPaths": [{"path": "/*"}],
        "excludedPaths": [{"path": f"/{name}/?"} for name in _UNINDEXED],
    },
}
# A count's growth shows only over far more items than the cap on charge pays for.
CONSTANTS = [name for name in ChargeFormula.model_fields if name != "counted_item"]

_WRITTEN = "written"  # the partition of the point operations
_PADDINGS = (0, 6_000, 50_000, 600_000)  # well inside their steps of size


class PointRead(NamedTuple):
    id: str


@dataclass(frozen=True)
class CalibrationRequest:
    name: str
    key: str | None  # None for a query over the container
    send: str | PointRead | Sequence[Write]  # text is a query
    modelled: Callable[[ChargeFormula], float]
    load: Sequence[Item] = ()  # stored first; they share a partition key
    undo: Sequence[Write] = ()  # after which it can be measured again


def calibration_requests() -> list[CalibrationRequest]:
    # The queries come first, because those without a filter see every item in the container.
    return [*_queries(), *_point_operations(), *_updates()]


def _queries() -> Iterator[CalibrationRequest]:
    few, many = [_item("few", 0)], [_item("many", n) for n in range(1000)]
    wide = [_item("wide", n, 20_000) for n in range(40)]
    everything, own = "SELECT * FROM c", "FROM c WHERE c.pk = '{key}'"
    select, count, order = f"SELECT * {own}", f"SELECT VALUE COUNT(1) {own}", "ORDER BY c.n"
    miss, both = f"{select} AND c.hidden = -1", few + many
    values = ", ".join(map(str, range(20)))

    yield _query("query 1 item, no filter", everything, few, 1, load=few, predicates=0)
    yield _query("query 1,001 items, no filter", everything, both, 1001, load=many, predicates=0)
    yield _query("the same, sorted", f"{everything} {order}", both, 1001, predicates=0, ordered=True)
    yield _query("query 1 item by key", select, few, 1)
    yield _query(
        "the same, with 20 values in an IN", f"{select} AND c.n IN ({values})", few, 1, predicates=21
    )
    yield _query("query 1,000 items by key", select, many, 1000)
    filtered = f"{select} AND c.kind = 'a' {order}"
    yield _query("the same, filtered and sorted", filtered, many, 1000, predicates=2, ordered=True)
    yield _query("scan 1,000 items", miss, many, 0, predicates=2, loaded=1000)
    yield _query("query 40 items of 20 KB", select, wide, 40, load=wide)
    yield _query("scan 40 items of 20 KB", miss, wide, 0, predicates=2, loaded=40)
    yield _query("count 1 item", count, few, 0, counted=1)
    yield _query("sum 1,000 items", f"SELECT VALUE SUM(c.n) {own}", many, 0, loaded=1000, sums=True)


def _query(
    name: str, text: str, among: list[Item], returned: int, load: Sequence[Item] = (), **terms: Any
) -> CalibrationRequest:
    key, size = among[0]["pk"] if "{key}" in text else None, fmean(map(_size, among))
    return CalibrationRequest(
        name, key, text.format(key=key), lambda formula: formula.query(returned, size, **terms), load
    )


def _point_operations() -> Iterator[CalibrationRequest]:
    for number, padding in enumerate(_PADDINGS):
        item = _item(_WRITTEN, number, padding)
        words = f"an item of {padding // 1000} KB" if padding else "a small item"
        yield _create(f"create {words}", [item])
        yield _read(f"read {words}", item)
    yield _create("create an item of 40 more properties", [_item(_WRITTEN, 10) | _properties(40, 0)])
    yield _create("create 20 items in a batch", [_item(_WRITTEN, n) for n in range(100, 120)])


def _read(name: str, item: Item) -> CalibrationRequest:
    size = _size(item)
    return CalibrationRequest(name, _WRITTEN, PointRead(item["id"]), lambda formula: formula.read(size))


def _create(name: str, items: list[Item]) -> CalibrationRequest:
    shapes = [(_size(item), index_terms(item, _indexed)) for item in items]

    def modelled(formula: ChargeFormula) -> float:
        factor = formula.batch_factor if len(items) > 1 else 1
        return factor * sum(formula.write(size, terms) for size, terms in shapes)

    undo = [Delete(item["id"]) for item in items]
    return CalibrationRequest(name, _WRITTEN, [Create(item) for item in items], modelled, undo=undo)


def _updates() -> Iterator[CalibrationRequest]:
    yield _update("replace 1 property", _item(_WRITTEN, 20), 1, patch=False)
    yield _update("patch 1 property", _item(_WRITTEN, 21), 1, patch=True)
    yield _update("patch 10 properties", _item(_WRITTEN, 22), 10, patch=True)
    yield _update("patch 1 property of 50 KB", _item(_WRITTEN, 23, 50_000), 1, patch=True)


def _update(name: str, item: Item, count: int, *, patch: bool) -> CalibrationRequest:
    old, changes = item | _properties(count, 0), _properties(count, 1)
    new = old | changes
    terms = _size(old), _size(new), changed_leaves(old, new, _indexed), count if patch else 0
    operations = [{"op": "set", "path": f"/{name}", "value": value} for name, value in changes.items()]
    write = Patch(old["id"], operations) if patch else Replace(new)
    return CalibrationRequest(
        name, _WRITTEN, [write], lambda formula: formula.patch(*terms), load=[old], undo=[Upsert(old)]
    )


def _item(key: str, number: int, padding: int = 0) -> Item:
    return {
        "id": f"{key}-{number}",
        "pk": key,
        "n": number,
        "kind": "a",
        "hidden": number,
        "padding": "x" * padding,
    }


def _properties(count: int, value: int) -> Item:
    return {f"p{number}": value for number in range(count)}


def _indexed(path: JsonPath) -> bool:
    return not (path and path[0] in _UNINDEXED)


def _size(item: Item) -> int:
    return len(orjson.dumps(item))
