"""Creates databases that carry the harness's mark, and drops nothing else."""

import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import azure.cosmos
import gevent
from azure.core.exceptions import AzureError
from azure.cosmos import DatabaseProxy, PartitionKey, ThroughputProperties
from azure.cosmos.exceptions import (
    CosmosHttpResponseError,
    CosmosResourceExistsError,
    CosmosResourceNotFoundError,
)

from harness.backends.cosmos.failures import with_few_retries
from harness.backends.cosmos.marks import marked_name, marked_policy, run_of
from harness.backends.cosmos.settings import CosmosSettings, Throughput
from harness.errors import BadInput, TargetFailed
from harness.target import Owned

Definition = Mapping[str, Any]  # as in the REST API: id, partitionKey, indexingPolicy, defaultTtl

_HEARTBEAT = "nh-heartbeat-"  # A run's other names start with "nh_".
_TIMEOUT_S = 60  # creating waits for partitions, and listing shares a small allowance of RU


class Databases:
    """Raises the SDK's errors, apart from those that the user can put right."""

    def __init__(self, sdk: azure.cosmos.CosmosClient, settings: CosmosSettings) -> None:
        self._sdk = sdk
        self._settings = settings
        self._made: set[Owned] = set()  # ours even if neither its name nor a container carries the mark
        self.containers_created = 0
        self._heartbeat: gevent.Greenlet[..., Any] | None = None

    def create(
        self, name: str, run: str, containers: Sequence[Definition], shared: Throughput | None = None
    ) -> None:
        """With `shared`, the database has that throughput and its containers have none of their own."""
        if self._settings.existing_containers:
            for definition in containers:
                with_few_retries(partial(_verify, self._sdk.get_database_client(name), definition))
            return
        if not (shared and Owned(name, run) in self._made):
            self._create_database(name, run, shared)
        database = self._sdk.get_database_client(name)
        try:
            for definition in containers:
                _create_container(database, definition, run, None if shared else self._settings.throughput)
                self.containers_created += 1
        except BaseException:
            if not shared:  # Other layouts have their containers in a shared one.
                with suppress(AzureError):  # what stays is still listed by `owned`
                    self.drop(Owned(name, run))
            raise

    def _create_database(self, name: str, run: str, throughput: Throughput | None) -> None:
        try:
            with_few_retries(
                partial(
                    self._sdk.create_database,
                    name,
                    offer_throughput=_offer(throughput),
                    read_timeout=_TIMEOUT_S,
                )
            )
        except CosmosResourceExistsError:
            if run_of({"id": name}) != run:  # Or else a try that got no answer has made it.
                raise TargetFailed(
                    f"The database {name} already exists and was left as it is. "
                    "If an earlier run left it, remove it with `nosql-harness clean --target URL`."
                ) from None
        self._made.add(Owned(name, run))

    def owned(self) -> list[Owned]:
        if self._settings.existing_containers:
            return []
        if self._heartbeat is not None:
            self._heartbeat.join()
        found = set(self._made)
        heartbeats: set[Owned] = set()
        seen_at: dict[str, float] = {}
        databases = self.databases()
        for database in databases:
            is_heartbeat = _is_heartbeat(database)
            for resource in [database] if is_heartbeat else [database, *self.containers(database["id"])]:
                run = run_of(resource)
                if run:
                    (heartbeats if is_heartbeat else found).add(Owned(database["id"], run))
                    seen_at[run] = max(seen_at.get(run, 0), resource.get("_ts", 0))
        names = {database["id"] for database in databases}
        found = {each for each in found if each.name in names}
        # A heartbeat goes with its run's data, so it is listed only if that has gone without it.
        runs = {each.run for each in found}
        found |= {each for each in heartbeats if each.run not in runs}
        listed = [Owned(each.name, each.run, seen_at.get(each.run) or None) for each in found]
        return sorted(listed, key=lambda owned: (owned.name, owned.run))

    def touch(self, owned: Owned) -> None:
        """Creates an empty database, whose `_ts` is the time, and drops the previous one.

        It is free, and leaves the measured containers alone. Replacing a container would not do: the Linux
        emulator ignores that, and Azure does not promise a new `_ts` if nothing changes.
        """

        def renew() -> AzureError | None:
            name = marked_name(_HEARTBEAT + secrets.token_hex(4), owned.run)
            try:
                self._sdk.create_database(name)
                self._drop_heartbeats(owned.run, spared=name)
            except AzureError as error:
                return error
            return None

        # It goes on if its caller is killed, and `owned` waits for it, so cleaning up cannot overtake it.
        self._heartbeat = gevent.spawn(renew)
        error = self._heartbeat.get()
        if error:
            raise error

    def _drop_heartbeats(self, run: str, spared: str | None = None) -> None:
        for database in self.databases():
            if _is_heartbeat(database) and run_of(database) == run and database["id"] != spared:
                self._drop_database(database["id"])

    def drop(self, owned: Owned) -> None:
        if self._settings.existing_containers:
            return
        runs = {container["id"]: run_of(container) for container in self.containers(owned.name)}
        ours = [container for container, run in runs.items() if run == owned.run]
        has_marked_name = run_of({"id": owned.name}) == owned.run
        others = sorted(runs.keys() - set(ours))
        if others:
            database = self._sdk.get_database_client(owned.name)
            for container in ours:
                with suppress(CosmosResourceNotFoundError):
                    with_few_retries(partial(database.delete_container, container))
        elif ours or has_marked_name or owned in self._made:
            self._drop_database(owned.name)
        self._made.discard(owned)
        self._drop_heartbeats(owned.run)
        if others and has_marked_name:  # It may have throughput of its own, which is still billed.
            raise TargetFailed(
                f"it holds a container that is not the run's ({others[0]}). Move or delete that first"
            )

    def _drop_database(self, name: str) -> None:
        with suppress(CosmosResourceNotFoundError):
            with_few_retries(partial(self._sdk.delete_database, name))

    def databases(self) -> list[dict[str, Any]]:
        return with_few_retries(lambda: list(self._sdk.list_databases(timeout=_TIMEOUT_S)))

    def containers(self, database: str) -> list[dict[str, Any]]:
        proxy = self._sdk.get_database_client(database)
        try:
            return with_few_retries(lambda: list(proxy.list_containers(timeout=_TIMEOUT_S)))
        except CosmosResourceNotFoundError:  # another run dropped it meanwhile
            return []


