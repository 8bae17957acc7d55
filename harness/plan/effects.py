"""Pass 2: what a write does to records, whatever the layout. Cascades and aggregates are included.

>>> for effect in Effects(PatternInputs(hotels.patterns["book"])).all:
...     print(effect.kind, effect.records, effect.attribute or "-")
create reservation -
set reservation.room.nights is_available
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from harness.plan.facts import Fact, values_of
from harness.plan.inputs import PatternInputs
from harness.plan.record_sets import RecordSet, local
from harness.study.entities import Entity
from harness.study.model import Study


@dataclass(frozen=True)
class Effect:
    kind: Literal["create", "delete", "set", "add"]
    records: RecordSet
    attribute: str = ""  # that is set, or added to
    needs: tuple[Fact, ...] = ()  # for an aggregate: what the amount to add is worked out from


class Effects:
    def __init__(self, inputs: PatternInputs) -> None:
        deleted: list[RecordSet] = []
        updates = []
        for change, records in zip(inputs.pattern.changes, inputs.changed, strict=True):
            if change.kind == "delete":
                deleted += _cascade(records)
            for assignment in change.assignments:
                updates.append(
                    Effect("add" if assignment.kind == "add" else "set", records, assignment.attribute)
                )
        self.deleted = tuple(deleted)
        stated = [
            *(Effect("create", records) for records in inputs.created),
            *(Effect("delete", records) for records in deleted),
            *updates,
        ]
        self.all = [*stated, *(update for effect in stated for update in self._on_aggregates(effect))]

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
                affected = effect.kind in ("create", "delete") or effect.attribute == aggregate.attribute
                if aggregate.link is not ref.inverse or not affected:
                    continue
                if self.creates_or_deletes(children.to(ref)):
                    continue
                summed = []
                if aggregate.attribute and effect.kind != "add":  # an increment passes on to the sum as it is
                    summed.append(local(children.entity, aggregate.attribute))
                yield Effect("add", children.to(ref), name, tuple(values_of(children, summed)))


def _cascade(records: RecordSet) -> Iterator[RecordSet]:
    yield records
    for link in records.entity.backs.values():
        yield from _cascade(records.to(link))


@lru_cache(maxsize=8)
def touched(study: Study, kind: Literal["set", "add"]) -> frozenset[tuple[Entity, str]]:
    """The attributes that some pattern sets, or adds to."""
    effects = [
        effect for pattern in study.patterns.values() for effect in Effects(PatternInputs(pattern)).all
    ]
    return frozenset((effect.records.entity, effect.attribute) for effect in effects if effect.kind == kind)
