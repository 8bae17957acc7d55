"""The steps of all of a layout's patterns, and what each adds to the busiest key of its table.

>>> from harness.estimate.estimator import TODAY
>>> from harness.forecast.sizing import Sizings
>>> layout = planned(customers, "referenced", cosmos)
>>> loads = layout_loads(layout, Sizings(layout, cosmos.cost_model(layout)).at(TODAY))
>>> [(step.table, step.hottest.requests) for step in on_busiest_keys(layout, loads, 1)["get_customer"]][:1]
[('customers', 2e-07)]
"""

from collections.abc import Callable, Mapping

from harness.forecast.operations import StepLoad, step_loads
from harness.forecast.sizing import Sizing
from harness.forecast.table_loads import TableTraffic, rated_steps
from harness.plan.steps import LayoutPlan


def layout_loads(layout: LayoutPlan, sizing: Sizing) -> dict[str, list[StepLoad]]:
    return {name: step_loads(plan, layout, sizing) for name, plan in layout.plans.items()}


def on_busiest_keys(
    layout: LayoutPlan,
    loads: Mapping[str, list[StepLoad]],
    regions: int,
    placed_by: Callable[[str], str] = str,
) -> dict[str, list[StepLoad]]:
    """Tables for which `placed_by` gives the same have a key's rows on the same servers, so share one key."""
    together: dict[str, list[tuple[float, StepLoad]]] = {}
    for rate, step in rated_steps(layout, loads, regions):
        together.setdefault(placed_by(step.table), []).append((rate, step))
    busiest = {place: TableTraffic(steps).busiest_key for place, steps in together.items()}
    return {name: [step.on(busiest[placed_by(step.table)]) for step in its] for name, its in loads.items()}
