"""How far the charge of one operation strays from the mean, where a few rows or lists are very large.

A run may meet none of those, and its charges then seem to vary less than they do.

>>> from harness.estimate.estimator import RUN
>>> from harness.forecast.sizing import Sizings
>>> layout = planned(customers, "referenced", cosmos)
>>> charge_deviations(Sizings(layout, cosmos.cost_model(layout)).at(RUN))  # No column is that uneven.
{}
"""

from collections.abc import Iterator

from harness.data.fanout import effective_records
from harness.estimate.uneven import uneven_columns
from harness.forecast.layout_loads import layout_loads
from harness.forecast.model import Deviation
from harness.forecast.sizing import Sizing
from harness.plan.steps import Plan
from harness.study.entities import Entity
from harness.study.layouts import Collection
from harness.units import KB

# A charge rises in steps, and ever faster. So its slope is taken over this many standard deviations of size.
_STRIDE = 10


def charge_deviations(run: Sizing) -> dict[str, Deviation]:
    """By pattern: what one standard deviation of each uneven column and list adds to its charge."""
    layout = run.sizings.layout
    uneven = {each: set(_uneven_entities(each, run)) for each in layout.collections.values()}
    if not any(uneven.values()):
        return {}
    usual, larger = _charges(run), _charges(run.enlarged(_STRIDE))
    found = {}
    for name, plan in layout.plans.items():
        used = [fetch.collection for query in plan.queries for fetch in query.fetches]
        used += [write.collection for write in plan.writes]
        entities = {entity for collection in used for entity in uneven[collection]}
        if entities and larger[name] > usual[name] > 0:
            records = [count for entity in entities for count in _records_met(plan, entity, run)]
            share = (larger[name] / usual[name] - 1) / _STRIDE
            found[name] = Deviation(share=share, records=min(records, default=None))
    return found


def _uneven_entities(collection: Collection, run: Sizing) -> Iterator[Entity]:
    """Those of which a few records have a very large value, or very many children, in this collection."""
    for place, shape in collection.shape.places():
        for name in uneven_columns(collection, place):
            # Charges go by the kilobyte, so less than that is not worth costing the layout again.
            if run.sizings.sizer.uneven(collection, place, name, "size").deviation > KB:
                yield shape.columns[name].origin[0]
        yield from (
            ref.target for ref in shape.entity.refs.values() if run.cardinality.counts.has_long_tail(ref)
        )


def _records_met(plan: Plan, entity: Entity, run: Sizing) -> Iterator[float]:
    """Bounds on how many of its records the pattern's mean rests on. A skewed pick makes them few."""
    pattern, records = plan.pattern, run.cardinality.records
    if not plan.root.new:
        yield effective_records(pattern.pick, records(pattern.entity))
    for ref in pattern.entity.refs.values():
        if ref.target is entity:
            yield effective_records(ref.pick, records(entity))
    children = [back.target for back in pattern.entity.backs.values()]
    if entity not in (pattern.entity, *children):
        yield records(entity)


def _charges(sizing: Sizing) -> dict[str, float]:
    loads = layout_loads(sizing.sizings.layout, sizing)
    return {name: sum(step.work.charge for step in steps) for name, steps in loads.items()}
