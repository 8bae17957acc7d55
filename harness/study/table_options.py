"""What a Cassandra table can be tuned by. Other databases ignore it."""

from dataclasses import dataclass
from typing import Literal

Compaction = Literal["size_tiered", "leveled", "unified", "time_window"]
Compressor = Literal["lz4", "zstd", "snappy", "deflate", "none"]


@dataclass(frozen=True)
class TableOptions:
    """None leaves an option to the server."""

    compaction: Compaction | None = None
    window_s: int | None = None  # of `time_window`, in whole minutes
    compression: Compressor | None = None
    chunk_kb: int | None = None  # of the compression
    caches_keys: bool | None = None
    cached_rows: int | Literal["all"] | None = None  # of each partition
    gc_grace_s: int | None = None
