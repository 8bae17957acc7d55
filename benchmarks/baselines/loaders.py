"""The usual ways to load with each SDK. The rows are made beforehand, which favours them.

python -m benchmarks.baselines.loaders URL ROWS   prints rows a second, and rows for each CPU second
"""

import sys
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from faker import Faker

from harness.backends.cosmos.settings import EMULATOR_KEY

COLUMNS = ("id", "first_name", "last_name", "email", "phone")
Rows = list[tuple[Any, ...]]


@contextmanager
def cosmos(url: str) -> Iterator[Callable[[Rows], object]]:
    from azure.cosmos import CosmosClient, PartitionKey

    client = CosmosClient(url, EMULATOR_KEY)
    container = client.create_database("baseline").create_container("customers", PartitionKey("/id"))

    def upsert(row: tuple[Any, ...]) -> None:
        container.upsert_item(dict(zip(COLUMNS, map(str, row), strict=True)))

    with ThreadPoolExecutor(10) as pool:  # as many as the SDK keeps connections
        yield lambda rows: list(pool.map(upsert, rows))
    client.delete_database("baseline")


@contextmanager
def cassandra(url: str) -> Iterator[Callable[[Rows], object]]:
    from cassandra.cluster import Cluster
    from cassandra.concurrent import execute_concurrent_with_args

    with Cluster(["127.0.0.1"], urlsplit(url).port) as cluster:
        session = cluster.connect()
        session.execute(
            "CREATE KEYSPACE baseline WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
        )
        session.execute(
            f"CREATE TABLE baseline.customers (id uuid PRIMARY KEY, {' text, '.join(COLUMNS[1:])} text)"
        )
        insert = session.prepare(
            f"INSERT INTO baseline.customers ({', '.join(COLUMNS)}) VALUES (?, ?, ?, ?, ?)"
        )
        yield lambda rows: execute_concurrent_with_args(session, insert, rows)
        session.execute("DROP KEYSPACE baseline")


def main(url: str, count: int) -> None:
    fake = Faker()
    people = [(fake.first_name(), fake.last_name(), fake.email(), fake.phone_number()) for _ in range(500)]
    rows: Rows = [(uuid.uuid4(), *people[n % len(people)]) for n in range(count)]
    with (cassandra if url.startswith("cassandra") else cosmos)(url) as load:
        began, cpu_s = time.perf_counter(), time.process_time()
        load(rows)
        print(count / (time.perf_counter() - began), count / (time.process_time() - cpu_s))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
