"""Where two creates with the same unique values meet, so that the database can refuse the second.

>>> from harness.study import find_study, load_study
>>> study = load_study(find_study("tests/plan/likes.yaml"))
>>> [planned(study, layout, cassandra).plans["like"].gate.collection for layout in ("nested", "apart")]
[posts, likes]
"""

from collections.abc import Iterator

from harness.plan.effects import changing
from harness.plan.gate_rows import takes_conditions
from harness.plan.places import Place
from harness.plan.record_sets import RecordSet
from harness.plan.steps import InsertStep, LayoutPlan, WriteStep
from harness.study.entities import Path
from harness.study.layouts import Collection
from harness.study.mutability import Mutability
from harness.study.patterns import Guard


class UniqueClaims:
    def __init__(self, new: RecordSet, guard: Guard, layout: LayoutPlan) -> None:
        self._new, self._layout = new, layout
        self._unique = set(guard.absent)
        lasting = (name for name in guard.repeated if (new.entity, name) not in changing(layout.study))
        self._alike = self._unique.union(lasting)  # in a refused create, and in the record that is there

    def by_insert(self, step: WriteStep) -> bool:
        """Whether both would insert a row under the same key."""
        if not (isinstance(step, InsertStep) and step.rows == (self._new,)):
            return False
        key = [part.path for part in self._layout.key_of(step.collection) if part.path]
        return takes_conditions(step.collection) and all(map(self._is_alike, key))

    def _is_alike(self, path: Path) -> bool:
        """One parent gives both the same values, unless those can change in between."""
        if not path.refs:
            return path.attribute in self._alike
        is_lasting = not Mutability(self._layout.study.patterns.values()).changer(path)
        return is_lasting and self._alike.issuperset(path.refs[0].leaves)

    def lists(self) -> Iterator[tuple[Collection, Place]]:
        """Those to which both would add, and which would show the first one's values to the second."""
        entity = self._new.entity
        tables = (
            each for each in self._layout.concerning(entity) if takes_conditions(each) and not each.base
        )
        for collection in tables:
            for place, shape in collection.shape.places():
                has_all = all(nest.link.back and not nest.selection.limit for nest in place)
                if not (place and has_all and shape.entity is entity):
                    continue
                parent = set(place[-1].link.inverse.leaves)
                if parent <= self._alike and self._unique <= parent.union(map(str, shape.columns.values())):
                    yield collection, place
