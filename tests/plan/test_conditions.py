"""Which writes have a condition, and whether a pattern's `if` is enforced."""

from pathlib import Path

import pytest

import harness
from harness.backends.registry import backend_named
from harness.plan.study_plan import plan_study
from harness.study import find_study

MOVES = Path(__file__).with_name("moves.yaml").read_text()


@pytest.mark.parametrize("target", ["cosmos", "cassandra"])
def test_an_if_is_enforced_beside_moves_and_stored_totals(target):
    explained = harness.explain(Path(__file__).with_name("claims.yaml"), target=target)
    assert not [each for each in explained.warnings if each.kind == "lost_updates"]


@pytest.mark.parametrize(
    ("old", "new", "conditional", "unsafe"),
    [
        ("", "", True, False),
        ("set: [queue]", "set: {queue: 7}", False, False),  # Rivals write the same row.
        (
            "set: [queue]}",
            "set: {queue: 7}}\n  back: {rate: 1, update: ticket, set: {queue: 8}}",
            True,
            False,
        ),
        ("partition: queue}", "partition: queue, races: unsafe}", False, True),
    ],
)
def test_a_move_on_cassandra_has_a_condition_if_a_rival_can_choose_another_key(
    old, new, conditional, unsafe, tmp_path
):
    (tmp_path / "study.yaml").write_text(MOVES.replace(old, new))
    design = harness.explain(tmp_path / "study.yaml", target="cassandra").layouts["copy"].design
    assert (" IF " in design.patterns["move"].model_dump_json()) is conditional
    assert design.patterns["move"].may_lose_updates is unsafe


def test_a_conditional_delete_meets_a_move_at_the_row_that_moves(tmp_path):
    (tmp_path / "study.yaml").write_text("""
        entities: {job: {count: 40, fields: {state: {one_of: [open]}, title: word}}}
        patterns:
          claim: {rate: 1, update: job, if: {state: open}, set: {state: claimed}}
          withdraw: {rate: 1, delete: job, if: {state: open}}
        layouts: {copy: {jobs: {of: job}, by_state: {of: job, partition: state}}}
        """)
    plans = (
        plan_study(find_study(tmp_path / "study.yaml"), backend_named("cassandra").rules())
        .layouts["copy"]
        .plans
    )
    assert [each.gate.collection.name for each in plans.values()] == ["by_state", "by_state"]


@pytest.mark.parametrize("target", ["cosmos", "cassandra"])
def test_a_count_waits_for_the_condition_of_a_delete_that_callers_may_repeat(target, tmp_path):
    (tmp_path / "study.yaml").write_text("""
        entities:
          queue: {count: 3, fields: {size: {count: tickets}}}
          ticket: {refs: {queue: {to: queue, each: 60}}, fields: {title: word}}
        patterns:
          get: {rate: 5, read: queue, fields: [size]}
          close: {rate: 1, delete: ticket, if: unchanged}
        layouts: {counted: {queues: {of: queue, fields: [size]}, tickets: {of: ticket}}}
        """)
    planned = plan_study(find_study(tmp_path / "study.yaml"), backend_named(target).rules())
    plan = planned.layouts["counted"].plans["close"]
    assert plan.gate.collection.name == "tickets" and len(plan.writes) == 2


def test_a_parents_copy_in_its_children_settles_no_condition(tmp_path):
    (tmp_path / "study.yaml").write_text("""
        entities:
          team: {count: 3, fields: {size: {count: members}}}
          member: {refs: {team: {to: team, each: 9}}, fields: {level: {between: 1..4}}}
          badge: {refs: {member: {to: member, each: 0..1}}, fields: {title: word}}
          note: {refs: {member: {to: member, each: 0..1}}, fields: {text: word}}
        patterns:
          get: {rate: 5, read: team, fields: [size]}
          purge: {rate: 1, delete: member, by: team, where: {level: 1}}
        layouts:
          shared:
            teams: {of: team, fields: [size]}
            members: {of: member, scan: true}
            notes: {of: note, partition: member, in: members}
            badges: {of: badge, with: member, scan: true}
        """)
    planned = plan_study(find_study(tmp_path / "study.yaml"), backend_named("cassandra").rules())
    plan = planned.layouts["shared"].plans["purge"]
    gates = [(each.collection.name, each.keeps_guests) for each in plan.writes if each.gate]
    assert gates == [("members", True)]


@pytest.mark.parametrize("target", ["cosmos", "cassandra"])
def test_a_change_to_a_nested_list_tests_the_if_of_its_row(target):
    explained = harness.explain(Path(__file__).with_name("open-orders.yaml"), target=target)
    assert len(explained.layouts["embedded"].design.patterns["amend"].requests) == 1
    assert [each.layouts for each in explained.warnings if each.kind == "lost_updates"] == [["apart"]]


SPLIT = """
entities:
  account: {count: 9, fields: {cash: {between: 0..9}, debt: {between: 0..9}, rate: {between: 1..9}}}
patterns:
  reprice: {rate: 1, update: account, set: rate}
  borrow: {rate: 1, update: account, set: {cash: {formula: cash + 1}, debt: {formula: debt + rate}}}
layouts:
  whole: {accounts: {of: account}}
  other: {OTHER}
"""
CASH, DEBT = "cash: {of: account, fields: [cash]}", "debt: {of: account, fields: [debt, rate]"


