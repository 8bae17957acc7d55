"""Turns a picked record's values into what a caller asks for: a range, a part of a text, or a missing key."""

import uuid

import numpy as np

from harness.data.rng import Ints, KeyedRng
from harness.data.scales import Scale
from harness.study.fields import INTEGERS, NUMBERS, Type, Value
from harness.study.patterns import Search, Span

_PREFIX, _FRAGMENT = 3, 5  # characters
_LEAST = {"tinyint": -(2**7), "smallint": -(2**15)}


def range_of(span: Span, anchors: list[Value], widths: Ints) -> dict[str, list[Value]]:
    """`anchors` are the picked records' values, or the present. `widths` are in ticks of the path's scale."""
    type, align = span.path.field.type, span.align
    start, end = f"{span.path} from", f"{span.path} to"
    if span.side and not span.now:
        return {end if span.side == "before" else start: anchors}
    scale, widths = Scale.of(type, f"The range of {span.path}"), np.maximum(widths, 1)
    if align:
        floors = [align.floor(each, type) for each in anchors]
        ceilings = [align.start(align.number(each) + 1, type) for each in anchors]
        step = round(align.seconds * scale.per_unit / (86_400 if type.name == "date" else 1))
        widths = np.maximum(widths // step, 1) * step
    else:
        floors, ceilings = anchors, scale.shift(anchors, 1)
    if span.side and not span.whole:
        return {end: scale.shift(floors, -widths)}
    if span.whole:
        return {end: floors} if span.side else {start: floors, end: ceilings}
    if span.now:
        return {start: scale.shift(ceilings, -widths), end: ceilings}
    return {start: floors, end: scale.shift(floors, widths)}


def widest(span: Span, anchor: Value) -> dict[str, Value]:
    """The ends of the range that holds the most."""
    width = span.low if span.side else span.high
    ticks = 0 if span.side and not span.now else round(width * Scale.of(span.path.field.type, "").per_unit)
    return {name: ends[0] for name, ends in range_of(span, [anchor], np.array([ticks])).items()}


def searched_for(search: Search, value: Value) -> Value:
    """What a caller who is after the record with this value types."""
    if search.operator == "any" or value is None:
        return (value,) if search.operator == "any" else None
    middle = max(len(value) - _FRAGMENT, 0) // 2
    return value[:_PREFIX] if search.operator == "prefix" else value[middle : middle + _FRAGMENT]


def unknown_value(type: Type, rng: KeyedRng, number: int) -> Value:
    """One that no generator makes, or hardly ever. They differ, so that misses do not share a partition."""
    [bits] = rng.bits(np.array([number])).tolist()
    if type.declared == "inet":
        return f"240.{bits % 256}.{(bits >> 8) % 256}.{(bits >> 16) % 256}"  # a reserved block
    if type.name == "uuid":
        return str(uuid.UUID(int=bits << 64 | bits, version=4))
    if type.declared == "time":
        return 86_399
    if type.name in NUMBERS:
        least = _LEAST.get(type.name, -(2**31))
        return (int if type.name in INTEGERS else float)(least + bits % (-least // 16))
    if type.name in ("date", "timestamp"):
        scale = Scale.of(type, "")
        return scale.shift(["1800-01-01"], bits % 20_000)[0]
    return f"none-{bits:x}"
