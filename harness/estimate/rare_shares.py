"""The share of the records that pass fixed tests on related values, where too few do for a sample to tell.

A box has a range for each draw behind the values. Bounds on the values show whether all of it passes, or
none. Any other box is halved. So the work goes to the edge of what passes, however little that is.

>>> from harness.estimate.estimator import TODAY, estimator_of
>>> values = estimator_of(hotels).at(TODAY).values
>>> start, end = (Path(hotels.entities["reservation"], (), name) for name in ("start_date", "end_date"))
>>> on_last_day = Match(end, "between", (values.extent(end).high, np.inf))
>>> round(rare_share([on_last_day], values).share * values.extent(start).length * 7, 6)  # one combination
1.0
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import count
from math import prod
from typing import NamedTuple

import numpy as np

from harness.data.rng import Ints, KeyedRng, Mask
from harness.estimate.derived_values import bounds_of
from harness.estimate.distribution import Floats
from harness.estimate.draws import Draw, draw_of, fixed_ends, step_of
from harness.estimate.matches import Match
from harness.estimate.relations import draws_behind
from harness.estimate.values import FieldValues
from harness.study.entities import Path

_MOST_BOXES = 4096  # Of any more, a sample goes on.
_TOLERANCE = 0.004  # The search ends once the open boxes weigh this little beside those that pass.
_RNG = KeyedRng("rare")


class _Passing(NamedTuple):
    """The values that pass lie between the first edge and the second, the third and the fourth, and so on."""

    path: Path
    edges: tuple[float, ...]


class RareShare(NamedTuple):
    share: float
    is_rough: bool = False  # The search had too many boxes to follow them all.


def rare_share(tests: Sequence[Match], values: FieldValues) -> RareShare:
    """It is 0 only if no record can pass. A test that lists several values counts as one of them."""
    if not tests:
        return RareShare(1)
    draws = {draw: draw_of(draw, values) for test in tests for draw in draws_behind(test.path)}
    listed = prod(len(set(test.terms)) for test in tests if test.kind == "constant")
    found = _searched(tuple(_passing(test, values) for test in tests), tuple(draws.items()))
    return found._replace(share=found.share / listed)


def _passing(test: Match, values: FieldValues) -> _Passing:
    # The edges move by half a step to lie between two values, where no rounding can decide.
    ends = np.unique(fixed_ends(test, values), axis=0) - step_of(test.path) / 2
    edges = np.maximum.accumulate(ends.ravel()).tolist()
    return _Passing(test.path, (-np.inf, *edges) if test.kind == "except" else tuple(edges))


@lru_cache(maxsize=256)
def _searched(tests: tuple[_Passing, ...], draws: tuple[tuple[Path, Draw], ...]) -> RareShare:
    """The draws are mostly the same for a run and for production on any day, so these share one search."""
    return _BoxSearch(tests, dict(draws)).share()


class _BoxSearch:
    """An array of boxes has three axes: the draw, its first and its last rank, and the box."""

    def __init__(self, tests: Sequence[_Passing], draws: dict[Path, Draw]) -> None:
        self._tests = tests
        self._draws = draws

    def share(self) -> RareShare:
        boxes = np.array([[[0], [draw.size - 1]] for draw in self._draws.values()], np.float64)
        stands_for = np.ones(1)  # how many boxes each one is a sample of
        found = unseen = 0.0
        for turn in count():
            weights = stands_for * self._volumes(boxes)
            passes, is_open = self._judged(boxes)
            found += weights[passes.all(axis=0)].sum()
            kept = np.flatnonzero((passes | is_open).all(axis=0) & is_open.any(axis=0))
            left = weights[kept].sum()
            if left <= found * _TOLERANCE:
                break
            if len(kept) > _MOST_BOXES:
                sample, chances = self._sample(boxes[..., kept], weights[kept], _RNG / turn)
                kept = kept[sample]
                stands_for[kept] /= chances
                unseen = left / len(kept) / 2
            boxes, stands_for = self._halved(boxes[..., kept], is_open[:, kept]), np.tile(stands_for[kept], 2)
        # A sample in which nothing passes does not prove that nothing can. It counts as half a box.
        return RareShare(float(found + left / 2 or unseen), is_rough=unseen > 0)

    def _sample(self, boxes: Floats, weights: Floats, rng: KeyedRng) -> tuple[Ints, Floats]:
        """Which boxes go on, and what chance each had. They are taken at even steps, in order of value."""
        order = np.lexsort([low + high for low, high in self._bounds(boxes)])
        chances = np.minimum(weights * _MOST_BOXES / weights.sum(), 1)
        steps = np.floor(np.cumsum(chances[order]) + rng.share(np.array([0])))
        kept = order[np.diff(steps, prepend=0) > 0]
        return kept, chances[kept]

    def _volumes(self, boxes: Floats) -> Floats:
        ranges = zip(self._draws.values(), boxes, strict=True)
        shares = [draw.before(last + 1) - draw.before(first) for draw, (first, last) in ranges]
        return np.asarray(np.prod(shares, axis=0))

    def _bounds(self, boxes: Floats) -> list[Floats]:
        """Of each test's value."""
        ranges = zip(self._draws.items(), boxes, strict=True)
        draws = {path: draw.nth(ranks) for (path, draw), ranks in ranges}
        return [bounds_of(test.path, draws) for test in self._tests]

    def _judged(self, boxes: Floats) -> tuple[Mask, Mask]:
        """For each test and box: whether all of the box passes, and whether that is still open."""
        passes, is_open = [], []
        for test, bounds in zip(self._tests, self._bounds(boxes), strict=True):
            low, high = np.searchsorted(test.edges, bounds)
            is_open.append((low != high) | np.isnan(bounds[0]))
            passes.append((low % 2 == 1) & ~is_open[-1])
        return np.array(passes), np.array(is_open)

    def _halved(self, boxes: Floats, is_open: Mask) -> Floats:
        """Each box is cut along the draw that does most to narrow the values whose tests are open."""
        middles, widths = boxes.sum(axis=1) // 2, self._widths(boxes)
        gains = np.zeros_like(middles)
        for draw, middle in enumerate(middles):
            narrower = boxes.copy()
            narrower[draw] = middle
            narrowed = 1 - self._widths(narrower) / np.where(widths > 0, widths, 1)
            gains[draw] = np.where(is_open, narrowed, 0).sum(axis=0)
        cut = np.where(boxes[:, 0] < boxes[:, 1], gains, -1).argmax(axis=0)
        each = np.arange(len(cut))
        lower, upper = boxes.copy(), boxes.copy()
        lower[cut, 1, each] = middles[cut, each]
        upper[cut, 0, each] = middles[cut, each] + 1
        return np.concatenate([lower, upper], axis=2)

    def _widths(self, boxes: Floats) -> Floats:
        return np.nan_to_num([high - low for low, high in self._bounds(boxes)], nan=np.finfo(float).max)
