"""The requests that a fetch comes to: one for each key, bucket and shard, and the rows that each finds.

>>> from harness.estimate.estimator import TODAY, estimator_of
>>> today = estimator_of(hotels).at(TODAY)
>>> plan = planned(hotels, "bucketed", cassandra).plans["q4_available_rooms"]
>>> requests = FetchRequests(plan.queries[0].lead, StepCardinality(plan.pattern, today), today)
>>> round(requests.count, 1)  # a stay of four days crosses into the next month one time in ten
1.1
"""

from collections.abc import Iterable
from math import prod

import numpy as np

from harness.estimate.bins import of_records, repeats_of
from harness.estimate.buckets import Walk, fetched_spread
from harness.estimate.cardinality import Cardinality
from harness.estimate.distribution import ONE, ZERO, Distribution
from harness.estimate.steps import StepCardinality
from harness.plan.steps import Each, Fetch, Predicate


class FetchRequests:
    """`stored` counts the records of the fetch's collection, which a TTL may make fewer than there are."""

    def __init__(self, fetch: Fetch, counts: StepCardinality, stored: Cardinality) -> None:
        self._fetch = fetch
        self._counts = counts
        self._stored = stored
        gathered = fetch.gathered
        others = [predicate.operand for predicate in fetch.predicates if predicate is not gathered]
        others += [address.equal for address in fetch.partition if address.equal]

        self.keys = counts.keys(fetch, others).mean  # that are asked for apart
        self.values_each = 1.0  # in the list of an IN
        if gathered:
            values = counts.keys(fetch, [*others, gathered.operand])
            asked = max(self.keys, 1)
            lists = (values * (1 / asked)).mean_of(lambda n: np.minimum(np.ceil(n / fetch.most_values), n))
            # An empty list is not asked for, but each of the join's other keys has a value.
            has_other_keys = any(isinstance(each, Each) for each in others)
            self.keys = max(asked * lists, self.keys if has_other_keys else 0)
            self.values_each = max(values.mean / (self.keys or 1), 1)

        at_once = (each for each in fetch.partition if each is not fetch.walked)
        self._side_by_side = prod(fetched_spread(fetch, each, counts, stored) for each in at_once)
        self._walk = Walk(of_records(fetch), fetch.walked, counts, stored) if fetch.walked else None
        self._repeats = repeats_of(fetch, self._walk, self._side_by_side, counts, stored)
        self.partitions = self._side_by_side * (self._walk.buckets if self._walk else 1)  # for each key
        self.count = self.keys * self.partitions * (self._repeats.requests if self._repeats else 1)

    def returned(self, fetch: Fetch) -> Distribution:
        """The rows that one request brings. The fetch is this one, or another of the same query."""
        if self._repeats and fetch is self._fetch:
            return self._repeats.bins
        return self.rows(fetch, fetch.predicates).capped(fetch.limit)

    def rows(self, fetch: Fetch, predicates: Iterable[Predicate]) -> Distribution:
        """The same under just these predicates, and before the limit."""
        if fetch.access == "point":
            return ZERO if self._counts.misses else ONE
        rows = self._counts.rows(fetch, predicates, self._stored)
        if walk := self._walk:
            rows = Distribution(walk.found, walk.weights) * (rows.mean / (walk.rows.mean or 1))
        return Distribution(self.values_each).sum_of(rows) * (1 / self._side_by_side)
