"""The tasks of `agreement.py` in which a rival overtakes a writer at a chosen moment."""

from copy import copy
from dataclasses import replace
from itertools import product
from random import Random

import gevent

from harness.check import audit
from harness.data import Dataset, Workload
from harness.execute import rechecks
from harness.execute.executor import Executor
from harness.execute.lookups import RIVAL_S
from harness.execute.requests import PutRow, RemoveRow
from harness.meter import Meter, current_meter
from harness.plan.planner import plan_layout
from tests.plan.subjects import loaded, rules_of, study_named


def stalled(database, name):
    """For each pair of patterns, what is wrong once the second has overtaken the first on one record.

    The first stalls after its condition. If it then repairs its copies, it stalls again for a third writer.
    """
    study = study_named(name)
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
    study = study_named("late-deletes")
    dataset = Dataset(study, 1)
    workload = Workload(dataset)
    plan = plan_layout(study, study.layouts["only"], rules_of(database))
    [move], deletes = workload.next_round({"move": 1}), workload.next_round({"remove": 4})
    with loaded(database, dataset, workload, [plan]) as subjects:
        subject = subjects["only"]
        for delete in deletes:
            _after_its_reads(subject, delete, replace(move, given=move.given | {"id": delete.given["id"]}))
        return {each.name: len(list(subject.scan(each))) for each in subject.collections}


def late_updates(database):
    """How many rows the copies keep, if a ticket is deleted between an update's read and its writes."""
    study = study_named("late-deletes")
    dataset = Dataset(study, 1)
    workload = Workload(dataset)
    plan = plan_layout(study, study.layouts["only"], rules_of(database))
    [retitle], [delete] = workload.next_round({"retitle": 1}), workload.next_round({"remove": 1})
    with loaded(database, dataset, workload, [plan]) as subjects:
        subject = subjects["only"]
        _after_its_reads(subject, replace(retitle, given=retitle.given | {"id": delete.given["id"]}), delete)
        return {each.name: len(list(subject.scan(each))) for each in subject.collections[1:]}


def stalled_move(database):
    """What is adrift after an update, if a rival has its row in hand for longer than a move should take."""
    study = study_named("late-deletes")
    dataset = Dataset(study, 1)
    workload = Workload(dataset)
    plan = plan_layout(study, study.layouts["only"], rules_of(database))
    [retitle], by_rank = workload.next_round({"retitle": 1}), plan.collections["by_rank"]
    [row] = [each for each in dataset.rows(by_rank, 0, 12) if each["id"] == retitle.given["id"]]
    with loaded(database, dataset, workload, [plan]) as subjects:
        subject = subjects["only"]
        key = {part.name: row[part.name] for part in plan.key_of(by_rank)}
        subject._storage.write([[RemoveRow(by_rank, key)]], "session")
        rival = gevent.spawn_later(RIVAL_S + 1, subject._storage.write, [[PutRow(by_rank, row)]], "session")
        subject.write(retitle)
        rival.get()
        return list(map(str, audit(subject).examples))


def last_items(database):
    """The stocks in each layout, if a rival sells the last items between a sale's reads and its writes."""
    study = study_named("stock")
    dataset = Dataset(study, 1)
    workload, found = Workload(dataset), {}
    [sale] = workload.next_round({"sell": 1})
    plans = [plan_layout(study, layout, rules_of(database)) for layout in study.layouts.values()]
    with loaded(database, dataset, workload, plans) as subjects:
        for name, subject in subjects.items():
            _after_its_reads(subject, sale, sale)
            found[name] = [row["stock"] for each in subject.collections[1:] for row in subject.scan(each)]
    return found


def _after_its_reads(subject, operation, rival):
    """The rival runs between the operation's reads and its first write."""
    storage, rivals = copy(subject._storage), [rival]

    def write(partitions, consistency):
        if rivals:
            subject.write(rivals.pop())
        return subject._storage.write(partitions, consistency)

    storage.write = write
    Executor(subject._layout, storage, subject._bounds).write(operation)


def refills(database):
    """For each pair of patterns, the drift once the second has overtaken the first in one capped list."""
    study = study_named("top-comments")
    dataset = Dataset(study, 1)
    workload, found = Workload(dataset), {}
    drawn = {each.pattern: each for each in workload.next_round(dict.fromkeys(study.patterns, 1))}
    plans = [plan_layout(study, layout, rules_of(database)) for layout in study.layouts.values()]

    def on(pattern, post, place):
        return replace(drawn[pattern], given={"post.id": post["id"], "id": post["comments"][place]["id"]})

    with loaded(database, dataset, workload, plans) as subjects:
        for layout, subject in subjects.items():
            posts, found[layout] = list(subject.scan(subject._layout.collections["posts"])), {}
            for first, second, place in product(study.patterns, study.patterns, (0, 1)):
                if place or "remove" not in (first, second):  # No other operation names a deleted record.
                    post = posts.pop()
                    _after_its_reads(subject, on(first, post, 0), on(second, post, place))
            found[layout] = {"drift": list(map(str, audit(subject).examples)), "untouched": len(posts)}
    return found


def half_deleted(database, name):
    """Whether a write to a post's comments succeeds, if one of them is in only some rows as it reads."""
    study = study_named(name)
    dataset = Dataset(study, 1)
    workload = Workload(dataset)
    plan = plan_layout(study, study.layouts["only"], rules_of(database))
    [delete], [other] = (workload.next_round({pattern: 1}) for pattern in study.patterns)
    with loaded(database, dataset, workload, [plan]) as subjects:
        subject = subjects["only"]

        def write(partitions, consistency):
            first, *rest = sorted(partitions, key=lambda each: each[0].collection.name != "copies")
            subject._storage.write([first], consistency)
            gevent.spawn_later(0.2, subject._storage.write, rest, consistency)
            return []

        storage = copy(subject._storage)
        storage.write = write
        Executor(plan, storage, subject._bounds).write(delete)
        subject.write(other)
        return {each.name: [row["state"] for row in subject.scan(each)] for each in subject.collections[1:]}
