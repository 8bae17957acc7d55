"""Finds the constants with which the formula comes closest to some measured charges."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from harness.backends.cosmos.request_units import ChargeFormula

_ROUNDS = 40
_STEP = 1e-6
_CLOSE = 0.005  # a relative error that the service's rounding can explain


class MeasuredCharge(NamedTuple):
    modelled: Callable[[ChargeFormula], float]
    charge: float


def fit(charges: Sequence[MeasuredCharge], start: dict[str, float]) -> dict[str, float]:
    """Varies the constants in `start`, keeping each at or above 0. One that no charge depends on stays.

    It minimises the sum of the relative errors, and not of their squares, so that one odd charge cannot
    move the constants that the others agree on.
    """
    names, values = list(start), np.array(list(start.values()), dtype=float)

    def errors(values: np.ndarray) -> np.ndarray:
        formula = ChargeFormula().model_copy(update=dict(zip(names, values.tolist(), strict=True)))
        return np.array([each.modelled(formula) / each.charge - 1 for each in charges])

    for _ in range(_ROUNDS):
        now = errors(values)
        slopes = np.column_stack(
            [(errors(values + step) - now) / _STEP for step in np.eye(len(names)) * _STEP]
        )
        weights = np.maximum(np.abs(now), _CLOSE) ** -0.5
        free = slopes.any(axis=0)
        change = np.zeros_like(values)
        while True:
            rest = -(now + slopes[:, ~free] @ change[~free])
            change[free] = np.linalg.lstsq(slopes[:, free] * weights[:, None], rest * weights, rcond=None)[0]
            negative = free & (values + change < 0)
            if not negative.any():
                break
            change[negative], free = -values[negative], free & ~negative
        values = values + change
        if np.abs(change).max() < _STEP:
            break
    return dict(zip(names, values.tolist(), strict=True))
