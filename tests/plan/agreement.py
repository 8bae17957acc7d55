"""Checks studies against the reference on a real target, and prints what it found as JSON.

python -m tests.plan.agreement URL random EXAMPLES SEED
python -m tests.plan.agreement URL studies STUDY...
python -m tests.plan.agreement URL broken
python -m tests.plan.agreement URL races
python -m tests.plan.agreement URL contention SEED
python -m tests.plan.agreement URL broken_moves
python -m tests.plan.agreement URL deposits
python -m tests.plan.agreement URL racing STUDY EACH
python -m tests.plan.agreement URL stalled STUDY
python -m tests.plan.agreement URL late_deletes
python -m tests.plan.agreement URL pages
python -m tests.plan.agreement URL vanished
"""
# ruff: noqa: E402

from gevent import monkey

monkey.patch_all()

import json
import secrets
import sys
from collections import Counter
from contextlib import closing, contextmanager, suppress
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from random import Random

import gevent
import hypothesis
from gevent.pool import Pool
from hypothesis import strategies

from harness.backends.registry import backend_named, connect
from harness.check import audit, check
from harness.check.lost_updates import Books, balances
from harness.data import Dataset, Workload
from harness.errors import BadInput, RequestFailed
from harness.execute import rechecks
from harness.execute.executor import Executor
from harness.meter import Meter, current_meter
from harness.plan.planner import plan_layout
from harness.plan.rules import Inexpressible
from harness.plan.steps import Phase
from harness.study import find_study, load_study
from tests.command import CASES
from tests.loopback import control
from tests.plan.random_studies import source
from tests.plan.wide_studies import WideAuthor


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


def races(database):
    """Eight writers fight over a few records. Each operation adds one vote."""
    study = load_study(find_study(Path(__file__).with_name("races.yaml")))
    dataset = Dataset(study, 1)
    workload, found = Workload(dataset), {}
    operations = workload.next_round({"vote": 200})
    plans = [plan_layout(study, layout, rules_of(database)) for layout in study.layouts.values()]

    def stored(subject):
        rows = list(subject.scan(subject.collections[-1]))
        return [comment for row in rows for comment in row.get("comments", [row])]

    def vote(subject, operation):
        current_meter.set(meter := Meter())
        with suppress(RequestFailed):
            subject.write(operation)
            return meter

    with loaded(database, dataset, workload, plans) as subjects:
        for name, subject in subjects.items():
            before = stored(subject)
            meters = list(filter(None, Pool(8).map(partial(vote, subject), operations)))
            after = stored(subject)
            found[name] = {
                "succeeded": len(meters),
                "counted": sum(row["votes"] for row in after) - sum(row["votes"] for row in before),
                "extra_rows": len(after) - len(before),
                "conflicts": sum(meter.conflicts for meter in meters),
                "plain_charge": sum(meter.charge - meter.conflict_charge for meter in meters) / len(meters),
            }
    return found


def contention(database, seed):
    """Sixteen writers fight over the keys and the values of a few tickets."""
    study = load_study(find_study(Path(__file__).with_name("contention.yaml")))
    dataset = Dataset(study, int(seed))
    workload, found = Workload(dataset), {}
    operations = workload.next_round({"move": 40, "assign": 25, "retitle": 25, "vote": 30})
    afterwards = workload.next_round({"move": 15, "assign": 15})
    plans = [plan_layout(study, layout, rules_of(database)) for layout in study.layouts.values()]

    def write(subject, operation):
        current_meter.set(meter := Meter())
        try:
            subject.write(operation)
        except RequestFailed as error:
            return str(error)
        return meter

    with loaded(database, dataset, workload, plans) as subjects:
        for name, subject in subjects.items():
            votes_before = {
                c.name: sum(row.get("votes", 0) for row in subject.scan(c)) for c in subject.collections
            }
            outcomes = Pool(16).map(partial(write, subject), operations)
            rows = {c.name: list(subject.scan(c)) for c in subject.collections}
            outcomes += [write(subject, operation) for operation in afterwards]
            found[name] = {
                "failures": [each for each in outcomes if isinstance(each, str)],
                "conflicts": sum(each.conflicts for each in outcomes if isinstance(each, Meter)),
                "rows": rows,
                "votes": {c: sum(row.get("votes") or 0 for row in rows[c]) - votes_before[c] for c in rows},
            }
    return found


def broken_moves(database, url):
    """Each request of a move in turn is applied and then not answered. Returns the ids in each collection."""
    study = load_study(find_study(Path(__file__).with_name("contention.yaml")))
    dataset = Dataset(study, 1)
    workload = Workload(dataset)
    plan = plan_layout(study, next(iter(study.layouts.values())), rules_of(database))
    with loaded(database, dataset, workload, [plan]) as subjects:
        [subject] = subjects.values()
        for after, operation in enumerate(workload.next_round({"move": 6})):
            control(url, "faults", {"fault": "drop_after", "after": after, "next": 1})
            with suppress(RequestFailed):
                subject.write(operation)
            control(url, "faults", {})
        return {each.name: len({row["id"] for row in subject.scan(each)}) for each in subject.collections}


def deposits(database):
    """Four writers add to six balances, which no counter can hold."""
    study = load_study(find_study(Path(__file__).with_name("deposits.yaml")))
    dataset = Dataset(study, 1)
    workload, plan = Workload(dataset), plan_layout(study, study.layouts["plain"], rules_of(database))

    def deposit(operation):
        current_meter.set(meter := Meter())
        subjects["plain"].write(operation)
        return meter.conflicts

    with loaded(database, dataset, workload, [plan]) as subjects:
        conflicts = Pool(4).map(deposit, workload.next_round({"deposit": 120}))
        counted = sum(row["balance"] for row in subjects["plain"].scan(plan.collections["accounts"]))
    return {"succeeded": len(conflicts), "conflicts": sum(conflicts), "counted": counted}


