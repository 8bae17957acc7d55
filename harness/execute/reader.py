"""Runs a plan's stages of queries."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice, product
from typing import Any

from harness.execute.cache import RecordCache
from harness.execute.records import NotCached
from harness.execute.remnants import is_remnant
from harness.execute.requests import Read, Storage
from harness.execute.totals import from_roll_up, from_server
from harness.meter import current_meter
from harness.plan.batches import BatchRule
from harness.plan.steps import Address, Listed, Operand, Query
from harness.study.entities import Entity, Key
from harness.study.fields import Value
from harness.study.formulas import PLACES
from harness.study.layouts import Bucket, Collection, Shard
from harness.study.patterns import Consistency
from harness.study.shapes import Row

# The least and greatest value of an attribute. An application knows as much: its first day, and today.
Bounds = Callable[[Entity, str], tuple[Value, Value]]
Resolve = Callable[[Operand], Value]


@dataclass(slots=True)
class Replies:
    """What a query returned for one key: a result for each bucket or shard that was asked."""

    query: Query
    results: list[list[Any]]
    owner: Key = ()  # for a total: the record that it belongs to


class Reader:
    def __init__(self, storage: Storage, bounds: Bounds) -> None:
        self._storage = storage
        self._bounds = bounds

    def send(self, reads: list[Read], consistency: Consistency) -> list[list[Any]]:
        current_meter.get().partitions.extend(
            [(r.query.table, r.partition) for r in reads if r.partition and not r.query.lead.by_prefix]
        )
        return self._storage.read(reads, consistency)

    def fetch(self, stage: tuple[Query, ...], cache: RecordCache, consistency: Consistency) -> list[Replies]:
        """Sends a stage's requests at once. A query that goes bucket by bucket takes further rounds."""
        unfinished = [each for query in stage for each in self._for_each_key(query, cache)]
        all_replies = [replies for replies, _ in unfinished]
        while unfinished:
            asked = [(replies, rounds, next(rounds, [])) for replies, rounds in unfinished]
            reads = [read for _, _, its_reads in asked for read in its_reads]
            results = iter(self._with_enough_bins(reads, consistency) if reads else ())
            unfinished = []
            for replies, rounds, its_reads in asked:
                replies.results += islice(results, len(its_reads))
                lead = replies.query.lead
                if its_reads and lead.walked:
                    found = sum(self._records_in(replies.query, result) for result in replies.results)
                    if found < (lead.records_wanted or lead.limit or 0):
                        unfinished.append((replies, rounds))
        return all_replies

    def _with_enough_bins(self, reads: list[Read], consistency: Consistency) -> list[list[Any]]:
        results = self.send(reads, consistency)
        for at, read in enumerate(reads):
            wanted = read.query.lead.records_wanted
            while wanted and len(results[at]) == read.query.lead.limit:
                if self._records_in(read.query, results[at]) >= wanted:
                    break
                read = read._replace(query=_with_more_bins(read.query))
                [results[at]] = self.send([read], consistency)
        return results

    def _records_in(self, query: Query, result: list[Any]) -> int:
        """Those that are sure to be wanted. A range may start within the first bin."""
        grouping = query.lead.collection.grouping
        if not (grouping and grouping.nest and grouping.cut):
            return len(result)
        has_edge = any(each.column == grouping.cut.name for each in query.lead.predicates)
        return sum(len(row[grouping.nest.name]) for _, row in self._storage.decode(query, result[has_edge:]))

    def store(self, all_replies: list[Replies], cache: RecordCache) -> None:
        """Decodes the rows into the cache."""
        for replies in all_replies:
            lead = replies.query.lead
            rows = [
                each for result in replies.results for each in self._storage.decode(replies.query, result)
            ]
            totals, grouping = cache.pattern.totals, lead.collection.grouping
            if totals and ((lead.total and lead.total.totals) or (grouping and grouping.totals)):
                found = [row for _, row in rows]
                parts = (
                    from_roll_up(totals, lead, found, cache)
                    if grouping
                    else (from_server(totals, row) for row in found)
                )
                cache.partial_totals = [*(cache.partial_totals or ()), *parts]
                continue
            if grouping and grouping.nest and grouping.records:
                for _, row in rows:
                    for member in row[grouping.nest.name]:
                        cache.absorb(grouping.records.shape, row | member)
                continue
            if lead.collection.slot:
                rows = [(lead, row) for row in _added_up(lead.collection, [row for _, row in rows])]
            if lead.total and lead.records.parent:
                amount = sum(row[lead.total.attribute] for _, row in rows)
                owner = cache.record(lead.records.parent.entity, replies.owner)
                owner.values[lead.total.attribute] = round(amount, PLACES)
                continue
            for fetch, row in rows:
                if fetch.collection.unsafe and is_remnant(fetch.collection, row):
                    continue  # Its nulls would hide the values that the record's true row has.
                record = cache.absorb(fetch.collection.shape, row)
                if fetch.columns is None:
                    record.rows[fetch.collection] = row

    def _for_each_key(
        self, query: Query, cache: RecordCache
    ) -> Iterator[tuple[Replies, Iterator[list[Read]]]]:
        """The rounds of requests for each distinct key among the outer records."""
        lead = query.lead
        gathered = lead.gathered
        operands = [o for address in lead.partition for o in (address.equal, address.low, address.high) if o]
        operands += [predicate.operand for predicate in lead.predicates if predicate is not gathered]
        operands += lead.cursor.values()
        owner = lead.total.parent if lead.total else ()
        operands += owner
        keys: dict[Key, dict[Value, None]] = {}  # with the distinct values for the list of an IN
        varying = list(dict.fromkeys([*operands, *([gathered.operand] if gathered else [])]))
        for record in cache.members(lead.outer) if lead.outer else [None]:
            with suppress(NotCached):
                choices = [cache.resolve(each, record) for each in varying]
                pairs = zip(varying, choices, strict=True)
                for choice in product(
                    *(value if isinstance(each, Listed) else [value] for each, value in pairs)
                ):
                    if None not in choice:  # An absent value passes no test.
                        chosen = dict(zip(varying, choice, strict=True))
                        listed = chosen[gathered.operand] if gathered else None
                        keys.setdefault(tuple([chosen[each] for each in operands]), {})[listed] = None
        for key, all_listed in keys.items():
            values = dict(zip(operands, key, strict=True))
            for some in BatchRule(lead.most_values).split(all_listed):
                replies = Replies(query, [], tuple([values[operand] for operand in owner]))
                yield replies, self._rounds(query, values.__getitem__, tuple(some))

    def _rounds(self, query: Query, resolve: Resolve, listed: tuple[Value, ...]) -> Iterator[list[Read]]:
        lead = query.lead
        values = tuple(
            [listed if each is lead.gathered else resolve(each.operand) for each in lead.predicates]
            + [resolve(each) for each in lead.cursor.values()]
        )
        parts = [values_at(address, resolve, self._bounds) for address in lead.partition]
        if not lead.walked:
            yield [Read(query, partition or None, values) for partition in product(*parts)]
            return
        at = lead.partition.index(lead.walked)
        for bucket in sorted(parts[at], reverse=lead.descends):
            yield [
                Read(query, partition, values)
                for partition in product(*parts[:at], [bucket], *parts[at + 1 :])
            ]


