"""A study, checked and resolved."""

from dataclasses import dataclass, field

from harness.study.entities import Entity
from harness.study.layouts import Layout
from harness.study.patterns import Pattern


@dataclass(frozen=True, eq=False)
class Study:
    name: str  # the file's name, without its ending
    question: str
    entities: dict[str, Entity]  # parents before their children
    patterns: dict[str, Pattern]
    layouts: dict[str, Layout]
    thresholds: dict[str, float] = field(default_factory=dict)  # p99_ms, charge, error_rate, monthly_cost
