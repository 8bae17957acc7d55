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
    "compaction.max_threshold": ("32",),
    "compaction.min_threshold": ("4",),
}
_COMPACTIONS = {"sizetiered": "size_tiered", "leveled": "leveled", "unified": "unified"}
_COMPRESSORS = ("lz4", "zstd", "snappy", "deflate")
_WINDOW_UNITS = {"MINUTES": "m", "HOURS": "h", "DAYS": "d"}
_USUAL = {"compaction": "size_tiered", "compression": "lz4", "caching": "keys", "gc_grace_seconds": 864000}

CqlMap = dict[str, Any]


def apply_options(store: SourceStore, options: CqlMap, omit: Callable[[str], None]) -> None:
    unread: CqlMap = {}
    for name, value in options.items():
        if name == "clustering":
            store.order = tuple(Sorted(each.column, value.get(each.column) == "desc") for each in store.order)
        elif name == "default_time_to_live" and str(value).isdecimal():
            store.ttl_s = int(value) or None
        elif name == "gc_grace_seconds" and str(value).isdecimal():
            store.options[name] = int(value)
        elif name == "comment":
            store.remarks += [str(value)] if value else []
        elif (
            name in _READERS and isinstance(value, dict) and (setting := _READERS[name](rest := dict(value)))
        ):
            store.options[name] = setting
            unread |= {f"{name}.{key}": each for key, each in rest.items()}
        elif name != "id":
            unread[name] = value
    store.options = {name: value for name, value in store.options.items() if value != _USUAL.get(name)}
    if lost := [name for name, value in unread.items() if value not in _DEFAULTS.get(name, ())]:
        omit(f"`{store.name}` does not keep its {listed(lost)}.")


# Each of these takes what it reads out of the map, and gives None for a class that a study does not have.


def _compaction(given: CqlMap) -> object:
    name = _class(given.pop("class", ""), "CompactionStrategy")
    if name != "timewindow":
        return _COMPACTIONS.get(name)
    unit = _WINDOW_UNITS.get(str(given.pop("compaction_window_unit", "DAYS")).upper())
    return unit and {"time_window": f"{given.pop('compaction_window_size', 1)}{unit}"}


def _compression(given: CqlMap) -> object:
    name = _class(given.pop("class", given.pop("sstable_compression", "LZ4Compressor")), "Compressor")
    chunk = str(given.pop("chunk_length_in_kb", given.pop("chunk_length_kb", "16")))
    if str(given.pop("enabled", "true")).lower() == "false" or not name:
        return "none"
    if name not in _COMPRESSORS:
        return None
    return name if chunk == "16" else {name: f"{chunk}KB"}


def _caching(given: CqlMap) -> object:
    keys, rows = str(given.pop("keys", "ALL")).upper(), str(given.pop("rows_per_partition", "NONE")).upper()
    if rows == "NONE":
        return "keys" if keys == "ALL" else "none"
    return {"rows": int(rows)} if rows.isdecimal() else "rows"


def _class(name: object, suffix: str) -> str:
    return str(name).rpartition(".")[2].removesuffix(suffix).lower()


_READERS = {"compaction": _compaction, "compression": _compression, "caching": _caching}
