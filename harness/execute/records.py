"""Rows are taken apart into records, whichever collection they came from, and joined again by key."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import cache, partial

from harness.plan.record_sets import local
from harness.study.entities import Entity, Key, Link, Path, Record
from harness.study.fields import Aggregate, Snapshot, Value
from harness.study.formulas import PLACES, compute
from harness.study.layouts import Collection
from harness.study.shapes import Row, Shape


class NotCached(LookupError):
    """A value that no row supplied. For a record that the plan read, another writer must have removed it."""

    def __init__(self, what: str, record: CachedRecord | None = None) -> None:
        super().__init__(what)
        self.record = record  # that lacks the value


class NoParent(NotCached):
    """An optional ref is not set."""


class CachedRecord:
    __slots__ = ("created", "entity", "key", "rows", "stored", "values", "witnessed")

    def __init__(self, entity: Entity, key: Key) -> None:
        self.entity = entity
        self.key = key
        self.values: Record = dict(zip(entity.identity, key, strict=True))  # as before the operation
        self.stored = False  # seen in a row of its own or in a nest
        self.rows: dict[Collection, Row] = {}
        self.created = False
        self.witnessed: list[dict[Path, Value]] = []  # by each row whose key has one of several values


class Records:
    def __init__(self) -> None:
        self._records: dict[Entity, dict[Key, CachedRecord]] = {}
        self._children: dict[Link, dict[Key, list[CachedRecord]]] = {}  # an index, built when it is needed

    def record(self, entity: Entity, key: Key) -> CachedRecord:
        records = self._records.setdefault(entity, {})
        if key not in records:
            records[key] = CachedRecord(entity, key)
            self._children.clear()
        return records[key]

    def learn(self, entity: Entity, values: Record) -> CachedRecord:
        record = self.record(entity, tuple([values[attribute] for attribute in entity.identity]))
        record.values.update(values)
        self._children.clear()
        return record

    def absorb(self, shape: Shape, row: Row, inherited: Record | None = None) -> CachedRecord:
        """Take in a row, which may lack some of the shape's columns and nests."""
        own, copies, several = _split(shape)
        values = {attribute: row[column] for column, attribute in own if column in row}
        record = self.learn(shape.entity, values | inherited if inherited else values)
        record.stored = True
        if several:
            record.witnessed.append({path: row[column] for column, path in several})
        for name, nest in shape.nests.items():
            nested = row.get(name)
            if nested is None:
                continue
            if nest.link.back:
                leaves = dict(zip(nest.link.leaves, record.key, strict=True))
                for member in nested if nest.link.many else [nested]:
                    self.absorb(nest.shape, member, leaves)
            else:
                record.values.update(zip(nest.link.leaves, self.absorb(nest.shape, nested).key, strict=True))
        for column, path in copies:
            if column in row:
                with suppress(NoParent):
                    self.holder(record, path).values[path.attribute] = row[column]
        self._children.clear()
        return record

    def parent(self, record: CachedRecord, ref: Link) -> CachedRecord:
        try:
            key = tuple([record.values[leaf] for leaf in ref.leaves])
        except KeyError:
            raise NotCached(f"{record.entity.name} {record.key}", record) from None
        if key[0] is None:
            raise NoParent(f"The {ref.name} of {record.entity.name} {record.key}")
        return self.record(ref.target, key)

    def holder(self, record: CachedRecord, path: Path) -> CachedRecord:
        for ref in path.refs:
            record = self.parent(record, ref)
        return record

    def related(self, record: CachedRecord, link: Link) -> list[CachedRecord]:
        """The records at the end of a link, those that the operation creates or deletes included."""
        if not link.back:
            return (
                [self.parent(record, link)]
                if record.values.get(link.leaves[0]) is not None
                and all(leaf in record.values for leaf in link.leaves)
                else []
            )
        if link not in self._children:
            index = self._children[link] = {}
            for child in self._records.get(link.target, {}).values():
                index.setdefault(tuple([child.values.get(leaf) for leaf in link.leaves]), []).append(child)
        return self._children[link].get(record.key, [])

    def value(self, record: CachedRecord, path: Path) -> Value:
        """As it was before the operation; for a new record, as it is created."""
        try:
            holder = self.holder(record, path)
        except NoParent:
            return None
        if path.attribute in holder.values:
            return holder.values[path.attribute]
        if path.computation:
            return compute(path.computation, partial(self.value, holder))
        own = holder.entity.fields.get(path.attribute)
        source = own.source if own else None
        if isinstance(source, Snapshot) and holder.created:
            return self.value(holder, source.path)
        if isinstance(source, Aggregate):
            children = [c for c in self.related(holder, source.link) if c.created == holder.created]
            return round(sum(self.contribution(child, source) for child in children), PLACES)
        raise NotCached(f"{holder.entity.name} {holder.key}", holder)

    def contribution(self, child: CachedRecord, aggregate: Aggregate) -> Value:
        return self.value(child, local(child.entity, aggregate.attribute)) if aggregate.attribute else 1

    def along(self, record: CachedRecord, links: Iterable[Link]) -> list[CachedRecord]:
        records = [record]
        for link in links:
            records = [other for each in records for other in self.related(each, link)]
        return records


@cache
def _split(shape: Shape) -> tuple[list[tuple[str, str]], list[tuple[str, Path]], list[tuple[str, Path]]]:
    """A shape's own columns; its copies, the nearest ancestor's first; and those that fan out."""
    single = [(column, path) for column, path in shape.columns.items() if not path.several]
    own = [(column, path.attribute) for column, path in single if not path.refs]
    copies = sorted((pair for pair in single if pair[1].refs), key=lambda pair: len(pair[1].refs))
    return own, copies, [pair for pair in shape.columns.items() if pair not in single]
