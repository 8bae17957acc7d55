"""One layout as a file to deploy. No database is needed, and none is connected to."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from harness.analysis.design import Design
from harness.analysis.explanation import Explanation
from harness.analysis.result import Result
from harness.api.explaining import explain
from harness.api.options import Options, StudyName
from harness.api.saving import open_result
from harness.backends.base import Backend
from harness.backends.exporting import ChosenLayout
from harness.backends.registry import backend_for, backends
from harness.errors import BadInput
from harness.plan.planner import plan_layout
from harness.study import find_study, load_study
from harness.study.parsing.faults import listed
from harness.wording import brief, money

Judgement = Explanation | Result


@dataclass(frozen=True)
class Exported:
    layout: str
    text: str  # the file
    warnings: list[str]  # They are at its top too.


class ExportOptions(Options):
    format: Annotated[str | None, Field(description="the name of a format")] = None
    layout: Annotated[str | None, Field(description="the name of a layout")] = None
    force: Annotated[bool, Field(description="true or false")] = False
    # `explain` checks these.
    target: Annotated[str | None, Field(description="text")] = None
    prices: Any = None
    python: Any = None


def export(study: StudyName, **options: Any) -> Exported:
    """A layout's definitions and statements, as Bicep, Terraform or CQL.

    `study` may also be the folder of a result, whose verdict then holds in place of the model's. The options
    are those of the command: `format`, `layout`, `target`, `prices`, `python` and `force`. Raises BadInput.
    """
    from harness.exporting import document
    from harness.importers.appendix import appendix_lines

    given = ExportOptions.of(options)
    format = (given.format or "").lower()
    backend = _backend_of(format)
    judged = _saved(study, given, backend) if _is_result(study) else _explained(study, given, backend)
    name = _chosen(judged, given)
    design, loaded = judged.layouts[name].design, load_study(judged.study)
    traits = backend.expected_traits(
        judged.target.url if isinstance(judged, Result) else given.target or backend.name
    )
    by_hand = [pattern for pattern, each in design.patterns.items() if each.handwritten]
    plan = plan_layout(loaded, loaded.layouts[name], backend.rules(traits.limitations), by_hand)
    schema = backend.schema(plan)
    if schema.ddl() != design.ddl:
        raise BadInput(
            f"{study}: that run had another schema for `{name}`, as another version or an older server "
            "gives it. Run it again, or export from the study."
        )
    exporter = backend.exporter(ChosenLayout(plan, design.judged, design.prices, traits.billed_by), format)
    warnings, release = list(_warnings(judged, name)), version("nosql-harness")
    preface = document.paragraphs(
        f"From nosql-harness export {release}: the layout {name} of {Path(judged.study.file).name}.",
        judged.question,
        *(f"WARNING: {each}" for each in warnings),
        _standing(judged, design, traits.billed_by or ""),
        " ".join(exporter.requirements()),
    )
    text = document.document(
        exporter,
        preface,
        document.stored_data(plan, exporter),
        document.statements(plan, design, schema, exporter),
        appendix_lines(judged.study, name),
    )
    return Exported(name, text, warnings)


def _backend_of(format: str) -> Backend:
    known = {name: backend for backend in backends().values() for name in backend.export_formats}
    if format not in known:
        fault = f"--format: there is no format `{format}`" if format else "--format is missing"
        raise BadInput(f"{fault}. Use one of {listed(known)}.")
    return known[format]


def _require_database(backend: Backend, other: Backend, place: str) -> None:
    if other is not backend:
        fix = f"Use --format {' or '.join(other.export_formats)}" if other.export_formats else "It has none"
        raise BadInput(
            f"{place} is of {other.rules().name}, and that format of {backend.rules().name}. {fix}."
        )


def _is_result(study: StudyName) -> bool:
    place = Path(str(study)).expanduser()
    return place.name == "result.json" or any(
        (place / each).is_file() for each in ("result.json", "sweep.json")
    )


def _saved(folder: StudyName, given: ExportOptions, backend: Backend) -> Result:
    if given.target or given.prices or given.python:
        raise BadInput(f"{folder}: a result has its own --target, --prices and --python. Leave them out.")
    result = open_result(folder)
    _require_database(backend, backend_for(result.target.database), f"{folder}: the result")
    return result


def _explained(study: StudyName, given: ExportOptions, backend: Backend) -> Explanation:
    """All layouts are judged, since what disqualifies one can depend on its rivals."""
    target = given.target or backend.name
    _require_database(backend, backend_for(target), "--target")
    options = {"target": target, "prices": given.prices, "python": given.python}
    try:
        return explain(study, **options)
    except BadInput:
        if given.layout not in load_study(find_study(study)).layouts:
            raise
    return explain(study, layouts=[given.layout], **options)  # The fault may have been another layout's.


def _chosen(judged: Judgement, given: ExportOptions) -> str:
    verdict, file = judged.verdict, judged.study.file
    known = [*judged.layouts, *judged.skipped]
    name = given.layout or verdict.winner or (known[0] if len(known) == 1 else None)
    if name is None:
        choices = verdict.tied or known
        raise BadInput(
            f"{file}: no one layout wins. Choose a --layout among {listed(choices, len(choices))}."
        )
    if name not in known:
        raise BadInput(f"--layout: {file} has no layout `{name}`. Use one of {listed(known, len(known))}.")
    if name in judged.skipped:
        raise BadInput(f"--layout: in `{name}`, {judged.skipped[name]}. Choose another layout or --format.")
    if name in verdict.disqualified and not given.force:
        faults = [f"  - {each}" for each in verdict.disqualified[name]]
        fit = [each for each in judged.layouts if each not in verdict.disqualified]
        fix = f"Export {listed(verdict.ranking or fit).replace(', ', ' or ')}" if fit else "Mend the layout"
        fix += ", or add --force to export it all the same."
        raise BadInput("\n".join([f"{file}: the layout `{name}` is disqualified.", *faults, fix]))
    return name


def _warnings(judged: Judgement, name: str) -> Iterator[str]:
    verdict = judged.verdict
    faults = verdict.disqualified.get(name, [])
    yield from (f"{name} is disqualified. {each}" for each in faults)
    if verdict.winner not in (name, None) and not faults:
        bill = judged.layouts[verdict.winner].design.judged.money
        yield f"{verdict.headline}, at {money(bill.monthly, bill.currency)} a month, and this is {name}."
    for warning in judged.warnings:
        applies = name in warning.layouts or warning.kind == "guesses"
        if applies and not any(each in warning.message for each in faults):
            yield warning.message


def _standing(judged: Judgement, design: Design, product: str) -> str:
    how = "a run" if isinstance(judged, Result) else "the model alone"
    words = f"By {how}: {judged.verdict.headline}. " if len(judged.layouts) > 1 else ""
    bill = design.judged.money
    if not design.is_priced_on(product):
        return f"{words}The cost of {design.layout} on {product} is unknown."
    if bill.monthly is None:
        return f"{words}The cost of {design.layout} is unknown. {design.judged.unknown or ''}"
    rate = brief(sum(pattern.rate for pattern in design.patterns.values()))
    cost, assumed = money(bill.monthly, bill.currency), "; ".join(design.judged.assumptions)
    return (
        f"{words}{design.layout} is projected to cost {cost} a month for {rate} operations a second, at "
        f"prices of {bill.prices_as_of}. That assumes {assumed}."
    )
