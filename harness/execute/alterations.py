"""What an update's edits come to in each row, for the records of one operation."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from harness.execute.cache import RecordCache
from harness.execute.post_image import PostImage
from harness.execute.records import CachedRecord, NoParent
from harness.execute.requests import Alteration
from harness.plan.nested import can_relocate
from harness.plan.places import Place, member_key, shape_at
from harness.plan.steps import Edit, UpdateStep
from harness.study.entities import Key
from harness.study.fields import Value
from harness.study.layouts import Collection
from harness.study.shapes import Nest, Row


class Alterations:
    def __init__(self, cache: RecordCache, post_image: PostImage) -> None:
        self._cache = cache
        self._post_image = post_image

    def of(self, update: UpdateStep) -> dict[CachedRecord, list[Alteration]]:
        """For the record of each row that changes, what changes in it."""
        found: dict[CachedRecord, dict[object, Alteration]] = {}
        for edit in update.edits:
            place = edit.nests[:-1] if edit.kind == "fill" else edit.nests
            for record in self._edited_records(edit):
                for row, members in self._containers(record, place, after=edit.into is not None):
                    value = self._value(update.collection, edit, record)
                    if edit.kind != "add" or value:
                        where = (edit.kind, edit.nests, edit.column, members)
                        keys = tuple(map(_key, members, place))
                        alteration = Alteration(edit, keys, value, self._seen(edit, record), record.key)
                        found.setdefault(row, {})[where] = alteration
        return {row: _without_overlap(list(changes.values())) for row, changes in found.items()}

    def membership(self, sent: Alteration, row: Key) -> Alteration:
        """What puts an altered member right in the row of that record: its insert, or its removal."""
        edit, record = sent.edit, self._cache.record(sent.edit.records.entity, sent.record)
        places = [
            (container.key, tuple(map(_key, members, edit.nests)))
            for container, members in self._containers(record, edit.nests, after=True)
        ]
        if self._post_image.is_deleted(record) or (row, sent.members) not in places:
            return sent._replace(edit=replace(edit, kind="remove"), value=None)
        member = self._post_image.row(record, edit.nests[-1].shape)
        return sent._replace(edit=replace(edit, kind="insert"), value=member)

    def _edited_records(self, edit: Edit) -> list[CachedRecord]:
        records = self._cache.members(edit.records)
        if edit.kind != "remove":
            records = [each for each in records if not self._post_image.is_deleted(each)]
        if edit.kind in ("insert", "remove"):
            ref = edit.nests[-1].link.inverse
            records = [each for each in records if not self._post_image.is_relinked_in_place(each, ref)]
        return records

    def _containers(
        self, record: CachedRecord, place: Place, after: bool = False
    ) -> Iterator[tuple[CachedRecord, tuple[CachedRecord, ...]]]:
        """Each lasting row that holds the record at this place, with the members that lead down to it."""
        if not place:
            yield record, ()
            return
        way_up = place[-1].link.inverse
        if can_relocate(place) and not (after or way_up.back):
            # A search misses a record that is between two rows. The operation must then start again.
            with suppress(NoParent):
                self._cache.parent(record, way_up)
        for container in (self._post_image if after else self._cache).related(record, way_up):
            if not (container.created or self._post_image.is_deleted(container)):
                for row, members in self._containers(container, place[:-1]):
                    yield row, (*members, record)

    def _value(self, collection: Collection, edit: Edit, record: CachedRecord) -> Value:
        shape = shape_at(collection, edit.nests)
        match edit.kind:
            case "set":
                return self._post_image.value(record, shape.columns[edit.column])
            case "add":
                return self._post_image.added_to(record, shape.columns[edit.column])
            case "insert" | "replace":
                return self._post_image.row(record, shape)
            case "fill":
                return self._post_image.nested(record, edit.nests[-1])
        return None

    def _seen(self, edit: Edit, record: CachedRecord) -> frozenset[Key]:
        if edit.kind != "fill" or not edit.nests[-1].selection.limit:
            return frozenset()
        nest = edit.nests[-1]
        return frozenset(tuple(_key(each, nest).values()) for each in self._cache.related(record, nest.link))


def _key(member: CachedRecord, nest: Nest) -> Row:
    return {column: member.values[nest.shape.columns[column].attribute] for column in member_key(nest)}


def _without_overlap(alterations: list[Alteration]) -> list[Alteration]:
    """What is written whole already shows the edits within it."""
    wholes = [a for a in alterations if a.edit.kind in ("fill", "replace")]
    if not wholes or len(alterations) == 1:
        return alterations

    def within(inner: Alteration, outer: Alteration) -> bool:
        nests, members = outer.edit.nests, outer.members
        same_way = inner.edit.nests[: len(nests)] == nests and inner.members[: len(members)] == members
        return inner is not outer and same_way

    return [a for a in alterations if not any(within(a, whole) for whole in wholes)]
