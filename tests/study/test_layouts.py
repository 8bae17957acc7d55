import pytest

from harness.study import bundled_studies, find_study, load_study
from harness.study.entities import Path
from harness.study.layouts import Bucket, Label, Shard
from tests.study.studies import columns, fault, load, names, text


def collection(keys, **others):
    return load(text(collections={"c": keys, **others})).layouts["l"].collections["c"]


@pytest.mark.parametrize(
    ("keys", "partition", "clustering", "added", "identifier"),
    [
        ("of: line", ["order_id", "number"], [], [], []),
        ("of: customer, partition: email, order: name", ["email"], ["name"], [], []),
        ("of: login, partition: customer", ["customer_id"], [], [], []),
        (
            "of: customer, partition: name, order: [visits, email]",
            ["name"],
            ["visits", "email"],
            [],
            ["email"],
        ),
        ("of: order, partition: customer, order: -day", ["customer_id"], ["day", "id"], ["id"], ["id"]),
        (
            "of: line, partition: product, order: {n: number}",
            ["product_id"],
            ["n", "order_id"],
            ["order_id"],
            ["n", "order_id"],
        ),
        ("of: order, partition: {hash: id, shards: 4}", ["id_shard"], ["id"], ["id"], ["id"]),
    ],
)
def test_keys_always_identify_a_row(keys, partition, clustering, added, identifier):
    c = collection(keys)
    assert list(map(names, (c.partition, c.clustering, c.added, c.identifier))) == [
        partition,
        clustering,
        added,
        identifier,
    ]


def test_computed_parts():
    c = collection(
        "of: order, partition: [{constant: all}, {bucket: day, every: 2mo}, {bucket: day, every: 1w}, "
        "{bucket: customer.visits, every: 5}, {hash: customer, shards: 8}], fields: []"
    )
    assert {part.name: part.compute for part in c.partition} == {
        "label": Label("all"),
        "day_bucket": Bucket(2, "months"),
        "day_bucket_2": Bucket(604_800, "seconds"),
        "customer_visits_bucket": Bucket(5, "numbers"),
        "customer_id_shard": Shard(8),
    }
    assert list(c.shape.columns) == ["day", "customer_visits", "customer_id", "id"]


def test_computed_parts_take_names_and_a_view_keeps_them():
    parts = "[{bucket: {constant: all}}, {bucket: day, every: 1d}, {day_bucket: {bucket: day, every: 1w}}]"
    base = f"of: order, partition: {parts}"
    assert names(collection(base).partition) == ["bucket", "day_bucket_2", "day_bucket"]
    view = collection("of: order, from: orders, partition: {constant: all}", orders=base)
    assert names(view.partition) == ["bucket"]


def test_a_copy_brings_the_keys_of_its_sources():
    c = collection("of: line, fields: [{who: order.customer.name}], index: [product.name, who]")
    assert columns(c.shape) == {
        "order_id": "order.id",
        "number": "number",
        "who": "order.customer.name",
        "product_name": "product.name",
        "customer_id": "order.customer.id",
        "product_id": "product.id",
    }
    assert c.index == ("product_name", "who")


def test_a_stored_nest_has_its_identity_and_order_but_not_its_container():
    c = collection(
        "of: order, fields: [], with: [customer, {lines: {fields: [order], order: -quantity, limit: 2}}]"
    )
    assert list(c.shape.columns) == ["id", "customer_id"]
    assert list(c.shape.nests["lines"].shape.columns) == ["quantity", "number"]


def test_a_guest_takes_after_its_host():
    c = collection("of: line, in: customers", customers="of: customer, group: shop, ttl: 1w")
    assert ([str(part.path) for part in c.partition], names(c.added)) == (
        ["order.customer.id"],
        ["order_id", "number"],
    )
    assert (c.host, c.group, c.ttl_s) == ("customers", "shop", 604_800)


def test_a_guest_has_its_partition_in_the_order_of_the_host():
    tables = {
        "lines": "of: line, partition: [number, order]",
        "notes": "of: note, partition: line, in: lines",
    }
    layout = load(text({"note": "{refs: {line: {each: 2}}}"}, collections=tables)).layouts["l"]
    assert names(layout.collections["notes"].partition) == ["line_number", "order_id"]


def test_a_view_gets_the_whole_key_and_the_names_of_its_base():
    base = "of: order, partition: [{who: customer}, {bucket: day, every: 1mo}], order: -day, group: shop"
    c = collection("of: order, from: orders, partition: status, fields: []", orders=base)
    assert names(c.clustering) == names(c.added) == ["who", "day_bucket", "day", "id"]
    assert (names(c.identifier), c.group, c.base) == (["id"], "shop", "orders")
    assert list(c.shape.columns) == ["status", "who", "day", "id"]


def test_nesting_stores_the_ref_to_the_container():
    tables = {"orders": "of: order, with: lines", "lines": None}
    assert "lines" not in load(text(collections=tables)).layouts["l"].collections


