"""What a table takes of a node's disk in production, and how it is written there."""

from collections.abc import Mapping
from dataclasses import replace

from harness.backends.cassandra.access import indexed
from harness.backends.cassandra.servers.sstables import (
    SIZE_TIERED_FILL,
    TableUse,
    compressed_share,
    most_fill,
)
from harness.estimate.churn import Churn
from harness.estimate.counts import Moment
from harness.estimate.estimator import RUN, TODAY
from harness.forecast.model import COMPRESSION, DiskUse
from harness.forecast.size_errors import size_error
from harness.forecast.sizing import Sizing, Sizings
from harness.forecast.tombstone_limits import churns_of
from harness.plan.steps import InsertStep
from harness.study.layouts import Bucket, Collection, KeyPart
from harness.units import DAY_S

ROOM = "the room that a compaction other than size-tiered needs"  # a term
TableChurns = Mapping[Collection, list[Churn]]

_PARTITION_BYTES = 16  # in the partition index and the Bloom filter, beside the key
_INDEXED_BYTES = 30  # for each row, in a storage-attached index
_TOMBSTONE_BYTES = 16
_COMPACTED_IN_S = 3600  # at the soonest. Until then a tombstone stays, however short its grace period.
_LINGERING = 0.25  # of the live rows: those past their grace period that no compaction has reached yet
_MOST_EXPIRED = (
    3  # times the live rows. By then the largest tier is merged, which shrinks them to tombstones.
)


def grace_s(host: Collection, sizings: Sizings) -> float:
    assert sizings.cost_model.tombstones
    stated = host.options.gc_grace_s
    return sizings.cost_model.tombstones.grace_days * DAY_S if stated is None else stated


def churns_on_disk(sizings: Sizings, horizon_days: float) -> TableChurns:
    churns, found = churns_of(sizings, horizon_days), {}
    for collection in sizings.layout.collections.values():
        longer = max(_COMPACTED_IN_S / max(grace_s(collection, sizings), 1), 1)
        found[collection] = [
            replace(churn, kept=churn.kept * longer) if churn.counted else churn
            for churn in churns.of(collection)
        ]
    return found


def table_use(table: list[Collection], sizings: Sizings, horizon_days: float) -> TableUse:
    host, size = table[0], sizings.at(TODAY).table(*table)
    written = {each.base or each.name for each in table}
    later_per_s, is_changed = 0.0, False
    for plan in sizings.layout.plans.values():
        writes = [write for write in plan.writes if write.collection.name in written]
        is_changed |= not all(isinstance(write, InsertStep) for write in writes)
        if writes and not (isinstance(writes[0], InsertStep) and _makes_partition(host, writes[0])):
            later_per_s += plan.pattern.rate
    buckets = [part.compute for part in host.partition if isinstance(part.compute, Bucket)]
    open_days = [
        each.width / DAY_S if each.unit == "seconds" else each.width * 30
        for each in buckets
        if each.unit != "numbers"
    ]
    return TableUse(
        size.storage_bytes,
        size.partitions,
        size.rows,
        later_writes=later_per_s * DAY_S / size.partitions,
        days=host.ttl_s / DAY_S if host.ttl_s else horizon_days,
        open_days=0 if is_changed else min(open_days, default=0),
        is_changed=is_changed,
    )


def _makes_partition(host: Collection, insert: InsertStep) -> bool:
    """Whether the partition key has the identity, or a unique field, of a record that is new too."""
    new = {step.entity for rows in insert.rows for step in rows.chain if step.new}
    key = {part.path.origin for part in host.partition if part.path and not part.compute}
    fields = {(entity, field.name) for entity, field in key}
    return any(
        all((entity, name) in fields or "." in name for name in unique)
        for entity in new
        for unique in entity.unique
    )


def expired_share(host: Collection, sizings: Sizings, horizon_days: float) -> float:
    """The expired rows that are still whole on disk, as a multiple of the live ones."""
    if not host.ttl_s or host.ttl_s > horizon_days * DAY_S:
        return 0
    in_grace = grace_s(host, sizings) / host.ttl_s
    if host.options.window_s:  # Nothing rewrites an old window, and it is dropped whole.
        return in_grace + host.options.window_s / host.ttl_s
    return min(in_grace, _MOST_EXPIRED) + _LINGERING


def disk_use(table: list[Collection], sizings: Sizings, churns: TableChurns, horizon_days: float) -> DiskUse:
    host, live = table[0], _live_bytes(table, sizings.at(TODAY))
    tombstones = sum(
        churn.kept for each in table for churn in churns[each] if not churn.oldest or not host.ttl_s
    )
    fill = most_fill(host, table_use(table, sizings, horizon_days))
    grows = any(entity.growth for entity in sizings.layout.study.entities.values())
    later = _live_bytes(table, sizings.at(Moment(production=True, days=horizon_days))) if grows else live
    packs_otherwise = host.options.compression in ("zstd", "deflate") or host.options.chunk_kb
    return DiskUse(
        bytes=live * (1 + expired_share(host, sizings, horizon_days)) + _TOMBSTONE_BYTES * tombstones,
        run_bytes=_live_bytes(table, sizings.at(RUN)),
        run_error=size_error(table, sizings.at(RUN)),
        most_fill=fill,
        growth=later / (live or 1),
        terms=[*[ROOM] * (fill > SIZE_TIERED_FILL), *[COMPRESSION] * bool(packs_otherwise)],
        key=placement(host),
    )


def placement(host: Collection) -> str:
    """The same for all tables that have a key's rows on the same replicas."""
    return ", ".join(map(_key_part, host.partition))


def _key_part(part: KeyPart) -> str:
    """The same for every entity that has this value in its key."""
    entity, field = part.path.origin if part.path else (None, None)
    return f"{entity}.{field and field.name} {part.compute or ''}".strip()


def _live_bytes(table: list[Collection], sizing: Sizing) -> float:
    size = sizing.table(*table)
    key = sizing.rows(table[0]).weight("key").mean
    indexes = sum(sizing.row_count(each) * len(indexed(each)) for each in table) * _INDEXED_BYTES
    return (
        size.storage_bytes * compressed_share(table[0]) + size.partitions * (key + _PARTITION_BYTES) + indexes
    )
