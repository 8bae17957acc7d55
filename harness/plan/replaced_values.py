"""The old values that a write acts on, and then replaces or deletes, whatever the layout.

If a rival changes one in between, the write undoes that without having seen it. So `gates.py` makes the write
depend on their being as they were read.

>>> from harness.study import find_study, load_study
>>> study = load_study(find_study("tests/plan/tills.yaml"))
>>> [fact.about for fact in replaced_values(study, PatternInputs(study.patterns["empty"]))]
['cash']
"""

from collections.abc import Iterator

from harness.plan.effects import assignments_to, has_one_new_value
from harness.plan.facts import Fact, value_of
from harness.plan.inputs import PatternInputs
from harness.study.formulas import paths_in
from harness.study.model import Study
from harness.study.patterns import Change
from harness.study.shapes import Condition, Constant


def replaced_values(study: Study, inputs: PatternInputs) -> Iterator[Fact]:
    yield from _passed_on(inputs)
    for change, records in zip(inputs.pattern.changes, inputs.changed, strict=True):
        tests = [each for each in change.conditions if _decides_between_rivals(study, change, each)]
        yield from (value_of(records, each.path) for each in tests)


def _passed_on(inputs: PatternInputs) -> Iterator[Fact]:
    """The record's own values that go to related records, as the cash of a till goes to its shop's safe."""
    changes = inputs.pattern.changes
    own = [each for change in changes if not change.links for each in change.assignments]
    overwritten = {each.attribute for each in own if each.kind != "add"}
    is_deleted = any(change.kind == "delete" and not change.links for change in changes)
    related = [each for change in changes if change.links for each in change.assignments]
    for path in (path for each in related for path in paths_in(each.formula)):
        if not path.refs and (is_deleted or path.attribute in overwritten):
            yield value_of(inputs.root, path)


def _decides_between_rivals(study: Study, change: Change, test: Condition) -> bool:
    """Whether a record can stop passing this test of a `where`, and the change would then undo that."""
    if test.path.refs:
        return False
    is_one_way = has_one_new_value(study, test.path)
    if change.kind == "delete":
        # No rival takes a record out of `status: done`, if that is all that a status is ever set to.
        wanted = [test.value.value] if test.operator == "=" and isinstance(test.value, Constant) else None
        return not (is_one_way and wanted == [each.value for each in assignments_to(study, test.path)[:1]])
    if all(each.attribute != test.path.attribute for each in change.assignments):
        return False  # It has merely come before the rival.
    # Rivals that all mark a record as read, and do no more, come to the same in any order.
    return not (is_one_way and all(each.kind == "constant" for each in change.assignments))
