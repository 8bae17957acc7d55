"""Runs a plan's stages of queries."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

from harness.execute.cache import PLACES, NotCached, RecordCache
from harness.execute.requests import Read, Storage
from harness.meter import current_meter
from harness.plan.steps import Address, Operand, Query
from harness.study.entities import Entity, Key
from harness.study.fields import Value
from harness.study.layouts import Bucket, KeyPart, Shard
from harness.study.patterns import Consistency

# The least and greatest value of an attribute. An application knows as much: its first day, and today.
Bounds = Callable[[Entity, str], tuple[Value, Value]]
Resolve = Callable[[Operand], Value]


@dataclass(slots=True)
class _KeyedRead:
    """A query for one key."""

    query: Query
    rounds: Iterator[list[Read]]  # several, if it goes bucket by bucket
    owner: Key  # the record that its total belongs to
    rows: int = 0
    total: float = 0


class Reader:
    def __init__(self, storage: Storage, bounds: Bounds) -> None:
        self._storage = storage
        self._bounds = bounds

    def send(self, reads: list[Read], consistency: Consistency) -> list[list[Any]]:
        current_meter.get().partitions.extend([(r.query.table, r.partition) for r in reads if r.partition])
        return self._storage.read(reads, consistency)

    def run(
        self, stage: tuple[Query, ...], cache: RecordCache, consistency: Consistency, *, absorb: bool
    ) -> bool:
        """Returns whether anything was found."""
        going = asked = [each for query in stage for each in self._keys(query, cache)]
        while batches := [(each, reads) for each in going if (reads := next(each.rounds, None))]:
            results = iter(self.send([read for _, reads in batches for read in reads], consistency))
            for each, reads in batches:
                for result in islice(results, len(reads)):
                    each.rows += len(result)
                    if absorb:
                        self._absorb(each, result, cache)
            going = [
                each
                for each, _ in batches
                if each.query.lead.walked and each.rows < (each.query.lead.limit or 0)
            ]
        for each in asked:
            if (total := each.query.lead.total) and (parent := each.query.lead.record_set.parent):
                cache.record(parent.entity, each.owner).values[total.attribute] = round(each.total, PLACES)
        return any(each.rows for each in asked)

    def _keys(self, query: Query, cache: RecordCache) -> Iterable[_KeyedRead]:
        """Each distinct key among the driver's records is asked for once."""
        lead = query.lead
        sources = [s for address in lead.partition for s in (address.equal, address.low, address.high) if s]
        sources += [
            *(predicate.source for predicate in lead.predicates),
            *(lead.total.parent if lead.total else ()),
        ]
        keys: dict[Key, None] = {}
        for record in cache.members(lead.outer) if lead.outer else [None]:
            with suppress(NotCached):
                keys[tuple([cache.resolve(source, record) for source in sources])] = None
        for key in keys:
            values = dict(zip(sources, key, strict=True))
            owner = tuple(values[source] for source in lead.total.parent) if lead.total else ()
            yield _KeyedRead(query, self._rounds(query, values.__getitem__), owner)

    def _rounds(self, query: Query, resolve: Resolve) -> Iterator[list[Read]]:
        lead = query.lead
        values = tuple([resolve(predicate.source) for predicate in lead.predicates])
        parts = [self._part(address, resolve) for address in lead.partition]
        if not lead.walked:
            yield [Read(query, partition or None, values) for partition in product(*parts)]
            return
        at = lead.partition.index(lead.walked)
        for bucket in sorted(parts[at], reverse=lead.order[0][1]):
            yield [
                Read(query, partition, values)
                for partition in product(*parts[:at], [bucket], *parts[at + 1 :])
            ]

    def _part(self, address: Address, resolve: Resolve) -> Iterable[Value]:
        compute = address.part.compute
        if not address.spreads:
            value = resolve(address.equal) if address.equal else None
            return [compute(value) if compute else value]
        low, high = (resolve(end) if end else None for end in (address.low, address.high))
        return every(address.part, self._bounds, low, high)

    def _absorb(self, keyed_read: _KeyedRead, result: list[Any], cache: RecordCache) -> None:
        for fetch, row in self._storage.decode(keyed_read.query, result):
            if fetch.total:
                keyed_read.total += row[fetch.total.attribute]
            else:
                record = cache.absorb(fetch.collection.shape, row)
                if fetch.columns is None:
                    record.rows[fetch.collection] = row


def every(part: KeyPart, bounds: Bounds, low: Value = None, high: Value = None) -> range:
    """All the shards of a key part, or its buckets that can hold values from `low` up to `high`."""
    compute = part.compute
    if isinstance(compute, Shard):
        return range(compute.count)
    assert isinstance(compute, Bucket) and part.path
    first, last = map(compute, bounds(part.path.holder, part.path.attribute))
    first = first if low is None else max(first, compute(low))
    return range(first, (last if high is None else min(last, compute.before(high))) + 1)
