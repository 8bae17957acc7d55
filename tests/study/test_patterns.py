import pytest

from harness.study.patterns import Assignment
from harness.study.shapes import Constant, Given, Own
from tests.study.studies import columns, fault, load, text


def pattern(keys, **more):
    return load(text(pattern=keys, **more)).patterns["p"]


def changes(keys):
    return [
        (change.kind, ".".join(link.name for link in change.links), [a.attribute for a in change.assignments])
        for change in pattern(keys).changes
    ]


def loose_links(keys):
    entities = load(text(pattern=keys)).entities.values()
    backs = [back for entity in entities for back in entity.backs.values()]
    assert all(back.fixed == back.inverse.fixed for back in backs)
    return {repr(back) for back in backs if not back.fixed}


def test_a_read_gets_its_window():
    read = pattern(
        "read: order, by: customer, range: {day: 1d..2w}, order: [-total, day], limit: 5, "
        "where: {status: paid, customer.visits: 2..5}"
    )
    assert [(str(c.path), c.operator, c.value) for c in read.selection.conditions] == [
        ("customer.id", "=", Given("customer.id")),
        ("day", ">=", Given("day from")),
        ("day", "<", Given("day to")),
        ("status", "=", Constant("paid")),
        ("customer.visits", ">=", Constant(2)),
        ("customer.visits", "<", Constant(5)),
    ]
    assert (read.span.low, read.span.high, read.selection.limit) == (1, 14, 5)
    assert [(str(s.path), s.descending) for s in read.selection.order] == [("total", True), ("day", False)]


def test_a_star_leaves_out_tallies_and_the_container():
    shape = pattern("read: customer, with: [orders.lines, {orders: {fields: [day]}}]").shape
    assert list(shape.columns) == ["id", "name", "email", "nick", "visits"]
    orders = shape.nests["orders"].shape
    assert list(orders.columns) == ["day"]
    assert list(orders.nests["lines"].shape.columns) == ["number", "price", "quantity", "product_id"]


def test_names_of_columns():
    extra = {"move": "{count: 1, refs: {from: {to: order, as: a}, to: {to: order, as: b}}}"}
    read = pattern(
        "read: move, fields: [from.customer.name, to.customer.name, to.day, {n: id}]", entities=extra
    )
    assert columns(read.shape) == {
        "from_customer_name": "from.customer.name",
        "to_customer_name": "to.customer.name",
        "to_day": "to.day",
        "n": "id",
    }


def test_assignments_gather_into_changes():
    assert changes("update: customer, set: [orders.status, name, login, orders.day, orders.lines]") == [
        ("update", "", ["name"]),
        ("update", "orders", ["status", "day"]),
        ("update", "login", ["hash"]),
        ("update", "orders.lines", ["quantity"]),
    ]
    assert changes("delete: line, then: {update: order.customer, set: visits}") == [
        ("delete", "", []),
        ("update", "order.customer", ["visits"]),
    ]


def test_constants_take_the_plain_form_of_their_field():
    (change,) = pattern(
        "update: customer, set: [email, {name: 007, nick: null}, {visits: {add: -1}}]"
    ).changes
    assert change.assignments == (
        Assignment("email", "fresh"),
        Assignment("name", "constant", "007"),
        Assignment("nick", "constant", None),
        Assignment("visits", "add", -1),
    )
    (change,) = pattern("update: product, set: [{tags: [b, a, b]}, {price: 5}]").changes
    assert [repr(assignment.value) for assignment in change.assignments] == ["['a', 'b']", "5.0"]


def test_then_compares_with_values_of_the_record():
    write = pattern("create: line, then: {update: product, where: {name: $order.status..z}, set: price}")
    low, high = write.changes[0].conditions
    assert (low.operator, str(low.value.path), type(low.value)) == (">=", "order.status", Own)
    assert (high.operator, high.value) == ("<", Constant("z"))


@pytest.mark.parametrize(
    ("keys", "loose"),
    [
        ("create: customer, with: [login, orders]", set()),
        ("create: customer, with: [login, orders.lines]", {"product.lines"}),
        ("create: order", {"customer.orders"}),
        ("create: product, with: lines", {"order.lines"}),
        ("delete: customer", {"product.lines"}),
        ("delete: product", {"order.lines"}),
        ("update: customer, set: name, then: {delete: orders}", {"customer.orders", "product.lines"}),
    ],
)
def test_links_are_fixed_unless_children_come_or_go_on_their_own(keys, loose):
    assert loose_links(keys) == loose


