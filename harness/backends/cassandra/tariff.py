"""What Amazon asks for Keyspaces, and a month's bill by each way of paying. docs/cost.md has the sources."""

from datetime import date
from math import ceil

from harness.forecast.cost_model import Offer
from harness.forecast.model import TableCapacity, TableLoad, TableSize
from harness.forecast.prices import HOURS, Price, Prices, ServicePrices

KEYSPACES = "Amazon Keyspaces"


class KeyspacesPrices(ServicePrices):
    section = "keyspaces"
    shown_beside = "cassandra"
    as_of: date = date(2025, 11, 5)
    million_reads: Price = 0.125
    million_writes: Price = 0.625
    read_unit_hour: Price = 0.00013
    write_unit_hour: Price = 0.00065
    million_ttl_deletes: Price | None = None

    @property
    def ttl_delete_price(self) -> float:
        """By default as in us-east-1, where a million cost 0.275 and as many writes 0.625."""
        return 0.44 * self.million_writes if self.million_ttl_deletes is None else self.million_ttl_deletes

    def left_at_default(self) -> list[str]:
        """That default holds in any currency."""
        return [name for name in super().left_at_default() if name != "million_ttl_deletes"]


class KeyspacesTariff:
    service = KEYSPACES
    price_list: type[ServicePrices] = KeyspacesPrices

    def offers(
        self, tables: dict[str, TableSize], loads: dict[str, TableLoad], prices: Prices
    ) -> list[Offer]:
        ask, regions = prices.of(KeyspacesPrices), prices.regions
        reads, writes = [load.reads for load in loads.values()], [load.writes for load in loads.values()]
        on_demand = sum(reads) * ask.million_reads + sum(writes) * regions * ask.million_writes
        capacities = {name: _capacity(load, prices) for name, load in loads.items()}
        read_units = sum(each.read_units for each in capacities.values())
        write_units = sum(each.write_units for each in capacities.values())
        expiring = sum(table.expiry_charge_per_s for table in tables.values()) * regions
        expiry = expiring * 3600 * HOURS / 1e6 * ask.ttl_delete_price
        and_expiry = f"; plus TTL deletes at {ask.ttl_delete_price:g} a million" if expiry else ""
        return [
            Offer(
                "on-demand",
                on_demand * 3600 * HOURS / 1e6 + expiry,
                f"The read units of {HOURS} hours at {ask.million_reads:g} a million, and the write units of "
                f"every region at {ask.million_writes:g} a million{and_expiry}",
            ),
            Offer(
                "provisioned",
                (read_units * ask.read_unit_hour + write_units * ask.write_unit_hour) * HOURS * regions
                + expiry,
                f"Each table's peak units a second, at least 1 of each kind, at {ask.read_unit_hour:g} for a "
                f"read unit and {ask.write_unit_hour:g} for a write unit an hour, for {HOURS} hours"
                f"{and_expiry}",
                tables=capacities,
            ),
        ]


def _capacity(load: TableLoad, prices: Prices) -> TableCapacity:
    """The regions share the reads, and each makes every write."""
    reads, writes = load.reads * prices.busiest / prices.regions, load.writes * prices.busiest
    return TableCapacity(read_units=max(ceil(reads), 1), write_units=max(ceil(writes), 1))
