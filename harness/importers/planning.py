"""Holds the draft to the study's own reader and planner, so that what is printed runs as it is."""

import re
from dataclasses import replace

from harness.backends.registry import backends
from harness.errors import BadInput
from harness.importers.catalog import Omissions
from harness.importers.outline import Noted, Spec, render
from harness.plan.planner import plan_layout
from harness.plan.rules import Inexpressible, Rules
from harness.study import Study, StudySource, load_study
from harness.study.layouts import Layout
from harness.study.patterns import Pattern

_FILE = "study"
_FAULT = re.compile(rf"^{_FILE}:(\d+): (.*)", re.MULTILINE)


def source_of(document: Spec) -> StudySource:
    return StudySource("imported", _FILE, render(document).text)


def loaded(document: Spec, omissions: Omissions) -> Study:
    """Takes out the patterns and the options that the reader refuses. Raises BadInput for any other fault."""
    while True:
        text, owners = render(document)
        try:
            return load_study(StudySource("imported", _FILE, text))
        except BadInput as error:
            faults = [(owners[int(line) - 1], line, fault) for line, fault in _FAULT.findall(str(error))]
            if not any(owner for owner, _, _ in faults):
                lines = text.splitlines()
                shown = [f"{lines[int(line) - 1].strip()}\n  {fault}" for _, line, fault in faults]
                raise BadInput(
                    "\n".join(
                        ["The source gives a study that cannot be loaded:", *shown] if shown else [str(error)]
                    )
                ) from None
            for owner, _, fault in faults:
                if owner and owner[1] in owner[0]:
                    leave_out(*owner, fault.partition(". ")[0], omissions)


def leave_out(mapping: Spec, key: str, reason: str, omissions: Omissions) -> None:
    place, what = mapping.pop(key).origin
    if place:
        omissions.add(place, f"{what} is left out: {reason.rstrip('.')}.", merges=False)


def scans_needed(study: Study, layout: Layout, rules: Rules) -> dict[str, set[str] | None]:
    """For each pattern that has no plan as the layout stands: the collections to scan, or None if none help."""

    def planned(layout: Layout, patterns: list[Pattern]) -> set[str] | None:
        try:
            plan = plan_layout(replace(study, patterns={each.name: each for each in patterns}), layout, rules)
        except BadInput:
            return None
        leads = (query.lead for each in plan.plans.values() for query in each.queries)
        return {lead.collection.name for lead in leads if lead.access == "scan"}

    try:
        plan_layout(study, layout, rules)
    except Inexpressible:
        return {}
    except BadInput as error:
        failing = [each for name, each in study.patterns.items() if f"pattern `{name}` " in str(error)]
        scanning = replace(
            layout, collections={n: replace(c, scan=True) for n, c in layout.collections.items()}
        )
        return {each.name: planned(scanning, [each]) for each in failing}
    return {}


def make_plannable(
    document: Spec, study: Study, name: str, omissions: Omissions, *, guesses_scan: bool = True
) -> bool:
    """Lets a layout scan where it must, on any database. Returns whether every pattern then has a plan.

    In the first layout, a pattern that has none goes. Without `guesses_scan`, so does a guess that needs a scan.
    """
    patterns, collections = document["patterns"].value, document["layouts"].value[name].value
    is_first, is_whole = name == next(iter(study.layouts)), True
    for backend in backends().values():
        rules = backend.rules()
        for pattern, scanned in scans_needed(study, study.layouts[name], rules).items():
            if pattern not in patterns:
                continue
            if scanned is None or not (guesses_scan or patterns[pattern].origin.place):
                is_whole = False
                if is_first:
                    leave_out(
                        patterns,
                        pattern,
                        f"the layout as it is has no plan for it on {rules.name}",
                        omissions,
                    )
                continue
            for each in scanned & collections.keys():
                collections[each].value["scan"] = Noted(True, beside=f"for {pattern}, on {rules.name}")
                collections[each].block = True
    return is_whole
