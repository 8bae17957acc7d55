"""Deferred upkeep learns of a write from the change feed of the table that it went to, and pays for that.

>>> followed_tables(planned(customers, "referenced", cosmos))  # It defers nothing.
set()
"""

from dataclasses import replace

from harness.forecast.model import TableSize
from harness.forecast.operations import StepLoad
from harness.forecast.sizing import Sizing
from harness.plan.steps import LayoutPlan, table_of


def followed_tables(layout: LayoutPlan) -> set[str]:
    deferring = [plan for plan in layout.plans.values() if plan.deferred.writes and plan.inline.writes]
    return {table_of(plan.inline.writes[0].collection) for plan in deferring}


def with_feeds(
    layout: LayoutPlan, loads: dict[str, list[StepLoad]], sizing: Sizing, tables: dict[str, TableSize]
) -> dict[str, list[StepLoad]]:
    """Each pattern's steps with the reading of what they change in such a table, which no run sees."""
    each_row = {}
    for name in followed_tables(layout):
        row_bytes = sizing.rows(layout.collections[name]).weight().mean
        each_row[name] = sizing.cost_model.feed_charge(row_bytes)
        tables[name].has_feed = True

    def with_feed(step: StepLoad) -> StepLoad:
        feed = step.rows * each_row.get(step.table, 0)
        return replace(step, work=replace(step.work, hidden=step.work.hidden + feed))

    return {name: list(map(with_feed, steps)) for name, steps in loads.items()}
