"""Infers the table of one kind of item, and measures it. An array of objects is a child table."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from harness.importers.catalog import ColumnNames, ForeignKey, Omissions, SourceColumn, SourceTable
from harness.importers.cosmos.documents import Json
from harness.importers.measuring import TableMeasurer, type_by_form
from harness.importers.naming import subject_of, words
from harness.importers.statistics import Frequencies, ValueProfile

_SYSTEM = frozenset(["_rid", "_self", "_etag", "_attachments", "_ts", "_lsn"])
_DEEPEST = 6
_MOST_PROPERTIES = 200
_NAMES_OF_KEYS = ("id", "sku", "code", "key", "number", "no", "name")
_PLAIN_PROPERTY = re.compile(r"[@$_]*[^\W\d][\w $.-]{0,60}")


def value_at(item: Any, path: str) -> Any:
    for name in [path] if isinstance(item, dict) and path in item else path.split("."):
        item = item.get(name) if isinstance(item, dict) else None
    return item


def _is_data(key: str) -> bool:
    return not _PLAIN_PROPERTY.fullmatch(key) or bool(re.search(r"\d{4}|[0-9a-f]{8}-", key))


def _properties(objects: Sequence[Json]) -> list[str]:
    return list(dict.fromkeys(name for each in objects for name in each if name not in _SYSTEM))


def _is_map(objects: Sequence[Json]) -> bool:
    """Whether the keys of these objects are values, which must not reach the study."""
    names = _properties(objects)
    mean_size = sum(map(len, objects)) / len(objects)
    return not names or any(map(_is_data, names)) or len(names) > min(3 * mean_size, _MOST_PROPERTIES)


class ItemTable:
    """One kind of item, or the members of an array within one."""

    def __init__(
        self, name: str, place: str, items: Sequence[Json], omissions: Omissions, depth: int = 0
    ) -> None:
        self.table = SourceTable(name, place)
        self.children: dict[str, ItemTable] = {}  # by the property that holds them
        self._omissions, self._depth = omissions, depth
        self._bare = ""  # the name given to the members of an array of plain values
        self._lengths: Counter[int] = Counter()
        self._measurer = TableMeasurer(self.table, [])
        names = [each for each in _properties(items) if not _is_data(each)][:_MOST_PROPERTIES]
        if len(names) < len(_properties(items)):
            omissions.add(place, f"`{name}` has properties whose names look like values. They are left out.")
        for each in names:
            self._add(each, [item[each] for item in items if item.get(each) is not None])

    def _add(self, name: str, values: list[Any]) -> None:
        arrays = values if all(isinstance(value, list) for value in values) else []
        members = [member for array in arrays for member in array if member is not None]
        subject = subject_of(name) if members and all(isinstance(m, str | int) for m in members) else None
        if not subject and not (
            members and all(isinstance(m, dict) for m in members) and self._depth < _DEEPEST
        ):
            self.table.add(self._column(name, values, self._depth))
            return
        bare = name.removesuffix("s") if subject else ""  # `tagIds` is a list of links, each with a `tagId`
        lists = [[{bare: each} if bare else each for each in array if each is not None] for array in arrays]
        flat = [member for each in lists for member in each]
        child = ItemTable(
            f"{self.table.name}_{name}", self.table.place, flat, self._omissions, self._depth + 1
        )
        child._bare, child.table.nested_as = bare, name
        child.table.key = (child._position(lists),)
        self.children[name] = child

    def _position(self, lists: list[list[Json]]) -> str:
        """The column that tells a member from the others of its array."""
        for wanted in _NAMES_OF_KEYS:
            for name, column in self.table.columns.items():
                named = words(name)[-1:] == [wanted] or (wanted == "id" and subject_of(name))
                if named and column.type in ("text", "uuid", "int", "bigint"):
                    keys = [[member.get(name) for member in members] for members in lists]
                    if all(None not in each and len(set(map(str, each))) == len(each) for each in keys):
                        return name
        guess = "nothing else tells the members of one array apart"
        name = "position" if "position" not in self.table.columns else "position_in_array"
        return self.table.add(SourceColumn(name, "int", guess=guess)).name

    def _column(self, name: str, values: list[Any], depth: int) -> SourceColumn:
        kinds, column = {type(value) for value in values}, SourceColumn(name, "text", nullable=True)
        if kinds == {bool}:
            column.type = "boolean"
        elif kinds and kinds <= {int, float} and all(value % 1 == 0 for value in values):
            column.type = (
                "int" if max(map(abs, values)) < 2**30 else "bigint"
            )  # JSON does not tell 2.0 from 2.
        elif kinds and kinds <= {int, float}:
            column.type = "decimal" if all(round(value, 4) == value for value in values) else "double"
        elif kinds == {str}:
            forms = ValueProfile()
            forms.add_forms(values)
            column.type = type_by_form(forms, ["uuid", "date", "timestamp"])
        elif kinds == {list} and depth < _DEEPEST:
            members = [member for array in values for member in array if member is not None]
            column.type, column.item = "list", self._column(name, members, depth + 1)
        elif kinds == {dict} and depth < _DEEPEST and _is_map(values):
            members = [member for each in values for member in each.values() if member is not None]
            column.type, column.item = "map", self._column(name, members, depth + 1)
        elif kinds == {dict} and depth < _DEEPEST:
            column.type = "struct"
            for member in _properties(values):
                present = [each[member] for each in values if each.get(member) is not None]
                column.members[member] = self._column(member, present, depth + 1)
        elif kinds:
            self._omissions.add(
                self.table.place, f"`{self.table.name}.{name}` has no one type, and is taken as text."
            )
        return column

    def link_children(self) -> Iterator[SourceTable]:
        """Once this table has its key. Yields it, and all that is nested in it."""
        yield self.table
        for child in self.children.values():
            names = tuple(f"{self.table.name}:{name}" for name in self.table.key)
            for name, own in zip(names, self.table.key, strict=True):
                child.table.add(SourceColumn(name, self.table.columns[own].type))
            child.table.owner = ForeignKey(names, self.table, self.table.key, cascades=True)
            child.table.foreign_keys.append(child.table.owner)
            child.table.key = (*names, *child.table.key)
            yield from child.link_children()

    def count_by(self, groups: Sequence[ColumnNames]) -> None:
        self._measurer = TableMeasurer(self.table, groups)

    def measure(self, items: Sequence[Json]) -> None:
        names = [name for name, column in self.table.columns.items() if not column.guess]
        names = [
            name
            for name in names
            if not (self.table.owner and name in self.table.owner.columns and self._depth)
        ]
        self._measurer.add(names, [[value_at(item, name) for name in names] for item in items])
        for name, child in self.children.items():
            arrays = [array for item in items if isinstance(array := item.get(name), list) and array]
            child._lengths.update(map(len, arrays))
            members = [{child._bare: each} if child._bare else each for array in arrays for each in array]
            child.measure([each for each in members if isinstance(each, dict)])

    def finish(self, scale: float) -> None:
        """Each item that was measured stands for `scale` of them."""
        self._measurer.finish(round(self._measurer.rows * scale))
        if self._lengths and self.table.owner:
            sizes = {length: count * scale for length, count in self._lengths.items()}
            self.table.groups[self.table.owner.columns] = Frequencies(sizes)
        for child in self.children.values():
            child.finish(scale)
