"""The range of a number or a time, rounded outwards so that an end is a row's own value only by chance.

>>> number_range(3.27, 1234.5, "decimal", 2), number_range(0, 9e9, "smallint", 0)
('3.00..1300.00', '0..32000')
>>> day_range(("2024-02-10", "2025-07-31"))
(datetime.date(2024, 2, 1), datetime.date(2025, 8, 1))
"""

import math
from datetime import date, timedelta

_LARGEST = {"tinyint": 120, "smallint": 32_000, "int": 2.1e9, "bigint": 9e18, "varint": 9e18}
_LARGEST_FRACTIONAL = 1e10  # which leaves a decimal room for its places
_SLACK = 1e-9  # so that an end that is round already stays as it is


def number_range(low: float, high: float, type: str, places: int) -> str:
    largest = _LARGEST.get(type, _LARGEST_FRACTIONAL)
    low, high = (min(max(end, -largest), largest) for end in (low, high))
    finest = 10.0**-places
    step = max(_power_below(high - low or abs(high) or 1) / 10, finest)
    low_step = max(min(step, _power_below(low)), finest) if low > 0 else step
    ends = math.floor(low / low_step + _SLACK) * low_step, math.ceil(high / step - _SLACK) * step
    return "..".join(f"{min(max(end, -largest), largest) + 0:.{places}f}" for end in ends)


def _power_below(number: float) -> float:
    return 10.0 ** math.floor(math.log10(number))


def day_range(days: tuple[str, str]) -> tuple[date, date] | None:
    """In whole days, or for a long history in whole months."""
    try:
        first, last = map(date.fromisoformat, days)
    except ValueError:  # MySQL may hold the 31st of any month.
        return None
    if (last - first).days < 90:
        return first, last + timedelta(days=1)
    return first.replace(day=1), (last.replace(day=1) + timedelta(days=31)).replace(day=1)