def racing(database, name, each):
    """Eight writers make each pattern of a study so many times, on its few records."""
    study = load_study(find_study(Path(__file__).with_name(f"{name}.yaml")))
    dataset = Dataset(study, 1)
    workload, found = Workload(dataset), {}
    operations = workload.next_round(dict.fromkeys(study.patterns, int(each)))
    operations.sort(key=lambda operation: str(operation.given.get("id")))  # so that rivals start together
    plans = [plan_layout(study, layout, rules_of(database)) for layout in study.layouts.values()]

    def write(subject, operation):
        current_meter.set(meter := Meter())
        return subject.run(operation)(), meter

    with loaded(database, dataset, workload, plans) as subjects:
        for layout, subject in subjects.items():
            books = Books(study, balances(subject, study), subject.ledger)
            outcomes = Pool(8).map(partial(write, subject), operations)
            found[layout] = {
                "lost_updates": books.lost_updates(subject),
                "conflicts": sum(meter.conflicts for _, meter in outcomes),
                "drift": list(map(str, audit(subject).examples)),
                "rows": {each.name: list(subject.scan(each)) for each in subject.collections},
                "passed": [
                    op.pattern for op, (passed, _) in zip(operations, outcomes, strict=True) if passed
                ],
            }
    return found


def stalled(database, name):
    """For each pair of patterns, what is wrong once the second has overtaken the first on one record.

    The first stalls after its condition. If it then repairs its copies, it stalls again for a third writer.
    """
    study = load_study(find_study(Path(__file__).with_name(f"{name}.yaml")))
    dataset, rng = Dataset(study, 1), Random(1)
    workload, found = Workload(dataset), {}
    updates = [name for name, pattern in study.patterns.items() if pattern.kind == "update"]
    drawn = workload.next_round(
        dict.fromkeys(updates, 30) | dict.fromkeys(study.patterns.keys() - updates, 1)
    )
    plans = [plan_layout(study, layout, rules_of(database)) for layout in study.layouts.values()]

    rechecks.RIVAL_S = 0.1  # Each rival has finished by then, so no missing row is on its way to another key.

    def operation(pattern, record):
        chosen = rng.choice([each for each in drawn if each.pattern == pattern])
        return replace(chosen, given=chosen.given | {"id": record["id"]})

    with loaded(database, dataset, workload, plans) as subjects:
        for layout, subject in subjects.items():
            found[layout] = outcome = {"faults": {}, "repaired": 0}
            records = dataset.rows(subject.collections[-1], 0, dataset.count(subject.collections[-1].entity))
            records = list({record["id"]: record for record in records}.values())
            for second, first in product(study.patterns, updates):
                record = rng.choice(records) if second in updates else records.pop()
                rivals = [second, rng.choice(updates)] if second in updates else [second]
                current_meter.set(meter := Meter())
                _overtaken(subject, operation(first, record), [operation(each, record) for each in rivals])
                outcome["repaired"] += bool(meter.conflicts)
                if faults := [*map(str, audit(subject).examples), *_misplaced(subject)]:
                    outcome["faults"][" ".join([first, *rivals])] = faults
                    break
    return found


def _overtaken(subject, operation, rivals):
    """Each time that the operation is about to write its copies, the next rival comes first."""
    storage, source = copy(subject._storage), subject._layout.plans[operation.pattern].gate.collection

    def write(partitions, consistency):
        own = [each for each in partitions if each[0].collection is source]
        copies = [each for each in partitions if each not in own]
        lost = subject._storage.write(own, consistency) if own else []
        if copies and rivals:
            gevent.spawn(subject.write, rivals.pop(0)).get()
        return lost + (subject._storage.write(copies, consistency) if copies else [])

    storage.write = write
    Executor(subject._layout, storage, subject._bounds).write(operation)


def _misplaced(subject):
    """The audit compares values. This finds the fanned rows that are missing, or under a former key."""
    source = next(each for each in subject.collections if not each.fan and "post" in map(str, each.entities))
    posts = [post for row in subject.scan(source) for post in row.get("posts", [row])]
    for fanned in (each for each in subject.collections if each.fan):
        [part] = fanned.partition
        keys = (post["tags"] if part.path.several else filter(None, [post[part.name]]) for post in posts)
        due = {(post["id"], key) for post, its in zip(posts, keys, strict=True) for key in its}
        stored = {(row["id"], row[part.name]) for row in subject.scan(fanned)}
        yield from (f"{fanned.name}: {each}" for each in due ^ stored)


def late_deletes(database):
    """How many rows each collection keeps, if each ticket moves between its delete's read and its writes."""
    study = load_study(find_study(Path(__file__).with_name("late-deletes.yaml")))
    dataset = Dataset(study, 1)
    workload = Workload(dataset)
    plan = plan_layout(study, study.layouts["only"], rules_of(database))
    [move], deletes = workload.next_round({"move": 1}), workload.next_round({"remove": 4})
    with loaded(database, dataset, workload, [plan]) as subjects:
        subject, rivals = subjects["only"], []

        def write(partitions, consistency):
            if rivals:
                subject.write(rivals.pop())
            return subject._storage.write(partitions, consistency)

        storage = copy(subject._storage)
        storage.write = write
        for delete in deletes:
            rivals.append(replace(move, given=move.given | {"id": delete.given["id"]}))
            Executor(plan, storage, subject._bounds).write(delete)
        return {each.name: len(list(subject.scan(each))) for each in subject.collections}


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
                    "pages": pages,
                    "vanished": vanished,
                }[task](connected, *arguments)
            )
        )
