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

from harness.plan.effects import Effects, changing, has_one_new_value, touched
from harness.plan.facts import Fact, value_of
from harness.plan.record_sets import RecordSet
from harness.plan.rules import Rules
from harness.plan.steps import DeleteStep, Edit, InsertStep, WriteStep
from harness.study.entities import Path
from harness.study.formulas import stored_behind
from harness.study.layouts import Collection
from harness.study.model import Study


def fanned_values(
    study: Study, effects: Effects, writes: Iterable[WriteStep], rules: Rules
) -> Iterator[Fact]:
    """Of each record that the pattern deletes, or of which it changes one of these values."""
    changed = {(effect.records.shortest, effect.attribute) for effect in effects.all}
    for write in writes:
        if write.collection.fan and _is_stored_anew(study, write.collection, rules):
            values = list(_gone_by(write))
            holders = {
                records.shortest
                for records, attribute in values
                if (records.shortest, attribute) in changed or records.shortest in effects.deleted
            }
            yield from (each for each in values if each.records.shortest in holders)


def is_kept_exact(collection: Collection) -> bool:
    """A deferred copy is written at any later time, so a condition would not put its writers in order."""
    return bool(collection.fan) and not (collection.unsafe or collection.deferred)


def _gone_by(write: WriteStep) -> Iterator[Fact]:
    """A write that only patches or deletes rows goes by a parent's value only if that is in their key."""
    collection = write.collection
    key = [part.path for part in (*collection.partition, *collection.clustering) if part.path]
    in_key = {each for path in key for each in stored_behind(path)}
    paths = [p for p in _copied(collection) if isinstance(write, InsertStep) or not p.refs or p in in_key]
    for records in [write.rows] if isinstance(write, DeleteStep) else write.rows:
        yield from (value_of(records, path) for path in paths)


def _copied(collection: Collection) -> list[Path]:
    paths = collection.shape.columns.values()
    return [each for path in paths if not path.way_back for each in stored_behind(path)]


def _is_stored_anew(study: Study, collection: Collection, rules: Rules) -> bool:
    """Whether some pattern changes a key of its rows, or makes another change that a patch cannot."""
    if all(has_one_new_value(study, path) for path in _copied(collection)):
        return False  # All rivals would write the same rows.
    key = {part.path for part in (*collection.partition, *collection.clustering)}
    records, edits = RecordSet(collection.entity), []
    for column, path in collection.shape.columns.items():
        behind = {(each.holder, each.attribute) for each in stored_behind(path)}
        if behind & changing(study):
            if path in key:
                return True
            edits.append(Edit("add" if behind & touched(study, "add") else "set", records, (), column))
    return bool(edits) and not rules.patches(collection, edits)
