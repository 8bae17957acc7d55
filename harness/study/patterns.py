"""Patterns: what the application does, with no word of any layout."""

from dataclasses import dataclass, field
from typing import Literal

from harness.study.consistency import Consistency as Consistency
from harness.study.entities import Entity, Link, Path, Skew
from harness.study.fields import Value
from harness.study.shapes import Condition, Selection, Shape


@dataclass(frozen=True)
class Assignment:
    attribute: (
        str  # never part of an identity or of a unique set of several, never an aggregate or a snapshot
    )
    kind: Literal["fresh", "constant", "add"]
    value: Value = None  # the constant, or the amount to add


@dataclass(frozen=True, eq=False)
class Change:
    """An update or a delete of the records found by walking `links` from the pattern's record.

    Every change of an operation finds its records, and the values of its conditions, in the state before
    the operation: records that the operation creates are not among them. No two changes of one pattern
    assign the same attribute of the same entity, and none updates an entity that the pattern deletes.
    """

    kind: Literal["update", "delete"]
    links: tuple[Link, ...]
    entity: Entity
    conditions: tuple[Condition, ...] = ()  # on the records at the end of the walk
    assignments: tuple[Assignment, ...] = ()

    @property
    def held(self) -> bool:
        """Whether the caller knows the keys of the records along the walk."""
        walk_is_fixed = all(link.back and link.fixed for link in self.links)
        return self.kind == "update" and walk_is_fixed and not self.conditions


@dataclass(frozen=True)
class Span:
    """A range that starts at the value of a picked record. Its width is in the units of `Sequence.step`."""

    path: Path
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Pattern:
    name: str
    kind: Literal["read", "create", "update", "delete"]
    entity: Entity
    rate: float
    # The records it is about: empty for a create, exactly one for an update or a delete. Each path of `by`
    # is a condition on `Given(str(path))`, and a span is two: `Given(f"{path} from")`, `Given(f"{path} to")`.
    selection: Selection
    shape: Shape  # what a read returns; the records that a create makes, nested by ways back only
    by: tuple[Path, ...] = ()  # for a create: values of the new record's ancestors, and no conditions
    span: Span | None = None
    changes: tuple[Change, ...] = ()  # the pattern's own update or delete, then those of `then`
    pick: Skew = "uniform"
    consistency: Consistency = "session"
    thresholds: dict[str, float] = field(default_factory=dict)  # p99_ms, charge, error_rate
