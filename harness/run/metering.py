"""Times and meters one operation, under `compare` and plain Locust alike."""

from time import perf_counter
from types import TracebackType
from typing import Self

from harness.data.operation import Operation
from harness.errors import RequestFailed
from harness.execute.executor import RunOperation
from harness.meter import Meter, current_meter
from harness.run.recorder import Series


class MeteredOperation:
    """A `with` block that is one operation. An exception in it is its failure, and goes no further.

    Exceptions of the kinds in `passing` are no failure, and do go further.
    """

    __slots__ = ("_lag_s", "_passing", "_series", "_token", "end", "error", "found", "meter", "start")

    def __init__(
        self, series: Series, meter: Meter, lag_s: float = 0.0, passing: tuple[type[Exception], ...] = ()
    ) -> None:
        self.meter = meter
        self.found = True
        self.error: Exception | None = None
        self.end = 0.0  # when the caller had its answer
        self._series = series
        self._lag_s = lag_s
        self._passing = passing

    def __enter__(self) -> Self:
        self._token = current_meter.set(self.meter)
        self.start = perf_counter()
        return self

    def run(self, run: RunOperation, operation: Operation) -> None:
        """What follows the answer is metered, but not timed."""
        finish = run(operation)
        self.end = perf_counter()
        self.found = finish()

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        self.end = self.end or perf_counter()
        current_meter.reset(self._token)
        if error is not None and not isinstance(error, self._passing):
            if isinstance(error, Exception):
                self.error = error
            else:  # Its greenlet is being killed.
                self.error = RequestFailed("timeout", "The operation had not finished when it was cut off.")
        self._series.record(self.meter, self._lag_s, self.end - self.start, self.found, self.error)
        return error is self.error
