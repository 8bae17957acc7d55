"""Turns an expression of the query language into a function. Its logic has three values, as the service's."""

import operator
import re
from collections.abc import Callable, Iterable
from typing import Any

import orjson

from harness.backends.cosmos.request_units import JsonPath
from harness.local.cosmos.grammar import SyntaxNode
from harness.local.cosmos.protocol import Json, Refused, not_implemented, parse
from harness.local.cosmos.values import UNDEFINED, at, equal, rank, same_type

# The values of aliases and @parameters. For an aggregate, ROWS holds a function that yields each row's scope.
Bindings = dict[str, Any]
Expression = Callable[[Bindings], Any]
ROWS = "#rows"
AGGREGATES = {"COUNT": "Count", "SUM": "Sum", "MIN": "Min", "MAX": "Max"}  # with their names in a query plan


def compile_expression(node: SyntaxNode, aliases: frozenset[str]) -> Expression:
    def each(nodes: Iterable[SyntaxNode]) -> list[Expression]:
        return [compile_expression(child, aliases) for child in nodes]

    match node:
        case SyntaxNode("group" | "value" | "where", [inner]):
            return compile_expression(inner, aliases)
        case SyntaxNode("number" | "string" | "constant", [token]):
            value = _literal(token)
            return lambda scope: value
        case SyntaxNode("parameter", [name]):
            return operator.itemgetter(str(name))
        case SyntaxNode("path", _):
            alias, path = split_path(node)
            if alias not in aliases:
                raise Refused(400, f"The identifier {alias!r} could not be resolved.")
            return lambda scope: at(scope[alias], path)
        case SyntaxNode("compare", [left, symbol, right]):
            return _call(_COMPARISONS[symbol], each([left, right]))
        case SyntaxNode("arithmetic", [left, symbol, right]):
            return _call(_typed(_ARITHMETIC[symbol], (int, float), (int, float)), each([left, right]))
        case SyntaxNode("in", operands):
            return _call(_is_in, each(operands))
        case SyntaxNode("not_in", operands):
            return _call(lambda *values: _not(_is_in(*values)), each(operands))
        case SyntaxNode("not", operands):
            return _call(_not, each(operands))
        case SyntaxNode("and" | "or" as word, operands):
            parts = each(operands)
            return lambda scope: _junction(word == "or", (part(scope) for part in parts))
        case SyntaxNode("array", elements):
            return _call(lambda *values: [v for v in values if v is not UNDEFINED], each(elements))
        case SyntaxNode("object", members):
            return _object([_name(m.children[0]) for m in members], each(m.children[1] for m in members))
        case SyntaxNode("columns", columns):
            return _object(column_names(node), each(column.children[0] for column in columns))
        case SyntaxNode("exists", [selection, name, array, where]):
            return _exists(selection, str(name), compile_expression(array, aliases), where, aliases)
        case SyntaxNode("call", [name, argument]) if name.upper() in AGGREGATES:
            total, term = _TOTALS[name.upper()], compile_expression(argument, aliases)
            return lambda scope: total(v for row in scope[ROWS]() if (v := term(row)) is not UNDEFINED)
        case SyntaxNode("call", [name, *arguments]):
            if function := _FUNCTIONS.get((name.upper(), len(arguments))):
                return _call(function, each(arguments))
            raise not_implemented(f"the function {name} with {len(arguments)} argument(s)")
    raise not_implemented(f"{node.data} in this place of a query")


def split_path(node: SyntaxNode) -> tuple[str, JsonPath]:
    alias, *steps = node.children
    return str(alias), tuple(int(step) if step.type == "INTEGER" else _name(step) for step in steps)


def column_names(columns: SyntaxNode) -> list[str]:
    names, unnamed = [], 0
    for column in columns.children:
        expression, name = column.children
        if name is None and expression.data == "path" and expression.children[-1].type != "INTEGER":
            name = expression.children[-1]
        unnamed += name is None
        names.append(f"${unnamed}" if name is None else _name(name))
    if len(set(names)) < len(names):
        raise Refused(400, "Two selected properties have the same name. Rename one with AS.")
    return names


def _name(token: Any) -> str:
    return str(_literal(token) if token.type == "STRING" else token)


