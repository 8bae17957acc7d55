"""Fills in the writes to bins, roll-ups, capped collections and keys with several values or none."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from harness.execute.alterations import Alterations
from harness.execute.cache import RecordCache
from harness.execute.post_image import PostImage
from harness.execute.records import CachedRecord
from harness.execute.requests import Alteration, Mutation, PatchRow, PutRow, RemoveRow, RewriteRow
from harness.plan.atomicity import written_sets
from harness.plan.record_sets import RecordSet, local
from harness.plan.steps import DeleteStep, InsertStep, Trim, UpdateStep, WriteStep
from harness.study.entities import Key, Path
from harness.study.fields import Value
from harness.study.layouts import Collection
from harness.study.shapes import Row

_ValueOf = Callable[[Path], Value]


def grouped(update: UpdateStep, cache: RecordCache, post_image: PostImage) -> Iterator[Mutation]:
    """A record leaves the row that it was in, unless it is new, and joins one unless it is deleted."""
    collection, grouping = update.collection, update.collection.grouping
    assert grouping
    rows: dict[Key, Row] = {}  # as each would be if it were made now
    for record in dict.fromkeys(each for records in update.rows for each in cache.members(records)):
        before = [] if record.created else [(-1, partial(cache.value, record))]
        after = [] if post_image.is_deleted(record) else [(1, partial(post_image.value, record))]
        for sign, value_of in (*before, *after):
            key = collection.key_of(value_of)
            row = rows.setdefault(tuple(key.values()), key)
            if grouping.nest:
                row.setdefault(grouping.nest.name, []).append(post_image.row(record, grouping.nest.shape))
            for name, tally in grouping.totals.items():
                value = value_of(tally.path) if tally.path else 1
                row[name] = tally.combine([row.get(name), value if sign > 0 else -value])
    edits = {edit.top: edit for edit in update.edits}.values()
    for row in rows.values():
        alterations = [
            Alteration(edit, (each,) if edit.nests else (), each)
            for edit in edits
            for each in (row[edit.top] if edit.nests else [row[edit.top]])
            if each or edit.kind != "add"
        ]
        key = {part.name: row[part.name] for part in update.key}
        if alterations and update.method == "patch":
            yield PatchRow(collection, key, alterations, (), initial=row)
        elif alterations:
            yield RewriteRow(collection, key, {}, alterations, (), initial=row)


def fanned(write: WriteStep, cache: RecordCache, post_image: PostImage) -> Iterator[Mutation]:
    collection = write.collection
    if isinstance(write, InsertStep):
        for record in (each for each in cache.members(write.rows[0]) if not post_image.is_deleted(each)):
            for value_of in _rows_of(record, collection, write.only, cache, post_image, after=True):
                yield fanned_put(collection, value_of, replaces=not (record.created or write.only))
    elif isinstance(write, DeleteStep):
        for record in cache.members(write.rows):
            for value_of in _rows_of(record, collection, write.only, cache, post_image, after=False):
                yield RemoveRow(collection, _key(collection, [part.name for part, _ in write.key], value_of))
    else:
        for record, alterations in Alterations(cache, post_image).of(write).items():
            for value_of in _rows_of(record, collection, None, cache, post_image, after=False):
                key = _key(collection, [part.name for part in write.key], value_of)
                yield PatchRow(collection, key, alterations, record.key)


def fanned_put(collection: Collection, value_of: _ValueOf, replaces: bool) -> PutRow:
    row = {name: value_of(path) for name, path in collection.shape.columns.items()}
    return PutRow(collection, row | collection.key_of(value_of), replaces=replaces)


def fanned_rows(
    write: WriteStep, key: list[str], cache: RecordCache, post_image: PostImage
) -> Iterator[tuple[Key, _ValueOf]]:
    """The rows that a step's records have after the operation: these parts of each key, and its values."""
    collection, only = write.collection, None if isinstance(write, UpdateStep) else write.only
    for records in written_sets(write):
        for record in (each for each in cache.members(records) if not post_image.is_deleted(each)):
            for value_of in _rows_of(record, collection, only, cache, post_image, after=True):
                yield tuple(_key(collection, key, value_of).values()), value_of


def _key(collection: Collection, names: list[str], value_of: _ValueOf) -> Row:
    """Only these parts of the key need have been read."""
    parts = {part.name: part for part in (*collection.partition, *collection.clustering)}
    values = {name: value_of(path) if (path := parts[name].path) else None for name in names}
    return {
        name: compute(value) if (compute := parts[name].compute) else value for name, value in values.items()
    }


def _rows_of(
    record: CachedRecord,
    collection: Collection,
    only: RecordSet | None,
    cache: RecordCache,
    post_image: PostImage,
    after: bool,
) -> Iterator[_ValueOf]:
    """The values of each row that the record has, before the operation or after it."""
    value = post_image.value if after else cache.value
    several = [path for path in collection.fan if path.several]
    choices: list[dict[Path, Value]] = [{}]
    if several and several[0].way_back:
        children = cache.along(record, several[0].way_back)
        children = [each for each in children if not (post_image.is_deleted(each) if after else each.created)]
        chosen = set(cache.members(only)) if only else set(children)
        choices = [
            {path: value(child, local(child.entity, path.attribute)) for path in several}
            for child in children
            if child in chosen
        ]
    elif several:
        choices = [{several[0]: member} for member in value(record, several[0]) or ()]
    for choice in choices:
        value_of = partial(lambda one, path: one[path] if path.several else value(record, path), choice)
        if all(value_of(path) is not None for path in collection.fan):
            yield value_of


def partitions_to_trim(trim: Trim, changes: Iterable[object]) -> list[Key]:
    collection, found = trim.insert.collection, []
    for put in (each for each in changes if isinstance(each, PutRow) and each.collection is collection):
        key = [put.row[part.name] for part in (*collection.partition, *collection.clustering)]
        if zlib.crc32(repr(key).encode()) % trim.every == 0:
            found.append(tuple(key[: len(collection.partition)]))
    return list(dict.fromkeys(found))


def trimmed(trim: Trim, partition: Key, rows: list[Row]) -> list[RemoveRow]:
    """Rows that tie with the last one kept stay too, since databases put them in different orders."""
    collection, first = trim.insert.collection, trim.insert.collection.clustering[0]
    keep = collection.keep or 0
    rows = sorted(rows, key=lambda row: row[first.name], reverse=first.descending)
    extra = [row for row in rows[keep:] if row[first.name] != rows[keep - 1][first.name]]
    key = dict(zip((part.name for part in collection.partition), partition, strict=True))
    if extra and trim.delete.predicates:
        within = (first.name, trim.delete.predicates[0].operator, rows[keep - 1][first.name])
        return [RemoveRow(collection, key, within=(within,))]
    return [
        RemoveRow(collection, {part.name: (row | key)[part.name] for part, _ in trim.delete.key})
        for row in extra
    ]
