"""What each pattern means, worked out in the plainest way on whole records."""

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain, cycle, groupby

from harness.check.matching import Candidates
from harness.check.store import Store, key_of
from harness.data import Dataset, Operation
from harness.study.entities import Entity, Key, Link, Path, Record
from harness.study.fields import Snapshot, Value
from harness.study.formulas import compute, evaluate, inputs
from harness.study.patterns import Change, Guard, Pattern
from harness.study.shapes import Condition, Constant, Given, Row, Selection, Shape
from harness.study.totals import Totals

_OPERATORS: dict[str, Callable[[Value, Value], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "any": lambda value, wanted: value in wanted,
    "prefix": lambda value, wanted: value[: len(wanted)] == wanted,
    "contains": lambda value, wanted: wanted in value,
}

Comparator = tuple[Condition, Value]  # with the value that it compares against
Ties = list[list[Record]]


class Reference:
    def __init__(self, dataset: Dataset) -> None:
        self.study = dataset.study
        self.store = Store(dataset)

    def answer(self, operation: Operation) -> Candidates:
        pattern = self.study.patterns[operation.pattern]
        records = self._select(pattern, operation)
        if pattern.totals:
            rows = self.totals(pattern.totals, records)
            return Candidates([rows], len(rows))
        found = self._choices(pattern.shape, pattern.selection, [records])[0]
        return found.after(pattern.selection.skip)

    def totals(self, totals: Totals, records: list[Record]) -> list[Row]:
        columns = {path: self.values(path, records) for path in totals.paths}
        groups: dict[Key, list[int]] = {} if totals.groups else {(): []}
        for place in range(len(records)):
            key = (
                cut(columns[path][place]) if cut else columns[path][place]
                for path, cut in totals.groups.values()
            )
            groups.setdefault(tuple(key), []).append(place)
        return [
            dict(zip(totals.groups, key, strict=True))
            | {
                name: total_of(function, [columns[path][place] if path else 1 for place in places])
                for name, (function, path) in totals.tallies.items()
            }
            for key, places in groups.items()
        ]

    def rows(self, shape: Shape, records: list[Record]) -> list[Row]:
        """The records in that shape, with `Candidates` for each nest."""
        columns = {name: self.values(path, records) for name, path in shape.columns.items()}
        for name, nest in shape.nests.items():
            tests = self._tests(nest.selection.conditions)
            related = [self._passing(tests, some) for some in self.related(nest.link, records)]
            columns[name] = self._choices(nest.shape, nest.selection, related)
        return [{name: values[place] for name, values in columns.items()} for place in range(len(records))]

    def values(self, path: Path, records: list[Record]) -> list[Value]:
        """Where the path stands for each member of a set, a record's value is the list of them."""
        if path.refs:
            parents = self.related(path.refs[0], records)
            above = Path(path.refs[0].target, path.refs[1:], path.attribute)
            found = iter(self.values(above, list(chain.from_iterable(parents))))
            return [next(found) if some else None for some in parents]
        if computation := path.computation:
            columns = {each: self.values(each, records) for each in inputs(computation)}
            rows = [{each: values[at] for each, values in columns.items()} for at in range(len(records))]
            return [compute(computation, row.__getitem__) for row in rows]
        aggregate = path.holder.aggregates.get(path.attribute)
        if aggregate is None:
            return [record[path.attribute] for record in records]
        families = self.related(aggregate.link, records)
        if aggregate.attribute is None:
            return [len(children) for children in families]
        amount = Path(aggregate.link.target, (), aggregate.attribute)
        return [round(sum(self.values(amount, children)), 6) for children in families]

    def related(self, link: Link, records: list[Record]) -> list[list[Record]]:
        """For each record, those at the other end of the link."""
        here, there = (
            (link.source.identity, link.leaves) if link.back else (link.leaves, link.target.identity)
        )
        keys = [key_of(record, here) for record in records]
        found = self.store.find(link.target, there, keys)
        return [found[key] for key in keys]

    def walk(self, links: Iterable[Link], records: list[Record]) -> list[Record]:
        """The records at the end of the links, once each and in the order of their keys."""
        for link in links:
            reached = chain.from_iterable(self.related(link, records))
            by_key = {key_of(record, link.target.identity): record for record in reached}
            records = [by_key[key] for key in sorted(by_key)]
        return records

    def targets(self, operation: Operation) -> list[list[Record]]:
        """The records that each change of a write is about to touch."""
        pattern = self.study.patterns[operation.pattern]
        roots = self._roots(pattern, operation)
        return [
            self._passing(self._tests(change.conditions, operation, roots), self.walk(change.links, roots))
            if roots
            else []
            for change in pattern.changes
        ]

    def _roots(self, pattern: Pattern, operation: Operation) -> list[Record]:
        """The record that a write is about, or none if its condition fails."""
        guard = pattern.guard or Guard()
        if pattern.kind != "create":
            roots = self._select(pattern, operation)
            assert len(roots) == 1, f"{operation} is about {len(roots)} records"
            return self._passing(self._tests(guard.conditions), roots)
        _, record = operation.records[0]
        key = key_of(record, guard.absent)
        is_taken = guard.absent and self.store.find(pattern.entity, guard.absent, [key])[key]
        return [] if is_taken else [self._whole(pattern.entity, record)]

    def write(self, operation: Operation, targets: list[list[Record]]) -> None:
        pattern = self.study.patterns[operation.pattern]
        roots = self._roots(pattern, operation)
        if not roots:
            return
        # Formulas go by the state before the operation. One that names its own record is on the root.
        worked_out = {
            f"{change.entity}.{assignment.attribute}": evaluate(
                assignment.formula, lambda path: self.values(path, roots)[0]
            )
            for change in pattern.changes
            for assignment in change.assignments
            if assignment.formula
        }
        if pattern.kind == "create":
            for name, record in operation.records:
                entity = self.study.entities[name]
                self.store.insert(entity, self._whole(entity, record))
        for change, records, fresh in zip(pattern.changes, targets, operation.fresh, strict=True):
            current = self.store.current(change.entity, records)
            if change.kind == "update":
                self._update(change, current, fresh, worked_out, operation.given)
            else:
                self._delete(change.entity, current)

    def _whole(self, entity: Entity, record: Record) -> Record:
        """A new record, with its snapshots."""
        return record | {
            name: self.values(field.source.path, [record])[0]
            for name, field in entity.fields.items()
            if isinstance(field.source, Snapshot)
        }

    def _update(
        self,
        change: Change,
        records: list[Record],
        fresh: list[Record],
        worked_out: dict[str, Value],
        given: dict[str, Value],
    ) -> None:
        for before, values in zip(records, cycle(fresh or [{}])):
            after = dict(before)
            for assignment in change.assignments:
                name = assignment.attribute
                value = worked_out.get(f"{change.entity}.{name}", assignment.value)
                if assignment.kind == "add":
                    after[name] = round(before[name] + value, 6)
                else:
                    after[name] = values[name] if assignment.kind == "fresh" else value
            for relink in change.relinks:
                for leaf, attribute in zip(relink.ref.leaves, relink.ref.target.identity, strict=True):
                    after[leaf] = None if relink.clears else given[relink.given(attribute).name]
            self.store.replace(change.entity, after)

    def _delete(self, entity: Entity, records: list[Record]) -> None:
        for record in records:
            self.store.delete(entity, record)
        for back in entity.backs.values() if records else ():
            self._delete(back.target, self.walk([back], records))

    def _select(self, pattern: Pattern, operation: Operation) -> list[Record]:
        """The records in the pattern's selection. Some that are past its limit may be among them."""
        tests = self._tests(pattern.selection.conditions, operation)
        selected: list[Record] = []
        for records in self._candidates(pattern.entity, tests):
            selected += self._past_cursor(pattern.selection, operation, self._passing(tests, records))
            if pattern.selection.limit is not None and pattern.selection.order:
                selected = list(chain.from_iterable(self._ties(pattern.selection, [selected])[0]))
        return selected

    def _past_cursor(self, selection: Selection, operation: Operation, records: list[Record]) -> list[Record]:
        if not selection.cursor:
            return records
        cursor = tuple(operation.given[each.name] for each in selection.cursor)
        places = zip(
            *(self.values(sort.path, records) for sort in selection.order[: len(cursor)]), strict=True
        )
        is_past = operator.lt if selection.order[0].descending else operator.gt
        return [record for record, place in zip(records, places, strict=True) if is_past(place, cursor)]

    def _candidates(self, entity: Entity, tests: list[Comparator]) -> Iterable[list[Record]]:
        """The records that may pass: found by the given values of one of their ancestors, or else all."""
        known: dict[tuple[Link, ...], Record] = {}
        for condition, value in tests:
            path = condition.path
            if condition.operator == "=" and isinstance(condition.value, Given) and not path.computation:
                known.setdefault(path.refs, {})[path.attribute] = value
        if not known:
            return self.store.batches(entity)
        refs = max(known, key=lambda refs: (len(known[refs]), -len(refs)))
        key = tuple(known[refs].values())
        holders = self.store.find(refs[-1].target if refs else entity, tuple(known[refs]), [key])[key]
        return [self.walk([ref.inverse for ref in reversed(refs)], holders)]

    def _tests(
        self, conditions: Iterable[Condition], operation: Operation | None = None, own: Sequence[Record] = ()
    ) -> list[Comparator]:
        def value(condition: Condition) -> Value:
            if isinstance(condition.value, Constant):
                return condition.value.value
            if isinstance(condition.value, Given):
                assert operation
                return operation.given[condition.value.name]
            return self.values(condition.value.path, list(own))[0]

        return [(condition, value(condition)) for condition in conditions]

    def _passing(self, tests: list[Comparator], records: list[Record]) -> list[Record]:
        """An absent value passes no test."""
        through = [(condition, wanted) for condition, wanted in tests if condition.path.way_back]
        for condition, wanted in (test for test in tests if not test[0].path.way_back):
            holds, values = _OPERATORS[condition.operator], self.values(condition.path, records)
            lists = [value or () for value in values] if condition.path.is_member else [[v] for v in values]
            records = [
                record
                for record, some in zip(records, lists, strict=True)
                if any(None not in (value, wanted) and holds(value, wanted) for value in some)
            ]
        if not through:
            return records
        way = through[0][0].path.way_back
        of_child = [
            (
                replace(test, path=Path(way[-1].target, test.path.refs[len(way) :], test.path.attribute)),
                wanted,
            )
            for test, wanted in through
        ]
        pairs = zip(records, self.children_along(way, records), strict=True)
        return [record for record, children in pairs if self._passing(of_child, children)]

    def children_along(self, way: Sequence[Link], records: list[Record]) -> list[list[Record]]:
        """For each record, those at the end of some refs and one way back."""
        related = self.related(way[0], records)
        if len(way) == 1:
            return related
        further = iter(self.children_along(way[1:], list(chain.from_iterable(related))))
        return [next(further) if parents else [] for parents in related]

    def _ties(self, selection: Selection, lists: list[list[Record]]) -> list[Ties]:
        """Each list in order, as groups of ties, up to the group in which the limit falls."""
        if not selection.order:
            return [[records] for records in lists]
        everything = list(chain.from_iterable(lists))
        sorts = zip(*(self.values(sort.path, everything) for sort in selection.order), strict=True)
        result = []
        for records in lists:
            ranked = [(next(sorts), record) for record in records]
            for depth, sort in reversed(list(enumerate(selection.order))):
                ranked.sort(key=lambda pair: pair[0][depth], reverse=sort.descending)
            ties: Ties = []
            taken = 0
            for _, group in groupby(ranked, operator.itemgetter(0)):
                if selection.limit is not None and taken >= selection.limit:
                    break
                ties.append([record for _, record in group])
                taken += len(ties[-1])
            result.append(ties)
        return result

    def _choices(self, shape: Shape, selection: Selection, lists: list[list[Record]]) -> list[Candidates]:
        ordered = self._ties(selection, lists)
        rows = iter(self.rows(shape, [record for ties in ordered for group in ties for record in group]))
        return [
            Candidates(
                [[next(rows) for _ in group] for group in ties],
                min(len(records), selection.limit or len(records)),
            )
            for records, ties in zip(lists, ordered, strict=True)
        ]


def total_of(function: str, values: list[Value]) -> Value:
    if function in ("count", "sum"):
        return sum(values)
    if not values:
        return None
    return sum(values) / len(values) if function == "avg" else sorted(values)[0 if function == "min" else -1]
