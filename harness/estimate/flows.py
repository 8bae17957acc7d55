"""How many records the patterns' rates bring and take away in a day.

>>> from harness.estimate.estimator import TODAY, estimator_of
>>> flow = flows_of(customers, estimator_of(customers).at(TODAY))[customers.entities["address"]]
>>> flow.created, flow.among_siblings  # 30 customers a second with 2.5 addresses each, and none added later
(6480000.0, 0.0)
"""

from harness.estimate.cardinality import Cardinality
from harness.estimate.counts import Flow
from harness.estimate.steps import StepCardinality
from harness.plan.effects import Effects
from harness.plan.inputs import PatternInputs
from harness.plan.record_sets import RecordSet
from harness.study.entities import Entity
from harness.study.model import Study
from harness.units import DAY_S


def flows_of(study: Study, today: Cardinality) -> dict[Entity, Flow]:
    flows = {entity: Flow() for entity in study.entities.values()}
    for pattern in study.patterns.values():
        inputs, counts = PatternInputs(pattern), StepCardinality(pattern, today)
        deleted = Effects(inputs).deleted
        for records in (*inputs.created, *deleted):
            flow, daily = (
                flows[records.entity],
                pattern.rate * (1 - pattern.misses) * DAY_S * counts.members(records).mean,
            )
            if records.new:
                flow.created += daily
            else:
                flow.deleted += daily
            if not _goes_with_owner(records, inputs.created if records.new else deleted):
                flow.among_siblings += daily if records.new else -daily
            elif records.new:
                flow.with_owner += daily
    return flows


def _goes_with_owner(records: RecordSet, others: tuple[RecordSet, ...]) -> bool:
    return bool(records.link and records.link.inverse is records.entity.owner and records.parent in others)
