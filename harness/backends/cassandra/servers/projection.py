"""A layout's forecast on a cluster: each pattern's CPU time, each table's bytes on disk, and the nodes.

>>> from harness.forecast.projection import forecast_of
>>> layout = planned(customers, "referenced", cassandra)
>>> sizings = Sizings(layout, cassandra.cost_model(layout))
>>> on_nodes = cluster_forecast(sizings, forecast_of(sizings, Prices()), Prices(), run_nodes=3)
>>> on_nodes.deployment.nodes, on_nodes.deployment.cluster.set_by
(3, 'replicas')
"""

from collections.abc import Iterator, Mapping

from harness.backends.cassandra.access import indexed
from harness.backends.cassandra.servers.ageing import aged
from harness.backends.cassandra.servers.cpu import TERM_RANGES, ClusterCostModel, ClusterState
from harness.backends.cassandra.servers.prices import ClusterPrices
from harness.backends.cassandra.servers.ring import token_ranges
from harness.backends.cassandra.servers.sstables import COMPRESSED, MOST_FILL, OnDisk, compaction_of, settled
from harness.backends.cluster import RUN_REPLICATION
from harness.estimate.churn import Churn
from harness.estimate.estimator import RUN, TODAY
from harness.forecast.model import Breach, DiskUse, Forecast, TableSize
from harness.forecast.operations import StepLoad, step_loads
from harness.forecast.patterns import pattern_forecasts
from harness.forecast.prices import HOURS, Prices
from harness.forecast.projection import priced
from harness.forecast.sizing import Sizing, Sizings
from harness.forecast.tombstone_limits import churns_of, mean_crossings
from harness.plan.steps import InsertStep, LayoutPlan
from harness.study.layouts import Collection
from harness.units import DAY_S
from harness.wording import listed

_PARTITION_BYTES = 16  # in the partition index and the Bloom filter, beside the key
_INDEXED_BYTES = 30  # for each row, in a storage-attached index
_TOMBSTONE_BYTES = 16
_MONTH_S = HOURS * 3600


def cluster_forecast(sizings: Sizings, metered: Forecast, prices: Prices, run_nodes: int) -> Forecast:
    """`metered` is the layout's forecast in units, whose sizes and limits hold here too."""
    plan, today, run = sizings.layout, sizings.at(TODAY), sizings.at(RUN)
    of_today = churns_of(sizings, prices.horizon_days)
    churns = {collection: of_today.of(collection) for collection in plan.collections.values()}
    in_run = ClusterState(
        min(run_nodes, RUN_REPLICATION), {}, mean_crossings(plan, run, aged(sizings, churns))
    )
    run_steps = _steps(plan, run, in_run)
    in_production = ClusterState(
        prices.of(ClusterPrices).replication,
        _on_disk(plan, today, metered.tables),
        mean_crossings(plan, today, churns),
    )
    run_ranges = dict.fromkeys(plan.tables, token_ranges(run_nodes, in_run.replication, tokens=1))
    patterns = pattern_forecasts(plan.study, run_steps, _steps(plan, today, in_production), run_ranges, {})
    for name, pattern in patterns.items():
        pattern.tombstones = metered.patterns[name].tombstones

    tables = {
        name: table.model_copy(
            update={"disk": _disk(plan.tables[name], sizings, churns), "hottest_charge_per_s": None}
        )
        for name, table in metered.tables.items()
    }
    breaches = [*(each for each in metered.breaches if not each.only_on), *_views(plan)]
    sized = metered.model_copy(
        update={
            "unit": ClusterCostModel.unit,
            "tables": tables,
            "breaches": breaches,
            "term_ranges": TERM_RANGES,
        }
    )
    return priced(sized, patterns, ClusterCostModel.tariff, prices)


def _steps(plan: LayoutPlan, sizing: Sizing, state: ClusterState) -> dict[str, list[StepLoad]]:
    costed = sizing.costed_by(ClusterCostModel(plan, state))
    return {name: step_loads(each, plan, costed) for name, each in plan.plans.items()}


def _on_disk(plan: LayoutPlan, today: Sizing, tables: Mapping[str, TableSize]) -> dict[str, OnDisk]:
    """A partition comes to lie in several SSTables if it is written to after it was made."""
    found = {}
    for name, table in tables.items():
        host = plan.collections[name]
        written = {each.base or each.name for each in plan.tables[name]}
        later_per_s = 0.0
        for each in plan.plans.values():
            writes = [write for write in each.writes if write.collection.name in written]
            if writes and not (isinstance(writes[0], InsertStep) and _makes_partition(host, writes[0])):
                later_per_s += each.pattern.rate
        later_writes = later_per_s * _MONTH_S / table.partitions
        found[name] = settled(host, table.storage_bytes, table.partitions, later_writes)
    return found


def _makes_partition(host: Collection, insert: InsertStep) -> bool:
    """Whether the partition key has the identity, or a unique field, of a record that is new too."""
    new = {step.entity for rows in insert.rows for step in rows.chain if step.new}
    key = {part.path.origin for part in host.partition if part.path and not part.compute}
    fields = {(entity, field.name) for entity, field in key}
    return any(
        all((entity, name) in fields or "." in name for name in unique)
        for entity in new
        for unique in entity.unique
    )


def _disk(table: list[Collection], sizings: Sizings, churns: Mapping[Collection, list[Churn]]) -> DiskUse:
    host = table[0]
    live = _live_bytes(table, sizings.at(TODAY))
    dead = _TOMBSTONE_BYTES * sum(churn.kept for each in table for churn in churns[each])
    if host.ttl_s and host.options.window_s:
        # Nothing rewrites an old window, so its rows stay whole until the grace period has passed too.
        assert sizings.cost_model.tombstones
        grace_s = host.options.gc_grace_s
        grace_s = round(sizings.cost_model.tombstones.grace_days * DAY_S) if grace_s is None else grace_s
        dead = live * (grace_s + host.options.window_s) / host.ttl_s
    return DiskUse(
        bytes=live + dead,
        run_bytes=_live_bytes(table, sizings.at(RUN)),
        most_fill=MOST_FILL[compaction_of(host)],
    )


def _live_bytes(table: list[Collection], sizing: Sizing) -> float:
    size = sizing.table(*table)
    compressed = size.storage_bytes * COMPRESSED[table[0].options.compression or "lz4"]
    key = sizing.rows(table[0]).weight("key").mean
    indexes = sum(sizing.row_count(each) * len(indexed(each)) for each in table) * _INDEXED_BYTES
    return compressed + size.partitions * (key + _PARTITION_BYTES) + indexes


def _views(plan: LayoutPlan) -> Iterator[Breach]:
    views = [f"`{name}`" for name, collection in plan.collections.items() if collection.base]
    if views:
        what = (
            f"{listed(views)} are materialized views" if views[1:] else f"{views[0]} is a materialized view"
        )
        yield Breach(
            when="advice",
            kind="materialized_view",
            limit="materialized views",
            subject=plan.layout.name,
            message=f"{what}. Views are experimental and off by default. One can drift from its table for "
            "good, as when a node is lost, and repair does not mend that.",
        )
