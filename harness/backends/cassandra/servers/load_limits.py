"""Loads that more nodes cannot share: a hot partition, a few busy ones, and queries with no partition key."""

from collections.abc import Iterator, Mapping

from harness.backends.cassandra.servers.nodes import MOST_NODES, ClusterLoad
from harness.forecast.demand import Demand
from harness.forecast.model import Breach
from harness.wording import brief, counted, listed, percent, times

_NEAR = 3  # times the load, within which a verdict tells of a rate that no cluster serves
_NOTABLE = 1.15  # times the work
_FEW_KEYS = 3  # for each node


def hot_partitions(load: ClusterLoad, hottest: Mapping[tuple[str, ...], float]) -> Iterator[Breach]:
    """`hottest` has the cores of the busiest key, for the tables that share one."""
    node, budget = load.node, load.budget * load.node.replication
    replicas = f"its {counted(node.replication, 'replica')} of {brief(node.vcpus)} vCPUs can spare"
    for tables, cores in hottest.items():
        if cores > budget / 2:
            yield Breach(
                when="now" if cores >= budget else "advice",
                kind="hot_partition",
                limit="partition load",
                subject=tables[0],
                message=f"The busiest partition of {listed(f'`{name}`' for name in tables)} keeps "
                f"{brief(cores)} cores busy, and {replicas} {brief(budget)}. More nodes cannot "
                "help, so spread "
                "it over more partitions, such as shards, or set larger nodes (`cassandra.vcpus`).",
            )


def few_partitions(load: ClusterLoad, nodes: int, demands: Mapping[str, Demand]) -> Iterator[Breach]:
    for name, demand in demands.items() if nodes > load.node.replication else ():
        is_most = demand.shared > load.cores(nodes) / 2
        if is_most and 1 < demand.keys * load.node.replication < _FEW_KEYS * nodes:
            yield Breach(
                when="advice",
                is_risk=True,
                limit="few partitions",
                subject=name,
                message=f"The load of `{name}` goes to only "
                f"{counted(round(demand.keys), 'partition')}. They are "
                f"taken to lie evenly on {nodes:,} nodes, but some will share one. Give it more.",
            )


def keyless_queries(load: ClusterLoad, demands: Mapping[str, Demand], growth: float) -> Iterator[Breach]:
    """`growth` is that of the data, by the horizon."""
    name, nodes = max(demands, key=lambda each: demands[each].visits), load.fewest_nodes()
    if not load.each_range or load.hottest >= load.budget * load.node.replication:
        return
    sent = f"Queries of `{name}` that have no partition key are sent to every node"
    breach = Breach(when="now", limit="load with no partition key", subject=name, message="")
    if not nodes:
        on_each = load.each_range * load.ranges(MOST_NODES) / MOST_NODES
        breach.message = (
            f"{sent}, so more nodes cannot share them. Beyond "
            f"{counted(load.node.replication, 'node')} they keep "
            f"up to {brief(on_each)} cores of each busy, and a node can spare {brief(load.budget)}."
        )
    elif not load.times(1, growth).fewest_nodes():
        breach.when, breach.before_horizon = "later", True
        breach.message = (
            f"{sent}. Before the horizon the data outgrows {nodes:,} nodes, and no more can serve them."
        )
    elif not load.times(_NEAR, 1).fewest_nodes():
        most = next(
            each / 100 for each in range(101, 100 * _NEAR + 1) if not load.times(each / 100, 1).fewest_nodes()
        )
        breach.when, breach.is_risk = "advice", True
        breach.message = f"{sent}, so at {percent(most - 1)} more load no number of nodes serves it."
    elif load.cores(nodes + 1) > _NOTABLE * load.cores(nodes):
        breach.when, breach.is_risk = "advice", True
        more = times(load.cores(nodes + 1) / load.cores(nodes))
        breach.message = f"{sent}, so with one node more the whole takes {more} the CPU."
    else:
        return
    breach.message += " Add a table with that key."
    yield breach


def too_many_nodes(load: ClusterLoad) -> Breach:
    message = (
        f"It needs over {MOST_NODES:,} nodes of {brief(load.node.vcpus)} vCPUs. Check the rates and sizes."
    )
    return Breach(when="now", limit="nodes", subject="", message=message)
