"""Patterns: what the application does, with no word of any layout."""

from dataclasses import dataclass, field
from typing import Literal

from harness.study.buckets import Bucket
from harness.study.consistency import Consistency as Consistency
from harness.study.entities import Entity, Link, Path, Skew
from harness.study.fields import Value
from harness.study.formulas import Expression
from harness.study.shapes import Condition, Given, Selection, Shape
from harness.study.totals import Totals


@dataclass(frozen=True)
class Assignment:
    attribute: str  # never part of an identity or a unique set of several, an aggregate or a snapshot
    kind: Literal["fresh", "constant", "add", "formula"]
    value: Value = None  # the constant, or the amount to add
    formula: Expression | None = None  # or else what gives the value or the amount, from the state before


@dataclass(frozen=True)
class Relink:
    """The pattern's record gets another parent, whose key is given, or none."""

    ref: Link
    clears: bool = False

    def given(self, attribute: str) -> Given:
        """For an attribute of the parent's identity."""
        return Given(f"new {self.ref.name}.{attribute}")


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
    relinks: tuple[Relink, ...] = ()  # only of the pattern's own record

    @property
    def held(self) -> bool:
        """Whether the caller knows the keys of the records along the walk."""
        walk_is_fixed = all(link.back and link.fixed for link in self.links)
        return self.kind == "update" and walk_is_fixed and not self.conditions


@dataclass(frozen=True)
class Span:
    """A range that the caller gives. Its width is in the units of `Sequence.step`.

    It starts at the value of a picked record, or ends `now`. A one-sided range has all that lies `before` or
    `after` that record's value, or all that is older than its width.
    """

    path: Path
    low: float
    high: float
    now: bool = False
    side: Literal["before", "after"] | None = None
    align: Bucket | None = None  # its ends lie on these boundaries
    whole: bool = False  # it is just one of those buckets, whose widths may differ
    ties: tuple[Path, ...] = ()  # of a cursor: the further paths of the order, which decide among equals

    @property
    def conditions(self) -> tuple[Condition, ...]:
        if self.ties:
            return (Condition(self.path, "<=" if self.side == "before" else ">=", self.cursor[self.path]),)
        start = Condition(self.path, ">" if self.side else ">=", Given(f"{self.path} from"))
        end = Condition(self.path, "<", Given(f"{self.path} to"))
        return (end,) if self.side == "before" else (start,) if self.side else (start, end)

    @property
    def cursor(self) -> dict[Path, Given]:
        return {path: Given(f"{path} of the cursor") for path in (self.path, *self.ties) if self.ties}


@dataclass(frozen=True)
class Search:
    """A test by something that the caller takes from picked records: part of a text, or `count` values."""

    path: Path
    operator: Literal["any", "prefix", "contains"]
    count: int = 1

    @property
    def given(self) -> Given:
        return Given(f"{self.path} {self.operator}")


@dataclass(frozen=True)
class Guard:
    """A write is made only if its record passes the conditions. With none, only if it has not changed."""

    conditions: tuple[Condition, ...] = ()  # on its own fields, with constants
    absent: tuple[str, ...] = ()  # for a create: a unique set whose values no record may have
    repeated: tuple[str, ...] = ()  # the further attributes that a refused create shares with that record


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
    searches: tuple[Search, ...] = ()
    totals: Totals | None = None  # what a read returns in place of its shape
    guard: Guard | None = None
    misses: float = 0  # the share of reads whose key no record has, or of writes that fail their guard
    upsert: str | None = None  # an upsert of this name is a create and an update, and cannot tell which
    pick: Skew = "uniform"
    consistency: Consistency = "session"
    thresholds: dict[str, float] = field(default_factory=dict)  # p99_ms, charge, error_rate
    place: str = ""  # "shop.yaml:42", for messages

    @property
    def tested(self) -> set[str]:
        """The fields of its own record that its `if` tests."""
        return {each.path.attribute for each in self.guard.conditions} if self.guard else set()

    @property
    def assigned(self) -> set[str]:
        """Those that it sets, or adds to."""
        return {each.attribute for change in self.changes if not change.links for each in change.assignments}
