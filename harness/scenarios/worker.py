"""A process that runs users: its connections, its records, and its part in each test."""

from collections.abc import Callable
from typing import Any, ClassVar

import gevent
from gevent.event import AsyncResult, Event
from locust.runners import STATE_CLEANUP, Runner, WorkerRunner

from harness.budget import Budget
from harness.garbage import collect_seldom
from harness.meter import current_meter
from harness.run.messages import listen
from harness.run.recorder import REPORT_EVERY_S
from harness.run.worker import Worker
from harness.scenarios.dispatch import Allotment
from harness.scenarios.messages import (
    LAST_OPERATION_S,
    TOTALS_KEY,
    Admission,
    ChargeGranted,
    ChargeWanted,
    FinishTest,
    Left,
    OutOfCharge,
    ReportNow,
    ReportSent,
)
from harness.scenarios.operations import OperationQueue, OperationSource

TICK_S = 0.25
_HEADROOM = 3  # A request reserves up to about this many times what it then costs.


class UserWorker(Worker):
    current: ClassVar["UserWorker"]

    def __init__(self, runner: Runner, connect: Callable[[str], Any] | None) -> None:
        """`connect` makes the client that the process's users share, if they need one."""
        super().__init__(runner)
        self.target = ""
        self.client: Any = None
        self.queue: OperationQueue | None = None
        self.budget: Budget | None = None
        self.busy = 0  # users that are inside an operation
        self.dearest = 0.0  # the most that one of them has spent in there
        self._connect = connect
        self._source: OperationSource | None = None
        self._asked = False
        self._admitted = Event()
        self._grant: AsyncResult[bool] | None = None  # while the master is being asked for more charge
        self.handle(Admission, self._begin)
        self.handle(Allotment, self._receive)
        listen(runner, ChargeGranted, self._on_grant)
        listen(runner, FinishTest, lambda *_: gevent.spawn(self.finish))
        listen(runner, ReportNow, self._on_report_now)
        runner.environment.events.report_to_master.add_listener(self._add_totals)
        gevent.spawn(self._tick)
        gevent.spawn(self._keep_reporting)

    def join(self) -> None:
        """Returns once the master counts on this process for the running test."""
        while not self._admitted.is_set():
            if not self._asked:
                self._asked = True
                self.say_hello()
            self._admitted.wait(TICK_S)

    def await_charge(self) -> None:
        """Before an operation. One that the cap cut short would leave the layouts with different records.

        If the cap has no room for another, the master stops the test, and this waits to be stopped.
        """
        while self.budget and not self.budget.affords(_HEADROOM * self.dearest * (self.busy + 1)):
            if self.busy:  # Those under way may leave enough.
                gevent.sleep(0.005)
            else:
                self.send(OutOfCharge())
                gevent.sleep(TICK_S)

    def finish(self) -> None:
        while self.runner.state == STATE_CLEANUP:  # It is stopping already.
            gevent.sleep(0.02)
        self.runner.stop()
        self.leave()

    def leave(self) -> None:
        """Returns once all that this process did is on its way to the master."""
        left = Event()
        self.later(self._end)
        self.later(left.set)
        left.wait()

    def _report(self) -> None:
        if isinstance(self.runner, WorkerRunner):
            self.runner._send_stats()  # Locust itself reports only every three seconds.
        else:
            self.recorder.report()

    def _add_totals(self, data: dict[str, Any], **_: Any) -> None:
        """In one message with Locust's own figures, so that all tabs always count the same operations."""
        data[TOTALS_KEY] = self.recorder.drain().model_dump_json()

    def _keep_reporting(self) -> None:
        while True:
            gevent.sleep(REPORT_EVERY_S)
            if self._asked:
                self._report()

    def _on_report_now(self, *_: object) -> None:
        self._report()
        self.send(ReportSent())

    def _top_up(self, least: float) -> bool:
        """Users that run short together wait for the same answer."""
        grant = self._grant
        if grant is None:
            grant = self._grant = AsyncResult()
            self.send(ChargeWanted(least=least))
        return bool(grant.get())

    def _on_grant(self, _master: str, granted: ChargeGranted) -> None:
        if self.budget:
            self.budget.limit += granted.charge
        grant, self._grant = self._grant, None
        if grant is not None:
            grant.set(granted.charge > 0)

    def _begin(self, admission: Admission) -> None:
        if not self._asked or self._admitted.is_set():  # The answer is to a test that is over.
            return
        self.target = admission.target
        self.budget = Budget(0, self._top_up) if admission.capped else None
        if self._connect and not self.client:
            self.client = self._connect(admission.target)
        if admission.load:
            self.dearest = max(self.dearest, admission.load.dearest)
            self._source = self._source or OperationSource(admission.load)
            self.queue = OperationQueue(self._source, self.send)
        current_meter.get().budget = self.budget  # Requests outside any operation come under the cap too.
        collect_seldom()
        self._admitted.set()

    def _receive(self, allotment: Allotment) -> None:
        if self.queue:
            self.queue.receive(allotment)

    def _end(self) -> None:
        self._admitted.clear()
        if self.queue:
            self.queue.close()
        with gevent.Timeout(LAST_OPERATION_S, False):
            while self.busy:  # users that a late order of the ramp-up started
                gevent.sleep(0.02)
        self._report()
        self.send(Left(charge=self.budget.spent if self.budget else 0, dearest=self.dearest))
        self.queue = self.budget = current_meter.get().budget = None
        self._asked = False

    def _tick(self) -> None:
        while True:
            gevent.sleep(TICK_S)
            current_meter.get().partitions.clear()  # of requests outside any operation
            if self.budget and self.budget.exhausted and not self.busy:
                self.send(OutOfCharge())
            if self.queue:
                self.queue.tick()
