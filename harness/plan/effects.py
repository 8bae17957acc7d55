"""What a write pattern does to records, whatever the layout: cascades and tallies included."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from harness.plan.caller import Caller
from harness.plan.nodes import Fact, Node, local, values_of
from harness.study.entities import Entity
from harness.study.model import Study


@dataclass(frozen=True)
class Effect:
    kind: Literal["create", "delete", "set", "add"]
    node: Node
    attribute: str = ""
    needs: tuple[Fact, ...] = ()  # what the amount of a tally is worked out from


class Effects:
    def __init__(self, caller: Caller) -> None:
        pairs = list(zip(caller.pattern.changes, caller.changed, strict=True))
        self.deleted = tuple(n for change, node in pairs if change.kind == "delete" for n in _cascade(node))
        direct = [Effect("create", node) for node in caller.created]
        direct += [Effect("delete", node) for node in self.deleted]
        direct += [
            Effect("add" if assignment.kind == "add" else "set", node, assignment.attribute)
            for change, node in pairs
            for assignment in change.assignments
        ]
        self.all = [*direct, *(tally for effect in direct for tally in self._tallies(effect))]

    def passes(self, node: Node) -> bool:
        """Whether the operation creates or deletes the node's records, so that they need no update."""
        return node.shortest.new or node.shortest in self.deleted

    def sets(self, fact: Fact) -> bool:
        return Effect("set", fact.node.shortest, str(fact.about)) in self.all

    def _tallies(self, effect: Effect) -> Iterator[Effect]:
        child = effect.node
        for ref in child.entity.refs.values():
            for name, tally in ref.target.tallies.items():
                counted = effect.kind in ("create", "delete") or effect.attribute == tally.attribute
                if tally.link is ref.inverse and counted and not self.passes(child.to(ref)):
                    old = [local(child.entity, tally.attribute)] if tally.attribute else []
                    yield Effect(
                        "add", child.to(ref), name, tuple(values_of(child, old * (effect.kind != "add")))
                    )


def _cascade(node: Node) -> Iterator[Node]:
    yield node
    for link in node.entity.backs.values():
        yield from _cascade(node.to(link))


def touched(study: Study, kind: str) -> set[tuple[Entity, str]]:
    """The attributes that some pattern sets, or adds to."""
    effects = [effect for pattern in study.patterns.values() for effect in Effects(Caller(pattern)).all]
    return {(effect.node.entity, effect.attribute) for effect in effects if effect.kind == kind}
