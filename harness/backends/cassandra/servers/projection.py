"""A layout's forecast on a cluster: each pattern's CPU time, each table's bytes on disk, and the nodes.

>>> from harness.forecast.projection import forecast_of
>>> layout = planned(customers, "referenced", cassandra)
>>> sizings = Sizings(layout, cassandra.cost_model(layout))
>>> on_nodes = cluster_forecast(sizings, forecast_of(sizings, Prices()), Prices(), run_nodes=3)
>>> on_nodes.deployment.nodes, on_nodes.deployment.cluster.set_by
(3, 'replicas')
"""

from harness.backends.cassandra.servers.advice import advice
from harness.backends.cassandra.servers.ageing import aged
from harness.backends.cassandra.servers.constants import cpu_ms, plain_read, plain_write
from harness.backends.cassandra.servers.cpu import TERM_RANGES, ClusterCostModel, ClusterState
from harness.backends.cassandra.servers.disk import ROOM, churns_on_disk, disk_use, placement, table_use
from harness.backends.cassandra.servers.prices import ClusterPrices
from harness.backends.cassandra.servers.ring import token_ranges
from harness.backends.cassandra.servers.sstables import settled
from harness.backends.cluster import RUN_REPLICATION
from harness.estimate.estimator import RUN, TODAY
from harness.forecast.layout_loads import layout_loads, on_busiest_keys
from harness.forecast.model import COMPRESSION, DiskUse, Forecast
from harness.forecast.patterns import Steps, pattern_forecasts
from harness.forecast.prices import Prices
from harness.forecast.projection import priced
from harness.forecast.sizing import Sizing, Sizings
from harness.forecast.tombstone_limits import mean_crossings
from harness.plan.steps import LayoutPlan

_HANDWRITTEN = "hand-written requests on tables of production's size"
_RANGES = TERM_RANGES | {ROOM: (0.85, 1.15), COMPRESSION: (0.8, 1.3), _HANDWRITTEN: (1.0, 2.0)}


def cluster_forecast(sizings: Sizings, metered: Forecast, prices: Prices, run_nodes: int) -> Forecast:
    """`metered` is the layout's forecast in units, whose sizes and limits hold here too."""
    plan, horizon_days = sizings.layout, prices.horizon_days
    in_run, run_steps = sizings.at(RUN).once(_in_run, run_nodes, horizon_days)
    replication = prices.of(ClusterPrices).replication
    in_production, steps = sizings.once(_in_production, replication, prices.regions, horizon_days)
    run_ranges = dict.fromkeys(plan.tables, token_ranges(run_nodes, in_run.replication, tokens=1))
    patterns = pattern_forecasts(plan.study, run_steps, steps, run_ranges, {})
    for name, pattern in patterns.items():
        pattern.tombstones = metered.patterns[name].tombstones
        if name not in steps:
            pattern.from_run = _plain_ms(in_production, pattern.writes) / _plain_ms(in_run, pattern.writes)
            pattern.terms = {_HANDWRITTEN: 1}

    tables = {}
    for name, table in metered.tables.items():
        disk = sizings.once(_disk_use, name, horizon_days)
        tables[name] = table.model_copy(update={"disk": disk, "hottest_charge_per_s": None})
    breaches = [*(each for each in metered.breaches if not each.only_on), *advice(sizings, steps, prices)]
    sized = metered.model_copy(
        update={"unit": ClusterCostModel.unit, "tables": tables, "breaches": breaches, "term_ranges": _RANGES}
    )
    return priced(sized, patterns, ClusterCostModel.tariff, prices)


def _in_run(run: Sizing, nodes: int, horizon_days: float) -> tuple[ClusterState, Steps]:
    sizings = run.sizings
    churns = aged(sizings, sizings.once(churns_on_disk, horizon_days))
    state = ClusterState(min(nodes, RUN_REPLICATION), tombstones=mean_crossings(sizings.layout, run, churns))
    return state, _steps(sizings.layout, run, state)


def _in_production(
    sizings: Sizings, replication: int, regions: int, horizon_days: float
) -> tuple[ClusterState, Steps]:
    plan, today = sizings.layout, sizings.at(TODAY)
    on_disk = {
        name: settled(table[0], table_use(table, sizings, horizon_days))
        for name, table in plan.tables.items()
    }
    tombstones = mean_crossings(plan, today, sizings.once(churns_on_disk, horizon_days))
    state = ClusterState(replication, regions, on_disk, tombstones)
    steps = _steps(plan, today, state)
    return state, on_busiest_keys(plan, steps, regions, lambda table: placement(plan.tables[table][0]))


def _disk_use(sizings: Sizings, table: str, horizon_days: float) -> DiskUse:
    churns = sizings.once(churns_on_disk, horizon_days)
    return disk_use(sizings.layout.tables[table], sizings, churns, horizon_days)


def _steps(plan: LayoutPlan, sizing: Sizing, state: ClusterState) -> Steps:
    return layout_loads(plan, sizing.costed_by(ClusterCostModel(plan, state)))


def _plain_ms(state: ClusterState, writes: bool) -> float:
    return cpu_ms(plain_write(state.replication) if writes else plain_read(state.replication // 2 + 1))
