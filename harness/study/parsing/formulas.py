"""Resolves arithmetic, such as `price * quantity`."""

import re

from harness.study.entities import Entity, Path
from harness.study.fields import INTEGERS, NUMBERS, Aggregate, Field, Formula, Type
from harness.study.formulas import Arithmetic, Expression, paths_in
from harness.study.parsing import amounts, limits
from harness.study.parsing.document import Word
from harness.study.parsing.faults import Fault
from harness.study.parsing.scope import Scope, single
from harness.study.shapes import Constant, Own

_TOKEN = re.compile(r"[-+*/()]|[^-+*/()\s]+(?: +[^-+*/()\s]+)*")
_LEVELS = (("+", "-"), ("*", "/"))


def expression(scope: Scope, entity: Entity, word: Word, record: Entity | None = None) -> Expression:
    """In a write, `$name` is a value of its `record`. A path alone may be of any type."""
    tokens = [str(word)] if word in entity.fields else _TOKEN.findall(word)
    if len(tokens) > limits.FORMULA:
        raise Fault(word, f"a formula has {limits.FORMULA} names, numbers and signs at most. Shorten it.")
    parser = _FormulaParser(scope, entity, word, record, tokens)
    found = parser.terms()
    if parser.tokens:
        raise parser.unreadable()
    if _length(found) > limits.FORMULA:
        raise Fault(
            word, f"with the formulas that it names, this has over {limits.FORMULA} terms. Shorten it."
        )
    for path in paths_in(found):
        if isinstance(path.field.source, Aggregate):
            raise Fault(word, f"`{path}` is worked out from other records. Name plain fields instead.")
        if isinstance(found, Arithmetic) and (path.field.type.name not in NUMBERS or path.optional):
            raise Fault(word, f"there is no arithmetic on `{path}`. Name numbers that are not optional.")
    return found


def _length(found: Expression) -> int:
    return 1 + _length(found.left) + _length(found.right) if isinstance(found, Arithmetic) else 1


def _written_out(path: Path, own: bool) -> Expression:
    """The path or, if it leads to a formula, that formula as seen from the path's start."""

    def moved(part: Expression) -> Expression:
        if isinstance(part, Arithmetic):
            return Arithmetic(part.operator, moved(part.left), moved(part.right))
        if isinstance(part, Path):
            return _written_out(Path.of(path.entity, path.refs + part.refs, part.attribute), own)
        return part

    if isinstance(source := path.field.source, Formula):
        return moved(source.expression)
    return Own(path) if own else path


def type_of(found: Expression) -> Type:
    if isinstance(found, Constant):
        return Type("bigint" if isinstance(found.value, int) else "decimal")
    if not isinstance(found, Arithmetic):
        return (found.path if isinstance(found, Own) else found).field.type
    names = {type_of(found.left).name, type_of(found.right).name}
    if found.operator == "/" or "double" in names:
        return Type("double")
    return Type("bigint" if names <= set(INTEGERS) else "decimal")


def as_path(entity: Entity, found: Expression, name: str, type: Type | None = None) -> Path:
    """A path that has the expression's value, by way of a field that the study does not name if need be."""
    if isinstance(found, Path) and not type:
        return found
    name = name.replace(".", "_")  # A dot would make it a parent's attribute.
    for other in entity.computed.values():
        if other.source == Formula(found) and other.type == (type or type_of(found)):
            return Path(entity, (), other.name)
    while name in entity.computed or name in entity.fields:
        name += "_"
    entity.computed[name] = Field(name, type or type_of(found), Formula(found))
    return Path(entity, (), name)


class _FormulaParser:
    def __init__(
        self, scope: Scope, entity: Entity, word: Word, record: Entity | None, tokens: list[str]
    ) -> None:
        self.scope, self.entity, self.word, self.record, self.tokens = scope, entity, word, record, tokens

    def unreadable(self) -> Fault:
        fix = "Write paths and numbers with + - * / and brackets, like `price * quantity`."
        return Fault(self.word, f"`{self.word}` is not a formula. {fix}")

    def terms(self, level: int = 0) -> Expression:
        if level == len(_LEVELS):
            return self.atom()
        found = self.terms(level + 1)
        while self.tokens and self.tokens[0] in _LEVELS[level]:
            found = Arithmetic(self.tokens.pop(0), found, self.terms(level + 1))
        return found

    def atom(self) -> Expression:
        token = self.word.part(self.tokens.pop(0) if self.tokens else ")")
        if token == "-":
            return Arithmetic("-", Constant(0), self.atom())
        if token == "(":
            found = self.terms()
            if not self.tokens or self.tokens.pop(0) != ")":
                raise self.unreadable()
            return found
        if token in ("+", "*", "/", ")"):
            raise self.unreadable()
        if amounts.NUMBER.fullmatch(token):
            return Constant(amounts.number(token) if "." in token else amounts.integer(token))
        if not token.startswith("$"):
            return _written_out(single(self.scope.paths(self.entity, token), token), own=False)
        if self.record is None:
            raise Fault(token, f"only a write has a record to take `{token}` from. Leave out the `$`.")
        return _written_out(single(self.scope.paths(self.record, token.part(token[1:])), token), own=True)
