"""Opening the driver's session: credentials, TLS and policies, and one clear message when it fails."""

import logging
import ssl
import time
from typing import Any

from cassandra import AuthenticationFailed, ConsistencyLevel, DriverException
from cassandra.cluster import EXEC_PROFILE_DEFAULT, Cluster, ExecutionProfile, NoHostAvailable
from cassandra.connection import DefaultEndPoint
from cassandra.policies import (
    DCAwareRoundRobinPolicy,
    ExponentialReconnectionPolicy,
    RetryPolicy,
    TokenAwarePolicy,
)
from gevent import monkey

from harness.backends.cassandra.authentication import auth_provider, login_refused
from harness.backends.cassandra.failures import causes_of, is_unauthorized
from harness.backends.cassandra.internals import VERSION, Connection
from harness.backends.cassandra.pending import RETRIES
from harness.backends.cassandra.settings import CassandraSettings, file_from
from harness.errors import BadInput, HarnessError, TargetFailed

AGREEMENT_S = 60  # for a schema change to reach every node
_CONNECT_S = 5


class WriteTimestamps:
    """Write timestamps in microseconds. They always rise, so of two writes from one client the later wins."""

    def __init__(self) -> None:
        self._last = 0

    def __call__(self) -> int:
        self._last = max(time.time_ns() // 1000, self._last + 1)
        return self._last


class _RetryIdempotent(RetryPolicy):  # type: ignore[misc]
    """For the driver's own session, whose default would repeat an increment after a lost connection."""

    def _decide(self, query: Any, *_: Any, retry_num: int, **__: Any) -> tuple[int, None]:
        safe = query is None or query.is_idempotent  # no query: a statement is being prepared
        return (self.RETRY_NEXT_HOST if safe and retry_num < RETRIES else self.RETHROW), None

    on_read_timeout = on_write_timeout = on_unavailable = on_request_error = _decide


def connect(settings: CassandraSettings) -> Any:
    if not monkey.is_module_patched("socket"):
        raise RuntimeError("The Cassandra client needs gevent's patching: import locust first.")
    # The driver logs every server warning and every failed reconnection, some with tracebacks.
    # What matters reaches the caller as an error, and is counted.
    driver_log = logging.getLogger("cassandra")
    if driver_log.level == logging.NOTSET:
        driver_log.setLevel(logging.CRITICAL)

    cluster = _cluster(settings)
    try:
        session = cluster.connect(wait_for_all_pools=True)
    except (NoHostAvailable, DriverException, OSError) as error:
        cluster.shutdown()
        raise _explain(error, settings, cluster) from None
    # The driver would go on without such a node, and the rest would carry its load.
    if cluster.auth_provider and cluster.auth_provider.refusal:
        cluster.shutdown()
        raise cluster.auth_provider.refusal
    return session


def _cluster(settings: CassandraSettings) -> Any:
    provider = auth_provider(settings)
    place = _bundle() if settings.service == "astra" else _contact_points(settings)
    profile = ExecutionProfile(
        load_balancing_policy=TokenAwarePolicy(DCAwareRoundRobinPolicy(settings.datacenter or "")),
        retry_policy=_RetryIdempotent(),
        consistency_level=ConsistencyLevel.LOCAL_QUORUM,
        request_timeout=settings.timeout,
    )
    try:
        return Cluster(
            **place,
            auth_provider=provider,
            connection_class=Connection,
            protocol_version=VERSION,
            compression=False,
            execution_profiles={EXEC_PROFILE_DEFAULT: profile},
            reconnection_policy=ExponentialReconnectionPolicy(0.05, 5, max_attempts=None),
            timestamp_generator=WriteTimestamps(),
            connect_timeout=min(_CONNECT_S, settings.timeout),
            control_connection_timeout=settings.timeout,
            max_schema_agreement_wait=AGREEMENT_S,
            idle_heartbeat_interval=10,
            idle_heartbeat_timeout=max(10, settings.timeout),
        )
    except (ValueError, KeyError, OSError) as error:  # only a bundle is opened this early
        raise BadInput(
            f"CASSANDRA_BUNDLE is not a secure connect bundle ({error}). Download it again."
        ) from None
    except DriverException as error:
        raise TargetFailed(f"Cannot reach Astra DB: {error}") from None


def _bundle() -> dict[str, Any]:
    bundle = file_from("CASSANDRA_BUNDLE")
    if not bundle:
        raise BadInput("cassandra://astra needs CASSANDRA_BUNDLE: the path of the secure connect bundle.")
    return {"cloud": {"secure_connect_bundle": str(bundle), "use_default_tempdir": True}}


def _contact_points(settings: CassandraSettings) -> dict[str, Any]:
    return {
        # As end points, names stay names, and are what a certificate is checked against.
        "contact_points": [DefaultEndPoint(host, port) for host, port in settings.hosts],
        "port": settings.hosts[0][1],
        "ssl_context": _tls_context() if settings.tls else None,
        "ssl_options": {"server_hostname": settings.tls_name} if settings.tls_name else None,
    }


def _tls_context() -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=file_from("CASSANDRA_CA"))
    except ssl.SSLError:
        raise BadInput("CASSANDRA_CA holds no certificate. Give a PEM file.") from None
    certificate, key = file_from("CASSANDRA_CERT"), file_from("CASSANDRA_KEY")
    if key and not certificate:
        raise BadInput("CASSANDRA_KEY is set without CASSANDRA_CERT. Set both.")
    if certificate:
        try:
            context.load_cert_chain(certificate, key, password="")  # never prompt
        except ssl.SSLError:
            raise BadInput(
                "CASSANDRA_CERT and CASSANDRA_KEY must be a certificate and its unencrypted key, as PEM."
            ) from None
    return context


def _explain(error: Exception, settings: CassandraSettings, cluster: Any) -> HarnessError:
    causes = causes_of(error)
    if any(isinstance(cause, AuthenticationFailed) for cause in causes):
        return login_refused(settings, sent=bool(cluster.auth_provider))
    if any(map(is_unauthorized, causes)):
        return TargetFailed(
            f"Cassandra at {settings.place} took the login, but does not let it read the system tables, "
            "which every driver needs. Grant it SELECT on them (on Amazon Keyspaces: cassandra:Select on "
            "the keyspaces system*)."
        )
    datacenters = sorted({host.datacenter for host in cluster.metadata.all_hosts() if host.datacenter})
    if settings.datacenter and datacenters and settings.datacenter not in datacenters:
        return BadInput(
            f"Cassandra at {settings.place} has no datacenter {settings.datacenter!r}. "
            f"Choose from {', '.join(datacenters)}."
        )
    cause = str(getattr(causes[0], "strerror", None) or causes[0]).rpartition("Last error: ")[2].rstrip(".")
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        fix = (
            "Set CASSANDRA_CA to the authority that signed it, or tls_name in the URL to the name it carries."
        )
    elif settings.tls:
        fix = "Check the address, that it speaks TLS, and whether it wants CASSANDRA_CERT and CASSANDRA_KEY."
    else:
        fix = "Check the address and that the server is up. If it speaks TLS, add ?tls=true to the URL."
    return TargetFailed(f"Cannot connect to Cassandra at {settings.place}: {cause}. {fix}")
