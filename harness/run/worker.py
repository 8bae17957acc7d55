"""A worker process, under `compare` and plain Locust alike. Each adds the messages that it handles."""

import os
import socket
from collections.abc import Callable
from functools import partial

import gevent
from gevent.queue import Queue
from locust.runners import Runner
from pydantic import BaseModel

from harness.run.messages import Failure, Hello, Message, listen, send, versions
from harness.run.recorder import Recorder


class Worker:
    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.recorder = Recorder(runner)
        self._inbox: Queue[Callable[[], object]] = Queue()
        gevent.spawn(self._work)

    def send(self, message: BaseModel) -> None:
        send(self.runner, message)

    def say_hello(self, started_by: str | None = None) -> None:
        self.send(
            Hello(host=socket.gethostname(), pid=os.getpid(), started_by=started_by, versions=versions())
        )

    def handle(self, kind: type[Message], handler: Callable[[Message], object]) -> None:
        """Such messages are handled one at a time, in order, so the handler may wait."""
        listen(self.runner, kind, lambda _, message: self.later(partial(handler, message)))

    def later(self, action: Callable[[], object]) -> None:
        self._inbox.put(action)

    def _work(self) -> None:
        for action in self._inbox:
            try:
                action()
            except Exception as error:
                self.send(Failure.of(error))
