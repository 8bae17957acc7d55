"""Reads the columns, values and conditions of sqlglot's trees."""

import re
from typing import Any

from sqlglot import exp

from harness.importers.queries.forms import (
    Ago,
    Argument,
    Comparison,
    Mention,
    ParsedQuery,
    QueryFilter,
    QueryFormula,
    QuerySource,
)
from harness.units import DAY_S

# Each comparison, and what it is when its sides are swapped.
_COMPARISONS: dict[type, tuple[Comparison, Comparison]] = {
    exp.EQ: ("=", "="),
    exp.NEQ: ("!=", "!="),
    exp.LT: ("<", ">"),
    exp.LTE: ("<=", ">="),
    exp.GT: (">", "<"),
    exp.GTE: (">=", "<="),
}
_FUNCTIONS: dict[str, Comparison] = {
    "startswith": "prefix",
    "contains": "contains",
    "endswith": "contains",
    "stringequals": "=",
    "arraycontains": "has",
    "isdefined": "not null",
    "isnull": "null",
}
_SECONDS = {
    "sec": 1,
    "min": 60,
    "hou": 3600,
    "day": DAY_S,
    "wee": 7 * DAY_S,
    "mon": 30 * DAY_S,
    "yea": 365 * DAY_S,
}
_SIGNS: dict[type, str] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/"}
_NOW = re.compile(
    r"\b(now|current_?(date|time\w*)|getdate|getutcdate|getcurrent\w+|sysdatetime)\b", re.IGNORECASE
)
_SPAN = re.compile(rf"(\d+)\W*({'|'.join(_SECONDS)})|({'|'.join(_SECONDS)})\w*\W+(\d+)", re.IGNORECASE)


def mention_of(node: Any) -> Mention | None:
    """A cast or a change of case leaves a column what it is, as far as its cost goes."""
    while isinstance(
        node, exp.Paren | exp.Cast | exp.Lower | exp.Upper | exp.Collate | exp.Alias | exp.Bracket
    ):
        node = node.this
    if isinstance(node, exp.Dot) and (outer := mention_of(node.this)):
        return Mention(outer.source, f"{outer.column}.{node.name}")
    if not isinstance(node, exp.Column):
        return None
    *first, last = [part.name for part in node.parts]
    return Mention(first[0], ".".join([*first[1:], last])) if first else Mention("", last)


def mentions_in(node: Any) -> list[Mention]:
    if mention := mention_of(node):
        return [mention]
    inner = node.expressions[1:] if _function(node) == "pair" else node.iter_expressions()
    return [mention for each in inner for mention in mentions_in(each)]


def formula_of(node: Any) -> QueryFormula:
    """Nothing, unless it is arithmetic on columns and numbers."""
    if mention := mention_of(node):
        return (mention,)
    if isinstance(node, exp.Paren):
        return ("(", *inner, ")") if (inner := formula_of(node.this)) else ()
    if type(node) in _SIGNS:
        left, right = formula_of(node.left), formula_of(node.right)
        return (*left, _SIGNS[type(node)], *right) if left and right else ()
    return (node.name,) if isinstance(node, exp.Literal) and node.is_number else ()


def argument_of(node: Any) -> Argument:
    while isinstance(node, exp.Paren | exp.Cast):
        node = node.this
    if isinstance(node, exp.Neg) and node.this.is_number:
        return f"-{node.this.name}"
    if isinstance(node, exp.Boolean):
        return str(node.this).lower()
    if isinstance(node, exp.Literal | exp.National):
        return str(node.name)
    if _NOW.search(text := node.sql()):
        span = _SPAN.search(text)
        return Ago(int(span[1] or span[4]) * _SECONDS[(span[2] or span[3]).lower()] if span else 0)
    return None


def _function(node: Any) -> str:
    name = node.name if isinstance(node, exp.Anonymous) else node.key if isinstance(node, exp.Func) else ""
    return str(name).lower().replace("_", "")


