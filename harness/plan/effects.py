"""What a write pattern does to records, whatever the layout: cascades and tallies included."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from harness.plan.inputs import PatternInputs
from harness.plan.record_sets import Fact, RecordSet, local, values_of
from harness.study.entities import Entity
from harness.study.model import Study


@dataclass(frozen=True)
class Effect:
    kind: Literal["create", "delete", "set", "add"]
    record_set: RecordSet
    attribute: str = ""
    needs: tuple[Fact, ...] = ()  # what the amount of a tally is worked out from


class Effects:
    def __init__(self, inputs: PatternInputs) -> None:
        pairs = list(zip(inputs.pattern.changes, inputs.changed, strict=True))
        self.deleted = tuple(
            n for change, record_set in pairs if change.kind == "delete" for n in _cascade(record_set)
        )
        direct = [Effect("create", record_set) for record_set in inputs.created]
        direct += [Effect("delete", record_set) for record_set in self.deleted]
        direct += [
            Effect("add" if assignment.kind == "add" else "set", record_set, assignment.attribute)
            for change, record_set in pairs
            for assignment in change.assignments
        ]
        self.all = [*direct, *(aggregate for effect in direct for aggregate in self._aggregates(effect))]

    def passes(self, record_set: RecordSet) -> bool:
        """Whether the operation creates or deletes the node's records, so that they need no update."""
        return record_set.shortest.new or record_set.shortest in self.deleted

    def sets(self, fact: Fact) -> bool:
        return Effect("set", fact.record_set.shortest, str(fact.about)) in self.all

    def _aggregates(self, effect: Effect) -> Iterator[Effect]:
        child = effect.record_set
        for ref in child.entity.refs.values():
            for name, aggregate in ref.target.aggregates.items():
                counted = effect.kind in ("create", "delete") or effect.attribute == aggregate.attribute
                if aggregate.link is ref.inverse and counted and not self.passes(child.to(ref)):
                    old = [local(child.entity, aggregate.attribute)] if aggregate.attribute else []
                    yield Effect(
                        "add", child.to(ref), name, tuple(values_of(child, old * (effect.kind != "add")))
                    )


def _cascade(record_set: RecordSet) -> Iterator[RecordSet]:
    yield record_set
    for link in record_set.entity.backs.values():
        yield from _cascade(record_set.to(link))


def touched(study: Study, kind: str) -> set[tuple[Entity, str]]:
    """The attributes that some pattern sets, or adds to."""
    effects = [
        effect for pattern in study.patterns.values() for effect in Effects(PatternInputs(pattern)).all
    ]
    return {(effect.record_set.entity, effect.attribute) for effect in effects if effect.kind == kind}
