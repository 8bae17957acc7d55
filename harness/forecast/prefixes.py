"""The physical partitions under a prefix of a hierarchical key: those that a query visits, and their load.

    partitions = the bytes under the prefix / what a physical partition holds, rounded up

>>> from harness.estimate.estimator import TODAY
>>> from harness.forecast.sizing import Sizings
>>> from harness.study import find_study, load_study
>>> layout = planned(load_study(find_study("tenants")), "hierarchy", cosmos)
>>> sizing = Sizings(layout, cosmos.cost_model(layout)).at(TODAY)
>>> for plan in (layout.plans["of_user"], layout.plans["of_tenant"]):
...     counts = StepCardinality(plan.pattern, sizing.cardinality)
...     print(partitions_spanned(plan.queries[0].lead, sizing, counts).mean > 1)
False
True
"""

from collections.abc import Iterable, Mapping
from math import ceil
from typing import NamedTuple

import numpy as np

from harness.estimate.cardinality import OVERVIEW, Viewpoint
from harness.estimate.distribution import ONE, Distribution
from harness.estimate.hot_keys import HotKey, KeyShares
from harness.estimate.matches import key_matches
from harness.estimate.steps import StepCardinality
from harness.forecast.cost_model import Work
from harness.forecast.key_loads import KeyLoad
from harness.forecast.sizing import Sizing
from harness.plan.record_sets import RecordSet
from harness.plan.steps import Fetch
from harness.study.fields import Value
from harness.study.layouts import Collection, KeyPart


class PrefixLoad(NamedTuple):
    """What one physical partition gets from a value of a hierarchy's first level."""

    by_key: tuple[KeyLoad, ...] = ()  # estimates of it for any value, of which the highest holds
    charge: float = 0  # for the value that `on` was given
    fill: float = 0  # the share of the partition that this value's data takes, and so denies to other keys

    @property
    def beside_others(self) -> float:
        """The part that comes on top of an ordinary partition's load."""
        return self.charge * (1 - self.fill)

    def on(self, key: HotKey) -> "PrefixLoad":
        return self._replace(charge=max((each.on(key).billed for each in self.by_key), default=0))

    def times(self, share: float) -> "PrefixLoad":
        return PrefixLoad(tuple(each.times(share) for each in self.by_key), self.charge * share, self.fill)


def partitions_spanned(fetch: Fetch, sizing: Sizing, counts: StepCardinality) -> Distribution:
    """Over the prefixes that the pattern asks for. Any other fetch gives 1."""
    collection, physical = fetch.collection, sizing.cost_model.physical_partitions
    if not (fetch.by_prefix and physical):
        return ONE
    prefix = [address.part for address in fetch.partition]
    held = _bytes_under(prefix, collection, sizing, counts.viewpoint(fetch.row_records))
    return held.map(lambda size: np.maximum(np.ceil(size / physical.holds), 1))


def prefix_load(
    charge: float,
    collection: Collection,
    records: RecordSet,
    sizing: Sizing,
    counts: StepCardinality,
    constants: Mapping[int, Value],
) -> PrefixLoad:
    """Of a step with that charge. Later levels spread a value's load only as far as its data reaches."""
    physical, first = sizing.cost_model.physical_partitions, collection.partition[:1]
    if not (collection.hierarchical and physical):
        return PrefixLoad()
    constant = {0: constants[0]} if 0 in constants else {}
    shares = KeyShares(counts, sizing.stored(collection), records, dict(enumerate(first)), constant)
    held = _bytes_under(first, collection, sizing, OVERVIEW)
    filled = held.worst(among=sizing.billed_bytes([collection]) / (held.mean or 1)) / physical.holds
    partitions = max(ceil(filled), 1)
    return PrefixLoad((KeyLoad.of(counts, shares, Work(charge / partitions)),), fill=filled / partitions)


def _bytes_under(
    prefix: Iterable[KeyPart], collection: Collection, sizing: Sizing, viewpoint: Viewpoint
) -> Distribution:
    rows = sizing.stored(collection).group(collection.entity, key_matches(prefix), viewpoint)
    return rows * (sizing.billed_bytes([collection]) / max(sizing.row_count(collection), 1))
