"""A study that is being written. The harness's own reader and planner check it, so that it runs as it is."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from harness.backends.registry import backends
from harness.errors import BadInput
from harness.importers.catalog import Omissions
from harness.importers.outline import Noted, Spec, render
from harness.plan.planner import plan_layout
from harness.plan.rules import Inexpressible, Rules
from harness.study import Study, StudySource, load_study
from harness.study.layouts import Layout

_FILE = "study"
_FAULT = re.compile(rf"^{_FILE}:(\d+): (.*)", re.MULTILINE)


class MissingPlan(NamedTuple):
    """A pattern has no plan under a layout as that stands."""

    pattern: str
    database: str
    scans: set[str] | None  # the collections that would give it one if they could be scanned


class StudyDraft:
    def __init__(self, document: Spec, omissions: Omissions) -> None:
        self._document, self._omissions = document, omissions
        self.patterns: dict[str, Noted] = document["patterns"].value
        self.layouts: dict[str, Noted] = document["layouts"].value

    @property
    def source(self) -> StudySource:
        return StudySource("imported", _FILE, render(self._document).text)

    def remark_on_layouts(self, remark: str) -> None:
        self._document["layouts"].above.append(remark)

    def load(self) -> Study:
        """Takes out the patterns and the options that the reader refuses. Any other fault is BadInput."""
        while True:
            text, owners = render(self._document)
            try:
                return load_study(StudySource("imported", _FILE, text))
            except BadInput as error:
                faults = {int(line) - 1: fault for line, fault in _FAULT.findall(str(error))}
                refused = [(owner, fault) for line, fault in faults.items() if (owner := owners[line])]
                if not refused:
                    lines = text.splitlines()
                    shown = "\n".join(f"{lines[line].strip()}\n  {fault}" for line, fault in faults.items())
                    raise BadInput(f"The source gives no study that can run:\n{shown or error}") from None
            for (mapping, key), fault in refused:
                self.leave_out(mapping, key, fault.partition(". ")[0].rstrip("."))

    def leave_out(self, mapping: Spec, key: str, reason: str) -> None:
        origin = mapping.pop(key).origin if key in mapping else None
        if origin and origin.place:
            self._omissions.add(origin.place, f"{origin.what} is left out: {reason}.", merges=False)

    def allow_scans(self, layout: str, missing: MissingPlan) -> None:
        collections = self.layouts[layout].value
        for name in collections.keys() & (missing.scans or ()):
            collections[name].value["scan"] = Noted(
                True, beside=f"for {missing.pattern}, on {missing.database}"
            )
            collections[name].block = True


def missing_plans(study: Study, layout: Layout) -> Iterator[MissingPlan]:
    """On any database that can store the layout, since `compare` may be given any."""
    for backend in backends().values():
        rules = backend.rules()
        try:
            with suppress(Inexpressible):
                plan_layout(study, layout, rules)
        except BadInput as error:
            for name in (name for name in study.patterns if f"pattern `{name}` " in str(error)):
                yield MissingPlan(name, rules.name, _scans(study, name, layout, rules))


def _scans(study: Study, pattern: str, layout: Layout, rules: Rules) -> set[str] | None:
    collections = {name: replace(each, scan=True) for name, each in layout.collections.items()}
    try:
        plan = plan_layout(
            study, replace(layout, collections=collections), rules, study.patterns.keys() - {pattern}
        )
    except BadInput:
        return None
    leads = (query.lead for query in plan.plans[pattern].queries)
    return {lead.collection.name for lead in leads if lead.access == "scan"}
