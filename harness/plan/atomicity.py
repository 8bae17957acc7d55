"""Which of a plan's writes are sure to go to one partition, and so whether the pattern is atomic.

>>> def atomic(name):
...     layout = planned(customers, name, cosmos)
...     return is_atomic(layout.plans["create_customer"], layout)
>>> atomic("colocated"), atomic("referenced")
(True, False)
"""

from collections.abc import Hashable, Iterable, Iterator

from harness.plan.facts import Fact, equivalents, value_of
from harness.plan.record_sets import RecordSet
from harness.plan.steps import (
    DeleteStep,
    InsertStep,
    LayoutPlan,
    Phase,
    Plan,
    UpdateStep,
    WriteStep,
    changes_partition,
    is_move,
    table_of,
)
from harness.study.layouts import Collection


def is_atomic(plan: Plan, layout: LayoutPlan) -> bool:
    """Whether the pattern makes one write, or several that one atomic batch takes if they are few enough.

    A logged batch counts: all of it is applied in the end, though a reader may see a part of it first.
    """
    if any(plan.writes == logged_writes(phase, layout) != [] for phase in (plan.inline, plan.deferred)):
        return True
    partitions = {partition for write in plan.writes for partition in partitions_of(write)}
    if len(partitions) != 1 or None in partitions or (plan.inline.writes and plan.deferred.writes):
        return False
    first, *others = plan.writes
    is_one_write = not others and not is_repeated(first)
    return is_one_write or layout.batch_rules[table_of(first.collection)].atomic


def logged_writes(phase: Phase, layout: LayoutPlan) -> list[WriteStep]:
    """The steps of the phase's logged batch. There is none if they are sure to go to one partition."""
    writes = [
        write
        for write in phase.writes
        if layout.batch_rules[table_of(write.collection)].logged and not write.conditional
    ]
    return writes if _may_span_partitions(writes) else []


def gates_sent_first(phase: Phase, layout: LayoutPlan) -> list[WriteStep]:
    """The gates that go before the other writes. None does if one atomic batch takes them all."""
    rules = (layout.batch_rules[table_of(write.collection)] for write in phase.writes)
    is_one_batch = all(rule.atomic for rule in rules) and not _may_span_partitions(phase.writes)
    return [] if is_one_batch else [write for write in phase.writes if write.gate]


def is_split_move(write: WriteStep, phase: Phase) -> bool:
    """Whether a move's insert is sent after its delete, even if both are in one partition.

    That is so where gates lie in several partitions, since no new row may appear until all of them hold.
    """
    if not (is_move(write) and write.gate):
        return False
    return _may_span_partitions(each for each in phase.writes if each.gate)


def _may_span_partitions(writes: Iterable[WriteStep]) -> bool:
    partitions = {partition for write in writes for partition in partitions_of(write)}
    return len(partitions) > 1 or None in partitions


def written_sets(write: WriteStep) -> tuple[RecordSet, ...]:
    """The step is made once for each record of these."""
    return (write.records,) if isinstance(write, DeleteStep) else write.rows


def is_repeated(write: WriteStep) -> bool:
    """Whether the step can come to more than one write. A move is a delete and an insert."""
    sets = written_sets(write)
    return is_move(write) or len(sets) > 1 or may_be_several(sets[0]) or has_many_rows(write)


def has_many_rows(write: WriteStep) -> bool:
    """Whether one record's write goes to several partitions, by its key or by its shards."""
    if write.collection.slot:
        is_one = isinstance(write, InsertStep) and write.collection.new_slots == 1
        return not (is_one or isinstance(write, UpdateStep))
    of_all = isinstance(write, UpdateStep) or not write.only
    return of_all and any(path.several for path in write.collection.fan)


def may_be_several(records: RecordSet) -> bool:
    root, *steps = records.shortest.chain
    return not (root.new or root.is_unique) or any(step.link and step.link.many for step in steps)


def partitions_of(write: WriteStep) -> Iterator[Hashable | None]:
    """A name for the one partition of each of the step's sets, or None where there may be several.

    The name is the table and the facts that the key's values come from, so equal names are one partition.
    """
    if not isinstance(write, DeleteStep) and changes_partition(write):
        yield None
        if isinstance(write, InsertStep):  # Only the delete before it goes to the old partition.
            return
    if (isinstance(write, DeleteStep) and write.spread) or has_many_rows(write) or write.collection.fan:
        yield None
    partition = write.collection.partition
    if isinstance(write, DeleteStep):
        paths = [path for _, path in write.key[: len(partition)]]
    else:
        paths = [part.path for part in partition]
    for records in written_sets(write):
        values = [_single_value(value_of(records, path)) for path in paths if path and not path.several]
        yield (table_of(write.collection), *values) if all(values) else None


def partition_source(collection: Collection, records: RecordSet) -> tuple[Fact, ...]:
    """Where these records get their partition keys. Rows with one source share their partitions."""
    paths = [part.path for part in collection.partition if part.path and not part.path.several]
    return tuple(min(equivalents(value_of(records, path)), key=_distance) for path in paths)


def _single_value(fact: Fact) -> Fact | None:
    """The equivalent fact about a single record that is nearest to the root, if there is one."""
    single = [same for same in equivalents(fact) if not may_be_several(same.records)]
    return min(single, key=_distance, default=None)


def _distance(fact: Fact) -> tuple[int, str]:
    return len(fact.records.chain), str(fact)
