"""A layout's sizes, limits, charges and bill in production, worked out from its plan with no database.

>>> layout = planned(customers, "referenced", cosmos)
>>> result = forecast(layout, cosmos.cost_model(layout), Prices())
>>> round(result.patterns["get_customer"].charge, 1), result.money.cheapest
(4.9, 'manual')
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import TypedDict

from harness.estimate.contradictions import contradictions
from harness.estimate.estimator import RUN, TODAY
from harness.forecast.bills import monthly_bills
from harness.forecast.breaches import batch_breaches, gravest_first, mode_breaches
from harness.forecast.cost_model import CostModel, Limit, Tariff
from harness.forecast.feeds import unseen_deletes, with_feeds
from harness.forecast.model import (
    Breach,
    Cost,
    Deployment,
    Forecast,
    Money,
    PatternForecast,
    TableLoad,
    TableSize,
)
from harness.forecast.operations import StepLoad, step_loads
from harness.forecast.prices import Prices
from harness.forecast.size_limits import size_breaches
from harness.forecast.sizing import Sizings
from harness.forecast.table_loads import TableTraffic, load_breaches, physical_breaches
from harness.forecast.tombstone_limits import tombstone_breaches, worst_crossings
from harness.plan.steps import LayoutPlan
from harness.study.layouts import Collection
from harness.study.patterns import Pattern
from harness.target import TargetInfo


def forecast(plan: LayoutPlan, cost_model: CostModel, prices: Prices) -> Forecast:
    sizings, limits = Sizings(plan, cost_model), cost_model.limits(prices)
    run, production = sizings.at(RUN), sizings.at(TODAY)
    planned = {name: step_loads(each, plan, production) for name, each in plan.plans.items()}
    tables = {name: production.table(*table) for name, table in plan.tables.items()}
    planned = with_feeds(plan, planned, production, tables)

    breaches = list(size_breaches(sizings, limits, prices.horizon_days))
    breaches += unseen_deletes(plan, tables)
    for name, its_steps in planned.items():
        breaches += batch_breaches(limits, name, its_steps)
    for name, table in tables.items():
        traffic = TableTraffic.of(name, plan, planned, prices, table.load_keys)
        breaches += _put_load_on(plan.collections[name], table, traffic, cost_model, limits)

    partitions = {name: table.physical_partitions or 1 for name, table in tables.items()}
    patterns = {
        name: _pattern(
            pattern, step_loads(plan.plans[name], plan, run), planned[name], partitions, cost_model
        )
        if name in planned
        else PatternForecast(
            rate=pattern.rate, writes=pattern.kind != "read", run=None, production=None, charge=None
        )
        for name, pattern in plan.study.patterns.items()
    }
    for name, crossing in worst_crossings(sizings, prices.horizon_days).items():
        patterns[name].tombstones = crossing.tombstones
        breaches += tombstone_breaches(limits, name, crossing)
    totals = _totals(cost_model.tariff, tables, patterns, prices, cost_model.unknown)
    if prices.mode and not totals["unknown"]:
        breaches += mode_breaches(totals["money"], prices.mode)
    return Forecast(
        database=cost_model.database,
        unit=cost_model.unit,
        collections={name: production.collection(each) for name, each in plan.collections.items()},
        tables=tables,
        breaches=gravest_first(breaches),
        contradictions=list(dict.fromkeys(contradictions(sizings.estimator, plan.collections.values()))),
        storage_bytes=sum(table.storage_bytes for table in tables.values()),
        term_ranges=cost_model.term_ranges,
        **totals,
    )


def with_measured(
    modelled: Forecast, charges: Mapping[str, float], target: TargetInfo, tariff: Tariff, prices: Prices
) -> Forecast:
    """Takes each pattern's charge from a run, scales it as the model grows, and prices it again."""
    own_units = target.unit == modelled.unit
    unknown = next((p for p in modelled.patterns.values() if p.production and p.charge is None), None)
    if target.charge == "unknown" or (unknown and own_units):
        return modelled
    patterns = {}
    for name, pattern in modelled.patterns.items():
        if name in charges:
            patterns[name] = _scaled(pattern, charges[name], target.charge == "measured", own_units)
        else:
            patterns[name] = (
                pattern if own_units else pattern.model_copy(update={"charge": None, "tables": {}})
            )
    unpriced = None if own_units else f"The target charges in {target.unit}, which these prices are not for."
    totals = _totals(tariff, modelled.tables, patterns, prices, None, unpriced)
    return modelled.model_copy(update={"unit": target.unit, **totals})


def _scaled(pattern: PatternForecast, measured: float, real: bool, own_units: bool) -> PatternForecast:
    run, production = pattern.run, pattern.production
    if not (run and run.charge and production and production.charge and pattern.charge):
        # With no model there is nothing to scale by, and nothing to say what the target's own model rests on.
        unbacked = {"unbacked": float(not real), "unbacked_by": [] if real else ["hand-written requests"]}
        return pattern.model_copy(update={"measured": measured, "charge": measured, **unbacked})
    charge = measured * production.charge / run.charge + (production.hidden if own_units else 0)
    # What a real service charged is backed, and only its growth rests on the model.
    still_unbacked = max(1 - measured / charge, 0) if real and charge else 1
    return _times(pattern, charge / pattern.charge).model_copy(
        update={
            "measured": measured,
            "unbacked": pattern.unbacked * still_unbacked,
            "unbacked_by": pattern.unbacked_by if still_unbacked else [],
            "terms": {
                term: share * still_unbacked for term, share in pattern.terms.items() if still_unbacked
            },
        }
    )


