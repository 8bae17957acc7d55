"""Pass 2: what a write does to records, whatever the layout. Cascades and aggregates are included.

>>> for effect in Effects(PatternInputs(hotels.patterns["book"])).all:
...     print(effect.kind, effect.records, effect.attribute or "-")
create reservation -
set reservation.room.nights is_available
"""

from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from harness.plan.facts import Aspect, Fact, members_of, value_of, values_of
from harness.plan.inputs import PatternInputs
from harness.plan.record_sets import RecordSet, local
from harness.study.entities import Entity, Path
from harness.study.formulas import paths_in, stored_behind
from harness.study.model import Study
from harness.study.patterns import Assignment


@dataclass(frozen=True)
class Effect:
    kind: Literal["create", "delete", "set", "add", "relink"]
    records: RecordSet
    attribute: str = ""  # that is set or added to, or the ref that changes
    needs: tuple[Fact, ...] = ()  # what the value or the amount is worked out from
    goes_by: tuple[Fact, ...] = ()  # of a change to an aggregate: the child's old values that decide it


class Effects:
    def __init__(self, inputs: PatternInputs, never_added: Container[tuple[Entity, str]] = ()) -> None:
        """An increment of one of the `never_added` attributes reads the old value, and sets the sum."""
        deleted: list[RecordSet] = []
        updates = []
        for change, records in zip(inputs.pattern.changes, inputs.changed, strict=True):
            if change.kind == "delete":
                deleted += _cascade(records)
            for assignment in change.assignments:
                paths = paths_in(assignment.formula)
                needs = tuple(values_of(inputs.root, paths)) if paths else ()
                kind: Literal["add", "set"] = "add" if assignment.kind == "add" else "set"
                updates.append(Effect(kind, records, assignment.attribute, needs))
            for ref in (each.ref for each in change.relinks):
                updates.append(Effect("relink", records, ref.name))
                updates += [Effect("set", records, leaf) for leaf in ref.leaves]
        self._new_parents = inputs.new_parents
        updates += [each for effect in updates for each in _on_computed(effect, updates)]
        self.deleted = tuple(deleted)
        stated = [
            *(Effect("create", records) for records in inputs.created),
            *(Effect("delete", records) for records in deleted),
            *updates,
        ]
        found = [*stated, *(update for effect in stated for update in self._on_aggregates(effect))]
        self.all = [_as_sum(e) if (e.records.entity, e.attribute) in never_added else e for e in found]

    @property
    def change_aggregates(self) -> bool:
        return any(effect.attribute in effect.records.entity.aggregates for effect in self.all)

    def creates_or_deletes(self, records: RecordSet) -> bool:
        """Such records need no update."""
        return records.shortest.new or records.shortest in self.deleted

    def sets(self, fact: Fact) -> bool:
        return Effect("set", fact.records.shortest, str(fact.about)) in self.all

    def _on_aggregates(self, effect: Effect) -> Iterator[Effect]:
        """The counts and sums in the records' parents that the effect changes."""
        children = effect.records
        for ref in children.entity.refs.values():
            for name, aggregate in ref.target.aggregates.items():
                moves = effect.kind == "relink" and effect.attribute == ref.name
                affected = (
                    effect.kind in ("create", "delete") or effect.attribute == aggregate.attribute or moves
                )
                if aggregate.link is not ref.inverse or not affected:
                    continue
                if self.creates_or_deletes(children.to(ref)):
                    continue
                summed = []
                if aggregate.attribute and effect.kind != "add":  # an increment passes on to the sum as it is
                    summed.append(local(children.entity, aggregate.attribute))
                needs = (*values_of(children, summed), *effect.needs)
                old = [each for path in summed for each in stored_behind(path)]
                old += [local(children.entity, leaf) for leaf in ref.leaves]
                goes_by = tuple(value_of(children, path) for path in old)
                goes_by += (Fact(children, Aspect.PRESENT),) if effect.kind == "delete" else ()
                yield Effect("add", children.to(ref), name, needs, goes_by)
                if ref in self._new_parents and not children.parent:
                    yield Effect("add", self._new_parents[ref], name, needs, goes_by)


