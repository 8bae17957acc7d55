"""The part of a parent's sequence that a test takes.

A record's depth is its distance in steps from the end at which all parents' sequences line up. That is the
present for a creation time, and otherwise the first value. Only long sequences reach far from there.

>>> within(np.array([1, 5, 9]), np.array([3]), np.array([7])).tolist()  # of three sequences
[[0, 2, 4]]
"""

import numpy as np

from harness.estimate.distribution import Distribution, Floats
from harness.estimate.matches import Match
from harness.estimate.values import FieldValues, widths
from harness.study.entities import Path
from harness.study.fields import Sequence, amount


def is_own_sequence(path: Path) -> bool:
    return Match(path).is_own and isinstance(path.field.source, Sequence)


def within(sizes: Floats, near: Floats, far: Floats) -> Floats:
    """The records between two depths. There is a row for each pair of depths, and a column for each size."""
    return np.asarray(np.clip(sizes, near[:, None], far[:, None]) - near[:, None])


def depths_holding(records: Floats, sizes: Floats, parents: Floats) -> Floats:
    """How deep these many records reach, where that many `parents` have each of the ascending `sizes`."""
    depths = np.append(0, sizes)
    reaching = np.cumsum(parents[::-1])[::-1]
    held = np.append(0, np.cumsum(reaching * np.diff(depths)))
    longest = np.count_nonzero(reaching) + 1
    return np.asarray(np.interp(records, held[:longest], depths[:longest]))


def fixed_depths(match: Match, values: FieldValues) -> tuple[Floats, Floats]:
    """The near and the far depth of a fixed test, or of each value that it lists."""
    path, kind, terms = match
    start, step = _start_and_step(path)
    if kind in ("latest", "older"):
        steps = max(terms[0] / step, 1) if kind == "latest" else terms[0] / step + 1
        edge = steps if values.ends_now(path) else max(values.longest_series(path.origin[0]) - steps, 0)
        is_near = (kind == "latest") == values.ends_now(path)
        near, far = (0, edge) if is_near else (edge, np.inf)
        return np.array([near]), np.array([far])
    places = np.array([amount(path.field, each) - start for each in terms]) / step
    if kind == "between":
        first, end = np.maximum(np.ceil(places), 0)
        return np.array([first]), np.array([max(first, end)])
    near = np.maximum(places, 0)
    return near, near + ((places >= 0) & np.isclose(places, places.round(), rtol=0))


def picked_depths(match: Match, picked: Floats, values: FieldValues) -> tuple[Floats, Floats]:
    """The same for a test that takes its value from a record, at each of these depths."""
    picked, rises = np.floor(picked), not values.ends_now(match.path)
    if match.kind == "side":
        if (match.terms[0][0] == ">") == rises:
            return picked + 1, np.full_like(picked, np.inf)
        return np.zeros_like(picked), picked
    steps = np.resize(_steps(match), picked.shape)
    near = picked if rises else picked + 1 - steps
    if match.kind == "bucket":
        near = picked // steps * steps
    return np.maximum(near, 0), near + steps


def along_sequence(siblings: Distribution, match: Match, values: FieldValues) -> Distribution:
    """What passes of one parent's children. Any value of the caller's is taken from one of them."""
    if match.kind == "text":
        return siblings.capped(1)
    if match.is_fixed:
        return Distribution(within(siblings.values, *fixed_depths(match, values)), siblings.weights)
    if match.kind != "range":
        return siblings.capped(_steps(match)[0])
    sizes = siblings.values[:, None]
    taken = np.minimum(sizes, _steps(match))
    # One that starts near the end is cut short: on average by t x (t - 1) / 2n.
    return Distribution(taken - taken * (taken - 1).clip(0) / (2 * sizes.clip(1)), siblings.weights[:, None])


def _steps(match: Match) -> Floats:
    """How many records of one sequence a value, a bucket, or each width of a range can hold."""
    _, step = _start_and_step(match.path)
    if match.kind != "range":
        return np.array([max(match.terms[0] / step, 1) if match.kind == "bucket" else 1.0])
    steps = widths(match) / step
    if len(steps) == 1:
        return np.maximum(np.ceil(steps), 1)
    # The range starts at a record. Of whole days there are as many as it is wide, and of times one more.
    return np.maximum(steps + 0.5 if match.path.field.type.name == "timestamp" else steps, 1)


def _start_and_step(path: Path) -> tuple[float, float]:
    source = path.field.source
    assert isinstance(source, Sequence)
    return amount(path.field, source.start), source.step
