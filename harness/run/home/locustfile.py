"""The master and the workers of a comparison. `harness.run.children` starts Locust on this file."""

import os
import signal
import sys
from typing import Any

import locust.runners
from locust import events
from locust.env import Environment
from locust.runners import MasterRunner, WorkerRunner

from harness.run import children
from harness.run.coordinator import Coordinator
from harness.run.messages import Failure
from harness.run.parent import Parent
from harness.run.task_worker import TaskWorker
from harness.run.turn import ScheduledUser

__all__ = ["ScheduledUser"]

# Generating a large round holds the CPU for longer than the three seconds that Locust allows.
locust.runners.HEARTBEAT_LIVENESS = children.SILENCE_S


def _quit(_: object = None) -> None:
    os.kill(os.getpid(), signal.SIGTERM)  # Locust then tells the master.


# A worker may wait minutes for its master before `init`, and must hear its parent meanwhile.
_parent = Parent(on_stop=_quit) if "--worker" in sys.argv else None


def _start(environment: Environment, **_: Any) -> None:
    started_by = children.settle()
    runner = environment.runner
    if isinstance(runner, MasterRunner):
        Coordinator(runner).serve()
    elif isinstance(runner, WorkerRunner) and (parent := _parent):

        def leave(refusal: Failure | None) -> None:
            parent.send(**({"failure": refusal.model_dump()} if refusal else {"result": None}))
            _quit()

        TaskWorker(runner, leave).say_hello(started_by)


events.init.add_listener(_start)
