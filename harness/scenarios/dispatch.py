"""Shares one sequence of operations among workers, so that each is run once and in its own round.

An operation may need a record that an earlier round created, or delete one that it read. So no round begins
until the last is finished everywhere. Only places in a round are sent: each worker generates the operations.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping

from pydantic import BaseModel, Field

from harness.data.counts import in_round
from harness.scenarios.loads import LoadRecord


def round_size(records: int) -> int:
    """Generating a round takes time in proportion to the records, and holds its operations in memory."""
    return min(max(records // 10, 1000), 20_000)


def round_counts(rates: Mapping[str, float], size: int, number: int) -> dict[str, int]:
    return in_round({name: rate * size / sum(rates.values()) for name, rate in rates.items()}, number)


class WorkRequest(BaseModel):
    """From a worker: what became of its allotments, and how many more operations it wants."""

    finished: list[int] = Field(default_factory=list)
    lost_writes: int = 0
    returned: list[int] = Field(default_factory=list)
    wanted: int = 0


class Allotment(BaseModel):
    round: int
    places: list[int]


class Dispatcher:
    """The master's side. It keeps the load's place in the sequence current."""

    def __init__(self, load: LoadRecord, send: Callable[[str, Allotment], None]) -> None:
        self._load = load
        self._send = send
        self._held: dict[str, set[int]] = defaultdict(set)  # places that a worker has not accounted for
        self._wanted: dict[str, int] = {}

    @property
    def settled(self) -> bool:
        return not any(self._held.values())

    def hear(self, worker: str, request: WorkRequest) -> None:
        self._held[worker] -= {*request.finished, *request.returned}
        self._load.unplayed[:0] = request.returned
        self._load.lost_writes += request.lost_writes
        if request.wanted:
            self._wanted[worker] = request.wanted

    def dismiss(self, worker: str) -> None:
        """For a worker that has told all that it ran. What else it held goes to the others."""
        self._wanted.pop(worker, None)
        self._load.unplayed[:0] = sorted(self._held.pop(worker, ()))

    def dispatch(self, workers: int) -> None:
        """Allotments shrink towards the end of a round, so that the workers finish it together."""
        load = self._load
        while self._wanted and (load.unplayed or self.settled):
            if not load.unplayed:
                load.round += 1
                load.unplayed = list(
                    range(sum(round_counts(load.rates, load.round_size, load.round).values()))
                )
            worker = next(iter(self._wanted))
            size = min(self._wanted.pop(worker), math.ceil(len(load.unplayed) / workers))
            places, load.unplayed = load.unplayed[:size], load.unplayed[size:]
            self._held[worker].update(places)
            self._send(worker, Allotment(round=load.round, places=places))