@pytest.mark.parametrize("target", ["cosmos", "cassandra"])
@pytest.mark.parametrize(
    ("other", "loses", "disqualified"),
    [
        (f"{CASH}, {DEBT}}}", True, True),
        (f"{CASH}, {DEBT}, races: unsafe}}", True, False),
        (f"{CASH}, {DEBT}}}, all: {{of: account}}", False, False),
        # `borrow` leaves the rate alone. If that changes meanwhile, it has merely come first.
        ("sums: {of: account, fields: [cash, debt]}, rates: {of: account, fields: [rate]}", False, False),
        ("accounts: {of: account, upkeep: deferred}", True, True),
        ("accounts: {of: account, races: unsafe}", True, False),
    ],
)
def test_a_layout_that_can_lose_updates_is_disqualified_unless_it_asks_for_that(
    other, loses, disqualified, target, tmp_path
):
    (tmp_path / "study.yaml").write_text(SPLIT.replace("OTHER", other))
    explained = harness.explain(tmp_path / "study.yaml", target=target)
    warnings = [each for each in explained.warnings if each.kind == "lost_updates"]
    assert [each.layouts for each in warnings] == [["other"]] * loses
    assert list(explained.verdict.disqualified) == ["other"] * disqualified
    if disqualified:
        assert "Give each `account` one row with `cash` and `debt`" in warnings[0].message


JOBS = """
entities:
  queue: {count: 4, fields: {name: word}}
  job:
    refs: {queue: {each: 5}}
    fields: {status: {one_of: [open, done, expired]}, note: word, tries: {between: 0..0}}
patterns:
  finish: {rate: 1, update: job, by: [id, queue], set: {status: done}}
  other: {rate: 1, by: queue, OTHER}
layouts:
  only: {queues: {of: queue}, jobs: {of: job, partition: queue}}
"""


@pytest.mark.parametrize(
    ("other", "has_gate"),
    [
        ("update: job, where: {status: open}, set: {status: expired}", True),
        ("update: job, where: {status: open}, set: {status: done}", False),  # Rivals write the same.
        ("update: job, where: {status: done}, set: {status: open}", False),  # What a rival sets still passes.
        ("update: job, where: {status: open}, set: {status: done, tries: {add: 1}}", True),
        ("update: job, where: {status: open}, set: note", False),
        ("delete: job, where: {status: open}", True),
        ("delete: job, where: {status: done}", False),  # Nothing takes a job out of that.
    ],
)
def test_a_filter_is_tested_at_the_write_only_if_that_could_undo_a_rivals_change(other, has_gate, tmp_path):
    (tmp_path / "study.yaml").write_text(JOBS.replace("OTHER", other))
    planned = plan_study(find_study(tmp_path / "study.yaml"), backend_named("cosmos").rules())
    assert any(each.gate for each in planned.layouts["only"].plans["other"].writes) is has_gate


ORDERS = """
entities:
  order:
    count: 9
    fields: {shipped: {one_of: [0, 1]}, cancelled: {one_of: [0, 1]}, views: {between: 0..0}}
patterns:
  view: {rate: 5, update: order, set: {views: {add: 1}}}
  ship: {rate: 1, update: order, set: {shipped: 1}, if: {cancelled: 0}}
  cancel: {rate: 1, update: order, set: {cancelled: 1}GUARD}
layouts:
  whole: {orders: {of: order}}
  split:
    shipping: {of: order, fields: [shipped]}
    cancelling: {of: order, fields: [cancelled]}
    viewing: {of: order, fields: [views], increments: counter}
"""


@pytest.mark.parametrize("target", ["cosmos", "cassandra"])
@pytest.mark.parametrize(("guard", "disqualified"), [("", []), (", if: {shipped: 0}", ["split"])])
def test_an_if_on_another_row_disqualifies_if_two_rivals_could_both_pass(
    guard, disqualified, target, tmp_path
):
    (tmp_path / "study.yaml").write_text(ORDERS.replace("GUARD", guard))
    explained = harness.explain(tmp_path / "study.yaml", target=target)
    warned = {name for each in explained.warnings if each.kind == "lost_updates" for name in each.layouts}
    assert warned == {"split"} and list(explained.verdict.disqualified) == disqualified


@pytest.mark.parametrize("target", ["cosmos", "cassandra"])
def test_a_create_is_refused_by_its_own_row_or_by_its_parents_list(target):
    explained = harness.explain(Path(__file__).with_name("likes.yaml"), target=target)
    requests = {
        name: [len(each.requests) for each in layout.design.patterns.values()]
        for name, layout in explained.layouts.items()
    }
    assert requests == {"nested": [2, 2], "apart": [1, 1]} and not explained.verdict.disqualified


