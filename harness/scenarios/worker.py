"""A process that runs users: its connections, its records, and its part in each test."""

import gc
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import gevent
from gevent.event import Event
from gevent.queue import Queue
from locust.runners import STATE_CLEANUP, Runner, WorkerRunner

from harness.meter import current_meter
from harness.run.messages import Failure
from harness.run.recorder import Recorder
from harness.scenarios import messages
from harness.scenarios.dispatch import Allotment
from harness.scenarios.messages import PATIENCE_S, Admission, Nothing, listen
from harness.scenarios.operations import OperationQueue, OperationSource

TICK_S = 0.25


class Worker:
    current: ClassVar["Worker"]

    def __init__(self, runner: Runner, connect: Callable[[str], Any] | None) -> None:
        """`connect` makes the client that the process's users share, if they need one."""
        self.recorder = Recorder(runner)
        self.target = ""
        self.client: Any = None
        self.player: OperationQueue | None = None
        self.busy = 0  # users that are inside an operation
        self._runner = runner
        self._connect = connect
        self._deck: OperationSource | None = None
        self._send = partial(messages.send, runner)
        self._asked = False
        self._admitted = Event()
        # Chores may wait, and must keep their order.
        self._chores: Queue[Callable[[], object]] = Queue()
        listen(runner, messages.ADMITTED, Admission, lambda _, given: self._later(self._begin, given))
        listen(runner, messages.HAND, Allotment, lambda _, hand: self._later(self._receive, hand))
        listen(runner, messages.FINISH, Nothing, lambda *_: gevent.spawn(self.finish))
        for loop in (self._do_chores, self._tick, self.recorder.keep_reporting):
            gevent.spawn(loop)

    def join(self) -> None:
        """Returns once the master counts on this process for the running test."""
        while not self._admitted.is_set():
            if not self._asked:
                self._asked = True
                self._send(messages.JOIN)
            self._admitted.wait(TICK_S)

    def finish(self) -> None:
        while self._runner.state == STATE_CLEANUP:  # It is stopping already.
            gevent.sleep(0.02)
        self._runner.stop()
        self.leave()

    def leave(self) -> None:
        """Returns once all that this process did is on its way to the master."""
        left = Event()
        self._later(self._end)
        self._later(left.set)
        left.wait()

    def _later(self, chore: Callable[..., object], *arguments: object) -> None:
        self._chores.put(partial(chore, *arguments))

    def _do_chores(self) -> None:
        for chore in self._chores:
            try:
                chore()
            except Exception as error:
                self._send(messages.FAILED, Failure.of(error))

    def _begin(self, admission: Admission) -> None:
        if not self._asked or self._admitted.is_set():  # The answer is to a test that is over.
            return
        self.target = admission.target
        if self._connect and not self.client:
            self.client = self._connect(admission.target)
        if admission.load:
            self._deck = self._deck or OperationSource(admission.load)
            self.player = OperationQueue(self._deck, partial(self._send, messages.CALL))
        gc.freeze()  # From here on a collection need not look at the libraries or the study.
        self._admitted.set()

    def _receive(self, hand: Allotment) -> None:
        if self.player:
            self.player.receive(hand)

    def _end(self) -> None:
        self._admitted.clear()
        if self.player:
            self.player.close()
        with gevent.Timeout(PATIENCE_S, False):
            while self.busy:  # users that a late order of the ramp-up started
                gevent.sleep(0.02)
        self.player = None
        self.recorder.report()
        if isinstance(self._runner, WorkerRunner):
            self._runner._send_stats()  # Locust itself may leave its last three seconds unreported.
        self._send(messages.LEFT)
        self._asked = False

    def _tick(self) -> None:
        while True:
            gevent.sleep(TICK_S)
            current_meter.get().partitions.clear()  # of requests outside any operation
            if self.player:
                self.player.tick()
