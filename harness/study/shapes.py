"""A shape is a record with some of its relatives: what a read returns, or what a row stores."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from harness.study.entities import Entity, Fanout, Link, Path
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


Comparison = Literal["=", "!=", ">", ">=", "<", "<=", "any", "prefix", "contains"]

_TESTS: dict[str, Callable[[Value, Value], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "any": lambda value, wanted: value in wanted,
    "prefix": str.startswith,
    "contains": operator.contains,
}


def passes(value: Value, comparison: str, wanted: Value) -> bool:
    """An absent value passes no test."""
    return value is not None and wanted is not None and _TESTS[comparison](value, wanted)


@dataclass(frozen=True)
class Condition:
    """If its path has several values, one must pass. Those through a way back must hold for one child."""

    path: Path
    operator: Comparison  # `any` takes a tuple of values
    value: Given | Constant | Own


@dataclass(frozen=True)
class Sort:
    path: Path
    descending: bool = False


@dataclass(frozen=True)
class Selection:
    """Which records, in what order, and how many. With no order, any records may fill the limit."""

    conditions: tuple[Condition, ...] = ()
    order: tuple[Sort, ...] = ()
    limit: int | None = None
    skip: int = 0  # the first of those within the limit, which were on earlier pages
    # Where the order's first path can tie, only the records after these values of its first few paths are
    # selected. `conditions` has the same bound for the first path alone, with its ties.
    cursor: tuple[Given, ...] = ()

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(dict.fromkeys([*(c.path for c in self.conditions), *(s.path for s in self.order)]))


@dataclass(frozen=True, eq=False)
class Nest:
    name: str
    link: Link
    shape: Shape
    selection: Selection = Selection()  # a stored nest has no conditions, and an order only if it has a limit
    each: Fanout | None = None  # in a create: how many are made, if not as many as the entity says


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
        """The first that holds it."""
        return self._names.get(path)

    @cached_property
    def _names(self) -> dict[Path, str]:
        return {path: name for name, path in reversed(self.columns.items())}

    def places(self, above: tuple[Nest, ...] = ()) -> Iterator[tuple[tuple[Nest, ...], Shape]]:
        """This shape and each one nested in it, with the nests that lead there."""
        yield above, self
        for nest in self.nests.values():
            yield from nest.shape.places((*above, nest))
