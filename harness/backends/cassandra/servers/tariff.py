"""The fewest nodes that hold a layout's data and serve its peak, and what they cost.

a node's cores = the hottest partition / replicas + (the other load + every range that is asked) / nodes
a node's disk  = the tables x replicas / nodes, of which compaction needs a share free
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil

from harness.backends.cassandra.servers.prices import ClusterPrices
from harness.backends.cassandra.servers.ring import token_ranges
from harness.forecast.cost_model import Offer
from harness.forecast.demand import Demand
from harness.forecast.model import Breach, ClusterSize, SetBy, TableLoad, TableSize
from harness.forecast.prices import Prices, ServicePrices
from harness.wording import brief, counted, percent

# What the work and the data may be on other cores and with real values, as multiples of the forecast.
_CPU_RANGE = (0.6, 1.6)
_DISK_RANGE = {True: (0.8, 1.3), False: (0.5, 1.5)}  # by whether a run has measured its compression
_MOST_NODES = 100_000
_SMALL_CLUSTERS = 64


@dataclass(frozen=True)
class ClusterLoad:
    """What one region's nodes must do at the peak, in cores, and what they must hold."""

    node: ClusterPrices
    spread: float  # over all nodes
    hottest: float  # on the replicas of one partition
    each_range: float  # for each token range that queries with no partition key are split into
    disk_bytes: float  # of all replicas, with the room that compaction needs

    @property
    def budget(self) -> float:
        return self.node.vcpus * self.node.cpu_use

    def ranges(self, nodes: int) -> int:
        return token_ranges(nodes, self.node.replication, self.node.tokens)

    def cores(self, nodes: int) -> float:
        return self.spread + self.hottest + self.each_range * self.ranges(nodes)

    def busiest_node(self, nodes: int) -> float:
        return self.hottest / self.node.replication + (self.cores(nodes) - self.hottest) / nodes

    def times(self, cpu: float, disk: float) -> "ClusterLoad":
        return ClusterLoad(
            self.node, self.spread * cpu, self.hottest * cpu, self.each_range * cpu, self.disk_bytes * disk
        )

    def fewest_nodes(self) -> int | None:
        def serves(nodes: int) -> bool:
            return self.busiest_node(nodes) <= self.budget

        least = max(self.node.replication, ceil(self.disk_bytes / self.node.disk_bytes))
        # The first few nodes beyond the replicas can add more ranges than they serve. Later ones only help.
        small, large = range(least, least + _SMALL_CLUSTERS), range(least + _SMALL_CLUSTERS, _MOST_NODES)
        found = next(filter(serves, small), None)
        return found or next(iter(large[bisect_left(large, True, key=serves) :]), None)


class ClusterTariff:
    service = "a cluster of your own"
    price_list: type[ServicePrices] = ClusterPrices

    def offers(
        self, tables: dict[str, TableSize], loads: dict[str, TableLoad], prices: Prices
    ) -> list[Offer]:
        node = prices.of(ClusterPrices)
        demands = {
            name: Demand.of(loads[name], table, prices.regions).times(prices.busiest / 1000)
            for name, table in tables.items()
        }
        disks = [table.disk for table in tables.values() if table.disk]
        # The hottest partitions of different tables have replicas of their own.
        hottest = max(demand.hottest for demand in demands.values())
        load = ClusterLoad(
            node,
            spread=sum(demand.shared for demand in demands.values()) - hottest,
            hottest=hottest,
            each_range=sum(demand.visits for demand in demands.values()),
            disk_bytes=node.replication * sum(disk.bytes / disk.most_fill for disk in disks),
        )
        formula = (
            f"Nodes of {brief(node.vcpus)} vCPUs and {node.disk} at {brief(node.node_month)} a month, "
            f"with {counted(node.replication, 'replica')} and at most {percent(node.cpu_use)} of the CPU "
            "in use"
        )
        nodes, breaches = load.fewest_nodes(), tuple(_breaches(load, demands))
        if not nodes:
            # Its figures are then those of as many nodes as it would need if its load were even.
            even = replace(load, spread=load.spread + hottest + load.each_range, hottest=0, each_range=0)
            ranges = load.ranges(max(even.fewest_nodes() or _MOST_NODES, node.replication + 1))
            note = "No number of these nodes serves it."
            return [Offer("nodes", None, formula, note, breaches=breaches, physical_partitions=ranges)]

        set_by, needed = _binding(load, nodes)
        low, high = map(load.times, _CPU_RANGE, _DISK_RANGE[max(disks, key=lambda disk: disk.bytes).measured])
        size = ClusterSize(
            nodes=nodes,
            fewest=min(low.fewest_nodes() or nodes, nodes),
            most=high.fewest_nodes(),
            needed=needed,
            set_by=set_by,
            cores=load.cores(nodes),
            disk_bytes=node.replication * sum(disk.bytes for disk in disks),
        )
        return [
            Offer(
                "nodes",
                nodes * node.node_month * prices.regions,
                formula,
                at_minimum=set_by == "replicas",
                cluster=size,
                physical_partitions=load.ranges(nodes),
                breaches=breaches,
            )
        ]


def _binding(load: ClusterLoad, nodes: int) -> tuple[SetBy, float]:
    """What sets the number of nodes, and that number before it is rounded up."""
    replicas = load.node.replication
    for_disk = load.disk_bytes / load.node.disk_bytes
    if nodes == replicas:
        return "replicas", replicas
    if nodes == ceil(for_disk) and load.busiest_node(nodes - 1) <= load.budget:
        return "disk", for_disk
    # Between the last number that is too few and the first that serves.
    over, under = load.busiest_node(nodes - 1), load.busiest_node(nodes)
    for_cpu = nodes - 1 + max(over - load.budget, 0) / ((over - under) or 1)
    shares: dict[SetBy, float] = {
        "CPU": load.spread / nodes,
        "the hottest partition": load.hottest / replicas,
        "queries with no partition key": load.each_range * load.ranges(nodes) / nodes,
    }
    return ("disk", for_disk) if for_disk > for_cpu else (max(shares, key=shares.__getitem__), for_cpu)


def _breaches(load: ClusterLoad, demands: dict[str, Demand]) -> Iterator[Breach]:
    node, is_served = load.node, load.fewest_nodes() is not None
    budget = load.budget * node.replication
    replicas = f"its {counted(node.replication, 'replica')} of {brief(node.vcpus)} vCPUs can spare"
    too_hot = not is_served and (load.hottest >= budget or not load.each_range)
    for name, demand in demands.items():
        disqualifies = too_hot and demand.hottest >= min(budget, load.hottest)
        if disqualifies or demand.hottest > budget / 2:
            fact = f"The busiest partition of `{name}` keeps {brief(demand.hottest)} cores busy"
            yield Breach(
                when="now" if disqualifies else "advice",
                kind="hot_partition",
                limit="partition load",
                subject=name,
                message=f"{fact}, and {replicas} {brief(budget)}. More nodes cannot help, so spread it "
                "over more partitions, such as shards, or set larger nodes (`cassandra.vcpus`).",
            )
    if not (is_served or too_hot):
        name = max(demands, key=lambda each: demands[each].visits)
        on_each = load.each_range * load.ranges(_MOST_NODES) / _MOST_NODES
        yield Breach(
            when="now",
            limit="load with no partition key",
            subject=name,
            message=f"Queries of `{name}` that have no partition key are sent to every node, so more nodes "
            f"cannot share them. Beyond {counted(node.replication, 'node')} they keep up to {brief(on_each)} "
            f"cores of each busy, and a node can spare {brief(load.budget)}. Add a table with that key.",
        )
