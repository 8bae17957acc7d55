"""How a table lies on a node's disk under its compaction and compression. docs/cluster.md has the reasons.

>>> from harness.units import GB
>>> layout = planned(hotels, "denormalized", cassandra)
>>> state = settled(layout.collections["hotels"], stored_bytes=16 * GB, partitions=1e7, later_writes=0)
>>> state.sstables, state.for_a_read, state.rewrites
(7.0, 1.0, 4.0)
"""

from math import expm1, log, log10
from typing import NamedTuple

from harness.study.layouts import Collection
from harness.study.table_options import Compaction, Compressor
from harness.units import DAY_S, GB, MB

_FLUSHED = 64 * MB  # the size of a new SSTable
_MERGED = 4  # SSTables of one size, by size-tiered compaction, and by unified at its defaults
_IN_A_TIER = 1.5  # on average, as a tier fills from none to three
_LEVELED_SSTABLE = 160 * MB
_REWRITES_IN_A_LEVEL = 5  # Each level is ten times the last, and is half full on average.
_UNIFIED_SSTABLE = GB
_MOST_ON_A_NODE = 1000 * GB
_WINDOWS_WITHOUT_TTL = 50
_CACHED_KEYS = 1e6  # in the default key cache of 100 MB
_ROW_CACHE = 2 * GB  # A node has none unless it is given one.

# The SSTables that a read takes, of a partition that is written to all the time.
_MOST_FOR_A_READ: dict[Compaction, float] = {"size_tiered": 4, "unified": 4, "leveled": 2, "time_window": 3}
# Size-tiered compaction may need as much room again as the table has. The others work on small parts.
MOST_FILL: dict[Compaction, float] = {"size_tiered": 0.55, "unified": 0.7, "leveled": 0.7, "time_window": 0.7}
COMPRESSED: dict[Compressor, float] = {"lz4": 0.7, "snappy": 0.7, "zstd": 0.5, "deflate": 0.5, "none": 1.1}


class OnDisk(NamedTuple):
    sstables: float  # on one node. A query by an index searches every one
    for_a_read: float  # of one partition
    rewrites: float  # of each row, by compaction
    keys_cached: float = 1  # the share of the partitions that fit in the key cache
    rows_cached: float = 1  # and in the row cache, if the table uses it


IN_A_RUN = OnDisk(sstables=3, for_a_read=1, rewrites=0)  # A run's compactions are not in its figures.


def compaction_of(host: Collection) -> Compaction:
    return host.options.compaction or "size_tiered"


def settled(host: Collection, stored_bytes: float, partitions: float, later_writes: float) -> OnDisk:
    """In production. `later_writes` is how many a partition gets in a month, after the one that makes it."""
    return _compacted(host, stored_bytes, later_writes)._replace(
        keys_cached=min(_CACHED_KEYS / partitions, 1), rows_cached=min(_ROW_CACHE / (stored_bytes or 1), 1)
    )


def _compacted(host: Collection, stored_bytes: float, later_writes: float) -> OnDisk:
    compaction, on_node = compaction_of(host), min(stored_bytes, _MOST_ON_A_NODE)
    further = _MOST_FOR_A_READ[compaction] - 1
    for_a_read = 1 - further * expm1(-later_writes / further)
    if compaction == "leveled":
        levels = log10(max(on_node / _LEVELED_SSTABLE, 1))
        return OnDisk(1 + on_node / _LEVELED_SSTABLE, for_a_read, 1 + _REWRITES_IN_A_LEVEL * levels)
    if compaction == "time_window":
        windows = host.ttl_s / (host.options.window_s or DAY_S) if host.ttl_s else _WINDOWS_WITHOUT_TTL
        tiers = _tiers(on_node / max(windows, 1))
        return OnDisk(windows + _IN_A_TIER * tiers, for_a_read, tiers + 1)
    tiers = _tiers(on_node)
    shards = on_node / _UNIFIED_SSTABLE if compaction == "unified" else 0
    return OnDisk(1 + _IN_A_TIER * tiers + shards, for_a_read, tiers)


def _tiers(stored_bytes: float) -> float:
    return log(max(stored_bytes / _FLUSHED, 1), _MERGED)
