"""The CPU time that a request takes of all nodes together, in milliseconds.

Each request is broken into things that are counted, such as rows, cells and replicas, and each has a
measured constant.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from harness.backends.cassandra.access import indexed, uses_index
from harness.backends.cassandra.costing import (
    PAGE_ROWS,
    CassandraCostModel,
    compared_lists,
    examined,
    result_rows,
    sent_by,
)
from harness.backends.cassandra.servers.constants import cpu_ms
from harness.backends.cassandra.servers.ring import ranges_together
from harness.backends.cassandra.servers.sstables import CHUNK_KB, IN_A_RUN, OnDisk
from harness.backends.cassandra.servers.tariff import ClusterTariff
from harness.forecast.cost_model import Found, ReadModel, Tariff, Work, WriteModel
from harness.forecast.model import CPU_UNIT
from harness.plan.steps import LayoutPlan, Query, table_of
from harness.study.consistency import SERIAL_LEVELS, cql_level, replicas_needed
from harness.study.layouts import Collection
from harness.units import KB

# What rests on how compaction lays a table out, which no short run can show.
_SSTABLES, _COMPACTION = "reads of further SSTables", "compaction"
TERM_RANGES = {_SSTABLES: (0.3, 2.0), _COMPACTION: (0.5, 2.0)}
_MOST_OVERLAPPING = 30  # SSTables whose range of keys has a given one
_PLANNED_RANGES = (
    8  # The planner does not know the cluster's size, and takes it to have outgrown its replicas.
)


@dataclass(frozen=True)
class ClusterState:
    """What the CPU time of a request depends on, beyond the request."""

    replication: int = 3
    regions: int = 1
    on_disk: Mapping[str, OnDisk] = field(default_factory=dict)  # by table
    tombstones: Mapping[Query, float] = field(default_factory=dict)  # that one page crosses, on average


class ClusterCostModel(CassandraCostModel):
    tariff: Tariff = ClusterTariff()
    unit = CPU_UNIT

    def __init__(self, plan: LayoutPlan, state: ClusterState) -> None:
        self.term_ranges, self.unknown = TERM_RANGES, None
        self._collections = plan.collections
        self._state = state

    def _on_disk(self, collection: Collection) -> OnDisk:
        return self._state.on_disk.get(table_of(collection), IN_A_RUN)

    def read(self, model: ReadModel) -> Work:
        lead, level, replication = model.query.lead, model.consistency, self._state.replication
        regions = self._state.regions
        replicas = min(replicas_needed(level, replication, regions), replication * regions)
        looked_at, on_disk = examined(model), self._on_disk(lead.collection)
        rows = sum(each.number.mean for each in looked_at)
        # The coordinator pages through the rows that it adds up, as a client would.
        paged = model.passing(lead.predicates) if lead.total else result_rows(model.found)
        pages = paged.pages(PAGE_ROWS)

        kilobytes = sum(each.number.mean * each.rows.weight().mean for each in looked_at) / KB
        on_replica = {
            "read_row": rows,
            "read_cell": sum(_values(each, None) for each in looked_at),
            "read_kb": kilobytes,
            "tombstone": pages * self._state.tombstones.get(model.query, 0),
        }
        if any(uses_index(predicate, lead.collection) for predicate in lead.predicates):
            on_replica |= {"index_read": pages, "index_match": rows}
            further_sstables = {"index_sstable": pages * (on_disk.sstables - 1)}
            partitions = rows
        elif lead.access == "scan":
            on_replica["scanned_partition"] = rows / model.rows_in_partition
            further_sstables = {"sstable": pages * (on_disk.sstables - 1)}
            partitions = 0
        else:
            further_sstables = {"sstable": pages * (on_disk.for_rows(rows / pages) - 1)}
            partitions = pages
        on_replica |= self._look_ups(lead.collection, partitions, rows, kilobytes)

        on_coordinator = {
            "read": pages,
            "read_of_several": pages * (replicas > 1),
            "remote_read": pages * (replicas - 1),
            "serial_read": cql_level(level) in SERIAL_LEVELS,
        }
        if not lead.total:
            on_coordinator["returned_row"] = sum(each.number.mean for each in model.found)
            on_coordinator["returned_cell"] = sum(_values(each, each.fetch.columns) for each in model.found)

        in_sstables = replicas * cpu_ms(further_sstables)
        whole = cpu_ms(on_coordinator) + replicas * cpu_ms(on_replica) + in_sstables
        each_range = replicas * cpu_ms({"token_range": 1}) + in_sstables / pages
        each_range *= ranges_together("LOCAL_QUORUM", replication) / ranges_together(level, replication)
        return Work(
            whole,
            requests=1 if lead.total else pages,
            visit=0 if lead.partition else each_range,
            surcharge=0 if lead.partition else (_PLANNED_RANGES - 1) * each_range,
            unbacked={_SSTABLES: in_sstables / whole} if on_disk != IN_A_RUN else {},
        )

    def _look_ups(
        self, collection: Collection, partitions: float, rows: float, kilobytes: float
    ) -> dict[str, float]:
        """What it takes to find that many partitions on disk, by the table's caching and compression."""
        on_disk, options = self._on_disk(collection), self._collections[table_of(collection)].options
        for_a_read = on_disk.for_rows(rows / max(partitions, 1))
        hits = partitions * on_disk.rows_cached if options.cached_rows else 0
        sstables = (partitions - hits) * for_a_read
        counts = {
            "row_cache_hit": hits,
            "bloom_filter": partitions * min(max(on_disk.sstables - for_a_read, 0), _MOST_OVERLAPPING),
            "key_cache_miss": sstables * (1 if options.caches_keys is False else 1 - on_disk.keys_cached),
        }
        # A read unpacks whole chunks. One of LZ4's is in the other constants.
        chunks = (options.chunk_kb or CHUNK_KB) / CHUNK_KB
        if options.compression != "none":
            counts["lz4_chunk"] = sstables * (chunks - 1)
        if options.compression in ("zstd", "deflate"):
            counts[f"{options.compression}_chunk"] = sstables * chunks + kilobytes / CHUNK_KB
        return counts

    def write(self, model: WriteModel) -> Work:
        collection, replicas = model.write.collection, self._state.replication
        sent = sent_by(model)
        cells, kilobytes = _cells_written(model), sent.mean / KB
        row = cpu_ms({"written_row": 1, "written_cell": cells, "written_kb": kilobytes})
        compacting = cpu_ms({"compacted_cell": max(cells, 1), "compacted_kb": kilobytes})

        on_replica = row + cpu_ms({"index_write": len(_indexes_written(model))})
        on_replica += cpu_ms(
            {"read_cell": compared_lists(model, "cells").mean, "read_kb": compared_lists(model).mean / KB}
        )
        later = self._on_disk(collection).rewrites * compacting
        for view in self._collections.values():
            if view.base == collection.name:
                rows = model.covered * _view_rows(model, view)
                on_replica += cpu_ms({"view_write": 1}) + rows * row if rows else 0
                later += rows * self._on_disk(view).rewrites * compacting
        each_request = {
            "write": 1,
            "remote_write": replicas - 1,
            "condition": replicas * model.write.conditional,
        }
        now = replicas * on_replica + cpu_ms({"increment": bool(collection.counters)})
        return Work(
            now,
            hidden=replicas * later,
            per_request=cpu_ms(each_request),
            in_log=min(replicas, 2) * cpu_ms({"written_kb": kilobytes}),
            per_log=cpu_ms({"batch_log": 1}) * min(replicas - 1, 2) / 2,
            unbacked={_COMPACTION: replicas * later / (now + replicas * later)},
            sent=sent,
            conditional=model.write.conditional,
        )


def _values(found: Found, only: frozenset[str] | None) -> float:
    """A clustering column has no cell, but is read and sent like one. The constants include the first."""
    clustering = [part for part in found.fetch.collection.clustering if only is None or part.name in only]
    return found.number.mean * (found.rows.weight("cells", only).mean + max(len(clustering) - 1, 0))


def _cells_written(model: WriteModel) -> float:
    if model.kind == "insert":
        return model.rows.weight("cells").mean
    cells = 0.0
    for edit, times in model.edits.items():
        cells += (
            model.rows.weight("cells", [edit.top]).mean if edit.kind == "fill" or not edit.nests else times
        )
    return cells


def _indexes_written(model: WriteModel) -> list[str]:
    edited = {edit.top for edit in model.edits}
    return [name for name in indexed(model.write.collection) if model.kind == "insert" or name in edited]


def _view_rows(model: WriteModel, view: Collection) -> int:
    """A change to a view's key is a delete and an insert there, and one to a column that it lacks is none."""
    if model.kind != "update":
        return 1
    edited = {edit.top for edit in model.edits}
    if any(part.name in edited for part in (*view.partition, *view.clustering)):
        return 2
    return int(bool(edited & {*view.shape.columns, *view.shape.nests}))