def _as_sum(effect: Effect) -> Effect:
    if effect.kind != "add":
        return effect
    old = values_of(effect.records, [local(effect.records.entity, effect.attribute)])
    return replace(effect, kind="set", needs=(*old, *effect.needs))


def _on_computed(effect: Effect, updates: list[Effect]) -> Iterator[Effect]:
    """The computed fields, of the records or their descendants, that take the changed value."""
    changed = (effect.records.entity, effect.attribute)
    for entity in _family(effect.records.entity):
        for name in entity.computed:
            paths = stored_behind(local(entity, name))
            for path in (path for path in paths if (path.holder, path.attribute) == changed):
                records = effect.records.along(ref.inverse for ref in reversed(path.refs))
                needs: list[Fact] = []
                for other in paths:
                    holder = records.along(other.refs).shortest
                    its = [
                        e for e in updates if (e.records.shortest, e.attribute) == (holder, other.attribute)
                    ]
                    needs += [fact for each in its for fact in each.needs]
                    is_set = any(each.kind == "set" for each in its)
                    needs += members_of(records.along(other.refs)) if is_set else values_of(records, [other])
                yield Effect("set", records, name, tuple(needs))


def _family(entity: Entity) -> list[Entity]:
    """It and all that descend from it."""
    found = [entity]
    for each in found:  # which grows on the way
        found += dict.fromkeys(back.target for back in each.backs.values() if back.target not in found)
    return found


def _cascade(records: RecordSet) -> Iterator[RecordSet]:
    yield records
    for link in records.entity.backs.values():
        yield from _cascade(records.to(link))


@lru_cache(maxsize=8)
def _effects_of_each(study: Study) -> list[list[Effect]]:
    return [Effects(PatternInputs(pattern)).all for pattern in study.patterns.values()]


@lru_cache(maxsize=8)
def all_effects(study: Study) -> list[Effect]:
    return [each for effects in _effects_of_each(study) for each in effects]


@lru_cache(maxsize=8)
def changed_by_each(study: Study) -> list[set[tuple[Entity, str]]]:
    """The attributes that each pattern changes."""
    return [
        {(each.records.entity, each.attribute) for each in effects} for effects in _effects_of_each(study)
    ]


@lru_cache(maxsize=8)
def touched(study: Study, kind: Literal["set", "add"]) -> frozenset[tuple[Entity, str]]:
    """The attributes that some pattern sets, or adds to."""
    return frozenset(
        (each.records.entity, each.attribute) for each in all_effects(study) if each.kind == kind
    )


@lru_cache(maxsize=8)
def created(study: Study) -> frozenset[Entity]:
    return frozenset(each.records.entity for each in all_effects(study) if each.kind == "create")


@lru_cache(maxsize=8)
def deleted(study: Study) -> frozenset[Entity]:
    return frozenset(each.records.entity for each in all_effects(study) if each.kind == "delete")


@lru_cache(maxsize=8)
def purged(study: Study) -> frozenset[Entity]:
    """Those that some pattern deletes without naming them, so that two operations can find the same record.

    A record that its caller names is taken to be deleted once, and so are its descendants.
    """
    found: set[Entity] = set()
    for effects in _effects_of_each(study):
        deleted = [each.records for each in effects if each.kind == "delete"]
        named = [each for each in deleted if each.is_unique]
        found |= {each.entity for each in deleted if each.chain[0] not in named}
    return frozenset(found)


@lru_cache(maxsize=8)
def changing(study: Study) -> frozenset[tuple[Entity, str]]:
    return touched(study, "set") | touched(study, "add")


def assignments_to(study: Study, path: Path) -> list[Assignment]:
    changes = (change for pattern in study.patterns.values() for change in pattern.changes)
    of_holder = (each for change in changes if change.entity is path.holder for each in change.assignments)
    return [each for each in of_holder if each.attribute == path.attribute]


def has_one_new_value(study: Study, path: Path) -> bool:
    """Whether all patterns that change it, if any do, set it to the same constant."""
    changes = [change for pattern in study.patterns.values() for change in pattern.changes]
    if any(relink.ref in path.refs for change in changes for relink in change.relinks):
        return False
    own = assignments_to(study, path)
    if not own:
        return (path.holder, path.attribute) not in changing(study)
    return all(each.kind == "constant" and each.value == own[0].value for each in own)
