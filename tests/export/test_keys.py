"""A run works under the names and key paths that `export` gives."""

from tests.export.support import FLEET, exported
from tests.plan.agreeing import agreement

LEVELS = """
entities:
  doc: {count: 40, fields: {id: {faker: bothify, text: "??/# ü"}, team: {one_of: [a, b]}, n: {between: 1..9}}}
patterns:
  get: {rate: 1, read: doc, by: [id, team]}
  list: {rate: 1, read: doc, by: team}
  find: {rate: 1, read: doc}
  bump: {rate: 1, update: doc, by: [id, team], set: {n: {add: 1}}}
  drop: {rate: 1, delete: doc, by: [id, team]}
layouts:
  levels: {docs: {of: doc, partition: {hierarchy: [team, id]}}}
  by_id: {docs: {of: doc}}
"""


def test_answers_are_right_with_a_key_named_type_or_an_id_of_text(cosmos_url, tmp_path):
    levels = tmp_path / "levels.yaml"
    levels.write_text(LEVELS, "utf-8")
    assert "paths: ['/team', '/id']" in exported(levels, "levels", "bicep")
    found = agreement(cosmos_url, "studies", FLEET, levels)
    assert found == {"fleet": {"documents": []}, "levels": {"levels": [], "by_id": []}}
