"""Plans each pattern under a layout. `choose` and `plan_pattern` are the passes, in order.

>>> book = planned(hotels, "denormalized", cassandra).plans["book"]
>>> [query.table for query in book.queries]
['available_rooms_by_hotel_date', 'guests']
>>> [(type(write).__name__, write.collection) for write in book.writes][:2]
[('UpdateStep', available_rooms_by_hotel_date), ('InsertStep', reservations_by_confirmation)]
"""

from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from functools import partial

from harness.errors import BadInput
from harness.plan.access_paths import AccessPaths
from harness.plan.advice import no_plan_message
from harness.plan.answers import answer_fetch
from harness.plan.conditions import add_conditions
from harness.plan.effects import Effects
from harness.plan.gates import Gating, needs_probe
from harness.plan.inputs import PatternInputs
from harness.plan.needs import Needs, needs_of
from harness.plan.parts import entities_used, narrowed
from harness.plan.pruning import prune
from harness.plan.races import contested_values, untested_values
from harness.plan.rechecks import copied_results
from harness.plan.record_sets import RecordSet
from harness.plan.reshaped_writes import FanWritePlanner, grouped_writes, trims
from harness.plan.restarts import cheapest_read
from harness.plan.rules import Costs, Inexpressible, Refusal, Rules
from harness.plan.search import NoPlan, PartialPlan, PlanSearch
from harness.plan.staging import Merger, deferrable, phases
from harness.plan.steps import Fetch, LayoutPlan, Listed, OldValue, Plan, WriteStep, table_of
from harness.plan.writes import PlannedWrite, WritePlanner
from harness.study.entities import Entity
from harness.study.layouts import Collection, Layout
from harness.study.model import Study
from harness.study.patterns import Pattern


def plan_layout(study: Study, layout: Layout, rules: Rules, handwritten: Container[str] = ()) -> LayoutPlan:
    """Raises Inexpressible if the database cannot store the layout, and BadInput if a pattern has no plan."""
    patterns = [pattern for pattern in study.patterns.values() if pattern.name not in handwritten]
    if len(patterns) < len(study.patterns):
        # Hand-written code expects certain tables, so these must not depend on the other plans.
        return _plan_all(study, layout, rules.collections(study, layout), rules, patterns)[0]
    planned, _ = _without_unread(study, layout, rules, patterns)
    used = {each.pattern: entities_used(each, planned) for each in planned.plans.values()}
    better = [each for each in rules.alternatives(study, layout) if _is_cheaper(each, planned, used, rules)]
    if not better:
        return planned
    collections = layout.collections | {name: each for others in better for name, each in others.items()}
    return _without_unread(study, replace(layout, collections=collections), rules, patterns)[0]


def _is_cheaper(
    others: dict[str, Collection], planned: LayoutPlan, used: dict[Pattern, set[Entity]], rules: Rules
) -> bool:
    """Whether these collections serve better than those of the same names, and as safely."""
    changed = {each.entity for each in others.values()}
    patterns = [pattern for pattern, entities in used.items() if entities & changed]
    part = narrowed(planned.layout, changed.union(*(used[pattern] for pattern in patterns)))

    def cost(layout: Layout) -> tuple[bool, float]:
        tried, costs = _without_unread(planned.study, layout, rules, patterns)
        return bool(untested_values(tried)), costs.per_second()

    try:
        return cost(replace(part, collections=part.collections | others)) < cost(part)
    except (BadInput, Inexpressible):
        return False


def _without_unread(
    study: Study, layout: Layout, rules: Rules, patterns: list[Pattern]
) -> tuple[LayoutPlan, Costs]:
    """A table that the backend adds unasked is left out if nothing reads it and another holds its values."""
    collections = rules.collections(study, layout)
    planned, costs = _plan_all(study, layout, collections, rules, patterns)
    read = {fetch.collection for plan in planned.plans.values() for q in plan.queries for fetch in q.fetches}
    kept = dict(collections)
    for name, collection in reversed(collections.items()):
        if name in layout.collections or collection.increments or collection in read:
            continue
        others = (other for other in kept.values() if other is not collection)
        elsewhere = {path for other in others for path in other.shape.columns.values()}
        if elsewhere.issuperset(collection.shape.columns.values()):
            del kept[name]
    return (planned, costs) if kept == collections else _plan_all(study, layout, kept, rules, patterns)


def _plan_all(
    study: Study, layout: Layout, collections: dict[str, Collection], rules: Rules, patterns: list[Pattern]
) -> tuple[LayoutPlan, Costs]:
    batch_rules = {table_of(each): rules.batch_rule(each) for each in collections.values()}
    row_keys = {each: rules.row_key(each) for each in collections.values()}
    planned = LayoutPlan(study, layout, collections, row_keys, batch_rules, rules.limitations, plans={})
    return planned, plan_patterns(planned, patterns, rules)


