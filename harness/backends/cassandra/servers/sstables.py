"""How a table lies on a node's disk under its compaction and compression. docs/cluster.md has the reasons.

>>> from harness.units import GB
>>> layout = planned(hotels, "denormalized", cassandra)
>>> written_once = TableUse(stored_bytes=16 * GB, partitions=1e7, rows=1e7, later_writes=0, days=1000)
>>> on_disk = settled(layout.collections["hotels"], written_once)
>>> on_disk.sstables, on_disk.for_a_read, on_disk.rewrites
(7.0, 1.0, 4.0)
"""

from math import expm1, log, log10
from typing import NamedTuple

from harness.study.layouts import Collection
from harness.study.table_options import Compaction, Compressor
from harness.units import DAY_S, GB, MB

CHUNK_KB = 16  # the default of every compressor
SIZE_TIERED_FILL = 0.55
_OTHER_FILL = 0.7
_FLUSHED = 64 * MB  # the size of a new SSTable
_MERGED = 4  # SSTables of one size, by size-tiered compaction, and by unified at its defaults
_IN_A_TIER = 1.5  # on average, as a tier fills from none to three
_LEVELED_SSTABLE = 160 * MB
_REWRITES_IN_A_LEVEL = 5  # Each level is ten times the last, and is half full on average.
_UNIFIED_SSTABLE = GB
_MOST_ON_A_NODE = 1000 * GB
_CACHED_KEYS = 1e6  # in the default key cache of 100 MB
_ROW_CACHE = 2 * GB  # A node has none unless it is given one.
_MERGED_IN_DAYS = 30  # by when a write has mostly met the earlier ones of its partition

# The SSTables that a read takes, of a partition that is written to all the time.
_MOST_FOR_A_READ: dict[Compaction, float] = {"size_tiered": 4, "unified": 4, "leveled": 2}
_COMPRESSED: dict[Compressor, float] = {"lz4": 0.7, "snappy": 0.7, "zstd": 0.5, "deflate": 0.5, "none": 1.1}
_BY_CHUNK = -0.1  # A chunk of four times the size packs about 13% better.


class TableUse(NamedTuple):
    """A table in production, and how it is written."""

    stored_bytes: float
    partitions: float
    rows: float
    later_writes: float  # a day, to one partition that exists already
    days: float  # for which a row is kept, or else the horizon
    open_days: float = 0  # for which one partition takes new rows, if it is a bucket of time
    is_changed: bool = False  # rows are updated or deleted


class OnDisk(NamedTuple):
    sstables: float  # on one node. A query by an index searches every one
    for_a_read: float  # of one whole partition
    rewrites: float  # of each row, by compaction
    keys_cached: float = 1  # the share of the partitions that fit in the key cache
    rows_cached: float = 1  # and in the row cache, if the table uses it
    rows_in_order: float = 0  # of a partition, if each SSTable has a stretch of them, which a slice can skip

    def for_rows(self, rows: float) -> float:
        """For a read of that many rows of a partition. Even a few may lie across two."""
        share = min(rows / self.rows_in_order, 1) if self.rows_in_order else 1
        return min(self.for_a_read, 2 + (self.for_a_read - 1) * share)


IN_A_RUN = OnDisk(sstables=3, for_a_read=1, rewrites=0)  # A run's compactions are not in its figures.


def compressed_share(host: Collection) -> float:
    options, uncompressed = host.options, _COMPRESSED["none"]
    by_chunk: float = ((options.chunk_kb or CHUNK_KB) / CHUNK_KB) ** _BY_CHUNK
    return min(_COMPRESSED[options.compression or "lz4"] * by_chunk, uncompressed)


def most_fill(host: Collection, use: TableUse) -> float:
    """Size-tiered compaction may need as much room again as the table has. The others work on small parts.

    Time windows never merge an update with the row that it replaces, which takes that room back.
    """
    is_wasteful = host.options.compaction in (None, "size_tiered") or (
        host.options.window_s and use.is_changed
    )
    return SIZE_TIERED_FILL if is_wasteful else _OTHER_FILL


def windows(host: Collection, use: TableUse) -> float:
    return max(use.days * DAY_S / host.options.window_s, 1) if host.options.window_s else 0


def settled(host: Collection, use: TableUse) -> OnDisk:
    laid_out = _in_windows(host, use) if host.options.window_s else _merged(host, use)
    return laid_out._replace(
        keys_cached=min(_CACHED_KEYS / use.partitions, 1),
        rows_cached=min(_ROW_CACHE / (use.stored_bytes or 1), 1),
    )


def _merged(host: Collection, use: TableUse) -> OnDisk:
    compaction, on_node = host.options.compaction or "size_tiered", min(use.stored_bytes, _MOST_ON_A_NODE)
    for_a_read = 1 + _hit(_MOST_FOR_A_READ[compaction] - 1, use.later_writes * _MERGED_IN_DAYS)
    if compaction == "leveled":
        levels = log10(max(on_node / _LEVELED_SSTABLE, 1))
        return OnDisk(1 + on_node / _LEVELED_SSTABLE, for_a_read, 1 + _REWRITES_IN_A_LEVEL * levels)
    tiers = _tiers(on_node)
    shards = on_node / _UNIFIED_SSTABLE if compaction == "unified" else 0
    return OnDisk(1 + _IN_A_TIER * tiers + shards, for_a_read, tiers)


def _in_windows(host: Collection, use: TableUse) -> OnDisk:
    """A partition lies in every window in which it was written, for good."""
    count = windows(host, use)
    tiers = _tiers(min(use.stored_bytes, _MOST_ON_A_NODE) / count)
    spanned = count * min((use.open_days or use.days) / use.days, 1)
    for_a_read = 1 + _hit(spanned, use.later_writes * use.days)
    rows_in_order = 0 if use.is_changed else use.rows / use.partitions
    return OnDisk(count + _IN_A_TIER * tiers, for_a_read, tiers + 1, rows_in_order=rows_in_order)


def _hit(places: float, writes: float) -> float:
    """How many of the places get one of the writes, if those fall at random."""
    return -places * expm1(-writes / places)


def _tiers(stored_bytes: float) -> float:
    return log(max(stored_bytes / _FLUSHED, 1), _MERGED)
