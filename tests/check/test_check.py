import subprocess
import sys
from dataclasses import replace
from itertools import count

import pytest

from harness.check import check, store
from harness.data import Dataset, Workload
from harness.errors import RequestFailed, TargetFailed
from tests.check.memory import Memory
from tests.command import CASES
from tests.data.studies import FORUM, bundled, of_entities, study

forum = study(FORUM)


def checked(kind, study=forum, cases=150):
    dataset = Dataset(study, 1)
    return check(dataset, Workload(dataset), {"it": kind(dataset)}, lambda *_: None, cases)["it"]


def answering(pattern, spoil):
    class Spoilt(Memory):
        def answer(self, operation):
            rows = super().answer(operation)
            return spoil(rows) if operation.pattern == pattern else rows

    return Spoilt


def storing(name, spoil):
    class Spoilt(Memory):
        def scan(self, collection):
            rows = list(super().scan(collection))
            return iter(spoil(rows) if collection.name == name else rows)

    return Spoilt


def test_the_check_shares_no_code_with_the_planner():
    script = "import sys, harness.check; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "harness.check.reference" in modules
    assert not [name for name in modules if name.startswith(("harness.plan", "harness.backends"))]


@pytest.mark.parametrize("name", ["forum", "customers", "hotels", "orders", "catalog", "profiles"])
def test_honest_layouts_pass_and_the_rounds_can_be_replayed(name):
    dataset = Dataset(forum if name == "forum" else bundled(name, 0.25), 1)
    workload, follower, steps = Workload(dataset), Workload(dataset), []
    subjects = {name: Memory(dataset, layout) for name, layout in dataset.study.layouts.items()}
    results = check(dataset, workload, subjects, lambda *step: steps.append(step), cases=100)
    for result in results.values():
        assert (result.mismatches, result.examples) == (0, [])
        assert 70 < result.cases < 200
    for counts in result.rounds:
        follower.next_round(counts, slice(0))
    counts = dict.fromkeys(dataset.study.patterns, 1)
    assert follower.next_round(counts) == workload.next_round(counts)
    assert steps[-1][0] == steps[-1][1]


def test_one_record_is_enough():
    tiny = of_entities({"a": "count: 1"}, {"get": "read: a", "drop": "delete: a"})
    result = checked(Memory, tiny, cases=20)
    assert (result.mismatches, result.rounds) == (0, [{"get": 5}, {"drop": 1}])


def each(**changes):
    return lambda rows: [row | {name: f(row.get(name)) for name, f in changes.items()} for row in rows]


@pytest.mark.parametrize(
    ("pattern", "spoil"),
    [
        ("login", lambda rows: []),
        ("login", lambda rows: rows * 2),
        ("login", each(karma=lambda karma: karma + 1)),
        ("login", each(nick=lambda nick: None)),
        ("feed", lambda rows: rows[::-1]),
        ("dearest", lambda rows: rows[:1] * len(rows)),
        ("week", lambda rows: rows[:1] * len(rows)),
        ("profile", each(spent=lambda spent: spent + 0.00001)),
        ("profile", each(posts=lambda posts: posts and posts[::-1])),
        ("profile", each(posts=lambda posts: posts and each(tags=lambda tags: None)(posts))),
        ("profile", each(badge=lambda badge: badge and [badge])),
    ],
)
def test_a_wrong_answer_is_caught(pattern, spoil):
    result = checked(answering(pattern, spoil), cases=100)
    assert result.mismatches
    assert {example.place for example in result.examples} == {pattern}


def with_ghost(rows):
    return [*rows, rows[0] | {"name": "no such tag"}]


@pytest.mark.parametrize(
    ("collection", "spoil", "expected", "found"),
    [
        ("tags", lambda rows: rows[1:], "1 row", "0 rows"),
        ("tags", lambda rows: rows + rows[:1], "1 row", "2 rows"),
        ("tags", lambda rows: rows[1:] + rows[1:2], "1 row", "0 rows"),
        ("tags", with_ghost, "no row", "no such tag"),
        ("posts", each(user_karma=lambda karma: -1), "user_karma", "-1"),
        ("users", each(posts=lambda posts: posts and posts[:1]), "2 of post", "1 of post"),
        ("counters", lambda rows: [row for row in rows if row["posted"] != 1], "1 row", "0 rows"),
    ],
)
def test_a_wrong_stored_row_is_named(collection, spoil, expected, found):
    result = checked(storing(collection, spoil), cases=0)
    assert result.mismatches == 1
    assert result.examples[0].place == collection
    assert expected in result.examples[0].expected
    assert found in result.examples[0].found


def test_a_row_in_the_wrong_bucket_is_caught():
    bucket = forum.layouts["copied"].collections["posts"].partition[-1].name
    result = checked(storing("posts", each(**{bucket: lambda number: number + 1})), cases=0)
    assert bucket in result.examples[0].found


@pytest.mark.parametrize(
    ("collection", "spoil"),
    [
        ("counters", lambda rows: [row for row in rows if row["posted"]]),
        ("users", each(posts=lambda posts: (posts or [])[::-1], spent=lambda spent: spent + 1e-9)),
    ],
)
def test_what_a_database_may_store_as_it_likes_passes(collection, spoil):
    assert checked(storing(collection, spoil), cases=0).mismatches == 0


@pytest.mark.parametrize("pattern", [name for name, p in forum.patterns.items() if p.kind != "read"])
def test_a_lost_write_is_caught(pattern):
    class Forgetful(Memory):
        def write(self, operation):
            if operation.pattern != pattern:
                super().write(operation)

    alone = replace(forum, patterns={pattern: forum.patterns[pattern]})
    assert checked(Forgetful, alone, cases=20).mismatches


def test_reads_are_aimed_at_what_was_just_written():
    class Stale(Memory):
        """Stores every write, but answers as if there had been none."""

        def __init__(self, dataset):
            super().__init__(dataset)
            self.answer = Memory(dataset).answer

    result = checked(Stale, bundled("customers"), cases=40)
    assert result.mismatches >= 8
    assert {example.place for example in result.examples} == {"get_customer"}


def failing(kind):
    def fail(rows):
        raise RequestFailed(kind, "it broke")

    return answering("login", fail)


def test_a_failed_request_fails_its_case_and_an_unreachable_target_aborts():
    assert checked(failing("rejected"), cases=0).examples[0].found == "rejected: it broke"
    with pytest.raises(TargetFailed, match="The target failed while a layout was being checked"):
        checked(failing("connection"), cases=0)


@pytest.mark.parametrize("settle_s", [0, 60])
def test_a_late_answer_is_waited_for_only_if_the_layout_says_so(settle_s):
    late = iter([[]])
    kind = answering("login", lambda rows: next(late, rows))
    kind.settle_s = settle_s
    assert checked(kind, cases=0).mismatches == (0 if settle_s else 1)


def test_the_work_of_a_nested_create_grows_in_step_with_its_children(monkeypatch):
    def keys_looked_at(children):
        calls = count()
        monkeypatch.setattr(store, "key_of", lambda *given: (next(calls), key_of(*given))[1])
        text = (
            (CASES / "runs" / "large-create.yaml").read_text().replace("each: 1000}", f"each: {children}}}")
        )
        assert checked(Memory, study(text), cases=40).mismatches == 0
        return next(calls)

    key_of = store.key_of
    assert keys_looked_at(200) < 5 * keys_looked_at(50)
