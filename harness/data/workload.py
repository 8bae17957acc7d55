"""The one sequence of operations that every layout is sent."""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from harness.data.bounds import bounds
from harness.data.counts import split_counts
from harness.data.dataset import Dataset
from harness.data.givens import range_of, searched_for, unknown_value
from harness.data.operation import Operation
from harness.data.rng import NOTHING, Ints, expand
from harness.data.rounds import Batch, Reached, RoundGenerator, subject
from harness.data.scales import Scale
from harness.data.state import State
from harness.data.values import as_dicts, split
from harness.errors import BadInput
from harness.study.entities import Entity, Path, Record
from harness.study.fields import Value
from harness.study.patterns import Assignment, Change

_FRESH_VALUES = 8  # at most, for a change whose records the caller does not know
_MARGIN = 1.1  # a trial draws other records than the run will, and their cascades differ
_EVERYTHING = slice(None)


@dataclass(frozen=True)
class _Fresh:
    """The fresh values of one change in one batch, before they are made."""

    change: Change
    counts: Ints  # for each operation
    serials: Ints  # of each operation's first
    indexes: Ints  # for each value, a record that it could be for

    def make(self, dataset: Dataset, operations: Ints) -> list[list[Record]]:
        owners, ranks = expand(self.counts[operations])
        serials = self.serials[operations][owners] + ranks
        names = [a.attribute for a in self.change.assignments if a.kind == "fresh"]
        values = dataset.fresh(self.change.entity, names, serials, self.indexes[serials - self.serials[0]])
        return split(values, self.counts[operations])


