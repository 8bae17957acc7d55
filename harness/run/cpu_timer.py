"""Times a turn in the CPU of nodes on this machine, and sends them the plain requests that gauge them."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import gevent

from harness.backends.cluster import ReferenceRequest
from harness.errors import RequestFailed
from harness.local.cassandra.handle import CpuClock, NodeHandle

IN_FLIGHT = 32  # requests
_FULL_TURN = 300  # requests, as in the turns that the model's constants were measured in
_IDLE_S = 1.0  # The nodes gossip once a second.


@dataclass
class TimedTurn:
    cpu_ms: float = 0


class CpuTimer:
    def __init__(self, nodes: Sequence[NodeHandle], references: dict[bool, ReferenceRequest]) -> None:
        self.clock = CpuClock(nodes)
        self._references = references
        self._idle_cores = 0.0

    def note_idle_use(self) -> None:
        """It is left out of every later turn."""
        before = self.clock.read_when_quiet()
        time.sleep(_IDLE_S)
        self._idle_cores = self.clock.read().since(before).serving / _IDLE_S

    @contextmanager
    def timing(self) -> Iterator[TimedTurn]:
        timed, before, began = TimedTurn(), self.clock.read_when_quiet(), time.perf_counter()
        yield timed
        serving_s = self.clock.read_when_quiet().since(before).serving
        idle_s = min(self._idle_cores * (time.perf_counter() - began), serving_s / 2)
        timed.cpu_ms = (serving_s - idle_s) * 1000

    def slowness(self) -> dict[bool, float]:
        """The nodes' time as a multiple of the model's: for a read, and under True for a write."""
        self.clock.find_threads()
        return {
            writes: self._plain_turn(writes, _FULL_TURN, IN_FLIGHT) / (_FULL_TURN * reference.cpu_ms)
            for writes, reference in self._references.items()
        }

    def overhead_ms(self, writes: bool, requests: int, users: int, slowness: float) -> float:
        """What a short turn, or one with few users, costs beyond its requests, for threads must be woken."""
        if requests >= _FULL_TURN and users == IN_FLIGHT:
            return 0
        sent = min(max(requests, 1), _FULL_TURN)
        beyond_ms = self._plain_turn(writes, sent, users) - sent * slowness * self._references[writes].cpu_ms
        return beyond_ms * requests / sent

    def _plain_turn(self, writes: bool, requests: int, users: int) -> float:
        slots = iter(range(requests))

        def user() -> None:
            for _ in slots:
                with suppress(RequestFailed):  # The patterns' own failures tell what is wrong.
                    self._references[writes].send()

        with self.timing() as timed:
            gevent.joinall([gevent.spawn(user) for _ in range(users)], raise_error=True)
        return timed.cpu_ms
