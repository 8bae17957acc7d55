"""Makes the plan of each pattern under a layout."""

from collections.abc import Container, Iterator
from itertools import combinations, groupby

from harness.errors import BadInput
from harness.plan.access_paths import AccessPaths
from harness.plan.advice import no_plan_message
from harness.plan.effects import Effects
from harness.plan.inputs import PatternInputs
from harness.plan.record_sets import Aspect, Fact, RowIn, values_of
from harness.plan.rules import Rules
from harness.plan.search import NoPlan, PartialPlan, PlanSearch
from harness.plan.steps import Fetch, LayoutPlan, Phase, Plan, Query, table_of
from harness.plan.writes import WritePlanner, contents
from harness.study.layouts import Collection, Layout
from harness.study.model import Study
from harness.study.patterns import Pattern


def plan_layout(study: Study, layout: Layout, rules: Rules, handwritten: Container[str] = ()) -> LayoutPlan:
    """Raises Inexpressible if the database cannot store the layout, and BadInput if a pattern has no plan."""
    planned = LayoutPlan(study, layout, rules.collections(study, layout), {})
    faults = []
    for pattern in study.patterns.values():
        if pattern.name not in handwritten:
            try:
                planned.plans[pattern.name] = _Planner(pattern, planned, rules).plan()
            except NoPlan as missing:
                faults.append(no_plan_message(pattern, layout, missing.fact, rules.name))
    if faults:
        raise BadInput("\n".join(faults))
    return planned


class _Planner:
    def __init__(self, pattern: Pattern, layout: LayoutPlan, rules: Rules) -> None:
        self._pattern = pattern
        self._layout = layout
        self._rules = rules
        self._inputs = PatternInputs(pattern)
        self._effects = Effects(self._inputs)
        self._search = PlanSearch(AccessPaths(self._inputs, list(layout.collections.values()), rules))

    def plan(self) -> Plan:
        inputs = self._inputs
        inline, deferred = (self._read(), Phase()) if self._pattern.kind == "read" else self._write()
        seeds = tuple(inputs.seeds.items())
        effects = self._effects
        aggregates = any(effect.attribute in effect.record_set.entity.aggregates for effect in effects.all)
        return Plan(
            self._pattern, inputs.root, seeds, inputs.changed, effects.deleted, aggregates, inline, deferred
        )

    def _read(self) -> Phase:
        root, pattern = self._inputs.root, self._pattern
        pins = [c for c in self._layout.collections.values() if pattern.name in c.serves]
        needs = [Fact(root, RowIn(collection, whole=False)) for collection in pins]
        needs += [*values_of(root, pattern.selection.paths), *contents(root, pattern.shape, selected=True)]
        needs.append(Fact(root, Aspect.PRESENT))
        route = self._search.extend(PartialPlan(), needs)
        fetches = self._search.fetches(route, needs)
        return Phase(self._stages([(route.fetched[way], fetch) for way, fetch in fetches.items()]))

    def _write(self) -> tuple[Phase, Phase]:
        collections = self._layout.collections
        upkeep = {
            c: WritePlanner(c, collections.get(c.host or ""), self._inputs, self._effects, self._rules)
            for c in collections.values()
            if not c.base
        }
        now = [kept for collection, kept in upkeep.items() if not collection.deferred]
        later = [kept for collection, kept in upkeep.items() if collection.deferred]
        needs_now = [fact for kept in now for fact in kept.needs]
        needs = [*needs_now, *(fact for kept in later for fact in kept.needs)]
        route = self._search.extend(self._search.extend(PartialPlan(), needs_now), needs)
        fetches = self._search.fetches(route, needs)
        writes_now = tuple(write for kept in now for write in kept.writes)

        # Deferred upkeep reads after the answer too, unless the inline writes would spoil what it reads.
        written = {table_of(write.collection) for write in writes_now}
        spoilt = [w for w, f in fetches.items() if (f.collection.base or table_of(f.collection)) in written]
        early = self._search.fetches(route, [*needs_now, *(fact for way in spoilt for fact in way.needs)])
        late = fetches.keys() - early.keys() - set(spoilt)
        staged = [(way in late, (route.fetched[way], fetch)) for way, fetch in fetches.items()]
        return (
            Phase(self._stages([step for is_late, step in staged if not is_late]), writes_now),
            Phase(
                self._stages([step for is_late, step in staged if is_late]),
                tuple(write for kept in later for write in kept.writes),
            ),
        )

    def _stages(self, fetches: list[tuple[int, Fetch]]) -> tuple[tuple[Query, ...], ...]:
        stages = groupby(sorted(fetches, key=lambda pair: pair[0]), key=lambda pair: pair[0])
        return tuple(tuple(self._queries([fetch for _, fetch in stage])) for _, stage in stages)

    def _queries(self, fetches: list[Fetch]) -> Iterator[Query]:
        """One query for as many fetches from one partition as the database serves well together."""
        groups: dict[object, list[Fetch]] = {}
        for fetch in fetches:
            partition = tuple(address.equal for address in fetch.partition)
            shared = (table_of(fetch.collection), fetch.outer, partition)
            groups.setdefault(
                shared if partition and all(partition) and not fetch.total else fetch, []
            ).append(fetch)
        for group in groups.values():
            group.sort(key=lambda fetch: not (fetch.predicates or fetch.order))
            table = self._layout.tables[table_of(group[0].collection)]
            while group:
                candidates = (c for size in range(len(group), 1, -1) for c in combinations(group, size))
                merged = next((c for c in candidates if self._merges(c, table)), (group[0],))
                group = [fetch for fetch in group if fetch not in merged]
                yield Query(merged)

    def _merges(self, fetches: tuple[Fetch, ...], table: list[Collection]) -> bool:
        distinct = len({fetch.collection for fetch in fetches}) == len(fetches)
        plain = not any(fetch.predicates or fetch.order for fetch in fetches[1:])
        return distinct and plain and self._rules.merges(fetches, table)
