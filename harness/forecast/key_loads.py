"""What one step asks of one key of its table.

    load = the favourite record's operations, if they go to this key + the key's share of the others

>>> from harness.estimate.estimator import TODAY, estimator_of
>>> from harness.estimate.steps import StepCardinality
>>> from harness.plan.record_sets import RecordSet
>>> today, pattern = estimator_of(customers).at(TODAY), customers.patterns["get_customer"]
>>> key = dict(enumerate(customers.layouts["referenced"].collections["customers"].partition))
>>> counts = StepCardinality(pattern, today)
>>> shares = KeyShares(counts, today, RecordSet(pattern.entity), key)
>>> KeyLoad.of(counts, shares, Work(5.0)).on({}).charge  # one of five million customers
1e-06
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from harness.estimate.hot_keys import HotKey, KeyShares
from harness.estimate.key_shares import share_of_favourite
from harness.estimate.steps import StepCardinality
from harness.forecast.cost_model import Work

NO_WORK = Work(0, requests=0)


@dataclass(frozen=True)
class KeyLoad:
    shares: KeyShares
    ordinary: Work  # of one operation, if all of its requests went to an ordinary key
    largest: Work  # or to the key with the most rows
    favourite: Work  # what one key gets of an operation on the record that is picked most
    picked: float  # the share of such operations
    is_skewed: bool  # If not, every record is picked that often.

    @classmethod
    def of(
        cls,
        counts: StepCardinality,
        shares: KeyShares,
        work: Work,
        largest: Work | None = None,
        favourite: Work | None = None,
    ) -> "KeyLoad":
        is_skewed = counts.pattern.pick != "uniform"
        return cls(shares, work, largest or work, favourite or work, share_of_favourite(counts), is_skewed)

    def map(self, change: Callable[[Work], Work]) -> "KeyLoad":
        return replace(
            self,
            ordinary=change(self.ordinary),
            largest=change(self.largest),
            favourite=change(self.favourite),
        )

    def times(self, share: float) -> "KeyLoad":
        return self.map(lambda work: work.times(share))

    def on(self, key: HotKey) -> Work:
        shares = self.shares
        if not shares.reaches(key):
            return NO_WORK
        others = (self.largest if shares.is_largest(key) else self.ordinary).times(shares.of(key))
        if not shares.has_favourite(key):
            return others
        favourite = self.favourite.times(self.picked)
        if self.is_skewed and not shares.counts_favourite:
            return _together(favourite, others.times(1 - self.picked))
        return max(others, favourite, key=lambda each: (each.billed, each.requests))


def _together(one: Work, other: Work) -> Work:
    """It has only what the limits on a partition go by."""
    return Work(
        one.charge + other.charge,
        hidden=one.hidden + other.hidden,
        requests=one.requests + other.requests,
        conditional=one.conditional + other.conditional,
    )
