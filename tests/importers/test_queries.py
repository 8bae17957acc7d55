"""Statements and logs as patterns."""

import csv
import io
import json

import pytest

from harness import BadInput
from tests.importers.support import SAMPLES, imported, written

pytestmark = pytest.mark.usefixtures("no_suggestions")

FORUM = """
CREATE TABLE users (id int PRIMARY KEY, email text NOT NULL UNIQUE, name text, karma int, version int);
CREATE TABLE follows (follower_id int REFERENCES users, followed_id int REFERENCES users,
    PRIMARY KEY (follower_id, followed_id));
CREATE TABLE posts (id int PRIMARY KEY, user_id int NOT NULL REFERENCES users, at timestamp NOT NULL,
    status text NOT NULL, title text NOT NULL, score int NOT NULL, tags text[], deleted_at timestamp);
CREATE TABLE comments (id int PRIMARY KEY, post_id int NOT NULL REFERENCES posts, body text);
"""
POSTS, USER = {"read": "posts"}, {"read": "posts", "by": "user"}
SQL = {
    "SELECT * FROM users WHERE id = $1": {"read": "users"},
    "SELECT name FROM public.users u WHERE lower(u.email) = 'secret@example.com'": {
        "read": "users",
        "by": "email",
        "fields": "name",
    },
    "SELECT * FROM posts WHERE user_id = ? AND status = 'live' ORDER BY at DESC LIMIT 10 OFFSET 20": USER
    | {"where": {"status": "live"}, "order": "-at", "limit": 10, "page": 3},
    "SELECT * FROM posts WHERE user_id = :user AND at < :seen ORDER BY at DESC LIMIT 5": USER
    | {"order": "-at", "limit": 5, "page": "next"},
    "SELECT * FROM posts WHERE user_id = %s AND at > now() - interval '7 days'": USER
    | {"range": {"at": {"last": "7d"}}},
    "SELECT * FROM posts WHERE user_id = $1 AND at BETWEEN '2026-01-01' AND '2026-01-04'": USER
    | {"range": {"at": "3d"}},
    "SELECT TOP 3 id FROM posts WHERE user_id = @u AND score >= 900 AND (status = 'a' OR status = 'b')": USER
    | {"where": {"status": ["a", "b"], "score": {"at_least": 900}}, "limit": 3, "fields": "id"},
    "SELECT * FROM posts WHERE id IN (?, ?, ?)": POSTS | {"by": {"id": {"in": 3}}},
    "SELECT * FROM posts WHERE user_id = $1 AND title LIKE 'secret%'": POSTS
    | {"by": ["user", {"title": "prefix"}]},
    "SELECT * FROM posts WHERE $1 = ANY (tags)": POSTS | {"by": "tags"},
    "SELECT p.title, u.name, c.body FROM posts p JOIN users u ON u.id = p.user_id "
    "LEFT JOIN comments c ON c.post_id = p.id WHERE p.id = $1": POSTS
    | {"fields": ["title", "user.name"], "with": {"comments": {"fields": ["body"]}}},
    "SELECT c.* FROM users, posts, comments c "
    "WHERE users.id = user_id AND posts.id = post_id AND email = $1": {
        "read": "comments",
        "by": "post.user.email",
    },
    "SELECT p.* FROM posts p JOIN follows f ON f.followed_id = p.user_id WHERE f.follower_id = $1 "
    "ORDER BY p.at DESC LIMIT 30": POSTS
    | {"by": "user.follows_by_followed.follower", "order": "-at", "limit": 30},
    "SELECT status, count(*), avg(score) FROM posts WHERE user_id = $1 GROUP BY 1": USER
    | {"group": "status", "totals": {"count": "count", "avg_score": {"avg": "score"}}},
    "INSERT INTO posts (user_id, title) VALUES ($1, 'secret') RETURNING id": {"create": "posts"},
    "INSERT INTO users VALUES ($1, $2) ON CONFLICT DO NOTHING": {"create": "users", "if": "absent"},
    "INSERT INTO users VALUES ($1, $2) ON CONFLICT (email) DO NOTHING": {
        "create": "users",
        "if": {"absent": "email"},
    },
    "INSERT INTO users VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET name = excluded.name": {
        "upsert": "users",
        "set": "name",
    },
    "UPDATE users SET karma = karma - 2 WHERE id = $1": {"update": "users", "set": {"karma": {"add": -2}}},
    "UPDATE users SET name = 'secret', version = $2 WHERE id = $1 AND version = $3": {
        "update": "users",
        "set": ["name", "version"],
        "if": "unchanged",
    },
    "UPDATE posts SET status = 'live' WHERE id = $1 AND status = 'draft'": {
        "update": "posts",
        "set": {"status": "live"},
        "if": {"status": "draft"},
    },
    "SELECT sum((score + 1) * 2) FROM posts WHERE user_id = $1": USER
    | {"totals": {"sum_score": {"sum": "(score + 1) * 2"}}},
    "UPDATE posts SET score = score * 2 WHERE id = $1": {
        "update": "posts",
        "set": {"score": {"formula": "score * 2"}},
    },
    "DELETE FROM comments WHERE post_id = $1": {"delete": "comments", "by": "post", "where": {}},
    "DELETE FROM follows WHERE followed_id = $1 AND follower_id = $2": {"delete": "follows"},
}


