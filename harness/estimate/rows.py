"""How many rows a collection has for its records: one each, or more by a fan-out, or fewer by grouping.

>>> from harness.estimate.estimator import TODAY, estimator_of
>>> from harness.study import find_study, load_study
>>> study = load_study(find_study("readings"))
>>> bins = RowCounts(study.layouts["bins"].collections["readings"], estimator_of(study).at(TODAY))
>>> bins.in_row().mean  # an hour of readings, one a minute
60.0
"""

from functools import cached_property
from math import prod

import numpy as np

from harness.data.extents import bucket_width
from harness.estimate.cardinality import OVERVIEW, Cardinality, Viewpoint
from harness.estimate.distribution import Distribution
from harness.estimate.matches import Matches, key_matches
from harness.plan.steps import Fetch
from harness.study.buckets import Bucket
from harness.study.fields import Member, Sequence, Several
from harness.study.layouts import Collection

KEPT_BEYOND = (
    1.05  # A capped partition is trimmed when it has a tenth too many, so it has half that on average.
)


class RowCounts:
    def __init__(self, collection: Collection, stored: Cardinality) -> None:
        self._collection = collection
        self._stored = stored
        self._cut = collection.grouping.cut if collection.grouping else None
        self._partition = key_matches(collection.partition)

    @cached_property
    def total(self) -> float:
        collection, records = self._collection, self._stored.records(self._collection.entity)
        rows = records * self.copies().mean * collection.slots
        if not (collection.grouping or collection.keep):
            return rows
        before = self._stored.group(collection.entity, self._partition).filled()
        return rows * self.in_partition.mean / (before.mean or 1)

    @cached_property
    def in_partition(self) -> Distribution:
        records = self._stored.group(self._collection.entity, self._partition)
        return self.among(records.filled() if self._is_reduced else records, self._partition)

    @cached_property
    def chance_of_same_partition(self) -> float:
        """For two rows that are picked apart."""
        return min(self.in_partition.biased().mean / max(self.total, 1), 1)

    @property
    def _is_reduced(self) -> bool:
        return bool(self._collection.grouping or self._collection.keep)

    def copies(self, viewpoint: Viewpoint = OVERVIEW) -> Distribution:
        """The rows of one record, by the paths of its key that have several values or none."""
        fan = self._collection.fan
        present = prod({path.links or path: path.present for path in fan}.values())
        found = Distribution([0, 1], [1 - present, present])
        for path in [path for path in fan if path.several][:1]:
            source = path.field.source
            if isinstance(source, Member) and isinstance(several := source.whole.field.source, Several):
                sizes = np.arange(several.low, several.high + 1)
                found *= (
                    Distribution(*several.percentiles.strata) if several.percentiles else Distribution(sizes)
                )
                found *= 1 - source.whole.field.optional
                continue
            *up, back = path.way_back
            children = self._stored.family(back, viewpoint)
            # Skewed refs favour the same parents, so a favourite of one has many children by the other.
            are_alike = up and up[-1].pick == back.pick != "uniform" and not (up[-1].each or back.each)
            found *= self._stored.family(back).biased() if are_alike else children
        return found

    @cached_property
    def _within(self) -> Matches:
        """What the records of one row have in common, beyond their partition and their bin."""
        return key_matches(
            part for part in self._collection.clustering if not self._cut or part.name != self._cut.name
        )

    @cached_property
    def row_matches(self) -> Matches:
        cut = key_matches([self._cut] if self._cut else [])
        return (
            frozenset(m for m in self._partition if not self._cut or m.path != self._cut.path)
            | self._within
            | cut
        )

    def in_row(self, viewpoint: Viewpoint = OVERVIEW) -> Distribution:
        """The records of one bin, or behind one row of a roll-up."""
        found = self._stored.group(self._collection.entity, self.row_matches, viewpoint).filled()
        return found.map(lambda counts: np.maximum(counts, 1))

    @cached_property
    def open_fill(self) -> float:
        """How full the newest bin is. It is half so on average, unless one bin holds all that there is."""
        cut = self._cut
        if not (cut and cut.path and isinstance(cut.compute, Bucket)):
            return 1
        return (
            1
            if self._stored.values.extent(cut.path).length <= bucket_width(cut.path.field, cut.compute)
            else 0.5
        )

    def fill(self, fetch: Fetch) -> float:
        """How full the bins are that it finds. The newest few include the open one."""
        takes_newest = fetch.records_wanted and fetch.descends
        return 1 - (1 - self.open_fill) / fetch.limit if takes_newest and fetch.limit else 1

    def among(self, records: Distribution, matches: Matches, straddles: bool = False) -> Distribution:
        """The rows of these records, which pass those tests. A range that `straddles` starts in a bin."""
        collection, stored, cut = self._collection, self._stored, self._cut
        if not collection.grouping:
            return records.capped(collection.keep and collection.keep * KEPT_BEYOND)
        others = frozenset(match for match in matches if not cut or match.path != cut.path)
        free = frozenset(
            match for match in self._partition | self._within if not cut or match.path != cut.path
        )
        possible = stored.choices(collection.entity, free, others)
        if cut and cut.path and isinstance(cut.compute, Bucket):
            width, source = bucket_width(cut.path.field, cut.compute), cut.path.field.source
            share = prod(stored.values.share(match).mean for match in matches - others)
            possible *= max(share * stored.values.extent(cut.path).length / width + straddles, 1)
            if isinstance(source, Sequence):  # Its records are evenly spaced, so each bin is full.
                each = self.in_row().mean
                return records.map(
                    lambda n: np.minimum(np.minimum(n, possible), np.maximum(n / each + straddles, 1))
                )
        if possible <= 1:
            return records.capped(1)
        return records.map(lambda n: np.minimum(n, possible * -np.expm1(n * np.log1p(-1 / possible))))

    @property
    def each_record(self) -> float:
        """Rows for each record, on average."""
        return self.total / max(self._stored.records(self._collection.entity), 1e-9)
