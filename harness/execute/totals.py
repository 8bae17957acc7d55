"""The totals that a read returns: from its records, or from the parts that a server or a roll-up gave."""

from collections.abc import Iterable, Iterator

from harness.execute.cache import RecordCache
from harness.execute.records import CachedRecord
from harness.plan.steps import Fetch
from harness.study.entities import Key
from harness.study.fields import Value
from harness.study.shapes import Row, passes
from harness.study.totals import COUNT, Tally, Totals

Partial = tuple[Key, dict[Tally, Value]]  # the values that some records are grouped by, and their totals

_EARLIEST = "0001-01-01T00:00:00.000Z"


def from_server(totals: Totals, row: Row) -> Partial:
    """A server may have cut a time short, to the part that decides its bucket."""
    groups = zip(totals.groups.values(), row["groups"], strict=True)
    key = [
        value + _EARLIEST[len(value) :] if group.bucket and isinstance(value, str) else value
        for group, value in groups
    ]
    return tuple(key), dict(zip(totals.parts, row["parts"], strict=True))


def from_roll_up(totals: Totals, fetch: Fetch, rows: Iterable[Row], cache: RecordCache) -> Iterator[Partial]:
    shape, grouping = fetch.collection.shape, fetch.collection.grouping
    assert grouping
    tests = fetch.records.selection.conditions
    for row in rows:
        values = {path: row[name] for name, path in shape.columns.items()}
        if all(passes(values[each.path], each.operator, cache.resolve(each.value)) for each in tests):
            key = tuple(values[group.path] for group in totals.groups.values())
            yield key, {tally: row[name] for name, tally in grouping.totals.items()}


def from_record(totals: Totals, record: CachedRecord, cache: RecordCache) -> Partial:
    key = tuple(cache.value(record, group.path) for group in totals.groups.values())
    return key, {part: cache.value(record, part.path) if part.path else 1 for part in totals.parts}


def combined(totals: Totals, partials: Iterable[Partial]) -> list[Row]:
    groups: dict[Key, list[dict[Tally, Value]]] = {} if totals.groups else {(): []}
    for values, parts in partials:
        if not totals.groups or parts[COUNT]:
            pairs = zip(totals.groups.values(), values, strict=True)
            key = tuple(group.bucket(value) if group.bucket else value for group, value in pairs)
            groups.setdefault(key, []).append(parts)
    return [
        dict(zip(totals.groups, key, strict=True))
        | {name: _total(tally, members) for name, tally in totals.tallies.items()}
        for key, members in groups.items()
    ]


def _total(tally: Tally, members: list[dict[Tally, Value]]) -> Value:
    first, *others = (part.combine(each[part] for each in members) for part in tally.parts)
    if not others:
        return first
    return first / others[0] if others[0] else None
