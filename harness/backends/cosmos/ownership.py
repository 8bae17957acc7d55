"""Creates databases that carry the harness's mark, and drops nothing else.

The mark is an excluded index path that names the run. No item has such a property, so it costs nothing, and
it is part of a container's definition, so no container exists without it.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import azure.cosmos
from azure.core.exceptions import AzureError
from azure.cosmos import DatabaseProxy, PartitionKey, ThroughputProperties
from azure.cosmos.exceptions import (
    CosmosHttpResponseError,
    CosmosResourceExistsError,
    CosmosResourceNotFoundError,
)

from harness.backends.cosmos.settings import CosmosSettings, Throughput
from harness.errors import BadInput, TargetFailed
from harness.target import Owned

Definition = Mapping[str, Any]  # as in the REST API: id, partitionKey, indexingPolicy, defaultTtl

_MARK = re.compile(r'/"?_nosql_harness_run_([\w-]+)"?/\?')
_TIMEOUT_S = 60  # creating waits for partitions, and listing shares a small allowance of RU


class Databases:
    """Raises the SDK's errors, apart from those that the user can put right."""

    def __init__(self, sdk: azure.cosmos.CosmosClient, settings: CosmosSettings) -> None:
        self._sdk = sdk
        self._settings = settings
        self._made: set[Owned] = set()  # ours even before a container carries the mark

    def create(self, name: str, run: str, containers: Sequence[Definition]) -> None:
        if self._settings.existing_containers:
            for definition in containers:
                _verify(self._sdk.get_database_client(name), definition)
            return
        try:
            database = self._sdk.create_database(name)
        except CosmosResourceExistsError:
            raise TargetFailed(
                f"The database {name} already exists and was left as it is. "
                "If an earlier run left it, remove it with `nosql-harness clean --target URL`."
            ) from None
        self._made.add(Owned(name, run))
        try:
            for definition in containers:
                _create_container(database, definition, run, self._settings.throughput)
        except BaseException:
            with suppress(AzureError):  # what stays is still listed by `owned`
                self.drop(Owned(name, run))
            raise

    def owned(self) -> list[Owned]:
        if self._settings.existing_containers:
            return []
        found: set[Owned] = set()
        for name in [database["id"] for database in self._sdk.list_databases(timeout=_TIMEOUT_S)]:
            newest_first = sorted(self.containers(name), key=lambda each: -each.get("_ts", 0))
            found.update(Owned(name, run, each.get("_ts")) for each in newest_first if (run := _run_of(each)))
            found.update(made for made in self._made if made.name == name)
        return sorted(found, key=lambda owned: (owned.name, owned.run))

    def touch(self, owned: Owned) -> None:
        """Replacing a container's definition with itself renews its `_ts`, and changes nothing else."""
        for container in self.containers(owned.name):
            if _run_of(container) == owned.run:
                self._sdk.get_database_client(owned.name).replace_container(
                    container["id"],
                    _partition_key(container),
                    indexing_policy=container["indexingPolicy"],
                    default_ttl=container.get("defaultTtl"),
                )
                return

    def drop(self, owned: Owned) -> None:
        if self._settings.existing_containers:
            return
        runs = {container["id"]: _run_of(container) for container in self.containers(owned.name)}
        ours = [container for container, run in runs.items() if run == owned.run]
        if len(ours) < len(runs):
            for container in ours:
                with suppress(CosmosResourceNotFoundError):
                    self._sdk.get_database_client(owned.name).delete_container(container)
        elif ours or owned in self._made:
            with suppress(CosmosResourceNotFoundError):
                self._sdk.delete_database(owned.name)
        self._made.discard(owned)

    def containers(self, database: str) -> list[dict[str, Any]]:
        try:
            return list(self._sdk.get_database_client(database).list_containers(timeout=_TIMEOUT_S))
        except CosmosResourceNotFoundError:  # another run dropped it meanwhile
            return []


def _run_of(container: Definition) -> str | None:
    for excluded in (container.get("indexingPolicy") or {}).get("excludedPaths") or ():
        if mark := _MARK.fullmatch(excluded["path"]):
            return mark[1]
    return None


def _marked(policy: Mapping[str, Any], run: str) -> dict[str, Any]:
    mark = f'/"_nosql_harness_run_{run}"/?'
    if not _MARK.fullmatch(mark):
        raise ValueError(f"A run's name holds only letters, digits, '_' and '-', not {run!r}.")
    included, excluded = policy.get("includedPaths", []), policy.get("excludedPaths", [])
    if all(entry["path"] != "/*" for entry in (*included, *excluded)):  # once paths are listed, it must be
        included = [*included, {"path": "/*"}]
    return {**policy, "includedPaths": included, "excludedPaths": [*excluded, {"path": mark}]}


def _create_container(
    database: DatabaseProxy, definition: Definition, run: str, throughput: Throughput | None
) -> None:
    try:
        container = database.create_container(
            definition["id"],
            _partition_key(definition),
            indexing_policy=_marked(definition.get("indexingPolicy") or {}, run),
            default_ttl=definition.get("defaultTtl"),
            offer_throughput=_offer(throughput),
            read_timeout=_TIMEOUT_S,
        )
    except CosmosHttpResponseError as error:
        if error.status_code == 400 and "serverless" in str(error).lower():
            raise BadInput(
                "--target: the account is serverless and sells no throughput. Add ?throughput=serverless."
            ) from None
        raise
    if throughput and throughput.kind == "serverless" and _is_provisioned(container):
        raise BadInput(
            "--target: the account is not serverless, so its containers bill by the hour. "
            "Give ?throughput=manual:N or ?throughput=autoscale:N."
        )


def _partition_key(definition: Definition) -> PartitionKey:
    key = definition["partitionKey"]
    return PartitionKey(key["paths"][0], kind="Hash", version=key.get("version", 2))


def _offer(throughput: Throughput | None) -> ThroughputProperties | int | None:
    if throughput and throughput.kind == "autoscale":
        return ThroughputProperties(auto_scale_max_throughput=throughput.ru_per_s)
    return throughput.ru_per_s if throughput else None


def _is_provisioned(container: azure.cosmos.ContainerProxy) -> bool:
    """An account with provisioned throughput gives 400 RU/s, unasked, to a container that names none."""
    try:
        container.get_throughput()
    except CosmosHttpResponseError as error:
        if error.status_code in (400, 404):
            return False
        raise
    return True


def _verify(database: DatabaseProxy, definition: Definition) -> None:
    container = database.get_container_client(definition["id"])
    place = f"The container {database.id}/{container.id}"
    fix = "Have it made as `nosql-harness explain STUDY --ddl` prints it."
    try:
        found = container.read()["partitionKey"]["paths"]
    except CosmosResourceNotFoundError:
        raise BadInput(f"{place} does not exist. {fix}") from None
    if found != (wanted := list(definition["partitionKey"]["paths"])):
        raise BadInput(f"{place} is partitioned by {', '.join(found)}, not {', '.join(wanted)}. {fix}")
    items = container.query_items(
        "SELECT c.id FROM c", enable_cross_partition_query=True, max_item_count=1, timeout=_TIMEOUT_S
    )
    if next(iter(items), None):
        raise BadInput(f"{place} holds items, and a run needs it empty. {fix}")
