"""Resolves `where`, `order` and `limit`."""

from harness.study.entities import Entity, Path
from harness.study.fields import INTEGERS
from harness.study.parsing import amounts, values
from harness.study.parsing.document import Pairs, Word
from harness.study.parsing.faults import Fault
from harness.study.parsing.scope import Scope, single
from harness.study.parsing.specs import NestSpec
from harness.study.shapes import Condition, Constant, Own, Selection, Sort


def resolve_selection(scope: Scope, entity: Entity, spec: NestSpec) -> Selection:
    if spec.limit and not spec.order:
        raise Fault(spec.at("limit"), "`limit` does not say which records come first. Add an `order`.")
    where = scope.attempt(conditions, scope, entity, spec.where)
    order: dict[Path, Sort] = {}

    def add(word: Word) -> None:
        for sort in sorts(scope, entity, word):
            if sort.path.field.type.name == "uuid":
                raise Fault(
                    word, f"databases sort a uuid such as `{sort.path}` differently. Use another field."
                )
            order.setdefault(sort.path, sort)

    scope.each(spec.order or (), add)
    return Selection(scope.settled(where), tuple(order.values()), spec.limit)


def sorts(scope: Scope, entity: Entity, word: Word) -> list[Sort]:
    paths = scope.keys(entity, word.part(word.removeprefix("-")), "order", aggregates=True)
    return [Sort(path, word.startswith("-")) for path in paths]


def conditions(
    scope: Scope, entity: Entity, where: Pairs | None, record: Entity | None = None
) -> tuple[Condition, ...]:
    """In a write, `$name` is a value of its `record`."""
    found = scope.each(
        (where or {}).items(), lambda pair: _conditions(scope, entity, pair[0], amounts.word(pair[1]), record)
    )
    return tuple(condition for some in found for condition in some)


def _conditions(
    scope: Scope, entity: Entity, word: Word, value: Word, record: Entity | None
) -> list[Condition]:
    paths = scope.keys(entity, word, "where")
    literal = value.quoted and paths[0].field.type.name == "text" and not (record and value.startswith("$"))
    if ".." not in value or literal:
        operands = _operands(scope, paths, word, value, record)
        return [Condition(path, "=", operand) for path, operand in zip(paths, operands, strict=True)]
    path = single(paths, word)
    if path.field.type.name in ("uuid", "boolean"):
        raise Fault(word, f"`{word}` is a {path.field.type.name}, which has no ranges. Give one value.")
    low, high = (_operands(scope, paths, word, end, record)[0] for end in amounts.ends(value))
    if isinstance(low, Constant) and isinstance(high, Constant) and low.value >= high.value:
        raise Fault(value, f"nothing is in `{value}`, since a range leaves out its end. Raise the end.")
    return [Condition(path, ">=", low), Condition(path, "<", high)]


def _operands(
    scope: Scope, paths: list[Path], word: Word, value: Word, record: Entity | None
) -> list[Constant | Own]:
    if not value.startswith("$") or (record is None and value.quoted):
        return [Constant(values.plain(value, single(paths, word).field.type))]
    if record is None:
        raise Fault(
            value, f"a read has no record to take `{value}` from. Use `by`, or quote it if it is text."
        )
    theirs = scope.keys(record, value.part(value[1:]), "where")
    if [_family(path) for path in theirs] != [_family(path) for path in paths]:
        raise Fault(value, f"`{word}` and `{value}` are of different types. Compare like with like.")
    return [Own(path) for path in theirs]


def _family(path: Path) -> str:
    return "int" if path.field.type.name in INTEGERS else path.field.type.name
