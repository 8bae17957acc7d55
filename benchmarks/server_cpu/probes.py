"""Requests that differ from one another in one thing, each with what the CPU model counts in it."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

from faker.providers.lorem.en_US import Provider

from harness.backends.cassandra.client import CassandraClient, Pending
from harness.backends.cassandra.servers.constants import plain_read, plain_write
from harness.target import Owned
from harness.units import KB

KEYS = 2000
WIDE_KEYS = 40  # partitions of many rows
ROWS = 200
DEAD_ROWS = 900  # under the threshold at which the server logs a warning
SSTABLES = 12  # of the tables that have several
_SPREAD = 4  # of those, the ones that have a part of each partition
_SCANNED = 500
_MATCHES = 50
_BATCH = 40
_LARGE_CHUNK_KB = 128
_RANDOM = random.Random(0)
_WORDS = " ".join(_RANDOM.choices(Provider.word_list, k=200_000))
_OPTIONS = "WITH compaction = {'class': 'SizeTieredCompactionStrategy', 'enabled': false}"
_COMPRESSORS = {"zstd": "ZstdCompressor", "deflate": "DeflateCompressor"}


class Probe(NamedTuple):
    send: Callable[[], Pending]
    counts: dict[str, float]  # by the name of a constant
    requests: int = 300  # in one turn


def text(size: int) -> str:
    start = _RANDOM.randrange(len(_WORDS) - size)
    return _WORDS[start : start + size]


def _columns(count: int) -> list[str]:
    return [f"c{number}" for number in range(count)]


class Tables:
    """In the keyspace `three`, which has three replicas, and in `one`."""

    def __init__(self, url: str) -> None:
        self.client = CassandraClient(url)
        self._shapes: dict[str, tuple[int, int]] = {}  # each table's regular columns, and the bytes of one
        self._serial = KEYS
        self.client.create_keyspace("three", "constants")
        self.client.define(
            "CREATE KEYSPACE one WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
            *self._definitions(),
        )

    def close(self) -> None:
        self.client.drop(Owned("three", "constants"))
        self.client.close()

    def _definitions(self) -> Iterator[str]:
        def table(name: str, columns: int = 5, size: int = 40, options: str = "") -> str:
            self._shapes[name] = columns, size
            regular = ", ".join(f"{column} text" for column in _columns(columns))
            return f"CREATE TABLE {name} (k int, r int, {regular}, PRIMARY KEY (k, r)) {_OPTIONS}{options}"

        for name in ("plain", "spread", "dead", "sink", "second", "guarded", "viewed", "compacted"):
            yield table(f"three.{name}")
        for name in ("three.indexed", "three.indexed_spread", "three.indexed_sink", "one.indexed"):
            yield table(name)
            yield f"CREATE INDEX ON {name} (c0) USING 'sai'"
        yield table("one.sink")
        for name in ("narrow", "narrow_sink"):
            yield table(f"three.{name}", columns=1, size=8)
        for name in ("broad", "broad_sink"):
            yield table(f"three.{name}", columns=12, size=8)
        for name in ("large", "large_sink", "large_compacted"):
            yield table(f"three.{name}", columns=1, size=20 * KB)
        for name, compressor in _COMPRESSORS.items():
            yield table(f"three.{name}", options=f" AND compression = {{'class': '{compressor}'}}")
        yield table("three.cached", options=" AND caching = {'rows_per_partition': 'ALL'}")
        chunked = f"'class': 'LZ4Compressor', 'chunk_length_in_kb': {_LARGE_CHUNK_KB}"
        yield table("three.chunked", options=f" AND compression = {{{chunked}}}")
        yield table("three.uncached", options=" AND caching = {'keys': 'NONE'}")
        yield "CREATE TABLE three.counts (k int PRIMARY KEY, n counter)"
        yield (
            "CREATE MATERIALIZED VIEW three.by_text AS SELECT * FROM three.viewed "
            "WHERE k IS NOT NULL AND r IS NOT NULL AND c0 IS NOT NULL PRIMARY KEY (c0, k, r)"
        )

    def insertion(self, table: str, key: int, row: int = 0, first: str = "", suffix: str = "") -> Any:
        columns, size = self._shapes[table]
        values = [key, row, first or text(size), *(text(size) for _ in range(columns - 1))]
        names = ["k", "r", *_columns(columns)]
        cql = f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))}){suffix}"
        return self.client.prepare(cql), values

    def _write(self, batches: Iterator[list[Any]]) -> None:
        flying: list[Pending] = []
        for batch in batches:
            flying.append(self.client.submit_batch(batch, "ALL"))
            if len(flying) > 32:
                flying.pop(0).get()
        for pending in flying:
            pending.get()

    def fill(self, flush: Callable[[], None]) -> None:
        for part in range(SSTABLES):
            self._write(self._spread_rows(part))
            if not part:
                self._write(self._other_rows())
            flush()

    def _spread_rows(self, part: int) -> Iterator[list[Any]]:
        for key in range(KEYS if part < _SPREAD else 0):
            yield [self.insertion("three.spread", key, part)]
        for key in range(part, KEYS, SSTABLES):
            yield [self.insertion("three.indexed_spread", key, first=f"only {key}")]
        for key in range(part * 100, (part + 1) * 100):
            yield [self.insertion("three.compacted", key, row) for row in range(100)]
            yield [self.insertion("three.large_compacted", key)]

    def _other_rows(self) -> Iterator[list[Any]]:
        for key in range(KEYS):
            for name in ("plain", "cached", "uncached", "chunked", *_COMPRESSORS):
                yield [self.insertion(f"three.{name}", key)]
            for name in ("three.indexed", "one.indexed"):
                yield [self.insertion(name, key, first=f"only {key}")]
            yield [self.insertion("three.indexed", KEYS + key, first=f"group {key % (KEYS // _MATCHES)}")]
        delete = self.client.prepare("DELETE FROM three.dead WHERE k = ? AND r = ?")
        for key in range(WIDE_KEYS):
            for name in ("narrow", "broad"):
                yield [self.insertion(f"three.{name}", key, row) for row in range(ROWS)]
            yield [self.insertion("three.large", key)]
            yield [(delete, [key, row]) for row in range(DEAD_ROWS)]
            yield [self.insertion("three.dead", key, DEAD_ROWS)]

    def new_key(self) -> int:
        self._serial += 1
        return self._serial


def _read(replicas: int, *shape: float, **on_each_replica: float) -> dict[str, float]:
    more = {name: replicas * count for name, count in on_each_replica.items()}
    return plain_read(replicas, *shape) | more


def _written(replicas: int, *shape: float, **more: float) -> dict[str, float]:
    return plain_write(replicas, *shape) | more


def reads(tables: Tables) -> dict[str, Probe]:
    def by(cql: str, value: Callable[[], object], level: str = "LOCAL_QUORUM") -> Callable[[], Pending]:
        statement = tables.client.prepare(cql)
        return lambda: tables.client.submit(statement, [value()], level)

    def of(
        table: str, keys: int = KEYS, rest: str = "", level: str = "LOCAL_QUORUM"
    ) -> Callable[[], Pending]:
        return by(
            f"SELECT * FROM three.{table} WHERE k = ?{rest}",
            cycle(_RANDOM.sample(range(keys), keys)).__next__,
            level,
        )

    def search(table: str, word: str = "only", values: int = KEYS, level: str = "LOCAL_QUORUM") -> Any:
        return by(f"SELECT * FROM {table} WHERE c0 = ?", lambda: f"{word} {_RANDOM.randrange(values)}", level)

    filtered = " AND c0 = 'none' ALLOW FILTERING"
    index = {"index_read": 1, "index_match": 1}
    return {
        "a row at ONE": Probe(of("plain", level="ONE"), _read(1)),
        "a row at QUORUM": Probe(of("plain"), _read(2)),
        "the same again": Probe(of("plain"), _read(2)),  # Most constants are differences from this one.
        "a row at ALL": Probe(of("plain", level="ALL"), _read(3)),
        "a row at SERIAL": Probe(of("plain", level="SERIAL"), _read(2) | {"serial_read": 1}, 100),
        "200 narrow rows": Probe(of("narrow", WIDE_KEYS), _read(2, ROWS, 1, 8), 100),
        "200 broad rows": Probe(of("broad", WIDE_KEYS), _read(2, ROWS, 12, 8), 50),
        "200 narrow rows, filtered": Probe(of("narrow", WIDE_KEYS, filtered), _read(2, ROWS, 1, 8, 0), 100),
        "200 broad rows, filtered": Probe(of("broad", WIDE_KEYS, filtered), _read(2, ROWS, 12, 8, 0), 100),
        "a row of 20 KB": Probe(of("large", WIDE_KEYS), _read(2, 1, 1, 20 * KB), 200),
        "a row behind 900 tombstones": Probe(of("dead", WIDE_KEYS), _read(2, tombstone=DEAD_ROWS), 60),
        "4 rows in 4 SSTables": Probe(of("spread"), _read(2, _SPREAD, sstable=_SPREAD - 1)),
        "a row in 1 of 12 SSTables": Probe(of("indexed_spread"), _read(2, bloom_filter=SSTABLES - 1)),
        "a row with no key cache": Probe(of("uncached"), _read(2, key_cache_miss=1)),
        "a scan of 500 partitions": Probe(
            partial(
                tables.client.submit, tables.client.prepare(f"SELECT * FROM three.plain LIMIT {_SCANNED}"), []
            ),
            _read(2, _SCANNED, scanned_partition=_SCANNED),
            20,
        ),
        "a row in a chunk of 128 KB": Probe(of("chunked"), _read(2, lz4_chunk=_LARGE_CHUNK_KB / 16 - 1)),
        "a row under Zstd": Probe(of("zstd"), _read(2, zstd_chunk=1)),
        "a row under Deflate": Probe(of("deflate"), _read(2, deflate_chunk=1)),
        "a row by an index": Probe(search("three.indexed"), _read(2, **index), 200),
        "a row by an index of 12 SSTables": Probe(
            search("three.indexed_spread"),
            _read(2, **index, index_sstable=SSTABLES - 1, bloom_filter=SSTABLES - 1),
            200,
        ),
        "50 rows by an index": Probe(
            search("three.indexed", "group", KEYS // _MATCHES),
            _read(2, _MATCHES, index_read=1, index_match=_MATCHES),
            40,
        ),
        # With one replica, each of the three nodes' token ranges is asked for by itself.
        "a row by an index on 3 ranges": Probe(
            search("one.indexed", level="ONE"), _read(1, **index, token_range=2), 150
        ),
        "a row from the row cache": Probe(of("cached"), _read(2, row_cache_hit=1)),
    }


def writes(tables: Tables) -> dict[str, Probe]:
    client = tables.client

    def into(table: str, suffix: str = "") -> Callable[[], Pending]:
        return lambda: client.submit(*tables.insertion(table, tables.new_key(), suffix=suffix))

    def batch(table: str) -> Pending:
        key = tables.new_key()
        return client.submit_batch([tables.insertion(table, key, row) for row in range(_BATCH)])

    def logged() -> Pending:
        parts = [tables.insertion(f"three.{name}", tables.new_key()) for name in ("sink", "second")]
        cql = "; ".join(statement.cql for statement, _ in parts)
        return client.submit(client.prepare(f"BEGIN BATCH {cql} APPLY BATCH"), parts[0][1] + parts[1][1])

    add = client.prepare("UPDATE three.counts SET n = n + 1 WHERE k = ?", idempotent=False)
    return {
        "an insert with 1 replica": Probe(into("one.sink"), _written(1), 600),
        "an insert": Probe(into("three.sink"), _written(3)),
        "a batch of 40 narrow rows": Probe(
            partial(batch, "three.narrow_sink"), _written(3, _BATCH, 1, 8), 80
        ),
        "a batch of 40 broad rows": Probe(partial(batch, "three.broad_sink"), _written(3, _BATCH, 12, 8), 40),
        "an insert of 20 KB": Probe(into("three.large_sink"), _written(3, 1, 1, 20 * KB), 80),
        "an insert with an index": Probe(into("three.indexed_sink"), _written(3, index_write=3)),
        "an insert with a view": Probe(into("three.viewed"), _written(3, 2, view_write=3), 200),
        "a logged batch to 2 tables": Probe(
            logged, _written(3, 2, write=2, remote_write=4, batch_log=1), 150
        ),
        "an insert with a condition": Probe(
            into("three.guarded", " IF NOT EXISTS"), _written(3, condition=3), 100
        ),
        "an increment": Probe(
            lambda: client.submit(add, [_RANDOM.randrange(KEYS)]), _written(3, 1, 1, 8, increment=1)
        ),
    }


def compactions() -> dict[str, dict[str, float]]:
    """By table: what one compaction of it on all three nodes comes to."""
    rows, large = 3 * SSTABLES * 100 * 100, 3 * SSTABLES * 100
    return {
        "compacted": {"compacted_cell": rows * 5, "compacted_kb": rows * 200 / KB},
        "large_compacted": {"compacted_cell": large, "compacted_kb": large * 20},
    }
