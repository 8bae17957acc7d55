"""A month's bill under each way of paying: throughput by the service's tariff, plus storage.

    storage = the tables' GB x the price of a GB x regions

>>> from harness.forecast.projection import forecast
>>> layout = planned(customers, "embedded", cosmos)
>>> model = forecast(layout, cosmos.cost_model(layout), Prices())
>>> [bill.name for bill in monthly_bills(cosmos.tariff, model.tables, model.patterns, Prices(), None).bills]
['manual', 'autoscale', 'serverless']
"""

from harness.forecast.cost_model import Tariff
from harness.forecast.model import Bill, Money, PatternForecast, TableLoad, TableSize
from harness.forecast.prices import Prices
from harness.units import GB


def monthly_bills(
    tariff: Tariff,
    tables: dict[str, TableSize],
    patterns: dict[str, PatternForecast],
    prices: Prices,
    unknown: str | None,
) -> Money:
    """`unknown` says why the throughput cannot be priced, if so."""
    own_prices = prices.of(tariff.price_list)
    gigabytes = sum(table.billed_bytes for table in tables.values()) / GB
    storage = gigabytes * own_prices.gb_month * prices.regions
    in_regions = f", in each of {prices.regions} regions" if prices.regions > 1 else ""
    bills = []
    for offer in tariff.offers(tables, _loads(tables, patterns), prices):
        throughput = None if unknown else offer.monthly
        bills.append(
            Bill(
                name=offer.name,
                throughput=throughput,
                storage=storage,
                total=None if throughput is None else throughput + storage,
                formula=f"{offer.formula}; plus storage at {own_prices.gb_month:g} a GB{in_regions}.",
                note=unknown or offer.note,
            )
        )
    totals = {bill.name: bill.total for bill in bills if bill.total is not None}
    return Money(
        service=tariff.service,
        currency=prices.currency,
        prices_as_of=own_prices.as_of.isoformat(),
        regions=prices.regions,
        bills=bills,
        cheapest=min(totals, key=totals.__getitem__, default=None),
        monthly=min(totals.values(), default=None),
    )


def _loads(tables: dict[str, TableSize], patterns: dict[str, PatternForecast]) -> dict[str, TableLoad]:
    """Each table's charge a second."""
    loads = {name: TableLoad() for name in tables}
    for pattern in patterns.values():
        # Which tables hand-written code uses is not known, so each takes an equal part.
        part = (pattern.charge or 0) / len(tables)
        equal_part = TableLoad(writes=part) if pattern.writes else TableLoad(reads=part)
        for name, load in (pattern.tables or dict.fromkeys(tables, equal_part)).items():
            loads[name].reads += pattern.rate * load.reads
            loads[name].writes += pattern.rate * load.writes
    return loads
