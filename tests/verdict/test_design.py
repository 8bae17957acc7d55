import harness
from harness.analysis.design import design_of
from harness.backends.registry import backend_named
from harness.forecast.prices import Prices
from harness.plan.planner import plan_layout
from harness.study import find_study, load_study
from tests.command import CASES
from tests.verdict.made import designs


def design(study, layout, kind, handwritten=()):
    study = load_study(find_study(study))
    return design_of(
        plan_layout(study, study.layouts[layout], backend_named(kind).rules(), handwritten),
        backend_named(kind),
        Prices(),
    )


def test_a_shared_table_has_static_and_clustering_columns():
    collections = designs("cassandra")["colocated"].collections
    roles = {name: {c.name: c.role for c in each.columns} for name, each in collections.items()}
    assert (roles["customers"]["id"], roles["customers"]["email"]) == ("partition", "static")
    assert (roles["addresses"]["address_id"], roles["addresses"]["city"]) == ("ascending", "value")
    assert collections["addresses"].added == ["id"]


def test_the_columns_of_an_item_are_those_of_its_sample():
    for each in designs("cosmos").values():
        for collection in each.collections.values():
            assert {column.name for column in collection.columns} == set(collection.sample)
    addresses = next(c for c in designs("cosmos")["embedded"].collections["customers"].columns if c.nest)
    assert (addresses.name, addresses.type) == ("addresses", "array")
    assert "city" in [member.name for member in addresses.members]


def test_which_writes_are_atomic():
    atomic = {name: [p.atomic for p in each.patterns.values()] for name, each in designs("cosmos").items()}
    assert atomic == {
        "embedded": [None, True, True],
        "referenced": [None, False, False],
        "colocated": [None, True, True],
    }


def test_a_query_across_partitions_is_named_and_a_hand_written_pattern_has_no_requests():
    patterns = design("hotels", "normalized", "cosmos", {"q9_guest"}).patterns
    crossing = patterns["q6_reservation_by_confirmation"]
    assert crossing.crosses_partitions
    assert "crosses partitions" in crossing.requests[0].notes[0]
    assert not patterns["q4_available_rooms"].crosses_partitions
    assert patterns["q9_guest"].handwritten and not patterns["q9_guest"].requests


def test_a_layout_in_which_no_write_enforces_a_unique_value_cannot_win():
    explained = harness.explain(CASES / "plans" / "unenforced-unique.yaml")
    [warning] = [each for each in explained.warnings if each.kind == "lost_updates"]
    assert warning.layouts == ["plain"] and "both find the same `email` absent" in warning.message
    assert list(explained.verdict.disqualified) == ["plain"]


def test_the_verdict_says_where_a_layout_has_accepted_that_risk(tmp_path):
    study = (CASES / "plans" / "unenforced-unique.yaml").read_text()
    (tmp_path / "study.yaml").write_text(study.replace("index: [email]", "index: [email], races: unsafe"))
    verdict = harness.explain(tmp_path / "study.yaml").verdict
    assert not verdict.disqualified
    assert "Under plain, an `if` may no longer hold when its write is made." in verdict.reason
