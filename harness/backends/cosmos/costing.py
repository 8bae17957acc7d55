"""What items weigh on Cosmos DB, what steps cost there, and where its limits lie."""

from dataclasses import replace
from functools import cache, partial
from statistics import fmean

import numpy as np
import orjson

from harness.backends.cosmos import change_feed, request_units, unbacked
from harness.backends.cosmos.indexing import Indexing
from harness.backends.cosmos.query_costing import query_work
from harness.backends.cosmos.request_units import PARTITION_RU
from harness.backends.cosmos.schema import CosmosSchema
from harness.backends.cosmos.statements import is_point
from harness.backends.cosmos.tariff import CosmosTariff
from harness.backends.cosmos.throughput import PHYSICAL
from harness.backends.cosmos.writes import BATCH
from harness.estimate.distribution import ZERO, Distribution
from harness.estimate.row_sizes import RowSize, RowSizes
from harness.estimate.samples import SAMPLES, sample_row, sample_values
from harness.estimate.uneven import column_weights, even_row, uneven_columns
from harness.forecast.cost_model import (
    Limit,
    PhysicalPartitions,
    ReadModel,
    Tariff,
    Tombstones,
    Work,
    WriteModel,
)
from harness.forecast.prices import Prices
from harness.plan.places import Place, shape_at
from harness.plan.steps import Edit, InsertStep, LayoutPlan, UpdateStep, table_of
from harness.study.consistency import strength
from harness.study.layouts import Collection
from harness.study.shapes import Row
from harness.units import GB, MB

