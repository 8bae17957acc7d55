"""What Azure asks for Cosmos DB, and a month's bill by each way of paying. docs/cost.md has the sources."""

from datetime import date
from math import ceil
from statistics import fmean

from harness.backends.cosmos import request_units
from harness.backends.cosmos.change_feed import lease_charge_per_s
from harness.backends.cosmos.request_units import PARTITION_RU
from harness.backends.cosmos.throughput import (
    AUTOSCALE,
    DYNAMIC,
    MANUAL,
    PARTITION_BYTES,
    ContainerLoad,
    Provisioned,
    least_manual,
)
from harness.backends.names import unused
from harness.forecast.cost_model import Offer
from harness.forecast.demand import Demand
from harness.forecast.model import ContainerSetting, LoadSpread, TableLoad, TableSize
from harness.forecast.prices import HOURS, Price, Prices, ServicePrices

_SERVERLESS_RU = 5_000  # for each physical partition
_MOST_SHARING = 25  # containers in one database
_FREE_RU, _FREE_GB = 1000, 25
_FORMULAS = {
    MANUAL: "Each container's RU/s at the peak, which is its physical partitions times what the busiest "
    "needs, rounded up to 100 and at least 400 or 1 for each GB",
    AUTOSCALE: "The same for each hour by itself, and at least a tenth of the maximum (the peak, 1,000 or 10 "
    "for each GB)",
    DYNAMIC: "As for autoscale, but each physical partition is billed for its own load",
}


class CosmosPrices(ServicePrices):
    section = "cosmos"
    as_of: date = date(2024, 7, 26)
    manual_100_ru_hour: Price = 0.008
    autoscale_100_ru_hour: Price = 0.012
    serverless_million_ru: Price = 0.25
    charges: request_units.ChargeFormula = request_units.PUBLISHED

    def left_at_default(self) -> list[str]:
        """Request units are the same in every currency."""
        return [name for name in super().left_at_default() if name != "charges"]


class CosmosTariff:
    service = "Azure Cosmos DB"
    price_list: type[ServicePrices] = CosmosPrices

    def offers(
        self, tables: dict[str, TableSize], loads: dict[str, TableLoad], prices: Prices
    ) -> list[Offer]:
        containers = _Containers(tables, loads, prices)
        return [*map(containers.all_on, _FORMULAS), containers.serverless(), containers.mixed()]


