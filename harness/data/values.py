"""The values of one field, a column at a time."""

from __future__ import annotations

import json
import re
from base64 import b64encode
from collections.abc import Callable
from functools import cache, cached_property
from itertools import islice

import numpy as np

from harness.data.rng import Ints, KeyedRng, expand
from harness.data.scales import ORDERED, Scale
from harness.errors import BadInput
from harness.study import fields
from harness.study.fake import samples
from harness.study.fields import Field, Value

ENDLESS = 2**62
Siblings = Callable[[str], list[Value]]  # another field's values for the same records


class Maker:
    """Makes a field's values in two ways: `_draw` at random, and `_nth`, a different one for every code."""

    def __init__(self, field: Field, place: str, rng: KeyedRng, pool: int) -> None:
        self.field = field
        self.place = place
        self.rng = rng
        self.pool = pool  # how many samples to take from Faker

    def values(self, ids: Ints, siblings: Siblings, codes: Ints | None = None) -> list[Value]:
        """Different codes give different values. Without codes, the values are drawn by id."""
        if codes is None and self.field.distinct:
            count = self.size or self.field.distinct
            # The first records use every value once. If the later ones took turns too, then neighbours, such
            # as one parent's children, would share a value far less often than any other two records do.
            rng = self.rng / "distinct"
            first = rng.spread(ids, count, np.zeros_like(ids))
            codes = np.where(ids < count, first, (rng / "later").between(ids, 0, count - 1))
            if not self.size:
                ids, codes = codes, None
        values = self._draw(ids, siblings) if codes is None else self.nth(codes)
        if self.field.optional:
            for absent in np.flatnonzero((self.rng / "absent").share(ids) < self.field.optional).tolist():
                values[absent] = None
        return values

    @cached_property
    def size(self) -> int:
        """How many codes stay within the field's own range or pool; 0 if it has no use for codes."""
        wanted = self.field.distinct
        if wanted and isinstance(self, _PoolMaker) and self.field.type.name == "text":
            return wanted
        return min(self._size(), wanted or ENDLESS)

    def nth(self, codes: Ints) -> list[Value]:
        if self.field.distinct and self._size() < ENDLESS:  # from all over the range, not from its start
            codes = self.rng.spread(codes, self._size(), np.zeros_like(codes))
        return self._nth(codes)

    def codes(self, rng: KeyedRng, count: int, weighted: bool) -> Ints:
        """That many codes at random, within `size`."""
        return rng.between(np.arange(count), 0, min(self.size, 2**31) - 1)

    def extremes(self, top: int) -> list[Value]:
        """Values among which are the least and the greatest, with codes up to `top`."""
        return self._nth(np.array([0, max(top, self._size() - 1)]))

    @cached_property
    def scale(self) -> Scale:
        return Scale.of(self.field.type, self.place)

    def _size(self) -> int:
        return 0

    def _draw(self, ids: Ints, siblings: Siblings) -> list[Value]:
        return self._nth(self.rng.between(ids, 0, self._size() - 1))

    def _nth(self, codes: Ints) -> list[Value]:
        raise BadInput(
            f"{self.place} has too few different values to be unique. "
            "Add a field with more values to the key, or make fewer records."
        )

    def _part(self, field: Field, name: str) -> Maker:
        return maker(field, f"{self.place}.{name}", self.rng / "part" / name, self.pool)


class _Uuids(Maker):
    def _size(self) -> int:
        return ENDLESS

    def _nth(self, codes: Ints) -> list[Value]:
        return _uuids(self.rng, codes)


class _BetweenMaker(Maker):
    def __init__(self, source: fields.Between, field: Field, place: str, rng: KeyedRng, pool: int) -> None:
        super().__init__(field, place, rng, pool)
        self.scale = Scale.of(field.type, place, source.places)
        self._low, self._high = self.scale.ticks([source.low, source.high]).tolist()

    def _size(self) -> int:
        return int(min(self._high - self._low + 1, ENDLESS))

    def _nth(self, codes: Ints) -> list[Value]:
        return self.scale.values(codes + self._low)


class _SequenceMaker(Maker):
    def __init__(self, source: fields.Sequence, field: Field, place: str, rng: KeyedRng, pool: int) -> None:
        super().__init__(field, place, rng, pool)
        self._start = self.scale.ticks([source.start])
        self._step = round(source.step * self.scale.per_unit) or 1

    def extremes(self, top: int) -> list[Value]:
        return self._nth(np.array([0, top]))

    def _size(self) -> int:
        return ENDLESS

    def _draw(self, ids: Ints, siblings: Siblings) -> list[Value]:
        return self._nth(self.rng.between(ids, 0, 99))  # inside a struct or a list there is nothing to count

    def _nth(self, codes: Ints) -> list[Value]:
        return self.scale.values(codes * self._step + self._start)