@pytest.mark.parametrize(
    ("others", "disqualified"), [("", []), ("move: {rate: 1, update: user, set: team}", ["a"])]
)
def test_a_key_of_an_ancestor_refuses_a_create_unless_that_can_change(others, disqualified, tmp_path):
    study = Path(__file__).with_name("tenant-orders.yaml").read_text().replace("by: user.team, ", "")
    (tmp_path / "study.yaml").write_text(study.replace("patterns:\n", f"patterns:\n  {others}\n"))
    assert list(harness.explain(tmp_path / "study.yaml").verdict.disqualified) == disqualified


def test_a_number_that_a_delete_compares_is_kept_out_of_a_counter(tmp_path):
    (tmp_path / "study.yaml").write_text("""
        entities: {page: {count: 30, fields: {title: word, views: {between: 0..9}}}}
        patterns:
          view: {rate: 100, update: page, set: {views: {add: 1}}}
          drop: {rate: 0.1, delete: page, if: unchanged}
        layouts: {only: {pages: {of: page}}}
        """)
    explained = harness.explain(tmp_path / "study.yaml", target="cassandra")
    assert (
        list(explained.layouts["only"].design.collections) == ["pages"] and not explained.verdict.disqualified
    )


def test_an_if_cannot_go_first_where_its_row_takes_a_value_that_has_a_gate_of_its_own(tmp_path):
    study = Path(__file__).with_name("tills.yaml").read_text()
    (tmp_path / "study.yaml").write_text(study.replace("update: bag,", "update: bag, if: {amount: ..99},"))
    [reason] = harness.explain(tmp_path / "study.yaml").verdict.disqualified["apart"]
    assert reason.startswith("`fill` can lose updates")


def test_an_unsafe_copy_of_a_name_does_not_waive_a_unique_email(tmp_path):
    (tmp_path / "study.yaml").write_text("""
        entities:
          user: {count: 9, fields: {email: {faker: email, unique: true}, name: name}}
          post: {refs: {user: {each: 2}}, fields: {title: word}}
        patterns: {sign_up: {rate: 1, create: user, if: {absent: email}}}
        layouts: {only: {users: {of: user}, posts: {of: post, fields: [title, user.name], races: unsafe}}}
        """)
    assert list(harness.explain(tmp_path / "study.yaml").verdict.disqualified) == ["only"]


def test_a_deferred_result_of_a_formula_can_go_stale(tmp_path):
    study = Path(__file__).with_name("scores.yaml").read_text().partition("  in_comments:")[0]
    late = "fields: [votes]}\n    scores: {of: post, fields: [score], upkeep: deferred}"
    (tmp_path / "study.yaml").write_text(study.replace("fields: [votes, score]}", late))
    assert "stale_copies" in {each.kind for each in harness.explain(tmp_path / "study.yaml").warnings}


HOSTS = """
entities:
  team: {count: 10, fields: {size: {count: members}}}
  member: {refs: {team: {each: 20}}, fields: {name: word}}
  note: {refs: {member: {each: 0..3}}, fields: {text: word}}
patterns: {quit: {rate: 1, delete: member, if: unchanged}}
layouts:
  plain:
    teams: {of: team, fields: []}
    members: &members {of: member}
    notes: &notes {of: note, partition: member, in: members}
  counted: {teams: {of: team, fields: [size], increments: counter}, members: *members, notes: *notes}
"""


def test_a_hosts_partition_is_deleted_with_its_condition_only_in_one_atomic_batch(tmp_path):
    (tmp_path / "study.yaml").write_text(HOSTS)

    def deletes(target, layout):
        explained = harness.explain(tmp_path / "study.yaml", target=target).layouts[layout]
        requests = explained.design.patterns["quit"].requests
        stages = [each.stage for each in requests if each.text.startswith("DELETE")]
        return stages, explained.patterns["quit"].projected_requests_per_op

    assert deletes("cassandra", "plain") == ([2, 2], 2)  # the read, and the batch
    assert deletes("cassandra", "counted") == ([2, 3], 4)  # the read, each delete, and the counter
    assert deletes("cassandra://cassandra.us-east-1.amazonaws.com", "plain") == ([2, 3], 3)


def test_the_planner_does_not_choose_a_column_that_would_lose_a_counters_updates(tmp_path):
    (tmp_path / "study.yaml").write_text("""
        entities: {post: {count: 99, fields: {votes: {between: 0..0}, tags: {set: word, size: 1..3}}}}
        patterns:
          vote: {rate: 0.1, update: post, set: {votes: {add: 1}}}
          tagged: {rate: 1000, read: post, by: tags}
        layouts: {only: {posts: {of: post, increments: counter}, by_tag: {of: post, partition: tags}}}
        """)
    design = harness.explain(tmp_path / "study.yaml", target="cassandra").layouts["only"].design
    assert "by_tag_counts" in design.collections and not design.patterns["vote"].may_lose_updates


@pytest.mark.parametrize("target", ["cosmos", "cassandra"])
def test_a_stored_formula_of_a_parents_value_can_go_stale(target):
    warnings = harness.explain(Path(__file__).with_name("scores.yaml"), target=target).warnings
    races = [(each.kind, each.layouts) for each in warnings if each.kind in ("stale_copies", "lost_updates")]
    assert races == [("stale_copies", ["in_comments"])]
