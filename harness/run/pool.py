"""A master's workers, under `compare` and plain Locust alike: who they are, and whether they still live."""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass

import gevent
from locust.runners import STATE_MISSING, MasterRunner, Runner

from harness.errors import BadInput, HarnessError, TargetFailed
from harness.run import children
from harness.run.messages import Failure, Hello, listen, versions

_LOOK_EVERY_S = 0.1


@dataclass
class PoolMember:
    name: str
    process: "subprocess.Popen[bytes] | None"  # if this master started it


class WorkerPool:
    def __init__(self, runner: Runner, on_fault: Callable[[HarnessError], None]) -> None:
        """`on_fault` hears of each worker that fails or dies."""
        self.members: dict[str, PoolMember] = {}  # the living ones, by Locust's id
        self.dead: list[str] = []  # each with how it died
        self._runner = runner
        self._on_fault = on_fault
        self._starting: dict[int, subprocess.Popen[bytes]] = {}  # by process id, until they say hello
        self._started: list[subprocess.Popen[bytes]] = []
        self._watch = gevent.spawn(self._watch_for_deaths)
        listen(runner, Failure, self.report)

    def start(self, command: list[str], run: str) -> None:
        """Starts a worker on this host."""
        process = children.start(command, started_by=run, stdout=subprocess.DEVNULL)
        self._starting[process.pid] = process
        self._started.append(process)

    def admit(self, worker: str, hello: Hello, local: bool = False) -> BadInput | None:
        """Returns why not, if the worker is refused. That is a fault of the run too."""
        name = f"process {hello.pid} on {hello.host}"
        for package, ours in versions().items():
            if hello.versions.get(package) != ours:
                refusal = BadInput(
                    f"The worker ({name}) has {package} {hello.versions.get(package)} and the master has "
                    f"{ours}. Install the same version on both."
                )
                self._on_fault(refusal)
                return refusal
        self.members[worker] = PoolMember(name, self._starting.pop(hello.pid, None) if local else None)
        return None

    def report(self, worker: str, failure: Failure) -> None:
        member = self.members.get(worker)
        if member and not member.process and isinstance(self._runner, MasterRunner):
            failure.message = f"In the worker ({member.name}): {failure.message}"
        self._on_fault(failure.error())

    def declare_dead(self, worker: str, how: str) -> None:
        self.dead.append(f"{self.members.pop(worker).name} {how}")
        self._on_fault(
            TargetFailed(f"A worker died, so the figures lack its last operations: {self.dead[-1]}.")
        )

    def close(self) -> None:
        """Ends the workers on this host. They hold nothing that outlives them."""
        self._watch.kill()
        for process in self._started:
            process.kill()
            process.wait()

    def _watch_for_deaths(self) -> None:
        while isinstance(self._runner, MasterRunner):
            gevent.sleep(_LOOK_EVERY_S)
            for worker, member in list(self.members.items()):
                client = self._runner.clients.get(worker)
                if member.process and member.process.poll() is not None:
                    self.declare_dead(worker, children.ending(member.process.returncode))
                elif client is None:
                    self.declare_dead(worker, "was stopped")
                elif client.state == STATE_MISSING:
                    self.declare_dead(worker, f"sent no heartbeat for {children.SILENCE_S} s")
            for pid, process in list(self._starting.items()):
                if process.poll() is not None:
                    del self._starting[pid]
                    ending = children.ending(process.returncode)
                    self._on_fault(TargetFailed(f"Worker process {pid} {ending} as it started."))
