"""Compares what was found with what was expected, allowing every answer that is right."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.study.equality import comparable
from harness.study.fields import Value
from harness.study.shapes import Row, Shape


@dataclass(frozen=True)
class Candidates:
    """All the right lists: `count` rows, taken from one group of ties after another, in any order in each.

    Each nest of these rows is `Candidates` in its turn.
    """

    ties: list[list[Row]]
    count: int
    skipped: int = 0  # of the first group, by the pages before

    def after(self, skip: int) -> Candidates:
        ties, count = list(self.ties), max(self.count - skip, 0)
        while ties and len(ties[0]) <= skip:
            skip -= len(ties.pop(0))
        return Candidates(ties, count, skip)


class Difference(NamedTuple):
    expected: Value
    found: Value


def as_list(nested: Value) -> list[Row]:
    """A nest's rows, whether it holds a list, one row or None. A row of absent values is still a row."""
    return nested if isinstance(nested, list) else [] if nested is None else [nested]


def difference(shape: Shape, expected: Candidates, found: list[Row]) -> Difference | None:
    """None if the rows are right, or else the smallest part that shows the fault."""
    if len(found) != expected.count:
        return Difference(f"{expected.count} of {shape.entity}", f"{len(found)} of {shape.entity}")
    start = -expected.skipped
    for ties in expected.ties:
        fault = _among(shape, ties, found[max(start, 0) : start + len(ties)])
        if fault:
            return fault
        start += len(ties)
    return None


def totals_difference(groups: Sequence[str], expected: list[Row], found: list[Row]) -> Difference | None:
    """Rows may come in any order, and a sum may differ by the order in which it was added up."""
    if len(found) != len(expected):
        return Difference(f"{len(expected)} groups", f"{len(found)} groups")
    by_group = {tuple(row.get(name) for name in groups): row for row in found}
    for row in expected:
        other = by_group.get(tuple(row[name] for name in groups), {})
        if not all(_is_close(value, other.get(name)) for name, value in row.items()):
            return Difference(row, other or "no row")
    return None


def _is_close(expected: Value, found: Value) -> bool:
    are_numbers = isinstance(expected, int | float) and isinstance(found, int | float)
    if are_numbers and float in (type(expected), type(found)):
        return math.isclose(expected, found, rel_tol=1e-6, abs_tol=1e-4)
    return bool(expected == found)


def row_difference(shape: Shape, expected: Row, found: Row) -> Difference | None:
    wrong = _wrong_columns(shape, expected, found)
    if wrong:
        return Difference({name: expected[name] for name in wrong}, {name: found.get(name) for name in wrong})
    for name, nest in shape.nests.items():
        if isinstance(found.get(name), dict if nest.link.many else list) and found[name]:
            return Difference({name: "a list" if nest.link.many else "one record"}, {name: found[name]})
        fault = difference(nest.shape, expected[name], as_list(found.get(name)))
        if fault:
            return Difference({name: fault.expected}, {name: fault.found})
    return None


def _wrong_columns(shape: Shape, expected: Row, found: Row) -> list[str]:
    return [
        name
        for name, path in shape.columns.items()
        if expected[name] != found.get(name)
        and comparable(expected[name], path.field.type) != comparable(found.get(name), path.field.type)
    ]


def _among(shape: Shape, expected: list[Row], found: list[Row]) -> Difference | None:
    """Whether each row found is one of those expected, and no two are the same one."""
    if len(expected) == len(found) == 1:
        return row_difference(shape, expected[0], found[0])
    types = {name: path.field.type for name, path in shape.columns.items()}

    def columns(row: Row) -> Hashable:
        return tuple([comparable(row.get(name), type) for name, type in types.items()])

    alike: dict[Hashable, list[int]] = defaultdict(list)
    for place, row in enumerate(expected):
        alike[columns(row)].append(place)
    partners: dict[int, Row] = {}

    def pair(row: Row, tried: set[int]) -> bool:
        """Rows that differ only in their nests may fit several, so an earlier row may have to give way."""
        places = alike[columns(row)]
        if not shape.nests and places:
            partners[places.pop()] = row
            return True
        for place in sorted(places, key=partners.__contains__):
            if place not in tried and not row_difference(shape, expected[place], row):
                tried.add(place)
                if place not in partners or pair(partners[place], tried):
                    partners[place] = row
                    return True
        return False

    for row in found:
        if not pair(row, set()):
            left = (other for place, other in enumerate(expected) if place not in partners)
            nearest = min(left, key=lambda other: len(_wrong_columns(shape, other, row)))
            return row_difference(shape, nearest, row)
    return None
