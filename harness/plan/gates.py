"""Pass 3, continued: the writes that settle a pattern's conditions, and what has to be read for them.

A pattern has a condition if it has an `if`, if it works a value out from others that can change, or if it
goes by an old value for a stored total or formula, for fanned rows or for a nested record that can change
parents. `gate_rows.py` chooses the row, and `races.py` says what is left where no row will do. A gate that
copies follow may get a recheck.

>>> from harness.study import find_study, load_study
>>> plans = planned(load_study(find_study("feed")), "on_read", cosmos).plans
>>> plans["follow"].gate.collection, plans["publish"].gate  # Only `follow` has an `if`.
(following, None)
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

from harness.plan.effects import Effects, changing, purged
from harness.plan.facts import Aspect, Fact, RowIn, value_of, values_of
from harness.plan.fanned import fanned_values, is_gated
from harness.plan.formula_inputs import formula_inputs
from harness.plan.gate_rows import best_for_gate, columns_to_compare, holds, takes_conditions
from harness.plan.inputs import PatternInputs
from harness.plan.nested import edits_within, nested_values
from harness.plan.rechecks import copied_results, copies_result, follows_gates, is_copied, results_of
from harness.plan.record_sets import RecordSet, local
from harness.plan.replaced_values import passed_on, replaced_values
from harness.plan.row_queries import latest_query
from harness.plan.rules import Rules
from harness.plan.steps import (
    DeleteStep,
    Gate,
    LayoutPlan,
    OldValue,
    Predicate,
    Recheck,
    UpdateStep,
    WriteStep,
    is_move,
)
from harness.plan.summed import summed_values
from harness.plan.unique_claims import UniqueClaims
from harness.plan.writes import PlannedWrite
from harness.study.entities import Path
from harness.study.formulas import paths_in
from harness.study.layouts import Collection

Replan = Callable[[Collection], list[PlannedWrite]]  # its writes, row by row and with no update made blind


class Gating:
    def __init__(
        self, inputs: PatternInputs, layout: LayoutPlan, writes: list[PlannedWrite], replan: Replan
    ) -> None:
        self._inputs, self._root, self._guard = inputs, inputs.root, inputs.pattern.guard
        self._layout = layout
        self._replan = replan
        self._gated_in: dict[RecordSet, Collection] = {}  # where the records' rivals meet
        # A value is taken from its record before it is passed on, since a gate that has held is not undone.
        # Nor can the operation be refused after that, so the gate of an `if` goes before all others.
        self._sources = {each.records.shortest for each in passed_on(inputs)} - {self._root} or {self._root}
        self.writes = list(writes)
        self.needs: list[Fact] = []  # before any write
        self.old_values: list[OldValue] = []

    def settle(self, effects: Effects, rules: Rules) -> None:
        study, steps = self._layout.study, [each.step for each in self.writes]
        # An unsafe collection goes without the condition, and the verdict must say so.
        unsafe = [step for step in steps if step.collection.unsafe]
        untested = [*fanned_values(study, effects, unsafe, rules), *nested_values(unsafe)]
        for records, paths in self._open_to_rivals(untested, effects).items():
            self._note(records, paths, None)
        gated = [step for step in steps if is_gated(step.collection)]
        fanned = list(fanned_values(study, effects, gated, rules))
        nested = list(nested_values(step for step in steps if follows_gates(step.collection)))
        results = results_of(effects, copied_results(self._layout))
        gone_by = [
            *replaced_values(study, self._inputs),
            *summed_values(effects, steps),
            *formula_inputs(effects, steps),
            *fanned,
            *nested,
            *results,
        ]
        for records, paths in self._open_to_rivals(gone_by, effects).items():
            leads = records in self._sources and not self._guard
            self._note(records, paths, self._if_as_read(records, paths, safe_only=True, leads=leads))
        self._if_still_there()
        # One batch may hold several gates, and would not tell which of them refused it. A read does tell.
        must_read = any(each.step.gate or is_move(each.step) for each in self.writes)
        if self._root.new:
            self._if_absent(must_read)
        else:
            self._if_unchanged(effects, must_read)
            self._note_late_sources()
        if any(each.step.gate for each in self.writes):
            self._lock_moves()
            steps = [each.step for each in self.writes]
            copied = [*fanned, *(each for each in nested if is_copied(each.records.shortest, steps))]
            self._add_rechecks({each.records.shortest for each in copied}, effects, rules)

    def probe(self) -> None:
        """Reads whether the record is there."""
        records = self._inputs.existing or self._root
        self.needs += [*values_of(records, records.selection.paths), Fact(records, Aspect.PRESENT)]

    def _open_to_rivals(self, values: Iterable[Fact], effects: Effects) -> dict[RecordSet, list[Path]]:
        """Those that some pattern can change, by the records that hold them, if this one writes those."""
        study = self._layout.study
        written = {effect.records.shortest for effect in effects.all if not effect.records.new}
        found: dict[RecordSet, list[Path]] = {}
        for records, about in (each for each in dict.fromkeys(values) if each.records.shortest in written):
            if (records.entity, about) in changing(study):
                found.setdefault(records.shortest, []).append(local(records.entity, str(about)))
            elif about is Aspect.PRESENT and records.entity in purged(study):
                found.setdefault(records.shortest, [])
        return found

    def _if_still_there(self) -> None:
        """A change within a nested record would be lost if the record had just gone to another parent."""
        for collection in [each.step.collection for each in self.writes if edits_within(each.step)]:
            if takes_conditions(collection) and follows_gates(collection):
                write = next(each for each in self._replan(collection) if edits_within(each.step))
                nests = dict.fromkeys(edit.top for edit in edits_within(write.step))
                self._mark(write, Gate(compared=tuple(nests), leads=False))

    def _if_absent(self, must_read: bool) -> None:
        if not self._guard:
            return
        claims = UniqueClaims(self._root, self._guard, self._layout)
        insert = next((each for each in self.writes if claims.by_insert(each.step)), None)
        listed = next(claims.lists(), None)
        if insert:
            self._mark(insert, Gate(refuses=not must_read))
        elif listed:
            collection, place = listed
            write = next(each for each in self._replan(collection) if isinstance(each.step, UpdateStep))
            self._mark(write, Gate(compared=(place[0].name,)))
            return  # The row is read for that, and shows whether the record is there.
        if must_read or not insert:
            self.probe()

    def _if_unchanged(self, effects: Effects, must_read: bool) -> None:
        conditions = self._guard.conditions if self._guard else ()
        tested, as_read = [each.path for each in conditions], self._as_read()
        chosen = best_for_gate(self.writes, self._root, tested, self._layout)
        if chosen and tested and not (as_read or must_read) and self._is_blind(chosen.step, tested):
            column = chosen.step.collection.shape.column
            tests = [Predicate((), column(each.path) or "", each.operator, each.value) for each in conditions]
            self._mark(chosen, Gate(tests=tuple(tests), refuses=True))
            gate: WriteStep | None = chosen.step
        elif self._guard or as_read:
            self.needs += values_of(self._root, tested) if tested else ()
            leads = bool(self._guard) or self._root in self._sources
            gate = self._if_as_read(self._root, tested + as_read, safe_only=not self._guard, leads=leads)
        else:
            return
        contested = [path for path in tested + as_read if self._is_contested(path)]
        if contested or self._root in effects.deleted:
            self._note(self._root, contested, gate)

    def _note_late_sources(self) -> None:
        """The gate of an `if` may store the result of a value before that value's own gate has held."""
        if not self._guard or sum(bool(each.step.gate) for each in self.writes) < 2:
            return
        taken = {value_of(self._root, path) for path in self._formula_paths() if path.refs}
        for records, attribute in taken.intersection(passed_on(self._inputs)):
            self.old_values.append(OldValue(records.entity, str(attribute), None))

    def _is_contested(self, path: Path) -> bool:
        """Whether the pattern changes the value, or a rival does so by testing one that the pattern changes.

        Otherwise the pattern has merely come before any rival that changes it meanwhile.
        """
        pattern, patterns = self._inputs.pattern, self._layout.study.patterns.values()
        if pattern.kind == "delete":
            return (pattern.entity, path.attribute) in changing(self._layout.study)
        rivals = (
            each for each in patterns if each.entity is pattern.entity and each.tested & pattern.assigned
        )
        return any(path.attribute in each.assigned for each in (pattern, *rivals))

    def _note(self, records: RecordSet, paths: list[Path], gate: WriteStep | None) -> None:
        if not paths:
            self.old_values.append(OldValue(records.entity, None, gate.collection if gate else None))
        for path in paths:
            tested_in = gate.collection if gate and holds(gate, records, path) else None
            self.old_values.append(OldValue(records.entity, path.attribute, tested_in))

    def _lock_moves(self) -> None:
        """A move could lose a race after a gate has held, so its row is taken before any gate is tried."""
        for write in list(self.writes):
            step = write.step
            if is_move(step) and not (step.gate or step.collection.unsafe or step.collection.deferred):
                self._mark(write, Gate(only_locks=True))

    def _add_rechecks(self, copied: set[RecordSet], effects: Effects, rules: Rules) -> None:
        """`copied` have copies that writers store anew. No rival comes after a delete, so that needs none."""
        layout, steps = self._layout, [each.step for each in self.writes]
        for at, step in enumerate(steps):
            if not (step.gate and isinstance(step, UpdateStep)):
                continue
            rechecked = tuple(
                records
                for records, collection in self._gated_in.items()
                if collection is step.collection and records not in effects.deleted
                if records in copied or copies_result(records, step, steps, effects, layout)
            )
            if rechecked:
                key, level = layout.row_keys[step.collection], rules.latest_level(layout.study)
                gate = replace(
                    step.gate, recheck=Recheck(latest_query(step.collection, key, level), rechecked)
                )
                self.writes[at] = self.writes[at]._replace(step=replace(step, gate=gate))

    def _if_as_read(
        self, records: RecordSet, paths: list[Path], *, safe_only: bool, leads: bool
    ) -> WriteStep | None:
        """Makes one of the records' writes hold only if they are as read, and returns it if there is one."""
        collections = filter(takes_conditions, self._layout.concerning(records.entity))
        tables = [each for each in collections if not (each.base or (safe_only and each.unsafe))]
        writes = [write for each in tables for write in self._replan(each)]
        chosen = best_for_gate(writes, records, paths, self._layout)
        if not chosen:
            return None
        step = chosen.step
        self._gated_in.setdefault(records, step.collection)
        if isinstance(step, DeleteStep):
            chosen.needs.append(Fact(step.rows, RowIn(step.collection, whole=True)))
        self._mark(chosen, Gate(compared=columns_to_compare(step, records, paths), leads=leads))
        return step

    def _mark(self, write: PlannedWrite, gate: Gate) -> None:
        """It takes the place of the same write as first planned. A delete may have gone with its host's."""
        at = next((at for at, each in enumerate(self.writes) if _are_alike(each.step, write.step)), None)
        earlier = self.writes[at].step.gate if at is not None else None
        if earlier:
            compared = tuple(dict.fromkeys([*earlier.compared, *gate.compared]))
            gate = replace(gate, compared=compared, leads=gate.leads or earlier.leads)
        marked = write._replace(step=replace(write.step, gate=gate))
        if at is None:
            self.writes.append(marked)
        else:
            self.writes[at] = marked

    def _as_read(self) -> list[Path]:
        """The record's own values that the write goes by, and that another could change meanwhile."""
        entity = self._root.entity
        paths = self._formula_paths()
        if self._guard and not self._guard.conditions:
            assigned = [name for name in entity.fields if name in self._inputs.pattern.assigned]
            paths += [local(entity, name) for name in assigned or entity.fields]
        return [path for path in dict.fromkeys(paths) if (entity, str(path)) in changing(self._layout.study)]

    def _formula_paths(self) -> list[Path]:
        """What the record's own fields are set from."""
        own = [a for change in self._inputs.pattern.changes if not change.links for a in change.assignments]
        return [path for each in own if each.kind == "formula" for path in paths_in(each.formula)]

    def _is_blind(self, step: WriteStep, tested: list[Path]) -> bool:
        if not (isinstance(step, UpdateStep) and step.method == "patch" and step.rows == (self._root,)):
            return False
        key = {part.path for part in (*step.collection.partition, *step.collection.clustering)}
        return all(step.collection.shape.column(path) and path not in key for path in tested)


def _are_alike(one: WriteStep, other: WriteStep) -> bool:
    if isinstance(one, DeleteStep) and isinstance(other, DeleteStep):
        is_same_delete = one.rows is other.rows and one.keeps_guests == other.keeps_guests
        return is_same_delete and one.collection is other.collection
    return type(one) is type(other) and one.collection is other.collection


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
