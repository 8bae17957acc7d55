"""Values as they are typed in a study, turned into the plain form of their type."""

import re
from base64 import b64encode
from collections import OrderedDict
from collections.abc import Iterable
from datetime import date, datetime, time
from decimal import Decimal
from ipaddress import ip_address
from uuid import UUID

from harness.study.fake import timestamp
from harness.study.fields import INTEGERS, Type, Value, as_float
from harness.study.parsing import amounts
from harness.study.parsing.document import Items, Pairs, Word, YamlNode, blank
from harness.study.parsing.faults import Fault, listed

BITS = {"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64}
_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d.*", re.ASCII)
_TIME = re.compile(r"\d\d:\d\d(:\d\d)?", re.ASCII)
_DURATION = re.compile(r"\d+ ?[smhdw]", re.ASCII)
_NARROW = {
    "time": "08:30:00",
    "duration": "30s",
    "float": "1.5",
    "blob": "0xcafe",
    "inet": "192.0.2.1",
    "ascii": "plain",
}
_EXAMPLES = {
    "date": "2026-03-01",
    "timestamp": "2026-03-01T12:00:00",
    "uuid": "123e4567-e89b-42d3-a456-426614174000",
}


def null(node: YamlNode) -> bool:
    return blank(node) or (isinstance(node, Word) and not node.quoted and node in ("null", "Null", "NULL"))


def fits(value: float, integers: str) -> bool:
    return -(1 << BITS[integers] - 1) <= value < 1 << BITS[integers] - 1


def plain(node: YamlNode, type: Type) -> Value:
    if null(node):
        raise Fault(node, "only an optional field can be null. Give a value, in quotes if it is text.")
    if type.name in ("list", "set"):
        if not isinstance(node, Items):
            raise Fault(node, f"this field is a {type.name}. Write its items in brackets: [a, b].")
        assert type.item
        items = [plain(item, type.item) for item in node]
        return sorted(set(items)) if type.name == "set" else items
    if type.name in ("map", "struct"):
        return _members(node, type)
    word = amounts.word(node, f"one {type.declared} value")
    return _narrow(word, type.stored) if type.stored in _NARROW else _scalar(word, type.name)


def _narrow(word: Word, type: str) -> Value:
    if type == "duration":
        return amounts.seconds(word)
    try:
        if type == "time":
            moment = time.fromisoformat(word)
            return moment.hour * 3600 + moment.minute * 60 + moment.second
        if type == "float":
            return as_float(amounts.number(word))
        if type == "blob":
            return b64encode(bytes.fromhex(word.removeprefix("0x"))).decode()
        return str(ip_address(word)) if type == "inet" else word.encode("ascii").decode()
    except ValueError:
        raise Fault(word, f"`{word}` is not of type {type}. Write it like {_NARROW[type]}.") from None


def _members(node: YamlNode, type: Type) -> Value:
    if not isinstance(node, Pairs):
        raise Fault(node, f"this field is a {type.name}. Write it like {{name: value}}.")
    if type.item:
        return {str(key): plain(item, type.item) for key, item in node.items()}
    members = dict(type.members)
    if set(node) != set(members):
        raise Fault(node, f"this struct has other members. Give exactly {listed(members)}.")
    return {name: plain(node[Word(name, node.line)], member) for name, member in members.items()}


def _scalar(word: Word, type: str) -> Value:
    if type in INTEGERS:
        if not fits(amounts.integer(word), type):
            raise Fault(word, f"`{word}` does not fit the type {type}. Use a smaller number or a wider type.")
        return amounts.integer(word)
    if type in ("double", "decimal"):
        return amounts.number(word)
    if type == "boolean":
        return amounts.truth(word)
    try:
        if type == "date":
            return date.fromisoformat(word).isoformat()
        if type == "timestamp":
            return timestamp(datetime.fromisoformat(word))
        return str(UUID(word) if type == "uuid" else word)
    except (ValueError, OverflowError):
        raise Fault(word, f"`{word}` is not a {type}. Write it like {_EXAMPLES[type]}.") from None


def kind(text: str) -> str:
    """The type that a value looks like."""
    if text in ("true", "True", "TRUE", "false", "False", "FALSE"):
        return "boolean"
    if amounts.NUMBER.fullmatch(text) and not re.match(r"0\d", text):  # 02134 is a postal code
        if "." in text or "e-" in text.lower():
            return "decimal"
        return "int" if fits(float(text), "int") else "bigint"
    return "date" if _DATE.fullmatch(text) else "timestamp" if _TIMESTAMP.fullmatch(text) else "text"


def measure(text: str) -> str:
    """The same for the end of a range, where `08:00` and `30s` cannot be meant as text."""
    return "time" if _TIME.fullmatch(text) else "duration" if _DURATION.fullmatch(text) else kind(text)


def widest(kinds: Iterable[str]) -> str:
    """The type that holds values of all these."""
    found = set(kinds)
    for family in (
        ("boolean",),
        ("int", "bigint", "decimal"),
        ("date", "timestamp"),
        ("time",),
        ("duration",),
    ):
        if found <= set(family):
            return max(found, key=family.index)
    return "text"


def places(word: Word) -> int:
    return max(0, -int(Decimal(word).as_tuple().exponent))


def argument(node: YamlNode) -> object:
    """What Faker is handed. It takes dates as objects, and weights only in an ordered dictionary."""
    if isinstance(node, Items):
        return [argument(item) for item in node]
    if isinstance(node, Pairs):
        return OrderedDict((argument(key), argument(item)) for key, item in node.items())
    if null(node):
        return None
    type = "text" if node.quoted else kind(node)
    if type in ("date", "timestamp"):
        return (date if type == "date" else datetime).fromisoformat(_scalar(node, type))
    return amounts.integer(node) if type in INTEGERS else _scalar(node, type)
