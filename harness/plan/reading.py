"""Runs a plan's stages of queries."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import product
from typing import Any

from harness.backends.meter import current_meter
from harness.plan.known import PLACES, Known, Unknown
from harness.plan.requests import Read, Storage
from harness.plan.steps import Address, Query, Source
from harness.study.entities import Entity, Key
from harness.study.fields import Value
from harness.study.layouts import Bucket, Shard
from harness.study.patterns import Consistency

# The least and greatest value of an attribute. An application knows as much: its first day, and today.
Bounds = Callable[[Entity, str], tuple[Value, Value]]
Resolve = Callable[[Source], Value]
# What is still to be read for one key: the reads of each round, and the record that a total belongs to.
_Rounds = tuple[Iterator[list[Read]], Key]


class Reader:
    def __init__(self, storage: Storage, bounds: Bounds) -> None:
        self._storage = storage
        self._bounds = bounds

    def send(self, reads: list[Read], consistency: Consistency) -> list[list[Any]]:
        current_meter.get().partitions.extend([(r.query.table, r.partition) for r in reads if r.partition])
        return self._storage.read(reads, consistency)

    def run(self, stage: tuple[Query, ...], known: Known, consistency: Consistency, *, absorb: bool) -> bool:
        """Returns whether anything was found."""
        found = False
        walks = [(rounds, owner, 0) for query in stage for rounds, owner in self._keys(query, known)]
        while batches := [(reads, walk) for walk in walks if (reads := next(walk[0], None))]:
            results = iter(self.send([read for reads, _ in batches for read in reads], consistency))
            walks = []
            for reads, (rounds, owner, rows) in batches:
                for read, result in zip(reads, results, strict=False):
                    rows += len(result)
                    if absorb:
                        self._absorb(read.query, result, known, owner)
                found = found or rows > 0
                lead = reads[0].query.lead
                if lead.walked and lead.limit and rows < lead.limit:
                    walks.append((rounds, owner, rows))
        return found

    def _keys(self, query: Query, known: Known) -> Iterable[_Rounds]:
        """Each distinct key among the driver's records is asked for once."""
        lead = query.lead
        sources = [s for address in lead.partition for s in (address.equal, address.low, address.high) if s]
        sources += [*(term.source for term in lead.terms), *(lead.total.parent if lead.total else ())]
        keys: dict[Key, None] = {}
        for record in known.members(lead.driver) if lead.driver else [None]:
            with suppress(Unknown):
                keys[tuple([known.resolve(source, record) for source in sources])] = None
        for key in keys:
            values = dict(zip(sources, key, strict=True))
            owner = tuple(values[source] for source in lead.total.parent) if lead.total else ()
            if lead.total and lead.node.parent:
                known.record(lead.node.parent.entity, owner).values[lead.total.attribute] = 0
            yield self._rounds(query, values.__getitem__), owner

    def _rounds(self, query: Query, resolve: Resolve) -> Iterator[list[Read]]:
        lead = query.lead
        values = tuple([resolve(term.source) for term in lead.terms])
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
        compute, path = address.part.compute, address.part.path
        if not address.spreads:
            value = resolve(address.equal) if address.equal else None
            return [compute(value) if compute else value]
        if isinstance(compute, Shard):
            return range(compute.count)
        assert isinstance(compute, Bucket) and path
        low, high = self._bounds(path.holder, path.attribute)
        first, last = compute(low), compute(high)
        if address.low:
            first = max(first, compute(resolve(address.low)))
        if address.high:
            last = min(last, compute.before(resolve(address.high)))
        return range(first, last + 1)

    def _absorb(self, query: Query, result: list[Any], known: Known, owner: Key) -> None:
        for fetch, row in self._storage.decode(query, result):
            if fetch.total and fetch.node.parent:
                values, name = known.record(fetch.node.parent.entity, owner).values, fetch.total.attribute
                values[name] = round(values[name] + row[name], PLACES)
            else:
                record = known.absorb(fetch.collection.shape, row)
                if fetch.columns is None:
                    record.rows[fetch.collection] = row
