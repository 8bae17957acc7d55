"""Loads a study: every name resolved, or every fault told."""

from harness.errors import BadInput
from harness.study.model import StatedDeployment, Study
from harness.study.parsing import providers
from harness.study.parsing.clocks import resolve_clocks, undecided_dates
from harness.study.parsing.document import Pairs, parse
from harness.study.parsing.entities import resolve_entities
from harness.study.parsing.faults import advice
from harness.study.parsing.layouts import resolve_layouts
from harness.study.parsing.patterns import resolve_patterns, resolve_thresholds
from harness.study.parsing.scope import Scope
from harness.study.parsing.specs import MixThresholdsSpec, StudySpec
from harness.study.source import StudySource


def resolve_study(source: StudySource) -> Study:
    scope = Scope(source)
    study = scope.attempt(_study, scope)
    if study is None or scope.found:
        raise scope.error()
    for name in source.overrides:
        if name not in scope.variables:
            raise BadInput(f"{source.file} has no `{name}` to vary. {advice(name, scope.variables)}")
    return study


def _study(scope: Scope) -> Study:
    spec = StudySpec.parse(
        parse(scope.source.text, scope),
        scope,
        spare=("question", "layouts", "thresholds", "deployment", "goal"),
    )
    if spec.locale is not None:
        scope.locale = scope.attempt(providers.locale, spec.locale) or scope.locale
    thresholds = scope.attempt(resolve_thresholds, scope, spec.thresholds, MixThresholdsSpec)
    resolve_entities(scope, spec.entities)
    patterns = resolve_patterns(scope, spec.patterns)
    layouts = resolve_layouts(scope, spec.layouts or Pairs(spec.line), patterns)
    question = " ".join((spec.question or "").split())
    clocks = resolve_clocks(scope, patterns.values(), layouts.values())
    return Study(
        name=scope.source.name,
        question=question,
        entities=scope.entities,
        patterns=patterns,
        layouts=layouts,
        clocks=clocks,
        undecided_dates=undecided_dates(scope, patterns.values()),
        deployment=StatedDeployment(scope.source.file, spec.deployment) if spec.deployment else None,
        goal=spec.goal,
        thresholds=thresholds or {},
    )
