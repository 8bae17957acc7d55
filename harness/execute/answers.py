"""The answer of a read, and the one definition of "found": the answer has at least one record."""

from collections.abc import Iterable
from typing import Any

from harness.data.operation import Operation
from harness.execute.cache import RecordCache
from harness.execute.reader import Reader, Replies
from harness.execute.records import CachedRecord
from harness.execute.requests import Storage
from harness.execute.totals import combined, from_record
from harness.plan.places import Place
from harness.plan.record_sets import RecordSet
from harness.plan.steps import LayoutPlan, Plan
from harness.study.shapes import Row, Shape


def answer_of(plan: Plan, cache: RecordCache) -> list[Row]:
    if totals := plan.pattern.totals:
        if cache.partial_totals is not None:
            return combined(totals, cache.partial_totals)
        return combined(totals, (from_record(totals, record, cache) for record in _selected(plan, cache)))
    return [_assemble(cache, record, plan.root, plan.pattern.shape) for record in _selected(plan, cache)]


def _selected(plan: Plan, cache: RecordCache) -> list[CachedRecord]:
    stored = [record for record in cache.members(plan.root) if record.stored]
    return cache.select(stored, plan.root.selection)


def _assemble(cache: RecordCache, record: CachedRecord, record_set: RecordSet, shape: Shape) -> Row:
    row = {column: cache.value(record, path) for column, path in shape.columns.items()}
    for name, nest in shape.nests.items():
        members = record_set.to(nest.link, nest.selection)
        rows = [_assemble(cache, member, members, nest.shape) for member in cache.under(record, members)]
        row[name] = rows if nest.link.many else next(iter(rows), None)
    return row


class Emptiness:
    """Tells whether a read's answer has a record, and decodes no more of the replies than that takes."""

    def __init__(self, plan: Plan, layout: LayoutPlan, storage: Storage, reader: Reader) -> None:
        self._plan = plan
        self._study = layout.study
        self._storage = storage
        self._reader = reader
        self._fetch = fetch = plan.answer_fetch
        self._query = next((query for query in plan.queries if fetch in query.fetches), None)
        # A partition that is shared may return only its host's row, and a row may have an empty list.
        self._rows_are_records = fetch is not None and not fetch.place and not fetch.collection.host

    def found(self, replies: list[Replies], uncached: list[Replies], cache: RecordCache) -> bool:
        """`replies` are all that the read got, and `uncached` those of them that the cache lacks."""
        if self._plan.pattern.totals:
            self._reader.store(uncached, cache)
            return bool(answer_of(self._plan, cache))
        if self._fetch:
            return any(map(self._has_record, _results(each for each in replies if each.query is self._query)))
        self._reader.store(uncached, cache)
        return bool(_selected(self._plan, cache))

    def found_in_one_stage(self, operation: Operation, results: list[list[Any]]) -> bool:
        """The same for a plan that made one request for each of its queries, and has no cache yet."""
        [stage] = self._plan.inline.stages
        if self._query and not self._plan.pattern.totals:
            return self._has_record(results[stage.index(self._query)])
        replies = [Replies(query, [result]) for query, result in zip(stage, results, strict=True)]
        return self.found(replies, replies, RecordCache(self._plan, operation, self._study))

    def _has_record(self, result: list[Any]) -> bool:
        if self._rows_are_records or not result:
            return bool(result)
        assert self._query
        rows = self._storage.decode(self._query, result)
        return any(fetch is self._fetch and _has_member(row, fetch.place) for fetch, row in rows)


def _results(replies: Iterable[Replies]) -> Iterable[list[Any]]:
    return (result for each in replies for result in each.results)


def _has_member(row: Row, place: Place) -> bool:
    if not place:
        return True
    nested = row[place[0].name]
    if not place[0].link.many:
        return nested is not None and _has_member(nested, place[1:])
    return any(_has_member(member, place[1:]) for member in nested)
