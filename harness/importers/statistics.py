"""Summaries of any number of values in bounded memory. None of them keeps a value's text.

>>> tally = KeyTally(capacity=100)
>>> tally.add(["a", "a", "a", "b", "c"])
>>> rows = tally.histogram()
>>> rows.total, rows.percentile(0.5), rows.largest
(3.0, 1, 3)
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

_HASHES = 2**32
_HEAVY = 64  # the commonest keys, which are counted although they are outside the sample
_INSPECTED = 200  # values of each batch whose form is looked at
_FORMS = {
    "uuid": r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
    "date": r"\d{4}-\d\d-\d\d",
    "timestamp": r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d(:?\d\d)?)?",
    "int": r"-?(0|[1-9]\d{0,17})",
    "decimal": r"-?\d+\.\d+",
    "email": r"[^@\s]+@[^@\s]+\.\w+",
    "url": r"https?://\S+",
}
_FORM = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _FORMS.items()), re.ASCII)
_DAY = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)", re.ASCII)


@dataclass(frozen=True)
class Frequencies:
    counts: Mapping[int, float]  # how many parents, or values, have each size
    is_range: bool = False  # it has only two sizes, which stand evenly for all those between

    @classmethod
    def of_sample(cls, sizes: Iterable[int], share: float) -> "Frequencies":
        """From the true sizes of the groups that turned up in that share of all rows.

        A large group is the more likely to turn up, so each stands for one over its chance of doing so.
        """
        return cls({size: n / (1 - (1 - share) ** size) for size, n in Counter(sizes).items() if size})

    @property
    def total(self) -> float:
        return float(sum(self.counts.values()))

    @property
    def mean(self) -> float:
        return sum(size * count for size, count in self.counts.items()) / self.total

    @property
    def smallest(self) -> int:
        return min(self.counts)

    @property
    def largest(self) -> int:
        return max(self.counts)

    def percentile(self, share: float) -> int:
        left = share * self.total - 1e-9
        for size in sorted(self.counts):
            left -= self.counts[size]
            if left <= 0:
                return size
        return self.largest

    def holding(self, rows: float) -> "Frequencies":
        """Scaled to a number of rows that is known better than a sample tells it."""
        scale = rows / (self.mean * self.total)
        return Frequencies({size: count * scale for size, count in self.counts.items()})

    def capped(self, most: int) -> "Frequencies":
        counts: dict[int, float] = {}
        for size, count in self.counts.items():
            counts[min(size, most)] = counts.get(min(size, most), 0) + count
        return Frequencies(counts, self.is_range)

    def among(self, parents: float) -> "Frequencies":
        """With the parents that have no children."""
        childless = round(parents - self.total)
        return Frequencies({**self.counts, 0: childless}) if childless > 0 else self


def _hashes(texts: Iterable[str]) -> NDArray[np.uint32]:
    """The same in every process. A checksum alone would leave counted-up numbers unevenly spread."""
    mixed = np.array([crc32(text.encode(errors="replace")) for text in texts], dtype=np.uint32)
    for multiplier in (0x85EBCA6B, 0xC2B2AE35):
        mixed = (mixed ^ (mixed >> 16)) * np.uint32(multiplier)
    return mixed


class KeyTally:
    """How often each key comes. Past `capacity` keys, those with the lowest hashes are a fair sample."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._keys: NDArray[np.uint32] = np.empty(0, np.uint32)
        self._counts: NDArray[np.int64] = np.empty(0, np.int64)

    def add(self, texts: Iterable[str]) -> None:
        batch = Counter(texts)
        keys, positions = np.unique(np.concatenate([self._keys, _hashes(batch)]), return_inverse=True)
        counts = np.bincount(positions, [*self._counts.tolist(), *batch.values()]).astype(np.int64)
        heavy = self._capacity + np.sort(np.argsort(-counts[self._capacity :], kind="stable")[:_HEAVY])
        kept = np.concatenate([np.arange(min(len(keys), self._capacity)), heavy])
        self._keys, self._counts = keys[kept], counts[kept]

    @property
    def exact(self) -> bool:
        return len(self._keys) < self._capacity + _HEAVY

    def histogram(self) -> Frequencies:
        sampled = self._counts[: self._capacity].tolist()
        if self.exact:
            return Frequencies(Counter(self._counts.tolist()))
        # Above the least count of the heavy keys, every key is known. Below it, the sample stands for all.
        floor = int(self._counts[self._capacity :].min())
        scale = _HASHES / int(self._keys[self._capacity - 1])
        common = Counter(count for count in self._counts.tolist() if count > floor)
        rare = Counter(count for count in sampled if count <= floor)
        return Frequencies({size: n * scale for size, n in rare.items()} | common)

    def commonest(self, most: int) -> list[int]:
        return sorted(self._counts.tolist(), reverse=True)[:most]

    def count_of(self, text: str) -> int:
        return int(self._counts[self._keys == _hashes([text])[0]].sum())

    def share_within(self, other: "KeyTally") -> float:
        """Of its keys, how many the other has too, as far as both samples reach."""
        reach = min(_HASHES if each.exact else int(each._keys[each._capacity - 1]) for each in (self, other))
        mine = self._keys[self._keys.astype(np.int64) <= reach]
        return float(np.isin(mine, other._keys).mean()) if len(mine) else 0.0


class ValueProfile:
    """What was seen of one column."""

    def __init__(self) -> None:
        self.rows = 0
        self.present = 0
        self.tally = KeyTally(capacity=2048)
        self.forms: set[str] = set()  # the keys of `_FORMS` that its text has, or `text`
        self.numbers: tuple[float, float] | None = None  # the least and the greatest
        self.days: tuple[str, str] | None = None
        self.places = 0
        self._sizes: Counter[int] = Counter()

    @property
    def sizes(self) -> Frequencies | None:
        return Frequencies(self._sizes) if self._sizes else None

    @property
    def null_share(self) -> float:
        return 1 - self.present / self.rows

    def distinct(self, rows: int | None) -> int:
        """Among that many rows, of which these are a sample, by the estimator of Haas and Stokes."""
        seen = self.tally.histogram()
        share = min(self.rows / rows, 1) if rows else 1
        once = min(seen.counts.get(1, 0), self.present)
        return round(min(seen.total, self.present) / (1 - (1 - share) * once / self.present))

    def add_sizes(self, sizes: Iterable[int]) -> None:
        for size, count in Counter(sizes).items():
            self._sizes[size if size < 1000 else int(float(f"{size:.2g}"))] += count

    def add_forms(self, texts: Sequence[str]) -> None:
        for text in texts[:: len(texts) // _INSPECTED + 1]:
            match = _FORM.fullmatch(text)
            self.forms.add((match and match.lastgroup) or "text")

    def add_numbers(self, texts: Sequence[str]) -> None:
        try:
            numbers = list(filter(math.isfinite, map(float, texts)))
        except ValueError:  # A dump may hold an expression, and SQLite lets any column hold text.
            numbers = [float(text) for text in texts if re.fullmatch(r"-?\d{1,30}(\.\d+)?", text, re.ASCII)]
        if numbers:
            numbers += self.numbers or ()
            self.numbers = min(numbers), max(numbers)
            self.places = max(self.places, *(len(text.partition(".")[2]) for text in texts[:_INSPECTED]))

    def add_days(self, texts: Sequence[str]) -> None:
        found = filter(None, map(_DAY.match, {text[:10] for text in texts}))
        days = [f"{day[1]}-{day[2]:0>2}-{day[3]:0>2}" for day in found if "0000" < day[1] < "9999"]
        if days:
            days += self.days or ()
            self.days = min(days), max(days)
