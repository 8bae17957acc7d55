"""Locustfiles with no study."""

from pathlib import Path

import pytest
from azure.cosmos import CosmosClient, PartitionKey
from cassandra.cluster import Cluster

from harness.backends.cassandra.settings import parse
from harness.backends.cosmos.settings import EMULATOR_KEY
from harness.local import cosmos
from tests.loopback import control
from tests.scenarios.support import FILES, headless, refusal, served

PAIRS = """
from uuid import uuid4
import gevent
from locust import task
from harness.scenarios import CosmosUser

class Pairs(CosmosUser):
    def on_start(self):
        self.pairs = self.container("shop", "pairs").sdk

    @task
    def write(self):
        with self.measure("pair", layout="slow"):
            self.pairs.create_item({"id": str(uuid4())})
            gevent.sleep(0.5)
            self.pairs.create_item({"id": str(uuid4())})

    def on_stop(self):
        with self.measure("missing", layout="slow"):
            self.pairs.read_item("missing", "missing")
"""


def test_cosmos_users_are_metered_and_never_stopped_between_two_writes(cosmos_url):
    Path("pairs.py").write_text(PAIRS)
    with CosmosClient(cosmos_url, EMULATOR_KEY) as client:
        shop = client.create_database("shop")
        try:
            _, pairs = (shop.create_container(name, PartitionKey("/id")) for name in ("carts", "pairs"))
            before = served(cosmos_url, "shop/")
            with headless(f"{FILES / 'own_cosmos.py'},pairs.py", cosmos_url, "--processes", 2) as run:
                run.wait_until(lambda: run.total("operations", pattern="pair") >= 8)
                run.process.terminate()
                run.ends(1)  # Locust's code for a failed request
            counted = served(cosmos_url, "shop/") - before
            assert len(list(pairs.read_all_items())) == 2 * run.total("operations", pattern="pair")
        finally:
            client.delete_database(shop)
    assert run.total("requests") == counted["requests"]
    assert run.total("charge_units") == pytest.approx(counted["charge"])
    assert run.total("errors") == run.total("errors", pattern="missing", kind="not_found") == 4
    assert run.total("requests", layout="Shopper") == run.total("operations", layout="Shopper") > 0


def test_the_cassandra_example_is_metered_through_both_clients(cassandra_url):
    [(host, port)] = parse(cassandra_url).hosts
    with Cluster([host], port) as cluster:
        session = cluster.connect()
        session.default_timeout = 60
        session.execute(
            "CREATE KEYSPACE shop WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
        )
        try:
            session.execute("CREATE TABLE shop.carts (id uuid PRIMARY KEY, items list<text>)")
            with headless(FILES / "own_cassandra.py", cassandra_url) as run:
                run.wait_for(50)
                run.ctrl_c()
                run.ends()
            carts = session.execute("SELECT COUNT(*) FROM shop.carts").one()[0]
        finally:
            session.execute("DROP KEYSPACE shop")
    for figure in ("operations", "requests", "charge_units"):
        assert run.total(figure, pattern="save_cart") == carts > 0
    assert run.total("rows", pattern="get_cart") == run.total("operations", pattern="get_cart") > 0


def test_a_secret_in_the_host_is_refused_and_not_repeated():
    output = refusal(FILES / "own_cosmos.py", "http://127.0.0.1:1/?key=hunter2")
    assert "holds a secret" in output and "hunter2" not in output


SEEDING = """
from contextlib import suppress
from harness import TargetFailed
from uuid import uuid4
from locust import task
from harness.scenarios import CosmosUser

class Seeder(CosmosUser):
    def on_start(self):
        with suppress(TargetFailed):
            for _ in range(200):
                self.container("shop", "seeds").sdk.create_item({"id": str(uuid4())})

    @task
    def read(self):
        with self.measure("read"):
            self.container("shop", "seeds").read("a", "a")
"""


def test_requests_outside_any_operation_come_under_the_cap(tmp_path):
    (tmp_path / "seeding.py").write_text(SEEDING)
    with cosmos.running() as url:
        CosmosClient(url, EMULATOR_KEY).create_database("shop").create_container("seeds", PartitionKey("/id"))
        before = control(url, "counts")["charge"]
        with headless(tmp_path / "seeding.py", url, "--max-charge", 100) as run:
            assert "reached the charge cap of 100 for this process" in run.ends(3)
        assert 50 < control(url, "counts")["charge"] - before <= 100
