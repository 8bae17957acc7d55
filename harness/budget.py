"""The cap on charge, as one process keeps it. It is applied to each request, before that is sent."""

import time
from collections.abc import Callable

from harness.errors import TargetFailed

# On a service that bills, unless the user sets another. A bundled study needs far less.
DEFAULT_CAP = 5_000_000
_WAIT_S = 0.002


class CapReached(TargetFailed):
    def __init__(self) -> None:
        super().__init__("The request was not sent, because it could have passed the cap on charge.")


class Budget:
    """A request reserves the most that it may cost, so that many in flight cannot pass the limit together."""

    def __init__(self, limit: float, top_up: Callable[[float], bool] = lambda lacking: False) -> None:
        """`top_up` is told how much is lacking, and returns whether it has raised `limit`."""
        self.limit = limit
        self.spent = 0.0
        self.exhausted = False
        self._top_up = top_up
        self._dearest = 1.0  # the highest charge of one request so far
        self._reserved: list[float] = []

    def reserve(self, most: float | None) -> float:
        """Returns what to `release` when the request is over. Raises CapReached.

        `most` is None if the request's size does not tell its charge, as for a read. It is then taken to be
        as dear as any so far.
        """
        most = self._dearest if most is None else most
        while not self.affords(most):
            if self.exhausted or not self._reserved:
                self.exhausted = True
                raise CapReached
            time.sleep(_WAIT_S)  # Those in flight will mostly cost less than they reserved.
        self._reserved.append(most)
        return most

    def release(self, reserved: float) -> None:
        self._reserved.remove(reserved)

    def spend(self, charge: float) -> None:
        self.spent += charge
        self._dearest = max(self._dearest, charge)

    def affords(self, charge: float) -> bool:
        while not self.exhausted:
            lacking = self.spent + sum(self._reserved) + charge - self.limit
            if lacking <= 0:
                return True
            if not self._top_up(lacking):
                break
        return False
