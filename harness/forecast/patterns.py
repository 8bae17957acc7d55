"""One operation of each pattern: what its steps add up to, at the run's size and in production.

>>> from harness.estimate.estimator import TODAY
>>> from harness.forecast.operations import step_loads
>>> from harness.forecast.sizing import Sizings
>>> layout = planned(customers, "referenced", cosmos)
>>> sizing = Sizings(layout, cosmos.cost_model(layout)).at(TODAY)
>>> steps = {"get_customer": step_loads(layout.plans["get_customer"], layout, sizing)}
>>> pattern_forecasts(customers, steps, steps, {}, {})["get_customer"].requests
3.0
"""

from collections import defaultdict
from collections.abc import Mapping

from harness.forecast.model import Cost, PatternForecast, TableLoad, TableSize
from harness.forecast.operations import StepLoad
from harness.study.model import Study
from harness.study.patterns import Pattern

Steps = Mapping[str, list[StepLoad]]  # by pattern. A hand-written one has none
Partitions = Mapping[str, int]  # by table: the parts that a query with no partition key visits


def pattern_forecasts(
    study: Study,
    in_run: Steps,
    in_production: Steps,
    run_partitions: Partitions,
    partitions: Partitions,
    charged: bool = True,
) -> dict[str, PatternForecast]:
    found = {}
    for name, pattern in study.patterns.items():
        rate, writes = pattern.rate, pattern.kind != "read"
        if name not in in_production:
            found[name] = PatternForecast(rate=rate, writes=writes, run=None, production=None, charge=None)
            continue
        run, production = _cost(in_run[name], run_partitions), _cost(in_production[name], partitions)
        if charged:
            found[name] = _charged(pattern, run, production, in_production[name], partitions)
        else:
            run, production = (Cost(requests=cost.requests, charge=None) for cost in (run, production))
            found[name] = PatternForecast(
                rate=rate, writes=writes, run=run, production=production, charge=None
            )
    return found


def spanning(pattern: PatternForecast, tables: Mapping[str, TableSize], partitions: int) -> PatternForecast:
    """As it is once every table lies in that many parts."""
    if not (pattern.crossings and pattern.production and pattern.production.charge and pattern.charge):
        return pattern
    further = {name: partitions - (tables[name].physical_partitions or 1) for name in pattern.tables}
    loads = {
        name: load.plus(TableLoad(reads=load.visits * further[name])) for name, load in pattern.tables.items()
    }
    charge, modelled = sum(load.reads + load.writes for load in loads.values()), pattern.production
    growth = charge / pattern.charge
    production = Cost(
        requests=modelled.requests + sum(count * further[name] for name, count in pattern.crossings.items()),
        charge=modelled.billed * growth - modelled.hidden,
        hidden=modelled.hidden,
    )
    terms = {term: share / growth for term, share in pattern.terms.items()}
    return pattern.model_copy(
        update={"charge": charge, "tables": loads, "production": production, "terms": terms}
    )


def _charged(
    pattern: Pattern, run: Cost, production: Cost, in_production: list[StepLoad], partitions: Partitions
) -> PatternForecast:
    crossings: dict[str, float] = defaultdict(float)
    tables: dict[str, TableLoad] = {}
    unbacked: dict[str, float] = defaultdict(float)
    for step in in_production:
        part = _charge(step, partitions) + step.work.hidden
        if step.writes:
            load = TableLoad(writes=part, hottest_writes=step.concentrated, prefix_writes=step.prefix.charge)
        else:
            visits = step.work.visit if step.crossings else 0
            load = TableLoad(
                reads=part, hottest_reads=step.concentrated, prefix_reads=step.prefix.charge, visits=visits
            )
        tables[step.table] = tables.get(step.table, TableLoad()).plus(load)
        crossings[step.table] += step.crossings
        for reason, share in step.work.unbacked.items():
            unbacked[reason] += part * share
    charge = sum(load.reads + load.writes for load in tables.values())
    return PatternForecast(
        rate=pattern.rate,
        writes=pattern.kind != "read",
        run=run,
        production=production,
        charge=charge,
        unbacked=min(sum(unbacked.values()) / (charge or 1), 1),
        unbacked_by=[reason for reason, part in unbacked.items() if part > charge / 1000],
        terms={reason: part / charge for reason, part in unbacked.items() if part > charge / 1000},
        tables=tables,
        crossings={table: count for table, count in crossings.items() if count},
    )


def _charge(step: StepLoad, partitions: Partitions) -> float:
    further_partitions = partitions.get(step.table, 1) - 1 if step.crossings else 0
    return step.work.charge + step.work.visit * further_partitions


def _cost(its_steps: list[StepLoad], partitions: Partitions) -> Cost:
    return Cost(
        requests=sum(s.work.requests + s.crossings * (partitions.get(s.table, 1) - 1) for s in its_steps),
        charge=sum(_charge(step, partitions) for step in its_steps),
        hidden=sum(step.work.hidden for step in its_steps),
    )
