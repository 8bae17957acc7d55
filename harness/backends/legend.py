"""How a stored value is made, and where a request's values come from, in words that suit any database.

>>> from harness.study.buckets import CALENDAR
>>> bucket_in_words(CALENDAR["week"], "sent")
'the first day of the week of sent, from Monday, in UTC'
>>> bucket_in_words(Bucket(864000, "seconds"), "sent")
'floor(t / 864000), where t is sent in seconds since 1970-01-01 UTC'
"""

import json
from collections.abc import Iterator
from dataclasses import replace

from harness.plan.atomicity import may_be_several
from harness.plan.steps import Address, Each, Fetch, Floor, Listed, Operand
from harness.study.buckets import CALENDAR
from harness.study.entities import Path
from harness.study.fields import Aggregate, Formula, Member, Snapshot, Value
from harness.study.formulas import Arithmetic, Expression
from harness.study.layouts import Bucket, Collection, KeyPart, Label, Shard, Slot
from harness.study.shapes import Constant, Given, Nest, Own, Row, Shape
from harness.wording import listed

# What the last word of a given value's name means.
_GIVEN = {
    "from": "lower end of",
    "to": "upper end of",
    "any": "values of",
    "prefix": "start of",
    "contains": "part of",
}


def literal(value: Value) -> str:
    """As JSON on one line, with whatever a page or a terminal would hide written as an escape."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def _figure(number: float) -> str:
    return f"{number:f}".rstrip("0").rstrip(".")


def _bucket_number(bucket: Bucket, source: str) -> str:
    width = _figure(bucket.width)
    if bucket.unit == "numbers":
        return f"floor({source} / {width})"
    if bucket.unit == "months":
        return f"floor((12 * year + month - 1) / {width}), with the year and month of {source} in UTC"
    since = f"(t - {_figure(bucket.origin)})" if bucket.origin else "t"
    return f"floor({since} / {width}), where t is {source} in seconds since 1970-01-01 UTC"


def _bucket_start(bucket: Bucket, source: str) -> str:
    start = "the first day" if bucket.stored == "date" else "the start"
    for period, each in CALENDAR.items():
        if replace(bucket, stored=each.stored) == each:
            whole = "the day" if period == "day" and bucket.stored == "date" else f"{start} of the {period}"
            return f"{whole} of {source}, {'from Monday, ' if period == 'week' else ''}in UTC"
    if bucket.unit == "numbers":
        return f"{_figure(bucket.width)} * {_bucket_number(bucket, source)}"
    return f"{start} of the bucket whose number is {_bucket_number(bucket, source)}"


def bucket_in_words(bucket: Bucket, source: str) -> str:
    if bucket.stored == "bigint":
        return _bucket_number(bucket, source)
    form = {"text": ", as text", "int": ", as a number of its digits"}.get(bucket.stored, "")
    return _bucket_start(bucket, source) + form


def _computed(part: KeyPart, collection: Collection, row: Row | None) -> str:
    match part.compute:
        case Label(text):
            return f"always {literal(text)}"
        case Slot(count):
            return f"a shard from 0 to {count - 1}. An increment goes to any one, and a read adds all up"
        case Shard(count):
            words = f"the CRC-32 (as in zlib) of {part.path} as text in UTF-8, modulo {count}"
        case _:
            assert part.compute
            words = bucket_in_words(part.compute, str(part.path))
    source = row.get(collection.shape.column(part.path) or "") if row and part.path else None
    if source is None:
        return words
    # A shard is worked out from Python's text of a truth value, which JSON spells otherwise.
    shown = literal(str(source) if isinstance(source, bool) else source)
    return f"{words}. {shown} gives {literal(part.compute(source))}"


def _formula(expression: Expression) -> str:
    if isinstance(expression, Arithmetic):
        return f"({_formula(expression.left)} {expression.operator} {_formula(expression.right)})"
    if isinstance(expression, Constant):
        return literal(expression.value)
    return str(expression.path if isinstance(expression, Own) else expression)


def _column(name: str, path: Path) -> str:
    """Nothing for a field that is stored as it is, under its own name."""
    source = path.field.source
    if path.several:
        return f"one value of {path}"
    if path.refs or isinstance(source, Member):
        return f"a copy of {path}"
    if "." in path.attribute:
        return f"its {path}"
    if isinstance(source, Aggregate):
        counted = f"sum of {source.attribute} over" if source.attribute else "number of"
        return f"the {counted} its {source.link.name}"
    if isinstance(source, Snapshot):
        return f"{source.path} as it was when the record was created"
    if isinstance(source, Formula):
        return _formula(source.expression)
    return "" if name == path.attribute else f"its own {path}"


def _nest(nest: Nest) -> str:
    name, selection = nest.link.name, nest.selection
    if not selection.limit:
        return f"its {name}"
    order = listed(f"{each.path}{' descending' * each.descending}" for each in selection.order)
    return f"{'the first' if order else 'any'} {selection.limit} of its {name}{f', by {order}' * bool(order)}"


def meanings(collection: Collection, row: Row | None) -> dict[str, str]:
    """Of each column, computed part and nest. It is empty for a field that is stored as it is."""
    shape, grouping = collection.shape, collection.grouping
    parts = (part for part in (*collection.partition, *collection.clustering) if part.compute)
    found = {part.name: _computed(part, collection, row) for part in parts}
    found |= {name: _column(name, path) for name, path in shape.columns.items()}
    found |= {name: _nest(nest) for name, nest in shape.nests.items()}
    if not grouping:
        return found
    for name, (function, path) in grouping.totals.items():
        found[name] = f"the {function} of {f'{path} over ' if path else ''}the records with this key"
    if grouping.cut and isinstance(grouping.cut.compute, Bucket):
        bucket = replace(grouping.cut.compute, stored="timestamp")
        found[grouping.cut.name] = _bucket_start(bucket, str(grouping.cut.path))
    return found | ({grouping.nest.name: "the records with this key"} if grouping.nest else {})


def nested_meanings(shape: Shape, above: str) -> Iterator[tuple[str, str]]:
    """Of what needs explaining within a nest, by its path from the row."""
    for name, path in shape.columns.items():
        if words := _column(name, path):
            yield f"{above}.{name}", words
    for name, nest in shape.nests.items():
        yield f"{above}.{name}", _nest(nest)
        yield from nested_meanings(nest.shape, f"{above}.{name}")


def operand_in_words(operand: Operand, fetch: Fetch | None) -> str:
    match operand:
        case Given(""):
            return "that of the row which is written"
        case Given(name):
            path, _, last = name.rpartition(" ")
            return (
                f"the caller's {_GIVEN[last]} {path}" if path and last in _GIVEN else f"the caller's {name}"
            )
        case Constant(value):
            return literal(value)
        case Own(path):
            return f"the {path} of the {path.entity}, before the write"
        case Each(path):
            assert fetch and fetch.outer
            return f"the {path} of {'each of ' * may_be_several(fetch.outer)}{fetch.outer!r}"
        case Listed(values):
            return f"each of {operand_in_words(values, fetch)}"
        case Floor(value, _):
            return f"the start of the bin of {operand_in_words(value, fetch)}"


def address_in_words(address: Address, fetch: Fetch) -> str:
    compute = address.part.compute
    if isinstance(compute, Label):
        return literal(compute.text)
    if address.equal:
        return f"{'made from ' if compute else ''}{operand_in_words(address.equal, fetch)}"
    if isinstance(compute, Shard):
        return f"each of 0 to {compute.count - 1}"
    first = f"that of {operand_in_words(address.low, fetch)}" if address.low else "the lowest in use"
    last = f"that of {operand_in_words(address.high, fetch)}" if address.high else "the highest in use"
    if address is fetch.walked and fetch.descends:
        return f"each bucket from {last} down to {first}"
    return f"each bucket from {first} up to {last}"
