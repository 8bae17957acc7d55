"""A metered Cosmos DB client for a gevent-patched process."""

import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import azure.cosmos
import gevent
from azure.core.credentials import TokenCredential
from azure.core.exceptions import AzureError, ClientAuthenticationError
from azure.cosmos.exceptions import CosmosHttpResponseError

from harness.backends.cosmos import probes
from harness.backends.cosmos.container import CROSS_PARTITION, ConsistencyHeader, Container, PartitionValue
from harness.backends.cosmos.failures import failure_of, failure_of_creating, is_transient
from harness.backends.cosmos.fanout import concurrently
from harness.backends.cosmos.ownership import Databases, Definition
from harness.backends.cosmos.sdk_internals import prefer_regions, relax_to_session
from harness.backends.cosmos.settings import CosmosSettings, Throughput, is_azure_host, parse
from harness.backends.cosmos.transport import Transport
from harness.backends.cosmos.writes import Create, Delete, Item, Patch, Replace, Upsert, Write
from harness.errors import BadInput, HarnessError, TargetFailed
from harness.target import Owned, TargetInfo

__all__ = [
    "CROSS_PARTITION",
    "ConsistencyHeader",
    "Container",
    "CosmosClient",
    "Create",
    "Delete",
    "Item",
    "PartitionValue",
    "Patch",
    "Replace",
    "Upsert",
    "Write",
    "concurrently",
]

_SIMULATOR_ID = "nosql-harness-simulator"
_MAX_THROTTLED_TRIES = 200  # the timeout bounds the waiting; this bounds a target that asks for no wait
_CONNECT_S = 5
_SIGN_IN_S = 30


class CosmosClient:
    """`sdk` is the official client, and what is sent through it is metered too.

    `credential` stands in for DefaultAzureCredential where the URL says auth=entra.
    """

    def __init__(self, url: str, credential: TokenCredential | None = None) -> None:
        self.settings = parse(url)
        self.sdk, account = _connect(self.settings, self.settings.key or credential or _default_credential())
        # A tunnel hides the account's name, but the account gives its regions' addresses itself.
        endpoints = [region.get("databaseAccountEndpoint", "") for region in account["readableLocations"]]
        self.is_azure = self.settings.azure or any(
            is_azure_host(urlsplit(each).hostname) for each in endpoints
        )
        self.is_simulator = account.get("id") == _SIMULATOR_ID and not self.is_azure
        self.regions = len(endpoints)
        if self.is_azure:
            self.settings = self.settings.on_azure()
        self.info = _identify(self.is_azure, self.is_simulator)
        policy = account.get("userConsistencyPolicy") or {}
        self.account_consistency: str = policy.get("defaultConsistencyLevel", "Session")
        if self.account_consistency in ("Strong", "BoundedStaleness"):
            relax_to_session(self.sdk)
        self._databases = Databases(self.sdk, self.settings)

    def container(self, database: str, name: str) -> Container:
        """Reads the container's metadata now, so that no operation pays for it."""
        return Container(self.sdk, database, name, self.settings.timeout_s)

    def probe_charge(self, container: Container) -> None:
        """Finds out whether the target's charges mean anything, and updates `info`. Leaves no item behind."""
        if self.is_simulator or self.is_azure:
            return
        with _translated():
            small, large = (probes.charge_of_writing(container, size) for size in (0, 20_000))
        metered = 0 < small < large
        self.info = replace(self.info, charge="measured" if metered else "unknown", bills_by_request=metered)

    def ignores_etags_in_batches(self, container: Container) -> bool:
        if self.is_simulator or self.is_azure:
            return False
        with _translated():
            return probes.ignores_etags_in_batches(container)

    def create_database(
        self, name: str, run: str, containers: Sequence[Definition], shared: Throughput | None = None
    ) -> None:
        """With `shared` the database has the throughput, and a later call can add containers to it."""
        try:
            self._databases.create(name, run, containers, shared)
        except AzureError as error:
            raise failure_of_creating(error) from error

    @property
    def containers_created(self) -> int:
        return self._databases.containers_created

    def database_names(self) -> list[str]:
        with _translated():
            return [database["id"] for database in self._databases.databases()]

    def owned(self) -> list[Owned]:
        with _translated():
            return self._databases.owned()

    def touch(self, owned: Owned) -> None:
        with _translated():
            self._databases.touch(owned)

    def containers_in(self, database: str) -> list[str]:
        with _translated():
            return [container["id"] for container in self._databases.containers(database)]

    def drop(self, owned: Owned) -> None:
        with _translated():
            self._databases.drop(owned)

    def close(self) -> None:
        self.sdk.close()


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except AzureError as error:
        raise failure_of(error) from error


