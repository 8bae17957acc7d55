"""Bounds that hold every value an attribute has had."""

import math

from harness.data.scales import ORDERED
from harness.data.state import State
from harness.study.entities import Entity
from harness.study.fields import INTEGERS, After, Aggregate, Snapshot, Value


def bounds(state: State, entity: Entity, attribute: str) -> tuple[Value, Value]:
    """The attribute is a number, a date or a timestamp."""
    name, _, rest = attribute.partition(".")
    if rest:
        return bounds(state, entity.refs[name].target, rest)
    field = entity.fields[name]
    assert field.type.name in ORDERED, f"{entity}.{name} has no bounds"
    values = _generated(state, entity, name) + [
        assignment.value
        for pattern in state.dataset.study.patterns.values()
        for change in pattern.changes
        for assignment in change.assignments
        if change.entity is entity and assignment.attribute == name and assignment.kind == "constant"
    ]
    values = [value for value in values if value is not None]
    low, high = min(values), max(values)
    if field in state.added:
        taken, added = state.added[field]
        low, high = low + taken, high + added
        if field.type.name not in INTEGERS:  # sums of floats can be off by a little
            low, high = math.floor(low - 1e-6), math.ceil(high + 1e-6)
    return low, high


def _generated(state: State, entity: Entity, name: str) -> list[Value]:
    dataset, source = state.dataset, entity.fields[name].source
    maker = dataset.makers[entity][name]
    if entity.fields[name] in dataset.creation_times:
        return dataset.creation_times[entity.fields[name]].extremes(dataset.population)
    if isinstance(source, Snapshot):
        return list(bounds(state, source.path.holder, source.path.attribute))
    if isinstance(source, Aggregate):
        children = dataset.population.largest_family(source.link.inverse)
        amounts = bounds(state, source.link.target, source.attribute) if source.attribute else (1,)
        return [0, *(children * amount for amount in amounts)]
    if isinstance(source, After):
        ends = _generated(state, entity, source.field)
        steps = [round(amount * maker.scale.per_unit) for amount in (source.low, source.high)]
        return [value for step in steps for value in maker.scale.shift(ends, step)]
    return maker.extremes(dataset.top_code(entity, name, state.serials[entity]))
