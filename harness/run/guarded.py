"""A layout as the check and the audit see it: they can be stopped, and a passing fault is not a finding."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from harness.check import CheckResult
from harness.data.operation import Operation
from harness.errors import RequestFailed, TargetFailed
from harness.execute.lookups import read_of
from harness.execute.requests import LoadedLayout, Mutation, PatchRow, PutRow, Read, RemoveRow, RewriteRow
from harness.meter import current_meter
from harness.plan.steps import LayoutPlan, table_of
from harness.retry import with_retries
from harness.run.context import RunContext
from harness.run.control import Control
from harness.run.messages import LAYOUT_FAULTS
from harness.study.entities import Key
from harness.study.layouts import Collection
from harness.study.patterns import Consistency
from harness.study.shapes import Row

LAG_S = 2.0  # the longest that a replica is expected to take to show a write
_LATE_WRITE_S = 1.0  # for a write that timed out to take effect, if it is going to


class Guarded:
    def __init__(self, context: RunContext, layout: str, control: Control) -> None:
        storage = _SoleWriter(context.opened(layout), context.plans[layout], control)
        self._executor = context.executor_on(layout, storage)
        self._storage = storage
        self._layout = layout
        self._control = control
        self.may_lag = storage.reads_may_lag
        self.collections = self._executor.collections
        self.settle_s = self._executor.settle_s

    def answer(self, operation: Operation) -> list[Row]:
        def attempt() -> list[Row]:
            self._control.proceed()
            with _faults_in_own_code():
                return self._executor.answer(operation)

        return with_retries(attempt)

    def write(self, operation: Operation) -> None:
        self._control.proceed()
        self._storage.writing = True
        try:
            with _faults_in_own_code():
                self._executor.write(operation)
        finally:
            self._storage.writing = False

    def scan(self, collection: Collection) -> Iterator[Row]:
        self._control.proceed()
        for row in self._executor.scan(collection):
            yield row
            self._control.proceed()

    def refuse_doubtful(self, result: CheckResult) -> None:
        """Ends the run if the target may have caused the wrong answers, lest a rival win by default."""
        if not result.mismatches or any(each.found.startswith(LAYOUT_FAULTS) for each in result.examples):
            return
        if self._storage.repeated_a_write:
            doubt = "A write of its check got no answer, and may have been applied late. Run it again."
        elif self.may_lag:
            doubt = (
                f"The target's reads may lag by more than the {LAG_S:g} s that the check waits. "
                "Raise the account's default consistency to Session, and run it again."
            )
        else:
            return
        first = result.examples[0]
        raise TargetFailed(
            f"{self._layout} gave wrong answers that may be the target's fault ({first.place}: expected "
            f"{first.expected}, found {first.found}). {doubt}"
        )


@contextmanager
def _faults_in_own_code() -> Iterator[None]:
    """Hand-written code fails with the driver's own errors, so only the meter shows a passing fault."""
    meter = current_meter.get()
    before = meter.faults, meter.throttled
    try:
        yield
    except RequestFailed as failure:
        if failure.kind == "other" and (meter.faults, meter.throttled) != before:
            raise RequestFailed("unavailable", str(failure)) from None
        raise


class _SoleWriter:
    """Storage that gets each request through exactly once, in spite of faults that pass.

    A write that fails may have been applied. But the check is the only writer, so the row itself can tell.
    """

    def __init__(self, storage: LoadedLayout, layout: LayoutPlan, control: Control) -> None:
        self._storage = storage
        self._layout = layout
        self._control = control
        self._written_at: dict[tuple[str, Key | None], float] = {}  # None stands for any partition
        self.writing = False  # whether reads are those of a write
        self.repeated_a_write = False
        self.detects_races = storage.detects_races
        self.reads_may_lag = storage.reads_may_lag
        self.sdk = storage.sdk
        self.decode = storage.decode
        self.load = storage.load
        self.scan = storage.scan

    def read(self, reads: list[Read], consistency: Consistency) -> list[list[Any]]:
        def attempt() -> list[list[Any]]:
            self._control.proceed()
            return self._storage.read(reads, consistency)

        if self.writing and self.reads_may_lag:
            self._wait_for_replicas(reads)
        return with_retries(attempt)

    def _wait_for_replicas(self, reads: list[Read]) -> None:
        """A stale answer can be asked for again, but a write that went by a stale row is wrong for good."""
        for read in (each for each in reads if not each.query.lead.latest):
            written_at = self._written_at.get((read.query.table, read.partition))
            if written_at is not None:
                time.sleep(max(written_at + LAG_S - time.monotonic(), 0))

    def write(self, partitions: list[list[Mutation]], consistency: Consistency) -> list[Mutation]:
        rules, lost = self._layout.batch_rules, []
        logged = [each for each in partitions if self._joins_logged_batch(each)]
        if len(logged) > 1:  # It is safe to repeat, and its size is part of what is checked.
            lost += with_retries(partial(self._storage.write, logged, consistency))
            partitions = [each for each in partitions if each not in logged]
        for mutations in partitions:
            for batch in rules[table_of(mutations[0].collection)].split(mutations):
                lost += self._write_batch(batch, consistency)
                collection, row = batch[0].collection, batch[0].row
                key = tuple(row[part.name] for part in collection.partition)
                for end in range(len(key) + 1):  # A read may give all of the key, a prefix of it, or none.
                    self._written_at[table_of(collection), key[:end] or None] = time.monotonic()
        return lost

    def _joins_logged_batch(self, mutations: list[Mutation]) -> bool:
        collections = {mutation.collection for mutation in mutations}
        steps = [step for collection in collections for step in self._layout.writes_to(collection)]
        is_logged = self._layout.batch_rules[table_of(mutations[0].collection)].logged
        return is_logged and not any(step.conditional for step in steps)

    def _write_batch(self, batch: list[Mutation], consistency: Consistency) -> list[Mutation]:
        witness = next(filter(self._adds, batch), None) or next(filter(self._is_conditional, batch), None)
        stored = partial(self._stored, witness, consistency)
        before, tries = stored(), 0

        def was_applied() -> bool:
            time.sleep(_LATE_WRITE_S + (LAG_S if self.reads_may_lag else 0))
            return stored() != before

        def attempt() -> list[Mutation]:
            nonlocal tries
            tries += 1
            self._control.proceed()
            if tries == 1:
                return self._storage.write([batch], consistency)
            self.repeated_a_write = True
            if witness and was_applied():
                return []
            lost = self._storage.write([batch], consistency)
            # It may have lost to its own first try. Or else a row is missing, and the rest is still to do.
            return [] if lost and witness and was_applied() else lost

        return with_retries(attempt)

    def _is_conditional(self, mutation: Mutation) -> bool:
        """Whether making it twice would look like a lost race."""
        return self.detects_races and isinstance(mutation, RewriteRow | RemoveRow) and bool(mutation.old)

    def _adds(self, mutation: Mutation) -> bool:
        """Whether making it twice could add twice. A row of counters is made by adding to it."""
        if isinstance(mutation, PatchRow):
            return any(each.edit.kind in ("add", "insert") for each in mutation.alterations)
        return isinstance(mutation, PutRow) and bool(mutation.collection.counters)

    def _stored(self, mutation: Mutation | None, consistency: Consistency) -> list[Row]:
        if not mutation:
            return []
        read = read_of(mutation, self._layout)
        [result] = self.read([read], consistency)
        return [row for _, row in self._storage.decode(read.query, result)]
