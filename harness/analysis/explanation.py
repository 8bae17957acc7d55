"""A study's layouts as the model alone sees them, in the shape of `result.json`."""

from collections.abc import Callable, Mapping
from importlib.metadata import version
from typing import Any, Literal

from pydantic import BaseModel, Field, create_model

from harness.analysis.caveats import Caveat, design_caveats
from harness.analysis.comparison import LEAST_GAP, LEAST_UNBACKED_GAP
from harness.analysis.design import Design
from harness.analysis.figures import Figures, LayoutResult, Projections
from harness.analysis.result import Result, without_secrets
from harness.analysis.verdict import Verdict
from harness.forecast.model import PatternForecast, broken_limits
from harness.plan.study_plan import StudyPlan
from harness.plan.why import Reasons
from harness.study import StudySource
from harness.wording import brief, times


class ExplainedLayout(BaseModel):
    patterns: dict[str, Projections]
    mix: Projections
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
        patterns = design.forecast.patterns
        figures = {pattern: _projections([each]) for pattern, each in patterns.items()}
        layouts[name] = _LayoutWithNulls(
            patterns=figures, mix=_projections(list(patterns.values())), design=design
        )
    whole: Explanation = _ExplanationWithNulls(
        harness=version("nosql-harness"),
        question=plan.study.question,
        verdict=_judge(layouts, product),
        warnings=design_caveats(designs, product),
        command=without_secrets(command),
        study=plan.source,
        skipped=plan.skipped,
        layouts=layouts,
        ddl=ddl,
        why=why,
    )
    return whole


def _projections(patterns: list[PatternForecast]) -> Projections:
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
    return figures


def _judge(layouts: Mapping[str, ExplainedLayout], product: str) -> Verdict:
    verdict = Verdict(basis="charge")
    charges = {}
    broken = broken_limits({name: each.design.forecast for name, each in layouts.items()}, product)
    for name, layout in layouts.items():
        if broken[name]:
            verdict.disqualified[name] = [breach.message for breach in broken[name]]
        else:
            charges[name] = layout.mix.projected_charge_per_op
    unknown = [name for name, charge in charges.items() if charge is None]
    if not charges:
        verdict.reason = "Every layout is disqualified."
    elif len(layouts) == 1:
        verdict.reason = "There is only one layout, and so nothing to compare it with."
    elif len(charges) == 1:
        [verdict.winner] = verdict.ranking = list(charges)
        verdict.outcome, verdict.reason = "last standing", "Every other layout is disqualified."
    elif unknown:
        verdict.reason = f"{unknown[0]} has no modelled charge. {layouts[unknown[0]].design.forecast.unknown}"
    else:
        _rank(verdict, {name: charge or 0 for name, charge in charges.items()}, layouts)
    return verdict


def _rank(verdict: Verdict, charges: dict[str, float], layouts: Mapping[str, ExplainedLayout]) -> None:
    leader, *rest = verdict.ranking = sorted(charges, key=charges.__getitem__)
    ratios = {name: charges[name] / charges[leader] for name in rest}
    for name, ratio in ratios.items():
        unbacked = any(layouts[each].design.forecast.unbacked for each in (leader, name))
        if ratio >= 1 + (LEAST_UNBACKED_GAP if unbacked else LEAST_GAP):
            verdict.beaten.append(name)
    if verdict.beaten == rest:
        verdict.outcome, verdict.winner = "winner", leader
    else:
        verdict.outcome = "too close to call"
        verdict.tied = [name for name in verdict.ranking if name not in verdict.beaten]
    gaps = "; ".join(f"{name} costs {times(ratio)} as much" for name, ratio in ratios.items())
    unit = layouts[leader].design.forecast.unit
    verdict.reason = (
        f"By the model, {leader} costs {brief(charges[leader])} {unit} an operation in production; {gaps}."
    )
