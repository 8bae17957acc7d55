"""A plan in words: its requests in order, with what a reviewer should know about each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from harness.plan.record_sets import Fact, RecordSet, equivalents, value_of
from harness.plan.steps import Address, DeleteStep, Fetch, Phase, Plan, Query, UpdateStep, WriteStep, table_of
from harness.study.layouts import Shard

Describe = Callable[[Query | WriteStep], list[str]]  # a schema's wording of a step


@dataclass(frozen=True)
class DescribedRequest:
    stage: int  # from 1; the requests of a stage are made at once
    deferred: bool
    text: str
    notes: tuple[str, ...]

    def __str__(self) -> str:
        notes = ["deferred"] * self.deferred + list(self.notes)
        return f"{self.stage}. {self.text}" + (f"  [{'; '.join(notes)}]" if notes else "")


def requests(plan: Plan, describe: Describe) -> list[DescribedRequest]:
    found, stage = [], 0
    for phase in (plan.inline, plan.deferred):
        for steps in filter(None, (*phase.stages, phase.writes)):
            stage += 1
            for step in steps:
                notes = tuple(
                    _read_notes(step.lead) if isinstance(step, Query) else _write_notes(step, phase)
                )
                found += [
                    DescribedRequest(stage, phase is plan.deferred, text, notes) for text in describe(step)
                ]
    return found


def is_atomic(plan: Plan) -> bool:
    """Whether all of a pattern's writes go to one partition, and so in one batch."""
    writes = plan.writes
    partitions = {partition for write in writes for partition in _partitions(write)}
    return (
        len(partitions) == 1 and None not in partitions and not (plan.inline.writes and plan.deferred.writes)
    )


def _rows(write: WriteStep) -> tuple[RecordSet, ...]:
    return (write.record_set,) if isinstance(write, DeleteStep) else write.rows


def _several(record_set: RecordSet) -> bool:
    first, *steps = record_set.shortest.chain
    one = first.new or any(set(unique) <= first.given.keys() for unique in first.entity.unique)
    return not one or any(step.link and step.link.many for step in steps)


def _partitions(write: WriteStep) -> Iterator[object]:
    """For each of a write's nodes, what names the one partition of its rows; None if there may be several."""
    if isinstance(write, UpdateStep) and write.method == "move":
        moved = {write.collection.shape.columns[edit.column] for edit in write.edits if not edit.nests}
        if any(part.path in moved for part in write.collection.partition):
            yield None
    if isinstance(write, DeleteStep) and write.spread:
        yield None
    key = (
        write.key
        if isinstance(write, DeleteStep)
        else [(part, part.path) for part in write.collection.partition]
    )
    for record_set in _rows(write):
        facts = [
            equivalents(value_of(record_set, path))
            for _, path in key[: len(write.collection.partition)]
            if path
        ]
        single = [
            min((f for f in same if not _several(f.record_set)), key=_nearness, default=None)
            for same in facts
        ]
        yield (table_of(write.collection), *single) if all(single) else None


def _nearness(fact: Fact) -> tuple[int, str]:
    return len(fact.record_set.chain), str(fact)


def _read_notes(fetch: Fetch) -> Iterator[str]:
    if fetch.outer and _several(fetch.outer):
        yield f"for each {fetch.outer.entity.name}"
    for address in fetch.partition:
        if address is fetch.walked:
            yield "bucket by bucket until the limit is full"
        elif address.spreads:
            yield _each(address)
    if fetch.access in ("index", "scan"):
        yield "crosses partitions" + (", by an index" if fetch.access == "index" else "")


def _each(address: Address) -> str:
    return "for each shard" if isinstance(address.part.compute, Shard) else "for each bucket"


def _write_notes(write: WriteStep, phase: Phase) -> Iterator[str]:
    own = set(_partitions(write))
    others = {partition for other in phase.writes if other is not write for partition in _partitions(other)}
    if isinstance(write, DeleteStep):
        yield from map(_each, write.spread)
    if any(map(_several, _rows(write))):
        yield f"for each {_rows(write)[0].entity.name}"
        yield "a batch for each partition" if None in own or len(own) > 1 else "in one batch"
    elif own & others - {None}:
        yield "in one batch"
