"""An honest layout in memory, by brute force. It refuses an operation that a workload must never make."""

import random
from itertools import cycle

import numpy as np

from harness.study.fields import Snapshot
from harness.study.shapes import Constant, Given


def key(record, attributes):
    return tuple(record[attribute] for attribute in attributes)


class Memory:
    settle_s = 0.0

    def __init__(self, dataset, layout=None):
        self.study = dataset.study
        self.collections = list((layout or next(iter(self.study.layouts.values()))).collections.values())
        self.rng = random.Random(0)  # breaks ties
        self.tables, self.children, self.used = {}, {}, set()
        for entity in self.study.entities.values():
            self.tables[entity] = {}
            stored = [name for name in entity.attributes if name not in entity.aggregates]
            for record in dataset.records(entity, np.arange(dataset.count(entity)), stored):
                self.insert(entity, record)
        self.assert_unique()

    def assert_unique(self):
        for entity, table in self.tables.items():
            for attributes in entity.unique:
                keys = [key(record, attributes) for record in table.values()]
                keys = [values for values in keys if None not in values]
                assert len(set(keys)) == len(keys), (entity, attributes)

    def insert(self, entity, record):
        identity = key(record, entity.identity)
        assert (entity, identity) not in self.used
        self.used.add((entity, identity))
        self.tables[entity][identity] = record
        for ref in entity.refs.values():
            assert key(record, ref.leaves) in self.tables[ref.target]
            self.children.setdefault((ref.inverse, key(record, ref.leaves)), []).append(identity)

    def delete(self, entity, record):
        if self.tables[entity].pop(key(record, entity.identity), None):
            for back in entity.backs.values():
                for child in self.follow(back, record):
                    self.delete(back.target, child)

    def follow(self, link, record):
        table = self.tables[link.target]
        if not link.back:
            return [table[key(record, link.leaves)]]
        children = self.children.get((link, key(record, link.source.identity)), [])
        return [table[child] for child in children if child in table]

    def value(self, path, record):
        for ref in path.refs:
            (record,) = self.follow(ref, record)
        return self.attribute(path.holder, path.attribute, record)

    def attribute(self, entity, name, record):
        if aggregate := entity.aggregates.get(name):
            children = self.follow(aggregate.link, record)
            if aggregate.attribute is None:
                return len(children)
            return sum(
                self.attribute(aggregate.link.target, aggregate.attribute, child) for child in children
            )
        return record[name]

    def passing(self, conditions, records, given=None, own=None):
        for condition in conditions:
            wanted = condition.value
            if isinstance(wanted, Constant):
                wanted = wanted.value
            else:
                wanted = given[wanted.name] if isinstance(wanted, Given) else self.value(wanted.path, own)
            test = {"=": lambda a, b: a == b, ">=": lambda a, b: a >= b, "<": lambda a, b: a < b}
            pairs = [(record, self.value(condition.path, record)) for record in records]
            records = [r for r, v in pairs if None not in (v, wanted) and test[condition.operator](v, wanted)]
        return list(records)

    def selection(self, selection, records, given=None):
        records = self.passing(selection.conditions, records, given)
        self.rng.shuffle(records)
        for sort in reversed(selection.order):
            records.sort(key=lambda r: self.value(sort.path, r), reverse=sort.descending)
        return records[: selection.limit]

    def row(self, shape, record):
        row = {name: self.value(path, record) for name, path in shape.columns.items()}
        for name, nest in shape.nests.items():
            related = self.selection(nest.selection, self.follow(nest.link, record))
            rows = [self.row(nest.shape, other) for other in related]
            row[name] = rows if nest.link.many else next(iter(rows), None)
        return {name: value for name, value in row.items() if value not in (None, [])}

    def select(self, operation):
        pattern = self.study.patterns[operation.pattern]
        table = self.tables[pattern.entity]
        records = table.values()
        if set(pattern.entity.identity) <= set(operation.given):
            records = filter(None, [table.get(key(operation.given, pattern.entity.identity))])
        return self.selection(pattern.selection, records, operation.given)

    def answer(self, operation):
        shape = self.study.patterns[operation.pattern].shape
        return [self.row(shape, record) for record in self.select(operation)]

    def scan(self, collection):
        for record in self.tables[collection.entity].values():
            row = self.row(collection.shape, record)
            for part in collection.partition:
                if part.compute:
                    row[part.name] = part.compute(self.value(part.path, record) if part.path else None)
            yield row

    def whole(self, entity, record):
        snapshots = {n: f.source.path for n, f in entity.fields.items() if isinstance(f.source, Snapshot)}
        return record | {name: self.value(path, record) for name, path in snapshots.items()}

    def write(self, operation):
        pattern = self.study.patterns[operation.pattern]
        create = pattern.kind == "create"
        roots = [self.whole(pattern.entity, operation.records[0][1])] if create else self.select(operation)
        (root,) = roots
        targets, walked = [], set()
        for change in pattern.changes:
            records = [root]
            for link in change.links:
                found = {key(r, link.target.identity): r for at in records for r in self.follow(link, at)}
                records = [found[identity] for identity in sorted(found)]
                walked |= {(link.target.name, identity) for identity in found if change.held}
            targets.append(self.passing(change.conditions, records, own=root))
        sent = [(self.study.entities[name], record) for name, record in operation.records]
        if pattern.kind == "update":
            assert walked == {(entity.name, key(record, entity.identity)) for entity, record in sent}
        for entity, record in sent if create else ():
            self.insert(entity, self.whole(entity, record))
        for change, records, fresh in zip(pattern.changes, targets, operation.fresh, strict=True):
            for record, values in zip(records, cycle(fresh or [{}])):
                if change.kind == "delete":
                    self.delete(change.entity, record)
                for assignment in change.assignments:
                    name, value = assignment.attribute, assignment.value
                    if assignment.kind == "add":
                        value = round(value + record[name], 6)
                    record[name] = values[name] if assignment.kind == "fresh" else value
