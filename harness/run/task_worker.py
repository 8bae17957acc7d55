"""A worker of a comparison: it carries out the master's orders, one at a time."""

import gc
import time
from collections.abc import Callable
from typing import Any

import gevent
from gevent.event import Event
from locust.runners import WorkerRunner

from harness.budget import Budget
from harness.data.operation import Operation
from harness.errors import TargetFailed
from harness.garbage import collect_seldom
from harness.run.context import RunContext
from harness.run.hotkeys import traffic_by_table
from harness.run.loader import Loader
from harness.run.messages import Failure, listen
from harness.run.orders import (
    DRAIN_S,
    Dismissal,
    GenerateRound,
    Halt,
    Join,
    LoadLayouts,
    Order,
    Reply,
    RunTurn,
)
from harness.run.turn import MOST_IN_FLIGHT, ScheduledUser, Turn
from harness.run.worker import Worker


class TaskWorker(Worker):
    _context: RunContext

    def __init__(self, runner: WorkerRunner, on_dismissal: Callable[[Failure | None], None]) -> None:
        super().__init__(runner)
        self._locust = runner
        self._halted = Event()
        self._operations: list[Operation] = []
        self._budget: Budget | None = None
        self.handle(Order, self._answer)
        listen(runner, Halt, lambda *_: self._halted.set())
        listen(runner, Dismissal, lambda _, dismissal: on_dismissal(dismissal.refusal))

    def _answer(self, order: Order) -> None:
        reply = Reply()
        if order.allowance is not None:
            self._budget = self._budget or Budget(0)
            self._budget.limit = self._budget.spent + order.allowance
        try:
            self._carry_out(order, reply)
        except Exception as error:
            reply.failure = Failure.of(error)
        reply.final, reply.capped = True, bool(self._budget and self._budget.exhausted)
        self.send(reply)

    def _carry_out(self, order: Order, reply: Reply) -> None:
        match task := order.task:
            case Join():
                self._context = RunContext(task.job)
                collect_seldom()
            case LoadLayouts():
                self._load(task, order, reply)
            case GenerateRound():
                self._generate(task, order)
            case RunTurn():
                self._run_turn(task, order, reply)

    def _load(self, task: LoadLayouts, order: Order, reply: Reply) -> None:
        def on_chunk() -> bool:
            self.send(reply)
            return not self._halted.is_set()

        def load() -> None:
            try:
                Loader(self._context, task, order, self._budget, reply).run(on_chunk)
            except Exception as error:
                reply.failure = Failure.of(error)

        cpu = time.process_time()
        loading = gevent.spawn(load)
        either: list[Any] = [loading, self._halted]
        gevent.wait(either, count=1)
        loading.join(DRAIN_S)
        loading.kill()
        reply.cpu_s = time.process_time() - cpu
        rows = sum(each.rows for each in reply.loads.values())
        for figures in reply.loads.values():  # Layouts that load side by side share the time by their rows.
            figures.cpu_s = reply.cpu_s * figures.rows / (rows or 1)

    def _generate(self, task: GenerateRound, order: Order) -> None:
        workload = self._context.workload
        for counts in task.skip:
            workload.next_round(counts, only=slice(0))
        if task.only_for:
            workload = self._context.own_workload(task.only_for)
        self._operations = workload.next_round(
            task.counts, only=slice(order.worker_index, None, order.workers)
        )

    def _run_turn(self, task: RunTurn, order: Order, reply: Reply) -> None:
        users = len(range(order.worker_index, task.users, order.workers)) if task.users else MOST_IN_FLIGHT
        if users > self._locust.user_count:
            self._locust.start_worker({ScheduledUser.__name__: users})
            gevent.idle()
        turn = Turn(
            self._context.executor(task.layout).run,
            self._operations,
            {name: self.recorder.series(task.layout, name) for name in self._context.study.patterns},
            interval_s=order.workers / task.rate if task.rate else None,
            offset_s=order.worker_index / task.rate - task.behind_s if task.rate else 0.0,
            grace_s=task.grace_s,
            budget=self._budget,
        )
        # Garbage is collected between turns, and reports are timed from the turn's start. Otherwise their
        # pauses would fall on whichever layout happened to be running.
        gc.collect()
        gc.disable()
        reporting = gevent.spawn(self.recorder.keep_reporting)
        began, cpu = time.perf_counter(), time.process_time()
        try:
            turn.run(users, self._halted)
            reply.cpu_s = time.process_time() - cpu
            reply.busy = reply.cpu_s / (time.perf_counter() - began) if self._operations else 0.0
        finally:
            gc.enable()
            reporting.kill()
        self.recorder.report()
        reply.requests, reply.charge = turn.requests, turn.charge
        reply.seconds, reply.overrun_s = turn.seconds, turn.overrun_s
        reply.traffic = traffic_by_table(turn.touched, task.weights)
        reply.increments = self._context.executor(task.layout).ledger.drain()
        if turn.refusal:
            raise TargetFailed(str(turn.refusal))  # Unlike BadInput, this keeps the rounds so far.