def _literal(token: Any) -> Any:
    if token.type == "STRING":
        # Respelled as JSON, which has neither single quotes nor an escape for them.
        respell = {"\\'": "'", '"': '\\"'}
        inner = re.sub(r'\\.|"', lambda found: respell.get(found[0], found[0]), token[1:-1])
        return parse(f'"{inner}"', str, f"The string {token}")
    try:
        return orjson.loads(token.lower())
    except orjson.JSONDecodeError:
        raise Refused(400, f"{token} is not a valid number.") from None


def _call(function: Callable[..., Any], arguments: list[Expression]) -> Expression:
    if len(arguments) == 2:  # Nearly every filter; twice as quick without the list.
        left, right = arguments
        return lambda scope: function(left(scope), right(scope))
    return lambda scope: function(*[argument(scope) for argument in arguments])


def _object(names: list[str], values: list[Expression]) -> Callable[[Bindings], Json]:
    members = list(zip(names, values, strict=True))
    return lambda scope: {name: v for name, value in members if (v := value(scope)) is not UNDEFINED}


def _exists(
    selection: SyntaxNode, alias: str, array: Expression, where: SyntaxNode | None, aliases: frozenset[str]
) -> Expression:
    aliases |= {alias}
    select = None if selection.data == "star" else compile_expression(selection, aliases)
    condition = compile_expression(where, aliases) if where else None

    def exists(scope: Bindings) -> bool:
        elements, inner = array(scope), dict(scope)
        for element in elements if isinstance(elements, list) else ():
            inner[alias] = element
            if (not condition or condition(inner) is True) and (not select or select(inner) is not UNDEFINED):
                return True
        return False

    return exists


def _junction(decisive: bool, values: Iterable[Any]) -> Any:
    result = not decisive
    for value in values:
        if value is decisive:
            return decisive
        if not isinstance(value, bool):
            result = UNDEFINED
    return result


def _not(value: Any) -> Any:
    return not value if isinstance(value, bool) else UNDEFINED


def _equals(a: Any, b: Any) -> Any:
    if type(a) is str and type(b) is str:
        return a == b
    return equal(a, b) if same_type(a, b) else UNDEFINED


def _ordering(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], Any]:
    def ordered(a: Any, b: Any) -> Any:
        if not same_type(a, b) or isinstance(a, dict | list):
            return UNDEFINED
        return compare(0, 0) if a is None else compare(a, b)

    return ordered


def _is_in(value: Any, *choices: Any) -> Any:
    return _junction(True, (_equals(value, choice) for choice in choices))


def _array_contains(array: Any, value: Any) -> Any:
    return any(equal(element, value) for element in array) if isinstance(array, list) else UNDEFINED


def _count(values: Iterable[Any]) -> int:
    return sum(1 for _ in values)


def _sum(values: Iterable[Any]) -> Any:
    total = 0
    for value in values:
        if type(value) not in (int, float):
            return UNDEFINED
        total += value
    return total if abs(total) < 2**63 else float(total)


def _typed(function: Callable[[Any, Any], Any], *types: tuple[type, ...]) -> Callable[[Any, Any], Any]:
    """Undefined for arguments of any other type."""
    return lambda a, b: function(a, b) if type(a) in types[0] and type(b) in types[1] else UNDEFINED


_TOTALS: dict[str, Callable[[Iterable[Any]], Any]] = {
    "COUNT": _count,
    "SUM": _sum,
    "MIN": lambda values: min(values, key=rank, default=UNDEFINED),
    "MAX": lambda values: max(values, key=rank, default=UNDEFINED),
}
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": _equals,
    "!=": lambda a, b: _not(_equals(a, b)),
    "<>": lambda a, b: _not(_equals(a, b)),
    "<": _ordering(operator.lt),
    "<=": _ordering(operator.le),
    ">": _ordering(operator.gt),
    ">=": _ordering(operator.ge),
}
_FUNCTIONS: dict[tuple[str, int], Callable[..., Any]] = {
    ("ARRAY_CONTAINS", 2): _array_contains,
    ("STARTSWITH", 2): _typed(str.startswith, (str,), (str,)),
    ("CONTAINS", 2): _typed(operator.contains, (str,), (str,)),
    ("LEFT", 2): _typed(lambda text, count: text[:count], (str,), (int,)),
    ("IS_DEFINED", 1): lambda value: value is not UNDEFINED,
    ("IS_NULL", 1): lambda value: value is None,
}
