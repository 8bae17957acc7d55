"""Apache Cassandra and the services that speak CQL, as the rest of the harness sees them."""

from harness.backends.base import Backend, Database, RunOutline, TargetUrl
from harness.backends.cassandra.costing import CassandraCostModel
from harness.backends.cassandra.export import CqlExporter
from harness.backends.cassandra.limitations import PRODUCTS, is_managed, traits_of
from harness.backends.cassandra.rules import CassandraRules
from harness.backends.cassandra.schema import CassandraSchema
from harness.backends.cassandra.servers.cpu import ClusterCostModel
from harness.backends.cassandra.servers.projection import cluster_forecast
from harness.backends.cassandra.servers.replicas import require_replicas
from harness.backends.cassandra.settings import DEFAULT_RU_PER_S, check_credentials, parse
from harness.backends.cassandra.tariff import KEYSPACES, KeyspacesPrices
from harness.backends.cluster import RUN_REPLICATION, Servers
from harness.backends.cosmos.tariff import CosmosPrices
from harness.backends.exporting import ChosenLayout
from harness.data import Dataset
from harness.forecast.model import Forecast
from harness.forecast.prices import Prices
from harness.forecast.projection import forecast_of
from harness.forecast.sizing import Sizings
from harness.plan.steps import LayoutPlan
from harness.study.model import Study
from harness.target import Traits, is_loopback

_RU_PER_ROW = 10  # about what Cosmos DB charges to write a small one


class CassandraBackend(Backend):
    name = CassandraCostModel.database
    schemes = ("cassandra",)
    url_form = "cassandra://HOST:PORT"
    tariff = CassandraCostModel.tariff
    cluster_tariff = ClusterCostModel.tariff
    unpriced_products = frozenset({PRODUCTS["astra"], PRODUCTS["cosmos"]})
    export_formats = ("cql",)

    def rules(self, limitations: frozenset[str] = frozenset()) -> CassandraRules:
        return CassandraRules(limitations)

    def schema(self, plan: LayoutPlan) -> CassandraSchema:
        return CassandraSchema(plan, None)

    def exporter(self, chosen: ChosenLayout, format: str) -> CqlExporter:
        return CqlExporter(chosen)

    def cost_model(self, plan: LayoutPlan, prices: Prices | None = None) -> CassandraCostModel:
        return CassandraCostModel(plan)

    def forecasts(
        self,
        plan: LayoutPlan,
        prices: Prices,
        run_nodes: int = RUN_REPLICATION,
        sizings: Sizings | None = None,
    ) -> tuple[Forecast, Forecast | None]:
        sizings = sizings or Sizings(plan, CassandraCostModel(plan))
        metered = forecast_of(sizings, prices)
        if is_managed(plan.limitations):
            return metered, None
        return metered, cluster_forecast(sizings, metered, prices, run_nodes)

    def servers(self, database: Database) -> Servers | None:
        from harness.backends.cassandra.database import CassandraDatabase

        assert isinstance(database, CassandraDatabase)
        return None if database.inspect().traits.billed_by else database.servers

    def require_replicas(self, study: Study, target: str, nodes: int | None, prices: Prices) -> None:
        if self.expected_traits(target).billed_by:
            return
        settings = None if target == self.name else parse(target)
        require_replicas(study, settings, nodes, prices)

    def parse_url(self, url: str) -> TargetUrl:
        settings = parse(url)
        check_credentials(settings)
        loopback = all(is_loopback(host) for host, _ in settings.hosts)
        within = f" (keyspace {settings.keyspace})" if settings.keyspace else ""
        return TargetUrl(settings.place + within, loopback)

    def expected_traits(self, target: str) -> Traits:
        return Traits() if target == self.name else traits_of(parse(target).service)

    def connect(self, url: str) -> Database:
        from harness.backends.cassandra.database import CassandraDatabase

        return CassandraDatabase(url)

    def homes(self, url: str, plan: LayoutPlan) -> list[str]:
        return list(CassandraSchema(plan, "run", parse(url).keyspace).keyspaces)

    def loading_seconds(self, url: str, plans: list[LayoutPlan], dataset: Dataset) -> float:
        seconds = super().loading_seconds(url, plans, dataset)
        if not traits_of("cosmos").limitations <= plans[0].limitations:
            return seconds
        rows = max(sum(dataset.count(each.entity) for each in plan.collections.values()) for plan in plans)
        return max(seconds, rows * _RU_PER_ROW / (parse(url).throughput or DEFAULT_RU_PER_S))

    def disclose(self, outline: RunOutline) -> list[str]:
        settings, sentences = parse(outline.url), []
        if settings.keyspace:
            sentences.append("The keyspace stays as it is, but for the run's own tables and types.")
        if settings.consistency:
            sentences.append("Every read is eventual, whatever its pattern says (consistency=eventual).")
        return [*sentences, *self._cost(outline)]

    def _cost(self, outline: RunOutline) -> list[str]:
        cap, prices, service = outline.cap, outline.prices, outline.traits.billed_by
        if not cap:
            return ["Nothing caps the load (--max-charge), and the cluster's other users will feel it."]
        limit = f"It stops at {cap:,.0f} units (--max-charge)"
        if service == KEYSPACES:
            most = prices.amount(cap / 1e6 * prices.of(KeyspacesPrices).million_writes)
            return [
                f"{limit}: at most {most} on demand for what it sends and gets.",
                "Keyspaces also bills the rows that a filter passes over or a range delete removes, which "
                "the cap cannot see.",
            ]
        if service == PRODUCTS["cosmos"]:
            rates = prices.of(CosmosPrices)
            most = prices.amount(cap / 1e6 * rates.serverless_million_ru)
            ru_per_s = _provisioned(outline)
            hourly = prices.amount(ru_per_s / 100 * rates.manual_100_ru_hour * prices.regions)
            return [
                f"{limit}: at most {most} if serverless.",
                f"If not, its tables have {ru_per_s:,} RU/s together, which in {prices.regions} region(s) "
                f"cost {hourly} for each hour begun, until they are removed.",
            ]
        return [f"{limit}."]


def _provisioned(outline: RunOutline) -> int:
    """The RU/s of all tables on Cosmos DB. Each mark is a table too."""
    settings = parse(outline.url)
    plans = [plan for plans in outline.runs for plan in plans]
    tables = sum(len(plan.tables) for plan in plans)
    marks = len(outline.runs)
    if not settings.keyspace:
        marks = sum(len(CassandraSchema(plan, "run").keyspaces) for plan in plans)
    return tables * (settings.throughput or DEFAULT_RU_PER_S) + marks * DEFAULT_RU_PER_S
