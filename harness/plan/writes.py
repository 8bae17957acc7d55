"""The writes that keep one collection right after a pattern, and what must be known to make them."""

from collections.abc import Iterator, Sequence
from typing import Literal

from harness.plan.effects import Effect, Effects
from harness.plan.inputs import PatternInputs
from harness.plan.places import Place, shape_at
from harness.plan.record_sets import (
    Aspect,
    Fact,
    RecordSet,
    RowIn,
    from_ancestor,
    members_of,
    value_of,
    values_of,
)
from harness.plan.rules import Rules
from harness.plan.steps import DeleteStep, Edit, InsertStep, UpdateStep, WriteStep
from harness.study.entities import Entity, Path
from harness.study.layouts import Collection, KeyPart
from harness.study.shapes import Shape


def contents(record_set: RecordSet, shape: Shape, *, selected: bool) -> Iterator[Fact]:
    """All that it takes to fill a shape. A row to be stored needs whole lists: the write may reorder them."""
    yield from values_of(record_set, shape.columns.values())
    for nest in shape.nests.values():
        inner = record_set.to(nest.link, nest.selection) if selected else record_set.to(nest.link)
        yield from contents(inner, nest.shape, selected=selected)


class WritePlanner:
    """After construction, `writes` holds the steps and `needs` the facts that they take."""

    def __init__(
        self,
        collection: Collection,
        host: Collection | None,
        inputs: PatternInputs,
        effects: Effects,
        rules: Rules,
    ) -> None:
        self._collection = collection
        self._host = host
        self._inputs = inputs
        self._effects = effects
        self._rules = rules
        self._key = (*collection.partition, *rules.row_key(collection))
        self.needs: list[Fact] = []
        self.writes: list[WriteStep] = [*self._inserts(), *self._deletes(), *self._updates()]

    def _inserts(self) -> Iterator[InsertStep]:
        rows = tuple(
            record_set for record_set in self._inputs.created if record_set.entity is self._collection.entity
        )
        for record_set in rows:
            self.needs += contents(record_set, self._collection.shape, selected=False)
        if rows:
            yield InsertStep(self._collection, rows)

    def _deletes(self) -> Iterator[DeleteStep]:
        for rows in self._effects.deleted:
            if rows.entity is self._collection.entity:
                delete = self._widest_delete(rows)
                by_partition = (
                    len(delete.key) == len(self._collection.partition) and delete.record_set is not rows
                )
                if not (self._host and by_partition and delete.record_set.entity is self._host.entity):
                    self.needs += values_of(delete.record_set, [path for _, path in delete.key if path])
                    yield delete  # or else the rows go with their host's partition

    def _widest_delete(self, rows: RecordSet) -> DeleteStep:
        """Rows that lie together under a deleted ancestor go in one request, with no need to list them."""
        ancestors = (
            [n for n in rows.chain if n in self._effects.deleted] if self._rules.deletes_ranges else []
        )
        for record_set in ancestors:
            key: list[tuple[KeyPart, Path | None]] = []
            for part in self._key:
                path = from_ancestor(part.path, rows, record_set)
                if part.path and not path and not part.compute:  # each bucket or shard can get its own
                    break
                key.append((part, path))
                if len(key) >= len(self._collection.partition) and _identifies(key, record_set.entity):
                    return DeleteStep(self._collection, record_set, tuple(key), rows)
        return DeleteStep(self._collection, rows, tuple((part, part.path) for part in self._key), rows)

    def _updates(self) -> Iterator[UpdateStep]:
        found = [
            edit
            for effect in self._effects.all
            for place, _ in self._collection.shape.places()
            for edit in self._edits(effect, place)
        ]
        if not found:
            return
        edits = tuple(dict.fromkeys(found))
        rows = tuple(dict.fromkeys(edit.row.shortest for edit in edits))
        method = self._method(rows, edits)
        for record_set in rows:
            if method in ("rewrite", "move"):
                self.needs += [*members_of(record_set), Fact(record_set, RowIn(self._collection, whole=True))]
            else:
                self.needs += values_of(record_set, [part.path for part in self._key if part.path])
        # A record that another branch of the operation deletes must not be brought back by an edit.
        edited = {step.entity for edit in edits for step in edit.row.chain[len(edit.record_set.chain) - 1 :]}
        edited -= {edit.record_set.entity for edit in edits if edit.kind == "remove"} - {
            self._collection.entity
        }
        self.needs += [
            f
            for record_set in self._effects.deleted
            if record_set.entity in edited
            for f in members_of(record_set)
        ]
        yield UpdateStep(self._collection, method, rows, edits, self._key)

    def _method(
        self, rows: Sequence[RecordSet], edits: Sequence[Edit]
    ) -> Literal["patch", "overwrite", "rewrite", "move"]:
        shape = self._collection.shape
        key_paths = {part.path for part in self._key}
        if any(not edit.nests and shape.columns[edit.column] in key_paths for edit in edits):
            return "move"
        if self._rules.prefers_overwrite and all(
            self._known_afterwards(record_set, shape) for record_set in rows
        ):
            return "overwrite"
        return "patch" if self._rules.patches(self._collection, edits) else "rewrite"

    def _edits(self, effect: Effect, place: Place) -> Iterator[Edit]:
        shape = shape_at(self._collection, place)
        if effect.kind in ("create", "delete"):
            if shape.entity is effect.record_set.entity and place and place[-1].link.back:
                edit = Edit("insert" if effect.kind == "create" else "remove", effect.record_set, place)
                yield from self._settle(edit, effect, reorders=effect.kind == "delete")
            return
        for column, path in shape.columns.items():
            if path.holder is effect.record_set.entity and path.attribute == effect.attribute:
                record_set = effect.record_set.along(ref.inverse for ref in reversed(path.refs))
                reorders = bool(place) and path in place[-1].selection.paths
                yield from self._settle(Edit(effect.kind, record_set, place, column), effect, reorders)

    def _settle(self, edit: Edit, effect: Effect, reorders: bool) -> Iterator[Edit]:
        """Drop an edit that an insert or a delete already covers, or give it its best form."""
        ascent = edit.row.chain[len(edit.record_set.chain) - bool(edit.column) :]
        if any(map(self._effects.passes, ascent)):
            return
        self.needs += [*members_of(edit.row), *effect.needs]
        if not edit.nests:
            yield edit
            return
        nest = edit.nests[-1]
        container = edit.record_set.to(nest.link.inverse)
        if nest.selection.limit and reorders:
            # A record from beyond the cap may now belong inside it.
            self.needs += contents(container.to(nest.link), nest.shape, selected=False)
            yield Edit("fill", container, edit.nests)
        elif edit.kind == "insert":
            self.needs += contents(edit.record_set, nest.shape, selected=False)
            yield edit
        else:
            yield self._whole(edit) if edit.kind == "set" else edit

    def _whole(self, edit: Edit) -> Edit:
        """Where all of a nest or a member is known anyway, sending it whole spares a read."""
        top = edit.nests[0]
        row = edit.row.shortest
        members = row.to(top.link)
        if not top.selection.limit and self._listed(members) and self._known_afterwards(members, top.shape):
            return Edit("fill", row, (top,))
        if edit.nests == (top,) and top.link.many and self._known_afterwards(edit.record_set, top.shape):
            return Edit("replace", edit.record_set, (top,))
        return edit

    def _listed(self, record_set: RecordSet) -> bool:
        if record_set.parent and record_set.link and not record_set.link.back:
            return record_set.shortest is not record_set  # only when it leads back to the changed record
        return record_set.shortest is not record_set or self._inputs.knows(Fact(record_set, Aspect.MEMBERS))

    def _known_afterwards(self, record_set: RecordSet, shape: Shape) -> bool:
        """Whether every value is one that the operation sets, or one that never changes and is at hand."""
        for path in shape.columns.values():
            fact = value_of(record_set, path)
            own_key = not path.refs and path.attribute in record_set.entity.identity
            # A copied value is filed under its own record, so the way there must be known as well.
            way_there = set(members_of(record_set.along(path.refs).shortest)) - set(members_of(record_set))
            known = own_key or self._inputs.knows(fact) or self._effects.sets(fact)
            if not (known and all(map(self._inputs.knows, way_there))):
                return False
        return all(
            not nest.selection.limit
            and self._listed(record_set.to(nest.link))
            and self._known_afterwards(record_set.to(nest.link), nest.shape)
            for nest in shape.nests.values()
        )


def _identifies(key: list[tuple[KeyPart, Path | None]], entity: Entity) -> bool:
    attributes = {path.attribute for part, path in key if path and not path.refs and not part.compute}
    return any(attributes.issuperset(unique) for unique in entity.unique)
