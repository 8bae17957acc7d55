"""Your own requests, with no study. It needs a container shop/carts that is partitioned by /id."""

from uuid import uuid4

from locust import between, task

from harness.scenarios import CosmosUser


class Shopper(CosmosUser):
    wait_time = between(0.05, 0.15)

    def on_start(self):
        self.carts = self.container("shop", "carts")

    @task
    def shop(self):
        cart = str(uuid4())
        with self.measure("save_cart"):
            self.carts.sdk.upsert_item({"id": cart, "items": ["tea"]})  # the official SDK
        with self.measure("get_cart"):
            self.carts.read(cart, key=cart)  # the faster way
