"""Sends an operation's mutations, grouped by partition, so that a race with another writer spoils nothing.

Where the database detects races, by an ETag or a lightweight transaction, and a collection is not `unsafe`:

- A rewrite that loses is made again, on the row as it is now. By then it may take a move.
- A move removes its old row before anything else is written. That works as a lock: a rival finds no row under
  the key that it read, and starts again. If a remove loses, the others are undone.
- A move within a partition is one transaction. A rival may build on it at once, so it is never undone. The
  moves that lost beside it are made again instead, on their rows as they are now.
- A write that misses because its row has just been moved is sent again to the new key. Only a
  search by the record's identity can tell that key.
"""

import random
import time
from collections.abc import Iterator, Sequence
from functools import partial

from harness.errors import RequestFailed
from harness.execute.lookups import RIVAL_S, Lookups, read_of
from harness.execute.mutations import RowMoved
from harness.execute.remnants import is_remnant
from harness.execute.requests import (
    MoveRow,
    Mutation,
    PatchRow,
    PutRow,
    RemoveRow,
    RewriteRow,
    Storage,
    partition_of,
)
from harness.execute.rewrites import rewrite
from harness.meter import current_meter, owed_to_a_race
from harness.plan.effects import deleted
from harness.plan.gate_rows import takes_conditions
from harness.plan.steps import Gate, LayoutPlan, table_of
from harness.retry import with_retries
from harness.study.entities import Key
from harness.study.layouts import KeyPart
from harness.study.patterns import Consistency
from harness.study.shapes import Row

_GIVE_UP_S = 10
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.001, 0.1


def retries(pauses: bool = True) -> Iterator[None]:
    """For a writer that has lost a race: a pause before each further try, until it is time to give up.

    The pauses are random and grow, so that the writers do not collide again.
    """
    deadline, longest_s = time.monotonic() + _GIVE_UP_S, _FIRST_PAUSE_S
    while time.monotonic() < deadline:
        current_meter.get().conflicts += 1
        time.sleep(random.uniform(0, longest_s) if pauses else 0)
        longest_s = min(2 * longest_s, _LONGEST_PAUSE_S)
        yield
    raise RequestFailed("conflict", f"other writers kept coming first for {_GIVE_UP_S} s")


