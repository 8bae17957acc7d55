"""The master's workers: starts those on this host, waits for the others, gives orders and notices deaths."""

import math
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gevent
from gevent.event import Event
from locust.runners import STATE_MISSING, MasterRunner

from harness.errors import BadInput, TargetFailed
from harness.run import children, messages
from harness.run.control import Aborted, Control
from harness.run.job import Job
from harness.run.messages import Failure, Hello, Order, Reply, Task

_GATHER_S = 300
_LOOK_EVERY_S = 0.1


@dataclass
class _Member:
    name: str
    pid: int
    local: bool
    reply: Reply | None = None  # to the present order; until `answered`, its latest progress
    answered: bool = True
    dead: bool = False


class WorkerPool:
    def __init__(self, runner: MasterRunner, job: Job, control: Control) -> None:
        self.dead: list[str] = []
        self._runner = runner
        self._job = job
        self._control = control
        self._members: dict[str, _Member] = {}
        self._news = Event()
        runner.register_message(messages.HELLO, self._on_hello)
        runner.register_message(messages.PROGRESS, self._on_reply)
        runner.register_message(messages.REPLY, self._on_reply)
        host = "127.0.0.1" if job.bind_host == "0.0.0.0" else job.bind_host
        command = children.worker(host, runner.server.port)
        self._processes = [
            children.start(command, started_by=job.run, stdout=subprocess.DEVNULL)
            for _ in range(job.processes)
        ]
        self._watch = gevent.spawn(self._watch_for_deaths)

    def gather(self, progress: Callable[[int, int], None]) -> None:
        wanted, deadline = self._job.workers, time.monotonic() + _GATHER_S
        while len(self._members) < wanted:
            progress(len(self._members), wanted)
            if time.monotonic() > deadline:
                raise TargetFailed(
                    f"Only {len(self._members)} of {wanted} workers joined in {_GATHER_S} s. Check that "
                    f"they can reach {self._job.bind_host}:{self._runner.server.port}."
                )
            self._control.proceed()
            self._wait()
        progress(wanted, wanted)

    def ask(self, task: Task, on_progress: Callable[[list[Reply]], None] = lambda _: None) -> list[Reply]:
        """Has every worker do its share. Only a failure that is the layout's own comes back in a reply."""
        control, workers = self._control, len(self._members)
        control.proceed()
        allowance = None if math.isinf(control.charge_left) else control.charge_left / workers
        for worker_index, (client, member) in enumerate(self._members.items()):
            member.reply, member.answered = None, False
            order = Order(task=task, worker_index=worker_index, workers=workers, allowance=allowance)
            self._send(messages.ORDER, order.model_dump_json(), client)
        while self._busy() and not control.cause:
            self._wait()
            on_progress(self._replies())
        if self._busy():
            self._halt()
        replies = self._replies()
        control.meter.requests += sum(reply.requests for reply in replies)
        control.meter.charge += sum(reply.charge for reply in replies)
        if control.cause:
            on_progress(replies)
            raise Aborted
        return replies

    def dismiss(self) -> None:
        self._watch.kill()
        for client in self._members:
            self._send(messages.DISMISS, None, client)
        for process in self._processes:  # They hold nothing that outlives them.
            process.kill()
            process.wait()
        remote = [client for client, member in self._members.items() if not member.local and not member.dead]
        with gevent.Timeout(messages.DRAIN_S, False):
            while any(client in self._runner.clients for client in remote):
                gevent.sleep(0.02)

    def _send(self, kind: str, data: Any, client: str) -> None:
        self._runner.send_message(kind, data, client)

    def _wait(self) -> None:
        self._news.wait(_LOOK_EVERY_S)
        self._news.clear()

    def _busy(self) -> bool:
        return any(not member.answered and not member.dead for member in self._members.values())

    def _replies(self) -> list[Reply]:
        return [member.reply for member in self._members.values() if member.reply]

    def _halt(self) -> None:
        self._runner.send_message(messages.HALT)
        with gevent.Timeout(2 * messages.DRAIN_S, False):
            while self._busy():
                self._wait()

    def _on_hello(self, msg: Any, **_: Any) -> None:
        hello, ours = Hello.model_validate(msg.data), messages.versions()
        member = _Member(f"process {hello.pid} on {hello.host}", hello.pid, hello.started_by == self._job.run)
        remote = sum(not other.local for other in self._members.values())
        if not member.local and remote == self._job.remote_workers:
            self._refuse(msg.node_id, f"The run already has the {remote} remote workers that it waits for.")
        elif differing := [name for name in ours if hello.versions.get(name) != ours[name]]:
            name = differing[0]
            reason = (
                f"The worker ({member.name}) has {name} {hello.versions.get(name)} and the master has "
                f"{ours[name]}. Install the same version on both."
            )
            self._refuse(msg.node_id, reason)
            self._control.stop(BadInput(reason))
        else:
            self._members[msg.node_id] = member
        self._news.set()

    def _refuse(self, client: str, reason: str) -> None:
        self._send(messages.DISMISS, Failure(message=reason, blame="input").model_dump(), client)

    def _on_reply(self, msg: Any, **_: Any) -> None:
        member = self._members[msg.node_id]
        member.reply = reply = Reply.model_validate(msg.data)
        member.answered = msg.type == messages.REPLY
        if reply.capped:
            self._control.stop_at_cap()
        if reply.failure and reply.failure.blame != "layout":
            if not member.local:
                reply.failure.message = f"In the worker ({member.name}): {reply.failure.message}"
            self._control.stop(reply.failure.error())
        self._news.set()

    def _watch_for_deaths(self) -> None:
        while True:
            gevent.sleep(_LOOK_EVERY_S)
            ended = {
                process.pid: process.returncode for process in self._processes if process.poll() is not None
            }
            for client, member in self._members.items():
                node = self._runner.clients.get(client)
                if member.local and member.pid in ended:
                    self._bury(member, children.ending(ended.pop(member.pid)))
                elif node is None:
                    self._bury(member, "was stopped")
                elif node.state == STATE_MISSING:
                    self._bury(member, f"sent no heartbeat for {children.SILENCE_S} s")
            for pid, code in ended.items():
                self._control.stop(
                    TargetFailed(f"Worker process {pid} {children.ending(code)} as it started.")
                )

    def _bury(self, member: _Member, how: str) -> None:
        if not member.dead:
            member.dead = True
            self.dead.append(f"{member.name} {how}")
            self._control.stop(TargetFailed(f"A worker died: {self.dead[-1]}."))
