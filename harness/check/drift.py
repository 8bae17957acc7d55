"""The audit: whether a layout still agrees with itself, after writers have raced one another."""

import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property

from harness.check.lost_updates import Books
from harness.check.matching import as_list
from harness.check.reshaped import Flattened
from harness.check.stored import normal, only_counts, rank
from harness.check.subject import CheckResult, Example, Subject, settled
from harness.study.entities import Entity, Key, Link, Path
from harness.study.equality import comparable
from harness.study.fields import Aggregate, Type, Value
from harness.study.layouts import Collection
from harness.study.shapes import Nest, Row, Shape, Sort

RowValues = dict[Path, Value]  # all that a row says of its record and of that record's ancestors
_ALL = 2**32  # above every checksum


def audit(subject: Subject, records: int = 10_000, books: Books | None = None) -> CheckResult:
    """Compares copies with one another, and aggregates and capped lists with the children that they sum up.

    Beyond that many records it keeps a sample, chosen by key. With `books` it counts the lost updates too.
    """
    result = CheckResult()

    def attempt() -> list[Example]:
        nonlocal result
        result = _Audit(Flattened(subject), records).run()
        return result.examples

    settled(attempt, time.monotonic() + subject.settle_s)
    result.lost_updates = books.lost_updates(subject) if books else None
    return result


@dataclass(frozen=True, eq=False)
class _Location:
    """Where a collection stores records of one entity: as its rows, or in one of their nests."""

    collection: Collection
    nests: tuple[Nest, ...]
    shape: Shape

    @property
    def name(self) -> str:
        return ".".join([self.collection.name, *(nest.name for nest in self.nests)])

    @property
    def complete(self) -> bool:
        """Whether every record belongs here exactly once, unless it lacks a parent on the way."""
        whole = all(nest.link.back and nest.selection.limit is None for nest in self.nests)
        return (
            whole
            and self.collection.is_complete
            and self.collection.ttl_s is None
            and not only_counts(self.collection)
        )

    @cached_property
    def optional(self) -> list[Link]:
        """The links on the way here along which a child may have no parent."""
        return [nest.link for nest in self.nests if nest.link.optional]

    @cached_property
    def columns(self) -> list[tuple[str, Path]]:
        """Those with one value for each record."""
        return [(name, path) for name, path in self.shape.columns.items() if not path.several]

    @cached_property
    def copied(self) -> list[tuple[Path, Type]]:
        """The values that copies may differ in. A nested record has its container's key too."""
        paths = [*self.inherited, *(path for _, path in self.columns)]
        return [
            (path, path.field.type)
            for path in dict.fromkeys(paths)
            if path.attribute not in path.holder.identity
        ]

    @cached_property
    def inherited(self) -> list[Path]:
        """Where a nested record has the key of its container."""
        leaves = self.nests[-1].link.leaves if self.nests and self.nests[-1].link.back else ()
        return [Path(self.shape.entity, (), leaf) for leaf in leaves]

    @cached_property
    def holders(self) -> set[tuple[Link, ...]]:
        """The ways to the records that a row has values of, its own record included."""
        return {(), *(path.refs for _, path in self.columns)}

    def holds(self, path: Path) -> bool:
        return self.shape.column(path) is not None or path in self.inherited


@dataclass
class _RecordCopies:
    """All that the layout says about one record."""

    rows: Counter[_Location] = field(default_factory=Counter)
    copies: Counter[str] = field(default_factory=Counter)  # how often each attribute is stored
    values: dict[str, dict[Hashable, tuple[_Location, Value]]] = field(default_factory=dict)
    totals: dict[str, float] = field(default_factory=dict)  # its aggregates, worked out from its children
    capped: dict[_Location, list[Key]] = field(default_factory=dict)  # sort values, as a capped list has them
    first: dict[_Location, list[Key]] = field(default_factory=dict)  # and as it should have them


