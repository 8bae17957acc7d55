from collections import Counter

import pytest

from harness.data import Dataset, Workload, fanout
from harness.data.scales import ORDERED
from harness.errors import BadInput
from tests.check.memory import Memory
from tests.data.studies import FORUM, bundled, of_entities, study

FAMILIES = {
    "parent": "count: 100",
    "child": "refs: {parent: {as: children, each: {run: 1..30, skew: zipf}}}, fields: {n: {sequence: 1}}",
}


def workload_of(entities, **patterns):
    return Workload(Dataset(of_entities(entities, patterns), 1))


def forum_counts(forum):
    return dict.fromkeys(forum.patterns, 4) | {"drop_tag": 1, "join": 8}


def test_workers_share_out_the_same_rounds_and_can_catch_up():
    forum = study(FORUM)
    counts = forum_counts(forum)
    whole, late, *workers = (Workload(Dataset(forum, 3)) for _ in range(5))
    for _ in range(2):
        operations = whole.next_round(counts)
        assert Counter(operation.pattern for operation in operations) == counts
        assert len({operation.pattern for operation in operations[:20]}) > 8
        for place, worker in enumerate(workers):
            assert worker.next_round(counts, slice(place, None, 3)) == operations[place::3]
        assert late.next_round(counts, slice(0)) == []
    assert late.next_round(counts) == whole.next_round(counts)


@pytest.mark.parametrize("seed", range(4))
def test_every_write_finds_its_records_in_any_order_and_values_stay_in_bounds(seed):
    forum = study(FORUM)
    dataset = Dataset(forum, seed)
    workload, memory = Workload(dataset), Memory(dataset)
    for _ in range(6):
        operations = workload.next_round(forum_counts(forum))
        memory.rng.shuffle(operations)
        for operation in operations:
            if forum.patterns[operation.pattern].kind != "read":
                memory.write(operation)
            elif operation.pattern in ("profile", "thread"):
                assert memory.answer(operation)
        memory.assert_unique()
        for entity, table in memory.tables.items():
            for name in (name for name, field in entity.attributes.items() if field.type.name in ORDERED):
                low, high = workload.bounds(entity, name)
                assert all(low <= memory.attribute(entity, name, record) <= high for record in table.values())


def test_reads_go_by_values_as_they_are_now():
    dataset = Dataset(study(FORUM), 1)
    workload, memory = Workload(dataset), Memory(dataset)
    for _ in range(5):
        for operation in workload.next_round({"rename": 30, "login": 30}):
            if operation.pattern == "rename":
                memory.write(operation)
            else:
                assert len(memory.answer(operation)) == 1


def test_deletes_keep_clear_of_one_another_to_the_last_record():
    patterns = {"prune": "delete: child, pick: zipf", "fell": "delete: parent", "get": "read: child"}
    dataset = Dataset(of_entities(FAMILIES, patterns), 1)
    workload, memory = Workload(dataset), Memory(dataset)
    for counts in [{"prune": 40, "fell": 20, "get": 50}] * 3 + [{"fell": 40}]:
        for operation in workload.next_round(counts):
            assert memory.select(operation)
            if operation.pattern != "get":
                memory.write(operation)
    assert not any(memory.tables.values())


def test_a_shortage_is_foreseen_and_leaves_the_workload_as_it_was():
    patterns = {"fell": "delete: parent", "plant": "create: parent, with: [children]"}
    workload, twin = workload_of(FAMILIES, **patterns), workload_of(FAMILIES, **patterns)
    assert workload.shortage({"fell": 80}) is None
    assert workload.shortage({"fell": 500, "plant": 500}) is None
    assert "fell runs out of records of parent to delete" in workload.shortage({"fell": 500, "plant": 300})
    with pytest.raises(BadInput, match="--scale"):
        workload.next_round({"plant": 5, "fell": 101})
    assert workload.next_round({"plant": 5, "fell": 5}) == twin.next_round({"plant": 5, "fell": 5})


@pytest.mark.parametrize(("name", "reusable"), [("card", True), ("badge", False)])
def test_an_only_child_goes_to_a_free_parent_and_no_key_returns(name, reusable):
    dataset = Dataset(study(FORUM), 1)
    create, delete = {"card": ("issue_card", "lose_card"), "badge": ("award", "revoke")}[name]
    workload, memory = Workload(dataset), Memory(dataset)
    for counts in ({create: 30}, {delete: 5}):
        for operation in workload.next_round(counts):
            memory.write(operation)
        memory.assert_unique()
    assert (workload.shortage({create: 5}) is None) == reusable
    assert "free parents" in workload.shortage({create: 6})


def test_zipf_keeps_its_hot_record():
    workload = workload_of(FAMILIES, get="read: parent, pick: zipf", plant="create: parent, with: [children]")
    hottest = set()
    for _ in range(3):
        operations = workload.next_round({"get": 5000, "plant": 2})
        ((id, hits),) = Counter(o.given["id"] for o in operations if o.given).most_common(1)
        assert hits / 5000 == pytest.approx(fanout.hottest_share("zipf", 100), rel=0.15)
        hottest.add(id)
    assert len(hottest) == 1


def test_newest_favours_the_last_children_and_then_the_created():
    dataset = Dataset(of_entities(FAMILIES, {"get": "read: child, pick: newest", "add": "create: child"}), 1)
    workload, memory = Workload(dataset), Memory(dataset)
    children = memory.tables[dataset.study.entities["child"]].values()
    last = {child["parent.id"]: child for child in children}
    picks = Counter(operation.given["id"] for operation in workload.next_round({"get": 2000}))
    assert sum(picks[child["id"]] for child in last.values()) > 1200
    ((_, added),) = workload.next_round({"add": 1})[0].records
    assert added["n"] == last[added["parent.id"]]["n"] + 1
    picks = Counter(operation.given["id"] for operation in workload.next_round({"get": 2000}))
    assert picks.most_common(1)[0][0] == added["id"]


def test_big_parents_are_read_no_more_than_small_ones():
    operations = workload_of(FAMILIES, get="read: child, by: parent.id").next_round({"get": 20_000})
    picks = Counter(operation.given["parent.id"] for operation in operations)
    assert 140 < min(picks.values()) <= max(picks.values()) < 260


def test_bookings_stay_within_their_dates():
    hotels = bundled("hotels")
    workload = Workload(Dataset(hotels, 1))
    dates = [operation.records[0][1]["start_date"] for operation in workload.next_round({"book": 2000})]
    assert (min(dates), max(dates)) == ("2027-01-01", "2027-02-22")
    assert workload.bounds(hotels.entities["reservation"], "start_date") == ("2027-01-01", "2027-02-22")
    assert workload.bounds(hotels.entities["reservation"], "end_date") == ("2027-01-02", "2027-03-01")
    assert workload.bounds(hotels.entities["night"], "date") == ("2027-01-01", "2027-03-01")


@pytest.mark.parametrize("pick", ["uniform", "zipf", "newest"])
def test_a_new_parent_of_the_same_entity_is_an_earlier_record_so_that_no_circle_arises(pick):
    person = "count: 30, key: n, refs: {boss: {to: person, pick: PICK}}, fields: {n: {sequence: 1}}"
    entities = {"person": person.replace("PICK", pick)}
    moves = workload_of(entities, move="update: person, set: boss").next_round({"move": 200})
    assert all(each.given["new boss.n"] < max(each.given["n"], 2) for each in moves)
    assert len({each.given["new boss.n"] for each in moves}) > 10
