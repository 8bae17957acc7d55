"""The process that runs the test: it admits workers, deals to them, and adds up what they did."""

import logging
import secrets
from collections.abc import Callable
from contextlib import closing
from functools import partial

import gevent
from locust.env import Environment
from locust.runners import STATE_MISSING, MasterRunner, Runner

from harness.backends import connect
from harness.errors import HarnessError, TargetFailed
from harness.run.messages import Failure
from harness.run.metrics import Metrics
from harness.run.recorder import Totals, receive
from harness.scenarios import loads, messages
from harness.scenarios.dispatch import Dispatcher, WorkRequest
from harness.scenarios.messages import PATIENCE_S, Admission, Nothing, listen
from harness.study import StudySource

log = logging.getLogger("nosql-harness")


class Master:
    def __init__(
        self, environment: Environment, target: str, of_study: bool, study: StudySource | None
    ) -> None:
        """With `of_study`, the target must hold `study`, or any one study if that is None."""
        assert environment.runner
        self.target = target
        self.totals = Totals()  # since the test started, or its statistics were reset
        self.fault: HarnessError | None = None  # why the test was cut short
        self.load: loads.LoadRecord | None = None
        self._environment = environment
        self._runner: Runner = environment.runner
        self._send: Callable[..., None] = partial(messages.send, self._runner)
        self._members: set[str] = set()
        self._dealer: Dispatcher | None = None
        self._running = False
        with closing(connect(target)) as database:
            self.info = database.info
            if of_study:
                self.load, self._lock = loads.claim(target, database.owned(), study)
                # Only loading shows whether an emulator's charges mean anything.
                self.info = self.load.target
        self.refuse_unusable()
        self.metrics = Metrics(
            Totals(),  # never reset, as befits counters
            secrets.token_hex(3),
            lambda: self.info,
            unmodelled=self.load.unmodelled if self.load else (),
        )
        receive(self._runner, self._on_report)
        listen(self._runner, messages.JOIN, Nothing, self._on_join)
        listen(self._runner, messages.CALL, WorkRequest, self._on_call)
        listen(self._runner, messages.FAILED, Failure, self._on_failure)
        listen(self._runner, messages.LEFT, Nothing, self._on_left)
        gevent.spawn(self._watch_for_deaths)

    @property
    def strained(self) -> bool:
        return self._runner.cpu_warning_emitted or self._runner.worker_cpu_warning_emitted

    def refuse_unusable(self) -> None:
        if self.load and not self._running:
            loads.refuse_unusable(self.load)

    def reset(self) -> None:
        self.totals = Totals()

    def start(self) -> None:
        if self._running:
            return
        self.reset()
        self.fault = self._environment.process_exit_code = None
        try:
            if load := self.load:
                self.refuse_unusable()
                load.model_copy(update={"settled": False}).save()  # in case this process is killed
                self._dealer = Dispatcher(load, lambda worker, hand: self._send(messages.HAND, hand, worker))
            self._running = True
        except HarnessError as error:
            self._abort(error)

    def stop(self) -> None:
        """Returns once every worker has made its last report, or is known to be dead."""
        self._running = False
        for worker in list(self._members):
            self._send(messages.FINISH, None, worker)
        with gevent.Timeout(2 * PATIENCE_S + self._environment.stop_timeout, False):
            while self._members:
                gevent.sleep(0.02)
        for worker in list(self._members):
            self._bury(worker, "did not finish its operations")
        if self.load and self._dealer:
            self.load.settled = self._dealer.settled
            self.load.save()
            self._dealer = None

    def _on_report(self, delta: Totals) -> None:
        self.totals.add(delta)
        self.metrics.totals.add(delta)

    def _on_join(self, worker: str, _: Nothing) -> None:
        if self._running:
            self._members.add(worker)
            self._send(messages.ADMITTED, Admission(target=self.target, load=self.load), worker)

    def _on_call(self, worker: str, call: WorkRequest) -> None:
        if self._dealer and worker in self._members:
            self._dealer.hear(worker, call)
            self._deal()

    def _on_left(self, worker: str, _: Nothing) -> None:
        if self._dealer and worker in self._members:
            self._dealer.dismiss(worker)
        self._members.discard(worker)
        self._deal()

    def _deal(self) -> None:
        if self._dealer and self._running:
            self._dealer.deal(len(self._members))

    def _on_failure(self, worker: str, failure: Failure) -> None:
        if isinstance(self._runner, MasterRunner):
            failure.message = f"In the worker {worker}: {failure.message}"
        self._abort(failure.error())

    def _watch_for_deaths(self) -> None:
        while isinstance(self._runner, MasterRunner):
            gevent.sleep(0.1)
            for worker in list(self._members):
                node = self._runner.clients.get(worker)
                if node is None or node.state == STATE_MISSING:
                    self._bury(worker, "died")

    def _bury(self, worker: str, how: str) -> None:
        self._members.discard(worker)
        self._abort(TargetFailed(f"The worker {worker} {how}, so the figures lack its last operations."))

    def _abort(self, error: HarnessError) -> None:
        if self.fault:
            return
        log.error("%s", error)
        self.fault, self._running = error, False
        self._environment.process_exit_code = error.exit_code
        gevent.spawn(self._runner.stop if self._environment.web_ui else self._runner.quit)
