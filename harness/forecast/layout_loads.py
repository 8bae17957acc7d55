"""The steps of all of a layout's patterns, and which of them make the same partition busy.

>>> from harness.estimate.estimator import TODAY
>>> from harness.forecast.sizing import Sizings
>>> layout = planned(customers, "referenced", cosmos)
>>> loads = layout_loads(layout, Sizings(layout, cosmos.cost_model(layout)).at(TODAY))
>>> [step.table for step in loads["get_customer"]]
['customers', 'addresses', 'passwords']
"""

from dataclasses import replace

from harness.forecast.operations import NO_WORK, StepLoad, step_loads
from harness.forecast.sizing import Sizing
from harness.plan.steps import LayoutPlan


def layout_loads(layout: LayoutPlan, sizing: Sizing) -> dict[str, list[StepLoad]]:
    """Each pattern's steps. Of those whose keys have different constants, only some share a hottest key."""
    loads = {name: step_loads(plan, layout, sizing) for name, plan in layout.plans.items()}
    steps = [(layout.study.patterns[name].rate, step) for name, its in loads.items() for step in its]

    def load_on(key: StepLoad) -> float:
        return sum(rate * step.hottest.billed for rate, step in steps if _can_meet(step, key))

    with_constants = sorted((step for _, step in steps if step.constants), key=load_on)
    busiest = {step.table: step for step in with_constants}
    return {
        name: [
            step if _can_meet(step, busiest.get(step.table, step)) else replace(step, hottest=NO_WORK)
            for step in its
        ]
        for name, its in loads.items()
    }


def _can_meet(one: StepLoad, other: StepLoad) -> bool:
    """Whether the two steps can go to the same partition."""
    agree = all(other.constants.get(name, value) == value for name, value in one.constants.items())
    return one.table == other.table and agree