class Writer:
    def __init__(self, layout: LayoutPlan, storage: Storage, lookups: Lookups) -> None:
        self._layout = layout
        self._storage = storage
        self._lookups = lookups

    def send(self, changes: Sequence[Mutation | MoveRow], consistency: Consistency) -> None:
        """Raises RowMoved if a move loses. Nothing is then changed."""
        unread = [each for each in changes if isinstance(each, RewriteRow) and each.initial]
        if unread:
            changes = [
                *(each for each in changes if each not in unread),
                *self._renewed([*unread], consistency)[0],
            ]
        moves = [change for change in changes if isinstance(change, MoveRow)]
        others = [change for change in changes if not isinstance(change, MoveRow)]
        checked = [move for move in moves if move.remove.old and self._storage.detects_races]
        others = [*(half for move in moves if move not in checked for half in halves(move)), *others]
        if checked:
            whole = self._whole(checked)
            lost = self._move(whole, [move for move in checked if move not in whole], others, consistency)
        else:
            lost = self.write(others, consistency)
        if len(lost) == 1 and isinstance(lost[0], PatchRow) and lost[0].initial:  # Its bin is yet to be made.
            lost = self.write([_first_of_group(lost[0])], consistency)
        if not lost:
            return
        moved_by = time.monotonic() + RIVAL_S
        for _ in retries():
            with owed_to_a_race():
                renewed, waiting = self._renewed(lost, consistency)
            if time.monotonic() > moved_by:  # A rival may have deleted a row that is still missing.
                waiting = [each for each in waiting if not self._is_deleted(each, consistency)]
            lost = [*waiting, *self._try_again(renewed, consistency)]
            if not lost:
                return

    def _is_deleted(self, mutation: Mutation, consistency: Consistency) -> bool:
        """Its mover may only have stalled. So a change is dropped only if a row that never moves is gone."""
        if isinstance(mutation, RemoveRow | PutRow):
            return isinstance(mutation, RemoveRow)
        entity, layout = mutation.collection.entity, self._layout
        own = (each for each in layout.concerning(entity) if each.entity is entity and not each.base)
        fixed = next((each for each in own if takes_conditions(each) and each not in layout.movable), None)
        if not (fixed and entity in deleted(layout.study)):
            return False
        row = self._lookups.search(fixed, mutation.record, consistency)
        return not row or is_remnant(fixed, row)

    def _try_again(self, changes: list[Mutation | MoveRow], consistency: Consistency) -> list[Mutation]:
        """Returns those that lost. Other writes have been made, so a lost move cannot restart it all."""
        lost = self.write([each for each in changes if not isinstance(each, MoveRow)], consistency)
        for move in (each for each in changes if isinstance(each, MoveRow)):
            try:
                self.send([move], consistency)
            except RowMoved:
                lost.append(_as_lost(move))
        return lost

    def send_again(self, mutations: Sequence[Mutation], consistency: Consistency) -> None:
        """For rows that the operation has written before. A rewrite starts from its row as that is now."""
        rewrites: list[Mutation] = [each for each in mutations if isinstance(each, RewriteRow)]
        renewed, waiting = self._renewed(rewrites, consistency) if rewrites else ([], [])
        self.send([*(each for each in mutations if each not in rewrites), *renewed, *waiting], consistency)

    def write(self, mutations: Sequence[Mutation], consistency: Consistency) -> list[Mutation]:
        """Once, with no second try. Returns those that were not made."""
        partitions: dict[tuple[str, Key], list[Mutation]] = {}
        for mutation in mutations:
            partitions.setdefault(partition_of(mutation), []).append(mutation)
        current_meter.get().partitions.extend(partitions)
        lost = self._storage.write(list(partitions.values()), consistency) if partitions else []
        if lost and all(isinstance(mutation, PutRow) and not mutation.gate for mutation in lost):
            # A put has no condition and no rival, so it is its table that was not found.
            raise RequestFailed("not_found", f"`{table_of(lost[0].collection)}` is not on the target")
        return lost

    def move_with(self, moves: list[MoveRow], gates: list[Mutation], consistency: Consistency) -> None:
        """Makes the moves and the gate's write, or else none of them. Raises RowMoved.

        No new row appears until the gate has held, since a rival could write to it before it is undone.
        """
        self._move([], moves, [], consistency, gates)

    def _move(
        self,
        whole: list[MoveRow],
        split: list[MoveRow],
        others: list[Mutation],
        consistency: Consistency,
        gates: Sequence[Mutation] = (),
    ) -> list[Mutation]:
        """The `whole` moves are each one transaction. Returns the other mutations that lost."""
        first: list[Mutation] = [half for move in whole for half in halves(move)]
        first += [move.remove for move in split]
        # An operation that stays within one partition is one transaction as a whole.
        if not split and len({partition_of(mutation) for mutation in (*first, *others)}) == 1:
            first, others = [*first, *others], []
        try:
            lost = set(map(id, self.write(first, consistency) or self.write(gates, consistency)))
        except RequestFailed as failure:
            # A remove may have been applied all the same, and its row must not be lost.
            if failure.transient:
                with_retries(partial(self.write, list(map(_put_back, split)), consistency))
            raise
        taken = [move for move in split if id(move.remove) not in lost]
        if lost and all(id(move.remove) in lost for move in whole):
            with_retries(partial(self.write, list(map(_put_back, taken)), consistency))
            raise RowMoved([*whole, *split][0].collection)
        puts = [halves(move)[1] for move in taken]
        missed = [_as_lost(move) for move in (*whole, *split) if id(move.remove) in lost]
        try:
            return [*missed, *self.write([*puts, *others], consistency)]
        except RequestFailed as failure:
            if failure.transient:  # Without its row, every later write of the record would fail too.
                with_retries(partial(self.write, puts, consistency))
            raise

    def _whole(self, moves: list[MoveRow]) -> list[MoveRow]:
        """Those to make in one transaction each. Where gates are among them, either all hold or none may."""
        if any(move.gate for move in moves) and len({partition_of(move.remove) for move in moves}) > 1:
            return []
        return list(filter(self._is_one_transaction, moves))

    def _is_one_transaction(self, move: MoveRow) -> bool:
        remove, put = halves(move)
        is_atomic = self._layout.batch_rules[table_of(move.collection)].atomic
        return is_atomic and partition_of(put) == partition_of(remove)

    def _renewed(
        self, lost: list[Mutation], consistency: Consistency
    ) -> tuple[list[Mutation | MoveRow], list[Mutation]]:
        """The mutations to try next, and those whose rows are between two keys just now."""
        lost = [(isinstance(each, PutRow) and each.otherwise) or each for each in lost]
        renewed: list[Mutation | MoveRow] = [mutation for mutation in lost if isinstance(mutation, PutRow)]
        waiting: list[Mutation] = []
        others = [mutation for mutation in lost if not isinstance(mutation, PutRow)]
        reads = [read_of(mutation, self._layout) for mutation in others]
        for mutation, row in zip(others, self._lookups.rows(reads, consistency), strict=True):
            # The row of a bin or a roll-up never moves. It is only yet to be made.
            may_have_moved = mutation.collection in self._layout.movable and not mutation.collection.grouping
            if not row and may_have_moved and mutation.record:
                row = self._lookups.search(mutation.collection, mutation.record, consistency)
                if not row:
                    waiting.append(mutation)
            if row:  # Or else the record has been deleted, and nothing is left to change.
                renewed += _reapplied(mutation, row, self._layout.key_of(mutation.collection))
            elif not isinstance(mutation, RemoveRow) and mutation.initial:
                renewed.append(_first_of_group(mutation))
        return renewed, waiting


def _reapplied(
    lost: PatchRow | RewriteRow | RemoveRow, row: Row, key: tuple[KeyPart, ...]
) -> list[Mutation | MoveRow]:
    """The mutation for its row as that is now, which may have other values or another key."""
    if isinstance(lost, RewriteRow):
        changes = rewrite(lost.collection, key, row, lost.alterations, lost.record)
        return [
            each._replace(initial=lost.initial) if isinstance(each, RewriteRow) else each for each in changes
        ]
    if isinstance(lost, RemoveRow) and not lost.record:
        return [lost]
    return [lost._replace(row={name: row[name] for name in lost.row})]


def _first_of_group(change: PatchRow | RewriteRow) -> PutRow:
    assert change.initial
    return PutRow(change.collection, change.initial, Gate(), otherwise=change)


def _as_lost(move: MoveRow) -> RewriteRow:
    """Its alterations, which are yet to be made on the row, wherever that is now."""
    assert move.old
    return RewriteRow(move.collection, move.old, move.old, move.alterations, move.record)


def _put_back(move: MoveRow) -> PutRow:
    assert move.old
    return PutRow(move.collection, move.old)


def halves(move: MoveRow) -> tuple[RemoveRow, PutRow]:
    return move.remove, PutRow(move.collection, move.row)
