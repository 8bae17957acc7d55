"""The formula against published charges. In that table, `model_terms` is derived by our own term rule."""

from functools import partial
from statistics import median
from urllib.parse import urlsplit

import pytest

from harness.backends.cosmos import request_units as ru
from harness.backends.cosmos import unbacked
from harness.backends.cosmos.fitting import MeasuredCharge, fit
from tests.simulator.support import PUBLISHED

LIVE = [row for row in PUBLISHED.values() if row["origin"] == "service"]
# A row of quality C has an input that its source does not give.
POINTS = [row for row in PUBLISHED.values() if row["operation"] != "query" and row["quality"] != "C"]
QUERIES = [row for row in PUBLISHED.values() if row["operation"] == "query"]
# The others multiply Microsoft's table, or come from its worked example.
FITTED = [
    *("index_term", "visit", "unfiltered_visit", "count_visit", "predicate", "loaded_item", "loaded_kb"),
    *("returned_kb", "filtered_item", "sorted_item", "sorted_predicate", "counted_item"),
]


def modelled(row, formula=ru.PUBLISHED):
    size = float(row["item_bytes"] or 0) - (0 if row["size_basis"] == "user" else ru.SYSTEM_BYTES)
    strong = row["consistency"] == "strong"
    match row["operation"]:
        case "read":
            return formula.read(size, strong=strong)
        case "create" | "delete":
            return formula.write(size, int(row["model_terms"]))
        case "replace" | "upsert":
            return formula.replace(size, size, int(row["changed_terms"]))
        case "patch":
            return formula.patch(size, size, float(row["changed_terms"]), 1)
    return formula.query(
        int(row["items_returned"]),
        size,
        loaded=int(row["items_scanned"]),
        predicates=int(row["filter_terms"]),
        ordered=bool(row["sorted"]),
        counted=int(row["items_counted"]) if row["items_counted"] else None,
        partitions=int(row["partitions"] or 1),
        strong=strong,
    )


def error(row, formula=ru.PUBLISHED):
    return abs(modelled(row, formula) / float(row["ru"]) - 1)


def source(row):
    """A repository, a site, or a publication with no address."""
    url = urlsplit(row["source_url"].split()[0])
    return "/".join(url.path.split("/")[1:3]) if url.netloc == "github.com" else url.netloc or url.path


def fitted_to(rows):
    """From zero, so that a constant which only the other rows show is not smuggled in by its default."""
    charges = [
        MeasuredCharge(partial(modelled, row), float(row["ru"])) for row in rows if row["fitted"] == "yes"
    ]
    return ru.PUBLISHED.model_copy(update=fit(charges, dict.fromkeys(FITTED, 0)))


def test_with_each_source_left_out_in_turn_the_median_error_is_under_10_percent():
    sources = {source(row) for row in LIVE}
    formulas = {name: fitted_to([row for row in LIVE if source(row) != name]) for name in sources}
    errors = {row["id"]: error(row, formulas[source(row)]) for row in LIVE}
    assert len(sources) > 10 and len(errors) > 100
    groups = {
        "all": LIVE,
        "point operations": [row for row in LIVE if row["operation"] != "query"],
        "queries": QUERIES,
        "known inputs": [row for row in LIVE if row["quality"] != "C"],
    }
    for name, rows in groups.items():
        own = {row["id"]: errors[row["id"]] for row in rows}
        worst, middle = max(own, key=own.get), median(own.values())
        print(f"{name}: {len(own)} rows, median {middle:.1%}, worst {own[worst]:.0%} ({worst})")
        assert middle < 0.10


def test_the_default_constants_are_close_to_the_best_fit():
    best = fitted_to(LIVE)
    print({name: round(getattr(best, name), 6) for name in FITTED})
    assert max(abs(modelled(row) / modelled(row, best) - 1) for row in LIVE) < 0.10


@pytest.mark.parametrize("name", ["zch-03", "zch-04", "zch-05", "dp420-optimize-02", "joakim-02"])
def test_a_sorted_query_is_within_5_percent(name):
    assert PUBLISHED[name]["sorted"] and error(PUBLISHED[name]) < 0.05


@pytest.mark.parametrize("name", ["joakim-02", "joakim-03", "joakim-04"])
def test_the_range_of_sorting_holds_with_and_without_a_composite_index(name):
    row, (least, most) = PUBLISHED[name], unbacked.term_ranges(ru.PUBLISHED)[unbacked.FILTERED_SORT]
    unsorted = modelled(row | {"sorted": ""})
    assert least <= (float(row["ru"]) - unsorted) / (modelled(row) - unsorted) <= most


def test_a_count_grows_with_what_it_counts():
    assert all(error(PUBLISHED[name]) < 0.01 for name in ("lobel-08", "lobel-09", "joakim-01"))
    assert ru.query(0, 0, counted=1_000_000) > 7 * ru.query(0, 0, counted=10)


@pytest.mark.parametrize(
    ("term", "names"),
    [
        (unbacked.PATCH, ["simplechat-01", "simplechat-02", "simplechat-04", "simplechat-06"]),
        (unbacked.LONG_APPEND, ["simplechat-03", "simplechat-05"]),
        (unbacked.LARGE_RANGES, ["msblog-02", "msblog-03"]),
    ],
)
def test_a_range_holds_the_published_charges_that_hint_at_it(term, names):
    least, most = unbacked.term_ranges(ru.PUBLISHED)[term]
    for row in map(PUBLISHED.get, names):
        assert least <= round(float(row["ru"]) / modelled(row), 2) <= most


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
