"""The candidate fetches from collections that do not have just one row for each record, and for totals.

Each starts as an ordinary fetch, and is kept only if the collection has all that the read wants.

>>> from harness.plan.inputs import PatternInputs
>>> from harness.study import find_study, load_study
>>> study = load_study(find_study("readings"))
>>> root, bins = PatternInputs(study.patterns["latest"]).root, study.layouts["bins"].collections["readings"]
>>> fetch = next(reshaped_fetches(root, bins, cosmos.rules()))
>>> fetch.records_wanted, fetch.limit  # one reading, and so one bin
(1, 1)
"""

import math
from collections.abc import Iterator
from dataclasses import replace

from harness.plan.fetches import fetches_for
from harness.plan.record_sets import RecordSet
from harness.plan.rules import Rules
from harness.plan.steps import Fetch, Floor, Listed, Predicate, Total
from harness.study.buckets import Bucket
from harness.study.entities import Path
from harness.study.fields import Sequence, unit_seconds
from harness.study.formulas import stored_behind
from harness.study.layouts import Collection, KeyPart
from harness.study.patterns import Pattern
from harness.study.shapes import Condition, Constant


def reshaped_fetches(records: RecordSet, collection: Collection, rules: Rules) -> Iterator[Fetch]:
    grouping = collection.grouping
    if grouping and grouping.records and grouping.cut:
        for fetch in fetches_for(records, grouping.records, (), rules):
            if not fetch.gathered:
                yield from _of_bins(fetch, collection, grouping.cut)
    elif collection.slot:
        yield from map(_of_slots, fetches_for(records, collection, (), rules))
    elif not grouping:
        for fetch in fetches_for(records, collection, (), rules):
            if any(part.path and part.path.several for part in collection.clustering):
                fetch = replace(fetch, order=(), limit=None)  # A record may fill several of the rows.
            if fetch.finds and _has_all(fetch):
                yield fetch


def _has_all(fetch: Fetch) -> bool:
    """A record with no value for the key has no row, so the set must be one of records that have a value."""
    collection, records = fetch.collection, fetch.records
    tested = {str(each.path) for each in records.selection.conditions}
    tested |= set(records.link.leaves if records.link and records.link.back else ())
    if any(part.path in collection.fan and str(part.path) not in tested for part in collection.partition):
        return False
    if not collection.keep:
        return True
    stored_order = tuple((part.name, part.descending) for part in collection.clustering)
    in_order = stored_order[: len(fetch.order)] == fetch.order
    return 0 < (fetch.limit or 0) <= collection.keep and in_order and not fetch.predicates


def _of_slots(fetch: Fetch) -> Fetch:
    """Only the client has the sums, and so it filters and sorts."""
    predicates = tuple(each for each in fetch.predicates if each.column not in fetch.collection.summed)
    return replace(fetch, predicates=predicates, order=(), limit=None)


def _of_bins(fetch: Fetch, bins: Collection, cut: KeyPart) -> list[Fetch]:
    predicates = []
    for each in fetch.predicates:
        if each.column != cut.name:
            predicates += [each] if each.column in bins.shape.columns else []
        elif each.operator in ("<", "<="):
            predicates.append(each)
        elif each.operator in ("=", ">", ">=") and not isinstance(each.operand, Listed):
            predicates.append(
                Predicate((), cut.name, each.operator.replace(">", ">=")[:2], Floor(each.operand, cut))
            )
    equal = {each.column: each for each in predicates if each.operator == "="}
    row_key = [part.name for part in bins.clustering]
    if len(fetch.partition) == len(bins.partition) and all(name in equal for name in row_key):
        point = tuple(equal[name] for name in row_key)
        return [replace(fetch, collection=bins, access="point", predicates=point, order=(), limit=None)]
    found = replace(
        fetch,
        collection=bins,
        access="partition" if fetch.partition else "scan",
        predicates=tuple(predicates),
        order=(),
        limit=None,
    )
    takes_all = len(predicates) == len(fetch.predicates) and all(name in equal for name in row_key[:-1])
    if not (takes_all and fetch.limit and fetch.order and fetch.order[0][0] == cut.name and fetch.partition):
        return [found]
    has_edge = any(each.column == cut.name for each in predicates)
    in_order = replace(found, order=fetch.order[:1], records_wanted=fetch.limit)
    return [replace(in_order, limit=count + has_edge) for count in _bins_for(fetch.limit, cut)]


def _bins_for(records: int, cut: KeyPart) -> list[int]:
    """The newest bin may hold just one. A sequence tells how many the others do, or else the costs choose."""
    assert cut.path and isinstance(cut.compute, Bucket)
    field = cut.path.field
    if not isinstance(field.source, Sequence):
        return sorted({min(2**power, records) for power in range(1, records.bit_length() + 1)})
    each = max(cut.compute.seconds / unit_seconds(field) // field.source.step, 1)
    return [1 + math.ceil((records - 1) / each)]


def fetches_of_totals(
    pattern: Pattern, root: RecordSet, collection: Collection, rules: Rules
) -> Iterator[Fetch]:
    """From a roll-up, or else by having the server work them out."""
    totals, shape = pattern.totals, collection.shape
    assert totals
    if collection.grouping and not _rolls_up(pattern, collection):
        return
    for fetch in fetches_for(root, collection, (), rules):
        if not fetch.finds or fetch.outer or any(each.nests for each in fetch.predicates):
            continue
        if collection.grouping:
            yield fetch
        elif collection.is_complete and not collection.slot and fetch.access != "point":
            columns = [shape.column(path) or _all_stored(collection, path) for path in totals.paths]
            if all(columns):
                yield replace(fetch, total=Total("", next(iter(columns), None), (), totals))


def _all_stored(collection: Collection, path: Path) -> str | None:
    """One of the columns that a computed path comes from, if the rows have them all."""
    columns = [collection.shape.column(each) for each in stored_behind(path)]
    return columns[0] if columns and all(columns) else None


def _rolls_up(pattern: Pattern, collection: Collection) -> bool:
    """Whether each of its rows is wholly within one group of the read, or wholly outside the read."""
    grouping, totals = collection.grouping, pattern.totals
    assert grouping and totals
    if not set(totals.parts) <= set(grouping.totals.values()):
        return False
    key = {part.path for part in (*collection.partition, *collection.clustering)}
    cut = grouping.cut
    if not key >= {*pattern.selection.paths, *(group.path for group in totals.groups.values())}:
        return False
    if not (cut and isinstance(cut.compute, Bucket)):
        return True
    buckets = [group.bucket for group in totals.groups.values() if group.path == cut.path]
    tests = [each for each in pattern.selection.conditions if each.path == cut.path]
    bin = cut.compute
    return all(each and bin.divides(each) for each in buckets) and all(
        _on_edge(t, bin, pattern) for t in tests
    )


def _on_edge(test: Condition, bin: Bucket, pattern: Pattern) -> bool:
    if test.operator not in (">=", "<"):
        return False
    if isinstance(test.value, Constant):
        return bool(bin.floor(test.value.value, test.path.field.type) == test.value.value)
    return bool(pattern.span and pattern.span.align and bin.divides(pattern.span.align))
