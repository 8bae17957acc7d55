"""What one operation of a pattern asks of each table, step by step: requests, charge, and the load by key.

>>> from harness.estimate.cardinality import Cardinality
>>> from harness.estimate.estimator import TODAY
>>> from harness.forecast.sizing import Sizings
>>> layout = planned(customers, "referenced", cosmos)
>>> sizing = Sizings(layout, cosmos.cost_model(layout)).at(TODAY)
>>> for load in step_loads(layout.plans["get_customer"], layout, sizing):
...     print(load.table, round(load.work.requests), round(load.work.charge, 1))
customers 1 1.0
addresses 1 2.9
passwords 1 1.0
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from math import prod

from harness.estimate.buckets import spread
from harness.estimate.cardinality import OVERVIEW, Viewpoint
from harness.estimate.distribution import ONE, ZERO, Distribution
from harness.estimate.hot_keys import HotKey, KeyShares
from harness.estimate.matches import key_matches
from harness.estimate.requests import FetchRequests
from harness.estimate.steps import StepCardinality
from harness.forecast.batching import RowWrites, batched
from harness.forecast.cost_model import Found, ReadModel, Work, WriteModel
from harness.forecast.key_loads import NO_WORK, KeyLoad
from harness.forecast.prefixes import PrefixLoad, partitions_spanned, prefix_load
from harness.forecast.row_writes import RowWriteModel
from harness.forecast.sizing import Sizing
from harness.plan.atomicity import logged_writes, written_sets
from harness.plan.batches import BatchRule
from harness.plan.row_queries import point_query
from harness.plan.steps import (
    LayoutPlan,
    Plan,
    Query,
    Recheck,
    Trim,
    UpdateStep,
    WriteStep,
    is_move,
    table_of,
)
from harness.study import fields
from harness.study.layouts import KeyPart
from harness.study.patterns import Pattern
from harness.study.shapes import Constant

_NO_PREFIX = PrefixLoad()


@dataclass(frozen=True)
class StepLoad:
    """A query, or the writes to one table, in one operation on average."""

    table: str
    writes: bool
    work: Work  # of all its requests, on one physical partition
    crossings: float = 0  # its requests that go to every physical partition
    by_key: KeyLoad | None = None  # None if it makes no logical partition busier than another
    hottest: Work = NO_WORK  # what reaches the key that `on` was given
    rows: float = 0  # that it writes
    bytes: float = 0  # and what they come to, at worst
    batch: dict[str, float] = field(default_factory=dict)  # the worst case for one partition, by `Limit.of`
    prefix: PrefixLoad = _NO_PREFIX

    @property
    def key_shares(self) -> list[KeyShares]:
        return [each.shares for each in (self.by_key, *self.prefix.by_key) if each]

    def on(self, key: HotKey) -> "StepLoad":
        """With this key as its table's busiest."""
        hottest = self.by_key.on(key) if self.by_key else self.hottest
        return replace(self, hottest=hottest, prefix=self.prefix.on(key))

    @property
    def concentrated(self) -> float:
        """The charge that one physical partition gets on top of its even part."""
        return max(self.hottest.billed, self.prefix.beside_others)

    def times(self, share: float) -> "StepLoad":
        """For a step that only some of the operations make."""
        return replace(
            self,
            work=self.work.times(share),
            crossings=self.crossings * share,
            by_key=self.by_key and self.by_key.times(share),
            hottest=self.hottest.times(share),
            rows=self.rows * share,
            prefix=self.prefix.times(share),
        )


def step_loads(plan: Plan, layout: LayoutPlan, sizing: Sizing) -> list[StepLoad]:
    """Deferred steps are included."""
    pattern, operation = plan.pattern, OperationModel(plan.pattern, sizing)
    reads = [operation.read(query) for query in plan.queries]
    writes = _write_loads(plan, layout, operation)
    if not pattern.misses:
        return [*reads, *writes]
    hits = 1 - pattern.misses
    if pattern.kind == "read":
        in_vain = map(OperationModel(pattern, sizing, misses=True).read, plan.queries)
        # Keys that no record has are all different, so they make no partition busier.
        spread_out = [replace(each, by_key=None, prefix=_NO_PREFIX) for each in in_vain]
        return [*(each.times(hits) for each in reads), *(each.times(pattern.misses) for each in spread_out)]
    gate = plan.refusing_gate
    refused = [operation.refused(gate, layout).times(pattern.misses)] if gate else []
    return [*reads, *(each.times(hits) for each in writes), *refused]


