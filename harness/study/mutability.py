"""What a study's patterns can change of the records that exist."""

from collections.abc import Iterable

from harness.study.entities import Entity, Link, Path
from harness.study.fields import Field
from harness.study.formulas import inputs
from harness.study.patterns import Change, Pattern

# An entity whose records come or go, and the ref to the parent that they do so along with, if any.
Passage = tuple[Entity, Link | None]


def doomed(changes: Iterable[Change]) -> list[Passage]:
    """What these changes delete, cascades included."""
    passages: list[Passage] = [(change.entity, None) for change in changes if change.kind == "delete"]
    seen = set()
    for entity, _ in passages:  # which grows on the way
        if entity not in seen:
            seen.add(entity)
            passages += [(back.target, back.inverse) for back in entity.backs.values()]
    return passages


class Mutability:
    """Each answer is the name of a pattern that does it, or None."""

    def __init__(self, patterns: Iterable[Pattern]) -> None:
        self._changers: dict[tuple[Entity, str] | Link, str] = {}
        self.setters: dict[tuple[Entity, str], str] = {}  # which do more than add, or test the value first
        self.calculators: dict[Field, str] = {}  # which give it values that the generator cannot foresee
        self.deleters: dict[Entity, str] = {}
        self._creators: dict[Entity, str] = {}
        for pattern in patterns:
            name = pattern.name
            self.deleters |= {entity: name for entity, _ in doomed(pattern.changes)}
            if pattern.kind == "create":
                self._creators |= {shape.entity: name for _, shape in pattern.shape.places()}
            for test in pattern.guard.conditions if pattern.guard else ():
                self.setters[pattern.entity, test.path.attribute] = name
            for change in pattern.changes:
                self._changers |= {each.ref: name for each in change.relinks}
                self._changers |= {each.ref.inverse: name for each in change.relinks}
                for each in change.assignments:
                    self._changers[change.entity, each.attribute] = name
                    if each.formula:
                        self.calculators[change.entity.fields[each.attribute]] = name
                    if each.kind != "add" or (pattern.guard and not change.links):
                        self.setters[change.entity, each.attribute] = name

    def changer(self, path: Path) -> str | None:
        holder = path.holder
        found = [*map(self._changers.get, path.links), self._changers.get((holder, path.attribute))]
        found += map(self.changer, inputs(path.computation) if path.computation else ())
        if aggregate := holder.aggregates.get(path.attribute):
            child = aggregate.link.target
            found += [self._creators.get(child), self.deleters.get(child)]
            found.append(self._changers.get(aggregate.link.inverse))
            found.append(self.changer(Path(child, (), aggregate.attribute)) if aggregate.attribute else None)
        return next(filter(None, found), None)
