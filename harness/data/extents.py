"""How far the values of a number or a time spread.

All amounts are in the units of `Sequence.step`: days for dates and seconds for timestamps, both since 1970.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from harness.study.fake import samples
from harness.study.fields import INTEGERS, Between, Fake, Field, OneOf, amount, unit_seconds
from harness.study.layouts import Bucket
from harness.units import DAY_S, YEAR_DAYS

_MONTH_S = YEAR_DAYS / 12 * DAY_S
_SAMPLES = 512  # of a Faker provider


class ValueRange(NamedTuple):
    """Both ends are included."""

    low: float
    high: float
    grain: float  # the distance between neighbouring values

    @property
    def length(self) -> float:
        return self.high - self.low + self.grain


def grain(field: Field) -> float:
    if field.type.name in (*INTEGERS, "date"):
        return 1
    if field.type.name == "timestamp":
        return 0.001
    return 10.0**-field.source.places if isinstance(field.source, Between) else 1e-6


@lru_cache(maxsize=1024)
def listed_amounts(field: Field) -> list[float]:
    """The choices of `one_of`, or samples of a Faker provider."""
    source = field.source
    assert isinstance(source, OneOf | Fake)
    values = source.values if isinstance(source, OneOf) else samples(source, _SAMPLES, seed=0)
    return [amount(field, value) for value in values if value is not None]


def declared_extent(field: Field) -> ValueRange:
    """Of a field whose values depend on no other field or record."""
    if isinstance(field.source, Between):
        return ValueRange(amount(field, field.source.low), amount(field, field.source.high), grain(field))
    return ValueRange(min(listed_amounts(field)), max(listed_amounts(field)), grain(field))


def bucket_width(field: Field, bucket: Bucket) -> float:
    return bucket.seconds / unit_seconds(field)


def bucket_position(field: Field, bucket: Bucket, value: float) -> float:
    """The number of the value's bucket, plus the share of that bucket which lies before it."""
    if bucket.unit != "months":
        return (value - bucket.origin / unit_seconds(field)) / bucket_width(field, bucket)
    moment = np.datetime64(int(np.clip(value * unit_seconds(field), -1e15, 1e15)), "s")
    month = moment.astype("datetime64[M]")
    into_month = min((moment - month).astype(float) / _MONTH_S, 0.999)
    return float(1970 * 12 + month.astype(float) + into_month) / bucket.width
