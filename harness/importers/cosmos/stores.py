"""How a container's definition applies to one kind of its items."""

from collections.abc import Sequence

from harness.importers.catalog import Sorted, SourceColumn, SourceStore, SourceTable
from harness.importers.cosmos.containers import ContainerDefinition
from harness.importers.cosmos.documents import Json
from harness.importers.cosmos.items import value_at
from harness.importers.naming import singular, subject_of, words

_TIME_WORDS = ("at", "on", "time", "timestamp", "date", "created", "updated")


def store_of(
    table: SourceTable,
    items: Sequence[Json],
    definition: ContainerDefinition,
    marker: str,
    *,
    is_shared: bool,
) -> SourceStore:
    """It also gives the table its key, and the properties that only the definition names."""
    store = SourceStore(table.name, table, definition.place, [], partition=definition.partition)
    store.container, store.group, store.ttl_s = definition.name, definition.database, definition.ttl_s
    store.hierarchical = len(store.partition) > 1
    if "id" not in table.columns:
        table.columns = {"id": SourceColumn("id", "uuid", guess="every item has one"), **table.columns}
    if not items:
        table.add(SourceColumn("body", "text", length=1000, guess="it stands for all that no sample shows"))
    table.columns.pop(marker, None)
    for path in store.partition:
        repeats_id = items and all(value_at(item, path) == item.get("id") for item in items)
        if path == marker:
            store.computed[path] = table.name
        elif path != "id" and (
            repeats_id or (not items and singular(subject_of(path) or "") == singular(table.name))
        ):
            store.aliases[path] = "id"
            table.columns.pop(path, None)
        else:
            property_at(table, path)
    # An id is unique only within its partition.
    ids = {str(item.get("id")) for item in items}
    scoped = [name for name in store.partition if name in table.columns and name != "id"]
    table.key = ("id",) if len(ids) == len(items) or table.columns["id"].guess else (*scoped, "id")

    def applying(paths: Sequence[str]) -> bool:
        """In a shared container, a path may be that of another kind of item."""
        if is_shared and not all(path.partition(".")[0] in table.columns for path in paths):
            return False
        for path in paths:
            if all(not isinstance(item.get(path.partition(".")[0]), list) for item in items):
                property_at(table, store.aliases.get(path, path))
        return True

    held = {name for item in items for name in item}
    store.excluded = [path for path in definition.excluded if path.partition(".")[0] in held]
    if definition.included is not None:
        store.indexes = [
            (Sorted(path),) for path in definition.included if path != marker and applying([path])
        ]
    store.composites = [
        kept
        for each in definition.composites
        if len(kept := tuple(part for part in each if part.column != marker)) > 1
        and applying([part.column for part in kept])
    ]
    store.unique_keys = [key for key in definition.unique_keys if marker not in key and applying(key)]
    table.unique += store.unique_keys
    store.columns = list(table.columns)
    return store


def property_at(table: SourceTable, path: str) -> SourceColumn:
    """A property that no sample has is assumed, with the objects that it lies within."""
    *outer, last = [path] if path in table.columns else path.split(".")
    members, guess = table.columns, "no sample has it"
    for name in outer:
        members = members.setdefault(name, SourceColumn(name, "struct", guess=guess)).members
    is_time = (words(last) or [""])[-1] in _TIME_WORDS
    return members.setdefault(last, SourceColumn(last, "timestamp" if is_time else "text", guess=guess))
