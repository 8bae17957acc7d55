"""A suggested layout, with its forecast."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from harness.analysis.cost_gaps import LEAST_GAP
from harness.backends.base import SuggestionStyle
from harness.forecast.model import Breach, Forecast
from harness.plan.parts import entities_used
from harness.plan.steps import LayoutPlan
from harness.study.entities import Entity
from harness.suggest.choices import Choices, Lookup
from harness.suggest.drafting import Draft

_WORTHWHILE = 0.99  # a change that saves less than 1% is not worth what it adds


class StudyPart(NamedTuple):
    """What bears on one choice, and is all that must be planned to cost it."""

    patterns: frozenset[str]
    entities: frozenset[Entity]  # whose collections are planned


@dataclass(frozen=True, eq=False)
class Candidate:
    choices: Choices
    drafts: list[Draft]
    forecast: Forecast
    scans: list[str]  # the patterns that read every partition of some collection
    lookups: list[Lookup]  # that might spare them that
    plan: LayoutPlan
    part: StudyPart | None  # of the study, if only that was planned
    style: SuggestionStyle
    same_as: str | None = None  # a layout that the study has already

    def part_around(self, patterns: Iterable[str], entities: Iterable[Entity]) -> StudyPart:
        """With all else that these patterns use."""
        names = frozenset(patterns)
        used = (entities_used(self.plan.plans[name], self.plan) for name in names)
        return StudyPart(names, frozenset(entities).union(*used))

    @property
    def breaches(self) -> list[Breach]:
        """On the service that the bill is for, or on servers of one's own."""
        return [each for each in self.forecast.breaches if each.applies_to(self.forecast.money.service)]

    @property
    def broken(self) -> list[Breach]:
        return [breach for breach in self.breaches if breach.disqualifies]

    @property
    def faults(self) -> tuple[bool, bool]:
        must_scan = bool(self.scans) and not self.style.affords_scans
        return bool(self.broken), self.forecast.money.monthly is None or must_scan

    @property
    def rank(self) -> tuple[tuple[bool, bool], float, float]:
        monthly, charge = self.forecast.money.monthly, self.forecast.charge_per_s
        return self.faults, math.inf if monthly is None else round(monthly, 2), charge or math.inf

    def costs_as_little_as(self, other: "Candidate") -> bool:
        """To within a gap that no verdict would call."""
        return all(
            ours <= theirs * (1 + LEAST_GAP)
            for ours, theirs in zip(self.rank[1:], other.rank[1:], strict=True)
        )

    def improves_on(self, other: "Candidate") -> bool:
        (faults, monthly, charge), (their_faults, their_monthly, their_charge) = self.rank, other.rank
        saves = monthly < their_monthly * _WORTHWHILE or charge < their_charge * _WORTHWHILE
        simpler = len(self.drafts) < len(other.drafts)
        return self.rank < other.rank and (faults < their_faults or saves or simpler)