class Workload:
    """Processes that make the same calls get the same rounds, whichever slices they ask for."""

    def __init__(self, dataset: Dataset) -> None:
        self._patterns = dataset.study.patterns
        self._rng = dataset.rng / "rounds"
        self._state = State(dataset)
        self._rounds = 0
        self._bounds: dict[tuple[Entity, str], tuple[Value, Value]] = {}

    def next_round(self, counts: dict[str, int], only: slice = _EVERYTHING) -> list[Operation]:
        """A slice of the next round, which holds that many operations of each pattern, shuffled.

        If records run out, it raises BadInput and the workload stays as it was.
        """
        state, rng = self._state.fork(), self._rng / self._rounds
        wanted = {pattern: counts[name] for name, pattern in self._patterns.items() if counts.get(name)}
        ranged = [each.span.path for each in wanted if each.span and each.span.now]
        state.now = {path: self.bounds(path.holder, path.attribute)[1] for path in ranged}
        batches = RoundGenerator(state, rng).draw(wanted)
        positions = (rng / "order").shuffle(sum(wanted.values()))  # of each batch's operations in turn
        slots = np.full(len(positions), -1)
        slots[only] = np.arange(len(slots[only]))
        operations: dict[int, Operation] = {}
        assignments: list[tuple[int, Entity, int, Assignment, Value]] = []
        for batch in batches:
            own, positions = positions[: batch.count], positions[batch.count :]
            changes = zip(batch.pattern.changes, batch.walks, strict=True)
            fresh = [_allot(state, change, walk[-1], batch.count) for change, walk in changes]
            mine = np.flatnonzero(slots[own] >= 0)
            if len(mine):
                made = self._operations(state, batch, fresh, mine)
                operations.update(zip(slots[own[mine]].tolist(), made, strict=True))
            for values, walk in zip(fresh, batch.walks, strict=True):
                _note_increments(state, values.change, walk[-1])
                assignments += _searched_assignments(state, values, walk[-1], own)
        for _, entity, index, assignment, value in sorted(assignments, key=lambda entry: entry[0]):
            if assignment.kind == "add":
                before = state.values(Path(entity, (), assignment.attribute), np.array([index]))[0]
                value = round(before + value, 6)
            state.changed[entity.fields[assignment.attribute]][index] = value
        self._state, self._rounds, self._bounds = state, self._rounds + 1, {}
        return [operations[slot] for slot in range(len(operations))]

    def shortage(self, counts: dict[str, int], rounds: int = 10) -> str | None:
        """Why that many more operations, spread over that many rounds, would run out of records, if so."""
        trial = copy.copy(self)
        totals = {name: math.floor(count * _MARGIN) for name, count in counts.items()}
        try:
            for part in split_counts(totals, rounds):
                trial.next_round(part, slice(0))
        except BadInput as error:
            return str(error)
        return None

    def bounds(self, entity: Entity, attribute: str) -> tuple[Value, Value]:
        """The least and the greatest value that a number, a date or a timestamp can have had so far."""
        if (entity, attribute) not in self._bounds:
            self._bounds[entity, attribute] = bounds(self._state, entity, attribute)
        return self._bounds[entity, attribute]

    def _operations(self, state: State, batch: Batch, fresh: list[_Fresh], mine: Ints) -> list[Operation]:
        name = batch.pattern.name
        operations = [Operation(name, given, [], []) for given in self._given(state, batch, mine)]
        for reached, attributes in _known(batch):
            reached = reached.where(np.isin(reached.operations, mine))
            records = state.dataset.records(reached.entity, reached.indexes, attributes)
            for place, record in zip(
                np.searchsorted(mine, reached.operations).tolist(), records, strict=True
            ):
                operations[place].records.append((reached.entity.name, record))
        if (guard := batch.pattern.guard) and guard.absent:
            numbered = dict(zip(mine.tolist(), operations, strict=True))
            _add_clashes(state, batch, (*guard.absent, *guard.repeated), numbered)
        for values in fresh:
            for operation, some in zip(operations, values.make(state.dataset, mine), strict=True):
                operation.fresh.append(some)
        return operations

    def _given(self, state: State, batch: Batch, mine: Ints) -> list[dict[str, Value]]:
        pattern, span, rng = batch.pattern, batch.pattern.span, self._rng / self._rounds / batch.pattern.name
        paths = subject(pattern)[1]
        # Of several values, each operation gets the same one whichever slice of the round it is in.
        columns = [
            [values[at] for at in mine.tolist()]
            if path.several and (values := state.values(path, batch.picked))
            else state.values(path, batch.picked[mine])
            for path in paths
        ]
        given = {str(path): column for path, column in zip(pattern.by, columns, strict=False)}
        for at, search in enumerate(pattern.searches, len(pattern.by)):
            if search in batch.listed:
                lists = (state.values(paths[at], row) for row in batch.listed[search][mine])
                given[search.given.name] = [tuple(dict.fromkeys(each)) for each in lists]
            else:
                given[search.given.name] = [searched_for(search, value) for value in columns[at]]
        if span and span.ties:
            given |= {given.name: columns[paths.index(path)] for path, given in span.cursor.items()}
        elif span:
            scale = Scale.of(span.path.field.type, f"The range of {pattern.name}")
            anchors = [state.now[span.path]] * len(mine) if span.now else columns[-1]
            given |= range_of(span, anchors, scale.amounts(rng / "span", mine, span.low, span.high))
        if pattern.kind == "read" and pattern.misses:
            key = next(path for path in reversed(pattern.by) if path.field.type.name != "boolean")
            for at in np.flatnonzero((rng / "misses").share(mine) < pattern.misses).tolist():
                given[str(key)][at] = unknown_value(key.field.type, rng / "unknown", int(mine[at]))
        for relink in (each for change in pattern.changes for each in change.relinks if not each.clears):
            parent, indexes = relink.ref.target, batch.new_parents[relink.ref][mine]
            given |= {relink.given(a).name: state.dataset.column(parent, a, indexes) for a in parent.identity}
        return as_dicts(given, len(mine))


