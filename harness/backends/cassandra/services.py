"""Which product answers at a CQL address, and what it can do."""

import re
from typing import Any

from cassandra import ConsistencyLevel, InvalidRequest, Unauthorized
from cassandra.query import SimpleStatement

from harness.backends.cassandra.limitations import (
    NO_COUNTERS,
    NO_INDEXES,
    NO_UNIFIED,
    NO_VIEWS,
    PRODUCTS,
    traits_of,
)
from harness.backends.cassandra.settings import CassandraSettings, Service, service_named
from harness.errors import BadInput
from harness.target import Inspection, TargetInfo, Traits

_COUNTERS_WITH_TABLETS = (2026, 1)  # ScyllaDB's first version to have them


def identify(session: Any, settings: CassandraSettings) -> tuple[Service, Inspection]:
    """A tunnel or a private endpoint hides a service's name, so the server is asked too."""
    result = _select(session, "SELECT cluster_name, release_version FROM system.local WHERE key = 'local'")
    cluster_name, version = result.one()
    service = settings.service
    if "RequestCharge" in (result.response_future.custom_payload or {}):
        service = "cosmos"
    elif cluster_name == "Amazon Keyspaces":
        service = "keyspaces"
    elif session.cluster.metadata.dbaas:
        service = "astra"
    elif service == "cassandra":
        service = service_named(settings.tls_name or "")

    traits = traits_of(service)
    if service == "cassandra":
        scylla_version = _value(session, "SELECT version FROM system.versions WHERE key = 'local'")
        if scylla_version:
            service, version = "scylla", scylla_version
            traits = _scylla_traits(session, version, settings.keyspace)
        else:
            traits = _cassandra_traits(session, version)
    if service != "cosmos" and (settings.throughput or settings.consistency):
        raise BadInput(
            f"In the target's URL, throughput and consistency are only for {PRODUCTS['cosmos']}, and this is "
            f"{PRODUCTS[service]}. Remove them."
        )

    self_run = not traits.billed_by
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
    return service, Inspection(info, traits)


def _cassandra_traits(session: Any, version: str) -> Traits:
    is_old = int(version.split(".")[0]) < 5
    lacks = {NO_VIEWS: not _views_enabled(session), NO_INDEXES: is_old, NO_UNIFIED: is_old}
    return Traits(frozenset(name for name, lacking in lacks.items() if lacking))


def _views_enabled(session: Any) -> bool:
    if "system_views" not in session.cluster.metadata.keyspaces:
        return True  # before 4.0 they were on by default
    names = "'materialized_views_enabled', 'enable_materialized_views'"
    try:
        rows = _select(session, f"SELECT value FROM system_views.settings WHERE name IN ({names})")
    except Unauthorized:
        return True  # creating one will tell
    return any(value == "true" for (value,) in rows)


def _scylla_traits(session: Any, version: str, keyspace: str | None) -> Traits:
    """A run's own keyspaces are made without tablets, unless the cluster enforces them."""
    if keyspace:
        cql = "SELECT initial_tablets FROM system_schema.scylla_keyspaces WHERE keyspace_name = %s"
        has_tablets = _value(session, cql, keyspace) is not None
    else:
        mode = _value(
            session, "SELECT value FROM system.config WHERE name = 'tablets_mode_for_new_keyspaces'"
        )
        has_tablets = "enforced" in (mode or "")
    limitations = {NO_INDEXES, NO_UNIFIED}
    if has_tablets:
        limitations.add(NO_VIEWS)  # Later versions have them, but only with as many racks as replicas.
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < _COUNTERS_WITH_TABLETS:
            limitations.add(NO_COUNTERS)
    return Traits(frozenset(limitations))


def _value(session: Any, cql: str, *values: object) -> Any:
    """None if there is no such table or row, or the role may not read it."""
    try:
        row = _select(session, cql, *values).one()
    except (InvalidRequest, Unauthorized):
        return None
    return row[0] if row else None


def _select(session: Any, cql: str, *values: object) -> Any:
    """At a level that every product takes."""
    return session.execute(SimpleStatement(cql, consistency_level=ConsistencyLevel.LOCAL_ONE), values)
