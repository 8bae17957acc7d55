"""Looks up a statement's tables among the entities, and finds the path from each to the others."""

from dataclasses import dataclass, field
from typing import NamedTuple

from harness.importers.catalog import Catalog, SourceColumn, SourceStore, find
from harness.importers.modelling.entities import Entities, ImportedEntity, ImportedRef
from harness.importers.naming import singular
from harness.importers.queries.forms import Mention, ParsedQuery, QuerySource, Unsupported


class JoinStep(NamedTuple):
    name: str  # of a ref, or of a way back
    back: bool


@dataclass(eq=False)
class JoinedTable:
    entity: ImportedEntity
    store: SourceStore | None = None
    only_filters: bool = False
    steps: dict["JoinedTable", JoinStep] = field(default_factory=dict)  # to its neighbours

    def column(self, name: str) -> str | None:
        """The entity's name for one of its columns."""
        first, dot, rest = name.partition(".")
        store = self.store
        known = (
            [*store.columns, *store.static, *store.aliases]
            if store and store.columns
            else self.entity.table.columns
        )
        found = find(known, name) or find(known, first)
        own = found and (store.aliases.get(found, found) if store else found)
        return own and (own if found and found.casefold() == name.casefold() else own + dot + rest)

    def ways(self) -> dict["JoinedTable", list[JoinStep]]:
        found, waiting = {self: list[JoinStep]()}, [self]
        for table in waiting:
            for other, step in table.steps.items():
                if other not in found:
                    found[other] = [*found[table], step]
                    waiting.append(other)
        return found


class FoundColumn(NamedTuple):
    table: JoinedTable
    name: str

    @property
    def column(self) -> SourceColumn:
        column = self.table.entity.column_at(self.name)
        assert column
        return column


class JoinedTables:
    """Raises Unsupported."""

    def __init__(self, query: ParsedQuery, catalog: Catalog, entities: Entities) -> None:
        self._query, self._catalog, self._entities = query, catalog, entities
        self.tables: dict[str, JoinedTable] = {}
        for alias, source in query.sources.items():
            self.tables[alias] = self._member(source) if source.within else self._table(alias, source)
        if not self.tables:
            raise Unsupported("it names no table")
        self.first = next(iter(self.tables.values()))
        self._join()
        if not self.first.ways().keys() >= set(self.tables.values()):
            raise Unsupported("it joins tables by something other than a foreign key")

    def _table(self, alias: str, source: QuerySource) -> JoinedTable:
        stores = [store for store in self._catalog.stores if not store.holds_statics]
        name = find((store.name for store in stores), source.name)
        store = next((each for each in stores if each.name == name), None)
        if self._catalog.is_schemaless:
            store = self._container(alias, source.name)
        if store is None:
            raise Unsupported(f"the schema has no table `{source.name}`")
        return JoinedTable(self._entities[store.table], store, source.only_filters)

    def _container(self, alias: str, name: str) -> SourceStore:
        """A query of Cosmos DB seldom names its container, so it is the kind of item that fits it best."""
        query = self._query
        mentions = [*(each.on for each in query.filters), *query.returned, *(each for each, _ in query.order)]
        names = {each.column.partition(".")[0] for each in mentions if each.source == alias}
        names |= {each.name for each in query.sources.values() if each.within == alias}
        equal = {(each.on.column, each.values[0]) for each in query.filters if each.comparison == "="}

        def fit(store: SourceStore) -> tuple[bool, bool, int, bool]:
            has = {*store.columns, *store.aliases, *self._entities[store.table].nests}
            is_marked = (store.marker, store.mark) in equal
            return (
                singular(store.container) == singular(name),
                is_marked,
                len(names & has),
                store.partition[0] in names,
            )

        best, *others = sorted(self._catalog.stores, key=fit, reverse=True)
        if any(name == best.marker and value not in (None, best.mark) for name, value in equal):
            raise Unsupported(f"no sample item has the {best.marker} that it asks for")
        if others and fit(others[0]) == fit(best):
            query.guesses.append("which items it reads; name their container after FROM, or their type")
        return best

    def _member(self, source: QuerySource) -> JoinedTable:
        parent = self.tables.get(source.within or "")
        if parent is None or source.name not in parent.entity.nests:
            raise Unsupported(f"no sample has an array of objects `{source.name}`")
        ref = parent.entity.nests[source.name]
        table = JoinedTable(ref.child, only_filters=source.only_filters)
        _link(table, parent, ref)
        return table

    def is_stored_only(self, mention: Mention) -> bool:
        """A bucket, or the mark of a kind of item, is the layout's business and no part of a record."""
        stores = [table.store for table in self.tables.values() if table.store]
        return any(find([*store.computed, store.marker], mention.column) for store in stores)

    def find(self, mention: Mention) -> FoundColumn:
        alias = find(self.tables, mention.source)
        if (
            alias is None and mention.source
        ):  # The alias was a schema's name, or that of a user type's column.
            source, _, rest = mention.column.partition(".")
            if rest and find(self.tables, source):
                return self.find(Mention(source, rest))
            mention = Mention("", f"{mention.source}.{mention.column}")
        for table in [self.tables[alias]] if alias else self.tables.values():
            if (name := table.column(mention.column)) and table.entity.column_at(name):
                return FoundColumn(table, name)
        raise Unsupported(f"its tables have no column `{mention.column}`")

    def _join(self) -> None:
        pairs: dict[tuple[JoinedTable, JoinedTable], dict[str, str]] = {}
        for left, right in self._query.joins:
            one, other = self.find(left), self.find(right)
            if one.table is other.table:
                self._query.losses.append(f"the comparison of {one.name} with {other.name}")
                continue
            pairs.setdefault((one.table, other.table), {})[one.name] = other.name
            pairs.setdefault((other.table, one.table), {})[other.name] = one.name
        for (child, parent), equal in pairs.items():
            for ref in _refs_in(child.entity, equal):
                targets = dict(zip(ref.key.columns, ref.key.targets, strict=True))
                agrees = all(equal.get(own, theirs) == theirs for own, theirs in targets.items())
                if ref.parent is parent.entity and agrees and parent not in child.ways():
                    _link(child, parent, ref)
        # Two children may be joined with no mention of the parent that they share.
        for (one_table, other_table), equal in pairs.items():
            theirs = _refs_in(other_table.entity, {value: key for key, value in equal.items()})
            for ref, sibling in ((r, s) for r in _refs_in(one_table.entity, equal) for s in theirs):
                if ref.parent is sibling.parent and other_table not in one_table.ways():
                    shared = JoinedTable(ref.parent, only_filters=True)
                    _link(one_table, shared, ref)
                    _link(other_table, shared, sibling)


def _refs_in(entity: ImportedEntity, columns: dict[str, str]) -> list[ImportedRef]:
    """A join may leave out the part of a key that a condition gives, such as the tenant."""
    return [ref for ref in entity.refs.values() if ref.key.columns[-1] in columns]


def _link(child: JoinedTable, parent: JoinedTable, ref: ImportedRef) -> None:
    child.steps[parent] = JoinStep(ref.name, back=False)
    parent.steps[child] = JoinStep(ref.back, back=True)
