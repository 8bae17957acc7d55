"""The CQL type of each field and nest, with the conversions to and from what the driver's codecs take."""

import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from operator import itemgetter
from types import SimpleNamespace
from typing import Any, Self
from uuid import UUID

from harness.backends.names import own, plain, unused
from harness.plan.places import member_key
from harness.study.fields import Type, Value, as_float
from harness.study.shapes import Nest, Row, Shape

Convert = Callable[[Any], Any]

# With the words that are not reserved, but that a SELECT reads as keywords.
_RESERVED = frozenset(
    """
    add allow alter and apply asc authorize batch begin by cast columnfamily count create default delete
    desc describe distinct drop entries execute false from full grant if in index infinity insert into is
    json keyspace limit materialized maxwritetime mbean mbeans modify nan norecursive not null of on or
    order primary rename replace revoke schema select set table to token true truncate ttl unlogged unset
    update use using view where with writetime
    """.split()
)
_BUILT_IN = frozenset(
    """
    ascii bigint bitstring blob boolean byte complex counter date decimal double duration enum float frozen
    inet int interval list macaddr map smallint text time timestamp timeuuid tinyint tuple uuid varchar
    varint vector
    """.split()
)
# Of a table, a type, or a column with an index.
NAME = re.compile(r"\w{1,48}", re.ASCII)
_GREGORIAN = datetime(1582, 10, 15)  # from which a timeuuid counts
_NS = 10**9
_HALF_MS = timedelta(microseconds=500)  # the driver decodes by way of a float


def quoted(name: str) -> str:
    if re.fullmatch(r"[a-z][a-z0-9_]*", name) and name not in _RESERVED:
        return name
    return '"' + name.replace('"', '""') + '"'


