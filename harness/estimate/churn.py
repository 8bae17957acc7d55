"""What a layout's writes and TTLs leave behind in a collection, where the database keeps tombstones.

    tombstones = those of one day x the days of grace

>>> from harness.estimate.estimator import estimator_of
>>> layout = planned(hotels, "denormalized", cassandra)
>>> reservations = layout.collections["reservations_by_confirmation"]
>>> churns = Churns(layout, estimator_of(hotels), grace_days=10, horizon_days=1000, cells=lambda _: 5)
>>> [churn] = churns.of(reservations)
>>> churn.cause, churn.kept  # one cancellation a second
('the deletes of `cancel`', 864000.0)
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from math import expm1
from typing import Literal

from harness.estimate.counts import time_series
from harness.estimate.estimator import TODAY, Estimator
from harness.estimate.steps import StepCardinality
from harness.plan.steps import DeleteStep, Edit, LayoutPlan, Plan, UpdateStep
from harness.study.entities import Entity
from harness.study.layouts import Collection
from harness.study.patterns import Pattern
from harness.study.shapes import Constant
from harness.units import DAY_S


@dataclass(frozen=True)
class Churn:
    """The tombstones of one cause, in the whole collection."""

    cause: str
    # They stand for `dead` records, lie under the old keys of `moved` ones, or are `cells` of live rows.
    kind: Literal["dead", "moved", "cells"]
    per_day: float
    kept: float  # at any time
    oldest: float = 0  # the share that is older than every live row; the others lie among the live ones
    newest: float = 0  # the share that is newer than nearly all of them
    gone_with: frozenset[Entity] = frozenset()  # ancestors that are deleted too, and so are never read again


class Churns:
    def __init__(
        self,
        layout: LayoutPlan,
        estimator: Estimator,
        grace_days: float,
        horizon_days: float,
        cells: Callable[[Collection], float],
    ) -> None:
        """`cells` gives those of a mean row."""
        self._layout = layout
        self._estimator = estimator
        self._today = estimator.stored_in(layout.collections.values(), TODAY)
        self._grace_days = grace_days
        self._horizon_days = horizon_days
        self._cells = cells
        self.of = cache(self._of)

    def _of(self, collection: Collection) -> list[Churn]:
        found = list(self._expiries(collection))
        for plan in self._layout.plans.values():
            counts = StepCardinality(plan.pattern, self._today)
            for write in plan.writes:
                if write.collection.name not in (collection.name, collection.base):
                    continue
                if isinstance(write, DeleteStep):
                    found += self._deletes(collection, write, plan, counts)
                elif isinstance(write, UpdateStep):
                    found += self._updates(collection, write, plan.pattern, counts)
        return found

    def _expiries(self, collection: Collection) -> Iterator[Churn]:
        if not collection.ttl_s or collection.ttl_s > self._horizon_days * DAY_S:
            return
        entity, flow = collection.entity, self._estimator.flows[collection.entity]
        alive = self._estimator.stored_in([collection], TODAY).records(entity)
        rows = max(alive * DAY_S / collection.ttl_s, 0 if time_series(entity) else flow.net)
        per_day = rows * max(self._cells(collection), 1)  # Each cell of an expired row counts.
        yield Churn("its TTL", "dead", per_day, per_day * self._grace_days, oldest=1)

    def _deletes(
        self, collection: Collection, delete: DeleteStep, plan: Plan, counts: StepCardinality
    ) -> Iterator[Churn]:
        pattern, entity = plan.pattern, collection.entity
        cause = f"the deletes of `{pattern.name}`"
        gone_with = frozenset(step.entity for step in delete.rows.chain[:-1] if step in plan.deleted)
        # The server makes a view's deletes row by row, even for a range of its base.
        by_range = delete.records is not delete.rows and not collection.base
        per_day = pattern.rate * DAY_S * counts.members(delete.records if by_range else delete.rows).mean
        kept = per_day * self._grace_days
        if by_range:
            if all(isinstance(each.operand, Constant) for each in delete.predicates):
                kept = min(
                    kept, self._today.records(delete.records.entity)
                )  # The same range again adds none.
            yield Churn(cause, "dead", per_day, kept, gone_with=gone_with)
            return
        flow, records = self._estimator.flows[entity], self._today.records(entity)
        kept *= min((records + flow.created * self._grace_days) / (flow.deleted * self._grace_days or 1), 1)
        if pattern.pick == "newest" and counts.subject is entity:
            newest = max(1 - flow.created / flow.deleted, 0)  # New rows come to lie on top of the others.
            yield Churn(cause, "dead", per_day, kept, newest=newest, gone_with=gone_with)
            return
        # Where records are replaced within the grace period, as in a queue, most dead ones came before them.
        turnover_days = records / (min(flow.created, flow.deleted) or 1e-30)
        oldest = max(1 - turnover_days / self._grace_days, 0)
        yield Churn(cause, "dead", per_day, kept, oldest=oldest, gone_with=gone_with)

    def _updates(
        self, collection: Collection, update: UpdateStep, pattern: Pattern, counts: StepCardinality
    ) -> Iterator[Churn]:
        rows = self._today.records(collection.entity)
        key = {part.path for part in (*collection.partition, *collection.clustering)}
        for edit in update.edits:
            per_day = pattern.rate * DAY_S * counts.members(edit.records).mean
            written = per_day * self._grace_days
            path = update.collection.shape.columns[edit.column] if edit.column and not edit.nests else None
            if path in key and path:
                # A row that returns to a key overwrites the tombstone there.
                other_keys = rows * max(self._today.values.distinct(path) - 1, 1)
                kept = _hit_at_least_once(other_keys, written)
                yield Churn(f"the key changes of `{pattern.name}`", "moved", per_day, kept)
                return
            if edit.kind == "remove" and len(edit.nests) == 1 and not edit.nests[0].selection.limit:
                yield Churn(f"the members that `{pattern.name}` removes", "cells", per_day, written)
            elif path and path in collection.shape.columns.values():
                share = _share_leaving_tombstones(edit, update, pattern)
                kept = _hit_at_least_once(rows, written) * share
                what = "overwrites of a collection" if path.field.type.item else "nulls"
                if kept:
                    yield Churn(f"the {what} by `{pattern.name}`", "cells", per_day * share, kept)


def _hit_at_least_once(places: float, hits: float) -> float:
    return places * -expm1(-hits / max(places, 1))


def _share_leaving_tombstones(edit: Edit, update: UpdateStep, pattern: Pattern) -> float:
    """Setting a column leaves one if the value is null, or is a list, a set or a map."""
    path = update.collection.shape.columns[edit.column]
    if path.field.type.item:
        return 1
    for change in pattern.changes:
        for assignment in change.assignments:
            if change.entity is path.holder and assignment.attribute == path.attribute:
                return path.field.optional if assignment.kind == "fresh" else float(assignment.value is None)
    return 0
