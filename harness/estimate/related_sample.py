"""A seeded sample of the draws behind some related values, and the share of it that passes tests on them.

Each row of the sample has one picked record, which the caller's values come from, and many other records.
One draw is not sampled. The values are linear in it, so the tests are solved for it, and its exact share is
taken. That is how stays of a few seconds in a year come out as well as stays of a few days.

>>> from harness.estimate.estimator import TODAY, estimator_of
>>> reservation = hotels.entities["reservation"]
>>> tests = [Match(Path(reservation, (), name)) for name in ("start_date", "end_date")]
>>> sample = RelatedSample(estimator_of(hotels).at(TODAY).values, tests, settled=set())
>>> round(sample.passing(tests[:1]).mean() / sample.passing(tests).mean())  # A stay has one of 7 lengths.
7
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from harness.data.rng import KeyedRng
from harness.data.scales import ORDERED
from harness.estimate.derived_values import value_of
from harness.estimate.distribution import Floats
from harness.estimate.draws import draw_of, fixed_ends, step_of
from harness.estimate.matches import Match
from harness.estimate.relations import draws_behind
from harness.estimate.values import FieldValues
from harness.study.entities import Path
from harness.study.fields import Aggregate, Formula

PICKED = 509  # rows, whose number is prime for the sake of their lattice
_GENERATOR = 28  # of that lattice. It keeps the points furthest apart in any two to four of five draws.
OTHERS = 64  # records in a row, as a rule
_RNG = KeyedRng("related")


def can_sample(match: Match) -> bool:
    if match.kind in ("text", "share") or match.path.several:
        return False
    if any(isinstance(draw.field.source, Aggregate) for draw in draws_behind(match.path)):
        return False
    return match.path.field.type.name in ORDERED or match.kind in ("value", "constant", "except")


def sampled_values(path: Path, values: FieldValues) -> Floats:
    """Those of some records that stand for all."""
    draws = {draw: draw_of(draw, values).at(_lattice(n)) for n, draw in enumerate(draws_behind(path))}
    return value_of(path, draws)


class RelatedSample:
    def __init__(
        self, values: FieldValues, tests: Sequence[Match], settled: set[Path], others: int = OTHERS
    ) -> None:
        """The `settled` draws are the same for the other records as for the picked one."""
        self.others = others
        self._values = values
        paths = list(dict.fromkeys(test.path for test in tests))
        compared = [test.terms[1] for test in tests if test.kind == "side"]
        self._draws = {
            draw: draw_of(draw, values) for path in paths + compared for draw in draws_behind(path)
        }
        self._picked_draws = {
            path: draw.at(_lattice(n)) for n, (path, draw) in enumerate(self._draws.items())
        }
        free = [path for path in self._draws if path not in settled]
        self._other_draws = self._picked_draws | {
            path: self._draws[path].at(_even_shares(f"other {path}", others)) for path in free
        }
        behind = [draw for draw in free if any(draw in draws_behind(path) for path in paths)]
        finest_first = sorted(behind, key=lambda draw: -self._draws[draw].size)
        self._solved = next((draw for draw in finest_first if self._is_linear(paths, draw)), None)

    def passing(self, tests: Sequence[Match]) -> Floats:
        """For each picked record, the share of the others that pass."""
        return np.asarray(self._chances(tests).mean(axis=1))

    def support(self, tests: Sequence[Match]) -> float:
        """How many records the mean share rests on. Those with a small part in it count for less."""
        chances = self._chances(tests)
        return float(chances.sum() ** 2 / (chances**2).sum()) if chances.any() else 0

    def _chances(self, tests: Sequence[Match]) -> Floats:
        """For each of the other records, the share of the solved draw's values with which it passes."""
        for test in tests:
            if test.kind == "except":
                rest = [each for each in tests if each != test]
                equal = test._replace(kind="constant")
                return np.maximum(self._chances(rest) - self._chances([*rest, equal]), 0)
        high = np.full((PICKED, self.others), np.inf)
        low = -high
        for test in tests:
            first, end = self._solutions(test)
            low, high = np.maximum(low, first), np.minimum(high, end)
        if self._solved is None:
            return np.asarray(low < high, np.float64)
        draw = self._draws[self._solved]
        return np.maximum(draw.below(high) - draw.below(low), 0)

    def _at(self, path: Path, draw: Path, value: float) -> Floats:
        """The other records' values if that draw had this value."""
        return value_of(path, self._other_draws | {draw: np.array(value)})

    def _is_linear(self, paths: list[Path], draw: Path) -> bool:
        formulas = [path for path in paths if isinstance(path.field.source, Formula)]
        thirds = ([self._at(path, draw, value) for value in (0, 1, 2)] for path in formulas)
        return all(np.allclose(one - zero, two - one, rtol=1e-6, atol=1e-12) for zero, one, two in thirds)

    def _solutions(self, test: Match) -> tuple[Floats, Floats]:
        """For each record, the range of the solved draw in which it passes."""
        # The ends move by half a step to lie between two values, where no rounding can decide.
        first, end = (each - step_of(test.path) / 2 for each in self._ends(test))
        if self._solved is None:
            offset, slope = value_of(test.path, self._other_draws), np.array(0.0)
        else:
            # A small step would lose the slope's last digits beside a large offset.
            offset = self._at(test.path, self._solved, 0)
            slope = (self._at(test.path, self._solved, 2**20) - offset) / 2**20
        is_flat = slope == 0
        one, other = ((each - offset) / np.where(is_flat, 1, slope) for each in (first, end))
        all_or_none = np.where((first <= offset) & (offset < end), np.inf, -np.inf)
        low, high = np.where(slope > 0, one, other), np.where(slope > 0, other, one)
        return np.where(is_flat, -np.inf, low), np.where(is_flat, all_or_none, high)

    def _ends(self, test: Match) -> tuple[Floats | float, Floats | float]:
        """Of the values that pass. The second is left out."""
        path, kind, terms = test
        step, picked = step_of(path), value_of(path, self._picked_draws)
        if test.is_fixed:
            ends = fixed_ends(test, self._values)
            if len(ends) == 1:
                return ends[0, 0], ends[0, 1]
            chosen = (_even_shares(f"listed {path}", self.others) * len(ends)).astype(int)
            return ends[chosen, 0], ends[chosen, 1]
        match kind:
            case "side":
                operator, compared = terms
                bound = value_of(compared, self._picked_draws) + (step if operator in (">", "<=") else 0)
                return (bound, np.inf) if operator[0] == ">" else (-np.inf, bound)
            case "range":
                widths = terms[0] + (terms[1] - terms[0]) * _lattice(len(self._draws))
                return picked, picked + np.maximum(widths, step)
            case "bucket":
                start = np.floor((picked + step / 2) / terms[0]) * terms[0]
                return start, start + terms[0]
        return picked, picked + step


def _lattice(dimension: int) -> Floats:
    """A share for each picked record. A Korobov lattice covers several draws more evenly than chance does."""
    places = np.arange(PICKED) * pow(_GENERATOR, dimension, PICKED) % PICKED
    return (places[:, None] + 0.5) / PICKED


@lru_cache(maxsize=32)
def _even_shares(label: str, others: int) -> Floats:
    """Each row has one share from each of as many equal strata as it has records, in an order of its own."""
    rng, cells = _RNG / label, np.arange(PICKED * others).reshape(PICKED, others)
    return (np.argsort((rng / "order").bits(cells), axis=1) + rng.share(cells)) / others
