"""Fills in a plan's writes, once its reads are done."""

import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import product

from harness.errors import RequestFailed
from harness.execute.alterations import Alterations
from harness.execute.cache import RecordCache
from harness.execute.post_image import PostImage
from harness.execute.reader import Bounds, values_at
from harness.execute.records import CachedRecord
from harness.execute.remnants import is_remnant
from harness.execute.requests import MoveRow, Mutation, PatchRow, PutRow, RemoveRow, RewriteRow
from harness.execute.reshaped import fanned, grouped
from harness.execute.rewrites import finds_member, rewrite
from harness.plan.places import keyed
from harness.plan.record_sets import RecordSet
from harness.plan.steps import DeleteStep, Edit, InsertStep, UpdateStep, WriteStep
from harness.study.entities import Key, Path
from harness.study.layouts import Collection, KeyPart
from harness.study.shapes import Row

# Finds the row of a record that is not under the key that was read for it, or gives None.
FindRow = Callable[[Collection, Key], Row | None]


class RowMoved(RequestFailed):
    """A row is not under the key that the operation read for it: another writer is changing that value."""

    def __init__(self, collection: Collection) -> None:
        super().__init__("conflict", f"other writers kept moving a row of `{collection.name}`")
        self.collection = collection


def mutations(
    writes: Iterable[WriteStep], cache: RecordCache, post_image: PostImage, bounds: Bounds, find: FindRow
) -> Iterator[Mutation | MoveRow]:
    writes, removed = list(writes), set()  # a cascade can reach a record by two ways
    made = [(write, list(_of_step(write, cache, post_image, bounds, find))) for write in writes]
    # A row that is stored anew need not be deleted first. Under one timestamp, the delete would even win.
    fanned_out = [each for write, its in made if write.collection.fan for each in its]
    keys = {each.collection: list(each.row) for each in fanned_out if isinstance(each, RemoveRow)}
    puts = {
        (each.collection, *(each.row[name] for name in keys[each.collection]))
        for each in fanned_out
        if isinstance(each, PutRow) and each.collection in keys
    }
    for write, its in made:
        # The record's own row alone settles an `if`, though other rows of the collection may have copies.
        has_own_row = isinstance(write, UpdateStep) and _edit_own_row(write.edits, cache.root)
        for mutation in its:
            if isinstance(mutation, RemoveRow):
                row = (write.collection, *mutation.row.values())
                identity = (row, mutation.within, mutation.keeps_guests)
                if identity in removed or row in puts:
                    continue
                removed.add(identity)
            if write.gate and not _only_receives(mutation):
                follows = has_own_row and not _is_own_row(mutation, cache.root)
                mutation = mutation._replace(gate=replace(write.gate, leads=False) if follows else write.gate)
            yield mutation


def _is_own_row(mutation: Mutation | MoveRow, root: RecordSet) -> bool:
    if isinstance(mutation, PutRow | RemoveRow):
        return True
    return _edit_own_row((each.edit for each in mutation.alterations), root)


def _edit_own_row(edits: Iterable[Edit], root: RecordSet) -> bool:
    return any(edit.row.shortest is root for edit in edits)


def _only_receives(mutation: Mutation | MoveRow) -> bool:
    """Whether it puts a nested record under its new parent. That waits until it has left the old one."""
    edits = [each.edit for each in mutation.alterations] if isinstance(mutation, RewriteRow) else []
    return any(edit.into for edit in edits) and not any(edit.kind == "remove" for edit in edits)


def _of_step(
    write: WriteStep, cache: RecordCache, post_image: PostImage, bounds: Bounds, find: FindRow
) -> Iterator[Mutation | MoveRow]:
    collection = write.collection
    if collection.fan:
        yield from fanned(write, cache, post_image)
    elif isinstance(write, InsertStep):
        for record in (each for each in post_image.created if each.entity is collection.entity):
            row = keyed(collection, post_image.row(record, collection.shape))
            yield from (PutRow(collection, each) for each in collection.in_slots(row)[: collection.new_slots])
    elif isinstance(write, DeleteStep):
        yield from _removes(write, cache, bounds)
    elif collection.grouping:
        yield from grouped(write, cache, post_image)
    else:
        yield from _updates(write, cache, post_image, find)


def _removes(delete: DeleteStep, cache: RecordCache, bounds: Bounds) -> Iterator[RemoveRow]:
    collection, names = delete.collection, [part.name for part, _ in delete.key]
    for record in cache.members(delete.records):
        within = tuple(
            [(each.column, each.operator, cache.resolve(each.operand)) for each in delete.predicates]
        )
        parts = [
            values_at(delete.address(part), cache.resolve, bounds)
            if part.compute and not path
            else [_part(cache, record, part, path)]
            for part, path in delete.key
        ]
        keys = list(product(*parts))
        old = record.rows.get(collection) if delete.gate else None
        known = record.key if len(keys) == 1 and _has_row(record, collection) else ()
        for key in keys:
            row = dict(zip(names, key, strict=True))
            yield RemoveRow(collection, row, old, within, record=known, keeps_guests=delete.keeps_guests)


def _has_row(record: CachedRecord, collection: Collection) -> bool:
    is_own = record.entity is collection.entity
    return record.stored and is_own and collection.is_complete and not collection.deferred


def _updates(
    update: UpdateStep, cache: RecordCache, post_image: PostImage, find: FindRow
) -> Iterator[Mutation | MoveRow]:
    collection = update.collection
    for record, alterations in Alterations(cache, post_image).of(update).items():
        if update.method == "patch":
            key = {part.name: _part(cache, record, part, part.path) for part in update.key}
            if collection.slot:
                key[collection.slot.name] = random.randrange(collection.slots)
            yield PatchRow(collection, key, alterations, record.key)
        elif update.method == "overwrite":
            yield RewriteRow(
                collection,
                keyed(collection, post_image.row(record, collection.shape)),
                {},
                alterations,
                record.key,
            )
        else:
            row = record.rows.get(collection)
            if not row or (update.method == "move" and is_remnant(collection, row)):
                row = find(collection, record.key)
            if not row or (update.gate and not all(finds_member(row, each) for each in alterations)):
                raise RowMoved(collection)
            for change in rewrite(collection, update.key, row, alterations, record.key):
                if isinstance(change, MoveRow) and not update.conditional:
                    change = change._replace(remove=change.remove._replace(old=None))
                yield change


def _part(cache: RecordCache, record: CachedRecord, part: KeyPart, path: Path | None) -> object:
    value = cache.value(record, path) if path else None
    return part.compute(value) if part.compute else value
