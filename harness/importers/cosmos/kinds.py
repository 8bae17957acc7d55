"""Tells apart the kinds of item that share a container, and names them without quoting any item."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from harness.importers.catalog import ColumnNames, SourceTable
from harness.importers.cosmos.documents import Json
from harness.importers.naming import singular, subject_of, words

_DISCRIMINATORS = (
    "type",
    "doctype",
    "documenttype",
    "entitytype",
    "itemtype",
    "recordtype",
    "kind",
    "discriminator",
)
_MOST_KINDS = 30
_USUAL = 0.5  # the share of a kind's items that have a property, for it to be part of the kind's shape


def _is_discriminator(name: str) -> bool:
    return "".join(words(name)) in _DISCRIMINATORS


def kinds_in(
    items: Sequence[Json], partition: ColumnNames, vocabulary: dict[str, str]
) -> tuple[str, dict[Any, list[Json]]]:
    """The property that gives an item's kind, with the items of each. A phone's `type` is not one."""
    for name in filter(_is_discriminator, items[0] if items else ()):
        if not all(isinstance(item.get(name), str | int) for item in items):
            continue
        kinds: dict[Any, list[Json]] = {}
        for item in items:
            kinds.setdefault(item[name], []).append(item)
        differ = len({_shape(each) for each in kinds.values()}) > 1
        are_named = all(singular(str(value)) in vocabulary for value in kinds)
        if len(kinds) <= _MOST_KINDS and (partition == (name,) or (len(kinds) > 1 and (differ or are_named))):
            return name, kinds
    return "", {None: list(items)}


def sole_mark(table: SourceTable, items: Sequence[Json], vocabulary: dict[str, str]) -> tuple[str, str]:
    """The property that gives the kind where there is only one, and its value. It stays, as a constant."""
    for name in filter(_is_discriminator, table.columns):
        value, *others = {str(item.get(name)) for item in items} or {""}
        is_named = singular(value) in vocabulary or len(words(name)) > 1
        if is_named and not others and table.columns[name].type == "text":
            table.columns[name].choices = (table.name,)
            return name, value
    return "", ""


def _shape(items: list[Json]) -> frozenset[str]:
    names = {name for item in items for name in item}
    return frozenset(name for name in names if sum(name in item for item in items) > _USUAL * len(items))


def vocabulary_of(names: Iterable[str], items: Iterable[Json]) -> dict[str, str]:
    """What the schema itself calls things: `customerId` names a customer, and `orderCount` an order.

    A kind takes its name from here, since the value that marks it is text from a row.
    """
    properties = dict.fromkeys(name for item in items for name in item)
    found = [*names, *filter(None, map(subject_of, properties)), *(n for p in properties for n in _starts(p))]
    return {singular(name): name for name in reversed(found)}


def _starts(name: str) -> Iterator[str]:
    yield name
    yield from (name[:end] for end in range(1, len(name)) if name[end].isupper() or name[end] == "_")
