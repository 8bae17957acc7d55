"""Sends the writes that settle an operation's conditions, before the others.

Gates in several partitions can hold in some and not in others. Those that held are not undone, since a rival
may have built on them already. The operation starts again, sees those rows as it first read them, and does
not send them a second time.
"""

from collections.abc import Iterator, Sequence

from harness.execute.cache import RecordCache
from harness.execute.requests import MoveRow, Mutation, PatchRow, PutRow, RemoveRow, RewriteRow, partition_of
from harness.execute.rewrites import as_move, rewrite
from harness.execute.writer import Writer, halves
from harness.plan.steps import LayoutPlan, Phase, table_of
from harness.study.consistency import Consistency
from harness.study.entities import Key
from harness.study.layouts import Collection

Change = Mutation | MoveRow


class GateClosed(Exception):
    """A condition did not hold, and no write that depends on it has been made."""


class Gates:
    """Those of one phase of one operation, over all of its tries."""

    def __init__(self, layout: LayoutPlan, phase: Phase, writer: Writer, consistency: Consistency) -> None:
        self._layout = layout
        gates = {step.collection: step.gate for step in phase.writes if step.gate}
        # Where copies disagree the last one counts, so that is the row which tests the pattern's `if`.
        self._collections = sorted(gates, key=lambda each: (not gates[each].only_locks, gates[each].leads))
        self._writer = writer
        self._consistency = consistency
        self._made: dict[tuple[Collection, Key], Change] = {}

    @property
    def any_held(self) -> bool:
        return bool(self._made)

    def restore(self, cache: RecordCache) -> None:
        """Has the cache go by the rows that the conditions compare, whatever other copies may say."""
        for collection in self._collections:
            made = [each for each in self._made.values() if each.collection is collection]
            as_first_read = [
                each.old for each in made if isinstance(each, RewriteRow | RemoveRow | MoveRow) and each.old
            ]
            rows, shape = [*cache.rows_of(collection), *as_first_read], collection.shape
            for row in rows:
                cache.absorb(shape, row).rows[collection] = row
            # By a ref of an entity to itself, one of these rows may have a copy of another's record.
            own = [name for name, path in shape.columns.items() if not path.refs]
            for row in rows:
                cache.absorb(shape, {name: row[name] for name in own if name in row})

    def send(self, changes: list[Change]) -> list[Change]:
        """Returns the changes that are left. Raises GateClosed, or RowMoved."""
        if not self._collections:
            return changes
        gated: list[Mutation] = []
        rest: list[Change] = []
        for change in changes:
            if self._key(change) in self._made:
                rest += _corrections(self._made[self._key(change)], change)
            elif change.gate and not isinstance(change, MoveRow):
                gated.append(change)
            else:
                rest.append(change)
        moves = [each for each in rest if isinstance(each, MoveRow) and each.gate]
        if not gated or (moves and self._is_one_transaction([*gated, *rest])):
            return [*gated, *rest]  # The writer makes moves first, with all that shares their transaction.
        can_go_along = all(isinstance(each, PutRow | PatchRow | RemoveRow) for each in rest)
        if can_go_along and self._is_one_transaction([*gated, *rest]):
            self._pass([*gated, *(each for each in rest if not isinstance(each, MoveRow))])
            return []
        moves += [self._as_move(each) for each in gated if _only_locks(each)]
        gated = [each for each in gated if not _only_locks(each)]
        leading = list(filter(_leads, gated))
        if moves:
            self._writer.move_with(moves, leading, self._consistency)
            self._note([*moves, *leading])
        else:
            self._pass(leading)
        self._pass([each for each in gated if not _leads(each)])
        return [each for each in rest if not each.gate]

    def _as_move(self, change: Mutation) -> MoveRow:
        """A row that happens to keep its key is taken all the same. Or else a rival could get past it."""
        assert isinstance(change, RewriteRow)
        return as_move(change, self._layout.key_of(change.collection))

    def _pass(self, mutations: list[Mutation]) -> None:
        lost = set(map(id, self._writer.write(mutations, self._consistency)))
        self._note([each for each in mutations if id(each) not in lost])
        if lost:
            raise GateClosed

    def _note(self, made: Sequence[Change]) -> None:
        self._made |= {self._key(each): each for each in made}

    def _is_one_transaction(self, changes: list[Change]) -> bool:
        mutations = [
            half for each in changes for half in (halves(each) if isinstance(each, MoveRow) else [each])
        ]
        rule = self._layout.batch_rules[table_of(mutations[0].collection)]
        return (
            len(set(map(partition_of, mutations))) == 1 and rule.atomic and len(mutations) <= rule.most_writes
        )

    def _key(self, change: Change) -> tuple[Collection, Key]:
        """That of the row as it was read."""
        row = change.remove.row if isinstance(change, MoveRow) else change.row
        parts = self._layout.key_of(change.collection)
        # A host's row goes before the rest of its partition, which has the same key.
        keeps_guests = isinstance(change, RemoveRow) and change.keeps_guests
        return change.collection, (*[row.get(part.name) for part in parts], keeps_guests)


def _leads(change: Change) -> bool:
    return change.gate is not None and change.gate.leads


def _only_locks(change: Change) -> bool:
    return change.gate is not None and change.gate.only_locks


def _corrections(made: Change, due: Change) -> Iterator[Change]:
    """A gate's own row may hold a total, to which it added before the total's records had been settled."""
    if not (isinstance(made, RewriteRow | MoveRow) and isinstance(due, RewriteRow | MoveRow)):
        return
    before, added = ([each for each in row.alterations if each.edit.kind == "add"] for row in (made, due))
    if before != added:
        undone = [each._replace(value=-each.value) for each in before]
        yield from rewrite(made.collection, (), made.row, [*undone, *added], made.record)
