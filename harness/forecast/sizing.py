"""How large rows and partitions get: what sample rows weigh, times how many of them there are.

    row = its own columns + the sum over each nest's members
    partition = its key + the sum over its rows

>>> layout = planned(customers, "referenced", cosmos)
>>> sizing = Sizing(RowSizer(cosmos.cost_model(layout)), Cardinality(production=True))
>>> table = sizing.table(layout.collections["addresses"])
>>> table.rows, table.partitions, table.partition_rows.worst
(12500000.0, 5000000.0, 4.0)
"""

from collections.abc import Collection as Names
from functools import cache
from typing import Literal

from harness.forecast.cardinality import OVERVIEW, Cardinality, Viewpoint, key_matches
from harness.forecast.cost_model import CostModel
from harness.forecast.distribution import ZERO, Distribution, total
from harness.forecast.model import CollectionSize, Extent, TableSize
from harness.forecast.samples import SAMPLES, sample_row
from harness.plan.places import Place
from harness.plan.steps import table_of
from harness.study.layouts import Collection

Measure = Literal["size", "stored", "key", "cells"]  # of a `Weight`


class RowSizer:
    """Weighs the parts of rows, each only once. No weight depends on how many records there are."""

    def __init__(self, cost_model: CostModel) -> None:
        self.cost_model = cost_model
        self.flat = cache(self._flat)
        self.member = cache(self._member)
        self._weights = cache(self._weigh)

    def _weigh(self, collection: Collection, only: frozenset[str] | None) -> list[dict[str, float]]:
        rows = [sample_row(collection, number) for number in range(SAMPLES)]
        if only is not None:
            left_out = dict.fromkeys(collection.shape.columns.keys() - only)
            rows = [row | left_out for row in rows]
        return [self.cost_model.weigh(collection, row)._asdict() for row in rows]

    def _flat(self, collection: Collection, measure: Measure, only: frozenset[str] | None) -> Distribution:
        """A row with nothing in its nests."""
        return Distribution([weight[measure] for weight in self._weights(collection, only)])

    def _member(self, collection: Collection, place: Place, measure: Measure) -> Distribution:
        """What one more member of the last nest adds, with nothing in its own nests."""

        def weight(members: range) -> float:
            row = sample_row(collection, 0, place, members)
            return float(getattr(self.cost_model.weigh(collection, row), measure))

        if not place[-1].link.many:
            none = weight(range(0))
            return Distribution([weight(range(n, n + 1)) - none for n in range(SAMPLES)])
        one = weight(range(1))  # the first member may bring brackets, or spare a comma
        return Distribution([weight(range(0, n + 1, n) if n else range(2)) - one for n in range(SAMPLES)])


class RowSizes:
    """The rows of a collection, as they are met from a viewpoint."""

    def __init__(
        self,
        collection: Collection,
        sizer: RowSizer,
        cardinality: Cardinality,
        viewpoint: Viewpoint = OVERVIEW,
    ) -> None:
        self.collection = collection
        self._sizer = sizer
        self._cardinality = cardinality
        self._viewpoint = viewpoint

    def weight(self, measure: Measure = "size", only: Names[str] | None = None) -> Distribution:
        """Of a whole row, or of only these columns and nests."""
        flat = self._sizer.flat(self.collection, measure, None if only is None else frozenset(only))
        nests = [nest for nest in self.collection.shape.nests.values() if only is None or nest.name in only]
        return total([flat, *(self.nest((nest,), measure) for nest in nests)])

    def length(self, place: Place) -> Distribution:
        """The members of the last nest, in one of its containers."""
        if place[-1].link in self._viewpoint.childless and all(nest.link.back for nest in place):
            return ZERO
        return self._cardinality.family(place[-1].link, self._viewpoint).capped(place[-1].selection.limit)

    def member(self, place: Place, measure: Measure = "size") -> Distribution:
        inner = [self.nest((*place, nest), measure) for nest in place[-1].shape.nests.values()]
        return total([self._sizer.member(self.collection, place, measure), *inner])

    def nest(self, place: Place, measure: Measure = "size") -> Distribution:
        return self.length(place).sum_of(self.member(place, measure))


class Sizing:
    """Collections and tables on the day that the cardinality is for."""

    def __init__(self, sizer: RowSizer, cardinality: Cardinality) -> None:
        self.sizer = sizer
        self.cardinality = cardinality
        self.table = cache(self._table)

    def rows(self, collection: Collection, viewpoint: Viewpoint = OVERVIEW) -> RowSizes:
        return RowSizes(collection, self.sizer, self.cardinality, viewpoint)

    def collection(self, collection: Collection) -> CollectionSize:
        count = self.cardinality.records(collection.entity)
        row_bytes = _extent(self.rows(collection).weight(), count)
        return CollectionSize(table=table_of(collection), rows=count, row_bytes=row_bytes)

    def partition_rows(self, collection: Collection, viewpoint: Viewpoint = OVERVIEW) -> Distribution:
        return self.cardinality.group(collection.entity, key_matches(collection.partition), viewpoint)

    def _table(self, *collections: Collection) -> TableSize:
        """The host comes first."""
        host, cost_model = collections[0], self.sizer.cost_model
        counts = {collection: self.partition_rows(collection) for collection in collections}
        filled = counts[host].values > 0
        if filled.any():  # a key with no rows is no partition
            counts[host] = Distribution(counts[host].values, counts[host].weights * filled)
        partitions = max(self.cardinality.records(host.entity) / max(counts[host].mean, 1), 1)

        def in_partition(measure: Measure) -> Distribution:
            return total(count.sum_of(self.rows(c).weight(measure)) for c, count in counts.items())

        def in_table(measure: Measure) -> float:
            return sum(
                self.cardinality.records(c.entity) * self.rows(c).weight(measure).mean for c in collections
            )

        key = self.sizer.flat(host, "key", None).mean
        rows = sum(self.cardinality.records(collection.entity) for collection in collections)
        return TableSize(
            rows=rows,
            partitions=partitions,
            partition_rows=_extent(total(counts.values()), partitions),
            partition_cells=_extent(in_partition("cells"), partitions) if cost_model.has_cells else None,
            partition_bytes=_extent(in_partition("stored") + key, partitions),
            storage_bytes=in_table("stored") + key * partitions,
            billed_bytes=in_table("size") + (key + cost_model.row_overhead) * rows,
        )


def _extent(distribution: Distribution, among: float) -> Extent:
    return Extent(typical=distribution.mean, worst=distribution.worst(among))
