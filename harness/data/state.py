"""What the operations so far have done to the records, as far as picking the next ones needs it."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from harness.data.dataset import Dataset
from harness.data.population import NO_PARENT
from harness.data.rng import Ints, KeyedRng, Mask
from harness.study.entities import Entity, Link, Path
from harness.study.fields import Field, Value
from harness.study.mutability import Mutability
from harness.study.shapes import Condition, Given, Own, passes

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
        searched |= {test.path.field for each in patterns if each.guard for test in each.guard.conditions}
        self.mutability = Mutability(patterns)
        self.now: dict[Path, Value] = {}  # at the start of the round, for each range that counts from it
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
        """Of a path with several values, one for each record, or None if it has none."""
        if path.way_back:
            holders = self.dataset.holders(Path(path.entity, path.way_back[:-1], ""), indexes)
            children = self.any_related(path.way_back[-1], holders, self.dataset.rng / "child")
            return self.values(
                Path(path.way_back[-1].target, path.refs[len(path.way_back) :], path.attribute), children
            )
        values = self.dataset.values(path, indexes)
        if path.is_member:
            return [
                some[index % len(some)] if some else None
                for index, some in zip(indexes.tolist(), values, strict=True)
            ]
        changed = self.changed.get(path.field)
        if changed:
            return list(map(changed.get, self.dataset.holders(path, indexes).tolist(), values))
        return values

    def any_related(self, link: Link, records: Ints, rng: KeyedRng) -> Ints:
        """For each record, one at the end of the link."""
        origins, related = self.dataset.population.follow(link, records)
        sizes = np.bincount(origins, minlength=len(records))
        places = np.cumsum(sizes) - sizes + (rng.share(np.arange(len(records))) * sizes).astype(np.int64)
        return np.append(related, NO_PARENT)[np.where(sizes > 0, places, len(related))]

    def passing(self, conditions: Iterable[Condition], indexes: Ints, given: Mapping[str, Value]) -> Mask:
        """As far as the generator knows the records' values. `$name` is taken to pass."""
        found = np.ones(len(indexes), np.bool_)
        for each in conditions:
            if not isinstance(each.value, Own) and not each.path.several:
                wanted = given[each.value.name] if isinstance(each.value, Given) else each.value.value
                values = self.values(each.path, indexes)
                found &= np.array([passes(value, each.operator, wanted) for value in values], np.bool_)
        return found
