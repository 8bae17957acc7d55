"""Keys with fields of few values, which may never take another."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings, strategies

from harness.data import Dataset, Workload
from harness.errors import BadInput
from tests.data.studies import of_entities

FIELDS = {
    "kind": "{one_of: [a, a-1, b]}",
    "side": "{one_of: [buy, buy, buy, sell]}",
    "city": "{faker: city, distinct: 4}",
    "level": "{between: 1..1000, distinct: 2}",
    "day": "{between: 2026-01-01..2026-01-05}",
    "time": "{sequence: 2026-01-01T00:00:00}",
}
CHOICES = {"kind": 3, "side": 2, "city": 4, "level": 2}


def dataset_of(key, size, unique=()):
    """Things that have one of 4 owners and one of 5 others. `size` is the `each` of an owner."""
    fields = ", ".join(f"{name}: {field}" for name, field in FIELDS.items())
    thing = f"key: [{key}], unique: [{', '.join(f'[{each}]' for each in unique)}], fields: {{{fields}}}, "
    thing += f"refs: {{owner: {{each: {size}}}, other: {{pick: zipf}}}}"
    entities = {"owner": "count: 4", "other": "count: 5", "thing": thing}
    return Dataset(of_entities(entities, {"add": "create: thing"}), 1)


def loaded(dataset):
    thing = dataset.study.entities["thing"]
    return dataset.records(thing, np.arange(dataset.count(thing)), thing.attributes)


def created(workload, count):
    return [operation.records[0][1] for operation in workload.next_round({"add": count})]


def assert_sound(dataset, records):
    for attributes in dataset.study.entities["thing"].unique:
        assert len({tuple(record[name] for name in attributes) for record in records}) == len(records)
    assert {record["kind"] for record in records} <= {"a", "a-1", "b"}
    for name, most in CHOICES.items():
        assert len({record[name] for record in records}) <= most


@pytest.mark.parametrize("key", ["owner, side, time", "owner, side, day", "side, city, level, day"])
def test_one_endless_member_makes_room_for_all_and_weights_hold(key):
    dataset = dataset_of(key, 500)
    records = loaded(dataset) + created(Workload(dataset), 500)
    assert_sound(dataset, records)
    assert Counter(record["side"] for record in records)["buy"] / 2500 == pytest.approx(0.75, abs=0.03)


def test_few_values_multiply_the_room_of_a_range():
    assert len({record["day"] for record in loaded(dataset_of("owner, kind, day", 15))}) == 5


@pytest.mark.parametrize(
    ("key", "room"),
    [("owner, kind, side", 24), ("owner, other, side", 40), ("other, city", 20), ("kind, city, level", 24)],
)
def test_a_finite_key_takes_every_combination_and_no_more(key, room):
    dataset = dataset_of(key, 2)
    workload = Workload(dataset)
    assert_sound(dataset, loaded(dataset) + created(workload, 5) + created(workload, room - 13))
    with pytest.raises(BadInput, match="Pattern add runs out of unused keys for a new thing"):
        created(workload, 1)
    full = dataset_of(key, room // 4)
    assert_sound(full, loaded(full))
    with pytest.raises(BadInput, match=r"not enough different combinations|only 6 can differ"):
        dataset_of(key, room // 4 + 1)


def test_a_list_of_values_can_be_the_whole_key():
    study = of_entities({"thing": "count: 3, key: code, fields: {code: {one_of: [USD, EUR, JPY]}}"})
    assert sorted(record["code"] for record in loaded(Dataset(study, 1))) == ["EUR", "JPY", "USD"]


SETS = strategies.lists(
    strategies.sampled_from(["owner", "other", *CHOICES, "day"]), min_size=3, max_size=5, unique=True
)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(strategies.lists(SETS.map(", ".join), min_size=2, max_size=3))
def test_sets_that_overlap_all_hold(sets):
    dataset = dataset_of(sets[0], 2, unique=sets[1:])
    assert_sound(dataset, loaded(dataset) + created(Workload(dataset), 2))
