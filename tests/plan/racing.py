"""The tasks of `agreement.py` in which writers race freely."""

from contextlib import suppress
from functools import partial

from gevent.pool import Pool

from harness.check import audit
from harness.check.lost_updates import Books, balances
from harness.data import Dataset, Workload
from harness.errors import RequestFailed
from harness.meter import Meter, current_meter
from harness.plan.planner import plan_layout
from tests.loopback import control
from tests.plan.subjects import loaded, rules_of, study_named


def races(database):
    """Eight writers fight over a few records. Each operation adds one vote."""
    study = study_named("races")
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
    study = study_named("contention")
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
    study = study_named("contention")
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
    study = study_named("deposits")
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


def racing(database, name, each, repeats=1):
    """Eight writers make each pattern of a study so many times, on its few records, and may repeat each."""
    study = study_named(name)
    dataset = Dataset(study, 1)
    workload, found = Workload(dataset), {}
    operations = workload.next_round(dict.fromkeys(study.patterns, int(each)))
    operations = [operation for operation in operations for _ in range(int(repeats))]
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