class _AfterMaker(Maker):
    def __init__(self, source: fields.After, field: Field, place: str, rng: KeyedRng, pool: int) -> None:
        super().__init__(field, place, rng, pool)
        self._source = source

    def _draw(self, ids: Ints, siblings: Siblings) -> list[Value]:
        amounts = self.scale.amounts(self.rng, ids, self._source.low, self._source.high)
        return self.scale.shift(siblings(self._source.field), amounts)


class _TextMaker(Maker):
    def __init__(self, source: fields.Text, field: Field, place: str, rng: KeyedRng, pool: int) -> None:
        super().__init__(field, place, rng, pool)
        self._source = source

    def _size(self) -> int:
        return ENDLESS

    def _draw(self, ids: Ints, siblings: Siblings) -> list[Value]:
        return self._cut(ids)

    def _nth(self, codes: Ints) -> list[Value]:
        numbers = (f"{code:x}" for code in codes.tolist())
        pairs = zip(numbers, self._cut(codes), strict=True)
        return [f"{number} {text}"[: max(len(text), len(number))] for number, text in pairs]

    def _cut(self, ids: Ints) -> list[str]:
        starts = self.rng.between(ids, 0, 2**19)
        stops = starts + _sizes(self._source, self.rng / "size", ids)
        parts = map(slice, starts.tolist(), stops.tolist())
        if self.field.type.stored == "blob":
            noise = _noise(self._source.high + 2**19)
            return [b64encode(noise[part]).decode() for part in parts]
        prose = _prose(self._source.high + 2**19)
        return [prose[part] for part in parts]


class _PoolMaker(Maker):
    """Values from a list: Faker's samples, or the choices of `one_of`."""

    @cached_property
    def _samples(self) -> list[Value]:
        source = self.field.source
        if isinstance(source, fields.Fake):
            return samples(source, self.pool, self.rng.seed)
        assert isinstance(source, fields.OneOf)
        return list(source.values)

    @cached_property
    def _different(self) -> list[Value]:
        different = {_as_text(value): value for value in self._samples if value is not None}
        if self.field.type.name == "text" and isinstance(self.field.source, fields.Fake):
            # Leave out what another value could turn into.
            return [text for text in different if (stem := _stem(text)) == text or stem not in different]
        return list(different.values())

    def codes(self, rng: KeyedRng, count: int, weighted: bool) -> Ints:
        if not (weighted and isinstance(self.field.source, fields.OneOf)):
            return super().codes(rng, count, weighted)
        codes: Ints = np.array([self._different.index(value) for value in self._samples])
        return codes[self._places(rng, np.arange(count))]

    def _places(self, rng: KeyedRng, ids: Ints) -> Ints:
        source = self.field.source
        if not (isinstance(source, fields.OneOf) and source.weights):
            return rng.between(ids, 0, len(self._samples) - 1)
        return np.searchsorted(np.cumsum(source.weights)[:-1] / sum(source.weights), rng.share(ids), "right")

    def extremes(self, top: int) -> list[Value]:
        return self._different + (self._nth(np.array([top])) if top >= self._size() else [])

    def _size(self) -> int:
        return len(self._different)

    def _draw(self, ids: Ints, siblings: Siblings) -> list[Value]:
        pool = self._samples
        places = self._places(self.rng, ids)
        if isinstance(self.field.source, fields.Fake):  # no sample is used twice before all are used once
            places = np.where(ids < len(pool), ids, places)
        return [pool[place] for place in places.tolist()]

    def _nth(self, codes: Ints) -> list[Value]:
        pool, kind = self._different, self.field.type.name
        laps, places = np.divmod(codes, len(pool))
        values = [pool[place] for place in places.tolist()]
        if not laps.any():
            return values
        if kind == "text":
            return [_suffixed(*pair) for pair in zip(values, laps.tolist(), strict=True)]
        past = np.flatnonzero(laps)
        if kind == "uuid":
            more = _uuids(self.rng, codes[past])
        elif kind in ORDERED:
            steps = (codes[past] - len(pool) + 1) * self.scale.per_unit
            more = self.scale.values(self.scale.ticks([max(pool)]) + steps)
        else:
            more = super()._nth(codes)
        for place, value in zip(past.tolist(), more, strict=True):
            values[place] = value
        return values


class _StructMaker(Maker):
    def __init__(self, source: fields.Struct, field: Field, place: str, rng: KeyedRng, pool: int) -> None:
        super().__init__(field, place, rng, pool)
        self._members = {name: self._part(member, name) for name, member in source.members.items()}

    def _draw(self, ids: Ints, siblings: Siblings) -> list[Value]:
        def member(name: str) -> list[Value]:
            return self._members[name].values(ids, member)

        return as_dicts({name: member(name) for name in self._members}, len(ids))


