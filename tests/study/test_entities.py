import pytest

from harness.study import find_study, load_study
from harness.study.entities import Fanout
from harness.study.fields import After, Between, OneOf, RandomUuid, Sequence, Text, Type
from tests.study.studies import fault, faults, load, text


def thing(fields, keys="count: 5"):
    return text({"thing": f"{{{keys}, fields: {{{fields}}}}}"})


def field(declaration):
    return load(thing(f"x: {declaration}")).entities["thing"].fields["x"]


def test_an_entity_without_a_key_gets_an_id_first():
    customer = load(text()).entities["customer"]
    assert list(customer.fields) == ["id", "name", "email", "nick", "visits", "placed"]
    assert customer.fields["id"].source == RandomUuid()
    assert customer.unique == (("id",), ("email",))


def test_an_own_id_is_the_identity():
    entity = load(thing("name: word, id: {sequence: 7}")).entities["thing"]
    assert (entity.identity, entity.fields["id"].source) == (("id",), Sequence(7, 1))


def test_ways_back_are_named_and_shaped_by_each():
    entities = load(text({"category": "{refs: {product: {each: 0..2}}}"})).entities
    assert {name: link.many for name, link in entities["customer"].backs.items()} == {
        "login": False,
        "orders": True,
    }
    assert list(entities["product"].backs) == ["lines", "categories"]
    assert entities["login"].unique == (("id",), ("customer.id",))
    assert entities["line"].identity == ("order.id", "number")


def test_parents_come_before_their_children():
    study = load(
        "entities: {b: {refs: {a: {each: 2}}}, c: {count: 1},"
        " a: {count: 1, refs: {boss: {to: a, as: staff}}}}\n"
        "patterns: {p: {rate: 1, read: a, with: [staff, bs], fields: [boss.boss]}}"
    )
    assert list(study.entities) == ["c", "a", "b"]
    assert list(study.patterns["p"].shape.columns) == ["boss_id"]


@pytest.mark.parametrize(
    ("declaration", "type", "source"),
    [
        ("uuid4", "uuid", RandomUuid()),
        ("{between: -5..1_000}", "int", Between(-5, 1000)),
        ("{between: 1..3000000000}", "bigint", Between(1, 3_000_000_000)),
        ("{between: 0.50..99}", "decimal", Between(0.5, 99.0, 2)),
        ("{between: 0..1, type: double}", "double", Between(0.0, 1.0)),
        ("{between: 2026-01-01..2026-02-01}", "date", Between("2026-01-01", "2026-02-01")),
        (
            "{between: 2026-01-01..2026-01-02T03:00:00+02:00}",
            "timestamp",
            Between("2026-01-01T00:00:00.000Z", "2026-01-02T01:00:00.000Z"),
        ),
        ("{sequence: 2026-01-01, every: 1w}", "date", Sequence("2026-01-01", 7)),
        (
            "{sequence: 2026-01-01T00:00:00, every: 5m}",
            "timestamp",
            Sequence("2026-01-01T00:00:00.000Z", 300),
        ),
        ("{text: 100..2KB}", "text", Text(100, 2048)),
        ("{one_of: [yes, no, 1]}", "text", OneOf(("yes", "no", "1"))),
        ("{one_of: [02134, 10001]}", "text", OneOf(("02134", "10001"))),
        ("{one_of: [true, true, false]}", "boolean", OneOf((True, True, False))),
        ("{one_of: [1, 2.5]}", "decimal", OneOf((1.0, 2.5))),
    ],
)
def test_sources(declaration, type, source):
    resolved = field(declaration)
    assert (resolved.type, resolved.source) == (Type(type), source)


@pytest.mark.parametrize(
    ("declaration", "type"),
    [
        ("postcode", Type("text")),
        ("boolean", Type("boolean")),
        ("date", Type("date")),
        ("date_time", Type("timestamp")),
        ("latitude", Type("decimal")),
        ("pyfloat", Type("double")),
        ("{faker: random_int, max: 99, type: tinyint}", Type("tinyint")),
        ("{faker: random_int, args: [1, 9_000_000_000]}", Type("bigint")),
        ("{faker: date_between, start_date: 2020-01-01, end_date: today}", Type("date")),
        ("{faker: random_element, elements: {a: 0.9, b: 0.1}}", Type("text")),
        ("{faker: words, args: {unique: true}}", Type("list", Type("text"))),
        ("{faker: binary, length: 8}", Type("text")),
        ("{map: {list: pyint}, keys: [a]}", Type("map", Type("list", Type("int")))),
        ("{struct: {a: word}}", Type("struct", members=(("a", Type("text")),), label="x")),
    ],
)
def test_types_are_inferred(declaration, type):
    assert field(declaration).type == type


