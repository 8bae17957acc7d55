"""Pass 4: the facts that a pattern needs under a layout. A read needs its answer, and a write its values.

>>> inputs = PatternInputs(hotels.patterns["q5_room_amenities"])
>>> needs = needs_of(inputs, [], hotels.layouts["denormalized"].collections.values())
>>> [str(fact) for fact in needs.inline if not inputs.knows(fact)][:2]
['which `amenity` records there are', '`amenity.room.hotel.id`']
"""

from collections.abc import Iterable
from typing import NamedTuple

from harness.plan.facts import Aspect, Fact, RowIn, contents, values_of
from harness.plan.inputs import PatternInputs
from harness.plan.record_sets import RecordSet
from harness.plan.writes import PlannedWrite
from harness.study.layouts import Collection
from harness.study.shapes import Shape


class Needs(NamedTuple):
    inline: list[Fact]  # before the caller has its answer
    deferred: list[Fact]  # only for the writes to collections that are kept up afterwards

    @property
    def all(self) -> list[Fact]:
        return [*self.inline, *self.deferred]


def needs_of(inputs: PatternInputs, writes: list[PlannedWrite], collections: Iterable[Collection]) -> Needs:
    if inputs.pattern.kind == "read":
        return Needs(list(dict.fromkeys(_for_answer(inputs, collections))), [])
    needs = Needs([], [])
    for write in writes:
        facts = needs.deferred if write.step.collection.deferred else needs.inline
        facts += write.needs
    return needs


def _for_answer(inputs: PatternInputs, collections: Iterable[Collection]) -> Iterable[Fact]:
    root, pattern = inputs.root, inputs.pattern
    for collection in collections:
        if pattern.name in collection.serves:
            yield Fact(root, RowIn(collection, whole=False))
    yield from [Fact(root, Aspect.TOTALS)] if pattern.totals else for_records(root, pattern.shape)


def for_records(root: RecordSet, shape: Shape) -> Iterable[Fact]:
    """Whichever path finds the records through a way back brings the children that show it."""
    yield from values_of(root, [path for path in root.selection.paths if not path.way_back])
    yield from contents(root, shape, whole_lists=False)
    yield Fact(root, Aspect.PRESENT)
