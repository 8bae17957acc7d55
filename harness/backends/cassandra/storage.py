"""One layout's tables on a CQL target."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

import gevent

from harness.backends.cassandra import statements
from harness.backends.cassandra.binding import Binder, Bound
from harness.backends.cassandra.client import CassandraClient, Pending, Statement
from harness.backends.cassandra.failures import never_ran
from harness.backends.cassandra.frames import EncodedValues
from harness.backends.cassandra.limitations import NO_PARTITION_LIMIT, is_managed
from harness.backends.cassandra.schema import CassandraSchema
from harness.backends.cassandra.tables import CqlColumn, TableMapping
from harness.errors import RequestFailed, TargetFailed
from harness.execute.requests import Mutation, PutRow, Read
from harness.plan.batches import BatchRule
from harness.plan.steps import Fetch, Query, table_of
from harness.retry import with_retries
from harness.study.consistency import SERIAL_LEVELS, cql_level
from harness.study.layouts import Collection
from harness.study.patterns import Consistency
from harness.study.shapes import Row
from harness.study.totals import Totals

# Cassandra logs a warning of a batch that goes to over 10 partitions, or to several with over 5 KB.
_LOADED_TOGETHER = BatchRule(most_writes=10, most_bytes=2500)
_LOADED_AT_ONCE = 100  # rows of one partition
_SENT_AT_ONCE = 32  # of a loader's batches
_IN_FLIGHT = 512  # of one operation, or of a loader


_Pair = tuple[Mutation, Bound]
_Send = Callable[[], Pending]


class Handles(NamedTuple):
    """What a hand-written operation is given."""

    session: Any  # the driver's
    tables: dict[str, str]  # each table's full name, ready for CQL


class CassandraStorage:
    detects_races = True

    def __init__(self, client: CassandraClient, schema: CassandraSchema) -> None:
        self._client = client
        self.reads_may_lag = client.settings.consistency == "eventual"
        self._limitations = schema.plan.limitations
        self._members = schema.members
        self._batch_rules = schema.plan.batch_rules
        self._binders = {
            collection: Binder(
                member,
                any(write.conditional for write in schema.plan.writes_to(collection)),
                schema.changing(collection),
            )
            for collection, member in schema.members.items()
        }
        self._select = cache(self._prepare_select)
        self.sdk = Handles(client.session, {name: table.cql for name, table in schema.tables.items()})

    def _prepare_select(self, query: Query) -> tuple[Statement, statements.Select]:
        select = statements.select(query, self._members, self._limitations)
        return self._client.prepare(select.cql), select

    def read(self, reads: list[Read], consistency: Consistency) -> list[list[Any]]:
        # A write at ANY may have to read, and no read is made at that level.
        level = "ONE" if consistency == "ANY" else cql_level(consistency)
        if len(reads) == 1:
            return [self._submit_read(reads[0], level).get()]
        return _gather([partial(self._submit_read, read, level) for read in reads])

    def _submit_read(self, read: Read, level: str) -> Pending:
        query, partition, values = read
        statement, select = self._select(query)
        given = partition + values if partition else values
        encoded = [
            encode(value) for each, value in zip(select.encoders, given, strict=True) for encode in each
        ]
        if level in SERIAL_LEVELS and not partition:  # Paxos works within one partition.
            level = level.replace("SERIAL", "QUORUM")
        return self._client.submit(
            statement, encoded + select.constants, level, may_weaken=not query.lead.latest
        )

    def decode(self, query: Query, result: list[Any]) -> Iterator[tuple[Fetch, Row]]:
        total = query.lead.total
        if total and total.totals:
            member = self._members[query.lead.collection]
            yield from ((query.lead, _totals(total.totals, member, row)) for row in result)
            return
        if total:
            for (amount,) in result:
                yield query.lead, {total.attribute: amount if isinstance(amount, int) else float(amount)}
            return
        columns = self._select(query)[1].columns
        for fetch in query.fetches:
            member = self._members[fetch.collection]
            one_static_row = member.static and fetch.partition
            for row in _rows(member, fetch.columns, columns, result[:1] if one_static_row else result):
                yield fetch, row

    def write(self, partitions: list[list[Mutation]], consistency: Consistency) -> list[Mutation]:
        if len(partitions) == len(partitions[0]) == 1:  # the commonest case, which needs no batching
            return self._write_one(partitions[0][0], consistency)
        # With one timestamp, rival operations are put in the same order in every table that they both write.
        timestamp = self._client.timestamp()
        groups = list(filter(None, map(self._bound, partitions)))
        joining = [[pair for pair in pairs if self._joins_logged_batch(pair)] for pairs in groups]
        logged = list(chain.from_iterable(joining)) if sum(map(bool, joining)) > 1 else []
        if logged:
            groups = [[pair for pair in pairs if not self._joins_logged_batch(pair)] for pairs in groups]
        batches = [batch for pairs in groups if pairs for batch in self._batches(pairs)]
        sends = [self._sender(batch, consistency, timestamp) for batch in batches]
        if logged:
            sends.append(self._sender(logged, consistency, timestamp, logged=True))
        results = _gather(sends)
        return [
            each for batch, result in zip(batches, results, strict=False) for each in _lost(batch, result)
        ]

    def _write_one(self, mutation: Mutation, consistency: Consistency) -> list[Mutation]:
        bound = self._binders[mutation.collection].bind(mutation)
        if not bound:
            return []
        pending = self._client.submit(self._prepared(bound), bound.values, _level(mutation, consistency))
        return _lost([(mutation, bound)], pending.get())

    def _prepared(self, write: Bound) -> Statement:
        return self._client.prepare(write.cql, idempotent=write.repeatable)

    def _bound(self, mutations: list[Mutation]) -> list[_Pair]:
        return [(each, bound) for each in mutations if (bound := self._binders[each.collection].bind(each))]

    def _joins_logged_batch(self, pair: _Pair) -> bool:
        mutation, bound = pair
        return self._batch_rules[table_of(mutation.collection)].logged and not bound.conditional

    def _sender(
        self, batch: list[_Pair], consistency: Consistency, timestamp: int | None = None, logged: bool = False
    ) -> _Send:
        writes = [bound for _, bound in batch]
        puts = [bound for mutation, bound in batch if isinstance(mutation, PutRow)]
        if len(puts) < len(writes) and any(put.conditional for put in puts):
            # A second try would be refused for the first one's row, and that looks just like a lost race.
            writes = [each._replace(repeatable=False) for each in writes]
        return self._send(writes, _level(batch[0][0], consistency), timestamp, logged)

    def _batches(self, pairs: list[_Pair]) -> Iterator[list[_Pair]]:
        rule = self._batch_rules[table_of(pairs[0][0].collection)]
        # A condition holds for its whole batch, so it can be in one only where batches are atomic.
        yield from ([pair] for pair in pairs if pair[1].conditional and not rule.atomic)
        yield from rule.split(pair for pair in pairs if rule.atomic or not pair[1].conditional)

    def _send(
        self, batch: list[Bound], level: str, timestamp: int | None = None, logged: bool = False
    ) -> _Send:
        client = self._client
        writes = [(self._prepared(each), each.values) for each in batch]
        if len(writes) == 1:
            return partial(client.submit, *writes[0], level, timestamp=timestamp)
        return partial(client.submit_batch, writes, level, logged=logged, timestamp=timestamp)

    def load(self, collection: Collection, rows: list[Row]) -> None:
        binder, names = self._binders[collection], [part.name for part in collection.partition]
        partitions: dict[Any, list[Row]] = {}
        for row in rows:
            partitions.setdefault(tuple([row[name] for name in names]), []).append(row)
        most = min(self._batch_rules[table_of(collection)].most_writes, _LOADED_AT_ONCE)
        batches = (
            list(map(binder.put, its_rows[at : at + most]))
            for its_rows in partitions.values()
            for at in range(0, len(its_rows), most)
        )
        if binder.counters or is_managed(self._limitations):
            sends: Iterator[_Send] = (self._send(batch, "LOCAL_QUORUM") for batch in batches)
        else:
            sends = self._across_partitions(batches)

        def again(failure: RequestFailed) -> bool:
            """An increment that timed out may have been applied, so it is never repeated."""
            return never_ran(failure, self._client.service) if binder.counters else failure.transient

        _gather(sends, again)

    def _across_partitions(self, batches: Iterable[list[Bound]]) -> Iterator[_Send]:
        """Small batches go together, since a request costs both ends far more than a row does."""
        prepare = cache(self._client.prepare)

        def encoded(batch: list[Bound]) -> list[tuple[Statement, EncodedValues]]:
            statement = prepare(batch[0].cql)
            return [(statement, statement.encode(row.values)) for row in batch]

        def size(batch: list[tuple[Statement, EncodedValues]]) -> tuple[int, int]:
            return 1, sum([values.size for _, values in batch])

        for number, some in enumerate(_LOADED_TOGETHER.split(map(encoded, batches), size), 1):
            yield partial(self._client.submit_encoded, list(chain.from_iterable(some)))
            if number % _SENT_AT_ONCE == 0:
                gevent.sleep(0)  # The frames leave, so that the server works while the next are encoded.

    def scan(self, collection: Collection) -> Iterator[Row]:
        member = self._members[collection]
        columns = statements.wanted(member, None)
        repeats = member.static and NO_PARTITION_LIMIT in self._limitations
        once = " PER PARTITION LIMIT 1" if member.static and not repeats else ""
        cql = f"SELECT {', '.join(column.cql for column in columns)} FROM {member.table.cql}{once}"
        pages = self._client.pages(self._client.prepare(cql))
        rows = chain.from_iterable(_rows(member, None, columns, page) for page in pages)
        if not repeats:
            yield from rows
            return
        # Static columns come with every row of their partition, and a partition's rows come together.
        for _, same in groupby(rows, lambda row: [row[name] for name in member.key]):
            yield next(same)


def _level(mutation: Mutation, consistency: Consistency) -> str:
    """A counter is read where it is stored before it is written, so a hint will not do."""
    return "ONE" if consistency == "ANY" and mutation.collection.counters else cql_level(consistency)


def _totals(totals: Totals, member: TableMapping, row: Sequence[Any]) -> Row:
    paths = [*(group.path for group in totals.groups.values()), *(part.path for part in totals.parts)]
    values = [
        statements.column_of(path, member).codec.from_driver(value) if path else value
        for path, value in zip(paths, row, strict=True)
    ]
    return {"groups": values[: len(totals.groups)], "parts": values[len(totals.groups) :]}


def _lost(batch: list[_Pair], result: list[Any]) -> list[Mutation]:
    """Only a conditional write returns a row, whose first column is `[applied]`."""
    if not result or result[0][0]:
        return []
    mutations = [mutation for mutation, _ in batch]
    # Rows that are there already were put by an earlier try, whose answer was lost.
    return [] if all(isinstance(each, PutRow) and not each.gate for each in mutations) else mutations


def _never(failure: RequestFailed) -> bool:
    return False


def _gather(sends: Iterable[_Send], again: Callable[[RequestFailed], bool] = _never) -> list[list[Any]]:
    """Send requests, many at a time. None is left on its way when the first failure is raised."""
    results: list[list[Any]] = []
    flying: deque[tuple[_Send, Pending]] = deque()
    failure: Exception | None = None
    unsent = iter(sends)
    while True:
        try:
            for send in islice(unsent, 0 if failure else _IN_FLIGHT - len(flying)):
                flying.append((send, send()))
        except Exception as error:  # such as the cap on charge, or a value that cannot be encoded
            failure = error
        if not flying:
            break
        send, pending = flying.popleft()
        try:
            results.append(_finish(send, pending, _never if failure else again))
        except TargetFailed as error:
            failure = failure or error
    if failure:
        raise failure
    return results


def _finish(send: _Send, pending: Pending, again: Callable[[RequestFailed], bool]) -> list[Any]:
    try:
        return pending.get()
    except RequestFailed as failure:
        if not again(failure):
            raise

    def attempt() -> None:
        try:
            send().get()
        except RequestFailed as failure:
            if failure.transient and not again(failure):
                raise TargetFailed(
                    f"A write that may have been applied cannot be repeated. {failure}"
                ) from None
            raise

    with_retries(attempt)
    return []


def _rows(
    member: TableMapping, names: frozenset[str] | None, columns: list[CqlColumn], result: list[Any]
) -> Iterator[Row]:
    """The member's rows among those of its table."""
    wanted = [
        (n, columns.index(c), c.codec) for n, c in member.columns.items() if names is None or n in names
    ]
    if member.static:
        witness = columns.index(member.witness)
        result = [row for row in result if row[witness] is not None]
    elif member.table.kind:
        kind = columns.index(member.table.kind)
        result = [row for row in result if row[kind] == member.collection.name]
    elif member.only_list:
        first = columns.index(member.only_list)
        result = [row for row in result if row[first] is not None]
    for row in result:
        yield {name: codec.from_driver(row[at]) for name, at, codec in wanted}
