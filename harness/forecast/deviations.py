"""How far the charge of one operation strays from the mean, where a few rows or lists are very large.

A run may meet none of those, and its charges then seem to vary less than they do.

>>> from harness.estimate.estimator import RUN
>>> from harness.forecast.sizing import Sizings
>>> layout = planned(customers, "referenced", cosmos)
>>> charge_deviations(Sizings(layout, cosmos.cost_model(layout)).at(RUN))  # No column is that uneven.
{}
"""

from harness.estimate.uneven import uneven_columns
from harness.forecast.layout_loads import layout_loads
from harness.forecast.model import Deviation
from harness.forecast.sizing import Sizing
from harness.units import KB

# A charge rises in steps, and ever faster. So its slope is taken over this many standard deviations of size.
_STRIDE = 10


def charge_deviations(run: Sizing) -> dict[str, Deviation]:
    """By pattern: what one standard deviation of each uneven column and list adds to its charge."""
    if not (_has_uneven_column(run) or _has_uneven_list(run)):
        return {}
    plans, usual, larger = run.sizings.layout.plans, _charges(run), _charges(run.enlarged(_STRIDE))
    return {
        name: Deviation(
            share=(larger[name] / usual[name] - 1) / _STRIDE,
            records=None if plan.root.new else run.cardinality.records(plan.pattern.entity),
        )
        for name, plan in plans.items()
        if larger[name] > usual[name] > 0
    }


def _has_uneven_column(run: Sizing) -> bool:
    """Charges go by the kilobyte, so less than that is not worth costing the layout again."""
    return any(
        run.sizings.sizer.uneven(collection, place, name, "size").deviation > KB
        for collection in run.sizings.layout.collections.values()
        for place, _ in collection.shape.places()
        for name in uneven_columns(collection, place)
    )


def _has_uneven_list(run: Sizing) -> bool:
    entities = run.sizings.layout.study.entities.values()
    return any(run.cardinality.counts.has_long_tail(ref) for each in entities for ref in each.refs.values())


def _charges(sizing: Sizing) -> dict[str, float]:
    loads = layout_loads(sizing.sizings.layout, sizing)
    return {name: sum(step.work.charge for step in steps) for name, steps in loads.items()}
