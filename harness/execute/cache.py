"""The records that one operation has learnt of, from its caller and from the rows that it has read."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from harness.data.operation import Operation
from harness.plan.record_sets import RecordSet, local
from harness.plan.steps import Each, Floor, Listed, Operand, Plan
from harness.study.buckets import Bucket
from harness.study.entities import Entity, Key, Link, Path, Record
from harness.study.fields import Aggregate, Snapshot, Value
from harness.study.formulas import PLACES, compute
from harness.study.layouts import Collection
from harness.study.model import Study
from harness.study.shapes import Condition, Constant, Given, Row, Selection, Shape, passes
from harness.study.totals import Tally


class NotCached(LookupError):
    """A value that no row supplied. For a record that the plan read, another writer must have removed it."""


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


class RecordCache:
    """Rows are taken apart into records, whichever collection they came from, and joined again by key.

    A fetch may bring more records than were asked for, so filters, orders and limits are applied here too.
    """

    def __init__(self, plan: Plan, operation: Operation, study: Study) -> None:
        """It starts with what the caller holds."""
        self.pattern = plan.pattern
        self._root = plan.root
        given = operation.given
        if plan.probe:
            given = given | {
                each.name: operation.records[0][1][name] for name, each in plan.probe.given.items()
            }
        self._given = given
        self._server_skips = (
            any(query.lead.skip for query in plan.queries) if plan.root.selection.skip else False
        )
        self.partial_totals: list[tuple[Key, dict[Tally, Value]]] | None = None  # from a server or a roll-up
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

    @property
    def shows_key_taken(self) -> bool:
        """Whether what has been read includes the record that is to be created, or a child of it."""
        if not self.created:
            return False
        new = self.created[0]
        children = (child for link in new.entity.backs.values() for child in self.related(new, link))
        return new.stored or not all(child.created for child in children)

    def forget_rows(self) -> None:
        """Keeps the values, which say what the operation does, and drops the rows, which are out of date."""
        for records in self._records.values():
            for record in records.values():
                record.rows.clear()

    def rows_of(self, collection: Collection) -> list[Row]:
        """Those that have been read whole."""
        records = self._records.get(collection.entity, {}).values()
        return [record.rows[collection] for record in records if collection in record.rows]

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
            raise NotCached(f"{record.entity.name} {record.key}") from None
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
        raise NotCached(f"{holder.entity.name} {holder.key}")

    def contribution(self, child: CachedRecord, aggregate: Aggregate) -> Value:
        return self.value(child, local(child.entity, aggregate.attribute)) if aggregate.attribute else 1

    def resolve(self, source: Operand, record: CachedRecord | None = None) -> Value:
        if isinstance(source, Given):
            return self._given[source.name]
        if isinstance(source, Constant):
            return source.value
        if isinstance(source, Listed):
            return self.resolve(source.values)
        if isinstance(source, Floor):
            value, cut = self.resolve(source.value, record), source.cut
            assert cut.path and isinstance(cut.compute, Bucket)
            return cut.compute.floor(value, cut.path.field.type)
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
        for alias in record_set.through_parents:
            if (
                alias.link and not alias.link.back
            ):  # Children that were found name these, who may not be here yet.
                self.members(alias)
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
            skip = 0 if self._server_skips else record_set.selection.skip
            self._chosen[record_set, parent] = self.select(records, record_set.selection)[skip:]
        return self._chosen[record_set, parent]

    def select(self, records: Iterable[CachedRecord], selection: Selection) -> list[CachedRecord]:
        if not selection.conditions and not selection.order:
            return list(records)[: selection.limit]
        chosen = [record for record in records if self._matches(record, selection)]
        for sort in reversed(selection.order):
            chosen.sort(key=lambda record: self.value(record, sort.path), reverse=sort.descending)
        return chosen[: selection.limit]

    def _matches(self, record: CachedRecord, selection: Selection) -> bool:
        try:
            place = [self.value(record, sort.path) for sort in selection.order]
            if cursor := list(map(self.resolve, selection.cursor)):
                past = "<" if selection.order[0].descending else ">"
                if not passes(place[: len(cursor)], past, cursor):
                    return False
            through = [each for each in selection.conditions if each.path.way_back]
            own = (each for each in selection.conditions if not each.path.way_back)
            return all(self._passes(record, each) for each in own) and self._has_child(record, through)
        except NotCached:
            return False  # it came along as someone's relative; the plan read all true members in full

    def _passes(self, record: CachedRecord, test: Condition) -> bool:
        wanted = self.resolve(test.value)
        if not test.path.is_member:
            return passes(self.value(record, test.path), test.operator, wanted)
        is_witnessed = any(row.get(test.path) == wanted for row in record.witnessed)
        return is_witnessed or wanted in (self.value(record, test.path) or ())

    def _has_child(self, record: CachedRecord, tests: list[Condition]) -> bool:
        """Whether one child at the end of their way back passes them all."""
        if not tests:
            return True
        for row in record.witnessed:
            if all(passes(row.get(each.path), each.operator, self.resolve(each.value)) for each in tests):
                return True
        way = tests[0].path.way_back
        below = (
            replace(t, path=Path(way[-1].target, t.path.refs[len(way) :], t.path.attribute)) for t in tests
        )
        return bool(self.select(self.along(record, way), Selection(tuple(below))))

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
