"""What a run does to a cluster of one's own, beside sending it load."""

import json

from harness.backends.cluster import RUN_REPLICATION, Servers, TableEvidence
from harness.local.cassandra.handle import nodetool
from harness.run.context import RunContext
from harness.run.measurement import LayoutMeasurement

LOADS = 2  # parts, with a flush after each. The warm-up's writes and the tombstones make a further SSTable.


class Cluster:
    """Only nodes that the harness has started can be flushed, and have files that it can see."""

    def __init__(self, context: RunContext, servers: Servers) -> None:
        self.nodes = context.job.nodes
        self.servers = servers
        self._context = context
        self._run = context.job.run

    def flush(self) -> None:
        nodetool(self.nodes, "flush")

    def age(self, layouts: dict[str, LayoutMeasurement]) -> None:
        """Call once they are loaded and flushed. Their sizes are noted first."""
        for name, layout in layouts.items():
            plan = self._context.plans[name]
            for table, stored_as in self.servers.stored_as(plan, self._run).items():
                on_disk = sum(sum(node.sstables(*stored_as)) for node in self.nodes)
                loaded_bytes = on_disk / min(len(self.nodes), RUN_REPLICATION) if self.nodes else None
                layout.tables[table] = TableEvidence(loaded_bytes=loaded_bytes)
            for table, count in self.servers.age(plan, self._run, self._context.dataset).items():
                layout.tables[table].aged_with = count

    def add_evidence(self, layouts: dict[str, LayoutMeasurement]) -> None:
        plans = [self._context.plans[name] for name in layouts]
        statistics = [json.loads(each) for each in nodetool(self.nodes, "tablestats", "--format=json")]
        by_cql = self.servers.evidence(plans, self._run)
        for plan, layout, found in zip(plans, layouts.values(), by_cql, strict=True):
            for table, (keyspace, name) in self.servers.stored_as(plan, self._run).items():
                before, evidence = layout.tables[table], found[table]
                evidence.aged_with, evidence.loaded_bytes = before.aged_with, before.loaded_bytes
                if self.nodes:
                    sstables = [node.sstables(keyspace, name) for node in self.nodes]
                    evidence.sstables, evidence.disk_bytes = max(map(len, sstables)), sum(map(sum, sstables))
                    evidence.largest_partition_bytes = max(
                        each[keyspace]["tables"][name]["compacted_partition_maximum_bytes"]
                        for each in statistics
                    )
                layout.tables[table] = evidence
