"""The rows that each of a pattern's write steps comes to: how many, in how many partitions, at what work.

>>> from harness.estimate.estimator import TODAY
>>> from harness.forecast.sizing import Sizings
>>> layout = planned(customers, "embedded", cosmos)
>>> sizing, plan = Sizings(layout, cosmos.cost_model(layout)).at(TODAY), layout.plans["create_customer"]
>>> model = RowWriteModel(StepCardinality(plan.pattern, sizing.cardinality), sizing)
>>> [(rows.collection, rows.count.mean) for rows in model.of_phase(plan.inline)]
[(customers, 1.0)]
"""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

from harness.estimate.buckets import spread
from harness.estimate.cardinality import Viewpoint
from harness.estimate.distribution import Distribution
from harness.estimate.key_shares import of_the_present
from harness.estimate.matches import Match, key_matches
from harness.estimate.steps import StepCardinality
from harness.forecast.batching import RowWrites
from harness.forecast.cost_model import Work, WriteModel
from harness.forecast.sizing import Sizing
from harness.plan.atomicity import gates_sent_first, is_split_move
from harness.plan.record_sets import RecordSet
from harness.plan.steps import (
    DeleteStep,
    Edit,
    InsertStep,
    Phase,
    UpdateStep,
    WriteStep,
    changes_partition,
    edited_partition,
)
from harness.study import fields


