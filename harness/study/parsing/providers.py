"""Resolves a Faker provider, and infers the type of its values."""

import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from uuid import UUID

from faker.config import AVAILABLE_LOCALES

from harness.errors import BadInput
from harness.study import fake
from harness.study.fields import INTEGERS, Fake, Type
from harness.study.parsing import values
from harness.study.parsing.document import Items, Pairs, Word, YamlNode
from harness.study.parsing.faults import Fault, nearest

_SAMPLES = 16
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TYPES: dict[type, str] = {
    bool: "boolean",
    float: "double",
    Decimal: "decimal",
    datetime: "timestamp",
    date: "date",
    UUID: "uuid",
    time: "text",
    bytes: "text",
}
# A declared type converts nothing, so it must hold the values as they are.
_DECLARABLE = {
    **dict.fromkeys(INTEGERS, (*INTEGERS, "varint")),
    **dict.fromkeys(("double", "decimal"), ("double", "decimal")),
    **{name: (name, "text") for name in ("uuid", "date")},
    "timestamp": ("timestamp", "timeuuid", "text"),
    "text": ("text", "ascii", "inet"),
}
# What to write in place of a type's name.
_FOR_TYPES = {
    "string str varchar": "`word`, `name` or {text: 20..200}",
    "int integer bigint long number": "{between: 1..100}",
    "float double decimal": "{between: 0.50..99.99}",
    "timestamp datetime": "{between: 2026-01-01T00:00:00..2026-12-31T00:00:00}",
    "bool": "`boolean`",
    "blob bytes": "{blob: 2KB}",
    "inet": "{faker: ipv4, type: inet}",
    "duration": "{between: 30s..2h}",
    "uuid guid": "`uuid4`",
}


def locale(word: Word) -> str:
    name = word.replace("-", "_")
    if name not in AVAILABLE_LOCALES:
        close = nearest(name, AVAILABLE_LOCALES)
        fix = f"Did you mean `{close}`?" if close else "Write it like en_US or de_DE."
        raise Fault(word, f"Faker has no locale `{word}`. {fix}")
    return name


def provider(name: Word, args: YamlNode | None, keywords: dict[Word, YamlNode], locale: str) -> Fake:
    known = fake.providers(locale)
    if name not in known and name not in fake.REFUSED:
        raise Fault(name, f"Faker has no provider `{name}` for {locale}. {_instead(name, known)}")
    if isinstance(args, Word):
        raise Fault(args, "`args` is a list or a mapping. Put the argument in brackets.")
    named = keywords | args if isinstance(args, Pairs) else keywords
    return Fake(
        str(name),
        tuple(values.argument(item) for item in args) if isinstance(args, Items) else (),
        {str(key): values.argument(item) for key, item in named.items()},
        locale,
    )


def _instead(name: str, known: Iterable[str]) -> str:
    for types, field in _FOR_TYPES.items():
        if name.casefold() in types.split():
            return f"A field says what its values are, not their type: write it like {field}."
    if ".." in name:
        return f"Write a range as {{between: {name}}}."
    close = nearest(name, [other for other in known if other not in fake.REFUSED])
    return f"Did you mean `{close}`?" if close else "Name one such as `word`, or write {between: 1..9}."


def infer(source: Fake, at: Word, declared: Word | None) -> Type:
    try:
        drawn = fake.originals(source, _SAMPLES, seed=0)
    except BadInput as error:
        raise Fault(at, str(error).replace("The", "the", 1)) from None
    found = _type(drawn, source.provider)
    if found is None:
        raise Fault(
            at,
            f"the values of the Faker provider `{at}` have no one type that a database can store. "
            "Use a simpler provider, with `optional`, `list` or `struct` if need be.",
        )
    if declared is None:
        return found
    too_wide = declared in INTEGERS and any(
        isinstance(n, int) and not values.fits(n, declared) for n in drawn
    )
    texts = [value for value in drawn if isinstance(value, str)]
    unfit = (declared == "ascii" and not all(map(str.isascii, texts))) or (
        declared == "inet" and not (texts and source.provider.startswith("ipv") and "/" not in texts[0])
    )
    if declared not in _DECLARABLE.get(found.name, (found.name,)) or too_wide or unfit:
        raise Fault(
            declared,
            f"`{at}` gives {found.name} values, which do not fit the type {declared}. "
            "Remove `type`, or choose another provider.",
        )
    return Type.named(str(declared))


def _type(drawn: Sequence[object], label: str) -> Type | None:
    kinds = {type(value) for value in drawn}
    if len(kinds) != 1:
        return Type("double") if kinds == {int, float} else None
    numbers = [abs(value) for value in drawn if type(value) is int]
    if numbers:
        # With room to spare, since these are only a sample.
        return Type("int") if max(numbers) < 2**24 else Type("bigint") if max(numbers) < 2**63 else None
    texts = [value for value in drawn if isinstance(value, str)]
    if texts:
        if all(_UUID.fullmatch(text) for text in texts):
            return Type("uuid")
        return Type("date" if label == "date" and all(values.kind(t) == "date" for t in texts) else "text")
    lists = [value for value in drawn if isinstance(value, list | tuple)]
    if lists:
        item = _type([item for items in lists for item in items], label)
        return item and Type("list", item)
    structs = [value for value in drawn if isinstance(value, dict)]
    if structs:
        members = {name: _type([struct.get(name) for struct in structs], name) for name in structs[0]}
        typed = tuple((name, member) for name, member in members.items() if member)
        stable = typed and all(len(struct) == len(typed) for struct in structs)
        return Type("struct", members=typed, label=label) if stable else None
    name = _TYPES.get(kinds.pop())
    return Type(name) if name else None
