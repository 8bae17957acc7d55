"""What the operations so far have done to the records, as far as picking the next ones needs it."""

from __future__ import annotations

import copy
from collections import Counter

import numpy as np

from harness.data.dataset import Dataset
from harness.data.rng import Ints
from harness.study.entities import Entity, Path
from harness.study.fields import Field, Value

# Only a record that is ALIVE gets picked. NEW and LEAVING last until the end of their round. A DOUBTFUL
# record may have been deleted, depending on values or on the order of operations.
ALIVE, NEW, LEAVING, DOUBTFUL, GONE = range(5)


class State:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.counts_before = dataset.population.counts  # at the start of the round
        self.status = {entity: np.full(count, ALIVE, np.int8) for entity, count in self.counts_before.items()}
        self.serials: Counter[Entity] = Counter()  # fresh values so far
        # The most that increments can have taken from, and added to, one record's field.
        self.added: dict[Field, tuple[float, float]] = {}
        patterns = dataset.study.patterns.values()
        searched = {path.field for pattern in patterns for path in pattern.by}
        assigned = {c.entity.fields[a.attribute] for p in patterns for c in p.changes for a in c.assignments}
        # The present values, by index, of the fields that one pattern goes by and another one changes.
        self.changed: dict[Field, dict[int, Value]] = {field: {} for field in searched & assigned}

    def fork(self) -> State:
        """A copy to draw the next round on, which can be dropped if that fails."""
        fork = copy.copy(self)
        fork.dataset = self.dataset.fork()
        fork.counts_before = self.dataset.population.counts
        fork.status = {entity: status.copy() for entity, status in self.status.items()}
        fork.serials, fork.added = self.serials.copy(), dict(self.added)
        fork.changed = {field: dict(values) for field, values in self.changed.items()}
        return fork

    def values(self, path: Path, indexes: Ints) -> list[Value]:
        values = self.dataset.values(path, indexes)
        changed = self.changed.get(path.field)
        if changed:
            return list(map(changed.get, self.dataset.holders(path, indexes).tolist(), values))
        return values
