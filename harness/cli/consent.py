"""Nothing is made on a remote target until the user has seen what, and the most that it can cost."""

from collections.abc import Sequence

from harness.backends.cassandra import settings as cassandra_settings
from harness.backends.cosmos import settings as cosmos_settings
from harness.backends.names import namespace
from harness.cli.planning import Planned
from harness.cli.screen import confirm, note
from harness.cli.targets import is_remote
from harness.data import Dataset
from harness.forecast.prices import Prices

# Of a run on a service that bills, unless the user sets another. A bundled study needs far less.
_DEFAULT_CHARGE_CAP = 5_000_000


def obtain(
    runs: Sequence[Planned], target: str, cap: float | None, prices: Prices, *, yes: bool
) -> float | None:
    """Returns the cap on the charge of each run."""
    if not is_remote(target):
        return cap
    if runs[0].kind == "cosmos":
        settings = cosmos_settings.parse(target)
        place, bills, creates = settings.endpoint, True, not settings.existing_containers
    else:
        cql = cassandra_settings.parse(target)
        place, bills, creates = cql.place, cql.service != "cassandra", True
    cap = cap or (_DEFAULT_CHARGE_CAP if bills else None)
    times = f", {len(runs)} times in turn" if len(runs) > 1 else ""
    note(
        f"This will {'create, fill and load-test' if creates else 'fill and load-test'}{times}, on {place}:",
        "bold",
    )
    for layout in runs[0].plans:
        note(f"  {layout}: {_inventory(runs, layout, creates)}")
    total = cap and cap * len(runs)
    note(
        _cosmos_cost(runs, target, total, prices)
        if runs[0].kind == "cosmos"
        else _cql_cost(target, total, prices)
    )
    confirm("Go ahead?", yes=yes)
    return cap


def _inventory(runs: Sequence[Planned], layout: str, creates: bool) -> str:
    plan = runs[0].plans[layout]
    datasets = [(Dataset(run.study, 0), run.plans[layout]) for run in runs]
    rows = max(sum(data.count(c.entity) for c in each.collections.values()) for data, each in datasets)
    homes = dict.fromkeys(namespace(plan, c, "run" if creates else None) for c in plan.collections.values())
    return f"{', '.join(plan.tables)} in {', '.join(homes)}; about {rows:,} rows"


def _cosmos_cost(runs: Sequence[Planned], target: str, cap: float | None, prices: Prices) -> str:
    throughput, rates = cosmos_settings.parse(target).throughput, prices.cosmos
    assert cap
    limit = f"It stops at {cap:,.0f} RU (--max-charge)"
    if not (throughput and throughput.ru_per_s):
        most = _money(cap / 1e6 * rates.serverless_million_ru, prices)
        return f"{limit}: at most {most} if billed by request."
    containers = sum(len(plan.tables) for run in runs for plan in run.plans.values())
    price = rates.autoscale_100_ru_hour if throughput.kind == "autoscale" else rates.manual_100_ru_hour
    hourly = _money(containers * throughput.ru_per_s / 100 * price * prices.regions, prices)
    return (
        f"It buys {throughput}. {containers} containers in {prices.regions} region(s) cost at most "
        f"{hourly} for each hour begun, until they are removed. {limit}."
    )


def _cql_cost(target: str, cap: float | None, prices: Prices) -> str:
    if not cap:
        return "Nothing caps the load (--max-charge), and the cluster's other users will feel it."
    service, limit = cassandra_settings.parse(target).service, f"It stops at {cap:,.0f} units (--max-charge)"
    if service == "keyspaces":
        most = _money(cap / 1e6 * prices.keyspaces.million_writes, prices)
        return (
            f"{limit}: at most {most} on demand for what it sends and gets. Keyspaces also bills the rows "
            "that a filter passes over or a range delete removes, which the cap cannot see."
        )
    if service == "cosmos":
        most = _money(cap / 1e6 * prices.cosmos.serverless_million_ru, prices)
        hourly = _money(4 * prices.cosmos.manual_100_ru_hour, prices)
        return f"{limit}: at most {most} if serverless. If not, each table bills {hourly} an hour (400 RU/s)."
    return f"{limit}."


def _money(amount: float, prices: Prices) -> str:
    return f"{max(amount, 0.01):,.2f} {prices.currency}"
