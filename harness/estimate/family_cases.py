"""Which families a selection's records come from, where some parents have far more children than others.

The oldest records of a sequence all belong to the few longest families, and the newest to every family alike.
A parent that is reached many times still counts once. So each case here is one operation, with its own
parents, its picked record and the depths in their sequences that it takes (see `sequences.py`).

>>> from functools import partial
>>> from harness.estimate.estimator import TODAY, estimator_of
>>> today, address = estimator_of(customers).at(TODAY), customers.entities["address"]
>>> of_some = partial(FamilyCases, today, address.refs["customer"], frozenset())
>>> [round(of_some(Distribution(rows)).sizes.mean, 1) for rows in (9, today.records(address))]
[3.0, 2.5]
"""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from harness.estimate.cardinality import OVERVIEW, Cardinality, Viewpoint
from harness.estimate.distribution import Distribution, Floats
from harness.estimate.matches import Match, Matches, beyond, in_order
from harness.estimate.sequences import depths_holding, fixed_depths, is_own_sequence, picked_depths, within
from harness.study.entities import Link, Path
from harness.study.shapes import Selection

_CASES = 89
# A lattice spreads the cases evenly over the longest family, the picked record and the size of the group.
_OF_LONGEST = (np.arange(_CASES) + 0.5) / _CASES
_OF_PICKED = _OF_LONGEST[np.arange(_CASES) * 34 % _CASES]
_BY_SIZE = np.arange(_CASES) * 23 % _CASES


class Cut(NamedTuple):
    """How a selection narrows its records down, beyond the tests that have nothing to do with a sequence."""

    test: Match | None = None  # on the owner's sequence
    limit: float | None = None
    order: Path | None = None  # if it is by that sequence
    descending: bool = False


_UNCUT = Cut()


def cut_of(ref: Link, tests: Matches, selection: Selection) -> Cut:
    """Sequences count within the owner, so any other ref has only the limit."""
    order, limit = selection.order, selection.limit
    if order and order[0].path.links[:1] == (ref,):
        limit = None  # Whole families are taken in turn, so they are as long as if all were.
    if ref is not ref.source.owner:
        return Cut(limit=limit)
    usable = (each for each in in_order(tests) if each.kind not in ("share", "except", "text"))
    test = next((each for each in usable if is_own_sequence(each.path)), None)
    if not (limit and order and is_own_sequence(order[0].path)) or (test and test.path != order[0].path):
        return Cut(test, limit)
    return Cut(test, limit, order[0].path, order[0].descending)