def with_terms(modelled: Forecast, factors: Mapping[str, float], tariff: Tariff, prices: Prices) -> Forecast:
    """As it would be if the true charge of each of these terms were that many times the model's."""
    patterns = {
        name: _times(
            pattern, 1 + sum(share * (factors.get(term, 1) - 1) for term, share in pattern.terms.items())
        )
        for name, pattern in modelled.patterns.items()
    }
    unpriced = None if modelled.money.monthly is not None else "It has no bill."
    return modelled.model_copy(
        update=_totals(tariff, modelled.tables, patterns, prices, modelled.unknown, unpriced)
    )


def _times(pattern: PatternForecast, factor: float) -> PatternForecast:
    tables = {name: load.times(factor) for name, load in pattern.tables.items()}
    return pattern.model_copy(update={"charge": pattern.charge and pattern.charge * factor, "tables": tables})


def _put_load_on(
    host: Collection,
    table: TableSize,
    traffic: TableTraffic,
    cost_model: CostModel,
    limits: tuple[Limit, ...],
) -> list[Breach]:
    """Fills in what follows from the table's traffic, and returns the limits that it breaks."""
    table.hottest_requests_per_s = traffic.hottest_requests
    if cost_model.unknown:  # Then only the limits that do not go by the charge can be judged.
        limits = tuple(limit for limit in limits if limit.of == "cores")
    else:
        table.hottest_charge_per_s = traffic.hottest["load"]
    breaches = list(load_breaches(limits, host.name, traffic, cost_model.unit))
    physical = cost_model.physical_partitions
    if physical:
        table.physical_partitions = traffic.physical_partitions(host, table.billed_bytes, physical)
        breaches += physical_breaches(host.name, table, traffic, physical, cost_model.unit)
    return breaches


def _pattern(
    pattern: Pattern,
    in_run: list[StepLoad],
    in_production: list[StepLoad],
    partitions: dict[str, int],
    cost_model: CostModel,
) -> PatternForecast:
    rate, writes = pattern.rate, pattern.kind != "read"
    run, production = _cost(in_run, {}), _cost(in_production, partitions)
    if cost_model.unknown:
        run, production = (Cost(requests=cost.requests, charge=None) for cost in (run, production))
        return PatternForecast(rate=rate, writes=writes, run=run, production=production, charge=None)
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
        for reason, share in step.work.unbacked.items():
            unbacked[reason] += part * share
    charge = sum(load.reads + load.writes for load in tables.values())
    return PatternForecast(
        rate=rate,
        writes=writes,
        run=run,
        production=production,
        charge=charge,
        unbacked=min(sum(unbacked.values()) / (charge or 1), 1),
        unbacked_by=[reason for reason, part in unbacked.items() if part > charge / 1000],
        terms={reason: part / charge for reason, part in unbacked.items() if part > charge / 1000},
        tables=tables,
    )


def _charge(step: StepLoad, partitions: dict[str, int]) -> float:
    further_partitions = partitions.get(step.table, 1) - 1 if step.crossings else 0
    return step.work.charge + step.work.visit * further_partitions


def _cost(its_steps: list[StepLoad], partitions: dict[str, int]) -> Cost:
    return Cost(
        requests=sum(s.work.requests + s.crossings * (partitions.get(s.table, 1) - 1) for s in its_steps),
        charge=sum(_charge(step, partitions) for step in its_steps),
        hidden=sum(step.work.hidden for step in its_steps),
    )


class _LayoutTotals(TypedDict):
    patterns: dict[str, PatternForecast]
    charge_per_s: float | None
    unbacked: float
    unknown: str | None
    money: Money
    deployment: Deployment


def _totals(
    tariff: Tariff,
    tables: dict[str, TableSize],
    patterns: dict[str, PatternForecast],
    prices: Prices,
    unknown: str | None,
    unpriced: str | None = None,
) -> _LayoutTotals:
    missing = [f"`{name}`" for name, each in patterns.items() if each.charge is None]
    if missing and not unknown:
        unknown = f"The charge of {', '.join(missing)} is unknown until a run measures it."
    loads = [(each.rate * (each.charge or 0), each.unbacked) for each in patterns.values()]
    charge_per_s = sum(load for load, _ in loads)
    money, deployment = monthly_bills(tariff, tables, patterns, prices, unknown or unpriced)
    return _LayoutTotals(
        patterns=patterns,
        charge_per_s=None if unknown else charge_per_s,
        unbacked=sum(load * share for load, share in loads) / (charge_per_s or 1),
        unknown=unknown,
        money=money,
        deployment=deployment,
    )
