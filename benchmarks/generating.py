"""Customers with their addresses and password, a second."""

import random
import time
import uuid
from collections.abc import Callable, Iterator

import mimesis
from faker import Faker

from benchmarks.tools import Line
from harness.data import Dataset
from harness.study import find_study, load_study

CUSTOMERS = 100_000
CHUNK = 4096  # as the loader takes them
Fields = dict[str, Callable[[], object]]


def _ours() -> float:
    study = load_study(find_study("customers", scale=CUSTOMERS / 2000))
    collection = study.layouts["embedded"].collections["customers"]
    began = time.process_time()
    dataset = Dataset(study, 0)
    for start in range(0, CUSTOMERS, CHUNK):
        dataset.rows(collection, start, min(start + CHUNK, CUSTOMERS))
    return CUSTOMERS / (time.process_time() - began)


def _one_by_one(count: int, customer: Fields, address: Fields, password: Fields) -> float:
    def record(fields: Fields) -> dict[str, object]:
        return {"id": str(uuid.uuid4())} | {name: make() for name, make in fields.items()}

    began = time.process_time()
    for _ in range(count):
        row = record(customer)
        row["addresses"] = [record(address) for _ in range(random.randint(1, 4))]
        row["password"] = record(password)
    return count / (time.process_time() - began)


def lines() -> Iterator[Line]:
    ours, fake = _ours(), Faker()
    faker_rate = _one_by_one(
        CUSTOMERS // 10,
        {
            "first": fake.first_name,
            "last": fake.last_name,
            "email": fake.unique.email,
            "phone": fake.phone_number,
        },
        {
            "street": fake.street_address,
            "city": fake.city,
            "postal": fake.postcode,
            "country": fake.country_code,
        },
        {"hash": fake.sha256, "salt": fake.md5},
    )
    person, place, secret = mimesis.Person(), mimesis.Address(), mimesis.Cryptographic()
    mimesis_rate = _one_by_one(
        CUSTOMERS // 4,
        {
            "first": person.first_name,
            "last": person.last_name,
            "email": lambda: person.email(unique=True),
            "phone": person.phone_number,
        },
        {
            "street": place.address,
            "city": place.city,
            "postal": place.postal_code,
            "country": place.country_code,
        },
        {
            "hash": lambda: secret.hash(mimesis.Algorithm.SHA256),
            "salt": lambda: secret.hash(mimesis.Algorithm.MD5),
        },
    )
    yield Line.of_rates("Generating customers a second, against Faker", ours, faker_rate, 20)
    yield Line.of_rates("Generating customers a second, against Mimesis", ours, mimesis_rate, 5)
