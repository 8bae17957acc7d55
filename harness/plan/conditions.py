"""The last pass, over all of a layout's plans: which writes are made under a condition.

A row that was read is written back only if it has not changed since, unless its collection is `unsafe`.
Cassandra orders conditional writes by the servers' clocks and plain ones by the clients', so a row that takes
both can lose either. There, one conditional write to a collection makes all its other writes conditional too.
That is dear, so there a move has none if every rival would make the very same move.

>>> layout = planned(hotels, "denormalized", cassandra)  # Only a guest's last name moves rows.
>>> sorted({w.collection.name for plan in layout.plans.values() for w in plan.writes if w.conditional})
['reservations_by_guest']
"""

from dataclasses import replace

from harness.plan.effects import has_one_new_value
from harness.plan.steps import (
    DeleteStep,
    LayoutPlan,
    Phase,
    UpdateStep,
    WriteStep,
    table_of,
)
from harness.study.formulas import stored_behind


def add_conditions(layout: LayoutPlan) -> None:
    writes = [write for plan in layout.plans.values() for write in plan.writes]
    exclusive = {
        each
        for each in layout.collections.values()
        if not layout.batch_rules[table_of(each)].mixes_conditions
    }
    guarded = {write.collection for write in writes if write.gate}
    guarded |= {w.collection for w in writes if can_lose_updates(w, layout) and not w.collection.unsafe}

    def marked(write: WriteStep) -> WriteStep:
        if write.collection in exclusive:
            # A condition is about one row, so a delete of a range can have none.
            of_one_row = not isinstance(write, DeleteStep) or layout.deletes_one_row(write)
            return replace(write, conditional=write.collection in guarded and of_one_row)
        writes_back = isinstance(write, UpdateStep) and write.writes_back and not write.collection.unsafe
        return replace(write, conditional=writes_back or write.gate is not None)

    def with_marks(phase: Phase) -> Phase:
        return replace(phase, writes=tuple(map(marked, phase.writes)))

    for name, plan in layout.plans.items():
        layout.plans[name] = replace(plan, inline=with_marks(plan.inline), deferred=with_marks(plan.deferred))


def can_lose_updates(write: WriteStep, layout: LayoutPlan) -> bool:
    """Whether, with no condition, it could undo a rival's change, or leave a record under two keys."""
    if not (isinstance(write, UpdateStep) and write.writes_back):
        return False
    updates = [each for each in layout.writes_to(write.collection) if isinstance(each, UpdateStep)]
    overwritten = {edit.column for edit in write.edits if edit.kind == "set" and not edit.nests}
    changed = {edit.top for update in updates for edit in update.edits}
    if write.method == "rewrite" or not changed <= overwritten:
        return True
    key = [each for part in write.key if part.path for each in stored_behind(part.path)]
    return not all(has_one_new_value(layout.study, path) for path in key)
