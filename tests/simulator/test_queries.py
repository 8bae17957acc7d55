import random

import pytest
from azure.cosmos import PartitionKey

from tests.simulator.support import cost, load, plain, query, refused

COMPOSITE = {
    "includedPaths": [{"path": "/*"}],
    "excludedPaths": [{"path": "/hidden/?"}],
    "compositeIndexes": [[{"path": "/name", "order": "descending"}, {"path": "/n", "order": "ascending"}]],
}
VALUES = [{}, {"v": None}, {"v": False}, {"v": True}, {"v": 1}, {"v": 2.5}, {"v": "1"}, {"v": "it's"}]


@pytest.fixture(scope="module")
def mixed(client):
    database = client.create_database("mixed")
    things = database.create_container("c", PartitionKey("/pk"), indexing_policy=COMPOSITE)
    load(things, ({"id": str(n), "pk": "p", "n": n, "list": [n], **value} for n, value in enumerate(VALUES)))
    yield things
    client.delete_database(database)


@pytest.mark.parametrize("key", ["p", None])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SELECT VALUE c.n FROM c WHERE c.v = 1.0", [4]),
        ("SELECT VALUE c.n FROM c WHERE c.v = true", [3]),
        ("SELECT VALUE c.n FROM c WHERE c.v = null", [1]),
        ("SELECT VALUE c.n FROM c WHERE c.v != 1", [5]),
        ("SELECT VALUE c.n FROM c WHERE NOT (c.v > 1)", [4]),
        ("SELECT VALUE c.n FROM c WHERE c.v <= 1 OR c.n = 0", [0, 4]),
        ("SELECT VALUE c.n FROM c WHERE c.n = 0 OR c.n = 1 AND c.n = 2", [0]),
        ("SELECT VALUE c.n FROM c WHERE c.v IN ('it\\'s', 2.5)", [5, 7]),
        ("SELECT VALUE c.n FROM c WHERE c.n NOT IN (0, 1, 2, 3, 4, 5)", [6, 7]),
        ("SELECT VALUE c.n FROM c WHERE NOT IS_DEFINED(c.v)", [0]),
        ("SELECT VALUE c.n FROM c WHERE c.list[0] = 3 AND c._ts > 0", [3]),
        ("SELECT VALUE c.n FROM c ORDER BY c.v DESC", [7, 6, 5, 4, 3, 2, 1, 0]),
        # Without the null, because the SDK takes a null that it skips for the end of the rows.
        ("select value t.v from things as t where t.n != 1 order by t.n offset 2 limit 2", [1, 2.5]),
        ('SELECT TOP 2 c["n"], c.v AS w FROM c ORDER BY c.n', [{"n": 0}, {"n": 1, "w": None}]),
        ("SELECT TOP 0 * FROM c", []),
        ("SELECT VALUE COUNT(c.v) FROM c", [7]),
        ("SELECT VALUE COUNT(1) FROM c WHERE c.n < 0", [0]),
        ("SELECT VALUE SUM(c.v) FROM c WHERE c.v >= 0", [3.5]),
    ],
)
def test_the_language(mixed, text, expected, key):
    assert query(mixed, text, key, page=3) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SELECT * FROM c ORDER BY c.name, c.n", "composite index"),
        ("SELECT * FROM c ORDER BY c.hidden", "excluded"),
        ("SELECT * FROM c JOIN t IN c.list", "does not implement"),
        ("SELECT DISTINCT c.n FROM c", "does not implement"),
        ("SELECT c.n FROM c GROUP BY c.n", "does not implement"),
        ("SELECT * FROM c WHERE UPPER(c.v) = 'A'", "does not implement the function UPPER"),
        ("SELECT c.n, COUNT(1) FROM c", "does not implement aggregates"),
        ("SELECT * FROM c WHERE COUNT(1) > 0", "does not implement aggregates"),
        ("SELECT c.value FROM c", "syntax error"),
        ("SELECT * FROM c WHERE", "syntax error"),
        ("SELECT * FROM c WHERE d.n = 1", "could not be resolved"),
        ("SELECT * FROM c WHERE c.n = @missing", "no value for @missing"),
        ("SELECT c.a.x, c.b.x FROM c", "same name"),
    ],
)
def test_a_refusal_says_why(mixed, text, message):
    for key in ("p", None):
        with refused(400, message):
            query(mixed, text, key)