_LENGTHS = (0, 1, 2, 4, SAMPLES // 2, SAMPLES)  # of the lists whose index terms are counted
_TRIALS = 4
_INDEX_SHARE = 0.1  # of the data, where every path is indexed
_SPLIT = "It goes as several batches, so it is not atomic."
_LIMITS = (
    Limit("item size", "row", 2 * MB, "Cosmos DB refuses a larger item."),
    Limit("logical partition size", "partition", 20 * GB, "Cosmos DB refuses writes to a full partition."),
    Limit("logical partition throughput", "load", PARTITION_RU, "Cosmos DB throttles the rest."),
    Limit("batch operations", "operations", BATCH.most_writes, _SPLIT, hard=False),
    Limit("batch size", "batch", BATCH.most_bytes, _SPLIT, hard=False),
)


class CosmosCostModel:
    database = "cosmos"
    tariff: Tariff = CosmosTariff()
    unit = "RU"
    row_noun = "item"
    has_cells = False
    unknown: str | None = None
    physical_partitions: PhysicalPartitions | None = PHYSICAL
    tombstones: Tombstones | None = None

    def __init__(
        self, plan: LayoutPlan, formula: request_units.ChargeFormula = request_units.PUBLISHED
    ) -> None:
        self.term_ranges = unbacked.term_ranges(formula)
        self._plan = plan
        self._formula = formula
        self._schema = CosmosSchema(plan, None)
        self._terms = cache(self._count_terms)
        self._set = cache(self._changed_by_setting)

    def limits(self, prices: Prices) -> tuple[Limit, ...]:
        return _LIMITS

    def row_overhead(self, rows: RowSizes) -> float:
        return request_units.SYSTEM_BYTES

    def feed_charge(self, row_bytes: float) -> float:
        return change_feed.item_charge(self._formula, row_bytes)

    def index_share(self, collection: Collection) -> float:
        item = self._schema.sample(collection, sample_row(collection, 0))
        return _INDEX_SHARE * self._indexing(collection).terms(item) / request_units.index_terms(item)

    def weigh(self, collection: Collection, row: Row) -> RowSize:
        size = len(orjson.dumps(self._schema.sample(collection, row)))
        return RowSize(size, size + request_units.SYSTEM_BYTES)

    def read(self, model: ReadModel) -> Work:
        if not is_point(model.query):
            work = query_work(model, self._schema, self._formula)
            return replace(work, unbacked=self._still_unbacked(work.unbacked))
        price = partial(self._formula.read, strong=strength(model.consistency) == "strong")
        sizes = model.found[0].rows.weight() if model.found[0].number.mean else ZERO
        charge = sizes.expect(price)
        large = sizes.expect(lambda size: price(size) * request_units.is_large(size))
        shares = {unbacked.LARGE_ITEMS: large / charge}
        if model.query.lead.latest:
            shares[unbacked.BATCH] = 1 - large / charge
        return Work(charge, unbacked=self._still_unbacked(shares))

    def write(self, model: WriteModel) -> Work:
        rows, write = model.rows, model.write
        sizes = rows.weight()
        growth, sent = 0.0, sizes
        if model.kind == "update":
            assert isinstance(write, UpdateStep)
            edits = model.edits.items()
            changed = sum(times * self._changed(edit, model) for edit, times in edits)
            growth = sum(times * _growth(edit, rows) for edit, times in edits)
            operations = sum(model.edits.values()) if write.method == "patch" else 0
            sent = ZERO if operations else sizes

            def price(size: float) -> float:
                return self._formula.patch(size, max(size + growth, 0), changed, operations)
        else:
            terms = self._all_terms(rows)
            operations, sent = 0, ZERO if model.kind == "delete" else sizes
            differences = write.edits if isinstance(write, InsertStep) else ()
            changed = sum(self._changed(edit, model) for edit in differences)

            def price(size: float) -> float:
                anew, again = self._formula.write(size, terms), self._formula.replace(size, size, changed)
                return anew + model.replaces * (again - anew)

        charge = sizes.expect(price)
        large = sizes.expect(lambda size: price(size) * request_units.is_large(size)) / charge
        shares = self._still_unbacked({unbacked.LARGE_ITEMS: large})
        rest = 1 - sum(shares.values())
        if any(self._appends_to_long_list(edit, rows) for edit in model.edits):
            shares[unbacked.LONG_APPEND] = rest
        elif operations or growth > 0:
            shares[unbacked.PATCH if operations else unbacked.GROWING_REPLACE] = rest
        return Work(charge, unbacked=self._still_unbacked(shares), sent=sent)

    def _still_unbacked(self, shares: dict[str, float]) -> dict[str, float]:
        return {term: share for term, share in shares.items() if share > 0 and term in self.term_ranges}

    def _appends_to_long_list(self, edit: Edit, rows: RowSizes) -> bool:
        if edit.kind != "insert" or rows.length(edit.nests).mean <= unbacked.MEASURED_MEMBERS:
            return False
        name = self._schema.items[rows.collection].properties[edit.nests[0].name]
        return self._indexing(rows.collection).covers(name)

    def _indexing(self, collection: Collection) -> Indexing:
        return self._schema.indexing[table_of(collection)]

    def _count_terms(self, collection: Collection, place: Place, length: int) -> float:
        """The index terms of an item with that many members at a place, and no others."""

        def terms(row: Row) -> float:
            return self._indexing(collection).terms(self._schema.sample(collection, row))

        if place:
            return terms(sample_row(collection, 0, place, range(length)))
        even = fmean(terms(even_row(collection, number)) for number in range(_TRIALS * 2))
        return even + sum(
            column_weights(collection, (), name, terms).mean for name in uneven_columns(collection)
        )

    def _list_terms(self, rows: RowSizes, place: Place, lengths: Distribution) -> float:
        """What a nest of these lengths adds. Members share terms, so a long list adds less for each."""
        known = _LENGTHS if place[-1].link.many else _LENGTHS[:2]
        terms = [self._terms(rows.collection, place, length) for length in known]
        slope = (terms[-1] - terms[-2]) / (known[-1] - known[-2])
        own = np.interp(lengths.values, known, terms) + slope * np.maximum(lengths.values - known[-1], 0)
        inner = [(*place, nest) for nest in place[-1].shape.nests.values()]
        below = sum(self._list_terms(rows, each, rows.length(each)) for each in inner)
        return float(own @ lengths.weights) - terms[0] + lengths.mean * below

    def _all_terms(self, rows: RowSizes) -> float:
        places = [(nest,) for nest in rows.collection.shape.nests.values()]
        nested = sum(self._list_terms(rows, place, rows.length(place)) for place in places)
        return self._terms(rows.collection, (), 0) + nested

    def _changed(self, edit: Edit, model: WriteModel) -> float:
        """The indexed leaves that an edit changes."""
        rows, place = model.rows, edit.nests
        if edit.column:
            return self._set(rows.collection, place, edit.column)
        assigned = {(c.entity, a.attribute) for c in model.pattern.changes for a in c.assignments}
        paths = place[-1].shape.columns.items()
        columns = [name for name, path in paths if (path.holder, path.attribute) in assigned]
        lengths = rows.length(place)
        if edit.kind in ("fill", "replace") and columns:
            members = lengths.mean if edit.kind == "fill" else 1
            return members * sum(self._set(rows.collection, place, column) for column in columns)
        member = self._list_terms(rows, place, lengths + 1) - self._list_terms(rows, place, lengths)
        # In a capped list one member comes, one goes, and the first, whose terms are its own, moves down.
        return member * (1.5 if place[-1].selection.limit else 0.5)

    def _changed_by_setting(self, collection: Collection, place: Place, column: str) -> float:
        values, changed = sample_values(shape_at(collection, place).columns[column]), 0.0
        for number in range(_TRIALS):
            old, new = (sample_row(collection, number, place, range(number, number + 1)) for _ in range(2))
            holder = new
            for nest in place:
                holder = holder[nest.name][0] if nest.link.many else holder[nest.name]
            holder[column] = values[number + _TRIALS]
            items = (self._schema.sample(collection, row) for row in (old, new))
            changed += request_units.changed_leaves(
                next(items), next(items), self._indexing(collection).paths
            )
        return changed / _TRIALS


def _growth(edit: Edit, rows: RowSizes) -> float:
    if edit.kind not in ("insert", "remove"):
        return 0
    size, limit = rows.member(edit.nests).mean, edit.nests[-1].selection.limit
    has_room = rows.length(edit.nests).expect(lambda length: length < limit) if limit else 1
    return size * has_room if edit.kind == "insert" else -size