class _SeveralMaker(Maker):
    def __init__(self, source: fields.Several, field: Field, place: str, rng: KeyedRng, pool: int) -> None:
        super().__init__(field, place, rng, pool)
        self._source = source
        self._item = self._part(source.item, "item")

    def _draw(self, ids: Ints, siblings: Siblings) -> list[Value]:
        source, kind = self._source, self.field.type.name
        choices = len(source.keys) if kind == "map" else self._item.size if kind == "set" else 0
        counts = np.minimum(_sizes(source, self.rng, ids), choices or ENDLESS)
        owners, ranks = expand(counts)
        chosen = ranks  # different choices within one record
        if choices and not isinstance(self._item, _SequenceMaker):
            chosen = (self.rng / "choice").spread(ranks, choices, ids[owners])

        def outer(name: str) -> list[Value]:
            values = siblings(name)
            return [values[owner] for owner in owners.tolist()]

        codes = chosen if kind == "set" and choices else None
        items = self._item.values(ids[owners] * source.high + ranks, outer, codes)
        if kind == "map":
            entries = list(zip((source.keys[place] for place in chosen.tolist()), items, strict=True))
            return [dict(sorted(some)) for some in split(entries, counts)]
        lists = split(items, counts)
        if kind == "list":
            return lists
        if source.item.type.name in fields.SCALARS:
            return [sorted(set(some)) for some in lists]
        return [[v for _, v in sorted({_as_text(v): v for v in some}.items())] for some in lists]


def maker(field: Field, place: str, rng: KeyedRng, pool: int) -> Maker:
    rest = (field, place, rng, pool)
    match field.source:
        case fields.RandomUuid():
            return _Uuids(*rest)
        case fields.Fake() | fields.OneOf():
            return _PoolMaker(*rest)
        case fields.Between():
            return _BetweenMaker(field.source, *rest)
        case fields.Sequence():
            return _SequenceMaker(field.source, *rest)
        case fields.After():
            return _AfterMaker(field.source, *rest)
        case fields.Text():
            return _TextMaker(field.source, *rest)
        case fields.Struct():
            return _StructMaker(field.source, *rest)
        case fields.Several():
            return _SeveralMaker(field.source, *rest)
        case fields.Snapshot() | fields.Aggregate() | fields.Formula() | fields.Member():  # from other values
            return Maker(*rest)


def _sizes(source: fields.Text | fields.Several, rng: KeyedRng, ids: Ints) -> Ints:
    if source.percentiles:
        return source.percentiles.at(rng.share(ids))
    return rng.between(ids, source.low, source.high)


@cache
def _noise(size: int) -> bytes:
    return KeyedRng("noise").bits(np.arange(size // 8 + 1)).astype("<u8").tobytes()


def as_dicts(columns: dict[str, list[Value]], count: int) -> list[dict[str, Value]]:
    rows: list[dict[str, Value]] = [{} for _ in range(count)]
    for name, values in columns.items():
        for row, value in zip(rows, values, strict=True):
            row[name] = value
    return rows


def split(items: list[Value], counts: Ints) -> list[list[Value]]:
    rest = iter(items)
    return [list(islice(rest, count)) for count in counts.tolist()]


def _uuids(rng: KeyedRng, codes: Ints) -> list[Value]:
    raw = np.stack([rng.bits(codes), rng.bits(~codes)], axis=1).astype("<u8").view(np.uint8)
    raw[:, 6] = raw[:, 6] & 0x0F | 0x40  # version 4
    raw[:, 8] = raw[:, 8] & 0x3F | 0x80
    digits = np.frombuffer(raw.tobytes().hex().encode(), np.uint8).reshape(-1, 32)
    text = np.empty((len(codes), 37), np.uint8)
    text[:] = _UUID_FORM
    text[:, _UUID_DIGITS] = digits
    return list(text.tobytes().decode().split())


_UUID_FORM = np.frombuffer(b"00000000-0000-0000-0000-000000000000 ", np.uint8)
_UUID_DIGITS = np.flatnonzero(np.equal(_UUID_FORM, ord("0")))


@cache
def _prose(size: int) -> str:
    """English words, so that a character is a byte and a database compresses them as it would real text."""
    words = samples(fields.Fake("word", (), {}, "en_US"), 2000, 0)
    places = KeyedRng("prose").between(np.arange(size // 2), 0, len(words) - 1)
    return " ".join([words[place] for place in places.tolist()])[:size]


def _as_text(value: Value) -> str:
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True)


def _suffixed(text: str, lap: int) -> str:
    """`AZ123-2`, or `ann-2@example.com`."""
    name, at, domain = text.partition("@")
    return f"{name}-{lap}{at}{domain}" if lap else text


def _stem(text: str) -> str:
    name, at, domain = text.partition("@")
    return re.sub(r"-\d+$", "", name) + at + domain