def _write_loads(plan: Plan, layout: LayoutPlan, operation: "OperationModel") -> list[StepLoad]:
    loads = [load for trim in plan.trims for load in operation.trim(trim, layout)]
    loads += [operation.recheck(gate, recheck, layout) for gate, recheck in plan.rechecks.items()]
    for phase in (plan.inline, plan.deferred):
        loads += [load for write in phase.writes for load in operation.reads_of_groups(write, layout)]
        together: dict[tuple[str, bool, bool], list[RowWrites]] = {}
        for rows in operation.rows.of_phase(phase):
            batch = table_of(rows.collection), rows.moved_away, rows.goes_first
            together.setdefault(batch, []).append(rows)
        writes = [
            operation.write(each, layout.batch_rules[table]) for (table, *_), each in sorted(together.items())
        ]
        tables = {table_of(write.collection) for write in logged_writes(phase, layout)}
        logged = [each for each in writes if each.table in tables and not each.work.conditional]
        loads += [_in_logged_batch(each, logged) if each in logged else each for each in writes]
    return loads


def _in_logged_batch(load: StepLoad, batch: list[StepLoad]) -> StepLoad:
    """The batch is one request, which its tables share."""
    work, requests = load.work, sum(each.work.requests for each in batch)
    if requests <= 1:
        return load
    share = work.requests / requests
    charge = work.charge + work.in_log + share * work.per_log
    return replace(
        load,
        work=replace(work, charge=charge, requests=share),
        batch=load.batch | {"logged batch": sum(each.bytes for each in batch)},
    )


