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
from harness.backends.cassandra.servers.disk import ROOM, churns_on_disk, disk_use, table_use
from harness.backends.cassandra.servers.prices import ClusterPrices
from harness.backends.cassandra.servers.ring import token_ranges
from harness.backends.cassandra.servers.sstables import settled
from harness.backends.cluster import RUN_REPLICATION
from harness.estimate.estimator import RUN, TODAY
from harness.forecast.model import COMPRESSION, Forecast
from harness.forecast.operations import StepLoad, step_loads
from harness.forecast.patterns import pattern_forecasts
from harness.forecast.prices import Prices
from harness.forecast.projection import priced
from harness.forecast.sizing import Sizing, Sizings
from harness.forecast.tombstone_limits import mean_crossings
from harness.plan.steps import LayoutPlan

_HANDWRITTEN = "hand-written requests on tables of production's size"
_RANGES = TERM_RANGES | {ROOM: (0.85, 1.15), COMPRESSION: (0.8, 1.3), _HANDWRITTEN: (1.0, 2.0)}


def cluster_forecast(sizings: Sizings, metered: Forecast, prices: Prices, run_nodes: int) -> Forecast:
    """`metered` is the layout's forecast in units, whose sizes and limits hold here too."""
    plan, today, run, horizon_days = sizings.layout, sizings.at(TODAY), sizings.at(RUN), prices.horizon_days
    churns = churns_on_disk(sizings, horizon_days)
    in_run = ClusterState(
        min(run_nodes, RUN_REPLICATION), tombstones=mean_crossings(plan, run, aged(sizings, churns))
    )
    in_production = ClusterState(
        prices.of(ClusterPrices).replication,
        prices.regions,
        {
            name: settled(table[0], table_use(table, sizings, horizon_days))
            for name, table in plan.tables.items()
        },
        mean_crossings(plan, today, churns),
    )
    steps = _steps(plan, today, in_production)
    run_ranges = dict.fromkeys(plan.tables, token_ranges(run_nodes, in_run.replication, tokens=1))
    patterns = pattern_forecasts(plan.study, _steps(plan, run, in_run), steps, run_ranges, {})
    for name, pattern in patterns.items():
        pattern.tombstones = metered.patterns[name].tombstones
        if name not in steps:
            pattern.from_run = _plain_ms(in_production, pattern.writes) / _plain_ms(in_run, pattern.writes)
            pattern.terms = {_HANDWRITTEN: 1}

    tables = {}
    for name, table in metered.tables.items():
        disk = disk_use(plan.tables[name], sizings, churns, horizon_days)
        tables[name] = table.model_copy(update={"disk": disk, "hottest_charge_per_s": None})
    breaches = [*(each for each in metered.breaches if not each.only_on), *advice(sizings, steps, prices)]
    sized = metered.model_copy(
        update={"unit": ClusterCostModel.unit, "tables": tables, "breaches": breaches, "term_ranges": _RANGES}
    )
    return priced(sized, patterns, ClusterCostModel.tariff, prices)


def _steps(plan: LayoutPlan, sizing: Sizing, state: ClusterState) -> dict[str, list[StepLoad]]:
    costed = sizing.costed_by(ClusterCostModel(plan, state))
    return {name: step_loads(each, plan, costed) for name, each in plan.plans.items()}


def _plain_ms(state: ClusterState, writes: bool) -> float:
    return cpu_ms(plain_write(state.replication) if writes else plain_read(state.replication // 2 + 1))
