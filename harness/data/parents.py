"""Chooses parents for new records, so that no two share what must be unique."""

import math
from collections.abc import Callable

import numpy as np

from harness.data.rng import Bits, Ints, KeyedRng, Mask, firsts, scramble
from harness.study.entities import Link
from harness.study.fields import Field

# A field with few values is chosen like a parent where it has to be unique: its codes are the "parents".
Slot = Link | Field
Parents = dict[Slot, Ints]
# Parents at a ref for some of the new records, drawn with this generator: by the ref's skew, or else evenly.
ParentPicker = Callable[[Slot, Ints, KeyedRng, bool], Ints]
# The `combinations` of earlier records that these candidates could clash with.
Taken = Callable[[tuple[Slot, ...], Parents], Bits]

_AT_ONCE = 2**17  # candidates
_PATIENCE = 30  # tries for each possible choice: a free one escapes that many once in 10**13 times


def combinations(refs: tuple[Slot, ...], parents: Parents) -> Bits:
    """One number for each record's combination of parents."""
    codes = np.zeros(len(parents[refs[0]]), np.uint64)
    for ref in refs:
        codes = scramble(codes + parents[ref].astype(np.uint64) + np.uint64(1))
    return codes


def choose(
    count: int,
    fixed: Parents,
    choices: dict[Slot, int],
    unique: list[tuple[Slot, ...]],
    draw: ParentPicker,
    rng: KeyedRng,
    taken: Taken | None = None,
) -> Parents | None:
    """Parents at every ref, or None if the free combinations run out. `choices` counts each open ref's."""
    if count and not all(choices.values()):
        return None
    chosen = fixed | {ref: np.zeros(count, np.int64) for ref in choices}
    used = {refs: np.empty(0, np.uint64) for refs in unique}  # sorted
    options = min(math.prod(n for ref, n in choices.items() if any(ref in refs for refs in unique)), 2**20)
    todo, tries, attempt, spent = np.arange(count), 1, 0, 0
    while len(todo):
        attempt += 1
        batch = todo[: _AT_ONCE // tries]
        rows = np.repeat(batch, tries)
        drawn = {ref: draw(ref, rows, rng / ref.name / attempt, tries <= 16) for ref in choices}
        candidates = drawn | {ref: parents[rows] for ref, parents in fixed.items()}
        codes = {refs: combinations(refs, candidates) for refs in unique}
        free = np.ones(len(rows), np.bool_)
        for refs in unique:
            free &= ~_among(codes[refs], used[refs])
            if taken:
                free &= ~_among(codes[refs], np.sort(taken(refs, candidates)))
        good = np.flatnonzero(free)
        good = good[firsts(rows[good])]
        if len(good) * 2 < len(batch):  # free combinations are getting rare
            tries = min(tries * 2, _AT_ONCE)
        for refs in unique:
            good = good[firsts(codes[refs][good])]
        for refs in unique:
            used[refs] = np.sort(np.concatenate([used[refs], codes[refs][good]]))
        for ref in choices:
            chosen[ref][rows[good]] = drawn[ref][good]
        left = batch[~np.isin(batch, rows[good])]
        spent = spent + len(rows) // len(batch) if batch[0] in left[:1] else 0
        if spent > _PATIENCE * (options + 1):
            return None
        todo = np.concatenate([left, todo[len(batch) :]])
    return chosen


def _among(codes: Bits, ordered: Bits) -> Mask:
    return np.less(np.searchsorted(ordered, codes, "left"), np.searchsorted(ordered, codes, "right"))
