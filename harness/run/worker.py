"""A worker process: it carries out the master's orders, one at a time."""

import gc
import os
import socket
import time
from collections.abc import Callable
from typing import Any

import gevent
from gevent.event import Event
from gevent.queue import Queue
from locust.runners import WorkerRunner

from harness.data.operation import Operation
from harness.run import messages
from harness.run.context import RunContext
from harness.run.hotkeys import traffic_by_table
from harness.run.loader import load_share
from harness.run.messages import Failure, GenerateRound, Hello, Join, LoadLayout, Order, Reply, RunTurn
from harness.run.recorder import Recorder
from harness.run.turn import MOST_IN_FLIGHT, ScheduledUser, Turn


class Worker:
    _context: RunContext

    def __init__(self, runner: WorkerRunner, on_dismissal: Callable[[Failure | None], None]) -> None:
        self._runner = runner
        self._recorder = Recorder(runner)
        self._orders: Queue[Any] = Queue()
        self._halted = Event()
        self._operations: list[Operation] = []
        runner.register_message(messages.ORDER, lambda msg, **_: self._orders.put(msg.data))
        runner.register_message(messages.HALT, lambda **_: self._halted.set())
        runner.register_message(
            messages.DISMISS, lambda msg, **_: on_dismissal(msg.data and Failure.model_validate(msg.data))
        )

    def serve(self, started_by: str | None) -> None:
        hello = Hello(
            host=socket.gethostname(), pid=os.getpid(), started_by=started_by, versions=messages.versions()
        )
        self._runner.send_message(messages.HELLO, hello.model_dump())
        for text in self._orders:
            reply = Reply()
            try:
                self._carry_out(Order.model_validate_json(text), reply)
            except Exception as error:
                reply.failure = Failure.of(error)
            self._runner.send_message(messages.REPLY, reply.model_dump())

    def _carry_out(self, order: Order, reply: Reply) -> None:
        match task := order.task:
            case Join():
                self._context = RunContext(task.job)
                gc.freeze()  # From here on a collection need not look at the libraries or the study.
                gc.set_threshold(100_000)  # nor at a chunk of rows, again and again while it is on its way
            case LoadLayout():
                self._load(task, order, reply)
            case GenerateRound():
                self._draw(task, order)
            case RunTurn():
                self._play(task, order, reply)

    def _load(self, task: LoadLayout, order: Order, reply: Reply) -> None:
        def on_chunk() -> bool:
            self._runner.send_message(messages.PROGRESS, reply.model_dump())
            return not self._halted.is_set()

        def load() -> None:
            try:
                load_share(self._context, task.layout, order, reply, on_chunk)
            except Exception as error:
                reply.failure = Failure.of(error)

        cpu = time.process_time()
        loading = gevent.spawn(load)
        either: list[Any] = [loading, self._halted]
        gevent.wait(either, count=1)
        loading.join(messages.DRAIN_S)
        loading.kill()
        reply.cpu_s = time.process_time() - cpu

    def _draw(self, task: GenerateRound, order: Order) -> None:
        workload = self._context.workload
        for counts in task.skip:
            workload.next_round(counts, only=slice(0))
        self._operations = workload.next_round(
            task.counts, only=slice(order.worker_index, None, order.workers)
        )

    def _play(self, task: RunTurn, order: Order, reply: Reply) -> None:
        callers = len(range(order.worker_index, task.users, order.workers)) if task.users else MOST_IN_FLIGHT
        if callers > self._runner.user_count:
            self._runner.start_worker({ScheduledUser.__name__: callers})
            gevent.idle()
        turn = Turn(
            self._context.executor(task.layout).run,
            self._operations,
            {name: self._recorder.series(task.layout, name) for name in self._context.study.patterns},
            interval_s=order.workers / task.rate if task.rate else None,
            offset_s=order.worker_index / task.rate - task.behind_s if task.rate else 0.0,
            grace_s=task.grace_s,
            allowance=order.allowance,
        )
        # Garbage is collected between turns, and reports are timed from the turn's start. Otherwise their
        # pauses would fall on whichever layout happened to be running.
        gc.collect()
        gc.disable()
        reporting = gevent.spawn(self._recorder.keep_reporting)
        began, cpu = time.perf_counter(), time.process_time()
        try:
            turn.play(callers, self._halted)
            reply.cpu_s = time.process_time() - cpu
            reply.busy = reply.cpu_s / (time.perf_counter() - began) if self._operations else 0.0
        finally:
            gc.enable()
            reporting.kill()
        self._recorder.report()
        reply.requests, reply.charge = turn.requests, turn.charge
        reply.seconds, reply.overrun_s, reply.capped = turn.seconds, turn.overrun_s, turn.capped
        reply.traffic = traffic_by_table(turn.touched, task.weights)
