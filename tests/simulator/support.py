"""What the simulator's tests share."""

import csv
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import pytest
from azure.cosmos.exceptions import CosmosHttpResponseError

from tests.loopback import control

with Path(__file__).with_name("published_charges.csv").open() as file:
    PUBLISHED = {row["id"]: row for row in csv.DictReader(file)}


@contextmanager
def refused(status, text=""):
    with pytest.raises(CosmosHttpResponseError, match=text or None) as caught:
        yield caught
    assert caught.value.status_code == status


def charge(response):
    return float(response.get_response_headers()["x-ms-request-charge"])


def load(container, items):
    partitions = defaultdict(list)
    for item in items:
        partitions[item["pk"]].append(("upsert", (item,)))
    for key, operations in partitions.items():
        for start in range(0, len(operations), 100):
            container.execute_item_batch(operations[start : start + 100], key)


def query(container, text, key=None, page=None, **parameters):
    scope = {"enable_cross_partition_query": True} if key is None else {"partition_key": key}
    parameters = [{"name": f"@{name}", "value": value} for name, value in parameters.items()]
    return list(container.query_items(text, parameters=parameters, max_item_count=page, **scope))


def plain(item):
    return {name: value for name, value in item.items() if not name.startswith("_")}


def cost(url, action):
    """The requests and RU that the simulator counts while `action` runs."""
    before = control(url, "counts")
    action()
    after = control(url, "counts")
    return after["requests"] - before["requests"], round(after["charge"] - before["charge"], 2)
