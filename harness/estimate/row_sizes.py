"""How large rows get: what sample rows weigh, and how many members their nests have.

    row = its own columns + the sum over each nest's members

>>> from harness.estimate.estimator import TODAY, estimator_of
>>> layout = planned(customers, "embedded", cosmos)
>>> sizer = RowSizer(cosmos.cost_model(layout).weigh)
>>> sizes = RowSizes(layout.collections["customers"], sizer, estimator_of(customers).at(TODAY)).weight()
>>> bool(sizes.values[0] < 0.8 * sizes.mean)  # a customer with one address, against the mean of 2.5
True
"""

from collections.abc import Callable
from collections.abc import Collection as Names
from functools import cache
from typing import Literal, NamedTuple

from harness.estimate.cardinality import OVERVIEW, Cardinality, Viewpoint
from harness.estimate.counts import stated_sizes
from harness.estimate.distribution import ZERO, Distribution, total
from harness.estimate.rows import RowCounts
from harness.estimate.samples import SAMPLES, sample_row, sample_weights
from harness.plan.places import Place
from harness.study.layouts import BinLink, Collection
from harness.study.shapes import Row


class RowSize(NamedTuple):
    """Of one row."""

    size: float  # the bytes that charges and the limit on a row go by
    stored: float  # the bytes that it adds to its partition
    key: float = 0  # the bytes that its partition stores once
    cells: float = 0


Measure = Literal["size", "stored", "key", "cells"]  # of a `RowSize`


class RowSizer:
    """Weighs the parts of rows, each only once. No weight depends on how many records there are."""

    def __init__(self, weigh: Callable[[Collection, Row], RowSize]) -> None:
        self._size_of = weigh
        self.flat = cache(self._flat)
        self.member = cache(self._member)
        self._samples = cache(lambda collection: [sample_row(collection, n) for n in range(SAMPLES)])
        self._weights = cache(self._weigh)

    def _weigh(self, collection: Collection, only: frozenset[str] | None) -> list[dict[str, float]]:
        rows = self._samples(collection)
        if only is not None:
            left_out = dict.fromkeys(collection.shape.columns.keys() - only)
            rows = [row | left_out for row in rows]
        return [self._size_of(collection, row)._asdict() for row in rows]

    def _flat(self, collection: Collection, measure: Measure, only: frozenset[str] | None) -> Distribution:
        """A row with nothing in its nests."""
        return Distribution(
            [weight[measure] for weight in self._weights(collection, only)], sample_weights(collection.shape)
        )

    def _member(self, collection: Collection, place: Place, measure: Measure) -> Distribution:
        """What one more member of the last nest adds, with nothing in its own nests."""

        def weight(members: range) -> float:
            row = sample_row(collection, 0, place, members)
            return float(getattr(self._size_of(collection, row), measure))

        if not place[-1].link.many:
            none = weight(range(0))
            return Distribution(
                [weight(range(n, n + 1)) - none for n in range(SAMPLES)], sample_weights(place[-1].shape)
            )
        one = weight(range(1))  # the first member may bring brackets, or spare a comma
        return Distribution(
            [weight(range(0, n + 1, n) if n else range(2)) - one for n in range(SAMPLES)],
            sample_weights(place[-1].shape),
        )


class RowSizes:
    """The rows of a collection, as they are met from a viewpoint."""

    def __init__(
        self,
        collection: Collection,
        sizer: RowSizer,
        cardinality: Cardinality,
        viewpoint: Viewpoint = OVERVIEW,
        fill: float = 1,
    ) -> None:
        """`fill` is how full bins are when they are met."""
        self._fill = fill
        self.collection = collection
        self._sizer = sizer
        self._cardinality = cardinality
        self._viewpoint = viewpoint
        self._weight = cache(self._weigh)

    def weight(self, measure: Measure = "size", only: Names[str] | None = None) -> Distribution:
        """Of a whole row, or of only these columns and nests."""
        return self._weight(measure, None if only is None else frozenset(only))

    def _weigh(self, measure: Measure, only: frozenset[str] | None) -> Distribution:
        flat = self._sizer.flat(self.collection, measure, only)
        nests = [nest for nest in self.collection.shape.nests.values() if only is None or nest.name in only]
        return total([flat, *(self.nest((nest,), measure) for nest in nests)])

    def length(self, place: Place) -> Distribution:
        """The members of the last nest, in one of its containers."""
        if place[-1].link in self._viewpoint.childless and all(nest.link.back for nest in place):
            return ZERO
        if isinstance(place[-1].link, BinLink):
            full = RowCounts(self.collection, self._cardinality).in_row(self._viewpoint)
            return full.map(lambda counts: 1 + (counts - 1) * self._fill)
        if born := dict(self._viewpoint.born).get(place[-1].link):
            return stated_sizes(born).capped(place[-1].selection.limit)
        links = [nest.link for nest in place]
        return self._cardinality.nested(links, self._viewpoint).capped(place[-1].selection.limit)

    def member(self, place: Place, measure: Measure = "size") -> Distribution:
        inner = [self.nest((*place, nest), measure) for nest in place[-1].shape.nests.values()]
        return total([self._sizer.member(self.collection, place, measure), *inner])

    def nest(self, place: Place, measure: Measure = "size") -> Distribution:
        return self.length(place).sum_of(self.member(place, measure))
