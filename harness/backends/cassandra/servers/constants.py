"""Microseconds of CPU on warm nodes, as `python -m benchmarks.server_cpu` measures them."""

from collections.abc import Mapping

from harness.units import KB

MICROSECONDS = {
    # Once for a read, of the coordinator and the replica that it is itself:
    "read": 167,
    "read_of_several": 120,  # It waits for other replicas, and compares their answers.
    "remote_read": 58,  # for each of those
    "serial_read": 642,
    "returned_row": 1.3,
    "returned_cell": 0.59,
    # On each replica that is read:
    "read_row": 0.72,
    "read_cell": 0.041,
    "read_kb": 4.5,
    "tombstone": 0.97,
    "sstable": 16,  # beyond the first that has some of the partition
    "bloom_filter": 1.7,  # of each SSTable that has none of it
    "key_cache_miss": 10,
    "row_cache_hit": -8.9,
    "lz4_chunk": 6,  # of 16 KB
    "zstd_chunk": 35,  # beyond what LZ4 takes
    "deflate_chunk": 75,
    "scanned_partition": 4.5,
    "index_read": 75,
    "index_sstable": 1.9,
    "index_match": 23,
    "token_range": 162,
    # Once for a write:
    "write": 99,
    "remote_write": 111,  # for each other replica
    "batch_log": 89,
    "increment": 75,
    # On each replica that is written:
    "written_row": 4.4,
    "written_cell": 0.36,
    "written_kb": 9,
    "index_write": 9.2,
    "view_write": 50,
    "condition": 301,
    "compacted_cell": 0.33,
    "compacted_kb": 7,
}


def cpu_ms(counts: Mapping[str, float]) -> float:
    """`counts` says how often each thing is done."""
    return sum(MICROSECONDS[name] * count for name, count in counts.items()) / 1000


def plain_read(
    replicas: int, rows: float = 1, columns: float = 5, size: float = 40, returned: float = 1
) -> dict[str, float]:
    """Of rows whose columns each have `size` bytes. `returned` is the share of them that the client gets."""
    return {
        "read": 1,
        "read_of_several": replicas > 1,
        "remote_read": replicas - 1,
        "read_row": replicas * rows,
        "read_cell": replicas * rows * columns,
        "read_kb": replicas * rows * columns * size / KB,
        "returned_row": rows * returned,
        "returned_cell": rows * columns * returned,
    }


def plain_write(replicas: int, rows: float = 1, columns: float = 5, size: float = 40) -> dict[str, float]:
    return {
        "write": 1,
        "remote_write": replicas - 1,
        "written_row": replicas * rows,
        "written_cell": replicas * rows * columns,
        "written_kb": replicas * rows * columns * size / KB,
    }
