"""Apache Cassandra and the services that speak CQL, as the rest of the harness sees them."""

from harness.backends.base import Backend, Database, RunOutline, TargetUrl
from harness.backends.cassandra.costing import CassandraCostModel
from harness.backends.cassandra.limitations import PRODUCTS, traits_of
from harness.backends.cassandra.rules import CassandraRules
from harness.backends.cassandra.schema import CassandraSchema
from harness.backends.cassandra.settings import login, parse
from harness.backends.cassandra.tariff import KEYSPACES, KeyspacesPrices
from harness.backends.cosmos.tariff import CosmosPrices
from harness.plan.steps import LayoutPlan
from harness.target import Traits, is_loopback


class CassandraBackend(Backend):
    name = CassandraCostModel.database
    schemes = ("cassandra",)
    url_form = "cassandra://HOST:PORT"
    tariff = CassandraCostModel.tariff

    def rules(self, limitations: frozenset[str] = frozenset()) -> CassandraRules:
        return CassandraRules(limitations)

    def schema(self, plan: LayoutPlan) -> CassandraSchema:
        return CassandraSchema(plan, None)

    def cost_model(self, plan: LayoutPlan) -> CassandraCostModel:
        return CassandraCostModel(plan)

    def parse_url(self, url: str) -> TargetUrl:
        settings = parse(url)
        login()
        loopback = all(is_loopback(host) for host, _ in settings.hosts)
        return TargetUrl(settings.place, loopback)

    def expected_traits(self, target: str) -> Traits:
        return Traits() if target == self.name else traits_of(parse(target).service)

    def connect(self, url: str) -> Database:
        from harness.backends.cassandra.database import CassandraDatabase

        return CassandraDatabase(url)

    def homes(self, url: str, plan: LayoutPlan) -> list[str]:
        return list(CassandraSchema(plan, "run").keyspaces)

    def disclose(self, outline: RunOutline) -> list[str]:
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
            hourly = prices.amount(4 * rates.manual_100_ru_hour)
            return [
                f"{limit}: at most {most} if serverless.",
                f"If not, each table bills {hourly} an hour (400 RU/s).",
            ]
        return [f"{limit}."]