def test_the_gateway_leaves_merging_to_the_client(simulator, mixed):
    ordered = "SELECT TOP 2 * FROM c WHERE c.n > 1 ORDER BY c.n"
    query(mixed, ordered)  # The SDK now has the key ranges.
    assert cost(simulator, lambda: query(mixed, ordered))[0] == 2 + 4  # refused, planned, and each key range
    assert cost(simulator, lambda: query(mixed, ordered, "p"))[0] == 1
    assert cost(simulator, lambda: query(mixed, "SELECT * FROM c WHERE c.n > 1"))[0] == 1
    with refused(400, "disabled"):
        list(mixed.query_items("SELECT * FROM c"))


def test_pages(container):
    load(container, ({"id": str(n), "pk": str(n % 2)} for n in range(250)))

    def sizes(**options):
        return [len(list(page)) for page in container.read_all_items(**options).by_page()]

    assert sizes() == [100, 100, 50]
    assert sizes(max_item_count=125) == [125, 125]
    assert sizes(max_item_count=-1) == [250]
    for n in range(3):
        container.create_item({"id": f"big{n}", "pk": "p", "x": "x" * 1_500_000}, no_response=True)
    assert sizes(max_item_count=-1) == [252, 1]


def test_a_page_can_be_asked_for_again_and_deletes_skip_nothing(container):
    load(container, ({"id": str(n), "pk": "p"} for n in range(6)))
    rows = container.query_items("SELECT VALUE c.id FROM c", partition_key="p", max_item_count=3)
    pages = rows.by_page()
    for id in next(pages):
        container.delete_item(id, "p")
    for _ in range(2):
        assert list(next(rows.by_page(pages.continuation_token))) == ["3", "4", "5"]


FILTERS = {
    "true": lambda item, p: True,
    "c.n = @p": lambda item, p: item["n"] == p,
    "c.hidden = @p AND c.n < 20": lambda item, p: item["hidden"] == p and item["n"] < 20,
    'c["home"]["floor"] IN (@p, 0) AND c.n >= @p': lambda item, p: (
        item["home"]["floor"] in (p, 0) and item["n"] >= p
    ),
    "ARRAY_CONTAINS(c.tags, @p)": lambda item, p: p in item["tags"],
    "EXISTS(SELECT VALUE 1 FROM o IN c.orders WHERE o.id = @p AND "
    "EXISTS(SELECT VALUE 1 FROM l IN o.lines WHERE l.sku = 1))": lambda item, p: any(
        order["id"] == p and {"sku": 1} in order["lines"] for order in item["orders"]
    ),
}


def test_answers_match_plain_python_while_items_change(database):
    """One partition is large enough for the simulator's own indexes, and one is not."""
    rng = random.Random(1)
    things = database.create_container("c", PartitionKey("/pk"), indexing_policy=COMPOSITE)

    def some(make):
        return [make() for _ in range(rng.randrange(4))]

    def item(id):
        return {
            "id": str(id),
            "pk": "large" if id % 8 else "small",
            "n": rng.randrange(40),
            "name": "".join(some(lambda: rng.choice("\0aé🙂"))),
            "hidden": rng.randrange(3),
            "home": {"floor": rng.randrange(3)},
            "tags": some(lambda: rng.randrange(5)),
            "orders": some(
                lambda: {"id": rng.randrange(5), "lines": some(lambda: {"sku": rng.randrange(3)})}
            ),
        }

    stored = {}
    for ids in (range(500), rng.sample(range(600), 200), rng.sample(range(600), 200)):
        written = [item(id) for id in ids]
        load(things, written)
        stored |= {new["id"]: new for new in written}
        for id in rng.sample(sorted(stored), 10):
            things.delete_item(id, stored.pop(id)["pk"])
        for where, holds in FILTERS.items():
            for key in ("large", "small", None):
                p = rng.randrange(3)
                rows = [row for row in stored.values() if key in (None, row["pk"]) and holds(row, p)]
                source = f"FROM c WHERE {where}"
                found = query(things, f"SELECT * {source}", key, p=p)
                assert {row["id"]: plain(row) for row in found} == {row["id"]: row for row in rows}
                assert len(found) == len(rows)
                total = query(things, f"SELECT VALUE SUM(c.n) {source}", key, p=p)
                assert total == [sum(row["n"] for row in rows)]
                rows.sort(key=lambda row: row["n"])
                rows.sort(key=lambda row: row["name"], reverse=True)
                top = query(
                    things, f"SELECT TOP 60 c.name, c.n {source} ORDER BY c.name DESC, c.n", key, 40, p=p
                )
                assert top == [{"name": row["name"], "n": row["n"]} for row in rows[:60]]
