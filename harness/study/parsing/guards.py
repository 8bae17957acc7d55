"""Resolves the `if` of a write."""

from harness.study.entities import Entity
from harness.study.parsing import forms
from harness.study.parsing.document import Pairs, YamlNode
from harness.study.parsing.faults import Fault, listed
from harness.study.parsing.scope import Scope
from harness.study.parsing.selections import conditions
from harness.study.patterns import Guard
from harness.study.shapes import Constant


def resolve_guards(scope: Scope, entity: Entity, kind: str, node: YamlNode | None) -> list[Guard]:
    """One, or none if the write has no condition."""
    if node is None:
        return []
    if kind == "create":
        return [_absent(scope, entity, node)]
    if node == "unchanged":
        return [Guard()]
    if not (isinstance(node, Pairs) and node):
        fix = "Write `if: unchanged`, or tests like `if: {status: pending}`."
        raise Fault(node, f"the record of {'an update' if kind == 'update' else 'a delete'} is there. {fix}")
    tests = conditions(scope, entity, node, entity)
    for test in tests:
        path = test.path
        is_plain = str(path) in entity.fields and not path.optional
        if not is_plain or test.operator in ("prefix", "contains") or not isinstance(test.value, Constant):
            raise Fault(
                node,
                f"`if` cannot test `{path}` in that way. It compares the record's own fields with constants, "
                "and they must not be optional.",
            )
    return [Guard(tests)]


def _absent(scope: Scope, entity: Entity, node: YamlNode) -> Guard:
    if node == "absent":
        return Guard(absent=entity.identity, repeated=_repeated(entity))
    if not (isinstance(node, Pairs) and list(node) == ["absent"]):
        raise Fault(
            node, "a new record has nothing to test yet. Write `if: absent`, or `if: {absent: email}`."
        )
    [words] = map(forms.words, node.values())
    named = {str(path) for word in words for path in scope.paths(entity, word)}
    unique = next((each for each in entity.unique if set(each) == named), None)
    if not unique:
        raise Fault(
            node, f"several records of {entity} may share {listed(sorted(named))}. Make that `unique`."
        )
    return Guard(absent=unique)


def _repeated(entity: Entity) -> tuple[str, ...]:
    """No two callers make up the same UUID. So one that is taken comes from the same create, sent again."""
    own = [entity.fields[name] for name in entity.identity if name in entity.fields]
    if not any(field.type.name in ("uuid", "timeuuid") for field in own):
        return ()
    derived = [name for name, field in entity.fields.items() if field.is_derived]
    return tuple(name for name in entity.attributes if name not in (*entity.identity, *derived))
