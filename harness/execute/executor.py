"""Runs operations by their plans."""

import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from harness.data.operation import Operation
from harness.errors import RequestFailed
from harness.execute import direct
from harness.execute.answers import Emptiness, answer_of
from harness.execute.cache import RecordCache
from harness.execute.gates import GateClosed, Gates
from harness.execute.lookups import RIVAL_S, Lookups
from harness.execute.mutations import RowMoved, mutations
from harness.execute.post_image import PostImage
from harness.execute.reader import Bounds, Reader, Replies
from harness.execute.rechecks import Rechecker
from harness.execute.records import NotCached
from harness.execute.requests import LoadedLayout, MoveRow, Mutation, Read
from harness.execute.reshaped import partitions_to_trim, trimmed
from harness.execute.writer import Writer, retries
from harness.increments import Ledger
from harness.meter import current_meter
from harness.plan.effects import created, deleted, touched
from harness.plan.handwritten import Handwritten
from harness.plan.steps import LayoutPlan, Phase, Plan, Query, Trim
from harness.study.consistency import Consistency, strength
from harness.study.entities import Entity, Key
from harness.study.layouts import Collection
from harness.study.shapes import Row, Selection

# The rest of an operation, which its caller does not wait for. It makes the deferred writes, and returns
# whether the operation found anything. A write has if it changed something.
Finish = Callable[[], bool]
RunOperation = Callable[[Operation], Finish]

_LAG_S = 2.0  # the longest that a view or a replica is expected to take to show a write


class _Written(NamedTuple):
    cache: RecordCache
    post_image: PostImage
    changes: list[Mutation | MoveRow]


