"""The account, databases and containers that a layout needs in production, whatever the language."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from harness.backends.cosmos.schema import CosmosSchema
from harness.backends.cosmos.throughput import DYNAMIC, MANUAL, RU_FOR_NEW_PARTITION
from harness.backends.exporting import ChosenLayout
from harness.backends.names import unused
from harness.forecast.model import ContainerSetting
from harness.study.consistency import strength
from harness.wording import counted, listed

ACCOUNT_NAME = "The name of a new account, which must be unique in all of Azure."
LOCATIONS = "The account's regions. The first takes the writes."
UNKNOWN_THROUGHPUT = "The RU/s of each container whose throughput is not known."
CONTAINERS_EXIST = (
    "False for the first deployment, which creates the containers with the partitions that were priced. "
    "True for the second, which gives them their full throughput, and for all later ones."
)
_QUOTA = 1_000_000  # RU/s of a container or a database, until Azure's support raises it


@dataclass(frozen=True)
class Purchase:
    autoscale: bool
    ru_per_s: int | None  # None is unknown, and the deployment then asks for it
    first_ru_per_s: int | None = None  # to create it with, where the full amount would give more partitions

    def __str__(self) -> str:
        first = (
            f", but only {self.first_ru_per_s:,} until the second deployment" if self.first_ru_per_s else ""
        )
        return f"{'autoscale up to' if self.autoscale else 'a manual'} {self.ru_per_s:,} RU/s{first}"


@dataclass
class PlannedContainer:
    symbol: str  # what the template calls it
    definition: dict[str, Any]  # as the REST API takes it
    purchase: Purchase | None  # None on a serverless account, or if it shares its database's


@dataclass
class PlannedDatabase:
    symbol: str
    name: str
    containers: list[PlannedContainer] = field(default_factory=list)
    purchase: Purchase | None = None


def _first_throughput(setting: ContainerSetting) -> int | None:
    most = setting.physical_partitions * RU_FOR_NEW_PARTITION
    return most if setting.mode == MANUAL and (setting.ru_per_s or 0) > most else None


class PlannedAccount:
    def __init__(self, chosen: ChosenLayout, schema: CosmosSchema) -> None:
        forecast, prices = chosen.forecast, chosen.prices
        self._settings = forecast.deployment.containers if forecast.deployment else {}
        self._mode = forecast.money.cheapest or prices.mode
        self._symbols: set[str] = set()
        self.serverless = self._mode == "serverless"
        self.regions, self.free_tier = prices.regions, prices.free_tier and not self.serverless
        # A request can weaken the account's level, but not strengthen it.
        levels = {strength(pattern.consistency) for pattern in chosen.plan.study.patterns.values()}
        self.consistency = "Strong" if "strong" in levels else "Session"

        self._databases: dict[str, PlannedDatabase] = {}
        for table, (database, _) in schema.homes.items():
            self._add(database, schema.definition(table), self._settings.get(table))
        self._followed = [schema.homes[name] for name, table in forecast.tables.items() if table.has_feed]
        self.leases = unused("leases", schema.homes) if self._followed else None
        if self.leases:
            definition = {"id": self.leases, "partitionKey": {"paths": ["/id"], "kind": "Hash", "version": 2}}
            self._add(self._followed[0][0], definition, self._settings.get(self.leases))

    @property
    def databases(self) -> list[PlannedDatabase]:
        return list(self._databases.values())

    @property
    def _purchases(self) -> list[Purchase]:
        own = [each.purchase for database in self.databases for each in database.containers]
        return list(filter(None, [*own, *(database.purchase for database in self.databases)]))

    @property
    def asks_for_throughput(self) -> bool:
        return any(each.ru_per_s is None for each in self._purchases)

    @property
    def takes_two_deployments(self) -> bool:
        return any(each.first_ru_per_s for each in self._purchases)

    def _add(self, name: str, definition: dict[str, Any], setting: ContainerSetting | None) -> None:
        if name not in self._databases:
            self._databases[name] = PlannedDatabase(self._symbol(name, "database"), name)
        database, purchase = self._databases[name], None
        # An older result does not say of what kind a shared throughput is.
        if setting and setting.ru_per_s and (setting.shared_mode or setting.mode != "shared"):
            autoscale = (setting.shared_mode or setting.mode) != MANUAL
            purchase = Purchase(autoscale, round(setting.ru_per_s), _first_throughput(setting))
        elif not self.serverless:
            purchase = Purchase(self._mode != MANUAL, None)
        if setting and setting.shared_mode:
            database.purchase, purchase = purchase, None
        symbol = self._symbol(definition["id"], "container")
        database.containers.append(PlannedContainer(symbol, definition, purchase))

    def _symbol(self, name: str, kind: str) -> str:
        """Its ending keeps it apart from the languages' own words."""
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        stem = re.sub(r"\W+", "_", letters).lstrip("0123456789_")[:100] or "unnamed"
        symbol = unused(f"{stem}_{kind}", self._symbols)
        self._symbols.add(symbol)
        return symbol

    def requirements(self) -> Iterator[str]:
        kind = "serverless account" if self.serverless else "account"
        yield (
            f"It creates a new {kind} in {counted(self.regions, 'region')}, with {self.consistency} "
            f"consistency{' and the free tier' * self.free_tier}. Networks, backups and access are left "
            "at Azure's defaults."
        )
        for database in self.databases:
            sharing = [each.definition["id"] for each in database.containers if not each.purchase]
            if database.purchase:
                yield f"{listed(sharing)} share {database.purchase}, set on the database {database.name}."
            for each in database.containers:
                if each.purchase and each.purchase.ru_per_s:
                    yield f"{each.definition['id']} has {each.purchase}."
        if self.takes_two_deployments:
            yield (
                f"A new container gets a physical partition for each {RU_FOR_NEW_PARTITION:,} manual RU/s, "
                "and keeps them. More than the bill counts on would leave a hot key less throughput, and "
                "make queries across partitions dearer. So deploy this file twice: it asks whether the "
                "containers exist. Raising their throughput the second time splits no partition."
            )
        if self.asks_for_throughput:
            yield "Some throughput is not known, so the deployment asks for it."
        if any(DYNAMIC in (each.mode, each.shared_mode) for each in self._settings.values()):
            yield (
                "The bill counts on dynamic scaling, which a new account has from the start. On one from "
                "before 25 September 2024, turn it on."
            )
        if any((each.ru_per_s or 0) > _QUOTA for each in self._purchases):
            yield f"Over {_QUOTA:,} RU/s in one place takes a higher quota, from Azure's support."
        if self.leases:
            yield (
                f"Deferred writes are made by a processor of the change feed of "
                f"{listed(name for _, name in self._followed)}, which keeps its place in {self.leases}."
            )
