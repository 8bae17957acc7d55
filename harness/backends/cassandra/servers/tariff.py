"""What a layout's nodes cost, and the range of their number."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

from harness.backends.cassandra.servers import load_limits
from harness.backends.cassandra.servers.nodes import MOST_NODES, ClusterLoad
from harness.backends.cassandra.servers.prices import ClusterPrices
from harness.forecast.cost_model import Offer
from harness.forecast.demand import Demand
from harness.forecast.model import ClusterSize, DiskUse, TableLoad, TableSize
from harness.forecast.prices import Prices, ServicePrices
from harness.wording import brief, counted, money, percent

# What the work and the data may be on other cores and with real values, as multiples of the forecast.
_CPU_RANGE = (0.6, 1.6)
_DISK_RANGE = {True: (0.8, 1.3), False: (0.5, 1.5)}  # by whether a run has measured its compression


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
        disks = {name: table.disk for name, table in tables.items() if table.disk}
        hottest = _hottest_keys(demands, disks)
        load = ClusterLoad(
            node,
            spread=sum(demand.shared for demand in demands.values()) - max(hottest.values()),
            hottest=max(hottest.values()),
            each_range=sum(demand.visits for demand in demands.values()),
            disk_bytes=node.replication * sum(disk.bytes / disk.most_fill for disk in disks.values()),
        )
        disk_bytes = sum(disk.bytes for disk in disks.values())
        growth = sum(disk.bytes * disk.growth for disk in disks.values()) / (disk_bytes or 1)
        breaches = [
            *load_limits.hot_partitions(load, hottest),
            *load_limits.keyless_queries(load, demands, growth),
        ]
        price = money(node.node_price, prices.currency_of(ClusterPrices))
        formula = (
            f"Nodes of {brief(node.vcpus)} vCPUs and {node.disk} of disk at "
            f"{price} a month, with {counted(node.replication, 'replica')}, at most "
            f"{percent(node.cpu_use)} of the CPU in use, and disks that keep up with the reads"
        )
        nodes = load.fewest_nodes()
        if not nodes:
            if not any(breach.disqualifies for breach in breaches):
                breaches.append(load_limits.too_many_nodes(load))
            # Its figures are then those of as many nodes as it would need if its load were even.
            even = replace(load, spread=load.cores(node.replication), hottest=0, each_range=0)
            if_even = max(even.fewest_nodes() or MOST_NODES, node.replication + 1)
            note = "No number of these nodes serves it."
            unserved = Offer("nodes", None, formula, note, breaches=tuple(breaches))
            spreads = partial(load.spreads, if_even)
            return [unserved._replace(physical_partitions=load.ranges(if_even), spreads=spreads)]

        set_by, needed = load.binding(nodes)
        largest = max(disks.values(), key=lambda disk: disk.bytes)
        low, high = map(load.times, _CPU_RANGE, _DISK_RANGE[largest.measured])
        size = ClusterSize(
            nodes=nodes,
            fewest=min(low.fewest_nodes() or nodes, nodes),
            most=high.fewest_nodes(),
            needed=needed,
            set_by=set_by,
            cores=load.cores(nodes),
            disk_bytes=node.replication * disk_bytes,
        )
        return [
            Offer(
                "nodes",
                nodes * node.node_price * prices.regions,
                formula,
                at_minimum=set_by == "replicas",
                cluster=size,
                physical_partitions=load.ranges(nodes),
                breaches=(*breaches, *load_limits.few_partitions(load, nodes, demands)),
                spreads=partial(load.spreads, nodes),
            )
        ]


def _hottest_keys(demands: dict[str, Demand], disks: dict[str, DiskUse]) -> dict[tuple[str, ...], float]:
    """The cores of the busiest key, for each set of tables with one partition key, the busiest first."""
    sharing = defaultdict(list)
    for name in sorted(demands, key=lambda name: -demands[name].hottest):
        sharing[disks[name].key].append(name)
    return {tuple(names): sum(demands[name].hottest for name in names) for names in sharing.values()}
