"""How large tables and their partitions get.

    partition = its key + the sum over its rows

>>> from harness.estimate.estimator import TODAY
>>> layout = planned(customers, "referenced", cosmos)
>>> table = Sizings(layout, cosmos.cost_model(layout)).at(TODAY).table(layout.collections["addresses"])
>>> table.rows, table.partitions, table.partition_rows.worst
(12500000.0, 5000000.0, 4.0)
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from copy import copy
from functools import cache, cached_property, reduce
from typing import Any, TypeVar

from harness.estimate.cardinality import OVERVIEW, Cardinality, Viewpoint
from harness.estimate.counts import Moment
from harness.estimate.distribution import Distribution, total
from harness.estimate.estimator import estimator_of
from harness.estimate.matches import key_matches
from harness.estimate.row_sizes import Measure, RowSizer, RowSizes
from harness.estimate.rows import RowCounts
from harness.forecast.cost_model import CostModel
from harness.forecast.model import CollectionSize, Extent, TableSize
from harness.plan.steps import LayoutPlan, table_of
from harness.study.layouts import Collection

Worked = TypeVar("Worked")


class Memo:
    """A layout is priced many times over, as for a what-if, and most of the work is the same each time."""

    @cached_property
    def _worked(self) -> dict[Hashable, Any]:
        return {}

    def once(self, work: Callable[..., Worked], *arguments: Hashable) -> Worked:
        """`work(self, *arguments)`, which the caller must not change."""
        key = (work, *arguments)
        if key not in self._worked:
            self._worked[key] = work(self, *arguments)
        found: Worked = self._worked[key]
        return found


class Sizings(Memo):
    """One layout under one cost model, at any moment."""

    def __init__(self, layout: LayoutPlan, cost_model: CostModel) -> None:
        self.layout = layout
        self.cost_model = cost_model
        self.estimator = estimator_of(layout.study)
        self.sizer = RowSizer(cost_model.weigh)
        self.at = cache(self._at)

    def _at(self, moment: Moment) -> Sizing:
        return Sizing(self, moment)


class Sizing(Memo):
    def __init__(self, sizings: Sizings, moment: Moment) -> None:
        self.sizings = sizings
        self.cost_model = sizings.cost_model
        self.cardinality = sizings.estimator.stored_in(sizings.layout.collections.values(), moment)
        self._estimator = sizings.estimator
        self._sizer = sizings.sizer
        self._moment = moment
        self.stored = cache(self._stored)
        self.rows = cache(self._rows)
        self.counts = cache(self._counts)
        self.table = cache(self._table)
        self.collection = cache(self._collection)

    def costed_by(self, cost_model: CostModel) -> Sizing:
        """For a model that weighs rows alike, so that they need not be weighed again."""
        other = copy(self)
        other.cost_model, other._worked = cost_model, {}
        return other

    def enlarged(self, deviations: float) -> Sizing:
        """Each uneven column, and each list with a long tail, is larger by that many standard deviations."""
        other = Sizing(self.sizings, self._moment._replace(deviations=deviations))
        other._sizer = RowSizer(self.cost_model.weigh, deviations)
        return other

    def _stored(self, collection: Collection) -> Cardinality:
        """Of the records that have a row in this collection, which its TTL may make fewer than all."""
        return self._estimator.stored_in([collection], self._moment)

    def _rows(self, collection: Collection, viewpoint: Viewpoint = OVERVIEW, fill: float = 1) -> RowSizes:
        return RowSizes(collection, self._sizer, self.stored(collection), viewpoint, fill)

    def _counts(self, collection: Collection) -> RowCounts:
        return RowCounts(collection, self.stored(collection))

    def row_count(self, collection: Collection) -> float:
        return self.counts(collection).total

    def billed_bytes(self, table: list[Collection]) -> float:
        """As the service counts them. The host comes first."""
        key_bytes = self._sizer.flat(table[0], "key", None).mean
        total_bytes = 0.0
        for collection in table:
            rows = self.rows(collection)
            row_bytes = rows.weight().mean + key_bytes + self.cost_model.row_overhead(rows)
            total_bytes += (
                self.row_count(collection) * row_bytes * (1 + self.cost_model.index_share(collection))
            )
        return total_bytes

    def load_keys(self, host: Collection) -> float:
        """The first level of a hierarchy is divided only where its data outgrows a physical partition."""
        key = host.partition[:1] if host.hierarchical else host.partition
        rows = self.stored(host).group(host.entity, key_matches(key)).mean
        rows = rows if host.hierarchical else self.counts(host).in_partition.mean
        physical = self.cost_model.physical_partitions
        splits = self.billed_bytes([host]) // physical.holds if host.hierarchical and physical else 0
        return self.row_count(host) / max(rows, 1) + splits

    def _collection(self, collection: Collection) -> CollectionSize:
        count = self.row_count(collection)
        row_bytes = _extent(self.rows(collection).weight(), count)
        return CollectionSize(table=table_of(collection), rows=count, row_bytes=row_bytes)

    def _table(self, *collections: Collection) -> TableSize:
        """The host comes first."""
        host, cost_model = collections[0], self.cost_model
        apart = [each for each in collections[1:] if each.apart]
        if apart:
            shared = self.table(*(each for each in collections if each not in apart))
            return reduce(_side_by_side, map(self.table, apart), shared)
        counts = {each: self.counts(each).in_partition for each in collections}
        counts[host] = counts[host].filled()  # A key with no rows is no partition.
        partitions = max(self.row_count(host) / max(counts[host].mean, 1), 1)

        def in_partition(measure: Measure) -> Distribution:
            return total(count.sum_of(self.rows(c).weight(measure)) for c, count in counts.items())

        stored = sum(self.row_count(each) * self.rows(each).weight("stored").mean for each in collections)
        key = self._sizer.flat(host, "key", None).mean
        rows = sum(self.row_count(collection) for collection in collections)
        return TableSize(
            rows=rows,
            partitions=partitions,
            partition_rows=_extent(total(counts.values()), partitions),
            partition_cells=_extent(in_partition("cells"), partitions) if cost_model.has_cells else None,
            partition_bytes=_extent(in_partition("stored") + key, partitions),
            storage_bytes=stored + key * partitions,
            load_keys=self.load_keys(host),
            hierarchical=host.hierarchical,
            stated_partitions=host.physical_partitions or 1,
            group=host.group,
            billed_bytes=self.billed_bytes(list(collections)),
        )


def _side_by_side(one: TableSize, other: TableSize) -> TableSize:
    """Of two sets of partitions in one table."""
    added = ("rows", "partitions", "storage_bytes", "billed_bytes", "load_keys")
    changes: dict[str, object] = {name: getattr(one, name) + getattr(other, name) for name in added}
    share = other.partitions / (one.partitions + other.partitions)
    for name in ("partition_rows", "partition_cells", "partition_bytes"):
        mine, theirs = getattr(one, name), getattr(other, name)
        if mine and theirs:
            typical = mine.typical * (1 - share) + theirs.typical * share
            changes[name] = Extent(typical=typical, worst=max(mine.worst, theirs.worst))
    return one.model_copy(update=changes)


def _extent(distribution: Distribution, among: float) -> Extent:
    return Extent(typical=distribution.mean, worst=distribution.worst(among))
