"""Layouts that are loaded on a real target, for the tasks of `agreement.py`."""

import secrets
from contextlib import contextmanager
from pathlib import Path

from harness.backends.registry import backend_named
from harness.execute.executor import Executor
from harness.study import find_study, load_study


def rules_of(database):
    inspection = database.inspect()
    return backend_named(inspection.info.database).rules(inspection.traits.limitations)


@contextmanager
def loaded(database, dataset, workload, plans):
    run = secrets.token_hex(3)
    subjects = {}
    try:
        for plan in plans:
            database.create(plan, run)
            storage = database.open(plan, run)
            for collection in plan.collections.values():
                if not collection.base:
                    storage.load(collection, dataset.rows(collection, 0, dataset.count(collection.entity)))
            subjects[plan.layout.name] = Executor(plan, storage, workload.bounds)
        yield subjects
    finally:
        for owned in database.owned():
            if owned.run == run:
                database.drop(owned)


def study_named(name):
    return load_study(find_study(Path(__file__).with_name(f"{name}.yaml")))
