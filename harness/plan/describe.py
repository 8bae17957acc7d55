"""A plan in words: its requests in order, with what a reviewer should know about each.

>>> layout = planned(customers, "referenced", cosmos)
>>> for request in requests(layout.plans["create_customer"], layout, cosmos.schema(layout).describe):
...     print(request)
1. upsert into customers
1. upsert into addresses  [for each address; in one batch]
1. upsert into passwords
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from harness.plan.atomicity import (
    gates_sent_first,
    has_many_rows,
    logged_writes,
    may_be_several,
    partitions_of,
    written_sets,
)
from harness.plan.conditions import can_lose_updates
from harness.plan.steps import (
    Address,
    DeleteStep,
    Fetch,
    LayoutPlan,
    Listed,
    Phase,
    Plan,
    Query,
    Recheck,
    UpdateStep,
    WriteStep,
    table_of,
)
from harness.study.consistency import CQL_LEVELS
from harness.study.layouts import Shard

Describe = Callable[[Query | WriteStep], list[str]]  # a schema's wording of a step


@dataclass(frozen=True)
class DescribedRequest:
    stage: int  # from 1; the requests of a stage are made at once
    text: str
    notes: tuple[str, ...]

    def __str__(self) -> str:
        line = f"{self.stage}. {self.text}"
        return f"{line}  [{'; '.join(self.notes)}]" if self.notes else line


def requests(
    plan: Plan, layout: LayoutPlan, describe: Describe, overflows: bool = False
) -> list[DescribedRequest]:
    """`overflows` says that the writes to one partition can be too many for one batch. The forecast knows."""
    found, stage = [], 0
    for phase in (plan.inline, plan.deferred):
        for steps in filter(None, (*phase.stages, *_rounds(phase, layout))):
            stage += 1
            for step in steps:
                notes = ["deferred"] if phase is plan.deferred else []
                if isinstance(step, Query):
                    notes += read_notes(step.lead)
                else:
                    notes += _write_notes(step, phase, layout, overflows)
                found += [DescribedRequest(stage, text, tuple(notes)) for text in describe(step)]
        if phase is plan.inline and plan.rechecks:
            stage += 1
            for gate, recheck in plan.rechecks.items():
                notes = list(_recheck_notes(gate, recheck))
                found += [DescribedRequest(stage, text, tuple(notes)) for text in describe(recheck.read)]
    for trim in plan.trims:
        note = f"deferred; after one insert in {trim.every}" if trim.every > 1 else "deferred"
        past = f"for the rows past the first {trim.insert.collection.keep}"
        found += [DescribedRequest(stage + 1, text, (note,)) for text in describe(trim.read)]
        found += [DescribedRequest(stage + 2, text, ("deferred", past)) for text in describe(trim.delete)]
    return found


def _rounds(phase: Phase, layout: LayoutPlan) -> Iterator[tuple[Query | WriteStep, ...]]:
    """The rows that roll-ups read back, the gates that are not batched with the rest, and the rest."""
    yield tuple(write.read for write in phase.writes if isinstance(write, UpdateStep) and write.read)
    gates = gates_sent_first(phase, layout)
    yield tuple(write for write in gates if write.gate and write.gate.leads)
    yield tuple(write for write in gates if write.gate and not write.gate.leads)
    yield tuple(write for write in phase.writes if write not in gates)


def _recheck_notes(gate: WriteStep, recheck: Recheck) -> Iterator[str]:
    yield "deferred"
    if any(map(may_be_several, written_sets(gate))):
        yield f"for each {gate.collection.entity.name}"
    if recheck.read.lead.latest in CQL_LEVELS:
        yield f"at {recheck.read.lead.latest}"
    yield "a recheck: if the row has changed, the copies are repaired"


def read_notes(fetch: Fetch) -> Iterator[str]:
    if fetch.outer and fetch.gathered:
        yield f"for up to {fetch.most_values} {fetch.outer.entity.name} records at once"
    elif fetch.outer and may_be_several(fetch.outer):
        yield f"for each {fetch.outer.entity.name}"
    operands = [
        *(each.equal for each in fetch.partition),
        *(e.operand for e in fetch.predicates if e is not fetch.gathered),
    ]
    if any(isinstance(each, Listed) for each in operands):
        yield "for each value"
    if fetch.records_wanted:
        yield f"again with more bins until they hold {fetch.records_wanted}"
    if fetch.limit and fetch.records.selection.skip > fetch.skip:
        yield f"the client drops the first {fetch.records.selection.skip}"
    for address in fetch.partition:
        if address is fetch.walked:
            yield "bucket by bucket until the limit is full"
        elif address.spreads:
            yield _for_each(address)
    if fetch.by_prefix:
        yield "by a prefix of the key"
    elif fetch.access == "index":
        yield "crosses partitions, by an index"
    elif fetch.access == "scan":
        yield "crosses partitions"


def _for_each(address: Address) -> str:
    return "for each shard" if isinstance(address.part.compute, Shard) else "for each bucket"


def _write_notes(write: WriteStep, phase: Phase, layout: LayoutPlan, overflows: bool) -> Iterator[str]:
    rule, logged = layout.batch_rules[table_of(write.collection)], logged_writes(phase, layout)
    own = set(partitions_of(write))
    first = gates_sent_first(phase, layout)
    beside = [each for each in phase.writes if each is not write and (each in first) == (write in first)]
    others = {partition for each in beside for partition in partitions_of(each)}
    sets = written_sets(write)
    several_rows = any(map(may_be_several, sets))
    shares_partition = bool((own & others) - {None})
    if isinstance(write, DeleteStep):
        yield from map(_for_each, write.spread)
    if several_rows:
        yield f"for each {sets[0].entity.name}"
    if has_many_rows(write) and not (isinstance(write, DeleteStep) and write.spread):
        yield (
            "for each shard"
            if write.collection.slot
            else f"for each {write.collection.fan[0]}".removesuffix("[]")
        )
    elif write.collection.slot and isinstance(write, UpdateStep):
        yield "in any one shard"
    if write.collection.grouping:
        yield "the first record makes the row"
    if write.gate and len(phase.writes) > 1:
        yield "the other writes depend on it"
    if not write.conditional and can_lose_updates(write, layout):
        yield "can lose updates"
    if write in logged:
        yield "in the logged batch"
        return
    if write.collection.logged and len(phase.writes) > 1:
        if write.collection.counters:
            yield "a counter cannot join a logged batch"
        elif rule.logged and write.conditional:
            yield "a condition cannot join a logged batch"
    if not (several_rows or shares_partition):
        return
    if rule.most_writes == 1:
        yield "not batched"
    elif (several_rows or has_many_rows(write)) and (None in own or len(own) > 1):
        yield "a batch for each partition"
    elif overflows:
        yield "in as many batches as it takes"
    else:
        yield (
            "in one batch" if rule.atomic else f"in batches of up to {rule.most_writes}, which are not atomic"
        )
