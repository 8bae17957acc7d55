"""The records of a study, as pure functions of the seed and their index."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable

import numpy as np

from harness.data.clock import CreationTimes
from harness.data.population import NO_PARENT, Population
from harness.data.rng import Ints, KeyedRng
from harness.data.stored_rows import StoredRows
from harness.data.uniqueness import Numbering, chosen_fields, numberings
from harness.data.values import ENDLESS, Maker, as_dicts, maker, split
from harness.garbage import collector_paused
from harness.study.entities import Entity, Path, Record
from harness.study.fields import INTEGERS, Aggregate, Field, Sequence, Snapshot, Value
from harness.study.formulas import compute, inputs
from harness.study.layouts import Collection
from harness.study.model import Study
from harness.study.shapes import Nest, Row, Shape

# Samples taken from Faker for one field. More are taken where the number of different values matters.
_POOL = 512
_UNIQUE_POOL = 4096
_SEARCHED_POOL = 20_000
_FRESH_IDS = 2**32  # above every record's index


class Dataset:
    def __init__(self, study: Study, seed: int) -> None:
        self.study = study
        self.rng = KeyedRng(str(seed))
        patterns = study.patterns.values()
        self._searched = {path.field for pattern in patterns for path in pattern.by}
        self._refreshed = {
            change.entity.fields[assignment.attribute]
            for pattern in patterns
            for change in pattern.changes
            for assignment in change.assignments
            if assignment.kind == "fresh" and (assignment.attribute,) in change.entity.unique
        }
        entities = study.entities.values()
        chosen = {field: self._maker(e, field, 0) for e in entities for field in chosen_fields(e)}
        self.population = Population(study, self.rng / "population", chosen)
        self.makers = {
            entity: {
                name: chosen.get(field) or self._maker(entity, field, self.count(entity))
                for name, field in entity.fields.items()
            }
            for entity in entities
        }
        self._stored: dict[Collection, StoredRows] = {}
        self._numberings: dict[Entity, dict[str, Numbering]] = {}
        self.creation_times = {
            field: CreationTimes(field, clock, self.population, self.rng / "clock" / clock.entity.name)
            for field, clock in study.clocks.items()
            if not isinstance(field.source, Sequence)
        }
        # The sequences that end at the present under every parent, however many children that has.
        self._ending_now = {
            field
            for field, clock in study.clocks.items()
            if isinstance(field.source, Sequence) and not clock.pinned
        }

    def fork(self) -> Dataset:
        """A copy whose population can grow without changing this one's."""
        fork = copy.copy(self)
        fork.population = self.population.fork()
        return fork

    def count(self, entity: Entity) -> int:
        return self.population.loaded[entity]

    def rows(self, collection: Collection, start: int, stop: int) -> list[Row]:
        """What the collection stores for these records of its entity."""
        if collection not in self._stored:
            self._stored[collection] = StoredRows(self, collection)
        with collector_paused():
            return self._stored[collection].of(np.arange(start, min(stop, self.count(collection.entity))))

    def records(self, entity: Entity, indexes: Ints, attributes: Iterable[str]) -> list[Record]:
        return as_dicts({name: self.column(entity, name, indexes) for name in attributes}, len(indexes))

    def holders(self, path: Path, indexes: Ints) -> Ints:
        """The records that hold the path's attribute."""
        for ref in path.refs:
            indexes = self.population.parents(ref, indexes)
        return indexes

    def values(self, path: Path, indexes: Ints) -> list[Value]:
        return self.column(path.holder, path.attribute, self.holders(path, indexes))

    def column(self, entity: Entity, attribute: str, indexes: Ints) -> list[Value]:
        """The attribute's values as the records were first made. Where there is no record, there is none."""
        if len(indexes) and indexes.min() == NO_PARENT:
            found = iter(self.column(entity, attribute, indexes[indexes != NO_PARENT]))
            return [None if index == NO_PARENT else next(found) for index in indexes.tolist()]
        if computation := Path(entity, (), attribute).computation:
            columns = {path: self.values(path, indexes) for path in inputs(computation)}
            rows = (
                dict(zip(columns, values, strict=False))
                for _, *values in zip(indexes, *columns.values(), strict=True)
            )
            return [compute(computation, row.__getitem__) for row in rows]
        name, _, rest = attribute.partition(".")
        if rest:
            ref = entity.refs[name]
            parents, places = np.unique(self.population.parents(ref, indexes), return_inverse=True)
            values = self.column(ref.target, rest, parents)
            return [values[place] for place in places.tolist()]
        field = entity.fields[name]
        if isinstance(field.source, Snapshot):
            return self.values(field.source.path, indexes)
        if isinstance(field.source, Aggregate):
            return self._aggregate(field, field.source, indexes)
        if field in self.creation_times:
            return self.creation_times[field].values(indexes, self.population)
        codes = self.population.parents(field, indexes) if field in self.population.chosen else None
        numbering = self._numbering(entity, name)
        if numbering:
            codes = self._codes(entity, name, numbering, *self._ranks(entity, field, numbering, indexes))
        return self.makers[entity][name].values(indexes, lambda n: self.column(entity, n, indexes), codes)

    def fresh(self, entity: Entity, names: list[str], serials: Ints, indexes: Ints) -> list[Record]:
        """New values for these records' fields. Each serial number of an entity is used once."""

        def column(name: str) -> list[Value]:
            if name not in names:
                return self.column(entity, name, indexes)
            codes, numbering = None, self._numbering(entity, name)
            if numbering and entity.fields[name] in self._refreshed:
                ranks = self.count(entity) + 2 * serials + 1
                codes = self._codes(entity, name, numbering, ranks, np.zeros_like(ranks))
            elif (
                numbering and entity.fields[name].type.name != "uuid"
            ):  # a sequence keeps to its loaded range
                others = (self.rng / entity.name / name / "fresh").between(serials, 0, ENDLESS)
                return self.column(
                    entity, name, others % self.count(entity) if self.count(entity) else indexes
                )
            return self.makers[entity][name].values(serials + _FRESH_IDS, column, codes)

        return as_dicts({name: column(name) for name in names}, len(serials))

    def top_code(self, entity: Entity, name: str, serials: int) -> int:
        """The highest code that the field can have had, after that many fresh values of the entity."""
        numbering = self._numbering(entity, name)
        if numbering is None:
            return 99 if self.makers[entity][name].size == ENDLESS else 0
        count = self.population.counts[entity]
        if numbering.scope and entity.fields[name] in self._ending_now:
            count = self.population.latest_rank(numbering.scope) + 1
        elif numbering.scope:
            count = self.population.largest_family(numbering.scope)
        elif entity.fields[name] in self._refreshed:
            count = self.count(entity) + 2 * max(count - self.count(entity), serials)
        if name != numbering.fields[-1]:
            return 0
        return max(count - 1, 0) // math.prod(self.makers[entity][n].size for n in numbering.fields[:-1])

    def _maker(self, entity: Entity, field: Field, count: int) -> Maker:
        pool = _POOL
        if any(field.name in attributes for attributes in entity.unique):
            pool = min(_POOL + 2 * count, _UNIQUE_POOL)
        elif field in self._searched:
            pool = min(max(count, _POOL), _SEARCHED_POOL)
        pool = max(pool, min(2 * (field.distinct or 0), _SEARCHED_POOL))
        return maker(field, f"{entity}.{field.name}", self.rng / "field" / entity.name / field.name, pool)

    def _numbering(self, entity: Entity, name: str) -> Numbering | None:
        if entity not in self._numberings:
            self._numberings[entity] = numberings(entity, self.makers[entity])
        return self._numberings[entity].get(name)

    def _ranks(self, entity: Entity, field: Field, numbering: Numbering, indexes: Ints) -> tuple[Ints, Ints]:
        """Each record's rank, and the group that it is a rank in."""
        scope = numbering.scope
        if scope:
            ranks, parents = self.population.ranks(scope, indexes), self.population.parents(scope, indexes)
            if field in self._ending_now:
                ranks = ranks + self.population.late_starts(scope, parents)
            return ranks, parents
        if field in self._refreshed:  # created records take every other rank, and fresh values the rest
            indexes = indexes + np.maximum(indexes - self.count(entity), 0)
        return indexes, np.zeros_like(indexes)

    def _codes(self, entity: Entity, name: str, numbering: Numbering, ranks: Ints, groups: Ints) -> Ints:
        sizes = [self.makers[entity][digit].size for digit in numbering.fields]
        if sizes[-1] == ENDLESS:
            return ranks
        rng = self.rng / "spread" / entity.name / numbering.fields[-1]
        numbers = rng.spread(ranks, min(math.prod(sizes), ENDLESS), groups)
        position = numbering.fields.index(name)
        digits = numbers // math.prod(sizes[:position])
        return digits if name == numbering.fields[-1] else digits % sizes[position]

    def _aggregate(self, field: Field, aggregate: Aggregate, indexes: Ints) -> list[Value]:
        if aggregate.attribute is None:
            return list(self.population.family_sizes(aggregate.link.inverse, indexes).tolist())
        origins, children = self.population.follow(aggregate.link, indexes)
        amounts = self.column(aggregate.link.target, aggregate.attribute, children)
        sums = [sum(some) for some in split(amounts, np.bincount(origins, minlength=len(indexes)))]
        return sums if field.type.name in INTEGERS else [round(float(total), 6) for total in sums]

    def shaped(self, shape: Shape, indexes: Ints) -> list[Row]:
        columns = {name: self.values(path, indexes) for name, path in shape.columns.items()}
        for name, nest in shape.nests.items():
            origins, related = self.population.follow(nest.link, indexes)
            if nest.selection.limit is not None:
                origins, related = self._capped(nest, origins, related, nest.selection.limit)
            lists = split(self.shaped(nest.shape, related), np.bincount(origins, minlength=len(indexes)))
            columns[name] = lists if nest.link.many else [some[0] if some else None for some in lists]
        return as_dicts(columns, len(indexes))

    def _capped(self, nest: Nest, origins: Ints, related: Ints, limit: int) -> tuple[Ints, Ints]:
        entity = nest.shape.entity
        sorts = [(self.values(sort.path, related), sort.descending) for sort in nest.selection.order]
        sorts += [(self.column(entity, attribute, related), False) for attribute in entity.identity]
        order = list(range(len(related)))
        for values, descending in reversed(sorts):
            order.sort(key=values.__getitem__, reverse=descending)
        places = np.array(order, np.int64)
        places = places[np.argsort(origins[places], kind="stable")]
        kept = np.arange(len(origins)) - np.searchsorted(origins, origins) < limit
        return origins[kept], related[places[kept]]