class Executor:
    def __init__(
        self,
        layout: LayoutPlan,
        storage: LoadedLayout,
        bounds: Bounds,
        handwritten: Mapping[str, Handwritten] | None = None,
    ) -> None:
        self._layout = layout
        self._storage = storage
        self._handwritten = handwritten or {}
        self._bounds = bounds
        self.ledger = Ledger()  # of the numbers that patterns only add to
        self._assigned = touched(layout.study, "set")
        self._reader = Reader(storage, bounds)
        self._lookups = Lookups(storage, self._reader)
        self._writer = Writer(layout, storage, self._lookups)
        self._runners = {name: self._runner(plan) for name, plan in layout.plans.items()}
        self._runners |= dict.fromkeys(self._handwritten, self._run_by_hand)
        self.collections = list(layout.collections.values())
        has_views = any(collection.base for collection in self.collections)
        eventual = any(strength(each.consistency) == "eventual" for each in layout.study.patterns.values())
        self.settle_s = _LAG_S if has_views or eventual or storage.reads_may_lag else 0.0

    def run(self, operation: Operation) -> Finish:
        """Makes the requests that the caller waits for. Stop the clock, and then call what it returns.

        The last rows of a read are left as the driver decoded them until then, under every layout alike.
        """
        return self._runners[operation.pattern](operation)

    def answer(self, operation: Operation) -> list[Row]:
        if operation.pattern in self._handwritten:
            return _call(self._handwritten[operation.pattern], self._storage.sdk, operation) or []
        plan = self._layout.plans[operation.pattern]
        cache = RecordCache(plan, operation, self._layout.study)
        for stage in plan.inline.stages:
            self._read_into(cache, stage)
        try:
            return answer_of(plan, cache)
        except NotCached as missing:
            raise _vanished(missing) from None

    def write(self, operation: Operation) -> None:
        finish = self.run(operation)
        finish()

    def scan(self, collection: Collection) -> Iterator[Row]:
        return self._storage.scan(collection)

    def _runner(self, plan: Plan) -> RunOperation:
        if plan.pattern.kind != "read":
            return direct.inserts(plan, self._writer) or partial(self._write, plan)
        emptiness = Emptiness(plan, self._layout, self._storage, self._reader)
        return direct.reads(plan, self._reader, emptiness) or partial(self._read, plan, emptiness)

    def _run_by_hand(self, operation: Operation) -> Finish:
        answer = _call(self._handwritten[operation.pattern], self._storage.sdk, operation)
        return lambda: answer is None or bool(answer)

    def _read(self, plan: Plan, emptiness: Emptiness, operation: Operation) -> Finish:
        cache = RecordCache(plan, operation, self._layout.study)
        replies: list[Replies] = []
        uncached: list[Replies] = []
        for stage in plan.inline.stages:
            self._reader.store(uncached, cache)  # This stage takes its keys from them.
            uncached = self._reader.fetch(stage, cache, plan.pattern.consistency)
            replies += uncached
        return partial(emptiness.found, replies, uncached, cache)

    def _read_into(self, cache: RecordCache, stage: tuple[Query, ...]) -> None:
        self._reader.store(self._reader.fetch(stage, cache, cache.pattern.consistency), cache)

    def _write(self, plan: Plan, operation: Operation) -> Finish:
        inline = self._run_phase(plan, plan.inline, operation, None)

        def finish() -> bool:
            if not inline:
                return False
            if plan.rechecks:
                rechecker = Rechecker(self._layout, plan, inline.cache, inline.post_image, self._lookups)
                rechecker.run(inline.changes, self._writer)
            last = (
                self._run_phase(plan, plan.deferred, operation, inline.cache)
                if plan.deferred.writes
                else inline
            )
            assert last
            self._note(last.post_image, acknowledged=True)
            for trim in plan.trims:
                self._trim(
                    trim, partitions_to_trim(trim, [*inline.changes, *last.changes]), plan.pattern.consistency
                )
            return bool(inline.changes or last.changes)

        return finish

    def _trim(self, trim: Trim, partitions: list[Key], consistency: Consistency) -> None:
        reads = [Read(trim.read, partition, ()) for partition in partitions]
        removes: list[Mutation] = []
        for partition, result in zip(partitions, self._reader.send(reads, consistency), strict=True):
            removes += trimmed(trim, partition, [row for _, row in self._storage.decode(trim.read, result)])
        self._writer.send(removes, consistency)

    def _note(self, post_image: PostImage, acknowledged: bool) -> None:
        for record, attribute, amount in post_image.increments():
            if amount and (record.entity, attribute) not in self._assigned:
                self.ledger.note((record.entity.name, attribute, record.key), amount, acknowledged)

    def _run_phase(
        self, plan: Plan, phase: Phase, operation: Operation, inline: RecordCache | None
    ) -> _Written | None:
        """Reads and writes, and starts again if it loses the race for a row that it moves or goes by.

        `inline` is the cache of the inline phase, if this is the deferred one. None means that the pattern's
        condition failed.
        """
        meter, consistency = current_meter.get(), plan.pattern.consistency
        # A row that is not under its key is mostly in a rival's hands, and the inline phase reads the new key
        # when it starts again. For the deferred phase that is too late: the key's source has been changed.
        search_from = time.monotonic() + (0 if inline else RIVAL_S)

        def find(collection: Collection, record: Key) -> Row | None:
            may_search = collection in self._layout.relocating and time.monotonic() >= search_from
            return self._lookups.search(collection, record, consistency) if may_search else None

        def may_be_incomplete(entity: Entity) -> bool:
            """Whether a record may be in some of its rows only, since a rival is creating or deleting it."""
            study = self._layout.study
            return not inline and time.monotonic() < search_from and entity in created(study) | deleted(study)

        pauses = retries()
        gates = Gates(self._layout, phase, self._writer, consistency)
        while True:
            charge, wasted = meter.charge, meter.conflict_charge
            cache = inline or RecordCache(plan, operation, self._layout.study)
            for stage in phase.stages:
                self._read_into(cache, stage)
                gates.restore(cache)
            if not (inline or gates.any_held) and _is_refused(plan, cache):
                return None
            try:
                post_image = PostImage(cache, plan, operation)
                changes = list(mutations(phase.writes, cache, post_image, self._bounds, find))
                self._send(changes, gates, post_image, consistency)
                return _Written(cache, post_image, changes)
            except GateClosed:
                if plan.refusing_gate:
                    meter.conflict_charge = wasted  # A refusal is no lost race: production pays for it too.
                    return None
            except NotCached as missing:
                if plan.pattern.guard and not (inline or gates.any_held) and cache.shows_key_taken:
                    return None  # The cache has taken the new record and the old one for the same.
                is_brief = missing.record is not None and may_be_incomplete(missing.record.entity)
                if not (is_brief or any(map(self._may_miss_records, plan.queries))):
                    raise _vanished(missing) from None
            except RowMoved as moved:
                if not (
                    may_be_incomplete(moved.collection.entity) or moved.collection in self._layout.relocating
                ):
                    raise _vanished(f"A row of `{moved.collection.name}`") from None
            meter.conflict_charge = wasted + meter.charge - charge
            cache.forget_rows()
            next(pauses)

    def _send(
        self, changes: list[Mutation | MoveRow], gates: Gates, post_image: PostImage, consistency: Consistency
    ) -> None:
        try:
            self._writer.send(gates.send(changes), consistency)
        except (RowMoved, GateClosed):  # The operation starts again, or is refused.
            raise
        except BaseException:  # Some of the writes may have been made, even if the greenlet is being ended.
            self._note(post_image, acknowledged=False)
            raise

    def _may_miss_records(self, query: Query) -> bool:
        """Whether a record may be between two of its rows just then."""
        return any(fetch.collection in self._layout.relocating for fetch in query.fetches)


def _is_refused(plan: Plan, cache: RecordCache) -> bool:
    """By what has been read."""
    guard = plan.pattern.guard
    if not guard or plan.refusing_gate:
        return False
    if plan.probe:
        return any(record.stored for record in cache.members(plan.probe))
    records = cache.members(plan.root)
    return any(each.stored for each in records) and not cache.select(records, Selection(guard.conditions))


def _vanished(missing: NotCached | str) -> RequestFailed:
    return RequestFailed("not_found", f"{missing} is not stored where the layout should have it")


def _call(function: Handwritten, sdk: Any, operation: Operation) -> list[Row] | None:
    """Whatever goes wrong in the user's code is a failed operation."""
    try:
        answer = function(sdk, operation)
    except Exception as error:
        raise RequestFailed("other", f"{function.__name__}: {type(error).__name__}: {error}") from error
    if answer is not None and not (isinstance(answer, list) and all(isinstance(r, dict) for r in answer)):
        raise RequestFailed("other", f"{function.__name__} must return a list of dicts, or None for a write")
    return answer
