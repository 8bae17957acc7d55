"""What Azure asks for Cosmos DB, and a month's bill by each way of paying. docs/cost.md has the sources."""

from datetime import date
from math import ceil

from harness.forecast.cost_model import Offer
from harness.forecast.model import TableLoad, TableSize
from harness.forecast.prices import HOURS, Price, Prices, ServicePrices
from harness.units import GB

PARTITION_BYTES, PARTITION_RU = (
    50 * GB,
    10_000,
)  # the most that a physical partition holds, and serves a second
_SERVERLESS_RU = 5_000  # for each physical partition


class CosmosPrices(ServicePrices):
    section = "cosmos"
    as_of: date = date(2024, 7, 26)
    manual_100_ru_hour: Price = 0.008
    autoscale_100_ru_hour: Price = 0.012
    serverless_million_ru: Price = 0.25


class CosmosTariff:
    service = "Azure Cosmos DB"
    price_list: type[ServicePrices] = CosmosPrices

    def offers(
        self, tables: dict[str, TableSize], table_loads: dict[str, TableLoad], prices: Prices
    ) -> list[Offer]:
        ask, hours = prices.of(CosmosPrices), HOURS * prices.regions
        loads = {name: each.reads + each.writes for name, each in table_loads.items()}
        manual = autoscale = 0.0
        floored: dict[str, list[str]] = {"manual": [], "autoscale": []}
        for name, load in loads.items():
            peak, gigabytes = load * prices.peak, tables[name].billed_bytes / GB
            least = least_manual(tables[name].billed_bytes)
            manual += _rounded_up(max(peak, least), 100)
            if peak < least:
                floored["manual"].append(name)
            least = _rounded_up(max(peak, 1000, 10 * gigabytes), 1000) / 10
            autoscale += _rounded_up(max(load, least), 100)
            if load < least:
                floored["autoscale"].append(name)
        notes = {
            kind: f"The minimum applies to {', '.join(names)}." for kind, names in floored.items() if names
        }
        refusal = _why_not_serverless(tables, loads, prices)
        millions = sum(loads.values()) * 3600 * HOURS / 1e6
        return [
            Offer(
                "manual",
                manual / 100 * ask.manual_100_ru_hour * hours,
                f"Each container's peak RU/s, rounded up to 100 and at least 400 or 1 for each GB, at "
                f"{ask.manual_100_ru_hour:g} for 100 RU/s an hour, for {HOURS} hours",
                notes.get("manual"),
            ),
            Offer(
                "autoscale",
                autoscale / 100 * ask.autoscale_100_ru_hour * hours,
                "Each container's mean RU/s, rounded up to 100 and at least a tenth of its maximum (its "
                f"peak, 1,000 or 10 for each GB), at {ask.autoscale_100_ru_hour:g} for 100 RU/s an hour, "
                f"for {HOURS} hours",
                notes.get("autoscale"),
            ),
            Offer(
                "serverless",
                None if refusal else millions * ask.serverless_million_ru,
                f"The RU of {HOURS} hours, at {ask.serverless_million_ru:g} a million",
                refusal,
            ),
        ]


def least_manual(billed_bytes: float) -> float:
    """The fewest RU/s that a container of this size can be given."""
    return max(400, billed_bytes / GB)


def _why_not_serverless(tables: dict[str, TableSize], loads: dict[str, float], prices: Prices) -> str | None:
    if prices.regions > 1:
        return "A serverless account has one region."
    for name, load in loads.items():
        most = _SERVERLESS_RU * max(ceil(tables[name].billed_bytes / PARTITION_BYTES), 1)
        if load * prices.peak > most:
            return f"A serverless container of the size of {name} gives {most:,} RU/s, which is too few."
    return None


def _rounded_up(value: float, step: int) -> float:
    return ceil(round(value / step, 6)) * step
