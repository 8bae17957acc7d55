"""An imported entity, with the path that each column of its table is known by."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from harness.importers.catalog import ColumnNames, ForeignKey, SourceColumn, SourceTable
from harness.importers.naming import new_name


@dataclass(eq=False)
class ImportedRef:
    name: str
    key: ForeignKey
    child: "ImportedEntity"
    parent: "ImportedEntity"
    back: str = ""
    is_single: bool = False  # a parent has one such child at most

    @property
    def null_share(self) -> float | None:
        """None if the columns may be null, and nothing tells how often they are."""
        shares = [self.child.table.columns[name].null_share for name in self.key.columns]
        if self.name in self.child.key:
            return 0
        return None if None in shares else max(filter(None, shares), default=0)


@dataclass(eq=False)
class ImportedEntity:
    name: str
    table: SourceTable
    fields: dict[str, SourceColumn] = field(default_factory=dict)
    refs: dict[str, ImportedRef] = field(default_factory=dict)
    backs: dict[str, ImportedRef] = field(default_factory=dict)
    key: list[str] = field(default_factory=list)  # of fields and refs, as is each unique set
    unique: list[list[str]] = field(default_factory=list)
    paths: dict[str, str] = field(default_factory=dict)  # of each column
    remarks: list[str] = field(default_factory=list)
    # What the patterns and the layout need of its fields and refs.
    required: set[str] = field(default_factory=set)  # never absent
    constants: dict[str, list[str]] = field(default_factory=dict)  # values that conditions name
    looked_up: set[str] = field(default_factory=set)
    paged: dict[str, int] = field(default_factory=dict)  # how far reads go into the list under each ref
    added_to: set[str] = field(default_factory=set)

    @property
    def is_link(self) -> bool:
        return len(self.key) > 1 and set(self.key) <= self.refs.keys()

    @property
    def nests(self) -> dict[str, ImportedRef]:
        """The children that are stored within its items, by the property that holds them."""
        owned = (ref for ref in self.backs.values() if ref.key is ref.child.table.owner)
        return {ref.child.table.nested_as: ref for ref in owned if ref.child.table.nested_as}

    @property
    def leaves(self) -> list[str]:
        """The paths of the values that identify a record."""
        return [leaf for name in self.key for leaf in self.leaves_of(name)]

    def leaves_of(self, name: str) -> list[str]:
        return [f"{name}.{leaf}" for leaf in self.refs[name].parent.leaves] if name in self.refs else [name]

    def columns_of(self, name: str) -> ColumnNames:
        return self.refs[name].key.columns if name in self.refs else (self.fields[name].name,)

    def path_of(self, column: str) -> str | None:
        """On Cosmos DB, a column may be a property within an object: `shipTo.zip`."""
        first, *inner = [column] if column in self.paths else column.split(".")
        return (
            ".".join([self.paths[first], *(new_name(n, ()) for n in inner)]) if first in self.paths else None
        )

    def column_at(self, column: str) -> SourceColumn | None:
        first, *inner = [column] if column in self.table.columns else column.split(".")
        found = self.table.columns.get(first)
        for name in inner:
            found = found and found.members.get(name)
        return found

    def shortened(self, path: str) -> str:
        """A path that ends at a ref stands for that parent's identity."""
        first, _, rest = path.partition(".")
        if first not in self.refs or not rest:
            return path
        parent = self.refs[first].parent
        return first if parent.leaves == [rest] else f"{first}.{parent.shortened(rest)}"

    def paths_of(self, columns: Iterable[str]) -> list[str]:
        """As few as stand for these columns: a ref in place of all of its own."""
        wanted, found, covered = list(dict.fromkeys(columns)), {}, set[str]()
        holds_key = all(set(self.columns_of(name)) <= set(wanted) for name in self.key)
        longest_first = sorted(self.refs, key=lambda name: -len(self.columns_of(name)))
        for name in [*(self.key if holds_key else ()), *longest_first]:
            own = set(self.columns_of(name))
            if own <= set(wanted) and not own <= covered:
                found[name] = -1 if holds_key and name in self.key else min(map(wanted.index, own))
                covered |= own
        rest = (column for column in wanted if column not in covered)
        found |= {self.shortened(self.path_of(column) or column): wanted.index(column) for column in rest}
        return sorted(found, key=lambda path: found[path])

    def walk(self, path: str) -> Iterator[tuple["ImportedEntity", str]]:
        """Each step of a path through refs, with the entity that it is taken from."""
        entity = self
        for name in path.split("."):
            yield entity, name
            if name not in entity.refs:
                return
            entity = entity.refs[name].parent

    def require(self, path: str) -> None:
        for entity, name in self.walk(path):
            entity.required.add(name)

    def look_up(self, path: str) -> None:
        *_, (entity, name) = self.walk(path)
        entity.looked_up.add(name)

    def name_constants(self, name: str, values: Iterable[str]) -> None:
        self.constants[name] = list(dict.fromkeys([*self.constants.get(name, ()), *values]))

    def is_identifying(self, name: str) -> bool:
        return any(name in each for each in (self.key, *self.unique))

    def unused(self, wanted: str) -> str:
        return new_name(wanted, [*self.fields, *self.refs, *self.backs])


Entities = dict[SourceTable, ImportedEntity]
