import pytest

from harness.check import audit
from harness.data import Dataset
from tests.data.studies import FORUM, bundled, study


class Stored:
    settle_s = 0.0

    def __init__(self, study, layout):
        dataset = Dataset(study, 1)
        self.collections = list(study.layouts[layout].collections.values())
        self.rows = {c.name: dataset.rows(c, 0, dataset.count(c.entity)) for c in self.collections}

    def scan(self, collection):
        return iter(self.rows[collection.name])


@pytest.fixture
def forum():
    return Stored(study(FORUM), "copied")


def test_a_layout_that_agrees_with_itself_has_no_drift(forum):
    forum.rows["counters"] = [row for row in forum.rows["counters"] if row["posted"]]
    result = audit(forum)
    assert result.cases > 1000
    assert (result.mismatches, result.examples) == (0, [])


def test_a_stale_copy_is_drift(forum):
    forum.rows["posts"][0]["user_karma"] = -1
    result = audit(forum)
    assert result.mismatches == 1
    assert "karma" in result.examples[0].found
    assert forum.rows["posts"][0]["user_id"] in result.examples[0].given


@pytest.mark.parametrize("aggregate", ["posted", "spent"])
def test_an_aggregate_that_its_children_do_not_bear_out_is_drift(forum, aggregate):
    forum.rows["users"][0][aggregate] += 1
    if aggregate == "posted":
        forum.rows["counters"][0][aggregate] += 1
    (example,) = audit(forum).examples
    assert aggregate in example.expected


def test_a_row_that_one_collection_lacks_or_repeats_is_drift(forum):
    forum.rows["posts_by_id"][0] = forum.rows["posts_by_id"][1]
    found = {(example.place, example.found) for example in audit(forum).examples}
    assert found == {("posts_by_id", "0 rows"), ("posts_by_id", "2 rows")}


def test_a_capped_list_that_lacks_one_of_the_first_is_drift(forum):
    next(row for row in forum.rows["users"] if row["posts"])["posts"].pop()
    assert [example.place for example in audit(forum).examples] == ["users.posts"]


def test_a_large_layout_is_sampled():
    orders = Stored(bundled("orders"), "newest_embedded")
    whole, sample = audit(orders), audit(orders, records=400)
    assert whole.mismatches == sample.mismatches == 0
    assert whole.cases / 30 < sample.cases < whole.cases / 5
    for row in orders.rows["orders"]:
        row["status"] = "lost"
    assert audit(orders, records=400).mismatches > 50


ORPHANS = """
entities:
  team: {count: 4, fields: {name: word}}
  site: {count: 3, fields: {heads: {count: players}}}
  player: {count: 40, refs: {team: {optional: 0.5}, site: {}}, fields: {name: name}}
patterns: {get: {rate: 1, read: player}}
layouts:
  only:
    teams: {of: team, with: players}
    sites: {of: site, fields: [heads]}
    players: {of: player}
"""


def test_a_record_is_missing_from_a_nest_only_if_it_has_a_parent():
    stored = Stored(study(ORPHANS), "only")
    assert any(row["team_id"] is None for row in stored.rows["players"])
    assert audit(stored).examples == []
    stored.rows["teams"][0]["players"].pop()
    assert [(each.place, each.found) for each in audit(stored).examples] == [("teams.players", "0 rows")]
