"""Azure Cosmos DB for NoSQL, as the rest of the harness sees it."""

import json
from collections.abc import Callable
from statistics import fmean

import orjson

from harness.backends.base import Backend, Database, RunOutline, SuggestionStyle, TargetUrl
from harness.backends.calibration import Calibration
from harness.backends.cosmos import request_units
from harness.backends.cosmos.calibration_requests import LEAST_CAP
from harness.backends.cosmos.costing import CosmosCostModel
from harness.backends.cosmos.export.exporter import FORMATS, CosmosExporter
from harness.backends.cosmos.rules import CosmosRules
from harness.backends.cosmos.schema import CosmosSchema
from harness.backends.cosmos.settings import host_of, parse
from harness.backends.cosmos.tariff import CosmosPrices
from harness.backends.exporting import ChosenLayout
from harness.data import Dataset
from harness.errors import BadInput
from harness.forecast.prices import Prices
from harness.plan.steps import LayoutPlan, table_of
from harness.study.layouts import Collection
from harness.target import Traits, is_loopback

_SAMPLED_ROWS = 50
_SERVERLESS_RU_PER_S = 5000  # what a new container starts with
_ASSUMED_RU_PER_S = 1000  # of existing containers, whose throughput is not known before connecting


class CosmosBackend(Backend):
    name = CosmosCostModel.database
    schemes = ("https", "http")
    url_form = "https://ACCOUNT"
    tariff = CosmosCostModel.tariff
    notation = "documents"
    suggestions = SuggestionStyle(
        affords_scans=True,
        options={"index": []},
        note="With `index: []`, a container indexes only what the patterns' queries use.",
    )
    export_formats = tuple(FORMATS)
    unmetered_advice = "Use --target cosmos for modelled charges, or an Azure account for measured ones."

    def rules(self, limitations: frozenset[str] = frozenset()) -> CosmosRules:
        return CosmosRules(limitations)

    def schema(self, plan: LayoutPlan) -> CosmosSchema:
        return CosmosSchema(plan, None)

    def exporter(self, chosen: ChosenLayout, format: str) -> CosmosExporter:
        return CosmosExporter(chosen, format)

    def cost_model(self, plan: LayoutPlan, prices: Prices | None = None) -> CosmosCostModel:
        return CosmosCostModel(plan, (prices or Prices()).of(CosmosPrices).charges)

    def parse_url(self, url: str) -> TargetUrl:
        settings = parse(url)
        return TargetUrl(settings.endpoint, settings.loopback)

    def expected_traits(self, target: str) -> Traits:
        # Another name than Azure's may be a private endpoint or a gateway, so it is taken to bill too.
        local = target == self.name or is_loopback(host_of(target))
        return Traits(billed_by=None if local else self.tariff.service)

    def connect(self, url: str) -> Database:
        from harness.backends.cosmos.database import CosmosDatabase

        return CosmosDatabase(url)

    def homes(self, url: str, plan: LayoutPlan) -> list[str]:
        return list(CosmosSchema(plan, None if parse(url).existing_containers else "run").databases())

    def loading_seconds(self, url: str, plans: list[LayoutPlan], dataset: Dataset) -> float:
        """Containers load side by side, so the one that takes the most RU sets the time."""
        throughput, schemas = parse(url).on_azure().throughput, map(self.schema, plans)
        ru_per_s = (throughput.ru_per_s or _SERVERLESS_RU_PER_S) if throughput else _ASSUMED_RU_PER_S
        charges = [
            sum(_charge_of_loading(collection, schema, dataset) for collection in table)
            for schema in schemas
            for table in schema.plan.tables.values()
        ]
        return max(max(charges) / ru_per_s, super().loading_seconds(url, plans, dataset))

    def calibrate(self, database: Database, run: str, progress: Callable[[int, int], None]) -> Calibration:
        from harness.backends.cosmos.database import CosmosDatabase

        assert isinstance(database, CosmosDatabase)
        return database.calibrate(run, progress)

    def disclose_calibration(self, outline: RunOutline) -> list[str]:
        if parse(outline.url).existing_containers:
            raise BadInput(
                "--target: `calibrate` creates a container of its own, which containers=existing and "
                "auth=entra rule out. Remove them, and set COSMOS_KEY to a read-write key."
            )
        if outline.cap and outline.cap < LEAST_CAP:
            raise BadInput(
                f"--max-charge: {outline.cap:,.0f} RU is too little to finish calibrating. "
                f"Give at least {LEAST_CAP}, or leave it out."
            )
        made = "It creates one database with one container, writes about 1,100 items, and removes it all."
        return [made, *self._costs(outline, containers=1)]

    def disclose(self, outline: RunOutline) -> list[str]:
        return self._costs(outline, sum(len(plan.tables) for plans in outline.runs for plan in plans))

    def _costs(self, outline: RunOutline, containers: int) -> list[str]:
        settings, prices = parse(outline.url), outline.prices
        if outline.traits.billed_by:
            settings = settings.on_azure()
        throughput, rates = settings.throughput, prices.of(CosmosPrices)
        sentences = ["The containers are there already, and stay."] if settings.existing_containers else []
        if throughput and throughput.ru_per_s:
            price = (
                rates.autoscale_100_ru_hour if throughput.kind == "autoscale" else rates.manual_100_ru_hour
            )
            hourly = prices.amount(containers * throughput.ru_per_s / 100 * price * prices.regions)
            counted, verb = (
                ("1 container", "costs") if containers == 1 else (f"{containers} containers", "cost")
            )
            sentences.append(
                f"It buys {throughput}. {counted} in {prices.regions} region(s) {verb} at most "
                f"{hourly} for each hour begun, until they are removed. Each further region of the account "
                "adds as much as one. If the account's limit on throughput is lower, the containers share "
                "what it leaves, and loading takes longer."
            )
        if outline.cap:
            limit = f"It stops at {outline.cap:,.0f} RU (--max-charge)"
            if not (throughput and throughput.ru_per_s):
                limit += f": at most {prices.amount(outline.cap / 1e6 * rates.serverless_million_ru)}"
                limit += " if billed by request"
            sentences.append(f"{limit}.")
        return sentences

    def script(self, ddls: dict[str, str]) -> str:
        databases = [{"layout": layout} | each for layout, ddl in ddls.items() for each in json.loads(ddl)]
        return json.dumps(databases, indent=2, ensure_ascii=False)

    def ddl_lines(self, ddl: str) -> list[str]:
        """A container's definition takes one line here, where it would take twenty."""
        containers = [each for database in json.loads(ddl) for each in database["containers"]]
        return [json.dumps(container, ensure_ascii=False) for container in containers]


def _charge_of_loading(collection: Collection, schema: CosmosSchema, dataset: Dataset) -> float:
    count, indexing = dataset.count(collection.entity), schema.indexing[table_of(collection)]
    items = [schema.sample(collection, row) for row in dataset.rows(collection, 0, min(count, _SAMPLED_ROWS))]
    charges = [request_units.write(len(orjson.dumps(item)), indexing.terms(item)) for item in items]
    return count * fmean(charges) if charges else 0.0
