"""The share of the records that pass a test, among those that have passed tests on related values.

    P(A and B) = P(A) x P(B, given A)

>>> from harness.estimate.estimator import TODAY, estimator_of
>>> reservation = hotels.entities["reservation"]
>>> start, end = (Match(Path(reservation, (), name)) for name in ("start_date", "end_date"))
>>> joint = JointShares(estimator_of(hotels).at(TODAY).values)
>>> round(1 / joint.share(end, frozenset({start})).mean)  # Stays that start on one day end on one of 7.
7
"""

from functools import cache

import numpy as np

from harness.estimate.distribution import Distribution
from harness.estimate.matches import Match, Matches, in_order
from harness.estimate.rare_shares import rare_share
from harness.estimate.related_sample import OTHERS, RelatedSample, can_sample
from harness.estimate.relations import are_related, draws_behind, is_settled, original, sources_of
from harness.estimate.values import FieldValues
from harness.study.entities import Path

_FEW = 8  # records of a sample, below which chance decides much of their share
_ENOUGH = 4000  # of them, for chance to move it by under 2%
_UNSURE = 400  # of them, below which chance moves it by over 5%
_MANY_OTHERS = 16 * OTHERS  # in a second sample, where the first is unsure


class JointShares:
    def __init__(self, values: FieldValues) -> None:
        self._values = values
        self._sampled = cache(self._from_sample)

    def share(self, match: Match, given: Matches, each_once: bool = False) -> Distribution | None:
        """None if the test's own share holds. Each record's value counts once, or else each value does."""
        if not (any(sources_of(each.path) for each in (match, *given)) and can_sample(match)):
            return None
        related = _related_to(match, given)
        draws = (draw for each in (match, *related) for draw in draws_behind(each.path))
        settled = frozenset(draw for draw in draws if is_settled(draw, given))
        if not (related or settled or self._is_uneven(match)):
            return None
        return self._sampled(match, related, settled, each_once and not match.is_fixed)

    def _is_uneven(self, match: Match) -> bool:
        """Even by itself, a value that is worked out from others is not evenly spread over its extent."""
        if match.kind in ("between", "constant", "except"):
            return bool(sources_of(match.path))
        # The stretches of a creation time grow with the data, which only its own share allows for.
        path = original(match.path)
        return bool(sources_of(path)) and not self._values.follows_creation(path)

    def _from_sample(
        self, match: Match, given: Matches, settled: frozenset[Path], each_once: bool
    ) -> Distribution | None:
        tests = [*in_order(given), match]
        sample = RelatedSample(self._values, tests, set(settled))
        picked, support = [test for test in tests if not test.is_fixed], sample.support(tests)
        if picked and support < _UNSURE:
            sample = RelatedSample(self._values, tests, set(settled), _MANY_OTHERS)
        before, after = sample.passing(tests[:-1]), sample.passing(tests)
        if match.is_fixed and (picked or settled) and np.count_nonzero(after) < _FEW:
            # Too few picked records lie near the fixed values. The mean hardly depends on which is picked.
            return self._sampled(match, given - set(picked), frozenset(), False)
        is_there = any(original(each.path) == original(match.path) for each in given)
        present = 1 if is_there else 1 - match.path.field.optional
        if not (picked or settled) and support < _ENOUGH:
            return Distribution(self._rare_share(tests) * present)
        if not before.any() or not (match.is_fixed or after.any()):
            return None
        mean = float(after.sum() / before.sum())
        is_too_rare = not match.is_fixed and mean * sample.others < _FEW and not after.all()
        if is_too_rare or not (picked or settled):
            return Distribution(min(mean, 1) * present)
        shares = np.minimum(after / np.where(before > 0, before, 1), 1) * present
        if not picked and support < _ENOUGH:
            # The sample shows how the share varies from ancestor to ancestor, but is unsure of its mean.
            shares = np.minimum(shares * self._rare_share(tests) / mean, present)
        if each_once and all(test.kind in ("value", "bucket") for test in picked):
            # A group is picked as often as it has records.
            return Distribution(shares, (after > 0) / np.maximum(sample.passing(picked), 1e-300))
        return Distribution(shares, before)

    def _rare_share(self, tests: list[Match]) -> float:
        """Of the last of these fixed tests, among the records that pass the others."""
        before = rare_share(tests[:-1], self._values).share
        return min(rare_share(tests, self._values).share / before, 1) if before else 0


def is_rough(match: Match, others: Matches, values: FieldValues) -> bool:
    """Whether so few records pass a fixed test that neither a sample nor a search finds their exact share."""
    if not (match.is_fixed and sources_of(match.path) and can_sample(match)):
        return False
    tests = [*in_order(each for each in _related_to(match, others) if each.is_fixed), match]
    is_rare = RelatedSample(values, tests, set()).support(tests) < _ENOUGH
    return is_rare and rare_share(tests, values).is_rough


def _related_to(match: Match, given: Matches) -> Matches:
    """Those that are related to it, directly or by way of one another."""
    usable = [each for each in given if can_sample(each)]
    found = [each for each in usable if are_related(match.path, each.path)]
    for one in found:  # which grows on the way
        rest = [each for each in usable if each not in found]
        found += [each for each in rest if each.path == one.path or are_related(one.path, each.path)]
    return frozenset(found)
