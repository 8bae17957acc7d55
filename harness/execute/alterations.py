"""What an update's edits come to in each row, for the records of one operation."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from harness.execute.cache import RecordCache
from harness.execute.capped_lists import Entrant, Refill
from harness.execute.post_image import PostImage
from harness.execute.records import CachedRecord, NoParent, NotCached
from harness.execute.requests import Alteration
from harness.plan.nested import can_relocate
from harness.plan.places import Place, member_key, shape_at
from harness.plan.steps import Edit, UpdateStep
from harness.study.entities import Key
from harness.study.fields import Value
from harness.study.shapes import Nest, Row


class Alterations:
    def __init__(self, cache: RecordCache, post_image: PostImage) -> None:
        self._cache = cache
        self._post_image = post_image

    def of(self, update: UpdateStep) -> dict[CachedRecord, list[Alteration]]:
        """For the record of each row that changes, what changes in it."""
        found: dict[CachedRecord, dict[object, Alteration]] = {}
        for edit in (*update.edits, *update.before_refill):
            place = edit.nests[:-1] if edit.kind == "fill" else edit.nests
            for record in self._edited_records(edit):
                for row, members in self._containers(record, place, after=edit.into is not None):
                    value = self._value(update, edit, record)
                    if edit.kind != "add" or value:
                        where = (edit.kind, edit.nests, edit.column, members)
                        keys = tuple(map(_key, members, place))
                        found.setdefault(row, {})[where] = Alteration(edit, keys, value, record.key)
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

    def _value(self, update: UpdateStep, edit: Edit, record: CachedRecord) -> Value:
        shape = shape_at(update.collection, edit.nests)
        match edit.kind:
            case "set":
                return self._post_image.value(record, shape.columns[edit.column])
            case "add":
                return self._post_image.added_to(record, shape.columns[edit.column])
            case "insert" | "replace":
                return self._post_image.row(record, shape)
            case "fill" if edit.nests[-1].selection.limit and update.writes_back:
                return self._refill(record, edit.nests[-1])
            case "fill":
                return self._post_image.nested(record, edit.nests[-1])
        return None

    def _refill(self, record: CachedRecord, nest: Nest) -> Refill:
        post_image, columns = self._post_image, nest.shape.columns
        ranked_by = {name: path for name, path in columns.items() if path in nest.selection.paths}
        # A record that a recheck has found changed may enter the list, however it ranked before.
        ranked = set(self._cache.related(record, nest.link)) - post_image.adopted
        entrants = []
        for member in post_image.related(record, nest.link):
            # A record is in only some of its rows while a rival creates or deletes it.
            with suppress(NotCached):
                if not post_image.is_deleted(member):
                    row = post_image.row(member, nest.shape)
                    old = {name: self._cache.value(member, path) for name, path in ranked_by.items()}
                    entrants.append(Entrant(row, row | old if member in ranked else None))
        return Refill(nest, entrants)


def _key(member: CachedRecord, nest: Nest) -> Row:
    return {column: member.values[nest.shape.columns[column].attribute] for column in member_key(nest)}


def _without_overlap(alterations: list[Alteration]) -> list[Alteration]:
    """What is written whole already shows the edits within it."""
    wholes = [
        a for a in alterations if a.edit.kind in ("fill", "replace") and not isinstance(a.value, Refill)
    ]
    if not wholes or len(alterations) == 1:
        return alterations

    def within(inner: Alteration, outer: Alteration) -> bool:
        nests, members = outer.edit.nests, outer.members
        same_way = inner.edit.nests[: len(nests)] == nests and inner.members[: len(members)] == members
        return inner is not outer and same_way

    return [a for a in alterations if not any(within(a, whole) for whole in wholes)]
