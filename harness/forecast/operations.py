"""What one operation of a pattern asks of each table, step by step."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from math import prod

import numpy as np

from harness.data.fanout import hottest_share
from harness.forecast.cardinality import Match, Matches, key_matches
from harness.forecast.cost_model import Found, ReadModel, Work, WriteModel
from harness.forecast.distribution import ONE, ZERO, Distribution, total
from harness.forecast.sizing import Sizing
from harness.forecast.step_cardinality import StepCardinality
from harness.plan.estimates import Estimates
from harness.plan.record_sets import RecordSet
from harness.plan.steps import (
    DeleteStep,
    Edit,
    InsertStep,
    Plan,
    Predicate,
    Query,
    UpdateStep,
    WriteStep,
    table_of,
)
from harness.study import fields
from harness.study.layouts import Collection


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


@dataclass(frozen=True)
class _Sent:
    """Rows that are written alike."""

    collection: Collection
    record_set: RecordSet
    work: Work  # for each
    count: Distribution
    partitions: float
    covered: float  # rows that each removes
    lane: int = 0  # 1 for rows that arrive in other partitions than they leave


def steps(plan: Plan, sizing: Sizing) -> list[StepLoad]:
    """Deferred ones included."""
    operation = _OperationModel(plan, sizing)
    found = [operation.read(query) for query in plan.queries]
    for phase in (plan.inline, plan.deferred):
        sent = sorted((each for write in phase.writes for each in operation.sent(write)), key=_destination)
        found += [operation.batches(list(together)) for _, together in groupby(sent, _destination)]
    return found


def _destination(sent: _Sent) -> tuple[str, int]:
    return table_of(sent.collection), sent.lane


class _OperationModel:
    def __init__(self, plan: Plan, sizing: Sizing) -> None:
        self._pattern = plan.pattern
        self._sizing = sizing
        self._cardinality = sizing.cardinality
        self._cost_model = sizing.sizer.cost_model
        self._counts = StepCardinality(plan.pattern, sizing.cardinality)
        self._estimates = Estimates(production=sizing.cardinality.production, span=plan.pattern.span)

    def read(self, query: Query) -> StepLoad:
        lead = query.lead
        spread = prod(self._estimates.partitions(lead, address) for address in lead.partition)
        requests = self._counts.keys(lead) * spread

        def passing(predicates: Iterable[Predicate]) -> Distribution:
            return self._counts.rows(lead, predicates) * (1 / spread)

        found = []
        for fetch in query.fetches:
            count = (
                ONE if fetch.access == "point" else self._counts.rows(fetch, fetch.predicates) * (1 / spread)
            )
            rows = self._sizing.rows(fetch.collection, self._counts.viewpoint(fetch.record_set))
            found.append(Found(fetch, count.capped(fetch.limit), rows))
        reading = ReadModel(self._pattern, query, found, passing)
        work = self._cost_model.read(reading)
        if not lead.partition:
            return StepLoad(query.table, False, _times(work, requests), crossings=requests)

        # The partition that most requests find is also the largest, and so the dearest to query.
        largest, records = work, self._cardinality.records(lead.collection.entity)
        if any(len(each.number.values) > 1 for each in found):
            worst = [each._replace(number=Distribution(each.number.worst(records))) for each in found]
            largest = self._cost_model.read(replace(reading, found=worst))
        by_size = requests * self._share_of_largest(lead.collection, lead.record_set)
        by_pick = self._share_of_favourite() * min(requests, 1)
        charge = max(by_size * (largest.charge + largest.hidden), by_pick * (work.charge + work.hidden))
        return StepLoad(query.table, False, _times(work, requests), 0, max(by_size, by_pick), charge)

    def sent(self, write: WriteStep) -> Iterator[_Sent]:
        collection, counts = write.collection, self._counts
        partition = key_matches(collection.partition)
        for record_set in (write.rows,) if isinstance(write, DeleteStep) else write.rows:
            count, partitions = counts.members(record_set), counts.groups(record_set, partition).mean
            rows = self._sizing.rows(collection, counts.viewpoint(record_set))
            if isinstance(write, InsertStep):
                writings = [WriteModel(self._pattern, write, "insert", rows)]
            elif isinstance(write, DeleteStep):
                spread = prod(map(self._estimates.spread, write.spread))
                covered, count = count.mean, counts.members(write.record_set) * spread
                partitions = (
                    partitions if write.record_set is record_set else min(count.mean, max(partitions, spread))
                )
                writings = [
                    WriteModel(self._pattern, write, "delete", rows, covered=covered / (count.mean or 1))
                ]
            elif write.method == "move":
                writings = [WriteModel(self._pattern, write, kind, rows) for kind in ("delete", "insert")]
            else:
                own = [edit for edit in write.edits if edit.row.shortest is record_set]
                edits = {edit: counts.members(edit.record_set).mean / (count.mean or 1) for edit in own}
                writings = [WriteModel(self._pattern, write, "update", rows, edits)]
                if (chance := max(map(self._within_cap, edits))) < 1:
                    count, partitions = (
                        count * Distribution([0, 1], [1 - chance, chance]),
                        partitions * chance,
                    )
            for at, writing in enumerate(writings):
                lane = at if isinstance(write, UpdateStep) and _changes_partition(write) else 0
                yield _Sent(
                    collection,
                    record_set,
                    self._cost_model.write(writing),
                    count,
                    partitions,
                    writing.covered,
                    lane,
                )

    def _within_cap(self, edit: Edit) -> float:
        """The chance that a change is to a member which a capped list holds. If not, nothing is written."""
        nest = edit.nests[-1] if edit.nests else None
        if not (nest and nest.selection.limit and edit.kind in ("set", "add")) or edit.record_set.parent:
            return 1
        sort, ref = nest.selection.order[0], nest.link.inverse
        newest_first = sort.descending and isinstance(sort.path.field.source, fields.Sequence)
        if self._pattern.pick == "newest" and newest_first and ref.each:
            return self._cardinality.newest_share(ref, nest.selection.limit)
        family = self._cardinality.family(nest.link)
        return family.capped(nest.selection.limit).mean / (family.mean or 1)

    def batches(self, sent: list[_Sent]) -> StepLoad:
        """The writes to a table, which go as one batch to each partition."""
        first, partitions = sent[0], max(each.partitions for each in sent)
        apart = max(partitions, 1)
        in_batch = total(each.count for each in sent) * (1 / apart)
        most = self._cost_model.batch_rows(first.collection)
        scattered = all(each.partitions >= each.count.mean * 0.999 for each in sent) and len(sent) == 1
        if scattered:  # one row to a partition, however many rows
            in_batch, apart = (ONE if partitions else ZERO), partitions
        requests = apart * in_batch.expect(lambda n: np.ceil(n / most - 1e-9) if n >= 1 else n)
        requests = max(requests, partitions) if partitions > 1 and most >= in_batch.values[-1] else requests
        batched = in_batch.expect(lambda n: n if n >= 2 else 0) / (in_batch.mean or 1)

        charge = sum(each.count.mean * each.work.charge for each in sent)
        unbacked: dict[str, float] = {}
        for each in sent:
            rest = 1 - sum(each.work.unbacked.values())
            for reason, share in (*each.work.unbacked.items(), ("batch", rest * batched)):
                part = share * each.count.mean * each.work.charge / (charge or 1)
                unbacked[reason] = unbacked.get(reason, 0) + part
        hidden = sum(each.count.mean * each.work.hidden for each in sent)

        among = self._cardinality.records(self._counts.subject)
        rows = in_batch.worst(among)
        sizes = [each.work.sent or ZERO for each in sent]
        mean_size = sum(s.mean * each.count.mean for s, each in zip(sizes, sent, strict=True))
        mean_size /= sum(each.count.mean for each in sent) or 1
        size = max(size.worst(among) for size in sizes) + max(min(rows, most) - 1, 0) * mean_size
        share = max(
            self._share_of_largest(first.collection, first.record_set),
            self._share_of_favourite() / max(apart, 1),
        )
        return StepLoad(
            table_of(first.collection),
            True,
            Work(charge, hidden, requests, unbacked=unbacked),
            hottest_requests=share * requests,
            hottest_charge=share * (charge + hidden),
            batch={"deleted": max(each.covered for each in sent)}
            | ({"operations": rows, "batch": size} if rows > 1 else {}),  # one row has its own limit
        )

    def _share_of_favourite(self) -> float:
        """The share of operations that are about the one record which is picked most."""
        pattern = self._pattern
        if pattern.kind == "create":
            return 0  # it picks parents as their children did, which the sizes of partitions show
        return hottest_share(pattern.pick, self._cardinality.records(self._counts.subject))

    def _share_of_largest(self, collection: Collection, record_set: RecordSet) -> float:
        """The share of a step's work that the busiest partition gets, if no record is picked above others."""
        cardinality, entity, viewpoint = (
            self._cardinality,
            collection.entity,
            self._counts.viewpoint(record_set),
        )
        matches: Matches = key_matches(collection.partition)
        if record_set.new:  # new records all belong to the present
            matches = frozenset(match for match in matches if not _follows_the_clock(match))
        sizes, records = cardinality.group(entity, matches), max(cardinality.records(entity), 1)
        by_size = cardinality.group(entity, matches, viewpoint).mean > 1.02 * sizes.mean
        share = (sizes.worst(records / (sizes.mean or 1)) if by_size else sizes.mean) / records
        # A parent is reached as often as it has children.
        if (ref := record_set.shortest.link) and (ref, "any") in viewpoint.through:
            children = cardinality.family(ref.inverse).worst(cardinality.records(ref.target))
            share = max(share, children / max(cardinality.records(ref.source), 1))
        return min(share, 1)


def _times(work: Work, count: float) -> Work:
    return replace(
        work,
        charge=work.charge * count,
        hidden=work.hidden * count,
        requests=work.requests * count,
        visit=work.visit * count,
    )


def _changes_partition(update: UpdateStep) -> bool:
    moved = {update.collection.shape.columns[edit.column] for edit in update.edits if not edit.nests}
    return any(part.path in moved for part in update.collection.partition)


def _follows_the_clock(match: Match) -> bool:
    kind, source = match.path.field.type.name, match.path.field.source
    sequence = isinstance(source, fields.Sequence) and kind in ("date", "timestamp")
    return (
        not match.path.refs
        and match.share is None
        and (sequence or (kind == "timestamp" and not match.equal))
    )
