"""A child process that reads a live account: each container's definition, and a sample of its items."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any
from urllib.parse import unquote, urlsplit

from azure.core.exceptions import AzureError
from azure.cosmos import ContainerProxy
from azure.cosmos.exceptions import CosmosHttpResponseError

from harness.backends.cosmos.client import CosmosClient
from harness.backends.cosmos.failures import failure_of
from harness.errors import BadInput, TargetFailed
from harness.run import children
from harness.run.parent import Parent
from harness.study.parsing.faults import advice

_SAMPLE_ITEMS = 2000
_SAMPLE_BYTES = 10_000_000
_COUNTED_ITEMS = 100  # whose partitions are counted, in a container that is larger than the sample
_MOST_CONTAINERS = 100


def serve(parent: Parent) -> None:
    parts = urlsplit(parent.receive()["url"])
    path = [unquote(step) for step in parts.path.split("/") if step not in ("", "dbs", "colls")]
    with closing(CosmosClient(parts._replace(path="/").geturl())) as client:
        try:
            for place, database, container in _containers(client, path):
                found = {"place": place, "database": database, "resource": container.read(), "items": []}
                found["options"] = _throughput(container)
                try:
                    _sample(container, found)
                except AzureError as error:
                    loss = (
                        f"the items of `{container.id}` were not all measured ({failure_of(error).args[0]})."
                    )
                    parent.send(omitted=[place, loss])
                parent.send(container=found)
        except AzureError as error:
            raise TargetFailed(f"{client.settings.endpoint}: {failure_of(error)}") from None


def _containers(client: CosmosClient, path: list[str]) -> Iterator[tuple[str, str, ContainerProxy]]:
    endpoint = client.settings.endpoint
    names = [
        (database, container)
        for database in _chosen(client.database_names(), path[:1], f"{endpoint} has no database")
        for container in _chosen(client.containers_in(database), path[1:2], f"`{database}` has no container")
    ]
    if len(names) > _MOST_CONTAINERS:
        raise BadInput(f"{endpoint} has {len(names)} containers. Add /DATABASE or /DATABASE/CONTAINER to it.")
    for database, container in names:
        proxy = client.sdk.get_database_client(database).get_container_client(container)
        yield f"{endpoint}{database}", database, proxy


def _chosen(known: list[str], wanted: list[str], fault: str) -> list[str]:
    if wanted and wanted[0] not in known:
        raise BadInput(f"{fault} `{wanted[0]}`. {advice(wanted[0], known)}")
    return wanted or known


def _throughput(container: ContainerProxy) -> dict[str, Any]:
    """It has none of its own in a serverless account, or where the database's is shared."""
    # SDK 4.17 fails with an AttributeError while it handles the 404 that it raises for that.
    with suppress(CosmosHttpResponseError, AttributeError):
        offer = container.get_throughput()
        most = offer.auto_scale_max_throughput
        return (
            {"autoscaleSettings": {"maxThroughput": most}} if most else {"throughput": offer.offer_throughput}
        )
    return {}


def _sample(container: ContainerProxy, found: dict[str, Any]) -> None:
    items, size = [], 0
    for item in container.query_items(
        "SELECT * FROM c", enable_cross_partition_query=True, max_item_count=200
    ):
        items.append(item)
        size += len(json.dumps(item))
        if len(items) > _SAMPLE_ITEMS or size > _SAMPLE_BYTES:
            break
    else:
        found["items"] = items
        return
    found["total"], found["items"] = _count(container), items
    paths = found["resource"]["partitionKey"]["paths"]
    if len(paths) == 1 and paths != ["/id"] and re.fullmatch(r"/\w+", paths[0]):
        drawn = items[:: len(items) // _COUNTED_ITEMS + 1]
        keys = {key for item in drawn if isinstance(key := item.get(paths[0][1:]), str | int)}
        query = "SELECT VALUE COUNT(1) FROM c"
        sizes = [sum(container.query_items(query, partition_key=key)) for key in keys]  # type: ignore[arg-type]
        found |= {"partitions": sizes, "share": min(len(drawn) / found["total"], 1)}


def _count(container: ContainerProxy) -> int:
    """Azure keeps the number, which costs next to nothing to ask for. An emulator has to count."""
    headers = container.read(populate_quota_info=True).get_response_headers()
    if kept := re.search(r"documentsCount=([1-9]\d*)", headers.get("x-ms-resource-usage", "")):
        return int(kept[1])
    counts: Any = container.query_items("SELECT VALUE COUNT(1) FROM c", enable_cross_partition_query=True)
    return int(sum(counts))


if __name__ == "__main__":
    children.settle()
    line = Parent(on_stop=lambda _: os._exit(1))
    line.finish(lambda: serve(line))