def _add_clashes(
    state: State, batch: Batch, unique: tuple[str, ...], operations: dict[int, Operation]
) -> None:
    """Gives the new records that are to be refused the unique values of others. Their children follow."""
    ways_up = [
        (shape.entity.name, [nest.link.inverse.name for nest in reversed(place)])
        for place, shape in batch.pattern.shape.places()
    ]
    of_same_parents = [path for path in batch.pattern.by if set(unique).issuperset(path.links[0].leaves)]
    for number in operations.keys() & batch.clashes.keys():
        taken = np.array([batch.clashes[number]])
        operations[number].given.update({str(path): state.values(path, taken)[0] for path in of_same_parents})
        for attribute in unique:
            [value] = state.values(Path(batch.pattern.entity, (), attribute), taken)
            names = {(entity, ".".join([*way, attribute])) for entity, way in ways_up}
            for (entity, record), (holder, name) in product(operations[number].records, names):
                if entity == holder and name in record:
                    record[name] = value


def _known(batch: Batch) -> Iterator[tuple[Reached, list[str]]]:
    """The records that the caller sends along, parents first, with the attributes that it knows."""
    for made in batch.created:
        fields = made.entity.fields
        derived = [name for name, field in fields.items() if field.is_derived]
        yield made, [name for name in made.entity.attributes if name not in derived]
    if batch.pattern.kind == "update":
        steps = {  # changes can share the start of their walks
            change.links[: depth + 1]: step
            for change, walk in zip(batch.pattern.changes, batch.walks, strict=True)
            if change.held
            for depth, step in enumerate(walk[1:])
        }
        for links, step in steps.items():
            yield step, list(dict.fromkeys([*step.entity.identity, *links[-1].leaves]))


def _allot(state: State, change: Change, targets: Reached, operations: int) -> _Fresh:
    names = [assignment.attribute for assignment in change.assignments if assignment.kind == "fresh"]
    counts, indexes = np.zeros(operations, np.int64), NOTHING
    if names:
        sizes = np.bincount(targets.operations, minlength=operations)
        one_each = change.held or any((name,) in change.entity.unique for name in names)
        counts = sizes if one_each else np.minimum(sizes, _FRESH_VALUES)
        indexes = targets.indexes[expand(sizes)[1] < counts[targets.operations]]
        if any(link.changes for link in change.links):  # The walk may reach records where it once found none.
            counts, indexes = np.ones(operations, np.int64), np.zeros(operations, np.int64)
    serials = state.serials[change.entity] + np.cumsum(counts) - counts
    state.serials[change.entity] += len(indexes)
    return _Fresh(change, counts, serials, indexes)


def _note_increments(state: State, change: Change, targets: Reached) -> None:
    for assignment in change.assignments:
        if assignment.kind == "add" and not assignment.formula and len(targets.indexes):
            field = change.entity.fields[assignment.attribute]
            most = assignment.value * int(np.unique(targets.indexes, return_counts=True)[1].max())
            taken, added = state.added.get(field, (0, 0))
            state.added[field] = taken + min(most, 0), added + max(most, 0)


def _searched_assignments(
    state: State, fresh: _Fresh, targets: Reached, positions: Ints
) -> Iterator[tuple[int, Entity, int, Assignment, Value]]:
    """What the change is sure to assign to searched fields: where in the round, to which record, and what."""
    change, entity = fresh.change, fresh.change.entity
    searched = [
        a for a in change.assignments if entity.fields[a.attribute] in state.changed and not a.formula
    ]
    if not searched or change.conditions:
        return
    values = fresh.make(state.dataset, np.arange(len(positions)))
    keys = zip(
        *(state.dataset.column(entity, name, targets.indexes) for name in entity.identity), strict=True
    )
    ordered = sorted(zip(targets.operations.tolist(), keys, targets.indexes.tolist(), strict=True))
    ranks = expand(np.bincount(targets.operations))[1].tolist()
    for (operation, _, index), rank in zip(ordered, ranks, strict=True):
        for assignment in searched:
            value, some = assignment.value, values[operation]
            if assignment.kind == "fresh":
                value = some[rank % len(some)][assignment.attribute]
            yield int(positions[operation]), entity, index, assignment, value