class OperationModel:
    def __init__(self, pattern: Pattern, sizing: Sizing, misses: bool = False) -> None:
        self._pattern = pattern
        self._sizing = sizing
        self._cardinality = sizing.cardinality
        self._cost_model = sizing.cost_model
        self._counts = StepCardinality(pattern, sizing.cardinality, misses)
        self.rows = RowWriteModel(self._counts, sizing)

    def requests(self, query: Query) -> tuple[FetchRequests, ReadModel]:
        """How many requests the query makes, and what each is like."""
        requests = FetchRequests(query.lead, self._counts, self._sizing.stored(query.lead.collection))
        found = []
        for fetch in query.fetches:
            sizes = self._sizing.rows(
                fetch.collection,
                self._counts.row_viewpoint(fetch),
                self._sizing.counts(fetch.collection).fill(fetch),
            )
            found.append(Found(fetch, requests.returned(fetch), sizes))
        passing = partial(requests.rows, query.lead)
        spans = partitions_spanned(query.lead, self._sizing, self._counts)
        model = ReadModel(self._pattern, query, found, passing, requests.values_each, spans)
        if query.lead.access == "scan":
            rows = self._sizing.table(query.lead.collection).partition_rows.typical
            model = replace(model, rows_in_partition=max(rows, 1))
        return requests, model

    def read(self, query: Query) -> StepLoad:
        lead, counts = query.lead, self._counts
        requests, model = self.requests(query)
        work = self._cost_model.read(model)
        if not lead.partition:
            return StepLoad(query.table, False, work.times(requests.count), crossings=requests.count)

        # Every operation asks each shard, and starts at the same bucket, unless a range says otherwise.
        # A constant, too, is the same for them all.
        stored, ranged = self._sizing.stored(lead.collection), [a for a in lead.partition if a.low]
        addresses = dict(enumerate(lead.partition))
        constants = {at: a.equal.value for at, a in addresses.items() if isinstance(a.equal, Constant)}
        key = {at: address.part for at, address in addresses.items() if not address.spreads or address.low}
        copies = self._sizing.counts(lead.collection).copies().mean
        buckets = prod(spread(address, counts, stored) for address in ranged)
        by_key = KeyLoad.of(
            counts,
            KeyShares(counts, stored, lead.row_records, key, constants, copies, buckets),
            work.times(requests.keys),
            largest=(self._on_largest_partition(model) or work).times(requests.keys),
            favourite=work.times(min(requests.keys, 1) / model.spans.mean),
        )
        work = work.times(requests.count)
        prefix = prefix_load(work.billed, lead.collection, lead.row_records, self._sizing, counts, constants)
        if lead.by_prefix:  # It belongs to no one logical partition, and so counts towards no limit of one.
            return StepLoad(query.table, False, work, prefix=prefix._replace(by_key=(*prefix.by_key, by_key)))
        return StepLoad(query.table, False, work, by_key=by_key, prefix=prefix)

    def _on_largest_partition(self, model: ReadModel) -> Work | None:
        """None if every partition gives the same number of rows."""
        if all(len(each.number.values) == 1 for each in model.found) and not model.query.lead.by_prefix:
            return None
        among = self._sizing.row_count(model.query.lead.collection)
        worst = [each._replace(number=Distribution(each.number.worst(among))) for each in model.found]
        spans = model.spans.worst(among)  # Each physical partition under a prefix does its part of the work.
        return self._cost_model.read(replace(model, found=worst, spans=Distribution(spans))).times(1 / spans)

    def write(self, writes: list[RowWrites], rule: BatchRule) -> StepLoad:
        """The writes of one phase to one table."""
        collection, records, counts = writes[0].collection, writes[0].records, self._counts
        copies = self._sizing.counts(collection).copies().mean
        slots = collection.slots if writes[0].partitions >= collection.slots else 1
        coincide = self._sizing.counts(collection).chance_of_same_partition
        batches = batched(writes, rule, self._cardinality.records(counts.subject), coincide)
        constants = self._constants_set(collection.partition) if writes[0].moved_away else {}
        key = dict(enumerate(collection.partition))
        shares = KeyShares(counts, self._sizing.stored(collection), records, key, constants, copies)
        in_slot = batches.work.times(1 / collection.slots)
        favourite = in_slot.times(1 / max(batches.partitions / slots, 1))
        return StepLoad(
            table_of(collection),
            writes=True,
            work=batches.work,
            by_key=KeyLoad.of(counts, shares, in_slot, favourite=favourite),
            rows=sum(each.count.mean for each in writes),
            bytes=batches.bytes,
            batch=batches.worst,
            prefix=prefix_load(batches.work.billed, collection, records, self._sizing, counts, constants),
        )

    def _read_beside(
        self,
        query: Query,
        found: Distribution,
        write: StepLoad,
        share: float = 1,
        viewpoint: Viewpoint = OVERVIEW,
    ) -> StepLoad:
        """A read of each partition that a write goes to, or of that share of them."""
        collection = query.lead.collection
        rows = self._sizing.rows(collection, viewpoint, self._sizing.counts(collection).open_fill)
        work = self._cost_model.read(
            ReadModel(self._pattern, query, [Found(query.lead, found, rows)], lambda _: found)
        )
        work = work.times(write.rows * share)
        written = write.work.billed or 1
        by_key = write.by_key and write.by_key.map(lambda part: work.times(part.billed / written))
        return StepLoad(query.table, False, work, by_key=by_key)

    def _alone(self, write: WriteStep, layout: LayoutPlan) -> StepLoad:
        return self.write(list(self.rows.of_step(write)), layout.batch_rules[table_of(write.collection)])

    def reads_of_groups(self, write: WriteStep, layout: LayoutPlan) -> Iterator[StepLoad]:
        if isinstance(write, UpdateStep) and write.read:
            yield self._read_beside(write.read, ONE, self._alone(write, layout))

    def recheck(self, gate: WriteStep, recheck: Recheck, layout: LayoutPlan) -> StepLoad:
        """Of the two rows that a move writes, only the new one is read."""
        viewpoint = self._counts.viewpoint(written_sets(gate)[0])
        share = 0.5 if is_move(gate) else 1
        return self._read_beside(recheck.read, ONE, self._alone(gate, layout), share, viewpoint)

    def refused(self, gate: WriteStep, layout: LayoutPlan) -> StepLoad:
        """Servers that take turns over a condition do that work anyway. Others only look at the row."""
        tried = self._alone(gate, layout)
        if tried.work.conditional:
            return replace(tried, rows=0)
        looked_at = self._read_beside(
            point_query(gate.collection, layout.row_keys[gate.collection]), ZERO, tried
        )
        return replace(looked_at, writes=True)

    def trim(self, trim: Trim, layout: LayoutPlan) -> Iterator[StepLoad]:
        """Once a partition is full, each insert pushes a row out."""
        collection, inserts = trim.insert.collection, self._alone(trim.insert, layout)
        keep = collection.keep or 0
        met = (
            self._sizing.stored(collection)
            .group(collection.entity, key_matches(collection.partition))
            .biased()
        )
        yield self._read_beside(trim.read, met.capped(keep + trim.every), inserts, 1 / trim.every)
        pushed_out = inserts.rows * met.expect(lambda rows: rows >= keep)
        covered = trim.every if trim.delete.predicates else 1
        model = WriteModel(
            self._pattern, trim.delete, "delete", self._sizing.rows(collection), covered=covered
        )
        count = Distribution(trim.every / covered)
        rows = RowWrites(collection, trim.delete.rows, self._cost_model.write(model), count, 1, covered)
        yield self.write([rows], layout.batch_rules[table_of(collection)]).times(pushed_out / trim.every)

    def _constants_set(self, key: tuple[KeyPart, ...]) -> dict[int, fields.Value]:
        """The parts of a key to which every operation gives the same value, by position."""
        return {
            at: each.value
            for at, part in enumerate(key)
            for change in self._pattern.changes
            for each in change.assignments
            if each.kind == "constant"
            and part.path
            and part.path.origin == (change.entity, change.entity.fields.get(each.attribute))
        }
