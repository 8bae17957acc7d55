"""A table's load at the peak: how many physical partitions it takes, and what its busiest partition gets.

>>> from harness.forecast.cost_model import Work
>>> step = StepLoad("events", writes=True, work=Work(7.0), hottest=Work(7.0))  # all go to one partition
>>> traffic = TableTraffic([(1000, step)])
>>> physical = PhysicalPartitions(holds=50, gives=10_000, least_throughput=lambda size: 400)
>>> traffic.physical_partitions(900, physical), traffic.throughput_to_set(18)
(18, 126000.0)
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import ceil

from harness.forecast.breaches import breach_of
from harness.forecast.cost_model import Limit, Limited, PhysicalPartitions
from harness.forecast.model import Breach, TableSize
from harness.forecast.operations import StepLoad
from harness.plan.steps import LayoutPlan
from harness.wording import brief, roughly, times

_HOT = 2  # a partition is hot if it takes this many times the throughput that an even load would


@dataclass(frozen=True)
class TableTraffic:
    steps: list[tuple[float, StepLoad]]  # each with how often it is made in a second

    @classmethod
    def of(
        cls, table: str, layout: LayoutPlan, loads: Mapping[str, list[StepLoad]], peak: float
    ) -> "TableTraffic":
        """`loads` has each pattern's steps."""
        rates = {name: pattern.rate * peak for name, pattern in layout.study.patterns.items()}
        return cls([(rates[name], step) for name in loads for step in loads[name] if step.table == table])

    @property
    def hottest_requests(self) -> float:
        return sum(rate * step.hottest.requests for rate, step in self.steps)

    @property
    def hottest(self) -> dict[Limited, float]:
        """It adds up every step's share, as if all had the same favourite."""
        reads = sum(rate * step.hottest.billed for rate, step in self.steps if not step.writes)
        writes = sum(rate * step.hottest.billed for rate, step in self.steps if step.writes)
        cores = sum(rate * step.hottest.cpu_s for rate, step in self.steps)
        return {"reads": reads, "writes": writes, "load": reads + writes, "cores": cores}

    @property
    def visits(self) -> float:
        """The charge a second that each physical partition pays for the queries that cross them all."""
        return sum(rate * step.work.visit for rate, step in self.steps if step.crossings)

    @property
    def shared(self) -> float:
        """The rest of the charge, which the physical partitions share."""
        return sum(rate * step.work.charge for rate, step in self.steps) - self.visits

    def physical_partitions(self, billed_bytes: float, physical: PhysicalPartitions) -> int:
        """partitions = the shared charge / (what one gives - its visits), or more to hold the data"""
        left = physical.gives - self.visits if self.visits < physical.gives else physical.gives
        return max(ceil(billed_bytes / physical.holds), ceil(self.shared / left), 1)

    def throughput_to_set(self, partitions: int) -> float:
        """It is divided evenly, so each physical partition gets what the busiest one needs."""
        hottest = min(self.hottest["load"], self.shared)
        return partitions * (hottest + self.visits) + self.shared - hottest


def load_breaches(
    limits: tuple[Limit, ...], table: str, traffic: TableTraffic, unit: str
) -> Iterator[Breach]:
    loads = traffic.hottest
    for limit in limits:
        load = loads.get(limit.of, 0)
        if load <= limit.most:
            continue
        if limit.of == "cores":
            needs = (
                f"gets {roughly(traffic.hottest_requests)} requests a second, for about {brief(load)} cores"
            )
        else:
            needs = f"needs {roughly(load)} {unit} a second" + (
                "" if limit.of == "load" else f" for {limit.of}"
            )
        yield breach_of(
            limit, table, f"The busiest partition of `{table}` {needs}, which is over {limit.most:,.0f}"
        )


def physical_breaches(
    name: str, table: TableSize, traffic: TableTraffic, physical: PhysicalPartitions, unit: str
) -> Iterator[Breach]:
    partitions = table.physical_partitions or 1
    if traffic.visits >= physical.gives:
        fix = "More partitions cannot help, so add a copy with that key."
        fact = f"Queries that cross the partitions of `{name}` need {roughly(traffic.visits)} {unit} a second"
        limit = Limit("cross-partition load", "load", physical.gives, fix)
        yield breach_of(limit, name, f"{fact} from each, and one gives {physical.gives:,.0f}")
    even = max(traffic.shared + partitions * traffic.visits, physical.least_throughput(table.billed_bytes))
    needed = traffic.throughput_to_set(partitions)
    if needed >= _HOT * even and traffic.hottest["load"] <= physical.gives:
        fact = (
            f"The busiest partition of `{name}` needs {roughly(traffic.hottest['load'])} {unit} a second. "
            f"Throughput is divided evenly among {partitions:,} physical partitions, so the whole needs "
            f"{roughly(needed)}, {times(needed / even)} what an even load would"
        )
        fix = "Choose a key that spreads the load. The bills shown are for an even one."
        yield breach_of(Limit("uneven throughput", "load", even, fix, hard=False), name, fact)
