"""A month's bill under each way of paying, and the deployment that the cheapest of them comes to.

    bill = throughput by the service's tariff + the tables' GB x the price of a GB x regions

>>> from harness.forecast.projection import forecast
>>> layout = planned(customers, "embedded", cosmos)
>>> model = forecast(layout, cosmos.cost_model(layout), Prices())
>>> money, deployment, *_ = monthly_bills(cosmos.tariff, model.tables, model.patterns, Prices(), None)
>>> money.cheapest, deployment.containers["customers"].physical_partitions
('manual', 1)
"""

from typing import NamedTuple

from harness.errors import BadInput
from harness.forecast.breaches import mode_breaches
from harness.forecast.cost_model import Offer, Tariff
from harness.forecast.model import (
    Bill,
    Breach,
    ClusterSize,
    Deployment,
    Money,
    PatternForecast,
    TableLoad,
    TableSize,
)
from harness.forecast.prices import Prices
from harness.study.parsing.faults import advice
from harness.units import GB
from harness.wording import brief, counted

TODAYS_SIZE = "today's production size"


class Priced(NamedTuple):
    money: Money
    deployment: Deployment
    breaches: list[Breach]  # of the deployment
    physical_partitions: int | None = None  # of every table, where the deployment decides that


def monthly_bills(
    tariff: Tariff,
    tables: dict[str, TableSize],
    patterns: dict[str, PatternForecast],
    prices: Prices,
    unknown: str | None,
) -> Priced:
    """`unknown` says why the throughput cannot be priced, if so."""
    loads = _loads(tables, patterns)
    offers = {offer.name: offer for offer in tariff.offers(tables, loads, prices)}
    if len(offers) == 1:  # There is nothing to choose, and the mode is for a service beside it.
        prices = prices.model_copy(update={"mode": None})
    if prices.mode and prices.mode not in offers:
        raise BadInput(
            f"The deployment's `mode`: {tariff.service} has no `{prices.mode}`. {advice(prices.mode, offers)}"
        )
    bills = [_bill(offer, tariff, tables, prices, unknown) for offer in offers.values()]
    chosen = _chosen(bills, prices)
    money = Money(
        service=tariff.service,
        currency=prices.currency_of(tariff.price_list),
        prices_as_of=prices.of(tariff.price_list).as_of.isoformat(),
        regions=prices.regions,
        bills=bills,
        cheapest=chosen.name if chosen else None,
        monthly=chosen.total if chosen else None,
    )
    breaches = [] if unknown else [breach for offer in offers.values() for breach in offer.breaches]
    breaches += mode_breaches(money, prices.mode) if prices.mode and not unknown else ()
    breaches = [breach.model_copy(update={"of_deployment": True}) for breach in breaches]
    if not chosen:
        first = offers[prices.mode] if prices.mode else next(iter(offers.values()))
        unserved = Deployment(spreads={} if unknown else first.spreads())
        return Priced(money, unserved, breaches, first.physical_partitions)
    offer = offers[chosen.name]
    deployment = Deployment(
        monthly_cost=chosen.total,
        containers=dict(offer.containers),
        tables=dict(offer.tables),
        at_minimum=offer.at_minimum,
        assumptions=_assumptions(prices, offer),
        spreads=offer.spreads(),
    )
    if offer.cluster:
        _count_nodes(deployment, offer.cluster, chosen, prices.regions)
    if prices.regions > 1:
        spare = {name: _without_a_region(load, prices.regions) for name, load in loads.items()}
        sturdy = [each for each in tariff.offers(tables, spare, prices) if not each.throttles]
        cheapest = _chosen([_bill(each, tariff, tables, prices, None) for each in sturdy], prices)
        deployment.monthly_cost_to_lose_a_region = cheapest.total if cheapest else None
    return Priced(money, deployment, breaches, offer.physical_partitions)


def _count_nodes(deployment: Deployment, cluster: ClusterSize, bill: Bill, regions: int) -> None:
    each = (bill.throughput or 0) / cluster.nodes
    deployment.cluster, deployment.nodes = cluster, cluster.nodes * regions
    deployment.nodes_range = cluster.fewest * regions, cluster.most and cluster.most * regions
    deployment.monthly_cost_range = (
        cluster.fewest * each + bill.storage,
        cluster.most and cluster.most * each + bill.storage,
    )


def _bill(
    offer: Offer, tariff: Tariff, tables: dict[str, TableSize], prices: Prices, unknown: str | None
) -> Bill:
    gb_month = prices.of(tariff.price_list).gb_month
    gigabytes = sum(table.billed_bytes for table in tables.values()) / GB * prices.regions
    storage, throughput = max(gigabytes - offer.free_gb, 0) * gb_month, None if unknown else offer.monthly
    in_regions = f", in each of {prices.regions} regions" if prices.regions > 1 else ""
    plus_storage = f"; plus storage at {gb_month:g} a GB{in_regions}" if gb_month else ""
    return Bill(
        name=offer.name,
        throughput=throughput,
        storage=storage,
        total=None if throughput is None else throughput + storage,
        formula=f"{offer.formula}{plus_storage}.",
        note=unknown or offer.note,
    )


def _chosen(bills: list[Bill], prices: Prices) -> Bill | None:
    """Of equal ones, the first, which is the simplest."""
    allowed = [bill for bill in bills if bill.total is not None and prices.mode in (None, bill.name)]
    return min(allowed, key=lambda bill: round(bill.total or 0, 6), default=None)


def _without_a_region(load: TableLoad, regions: int) -> TableLoad:
    """The load that puts as much on each of all regions as the real one would on each of the rest."""
    more = regions / (regions - 1)
    return load.model_copy(
        update={
            name: getattr(load, name) * more for name in ("reads", "hottest_reads", "prefix_reads", "visits")
        }
    )


def _assumptions(prices: Prices, offer: Offer) -> list[str]:
    if prices.profile:
        load = f"the day's profile, whose busiest hour has {brief(prices.busiest)} times the rates"
    elif prices.peak > 1:
        load = f"a peak of {brief(prices.peak)} times the rates for an hour a day"
    else:
        load = "a steady load at the patterns' rates" + ("" if offer.cluster else ", with no headroom")
    regions = counted(prices.regions, "region")
    if prices.regions > 1:
        regions += ", which share the reads evenly and each make every write"
    found = [TODAYS_SIZE, load, regions]
    if offer.cluster:
        return [*found, offer.formula[0].lower() + offer.formula[1:]]
    found.append("the free tier" if prices.free_tier else "no free tier")
    return [*found, f"payment by {prices.mode}" if prices.mode else "the cheapest way of paying"]


def _loads(tables: dict[str, TableSize], patterns: dict[str, PatternForecast]) -> dict[str, TableLoad]:
    """Each table's charge a second, at the patterns' rates."""
    loads = {name: TableLoad() for name in tables}
    for pattern in patterns.values():
        # Which tables hand-written code uses is not known, so each takes an equal part.
        part = (pattern.charge or 0) / len(tables)
        equal_part = TableLoad(writes=part) if pattern.writes else TableLoad(reads=part)
        for name, load in (pattern.tables or dict.fromkeys(tables, equal_part)).items():
            loads[name] = loads[name].plus(load.times(pattern.rate))
    return loads
