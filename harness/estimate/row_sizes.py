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
from functools import cache, partial
from typing import Literal, NamedTuple

from harness.estimate.cardinality import OVERVIEW, Cardinality, Viewpoint
from harness.estimate.counts import stated_sizes
from harness.estimate.distribution import ZERO, Distribution, total
from harness.estimate.rows import RowCounts
from harness.estimate.samples import SAMPLES
from harness.estimate.uneven import column_weights, even_row, uneven_columns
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

    def __init__(self, weigh: Callable[[Collection, Row], RowSize], deviations: float = 0) -> None:
        """Each uneven column is taken to be larger than it is, by that many standard deviations."""
        self._size_of = weigh
        self._deviations = deviations
        self.flat = cache(self._flat)
        self.member = cache(self._member)
        self._samples = cache(lambda collection: [even_row(collection, n) for n in range(SAMPLES)])
        self._weights = cache(self._weigh)
        self.uneven = cache(self._weigh_uneven)

    def _weigh(self, collection: Collection, only: frozenset[str] | None) -> list[dict[str, float]]:
        rows = self._samples(collection)
        if only is not None:
            left_out = dict.fromkeys(collection.shape.columns.keys() - only)
            rows = [row | left_out for row in rows]
        return [self._size_of(collection, row)._asdict() for row in rows]

    def _measure(self, collection: Collection, measure: Measure, row: Row) -> float:
        return float(getattr(self._size_of(collection, row), measure))

    def _weigh_uneven(
        self, collection: Collection, place: Place, name: str, measure: Measure
    ) -> Distribution:
        weights = column_weights(collection, place, name, partial(self._measure, collection, measure))
        return weights + self._deviations * weights.deviation

    def _flat(self, collection: Collection, measure: Measure, only: frozenset[str] | None) -> Distribution:
        """A row with nothing in its nests."""
        even = Distribution([weight[measure] for weight in self._weights(collection, only)])
        names = [name for name in uneven_columns(collection) if only is None or name in only]
        return total([even, *(self.uneven(collection, (), name, measure) for name in names)])

    def _member(self, collection: Collection, place: Place, measure: Measure) -> Distribution:
        """What one more member of the last nest adds, with nothing in its own nests."""

        def weight(members: range) -> float:
            return self._measure(collection, measure, even_row(collection, 0, place, members))

        if place[-1].link.many:
            one = weight(range(1))  # the first member may bring brackets, or spare a comma
            even = [weight(range(0, n + 1, n) if n else range(2)) - one for n in range(SAMPLES)]
        else:
            none = weight(range(0))
            even = [weight(range(n, n + 1)) - none for n in range(SAMPLES)]
        names = uneven_columns(collection, place)
        return total([Distribution(even), *(self.uneven(collection, place, name, measure) for name in names)])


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
