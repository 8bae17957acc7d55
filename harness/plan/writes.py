"""Pass 3: the writes that keep one collection right after a pattern, and the facts that they need.

>>> inputs = PatternInputs(hotels.patterns["update_hotel"])
>>> copies = hotels.layouts["denormalized"].collections["hotels_by_poi"]
>>> [write] = WritePlanner(copies, [copies], inputs, Effects(inputs), cassandra.rules()).writes()
>>> write.step.method, [edit.column for edit in write.step.edits]
('patch', ['phone'])
>>> [str(fact) for fact in dict.fromkeys(write.needs) if not inputs.knows(fact)]  # to address the copies
['which `hotel.pois` records there are', '`hotel.pois.poi.name`']
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from harness.plan.effects import Effect, Effects
from harness.plan.facts import Aspect, Fact, RowIn, contents, members_of, value_of, values_of
from harness.plan.inputs import PatternInputs
from harness.plan.places import Place, shape_at
from harness.plan.record_sets import RecordSet, from_ancestor
from harness.plan.rules import Rules
from harness.plan.steps import DeleteStep, Edit, InsertStep, Predicate, UpdateMethod, UpdateStep, WriteStep
from harness.study.entities import Entity, Path
from harness.study.formulas import stored_behind
from harness.study.layouts import Collection, KeyPart
from harness.study.shapes import Own, Shape


class PlannedWrite(NamedTuple):
    step: WriteStep
    needs: list[Fact]


class PlannedEdit(NamedTuple):
    edit: Edit
    needs: list[Fact]
    cause: Edit | None = None  # of the fill of a capped list


class WritePlanner:
    def __init__(
        self,
        collection: Collection,
        table: Sequence[Collection],
        inputs: PatternInputs,
        effects: Effects,
        rules: Rules,
        rereads: bool = False,
    ) -> None:
        """`table` has the collections of its table, the host first.

        `rereads` rules out blind updates and deletes of ranges, so that each write can take a condition.
        """
        table = [each for each in table if not each.apart] if not collection.apart else [collection]
        self._rereads = rereads
        self._collection = collection
        self._host = table[0] if collection.host and not collection.apart else None
        self._shares_table = len(table) > 1
        self._inputs = inputs
        self._effects = effects
        self._rules = rules
        self._key = (*collection.partition, *rules.row_key(collection))

    def writes(self) -> list[PlannedWrite]:
        return [*self._inserts(), *self._deletes(), *self._updates()]

    def planned_edits(self) -> list[PlannedEdit]:
        places = [place for place, _ in self._collection.shape.places()]
        return [
            edit for effect in self._effects.all for place in places for edit in self._edits(effect, place)
        ]

    def _inserts(self) -> Iterator[PlannedWrite]:
        collection = self._collection
        rows = tuple(records for records in self._inputs.created if records.entity is collection.entity)
        if rows:
            needs = [
                fact for records in rows for fact in contents(records, collection.shape, whole_lists=True)
            ]
            yield PlannedWrite(InsertStep(collection, rows), needs)

    def _deletes(self) -> Iterator[PlannedWrite]:
        for rows in self._effects.deleted:
            if rows.entity is not self._collection.entity:
                continue
            delete = self._widest_delete(rows)
            if not self._goes_with_host(delete):
                key = [path for _, path in delete.key if path]
                own = [each.operand.path for each in delete.predicates if isinstance(each.operand, Own)]
                of_root = values_of(self._inputs.root, own) if own else ()
                yield PlannedWrite(delete, [*values_of(delete.records, key), *of_root])

    def _goes_with_host(self, delete: DeleteStep) -> bool:
        """Whether the host's own delete removes the whole partition, and these rows with it."""
        by_partition = (
            len(delete.key) == len(self._collection.partition) and delete.records is not delete.rows
        )
        return self._host is not None and by_partition and delete.records.entity is self._host.entity

    def _widest_delete(self, rows: RecordSet) -> DeleteStep:
        """Rows that lie together go in one range delete, and need no listing."""
        for records in rows.chain if self._rules.deletes_ranges and not self._rereads else ():
            of_children = self._delete_of_children(rows) if records is rows else None
            if of_children:
                return of_children
            key = self._key_prefix(rows, records) if records in self._effects.deleted else None
            if key:
                return DeleteStep(self._collection, records, tuple(key), rows)
        whole_key = tuple((part, part.path) for part in self._key)
        keeps_guests = self._rules.deletes_ranges and self._rereads and self._shares_table and not self._host
        return DeleteStep(self._collection, rows, whole_key, rows, keeps_guests=keeps_guests)

    def _delete_of_children(self, rows: RecordSet) -> DeleteStep | None:
        """Of all or some children of a parent that stays. None if they are not one stretch of the key."""
        collection, parent = self._collection, rows.parent
        if not (parent and rows.link and rows.link.back and rows.link.many) or self._shares_table:
            return None
        # A delete wins over an insert with the same timestamp, and would take the operation's new row too.
        if any(records.entity is rows.entity for records in self._inputs.created):
            return None
        key = self._key_prefix(rows, parent)
        if not key:
            return None
        predicates: list[Predicate] = []
        for part in self._key[len(key) :]:
            conditions = [each for each in rows.selection.conditions if each.path == part.path]
            predicates += [Predicate((), part.name, each.operator, each.value) for each in conditions]
            if [each.operator for each in conditions] != ["="]:
                break
        if len(predicates) < len(rows.selection.conditions) or any(
            each.operator not in ("=", ">", ">=", "<", "<=") for each in predicates
        ):
            return None
        return DeleteStep(collection, parent, tuple(key), rows, tuple(predicates))

    def _key_prefix(self, rows: RecordSet, ancestor: RecordSet) -> list[tuple[KeyPart, Path | None]] | None:
        """The shortest start of the key under which lie the rows of one ancestor, and no others."""
        key: list[tuple[KeyPart, Path | None]] = []
        for part in self._key:
            path = from_ancestor(part.path, rows, ancestor)
            if part.path and not path and not part.compute:  # Each bucket or shard can get its own delete.
                return None
            key.append((part, path))
            if len(key) >= len(self._collection.partition) and _identifies(key, ancestor.entity):
                return key
        return None

    def _updates(self) -> Iterator[PlannedWrite]:
        planned = self.planned_edits()
        if not planned:
            return
        edits = tuple(dict.fromkeys(each.edit for each in planned))
        rows = tuple(dict.fromkeys(edit.row.shortest for edit in edits))
        method = self._method(rows, edits)
        needs = [fact for each in planned for fact in each.needs]
        for records in rows:
            if method in ("rewrite", "move"):
                needs += [*members_of(records), Fact(records, RowIn(self._collection, whole=True))]
            else:
                needs += values_of(records, [part.path for part in self._key if part.path])
        needs += self._deleted_among(edits)
        step = UpdateStep(self._collection, method, rows, edits, self._key)
        causes = tuple(dict.fromkeys(each.cause for each in planned if each.cause and step.writes_back))
        yield PlannedWrite(replace(step, before_refill=causes), needs)

    def _deleted_among(self, edits: Sequence[Edit]) -> list[Fact]:
        """An edit must not bring back a record that the operation deletes, so those have to be listed."""
        edited = {step.entity for edit in edits for step in edit.row.chain[len(edit.records.chain) - 1 :]}
        removed_members = {edit.records.entity for edit in edits if edit.kind == "remove"}
        edited -= removed_members - {self._collection.entity}
        deleted = [records for records in self._effects.deleted if records.entity in edited]
        return [fact for records in deleted for fact in members_of(records)]

    def _method(self, rows: Sequence[RecordSet], edits: Sequence[Edit]) -> UpdateMethod:
        shape = self._collection.shape
        key_paths = {part.path for part in self._key}
        if any(not edit.nests and shape.columns[edit.column] in key_paths for edit in edits):
            return "move"
        if self._rereads:
            return "rewrite"
        if self._rules.prefers_overwrite and all(self._known_afterwards(records, shape) for records in rows):
            return "overwrite"
        return "patch" if self._rules.patches(self._collection, edits) else "rewrite"

    def _edits(self, effect: Effect, place: Place) -> Iterator[PlannedEdit]:
        """What an effect changes at one place in the collection's rows."""
        shape = shape_at(self._collection, place)
        if effect.kind in ("create", "delete"):
            if shape.entity is effect.records.entity and place and place[-1].link.back:
                edit = Edit("insert" if effect.kind == "create" else "remove", effect.records, place)
                yield from self._best_form(edit, effect, reorders=effect.kind == "delete")
            return
        if effect.kind == "relink":
            yield from self._relinked(effect, place)
            return
        for column, path in shape.columns.items():
            if path.holder is effect.records.entity and path.attribute == effect.attribute:
                # The column may be a copy of an ancestor's value. Then each descendant has one to change.
                records = effect.records.along(ref.inverse for ref in reversed(path.refs))
                reorders = bool(place) and path in place[-1].selection.paths
                yield from self._best_form(Edit(effect.kind, records, place, column), effect, reorders)

    def _relinked(self, effect: Effect, place: Place) -> Iterator[PlannedEdit]:
        """What a record's change of parent does, beyond setting the ref itself."""
        records, shape = effect.records, shape_at(self._collection, place)
        ref = records.entity.refs[effect.attribute]
        parent, link = self._inputs.new_parents.get(ref), place[-1].link if place else None
        if link is ref.inverse:
            yield from self._best_form(Edit("remove", records, place), effect, reorders=True)
            if parent:
                yield from self._best_form(
                    Edit("insert", records, place, into=parent), effect, reorders=False
                )
        elif link is ref:
            needs = tuple(contents(parent, shape, whole_lists=True)) if parent else ()
            yield from self._best_form(Edit("fill", records, place), replace(effect, needs=needs), False)
        for column, path in shape.columns.items():
            behind = stored_behind(path)
            # A path may follow an entity's ref to itself several times, and any of them may be this record's.
            uses = [(each.refs, at) for each in behind for at, link in enumerate(each.refs) if link is ref]
            for refs, at in uses:
                holders = records.along(each.inverse for each in reversed(refs[:at]))
                facts = list(values_of(holders, [each for each in behind if each.refs != refs]))
                for each in behind if parent else ():
                    if parent and each.refs[: at + 1] == refs[: at + 1]:
                        facts += values_of(parent, [Path(ref.target, each.refs[at + 1 :], each.attribute)])
                reorders = bool(place) and path in place[-1].selection.paths
                edit = Edit("set", holders, place, column)
                yield from self._best_form(edit, replace(effect, needs=tuple(facts)), reorders)

    def _best_form(self, edit: Edit, effect: Effect, reorders: bool) -> Iterator[PlannedEdit]:
        """Nothing, if the edit is within a row or a member that the operation inserts or deletes anyway."""
        containers = list(edit.row.chain[len(edit.records.chain) :])
        if edit.column:
            containers.append(edit.records)
        if any(map(self._effects.creates_or_deletes, containers)):
            return
        needs = [*members_of(edit.row), *effect.needs]
        if edit.nests:
            nest = edit.nests[-1]
            if nest.selection.limit and reorders:
                # A record from beyond the cap may now belong inside it, so the list is filled anew.
                container = edit.records.to(nest.link.inverse)
                needs += contents(container.to(nest.link), nest.shape, whole_lists=True)
                yield PlannedEdit(Edit("fill", container, edit.nests), needs, cause=edit)
                return
            if edit.kind == "insert":
                needs += contents(edit.records, nest.shape, whole_lists=True)
            elif edit.kind == "set" and not self._inputs.pattern.changes[0].relinks:
                edit = self._widened(edit)
        yield PlannedEdit(edit, needs)

    def _widened(self, edit: Edit) -> Edit:
        """Where all of a nest or a member is known anyway, sending it whole spares a read."""
        top = edit.nests[0]
        row = edit.row.shortest
        members = row.to(top.link)
        if not top.selection.limit and self._listed(members) and self._known_afterwards(members, top.shape):
            return Edit("fill", row, (top,))
        if edit.nests == (top,) and top.link.many and self._known_afterwards(edit.records, top.shape):
            return Edit("replace", edit.records, (top,))
        return edit

    def _listed(self, records: RecordSet) -> bool:
        """Whether it is known without a read which records these are."""
        leads_back = records.shortest is not records  # to records that the operation is about
        if records.parent and records.link and not records.link.back:
            return leads_back
        return leads_back or self._inputs.knows(Fact(records, Aspect.MEMBERS))

    def _known_afterwards(self, records: RecordSet, shape: Shape) -> bool:
        """Whether every value of the shape is one that the operation sets, or that the caller holds."""
        for path in shape.columns.values():
            fact = value_of(records, path)
            own_key = not path.refs and path.attribute in records.entity.identity
            if not (own_key or self._inputs.knows(fact) or self._effects.sets(fact)):
                return False
            # A copied value is cached under its own record, so the refs that lead there must be known too.
            refs = set(members_of(records.along(path.refs).shortest)) - set(members_of(records))
            if not all(map(self._inputs.knows, refs)):
                return False
        return all(
            not nest.selection.limit
            and self._listed(records.to(nest.link))
            and self._known_afterwards(records.to(nest.link), nest.shape)
            for nest in shape.nests.values()
        )


def _identifies(key: list[tuple[KeyPart, Path | None]], entity: Entity) -> bool:
    attributes = {path.attribute for part, path in key if path and not path.refs and not part.compute}
    return any(attributes.issuperset(unique) for unique in entity.unique)
