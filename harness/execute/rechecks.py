"""Reads an operation's gates again, and repairs its copies until they agree. `plan/rechecks.py` says why."""

import time

from harness.errors import RequestFailed
from harness.execute.cache import RecordCache
from harness.execute.gates import Change
from harness.execute.lookups import RIVAL_S, Lookups, point_read
from harness.execute.post_image import PostImage
from harness.execute.records import CachedRecord, NotCached, Records
from harness.execute.repairs import Copies
from harness.execute.requests import MoveRow, Mutation, Read, RewriteRow
from harness.execute.writer import Writer, retries
from harness.meter import owed_to_a_race
from harness.plan.places import homes
from harness.plan.rechecks import follows_gates
from harness.plan.steps import LayoutPlan, Plan, Recheck
from harness.study.layouts import Collection
from harness.study.shapes import Row


class Rechecker:
    """For one operation, whose inline writes have been made."""

    def __init__(
        self, layout: LayoutPlan, plan: Plan, cache: RecordCache, post_image: PostImage, lookups: Lookups
    ) -> None:
        self._layout = layout
        self._plan = plan
        self._cache = cache
        self._post_image = post_image
        self._lookups = lookups
        self._reads: dict[Recheck, dict[Read, None]] = {}

    def run(self, changes: list[Change], writer: Writer) -> None:
        updates = [each for each in changes if isinstance(each, RewriteRow | MoveRow)]
        for gate, recheck in self._plan.rechecks.items():
            written = [each for each in updates if each.collection is gate.collection]
            self._reads[recheck] = dict.fromkeys(point_read(recheck.read, each.row) for each in written)
        if not self._was_overtaken():
            return
        copies = Copies(self._layout, self._plan.inline.writes, self._cache, self._post_image)
        copies.note(changes)
        # A pause would only give the record more time to change again.
        tries = retries(pauses=False)
        with owed_to_a_race():
            while repairs := self._repairs(copies):
                next(tries)
                writer.send_again(repairs, self._plan.pattern.consistency)
                copies.note(repairs)
                self._was_overtaken()

    def _was_overtaken(self) -> bool:
        """Whether a record has changed since it was last seen. The post-image takes on the change."""
        changed = False
        for recheck in self._reads:
            members = (each for records in recheck.records for each in self._cache.members(records))
            records = [each for each in members if not self._post_image.is_deleted(each)]
            stored = self._stored(recheck, records)
            for record in records:
                now = stored.record(record.entity, record.key)
                if now.stored:
                    changed |= self._post_image.adopt(record, now.values)
                else:
                    self._post_image.adopt_delete(record)
                    changed = True
        return changed

    def _stored(self, recheck: Recheck, records: list[CachedRecord]) -> Records:
        """A record that is not in its row has been moved, is being moved just now, or has been deleted."""
        collection, level = recheck.read.lead.collection, recheck.read.lead.latest
        assert level
        reads, pauses, deadline = self._reads[recheck], retries(), time.monotonic() + RIVAL_S
        while True:
            stored = Records()
            for row in filter(None, self._lookups.rows(list(reads), level) if reads else ()):
                stored.absorb(collection.shape, row)
            missing = [each for each in records if not stored.record(each.entity, each.key).stored]
            found = list(filter(None, (self._search(collection, each) for each in missing)))
            may_move = any(
                collection in self._layout.movable or e.entity is not collection.entity for e in missing
            )
            if not (found or (may_move and time.monotonic() < deadline)):
                return stored
            reads |= dict.fromkeys(point_read(recheck.read, row) for row in found)
            next(pauses)

    def _search(self, collection: Collection, record: CachedRecord) -> Row | None:
        places = (place for place, shape in collection.shape.places() if shape.entity is record.entity)
        return self._lookups.search(collection, record.key, "session", next(places))

    def _repairs(self, copies: Copies) -> list[Mutation]:
        """They may take values that the operation had no need of, such as those of a new parent."""
        looked_up = set()
        while True:
            try:
                return copies.repairs()
            except NotCached as missing:
                if not missing.record or missing.record in looked_up:
                    raise RequestFailed("conflict", f"a copy cannot be repaired without {missing}") from None
                looked_up.add(missing.record)
                self._look_up(missing.record)

    def _look_up(self, record: CachedRecord) -> None:
        entity, stored = record.entity, Records()
        collections = [
            each for each in self._layout.concerning(entity) if follows_gates(each) and not each.slot
        ]
        # Where they differ the last one counts, and that is the layout's first.
        for collection, place in homes(reversed(collections), entity):
            if row := self._lookups.search(collection, record.key, "session", place):
                stored.absorb(collection.shape, row)
        self._post_image.fill_in(record, stored.record(entity, record.key).values)
