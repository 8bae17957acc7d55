"""The formula against published charges. In that table, `model_terms` is derived by our own term rule."""

from statistics import median

import pytest

from harness.backends.cosmos import request_units as ru
from tests.simulator.support import PUBLISHED

POINTS = [row for row in PUBLISHED.values() if row["operation"] != "query"]
QUERIES = [row for row in PUBLISHED.values() if row["operation"] == "query"]


def modelled(row):
    size = float(row["item_bytes"] or 0) - (0 if row["size_basis"] == "user" else ru.SYSTEM_BYTES)
    strong = row["consistency"] == "strong"
    match row["operation"]:
        case "read":
            return ru.read(size, strong=strong)
        case "create" | "delete":
            return ru.write(size, int(row["model_terms"]))
        case "replace" | "upsert":
            return ru.replace(size, size, int(row["changed_terms"]))
    returned, loaded, predicates = (int(row[n]) for n in ("items_returned", "items_scanned", "filter_terms"))
    return ru.query(returned, size, loaded=loaded, predicates=predicates, strong=strong)


def error(row):
    return abs(modelled(row) / float(row["ru"]) - 1)


@pytest.mark.parametrize("row", POINTS, ids=lambda row: row["id"])
def test_a_point_operation_is_within_5_percent_or_rounding(row):
    assert error(row) <= 0.05 or abs(modelled(row) - float(row["ru"])) <= float(row["ru_precision"]) / 2


def test_the_median_error_of_queries_is_under_10_percent():
    errors = [error(row) for row in QUERIES]
    print(f"{len(errors)} queries: median error {median(errors):.1%}, worst {max(errors):.0%}")
    assert len(errors) > 30
    assert median(errors) < 0.10


@pytest.mark.parametrize(
    ("item", "terms"),
    [
        ({"id": "a", "b": 1, "c": None}, 7),
        ({"id": "a", "tags": ["x", "y", "y", "z"]}, 9),
        ({"a": [0, 1, 1.0, "1", True]}, 9),
        ({"a": [{}, {}, {}], "b": []}, 6),
        ({"a": [{"x": 1}, {"x": 1}, {"x": 1}]}, 9),
    ],
)
def test_the_term_rule(item, terms):
    assert ru.index_terms(item) == terms


def test_only_indexed_paths_and_what_holds_them_are_terms():
    item = {"id": "a", "name": "b", "tags": [{"x": 1}], "home": {"city": "c"}}
    assert ru.index_terms(item, lambda path: path in [("id",), ("name",)]) == 5
    assert ru.index_terms(item, lambda path: path == ("home", "city")) == 4
    assert ru.index_terms(item, lambda path: False) == 0


def test_changed_leaves():
    old = {"id": "a", "n": 1, "tags": ["x", "y"]}
    assert ru.changed_leaves(old, old) == 0
    assert ru.changed_leaves(old, {**old, "n": 2}) == 1
    assert ru.changed_leaves(old, {**old, "tags": ["x", "y", "z"]}) == 0.5
    assert ru.changed_leaves(old, {**old, "n": 2}, lambda path: path == ("id",)) == 0


def test_system_fields_count_towards_the_size_step():
    assert (ru.read(1024 - 210), ru.read(1024 - 209)) == (1.0, 1.04)


def test_each_further_partition_or_page_is_another_visit():
    assert ru.query(0, 0, partitions=3, pages=2) == pytest.approx(4 * 2.79)
