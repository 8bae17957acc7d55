"""The patterns that the keys suggest, for a source that comes with no queries."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from harness.importers.catalog import Catalog, SourceStore, TimeBucket
from harness.importers.modelling.entities import Entities, ImportedEntity, ImportedRef
from harness.importers.modelling.layout import nested_in, stored_paths, way_to
from harness.importers.modelling.sizes import Sizes, is_lookup
from harness.importers.naming import words
from harness.importers.outline import Origin, Spec, one_or_all

_MOST_TABLES = 10  # A study of every table would be as wrong, and nobody would read it.
_PAGE = 20
_RATES = {"get": 100, "list": 50, "find": 20, "add": 5, "change": 5, "count": 20}
_CHANGING = ("status", "quantity", "stock", "price", "name", "title", "description")


@dataclass
class ImportedPattern:
    name: str
    spec: Spec  # without its rate
    rate: float
    origin: Origin = Origin("", "")  # noqa: RUF009
    remarks: list[str] = field(default_factory=list)
    guesses: list[str] = field(default_factory=list)


def _guess(verb: str, name: str, spec: Spec) -> ImportedPattern:
    return ImportedPattern(f"{verb}_{name}", spec, _RATES[verb], guesses=["the pattern and its rate"])


def guessed_patterns(catalog: Catalog, entities: Entities, sizes: Sizes) -> Iterator[ImportedPattern]:
    stored = list(dict.fromkeys(entities[store.table] for store in catalog.stores))
    if catalog.family == "cassandra":  # Each table was made for a query.
        yield from (
            _read_of(store, entities[store.table]) for store in catalog.stores if not store.holds_statics
        )
    else:
        ranked = sorted(stored, key=lambda entity: (is_lookup(entity), -len(entity.refs) - len(entity.backs)))
        chosen = [each for each in ranked[:_MOST_TABLES] if not is_lookup(each)] or ranked[:1]
        stored = [entity for entity in entities.values() if entity in chosen]
        for entity in stored:
            yield from _reads(entity, sizes, catalog)
    for entity in stored:
        yield from _writes(entity, sizes, [store for store in catalog.stores if store.table is entity.table])


def whole_item(entity: ImportedEntity) -> list[str]:
    """The paths to all that is nested in its items."""
    return [
        path
        for child in nested_in(entity)
        for path in [f"{way_to(child)}.{inner}" for inner in whole_item(child)] or [way_to(child)]
    ]


def created_along(entity: ImportedEntity, sizes: Sizes) -> list[str]:
    """The children that come with a new record: those nested in it, and those that it always has one of."""
    paths = []
    for ref in entity.backs.values():
        if is_inseparable(ref, sizes) or (ref.child in nested_in(entity) and sizes[ref.child].owner is ref):
            paths += [f"{ref.back}.{inner}" for inner in created_along(ref.child, sizes)] or [ref.back]
    return paths


def is_inseparable(ref: ImportedRef, sizes: Sizes) -> bool:
    size = sizes[ref.child]
    return size.owner is ref and ref.is_single and size.each is not None and size.each.smallest == 1


def with_(paths: list[str]) -> Spec:
    return {"with": one_or_all(paths)} if paths else {}


def clustering_order(store: SourceStore, entity: ImportedEntity, fixed: list[str]) -> list[str]:
    """The order in which a partition gives its rows, as far as every database agrees on it."""
    rest = [(each, entity.column_at(store.aliases.get(each.column, each.column))) for each in store.order]
    ordered = takewhile(
        lambda pair: pair[1] and pair[1].type != "uuid", (p for p in rest if p[0].column not in fixed)
    )
    paths = stored_paths(store, entity)
    return [f"{'-' if each.descending else ''}{paths[each.column]}" for each, _ in ordered]


def returned(store: SourceStore, entity: ImportedEntity) -> Spec:
    """What `SELECT *` gives."""
    columns = [
        store.aliases.get(name, name) for name in store.columns + store.static if name not in store.computed
    ]
    paths = entity.paths_of(columns)
    own = [*entity.fields, *entity.refs]
    extra = [path for path in paths if path not in own]
    return {"fields": paths} if not set(own) <= set(paths) else {"fields": ["*", *extra]} if extra else {}


def _read_of(store: SourceStore, entity: ImportedEntity) -> ImportedPattern:
    partition = [store.aliases.get(name, name) for name in store.partition if name not in store.computed]
    by = entity.paths_of(partition)
    spec: Spec = {"read": entity.name, "by": one_or_all(by)}
    if any(set(each) <= set(by) for each in (entity.key, *entity.unique)):
        return _guess("get", store.name, spec | returned(store, entity))
    if order := clustering_order(store, entity, []):
        spec["order"] = one_or_all(order)
    bucket = next((each for each in store.computed.values() if isinstance(each, TimeBucket)), None)
    if bucket and entity.paths[bucket.column] not in [each.lstrip("-") for each in order[:1]]:
        spec["range"] = {entity.paths[bucket.column]: bucket.every}
    return _guess("list", store.name, spec | {"limit": _PAGE} | returned(store, entity))


def _reads(entity: ImportedEntity, sizes: Sizes, catalog: Catalog) -> Iterator[ImportedPattern]:
    is_link = len(entity.key) > 1 and set(entity.key) <= entity.refs.keys()
    owner, read = sizes[entity].owner, {"read": entity.name}
    is_relational = catalog.family == "sql"
    parts = [ref.back for ref in entity.backs.values() if is_relational and _is_part(ref, sizes)]
    if not is_link and not (owner and is_relational and _is_part(owner, sizes)):
        held = [] if is_relational or not owner or owner.name in entity.key else [*entity.key, owner.name]
        by = {"by": held} if held else {}
        yield _guess("get", entity.name, read | by | with_(whole_item(entity) + parts))
    for names in (each for each in entity.unique if len(each) == 1):
        yield _guess("find", f"{entity.name}_by_{names[0]}", read | {"by": names[0]})
    listed = (
        [entity.refs[name] for name in entity.key]
        if is_link
        else [owner]
        if owner
        else list(entity.refs.values())[:1]
    )
    for ref in listed:
        if ref.is_single or (is_relational and _is_part(ref, sizes)):
            continue
        spec = read | {"by": ref.name}
        times = [
            name
            for name, column in entity.fields.items()
            if column.type == "timestamp" and not column.nullable
        ]
        spec |= {"order": f"-{times[0]}"} if times else {}
        others = [name for name in entity.key if name != ref.name] if is_link else whole_item(entity)
        yield _guess("list", f"{entity.name}_by_{ref.name}", spec | {"limit": _PAGE} | with_(others))


def _is_part(ref: ImportedRef, sizes: Sizes) -> bool:
    """An order's lines, as against a customer's orders: few, named after the parent, and nobody's parents."""
    size, child = sizes[ref.child], ref.child
    is_link = len(child.key) > 1 and set(child.key) <= child.refs.keys() and len(child.fields) < 2
    is_named = words(child.name)[:1] in ([word.removesuffix("s")] for word in words(ref.parent.name)[:1])
    is_few = size.each is not None and size.each.largest <= 50
    return (
        size.owner is ref
        and is_few
        and not is_link
        and not child.backs
        and (is_named or ref.name in child.key)
    )


