"""A live PostgreSQL, and what its own pg_dump writes."""

import re

import psycopg
import pytest

from harness import BadInput, TargetFailed
from tests.importers import postgres
from tests.importers.support import imported, written

pytestmark = pytest.mark.usefixtures("no_suggestions")

# 500 members. One has 10,000 visits, 400 have 50 each, and 99 have none.
CLUB = """
CREATE TYPE level AS ENUM ('basic', 'gold');
CREATE TABLE member (
    id uuid PRIMARY KEY, email text NOT NULL UNIQUE, level level NOT NULL, team text NOT NULL, photo bytea,
    tags text[] NOT NULL, settings jsonb NOT NULL, home point, "100%" int CHECK ("100%" > 0)
);
INSERT INTO member SELECT md5(n::text)::uuid, 'secret' || n || '@example.com',
    CASE WHEN n % 10 = 0 THEN 'gold' ELSE 'basic' END::level, 'secret' || (n % 4 = 0),
    CASE WHEN n % 5 = 0 THEN repeat('x', 300)::bytea END, '{secret,secrets}', '{"secret": 1}'
FROM generate_series(1, 500) n;
CREATE SCHEMA history;
CREATE TABLE history.visit (
    id serial, day date, member_id uuid NOT NULL REFERENCES member, PRIMARY KEY (id, day)
) PARTITION BY RANGE (day);
CREATE TABLE history.visit_old PARTITION OF history.visit FOR VALUES FROM ('2020-01-01') TO ('2026-01-01');
CREATE TABLE history.visit_new PARTITION OF history.visit DEFAULT;
INSERT INTO history.visit (day, member_id) SELECT '2025-10-10'::date + n % 180,
    md5((CASE WHEN n <= 10000 THEN 500 ELSE n % 400 + 1 END)::text)::uuid FROM generate_series(1, 30000) n;
"""


@pytest.fixture(scope="module")
def server():
    with postgres.running() as server:
        server.run("postgres", "CREATE DATABASE club")
        server.run("club", CLUB)
        yield server


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv("SQL_PASSWORD", postgres.PASSWORD)


def assert_is_the_club(found):
    member = found.entities["member"]
    assert list(found.entities) == ["member", "visit"] and member["production"] == 500
    assert member["fields"]["email"] == "email"
    assert member["fields"]["level"] == {"one_of": {"basic": 90, "gold": 10}}
    assert member["fields"]["team"] == {"one_of": {"team_1": 75, "team_2": 25}}
    assert member["fields"]["photo"] == {"blob": 300, "optional": 0.8}
    assert member["fields"]["tags"]["size"] == 2
    each = found.entities["visit"]["refs"]["member"]["each"]["production"]
    assert (each["p50"], each["p99"], each["max"]) == (50, 50, 10_000)
    assert each["mean"] == pytest.approx(60, rel=0.1)
    assert found.entities["visit"]["fields"]["day"] == {"between": "2025-10-01..2026-05-01"}
    assert member["fields"]["100%"]["optional"] == 0.99 and found.omits("constraint on its values")
    assert "30,000 rows" in found.text and found.omits("member.home", "text")
    assert not re.search(f"secret|{postgres.PASSWORD}", found.text + str(found.omissions))


def test_a_live_database_is_only_read_and_never_whole(server):
    start = len(server.log.read_text())
    assert_is_the_club(imported(server.url("club")))
    sent = re.findall(
        r"LOG:  (?:statement|execute \S+): (.*?)(?=^\d{4}-)", server.log.read_text()[start:], re.S | re.M
    )
    verbs = {each.split()[0].upper() for each in sent}
    assert verbs <= {
        "SELECT",
        "SET",
        "SHOW",
        "BEGIN",
        "COMMIT",
        "ROLLBACK",
        "DECLARE",
        "FETCH",
        "CLOSE",
        "SAVEPOINT",
        "RELEASE",
        "DEALLOCATE",
    }
    assert any("default_transaction_read_only = on" in each for each in sent)
    of_rows = [each for each in sent if "FROM history.visit" in each and "count(*)" not in each]
    assert of_rows and all("LIMIT" in each for each in of_rows)


@pytest.mark.parametrize("options", [(), ("--rows-per-insert=1000", "--clean")])
def test_its_dump_gives_the_same(server, options, tmp_path):
    assert_is_the_club(imported(*written(tmp_path, club_sql=server.dump("club", *options))))


def test_a_table_that_cannot_be_read_in_time_costs_only_its_figures(server):
    server.run("postgres", "CREATE TABLE busy AS SELECT 1 AS id; CREATE TABLE calm AS SELECT 1 AS id")
    with psycopg.connect(server.url("postgres"), password=postgres.PASSWORD) as other:
        other.execute("LOCK TABLE busy IN ACCESS EXCLUSIVE MODE")
        found = imported(server.url("postgres") + "?timeout=2&schema=public")
    assert found.omits("busy", "not measured", "QueryCanceled")
    assert "production: 100_000  # guess" in found.text and "production: 1  # measured" in found.text


def test_refusals(server, monkeypatch):
    with pytest.raises(BadInput, match="holds a password") as refusal:
        imported(server.url("club").replace("@", ":secret@"))
    assert "secret" not in str(refusal.value)
    with pytest.raises(TargetFailed, match='database "clubs" does not exist'):
        imported(server.url("clubs"))
    with pytest.raises(TargetFailed, match="does not support SSL"):
        imported(server.url("club") + "?tls=true")
    monkeypatch.setenv("SQL_PASSWORD", "wrong")
    with pytest.raises(BadInput, match=r"refused the login.*SQL_PASSWORD"):
        imported(server.url("club"))
