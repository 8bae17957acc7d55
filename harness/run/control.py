"""What a run has spent, and whether it may go on."""

import math

from harness.budget import Budget
from harness.errors import HarnessError, TargetFailed
from harness.meter import Meter


class Aborted(BaseException):
    """Unwinds the run. Not an Exception, so that nothing takes it for the failure of one operation."""


class Control:
    def __init__(self) -> None:
        self.cap: float | None = None
        self.meter = Meter()  # the master's own requests, and the workers' once they have answered
        self.cause: HarnessError | None = None

    def set_cap(self, cap: float | None) -> None:
        self.cap = cap
        self.meter.budget = Budget(cap) if cap else None

    @property
    def charge_left(self) -> float:
        return math.inf if self.cap is None else self.cap - self.meter.charge

    def count(self, requests: int, charge: float) -> None:
        """Adds what was not metered here."""
        self.meter.requests += requests
        self.meter.charge += charge
        if self.meter.budget:
            self.meter.budget.spent += charge

    def stop(self, cause: HarnessError) -> None:
        """The first cause stands: later ones are mostly its effects."""
        self.cause = self.cause or cause

    def stop_at_cap(self) -> None:
        self.stop(
            TargetFailed(
                f"The run reached its charge cap of {self.cap:,.10g}. "
                "Raise the cap, or lower the scale, the rate or the duration."
            )
        )

    def proceed(self) -> None:
        """Called before anything that costs."""
        self.meter.partitions.clear()
        if self.charge_left <= 0 or (self.meter.budget and self.meter.budget.exhausted):
            self.stop_at_cap()
        if self.cause:
            raise Aborted
