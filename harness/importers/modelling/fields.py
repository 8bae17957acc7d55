"""What a field's values are: as measured where there was data, and otherwise guessed from its name and type.

No text from a row is used. Numbers and dates give only the ends of their range, rounded outwards.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from harness.importers.catalog import SourceColumn
from harness.importers.measuring import INTEGER_TYPES, NUMBER_TYPES, type_by_form
from harness.importers.modelling.categories import is_category, one_of
from harness.importers.modelling.providers import is_prose, provider_for
from harness.importers.modelling.ranges import day_range, number_range
from harness.importers.naming import new_name, subject_of, words
from harness.importers.outline import Noted, Spec
from harness.importers.statistics import Frequencies
from harness.wording import counted, percent

_ENOUGH_FOR_A_RANGE = 5
_GUESSED_NULLS = 0.2
_GUESSED_YEAR = date(2025, 7, 1), date(2026, 7, 1)
_GUESSED_BIRTHS = date(1950, 1, 1), date(2005, 1, 1)
_SHORTEST_KEY = 8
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


def optional_share(measured: float | None) -> float:
    return _GUESSED_NULLS if measured is None else min(max(float(f"{measured:.2g}"), 0.0001), 0.99)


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
        self._ranging = self._seen if self._seen and self._seen.present >= _ENOUGH_FOR_A_RANGE else None
        self.guesses: list[str] = []
        self.notes: list[str] = []

    def spec(self) -> Any:
        spec = self._values()
        share = self._column.null_share
        if share != 0 and not self._use.is_required:
            spec["optional"] = optional_share(share)
            self.guesses += ["nulls"] if share is None else []
        return spec["faker"] if list(spec) == ["faker"] else spec

    def _values(self) -> Spec:
        column, use = self._column, self._use
        if column.members:
            return self._struct()
        if column.item:
            return self._several(column.item)
        if is_category(column) and not use.is_open:
            self.guesses += [] if column.telling_profile or len(column.choices) == 1 else ["shares"]
            return one_of(column, use.constants)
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
            self.guesses += [] if self._ranging else [f"size, from {counted(self._seen.present, 'value')}"]
            if self._use.is_open and not self._ranging:  # An example's key may be too short to stay unique.
                return max(self._seen.sizes.largest, _SHORTEST_KEY)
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
        profile, use = self._column.telling_profile, self._use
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

    def _times(self) -> Spec:
        column, seen = self._column, self._ranging
        if self._use.counts_up and column.type == "date":
            return {"sequence": str(_GUESSED_YEAR[0])}
        ends = day_range(seen.days) if seen and seen.days else None
        if ends is None:
            self.guesses.append("range")
            ends = _GUESSED_BIRTHS if "birth" in column.name.lower() else _GUESSED_YEAR
        time = "T00:00:00" if column.type == "timestamp" else ""
        return {"between": f"{ends[0]}{time}..{ends[1]}{time}"}

    def _numbers(self) -> Spec:
        column, use, seen = self._column, self._use, self._ranging
        typed = {} if column.type in ("int", "decimal") else {"type": column.type}
        if use.counts_up and column.type in INTEGER_TYPES:
            return {"sequence": 1} | typed
        if seen and seen.numbers:
            low, high = seen.numbers
        elif use.is_open:
            low, high = 1, max(use.rows, 1000)
        else:
            self.guesses.append("range")
            low, high = 1, 10 if words(column.name)[-1:] in (["quantity"], ["qty"], ["rating"]) else 1000
        places = min(max(seen.places if seen else column.places or 2, 1), 4)
        ends = number_range(low, high, column.type, 0 if column.type in INTEGER_TYPES else places)
        return {"between": ends} | typed | (self._repeats() if use.is_looked_up else {})