def test_after_counts_in_the_units_of_its_field():
    entity = load(thing("a: date_time, b: {after: a, by: 1m..2h}")).entities["thing"]
    assert entity.fields["b"].source == After("a", 60, 7200)


def test_derived_fields():
    entities = load(text()).entities
    assert entities["customer"].fields["placed"].type == Type("bigint")
    assert entities["order"].fields["total"].type == Type("decimal")
    assert str(entities["line"].fields["price"].source.path) == "product.price"
    assert list(entities["line"].fields) == ["number", "price", "quantity"]


def test_different_structs_never_share_a_label():
    fields = (
        load(thing("a: {struct: {s: {struct: {x: word}}}}, s: {struct: {y: word}}")).entities["thing"].fields
    )
    assert (fields["a"].type.members[0][1].label, fields["s"].type.label) == ("s", "s_2")


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ("x: frist_name", "Did you mean `first_name`?"),
        ("x: seed_instance", "no provider `seed_instance`"),
        ("x: {faker: add_provider}", "no provider `add_provider`"),
        ("x: __class__", "no provider"),
        ("x: int", "not their type: write it like {between: 1..100}"),
        ("x: 1..5", "Write a range as {between: 1..5}"),
        ("x: [new, paid]", "{one_of: [new, paid]}"),
        ("x: {type: text}", "Write it like `city`"),
        ("x: {max: 5}", "Did you mean `between`?"),
        ("x: {between: [1, 5]}", "a range such as 1..4"),
        ("x: {between: 1-5}", "two dots: 1..5"),
        ("x: zip", "makes whole files"),
        ("x: pydict", "no stable type"),
        ("x: null_boolean", "no one type"),
        ("x: {faker: word, lenght: 3}", "unexpected keyword argument 'lenght'"),
        ("x: {faker: word, type: int}", "do not fit the type int"),
        ("x: {faker: pyint, type: tinyint}", "do not fit the type tinyint"),
        ("x: {faker: word, unique: true, distinct: 3}", "both `unique`"),
        ("x: {betwen: 1..2}", "Did you mean `between`?"),
        ("x: {between: 9..1}", "runs backwards"),
        ("x: {between: 1...5}", "not a range"),
        ("x: {between: a..b}", "takes numbers, dates or timestamps"),
        ("x: {between: 2026-02-30..2026-03-01}", "not a date"),
        ("x: {between: 1..300, type: tinyint}", "does not fit"),
        ("x: {between: 1..2, text: 5}", "just one of"),
        ("x: {between: 1..2, size: 5}", "takes no `size`"),
        ("x: {sequence: 125, type: tinyint}", "past the end of the type"),
        ("x: {sequence: 2026-01-01, every: 2h}", "whole days"),
        ("x: {sequence: 1, every: 0}", "counts up"),
        ("x: {after: y, by: 1}, y: pyint", "no plain field `y` above"),
        ("x: {sequence: soon}, y: {after: x, by: 1}", "takes numbers, dates or timestamps"),
        ("x: {text: 2PB}", "not a size"),
        ("x: {text: 17MB}", "over 16 MB"),
        ("x: {list: {list: {text: 1KB}, size: 1000}, size: 1000}", "over 16 MB"),
        ("x: {one_of: []}", "empty"),
        ("x: {one_of: [a, null]}", "takes no null"),
        ("x: {set: {struct: {a: word}}}", "cannot hold a struct"),
        ("x: {map: word}", "needs `keys`"),
        ("x: {map: word, keys: [a], size: 2}", "as many keys"),
        ("x: {list: {sequence: 1}}", "takes no `sequence`"),
        ("x: {struct: {a: word}, type: t}, y: {struct: {b: word}, type: t}", "another struct"),
        ("x: {faker: boolean, unique: true}", "cannot identify"),
        ("x: {between: 1.0..2.0, unique: true}", "cannot identify"),
        ("x: {one_of: [a, b], unique: true}", "run out of values"),
        ("y: pyint, id: {after: y, by: 1}", "`id` follows `y`"),
        ("x: {faker: word, optional: true, unique: true}", "is optional"),
        ("x: word, X: word", "only by case"),
        ("ID: word", "only by case"),
        ("a.b: word", "cannot be a name"),
        ("_ts: word", "cannot be a name"),
        ("x: ", "has no values"),
    ],
)
def test_faults_of_fields(fields, told):
    assert told in fault(thing(fields))