def test_sql(tmp_path):
    schema, queries = written(tmp_path, forum_sql=FORUM, queries_sql=";\n".join(SQL))
    found = imported(schema, queries=queries)
    assert not found.omissions
    assert found.patterns == list(SQL.values())
    assert {"live", "draft", "a", "b"} < set(found.entities["posts"]["fields"]["status"]["one_of"])
    assert "secret" not in found.text


def test_what_is_left_out_is_told_with_its_line(tmp_path):
    text = """-- name: visible, rate: 250
        SELECT * FROM posts WHERE user_id = $1 AND deleted_at IS NULL
        SELECT * FROM postings WHERE id = 'secret'
        SELECT * FROM posts WHERE length(title) = 3
        SELECT * FROM posts p JOIN users u ON u.name = p.title
        SELECT id FROM posts
        UNION
        SELECT id FROM users
        SELECT 'secret' FROM WHERE
        UPDATE posts SET id = 2 WHERE id = 1
        BEGIN"""
    schema, queries = written(tmp_path, forum_sql=FORUM, queries_sql=text.replace("BEGIN", ";BEGIN"))
    found = imported(schema, queries=queries)
    assert found.yaml["patterns"] == {"visible": {"rate": 250, **USER}}
    told = {
        2: "deleted_at is null",
        3: "no table `postings`",
        4: "every record",
        5: "foreign key",
        6: "combines",
        9: "cannot be parsed",
        10: "never changes",
    }
    assert len(found.omissions) == len(told) and "secret" not in str(found.omissions)
    assert all(found.omits(f"queries.sql:{line}: ", words) for line, words in told.items()), found.omissions
    queries.write_text("SELECT * FROM postings")
    with pytest.raises(BadInput, match=r"(?s)no table `postings`.*no statement in it can become a pattern"):
        imported(schema, queries=queries)


LOG = [
    ("SELECT *\nFROM users WHERE id = $1", 5_400_000),
    ("COMMIT", 900_000),
    ("select * from users where users.id = $1 /* a | b, c */", 1_800_000),
    ("INSERT INTO posts (title) VALUES ($1 || $2)", 36_000),
]


def separated(header, separator):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows([header, *(("7", calls, text) for text, calls in LOG)])
    return out.getvalue()


ALIGNED = """\
                 query                                  |  calls
--------------------------------------------------------+---------
 SELECT *                                              +| 5400000
 FROM users WHERE id = $1                               |
 COMMIT                                                 |  900000
 select * from users where users.id = $1 /* a | b, c */ | 1800000
 INSERT INTO posts (title) VALUES ($1 || $2)            |   36000
(4 rows)
"""


@pytest.mark.parametrize(
    "log",
    [
        separated(["userid", "calls", "query"], ","),
        separated(["id", "COUNT_STAR", "DIGEST_TEXT"], "\t"),
        "Top queries\n" + separated(["id", "execution_count", "text"], ";").replace("5400000", "5.400.000"),
        json.dumps([{"query": text, "calls": calls} for text, calls in LOG]),
        ALIGNED,
    ],
    ids=["csv", "tabs", "spreadsheet", "json", "psql"],
)
def test_counts_become_rates(log, tmp_path):
    schema, queries = written(tmp_path, forum_sql=FORUM, log_txt=log)
    found = imported(schema, queries=queries, period="2h")
    rates = {name: each["rate"] for name, each in found.yaml["patterns"].items()}
    assert rates == {"get_users": 1000, "add_posts": 5} and not found.omissions


def test_with_no_period_the_rates_keep_their_proportions_and_are_a_guess(tmp_path):
    schema, queries = written(tmp_path, forum_sql=FORUM, log_txt=ALIGNED)
    found = imported(schema, queries=queries)
    assert [each["rate"] for each in found.yaml["patterns"].values()] == [995, 4.98]
    assert "guess: the rates are in proportion" in found.text


def test_cql_and_the_writes_to_copies_are_one_pattern(tmp_path):
    text = """
        SELECT * FROM clinic.visits_by_patient
            WHERE patient_id = 123e4567-e89b-12d3-a456-426614174000 LIMIT 5;
        SELECT status FROM visits_by_doctor WHERE doctor_id = ? AND day = '2026-03-01';
        SELECT email FROM patients WHERE allergies CONTAINS 'secret' ALLOW FILTERING;
        BEGIN BATCH
        INSERT INTO visits_by_patient (patient_id, visit_id) VALUES (?, now());
        INSERT INTO visits_by_doctor (doctor_id, day, visit_id) VALUES (?, ?, now());
        APPLY BATCH;
        UPDATE patients USING TTL 60 SET phones = phones + {'home': 'secret'} WHERE patient_id = ?;"""
    found = imported(SAMPLES / "clinic.cql", queries=written(tmp_path, queries_cql=text)[0])
    assert found.patterns == [
        {"read": "visits", "by": "patient", "order": "-visit_id", "limit": 5},
        {"read": "visits", "by": "doctor", "range": {"visit_id": "day"}, "fields": "status"},
        {"read": "patients", "by": "allergies", "fields": "email"},
        {"create": "visits"},
        {"update": "patients", "set": "phones"},
        {"update": "patient_stats", "set": {"logins": {"add": 1}}},
    ]
    assert (
        found.yaml["patterns"]["add_visits"]["rate"]
        == found.yaml["patterns"]["change_patients_phones"]["rate"]
    )
    assert found.current["patients"]["scan"] is True
    assert found.omits(":10:", "TTL") and len(found.omissions) == 1