def same(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Codec:
    """Neither conversion is ever given a null."""

    cql: str
    encode: Convert = same
    decode: Convert = same
    cells: bool = False  # a collection or a user type, which must be frozen within another
    empty: Callable[[], Value] = lambda: None  # what a null stands for

    @property
    def frozen(self) -> str:
        return f"frozen<{self.cql}>" if self.cells else self.cql

    def to_driver(self, value: Value) -> Any:
        return None if value is None else self.encode(value)

    def from_driver(self, value: Any) -> Value:
        return self.empty() if value is None else self.decode(value)


class _Uuid(bytes):
    """The driver wants only the `bytes` of a UUID, and making a whole one takes several times as long."""

    __slots__ = ()
    bytes = property(bytes)

    @classmethod
    def of(cls, text: str) -> Self:
        return cls.fromhex(text.replace("-", ""))


def _timeuuid(text: str) -> UUID:
    """With a fixed node and clock sequence, so that a time has just one."""
    milliseconds = (datetime.fromisoformat(text[:-1]) - _GREGORIAN) // timedelta(milliseconds=1)
    ticks = milliseconds * 10_000
    return UUID(fields=(ticks % 2**32, (ticks >> 32) % 2**16, ticks >> 48, 0x80, 0, 1 << 40), version=1)


def _time_of(id: UUID) -> str:
    return (_GREGORIAN + timedelta(milliseconds=id.time // 10_000)).isoformat(timespec="milliseconds") + "Z"


_SCALARS = {
    "timeuuid": Codec("timeuuid", _timeuuid, _time_of),
    "float": Codec("float", same, as_float),
    "blob": Codec("blob", b64decode, lambda data: b64encode(data).decode()),
    "time": Codec("time", lambda seconds: seconds * _NS, lambda time: time.nanosecond_time // _NS),
    "duration": Codec(
        "duration",
        lambda seconds: SimpleNamespace(months=0, days=0, nanoseconds=seconds * _NS),
        lambda duration: duration.nanoseconds // _NS,
    ),
    "uuid": Codec("uuid", _Uuid.of, str),
    "date": Codec("date", date.fromisoformat, str),
    "timestamp": Codec(
        "timestamp",
        lambda text: datetime.fromisoformat(text[:-1]),
        lambda moment: (moment + _HALF_MS).isoformat(timespec="milliseconds") + "Z",
    ),
    "decimal": Codec("decimal", lambda number: Decimal(repr(number)), float),
}


@dataclass(frozen=True)
class Keyed:
    """A nested list as a map from each member's key to the rest of it, or as a set if there is no rest."""

    whole: Codec
    key: Codec  # takes and gives a row of the key's columns
    is_set: bool


class Types:
    """Makes the codecs of one keyspace, and gathers the user types that they need."""

    def __init__(self, prefix: str = "") -> None:
        self.prefix = prefix  # of the names of its types and tables, where others use the keyspace too
        self.user_types: dict[str, str] = {}  # names and their fields, inner types first

    def named(self, name: str) -> str:
        """What a table or a type is called."""
        return plain(self.prefix + name) if self.prefix else own(name, NAME)

    def of(self, type: Type) -> Codec:
        if type.name == "struct":
            return self._user_type(type.label, [(name, self.of(member)) for name, member in type.members])
        if not type.item:
            return _SCALARS.get(type.declared) or Codec(type.declared)
        item = self.of(type.item)
        if type.name == "map":
            return Codec(
                f"map<text, {item.frozen}>",
                lambda items: {key: item.encode(value) for key, value in items.items()},
                lambda items: {key: item.decode(value) for key, value in items.items()},
                cells=True,
            )
        return _sequence(type.name, item, sorted if type.name == "set" else list)

    def nested(self, nest: Nest) -> Codec:
        """A nest as one value."""
        parts = self.parts(nest.shape)
        if not nest.link.many:
            # With all its fields null, a user type that is not frozen could not be told from an absent one.
            certain = any(not path.optional for path in nest.shape.columns.values())
            return self._user_type(nest.shape.entity.name, parts, marked=not certain)
        member = _bare(*parts[0]) if len(parts) == 1 else self._user_type(nest.shape.entity.name, parts)
        return _sequence("list", member, list, empty=list)

    def keyed(self, nest: Nest) -> Keyed:
        parts = self.parts(nest.shape)
        keys = [part for part in parts if part[0] in member_key(nest)]
        if len(keys) == 1:
            key = _bare(*keys[0])
        else:
            key = _fields(f"tuple<{', '.join(codec.frozen for _, codec in keys)}>", keys)
        if len(keys) == len(parts):
            return Keyed(_sequence("set", key, list, empty=list), key, is_set=True)
        rest = self._user_type(nest.shape.entity.name, [part for part in parts if part not in keys])
        whole = Codec(
            f"map<{key.frozen}, {rest.frozen}>",
            lambda rows: {key.encode(row): rest.encode(row) for row in rows},
            lambda members: [key.decode(k) | rest.decode(member) for k, member in members.items()],
            cells=True,
            empty=list,
        )
        return Keyed(whole, key, is_set=False)

    def parts(self, shape: Shape) -> list[tuple[str, Codec]]:
        columns = [(name, self.of(path.field.type)) for name, path in shape.columns.items()]
        return columns + [(name, self.nested(nest)) for name, nest in shape.nests.items()]

    def _user_type(self, label: str, parts: Sequence[tuple[str, Codec]], *, marked: bool = False) -> Codec:
        fields = [f"{quoted(name)} {codec.frozen}" for name, codec in parts]
        if marked:
            fields.append(f"{unused('present', dict(parts))} boolean")
        body, name = ", ".join(fields), self.named(label)
        name = f"{name}_type" if name in _RESERVED or name.lower() in _BUILT_IN else name
        taken = {other for other, theirs in self.user_types.items() if theirs != body}
        while name in taken:
            name = own(f"{name}_", NAME)  # which keeps it short enough
        self.user_types[name] = body
        return _fields(quoted(name), parts, (True,) if marked else ())


def _fields(cql: str, parts: Sequence[tuple[str, Codec]], extra: tuple[Any, ...] = ()) -> Codec:
    """A user type or a tuple: a row here, and a tuple to the driver."""

    def encode(row: Row) -> tuple[Any, ...]:
        return (*[codec.to_driver(row.get(name)) for name, codec in parts], *extra)

    def decode(values: Sequence[Any]) -> Row:
        return {name: codec.from_driver(value) for (name, codec), value in zip(parts, values, strict=False)}

    return Codec(cql, encode, decode, cells=True)


def _bare(name: str, codec: Codec) -> Codec:
    """A row of one column as that column's value."""
    value_of = itemgetter(name)
    return Codec(
        codec.cql, lambda row: codec.encode(value_of(row)), lambda v: {name: codec.decode(v)}, codec.cells
    )


def _sequence(kind: str, item: Codec, gather: Convert, empty: Callable[[], Value] = lambda: None) -> Codec:
    return Codec(
        f"{kind}<{item.frozen}>",
        lambda values: [item.encode(value) for value in values],
        lambda values: gather(map(item.decode, values)),
        cells=True,
        empty=empty,
    )
