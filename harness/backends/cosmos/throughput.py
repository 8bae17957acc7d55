"""The throughput that one container needs, and what is billed for it under each provisioned mode."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from statistics import fmean
from typing import NamedTuple

from harness.backends.cosmos.request_units import PARTITION_RU
from harness.forecast.cost_model import PhysicalPartitions
from harness.forecast.demand import Demand
from harness.forecast.model import LoadSpread
from harness.units import GB

MANUAL, AUTOSCALE, DYNAMIC = "manual", "autoscale", "dynamic autoscale"
PARTITION_BYTES = 50 * GB  # the most that a physical partition holds
RU_FOR_NEW_PARTITION = 6_000  # of a container that is created with manual throughput
_AUTOSCALE_FLOOR = 0.1  # of the maximum


def least_manual(billed_bytes: float) -> float:
    """The fewest RU/s that a container of this size can be given."""
    return max(400, billed_bytes / GB)


PHYSICAL = PhysicalPartitions(PARTITION_BYTES, PARTITION_RU, least_manual)


class Provisioned(NamedTuple):
    mode: str
    setting: float  # RU/s: the manual throughput, or autoscale's maximum
    hours: list[float]  # the RU/s that are billed in each hour of a day, in one region
    at_minimum: bool

    @property
    def billed(self) -> float:
        return fmean(self.hours)


@dataclass(frozen=True)
class ContainerLoad:
    """A container, or a database whose containers share their throughput."""

    demand: Demand  # at the patterns' rates, in one region
    billed_bytes: float
    fewest_partitions: int
    hourly: list[float]  # multiples of the demand
    stated_partitions: int = 1

    @cached_property
    def partitions(self) -> int:
        at_peak = self.demand.times(max(self.hourly))
        return max(at_peak.physical_partitions(self.billed_bytes, PHYSICAL), self.fewest_partitions)

    @cached_property
    def needed(self) -> float:
        """RU/s at the peak."""
        return self.demand.throughput(self.partitions) * max(self.hourly)

    @property
    def is_overloaded(self) -> bool:
        return round(self.needed / self.partitions) > PARTITION_RU

    def spread(self, partitions: int, most: float) -> LoadSpread:
        demand = self.demand.times(max(self.hourly))
        busiest = demand.busiest(partitions)
        rest = demand.shared + demand.visits * partitions - busiest
        return LoadSpread(
            parts=partitions,
            busiest=busiest,
            others=max(rest, 0) / max(partitions - 1, 1),
            hottest_key=demand.hottest,
            most=most,
        )

    @property
    def _highest_ever(self) -> float:
        """The least throughput that can have made the stated partitions, where the data did not."""
        by_data = ceil(self.billed_bytes / PARTITION_BYTES)
        return (
            RU_FOR_NEW_PARTITION * self.stated_partitions if self.stated_partitions > max(by_data, 1) else 0
        )

    def provisioned(self, mode: str) -> Provisioned:
        return self._by_mode[mode]

    @cached_property
    def _by_mode(self) -> dict[str, Provisioned]:
        return {mode: self._provisioned(mode) for mode in (MANUAL, AUTOSCALE, DYNAMIC)}

    def _provisioned(self, mode: str) -> Provisioned:
        if mode == MANUAL:
            least = max(least_manual(self.billed_bytes), self._highest_ever / 100)
            setting = _rounded_up(max(self.needed, least), 100)
            return Provisioned(mode, setting, [setting] * len(self.hourly), self.needed < least)
        most = _rounded_up(max(self.needed, 1000, 10 * self.billed_bytes / GB, self._highest_ever / 10), 1000)
        floor = most * _AUTOSCALE_FLOOR
        billed = {
            load: _rounded_up(self._scaled_to(mode, self.demand.times(load), floor), 100)
            for load in set(self.hourly)
        }
        return Provisioned(mode, most, [billed[load] for load in self.hourly], self.needed < floor)

    def _scaled_to(self, mode: str, demand: Demand, floor: float) -> float:
        """Plain autoscale takes each physical partition as high as the busiest. Dynamic scales it alone."""
        partitions = self.partitions
        if mode == AUTOSCALE:
            return max(demand.throughput(partitions), floor)
        busiest, ordinary = (
            max(each, floor / partitions)
            for each in (demand.busiest(partitions), demand.ordinary(partitions))
        )
        return busiest + (partitions - 1) * ordinary


def _rounded_up(value: float, step: int) -> float:
    return ceil(round(value) / step) * step  # A fraction of an RU does not call for another step.
