import json
import math
import os
import re
import subprocess
import sys
import tracemalloc
import uuid
from collections import Counter
from datetime import date

import numpy as np
import pytest
from hypothesis import given, settings, strategies

from harness.data import Dataset, fanout
from harness.data.rng import KeyedRng
from harness.errors import BadInput
from harness.study.entities import Fanout
from tests.data.studies import FORUM, bundled, of_entities, study


def columns(dataset, name, *attributes):
    entity = dataset.study.entities[name]
    values = [dataset.column(entity, a, np.arange(dataset.count(entity))) for a in attributes]
    return values[0] if len(values) == 1 else list(zip(*values, strict=True))


def one_field(field, count):
    return columns(
        Dataset(of_entities({"thing": f"count: {count}, fields: {{x: {field}}}"}), 1), "thing", "x"
    )


def test_another_process_makes_the_same_data_and_operations():
    script = """if True:
        from harness.data import Dataset, Workload
        from tests.data.studies import FORUM, study
        dataset = Dataset(study(FORUM), 7)
        print([dataset.rows(c, 0, 50) for c in dataset.study.layouts["copied"].collections.values()])
        print(Workload(dataset).next_round(dict.fromkeys(dataset.study.patterns, 2)))
    """
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | settings)
        for settings in ({"PYTHONHASHSEED": "1", "TZ": "UTC"}, {"PYTHONHASHSEED": "2", "TZ": "Asia/Tokyo"})
    )
    assert first == second
    assert b"@example" in first


def test_rows_are_plain_and_depend_only_on_seed_and_index():
    hotels = bundled("hotels", 0.5)
    first, again, other = (Dataset(hotels, seed) for seed in (1, 1, 2))
    for collection in hotels.layouts["bucketed"].collections.values():
        rows = first.rows(collection, 0, 9)
        assert json.loads(json.dumps(rows)) == rows
        assert again.rows(collection, 4, 7) == rows[4:7]
        assert other.rows(collection, 0, 9) != rows


def test_customers_have_their_addresses_and_one_password():
    customers = bundled("customers")
    rows = Dataset(customers, 1).rows(customers.layouts["embedded"].collections["customers"], 0, 10**6)
    assert len(rows) == 2000
    assert Counter(len(row["addresses"]) for row in rows) == {1: 500, 2: 500, 3: 500, 4: 500}
    assert all(len(row["password"]["hash"]) == 64 and uuid.UUID(row["id"]).version == 4 for row in rows)


def test_a_capped_nest_holds_the_first_with_ties_broken_by_key():
    dataset = Dataset(study(FORUM), 1)
    posts = sorted(columns(dataset, "post", "id", "day", "user.id"))
    posts.sort(key=lambda post: post[1], reverse=True)
    for row in dataset.rows(dataset.study.layouts["copied"].collections["users"], 0, 60):
        own = [post[0] for post in posts if post[2] == row["id"]]
        assert [post["id"] for post in row["posts"]] == own[:2]
        assert row["posted"] == len(own)


@pytest.mark.parametrize(
    "field",
    [
        "faker: email",
        "faker: country_code",
        'faker: bothify, text: "#-#"',
        "faker: random_element, elements: [a, a-1, a-2, a-1-1]",
        "faker: random_digit",
        "faker: date_object",
        "faker: uuid4",
        "between: 1..100",
        "between: 2026-01-01..2026-01-31",
        "text: 1..3",
    ],
)
def test_a_unique_field_stays_unique_past_its_pool(field):
    assert len(set(one_field(f"{{{field}, unique: true}}", 12_000))) == 12_000


def test_unique_values_keep_their_look():
    assert all(
        re.fullmatch(r"[A-Z]{2}\d{3}", id) for id in columns(Dataset(bundled("hotels"), 1), "hotel", "id")
    )
    emails = one_field("{faker: email, unique: true}", 12_000)
    assert all(re.fullmatch(r"[\w-]+@example\.(com|net|org)", email) for email in emails)
    assert sorted(one_field("{between: 1..100, unique: true}", 100)) == list(range(1, 101))


def test_a_key_of_several_fields_uses_up_their_ranges_first():
    fields = "fields: {day: {between: 1..5}, hour: {between: 0..3}}"
    entities = {
        "meter": "count: 4",
        "reading": f"key: [meter, day, hour], refs: {{meter: {{each: 20}}}}, {fields}",
    }
    keys = columns(Dataset(of_entities(entities), 1), "reading", "meter.id", "day", "hour")
    assert len(set(keys)) == 80
    assert {key[1:] for key in keys} == {(day, hour) for day in range(1, 6) for hour in range(4)}


