"""Schemas and dumps, as each database writes them."""

import gzip
import sqlite3
from contextlib import closing

import pytest

from harness.errors import BadInput
from harness.importers import scripts
from harness.importers.sql.connecting import parse_url
from tests.importers.support import SAMPLES, imported, written

pytestmark = pytest.mark.usefixtures("no_suggestions")


def assert_is_the_shop(found):
    """All four samples hold the same four tables, and the same eighteen rows."""
    customer, order, product, line = (found.entities[n] for n in ("customer", "order", "product", "line"))
    assert len(found.entities) == 4
    assert (customer["production"], customer["unique"], product["production"]) == (4, [["email"]], 3)
    assert customer["fields"]["note"]["optional"] == 0.75
    # The customers have 3, 1, 1 and 0 orders.
    assert order["refs"]["customer"]["each"] == {"min": 0, "p50": 1, "p99": 3, "max": 3, "mean": 1.25}
    assert order["fields"]["status"] == {"one_of": ["new", "paid"]}
    assert order["fields"]["placed"] == {"between": "2026-01-05T00:00:00..2026-01-10T00:00:00"}
    assert found.study.entities["product"].fields["price"].type.name == "decimal"
    assert line["key"] == ["order", "product"]
    assert line["refs"]["order"]["each"] == {"min": 1, "p50": 1, "p99": 2, "max": 2, "mean": 1.2}
    assert "# Many-to-many: order and product." in found.text
    assert found.current["order"]["index"] == ["customer", "placed"]
    assert found.omits("trigger", "touched") and found.omits("view", "paid")
    assert not found.omits("cannot be parsed") and not found.omits("left out")
    assert "secret" not in found.text + str(found.omissions)


@pytest.mark.parametrize("dialect", ["postgres", "mysql", "sqlserver", "sqlite"])
def test_each_dialect(dialect):
    assert_is_the_shop(imported(SAMPLES / f"{dialect}.sql"))


@pytest.mark.parametrize("dialect", ["postgres", "mysql", "sqlserver"])
def test_a_statement_may_lie_across_two_reads(dialect, monkeypatch):
    whole = imported(SAMPLES / f"{dialect}.sql")
    monkeypatch.setattr(scripts, "_CHUNK", 7)
    monkeypatch.setattr(scripts, "_LOOKAHEAD", 100)
    assert imported(SAMPLES / f"{dialect}.sql") == whole


def test_a_sqlite_file_is_read_and_left_alone(tmp_path):
    file = tmp_path / "a shop?.db"
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript((SAMPLES / "sqlite.sql").read_text())
    before = file.read_bytes()
    assert_is_the_shop(imported(file))
    assert file.read_bytes() == before and list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-8-sig"])
def test_as_windows_saves_it_and_compressed(encoding, tmp_path):
    text = (SAMPLES / "sqlserver.sql").read_text().replace("\n", "\r\n")
    (tmp_path / "shop.sql.gz").write_bytes(gzip.compress(text.encode(encoding)))
    assert_is_the_shop(imported(tmp_path / "shop.sql.gz"))


def test_migrations_are_applied_in_order(tmp_path):
    written(
        tmp_path,
        V9_sql="""
            CREATE TABLE people (id serial PRIMARY KEY, mail text, fax text);
            CREATE TABLE draft (id int PRIMARY KEY);
            CREATE TABLE post (id serial PRIMARY KEY, writer int REFERENCES people, slug text UNIQUE);""",
        V10_sql="""
            ALTER TABLE people RENAME TO author;
            ALTER TABLE author RENAME COLUMN mail TO email;
            ALTER TABLE author DROP COLUMN fax, ALTER COLUMN email SET NOT NULL, ADD born date NOT NULL;
            ALTER TABLE post DROP CONSTRAINT post_slug_key, ALTER COLUMN writer SET NOT NULL;
            ALTER TABLE post ALTER COLUMN id TYPE bigint;
            DROP TABLE IF EXISTS draft CASCADE;""",
    )
    found = imported(tmp_path)
    assert list(found.entities) == ["author", "post"] and not found.omissions
    assert list(found.entities["author"]["fields"]) == ["id", "email", "born"]
    assert found.entities["author"]["fields"]["email"] == "email"
    post = found.study.entities["post"]
    assert post.unique == (("id",),) and post.fields["id"].type.name == "bigint"
    assert post.owner.target.name == "author"