@cache
def _with_more_bins(query: Query) -> Query:
    return Query((replace(query.lead, limit=2 * (query.lead.limit or 1)),))


def _added_up(collection: Collection, rows: list[Row]) -> Iterable[Row]:
    """One row for each record, from those of its shards."""
    records: dict[Key, Row] = {}
    for row in rows:
        key = tuple(row.get(part.name) for part in collection.partition if not part.compute)
        first = records.setdefault(key, row)
        if first is not row:
            first |= {
                name: round(first[name] + row[name], PLACES) for name in collection.summed if name in row
            }
    return records.values()


def values_at(address: Address, resolve: Resolve, bounds: Bounds) -> Iterable[Value]:
    """The one value of a part of a partition key, or the buckets or shards that it stands for."""
    compute = address.part.compute
    if not address.spreads:
        value = resolve(address.equal) if address.equal else None
        return [compute(value) if compute else value]
    low, high = (resolve(end) if end else None for end in (address.low, address.high))
    return _every(address, bounds, low, high)


def _every(address: Address, bounds: Bounds, low: Value, high: Value) -> Iterable[Value]:
    """All the shards of a key part, or its buckets that can hold values from `low` up to `high`."""
    part, compute = address.part, address.part.compute
    if isinstance(compute, Shard):
        return range(compute.count)
    assert isinstance(compute, Bucket) and part.path
    first, last = map(compute.number, bounds(part.path.holder, part.path.attribute))
    first = first if low is None else max(first, compute.number(low))
    if high is not None:
        last = min(last, compute.number(high) if address.closed else compute.before(high))
    return list(map(compute.label, range(first, last + 1)))
