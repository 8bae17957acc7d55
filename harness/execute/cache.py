"""The records that one operation has learnt of, from its caller and from the rows that it has read."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from harness.data.operation import Operation
from harness.execute.records import CachedRecord, NotCached, Records
from harness.plan.record_sets import RecordSet
from harness.plan.steps import Each, Floor, Listed, Operand, Plan
from harness.study.buckets import Bucket
from harness.study.entities import Key, Path
from harness.study.fields import Value
from harness.study.layouts import Collection
from harness.study.model import Study
from harness.study.shapes import Condition, Constant, Given, Row, Selection, passes
from harness.study.totals import Tally


class RecordCache(Records):
    """A fetch may bring more records than were asked for, so filters, orders and limits apply here too."""

    def __init__(self, plan: Plan, operation: Operation, study: Study) -> None:
        """It starts with what the caller holds."""
        super().__init__()
        self.pattern = plan.pattern
        self.root = plan.root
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
            record = next(iter(self.members(self.root)), None)
        if record is None:
            raise NotCached(self.root.entity.name)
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
        if record_set.by_key and record_set.selection.skip:
            return []  # The one record is on the first page.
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
