"""The values that a write to a nested record goes by, where a pattern can give that record another parent.

A new parent takes the record out of one row and stores it anew in another. If another writer changes it
first, it ends up in two rows, or without that change. So `gates.py` makes the write to the record itself
depend on its parent and its values being as they were read.

>>> from harness.study import find_study, load_study
>>> study = load_study(find_study("tests/plan/new-parents.yaml"))
>>> retitle = planned(study, "copied", cosmos).plans["retitle"].gate
>>> retitle.collection, retitle.gate.compared
(authors, ('posts',))
"""

from collections.abc import Iterable, Iterator

from harness.plan.facts import Fact, values_of
from harness.plan.places import Place
from harness.plan.record_sets import local
from harness.plan.steps import Edit, UpdateStep, WriteStep
from harness.study.entities import Path
from harness.study.formulas import stored_behind


def nested_values(writes: Iterable[WriteStep]) -> Iterator[Fact]:
    """Every write goes by all of them, so that rivals choose the same row for their conditions."""
    for update in (each for each in writes if isinstance(each, UpdateStep)):
        for edit in update.edits:
            if edit.kind != "fill" and changes_parents(edit.nests):
                yield from values_of(edit.records, carried(edit.nests))


def edits_within(write: WriteStep) -> list[Edit]:
    """Those of the descendants that a nested record takes along to a new parent."""
    edits = write.edits if isinstance(write, UpdateStep) else ()
    return [edit for edit in edits if can_relocate(edit.nests[:-1]) and all(n.link.back for n in edit.nests)]


def changes_parents(place: Place) -> bool:
    """Whether a pattern moves the records at this place from one container to another."""
    return bool(place) and place[-1].link.back and place[-1].link.changes


def can_relocate(place: Place) -> bool:
    """Whether the records at this place can leave their row, by themselves or within a container."""
    return any(changes_parents(place[:depth]) for depth in range(1, len(place) + 1))


def carried(place: Place) -> list[Path]:
    """The ref to the container, and the record's own stored values. Its aggregates take no condition."""
    nest = place[-1]
    entity = nest.shape.entity
    paths = (each for path in nest.shape.columns.values() for each in stored_behind(path))
    own = [each for each in paths if not each.refs and each.attribute not in entity.aggregates]
    return [*(local(entity, leaf) for leaf in nest.link.leaves), *own]
