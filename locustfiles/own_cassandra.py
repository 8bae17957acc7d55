"""Your own requests, with no study. It needs a table shop.carts (id uuid PRIMARY KEY, items list<text>)."""

from uuid import uuid4

from locust import between, task

from harness.scenarios import CassandraUser


class Shopper(CassandraUser):
    wait_time = between(0.05, 0.15)

    @task
    def shop(self):
        cart = uuid4()
        with self.measure("save_cart"):  # the driver's own session
            self.client.session.execute("INSERT INTO shop.carts (id, items) VALUES (%s, %s)", [cart, ["tea"]])
        with self.measure("get_cart"):  # the faster way, prepared once
            self.client.execute("SELECT items FROM shop.carts WHERE id = ?", [cart])
