"""A shape is a record with some of its relatives: what a read returns, or what a row stores."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from harness.study.entities import Entity, Link, Path
from harness.study.fields import Value

# Column and nest names mapped to values: a nest holds a list of rows, or else one row or None.
Row = dict[str, Value]


@dataclass(frozen=True)
class Given:
    """A value that the caller holds, under this name in `Operation.given`."""

    name: str


@dataclass(frozen=True)
class Constant:
    value: Value


@dataclass(frozen=True)
class Own:
    """A value of the record that a write is about, as it was before the write: `$start_date`."""

    path: Path


@dataclass(frozen=True)
class Condition:
    path: Path
    operator: Literal["=", ">=", "<"]
    value: Given | Constant | Own


@dataclass(frozen=True)
class Sort:
    path: Path
    descending: bool = False


@dataclass(frozen=True)
class Selection:
    """Which records, in what order, and how many. A limit always comes with an order."""

    conditions: tuple[Condition, ...] = ()
    order: tuple[Sort, ...] = ()
    limit: int | None = None

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(dict.fromkeys([*(c.path for c in self.conditions), *(s.path for s in self.order)]))


@dataclass(frozen=True, eq=False)
class Nest:
    name: str
    link: Link
    shape: Shape
    selection: Selection = Selection()  # a stored nest has no conditions, and an order only if it has a limit


@dataclass(frozen=True, eq=False)
class Shape:
    """In a layout, a shape always has columns for the identity of its record, for its selection, and for the
    identity of every ancestor that it copies from. A nest reached by a way back leaves out the attributes
    that point at its container.
    """

    entity: Entity
    columns: dict[str, Path]
    nests: dict[str, Nest] = field(default_factory=dict)

    def column(self, path: Path) -> str | None:
        return next((name for name, stored in self.columns.items() if stored == path), None)

    def places(self, above: tuple[Nest, ...] = ()) -> Iterator[tuple[tuple[Nest, ...], Shape]]:
        """This shape and each one nested in it, with the nests that lead there."""
        yield above, self
        for nest in self.nests.values():
            yield from nest.shape.places((*above, nest))
