"""Which writes get a condition and a recheck for the sake of their copies."""

import pytest

import harness
from harness.backends.registry import backend_named
from harness.plan.planner import plan_layout
from harness.study import StudySource, load_study

STUDY = """
entities:
  author: {count: 5, fields: {topics: {set: word, size: 1..3}}}
  post:
    refs: {author: {each: 4}}
    fields:
      title: word
      state: {one_of: [open, closed]}
      votes: {between: 0..0}
      score: {formula: votes * 2}
      tags: {set: word, size: 1..3}
patterns: {PATTERNS}
layouts:
  only:
    authors: {of: author}
    posts: {of: post, scan: true}
    copies: {of: post, COPIES}
"""
PATTERNS = {
    "close": "{rate: 1, update: post, set: {state: closed}}",
    "untitle": "{rate: 1, update: post, set: {title: none}}",
    "retitle": "{rate: 1, update: post, set: title}",
    "retag": "{rate: 1, update: post, set: tags}",
    "retopic": "{rate: 1, update: author, set: topics}",
    "vote": "{rate: 1, update: post, set: {votes: {add: 1}}}",
    "boost": "{rate: 1, update: post, set: {votes: {formula: votes + 7}}}",
    "remove": "{rate: 1, delete: post}",
    "hasty_retag": "{rate: 1, update: post, set: tags, consistency: eventual}",
    "cheer": "{rate: 500, update: post, set: {votes: {add: 1}}}",
}


def study(copies, patterns):
    chosen = ", ".join(f"{name}: {PATTERNS[name]}" for name in patterns.split())
    return STUDY.replace("PATTERNS", chosen).replace("COPIES", copies)


def plans(kind, copies, patterns):
    loaded = load_study(StudySource(name="posts", file="posts.yaml", text=study(copies, patterns)))
    return plan_layout(loaded, loaded.layouts["only"], backend_named(kind).rules()).plans


@pytest.mark.parametrize(
    ("kind", "copies", "patterns", "gated"),
    [
        ("cassandra", "partition: tags", "retitle", ""),
        ("cassandra", "partition: tags", "retitle retag", "retitle retag"),
        ("cassandra", "partition: [tags, state]", "close", ""),
        ("cassandra", "partition: [tags, state]", "close untitle", "close untitle"),
        ("cassandra", "partition: author.topics", "retitle retopic", "retopic"),
        ("cassandra", "partition: tags, fields: [votes], increments: column", "vote", "vote"),
        ("cassandra", "partition: tags, fields: [votes], increments: column", "cheer", "cheer"),
        ("cassandra", "partition: tags, order: votes", "cheer", "cheer"),
        ("cassandra", "partition: tags, fields: [score]", "cheer", "cheer"),
        ("cassandra", "partition: tags, fields: [score]", "vote retag", "vote retag"),
        ("cassandra", "partition: tags, fields: [votes]", "cheer", ""),
        ("cosmos", "partition: tags, fields: [votes]", "vote", ""),
        ("cosmos", "partition: tags, upkeep: deferred", "retag", ""),
    ],
)
def test_a_condition_is_paid_for_only_where_rivals_meet_at_it(kind, copies, patterns, gated):
    found = plans(kind, copies, patterns)
    assert [name for name, plan in found.items() if plan.gate] == gated.split()


@pytest.mark.parametrize(
    ("kind", "copies", "patterns", "rechecked"),
    [
        ("cassandra", "partition: tags", "retitle", ""),
        ("cassandra", "partition: tags", "retitle retag remove", "retitle retag"),
        ("cosmos", "partition: tags", "retitle retag remove", "retitle retag"),
        ("cosmos", "partition: tags, upkeep: deferred", "retag", ""),
        ("cosmos", "partition: tags, races: unsafe", "retag", ""),
        # Increments come to the same in any order, until a formula stores its result among them.
        ("cosmos", "partition: author, fields: [votes]", "vote", ""),
        ("cosmos", "partition: author, fields: [votes]", "vote boost", "vote boost"),
        ("cosmos", "partition: author, fields: [title]", "vote boost", ""),
        # One batch takes the record and its copy.
        ("cosmos", "partition: id, in: posts, fields: [votes]", "vote boost", ""),
    ],
)
def test_a_recheck_is_paid_for_only_where_a_late_write_could_undo_an_update(
    kind, copies, patterns, rechecked
):
    found = plans(kind, copies, patterns)
    assert [name for name, plan in found.items() if plan.rechecks] == rechecked.split()


