"""Races that no condition can settle under a layout, and that it has not asked for.

Such a layout saves the work that its rivals pay for, and gets wrong data. So it is disqualified.

>>> from harness.study import find_study, load_study
>>> study = load_study(find_study("tests/cases/plans/unenforced-unique.yaml"))
>>> [[each.subject for each in race_breaches(planned(study, name, cosmos))] for name in ("plain", "keyed")]
[['sign_up'], []]
"""

from collections.abc import Iterator

from harness.forecast.model import Breach
from harness.plan.races import unenforced_uniqueness, untested_values
from harness.plan.steps import LayoutPlan, OldValue
from harness.study.entities import Entity
from harness.study.formulas import stored_behind
from harness.study.patterns import Pattern
from harness.wording import listed


def race_breaches(layout: LayoutPlan) -> Iterator[Breach]:
    for name, values in untested_values(layout).items():
        unasked = [each for each in values if not _is_asked_for(each, layout)]
        if unasked:
            yield _of_old_values(name, unasked[0].entity, layout)
    for pattern in unenforced_uniqueness(layout):
        if not _has_unsafe_records(pattern.entity, layout):
            yield _of_unique_values(pattern)


def _has_unsafe_records(entity: Entity, layout: LayoutPlan) -> bool:
    unsafe = (each for each in layout.layout.collections.values() if each.unsafe)
    return any(shape.entity is entity for each in unsafe for _, shape in each.shape.places())


def _is_asked_for(value: OldValue, layout: LayoutPlan) -> bool:
    """By `races: unsafe` on its records or on a copy of it, or by a counter that the layout insists on."""
    entity, attribute = value.entity, value.attribute
    for collection in layout.collections.values():
        if collection.unsafe:
            held = [each for path in collection.paths for each in stored_behind(path)]
        else:
            counters = collection.counters if collection.increments == "counter" else ()
            held = [collection.shape.columns[name] for name in counters]
        if any(path.holder is entity and attribute in (path.attribute, None) for path in held):
            return True
    return _has_unsafe_records(entity, layout)


def _of_old_values(pattern: str, entity: Entity, layout: LayoutPlan) -> Breach:
    attributes = [f"`{path}`" for path in layout.contested[entity]]
    fact = f"`{pattern}` can lose updates, since no one row can test that its `{entity}` is as it was read."
    columns = f" with {listed(attributes)}" if attributes else ""
    fix = f"Give each `{entity}` one row{columns}, that is not deferred or sharded"
    return _breach(pattern, fact, fix, entity)


def _of_unique_values(pattern: Pattern) -> Breach:
    assert pattern.guard
    entity, values = pattern.entity, listed(f"`{each}`" for each in pattern.guard.absent)
    fact = f"Two callers of `{pattern.name}` can both find the same {values} absent, and both take it."
    return _breach(pattern.name, fact, f"Add a collection of `{entity}` with just that for its key", entity)


def _breach(pattern: str, fact: str, fix: str, entity: Entity) -> Breach:
    message = f"{fact} {fix}, or accept the risk with `races: unsafe` on a collection of `{entity}`."
    return Breach(when="now", kind="lost_updates", limit="lost updates", subject=pattern, message=message)
