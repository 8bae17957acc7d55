"""The small notations of a study: numbers, ranges, sizes and durations."""

import math
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import TypeVar

from harness.study.fields import INTEGERS, Type
from harness.study.parsing.document import Items, Word, YamlNode
from harness.study.parsing.faults import Fault
from harness.units import DAY_S, GB, KB, MB, YEAR_DAYS

T = TypeVar("T", int, float, str)

NUMBER = re.compile(r"[-+]?(\d+(_\d+)*(\.\d+(_\d+)*)?|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
_BYTES = {"": 1, "b": 1, "kb": KB, "kib": KB, "mb": MB, "mib": MB, "gb": GB, "gib": GB}
_BYTES |= {"tb": KB * GB, "tib": KB * GB}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": DAY_S, "w": 7 * DAY_S}
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def word(node: YamlNode, expected: str = "a single value") -> Word:
    if not isinstance(node, Word):
        found = "a list" if isinstance(node, Items) else "a mapping"
        raise Fault(node, f"this is {found}. Write {expected} here.")
    return node


def number(node: YamlNode) -> float:
    text = word(node, "a number")
    if not (NUMBER.fullmatch(text) and math.isfinite(float(text))):
        raise Fault(text, f"`{text}` is not a number. Write it like 1500, 1_500 or 0.25.")
    return float(text)


def positive(node: YamlNode) -> float:
    if not 0 < number(node) <= 1e15:
        raise Fault(node, f"`{node}` is out of range. Give a number above 0, and up to 1e15.")
    return number(node)


def integer(node: YamlNode) -> int:
    text = word(node, "a whole number")
    # `2.000` is two thousand to half of the world, so it is not taken for two.
    if not NUMBER.fullmatch(text) or re.search(r"\.\d{3}$", text) or not number(text).is_integer():
        raise Fault(text, f"`{text}` is not a whole number. Write it like 1500 or 1_500.")
    return int(Decimal(text))


def whole(node: YamlNode, least: int = 0) -> int:
    if not least <= integer(node) <= 10**15:
        raise Fault(node, f"`{node}` is out of range. Give a whole number from {least} to 1e15.")
    return integer(node)


def counted(node: YamlNode) -> int:
    return whole(node, 1)


def truth(node: YamlNode) -> bool:
    text = word(node, "true or false")
    if text.lower() not in _TRUTHS:
        raise Fault(text, f"`{text}` is neither true nor false. Write one of the two.")
    return _TRUTHS[text.lower()]


def share(node: YamlNode) -> float:
    """`true` is one half."""
    if word(node, "true or a share").lower() in _TRUTHS:
        return 0.5 * truth(node)
    if not 0 <= number(node) < 1:
        raise Fault(node, f"`{node}` is not a share. Write true, or a number from 0 to below 1, such as 0.2.")
    return number(node)


def _with_unit(
    node: YamlNode, units: Mapping[str, float], what: str, examples: str, fold: bool = False
) -> float:
    text = word(node, what)
    amount = NUMBER.match(text)
    unit = text[amount.end() :].strip() if amount else ""
    factor = units.get(unit.lower() if fold else unit)
    if not amount or factor is None or not abs(float(amount[0])) <= 1e15:
        raise Fault(text, f"`{text}` is not {what}. Write it like {examples}.")
    return float(amount[0]) * factor


def size(node: YamlNode) -> int:
    """In bytes."""
    amount = _with_unit(node, _BYTES, "a size", "200, 2KB or 1MB", fold=True)
    if amount < 0:
        raise Fault(node, f"`{node}` is below zero. Write a size like 200, 2KB or 1MB.")
    return whole(node) if NUMBER.fullmatch(word(node)) else round(amount)


def duration(node: YamlNode) -> float:
    """In seconds."""
    return _with_unit(node, _SECONDS, "a duration", "30s, 5m, 2h, 10d or 1w")


def seconds(node: YamlNode) -> int:
    """A number of seconds, as CQL takes it, or a duration."""
    amount = whole(node) if NUMBER.fullmatch(word(node)) else round(duration(node))
    if not 0 <= amount < 2**31:
        raise Fault(node, f"`{node}` is out of range. Write it like 0, 3600, 3h or 10d.")
    return amount


def long_duration(node: YamlNode) -> float:
    """In days."""
    days = {"d": 1, "w": 7, "mo": YEAR_DAYS / 12, "y": YEAR_DAYS}
    return _with_unit(node, days, "a length of time", "3y, 18mo or 90d")


def distance(node: YamlNode, type: Type) -> float:
    """How far apart two values of a type are: in days for dates, in seconds for timestamps."""
    if type.name == "timestamp":
        return duration(node)
    if type.stored in ("time", "duration"):
        return seconds(node)
    if type.name != "date":
        return integer(node) if type.name in INTEGERS else number(node)
    if duration(node) % DAY_S:
        raise Fault(node, f"`{node}` is not a number of whole days, as dates need. Write it like 1d or 2w.")
    return int(duration(node) // DAY_S)


def span(node: YamlNode) -> Word:
    """A range or a single value, whose ends are yet to be read."""
    text = word(node, "a value or a range such as 1..4")
    dashed = re.fullmatch(r"(\d+(?:\.\d+)?) ?- ?(\d+(?:\.\d+)?)", text)
    if dashed:
        raise Fault(text, f"`{text}` is not a range. Write it with two dots: {dashed[1]}..{dashed[2]}.")
    return text


def ends(node: YamlNode) -> tuple[Word, Word]:
    """The two ends of `a..b`. A single value is both."""
    text = span(node)
    low, dots, high = text.partition("..")
    if dots and (not low.strip() or not high.strip() or high.startswith(".")):
        raise Fault(text, f"`{text}` is not a range. Write both ends with two dots between them, like 1..4.")
    return text.part(low.strip()), text.part((high if dots else low).strip())


def interval(node: YamlNode, read: Callable[[Word], T]) -> tuple[T, T]:
    low, high = (read(end) for end in ends(node))
    if low > high:
        raise Fault(node, f"the range `{node}` runs backwards. Put its lower end first.")
    return low, high