def test_a_field_that_outgrows_its_type_is_refused():
    with pytest.raises(BadInput, match=r"thing\.x needs values beyond what a tinyint holds"):
        one_field("{faker: random_digit, type: tinyint, unique: true}", 300)


def test_fields_keep_to_what_the_study_says():
    dataset = Dataset(study(FORUM), 1)
    assert len(set(columns(dataset, "user", "team"))) == 7
    assert 15 < columns(dataset, "user", "nick").count(None) < 45
    assert {len(note.encode()) for note in columns(dataset, "tag", "note")} <= set(range(10, 21))
    days = columns(dataset, "post", "day", "closes")
    assert {(date.fromisoformat(b) - date.fromisoformat(a)).days for a, b in days} == {1, 2, 3}
    assert all(labels == sorted(set(labels)) for labels in columns(dataset, "post", "labels"))
    assert all(0.1 <= price == round(price, 2) <= 9.99 for price in columns(dataset, "post", "price"))
    karma = dict(columns(dataset, "user", "id", "karma"))
    assert all(karma[user] == signed for user, signed in columns(dataset, "post", "user.id", "signed"))
    seen = Counter()
    for user, sent in columns(dataset, "post", "user.id", "sent"):
        assert sent == f"2026-01-01T{seen[user]:02}:00:00.000Z"
        seen[user] += 1
    comments = columns(dataset, "comment", "id", "reply_to.id")
    places = {id: place for place, (id, _) in enumerate(comments)}
    assert all(places[parent] < max(places[id], 1) for id, parent in comments)


def test_neighbouring_fields_are_independent():
    fields = "fields: {a: {between: 0..99}, b: {between: 0..99}, c: {between: 0..9999, unique: true}}"
    values = np.array(columns(Dataset(of_entities({"t": f"count: 10000, {fields}"}), 1), "t", "a", "b", "c"))
    series = [*values[:-1].T, *values[1:].T, np.arange(9999)]
    assert np.abs(np.corrcoef(series) - np.eye(7)).max() < 0.05


def links(link):
    entities = {"a": "count: 30", "b": "count: 20", "link": f"key: [a, b], {link}"}
    return columns(Dataset(of_entities(entities), 1), "link", "a.id", "b.id")


@pytest.mark.parametrize(
    "link", ["refs: {a: {each: 20}, b: {pick: zipf}}", "count: 600, refs: {a: {}, b: {}}"]
)
def test_links_can_take_every_pair(link):
    assert len(set(links(link))) == 600


@pytest.mark.parametrize("link", ["refs: {a: {each: 21}, b: {}}", "count: 601, refs: {a: {}, b: {}}"])
def test_more_links_than_pairs_are_refused(link):
    with pytest.raises(BadInput, match="link"):
        links(link)


@pytest.mark.parametrize("skew", ["uniform", "zipf"])
def test_the_data_follows_the_stated_distributions(skew):
    child = f"refs: {{a: {{each: {{run: 2..11, skew: {skew}}}}}, b: {{pick: {skew}}}}}"
    dataset = Dataset(of_entities({"a": "count: 5000", "b": "count: 10", "child": child}), 1)
    sizes = Counter(Counter(columns(dataset, "child", "a.id")).values())
    values = range(2, 12)
    weights = [0.1 if skew == "uniform" else math.log(1 + 1 / rank, 11) for rank in range(1, 11)]
    assert [sizes[value] / 5000 for value in values] == pytest.approx(weights, abs=0.001)
    picks = Counter(columns(dataset, "child", "b.id"))
    assert picks.total() / 5000 == pytest.approx(Fanout(2, 11, skew).mean, rel=0.001)
    assert max(picks.values()) / picks.total() == pytest.approx(fanout.hottest_share(skew, 10), rel=0.06)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(strategies.integers(1, 3000), strategies.integers(0, 2**31))
def test_spreading_is_one_to_one(size, group):
    ranks = np.arange(size + 3)
    assert sorted(KeyedRng("test").spread(ranks, size, np.full(size + 3, group))) == list(ranks)


def test_a_million_records_take_little_memory():
    customers = bundled("customers", 112)
    tracemalloc.start()
    dataset = Dataset(customers, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sum(map(dataset.count, customers.entities.values())) > 1_000_000
    assert peak < 20_000_000
