"""The part of a layout that bears on one choice.

A large study has many choices to weigh. If each took a plan of the whole, the time would grow by the square.

>>> layout = planned(hotels, "denormalized", cassandra)
>>> entities = entities_used(layout.plans["q9_guest"], layout)
>>> list(narrowed(layout.layout, entities).collections)
['guests']
"""

from collections.abc import Container
from dataclasses import replace

from harness.plan.steps import LayoutPlan, Plan, table_of
from harness.study.entities import Entity
from harness.study.layouts import Layout


def entities_used(plan: Plan, layout: LayoutPlan) -> set[Entity]:
    """Those with rows in the tables that it reads or writes."""
    return {each.entity for table in plan.tables for each in layout.tables[table]}


def narrowed(layout: Layout, entities: Container[Entity]) -> Layout:
    """With only the tables in which one of these has rows."""
    tables = {table_of(each) for each in layout.collections.values() if each.entity in entities}
    kept = {name: each for name, each in layout.collections.items() if table_of(each) in tables}
    return replace(layout, collections=kept)
