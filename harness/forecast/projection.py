"""A layout's sizes, limits, charges and bill in production, worked out from its plan with no database.

>>> layout = planned(customers, "referenced", cosmos)
>>> result = forecast(layout, cosmos.cost_model(layout), Prices())
>>> round(result.patterns["get_customer"].charge, 1), result.money.cheapest
(4.9, 'manual')
"""

from collections.abc import Mapping
from math import prod

from harness.estimate.contradictions import contradictions
from harness.estimate.estimator import RUN, TODAY
from harness.estimate.relation_doubts import relation_doubts
from harness.forecast.bills import monthly_bills
from harness.forecast.breaches import batch_breaches, gravest_first
from harness.forecast.cost_model import CostModel, Limit, Tariff
from harness.forecast.deviations import charge_deviations
from harness.forecast.expiry import expiry_charge_per_s
from harness.forecast.feeds import unseen_deletes, with_feeds
from harness.forecast.layout_loads import layout_loads, on_busiest_keys
from harness.forecast.model import COMPRESSION, Breach, Forecast, Money, PatternForecast, TableSize
from harness.forecast.operations import StepLoad
from harness.forecast.patterns import pattern_forecasts, spanning
from harness.forecast.prices import Prices
from harness.forecast.race_limits import race_breaches
from harness.forecast.run_data import appends, finds_nothing
from harness.forecast.size_limits import size_breaches
from harness.forecast.sizing import Sizing, Sizings
from harness.forecast.table_loads import TableTraffic, load_breaches, physical_breaches
from harness.forecast.tombstone_limits import tombstone_breaches, worst_crossings
from harness.plan.steps import LayoutPlan
from harness.study.layouts import Collection
from harness.target import TargetInfo
from harness.units import KB

_WEIGHABLE = 32 * KB  # of a table in a run. In a smaller one, the files' fixed parts count for too much.
_MOST_SIZE_ERROR = 0.1  # Beyond that a run's bytes show the luck of its draws, and not how they compress.
_NOT_PRICED = Money(
    service="", currency="", prices_as_of="", regions=1, bills=[], cheapest=None, monthly=None
)


def forecast(plan: LayoutPlan, cost_model: CostModel, prices: Prices) -> Forecast:
    return forecast_of(Sizings(plan, cost_model), prices)


def forecast_of(sizings: Sizings, prices: Prices) -> Forecast:
    plan, cost_model = sizings.layout, sizings.cost_model
    run, production, limits = sizings.at(RUN), sizings.at(TODAY), cost_model.limits(prices)
    tables = {name: production.table(*table).model_copy() for name, table in plan.tables.items()}
    steps = on_busiest_keys(plan, production.once(_steps), prices.regions)
    planned = with_feeds(plan, steps, production, tables)

    breaches = list(sizings.once(_size_breaches, limits, prices.horizon_days))
    breaches += unseen_deletes(plan, tables)
    breaches += race_breaches(plan)
    for name, its_steps in planned.items():
        breaches += batch_breaches(limits, name, its_steps)
    for name, table in tables.items():
        table.expiry_charge_per_s = 0 if cost_model.unknown else expiry_charge_per_s(name, production)
        traffic = TableTraffic.of(name, plan, planned, prices, table.load_keys)
        breaches += _put_load_on(plan.collections[name], table, traffic, cost_model, limits)

    in_run = run.once(_steps)
    partitions = {name: table.physical_partitions or 1 for name, table in tables.items()}
    patterns = pattern_forecasts(plan.study, in_run, planned, {}, partitions, charged=not cost_model.unknown)
    for name, changes in run.once(_changes_of_run_data).items():
        patterns[name].appends, patterns[name].finds_nothing = changes
    for name, deviation in run.once(charge_deviations).items():
        patterns[name].deviation = deviation
    for name, crossing in sizings.once(worst_crossings, prices.horizon_days).items():
        patterns[name].tombstones = crossing.tombstones
        breaches += tombstone_breaches(limits, name, crossing)
    sized = Forecast(
        database=cost_model.database,
        unit=cost_model.unit,
        collections={name: production.collection(each) for name, each in plan.collections.items()},
        tables=tables,
        breaches=breaches,
        contradictions=list(dict.fromkeys(contradictions(sizings.estimator, plan.collections.values()))),
        relation_doubts=list(sizings.once(_relation_doubts)),
        storage_bytes=sum(table.storage_bytes for table in tables.values()),
        term_ranges=cost_model.term_ranges,
        patterns=patterns,
        charge_per_s=None,
        unbacked=0,
        money=_NOT_PRICED,
    )
    return priced(sized, patterns, cost_model.tariff, prices, cost_model.unknown)


def _steps(sizing: Sizing) -> dict[str, list[StepLoad]]:
    return layout_loads(sizing.sizings.layout, sizing)


def _changes_of_run_data(run: Sizing) -> dict[str, tuple[dict[str, float], float]]:
    plans = run.sizings.layout.plans
    return {name: (appends(each, run), finds_nothing(each, run)) for name, each in plans.items()}


