"""Finds out by experiment how far a target can be trusted. Each probe leaves no item behind."""

import uuid

from harness.backends.cosmos.container import Container
from harness.backends.cosmos.writes import Delete, Item, Replace, Upsert
from harness.errors import RequestFailed


def charge_of_writing(container: Container, padding_bytes: int) -> float:
    item = _item(container) | {"_padding": "x" * padding_bytes}
    created = container.sdk.upsert_item(item, no_response=True)
    container.write(item["id"], [Delete(item["id"])])
    return float(created.get_response_headers().get("x-ms-request-charge", 0))


def ignores_etags_in_batches(container: Container) -> bool:
    item = _item(container)
    name = item["id"]
    container.write(name, [Upsert(item)])
    try:
        container.write(name, [Replace(item, etag=f'"{uuid.uuid4()}"'), Upsert(item)])
    except RequestFailed:
        return False
    finally:
        container.write(name, [Delete(name)])
    return True


def _item(container: Container) -> Item:
    """Its id is its partition key too."""
    name = f"probe-{uuid.uuid4()}"
    path = container.sdk.read()["partitionKey"]["paths"][0]
    *parents, leaf = [part.strip('"') for part in path.split("/")[1:]]
    item: Item = {leaf: name}
    for parent in reversed(parents):
        item = {parent: item}
    return {"id": name, **item}
