"""A table's load in one region at the peak, and the limits that its busiest partition passes.

>>> from harness.forecast.cost_model import Work
>>> step = StepLoad("events", writes=True, work=Work(7.0), hottest=Work(7.0))  # all go to one partition
>>> TableTraffic([(1000, step)]).demand
Demand(shared=7000.0, hottest=7000.0, visits=0, prefix=0, keys=1, hierarchical=False)
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from harness.estimate.hot_keys import HotKey, hot_keys
from harness.forecast.breaches import breach_of
from harness.forecast.cost_model import Limit, Limited, PhysicalPartitions
from harness.forecast.demand import Demand
from harness.forecast.model import Breach, TableSize
from harness.forecast.operations import StepLoad
from harness.forecast.prices import Prices
from harness.plan.steps import LayoutPlan
from harness.study.layouts import Collection
from harness.wording import roughly, times

_FEW_KEYS = 10  # for each physical partition. With so few, chance may well give one half as many again.
_HOT = 2  # a partition is hot if it takes this many times the throughput that an even load would


def rated_steps(
    layout: LayoutPlan, loads: Mapping[str, list[StepLoad]], regions: int
) -> Iterator[tuple[float, StepLoad]]:
    """`loads` has each pattern's steps. The regions share the reads, and each makes every write."""
    for name, steps in loads.items():
        rate = layout.study.patterns[name].rate
        yield from ((rate if step.writes else rate / regions, step) for step in steps)


@dataclass(frozen=True)
class TableTraffic:
    steps: list[tuple[float, StepLoad]]  # each with how often it is made in a second
    keys: float = 1  # that its load can be spread by
    hierarchical: bool = False

    @classmethod
    def of(
        cls, table: str, layout: LayoutPlan, loads: Mapping[str, list[StepLoad]], prices: Prices, keys: float
    ) -> "TableTraffic":
        rated = rated_steps(layout, loads, prices.regions)
        steps = [(rate * prices.busiest, step) for rate, step in rated if step.table == table]
        return cls(steps, keys, layout.collections[table].hierarchical)

    @cached_property
    def _by_key(self) -> list[tuple[HotKey, list[tuple[float, StepLoad]]]]:
        keys = hot_keys(shares for _, step in self.steps for shares in step.key_shares)
        return [(key, [(rate, step.on(key)) for rate, step in self.steps]) for key in keys]

    def _on_each_key(self, amount: Callable[[StepLoad], float]) -> list[float]:
        return [sum(rate * amount(step) for rate, step in steps) for _, steps in self._by_key]

    @property
    def busiest_key(self) -> HotKey:
        """The one that puts the most on a physical partition."""
        concentrated = self._on_each_key(lambda step: step.concentrated)
        under_prefix = self._on_each_key(lambda step: step.prefix.charge)
        loads = list(map(max, concentrated, under_prefix))
        return self._by_key[loads.index(max(loads))][0]

    @property
    def hottest_requests(self) -> float:
        return max(self._on_each_key(lambda step: step.hottest.requests))

    @property
    def hottest(self) -> dict[Limited, float]:
        """Each limit has a busiest key of its own: the most reads and the most writes need not meet."""
        reads = max(self._on_each_key(lambda step: 0 if step.writes else step.hottest.billed))
        writes = max(self._on_each_key(lambda step: step.hottest.billed if step.writes else 0))
        both = max(self._on_each_key(lambda step: step.hottest.billed))
        conditional = max(self._on_each_key(lambda step: step.hottest.conditional))
        return {
            "reads": reads,
            "writes": writes,
            "load": both if self.hierarchical else max(both, self.demand.hottest),
            "conditional": conditional,
        }

    @property
    def demand(self) -> Demand:
        visits = sum(rate * step.work.visit for rate, step in self.steps if step.crossings)
        shared = sum(rate * step.work.billed for rate, step in self.steps) - visits
        hottest = max(self._on_each_key(lambda step: step.concentrated))
        prefix = max(self._on_each_key(lambda step: step.prefix.charge))
        return Demand(shared, hottest, visits, prefix, self.keys, self.hierarchical).bounded()

    def physical_partitions(self, host: Collection, billed_bytes: float, physical: PhysicalPartitions) -> int:
        return max(self.demand.physical_partitions(billed_bytes, physical), host.physical_partitions or 1)


def load_breaches(
    limits: tuple[Limit, ...], table: str, traffic: TableTraffic, unit: str
) -> Iterator[Breach]:
    loads = traffic.hottest
    for limit in limits:
        load = loads.get(limit.of, 0)
        if load <= limit.most:
            continue
        if limit.of == "conditional":
            needs = f"gets {roughly(load)} conditional writes a second"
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
    partitions, demand = table.physical_partitions or 1, traffic.demand
    if demand.is_overloaded_by_visits(physical):
        fix = "More partitions cannot help, so add a copy with that key."
        fact = f"Queries that cross the partitions of `{name}` need {roughly(demand.visits)} {unit} a second"
        beside = f" beside the {roughly(demand.hottest)} of one key" if demand.visits < physical.gives else ""
        limit = Limit("cross-partition load", "load", physical.gives, fix)
        yield breach_of(limit, name, f"{fact} from each{beside}, and one gives {physical.gives:,.0f}")
    elif demand.prefix + demand.visits > physical.gives >= traffic.hottest["load"]:
        fix = "Only its data can split it, so begin the key with a path that has more values."
        fact = f"One value of the first level of `{name}` puts {roughly(demand.prefix)} {unit} a second"
        limit = Limit("first level's load", "load", physical.gives, fix)
        yield breach_of(limit, name, f"{fact} on a physical partition, which gives {physical.gives:,.0f}")
    if max(traffic.hottest["load"], demand.prefix) > physical.gives:
        return  # One key is too busy by itself, so no spread of the keys would help.
    even = max(demand.shared + partitions * demand.visits, physical.least_throughput(table.billed_bytes))
    needed = demand.throughput(partitions)
    if needed >= _HOT * even:
        busiest = max(demand.hottest, demand.prefix)
        fact = (
            f"The busiest partition of `{name}` needs {roughly(busiest)} {unit} a second. "
            f"Throughput is divided evenly among {partitions:,} physical partitions, so the whole needs "
            f"{roughly(needed)}, {times(needed / even)} what an even load would"
        )
        limit = Limit("uneven throughput", "load", even, "Choose a key that spreads the load.", hard=False)
        yield breach_of(limit, name, fact)
    elif partitions > 1 and 1 < demand.keys < _FEW_KEYS * partitions and not demand.hierarchical:
        message = (
            f"`{name}` has only {roughly(demand.keys)} keys for {partitions:,} physical partitions. The RU/s "
            "to set take them to hash evenly, and fall short if they do not. Choose a key with more values."
        )
        yield Breach(when="advice", limit="few keys", subject=name, message=message)
