"""Durations in buckets 1% wide, so that histograms can be added and percentiles never need averaging."""

import math
from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field

GROWTH = 1.01
_FEWEST_SAMPLES = 5


class Histogram(BaseModel):
    """Bucket `n` holds the durations from `GROWTH ** n` up to `GROWTH ** (n + 1)` microseconds."""

    buckets: dict[int, int | float] = Field(default_factory=dict)  # whole numbers, except in a `mix`
    total_us: float = 0.0
    max_us: float = 0.0

    @classmethod
    def of(cls, microseconds: ArrayLike) -> Self:
        values = np.asarray(microseconds, dtype=float)
        if not values.size:
            return cls()
        numbers = (np.log(np.maximum(values, 1.0)) / math.log(GROWTH)).astype(int)
        found, counts = np.unique(numbers, return_counts=True)
        buckets = dict(zip(found.tolist(), counts.tolist(), strict=True))
        return cls(buckets=buckets, total_us=float(values.sum()), max_us=float(values.max()))

    @classmethod
    def mix(cls, parts: Iterable[tuple["Histogram", float]]) -> Self:
        """One distribution in which each part has the share that its weight gives, whatever its count.

        Its count is the number of equal samples that would be as precise (Kish's effective sample size).
        """
        weighted = [(part, weight) for part, weight in parts if part.count and weight]
        mixed = cls()
        if weighted:
            whole = sum(weight for _, weight in weighted)
            samples = 1 / sum((weight / whole) ** 2 / part.count for part, weight in weighted)
            for part, weight in weighted:
                mixed.add(part, samples * weight / whole / part.count)
        return mixed

    def add(self, other: "Histogram", times: float = 1) -> None:
        buckets = self.buckets
        for number, count in other.buckets.items():
            buckets[number] = buckets.get(number, 0) + count * times
        self.total_us += other.total_us * times
        self.max_us = max(self.max_us, other.max_us)

    @property
    def count(self) -> float:
        return sum(self.buckets.values())

    @property
    def mean_us(self) -> float | None:
        return self.total_us / self.count if self.buckets else None

    def quantile(self, share: float) -> float | None:
        """Microseconds, or None from too few samples: p50 needs 5, p90 needs 10 and p99 needs 100."""
        needed = max(_FEWEST_SAMPLES, 1 / (1 - share))
        return self.estimate(share) if self.count >= needed - 1e-6 else None

    def estimate(self, share: float) -> float:
        """The quantile from however few samples there are, for statistics over many small histograms."""
        rank = share * self.count
        for number, count in sorted(self.buckets.items()):
            if rank <= count:
                return min(math.pow(GROWTH, number + rank / count), self.max_us)
            rank -= count
        return self.max_us
