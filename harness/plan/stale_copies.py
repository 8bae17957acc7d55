"""Whether racing writers can leave an old value in a copy, which no plan prevents at a reasonable cost.

>>> plans = planned(hotels, "denormalized", cassandra).plans
>>> [name for name, plan in plans.items() if can_leave_stale_copies(plan, hotels)]
['update_hotel', 'update_guest']
"""

from collections import defaultdict

from harness.plan.effects import changing, created, touched
from harness.plan.fanned import copied
from harness.plan.places import shape_at
from harness.plan.rechecks import OVERWRITING, follows_gates, set_by_formula
from harness.plan.record_sets import RecordSet
from harness.plan.steps import DeleteStep, Edit, InsertStep, Plan, UpdateStep, WriteStep, is_move
from harness.study.entities import Path
from harness.study.formulas import stored_behind
from harness.study.model import Study


def can_leave_stale_copies(plan: Plan, study: Study) -> bool:
    writes = [each for each in plan.writes if not isinstance(each, DeleteStep)]
    if _can_be_overtaken(plan, writes, study) or any(map(is_move, plan.deferred.writes)):
        return True
    if any(_stores_old_values(plan, write, study) for write in writes):
        return True
    return any(_can_miss_a_copy(write, study) or _stores_old_result(write, study) for write in writes)


def _can_be_overtaken(plan: Plan, writes: list[InsertStep | UpdateStep], study: Study) -> bool:
    """Rivals can reach the copies of a value in different orders. Increments come to the same in any."""
    homes, open_to_rivals = defaultdict(set), set()
    for write in writes:
        for edit in (each for each in write.edits if each.kind in OVERWRITING):
            records = edit.records.to(edit.nests[-1].link) if edit.kind == "fill" else edit.records
            for path in _paths(write, edit, study):
                homes[path.holder, path.attribute].add((write.collection, edit.nests, path))
                if not _is_rechecked(plan, write, records, path, study):
                    open_to_rivals.add((path.holder, path.attribute))
    return any(len(homes[each]) > 1 for each in open_to_rivals)


def _stores_old_values(plan: Plan, write: InsertStep | UpdateStep, study: Study) -> bool:
    """A row is stored anew from what was read, which a rival may have changed since."""
    if not (isinstance(write, InsertStep) and write.edits):
        return False
    changeable = [p for p in copied(write.collection) if (p.holder, p.attribute) in changing(study)]
    return not all(_is_rechecked(plan, write, write.rows[0], path, study) for path in changeable)


def _can_miss_a_copy(write: InsertStep | UpdateStep, study: Study) -> bool:
    """No write reaches the copy that a record is given just then, as it is created or changes parents.

    The same goes for one that enters a capped list.
    """
    if any(edit.kind == "fill" and edit.nests[-1].selection.limit for edit in write.edits):
        return True
    for edit in (each for each in write.edits if each.kind in (*OVERWRITING, "add")):
        to_parents = [nest.link for nest in edit.nests if not nest.link.back]
        for path in _paths(write, edit, study):
            if any(ref.changes or ref.source in created(study) for ref in (*to_parents, *path.refs)):
                return True
    return False


def _stores_old_result(write: InsertStep | UpdateStep, study: Study) -> bool:
    """No condition covers the result of a formula if that is deferred, or takes a parent's value."""
    results = [path for edit in write.edits for path in _paths(write, edit, study) if path.computation]
    is_late = write.collection.deferred
    untested = [each for path in results for each in stored_behind(path) if is_late or each.refs != path.refs]
    return any((path.holder, path.attribute) in changing(study) for path in untested)


def _paths(write: WriteStep, edit: Edit, study: Study) -> list[Path]:
    """That of its column. If it writes whole members, then those of theirs that any pattern changes."""
    columns = shape_at(write.collection, edit.nests).columns
    if edit.column:
        return [columns[edit.column]]
    return [path for path in columns.values() if (path.holder, path.attribute) in changing(study)]


def _is_rechecked(plan: Plan, write: WriteStep, records: RecordSet, path: Path, study: Study) -> bool:
    if is_move(write) and path.refs:
        return False  # A rival lists the rows with this copy, and misses one that is between two keys.
    added_and_set = touched(study, "add") & touched(study, "set")
    if (path.holder, path.attribute) in added_and_set - set_by_formula(study):
        return False  # A rival's increment can reach the copy before the new value, or after its repair.
    holders = records.along(path.refs).shortest
    return follows_gates(write.collection) and any(holders in each.records for each in plan.rechecks.values())