def _is_heartbeat(database: Definition) -> bool:
    return bool(database["id"].startswith(_HEARTBEAT) and run_of(database))


def _create_container(
    database: DatabaseProxy, definition: Definition, run: str, throughput: Throughput | None
) -> None:
    key = definition["partitionKey"]
    paths = key["paths"] if key.get("kind") == "MultiHash" else key["paths"][0]
    create = partial(
        database.create_container,
        definition["id"],
        PartitionKey(paths, version=key.get("version", 2)),
        indexing_policy=marked_policy(definition.get("indexingPolicy") or {}, run),
        unique_key_policy=definition.get("uniqueKeyPolicy"),
        default_ttl=definition.get("defaultTtl"),
        offer_throughput=_offer(throughput),
        read_timeout=_TIMEOUT_S,
    )
    try:
        # The database is this run's own, so only a try that got no answer can have made the container.
        with suppress(CosmosResourceExistsError):
            with_few_retries(create)
    except CosmosHttpResponseError as error:
        if error.status_code == 400 and "serverless" in str(error).lower():
            raise BadInput(
                "--target: the account is serverless and sells no throughput. Add ?throughput=serverless."
            ) from None
        raise
    container = database.get_container_client(definition["id"])
    if throughput and throughput.kind == "serverless" and _is_provisioned(container):
        raise BadInput(
            "--target: the account is not serverless, so its containers bill by the hour. "
            "Give ?throughput=manual:N or ?throughput=autoscale:N."
        )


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
