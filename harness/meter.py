"""What one operation used, counted where its requests leave the process."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from harness.budget import Budget


@dataclass(slots=True)
class Meter:
    requests: int = 0  # round trips: pages, retries and failures too
    rows: int = 0  # rows or items that came back
    bytes: int = 0  # bodies, sent and received
    charge: float = 0.0
    throttled: int = 0
    throttle_wait_s: float = 0.0
    # Those of `throttled` whose answer named a physical partition: by table and that partition's id.
    throttled_at: dict[tuple[str, str], int] = field(default_factory=dict)
    faults: int = 0  # requests that got no answer, a timeout or a server's error
    conflicts: int = 0  # writes that lost a race and were made again
    conflict_charge: float = 0.0  # the part of `charge` that those races cost
    partitions: list[tuple[str, Hashable]] = field(default_factory=list)  # (table, key) of each request
    budget: Budget | None = None  # if there is a cap, a client reserves from this before each request

    def pay(self, charge: float) -> None:
        self.charge += charge
        if self.budget:
            self.budget.spend(charge)


# A client adds to the meter of the greenlet that calls it. Work outside any operation goes to the default.
current_meter: ContextVar[Meter] = ContextVar("meter", default=Meter())  # noqa: B039


@contextmanager
def owed_to_a_race() -> Iterator[None]:
    """All that the block is charged counts as `conflict_charge`."""
    meter = current_meter.get()
    charge, wasted = meter.charge, meter.conflict_charge
    yield
    meter.conflict_charge = wasted + meter.charge - charge
