"""What a field's values are: as measured where there was data, and otherwise guessed from its name and type.

No text from a row is used. Numbers and dates give only the ends of their range, rounded outwards.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any

from harness.importers.catalog import SourceColumn
from harness.importers.measuring import INTEGER_TYPES, NUMBER_TYPES, type_by_form
from harness.importers.modelling.providers import has_few_values, is_prose, provider_for
from harness.importers.naming import new_name, subject_of, words
from harness.importers.outline import Noted, Spec, Verbatim
from harness.importers.statistics import Frequencies, ValueProfile
from harness.study.parsing.values import BITS
from harness.wording import percent

_ENOUGH_VALUES = 20  # for their repeats to mean something
_ENOUGH_FOR_A_RANGE = 5
_FEW_VALUES = 12
_GUESSED_NULLS = 0.2
_GUESSED_YEAR = date(2025, 7, 1), date(2026, 7, 1)
_MOST_ITEMS = 10_000
_FIXED: dict[str, Spec] = {
    "uuid": {"faker": "uuid4"},
    "timeuuid": {"between": "{}T00:00:00..{}T00:00:00".format(*_GUESSED_YEAR), "type": "timeuuid"},
    "inet": {"faker": "ipv4", "type": "inet"},
    "time": {"between": "08:00:00..18:00:00"},
    "duration": {"between": "30s..2h"},
}


@dataclass(frozen=True)
class FieldUse:
    """What the rest of the study asks of a field."""

    table: str
    rows: int  # in production
    is_open: bool = False  # it must have a value of its own for any number of records
    counts_up: bool = False  # it numbers its records, from the start in each owner if they have one
    is_required: bool = False
    is_looked_up: bool = False
    constants: Sequence[str] = ()


def distribution(sizes: Frequencies) -> object:
    """As a number, a range or percentiles."""
    if sizes.smallest == sizes.largest:
        return sizes.largest
    if sizes.is_range:
        return f"{sizes.smallest}..{sizes.largest}"
    if sizes.largest == 1:
        return {f"p{min(max(round(100 * (1 - sizes.mean)), 1), 99)}": 0, "max": 1}
    points = {"min": sizes.smallest, "p50": sizes.percentile(0.5), "p99": sizes.percentile(0.99)}
    return points | {"max": sizes.largest, "mean": float(f"{sizes.mean:.3g}")}


def _enough(column: SourceColumn, fewest: int = _ENOUGH_VALUES) -> ValueProfile | None:
    return column.profile if column.profile and column.profile.present >= fewest else None


def is_category(column: SourceColumn) -> bool:
    """Whether it has a handful of values, so that a constant in a query is a part of the program."""
    if column.choices or column.type == "boolean":
        return True
    if column.type not in ("text", "", *INTEGER_TYPES):
        return False
    if profile := _enough(column):
        return profile.distinct(None) <= min(_FEW_VALUES, profile.present / 4)
    return has_few_values(column.name)


def field_of(column: SourceColumn, use: FieldUse) -> Noted:
    writer = _FieldWriter(column, use)
    spec = writer.spec()
    guess = column.guess or ", ".join(dict.fromkeys(writer.guesses))
    notes = [*writer.notes, *([f"guess: {guess}"] if guess else [])]
    return Noted(spec, beside="; ".join(notes))


class _FieldWriter:
    def __init__(self, column: SourceColumn, use: FieldUse) -> None:
        if not column.type:
            column = replace(
                column, type=type_by_form(column.profile, ["bigint", "decimal", "date", "timestamp", "uuid"])
            )
        self._column, self._use = column, use
        self._seen = column.profile if column.profile and column.profile.present else None
        self.guesses: list[str] = []
        self.notes: list[str] = []

    def spec(self) -> Any:
        spec = self._values()
        if not self._use.is_required and (share := self._null_share()):
            spec["optional"] = share
        return spec["faker"] if list(spec) == ["faker"] else spec

    def _null_share(self) -> float:
        profile = self._column.profile
        if profile and profile.rows:
            return min(float(f"{profile.null_share:.2g}"), 0.99) if profile.null_share >= 1e-5 else 0
        if self._column.nullable:
            self.guesses.append("nulls")
        return _GUESSED_NULLS * self._column.nullable

    def _values(self) -> Spec:
        column, use = self._column, self._use
        if column.members:
            return self._struct()
        if column.item:
            return self._several(column.item)
        if is_category(column) and not use.is_open and not column.counter:
            return self._category()
        if column.type in _FIXED:
            self.guesses += ["range"] if "between" in _FIXED[column.type] else []
            return _FIXED[column.type] | self._repeats()
        if column.type in ("date", "timestamp"):
            return self._times()
        if column.type in NUMBER_TYPES:
            return self._numbers()
        if column.type == "blob":
            return {"blob": self._sizes(f"{column.length}" if (column.length or 999) < 100 else "100..2000")}
        return self._text() | self._repeats() | ({"type": "ascii"} if column.type == "ascii" else {})

    def _inner(self, column: SourceColumn, *, is_required: bool) -> Any:
        rows = column.profile.rows if column.profile else 0
        inner = _FieldWriter(column, FieldUse(self._column.name, rows, is_required=is_required))
        spec = inner.spec()
        self.guesses += inner.guesses
        return spec

    def _struct(self) -> Spec:
        members: Spec = {}
        for name, member in self._column.members.items():
            members[new_name(name, members)] = self._inner(member, is_required=False)
        return {"struct": members} | (
            {"type": new_name(self._column.label, ())} if self._column.label else {}
        )

    def _several(self, item: SourceColumn) -> Spec:
        column = self._column
        sizes = self._seen.sizes if self._seen else None
        most = min(sizes.largest, _MOST_ITEMS) if sizes else 3
        inner = _FieldWriter(item, FieldUse(column.name, 0, is_open=column.type == "set", is_required=True))
        spec = {column.type: inner.spec()}
        self.guesses += inner.guesses
        if column.type == "map":
            most = min(most, 100)
            spec["keys"] = [f"key_{number}" for number in range(1, max(most, 1) + 1)]
        if column.length or (sizes and sizes.largest):
            return spec | {"size": column.length or (sizes and distribution(sizes.capped(most)))}
        self.guesses.append("size")
        return spec | {"size": f"{0 if sizes else 1}..{max(most, 1)}"}

    def _sizes(self, guess: str) -> object:
        if self._seen and self._seen.sizes and self._seen.sizes.largest:
            return distribution(self._seen.sizes.capped(1 << 20))
        self.guesses.append("size")
        return guess

    def _text(self) -> Spec:
        column, sizes = self._column, self._seen.sizes if self._seen else None
        provider = provider_for(column.name, self._use.table)
        if self._seen and self._seen.forms in ({"email"}, {"url"}):
            provider = provider_for(next(iter(self._seen.forms)), "")
        if provider and sizes and abs(provider.size - sizes.mean) <= max(8, sizes.mean / 3):
            return {"faker": provider.name}
        if provider and not sizes and provider.size <= (column.length or provider.size):
            self.guesses.append("size")
            return {"faker": provider.name}
        most = column.length or 1 << 20
        if column.guess and column.length:
            return {"text": most}
        low, high = (50, 500) if is_prose(column.name) else (8, 30)
        return {"text": self._sizes(f"{min(low, most)}..{min(high, most)}" if most > low else str(most))}

    def _repeats(self) -> Spec:
        profile, use = _enough(self._column), self._use
        if use.is_open or self._column.type == "timeuuid":
            return {}
        if profile is None:
            if not (use.is_looked_up and subject_of(self._column.name)):
                return {}
            self.guesses.append("distinct")
            return {"distinct": max(use.rows // 10, 1)}
        distinct, top = profile.distinct(use.rows), profile.tally.commonest(1)[0] / profile.present
        if top > max(0.1, 5 / distinct):
            self.notes.append(f"its commonest value is {percent(top)} of all")
        values = max(use.rows, profile.rows) * (1 - profile.null_share)
        return {"distinct": distinct} if distinct < values / 2 else {}

    def _category(self) -> Spec:
        """The values that the schema or a query names, and stand-ins for the others."""
        column, profile = self._column, _enough(self._column)
        named = ["true", "false"] if column.type == "boolean" else [*column.choices, *self._use.constants]
        if profile and profile.numbers and profile.numbers[1] - profile.numbers[0] < 1000:
            named += [
                str(n)
                for n in range(int(profile.numbers[0]), int(profile.numbers[1]) + 1)
                if profile.tally.count_of(str(n))
            ]
        counts: dict[str, float] = {value: profile.tally.count_of(value) if profile else 1 for value in named}
        if profile:
            others: list[float] = [*profile.tally.commonest(_FEW_VALUES)]
            for count in (each for each in counts.values() if each in others):
                others.remove(count)
            counts = {
                value: count or 0.5
                for value, count in counts.items()
                if count or value in self._use.constants
            }
        else:
            others = [] if column.choices or column.type == "boolean" else [1] * max(4 - len(counts), 1)
            self.guesses.append("shares")
        is_number = column.type in INTEGER_TYPES
        stand_ins = (str(n) if is_number else f"{column.name[:12]}_{n}" for n in range(1, 100))
        counts |= dict(zip((each for each in stand_ins if each not in counts), others, strict=False))
        total = sum(counts.values())
        weights = {
            constant(value, column): float(f"{100 * count / total:.3g}") for value, count in counts.items()
        }
        spec: Spec = {"one_of": weights if len(set(counts.values())) > 1 else list(weights)}
        return spec | ({"type": column.type} if column.type not in ("text", "int", "boolean") else {})

    def _times(self) -> Spec:
        column, profile = self._column, _enough(self._column, _ENOUGH_FOR_A_RANGE)
        if self._use.counts_up and column.type == "date":
            return {"sequence": str(_GUESSED_YEAR[0])}
        first, last = (
            (date(1950, 1, 1), date(2005, 1, 1)) if "birth" in column.name.lower() else _GUESSED_YEAR
        )
        measured = None
        with suppress(ValueError):  # MySQL takes the 31st of any month.
            measured = profile and profile.days and list(map(date.fromisoformat, profile.days))
        if measured:
            first, last = measured[0], measured[1] + timedelta(days=1)
            if (last - first).days > 90:
                first, last = (
                    first.replace(day=1),
                    (measured[1].replace(day=1) + timedelta(days=31)).replace(day=1),
                )
        else:
            self.guesses.append("range")
        time = "T00:00:00" if column.type == "timestamp" else ""
        return {"between": f"{first}{time}..{last}{time}"}

    def _numbers(self) -> Spec:
        column, use, profile = self._column, self._use, _enough(self._column, _ENOUGH_FOR_A_RANGE)
        typed = {} if column.type in ("int", "decimal") else {"type": column.type}
        if use.counts_up and column.type in INTEGER_TYPES:
            return {"sequence": 1} | typed
        low, high = 1.0, 10.0 if words(column.name)[-1:] in (["quantity"], ["qty"], ["rating"]) else 1000.0
        if profile and profile.numbers:
            low, high = _outwards(*profile.numbers)
        elif use.is_open:
            high = max(use.rows, high)
        else:
            self.guesses.append("range")
        if column.type in BITS:
            reach = 2 ** (BITS[column.type] - 1) // 1024 * 1023 or 100
            low, high = max(min(low, reach - 1), -reach), min(high, reach)
        places = 0
        if column.type not in INTEGER_TYPES:
            places = min(max(profile.places if profile else column.places or 2, 1), 4)
            low, high = max(min(low, 1e10), -1e10), max(min(high, 1e10), -1e10)
        ends = f"{math.floor(low * 10**places) / 10**places:.{places}f}..{math.ceil(high * 10**places) / 10**places:.{places}f}"
        return {"between": ends} | typed | (self._repeats() if use.is_looked_up else {})


def _outwards(low: float, high: float) -> tuple[float, float]:
    """To two digits of the width, so that neither end is some row's own value but by chance."""
    step = 10.0 ** (math.floor(math.log10(high - low or abs(high) or 1)) - 1)
    low_step = min(step, 10.0 ** math.floor(math.log10(low))) if low > 0 else step
    return math.floor(low / low_step + 1e-9) * low_step, math.ceil(high / step - 1e-9) * step


def constant(text: str, column: SourceColumn) -> object:
    if column.type == "boolean":
        return text.lower() in ("true", "t", "1", "y", "yes")
    return text if column.type in NUMBER_TYPES else Verbatim(text)