@pytest.mark.parametrize(("rival", "level"), [("retag", "LOCAL_QUORUM"), ("hasty_retag", "LOCAL_SERIAL")])
def test_a_recheck_sees_the_write_of_any_rival(rival, level):
    [recheck] = plans("cassandra", "partition: tags", f"retitle {rival}")["retitle"].rechecks.values()
    assert recheck.read.lead.latest == level


@pytest.mark.parametrize(("others", "key"), [("", ["tags_member", "id"]), ("retag", ["id"])])
def test_the_counters_of_fanned_rows_lie_beside_them_unless_those_move(others, key):
    [write] = plans("cassandra", "partition: tags, fields: [votes]", f"cheer {others}")["cheer"].writes[-1:]
    assert write.collection.counters == ("votes",) and [part.name for part in write.key] == key


def test_no_increment_is_sent_to_rows_that_a_rival_stores_anew():
    def upkeep(patterns):
        writes = plans("cosmos", "partition: tags, fields: [votes]", patterns)["vote"].writes
        return [type(write).__name__ for write in writes if write.collection.fan]

    assert (upkeep("vote"), upkeep("vote retag")) == (["UpdateStep"], ["InsertStep"])


@pytest.mark.parametrize(
    ("options", "pattern", "kinds"),
    [
        ("", "vote", set()),
        (", upkeep: deferred", "vote", set()),  # Increments of counters come to the same in any order.
        (", upkeep: deferred, increments: column", "vote", {"stale_copies"}),
        ("", "cheer", set()),
        (", increments: column", "cheer", set()),
        (", increments: column, races: unsafe", "cheer", {"stale_copies", "lost_updates"}),
    ],
)
def test_the_verdict_names_what_a_race_can_still_do(options, pattern, kinds, tmp_path):
    (file := tmp_path / "posts.yaml").write_text(study(f"partition: tags, fields: [votes]{options}", pattern))
    warnings = harness.explain(file, target="cassandra").warnings
    assert {each.kind for each in warnings} & {"stale_copies", "lost_updates"} == kinds


@pytest.mark.parametrize(("others", "warned"), [("", False), (", write: {rate: 1, create: post}", True)])
def test_an_increment_can_miss_a_copy_only_if_that_is_being_created(others, warned, tmp_path):
    (file := tmp_path / "posts.yaml").write_text(f"""
entities:
  author: {{count: 5, fields: {{fans: {{between: 0..9}}}}}}
  post: {{refs: {{author: {{each: 4}}}}, fields: {{title: word}}}}
patterns: {{follow: {{rate: 1, update: author, set: {{fans: {{add: 1}}}}}}{others}}}
layouts:
  only:
    authors: {{of: author}}
    posts: {{of: post, partition: author, fields: ["*", author.fans]}}
""")
    assert any(each.kind == "stale_copies" for each in harness.explain(file).warnings) == warned


@pytest.mark.parametrize(
    ("others", "warned"), [("", False), (", vote: {rate: 1, update: post, set: {votes: {add: 1}}}", True)]
)
def test_a_recheck_does_not_order_a_new_value_and_an_increment_in_a_plain_copy(others, warned, tmp_path):
    (file := tmp_path / "posts.yaml").write_text(f"""
entities:
  post: {{count: 9, fields: {{votes: {{between: 0..9}}, tags: {{set: {{one_of: [a, b, c]}}, size: 1..2}}}}}}
patterns: {{reset: {{rate: 1, update: post, set: [votes, tags]}}{others}}}
layouts:
  only:
    posts: {{of: post}}
    scores: {{of: post, fields: [votes]}}
    by_tag: {{of: post, partition: tags}}
""")
    assert any(each.kind == "stale_copies" for each in harness.explain(file).warnings) == warned
