"""The cap on charge under plain Locust. The master grants it to the workers a part at a time."""

from collections import defaultdict

_PARTS = 4  # for each worker, of what is left. The grants shrink, so that little is left unused in the end.


class Allowances:
    def __init__(self, cap: float, spent: float) -> None:
        self.cap = cap
        self._spent = spent  # by loading, and by the workers that have left
        self._granted: dict[str, float] = defaultdict(float)

    @property
    def committed(self) -> float:
        """A worker that has not said what it spent may have spent all that it was granted."""
        return self._spent + sum(self._granted.values())

    def grant(self, worker: str, least: float, workers: int) -> float:
        left = self.cap - self.committed
        if least > left:
            return 0
        granted = max(least, left / (_PARTS * workers))
        self._granted[worker] += granted
        return granted

    def settle(self, worker: str, spent: float) -> None:
        self._granted.pop(worker, None)
        self._spent += spent