def test_no_key_a_circle_and_awkward_names(tmp_path):
    schema = """
        CREATE TABLE "select" ("from" int PRIMARY KEY, "Boss Id" int, "no" text, "a.b: #c" text,
            _x int, "X" int);
        CREATE TABLE "null" (id int PRIMARY KEY, "select_id" int NOT NULL REFERENCES "select");
        ALTER TABLE "select" ADD FOREIGN KEY ("Boss Id") REFERENCES "null";
        CREATE TABLE log (at timestamp, line text);
        CREATE TABLE sales.größe (id int PRIMARY KEY);
        CREATE TABLE stock.größe (id int PRIMARY KEY, other int REFERENCES sales.größe);"""
    found = imported(*written(tmp_path, odd_sql=schema))
    entities = found.study.entities
    assert list(entities) == ["select", "null", "log", "sales_größe", "stock_größe"]
    assert list(entities["select"].fields) == ["from", "Boss Id", "no", "a_b: #c", "x", "X_2"]
    assert list(entities["null"].refs) == ["select"] and found.omits("odd.sql:2", "select.Boss Id", "circle")
    assert entities["log"].identity == ("row_id",) and "guess: the table has no key" in found.text
    assert entities["stock_größe"].refs["other"].target.name == "sales_größe"


def test_what_cannot_be_parsed_is_named_and_the_rest_is_kept(tmp_path):
    schema = """CREATE TABLE a (id int PRIMARY KEY, b_id int REFERENCES missing (id));
        CREATE TABLE broken (id int PRIMARY KEY;
        CREAT TABLE typo (id int);
        'secret' and more;
        INSERT INTO a VALUES (1, 2), ('secret');
        INSERT INTO nowhere VALUES ('secret');
        CREATE TABLE z (id int PRIMARY KEY, CONSTRAINT half FOREIGN KEY);"""
    found = imported(*written(tmp_path, bad_sql=schema))
    assert list(found.entities) == ["a", "z"] and found.entities["a"]["production"] == 1
    for words in [
        (":1:", "missing", "plain field"),
        (":2:", "broken", "cannot be parsed"),
        (":3:", "typo", "cannot be parsed"),
        (":4:", "cannot be parsed"),
        (":5:", "does not fit"),
        (":6:", "nowhere"),
        (":7:", "half"),
    ]:
        assert found.omits(*words), found.omissions
    assert "secret" not in str(found.omissions)


def test_references_that_only_the_names_show_are_guesses(tmp_path):
    schema = """CREATE TABLE categories (id int PRIMARY KEY);
        CREATE TABLE items (id int PRIMARY KEY, main_category_id int, category_id text, paid int);"""
    found = imported(*written(tmp_path, loose_sql=schema))
    assert list(found.entities["items"]["refs"]) == ["main_category"]
    assert "guess: the ref, by its name" in found.text


def test_a_column_of_few_values_keeps_their_size(tmp_path):
    rows = ", ".join(f"({n}, '{'s' * 19}', '{'s' * 2000}')" for n in range(30))
    schema = f"CREATE TABLE t (id int PRIMARY KEY, note text, terms text); INSERT INTO t VALUES {rows};"
    fields = imported(*written(tmp_path, notes_sql=schema)).entities["t"]["fields"]
    assert fields["note"] == {"one_of": ["note_1".ljust(19, "_")]}
    assert fields["terms"] == {"text": 2000, "distinct": 1}


@pytest.mark.parametrize("place", ["db.invalid/shop", "127.0.0.1/shop?tls=true", "127.0.0.1/shop?ca=ca.pem"])
def test_sql_server_is_refused_where_its_certificate_would_have_to_be_verified(place):
    with pytest.raises(BadInput, match=r"cannot verify a certificate.*tls=unverified"):
        parse_url(f"sqlserver://{place}")
