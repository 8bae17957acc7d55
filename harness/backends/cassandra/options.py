"""A table's options as CQL."""

from collections.abc import Iterator

from harness.study.table_options import TableOptions
from harness.units import DAY_S

_STRATEGIES = {
    "size_tiered": "SizeTieredCompactionStrategy",
    "leveled": "LeveledCompactionStrategy",
    "unified": "UnifiedCompactionStrategy",
    "time_window": "TimeWindowCompactionStrategy",
}
_COMPRESSORS = {"lz4": "LZ4", "zstd": "Zstd", "snappy": "Snappy", "deflate": "Deflate"}
_WINDOW_UNITS = {"DAYS": DAY_S, "HOURS": 3600, "MINUTES": 60}


def cql_options(options: TableOptions) -> Iterator[str]:
    if options.compaction:
        yield f"compaction = {_map({'class': _STRATEGIES[options.compaction]} | _window(options.window_s))}"
    if options.compression == "none":
        yield "compression = {'enabled': 'false'}"
    elif options.compression:
        compressor = {"class": f"{_COMPRESSORS[options.compression]}Compressor"}
        yield f"compression = {_map(compressor | {'chunk_length_in_kb': options.chunk_kb})}"
    if options.caches_keys is not None:
        keys, rows = "ALL" if options.caches_keys else "NONE", str(options.cached_rows or "none").upper()
        yield f"caching = {_map({'keys': keys, 'rows_per_partition': rows})}"
    if options.gc_grace_s is not None:
        yield f"gc_grace_seconds = {options.gc_grace_s}"


def _window(seconds: int | None) -> dict[str, object]:
    if not seconds:
        return {}
    unit = next(unit for unit, length in _WINDOW_UNITS.items() if seconds % length == 0)
    return {"compaction_window_unit": unit, "compaction_window_size": seconds // _WINDOW_UNITS[unit]}


def _map(settings: dict[str, object]) -> str:
    return str({name: str(value) for name, value in settings.items() if value is not None})
