"""Plans that need no bookkeeping, because the caller's values go straight into their requests.

They are the commonest, and the generator's own time would otherwise be a good part of theirs.
"""

from collections.abc import Callable

from harness.data.operation import Operation
from harness.execute.mutations import keyed
from harness.execute.reader import Reader
from harness.execute.requests import PutRow, Read
from harness.execute.writer import Writer
from harness.plan.steps import InsertStep, Plan
from harness.study.entities import Record
from harness.study.fields import Aggregate, Snapshot
from harness.study.shapes import Given, Row, Shape

Direct = Callable[[Operation], bool]  # returns whether it found anything


def direct(plan: Plan, reader: Reader, writer: Writer) -> Direct | None:
    return _reads(plan, reader) if plan.pattern.kind == "read" else _inserts(plan, writer)


def _reads(plan: Plan, reader: Reader) -> Direct | None:
    stage, *later = plan.inline.stages
    wanted, consistency = [], plan.pattern.consistency
    for query in stage:
        partition = [None if address.part.compute else address.equal for address in query.lead.partition]
        sources = [*partition, *(predicate.source for predicate in query.lead.predicates)]
        names = [source.name for source in sources if isinstance(source, Given)]
        if later or len(names) < len(sources):
            return None
        wanted.append((query, names[: len(partition)], names[len(partition) :]))

    def run(operation: Operation) -> bool:
        given = operation.given
        reads = [
            Read(
                query,
                tuple([given[name] for name in key]) or None,
                tuple([given[name] for name in predicates]),
            )
            for query, key, predicates in wanted
        ]
        return any(reader.send(reads, consistency))

    return run


def _inserts(plan: Plan, writer: Writer) -> Direct | None:
    only_inserts = all(isinstance(w, InsertStep) and _as_given(w.collection.shape) for w in plan.writes)
    if plan.queries or plan.deferred.writes or not only_inserts:
        return None
    homes = [(write.collection.entity.name, write.collection) for write in plan.writes]

    def run(operation: Operation) -> bool:
        puts = [
            PutRow(collection, keyed(collection, _row(record, collection.shape, operation)))
            for name, record in operation.records
            for entity, collection in homes
            if name == entity
        ]
        if lost := writer.write(puts, plan.pattern.consistency):
            writer.send(lost, plan.pattern.consistency)
        return True

    return run


def _as_given(shape: Shape) -> bool:
    """Whether a row holds only what the caller gave for a record and its children."""
    plain = all(
        not p.refs and not isinstance(p.field.source, Snapshot | Aggregate) for p in shape.columns.values()
    )
    return plain and all(
        n.link.back and not n.selection.limit and _as_given(n.shape) for n in shape.nests.values()
    )


def _row(record: Record, shape: Shape, operation: Operation) -> Row:
    row = {column: record[path.attribute] for column, path in shape.columns.items()}
    for name, nest in shape.nests.items():
        key, entity = [record[attribute] for attribute in shape.entity.identity], nest.shape.entity.name
        members = [
            _row(child, nest.shape, operation)
            for kind, child in operation.records
            if kind == entity and [child[leaf] for leaf in nest.link.leaves] == key
        ]
        row[name] = members if nest.link.many else next(iter(members), None)
    return row
