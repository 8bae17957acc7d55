"""Values that are worked out from others: arithmetic, a member of a struct, or each member of a set."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass

from harness.study.entities import Path
from harness.study.fields import Formula, Member, Value
from harness.study.shapes import Constant, Own

PLACES = 6  # results are rounded to this, so that binary fractions leave no dust


@dataclass(frozen=True)
class Arithmetic:
    operator: str
    left: Expression
    right: Expression


Expression = Arithmetic | Path | Own | Constant

_OPERATORS: dict[str, Callable[[Value, Value], Value]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda left, right: left / right if right else 0.0,
}


def evaluate(expression: Expression, value_of: Callable[[Path], Value]) -> Value:
    """Where a formula has both paths and `$` paths, they are of the same record."""
    if isinstance(expression, Constant):
        return expression.value
    if not isinstance(expression, Arithmetic):
        return value_of(expression.path if isinstance(expression, Own) else expression)
    left, right = evaluate(expression.left, value_of), evaluate(expression.right, value_of)
    return round(_OPERATORS[expression.operator](left, right), PLACES)


def operands(expression: Expression | None) -> list[Path | Own]:
    if isinstance(expression, Arithmetic):
        return list(dict.fromkeys([*operands(expression.left), *operands(expression.right)]))
    return [expression] if isinstance(expression, Path | Own) else []


def paths_in(expression: Expression | None) -> list[Path]:
    return [each.path if isinstance(each, Own) else each for each in operands(expression)]


def inputs(source: Formula | Member) -> list[Path]:
    """The paths that a computed field is worked out from."""
    return [source.whole] if isinstance(source, Member) else paths_in(source.expression)


def stored_behind(path: Path) -> list[Path]:
    """The path itself or, if it is computed, the paths that it comes from."""
    if not path.computation:
        return [path]
    behind = (
        Path.of(path.entity, path.refs + each.refs, each.attribute) for each in inputs(path.computation)
    )
    return [each for one in behind for each in stored_behind(one)]


def compute(source: Formula | Member, value_of: Callable[[Path], Value]) -> Value:
    """For each member of a set or a list, that is all of them."""
    if isinstance(source, Formula):
        return evaluate(source.expression, value_of)
    value = value_of(source.whole)
    for name in source.names:
        value = None if value is None else value.get(name)
    return value if source.names else list(dict.fromkeys(value or ()))
