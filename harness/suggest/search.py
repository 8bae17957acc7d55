"""Costs the layouts that the rules give, and improves the best of them one choice at a time."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain, count

from harness.backends.base import Backend
from harness.errors import BadInput, HarnessError
from harness.forecast.model import Forecast
from harness.forecast.prices import Prices
from harness.plan.parts import entities_used, narrowed
from harness.plan.planner import plan_layout
from harness.plan.races import unenforced_uniqueness
from harness.plan.rules import Inexpressible
from harness.plan.steps import Fetch, LayoutPlan
from harness.progress import report_progress
from harness.study import Study, StudySource
from harness.study.parsing.document import Items, Pairs, Word, YamlNode
from harness.study.parsing.layouts import resolve_layouts
from harness.study.parsing.scope import Scope
from harness.suggest.candidate import Candidate, StudyPart
from harness.suggest.choices import (
    Binned,
    Choice,
    Choices,
    Cure,
    Lookup,
    MergeOnRead,
    Narrow,
    RollUp,
    offered,
    stances,
    toggled,
)
from harness.suggest.cures import Cures
from harness.suggest.drafting import CollectionYaml, Draft, draft
from harness.suggest.needs import TableKey, key_of, needs_of, own_key, parent_key

_EFFORT = 200  # patterns planned and costed while improving: a count, so that the answer never varies
_PASSES = 2  # or each pattern this often, if that is more
_FEWEST_TRIES = 8


class NothingFits(HarnessError):
    exit_code = 1


def suggest(source: StudySource, study: Study, backend: Backend, prices: Prices) -> dict[str, Candidate]:
    """Distinct layouts that break no limit, the best first, under names that the study does not use."""
    search = _LayoutSearch(source, study, backend, prices)
    starts = stances(search.offered, search.needs)
    found = {}
    for done, (name, choices) in enumerate(starts.items()):
        report_progress("propose", done, len(starts))
        if candidate := search.candidate(choices, None):
            found[name] = candidate
    if not found:
        raise BadInput(f"No layout that the rules give can serve {source.file}:\n{search.refusal}")
    found["tuned"] = best = search.improved(min(found.values(), key=lambda each: each.rank))
    cured = search.cures.applied(best, for_warnings=True)
    if cured.costs_as_little_as(best):
        found = {name: cured if each is best else each for name, each in found.items()}
    found["cured"] = cured
    found = {name: each for name, each in found.items() if not each.broken}
    if not found:
        faults = "".join(f"\n  {breach.message}" for breach in best.broken)
        raise NothingFits(f"No layout that the rules give is fit for production. In the nearest:{faults}")

    taken = {name.casefold() for name in study.layouts}
    existing = {_figures(forecast): name for name, forecast in _own_forecasts(study, backend, prices)}
    distinct: dict[str, tuple[str, Candidate]] = {}
    for name, each in found.items():
        while name in taken:
            name = f"suggested_{name}"
        marked = replace(each, same_as=existing.get(_figures(each.forecast)))
        distinct.setdefault(repr([table.spec for table in each.drafts]), (name, marked))
    return dict(sorted(distinct.values(), key=lambda pair: pair[1].rank))


def _own_forecasts(study: Study, backend: Backend, prices: Prices) -> Iterator[tuple[str, Forecast]]:
    """Of the study's layouts that the database can store and serve."""
    for name, layout in study.layouts.items():
        with suppress(BadInput, Inexpressible):
            metered, on_cluster = backend.forecasts(plan_layout(study, layout, backend.rules()), prices)
            yield name, on_cluster or metered


def _figures(forecast: Forecast) -> str:
    """They are equal for two layouts that differ only in their names, or in how they are written."""
    tables = [(each.rows, each.billed_bytes, each.partition_bytes.worst) for each in forecast.tables.values()]
    charges = [each.charge or 0 for each in forecast.patterns.values()]
    figures = [forecast.money.monthly or 0, *charges, *chain.from_iterable(sorted(tables))]
    return " ".join(f"{each:.9g}" for each in figures)


