"""Which writes read their record again afterwards, so that they undo no rival's update in its copies.

A gate puts the writers of a record in order. But one may stall after its gate, and then write what it made
from the old record over a later writer's copies. So it rechecks: it reads the gate's row again and, if that
has changed, brings the copies that it wrote up to date, and reads once more. Whoever writes a copy last has
then seen it agree with the record. Any later change to the record is followed by its own writer's copies.

>>> from harness.study import find_study, load_study
>>> plans = planned(load_study(find_study("tests/plan/tags.yaml")), "fanned", cassandra).plans
>>> [(gate.collection, recheck.read.lead.latest) for gate, recheck in plans["retag"].rechecks.items()]
[(posts, 'LOCAL_QUORUM')]
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from harness.plan.effects import Effects, changing, touched
from harness.plan.facts import Fact
from harness.plan.nested import carried, changes_parents
from harness.plan.places import shape_at
from harness.plan.record_sets import RecordSet
from harness.plan.steps import Edit, LayoutPlan, UpdateStep, WriteStep, is_move, table_of
from harness.study.entities import Entity
from harness.study.formulas import paths_in
from harness.study.layouts import Collection
from harness.study.model import Study

Attribute = tuple[Entity, str]
OVERWRITING = ("set", "replace", "fill")  # the kinds of edit that can undo a rival's


def is_repairable(write: WriteStep) -> bool:
    """A move needs no repair, since its row is taken before any gate, and so no rival gets past it."""
    return follows_gates(write.collection) and not (write.gate or is_move(write))


def follows_gates(collection: Collection) -> bool:
    return not (collection.unsafe or collection.deferred or collection.base or collection.grouping)


@lru_cache(maxsize=8)
def set_by_formula(study: Study) -> frozenset[Attribute]:
    """The attributes that some pattern works out from values of the same record which can change."""
    return frozenset(
        (change.entity, each.attribute)
        for pattern in study.patterns.values()
        for change in pattern.changes
        for each in change.assignments
        if each.kind == "formula" and not change.links
        if any((change.entity, str(path)) in changing(study) for path in paths_in(each.formula))
    )


def copied_results(layout: LayoutPlan) -> set[Attribute]:
    """The numbers that a repair may store, and that are in more rows than one transaction takes.

    A repair stores the record's value in a copy. A rival's increment could reach the copy after that, and
    count twice. So every writer of these goes through a gate, and sends the copies its result.
    """
    stored = set_by_formula(layout.study) | _carried_numbers(layout)
    return {each for each in stored if len(set(_transactions(layout, each))) > 1}


def _carried_numbers(layout: LayoutPlan) -> set[Attribute]:
    """Those that are added to, and that go along with a nested record to its new parent."""
    added, found = touched(layout.study, "add"), set()
    for entity in {entity for entity, _ in added if any(ref.changes for ref in entity.refs.values())}:
        collections = layout.concerning(entity)
        places = (place for each in filter(follows_gates, collections) for place, _ in each.shape.places())
        paths = {path for place in filter(changes_parents, places) for path in carried(place)}
        # A counter and a sharded number can only be added to.
        paths -= {each.shape.columns[name] for each in collections for name in (*each.counters, *each.summed)}
        found |= {(path.holder, path.attribute) for path in paths}
    return found & added


def _transactions(layout: LayoutPlan, attribute: Attribute) -> Iterator[str]:
    for collection in filter(follows_gates, layout.concerning(attribute[0])):
        if any((path.holder, path.attribute) == attribute for path in collection.paths):
            yield _transaction(layout, collection)


def _transaction(layout: LayoutPlan, collection: Collection) -> str:
    """A name that is the same for collections whose rows of one record are written together."""
    host = layout.collections[table_of(collection)]
    has_same_key = [part.path for part in collection.partition] == [part.path for part in host.partition]
    is_beside = has_same_key or not collection.apart
    return host.name if is_beside and layout.batch_rules[host.name].atomic else collection.name


def results_of(effects: Effects, attributes: set[Attribute]) -> Iterator[Fact]:
    """The values of those attributes that the pattern changes, and what it works them out from."""
    for effect in (each for each in effects.all if (each.records.entity, each.attribute) in attributes):
        yield Fact(effect.records, effect.attribute)
        yield from (each for each in effect.needs if each.records.shortest is effect.records.shortest)


def copies_result(
    records: RecordSet, gate: WriteStep, writes: Iterable[WriteStep], effects: Effects, layout: LayoutPlan
) -> bool:
    """Whether a value that depends on the records' old ones is written apart from their gate."""
    own = [each for each in effects.all if each.kind == "set" and each.records.shortest is records]
    results = {
        each.attribute
        for each in own
        if any((fact.records.entity, fact.about) in changing(layout.study) for fact in each.needs)
        or (records.entity, each.attribute) in set_by_formula(layout.study)
    }
    return any(
        (records, attribute) in edited_values(write.collection, edit)
        for write in filter(is_repairable, writes)
        if isinstance(write, UpdateStep)
        and _transaction(layout, write.collection) != _transaction(layout, gate.collection)
        for edit in write.edits
        for attribute in results
    )


def is_copied(records: RecordSet, writes: Iterable[WriteStep]) -> bool:
    """Whether a write other than their gate sets a value of the records, or puts them in or out of a nest."""
    edits = (
        edit
        for write in filter(is_repairable, writes)
        if isinstance(write, UpdateStep)
        for edit in write.edits
    )
    return any(edit.records.shortest is records and edit.kind != "add" for edit in edits)


def edited_values(collection: Collection, edit: Edit) -> list[tuple[RecordSet, str]]:
    """The records and attributes whose values an edit overwrites."""
    if edit.kind not in OVERWRITING:
        return []
    shape = shape_at(collection, edit.nests)
    records = edit.records.to(edit.nests[-1].link) if edit.kind == "fill" else edit.records
    paths = [shape.columns[edit.column]] if edit.column else shape.columns.values()
    return [(records.along(path.refs).shortest, path.attribute) for path in paths if not path.several]