def filters_of(node: Any, query: ParsedQuery) -> list[QueryFilter]:
    """Nothing, if the condition has no such form."""
    node = node.unnest()
    negated = isinstance(node, exp.Not)
    if negated or node.args.get("negate"):
        inner = node.this if negated else type(node)(**(node.args | {"negate": False}))
        return _opposite(filters_of(inner, query))
    if mention := mention_of(node):
        return [QueryFilter(mention, "=", ("true",))]
    if isinstance(node, exp.Or):
        return _any_of([filters_of(each, query) for each in node.flatten()])
    if type(node) in _COMPARISONS:
        return _compared(node)
    operands = list(node.iter_expressions())
    if not operands or any(map(mentions_in, operands[1:])) == bool(mention_of(operands[0])):
        return _within_array(node, operands, query)
    if not (mention := mention_of(operands[0])):
        is_list = _function(node) == "arraycontains" and (member := mention_of(operands[1]))
        return [QueryFilter(member, "in", (None,))] if is_list and member else []
    values = tuple(map(argument_of, operands[1:]))
    if isinstance(node, exp.Between):
        return [QueryFilter(mention, ">=", values[:1]), QueryFilter(mention, "<=", values[1:])]
    if isinstance(node, exp.In):
        return [QueryFilter(mention, "in", values)]
    if isinstance(node, exp.Is):
        return [QueryFilter(mention, "null")] if values == (None,) else [QueryFilter(mention, "=", values)]
    if isinstance(node, exp.Like | exp.ILike):
        first = next(iter(node.expression.find_all(exp.Literal, exp.Placeholder, bfs=False)), None)
        anywhere = isinstance(first, exp.Literal) and first.name.startswith("%")
        return [QueryFilter(mention, "contains" if anywhere else "prefix", (None,))]
    if isinstance(node, exp.ArrayContainsAll | exp.ArrayOverlaps):
        return [QueryFilter(mention, "has", (None,))]
    if _function(node) == "arraycontains" and _function(operands[1]) == "object":
        return _within_array(node, operands, query)
    return (
        [QueryFilter(mention, _FUNCTIONS[_function(node)], values[:1])]
        if _function(node) in _FUNCTIONS
        else []
    )


def _compared(node: Any) -> list[QueryFilter]:
    sides = (node.left, node.right), (node.right, node.left)
    for (one, other), comparison in zip(sides, _COMPARISONS[type(node)], strict=True):
        if isinstance(other, exp.Any) and comparison == "=":
            if array := mention_of(other.this):
                return [QueryFilter(array, "has", (argument_of(one),))]
            listed = other.find(exp.Array)
            values = tuple(map(argument_of, listed.expressions)) if listed else (None,)
            return [QueryFilter(mention, "in", values)] if (mention := mention_of(one)) else []
        first = one.expressions[0] if isinstance(one, exp.Tuple) and comparison not in ("=", "!=") else one
        if (mention := mention_of(first)) and not other.find(exp.Column, exp.Select):
            return [QueryFilter(mention, comparison, (argument_of(other),))]
    return []


def _within_array(node: Any, operands: list[Any], query: ParsedQuery) -> list[QueryFilter]:
    """`ARRAY_CONTAINS(c.lines, {sku: @s}, true)` is a join to the array by another name."""
    is_match = _function(node) == "arraycontains" and _function(operands[1]) == "object"
    if not (is_match and (array := mention_of(operands[0]))):
        return []
    alias = f"{array.source}.{array.column}"
    query.sources[alias] = QuerySource(array.column, array.source, only_filters=True)
    pairs = (pair.expressions for pair in operands[1].expressions)
    return [QueryFilter(Mention(alias, key.name), "=", (argument_of(value),)) for key, value in pairs]


def _opposite(filters: list[QueryFilter]) -> list[QueryFilter]:
    opposites: dict[str, Comparison] = {"null": "not null", "not null": "null", "=": "!=", "!=": "="}
    if len(filters) != 1 or filters[0].comparison not in opposites:
        return []
    if filters[0].values == ("true",):
        return [filters[0]._replace(values=("false",))]
    return [filters[0]._replace(comparison=opposites[filters[0].comparison])]


def _any_of(branches: list[list[QueryFilter]]) -> list[QueryFilter]:
    """`a = 1 OR a = 2` is `a IN (1, 2)`."""
    found = [each[0] for each in branches if len(each) == 1 and each[0].comparison in ("=", "in")]
    if len(found) < len(branches) or len({each.on for each in found}) > 1:
        return []
    return [QueryFilter(found[0].on, "in", tuple(value for each in found for value in each.values))]
