"""Executes studies on a real target, and prints each pattern's figures beside the forecast's.

python -m tests.estimate.execution URL FIRST_SEED COUNT    for random skewed studies
python -m tests.estimate.execution URL FIRST_SEED COUNT FILE
"""
# ruff: noqa: E402

from gevent import monkey

monkey.patch_all()

import json
import sys
from contextlib import closing
from random import Random

import numpy as np

from harness.backends.registry import backend_for, connect
from harness.data import Dataset, Workload
from harness.forecast.prices import Prices
from harness.forecast.projection import forecast
from harness.meter import Meter, current_meter
from harness.plan.planner import plan_layout
from harness.study import find_study, load_study
from tests.estimate.skewed_studies import study
from tests.plan.subjects import loaded, rules_of

FEWEST, MOST = 40, 400  # operations of a pattern
RARE = 800  # requests, among which the rare cases of a study's file come up
PRECISION = 0.04  # the standard error at which a mean is good enough


def measured(executor, operations, least_requests=0):
    """The mean requests and charge, from as many operations as it takes to know them."""
    figures = []
    for operation in operations:
        current_meter.set(meter := Meter())
        executor.write(operation)
        figures.append((meter.requests, meter.charge))
        errors = np.std(figures, axis=0) / np.mean(figures, axis=0).clip(1e-9) / len(figures) ** 0.5
        is_enough = len(figures) >= FEWEST and sum(each for each, _ in figures) >= least_requests
        if is_enough and errors.max() < PRECISION:
            break
    return np.mean(figures, axis=0).tolist()


def pairs(database, backend, seed, file=None):
    parsed = load_study(find_study(file) if file else study(Random(seed)))
    dataset = Dataset(parsed, seed)
    for layout in parsed.layouts.values():
        plan, workload = plan_layout(parsed, layout, rules_of(database)), Workload(dataset)
        expected = forecast(plan, backend.cost_model(plan), Prices()).patterns
        with loaded(database, dataset, workload, [plan]) as executors:
            # Creates come last, so that the other patterns meet the data that was forecast.
            for pattern in sorted(parsed.patterns.values(), key=lambda each: each.kind == "create"):
                operations = workload.next_round({pattern.name: MOST})
                requests, charge = measured(executors[layout.name], operations, RARE if file else 0)
                cost = expected[pattern.name].production
                yield {
                    "place": f"{seed} {layout.name} {pattern.name}",
                    "requests": (cost.requests, requests),
                    "charge": (cost.charge, charge),
                    "requests_in_run": expected[pattern.name].run.requests,
                }


if __name__ == "__main__":
    url, first, count, *file = sys.argv[1:]
    with closing(connect(url)) as connected:
        seeds = range(int(first), int(first) + int(count))
        found = [pair for seed in seeds for pair in pairs(connected, backend_for(url), seed, *file)]
        print(json.dumps(found))
