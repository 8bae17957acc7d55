"""What a layout's writes and TTLs leave behind in a collection, where the database keeps tombstones.

    tombstones = those of one day x the days of grace

Past the grace period Cassandra no longer counts a tombstone, but steps over it until compaction removes it.

>>> from harness.estimate.estimator import estimator_of
>>> layout = planned(hotels, "denormalized", cassandra)
>>> reservations = layout.collections["reservations_by_confirmation"]
>>> churns = Churns(layout, estimator_of(hotels), grace_days=10, horizon_days=1000, cells=lambda _: 5)
>>> [churn] = churns.of(reservations)
>>> churn.cause, churn.kept  # one cancellation a second
('the deletes of `cancel`', 864000.0)
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from math import expm1
from typing import Literal, NamedTuple

from harness.estimate.counts import time_series
from harness.estimate.estimator import TODAY, Estimator
from harness.estimate.matches import Match
from harness.estimate.rows import RowCounts
from harness.estimate.steps import StepCardinality
from harness.plan.inputs import PatternInputs
from harness.plan.places import homes
from harness.plan.steps import DeleteStep, LayoutPlan, Plan, UpdateStep
from harness.study.entities import Entity, Path
from harness.study.fields import Value
from harness.study.layouts import Collection
from harness.study.patterns import Assignment, Pattern
from harness.study.shapes import Constant
from harness.units import DAY_S

_DEAD_SHARE = 0.2  # of an SSTable, at which it is compacted by itself: the default `tombstone_threshold`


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
    gone_with: frozenset[Entity] = frozenset()  # ancestors that go too, and so are never read again
    born_with: frozenset[Entity] = frozenset()  # ancestors under which all rows expire at once
    all_expired: float = 0  # what such an ancestor is left with, for each live row that a mean one has
    counted: bool = True  # Cassandra's thresholds leave out deleted partitions and overwritten collections.
    by_value: tuple["Vacated", ...] = ()  # where they differ by the value of a key column


class Vacated(NamedTuple):
    """The tombstones under one value of a key column, as if every value had as many for each live row."""

    path: Path
    value: Value  # None stands for all the values that no pattern sets
    churn: Churn


class _Write(NamedTuple):
    """What one pattern writes to one column."""

    pattern: Pattern
    per_day: float
    assignment: Assignment | None  # None where the value is worked out from others

    @property
    def constant(self) -> Value:
        return self.assignment.value if self.assignment and self.assignment.kind == "constant" else None


_Writes = dict[Path, list[_Write]]


class Churns:
    def __init__(
        self,
        layout: LayoutPlan,
        estimator: Estimator,
        grace_days: float,
        horizon_days: float,
        cells: Callable[[Collection], float],
    ) -> None:
        """`grace_days` is the default, and `cells` gives those of a mean row."""
        self._layout = layout
        self._estimator = estimator
        self._today = estimator.stored_in(layout.collections.values(), TODAY)
        self._default_grace_days = grace_days
        self._horizon_days = horizon_days
        self._cells = cells
        self.of = cache(self._of)

    def _of(self, collection: Collection) -> list[Churn]:
        expiries, found = list(self._expiries(collection)), list[Churn]()
        # A key or a cell holds one tombstone, whichever patterns write it. So their writes are pooled.
        keys: _Writes = {}
        cells: _Writes = {}
        for plan in self._layout.plans.values():
            for write in plan.writes:
                if write.collection.name not in (collection.name, collection.base):
                    continue
                counts = StepCardinality(plan.pattern, self._today)
                # The tombstone of a partition covers that of its host.
                if isinstance(write, DeleteStep) and not write.keeps_guests:
                    found += self._deletes(collection, write, plan, counts)
                elif isinstance(write, UpdateStep):
                    found += self._removals(write, plan.pattern, counts)
                    for path, each, moves in self._column_writes(collection, write, plan.pattern, counts):
                        (keys if moves else cells).setdefault(path, []).append(each)
        for path, writes in keys.items():
            found += self._moves(collection, path, [each for each in writes if each.constant is None])
            found += self._departures(
                collection, path, [each for each in writes if each.constant is not None]
            )
        for path, writes in cells.items():
            found += self._overwrites(collection, path, writes)
        return [*expiries, *found, *self._uncompacted(collection, expiries, found)]

    def _grace_days(self, collection: Collection) -> float:
        seconds = collection.options.gc_grace_s
        return self._default_grace_days if seconds is None else max(seconds, 1) / DAY_S

    def _uncompacted(
        self, collection: Collection, expiries: list[Churn], others: list[Churn]
    ) -> Iterator[Churn]:
        """What stays on disk after the grace period, by the table's compaction."""
        ttl_days, window_s = (collection.ttl_s or 0) / DAY_S, collection.options.window_s
        if window_s:
            # An SSTable is dropped whole when its last row has expired. It is never merged with those of
            # other windows, so a delete does not meet the row that it removes until then.
            lifetimes = [(churn, self._grace_days(collection) + window_s / DAY_S) for churn in expiries]
            lifetimes += [(churn, ttl_days or self._horizon_days) for churn in others if churn.kind == "dead"]
        else:
            lifetimes = [(churn, ttl_days * _DEAD_SHARE / (1 - _DEAD_SHARE)) for churn in expiries]
        for churn, days in lifetimes:
            longer = days / self._grace_days(collection) - 1
            if longer > 0:
                cause = f"{churn.cause}, until compaction drops them"
                kept = churn.kept * longer
                yield replace(churn, cause=cause, kept=kept, counted=False, born_with=frozenset())

    def _expiries(self, collection: Collection) -> Iterator[Churn]:
        if not collection.ttl_s or collection.ttl_s > self._horizon_days * DAY_S:
            return
        entity, flow = collection.entity, self._estimator.flows[collection.entity]
        alive = self._estimator.stored_in([collection], TODAY).records(entity)
        rows = max(alive * DAY_S / collection.ttl_s, 0 if time_series(entity) else flow.net)
        # Each cell of an expired row counts.
        cells = max(self._cells(collection), 1) * RowCounts(collection, self._today).each_record
        born_with = self._born_with(entity)
        yield Churn(
            "its TTL",
            "dead",
            rows * cells,
            rows * cells * self._grace_days(collection),
            oldest=1,
            gone_with=frozenset(each for each in born_with if self._expires_within(each, collection.ttl_s)),
            born_with=born_with,
            all_expired=cells * self._estimator.at(TODAY).records(entity) / (alive or 1),
        )

    def _born_with(self, entity: Entity) -> frozenset[Entity]:
        """The ancestors that are created along with these records, and gain no more of them later."""
        patterns = self._layout.study.patterns.values()
        chains = [new.chain for p in patterns for new in PatternInputs(p).created if new.entity is entity]
        ancestors = [frozenset(step.entity for step in chain[:-1]) for chain in chains]
        return frozenset.intersection(*ancestors) if ancestors and not entity.growth else frozenset()

    def _expires_within(self, entity: Entity, ttl_s: int) -> bool:
        """Counted from a record's creation. An update starts the TTL of what it writes again."""
        changes = (change for pattern in self._layout.study.patterns.values() for change in pattern.changes)
        if any(change.kind == "update" and change.entity is entity for change in changes):
            return False
        ttls = [collection.ttl_s for collection, _ in homes(self._layout.collections.values(), entity)]
        return all(each and each <= ttl_s for each in ttls)

    def _deletes(
        self, collection: Collection, delete: DeleteStep, plan: Plan, counts: StepCardinality
    ) -> Iterator[Churn]:
        pattern, entity = plan.pattern, collection.entity
        cause = f"the deletes of `{pattern.name}`"
        gone_with = frozenset(step.entity for step in delete.rows.chain[:-1] if step in plan.deleted)
        # The server makes a view's deletes row by row, even for a range of its base.
        by_range = delete.records is not delete.rows and not collection.base
        per_day = pattern.rate * DAY_S * counts.members(delete.records if by_range else delete.rows).mean
        copies = 1 if delete.only else RowCounts(collection, self._today).copies().mean
        per_day *= (1 - pattern.misses) * copies
        kept = per_day * self._grace_days(collection)
        within = delete.predicates or any(part not in collection.partition for part, _ in delete.key)
        counted = bool(within or collection.base or collection.host)
        if by_range:
            if all(isinstance(each.operand, Constant) for each in delete.predicates):
                # The same range again adds none.
                kept = min(kept, self._today.records(delete.records.entity))
            marks = 2 if counted else 1  # A range within a partition has one at each end.
            # Each purge of all that is older covers the ranges before it, and lies before every live row.
            purges = bool(pattern.span and pattern.span.side)
            kept = min(kept, self._today.records(delete.records.entity)) if purges else kept
            yield Churn(
                cause,
                "dead",
                per_day * marks,
                kept * marks,
                oldest=purges,
                gone_with=gone_with,
                counted=counted,
            )
            return
        flow, records = self._estimator.flows[entity], self._today.records(entity)
        kept *= min(
            (records + flow.created * self._grace_days(collection))
            / (flow.deleted * self._grace_days(collection) or 1),
            1,
        )
        churn = Churn(cause, "dead", per_day, kept, gone_with=gone_with, counted=counted)
        if pattern.span and pattern.span.side:
            yield replace(churn, oldest=1)
            return
        takes_newest = pattern.pick == "newest" and counts.subject is entity
        yield self._placed(collection, churn, records, flow.created, flow.deleted, takes_newest)

    def _placed(
        self,
        collection: Collection,
        churn: Churn,
        rows: float,
        coming: float,
        going: float,
        takes_newest: bool,
    ) -> Churn:
        """With the shares that lie at either end of time, where that many rows come and go in a day."""
        if takes_newest:  # New rows come to lie on top of the others.
            return replace(churn, newest=max(1 - coming / (going or 1e-30), 0))
        # Where records are replaced within the grace period, as in a queue, most dead ones came before them.
        turnover_days = rows / (min(coming, going) or 1e-30)
        return replace(churn, oldest=max(1 - turnover_days / self._grace_days(collection), 0))

    def _removals(self, update: UpdateStep, pattern: Pattern, counts: StepCardinality) -> Iterator[Churn]:
        for edit in update.edits:
            if edit.kind == "remove" and len(edit.nests) == 1 and not edit.nests[0].selection.limit:
                per_day = pattern.rate * DAY_S * counts.members(edit.records).mean
                cause = f"the members that `{pattern.name}` removes"
                yield Churn(cause, "cells", per_day, per_day * self._grace_days(update.collection))

    def _column_writes(
        self, collection: Collection, update: UpdateStep, pattern: Pattern, counts: StepCardinality
    ) -> Iterator[tuple[Path, _Write, bool]]:
        """Each with its column, and whether it moves the row."""
        key = {part.path for part in (*collection.partition, *collection.clustering)}
        moves = []
        for edit in update.edits:
            if edit.column and not edit.nests:
                path = update.collection.shape.columns[edit.column]
                per_day = pattern.rate * DAY_S * counts.members(edit.records).mean
                write = _Write(pattern, per_day, _assignment(pattern, path))
                if path in key:
                    moves.append((path, write))
                elif path in collection.shape.columns.values():
                    yield path, write, False
        # A row moves once, however many parts of its key change.
        staying = 1.0
        for path, write in [move for move in moves if move[1].constant is not None][:1]:
            staying = self._share(path, write.constant)
            yield path, write, True
        for path, write in [move for move in moves if move[1].constant is None][:1]:
            yield path, write._replace(per_day=write.per_day * staying), True

    def _share(self, path: Path, value: Value) -> float:
        return self._today.values.share(Match(path, "constant", (value,))).mean

    def _moves(self, collection: Collection, path: Path, writes: list[_Write]) -> Iterator[Churn]:
        """To any value. A row that returns to a key overwrites the tombstone there."""
        per_day = sum(write.per_day for write in writes)
        if per_day:
            other_keys = self._today.records(collection.entity) * max(
                self._today.values.distinct(path) - 1, 1
            )
            kept = _hit_at_least_once(other_keys, per_day * self._grace_days(collection))
            cause = f"the key changes of {_names(writes)}"
            yield Churn(cause, "moved", per_day, kept, counted=_moves_within_partitions(collection))

    def _departures(self, collection: Collection, path: Path, writes: list[_Write]) -> Iterator[Churn]:
        """A move to a constant is a delete from under the other values, of no more rows than come there."""
        if not writes:
            return
        entity, days = collection.entity, self._grace_days(collection)
        rows, created = self._today.records(entity), self._estimator.flows[entity].created
        shares = {write.constant: self._share(path, write.constant) for write in writes}
        shares[None] = max(1 - sum(shares.values()), 0)
        takes_newest = all(w.pattern.pick == "newest" and w.pattern.entity is entity for w in writes)
        cause, counted = f"the key changes of {_names(writes)}", _moves_within_partitions(collection)
        parts, by_value = [], []
        for value, share in shares.items():
            away = (write for write in writes if write.constant != value)
            going = sum(write.per_day * share / max(1 - shares[write.constant], 1e-9) for write in away)
            coming = created * share + sum(write.per_day for write in writes if write.constant == value)
            # A row has one key under this value, and it is no tombstone while the row is there.
            ever = rows * max(share, 1 - share) + created * days
            kept = min(going * days, rows * share + coming * days, ever)
            part = Churn(cause, "moved", min(going, max(coming, kept / days)), kept, counted=counted)
            part = self._placed(collection, part, rows * share, min(coming, created), going, takes_newest)
            parts.append(part)
            scaled = replace(part, per_day=part.per_day / (share or 1), kept=kept / (share or 1))
            by_value.append(Vacated(path, value, scaled))
        kept = sum(part.kept for part in parts)
        if kept:
            yield Churn(
                cause,
                "moved",
                sum(part.per_day for part in parts),
                kept,
                oldest=sum(part.oldest * part.kept for part in parts) / kept,
                newest=sum(part.newest * part.kept for part in parts) / kept,
                counted=counted,
                by_value=tuple(by_value),
            )

    def _overwrites(self, collection: Collection, path: Path, writes: list[_Write]) -> Iterator[Churn]:
        """A cell is a tombstone if the last write to it left one."""
        leaving = [write for write in writes if _share_leaving_tombstones(path, write.assignment)]
        per_day = sum(write.per_day * _share_leaving_tombstones(path, write.assignment) for write in leaving)
        if per_day:
            hits = sum(write.per_day for write in writes)
            written = _hit_at_least_once(
                self._today.records(collection.entity), hits * self._grace_days(collection)
            )
            is_collection = bool(path.field.type.item)
            cause = f"the {'overwrites of a collection' if is_collection else 'nulls'} by {_names(leaving)}"
            yield Churn(cause, "cells", per_day, written * per_day / hits, counted=not is_collection)


def _names(writes: Iterable[_Write]) -> str:
    return " and ".join(dict.fromkeys(f"`{write.pattern.name}`" for write in writes))


def _moves_within_partitions(collection: Collection) -> bool:
    """Or else a move deletes the row's whole partition. The server deletes a view's rows one by one."""
    return bool(collection.clustering or collection.base or collection.host)


def _hit_at_least_once(places: float, hits: float) -> float:
    return places * -expm1(-hits / max(places, 1))


def _assignment(pattern: Pattern, path: Path) -> Assignment | None:
    changes = (change for change in pattern.changes if change.entity is path.holder)
    return next((a for change in changes for a in change.assignments if a.attribute == path.attribute), None)


def _share_leaving_tombstones(path: Path, assignment: Assignment | None) -> float:
    """Setting a column leaves one if the value is null, or is a list, a set or a map."""
    if path.field.type.item:
        return 1
    if not assignment:
        return 0
    return path.field.optional if assignment.kind == "fresh" else float(assignment.value is None)