@pytest.mark.parametrize(
    ("entity", "told"),
    [
        ("{}", "has no size"),
        ("{count: 0}", "out of range"),
        ("{count: 2.000}", "not a whole number"),
        ('{count: "5,000"}', "not a whole number"),
        ("{count: 1, refs: {order: {each: 2}}}", "takes no `count`"),
        ("{refs: {order: {each: 2}, product: {each: 2}}}", "already has `each`"),
        ("{refs: {order: {each: 2, pick: zipf}}}", "takes no `pick`"),
        ("{refs: {order: {each: 0}}}", "makes no records"),
        ("{refs: {order: {each: {run: 2, skew: zipff}}}}", "Did you mean `zipf`?"),
        ("{refs: {ordre: {each: 2}}}", "Did you mean `order`?"),
        ("{refs: {order: {each: 2, as: status}}}", "with `as`"),
        ("{refs: {order: {each: 2, as: total}}}", "with `as`"),
        ("{count: 1, refs: {a: {to: order}, b: {to: order}}}", "with `as`"),
        ("{refs: {thing: {each: 2}}}", "takes no `each`"),
        ("{count: 1, key: [thing, a], refs: {thing: }, fields: {a: word}}", "itself"),
        ("{key: order, refs: {order: {each: 2}}}", "several records share one `order`"),
        ("{key: n, refs: {order: {each: 2}}, fields: {n: {sequence: 1}}}", "Write [order, n]"),
        ("{key: [line.number, a], refs: {line: {each: 2}}, fields: {a: word}}", "part of the ref"),
        (
            "{key: [order, a], refs: {order: {each: {run: 1..2, production: 3}}}, "
            "fields: {a: {one_of: [x, y]}}}",
            "one order can have 3 things, but only 2 can differ in `a`",
        ),
        ("{key: order.day, refs: {order: {each: 2}}}", "belongs to a parent"),
        ("{count: 1, unique: [a, b], fields: {a: word, b: word}}", "one set or several"),
        ("{key: n, refs: {product: {each: 2}}, fields: {n: {snapshot: product.name}}}", "derived"),
        ("{refs: {line: {each: 2}}, fields: {n: {snapshot: line.price}}}", "itself a snapshot"),
        ("{refs: {order: {each: 2}}, fields: {n: {snapshot: order.total}}}", "itself derived"),
        ("{count: 1, refs: {thing: }, fields: {a: word, n: {snapshot: thing.a}}}", "another entity"),
        ("{count: 1, refs: {thing: }, fields: {a: word, n: {sum: things.a}}}", "cannot be summed"),
        ("{count: 1, refs: {order: }, fields: {n: {count: order}}}", "Name a way back"),
    ],
)
def test_faults_of_entities(entity, told):
    assert told in fault(text({"thing": entity}))


def test_a_circle_of_refs_is_refused():
    assert "a -> b -> a" in fault(text({"a": "{count: 1, refs: {b: }}", "b": "{count: 1, refs: {a: }}"}))


def test_scale_multiplies_the_counts_that_have_a_production():
    entities = load(text({"big": "{count: 100, production: 1e6}"}), scale=0.25).entities
    assert (entities["big"].count, entities["big"].production, entities["customer"].count) == (25, 10**6, 10)
    assert load(text(), scale=3).entities["customer"].count == 30
    assert load(text(), scale=1e-9).entities["customer"].count == 1


def test_overrides():
    overrides = {"order.each": "1", "customer.count": "7", "order.note.size": "1KB", "ship_order.rate": "0.5"}
    study = load_study(find_study("orders", overrides=overrides))
    orders = study.entities["customer"].backs["orders"]
    assert orders.many
    assert orders.each == orders.each_in_production == Fanout(1, 1, "zipf")
    assert study.entities["customer"].count == 7
    assert study.entities["order"].fields["note"].source == Text(1024, 1024)
    assert study.patterns["ship_order"].rate == 0.5
    tags = load(text(), overrides={"product.tags.size": "9"}).entities["product"].fields["tags"].source
    assert (tags.low, tags.high) == (9, 9)


def test_faults_of_overrides():
    assert faults(text(), overrides={"orders.each": "2"}) == [
        "shop.yaml has no `orders.each` to vary. Did you mean `order.each`?"
    ]
    assert "no `login.each` to vary" in faults(text(), overrides={"login.each": "2"})[0]
    assert "with --vary: `lots` is not a whole number" in fault(text(), overrides={"customer.count": "lots"})
