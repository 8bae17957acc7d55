"""All that can be worked out, and refused, before a target is touched."""

from dataclasses import dataclass
from pathlib import Path

from harness.backends import kind_of, rules_for
from harness.cli.targets import check_name
from harness.errors import BadInput
from harness.plan import handwritten
from harness.plan.planner import plan_layout
from harness.plan.rules import Inexpressible
from harness.plan.steps import LayoutPlan
from harness.study import StudySource, load_study
from harness.study.model import Study
from harness.study.parsing.faults import advice
from harness.target import Kind


@dataclass(frozen=True)
class Planned:
    source: StudySource
    study: Study
    kind: Kind
    plans: dict[str, LayoutPlan]
    skipped: dict[str, str]  # layouts that the database cannot express, and why


def plan(source: StudySource, target: str, layouts: str | None, python: Path | None = None) -> Planned:
    check_name(target)
    study, kind = load_study(source), kind_of(target)
    by_hand = handwritten.load(python, study) if python else {}
    plans, skipped, faults = {}, {}, []
    for name in _chosen(study, source, layouts):
        try:
            plans[name] = plan_layout(study, study.layouts[name], rules_for(kind), by_hand.get(name, {}))
        except Inexpressible as reason:
            skipped[name] = str(reason)
        except BadInput as fault:
            faults.append(str(fault))
    if not plans and not faults:
        faults = [
            f"{study.layouts[name].place}: {why}. Choose another --target." for name, why in skipped.items()
        ]
    if faults:
        raise BadInput("\n".join(faults))
    return Planned(source, study, kind, plans, skipped)


def _chosen(study: Study, source: StudySource, layouts: str | None) -> list[str]:
    if not study.layouts:
        raise BadInput(f"{source.file}: there are no layouts. `nosql-harness suggest` proposes some.")
    names = list(dict.fromkeys(filter(None, map(str.strip, (layouts or "").split(",")))))
    for name in names:
        if name not in study.layouts:
            raise BadInput(f"--layouts: {source.file} has no layout `{name}`. {advice(name, study.layouts)}")
    return names or list(study.layouts)
