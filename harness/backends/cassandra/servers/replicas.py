"""Refuses a consistency level that the replicas cannot meet, before anything is started or created."""

from harness.backends.cassandra.servers.prices import ClusterPrices
from harness.backends.cassandra.settings import CassandraSettings
from harness.backends.cluster import RUN_REPLICATION
from harness.errors import BadInput
from harness.forecast.prices import Prices
from harness.study.consistency import replicas_needed
from harness.study.model import Study
from harness.wording import counted


def require_replicas(
    study: Study, settings: CassandraSettings | None, nodes: int | None, prices: Prices
) -> None:
    """`settings` is None for local nodes, and `nodes` is None while their number is not known."""
    in_production = prices.of(ClusterPrices).replication * prices.regions
    places = [(in_production, "production has", "raise `cassandra.replication` in the deployment")]
    stated = settings.replication if settings else None
    if stated:
        copies = sum(stated.values()) if isinstance(stated, dict) else stated
        places.append((copies, "the target's URL gives", "raise its `replication`"))
    elif nodes and not (settings and settings.keyspace):
        fix = "use a cluster with more nodes" if settings else "raise --nodes"
        places.append((min(nodes, RUN_REPLICATION), f"a run on {counted(nodes, 'node')} has", fix))
    faults = [
        f"{pattern.place}: the pattern `{pattern.name}` has `consistency: {pattern.consistency}`, "
        f"which needs {needed} replicas, and {place} {replicas}. Choose a lower level, or {fix}."
        for pattern in study.patterns.values()
        for replicas, place, fix in places
        if (needed := replicas_needed(pattern.consistency, replicas)) > replicas
    ]
    if faults:
        raise BadInput("\n".join(faults))