@pytest.mark.parametrize(
    ("tables", "told"),
    [
        ({"orders": "of: order, fields: [day, customer]"}, "drops `order.status`"),
        ({"lines": None, "orders": "of: order, with: {lines: {order: number, limit: 9}}"}, "drops `line."),
        ({"c": "partition: id"}, "needs `of`"),
        ({"c": "of: order, partiton: id"}, "Did you mean `partition`?"),
        ({"Orders": "of: order"}, "only by case"),
        ({"c": "of: order, partition: []"}, "is empty"),
        ({"c": "of: order, partition: total"}, "count or a sum"),
        ({"c": "of: order, partition: day, order: day"}, "in the key twice"),
        ({"c": "of: order, partition: {bucket: status, every: 1}"}, "no buckets"),
        ({"c": "of: order, partition: {bucket: day}"}, "needs `every`"),
        ({"c": "of: order, partition: {day: {bucket: day, every: 1d}}"}, "the name `day` is taken"),
        ({"c": "of: order, partition: [{a: {constant: x}}, {A: {constant: y}}]"}, "only by case"),
        (
            {
                "orders": "of: order, partition: {constant: all}",
                "c": "of: order, from: orders, partition: {a: {constant: all}}",
            },
            "without a name",
        ),
        ({"c": "of: order, partition: {bucket: day, every: 0mo}"}, "no width"),
        ({"c": "of: order, partition: {hash: id, shard: 2}"}, "Did you mean `shards`?"),
        ({"c": "of: order, with: {lines: {order: number}}"}, "Add a `limit`"),
        ({"c": "of: order, with: {lines: {where: {number: 1}}}"}, "takes no `where`"),
        ({"c": "of: customer, with: {orders: {order: total, limit: 1}}"}, "count or a sum"),
        ({"c": "of: order, ttl: 1h"}, "expire during a run"),
        ({"c": "of: order, serves: get"}, "not a read of order"),
        ({"c": "of: customer, serves: gett"}, "Did you mean `get`?"),
        ({"c": "of: customer, serves: get", "d": "of: customer, serves: get"}, "already serves"),
        ({"c": "of: order, in: custmers"}, "Did you mean `customers`?"),
        ({"c": "of: order, in: products"}, "does not descend"),
        ({"c": "of: order, in: customers, partition: id"}, "Partition it by [customer.id]"),
        ({"c": "of: order, in: customers, group: other"}, "takes its `group`"),
        ({"c": "of: order, in: d", "d": "of: customer, partition: email"}, "cannot be shared"),
        ({"c": "of: line, in: d", "d": "of: order, in: customers"}, "itself has `in`"),
        ({"c": "of: order, partition: {hierarchy: [customer]}"}, "two or three levels. Add one"),
        ({"c": "of: order, partition: {hierarchy: customer}"}, "is a list"),
        ({"c": "of: order, partition: [day, {hierarchy: [customer, id]}]"}, "the whole partition key"),
        (
            {"c": "of: order, partition: {hierarchy: [day, {hierarchy: [customer, id]}]}"},
            "cannot hold another",
        ),
        ({"c": "of: order, partition: {hierarchy: [day, day]}"}, "in the key twice"),
        ({"c": "of: order, in: customers, partition: {hierarchy: [customer, id]}"}, "takes its key from"),
        ({"c": "of: line, in: d", "d": "of: order, partition: {hierarchy: [day, id]}"}, "is a hierarchy"),
        ({"c": "of: order, from: c"}, "itself has `from`"),
        ({"c": "of: order, from: lines"}, "`of: line`"),
        ({"c": "of: order, from: orders, with: lines"}, "a view takes no `with`"),
        ({"c": "of: order, from: orders, partition: customer.name"}, "which `orders` lacks"),
        ({"c": "of: order, from: orders, partition: {d: day}"}, "keeps the names"),
        ({"c": "of: order, from: orders, partition: {constant: a}"}, "cannot compute"),
    ],
)
def test_faults_of_layouts(tables, told):
    assert told in fault(text(collections=tables))


@pytest.mark.parametrize("name", bundled_studies())
def test_bundled_collections_keep_the_promises_of_the_model(name):
    for layout in load_study(find_study(name)).layouts.values():
        for c in layout.collections.values():
            parts = [part for part in c.partition + c.clustering if not part.compute]
            assert all(c.shape.columns[part.name] == part.path for part in parts)
            held = {part.path for part in c.partition + c.identifier if not part.compute}
            assert any({Path(c.entity, (), a) for a in unique} <= held for unique in c.entity.unique)


def test_a_second_booking_under_one_surname_overwrites_nothing():
    tables = load_study(find_study("hotels")).layouts["denormalized"].collections
    assert names(tables["reservations_by_guest"].clustering) == ["hotel_id", "confirm_number"]
    assert tables["reservations_by_hotel_date"].added == ()


def test_a_number_has_one_shard_whether_or_not_it_comes_back_as_a_float():
    assert [Shard(64)(float(number)) for number in range(50)] == [Shard(64)(number) for number in range(50)]
