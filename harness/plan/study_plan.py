"""Plans a study's layouts for one target. It is the only way in which a command or a process gets its plans.

The plans depend on nothing but the study's text, the rules and the hand-written module. So each process of a
run, which is given just those, has the plans that the user is shown.

>>> from harness.study import find_study
>>> plan = plan_study(find_study("hotels"), cosmos.rules(), ["denormalized", "views"])
>>> list(plan.layouts), list(plan.skipped)
(['denormalized'], ['views'])
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.errors import BadInput
from harness.plan import handwritten
from harness.plan.handwritten import Handwritten
from harness.plan.planner import plan_layout
from harness.plan.rules import Inexpressible, Rules
from harness.plan.steps import LayoutPlan
from harness.study import Study, StudySource, load_study
from harness.study.parsing.faults import advice


@dataclass(frozen=True, eq=False)
class StudyPlan:
    source: StudySource
    study: Study
    rules: Rules
    layouts: dict[str, LayoutPlan]
    skipped: dict[str, str]  # the layouts that the target cannot store, and why
    handwritten: dict[str, dict[str, Handwritten]]  # by layout, then by pattern


def plan_study(
    source: StudySource, rules: Rules, layouts: Sequence[str] | None = None, python: Path | str | None = None
) -> StudyPlan:
    """Plans the named layouts, or else all. Raises BadInput with every fault, or if no layout is left."""
    study = load_study(source)
    by_hand = handwritten.load(python, study) if python else {}
    plans, skipped, faults = {}, {}, []
    for name in _chosen(study, source, layouts):
        try:
            plans[name] = plan_layout(study, study.layouts[name], rules, by_hand.get(name, {}))
        except Inexpressible as reason:
            skipped[name] = str(reason)
        except BadInput as fault:
            faults.append(str(fault))
    if not plans and not faults:
        for name, why in skipped.items():
            faults.append(f"{study.layouts[name].place}: {why}. Choose another --target.")
    if faults:
        raise BadInput("\n".join(dict.fromkeys(faults)))
    return StudyPlan(source, study, rules, plans, skipped, by_hand)


def _chosen(study: Study, source: StudySource, names: Sequence[str] | None) -> list[str]:
    if not study.layouts:
        raise BadInput(f"{source.file}: there are no layouts. `nosql-harness suggest` proposes some.")
    for name in names or ():
        if name not in study.layouts:
            raise BadInput(f"--layouts: {source.file} has no layout `{name}`. {advice(name, study.layouts)}")
    return list(dict.fromkeys(names or study.layouts))
