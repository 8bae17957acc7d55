"""A layout as the check and the audit see it: they can be stopped, and a passing fault is not a finding."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

from harness.data.operation import Operation
from harness.execute.requests import LoadedLayout, Mutation, PatchRow, PutRow, Read
from harness.execute.writer import read_of
from harness.plan.steps import LayoutPlan, table_of
from harness.retry import with_retries
from harness.run.context import RunContext
from harness.run.control import Control
from harness.study.layouts import Collection
from harness.study.patterns import Consistency
from harness.study.shapes import Row

_LATE_WRITE_S = 1.0  # for a write that timed out to take effect, if it is going to


class Guarded:
    def __init__(self, context: RunContext, layout: str, control: Control) -> None:
        storage = _SoleWriter(context.opened(layout), context.plans[layout], control)
        self._executor = context.executor_on(layout, storage)
        self._control = control
        self.collections = self._executor.collections
        self.settle_s = self._executor.settle_s

    def answer(self, operation: Operation) -> list[Row]:
        self._control.proceed()
        return self._executor.answer(operation)

    def write(self, operation: Operation) -> None:
        self._control.proceed()
        self._executor.write(operation)

    def scan(self, collection: Collection) -> Iterator[Row]:
        self._control.proceed()
        for row in self._executor.scan(collection):
            yield row
            self._control.proceed()


class _SoleWriter:
    """Storage that gets each request through exactly once, in spite of faults that pass.

    A write that fails may have been applied. But the check is the only writer, so the row itself can tell.
    """

    def __init__(self, storage: LoadedLayout, layout: LayoutPlan, control: Control) -> None:
        self._storage = storage
        self._layout = layout
        self._control = control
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

        return with_retries(attempt)

    def write(self, partitions: list[list[Mutation]], consistency: Consistency) -> list[Mutation]:
        lost = []
        for mutations in partitions:
            for batch in self._layout.batch_rules[table_of(mutations[0].collection)].split(mutations):
                lost += self._write_batch(batch, consistency)
        return lost

    def _write_batch(self, batch: list[Mutation], consistency: Consistency) -> list[Mutation]:
        unrepeatable = next(filter(self._adds, batch), None)
        stored = partial(self._stored, unrepeatable, consistency)
        before, tries = stored(), 0

        def attempt() -> list[Mutation]:
            nonlocal tries
            tries += 1
            self._control.proceed()
            if tries > 1 and unrepeatable:
                time.sleep(_LATE_WRITE_S)
                if stored() != before:
                    return []
            lost = self._storage.write([batch], consistency)
            return lost if tries == 1 else []  # On a later try, it can only have lost to its own first.

        return with_retries(attempt)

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
