"""The records that one operation has learnt of, from its caller and from the rows that it has read."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from functools import cache

from harness.data.operation import Operation
from harness.plan.record_sets import RecordSet, local
from harness.plan.steps import Each, Operand, Plan
from harness.study.entities import Entity, Key, Link, Path, Record
from harness.study.fields import Aggregate, Snapshot, Value
from harness.study.layouts import Collection
from harness.study.model import Study
from harness.study.shapes import Constant, Given, Row, Selection, Shape

_OPERATORS = {"=": operator.eq, ">=": operator.ge, "<": operator.lt}
PLACES = 6  # sums of decimals are rounded to this, so that binary fractions leave no dust


class NotCached(LookupError):
    """A value that no row supplied. For a record that the plan read, another writer must have removed it."""


class CachedRecord:
    __slots__ = ("created", "entity", "key", "rows", "stored", "values")

    def __init__(self, entity: Entity, key: Key) -> None:
        self.entity = entity
        self.key = key
        self.values: Record = dict(zip(entity.identity, key, strict=True))  # as before the operation
        self.stored = False  # seen in a row of its own or in a nest
        self.rows: dict[Collection, Row] = {}
        self.created = False


class RecordCache:
    """Rows are taken apart into records, whichever collection they came from, and joined again by key.

    A fetch may bring more records than were asked for, so filters, orders and limits are applied here too.
    """

    def __init__(self, plan: Plan, operation: Operation, study: Study) -> None:
        """It starts with what the caller holds."""
        self._root = plan.root
        self._given = given = operation.given
        self._records: dict[Entity, dict[Key, CachedRecord]] = {}
        self._children: dict[Link, dict[Key, list[CachedRecord]]] = {}  # an index, built when it is needed
        self._chosen: dict[tuple[RecordSet, CachedRecord | None], list[CachedRecord]] = {}
        for record_set, attributes in plan.named.items():
            self.learn(record_set.entity, {name: given[each.name] for name, each in attributes.items()})
        records = [self.learn(study.entities[name], values) for name, values in operation.records]
        self.created = records if plan.root.new else []
        for record in self.created:
            record.created = True
        if self.created:  # The nearest ancestors come first, since their refs lead to the others.
            for path in sorted(plan.pattern.by, key=lambda path: len(path.refs)):
                self.holder(self.created[0], path).values[path.attribute] = given[str(path)]

    def record(self, entity: Entity, key: Key) -> CachedRecord:
        records = self._records.setdefault(entity, {})
        if key not in records:
            records[key] = CachedRecord(entity, key)
            self._children.clear()
        return records[key]

    def forget_rows(self) -> None:
        """Keeps the values, which say what the operation does, and drops the rows, which are out of date."""
        for records in self._records.values():
            for record in records.values():
                record.rows.clear()

    def learn(self, entity: Entity, values: Record) -> CachedRecord:
        record = self.record(entity, tuple([values[attribute] for attribute in entity.identity]))
        record.values.update(values)
        self._children.clear()
        return record

    def absorb(self, shape: Shape, row: Row, inherited: Record | None = None) -> CachedRecord:
        """Take in a row, which may lack some of the shape's columns and nests."""
        own, copies = _split(shape)
        values = {attribute: row[column] for column, attribute in own if column in row}
        record = self.learn(shape.entity, values | inherited if inherited else values)
        record.stored = True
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
                self.holder(record, path).values[path.attribute] = row[column]
        self._children.clear()
        return record

    def parent(self, record: CachedRecord, ref: Link) -> CachedRecord:
        try:
            return self.record(ref.target, tuple([record.values[leaf] for leaf in ref.leaves]))
        except KeyError:
            raise NotCached(f"{record.entity.name} {record.key}") from None

    def holder(self, record: CachedRecord, path: Path) -> CachedRecord:
        for ref in path.refs:
            record = self.parent(record, ref)
        return record

    def related(self, record: CachedRecord, link: Link) -> list[CachedRecord]:
        """The records at the end of a link, those that the operation creates or deletes included."""
        if not link.back:
            return [self.parent(record, link)] if all(leaf in record.values for leaf in link.leaves) else []
        if link not in self._children:
            index = self._children[link] = {}
            for child in self._records.get(link.target, {}).values():
                index.setdefault(tuple([child.values.get(leaf) for leaf in link.leaves]), []).append(child)
        return self._children[link].get(record.key, [])

    def value(self, record: CachedRecord, path: Path) -> Value:
        """As it was before the operation; for a new record, as it is created."""
        holder = self.holder(record, path)
        if path.attribute in holder.values:
            return holder.values[path.attribute]
        own = holder.entity.fields.get(path.attribute)
        source = own.source if own else None
        if isinstance(source, Snapshot) and holder.created:
            return self.value(holder, source.path)
        if isinstance(source, Aggregate):
            children = [c for c in self.related(holder, source.link) if c.created == holder.created]
            return round(sum(self.contribution(child, source) for child in children), PLACES)
        raise NotCached(f"{holder.entity.name} {holder.key}")

    def contribution(self, child: CachedRecord, aggregate: Aggregate) -> Value:
        return self.value(child, local(child.entity, aggregate.attribute)) if aggregate.attribute else 1

    def resolve(self, source: Operand, record: CachedRecord | None = None) -> Value:
        if isinstance(source, Given):
            return self._given[source.name]
        if isinstance(source, Constant):
            return source.value
        if not isinstance(source, Each):
            record = next(iter(self.members(self._root)), None)
        if record is None:
            raise NotCached(self._root.entity.name)
        return self.value(record, source.path)

    def members(self, record_set: RecordSet) -> list[CachedRecord]:
        if record_set.parent:
            return list(
                {
                    m: None
                    for parent in self.members(record_set.parent)
                    for m in self.under(parent, record_set)
                }
            )
        if record_set.by_key:
            key = tuple(
                [self._given[record_set.given[attribute].name] for attribute in record_set.entity.identity]
            )
            return [self.record(record_set.entity, key)]
        records = self._records.get(record_set.entity, {}).values()
        return self._choose(
            record_set, None, [record for record in records if record.created == record_set.new]
        )

    def under(self, parent: CachedRecord, record_set: RecordSet) -> list[CachedRecord]:
        """The set's records that belong to one record of its parent set."""
        assert record_set.link
        related = self.related(parent, record_set.link)
        if record_set.link.back:
            related = [record for record in related if record.created == parent.created]
        return self._choose(record_set, parent, related)

    def _choose(
        self, record_set: RecordSet, parent: CachedRecord | None, records: list[CachedRecord]
    ) -> list[CachedRecord]:
        if not record_set.selection.limit:
            return self.select(records, record_set.selection)
        # Records may tie at the limit. Later stages read more of those chosen, so the choice must stand.
        if (record_set, parent) not in self._chosen:
            records.sort(key=lambda record: -len(record.values))
            self._chosen[record_set, parent] = self.select(records, record_set.selection)
        return self._chosen[record_set, parent]

    def select(self, records: Iterable[CachedRecord], selection: Selection) -> list[CachedRecord]:
        if not selection.conditions and not selection.order:
            return list(records)
        chosen = [record for record in records if self._matches(record, selection)]
        for sort in reversed(selection.order):
            chosen.sort(key=lambda record: self.value(record, sort.path), reverse=sort.descending)
        return chosen[: selection.limit]

    def _matches(self, record: CachedRecord, selection: Selection) -> bool:
        try:
            for sort in selection.order:
                self.value(record, sort.path)
            return all(
                _OPERATORS[c.operator](self.value(record, c.path), self.resolve(c.value))
                for c in selection.conditions
            )
        except NotCached:
            return False  # it came along as someone's relative; the plan read all true members in full


@cache
def _split(shape: Shape) -> tuple[list[tuple[str, str]], list[tuple[str, Path]]]:
    """A shape's own columns, and its copies, the nearest ancestor's first."""
    own = [(column, path.attribute) for column, path in shape.columns.items() if not path.refs]
    copies = [(column, path) for column, path in shape.columns.items() if path.refs]
    return own, sorted(copies, key=lambda pair: len(pair[1].refs))