class _Audit:
    def __init__(self, subject: Subject, records: int) -> None:
        self._subject = subject
        self._most = records
        self._threshold = _ALL  # a record is in the sample if its key's checksum is below this
        self._entries: dict[tuple[Entity, Key], _RecordCopies] = {}
        self._key_paths = cache(_key_paths)
        self._places = {
            (collection, nests): _Location(collection, nests, shape)
            for collection in subject.collections
            for nests, shape in collection.shape.places()
        }
        self._complete: dict[Entity, list[_Location]] = defaultdict(list)
        for place in self._places.values():
            if place.complete:
                self._complete[place.shape.entity].append(place)
        # For each aggregate and each capped list, the place that it is worked out from.
        self._aggregates: dict[tuple[Entity, str], tuple[Aggregate, _Location]] = {}
        self._caps: dict[_Location, _Location] = {}
        for place in self._places.values():
            self._find_sources(place)

    def run(self) -> CheckResult:
        result = CheckResult()
        for collection in (each for each in self._subject.collections if not each.grouping):
            for row in self._subject.scan(collection):
                result.rows_compared += 1
                self._note(self._places[collection, ()], normal(collection.shape, row), {})
        for (entity, key), entry in self._entries.items():
            given = dict(zip(entity.identity, key, strict=True))
            for place, expected, found, agree in self._comparisons(entity, entry):
                result.count([] if agree else [Example.of(place, given, expected, found)])
        return result

    def _find_sources(self, place: _Location) -> None:
        for path in place.shape.columns.values():
            aggregate = path.holder.aggregates.get(path.attribute)
            if aggregate:
                amounts = (
                    [Path(aggregate.link.target, (), aggregate.attribute)] if aggregate.attribute else []
                )
                source = self._source(aggregate.link, amounts)
                if source:
                    self._aggregates[path.holder, path.attribute] = aggregate, source
        if place.nests and place.nests[-1].selection.limit is not None and place.collection.ttl_s is None:
            nest = place.nests[-1]
            source = self._source(nest.link, [sort.path for sort in nest.selection.order])
            if source:
                self._caps[place] = source

    def _source(self, link: Link, paths: list[Path]) -> _Location | None:
        """A place that has all children along the link, with their parents' keys and these values."""
        paths = paths + [Path(link.target, (), leaf) for leaf in link.leaves]
        places = (place for place in self._complete[link.target] if place.optional in ([], [link]))
        return next((place for place in places if all(map(place.holds, paths))), None)

    def _note(self, place: _Location, row: Row, inherited: RowValues) -> None:
        entity = place.shape.entity
        known = inherited | {path: row.get(name) for name, path in place.columns}
        holders = {refs: self._holder(entity, refs, known) for refs in place.holders}
        for path, type in place.copied:
            holder, value = holders[path.refs], known[path]
            if holder:
                holder.copies[path.attribute] += 1
                versions = holder.values.setdefault(path.attribute, {})
                versions.setdefault(comparable(value, type), (place, value))
        self._note_as_child(place, known)
        entry = holders[()]
        if entry:
            entry.rows[place] += 1
        for name, nest in place.shape.nests.items():
            inner, rows = self._places[place.collection, (*place.nests, nest)], as_list(row.get(name))
            leaves = dict(zip(inner.inherited, map(known.get, self._key_paths(entity, ())), strict=False))
            for nested in rows:
                self._note(inner, nested, leaves)
            if entry and inner in self._caps:
                columns = [nest.shape.column(sort.path) or "" for sort in nest.selection.order]
                entry.capped[inner] = [tuple(nested.get(name) for name in columns) for nested in rows]

    def _note_as_child(self, place: _Location, known: RowValues) -> None:
        entity = place.shape.entity
        for (_, name), (aggregate, source) in self._aggregates.items():
            if source is place and (parent := self._holder(entity, (aggregate.link.inverse,), known)):
                amount = known[Path(entity, (), aggregate.attribute)] or 0 if aggregate.attribute else 1
                parent.totals[name] = parent.totals.get(name, 0) + amount
        for capped, source in self._caps.items():
            nest = capped.nests[-1]
            if source is place and (parent := self._holder(entity, (nest.link.inverse,), known)):
                sorts = [
                    *parent.first.get(capped, []),
                    tuple(known[sort.path] for sort in nest.selection.order),
                ]
                parent.first[capped] = _in_order(sorts, nest.selection.order)[: nest.selection.limit]

    def _holder(self, entity: Entity, refs: tuple[Link, ...], known: RowValues) -> _RecordCopies | None:
        """The entry of the record or of an ancestor, if the row names it and it is in the sample."""
        holder = refs[-1].target if refs else entity
        key = tuple(map(known.get, self._key_paths(entity, refs)))
        if None in key or (self._threshold < _ALL and _checksum(key) >= self._threshold):
            return None
        entry = self._entries.get((holder, key))
        if entry is None:
            entry = self._entries[holder, key] = _RecordCopies()
            if len(self._entries) > self._most:
                self._threshold //= 2
                self._entries = {
                    at: d for at, d in self._entries.items() if _checksum(at[1]) < self._threshold
                }
        return entry

    def _comparisons(self, entity: Entity, entry: _RecordCopies) -> Iterator[tuple[str, Value, Value, bool]]:
        """Where, what was expected, what was found, and whether the two agree."""
        for place in self._complete[entity]:
            rows = entry.rows[place]
            if not rows and not _has_parents(entry, place):
                continue
            other = next((other for other in entry.rows if other is not place), None)
            if other:
                yield place.name, f"1 row, as {other.name} has one", f"{rows} rows", rows == 1
            elif rows != 1:
                yield place.name, "1 row, as other rows name it", f"{rows} rows", False
        for name, versions in entry.values.items():
            (first, value), (last, other_value) = (
                next(iter(versions.values())),
                next(reversed(versions.values())),
            )
            if entry.copies[name] > 1:
                yield last.name, {name: value, "as in": first.name}, {name: other_value}, len(versions) == 1
            if (entity, name) in self._aggregates:
                total = round(entry.totals.get(name, 0), 6)
                yield first.name, {name: total}, {name: value}, total == round(value, 6)
        for name in entry.totals.keys() - entry.values.keys():
            if entry.rows and any(self._counts_in(place, entity, name) for place in self._places.values()):
                yield str(entity), {name: entry.totals[name]}, "no row", not entry.totals[name]
        for place, sorts in entry.capped.items():
            yield place.name, entry.first.get(place, []), sorts, entry.first.get(place, []) == sorts

    def _counts_in(self, place: _Location, entity: Entity, name: str) -> bool:
        return only_counts(place.collection) and place.holds(Path(entity, (), name))


def _has_parents(entry: _RecordCopies, place: _Location) -> bool:
    """Whether the record is known to have all the ancestors that it takes to be nested there."""
    if not place.optional:
        return True
    link = place.nests[-1].link
    keys = [value for _, value in entry.values.get(link.leaves[0], {}).values()]
    return place.optional == [link] and bool(keys) and None not in keys


def _key_paths(entity: Entity, refs: tuple[Link, ...]) -> list[Path]:
    """To the identity of the record at the end of the refs."""
    holder = refs[-1].target if refs else entity
    return [Path.of(entity, refs, attribute) for attribute in holder.identity]


def _checksum(key: Key) -> int:
    return zlib.crc32(repr(key).encode())


def _in_order(keys: list[Key], order: tuple[Sort, ...]) -> list[Key]:
    for depth, sort in reversed(list(enumerate(order))):
        keys.sort(key=lambda key: rank(key[depth]), reverse=sort.descending)
    return keys
