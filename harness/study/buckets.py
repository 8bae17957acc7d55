"""Stretches of time or of numbers, as keys, groups and ranges cut them."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from harness.study.fields import Type, Value
from harness.units import DAY_S, YEAR_DAYS

StoredAs = Literal["bigint", "int", "text", "date", "timestamp"]

_EPOCH = datetime(1970, 1, 1)
_MONTH_S = YEAR_DAYS / 12 * DAY_S


@dataclass(frozen=True)
class Bucket:
    """Numbers the stretch that a value falls in. Neighbours differ by one.

    >>> CALENDAR["week"]("2026-03-01T12:00:00.000Z"), Bucket(1, "months", stored="int")("2026-03-31")
    ('2026-02-23', 202603)
    """

    width: float
    unit: Literal["months", "seconds", "numbers"]
    origin: float = 0  # the seconds after 1970 at which bucket 0 begins
    stored: StoredAs = "bigint"  # its number; any other type holds the time at which it begins

    def __call__(self, value: Value) -> Value:
        return self.label(self.number(value))

    def number(self, value: Value) -> int:
        return int(self._position(value) // self.width)

    def before(self, end: Value) -> int:
        """The last bucket that holds anything less than `end`."""
        return -int(-self._position(end) // self.width) - 1

    def label(self, number: int) -> Value:
        """A bucket as it is stored."""
        if self.stored == "bigint":
            return number
        if self.stored in ("date", "timestamp"):
            return self.start(number, Type(self.stored))
        text = self.start(number, Type("timestamp"))[: self.telling_characters]
        return text if self.stored == "text" else int("".join(filter(str.isdigit, text)))

    def start(self, number: int, type: Type) -> Value:
        """The least value in a bucket."""
        if self.unit == "numbers":
            return round(number * self.width, 6)
        if self.unit == "months":
            year, month = divmod(int(number * self.width), 12)
            moment = datetime(year, month + 1, 1)
        else:
            moment = _EPOCH + timedelta(seconds=self.origin + number * self.width)
        return (
            moment.date().isoformat() if type.name == "date" else f"{moment.isoformat('T', 'milliseconds')}Z"
        )

    def floor(self, value: Value, type: Type) -> Value:
        return self.start(self.number(value), type)

    @property
    def type(self) -> Type:
        too_long = self.stored == "int" and self.telling_characters > len("2026-03-01T12")
        return Type("bigint" if too_long else self.stored)

    @property
    def seconds(self) -> float:
        """Its mean width."""
        return self.width * (_MONTH_S if self.unit == "months" else 1)

    @property
    def telling_characters(self) -> int:
        """How much of a timestamp's text decides its bucket."""
        if self.unit == "months":
            return len("2026-03" if self.width % 12 else "2026")
        examples = {DAY_S: "2026-03-01", 3600: "2026-03-01T12", 60: "2026-03-01T12:00"}
        whole = (text for seconds, text in examples.items() if not self.width % seconds)
        return len(next(whole, "2026-03-01T12:00:00.000"))

    def _position(self, value: Value) -> float:
        if self.unit == "numbers":
            return float(value)
        moment = datetime.fromisoformat(value.removesuffix("Z"))
        if self.unit == "seconds":
            return (moment - _EPOCH).total_seconds() - self.origin
        on_the_first = moment == datetime(moment.year, moment.month, 1)
        return moment.year * 12 + moment.month - (1 if on_the_first else 0.5)

    def divides(self, other: "Bucket") -> bool:
        """Whether each of the other's buckets is a whole number of these."""
        if self.unit == other.unit:
            return not (other.width % self.width or (other.origin - self.origin) % self.width)
        return (self.unit, other.unit) == ("seconds", "months") and not DAY_S % self.width


CALENDAR = {
    "minute": Bucket(60, "seconds", stored="timestamp"),
    "hour": Bucket(3600, "seconds", stored="timestamp"),
    "day": Bucket(DAY_S, "seconds", stored="date"),
    "week": Bucket(7 * DAY_S, "seconds", origin=4 * DAY_S, stored="date"),  # 5 January 1970 was a Monday.
    "month": Bucket(1, "months", stored="date"),
    "quarter": Bucket(3, "months", stored="date"),
    "year": Bucket(12, "months", stored="date"),
}
