"""The old values that a write takes out of a stored sum, count or roll-up.

If another writer changes one of them or deletes its record first, the amount is wrong and the total stays
wrong for good. So `gates.py` makes the write that replaces such a value depend on its being as it was read.

>>> from harness.plan.inputs import PatternInputs
>>> from harness.study import find_study, load_study
>>> study = load_study(find_study("tests/plan/sums.yaml"))
>>> writes = planned(study, "together", cosmos).plans["tip"].writes
>>> sorted({fact.about for fact in summed_values(Effects(PatternInputs(study.patterns["tip"])), writes)})
['basket.id', 'shop.id']
"""

from collections.abc import Iterator, Sequence

from harness.plan.effects import Effects
from harness.plan.facts import Aspect, Fact, value_of
from harness.plan.places import shape_at
from harness.plan.steps import UpdateStep, WriteStep
from harness.study.formulas import stored_behind


def summed_values(effects: Effects, writes: Sequence[WriteStep]) -> Iterator[Fact]:
    for update in (each for each in writes if isinstance(each, UpdateStep)):
        behind = _behind_roll_up if update.collection.grouping else _behind_aggregates
        yield from behind(update, effects)


def _behind_aggregates(update: UpdateStep, effects: Effects) -> Iterator[Fact]:
    for edit in (each for each in update.edits if each.kind == "add"):
        total = shape_at(update.collection, edit.nests).columns[edit.column]
        for effect in effects.all:
            if (effect.records.entity, effect.attribute) == (total.holder, total.attribute):
                yield from effect.goes_by


def _behind_roll_up(update: UpdateStep, effects: Effects) -> Iterator[Fact]:
    """The key says which row a record leaves. An increment passes on to a plain sum whatever it adds to."""
    grouping = update.collection.grouping
    assert grouping
    for records in update.rows:
        added = {e.attribute for e in effects.all if e.kind == "add" and e.records.shortest is records}
        key = [each for part in update.key if part.path for each in stored_behind(part.path)]
        others = {e.attribute for e in effects.all if e.kind != "add" and e.records.shortest is records}
        stays = not others and added.isdisjoint(map(str, key))
        amounts = [tally.path for tally in grouping.totals.values() if tally.path]
        paths = [each for path in amounts if path.computation or not stays for each in stored_behind(path)]
        yield from (value_of(records, path) for path in (*key, *paths))
        if records in effects.deleted:
            yield Fact(records, Aspect.PRESENT)
