"""The old values that a write acts on, and then replaces or deletes, whatever the layout.

If a rival changes one in between, the write undoes that without having seen it. So `gates.py` makes the write
depend on their being as they were read.

>>> from harness.study import find_study, load_study
>>> study = load_study(find_study("tests/plan/tills.yaml"))
>>> [fact.about for fact in replaced_values(study, PatternInputs(study.patterns["empty"]))]
['cash']
"""

from collections.abc import Iterator

from harness.plan.effects import assignments_to
from harness.plan.facts import Fact, value_of
from harness.plan.inputs import PatternInputs
from harness.study.fields import Snapshot
from harness.study.formulas import paths_in
from harness.study.model import Study
from harness.study.patterns import Change
from harness.study.shapes import Condition, Constant, passes


def replaced_values(study: Study, inputs: PatternInputs) -> Iterator[Fact]:
    yield from passed_on(inputs)
    for change, records in zip(inputs.pattern.changes, inputs.changed, strict=True):
        tests = [each for each in change.conditions if _decides_between_rivals(study, change, each)]
        yield from (value_of(records, each.path) for each in tests)


def passed_on(inputs: PatternInputs) -> Iterator[Fact]:
    """Values that go to another field as they are replaced, as the cash of a till goes to a safe."""
    deleted, replaced, sources = set(), set(), list[Fact]()
    for change, records in zip(inputs.pattern.changes, inputs.changed, strict=True):
        if change.kind == "delete":
            deleted.add(records.shortest)
        for each in change.assignments:
            sources += [value_of(inputs.root, path) for path in paths_in(each.formula)]
            if each.kind != "add" or each.formula:
                replaced.add((records.shortest, each.attribute))
    for new in inputs.created:
        snapshots = (
            field.source for field in new.entity.fields.values() if isinstance(field.source, Snapshot)
        )
        sources += [value_of(new, each.path) for each in snapshots]
    for fact in sources:
        if fact.records.shortest in deleted or (fact.records.shortest, fact.about) in replaced:
            yield fact


def _decides_between_rivals(study: Study, change: Change, test: Condition) -> bool:
    """Whether a rival can take a record out of this test of a `where`, and the change would undo that."""
    own = [each for each in change.assignments if each.attribute == test.path.attribute]
    if test.path.refs or not (own or change.kind == "delete"):
        return False  # It has merely come before the rival.
    rivals = assignments_to(study, test.path)
    only_constants = all(each.kind == "constant" for each in (*change.assignments, *rivals))
    if not (rivals and only_constants and isinstance(test.value, Constant)):
        return True
    # A rival's value does no harm if it still passes, or if it is the one that the change sets too.
    others = [each.value for each in rivals if not (own and each.value == own[0].value)]
    return not all(passes(value, test.operator, test.value.value) for value in others)