class _Containers:
    """One layout's containers."""

    def __init__(self, tables: dict[str, TableSize], loads: dict[str, TableLoad], prices: Prices) -> None:
        self._prices = prices
        self._ask = prices.of(CosmosPrices)
        self._groups = {name: table.group for name, table in tables.items()}
        self._containers = {}
        for name, table in tables.items():
            partitions = table.physical_partitions or 1
            demand = Demand.of(loads[name], table, prices.regions)
            self._containers[name] = ContainerLoad(
                demand, table.billed_bytes, partitions, prices.hourly, table.stated_partitions
            )
        self._expiry_charge_per_s = sum(table.expiry_charge_per_s for table in tables.values())
        self._add_leases([name for name, table in tables.items() if table.has_feed])

    def _add_leases(self, followed: list[str]) -> None:
        if not followed:
            return
        leases = sum(self._containers[name].partitions for name in followed)
        name = unused("leases", self._containers)
        self._groups[name] = self._groups[followed[0]]
        self._containers[name] = ContainerLoad(
            Demand(leases * lease_charge_per_s(self._ask.charges), 0, 0),
            0,
            1,
            [1.0] * len(self._prices.hourly),
        )

    def all_on(self, mode: str) -> Offer:
        bought = {name: container.provisioned(mode) for name, container in self._containers.items()}
        formula = f"{_FORMULAS[mode]}, at {self._price(mode):g} for 100 RU/s an hour, for {HOURS} hours"
        return self._offer(mode, formula, {(name,): each for name, each in bought.items()})

    def mixed(self) -> Offer:
        bought: dict[tuple[str, ...], Provisioned] = {
            (name,): self._cheapest(container) for name, container in self._containers.items()
        }
        for group in dict.fromkeys(self._groups.values()):
            small = [
                name
                for name, each in self._containers.items()
                if self._groups[name] == group and _is_small(each)
            ]
            names = tuple(small[:_MOST_SHARING])
            if len(names) > 1:
                together = self._cheapest(self._together(names))
                if self._monthly(together) < sum(self._monthly(bought[name,]) for name in names):
                    bought = {key: each for key, each in bought.items() if key[0] not in names} | {
                        names: together
                    }
        formula = (
            "The cheapest of the three provisioned modes for each container. Those of one database that need "
            "less than the minimum share its throughput, where that costs less"
        )
        return self._offer("mixed", formula, bought)

    def _together(self, names: tuple[str, ...]) -> ContainerLoad:
        containers = [self._containers[name] for name in names]
        demand = Demand(sum(each.demand.throughput(1) for each in containers), 0, 0)
        return ContainerLoad(demand, sum(each.billed_bytes for each in containers), 1, self._prices.hourly)

    def _cheapest(self, container: ContainerLoad) -> Provisioned:
        return min(map(container.provisioned, _FORMULAS), key=lambda each: round(self._monthly(each), 6))

    def _price(self, mode: str) -> float:
        return self._ask.manual_100_ru_hour if mode == MANUAL else self._ask.autoscale_100_ru_hour

    def _monthly(self, bought: Provisioned) -> float:
        return bought.billed / 100 * self._price(bought.mode) * HOURS * self._prices.regions

    def _monthly_past_free_tier(self, bought: list[Provisioned]) -> float:
        """The allowance is for each hour by itself, so a quiet hour cannot save it up for the peak."""
        costs = []
        for hour in range(len(self._prices.hourly)):
            billed = sum(each.hours[hour] for each in bought) * self._prices.regions
            cost = (
                sum(each.hours[hour] / 100 * self._price(each.mode) for each in bought) * self._prices.regions
            )
            costs.append(cost * max(1 - _FREE_RU / billed, 0))
        return fmean(costs) * HOURS

    def _offer(self, name: str, formula: str, bought: dict[tuple[str, ...], Provisioned]) -> Offer:
        """`bought` has the throughput of each container, or of several that share it."""
        monthly, free_tier = sum(map(self._monthly, bought.values())), self._prices.free_tier
        if free_tier:
            monthly = self._monthly_past_free_tier(list(bought.values()))
            formula += f", less the free {_FREE_RU:,} RU/s and {_FREE_GB} GB"
        floored = [container for names, each in bought.items() if each.at_minimum for container in names]
        # An idle container beside a busy one does not make the bill blind to the charge.
        needed = {name: container.needed for name, container in self._containers.items()}
        is_mostly_floored = sum(needed[each] for each in floored) >= sum(needed.values()) / 2
        settings = {
            container: ContainerSetting(
                mode=each.mode if len(names) == 1 else "shared",
                shared_mode=each.mode if len(names) > 1 else None,
                ru_per_s=each.setting,
                physical_partitions=self._containers[container].partitions,
            )
            for names, each in bought.items()
            for container in names
        }
        return Offer(
            name,
            monthly,
            formula,
            note=f"The minimum applies to {', '.join(floored)}." if floored else None,
            containers={container: settings[container] for container in self._containers},
            at_minimum=is_mostly_floored or not monthly,
            throttles=any(container.is_overloaded for container in self._containers.values()),
            free_gb=_FREE_GB if free_tier else 0,
            spreads=self._spreads,
        )

    def _spreads(self) -> dict[str, LoadSpread]:
        return {name: each.spread(each.partitions, PARTITION_RU) for name, each in self._containers.items()}

    def _serverless_spreads(self) -> dict[str, LoadSpread]:
        return {
            name: each.spread(_split_by_data(each), _SERVERLESS_RU) for name, each in self._containers.items()
        }

    def serverless(self) -> Offer:
        formula = f"The RU of {HOURS} hours, at {self._ask.serverless_million_ru:g} a million"
        if self._prices.regions > 1:
            return Offer("serverless", None, formula, "A serverless account has one region.")
        settings, used = {}, self._expiry_charge_per_s  # Provisioned throughput has RU to spare for that.
        for name, container in self._containers.items():
            partitions = _split_by_data(container)
            if container.demand.busiest(partitions) * max(container.hourly) > _SERVERLESS_RU:
                why = f"A physical partition gives only {_SERVERLESS_RU:,} RU/s, and {name} needs more."
                return Offer("serverless", None, formula, why, spreads=self._serverless_spreads)
            partitions = max(partitions, container.fewest_partitions)
            settings[name] = ContainerSetting(
                mode="serverless", ru_per_s=None, physical_partitions=partitions
            )
            used += container.demand.shared + container.demand.visits * partitions
        monthly = used * 3600 * HOURS / 1e6 * self._ask.serverless_million_ru
        return Offer("serverless", monthly, formula, containers=settings, spreads=self._serverless_spreads)


def _split_by_data(container: ContainerLoad) -> int:
    """The physical partitions of a serverless container, which its load does not split."""
    return max(ceil(container.billed_bytes / PARTITION_BYTES), container.stated_partitions)


def _is_small(container: ContainerLoad) -> bool:
    return container.partitions == 1 and container.needed < least_manual(0)
