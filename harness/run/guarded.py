"""Keeps the check and the audit within the charge cap, and lets them be stopped."""

from collections.abc import Iterator

from harness.data.operation import Operation
from harness.plan.executor import Executor
from harness.run.control import Control
from harness.study.layouts import Collection
from harness.study.shapes import Row

_FAILURES_IN_A_ROW = 3


class Guarded:
    """A layout as the check sees it."""

    def __init__(self, executor: Executor, control: Control) -> None:
        self.collections = executor.collections
        self.settle_s = executor.settle_s
        self._executor = executor
        self._control = control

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
