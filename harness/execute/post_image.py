"""The records as an operation leaves them, and the rows that follow from that."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import cycle

from harness.data.operation import Operation
from harness.execute.cache import RecordCache
from harness.execute.capped_lists import capped
from harness.execute.records import CachedRecord, NoParent, NotCached
from harness.plan.record_sets import local
from harness.plan.steps import Plan
from harness.study.entities import Link, Path, Record
from harness.study.equality import comparable
from harness.study.fields import Aggregate, Formula, Member, Value
from harness.study.formulas import PLACES, compute, evaluate, inputs
from harness.study.patterns import Assignment, Relink
from harness.study.shapes import Nest, Own, Row, Shape


class PostImage:
    def __init__(self, cache: RecordCache, plan: Plan, operation: Operation) -> None:
        self.created = created = cache.created
        self._cache = cache
        self._added: dict[tuple[CachedRecord, str], Value] = {}
        self._assigned: dict[tuple[CachedRecord, str], Value] = {}
        self._deleted = {record for record_set in plan.deleted for record in cache.members(record_set)}
        self.adopted: set[CachedRecord] = set()  # those that a later writer has changed
        self._new_parents: dict[tuple[CachedRecord, Link], CachedRecord | None] = {}
        for change, record_set, fresh in zip(
            plan.pattern.changes, plan.changed, operation.fresh, strict=True
        ):
            records = sorted(cache.members(record_set), key=lambda record: record.key)
            for record, values in zip(records, cycle(fresh or [{}])):
                for assignment in change.assignments:
                    self._assign(record, assignment, values)
                for relink in change.relinks:
                    self._relink(record, relink)
        if plan.changes_aggregates:
            updated = [record for record, _ in (*self._added, *self._assigned)]
            for record in dict.fromkeys([*created, *self._deleted, *updated]):
                self._update_aggregates(record)

    def _assign(self, record: CachedRecord, assignment: Assignment, fresh: Record) -> None:
        changes = self._added if assignment.kind == "add" else self._assigned
        value = fresh[assignment.attribute] if assignment.kind == "fresh" else assignment.value
        with suppress(NotCached):  # Then only the deferred writes need it, and they read for themselves.
            if assignment.formula:
                value = evaluate(assignment.formula, lambda path: self._cache.resolve(Own(path)))
            changes[record, assignment.attribute] = value

    def _relink(self, record: CachedRecord, relink: Relink) -> None:
        ref = relink.ref
        key = [None if relink.clears else self._cache.resolve(relink.given(a)) for a in ref.target.identity]
        self._assigned |= {(record, leaf): value for leaf, value in zip(ref.leaves, key, strict=True)}
        self._new_parents[record, ref] = None if relink.clears else self._cache.record(ref.target, tuple(key))

    def adopt(self, record: CachedRecord, values: Record) -> bool:
        """Takes on the values that a later writer has left. Returns whether any of them is new."""
        entity = record.entity
        new = {name: value for name, value in values.items() if not self._has(record, name, value)}
        self._assigned |= {(record, name): value for name, value in new.items()}
        for ref in (each for each in entity.refs.values() if not new.keys().isdisjoint(each.leaves)):
            key = tuple(self.value(record, local(entity, leaf)) for leaf in ref.leaves)
            self._new_parents[record, ref] = None if key[0] is None else self._cache.record(ref.target, key)
        self.adopted |= {record} if new else set()
        return bool(new)

    def fill_in(self, record: CachedRecord, values: Record) -> None:
        """Takes on only those values that it lacks."""
        self.adopt(record, {name: value for name, value in values.items() if not self._knows(record, name)})

    def _knows(self, record: CachedRecord, attribute: str) -> bool:
        try:
            self.value(record, local(record.entity, attribute))
        except NotCached:
            return False
        return True

    def _has(self, record: CachedRecord, attribute: str, value: Value) -> bool:
        if not self._knows(record, attribute):
            return False
        path = local(record.entity, attribute)
        known, type = self.value(record, path), path.field.type
        return known == value or comparable(known, type) == comparable(value, type)

    def adopt_delete(self, record: CachedRecord) -> None:
        """A later writer has deleted the record, and so its descendants."""
        self._deleted.add(record)
        for link in record.entity.backs.values():
            for child in (each for each in self.related(record, link) if each not in self._deleted):
                self.adopt_delete(child)

    def is_deleted(self, record: CachedRecord) -> bool:
        return record in self._deleted

    def related(self, record: CachedRecord, link: Link) -> list[CachedRecord]:
        if (record, link) in self._new_parents:
            return list(filter(None, [self._new_parents[record, link]]))
        found = self._cache.related(record, link)
        for (child, ref), parent in self._new_parents.items():
            if ref is link.inverse:
                found = [each for each in found if each is not child] + [child] * (parent is record)
        return found

    def _update_aggregates(self, child: CachedRecord) -> None:
        for ref in child.entity.refs.values():
            for name, aggregate in ref.target.aggregates.items():
                if aggregate.link is not ref.inverse:
                    continue
                # If a value is missing, no row stores the aggregate, or the plan would have read it.
                with suppress(NotCached):
                    for parent, amount in self._amounts(child, ref, aggregate):
                        if not parent.created:
                            self._added[parent, name] = round(
                                self._added.get((parent, name), 0) + amount, PLACES
                            )

    def _amounts(
        self, child: CachedRecord, ref: Link, aggregate: Aggregate
    ) -> list[tuple[CachedRecord, Value]]:
        """What the child's parents, the old one and any new one, gain from it."""
        summed = local(child.entity, aggregate.attribute) if aggregate.attribute else None
        old_parents = [] if child.created else self._cache.related(child, ref)
        new_parents = [] if child in self._deleted else self.related(child, ref)
        if old_parents == new_parents and not (
            summed and (summed.computation or (child, str(summed)) in self._assigned)
        ):
            return [(parent, self._added.get((child, str(summed)), 0)) for parent in old_parents]
        losses = [(parent, -self._cache.contribution(child, aggregate)) for parent in old_parents]
        return losses + [(parent, self.value(child, summed) if summed else 1) for parent in new_parents]

    def value(self, record: CachedRecord, path: Path) -> Value:
        holder = self._holder(record, path)
        if holder is None:
            return None
        key = (holder, path.attribute)
        if key in self._assigned:
            return self._assigned[key]
        if path.computation and (
            path.attribute not in holder.values or self._changes(holder, path.computation)
        ):
            return compute(path.computation, partial(self.value, holder))
        value = self._cache.value(holder, local(holder.entity, path.attribute))
        return round(value + self._added[key], PLACES) if key in self._added else value

    def _holder(self, record: CachedRecord, path: Path) -> CachedRecord | None:
        """None if an optional ref on the way is not set."""
        for ref in path.refs:
            try:
                parent = (
                    self._new_parents[record, ref]
                    if (record, ref) in self._new_parents
                    else self._cache.parent(record, ref)
                )
            except NoParent:
                return None
            if parent is None:
                return None
            record = parent
        return record

    def _is_relinked(self, record: CachedRecord, path: Path) -> bool:
        """Whether the operation sets a ref on the way. The path must lead to a record."""
        for ref in path.refs:
            if (record, ref) in self._new_parents:
                return True
            record = self._cache.parent(record, ref)
        return False

    def _changes(self, record: CachedRecord, computation: Formula | Member) -> bool:
        for path in inputs(computation):
            with suppress(NotCached):
                key = (self._holder(record, path), path.attribute)
                if (
                    key in self._assigned
                    or key in self._added
                    or any(ref is r for _, r in self._new_parents for ref in path.refs)
                ):
                    return True
        return False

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
            row[name] = self.nested(record, nest)
        return row

    def nested(self, record: CachedRecord, nest: Nest) -> Value:
        members = self.related(record, nest.link)
        rows = [self.row(member, nest.shape) for member in members if member not in self._deleted]
        return capped(rows, nest) if nest.link.many else next(iter(rows), None)

    def increments(self) -> Iterator[tuple[CachedRecord, str, Value]]:
        for (record, attribute), amount in self._added.items():
            yield record, attribute, amount

    def added_to(self, record: CachedRecord, path: Path) -> Value:
        holder = self._holder(record, path)
        if holder is None or self._is_relinked(record, path):  # Then the new parent's value is set.
            return 0
        return self._added.get((holder, path.attribute), 0)

    def is_relinked_in_place(self, record: CachedRecord, ref: Link) -> bool:
        """Whether it is given the parent that it had."""
        is_set = (record, ref) in self._new_parents
        return is_set and self.related(record, ref) == self._cache.related(record, ref)