def _default_credential() -> TokenCredential:
    try:
        from azure.identity import DefaultAzureCredential
    except ImportError:
        raise BadInput("--target: auth=entra needs an extra. Install 'nosql-harness[entra]'.") from None
    credential: TokenCredential = DefaultAzureCredential()
    return credential


def _connect(
    settings: CosmosSettings, credential: str | TokenCredential
) -> tuple[azure.cosmos.CosmosClient, dict[str, Any]]:
    """The SDK's client and the account's description of itself."""
    account: dict[str, Any] = {}
    limit_s = _CONNECT_S if settings.key else _SIGN_IN_S
    silence = TargetFailed(f"{settings.endpoint} gave no answer in {limit_s} s. Check the address and port.")
    # An emulator or a tunnel advertises an address that cannot be reached from here.
    discovers = settings.azure or settings.region is not None
    only = None if discovers else settings.endpoint
    options: dict[str, Any] = {
        "transport": Transport(settings.timeout_s, settings.ca_file, settings.plain_http, only),
        "read_timeout": settings.timeout_s,
        "enable_endpoint_discovery": discovers,
        "retry_throttle_total": _MAX_THROTTLED_TRIES,
        "retry_throttle_backoff_max": settings.timeout_s,
        # The transport repeats a dropped read, and the SDK's other policies move on to the next region.
        "retry_connect": 0,
        "retry_read": 0,
        "response_hook": lambda _, body: account.update(body),
    }
    try:
        with gevent.Timeout(limit_s, silence):
            sdk = azure.cosmos.CosmosClient(settings.endpoint, credential, **options)
    except AzureError as error:
        raise _refusal(error, settings) from None
    except (AttributeError, TypeError, ValueError):  # the SDK took some other server's page for an account
        raise _not_cosmos(settings) from None
    try:
        if "readableLocations" not in account:
            raise _not_cosmos(settings)
        if settings.region:
            prefer_regions(sdk, _nearest_first(account, settings.region))
    except HarnessError:
        sdk.close()
        raise
    return sdk, account


def _nearest_first(account: dict[str, Any], preferred: str) -> list[str]:
    """All of the account's regions, because the SDK fails over only to those that it is given."""
    regions = [location["name"] for location in account["readableLocations"]]
    if _region_id(preferred) not in map(_region_id, regions):
        raise BadInput(f"--target: the account has no region '{preferred}'. It has {', '.join(regions)}.")
    return sorted(regions, key=lambda region: _region_id(region) != _region_id(preferred))


def _region_id(name: str) -> str:
    return name.replace(" ", "").lower()


def _not_cosmos(settings: CosmosSettings) -> TargetFailed:
    return TargetFailed(f"{settings.endpoint} is not a Cosmos DB account. Check the address and port.")


def _refusal(error: AzureError, settings: CosmosSettings) -> HarnessError:
    place = settings.endpoint
    if isinstance(error, ClientAuthenticationError):
        return BadInput(str(failure_of(error)))
    if isinstance(error.inner_exception, ssl.SSLCertVerificationError):
        return BadInput(
            f"The certificate of {place} is not trusted ({error.inner_exception.verify_message}). "
            "For an emulator, export its certificate and add ?ca=FILE to the URL."
        )
    status = error.status_code if isinstance(error, CosmosHttpResponseError) else None
    if status == 401:
        if not settings.key:
            return BadInput(f"{place} refused the Entra ID token. Sign in to the account's own tenant.")
        if "Local Authorization is disabled" in str(error):
            return BadInput(f"{place} has keys turned off. Add ?auth=entra to the URL.")
        return BadInput(f"{place} refused the key. Set COSMOS_KEY to a read-write key of this account.")
    if status == 403:
        return BadInput(f"{place} refused access. {failure_of(error)}")
    failure = failure_of(error)
    if not is_transient(failure):
        return _not_cosmos(settings)
    return TargetFailed(f"{place}: {failure}. Check that the target is running, and its scheme and port.")


def _identify(is_azure: bool, is_simulator: bool) -> TargetInfo:
    emulator = TargetInfo(
        database="cosmos",
        product="Cosmos DB emulator",
        version=None,
        charge="unknown",  # until it is probed
        unit="RU",
        bills_by_request=False,
        real_latency=False,
        nodes=None,
    )
    if is_simulator:
        return replace(emulator, product="Cosmos DB simulator", charge="modelled", bills_by_request=True)
    if is_azure:
        return replace(
            emulator, product="Azure Cosmos DB", charge="measured", bills_by_request=True, real_latency=True
        )
    return emulator
