"""The values from which a write works out a record's rows, where a key has several values or none.

Such rows are not read. The write takes their keys from the record, and may store them anew from it. If
another writer changes the record first, rows stay under keys that it no longer has, or a copy loses an
update. So `gates.py` makes the write to the record itself depend on these values being as they were read.

>>> from harness.study import find_study, load_study
>>> study = load_study(find_study("tests/plan/tags.yaml"))
>>> retitle = planned(study, "fanned", cassandra).plans["retitle"].gate
>>> retitle.collection, retitle.gate.compared
(posts, ('tags', 'title', 'votes', 'editor'))
"""

from collections.abc import Iterable, Iterator

from harness.plan.effects import Effects, changed_by_each, changing, has_one_new_value, touched
from harness.plan.facts import Fact, value_of
from harness.plan.record_sets import RecordSet
from harness.plan.rules import Rules
from harness.plan.steps import DeleteStep, Edit, InsertStep, WriteStep
from harness.study.entities import Entity, Path
from harness.study.formulas import stored_behind
from harness.study.layouts import Collection
from harness.study.model import Study


def fanned_values(
    study: Study, effects: Effects, writes: Iterable[WriteStep], rules: Rules
) -> Iterator[Fact]:
    """Of each record that the pattern deletes, or of which it changes one of these values.

    A condition helps only where rivals meet at it, so the record must be one whose changes store rows anew.
    """
    changed = {(effect.records.shortest, effect.attribute) for effect in effects.all}
    for write in (each for each in writes if each.collection.fan):
        contested, values = storing_anew(study, write.collection, rules), list(_gone_by(write))
        holders = {
            records.shortest
            for records, attribute in values
            if records.entity in contested
            and ((records.shortest, attribute) in changed or records.shortest in effects.deleted)
        }
        yield from (each for each in values if each.records.shortest in holders)


def is_gated(collection: Collection) -> bool:
    """A deferred copy is written at any later time, so a condition would not put its writers in order."""
    return bool(collection.fan) and not (collection.unsafe or collection.deferred)


def copied(collection: Collection) -> list[Path]:
    """The stored values that its rows are made of."""
    paths = collection.shape.columns.values()
    return [each for path in paths if not path.way_back for each in stored_behind(path)]


def storing_anew(study: Study, collection: Collection, rules: Rules) -> set[Entity]:
    """Those with a value whose change gives the rows other keys, or is one that no patch can make."""
    changeable = {path for path in copied(collection) if (path.holder, path.attribute) in changing(study)}
    if len(changeable) == 1 and has_one_new_value(study, *changeable):
        return set()  # All rivals would write the same rows.
    key = {part.path for part in (*collection.partition, *collection.clustering)}
    found, edits = set(), []
    for column, path in collection.shape.columns.items():
        for each in changeable.intersection(stored_behind(path)):
            adds = each == path and (each.holder, each.attribute) in touched(study, "add")
            edits.append((each, Edit("add" if adds else "set", RecordSet(collection.entity), (), column)))
            if path in key:
                found.add(each.holder)
    copies = {(path.holder, path.attribute) for path in changeable}
    for changed in filter(copies.intersection, changed_by_each(study)):
        its = {edit: path.holder for path, edit in edits if (path.holder, path.attribute) in changed}
        if its and not rules.patches(collection, list(its)):
            found |= set(its.values())
    return found


def _gone_by(write: WriteStep) -> Iterator[Fact]:
    """A write that only patches or deletes rows goes by a parent's value only if that is in their key."""
    collection = write.collection
    key = [part.path for part in (*collection.partition, *collection.clustering) if part.path]
    in_key = {each for path in key for each in stored_behind(path)}
    paths = [p for p in copied(collection) if isinstance(write, InsertStep) or not p.refs or p in in_key]
    for records in [write.rows] if isinstance(write, DeleteStep) else write.rows:
        yield from (value_of(records, path) for path in paths)
