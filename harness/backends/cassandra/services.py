"""Which product answers at a CQL address, and what it can do."""

from dataclasses import dataclass
from typing import Any

from cassandra import Unauthorized

from harness.backends.cassandra.settings import Service
from harness.target import TargetInfo

_PRODUCTS: dict[Service, str] = {
    "cassandra": "Apache Cassandra",
    "keyspaces": "Amazon Keyspaces",
    "astra": "Astra DB",
    "cosmos": "Azure Cosmos DB for Apache Cassandra",
}


@dataclass(frozen=True)
class Features:
    views: bool
    indexes: bool  # storage-attached ones
    aggregates: bool


def identify(session: Any, by_name: Service) -> tuple[Service, TargetInfo, Features]:
    """A tunnel or a private endpoint hides a service's name, so the server is asked too."""
    result = session.execute("SELECT cluster_name, release_version FROM system.local WHERE key = 'local'")
    cluster_name, version = result.one()
    service = by_name
    if "RequestCharge" in (result.response_future.custom_payload or {}):
        service = "cosmos"
    elif cluster_name == "Amazon Keyspaces":
        service = "keyspaces"

    self_run = service == "cassandra"
    info = TargetInfo(
        database="cassandra",
        product=_PRODUCTS[service],
        version=version if self_run else None,  # a service reports the version that it imitates
        charge="measured" if service == "cosmos" else "modelled",
        unit="RU" if service == "cosmos" else "Keyspaces units",
        bills_by_request=service in ("keyspaces", "cosmos"),  # Astra does too, but not in these units
        real_latency=True,
        nodes=len(session.cluster.metadata.all_hosts()) if self_run else None,
    )
    features = Features(
        views=self_run and _views_enabled(session),
        indexes=service == "astra" or (self_run and int(version.split(".")[0]) >= 5),
        aggregates=service != "keyspaces",
    )
    return service, info, features


def _views_enabled(session: Any) -> bool:
    if "system_views" not in session.cluster.metadata.keyspaces:
        return True  # before 4.0 they were on by default
    names = "'materialized_views_enabled', 'enable_materialized_views'"
    try:
        rows = session.execute(f"SELECT value FROM system_views.settings WHERE name IN ({names})")
    except Unauthorized:
        return True  # creating one will tell
    return any(value == "true" for (value,) in rows)
