"""Plays ten days of a study's writes on a real node, and prints the tombstones that its read then crosses.

python -m tests.estimate.ageing URL STUDY
"""
# ruff: noqa: E402

from gevent import monkey

monkey.patch_all()

import sys
import time
from contextlib import closing

from harness.backends.registry import connect
from harness.data import Dataset, Workload
from harness.data.counts import split_counts
from harness.plan.planner import plan_layout
from harness.study import find_study, load_study
from tests.plan.subjects import loaded, rules_of

GRACE_S = 864_000


def crossed(database, study):
    [layout] = study.layouts.values()
    plan, dataset = plan_layout(study, layout, rules_of(database)), Dataset(study, 1)
    workload = Workload(dataset)
    writes = {name: round(p.rate * GRACE_S) for name, p in study.patterns.items() if p.kind != "read"}
    with loaded(database, dataset, workload, [plan]) as executors:
        executor = executors[layout.name]
        session, tables = executor._storage.sdk
        if plan.collections["rows"].ttl_s:  # What is written from now on stands for what has expired.
            session.execute(f"ALTER TABLE {tables['rows']} WITH default_time_to_live = 1")
        for counts in split_counts(writes, rounds=100):
            for operation in workload.next_round(counts):
                executor.write(operation)
        time.sleep(2 if plan.collections["rows"].ttl_s else 0)
        [read] = workload.next_round({"read": 1})
        executor.write(read)
        keyspace, table = tables["rows"].replace('"', "").split(".")
        cql = "SELECT max FROM system_views.tombstones_per_read WHERE keyspace_name = %s AND table_name = %s"
        return session.execute(cql, (keyspace, table)).one()[0]


if __name__ == "__main__":
    with closing(connect(sys.argv[1])) as connected:
        print(crossed(connected, load_study(find_study(sys.argv[2]))))
