"""Physical partitions: the ranges of a key's hash, which clients work out for themselves too."""

import struct
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from harness.local.cosmos.indexes import IndexKey
from harness.local.cosmos.protocol import Json, Refused, ServerRequest
from harness.local.cosmos.values import Rank

RANGE_ID = "x-ms-documentdb-partitionkeyrangeid"
_HASHES = 2**126
_MASK = 2**64 - 1
_C1, _C2 = 0x87C37B91114253D5, 0x4CF5AD432745937F


class HashRange(NamedTuple):
    """Of hashes in hexadecimal, which compare as text. The end is left out."""

    low: str = ""
    high: str = "FF"

    @classmethod
    def under(cls, key: IndexKey) -> "HashRange":
        """Those of a key, or of all keys that start with a prefix."""
        return cls(key_hash(key), key_hash(key) + "FF")

    def __and__(self, other: "HashRange") -> "HashRange":
        return HashRange(max(self.low, other.low), min(self.high, other.high))

    def holds(self, key: IndexKey) -> bool:
        return self.low <= key_hash(key) < self.high


ALL_HASHES = HashRange()


class KeyRanges:
    """A container's physical partitions, numbered from 0."""

    def __init__(self, starts: Sequence[str]) -> None:
        self._starts = list(starts)
        self._ranges = [HashRange(*ends) for ends in zip(starts, [*starts[1:], "FF"], strict=True)]

    @classmethod
    def even(cls, count: int) -> "KeyRanges":
        return cls(["", *(f"{_HASHES * number // count:032X}" for number in range(1, count))])

    def __len__(self) -> int:
        return len(self._ranges)

    def cut_at(self, key: IndexKey) -> "KeyRanges":
        """With one more range, which starts at this key."""
        return KeyRanges(sorted({*self._starts, key_hash(key)}))

    def of_key(self, key: IndexKey) -> int:
        return bisect_right(self._starts, key_hash(key)) - 1 if len(self._starts) > 1 else 0

    def overlapping(self, hashes: HashRange) -> list[int]:
        shared = (each & hashes for each in self._ranges)
        return [number for number, (low, high) in enumerate(shared) if low < high]

    def named_by(self, request: ServerRequest) -> HashRange:
        """What a request's headers confine it to: a physical partition, a feed range, or both."""
        headers = request.headers
        hashes = HashRange(headers.get("x-ms-start-epk", ""), headers.get("x-ms-end-epk", "FF"))
        if RANGE_ID not in headers:
            return hashes
        number = headers[RANGE_ID].rpartition(",")[2]  # Some SDKs put the container's id first.
        if number not in map(str, range(len(self))):
            raise Refused(410, f"There is no key range {number!r}.", headers={"x-ms-substatus": "1002"})
        return hashes & self._ranges[int(number)]

    def listed(self) -> list[Json]:
        return [
            {"id": str(number), "minInclusive": low, "maxExclusive": high, "status": "online", "parents": []}
            for number, (low, high) in enumerate(self._ranges)
        ]


@lru_cache(2**18)
def key_hash(key: IndexKey) -> str:
    """The "effective partition key", in version 2. Each level is hashed alone, so a prefix stays a prefix."""
    levels = key if isinstance(key, tuple) else [(4, key)]
    return "".join(f"{_murmur3(_encoded(level)) % _HASHES:032X}" for level in levels)


def _encoded(level: Rank) -> bytes:
    match level:
        case 4, str(text):
            return b"\x08" + text.encode() + b"\xff"
        case 3, number:
            return b"\x05" + struct.pack("<d", number)
        case 2, truth:
            return b"\x03" if truth else b"\x02"
    return bytes([level[0]])  # 0 for a missing value, and 1 for null


def _murmur3(data: bytes) -> int:
    """MurmurHash3, x64, 128 bits, with the seed 0."""
    low = high = 0
    whole = len(data) // 16
    for block, (first, second) in enumerate(struct.iter_unpack("<QQ", data + bytes(-len(data) % 16))):
        low ^= _rotated(first * _C1 & _MASK, 31) * _C2 & _MASK
        if block < whole:
            low = (_rotated(low, 27) + high) * 5 + 0x52DCE729 & _MASK
        high ^= _rotated(second * _C2 & _MASK, 33) * _C1 & _MASK
        if block < whole:
            high = (_rotated(high, 31) + low) * 5 + 0x38495AB5 & _MASK
    low, high = map(_mixed, _added(low ^ len(data), high ^ len(data)))
    low, high = _added(low, high)
    return high << 64 | low


def _rotated(value: int, bits: int) -> int:
    return (value << bits | value >> 64 - bits) & _MASK


def _added(low: int, high: int) -> tuple[int, int]:
    return low + high & _MASK, low + 2 * high & _MASK


def _mixed(value: int) -> int:
    for factor in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53):
        value = (value ^ value >> 33) * factor & _MASK
    return value ^ value >> 33
