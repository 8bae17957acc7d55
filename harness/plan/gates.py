"""Pass 3, continued: the write that settles a pattern's condition, and what has to be read for it.

A pattern has a condition if it has an `if`, or if it works a value out from others that can change.
Where no write can settle it, the condition is only read beforehand.

>>> from harness.study import find_study, load_study
>>> plans = planned(load_study(find_study("feed")), "on_read", cosmos).plans
>>> plans["follow"].gate.collection, plans["publish"].gate  # Only `follow` has an `if`.
(following, None)
"""

from collections.abc import Callable
from dataclasses import replace

from harness.plan.effects import touched
from harness.plan.facts import Aspect, Fact, RowIn, values_of
from harness.plan.inputs import PatternInputs
from harness.plan.places import locate
from harness.plan.record_sets import local
from harness.plan.steps import (
    DeleteStep,
    Edit,
    Gate,
    InsertStep,
    LayoutPlan,
    Predicate,
    UpdateStep,
    WriteStep,
)
from harness.plan.writes import PlannedWrite
from harness.study.entities import Path
from harness.study.formulas import paths_in, stored_behind
from harness.study.layouts import Collection

Replan = Callable[[Collection], list[PlannedWrite]]  # its writes, with no update made blind


class Gating:
    def __init__(self, inputs: PatternInputs, layout: LayoutPlan, writes: list[PlannedWrite]) -> None:
        self._inputs, self._root, self._guard = inputs, inputs.root, inputs.pattern.guard
        self._layout = layout
        self.writes = list(writes)
        self.needs: list[Fact] = []  # before any write

    def settle(self, replan: Replan) -> None:
        if self._root.new:
            self._if_absent()
            return
        tested = [each.path for each in self._guard.conditions] if self._guard else []
        as_read = self._as_read()
        candidates = [each for each in self.writes if self._can_settle(each.step)]
        if not self._guard:
            candidates = [each for each in candidates if as_read and not each.step.collection.unsafe]
        chosen = max(candidates, key=lambda each: self._merit(each.step, tested + as_read), default=None)
        if chosen and tested and not as_read and self._is_blind(chosen.step, tested):
            assert self._guard
            column = chosen.step.collection.shape.column
            tests = [Predicate((), column(c.path) or "", c.operator, c.value) for c in self._guard.conditions]
            self._mark(chosen, chosen, Gate(tests=tuple(tests)))
            return
        self.needs += values_of(self._root, tested) if tested else ()
        if not chosen:
            return
        collection = chosen.step.collection
        if isinstance(chosen.step, UpdateStep):
            reread = next(each for each in replan(collection) if isinstance(each.step, UpdateStep))
        else:
            reread = chosen._replace(needs=[*chosen.needs, Fact(self._root, RowIn(collection, whole=True))])
        self._mark(chosen, reread, Gate(compared=self._columns(chosen.step, tested + as_read)))

    def probe(self) -> None:
        """Reads whether the record is there."""
        records = self._inputs.existing or self._root
        self.needs += [*values_of(records, records.selection.paths), Fact(records, Aspect.PRESENT)]

    def _if_absent(self) -> None:
        if not self._guard:
            return
        unique = {local(self._root.entity, attribute) for attribute in self._guard.absent}
        for write in self.writes:
            step, collection = write.step, write.step.collection
            key = {part.path for part in (*collection.partition, *self._layout.row_keys[collection])} - {None}
            if (
                isinstance(step, InsertStep)
                and step.rows == (self._root,)
                and _is_plain(collection)
                and key <= unique
            ):
                self._mark(write, write, Gate())
                return
        self.probe()

    def _mark(self, old: PlannedWrite, new: PlannedWrite, gate: Gate) -> None:
        self.writes[self.writes.index(old)] = new._replace(step=replace(new.step, gate=gate))

    def _as_read(self) -> list[Path]:
        """The record's own values that the write goes by, and that another could change meanwhile."""
        entity, study = self._root.entity, self._layout.study
        own = [a for change in self._inputs.pattern.changes if not change.links for a in change.assignments]
        paths = [path for each in own if each.kind == "formula" for path in paths_in(each.formula)]
        assigned = [local(entity, each.attribute) for each in own if each.kind != "add"]
        for step in (each.step for each in self.writes if isinstance(each.step, UpdateStep)):
            names = [edit.column for edit in self._own_edits(step) if edit.column in entity.computed]
            paths += [p for name in names for p in stored_behind(local(entity, name)) if p not in assigned]
        if self._guard and not self._guard.conditions:
            paths += [local(entity, each.attribute) for each in own] or [
                local(entity, a) for a in entity.fields
            ]
        changing = touched(study, "set") | touched(study, "add")
        return [path for path in dict.fromkeys(paths) if (entity, str(path)) in changing]

    def _own_edits(self, step: WriteStep) -> list[Edit]:
        edits = step.edits if isinstance(step, UpdateStep) else ()
        return [edit for edit in edits if edit.records.shortest is self._root]

    def _can_settle(self, step: WriteStep) -> bool:
        collection = step.collection
        if not isinstance(step, DeleteStep):
            return _is_plain(collection) and bool(self._own_edits(step))
        return _is_plain(collection) and step.rows is self._root and self._layout.deletes_one_row(step)

    def _merit(self, step: WriteStep, paths: list[Path]) -> tuple[bool, int, bool]:
        """A move can still lose a race after any other gate has held, so it is the gate itself."""
        moves = isinstance(step, UpdateStep) and step.method == "move"
        return moves, len(self._columns(step, paths)), step.collection.entity is self._root.entity

    def _columns(self, step: WriteStep, paths: list[Path]) -> tuple[str, ...]:
        collection = step.collection
        place = next((edit.nests for edit in self._own_edits(step) if edit.kind != "fill"), ())
        if not place and collection.entity is not self._root.entity:
            return tuple(dict.fromkeys(edit.top for edit in self._own_edits(step)))
        found = filter(None, (locate(collection, place, path) for path in paths))
        key = {part.name for part in (*collection.partition, *collection.clustering)}
        names = [nests[0].name if nests else column for nests, column in found]
        return tuple(name for name in dict.fromkeys(names) if name not in key)

    def _is_blind(self, step: WriteStep, tested: list[Path]) -> bool:
        if not (isinstance(step, UpdateStep) and step.method == "patch" and step.rows == (self._root,)):
            return False
        key = {part.path for part in (*step.collection.partition, *step.collection.clustering)}
        return all(step.collection.shape.column(path) and path not in key for path in tested)


def _is_plain(collection: Collection) -> bool:
    others = collection.deferred or collection.counters or collection.grouping or collection.slot
    return collection.is_complete and not others


def needs_probe(name: str, layout: LayoutPlan) -> bool:
    """Whether an upsert must find out if its record is new. Not if both cases write the same rows."""
    plans = [plan for plan in layout.plans.values() if plan.pattern.upsert == name]
    writes = [write for plan in plans for write in plan.writes]
    same_collections = len({frozenset(write.collection for write in plan.writes) for plan in plans}) == 1
    return not same_collections or any(plan.queries for plan in plans) or not all(map(_overwrites, writes))


def _overwrites(write: WriteStep) -> bool:
    """Whether storing the whole row is right for a new record and for an old one."""
    collection = write.collection
    holds_more = collection.shape.nests or any(
        path.attribute in path.holder.aggregates for path in collection.shape.columns.values()
    )
    return not (
        write.conditional or holds_more or collection.counters or collection.grouping or collection.slot
    )
