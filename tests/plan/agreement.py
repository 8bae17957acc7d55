"""Checks studies against the reference on a real target, and prints what it found as JSON.

python -m tests.plan.agreement URL random EXAMPLES SEED
python -m tests.plan.agreement URL studies STUDY...
python -m tests.plan.agreement URL broken
python -m tests.plan.agreement URL races
python -m tests.plan.agreement URL contention SEED
python -m tests.plan.agreement URL broken_moves
python -m tests.plan.agreement URL deposits
python -m tests.plan.agreement URL racing STUDY EACH [REPEATS]
python -m tests.plan.agreement URL stalled STUDY
python -m tests.plan.agreement URL late_deletes
python -m tests.plan.agreement URL late_updates
python -m tests.plan.agreement URL stalled_move
python -m tests.plan.agreement URL last_items
python -m tests.plan.agreement URL refills
python -m tests.plan.agreement URL half_deleted STUDY
python -m tests.plan.agreement URL pages
python -m tests.plan.agreement URL vanished
"""
# ruff: noqa: E402

from gevent import monkey

monkey.patch_all()

import json
import sys
from collections import Counter
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial

import hypothesis
from hypothesis import strategies

from harness.backends.registry import connect
from harness.check import check
from harness.data import Dataset, Workload
from harness.errors import BadInput, RequestFailed
from harness.plan.planner import plan_layout
from harness.plan.rules import Inexpressible
from harness.plan.steps import Phase
from harness.study import find_study, load_study
from tests.command import CASES
from tests.plan.overtaking import (
    half_deleted,
    last_items,
    late_deletes,
    late_updates,
    refills,
    stalled,
    stalled_move,
)
from tests.plan.racing import broken_moves, contention, deposits, races, racing
from tests.plan.random_studies import source
from tests.plan.subjects import loaded, rules_of
from tests.plan.wide_studies import WideAuthor


class Judged:
    """A layout whose every answer is also held against what a measured read would say of it."""

    def __init__(self, executor):
        self._executor = executor
        executor._writer.send_again = self._refuse_repair

    def _refuse_repair(self, repairs, consistency):
        raise AssertionError(f"The check is the only writer, and yet it repaired {repairs}")

    def __getattr__(self, name):
        return getattr(self._executor, name)

    def answer(self, operation):
        rows = self._executor.answer(operation)
        if not self._executor.settle_s:
            assert self._executor.run(operation)() == bool(rows), operation
        return rows


def check_layouts(database, study, seed, tally, cases=120, spoil=lambda plan: None):
    """The check's result for each layout that the database can store and serve."""
    dataset = Dataset(study, seed)
    workload, plans = Workload(dataset), []
    for layout in study.layouts.values():
        try:
            plans.append(plan_layout(study, layout, rules_of(database)))
            spoil(plans[-1])
        except (Inexpressible, BadInput):
            tally["refused"] += 1
    with loaded(database, dataset, workload, plans) as subjects:
        subjects = {name: Judged(executor) for name, executor in subjects.items()}
        return check(dataset, workload, subjects, lambda done, total: None, cases=cases) if subjects else {}


def studies(database, *names):
    found = {}
    for name in names:
        study = load_study(find_study(name, scale=0.2))
        results = check_layouts(database, study, 3, Counter())
        found[study.name] = {layout: list(map(str, result.examples)) for layout, result in results.items()}
    return found


def broken(database):
    """Each layout of `customers` forgets one step."""

    def spoil(plan):
        if plan.layout.name == "referenced":
            read = plan.plans["get_customer"]
            stage = tuple(query for query in read.inline.stages[0] if query.table != "addresses")
            plan.plans["get_customer"] = replace(read, inline=Phase((stage,)))
        if plan.layout.name == "colocated":
            update = plan.plans["update_customer"]
            plan.plans["update_customer"] = replace(update, inline=Phase((), update.inline.writes[:-1]))

    results = check_layouts(database, load_study(find_study("customers", 0.05)), 3, Counter(), spoil=spoil)
    return {layout: result.mismatches for layout, result in results.items()}


def pages(database):
    """The ids on each page of one board, when each page is asked for by the last entry of the one before."""
    study = load_study(find_study(CASES / "plans" / "tied-pages.yaml"))
    dataset = Dataset(study, 1)
    workload, found = Workload(dataset), {}
    [first] = workload.next_round({"first": 1})
    plans = [plan_layout(study, layout, rules_of(database)) for layout in study.layouts.values()]
    with loaded(database, dataset, workload, plans) as subjects:
        for name, subject in subjects.items():
            found[name], page = [], subject.answer(first)
            while page and len(found[name]) < 20:
                found[name].append([row["id"] for row in page])
                cursor = {f"{path} of the cursor": page[-1][path] for path in ("score", "id")}
                page = subject.answer(replace(first, pattern="next", given=first.given | cursor))
    return found


def vanished(database):
    """Whether a create fails once its container has been dropped."""
    study = load_study(find_study("customers", 0.01))
    dataset = Dataset(study, 1)
    workload = Workload(dataset)
    plan = plan_layout(study, study.layouts["embedded"], rules_of(database))
    with loaded(database, dataset, workload, [plan]) as subjects:
        [operation] = workload.next_round({"create_customer": 1})
    with suppress(RequestFailed):
        subjects["embedded"].write(operation)
        return "succeeded"
    return "failed"


def random(database, examples, seed):
    tally, seed = Counter(), int(seed)
    hierarchies = database.inspect().info.database == "cosmos"

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=int(examples),
        deadline=None,
        database=None,
        phases=[hypothesis.Phase.generate],  # shrinking against a server takes too long
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(strategies.randoms(use_true_random=True))
    def agrees(rng):
        document = WideAuthor(rng, hierarchies=hierarchies).study()
        hypothesis.note(json.dumps(document, ensure_ascii=False))
        for name, result in check_layouts(database, load_study(source(document)), seed, tally).items():
            assert result.mismatches == 0, (name, result.examples)
            tally.update(layouts=1, cases=result.cases)

    agrees()
    return tally


if __name__ == "__main__":
    url, task, *arguments = sys.argv[1:]
    with closing(connect(url)) as connected:
        print(
            json.dumps(
                {
                    "random": random,
                    "studies": studies,
                    "broken": broken,
                    "races": races,
                    "contention": contention,
                    "broken_moves": partial(broken_moves, url=url),
                    "deposits": deposits,
                    "racing": racing,
                    "stalled": stalled,
                    "late_deletes": late_deletes,
                    "late_updates": late_updates,
                    "stalled_move": stalled_move,
                    "last_items": last_items,
                    "refills": refills,
                    "half_deleted": half_deleted,
                    "pages": pages,
                    "vanished": vanished,
                }[task](connected, *arguments)
            )
        )
