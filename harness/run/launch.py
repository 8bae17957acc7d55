"""Runs a job from a process that has imported no Locust, gevent or driver."""

import json
import os
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from typing import Any

from harness.errors import BadInput, HarnessError, TargetFailed
from harness.run import children
from harness.run.job import Job
from harness.run.measurement import Measurement, Stage
from harness.run.messages import Failure
from harness.target import Owned

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_ECHO_S = 1.0  # A wrapper such as `timeout` can deliver one signal twice.
_CLEAN = "`nosql-harness clean --target URL` lists and removes what is left."


class _Died(TargetFailed):
    """The child ended without an answer."""


def run(
    job: Job, progress: Callable[[Stage, int, int], object], after_load: Callable[[], object] | None = None
) -> Measurement:
    """`progress` hears each stage with how much is done and how much there is (0 if that is unknown).

    Once the target is connected, an interruption or a fault gives a measurement that is marked aborted.
    """

    def on_event(event: dict[str, Any]) -> bool:
        if "progress" in event:
            progress(*event["progress"])
        elif after_load:
            after_load()
        return "loaded" in event

    _try_to_listen(job.bind_host, job.bind_port)
    command = children.master(job.bind_host, job.bind_port)
    try:
        return Measurement.model_validate(_converse(command, job.model_dump(mode="json"), on_event))
    except _Died as death:
        if not job.keep:
            with suppress(HarnessError):
                if not clean(job.target, [each for each in leftovers(job.target) if each.run == job.run]):
                    raise death from None
        raise TargetFailed(f"{death} {_CLEAN}") from None


def _try_to_listen(host: str, port: int) -> None:
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        raise BadInput(
            f"The master cannot listen on {host}:{port} ({error.strerror}). Choose another address or port."
        ) from None


def work(master_host: str, port: int) -> None:
    """Serves as a worker for one run, whose master may be on another host."""
    _converse(children.worker(master_host, port), {})


def leftovers(url: str) -> list[Owned]:
    """Everything on the target that carries the harness's mark, that of runs still going too."""
    return [Owned(**each) for each in _converse(children.CLEANUP, {"url": url})]


def clean(url: str, owned: list[Owned]) -> list[str]:
    """Returns what could not be removed, each with the cause."""
    return list(_converse(children.CLEANUP, {"url": url, "drop": [asdict(each) for each in owned]}))


def _converse(
    command: list[str], request: dict[str, Any], on_event: Callable[[dict[str, Any]], bool] = lambda _: False
) -> Any:
    """Sends a child its request and returns its result. `on_event` says if the child awaits an answer."""
    with (
        tempfile.TemporaryFile() as log,
        children.start(command, stdout=subprocess.PIPE, stderr=log) as child,
        _signals_passed_to(child) as signals,
    ):
        assert child.stdin and child.stdout
        try:
            _tell(child, request)
            for line in child.stdout:
                event = json.loads(line)
                if "result" in event:
                    return event["result"]
                if "failure" in event:
                    raise Failure.model_validate(event["failure"]).error()
                if on_event(event):
                    _tell(child, {})
        finally:
            child.stdin.close()  # If a callback raised, this has the child stop and clean up.
            child.stdout.read()
        if signals:
            raise TargetFailed(f"Interrupted. {_CLEAN}" if len(signals) > 1 else "Interrupted.")
        ending = children.ending(child.wait())
        log.seek(0)
        last_words = "".join(log.read().decode(errors="replace").strip().splitlines()[-1:])
        last_words = last_words.rpartition("/locust.runners: ")[2]
        raise _Died(f"A process of the run {ending}. {last_words}".strip())


def _tell(child: "subprocess.Popen[bytes]", message: dict[str, Any]) -> None:
    """Past the file object's buffer, so that a signal handler may call it."""
    if child.stdin and not child.stdin.closed:
        data = json.dumps(message).encode() + b"\n"
        with suppress(BrokenPipeError):
            while data:
                data = data[os.write(child.stdin.fileno(), data) :]


@contextmanager
def _signals_passed_to(child: "subprocess.Popen[bytes]") -> Iterator[list[float]]:
    """The first signal asks the child to stop and clean up, and a second one kills it. Yields their times."""
    times: list[float] = []

    def on_signal(number: int, _: object) -> None:
        if not times:
            _tell(child, {"stop": f"Interrupted by {signal.Signals(number).name}."})
        elif time.monotonic() - times[0] > _ECHO_S:
            child.kill()
        else:
            return
        times.append(time.monotonic())

    handled = _SIGNALS if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, on_signal) for number in handled}
    try:
        yield times
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
