"""The writes that bring an operation's copies up to date, once its post-image has a later writer's values."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from harness.execute.alterations import Alterations
from harness.execute.cache import RecordCache
from harness.execute.post_image import PostImage
from harness.execute.requests import Alteration, MoveRow, Mutation, PatchRow, RemoveRow, RewriteRow
from harness.execute.reshaped import fanned_put, fanned_rows
from harness.plan.nested import changes_parents
from harness.plan.rechecks import OVERWRITING, is_repairable
from harness.plan.steps import LayoutPlan, UpdateStep, WriteStep
from harness.study.entities import Key
from harness.study.layouts import Collection


class Copies:
    """Only the rows that the operation wrote are repaired. The later writer has seen to all others."""

    def __init__(
        self, layout: LayoutPlan, writes: Iterable[WriteStep], cache: RecordCache, post_image: PostImage
    ) -> None:
        self._layout = layout
        self._cache = cache
        self._post_image = post_image
        self._alterations = Alterations(cache, post_image)
        self._writes: dict[Collection, list[WriteStep]] = {}
        for write in filter(is_repairable, writes):
            self._writes.setdefault(write.collection, []).append(write)
        self._sent: dict[Collection, dict[Key, Mutation]] = {each: {} for each in self._writes}

    def note(self, sent: Iterable[Mutation | MoveRow]) -> None:
        """Of a patch and a remove of one row it is the remove that counts, so that is noted last."""
        for each in sorted(sent, key=lambda each: isinstance(each, RemoveRow)):
            if each.collection in self._sent and not isinstance(each, MoveRow):
                key = tuple(each.row.get(name) for name in self._key(each.collection))
                self._sent[each.collection][key] = each

    def repairs(self) -> list[Mutation]:
        """Raises NotCached if they take a value that the operation has not read."""
        return [
            repair
            for collection in self._writes
            for repair in (self._of_fanned(collection) if collection.fan else self._of_plain(collection))
        ]

    def _key(self, collection: Collection) -> list[str]:
        return [part.name for part in self._layout.key_of(collection)]

    def _of_fanned(self, collection: Collection) -> Iterator[Mutation]:
        names, columns = self._key(collection), collection.shape.columns
        due = {
            key: value_of
            for write in self._writes[collection]
            for key, value_of in fanned_rows(write, names, self._cache, self._post_image)
        }
        for key, sent in self._sent[collection].items():
            value_of = due.get(key)
            if not value_of:
                if not isinstance(sent, RemoveRow):
                    yield RemoveRow(collection, dict(zip(names, key, strict=True)))
            elif isinstance(sent, PatchRow):
                now = [
                    each._replace(value=value_of(columns[each.edit.column])) for each in _overwriting(sent)
                ]
                if now != _overwriting(sent):
                    yield sent._replace(alterations=now)
            else:
                put = fanned_put(collection, value_of, replaces=True)
                if isinstance(sent, RemoveRow) or put.row != sent.row:
                    yield put

    def _of_plain(self, collection: Collection) -> Iterator[Mutation]:
        due: dict[Key, list[Alteration]] = {}
        for update in (each for each in self._writes[collection] if isinstance(each, UpdateStep)):
            edits = tuple(edit for edit in (*update.edits, *update.before_refill) if edit.kind in OVERWRITING)
            altered = self._alterations.of(replace(update, edits=edits, before_refill=()))
            due |= {record.key: alterations for record, alterations in altered.items()}
        for sent in self._sent[collection].values():
            if not isinstance(sent, PatchRow | RewriteRow):
                continue
            if self._post_image.is_deleted(self._cache.record(collection.entity, sent.record)):
                # On Cassandra the late update has made a new row, with only what it set.
                yield RemoveRow(collection, {name: sent.row[name] for name in self._key(collection)})
                continue
            members = list(filter(_is_membership, sent.alterations))
            placed = [self._alterations.membership(each, sent.record) for each in members]
            written = [each for each in _overwriting(sent) if not _is_membership(each)]
            values = [each for each in due.get(sent.record, written) if not _is_membership(each)]
            if values != written or [each.value for each in placed] != [each.value for each in members]:
                yield sent._replace(alterations=[*values, *placed])


def _is_membership(alteration: Alteration) -> bool:
    """Whether it writes or removes a whole member, of which a rival may have changed the parent."""
    edit = alteration.edit
    is_whole = edit.kind in ("insert", "replace", "remove") and not edit.records.new
    return is_whole and changes_parents(edit.nests)


def _overwriting(sent: PatchRow | RewriteRow) -> list[Alteration]:
    return [each for each in sent.alterations if each.edit.kind in OVERWRITING]