class RowWriteModel:
    def __init__(self, counts: StepCardinality, sizing: Sizing) -> None:
        self._pattern = counts.pattern
        self._counts = counts
        self._sizing = sizing
        self._cardinality = sizing.cardinality
        self._cost_model = sizing.cost_model

    def of_phase(self, phase: Phase) -> Iterator[RowWrites]:
        """A fanned row that is stored anew under the same key is not deleted first."""
        inserts = (each for each in phase.writes if isinstance(each, InsertStep) and changes_partition(each))
        kept = {(each.collection, each.rows[0]): self._same_key(each) for each in inserts}
        first = gates_sent_first(phase, self._sizing.sizings.layout)
        for write in phase.writes:
            for rows in self.of_step(write, is_split_move(write, phase)):
                rows = replace(rows, goes_first=write in first and not rows.moved_away)
                if isinstance(write, DeleteStep):
                    gone = 1 - kept.get((rows.collection, rows.records), 0)
                    rows = replace(rows, count=rows.count * gone, partitions=rows.partitions * gone)
                yield rows

    def _same_key(self, insert: InsertStep) -> float:
        """The chance that a row is there already, in the partition that it is stored in."""
        if not insert.edits:
            return 0
        tests = [Match(path) for path in edited_partition(insert)]
        of_a_record = Viewpoint(sources=frozenset(test.path.entity for test in tests))
        return prod(share.mean for share in self._cardinality.shares(tests, viewpoint=of_a_record).values())

    def of_step(self, write: WriteStep, is_split: bool = False) -> Iterator[RowWrites]:
        for records in (write.rows,) if isinstance(write, DeleteStep) else write.rows:
            count = self._counts.members(records)
            key = key_matches(write.collection.partition)
            partitions = self._counts.groups(
                records, key - of_the_present(key, self._cardinality, records)
            ).mean
            count, partitions = self._reshaped(write, records, count, partitions)
            sizes = self._sizing.rows(
                write.collection,
                self._counts.viewpoint(records),
                self._sizing.counts(write.collection).open_fill,
            )
            model = WriteModel(self._pattern, write, "insert", sizes)
            rows = RowWrites(write.collection, records, Work(0), count, partitions)
            if isinstance(write, InsertStep):
                work = self._cost_model.write(replace(model, replaces=self._same_key(write)))
                yield replace(rows, work=work, moved_away=changes_partition(write))
            elif write.collection.fan and isinstance(write, DeleteStep):
                yield replace(rows, work=self._cost_model.write(replace(model, kind="delete")))
            elif isinstance(write, DeleteStep):
                yield self._deletes(write, rows, model)
            elif write.method == "move":
                yield replace(rows, work=self._cost_model.write(replace(model, kind="delete")))
                apart = is_split or changes_partition(write)
                yield replace(rows, work=self._cost_model.write(model), moved_away=apart)
            else:
                yield self._updates(write, rows, model)

    def _reshaped(
        self, write: WriteStep, records: RecordSet, count: Distribution, partitions: float
    ) -> tuple[Distribution, float]:
        """The rows and the partitions, given those that there would be with one row for each record."""
        collection, counts = write.collection, self._counts
        row_counts = self._sizing.counts(collection)
        if collection.grouping:
            key = row_counts.row_matches
            own = {
                a.attribute
                for c in self._pattern.changes
                if c.entity is records.entity
                for a in c.assignments
            }
            moves = not records.new and any(str(match.path) in own for match in key)
            return counts.groups(records, key - of_the_present(key, self._cardinality, records)) * (
                1 + moves
            ), partitions
        if collection.slot and isinstance(write, InsertStep):
            return count * collection.new_slots, partitions * collection.new_slots
        if not collection.fan:
            return count, partitions
        if (
            not isinstance(write, UpdateStep) and write.only
        ):  # Each child that comes or goes has its partition.
            return count, min(counts.members(write.only).mean, count.mean)
        viewpoint = counts.viewpoint(records)
        way = next((path.way_back for path in collection.fan if path.way_back), ())
        copies = (
            counts.members(records.along(way))
            if records.new and len(way) == 1
            else row_counts.copies(viewpoint)
        )
        if not any(path.several for path in collection.fan):
            return count.sum_of(copies), partitions * copies.mean
        rows = count.sum_of(copies)
        # Records that share the ancestor at which the key fans out share their partitions too.
        owners = counts.members(records.along(way[:-1])).mean if way else count.mean
        return rows, min(rows.mean, owners * copies.mean)

    def _deletes(self, delete: DeleteStep, rows: RowWrites, model: WriteModel) -> RowWrites:
        """A range delete is one write for each ancestor, bucket and shard, however many rows it covers."""
        stored = self._sizing.stored(delete.collection)
        each = prod(spread(address, self._counts, stored) for address in delete.spread)
        count = self._counts.members(delete.records) * each
        partitions = rows.partitions
        if delete.records is not delete.rows:
            partitions = min(count.mean, max(partitions, each))
        covered = rows.count.mean / (count.mean or 1)
        work = self._cost_model.write(replace(model, kind="delete", covered=covered))
        return replace(rows, work=work, count=count, partitions=partitions, covered=covered)

    def _updates(self, update: UpdateStep, rows: RowWrites, model: WriteModel) -> RowWrites:
        # An edit is made once in each copy of its record, and a roll-up adds once for all of its records.
        is_bin = bool(update.collection.grouping and update.collection.grouping.nest)
        rows_met = rows.count.mean if is_bin else self._counts.members(rows.records).mean
        edits = {
            edit: self._counts.members(edit.records).mean / (rows_met or 1)
            for edit in update.edits
            if edit.row.shortest is rows.records
        }
        rows = replace(rows, work=self._cost_model.write(replace(model, kind="update", edits=edits)))
        if update.collection.grouping:  # The first of a row's records makes it.
            first = (
                1 / self._sizing.counts(update.collection).in_row(self._counts.viewpoint(rows.records)).mean
            )
            made = self._cost_model.write(replace(model, rows=self._sizing.rows(update.collection, fill=0)))
            return replace(
                rows, work=replace(rows.work, charge=rows.work.charge * (1 - first) + made.charge * first)
            )
        chance = max(map(self._within_cap, edits))
        if chance >= 1:
            return rows
        written = Distribution([0, 1], [1 - chance, chance])
        return replace(rows, count=rows.count * written, partitions=rows.partitions * chance)

    def _within_cap(self, edit: Edit) -> float:
        """The chance that a change is to a member which a capped list holds. If not, nothing is written."""
        nest = edit.nests[-1] if edit.nests else None
        if not (nest and nest.selection.limit and edit.kind in ("set", "add")) or edit.records.parent:
            return 1
        sort, ref = nest.selection.order[0], nest.link.inverse
        newest_first = sort.descending and isinstance(sort.path.field.source, fields.Sequence)
        if self._pattern.pick == "newest" and newest_first and ref.each:
            return self._cardinality.newest_share(ref, nest.selection.limit)
        children = self._cardinality.family(nest.link)
        return children.capped(nest.selection.limit).mean / (children.mean or 1)
