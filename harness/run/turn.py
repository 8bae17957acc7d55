"""One worker's share of one round on one layout. This is the timed part."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from time import perf_counter

import gevent
from gevent.event import Event
from gevent.queue import Queue
from greenlet import getcurrent, greenlet
from locust import User, task

from harness.budget import Budget, CapReached
from harness.data.operation import Operation
from harness.errors import HarnessError, RequestFailed
from harness.execute.executor import RunOperation
from harness.meter import Meter
from harness.run.metering import MeteredOperation
from harness.run.orders import DRAIN_S
from harness.run.recorder import Series

MOST_IN_FLIGHT = 256  # for each worker, in an open loop
_LAST = 5  # the operations whose ends tell whether the target has stalled
_LEAD_S = 0.005  # for the users to wake and take their first slots
_LONGEST_WAIT_S = 120  # for operations in flight, once the last should have started


class _CutOff(BaseException):
    """Not an Exception, so that no retry loop takes it for a failed request."""


class Turn:
    """Users claim slots from one schedule, so a slow answer delays no later operation.

    Operation `n` is due `offset_s + n * interval_s` into the turn. Without an interval the loop is closed.
    """

    def __init__(
        self,
        run: RunOperation,
        operations: Sequence[Operation],
        series: Mapping[str, Series],
        *,
        interval_s: float | None,
        offset_s: float = 0.0,
        grace_s: float,
        budget: Budget | None = None,
    ) -> None:
        self.requests = 0
        self.charge = 0.0
        self.seconds = 0.0
        self.overrun_s = 0.0  # from the schedule's end until the first of its last operations was answered
        self.touched: dict[str, list[tuple[str, Hashable]]] = defaultdict(list)  # partitions, by pattern
        self.refusal: HarnessError | None = None  # the target's own, which ends the run
        self._run = run
        self._operations = operations
        self._series = series
        self._interval_s = interval_s
        self._offset_s = offset_s
        self._grace_s = grace_s
        self._budget = budget
        self._slots = enumerate(operations)
        self._started = bytearray(len(operations))
        self._origin = 0.0
        self._last_ends: list[float] = []
        self._stopped = False
        self._users: set[greenlet] = set()
        self._unfinished = 0
        self._finished = Event()

    def run(self, users: int, halted: Event) -> None:
        """Returns when every operation has been recorded, as finished, failed or never started."""
        self._unfinished = users = min(users, len(self._operations))
        if not users:
            return
        began = perf_counter() + (_LEAD_S if self._interval_s else 0)
        self._origin = began + self._offset_s
        for _ in range(users):
            ScheduledUser.turns.put(self)
        limit_s = len(self._operations) * (self._interval_s or 0) + self._grace_s + _LONGEST_WAIT_S
        gevent.wait([self._finished, halted], timeout=limit_s, count=1)
        self._stopped = True
        if not self._finished.wait(DRAIN_S):
            for user in self._users:
                gevent.kill(user, _CutOff)
            self._finished.wait()
        self.seconds = perf_counter() - began
        if self._interval_s and self._last_ends:
            self.overrun_s = min(self._last_ends) - self._origin - len(self._operations) * self._interval_s
        for operation, started in zip(self._operations, self._started, strict=True):
            if not started:
                self._series[operation.pattern].never_started += 1

    def take_part(self) -> None:
        self._users.add(getcurrent())
        try:
            self._claim_slots()
        except _CutOff:
            pass
        finally:
            self._users.remove(getcurrent())
            self._unfinished -= 1
            if not self._unfinished:
                self._finished.set()

    def _claim_slots(self) -> None:
        interval_s, last = self._interval_s, len(self._operations) - _LAST
        for index, operation in self._slots:
            start = perf_counter()
            due = self._origin + index * (interval_s or 0)
            while start < due:
                gevent.sleep(due - start)
                start = perf_counter()
            if self._stopped or (self._budget and self._budget.exhausted):
                return
            if start - due <= self._grace_s:
                self._started[index] = True
                end = self._call(operation, start - due if interval_s else 0.0)
                if index >= last:
                    self._last_ends.append(end)

    def _call(self, operation: Operation, lag_s: float) -> float:
        """Returns when the answer came."""
        meter = Meter(partitions=self.touched[operation.pattern], budget=self._budget)
        try:
            with MeteredOperation(self._series[operation.pattern], meter, lag_s) as metered:
                metered.run(self._run, operation)
        finally:
            self.requests += meter.requests
            self.charge += meter.charge
        error = metered.error
        if isinstance(error, HarnessError) and not isinstance(error, RequestFailed | CapReached):
            self.refusal, self._stopped = error, True
        return metered.end


class ScheduledUser(User):
    """Lives as long as the worker, and takes part in one turn after another."""

    turns: "Queue[Turn]" = Queue()

    @task
    def take_part(self) -> None:
        self.turns.get().take_part()
