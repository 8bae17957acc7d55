"""Numbers, dates and timestamps as whole ticks, so that one arithmetic serves them all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.data.rng import Ints, KeyedRng
from harness.errors import BadInput
from harness.study.fields import INTEGERS, NUMBERS, Type, Value

ORDERED = (*NUMBERS, "date", "timestamp")
_LIMITS = {
    "tinyint": (-(2**7), 2**7 - 1),
    "smallint": (-(2**15), 2**15 - 1),
    "int": (-(2**31), 2**31 - 1),
    "date": (-719_162, 2_932_896),  # the years 1 to 9999
    "timestamp": (-719_162 * 86_400_000, 2_932_897 * 86_400_000 - 1),
}


@dataclass(frozen=True)
class Scale:
    type: str
    per_unit: int  # ticks in a day of dates, in a second of timestamps, or in 1
    place: str  # for messages

    @classmethod
    def of(cls, type: Type, place: str, places: int = 6) -> "Scale":
        per_unit = {"timestamp": 1000, "decimal": 10**places, "double": 10**places}.get(type.name, 1)
        return cls(type.name, per_unit, place)

    def ticks(self, values: Sequence[Value]) -> Ints:
        if self.type == "date":
            return np.array(values, "datetime64[D]").astype(np.int64)
        if self.type == "timestamp":
            return np.array([value.removesuffix("Z") for value in values], "datetime64[ms]").astype(np.int64)
        if self.type in INTEGERS:
            return np.array(values, np.int64)
        return np.rint(np.array(values, np.float64) * self.per_unit).astype(np.int64)

    def values(self, ticks: Ints) -> list[Value]:
        limits = _LIMITS.get(self.type)
        if limits and len(ticks) and not limits[0] <= ticks.min() <= ticks.max() <= limits[1]:
            raise BadInput(
                f"{self.place} needs values beyond what a {self.type} holds. "
                "Give it a wider type or smaller steps, or make fewer records."
            )
        if self.type == "date":
            return list(np.datetime_as_string(ticks.astype("datetime64[D]")).tolist())
        if self.type == "timestamp":
            return list(np.datetime_as_string(ticks.astype("datetime64[ms]"), timezone="UTC").tolist())
        return list((ticks if self.type in INTEGERS else ticks / self.per_unit).tolist())

    def step(self, low: float, high: float) -> int:
        """The ticks between amounts in that range. Decimals have two places, unless the ends have more."""
        ends = [round(low * self.per_unit), round(high * self.per_unit)]
        return int(np.gcd.reduce([*ends, max(self.per_unit // 100, 1)]))

    def amounts(self, rng: KeyedRng, ids: Ints, low: float, high: float) -> Ints:
        """Random amounts in ticks."""
        first, last = round(low * self.per_unit), round(high * self.per_unit)
        grain = self.step(low, high)
        return rng.between(ids, first // grain, last // grain) * grain

    def shift(self, values: Sequence[Value], amounts: Ints | int) -> list[Value]:
        """Each value plus its amount of ticks."""
        return self.values(self.ticks(values) + amounts)
