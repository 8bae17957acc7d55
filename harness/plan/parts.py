"""The part of a layout that bears on one choice.

A large study has many choices to weigh. If each took a plan of the whole, the time would grow by the square.

>>> layout = planned(hotels, "denormalized", cassandra)
>>> [entities] = tables_used(layout.plans["q9_guest"], layout).values()
>>> list(narrowed(layout.layout, entities).collections)
['guests']
"""

from collections.abc import Container
from dataclasses import replace

from harness.plan.steps import LayoutPlan, Plan, table_of
from harness.study.entities import Entity
from harness.study.layouts import Layout


def tables_used(plan: Plan, layout: LayoutPlan) -> dict[str, set[Entity]]:
    """Those that it reads or writes, each with the entities that have rows there."""
    names = [*(query.table for query in plan.queries), *(table_of(write.collection) for write in plan.writes)]
    return {name: {each.entity for each in layout.tables[name]} for name in names}


def narrowed(layout: Layout, entities: Container[Entity]) -> Layout:
    """With only the tables in which one of these has rows."""
    tables = {table_of(each) for each in layout.collections.values() if each.entity in entities}
    kept = {name: each for name, each in layout.collections.items() if table_of(each) in tables}
    return replace(layout, collections=kept)
