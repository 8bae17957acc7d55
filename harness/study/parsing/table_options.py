"""Resolves the options of a Cassandra table."""

from dataclasses import replace
from typing import get_args

from harness.study.parsing import amounts
from harness.study.parsing.document import Pairs, Word, YamlNode
from harness.study.parsing.faults import Fault, advice
from harness.study.parsing.scope import Scope
from harness.study.parsing.specs import CollectionSpec
from harness.study.table_options import Compaction, Compressor, TableOptions
from harness.units import DAY_S, KB

KEYS = ("compaction", "compression", "caching", "gc_grace_seconds")

# What CQL calls them, in lower case.
_OTHER_NAMES = {
    "stcs": "size_tiered",
    "lcs": "leveled",
    "ucs": "unified",
    "twcs": "time_window",
    "sizetieredcompactionstrategy": "size_tiered",
    "leveledcompactionstrategy": "leveled",
    "unifiedcompactionstrategy": "unified",
    "timewindowcompactionstrategy": "time_window",
    **{f"{name}compressor": name for name in get_args(Compressor)},
}


def table_options(scope: Scope, spec: CollectionSpec) -> TableOptions:
    options = TableOptions(gc_grace_s=spec.gc_grace_seconds)
    for node, read in (
        (spec.compaction, _compaction),
        (spec.compression, _compression),
        (spec.caching, _caching),
    ):
        if node is not None:
            options = scope.attempt(read, node, options) or options
    return options


def _kind(node: YamlNode, known: tuple[str, ...], noun: str) -> tuple[str, Word | None]:
    """`name`, or `{name: value}`."""
    value = None
    if isinstance(node, Pairs):
        if len(node) != 1:
            raise Fault(node, f"{noun} is one name, alone or as {{name: value}}. {advice('', known)}")
        [(node, inner)] = node.items()
        value = amounts.word(inner)
    word = amounts.word(node, "a name")
    name = _OTHER_NAMES.get(word.lower(), word.lower())
    if name not in known:
        raise Fault(word, f"there is no {noun} `{word}`. {advice(word, known)}")
    return name, value


def _compaction(node: YamlNode, options: TableOptions) -> TableOptions:
    name, width = _kind(node, get_args(Compaction), "compaction")
    strategy: Compaction = next(each for each in get_args(Compaction) if each == name)
    if strategy != "time_window":
        if width is not None:
            raise Fault(width, f"only `time_window` has a width. Write `compaction: {strategy}`.")
        return replace(options, compaction=strategy)
    seconds = DAY_S if width is None else amounts.duration(width)
    if not 0 < seconds <= 3650 * DAY_S or seconds % 60:
        raise Fault(node, "a window is whole minutes, up to ten years. Write it like {time_window: 1d}.")
    return replace(options, compaction=strategy, window_s=int(seconds))


def _compression(node: YamlNode, options: TableOptions) -> TableOptions:
    name, chunk = _kind(node, get_args(Compressor), "compression")
    compressor: Compressor = next(each for each in get_args(Compressor) if each == name)
    if chunk is None:
        return replace(options, compression=compressor)
    if compressor == "none":
        raise Fault(chunk, "a table with no compression has no chunks. Write `compression: none`.")
    if amounts.size(chunk) not in [KB << power for power in range(11)]:
        raise Fault(chunk, f"a chunk is a power of two from 1KB to 1MB. Write it like {{{name}: 4KB}}.")
    return replace(options, compression=compressor, chunk_kb=amounts.size(chunk) // KB)


def _caching(node: YamlNode, options: TableOptions) -> TableOptions:
    name, rows = _kind(node, ("keys", "rows", "none"), "caching")
    if name == "rows":
        every_row = rows is None or rows.lower() == "all"
        cached = amounts.counted(rows) if rows is not None and not every_row else None
        return replace(options, caches_keys=True, cached_rows=cached or "all")
    if rows is not None:
        raise Fault(rows, f"only `rows` takes a number. Write `caching: {name}`.")
    return replace(options, caches_keys=name == "keys")