def _writes(entity: ImportedEntity, sizes: Sizes, stores: list[SourceStore]) -> Iterator[ImportedPattern]:
    if counting := counter_pattern(entity):
        yield counting
        return
    owner = sizes[entity].owner
    is_relational = not any(store.partition for store in stores)
    if owner and (owner.is_single or (is_relational and _is_part(owner, sizes))):
        return
    parts = [ref.back for ref in entity.backs.values() if is_relational and _is_part(ref, sizes)]
    along = list(dict.fromkeys([*created_along(entity, sizes), *parts]))
    if not all(store.holds_statics for store in stores):
        yield _guess("add", entity.name, {"create": entity.name} | with_(along))
    keyed = {name for store in stores for name in store.key}
    free = [
        name
        for name, column in entity.fields.items()
        if not entity.is_identifying(name) and column.name not in keyed
    ]
    changing = [name for word in _CHANGING for name in free if words(name)[-1:] == [word]]
    if changing:
        held = entity.paths_of(s.aliases.get(n, n) for s in stores[:1] for n in s.key if n not in s.computed)
        by = {"by": list(dict.fromkeys([*entity.key, *held]))} if set(held) - set(entity.key) else {}
        yield _guess(
            "change", f"{entity.name}_{changing[0]}", {"update": entity.name} | by | {"set": changing[0]}
        )


def counter_pattern(entity: ImportedEntity) -> ImportedPattern | None:
    """A study has a counter only where some pattern adds to it."""
    added = {name: {"add": 1} for name, column in entity.fields.items() if column.counter}
    return _guess("count", entity.name, {"update": entity.name, "set": added}) if added else None