class FamilyCases:
    """The arrays have an entry or a row for each case, and a column for each size of family."""

    def __init__(
        self,
        cardinality: Cardinality,
        ref: Link,
        matches: Matches,
        rows: Distribution,
        cut: Cut = _UNCUT,
        viewpoint: Viewpoint = OVERVIEW,
    ) -> None:
        """`rows` are the records that have the `matches` in common, before the cut."""
        self._values, self._cut = cardinality.values, cut
        family = cardinality.family(ref.inverse)
        parents = cardinality.parents(ref, matches, viewpoint)
        self._sizes = np.minimum(family.values, family.worst(cardinality.parents(ref, frozenset()).mean))
        if beyond(matches, ref):
            # The number of parents varies, and much the same share of their rows passes.
            count = parents.strata(_CASES)[_BY_SIZE]
            passing = np.full(_CASES, rows.mean / (cardinality.children(ref, matches, viewpoint).mean or 1))
        else:
            count = np.full(_CASES, parents.mean)
            passing = rows.strata(_CASES)[_BY_SIZE] / (parents.mean * family.mean or 1)
        self._parents = _parents_by_size(family, np.maximum(count, 1)) * np.minimum(count, 1)[:, None]
        self.passing: Floats = np.minimum(passing, 1)

        weights = np.ones(_CASES)
        if cut.test and not cut.test.is_fixed:  # A record is likelier to be picked from long families.
            weights = self._parents @ self._sizes / np.maximum(count, 1) + 1e-12
        self.weights: Floats = weights / weights.sum()

    @classmethod
    def of_group(
        cls, cardinality: Cardinality, ref: Link, tests: Matches, cut: Cut, viewpoint: Viewpoint
    ) -> Self:
        """For all the records that pass the tests, of which the cut's is one."""
        others = tests - {cut.test}
        return cls(cardinality, ref, others, cardinality.group(ref.source, others, viewpoint), cut, viewpoint)

    @cached_property
    def tested(self) -> tuple[Floats, Floats]:
        """The near and the far depth of what passes the test."""
        test = self._cut.test
        if not test:
            return np.zeros(_CASES), np.full(_CASES, np.inf)
        if test.is_fixed:
            near, far = fixed_depths(test, self._values)
            return np.resize(near, _CASES), np.resize(far, _CASES)
        return picked_depths(test, self._depths(self._parents @ self._sizes * _OF_PICKED), self._values)

    @cached_property
    def rows(self) -> Floats:
        """Before the limit."""
        return self._records(*self.tested) * self.passing

    @property
    def goes_deeper(self) -> bool:
        """Whether the order starts at the end where the sequences line up."""
        return self._cut.order is None or self._cut.descending == self._values.ends_now(self._cut.order)

    @cached_property
    def taken(self) -> tuple[Floats, Floats]:
        """The depths of what is left after the limit, from the first record to the last."""
        near, far = self.tested
        before = self._records(np.zeros(_CASES), near)
        records = self._records(near, far)
        limit = (self._cut.order and self._cut.limit) or np.inf
        wanted = np.minimum(limit / np.maximum(self.passing, 1e-300), records)
        first = before if self.goes_deeper else before + records - wanted
        return self._depths(first), self._depths(first + wanted)

    @cached_property
    def found(self) -> Floats:
        return np.minimum(self.rows, self._cut.limit or np.inf)

    @cached_property
    def _reached(self) -> Floats:
        """A parent with m records, which are each found with the chance p, is reached with 1 - (1 - p)^m."""
        records = within(self._sizes, *self.taken)
        chance = (self.found / np.maximum(self._records(*self.taken), 1e-300))[:, None]
        missed = np.log1p(-np.minimum(chance * np.minimum(records, 1), 1 - 1e-12))
        return np.asarray(self._parents * -np.expm1(missed * np.maximum(records, 1)))

    def parents_of(self, records: Distribution) -> Distribution:
        """How many different parents the records that are found have. The cases give the mean."""
        share = self.weights @ self._reached.sum(axis=1) / (self.weights @ self.found or 1)
        most = max(self._parents.sum(axis=1).max(), 1)
        at_most = records.map(lambda counts: np.minimum(counts, most))
        share *= records.mean / (at_most.mean or 1)
        return at_most.map(lambda counts: np.maximum(counts * share, np.minimum(counts, 1)))

    @cached_property
    def sizes(self) -> Distribution:
        """Of the families that are reached."""
        reached = self.weights @ self._reached
        return Distribution(self._sizes, reached if reached.any() else self.weights @ self._parents + 1e-300)

    def _records(self, near: Floats, far: Floats) -> Floats:
        return np.asarray((within(self._sizes, near, far) * self._parents).sum(axis=1))

    def _depths(self, records: Floats) -> Floats:
        cases = zip(records, self._parents, strict=True)
        return np.array([depths_holding(each, self._sizes, parents) for each, parents in cases])


def _parents_by_size(family: Distribution, count: Floats) -> Floats:
    """The largest of k families lies at the quantile u^(1/k), and the others anywhere below it."""
    top = _OF_LONGEST[:, None] ** (1 / count[:, None])
    edges = np.append(0, np.cumsum(family.weights))
    parents: Floats = np.diff(np.minimum(edges, top)) / top * (count[:, None] - 1)
    parents[np.arange(_CASES), np.searchsorted(edges[1:-1], top[:, 0])] += 1
    return parents
