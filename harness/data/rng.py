"""Randomness as a pure function of labels and numbers, so that any process gets any draw by itself."""

from __future__ import annotations

import hashlib

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Bits = NDArray[np.uint64]
Mask = NDArray[np.bool_]

NOTHING: Ints = np.empty(0, np.int64)
_ODD = np.uint64(0x9E3779B97F4A7C15)


def scramble(bits: Bits) -> Bits:
    """The finaliser of SplitMix64."""
    bits = bits ^ (bits >> np.uint64(30))
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    bits ^= bits >> np.uint64(27)
    bits *= np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return bits


class KeyedRng:
    """One draw for each id. Generators with different labels are independent: `rng / "city"`."""

    def __init__(self, label: str) -> None:
        self._label = label
        self.seed = int.from_bytes(hashlib.blake2b(label.encode(), digest_size=8).digest())

    def __truediv__(self, label: str | int) -> KeyedRng:
        return KeyedRng(f"{self._label}/{label}")

    def bits(self, ids: Ints) -> Bits:
        return scramble(ids.astype(np.uint64) * _ODD + np.uint64(self.seed))

    def share(self, ids: Ints) -> NDArray[np.float64]:
        """From 0 up to 1, which is left out."""
        return (self.bits(ids) >> np.uint64(11)) * 2.0**-53

    def between(self, ids: Ints, low: int, high: int) -> Ints:
        """Both ends included."""
        return (self.bits(ids) % np.uint64(high - low + 1)).astype(np.int64) + low

    def shuffle(self, count: int) -> Ints:
        return np.argsort(self.bits(np.arange(count)))

    def spread(self, ranks: Ints, size: int, groups: Ints) -> Ints:
        """Maps ranks below `size` onto one another, in another way for each group, and leaves the rest."""
        width = max(size - 1, 1).bit_length()
        mask, half = np.uint64(2**width - 1), np.uint64((width + 1) // 2)
        keys, places = self.bits(groups), ranks.astype(np.uint64)
        todo = np.flatnonzero(ranks < size)
        while len(todo):  # each step is one-to-one on `width` bits; repeat until the result is in range
            key, place = keys[todo], places[todo]
            for shift in (0, 21, 42):
                place = (place + (key >> np.uint64(shift))) * _ODD & mask
                place ^= place >> half
            places[todo] = place
            todo = todo[place >= size]
        return places.astype(np.int64)


def firsts(values: Ints | Bits) -> Mask:
    """Marks the first occurrence of each value."""
    mask = np.zeros(len(values), np.bool_)
    mask[np.unique(values, return_index=True)[1]] = True
    return mask


def expand(counts: Ints) -> tuple[Ints, Ints]:
    """Each member's group and its rank there, given the groups' sizes: [2, 1] gives [0, 0, 1], [0, 1, 0]."""
    groups = np.repeat(np.arange(len(counts)), counts)
    return groups, np.arange(len(groups)) - (np.cumsum(counts) - counts)[groups]
