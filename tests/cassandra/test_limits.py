"""The limits of Amazon Keyspaces and of Cosmos DB's Cassandra API, as `explain` reports them."""

import pytest

from tests.cassandra.runs import run

KEYSPACES = "cassandra://cassandra.us-east-1.amazonaws.com"
COSMOS = "cassandra://shop.cassandra.cosmos.azure.com"


def study(fields, collection, production=1000):
    return f"""
entities:
  note: {{count: 10, production: {production}, fields: {{{fields}}}}}
patterns:
  add: {{rate: 1, create: note}}
layouts:
  only:
    notes: {{of: note, {collection}}}
"""


def columns(count):
    return ", ".join(f"c{number}: {{between: 0..9}}" for number in range(count))


@pytest.mark.parametrize(
    ("target", "most", "make", "words"),
    [
        (
            KEYSPACES,
            2048,
            lambda n: study(f"k: {{text: {n}}}", "partition: k"),
            "2,049 bytes, which is over 2,048",
        ),
        # The id, of 16 bytes, is added to the clustering key.
        (
            KEYSPACES,
            834,
            lambda n: study(f"p: word, k: {{text: {n}}}", "partition: p, order: k"),
            "851 bytes, which is over 850",
        ),
        (COSMOS, 2, lambda n: study(f"t: {{text: {n * 1000}KB}}", "partition: id"), "which is over 2 MB"),
        (
            COSMOS,
            2,
            lambda n: (
                study("t: {text: 1KB}", "partition: {constant: all}", n * 9_000_000)
                + "\ndeployment: {max_partition: 100GB}\n"
            ),
            "which is over 20 GB",
        ),
    ],
)
def test_a_limit_disqualifies_only_past_it_and_only_on_its_service(tmp_path, target, most, make, words):
    assert "disqualified" not in run("explain", tmp_path, target, study=make(most))
    said = run("explain", tmp_path, target, study=make(most + 1))
    assert words in said
    assert "disqualified" in said
    elsewhere = run("explain", tmp_path, "cassandra", study=make(most + 1))
    assert words in elsewhere
    assert "disqualified" not in elsewhere


@pytest.mark.parametrize(("most", "collection"), [(225, "partition: id"), (166, "ttl: 30d")])
def test_a_row_that_keyspaces_cannot_write_at_once(tmp_path, most, collection):
    assert "No layout breaks a limit" in run(
        "explain", tmp_path, KEYSPACES, study=study(columns(most), collection)
    )
    wide = study(columns(most + 1), collection)
    assert f"writes at most {most} at once" in run("explain", tmp_path, KEYSPACES, study=wide, code=2)
    said = run("explain", tmp_path, "cassandra", study=wide)
    assert f"on Amazon Keyspaces: A write to `notes` is {most + 1} " in said
