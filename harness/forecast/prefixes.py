"""How many physical partitions a query visits when a prefix of a hierarchical key routes it.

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

import numpy as np

from harness.estimate.distribution import ONE, Distribution
from harness.estimate.matches import key_matches
from harness.estimate.steps import StepCardinality
from harness.forecast.sizing import Sizing
from harness.plan.steps import Fetch


def partitions_spanned(fetch: Fetch, sizing: Sizing, counts: StepCardinality) -> Distribution:
    """Over the prefixes that the pattern asks for. Any other fetch gives 1."""
    collection, physical = fetch.collection, sizing.cost_model.physical_partitions
    if not (fetch.by_prefix and physical):
        return ONE
    prefix = key_matches(address.part for address in fetch.partition)
    rows = sizing.stored(collection).group(collection.entity, prefix, counts.viewpoint(fetch.row_records))
    row_bytes = sizing.billed_bytes([collection]) / max(sizing.row_count(collection), 1)
    return rows.map(lambda count: np.maximum(np.ceil(count * row_bytes / physical.holds), 1))
