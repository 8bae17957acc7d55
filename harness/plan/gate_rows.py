"""Which of a record's rows takes its condition. A condition helps only if all rivals test the same row.

>>> from harness.study import find_study, load_study
>>> plans = planned(load_study(find_study("tests/plan/rival-gates.yaml")), "copied", cassandra).plans
>>> plans["requeue"].gate.collection, plans["retry"].gate.collection  # Only `requeue` moves that row.
(by_queue, by_queue)
"""

from collections.abc import Iterable

from harness.plan.nested import can_relocate
from harness.plan.places import Place, locate, way_up
from harness.plan.record_sets import RecordSet
from harness.plan.steps import DeleteStep, Edit, LayoutPlan, UpdateStep, WriteStep
from harness.plan.writes import PlannedWrite
from harness.study.entities import Path
from harness.study.layouts import Collection


def best_for_gate(
    writes: Iterable[PlannedWrite], records: RecordSet, paths: list[Path], layout: LayoutPlan
) -> PlannedWrite | None:
    """The write to test these values of the records, if any can."""
    candidates = (each for each in writes if _can_settle(each.step, records, layout))
    return max(candidates, key=lambda each: _merit(each.step, records, paths, layout), default=None)


def takes_conditions(collection: Collection) -> bool:
    """Whether each record is in one of its rows, which is written while the caller waits."""
    others = collection.deferred or collection.counters or collection.grouping or collection.slot
    return collection.is_complete and not others


def holds(step: WriteStep, records: RecordSet, path: Path) -> bool:
    """Whether the step's rows have that value of the records."""
    return bool(locate(step.collection, _place_of(records, step), path))


def columns_to_compare(step: WriteStep, records: RecordSet, paths: list[Path]) -> tuple[str, ...]:
    """The columns and nests with those values. A part of the key is tested by finding the row."""
    collection, place = step.collection, _place_of(records, step)
    if not place and collection.entity is not records.entity:
        return tuple(dict.fromkeys(edit.top for edit in _edits_of(records, step)))
    found = filter(None, (locate(collection, place, path) for path in paths))
    key = {part.name for part in (*collection.partition, *collection.clustering)}
    names = [nests[0].name if nests else column for nests, column in found]
    return tuple(name for name in dict.fromkeys(names) if name not in key)


def _can_settle(step: WriteStep, records: RecordSet, layout: LayoutPlan) -> bool:
    # A parent's copy is in as many rows as it has children, and so perhaps in none.
    is_copy = not all(nest.link.back for nest in _place_of(records, step))
    if is_copy or not takes_conditions(step.collection):
        return False
    if isinstance(step, DeleteStep):
        takes_them = step.rows is records or bool(_place_of(records, step))
        return takes_them and layout.deletes_one_row(step)
    # A change to a list in the records' row can test that row as well.
    return isinstance(step, UpdateStep) and (records in step.rows or bool(_edits_of(records, step)))


def _merit(step: WriteStep, records: RecordSet, paths: list[Path], layout: LayoutPlan) -> tuple[int, ...]:
    """Rival patterns must meet at one row, so this goes by the collection, not by what a caller knows.

    The best has every record, the most of these values, and then the most of those that rivals go by.
    Next comes one in which a change takes the record to another row, since that has a condition anyway.
    Then comes one that the record's identity leads to.
    """
    collection, contested = step.collection, layout.contested.get(records.entity) or paths
    values = {(path.holder, path.attribute) for path in contested}
    key = [part.path for part in (*collection.partition, *collection.clustering) if part.path]
    is_own = collection.entity is records.entity
    has_value_in_key = any((path.holder, path.attribute) in values for path in key)
    by_identity = all(str(part.path) in collection.entity.identity for part in collection.partition)
    place = _place_of(records, step)
    has_all = not any(nest.selection.limit or nest.link.optional for nest in place)
    held = [sum(holds(step, records, path) for path in each) for each in (paths, contested)]
    return has_all, *held, can_relocate(place), has_value_in_key, is_own, by_identity


def _edits_of(records: RecordSet, step: WriteStep) -> list[Edit]:
    edits = step.edits if isinstance(step, UpdateStep) else ()
    return [edit for edit in edits if edit.records.shortest is records]


def _place_of(records: RecordSet, step: WriteStep) -> Place:
    """The nests in which the step's rows hold the records. There are none if the records have the rows."""
    if isinstance(step, DeleteStep):
        places = (place for place, shape in step.collection.shape.places() if shape.entity is records.entity)
        return next((place for place in places if records.along(way_up(place)).shortest is step.rows), ())
    return next((edit.nests for edit in _edits_of(records, step) if edit.kind != "fill"), ())
