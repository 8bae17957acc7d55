"""What writers that race can still do under a layout, once its conditions are planned.

>>> from harness.study import find_study, load_study
>>> study = load_study(find_study("tests/plan/tag-votes.yaml"))
>>> [losing_updates(planned(study, layout, cassandra)) for layout in ("safe", "unsafe")]
[set(), {'vote'}]
"""

from collections import defaultdict

from harness.plan.conditions import can_lose_updates
from harness.plan.effects import changing
from harness.plan.gate_rows import holds
from harness.plan.record_sets import local
from harness.plan.steps import InsertStep, LayoutPlan, OldValue, Plan
from harness.study.entities import Entity, Path
from harness.study.layouts import Collection
from harness.study.model import Study
from harness.study.patterns import Pattern


def contested_values(layout: LayoutPlan) -> dict[Entity, list[Path]]:
    """Of each entity, the old values that any of the plans goes by, and those that any `if` tests."""
    found = defaultdict[Entity, list[Path]](list)
    for plan in layout.plans.values():
        for each in plan.old_values:
            found[each.entity] += [local(each.entity, each.attribute)] if each.attribute else []
        if guard := plan.pattern.guard:
            found[plan.pattern.entity] += [each.path for each in guard.conditions]
    return {entity: list(dict.fromkeys(paths)) for entity, paths in found.items()}


def untested_values(layout: LayoutPlan) -> dict[str, list[OldValue]]:
    """By pattern, the old values that no gate tests, or that a rival tests in another row."""
    places = defaultdict[tuple[Entity, str | None], set[Collection]](set)
    for each in (each for plan in layout.plans.values() for each in plan.old_values):
        if each.tested_in:
            places[each.entity, each.attribute].add(each.tested_in)
    found = {
        name: [each for each in plan.old_values if places[each.entity, each.attribute] != {each.tested_in}]
        for name, plan in layout.plans.items()
    }
    return {name: values for name, values in found.items() if values}


def losing_updates(layout: LayoutPlan) -> set[str]:
    """The patterns that can undo a rival's change."""
    writing_back = {
        name
        for name, plan in layout.plans.items()
        if any(can_lose_updates(write, layout) for write in plan.writes if not write.conditional)
    }
    return writing_back.union(untested_values(layout))


def condition_can_race(plan: Plan, study: Study) -> bool:
    """Whether the pattern's `if` is only read before its writes, so that it may no longer hold at them."""
    guard = plan.pattern.guard
    if not guard:
        return False
    if not guard.absent:
        tested = [
            each.path for each in guard.conditions if (plan.root.entity, str(each.path)) in changing(study)
        ]
        return not plan.gate or not all(holds(plan.gate, plan.root, path) for path in tested)
    claimed = {local(plan.pattern.entity, attribute) for attribute in guard.absent}
    inserts = [write for write in plan.writes if isinstance(write, InsertStep)]
    return not (plan.gate or any(_has_unique_key(write.collection, claimed) for write in inserts))


def unenforced_uniqueness(layout: LayoutPlan) -> list[Pattern]:
    """The creates of which two can find the same values absent, and both take them."""
    creates = (plan for plan in layout.plans.values() if plan.pattern.guard and plan.pattern.guard.absent)
    return [plan.pattern for plan in creates if condition_can_race(plan, layout.study)]


def _has_unique_key(collection: Collection, paths: set[Path]) -> bool:
    """Whether the database refuses a second row with the same values of these paths."""
    partition = {part.path for part in collection.partition if part.path}
    return any(
        partition | {collection.shape.columns[name] for name in key} <= paths
        for key in collection.unique_keys
    )
