"""The records as an operation leaves them, and the rows and edits that follow from that."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import cycle
from operator import itemgetter

from harness.data.operation import Operation
from harness.execute.cache import PLACES, CachedRecord, NotCached, RecordCache
from harness.execute.requests import Alteration
from harness.plan.places import Place, member_key, shape_at
from harness.plan.steps import Edit, Plan, UpdateStep
from harness.study.entities import Key, Path
from harness.study.fields import Value
from harness.study.layouts import Collection
from harness.study.shapes import Nest, Row, Shape


class PostImage:
    def __init__(self, cache: RecordCache, plan: Plan, operation: Operation) -> None:
        self.created = created = cache.created
        self._cache = cache
        self._added: dict[tuple[CachedRecord, str], Value] = {}
        self._assigned: dict[tuple[CachedRecord, str], Value] = {}
        self._deleted = {record for record_set in plan.deleted for record in cache.members(record_set)}
        for change, record_set, fresh in zip(
            plan.pattern.changes, plan.changed, operation.fresh, strict=True
        ):
            records = sorted(cache.members(record_set), key=lambda record: record.key)
            for record, values in zip(records, cycle(fresh or [{}])):
                for assignment in change.assignments:
                    changes = self._added if assignment.kind == "add" else self._assigned
                    is_fresh = assignment.kind == "fresh"
                    changes[record, assignment.attribute] = (
                        values[assignment.attribute] if is_fresh else assignment.value
                    )
        if plan.changes_aggregates:
            updated = [record for record, _ in (*self._added, *self._assigned)]
            for record in dict.fromkeys([*created, *self._deleted, *updated]):
                self._update_aggregates(record)

    def _update_aggregates(self, child: CachedRecord) -> None:
        for ref in child.entity.refs.values():
            for name, aggregate in ref.target.aggregates.items():
                if aggregate.link is not ref.inverse:
                    continue
                with suppress(
                    NotCached
                ):  # then no row stores the aggregate, or the plan would have read this
                    parent, summed = self._cache.parent(child, ref), (child, aggregate.attribute or "")
                    if child.created or child in self._deleted:
                        amount = self._cache.contribution(child, aggregate) * (1 if child.created else -1)
                    elif summed in self._assigned:
                        amount = self._assigned[summed] - self._cache.contribution(child, aggregate)
                    else:
                        amount = self._added.get(summed, 0)
                    if not parent.created:
                        self._added[parent, name] = round(self._added.get((parent, name), 0) + amount, PLACES)

    def value(self, record: CachedRecord, path: Path) -> Value:
        key = (self._cache.holder(record, path), path.attribute)
        if key in self._assigned:
            return self._assigned[key]
        value = self._cache.value(record, path)
        return round(value + self._added[key], PLACES) if key in self._added else value

    def row(self, record: CachedRecord, shape: Shape) -> Row:
        # A new record is never changed by its own operation, so most of a new row needs no looking into.
        own = record.values if record.created else {}
        row = {
            column: own[path.attribute]
            if path.attribute in own and not path.refs
            else self.value(record, path)
            for column, path in shape.columns.items()
        }
        for name, nest in shape.nests.items():
            row[name] = self._nested(record, nest)
        return row

    def _nested(self, record: CachedRecord, nest: Nest) -> Value:
        members = self._cache.related(record, nest.link)
        rows = [self.row(member, nest.shape) for member in members if member not in self._deleted]
        return capped(rows, nest) if nest.link.many else next(iter(rows), None)

    def alterations(self, update: UpdateStep) -> dict[CachedRecord, list[Alteration]]:
        """For the record of each row that changes, what changes in it."""
        found: dict[CachedRecord, dict[object, Alteration]] = {}
        for edit in update.edits:
            place = edit.nests[:-1] if edit.kind == "fill" else edit.nests
            for record in self._cache.members(edit.records):
                if edit.kind != "remove" and record in self._deleted:
                    continue
                for row, members in self._containers(record, place):
                    value = self._edited(update.collection, edit, record)
                    if edit.kind != "add" or value:
                        where = (edit.kind, edit.nests, edit.column, members)
                        keys = tuple(_key(member, nest) for member, nest in zip(members, place, strict=True))
                        found.setdefault(row, {})[where] = Alteration(
                            edit, keys, value, self._seen(edit, record)
                        )
        return {row: _without_overlap(list(changes.values())) for row, changes in found.items()}

    def _seen(self, edit: Edit, record: CachedRecord) -> frozenset[Key]:
        if edit.kind != "fill" or not edit.nests[-1].selection.limit:
            return frozenset()
        nest = edit.nests[-1]
        return frozenset(tuple(_key(each, nest).values()) for each in self._cache.related(record, nest.link))

    def increments(self) -> Iterator[tuple[CachedRecord, str, Value]]:
        for (record, attribute), amount in self._added.items():
            yield record, attribute, amount

    def _containers(
        self, record: CachedRecord, place: Place
    ) -> Iterator[tuple[CachedRecord, tuple[CachedRecord, ...]]]:
        """Each lasting row that holds the record at this place, with the members that lead down to it."""
        if not place:
            yield record, ()
            return
        for container in self._cache.related(record, place[-1].link.inverse):
            if not container.created and container not in self._deleted:
                for row, members in self._containers(container, place[:-1]):
                    yield row, (*members, record)

    def _edited(self, collection: Collection, edit: Edit, record: CachedRecord) -> Value:
        shape = shape_at(collection, edit.nests)
        match edit.kind:
            case "set":
                return self.value(record, shape.columns[edit.column])
            case "add":
                path = shape.columns[edit.column]
                return self._added.get((self._cache.holder(record, path), path.attribute), 0)
            case "insert" | "replace":
                return self.row(record, shape)
            case "fill":
                return self._nested(record, edit.nests[-1])
        return None


def _key(member: CachedRecord, nest: Nest) -> Row:
    return {column: member.values[nest.shape.columns[column].attribute] for column in member_key(nest)}


def _without_overlap(alterations: list[Alteration]) -> list[Alteration]:
    """What is written whole already shows the edits within it."""
    wholes = [a for a in alterations if a.edit.kind in ("fill", "replace")]
    if not wholes or len(alterations) == 1:
        return alterations

    def within(inner: Alteration, outer: Alteration) -> bool:
        nests, members = outer.edit.nests, outer.members
        same_way = inner.edit.nests[: len(nests)] == nests and inner.members[: len(members)] == members
        return inner is not outer and same_way

    return [a for a in alterations if not any(within(a, whole) for whole in wholes)]


def capped(rows: list[Row], nest: Nest) -> list[Row]:
    for sort in reversed(nest.selection.order):
        column = nest.shape.column(sort.path)
        if column:  # or else it is the container's, and the same for all
            rows = sorted(rows, key=itemgetter(column), reverse=sort.descending)
    return rows[: nest.selection.limit]
