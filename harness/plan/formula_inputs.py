"""The old values from which a write works out the stored result of a formula.

If another writer changes one of them first, the result no longer agrees with them. So `gates.py` makes the
write depend on their being as they were read.

>>> from harness.study import find_study, load_study
>>> vote = planned(load_study(find_study("tests/plan/scores.yaml")), "stored", cassandra).plans["vote"]
>>> vote.gate.gate.compared  # `score` is twice that.
('votes',)
"""

from collections.abc import Iterable, Iterator

from harness.plan.effects import Effects
from harness.plan.facts import Fact
from harness.plan.rechecks import edited_values
from harness.plan.steps import UpdateStep, WriteStep


def formula_inputs(effects: Effects, writes: Iterable[WriteStep]) -> Iterator[Fact]:
    updates = (each for each in writes if isinstance(each, UpdateStep))
    stored = {
        value for each in updates for edit in each.edits for value in edited_values(each.collection, edit)
    }
    for effect in effects.all:
        is_result = effect.attribute in effect.records.entity.computed
        if is_result and (effect.records.shortest, effect.attribute) in stored:
            yield from effect.needs