def plan_patterns(planned: LayoutPlan, patterns: Iterable[Pattern], rules: Rules) -> Costs:
    """Fills in the layout's plans, and returns the costs that they were chosen by."""
    costs, faults = rules.costs(planned), []
    for pattern in patterns:
        try:
            planned.plans[pattern.name] = plan_pattern(pattern, planned, rules, costs)
        except NoPlan as missing:
            faults.append(no_plan_message(pattern, planned.layout, missing.fact, rules.name))
    if faults:
        raise BadInput("\n".join(faults))
    planned.contested.update(contested_values(planned))
    is_resized = costs.resize()
    for name, plan in planned.plans.items():
        # Only now is it known what its rivals go by, and so at which row they can all meet.
        has_gate = any(write.gate for write in plan.writes)
        # The plans' own load may call for more partitions, which makes the queries that cross them dearer.
        is_dearer = is_resized and not all(query.lead.partition for query in plan.queries)
        if has_gate or is_dearer:
            planned.plans[name] = plan_pattern(plan.pattern, planned, rules, costs)
    add_conditions(planned)
    upserts = [plan.pattern for plan in planned.plans.values() if plan.pattern.upsert]
    for pattern in [each for each in upserts if needs_probe(each.upsert or "", planned)]:
        try:
            planned.plans[pattern.name] = plan_pattern(pattern, planned, rules, costs, probes=True)
        except NoPlan as missing:
            raise BadInput(no_plan_message(pattern, planned.layout, missing.fact, rules.name)) from None
    if upserts:
        add_conditions(planned)
    return costs


@dataclass(frozen=True)
class Decision:
    """What the passes up to the search come to. `why.py` reads it too."""

    inputs: PatternInputs
    effects: Effects
    writes: list[WriteStep]
    needs: Needs
    search: PlanSearch
    chosen: PartialPlan
    old_values: tuple[OldValue, ...]


def choose(
    pattern: Pattern, layout: LayoutPlan, rules: Rules, costs: Costs, probes: bool = False
) -> Decision:
    """`probes` has an upsert read whether its record is there."""
    inputs = PatternInputs(pattern)  # 1. What does the caller know?
    effects = Effects(inputs, copied_results(layout))  # 2. What happens to records?
    gating = _writes(inputs, effects, layout, rules)  # 3. Which rows change, and under what condition?
    if probes:
        gating.probe()
    writes = gating.writes
    needs = needs_of(inputs, writes, layout.concerning(pattern.entity))  # 4. Which facts does it take?
    needs.inline.extend(gating.needs)
    paths = AccessPaths(inputs, layout, rules, costs)  # 5. Which requests could supply a fact?
    search = PlanSearch(paths)  # 6. Which are the cheapest together? The caller's wait comes first.
    if pattern.kind == "read":
        chosen = cheapest_read(search, inputs.root, needs.inline, Merger(layout, rules, paths.cost))
    else:
        for_caller = search.cheapest(PartialPlan(), needs.inline)
        chosen = search.cheapest(for_caller, needs.deferred)
    steps = [write.step for write in writes]
    return Decision(inputs, effects, steps, needs, search, chosen, tuple(dict.fromkeys(gating.old_values)))


def plan_pattern(
    pattern: Pattern, layout: LayoutPlan, rules: Rules, costs: Costs, probes: bool = False
) -> Plan:
    decision = choose(pattern, layout, rules, costs, probes)
    search, chosen, needs, writes = decision.search, decision.chosen, decision.needs, decision.writes
    fetches = prune(search, chosen, needs.all)  # 7. Which fetches and columns are really used?
    if len(fetches) == 1:
        fetches = {path: _with_offset(fetch, decision.inputs.root, rules) for path, fetch in fetches.items()}
    late = deferrable(search, chosen, needs, fetches, writes)  # 8. When is each sent, and with which others?
    inline, deferred = phases(chosen, fetches, late, writes, Merger(layout, rules, search.paths.cost))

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
        probe=decision.inputs.existing,
        trims=tuple(trims(writes, rules)),
        old_values=decision.old_values,
    )


def _with_offset(fetch: Fetch, root: RecordSet, rules: Rules) -> Fetch:
    """The server can skip the earlier pages only if this one request has all the records, and no others."""
    operands = [
        *(each.equal for each in fetch.partition),
        *(e.operand for e in fetch.predicates if e is not fetch.gathered),
    ]
    is_one_request = not any(each.spreads for each in fetch.partition) and not any(
        isinstance(o, Listed) for o in operands
    )
    has_others = fetch.collection.grouping or fetch.collection.shape.nests
    parent = fetch.records.parent
    is_answer = fetch.records is root or bool(
        fetch.records in root.through_parents and parent and parent.by_key
    )
    if not (root.selection.skip and is_answer and fetch.limit and is_one_request) or has_others:
        return fetch
    narrowed = rules.narrow(replace(fetch, skip=root.selection.skip))
    return fetch if isinstance(narrowed, Refusal) else narrowed


def _writes(inputs: PatternInputs, effects: Effects, layout: LayoutPlan, rules: Rules) -> Gating:
    def writes_to(collection: Collection, rereads: bool = False) -> list[PlannedWrite]:
        if collection.grouping:
            return list(grouped_writes(collection, effects, rules))
        if collection.fan:
            return list(FanWritePlanner(layout.study, collection, inputs, effects, rules).writes())
        return WritePlanner(
            collection, layout.tables[table_of(collection)], inputs, effects, rules, rereads
        ).writes()

    # The server keeps a view up by itself.
    changed = layout.concerning(*(effect.records.entity for effect in effects.all))
    tables = [collection for collection in changed if not collection.base]
    writes = [write for collection in tables for write in writes_to(collection)]
    gating = Gating(inputs, layout, writes, partial(writes_to, rereads=True))
    gating.settle(effects, rules)
    return gating
