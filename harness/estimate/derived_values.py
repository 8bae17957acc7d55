"""Works out values from the draws behind them, or bounds on values from bounds on those draws.

>>> reservation = hotels.entities["reservation"]
>>> start, end = (Path(reservation, (), name) for name in ("start_date", "end_date"))
>>> value_of(end, {start: np.array([10, 20]), end: np.array([7, 1])}).tolist()  # The second draw is the gap.
[17, 21]
"""

from collections.abc import Callable, Mapping

import numpy as np

from harness.estimate.distribution import Floats
from harness.estimate.relations import in_full, onward, original, sources_of
from harness.study.entities import Path
from harness.study.fields import After, Formula, Snapshot
from harness.study.formulas import Arithmetic, Expression
from harness.study.shapes import Constant

Operation = Callable[[str, Floats, Floats], Floats]
_OPERATORS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": lambda left, right: left / np.where(right == 0, np.inf, right),
}


def _on_values(operator: str, left: Floats, right: Floats) -> Floats:
    return _OPERATORS[operator](left, right)


def _on_bounds(operator: str, left: Floats, right: Floats) -> Floats:
    if operator == "+" or not (left.ndim or right.ndim):
        return _on_values(operator, left, right)
    left, right = np.broadcast_arrays(left, right)
    corners = _OPERATORS[operator](left[[0, 0, 1, 1]], right[[0, 1, 0, 1]])
    bounds = np.stack([corners.min(axis=0), corners.max(axis=0)])
    if operator == "/":
        bounds[:, (right[0] <= 0) & (right[1] >= 0) & (right[0] < right[1])] = np.nan
    return bounds


def value_of(path: Path, draws: Mapping[Path, Floats], operation: Operation = _on_values) -> Floats:
    def result(expression: Expression) -> Floats:
        if isinstance(expression, Arithmetic):
            return operation(expression.operator, result(expression.left), result(expression.right))
        if isinstance(expression, Constant):
            return np.array(float(expression.value))
        operand = expression if isinstance(expression, Path) else expression.path
        return value_of(onward(path, operand), draws, operation)

    match path.field.source:
        case After():
            return value_of(sources_of(path)[0], draws, operation) + draws[in_full(path)]
        case Snapshot():
            return value_of(original(path), draws, operation)
        case Formula(expression=expression):
            return result(expression)
    return draws[in_full(path)]


def bounds_of(path: Path, draws: Mapping[Path, Floats]) -> Floats:
    """The first axis has the least and the greatest value. Both are NaN where a divisor may be near 0."""
    return value_of(path, draws, _on_bounds)
