"""Small studies, and the real command on them, for tests that run in a patched process."""

import re
import uuid
from contextlib import closing, contextmanager

from harness.backends.cassandra.client import CassandraClient
from tests.command import harness

# It has a static row, a user type, a counter, a sum, and a create that is longer than a batch on Keyspaces.
BLOG = """
entities:
  blog:
    count: 10
    fields:
      title: sentence
      views: {between: 0..100}
      tips: {sum: posts.tip}
  post:
    refs:
      blog: {as: posts, each: 35}
    fields:
      tip: {between: 0..5}
      text: {text: 20}
patterns:
  show: {rate: 60, read: blog, fields: [title, views, tips]}
  start: {rate: 5, create: blog, with: [posts]}
  retitle: {rate: 5, update: blog, set: [title], consistency: eventual}
  view: {rate: 30, update: blog, set: [{views: {add: 1}}]}
layouts:
  embedded:
    blogs: {of: blog, with: [posts]}
  colocated:
    blogs: {of: blog}
    posts: {of: post, partition: blog.id, in: blogs}
"""
ONE_COPY = "WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
BRIEF = ("--duration", "0.5", "--rate", "40", "--processes", "1")


def run(command, folder, target, *more, study=BLOG, code=0, env=None):
    """Returns what it printed, on one line."""
    (folder / "study.yaml").write_text(study)
    for earlier in ("result.json", "report.html"):
        (folder / earlier).unlink(missing_ok=True)
    arguments = {
        "compare": ("study.yaml", *BRIEF, "--out", "."),
        "load": ("study.yaml", "--processes", "1"),
        "explain": ("study.yaml",),
        "clean": (),
    }
    env = {"XDG_STATE_HOME": str(folder / "state")} | (env or {})
    done = harness(command, *arguments[command], "--target", target, *more, cwd=folder, code=code, env=env)
    return re.sub(r"\s+", " ", done.stdout + done.stderr)


def schema_of(client):
    """Every keyspace, table, view and type."""
    found = set(client.execute("SELECT keyspace_name FROM system_schema.keyspaces"))
    for kind in ("table", "view", "type"):
        found |= set(client.execute(f"SELECT keyspace_name, {kind}_name FROM system_schema.{kind}s"))
    return found


@contextmanager
def leaving_nothing(url):
    """Gives a client that goes straight to the node."""
    with closing(CassandraClient(url)) as client:
        before = schema_of(client)
        yield client
        assert schema_of(client) == before


@contextmanager
def their_keyspace(client):
    """Someone's keyspace, whose table and type have the names that the study gives its own."""
    name = f"Shop_{uuid.uuid4().hex[:8]}"
    client.define(
        f'CREATE KEYSPACE "{name}" {ONE_COPY}',
        f'CREATE TYPE "{name}".post (theirs int)',
        f'CREATE TABLE "{name}".blogs (id int PRIMARY KEY)',
    )
    client.execute(f'INSERT INTO "{name}".blogs (id) VALUES (7)')
    before = schema_of(client)
    yield name
    assert schema_of(client) == before
    assert client.execute(f'SELECT id FROM "{name}".blogs') == [(7,)]
    client.define(f'DROP KEYSPACE "{name}"')


def faultless(result):
    """The layouts that were measured, once it is sure that nothing went wrong with any."""
    for name, layout in result["layouts"].items():
        assert not layout["failure"], name
        assert layout["check"]["cases"] > 0
        assert layout["check"]["mismatches"] == 0, layout["check"]
        assert layout["mix"]["operations"] > 0
        assert layout["mix"]["errors"] == 0, name
    return list(result["layouts"])
