"""Plans each pattern under a layout. `choose` and `plan_pattern` are the passes, in order.

>>> book = planned(hotels, "denormalized", cassandra).plans["book"]
>>> [query.table for query in book.queries]
['available_rooms_by_hotel_date', 'guests']
>>> [(type(write).__name__, write.collection) for write in book.writes][:2]
[('UpdateStep', available_rooms_by_hotel_date), ('InsertStep', reservations_by_confirmation)]
"""

from collections.abc import Container
from dataclasses import dataclass

from harness.errors import BadInput
from harness.plan.access_paths import AccessPaths
from harness.plan.advice import no_plan_message
from harness.plan.answers import answer_fetch
from harness.plan.effects import Effects
from harness.plan.inputs import PatternInputs
from harness.plan.needs import Needs, needs_of
from harness.plan.pruning import prune
from harness.plan.rules import Rules
from harness.plan.search import NoPlan, PartialPlan, PlanSearch
from harness.plan.staging import deferrable, phases
from harness.plan.steps import LayoutPlan, Plan, WriteStep, table_of
from harness.plan.writes import PlannedWrite, WritePlanner
from harness.study.layouts import Layout
from harness.study.model import Study
from harness.study.patterns import Pattern


def plan_layout(study: Study, layout: Layout, rules: Rules, handwritten: Container[str] = ()) -> LayoutPlan:
    """Raises Inexpressible if the database cannot store the layout, and BadInput if a pattern has no plan."""
    collections = rules.collections(study, layout)
    batch_rules = {table_of(each): rules.batch_rule(each) for each in collections.values()}
    row_keys = {each: rules.row_key(each) for each in collections.values()}
    planned = LayoutPlan(study, layout, collections, row_keys, batch_rules, rules.limitations, plans={})
    faults = []
    for pattern in study.patterns.values():
        if pattern.name not in handwritten:
            try:
                planned.plans[pattern.name] = plan_pattern(pattern, planned, rules)
            except NoPlan as missing:
                faults.append(no_plan_message(pattern, layout, missing.fact, rules.name))
    if faults:
        raise BadInput("\n".join(faults))
    return planned


@dataclass(frozen=True)
class Decision:
    """What the passes up to the search come to. `why.py` reads it too."""

    inputs: PatternInputs
    effects: Effects
    writes: list[WriteStep]
    needs: Needs
    search: PlanSearch
    chosen: PartialPlan


def choose(pattern: Pattern, layout: LayoutPlan, rules: Rules) -> Decision:
    collections = list(layout.collections.values())
    inputs = PatternInputs(pattern)  # 1. What does the caller know?
    effects = Effects(inputs)  # 2. What happens to records?
    writes = _writes(inputs, effects, layout, rules)  # 3. Which rows change?
    needs = needs_of(inputs, writes, collections)  # 4. Which facts do the answer or the writes take?
    paths = AccessPaths(inputs, collections, rules)  # 5. Which requests could supply a fact?
    search = PlanSearch(paths)  # 6. Which are the cheapest together? The caller's wait comes first.
    for_caller = search.cheapest(PartialPlan(), needs.inline)
    chosen = search.cheapest(for_caller, needs.deferred)
    return Decision(inputs, effects, [write.step for write in writes], needs, search, chosen)


def plan_pattern(pattern: Pattern, layout: LayoutPlan, rules: Rules) -> Plan:
    decision = choose(pattern, layout, rules)
    search, chosen, needs, writes = decision.search, decision.chosen, decision.needs, decision.writes
    fetches = prune(search, chosen, needs.all)  # 7. Which fetches and columns are really used?
    late = deferrable(search, chosen, needs, fetches, writes)  # 8. When is each sent, and with which others?
    inline, deferred = phases(chosen, fetches, late, writes, layout, rules)

    root, queries = decision.inputs.root, [query for stage in inline.stages for query in stage]
    return Plan(
        pattern=pattern,
        root=root,
        named=decision.inputs.named,
        changed=decision.inputs.changed,
        deleted=decision.effects.deleted,
        changes_aggregates=decision.effects.change_aggregates,
        inline=inline,
        deferred=deferred,
        answer_fetch=answer_fetch(root, queries) if pattern.kind == "read" else None,
    )


def _writes(inputs: PatternInputs, effects: Effects, layout: LayoutPlan, rules: Rules) -> list[PlannedWrite]:
    writes = []
    for collection in layout.collections.values():
        if not collection.base:  # The server keeps a view up by itself.
            host = layout.collections[collection.host] if collection.host else None
            writes += WritePlanner(collection, host, inputs, effects, rules).writes()
    return writes
