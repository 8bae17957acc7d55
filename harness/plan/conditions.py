"""The last pass, over all of a layout's plans: which writes are made under a condition.

A row that was read is written back only if it has not changed since, unless its collection is `unsafe`.
Cassandra orders conditional writes by the servers' clocks and plain ones by the clients', so a row that takes
both can lose either. There, one conditional write to a collection makes all its other writes conditional too.
That is dear, so there a move has none if it sets all that can change in its row, and so can lose nothing.

>>> layout = planned(hotels, "denormalized", cassandra)  # Only a guest's last name moves rows.
>>> any(write.conditional for plan in layout.plans.values() for write in plan.writes)
False
"""

from dataclasses import replace

from harness.plan.steps import DeleteStep, LayoutPlan, Phase, UpdateStep, WriteStep, table_of


def add_conditions(layout: LayoutPlan) -> None:
    writes = [write for plan in layout.plans.values() for write in plan.writes]
    exclusive = {
        each
        for each in layout.collections.values()
        if not layout.batch_rules[table_of(each)].mixes_conditions
    }
    guarded = {write.collection for write in writes if can_lose_updates(write, layout)}

    def marked(write: WriteStep) -> WriteStep:
        if write.collection.unsafe:
            return write
        if write.collection in exclusive:
            return replace(write, conditional=write.collection in guarded and _takes_condition(write, layout))
        return replace(write, conditional=isinstance(write, UpdateStep) and write.writes_back)

    def with_marks(phase: Phase) -> Phase:
        return replace(phase, writes=tuple(map(marked, phase.writes)))

    for name, plan in layout.plans.items():
        layout.plans[name] = replace(plan, inline=with_marks(plan.inline), deferred=with_marks(plan.deferred))


def can_lose_updates(write: WriteStep, layout: LayoutPlan) -> bool:
    """Whether, with no condition, it could put back a value that another writer has changed since."""
    if not (isinstance(write, UpdateStep) and write.writes_back):
        return False
    updates = [each for each in layout.writes_to(write.collection) if isinstance(each, UpdateStep)]
    overwritten = {edit.column for edit in write.edits if edit.kind == "set" and not edit.nests}
    changing = {edit.top for update in updates for edit in update.edits}
    return write.method == "rewrite" or not changing <= overwritten


def _takes_condition(write: WriteStep, layout: LayoutPlan) -> bool:
    """A condition is about one row, so a delete of a range or of a shared partition can have none."""
    if not isinstance(write, DeleteStep):
        return True
    collection = write.collection
    is_host = len(layout.tables.get(collection.name, ())) > 1
    return not is_host and len(write.key) == len(collection.partition) + len(layout.row_keys[collection])
