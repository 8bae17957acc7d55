"""A short cut for plans that need no cache, because the caller's values go straight into their requests.

They are the commonest, and the generator's own time would otherwise be a good part of theirs.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from harness.data.operation import Operation
from harness.execute.answers import Emptiness
from harness.execute.reader import Reader
from harness.execute.requests import PutRow, Read
from harness.execute.writer import Writer
from harness.plan.places import keyed
from harness.plan.steps import InsertStep, Plan
from harness.study.entities import Key, Link, Record
from harness.study.shapes import Given, Row, Shape

_Shortcut = Callable[[Operation], Callable[[], bool]]  # like `Executor.run`
_Children = dict[tuple[Link, Key], list[Record]]  # of a create, by the link from their parent and its key


def reads(plan: Plan, reader: Reader, emptiness: Emptiness) -> _Shortcut | None:
    """None unless the plan has one stage, with one request for each query."""
    stage, *later = plan.inline.stages or [()]
    wanted, consistency = [], plan.pattern.consistency
    for query in stage:
        partition = [None if address.part.compute else address.equal for address in query.lead.partition]
        operands = [*partition, *(predicate.operand for predicate in query.lead.predicates)]
        operands += query.lead.cursor.values()
        names = [operand.name for operand in operands if isinstance(operand, Given)]
        if later or len(names) < len(operands) or query.lead.total or query.lead.records_wanted:
            return None
        wanted.append((query, names[: len(partition)], names[len(partition) :]))

    def run(operation: Operation) -> Callable[[], bool]:
        given = operation.given
        requests = [
            Read(query, tuple([given[name] for name in key]) or None, tuple([given[name] for name in values]))
            for query, key, values in wanted
        ]
        return partial(emptiness.found_in_one_stage, operation, reader.send(requests, consistency))

    return run


def inserts(plan: Plan, writer: Writer) -> _Shortcut | None:
    """None unless the plan only inserts rows that hold what the caller gave."""
    only_inserts = all(isinstance(w, InsertStep) and _as_given(w.collection.shape) for w in plan.writes)
    is_plain = all(
        write.collection.is_complete and not (write.collection.slot or write.gate) for write in plan.writes
    )
    if plan.queries or plan.deferred.writes or not (only_inserts and is_plain):
        return None
    homes = [(write.collection.entity.name, write.collection) for write in plan.writes]
    places = [place for _, collection in homes for place, _ in collection.shape.places()]
    nested = {place[-1].link for place in places if place}

    def run(operation: Operation) -> Callable[[], bool]:
        children: _Children = defaultdict(list)
        for link in nested:
            for name, record in operation.records:
                if name == link.target.name:
                    children[link, tuple([record[leaf] for leaf in link.leaves])].append(record)
        puts = [
            PutRow(collection, keyed(collection, _row(record, collection.shape, children)))
            for name, record in operation.records
            for entity, collection in homes
            if name == entity
        ]
        writer.write(puts, plan.pattern.consistency)
        return _written

    return run


def _written() -> bool:
    return True


def _as_given(shape: Shape) -> bool:
    """Whether a row holds only what the caller gave for a record and its children."""
    for path in shape.columns.values():
        if path.refs or path.computation or path.field.is_derived:
            return False
    return all(n.link.back and not n.selection.limit and _as_given(n.shape) for n in shape.nests.values())


def _row(record: Record, shape: Shape, children: _Children) -> Row:
    row = {column: record[path.attribute] for column, path in shape.columns.items()}
    for name, nest in shape.nests.items():
        key = tuple([record[attribute] for attribute in shape.entity.identity])
        members = [_row(child, nest.shape, children) for child in children[nest.link, key]]
        row[name] = members if nest.link.many else next(iter(members), None)
    return row