def test_thresholds():
    study = load(
        text(pattern="read: order, thresholds: {p99_ms: 5}", top="thresholds: {monthly_cost: 1_000}")
    )
    assert (study.patterns["p"].thresholds, study.thresholds) == ({"p99_ms": 5}, {"monthly_cost": 1000})


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ("by: id", "needs one of `read`"),
        ("get: order", "Did you mean `read`?"),
        ("read: order, order: id desc", "a `-` before it to descend"),
        ("read: order, delete: order", "just one of"),
        ("read: ordr", "Did you mean `order`?"),
        ("read: order, whit: lines", "Did you mean `with`?"),
        ("read: order, with: line", "Did you mean `lines`?"),
        ("read: order, with: status", "is a field"),
        ("read: order, with: lines.order", "straight back"),
        ("read: order, with: customer.orders", "straight back"),
        ("read: order, with: {customer: {order: name}}", "is one record"),
        ("read: order, with: {lines: {fields: order.day}}", "nested in"),
        ("read: order, fields: [lines.price]", "through `with`"),
        ("read: order, fields: [{a: day}, {b: day}]", "called both"),
        ("read: order, fields: [{Status: day}, status]", "would both be called"),
        ("read: order, fields: [day.month]", "past the field"),
        ("read: order, fields: []", "returns nothing"),
        ("read: order, by: total", "count or a sum"),
        ("read: customer, order: nick", "is optional"),
        ("read: product, order: tags", "is a set"),
        ("read: order, order: id", "uuid"),
        ("read: order, limit: 5, page: 2", "`order`"),
        ("read: order, range: {status: 1}", "no widths"),
        ("read: order, range: {day: 0d..1d}", "no width"),
        ("read: order, by: day, range: {day: 1d}", "held by the caller"),
        ("read: order, where: {day: soon}", "not a date"),
        ("read: order, where: {day: $day}", "no record"),
        ("read: customer, where: {visits: 3..3}", "nothing is in"),
        ("read: order, set: day", "takes no `set`"),
        ("read: order, pick: zipff", "Did you mean `zipf`?"),
        ("read: order, thresholds: {error_rate: 5}", "from 0 to 1"),
        ("read: order, thresholds: {monthly_cost: 5}", "no key `monthly_cost`"),
        ("create: customer", "Add `login` to `with`"),
        ("create: login", "apart from their customer"),
        ("create: order, with: customer", "is a parent"),
        ("create: line, by: order.customer.email", "Add `order.customer.id`"),
        ("create: order, with: {lines: {fields: price}}", "takes no `fields`"),
        ("create: order, then: {delete: lines}", "has no `lines` yet"),
        ("create: order, then: {delete: customer.orders}", "straight back"),
        ("delete: login", "apart from their customer"),
        ("delete: order, by: customer", "single out one order"),
        ("delete: order, then: {update: lines, set: quantity}", "both updates and deletes line"),
        ("update: order", "needs `set`"),
        ("update: order, set: id", "identity"),
        ("update: line, set: order", "identi"),
        ("update: order, set: total", "follows from the children"),
        ("update: line, set: price", "is a snapshot"),
        ("update: order, set: customer.email", "is unique"),
        ("update: customer, set: {email: a}", "is unique"),
        ("update: customer, by: email, set: email", "which `p` changes"),
        ("update: customer, set: {name: null}", "only an optional field"),
        ("update: customer, set: {name: {add: 1}}", "nothing can be added"),
        ("update: customer, set: {visits: {add: 0.5}}", "not a whole number"),
        ("update: customer, set: [orders, orders.day]", "twice"),
        ("update: customer, set: name, then: {update: orders, where: {day: $name}, set: day}", "types"),
        ("update: customer, set: name, then: {update: orders, where: {status: new}, set: lines}", "reach"),
    ],
)
def test_faults_of_patterns(keys, told):
    assert told in fault(text(pattern=keys))


@pytest.mark.parametrize(
    ("entity", "told"),
    [
        ("{count: 3, refs: {product: , parent: {to: thing, as: replies}}}", "cascade without end"),
        ("{refs: {customer: {each: 1}, product: }}", "apart from their customer"),
    ],
)
def test_faults_of_cascades(entity, told):
    assert told in fault(text({"thing": entity}, "delete: product"))


def test_a_member_of_a_unique_set_cannot_be_set():
    entity = "{count: 1, unique: [[a, b]], fields: {a: word, b: word}}"
    assert "part of a unique set" in fault(text({"thing": entity}, "update: thing, set: a"))
