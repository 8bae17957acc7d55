"""A worker's share of a loaded study: it asks the dispatcher for operations, and hands them to its users."""

from collections import deque
from collections.abc import Callable
from itertools import cycle

import gevent
from gevent.lock import Semaphore

from harness.data.operation import Operation
from harness.errors import BadInput
from harness.run.context import RunContext
from harness.run.mix import turn_orders
from harness.scenarios.dispatch import Allotment, WorkRequest, round_counts
from harness.scenarios.loads import LoadRecord


class OperationSource:
    """The loaded layouts and their operations. It lasts from one test to the next."""

    def __init__(self, load: LoadRecord) -> None:
        self._load = load
        self._context = context = RunContext(load.job)
        self._round = -1
        self.operations: list[Operation] = []  # of the round last generated
        self.executors = {layout: context.executor(layout) for layout in context.plans}
        self.writes = {name for name, pattern in context.study.patterns.items() if pattern.kind != "read"}
        # For each pattern, each layout goes first equally often, and follows each other one equally often.
        self.orders = {name: cycle(turn_orders(list(context.plans), 0)) for name in load.rates}

    def generate(self, number: int) -> None:
        """The rounds before it are passed through, for what they did to the records."""
        while self._round < number:
            counts = round_counts(self._load.rates, self._load.round_size, self._round + 1)
            only = slice(None if self._round + 1 == number else 0)
            try:
                self.operations = self._context.workload.next_round(counts, only)
            except BadInput as shortage:
                raise BadInput(f"This load is used up. {shortage} {self._load.how_to_reload()}") from None
            self._round += 1
            gevent.sleep(0.001 if self._round % 20 == 0 else 0)  # lets the heartbeat out


class OperationQueue:
    """For one test."""

    def __init__(self, source: OperationSource, send: Callable[[WorkRequest], None]) -> None:
        self.source = source
        self._send = send
        self._places: deque[int] = deque()
        self._ready = Semaphore(0)  # counts the places, and serves the users in the order they came
        self._request = WorkRequest()
        self._asked = self._closed = False
        self._waiting = 0
        self._running = 0
        self._taken = self._taken_before = 0  # in this tick and the last

    def receive(self, allotment: Allotment) -> None:
        self.source.generate(allotment.round)
        self._asked = False
        self._places += allotment.places
        for _ in allotment.places:
            self._ready.release()
        self._ask()

    def take(self, timeout_s: float) -> int | None:
        """A place in the source's operations. Call `finished` once that has been sent to every layout."""
        self._waiting += 1
        try:
            self._ask()
            if not self._ready.acquire(timeout=timeout_s) or self._closed:
                return None
        finally:
            self._waiting -= 1
        self._running += 1
        self._taken += 1
        return self._places.popleft()

    def finished(self, place: int, lost_writes: int) -> None:
        self._running -= 1
        self._request.finished.append(place)
        if lost_writes:  # A model's attributes are slow to set.
            self._request.lost_writes += lost_writes
        if self._closed or not (self._places or self._running):  # The master may be waiting for this.
            self._flush()

    def tick(self) -> None:
        """Operations that nobody here takes, because the users have gone or slowed, hold everyone up."""
        while not self._taken and len(self._places) > self._waiting and self._ready.acquire(blocking=False):
            self._request.returned.append(self._places.pop())
        self._taken_before, self._taken = self._taken, 0
        if self._request.finished or self._request.returned:
            self._flush()

    def close(self) -> None:
        """No more operations are handed out. Those that are under way still report."""
        self._closed = True
        self._flush()

    def _ask(self) -> None:
        if self._waiting > len(self._places) and not (self._asked or self._closed):
            self._asked = True
            self._request.wanted = max(self._waiting - len(self._places), self._taken_before)
            self._flush()

    def _flush(self) -> None:
        request, self._request = self._request, WorkRequest()
        self._send(request)
