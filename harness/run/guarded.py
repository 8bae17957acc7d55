"""Keeps the check and the audit within the charge cap, and the target's faults out of their findings."""

from collections.abc import Iterator
from contextlib import contextmanager

import gevent

from harness.data.operation import Operation
from harness.errors import RequestFailed, TargetFailed
from harness.execute.executor import Executor
from harness.run.control import Control
from harness.study.layouts import Collection
from harness.study.shapes import Row

_PAUSES_S = (0.1, 0.5)  # before each further try of a read


class Guarded:
    """A layout as the check sees it."""

    def __init__(self, executor: Executor, control: Control) -> None:
        self.collections = executor.collections
        self.settle_s = executor.settle_s
        self._executor = executor
        self._control = control

    def answer(self, operation: Operation) -> list[Row]:
        with self._guard():
            for pause_s in _PAUSES_S:
                try:
                    return self._executor.answer(operation)
                except RequestFailed as error:
                    if not error.transient:
                        raise
                gevent.sleep(pause_s)
                self._control.proceed()
            return self._executor.answer(operation)

    def write(self, operation: Operation) -> None:
        with self._guard():  # Never repeated: it may have been applied, in whole or in part.
            self._executor.write(operation)

    def scan(self, collection: Collection) -> Iterator[Row]:
        with self._guard():
            for row in self._executor.scan(collection):
                yield row
                self._control.proceed()

    @contextmanager
    def _guard(self) -> Iterator[None]:
        self._control.proceed()
        try:
            yield
        except RequestFailed as error:
            if error.transient:  # The check would count it as the layout's wrong answer.
                raise TargetFailed(f"The target failed while a layout was being checked. {error}") from None
            raise
