"""Which product answers at a CQL address, and what it can do."""

from typing import Any

from cassandra import Unauthorized

from harness.backends.cassandra.limitations import NO_INDEXES, NO_VIEWS, PRODUCTS, traits_of
from harness.backends.cassandra.settings import Service
from harness.target import Inspection, TargetInfo, Traits


def identify(session: Any, by_name: Service) -> tuple[Service, Inspection]:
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
        product=PRODUCTS[service],
        version=version if self_run else None,  # a service reports the version that it imitates
        charge="measured" if service == "cosmos" else "modelled",
        unit="RU" if service == "cosmos" else "Keyspaces units",
        bills_by_request=service in ("keyspaces", "cosmos"),  # Astra does too, but not in these units
        real_latency=True,
        nodes=len(session.cluster.metadata.all_hosts()) if self_run else None,
    )
    traits = traits_of(service)
    if self_run:
        lacks = {NO_VIEWS: not _views_enabled(session), NO_INDEXES: int(version.split(".")[0]) < 5}
        traits = Traits(frozenset(name for name, lacking in lacks.items() if lacking))
    return service, Inspection(info, traits)


def _views_enabled(session: Any) -> bool:
    if "system_views" not in session.cluster.metadata.keyspaces:
        return True  # before 4.0 they were on by default
    names = "'materialized_views_enabled', 'enable_materialized_views'"
    try:
        rows = session.execute(f"SELECT value FROM system_views.settings WHERE name IN ({names})")
    except Unauthorized:
        return True  # creating one will tell
    return any(value == "true" for (value,) in rows)
