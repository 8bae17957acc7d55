"""What each pattern means, worked out in the plainest way on whole records."""

import operator
from collections.abc import Iterable, Sequence
from itertools import chain, cycle, groupby

from harness.check.matching import Candidates
from harness.check.store import Store, key_of
from harness.data import Dataset, Operation
from harness.study.entities import Entity, Link, Path, Record
from harness.study.fields import Snapshot, Value
from harness.study.patterns import Change, Pattern
from harness.study.shapes import Condition, Constant, Given, Row, Selection, Shape

_OPERATORS = {"=": operator.eq, ">=": operator.ge, "<": operator.lt}

Comparator = tuple[Condition, Value]  # with the value that it compares against
Ties = list[list[Record]]


class Reference:
    def __init__(self, dataset: Dataset) -> None:
        self.study = dataset.study
        self.store = Store(dataset)

    def answer(self, operation: Operation) -> Candidates:
        pattern = self.study.patterns[operation.pattern]
        return self._choices(pattern.shape, pattern.selection, [self._select(pattern, operation)])[0]

    def rows(self, shape: Shape, records: list[Record]) -> list[Row]:
        """The records in that shape, with `Candidates` for each nest."""
        columns = {name: self.values(path, records) for name, path in shape.columns.items()}
        for name, nest in shape.nests.items():
            tests = self._tests(nest.selection.conditions)
            related = [self._passing(tests, some) for some in self.related(nest.link, records)]
            columns[name] = self._choices(nest.shape, nest.selection, related)
        return [{name: values[place] for name, values in columns.items()} for place in range(len(records))]

    def values(self, path: Path, records: list[Record]) -> list[Value]:
        for ref in path.refs:
            records = [parent for (parent,) in self.related(ref, records)]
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
        if pattern.kind == "create":
            roots = [self._whole(pattern.entity, operation.records[0][1])]
        else:
            roots = self._select(pattern, operation)
            assert len(roots) == 1, f"{operation} is about {len(roots)} records"
        return [
            self._passing(self._tests(change.conditions, operation, roots), self.walk(change.links, roots))
            for change in pattern.changes
        ]

    def write(self, operation: Operation, targets: list[list[Record]]) -> None:
        pattern = self.study.patterns[operation.pattern]
        if pattern.kind == "create":
            for name, record in operation.records:
                entity = self.study.entities[name]
                self.store.insert(entity, self._whole(entity, record))
        for change, records, fresh in zip(pattern.changes, targets, operation.fresh, strict=True):
            if change.kind == "update":
                self._update(change, self.present(change.entity, records), fresh)
            else:
                self._delete(change.entity, self.present(change.entity, records))

    def present(self, entity: Entity, records: list[Record]) -> list[Record]:
        """These records as they are now, without those that are gone."""
        keys = [key_of(record, entity.identity) for record in records]
        return list(chain.from_iterable(self.store.find(entity, entity.identity, keys).values()))

    def _whole(self, entity: Entity, record: Record) -> Record:
        """A new record, with its snapshots."""
        return record | {
            name: self.values(field.source.path, [record])[0]
            for name, field in entity.fields.items()
            if isinstance(field.source, Snapshot)
        }

    def _update(self, change: Change, records: list[Record], fresh: list[Record]) -> None:
        for before, values in zip(records, cycle(fresh or [{}])):
            after = dict(before)
            for assignment in change.assignments:
                name = assignment.attribute
                if assignment.kind == "add":
                    after[name] = round(before[name] + assignment.value, 6)
                else:
                    after[name] = values[name] if assignment.kind == "fresh" else assignment.value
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
            selected += self._passing(tests, records)
            if pattern.selection.limit is not None:
                selected = list(chain.from_iterable(self._ties(pattern.selection, [selected])[0]))
        return selected

    def _candidates(self, entity: Entity, tests: list[Comparator]) -> Iterable[list[Record]]:
        """The records that may pass: found by the given values of one of their ancestors, or else all."""
        known: dict[tuple[Link, ...], Record] = {}
        for condition, value in tests:
            path = condition.path
            if condition.operator == "=" and isinstance(condition.value, Given):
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
        for condition, wanted in tests:
            holds = _OPERATORS[condition.operator]
            pairs = zip(records, self.values(condition.path, records), strict=True)
            records = [
                record for record, value in pairs if None not in (value, wanted) and holds(value, wanted)
            ]
        return records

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
