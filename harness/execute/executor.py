"""Runs operations by their plans."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import count
from typing import TYPE_CHECKING

from harness.data.operation import Operation
from harness.errors import RequestFailed
from harness.execute.cache import CachedRecord, NotCached, RecordCache
from harness.execute.direct import direct
from harness.execute.mutations import RowMoved, mutations
from harness.execute.post_image import PostImage
from harness.execute.reader import Bounds, Reader
from harness.execute.writer import ATTEMPTS, Writer, pause
from harness.meter import current_meter
from harness.plan.handwritten import Handwritten, call
from harness.plan.record_sets import RecordSet
from harness.plan.steps import LayoutPlan, Phase, Plan
from harness.study.layouts import Collection
from harness.study.shapes import Row, Shape

if TYPE_CHECKING:
    from harness.backends.base import LoadedLayout

Deferred = Callable[[], None]
_VIEW_DELAY_S = 2.0


class Executor:
    def __init__(
        self,
        plan: LayoutPlan,
        storage: "LoadedLayout",
        bounds: Bounds,
        handwritten: Mapping[str, Handwritten] | None = None,
    ) -> None:
        self._plan = plan
        self._storage = storage
        self._handwritten = handwritten or {}
        self._bounds = bounds
        self._reader = Reader(storage, bounds)
        self._writer = Writer(storage, self._reader)
        self._direct = {name: direct(p, self._reader, self._writer) for name, p in plan.plans.items()}
        self.collections = list(plan.collections.values())
        lagging = any(c.base for c in self.collections) or any(
            pattern.consistency == "eventual" for pattern in plan.study.patterns.values()
        )
        self.settle_s = _VIEW_DELAY_S if lagging else 0.0

    def run(self, operation: Operation) -> tuple[bool, Deferred | None]:
        """Make an operation's requests. Returns whether it found anything, and the work that can wait.

        The last rows of a read are left as the driver decoded them, under every layout alike.
        """
        name = operation.pattern
        if straight := self._direct.get(name):
            return straight(operation), None
        if name in self._handwritten:
            answer = call(self._handwritten[name], self._storage.sdk, operation)
            return answer is None or bool(answer), None
        plan = self._plan.plans[name]
        if plan.pattern.kind != "read":
            return True, self._write(plan, operation)
        cache, _ = self._start(plan, operation)
        found = None
        for stage in plan.inline.stages:
            rows = self._reader.run(
                stage, cache, plan.pattern.consistency, absorb=stage is not plan.inline.stages[-1]
            )
            if found is None or any(q.lead.finds and q.lead.record_set in plan.root.aliases for q in stage):
                found = rows
        return bool(found), None

    def answer(self, operation: Operation) -> list[Row]:
        if operation.pattern in self._handwritten:
            return call(self._handwritten[operation.pattern], self._storage.sdk, operation) or []
        plan = self._plan.plans[operation.pattern]
        cache, _ = self._start(plan, operation)
        for stage in plan.inline.stages:
            self._reader.run(stage, cache, plan.pattern.consistency, absorb=True)
        records = cache.select([r for r in cache.members(plan.root) if r.stored], plan.root.selection)
        try:
            return [_assemble(cache, record, plan.root, plan.pattern.shape) for record in records]
        except NotCached as missing:
            raise _vanished(missing) from None

    def write(self, operation: Operation) -> None:
        _, deferred = self.run(operation)
        if deferred:
            deferred()

    def scan(self, collection: Collection) -> Iterator[Row]:
        return self._storage.scan(collection)

    def _start(self, plan: Plan, operation: Operation) -> tuple[RecordCache, list[CachedRecord]]:
        cache = RecordCache(plan.root, operation.given)
        for record_set, attributes in plan.seeds:
            cache.learn(
                record_set.entity, {name: operation.given[given.name] for name, given in attributes.items()}
            )
        entities = self._plan.study.entities
        records = [cache.learn(entities[name], values) for name, values in operation.records]
        created = records if plan.root.new else []
        for record in created:
            record.created = True
        for path in sorted(plan.pattern.by, key=lambda path: len(path.refs)) if created else ():
            cache.holder(created[0], path).values[path.attribute] = operation.given[str(path)]
        return cache, created

    def _write(self, plan: Plan, operation: Operation) -> Deferred | None:
        """An operation that finds a row moved starts again, unless it has written already."""
        meter = current_meter.get()
        for attempt in count(1):
            charge, wasted = meter.charge, meter.conflict_charge
            finish = partial(self._finish, plan, operation, *self._start(plan, operation))
            try:
                finish(plan.inline)
                break
            except RowMoved as displaced:
                if displaced.wrote or attempt == ATTEMPTS:
                    raise
            meter.conflicts += 1
            meter.conflict_charge = wasted + meter.charge - charge
            pause(attempt)
        return partial(finish, plan.deferred) if plan.deferred.writes else None

    def _finish(
        self, plan: Plan, operation: Operation, cache: RecordCache, created: list[CachedRecord], phase: Phase
    ) -> None:
        consistency = plan.pattern.consistency
        for stage in phase.stages:
            self._reader.run(stage, cache, consistency, absorb=True)
        try:
            changes = list(
                mutations(phase.writes, cache, PostImage(cache, plan, operation, created), self._bounds)
            )
        except NotCached as missing:
            raise _vanished(missing) from None
        self._writer.send(changes, consistency)


def _vanished(missing: NotCached) -> RequestFailed:
    return RequestFailed("not_found", f"{missing} is not stored where the layout should have it")


def _assemble(cache: RecordCache, record: CachedRecord, record_set: RecordSet, shape: Shape) -> Row:
    row = {column: cache.value(record, path) for column, path in shape.columns.items()}
    for name, nest in shape.nests.items():
        inner = record_set.to(nest.link, nest.selection)
        rows = [_assemble(cache, member, inner, nest.shape) for member in cache.under(record, inner)]
        row[name] = rows if nest.link.many else next(iter(rows), None)
    return row
