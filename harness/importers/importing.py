"""The whole import: sources to a catalog, the catalog to a study, and that study checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.backends.base import Backend
from harness.backends.registry import backend_named
from harness.errors import BadInput
from harness.forecast.prices import Prices
from harness.importers import planning
from harness.importers.catalog import Catalog, Omissions
from harness.importers.files import SourceFile
from harness.importers.modelling.entities import Entities, entities_of
from harness.importers.modelling.entity_specs import entity_specs
from harness.importers.modelling.guesses import ImportedPattern, counter_pattern, guessed_patterns
from harness.importers.modelling.layout import current_layout
from harness.importers.modelling.sizes import sizes_of
from harness.importers.naming import new_name
from harness.importers.outline import Noted, Spec, one_or_all, render
from harness.importers.queries.logs import logged_queries
from harness.importers.queries.patterns import parsed_queries, patterns_of
from harness.importers.sources import label_of, located, read_catalog
from harness.study import Study
from harness.suggest import search
from harness.wording import listed

_CURRENT = "current"
_SUGGESTED = 2  # layouts, since a comparison takes as long as it has them
_MOST_TO_SUGGEST_FOR = 40, 60  # entities and patterns; the search takes seconds at that
_TODAY = {
    "sql": "The schema as it is: a collection for each table, with its indexes and one on each foreign key.",
    "cassandra": "The tables as they are.",
    "cosmos": "The containers as they are.",
}


@dataclass(frozen=True)
class ImportRequest:
    sources: Sequence[str]
    queries: str | None
    dialect: str | None
    period_s: float | None  # that a log covers
    backend: Backend | None  # to suggest layouts for
    prices: Prices


def study_text(request: ImportRequest, omissions: Omissions) -> str:
    with located(request.sources) as sources, located([request.queries] if request.queries else []) as logs:
        catalog = read_catalog(sources, request.dialect, omissions)
        logged = [
            each
            for log in logs
            if isinstance(log, SourceFile)
            for each in logged_queries(log, catalog.dialect, omissions)
        ]
    queries = parsed_queries(logged, catalog)
    entities = entities_of(catalog)
    sizes = sizes_of(entities, omissions)
    layout = current_layout(catalog, entities)
    if request.queries:
        patterns = patterns_of(queries, catalog, entities, sizes, request.period_s)
        _refuse_if_none(patterns, request, omissions)
        patterns += _counters(entities, patterns)
        has_counts = any(each.calls for each in logged)
        about = [f"From {Path(request.queries).name}."]
        if has_counts and not request.period_s:
            about.append(
                "guess: the rates are in proportion to the calls, with 1,000 a second in all. Give --period for the real ones."
            )
    else:
        patterns = list(guessed_patterns(catalog, entities, sizes))
        about = [
            "These are guessed from the keys. Put the real ones in their place, or import again with --queries."
        ]

    names = [label_of(each) for each in sources]
    origin = listed(names if len(names) <= 4 else [*names[:3], f"{len(names) - 3} more"])
    document: Spec = {
        "question": Noted(f"Is the design in {origin} the best one for its traffic?", _preface(origin))
    }
    if catalog.deployment:
        document["deployment"] = Noted(catalog.deployment, spaced=True)
    document["entities"] = Noted(entity_specs(sizes), block=True, spaced=True)
    document["patterns"] = Noted(_pattern_specs(patterns), about, block=True, spaced=True)
    document["layouts"] = Noted(
        {_CURRENT: Noted(layout, [_TODAY[catalog.family]], block=True)}, block=True, spaced=True
    )

    study = planning.loaded(document, omissions)
    # An application on Cassandra does not scan, so a guess that would have to is a wrong one.
    if not planning.make_plannable(
        document, study, _CURRENT, omissions, guesses_scan=catalog.family != "cassandra"
    ):
        _refuse_if_none(document["patterns"].value, request, omissions)
        study = planning.loaded(document, omissions)
    _suggest(document, study, catalog, request, omissions)
    return render(document).text


def _preface(origin: str) -> list[str]:
    return [
        f"Imported from {origin}. It runs as it is: nosql-harness compare FILE",
        "Whatever is marked `guess` was not in the source, and the verdict rests on it: check the sizes and the "
        "rates first. The other figures are declared or measured. `production` is the real size, and `count` a run's.",
    ]


def _refuse_if_none(patterns: object, request: ImportRequest, omissions: Omissions) -> None:
    if not patterns:
        fault = (
            f"{request.queries}: no statement in it can become a pattern. Mend it, or leave out --queries."
        )
        raise BadInput("\n".join([*omissions.lines()[-20:], fault]))


def _counters(entities: Entities, patterns: list[ImportedPattern]) -> list[ImportedPattern]:
    """For the counters that no query adds to, which would otherwise become plain columns."""
    guesses = filter(None, map(counter_pattern, entities.values()))
    missing = []
    for guess in guesses:
        own = [str(each.spec["set"]) for each in patterns if each.spec.get("update") == guess.spec["update"]]
        guess.spec["set"] = {
            name: add
            for name, add in guess.spec["set"].items()
            if not any(repr(name) in each for each in own)
        }
        missing += [guess] if guess.spec["set"] else []
    return missing


def _pattern_specs(patterns: list[ImportedPattern]) -> Spec:
    specs: Spec = {}
    for each in patterns:
        place = Path(each.origin.place).name
        beside = "; ".join(filter(None, [place, f"guess: {', '.join(each.guesses)}" if each.guesses else ""]))
        rate = max(float(f"{each.rate:.3g}"), 1e-6)
        specs[new_name(each.name, specs)] = Noted(
            {"rate": rate} | each.spec, each.remarks, beside, block=True, origin=each.origin
        )
    return specs


def _tidy(spec: Spec) -> Spec:
    return {key: one_or_all(value) if isinstance(value, list) else value for key, value in spec.items()}


def _suggest(
    document: Spec, study: Study, catalog: Catalog, request: ImportRequest, omissions: Omissions
) -> None:
    backend = request.backend or backend_named("cassandra" if catalog.family == "cassandra" else "cosmos")
    layouts, command = document["layouts"], f"`nosql-harness suggest FILE --target {backend.name}`"
    if len(study.entities) > _MOST_TO_SUGGEST_FOR[0] or len(study.patterns) > _MOST_TO_SUGGEST_FOR[1]:
        layouts.above.append(f"For a study this large, proposing others takes a while: {command} does it.")
        return
    try:
        candidates = search.suggest(planning.source_of(document), study, backend, request.prices)
    except BadInput:
        layouts.above.append(f"No other layout could be proposed. {command} says why.")
        return
    for name, candidate in list(candidates.items())[:_SUGGESTED]:
        collections = {each.name: Noted(_tidy(each.spec), list(each.reasons)) for each in candidate.drafts}
        layouts.value[name] = Noted(collections, [f"Proposed by {command}."], block=True, spaced=True)
    proposed = planning.loaded(document, omissions)
    for name in list(proposed.layouts)[1:]:
        if not planning.make_plannable(document, proposed, name, omissions):
            del layouts.value[name]
