"""A study, checked and resolved."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from harness.study.clocks import Clock
from harness.study.entities import Entity
from harness.study.fields import Field
from harness.study.layouts import Layout
from harness.study.parsing.document import Pairs
from harness.study.patterns import Pattern

Goal = Literal["cost", "latency"]


class StatedDeployment(NamedTuple):
    """It is kept as it is written, since its keys depend on the backends that are installed."""

    file: str  # for messages
    keys: Pairs


@dataclass(frozen=True, eq=False)
class Study:
    name: str  # the file's name, without its ending
    question: str
    entities: dict[str, Entity]  # parents before their children
    patterns: dict[str, Pattern]
    layouts: dict[str, Layout]
    clocks: dict[Field, Clock]
    deployment: StatedDeployment | None
    goal: Goal
    thresholds: dict[str, float] = field(default_factory=dict)  # p99_ms, charge, error_rate, monthly_cost
    undecided_dates: tuple[Field, ...] = ()  # could be creation times, but do not give `created`
