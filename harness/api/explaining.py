"""What the model alone says of a study. No database is needed, and none is connected to."""

from typing import Any

from harness.analysis.explanation import Explanation, explanation
from harness.analysis.exploring import explore
from harness.analysis.result import Result
from harness.analysis.scenario_model import ScenarioModel
from harness.api.observer import Observer, checked
from harness.api.options import ExplainOptions, StudyName, SuggestOptions, WhatIfOptions
from harness.api.preparation import prices_for, read_prices
from harness.backends.base import Backend
from harness.backends.registry import backend_for, backend_named
from harness.errors import BadInput
from harness.forecast.scenario import Scenario
from harness.garbage import collector_paused
from harness.plan.planner import plan_layout
from harness.plan.study_plan import StudyPlan, plan_study
from harness.plan.why import Reasons, reasons
from harness.progress import shown_by
from harness.study import find_study, load_study
from harness.study.parsing.faults import advice
from harness.suggest import search
from harness.suggest.candidate import Candidate


@collector_paused()  # Nearly all that it makes is kept until it returns.
def explain(study: StudyName, **options: Any) -> Explanation:
    """Each layout's schema, requests, sizes and cost, with a verdict, in the shape of `compare`'s result.

    The options are those of the command: `target`, `layouts`, `prices`, `python`, `scale` and `why`; and
    for a what-if, `traffic`, `writes`, `data`, `peak`, `regions` and `year`. Raises BadInput.
    """
    given = ExplainOptions.of(options)
    backend, prices = backend_for(given.target), read_prices(given.prices)
    traits = backend.expected_traits(given.target)
    source = find_study(study, given.scale)
    plan = plan_study(source, backend.rules(traits.limitations), given.layouts, given.python)
    prices = prices_for(plan.study, prices)
    scenario = Scenario(given.traffic, given.writes, given.data, given.peak, given.regions, given.year)
    backend.require_replicas(plan.study, given.target, None, scenario.prices(prices))
    designs = ScenarioModel(plan, backend, prices).designs(scenario)
    return explanation(
        plan,
        designs,
        product=traits.billed_by or "",
        command=given.command("explain", study),
        ddl=backend.script({name: design.ddl for name, design in designs.items()}),
        why=_why(given.why, plan, backend) if given.why else None,
    )


def with_what_if(result: Result, seconds: float | str) -> Result:
    """A copy with a what-if on which about so many seconds were spent. No hand-written code is run."""
    given = WhatIfOptions.of({"what_if": seconds})
    backend, study = backend_named(result.target.database), load_study(result.study)
    rules = backend.rules(_limitations(result, backend))
    layouts = {}
    for name, layout in result.layouts.items():
        handwritten = [pattern for pattern, its in layout.design.patterns.items() if its.handwritten]
        layouts[name] = plan_layout(study, study.layouts[name], rules, handwritten)
    plan = StudyPlan(result.study, study, rules, layouts, result.skipped, handwritten={})
    model = ScenarioModel(plan, backend, layout.design.prices)
    what_if = explore(
        model, model.designs(Scenario()), result.target.product, given.what_if, result.verdict.winner
    )
    return result.model_copy(update={"what_if": what_if})


def _limitations(result: Result, backend: Backend) -> frozenset[str]:
    """Those that its layouts were planned for. Only a service has any."""
    if result.what_if:
        return frozenset(result.what_if.limitations)
    if not result.target.bills_by_request:
        return frozenset()
    return backend.expected_traits(result.target.url).limitations


def _why(name: str, plan: StudyPlan, backend: Backend) -> dict[str, Reasons]:
    patterns = plan.study.patterns
    if name not in patterns:
        raise BadInput(f"--why: {plan.source.file} has no pattern `{name}`. {advice(name, patterns)}")
    planned = {each: layout for each, layout in plan.layouts.items() if name in layout.plans}
    if not planned:
        raise BadInput(f"--why: `{name}` is hand-written under every layout, so it has no plan to explain.")
    return {
        each: reasons(patterns[name], layout, plan.rules, backend.schema(layout).describe)
        for each, layout in planned.items()
    }


def suggest(study: StudyName, *, observer: Observer | None = None, **options: Any) -> dict[str, Candidate]:
    """Layouts for the study's patterns, the cheapest first. The options are `target` and `prices`."""
    given = SuggestOptions.of(options)
    backend, source, prices = backend_for(given.target), find_study(study), read_prices(given.prices)
    loaded = load_study(source)
    with shown_by(checked(observer).progress()):
        return search.suggest(source, loaded, backend, prices_for(loaded, prices))
