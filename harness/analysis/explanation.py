"""A study's layouts as the model alone sees them, in the shape of `result.json`."""

from collections.abc import Callable, Mapping
from functools import cache
from importlib.metadata import version
from typing import Any, Literal

from pydantic import BaseModel, Field, create_model

from harness.analysis.caveats import Caveat, design_caveats, guesses
from harness.analysis.cost_gaps import Contender, CostGap, cost_gap
from harness.analysis.design import Design
from harness.analysis.figures import Figures, LayoutResult, Projections
from harness.analysis.ranking import rank_by_cost
from harness.analysis.result import Result, without_secrets
from harness.analysis.server_work import cpu_figures
from harness.analysis.verdict import Verdict
from harness.forecast.model import Deployment, PatternForecast, broken_limits
from harness.plan.study_plan import StudyPlan
from harness.plan.why import Reasons
from harness.run.measurement import HighestRate
from harness.study import Study, StudySource
from harness.wording import money


class ExplainedLayout(BaseModel):
    patterns: dict[str, Projections]
    mix: Projections
    deployment: Deployment
    capacity: HighestRate = Field(default_factory=HighestRate)
    design: Design


class Explanation(BaseModel):
    """At every level it has the other keys of a `Result` too. They are None: only a run can tell them."""

    format: Literal[1] = 1
    harness: str
    question: str
    verdict: Verdict
    warnings: list[Caveat]
    command: list[str]
    study: StudySource
    skipped: dict[str, str]
    layouts: dict[str, ExplainedLayout]
    # Beyond the keys of a result:
    ddl: str = Field(exclude=True)  # of all layouts, for production
    why: dict[str, Reasons] | None = Field(exclude=True)  # by layout, for the pattern that was asked about


def _with_nulls(model: type[BaseModel], like: type[BaseModel], **changed: Any) -> Any:
    nulls: dict[str, Any] = {
        name: (None, None) for name in like.model_fields if name not in model.model_fields
    }
    return create_model(model.__name__, __base__=model, **nulls, **changed)


def _by_name(model: Any) -> Any:
    return dict[str, model]


_FiguresWithNulls = _with_nulls(Projections, Figures)
_LayoutWithNulls = _with_nulls(
    ExplainedLayout, LayoutResult, patterns=_by_name(_FiguresWithNulls), mix=_FiguresWithNulls
)
_ExplanationWithNulls = _with_nulls(Explanation, Result, layouts=_by_name(_LayoutWithNulls))


def explanation(
    plan: StudyPlan,
    designs: Mapping[str, Design],
    product: str,
    command: list[str],
    ddl: str,
    why: dict[str, Reasons] | None,
) -> Explanation:
    """`product` is the service whose own limits apply, if any."""
    layouts = {}
    for name, design in designs.items():
        figures = {pattern: _projections(design, [pattern]) for pattern in design.patterns}
        layouts[name] = _LayoutWithNulls(
            patterns=figures,
            mix=_projections(design, list(design.patterns)),
            deployment=design.judged.deployment,
            design=design,
        )
    verdict = modelled_verdict(designs, product, plan.study)
    whole: Explanation = _ExplanationWithNulls(
        harness=version("nosql-harness"),
        question=plan.study.question,
        verdict=verdict,
        warnings=[*guesses(plan.source), *verdict.caveats(), *design_caveats(designs, product)],
        command=without_secrets(command),
        study=plan.source,
        skipped=plan.skipped,
        layouts=layouts,
        ddl=ddl,
        why=why,
    )
    return whole


def _projections(design: Design, names: list[str]) -> Projections:
    patterns = [design.forecast.patterns[name] for name in names]
    rate = sum(each.rate for each in patterns)

    def mean(figure: Callable[[PatternForecast], float | None]) -> float | None:
        parts = [(each.rate, figure(each)) for each in patterns]
        known = [weight * value for weight, value in parts if value is not None]
        return sum(known) / rate if len(known) == len(parts) else None

    figures: Projections = _FiguresWithNulls(
        rate=rate,
        handwritten=any(each.production is None for each in patterns),
        modelled_charge_per_op=mean(lambda each: each.run.charge if each.run else None),
        projected_charge_per_op=mean(lambda each: each.charge),
        projected_requests_per_op=mean(lambda each: each.requests),
    )
    rates = {name: design.patterns[name].rate for name in names}
    return figures.model_copy(update=cpu_figures(rates, design.cluster))


def modelled_faults(designs: Mapping[str, Design], product: str, study: Study) -> dict[str, list[str]]:
    """What disqualifies each layout that is not fit for production."""
    most = study.thresholds.get("monthly_cost")
    broken = broken_limits({name: design.judged for name, design in designs.items()}, product)
    faults = {name: [each.message for each in found] for name, found in broken.items() if found}
    for name, design in designs.items():
        bill = design.judged.money
        is_own = design.is_priced_on(product) and bill.currency == design.prices.currency
        if most and (bill.monthly or 0) > most and is_own:
            fault = f"It costs {money(bill.monthly, bill.currency)} a month, over the threshold of {most:,g}."
            faults.setdefault(name, []).append(fault)
    return faults


def modelled_verdict(
    designs: Mapping[str, Design],
    product: str,
    study: Study,
    gap: Callable[[str, str], CostGap] | None = None,
) -> Verdict:
    """`gap` gives that of one layout over another, where a run has left doubts that the model lacks."""
    goal = study.goal
    verdict = Verdict(basis="cost" if goal == "cost" else None)
    verdict.disqualified = modelled_faults(designs, product, study)
    forecasts = {name: design.judged for name, design in designs.items() if name not in verdict.disqualified}
    unknown = [name for name, forecast in forecasts.items() if forecast.charge_per_s is None]
    if not forecasts:
        verdict.reason = "Every layout is disqualified."
    elif len(designs) == 1:
        verdict.reason = "There is only one layout, and so nothing to compare it with."
    elif len(forecasts) == 1:
        [verdict.winner] = verdict.ranking = list(forecasts)
        verdict.outcome, verdict.reason = "last standing", "Every other layout is disqualified."
    elif goal == "latency":
        verdict.reason = "The study's goal is latency, which only `compare` can tell."
    elif not all(design.is_priced_on(product) for design in designs.values()):
        service = next(iter(forecasts.values())).money.service
        verdict.reason = f"Only `compare` can judge them on {product}. The bills here are those of {service}."
    elif unknown:
        verdict.reason = f"{unknown[0]} has no modelled charge. {forecasts[unknown[0]].unknown}"
    else:
        contenders = {name: Contender(designs[name]) for name in forecasts}
        gap = gap or cache(lambda one, other: cost_gap(contenders[one], contenders[other]))
        verdict.take(rank_by_cost(forecasts, gap))
    verdict.add_risks(designs)
    return verdict
