"""Refuses a study that would generate more than a machine can hold, or than a type can count."""

from harness.study.entities import Entity, Fanout
from harness.study.field_sizes import most_bytes
from harness.study.fields import (
    INTEGERS,
    After,
    Between,
    Field,
    Sequence,
    amount,
)
from harness.study.parsing import limits, values
from harness.study.parsing.document import Word
from harness.study.parsing.faults import Fault
from harness.study.parsing.scope import Scope


def check_volume(scope: Scope, places: dict[Entity, Word]) -> None:
    records: dict[Entity, float] = {}
    for entity, at in places.items():
        owner = entity.owner
        each = owner.each if owner else None
        if owner and each:
            records[entity] = min(records[owner.target] * _middle(each), 1e30)
        else:
            records[entity] = entity.count or 0
        if sum(map(most_bytes, entity.fields.values())) > limits.RECORD_BYTES:
            most = limits.RECORD_BYTES // 1024**2
            scope.add(Fault(at, f"one {entity} could be over {most} MB, the limit. Make its fields smaller."))
    total = sum(records.values())
    if total > limits.RECORDS:
        largest = max(records, key=lambda entity: records[entity])
        scope.add(
            Fault(
                places[largest],
                f"a run would generate about {total:,.0f} records, most of them of {largest}, and the limit "
                f"is {limits.RECORDS:,}. Lower `count`, `each` or --scale; `production` takes the real size.",
            )
        )
        return
    for entity, at in places.items():
        series = entity.owner.each.high if entity.owner and entity.owner.each else records[entity]
        for field in entity.fields.values():
            if not all(_holds(field, reach) for reach in _extremes(entity, field, series)):
                fault = f"`{field.name}` of {entity} would run past the end of the type {field.type.name}"
                scope.add(Fault(at, f"{fault}. Give it smaller steps or a wider type."))


def _middle(each: Fanout) -> float:
    return each.mean if each.percentiles else (each.low + each.high) / 2


def _extremes(entity: Entity, field: Field, series: float) -> list[float]:
    """The lowest and highest value of a computed field, as numbers in the units of its steps."""
    match field.source:
        case Between(low=low, high=high):
            return [amount(field, low), amount(field, high)]
        case Sequence(start=start, step=step):
            return [amount(field, start), amount(field, start) + step * max(0, int(series) - 1)]
        case After(field=name, low=low, high=high):
            base = _extremes(entity, entity.fields[name], series) or [0, 0]
            return [base[0] + low, base[1] + high]
    return []


def _holds(field: Field, number: float) -> bool:
    if field.type.name in ("date", "timestamp"):
        return amount(field, "0001-01-01") <= number <= amount(field, "9999-12-31T23:59:59.999")
    return field.type.name not in INTEGERS or values.fits(number, field.type.name)
