"""What one operation of a pattern asks of each table, step by step: requests, charge, and the hottest share.

>>> from harness.forecast.cardinality import Cardinality
>>> from harness.forecast.sizing import RowSizer
>>> layout = planned(customers, "referenced", cosmos)
>>> sizing = Sizing(RowSizer(cosmos.cost_model(layout)), Cardinality(production=True))
>>> for load in step_loads(layout.plans["get_customer"], layout, sizing):
...     print(load.table, round(load.work.requests), round(load.work.charge, 1))
customers 1 1.0
addresses 1 2.9
passwords 1 1.0
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from math import prod

from harness.forecast.batching import RowWrites, batched
from harness.forecast.cardinality import key_matches
from harness.forecast.cost_model import Found, ReadModel, Work, WriteModel
from harness.forecast.distribution import ONE, Distribution
from harness.forecast.hot_partitions import share_of_favourite, share_of_largest
from harness.forecast.sizing import Sizing
from harness.forecast.step_cardinality import StepCardinality
from harness.plan.batches import BatchRule
from harness.plan.estimates import Estimates
from harness.plan.steps import (
    DeleteStep,
    Edit,
    InsertStep,
    LayoutPlan,
    Plan,
    Predicate,
    Query,
    UpdateStep,
    WriteStep,
    table_of,
)
from harness.study import fields


@dataclass(frozen=True)
class StepLoad:
    """A query, or the writes to one table, in one operation on average."""

    table: str
    writes: bool
    work: Work  # of all its requests, on one physical partition
    crossings: float = 0  # its requests that go to every physical partition
    hottest_requests: float = 0  # what reaches the table's busiest partition
    hottest_charge: float = 0
    batch: dict[str, float] = field(default_factory=dict)  # the worst case for one partition, by `Limit.of`


def step_loads(plan: Plan, layout: LayoutPlan, sizing: Sizing) -> list[StepLoad]:
    """Deferred steps are included."""
    operation = _OperationModel(plan, sizing)
    loads = [operation.read(query) for query in plan.queries]
    for phase in (plan.inline, plan.deferred):
        together: dict[tuple[str, bool], list[RowWrites]] = {}
        for write in phase.writes:
            for rows in operation.row_writes(write):
                together.setdefault((table_of(rows.collection), rows.moved_away), []).append(rows)
        for (table, _), writes in sorted(together.items()):
            loads.append(operation.write(writes, layout.batch_rules[table]))
    return loads


class _OperationModel:
    def __init__(self, plan: Plan, sizing: Sizing) -> None:
        self._pattern = plan.pattern
        self._sizing = sizing
        self._cardinality = sizing.cardinality
        self._cost_model = sizing.sizer.cost_model
        self._counts = StepCardinality(plan.pattern, sizing.cardinality)
        self._estimates = Estimates(production=sizing.cardinality.production, span=plan.pattern.span)

    def read(self, query: Query) -> StepLoad:
        lead, counts = query.lead, self._counts
        partitions = prod(self._estimates.partitions(lead, address) for address in lead.partition)  # a key's
        requests = counts.keys(lead) * partitions

        def passing(predicates: Iterable[Predicate]) -> Distribution:
            return counts.rows(lead, predicates) * (1 / partitions)

        found = []
        for fetch in query.fetches:
            count = (
                ONE if fetch.access == "point" else counts.rows(fetch, fetch.predicates) * (1 / partitions)
            )
            sizes = self._sizing.rows(fetch.collection, counts.viewpoint(fetch.records))
            found.append(Found(fetch, count.capped(fetch.limit), sizes))
        model = ReadModel(self._pattern, query, found, passing)
        work = self._cost_model.read(model)
        if not lead.partition:
            return StepLoad(query.table, writes=False, work=work.times(requests), crossings=requests)

        # The busiest partition is either the largest, which is also the dearest to query, or that of the
        # record which is picked most.
        largest = self._on_largest_partition(model) or work
        to_largest = requests * share_of_largest(counts, lead.collection, lead.records)
        to_favourite = share_of_favourite(counts) * min(requests, 1)
        return StepLoad(
            query.table,
            writes=False,
            work=work.times(requests),
            hottest_requests=max(to_largest, to_favourite),
            hottest_charge=max(to_largest * largest.billed, to_favourite * work.billed),
        )

    def _on_largest_partition(self, model: ReadModel) -> Work | None:
        """None if every partition gives the same number of rows."""
        if all(len(each.number.values) == 1 for each in model.found):
            return None
        among = self._cardinality.records(model.query.lead.collection.entity)
        worst = [each._replace(number=Distribution(each.number.worst(among))) for each in model.found]
        return self._cost_model.read(replace(model, found=worst))

    def write(self, writes: list[RowWrites], rule: BatchRule) -> StepLoad:
        """The writes of one phase to one table."""
        first, counts = writes[0], self._counts
        batches = batched(writes, rule, operations=self._cardinality.records(counts.subject))
        share = max(
            share_of_largest(counts, first.collection, first.records),
            share_of_favourite(counts) / max(batches.partitions, 1),
        )
        return StepLoad(
            table_of(first.collection),
            writes=True,
            work=batches.work,
            hottest_requests=share * batches.work.requests,
            hottest_charge=share * batches.work.billed,
            batch=batches.worst,
        )

    def row_writes(self, write: WriteStep) -> Iterator[RowWrites]:
        for records in (write.rows,) if isinstance(write, DeleteStep) else write.rows:
            count = self._counts.members(records)
            partitions = self._counts.groups(records, key_matches(write.collection.partition)).mean
            sizes = self._sizing.rows(write.collection, self._counts.viewpoint(records))
            model = WriteModel(self._pattern, write, "insert", sizes)
            rows = RowWrites(write.collection, records, Work(0), count, partitions)
            if isinstance(write, InsertStep):
                yield replace(rows, work=self._cost_model.write(model))
            elif isinstance(write, DeleteStep):
                yield self._deletes(write, rows, model)
            elif write.method == "move":
                yield replace(rows, work=self._cost_model.write(replace(model, kind="delete")))
                yield replace(rows, work=self._cost_model.write(model), moved_away=write.changes_partition)
            else:
                yield self._updates(write, rows, model)

    def _deletes(self, delete: DeleteStep, rows: RowWrites, model: WriteModel) -> RowWrites:
        """A range delete is one write for each ancestor, bucket and shard, however many rows it covers."""
        spread = prod(map(self._estimates.spread, delete.spread))
        count = self._counts.members(delete.records) * spread
        partitions = rows.partitions
        if delete.records is not delete.rows:
            partitions = min(count.mean, max(partitions, spread))
        covered = rows.count.mean / (count.mean or 1)
        work = self._cost_model.write(replace(model, kind="delete", covered=covered))
        return replace(rows, work=work, count=count, partitions=partitions, covered=covered)

    def _updates(self, update: UpdateStep, rows: RowWrites, model: WriteModel) -> RowWrites:
        edits = {
            edit: self._counts.members(edit.records).mean / (rows.count.mean or 1)
            for edit in update.edits
            if edit.row.shortest is rows.records
        }
        rows = replace(rows, work=self._cost_model.write(replace(model, kind="update", edits=edits)))
        chance = max(map(self._within_cap, edits))
        if chance >= 1:
            return rows
        written = Distribution([0, 1], [1 - chance, chance])
        return replace(rows, count=rows.count * written, partitions=rows.partitions * chance)

    def _within_cap(self, edit: Edit) -> float:
        """The chance that a change is to a member which a capped list holds. If not, nothing is written."""
        nest = edit.nests[-1] if edit.nests else None
        if not (nest and nest.selection.limit and edit.kind in ("set", "add")) or edit.records.parent:
            return 1
        sort, ref = nest.selection.order[0], nest.link.inverse
        newest_first = sort.descending and isinstance(sort.path.field.source, fields.Sequence)
        if self._pattern.pick == "newest" and newest_first and ref.each:
            return self._cardinality.newest_share(ref, nest.selection.limit)
        children = self._cardinality.family(nest.link)
        return children.capped(nest.selection.limit).mean / (children.mean or 1)