class _LayoutSearch:
    def __init__(self, source: StudySource, study: Study, backend: Backend, prices: Prices) -> None:
        self._source, self._study, self._backend, self._prices = source, study, backend, prices
        self._style = backend.suggestions
        self.needs = needs_of(study)
        self.offered = offered(study, self.needs)
        self.refusal = ""  # why the last layout that failed did
        self.candidate = cache(self._candidate)
        self._costed = cache(self._cost)
        self._part_of_study = cache(
            lambda only: replace(
                study, patterns={name: each for name, each in study.patterns.items() if name in only}
            )
        )
        self.cures = Cures(study, self.needs, self._costed)

    def improved(self, best: Candidate) -> Candidate:
        # Cures, and the lookups that a plan needs, are found anew for each layout.
        found_anew = Cure if self._style.affords_scans else Cure | Lookup
        made = tuple(each for each in best.choices if not isinstance(each, found_anew))
        tried: set[Choice] = set()
        changed, spent, whole = False, 0, len(self._study.patterns)
        effort = max(_EFFORT, _PASSES * whole)
        for done in count():
            report_progress("improve", int(100 * min(spent / effort, done / _FEWEST_TRIES)), 100)
            choices = self._promising(best)
            if changed and tried.issuperset(choices):  # one that failed may pay now
                tried, changed = set(), False
            choice = next((each for each in choices if each not in tried), None)
            if not choice:
                break
            part = _part_for(choice, best)
            spent += 2 * len(part.patterns) if part else whole
            if spent > effort and done >= _FEWEST_TRIES:
                break
            tried.add(choice)
            current, rival = self.candidate(made, part), self.candidate(toggled(made, choice), part)
            if current and rival and rival.improves_on(current):
                made, changed = toggled(made, choice), True
                best = rival if not part and rival.rank < best.rank else best
        outcome = self.candidate(made, None)
        return outcome if outcome and outcome.rank < best.rank else best

    def _promising(self, best: Candidate) -> list[Choice]:
        """First those about the entities whose patterns cost most."""
        loads = {name: each.rate * (each.charge or 0) for name, each in best.forecast.patterns.items()}

        def stake(choice: Choice) -> float:
            needs = [need for need in self.needs if need.entity is choice.entity]
            if isinstance(choice, Binned | Narrow | MergeOnRead):  # These can only make some reads cheaper.
                needs = [need for need in needs if need.reads and choice.key in (need.key, need.narrow_key)]
            patterns = set() if isinstance(choice, RollUp) else {need.pattern.name for need in needs}
            patterns |= {choice.pattern} if isinstance(choice, Lookup | RollUp) else set()
            return sum(load for name, load in loads.items() if name in patterns)

        return sorted(
            [*self.offered, *(best.lookups if self._style.affords_scans else ())], key=stake, reverse=True
        )

    def _candidate(self, choices: Choices, part: StudyPart | None) -> Candidate | None:
        plain = self._costed(choices, part)
        return plain and self.cures.applied(plain, for_warnings=False)

    def _cost(self, choices: Choices, part: StudyPart | None) -> Candidate | None:
        try:
            choices, (drafts, plan) = self._with_lookups(part, choices)
            if unique_keys := _unique_keys(plan):
                choices, (drafts, plan) = self._with_lookups(part, (*choices, *unique_keys))
        except (BadInput, Inexpressible) as refusal:
            self.refusal = str(refusal)
            return None
        scans = list(dict.fromkeys(pattern for pattern, _ in _scans(plan)))
        metered, on_cluster = self._backend.forecasts(plan, self._prices)
        return Candidate(
            choices,
            drafts,
            on_cluster or metered,
            scans,
            _lookups(plan, drafts),
            plan,
            part,
            self._style,
        )

    def _with_lookups(
        self, part: StudyPart | None, choices: Choices
    ) -> tuple[Choices, tuple[list[Draft], LayoutPlan]]:
        """Where some pattern has no plan, what it would scan shows which table is missing."""
        if self._style.affords_scans:  # Then a lookup is a choice like any other.
            return choices, self._planned(part, choices, self._style.options)
        while True:
            with suppress(BadInput):
                return choices, self._planned(part, choices, {})
            drafts, plan = self._planned(part, choices, {"scan": True})
            lookups = _lookups(plan, drafts)
            if not lookups:
                return choices, (drafts, plan)
            choices = (*choices, *lookups)

    def _planned(
        self, part: StudyPart | None, choices: Choices, options: CollectionYaml
    ) -> tuple[list[Draft], LayoutPlan]:
        drafts = draft(self._study, self.needs, choices)
        for table in drafts:
            table.spec |= options if table.takes_options else {}
        scope = Scope(self._source)
        scope.entities = self._study.entities  # reading the whole file again would cost more than the plan
        record_sets = _node({"suggested": {table.name: table.spec for table in drafts}})
        assert isinstance(record_sets, Pairs)
        layouts = resolve_layouts(scope, record_sets, self._study.patterns)
        if scope.found:
            raise scope.error()
        study, layout = self._study, layouts["suggested"]
        if part:
            study, layout = self._part_of_study(part.patterns), narrowed(layout, part.entities)
        return drafts, plan_layout(study, layout, self._backend.rules())


def _part_for(choice: Choice, whole: Candidate) -> StudyPart | None:
    """The patterns that use the entity, its ancestors or its children. None if that spares little.

    A part is planned with the choice and without it, and the whole only with it.
    """
    entity, layout = choice.entity, whole.plan
    near = {*entity.lineage, *(back.target for back in entity.backs.values())}
    patterns = [name for name, plan in layout.plans.items() if near & entities_used(plan, layout)]
    return whole.part_around(patterns, near) if 0 < 2 * len(patterns) < len(layout.plans) else None


def _scans(plan: LayoutPlan) -> Iterator[tuple[str, Fetch]]:
    for name, each in plan.plans.items():
        yield from ((name, query.lead) for query in each.queries if query.lead.access == "scan")


def _lookups(plan: LayoutPlan, drafts: list[Draft]) -> list[Lookup]:
    found: dict[TableKey, Lookup] = {}
    for pattern, fetch in _scans(plan):
        record_set = fetch.records
        if not fetch.finds:
            key = own_key(record_set.entity)
        elif record_set.link:
            key = parent_key(record_set.link)
        else:
            key = TableKey(
                record_set.entity, tuple(c.path for c in record_set.selection.conditions if c.operator == "=")
            )
        # A lookup with no key would be a scan by another name.
        if key.partition and not any(key.same_partition(table.key) for table in drafts):
            found.setdefault(key, Lookup(key.entity, key, pattern))
    return list(found.values())


def _unique_keys(plan: LayoutPlan) -> list[Lookup]:
    """Only a table with those values for its key lets the database refuse a second record with them."""
    found: dict[TableKey, Lookup] = {}
    for pattern in unenforced_uniqueness(plan):
        assert pattern.guard
        key = key_of(pattern.entity, pattern.guard.absent)
        found.setdefault(key, Lookup(key.entity, key, pattern.name))
    return list(found.values())


def _node(value: object) -> YamlNode:
    """As the study's parser would have it."""
    if isinstance(value, dict):
        return Pairs(1, {Word(name, 1, quoted=True): _node(each) for name, each in value.items()})
    if not isinstance(value, list):
        return Word(str(value), 1, quoted=True)
    items = Items(1)
    items.extend(map(_node, value))
    return items
