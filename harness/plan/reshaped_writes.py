"""Pass 3 for bins, roll-ups, capped collections and keys with several values or none.

>>> from harness.study import find_study, load_study
>>> plans = planned(load_study(find_study("feed")), "on_write", cassandra).plans
>>> [(write.collection, write.rows) for write in plans["follow"].writes if write.collection.fan]
[(timelines, (follow.followee.posts,))]
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

from harness.plan.effects import Effects
from harness.plan.facts import Fact, members_of, values_of
from harness.plan.fanned import is_gated, storing_anew
from harness.plan.inputs import PatternInputs
from harness.plan.record_sets import RecordSet
from harness.plan.row_queries import UNUSED, keys_query, point_query
from harness.plan.rules import Rules
from harness.plan.steps import DeleteStep, Edit, InsertStep, Predicate, Trim, UpdateStep, WriteStep
from harness.plan.writes import PlannedWrite, WritePlanner
from harness.study.entities import Path
from harness.study.formulas import stored_behind
from harness.study.layouts import Collection
from harness.study.model import Study

_KINDS: dict[str, Literal["add", "least", "most"]] = {
    "count": "add",
    "sum": "add",
    "min": "least",
    "max": "most",
}
_TRIMS_IN_A_TURN = 10  # of a capped partition's rows, so that it holds about a tenth more than it keeps


def grouped_writes(collection: Collection, effects: Effects, rules: Rules) -> Iterator[PlannedWrite]:
    """A bin or a roll-up takes each change to one of its records, and is made by the first."""
    grouping = collection.grouping
    assert grouping
    key = (*collection.partition, *collection.clustering)
    used = [part.path for part in key if part.path] + [
        each.path for each in grouping.totals.values() if each.path
    ]
    used += grouping.nest.shape.columns.values() if grouping.nest else ()
    attributes = {str(each) for path in used for each in stored_behind(path)}
    changes = [
        effect
        for effect in effects.all
        if effect.records.entity is collection.entity
        and (effect.kind in ("create", "delete") or effect.attribute in attributes)
    ]
    rows = tuple(dict.fromkeys(effect.records.shortest for effect in changes))
    if not rows:
        return
    edits = [Edit("insert", records, (grouping.nest,)) for records in rows if grouping.nest]
    for column, tally in grouping.totals.items():
        edits += [Edit(_KINDS[tally.function], records, (), column) for records in rows]
    needs = [fact for effect in changes for fact in effect.needs]
    needs += [
        fact for records in rows for fact in values_of(records, [p for u in used for p in stored_behind(u)])
    ]
    step = UpdateStep(collection, "patch", rows, tuple(edits), key)
    if any(edit.kind in ("least", "most") for edit in edits) or not rules.patches(collection, edits):
        step = replace(step, method="rewrite", read=point_query(collection, rules.row_key(collection)))
    yield PlannedWrite(step, needs)


class FanWritePlanner:
    """A record has a row for each member of a set, for each child behind its key, or none at all."""

    def __init__(
        self, study: Study, collection: Collection, inputs: PatternInputs, effects: Effects, rules: Rules
    ) -> None:
        self._study = study
        self._collection = collection
        self._inputs = inputs
        self._effects = effects
        self._rules = rules
        self._key = (*collection.partition, *rules.row_key(collection))
        self._key_paths = [each for part in self._key if part.path for each in stored_behind(part.path)]
        # A row has only one member of its set, so the set itself is read.
        self._paths = [each for path in collection.shape.columns.values() for each in stored_behind(path)]

    def writes(self) -> Iterator[PlannedWrite]:
        entity = self._collection.entity
        yield from (self._insert(each) for each in self._inputs.created if each.entity is entity)
        yield from (self._delete(each) for each in self._effects.deleted if each.entity is entity)
        way = next((path.way_back for path in self._collection.fan if path.way_back), ())
        for children in (*self._inputs.created, *self._effects.deleted) if way else ():
            if children.entity is way[-1].target:
                rows = children.along(link.inverse for link in reversed(way))
                if not self._effects.creates_or_deletes(rows):
                    yield (self._insert if children.new else self._delete)(rows, children)
        yield from self._updates()

    def _values(self, rows: RecordSet, paths: list[Path], only: RecordSet | None) -> list[Fact]:
        of_children = [Path(p.holder, (), p.attribute) for p in paths if p.way_back]
        if not only:
            return list(values_of(rows, paths))
        return [*values_of(only, of_children), *values_of(rows, [p for p in paths if not p.way_back])]

    def _insert(
        self, rows: RecordSet, only: RecordSet | None = None, edits: tuple[Edit, ...] = ()
    ) -> PlannedWrite:
        needs = self._values(rows, self._paths, only)
        needs += [fact for gone in self._effects.deleted for fact in members_of(gone)]
        return PlannedWrite(InsertStep(self._collection, (rows,), only=only, edits=edits), needs)

    def _delete(self, rows: RecordSet, only: RecordSet | None = None) -> PlannedWrite:
        key = tuple((part, part.path) for part in self._key)
        step = DeleteStep(self._collection, rows, key, rows, only=only)
        return PlannedWrite(step, self._values(rows, self._key_paths, only))

    def _can_patch(self, edits: Sequence[Edit]) -> bool:
        """An increment could reach a row that a rival has stored anew with it, and so count twice."""
        collection, rules = self._collection, self._rules
        adds = any(edit.kind == "add" for edit in edits)
        may_count_twice = adds and is_gated(collection) and storing_anew(self._study, collection, rules)
        return rules.patches(collection, edits) and not may_count_twice

    def _updates(self) -> Iterator[PlannedWrite]:
        collection = self._collection
        planned = WritePlanner(
            collection, [collection], self._inputs, self._effects, self._rules
        ).planned_edits()
        edits = tuple(dict.fromkeys(each.edit for each in planned))
        rows = tuple(dict.fromkeys(edit.row.shortest for edit in edits))
        needs = [fact for each in planned for fact in each.needs]
        needs += [fact for gone in self._effects.deleted for fact in members_of(gone)]
        edited = {collection.shape.columns[edit.column] for edit in edits}
        moves = any(part.path in edited for part in self._key)
        if edits and not moves and self._can_patch(edits):
            needs += [fact for records in rows for fact in values_of(records, self._key_paths)]
            yield PlannedWrite(UpdateStep(collection, "patch", rows, edits, self._key), needs)
            return
        cleared = [
            each.ref for change in self._inputs.pattern.changes for each in change.relinks if each.clears
        ]
        for records in rows:  # The rows are copies, so they are written anew from their source.
            if moves:
                yield self._delete(records)
            if records is self._inputs.root and any(
                p.links[:1] == (r,) for p in collection.fan for r in cleared
            ):
                continue  # It is left with no value for the key.
            its_edits = tuple(edit for edit in edits if edit.row.shortest is records)
            step, facts = self._insert(records, edits=its_edits)
            yield PlannedWrite(step, facts + needs)


def trims(writes: Iterable[WriteStep], rules: Rules) -> Iterator[Trim]:
    for insert in writes:
        collection = insert.collection
        if collection.keep and isinstance(insert, InsertStep):
            first, rows, by_range = collection.clustering[0], insert.rows[0], rules.deletes_ranges
            key = collection.partition if by_range else (*collection.partition, *rules.row_key(collection))
            past = (Predicate((), first.name, "<" if first.descending else ">", UNUSED),) if by_range else ()
            delete = DeleteStep(collection, rows, tuple((part, part.path) for part in key), rows, past)
            yield Trim(insert, keys_query(collection), delete, max(collection.keep // _TRIMS_IN_A_TURN, 1))
