"""A Cassandra table's options. Only those that differ from the server's defaults need keeping."""

from collections.abc import Callable
from typing import Any

from harness.importers.catalog import Sorted, SourceStore
from harness.wording import listed

# As DESCRIBE prints them, in the versions from 3.0 to 5.0 and on ScyllaDB.
_DEFAULTS: dict[str, tuple[object, ...]] = {
    "additional_write_policy": ("99p",),
    "allow_auto_snapshot": ("true",),
    "bloom_filter_fp_chance": ("0.01", "0.1"),
    "caching": ({"keys": "ALL", "rows_per_partition": "NONE"}, {"keys": "ALL", "rows_per_partition": "ALL"}),
    "cdc": ("false",),
    "crc_check_chance": ("1", "1.0"),
    "dclocal_read_repair_chance": ("0.0", "0.1"),
    "extensions": ({},),
    "incremental_backups": ("true",),
    "max_index_interval": ("2048",),
    "memtable": ("default",),
    "memtable_flush_period_in_ms": ("0",),
    "min_index_interval": ("128",),
    "read_repair": ("BLOCKING",),
    "read_repair_chance": ("0.0",),
    "speculative_retry": ("99p", "99PERCENTILE", "99.0PERCENTILE"),
    "gc_grace_seconds": ("864000",),
}


def apply_options(store: SourceStore, options: dict[str, Any], omit: Callable[[str], None]) -> None:
    lost = []
    for name, value in options.items():
        if name == "clustering":
            store.order = tuple(Sorted(each.column, value.get(each.column) == "desc") for each in store.order)
        elif name == "default_time_to_live" and str(value).isdecimal():
            store.ttl_s = int(value) or None
        elif name == "comment":
            store.remarks += [str(value)] if value else []
        elif name != "id" and value not in _DEFAULTS.get(name, ()):
            lost.append(name)
    if lost:
        omit(f"`{store.name}` does not keep its {listed(lost)}.")