def _relation_doubts(sizings: Sizings) -> list[str]:
    return list(dict.fromkeys(relation_doubts(sizings.layout.study, sizings.layout.collections.values())))


def _size_breaches(sizings: Sizings, limits: tuple[Limit, ...], horizon_days: float) -> list[Breach]:
    return list(size_breaches(sizings, limits, horizon_days))


def priced(
    sized: Forecast,
    patterns: dict[str, PatternForecast],
    tariff: Tariff,
    prices: Prices,
    unknown: str | None = None,
    unpriced: str | None = None,
) -> Forecast:
    """With these patterns, and all that follows from their charges: the bills, and the deployment."""
    missing = [f"`{name}`" for name, each in patterns.items() if each.charge is None]
    if missing and not unknown:
        unknown = f"The charge of {', '.join(missing)} is unknown until a run measures it."
    tables = sized.tables
    money, deployment, breaches, spanned = monthly_bills(
        tariff, tables, patterns, prices, unknown or unpriced
    )
    if spanned:
        patterns = {name: spanning(pattern, tables, spanned) for name, pattern in patterns.items()}
        tables = {
            name: each.model_copy(update={"physical_partitions": spanned}) for name, each in tables.items()
        }
    loads = [(each.rate * (each.charge or 0), each.unbacked) for each in patterns.values()]
    charge_per_s = sum(load for load, _ in loads)
    return sized.model_copy(
        update={
            "tables": tables,
            "patterns": patterns,
            "breaches": gravest_first(
                [*(each for each in sized.breaches if not each.of_deployment), *breaches]
            ),
            "charge_per_s": None if unknown else charge_per_s,
            "unbacked": sum(load * share for load, share in loads) / (charge_per_s or 1),
            "unknown": unknown,
            "money": money,
            "deployment": deployment,
        }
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
    return priced(modelled.model_copy(update={"unit": target.unit}), patterns, tariff, prices, None, unpriced)


def with_servers(
    modelled: Forecast,
    cpu_ms: Mapping[str, float],
    loaded_bytes: Mapping[str, float],
    tariff: Tariff,
    prices: Prices,
) -> Forecast:
    """The same for a cluster: each pattern's CPU time in a run, and each table's bytes on disk."""
    patterns = dict(modelled.patterns)
    for name, measured in cpu_ms.items():
        patterns[name] = _grown(patterns[name], measured)
    tables = dict(modelled.tables)
    for name, measured in loaded_bytes.items():
        disk = tables[name].disk
        if disk and disk.run_bytes >= _WEIGHABLE and disk.run_error <= _MOST_SIZE_ERROR:
            terms = [term for term in disk.terms if term != COMPRESSION]
            disk = disk.model_copy(
                update={"bytes": disk.bytes * measured / disk.run_bytes, "measured": True, "terms": terms}
            )
            tables[name] = tables[name].model_copy(update={"disk": disk})
    return priced(modelled.model_copy(update={"tables": tables}), patterns, tariff, prices)


def _grown(pattern: PatternForecast, measured: float) -> PatternForecast:
    """What the model adds for production is added as it is.

    A small run is mostly the cost of requests, which says little of what further rows and tombstones cost.
    """
    run, production = pattern.run, pattern.production
    if not (run and run.charge and production and production.charge and pattern.charge):
        return pattern.model_copy(update={"measured": measured, "charge": measured * pattern.from_run})
    added = production.charge - run.charge
    charge = (
        measured + added if added > 0 else measured * production.charge / run.charge
    ) + production.hidden
    factor = charge / pattern.charge
    terms = {term: min(share / factor, 1) for term, share in pattern.terms.items()}
    return _times(pattern, factor).model_copy(update={"measured": measured, "terms": terms})


def _scaled(pattern: PatternForecast, measured: float, real: bool, own_units: bool) -> PatternForecast:
    """`real` says that a service charged this, and `own_units` that it is in the model's units."""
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
    tables = dict(modelled.tables)
    for name, table in tables.items():
        if table.disk and table.disk.terms:
            disk_bytes = table.disk.bytes * prod(factors.get(term, 1) for term in table.disk.terms)
            tables[name] = table.model_copy(
                update={"disk": table.disk.model_copy(update={"bytes": disk_bytes})}
            )
    unpriced = None if modelled.money.monthly is not None else "It has no bill."
    return priced(
        modelled.model_copy(update={"tables": tables}), patterns, tariff, prices, modelled.unknown, unpriced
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
        limits = tuple(limit for limit in limits if limit.of == "conditional")
    else:
        table.hottest_charge_per_s = traffic.hottest["load"]
    breaches = list(load_breaches(limits, host.name, traffic, cost_model.unit))
    physical = cost_model.physical_partitions
    if physical:
        table.physical_partitions = traffic.physical_partitions(host, table.billed_bytes, physical)
        breaches += physical_breaches(host.name, table, traffic, physical, cost_model.unit)
    return breaches
