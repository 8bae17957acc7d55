"""A compiled query: what it selects, what an index can do for its filter, and its plan for the SDK."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import Any

import orjson

from harness.backends.cosmos.request_units import JsonPath
from harness.local.cosmos.expressions import (
    AGGREGATES,
    Bindings,
    Expression,
    column_names,
    compile_expression,
    split_path,
)
from harness.local.cosmos.grammar import SyntaxNode, parse_query
from harness.local.cosmos.protocol import Json, Refused, expect, not_implemented
from harness.local.cosmos.values import ELEMENT, SortValue

Roots = dict[str, JsonPath]  # where in the item each alias stands


@dataclass(frozen=True)
class SqlCondition:
    """One of the parts of a filter that AND joins."""

    test: Expression
    paths: list[JsonPath]  # all that it reads
    equalities: list[tuple[JsonPath, list[Expression]]]  # a match holds one of these values at each path
    scans: bool  # no index can seek what it looks for


class SqlQuery:
    def __init__(self, text: str) -> None:
        self._text = text
        tree = parse_query(text)
        self._top, self._selection, self._source, self._where, grouping, self._order, self._window = (
            tree.children
        )
        self.alias = str(self._source.children[1] or self._source.children[0])
        roots: Roots = {self.alias: ()}
        aliases = frozenset(roots)
        self.select = None if self._selection.data == "star" else compile_expression(self._selection, aliases)
        self.conditions = [
            SqlCondition(
                compile_expression(n, aliases), list(_paths(n, roots)), list(_equalities(n, roots)), _scans(n)
            )
            for n in _conjuncts(self._where)
        ]
        self.predicates = _predicates(self._where)
        self.order: SortValue = tuple(map(self._sort, self._order.children if self._order else ()))
        self.aggregates = _aggregates(self._selection)
        groups = grouping.children if grouping else []
        self.groups = [compile_expression(node, aliases) for node in groups]
        self.loads_items = not self.aggregates or bool(groups or self._selection.find("path"))
        self.reads_system_fields = any(
            step.strip("'\"").startswith("_") for path in tree.find("path") for step in path.children
        )
        self._parameters = {str(node.children[0]) for node in tree.find("parameter")}
        if self._top and self._window:
            raise Refused(400, "TOP cannot be used together with OFFSET and LIMIT.")
        if len(_aggregates(tree)) > len(self.aggregates) or (
            (self.aggregates or groups)
            and (self.order or not (self.aggregates and _only_aggregates(self._selection, groups)))
        ):
            raise not_implemented("aggregates beside properties, filters or ORDER BY that are not aggregated")

    @property
    def needs_plan(self) -> bool:
        """Whether the client has to merge the partitions' answers, which the gateway will not do."""
        return bool(self.order or self.aggregates or self._top or self._window)

    @property
    def presorted(self) -> int:
        """The filters that a composite index serves: on the first paths of the order, with one value each."""
        fixed = {path for each in self.conditions for path, values in each.equalities if len(values) == 1}
        return len(list(takewhile(lambda sort: sort[0] in fixed, self.order[:-1])))

    def bind(self, parameters: Any) -> Bindings:
        scope = {}
        for parameter in expect(parameters or [], list, "A query's parameters"):
            name = expect(expect(parameter, dict, "A parameter").get("name"), str, "A parameter's name")
            scope[name] = parameter.get("value")
        if missing := self._parameters - scope.keys():
            raise Refused(400, f"The query has no value for {', '.join(sorted(missing))}.")
        return scope

    def matches(self, fields: Json, scope: Bindings, conditions: list[SqlCondition] | None = None) -> bool:
        """Whether an item passes the filter, or just those conditions of it."""
        scope[self.alias] = fields
        return all(c.test(scope) is True for c in (self.conditions if conditions is None else conditions))

    def window(self, scope: Bindings) -> tuple[int, int | None]:
        """How many rows to skip, and how many to return."""
        clause = self._top or self._window
        counts = [
            compile_expression(node, frozenset())(scope) for node in (clause.children if clause else ())
        ]
        if any(type(count) is not int or not 0 <= count < 2**31 for count in counts):
            raise Refused(400, "TOP, OFFSET and LIMIT take whole numbers that are not negative.")
        return counts[0] if self._window else 0, counts[-1] if counts else None

    def plan(self, scope: Bindings) -> Json:
        """What the SDK needs to run the query on each physical partition and merge the answers."""
        offset, limit = self.window(scope)
        sorts = self._order.children if self._order else []
        info = {
            "distinctType": "None",
            "top": limit if self._top else None,
            "offset": offset if self._window else None,
            "limit": limit if self._window else None,
            "orderBy": ["Descending" if descending else "Ascending" for _, descending in self.order],
            "orderByExpressions": [self._spelling(sort.children[0]) for sort in sorts],
            "groupByExpressions": [],
            "aggregates": self.aggregates,
            "hasSelectValue": self._selection.data == "value",
            "hasNonStreamingOrderBy": False,
        }
        info["rewrittenQuery"] = self._rewritten(info) if self.needs_plan else ""
        return {"partitionedQueryExecutionInfoVersion": 2, "queryInfo": info}

    def _rewritten(self, info: Json) -> str:
        selection, where = self._spelling(self._selection), self._spelling(self._where)
        if self.aggregates:
            if self.groups or self._selection.data != "value" or self._selection.children[0].data != "call":
                raise Refused(
                    400, "A cross-partition query only supports 'VALUE <AggregateFunc>' for aggregates."
                )
            selection = f'VALUE [{{"item": {self._payload()}}}]'
        elif self.order:
            items = ", ".join(f'{{"item": {path}}}' for path in info["orderByExpressions"])
            selection = f"{self.alias}._rid, [{items}] AS orderByItems, {self._payload()} AS payload"
            filters = [self._spelling(self._where.children[0])] if self._where else []
            filters.append("{documentdb-formattableorderbyquery-filter}")
            if self._selection.data == "value":  # An undefined value is no row, not a row without a payload.
                filters.append(f"IS_DEFINED({self._payload()})")
            where = "WHERE " + " AND ".join(f"({part})" for part in filters)
        top = f"TOP {info['top']}" if self._top else ""
        window = f"OFFSET 0 LIMIT {info['offset'] + info['limit']}" if self._window else ""
        source, order = self._spelling(self._source), self._spelling(self._order)
        return " ".join(filter(None, ["SELECT", top, selection, "FROM", source, where, order, window]))

    def _payload(self) -> str:
        """The selection as one expression."""
        parts = self._selection.children
        if self._selection.data != "columns":
            return self._spelling(parts[0]) if parts else self.alias
        members = (
            f"{orjson.dumps(name).decode()}: {self._spelling(column.children[0])}"
            for name, column in zip(column_names(self._selection), parts, strict=True)
        )
        return "{" + ", ".join(members) + "}"

    def _spelling(self, node: SyntaxNode | None) -> str:
        return self._text[node.meta.start_pos : node.meta.end_pos] if node else ""

    def _sort(self, sort: SyntaxNode) -> tuple[JsonPath, bool]:
        node, direction = sort.children
        alias, path = split_path(node)
        if alias != self.alias or not path:
            raise Refused(400, f"ORDER BY takes properties of {self.alias}.")
        return path, direction is not None and direction.type == "DESC"


@lru_cache(maxsize=2048)
def compile_query(text: str) -> SqlQuery:
    try:
        return SqlQuery(text)
    except RecursionError:
        raise Refused(400, "The query is nested too deeply.") from None


def _conjuncts(node: SyntaxNode | None) -> Iterator[SyntaxNode]:
    match node:
        case SyntaxNode("where" | "group" | "and", children):
            for child in children:
                yield from _conjuncts(child)
        case SyntaxNode("constant", [token]) if token.type == "TRUE":
            pass
        case SyntaxNode():
            yield node


def _predicates(node: SyntaxNode | None) -> int:
    match node:
        case SyntaxNode("where" | "group" | "and" | "or" | "not", children):
            return sum(map(_predicates, children))
        case SyntaxNode("in" | "not_in", [_, *choices]):
            return len(choices)
        case SyntaxNode("exists", [*_, where]):
            return max(1, _predicates(where))
        case None | SyntaxNode("constant", _):
            return 0
    return 1


def _aggregates(node: SyntaxNode) -> list[str]:
    names = (call.children[0].upper() for call in node.find("call"))
    return [AGGREGATES[name] for name in names if name in AGGREGATES]


def _scans(node: SyntaxNode) -> bool:
    return any(call.children[0].upper() == "CONTAINS" for call in node.find("call"))


def _only_aggregates(node: SyntaxNode, groups: list[SyntaxNode]) -> bool:
    """Whether the item is read only in what it is grouped by, and in aggregates that hold no others."""
    if node in groups:
        return True
    if node.data == "call" and node.children[0].upper() in AGGREGATES:
        return len(_aggregates(node)) == 1
    return node.data != "path" and all(
        _only_aggregates(c, groups) for c in node.children if isinstance(c, SyntaxNode)
    )


def _in_item(node: SyntaxNode, roots: Roots) -> JsonPath:
    alias, path = split_path(node)
    return (*roots[alias], *(ELEMENT if isinstance(step, int) else step for step in path))


def _paths(node: Any, roots: Roots) -> Iterator[JsonPath]:
    match node:
        case SyntaxNode("path", _):
            yield _in_item(node, roots)
        case SyntaxNode("call", [name, SyntaxNode("path", _) as array, value]) if (
            name.upper() == "ARRAY_CONTAINS"
        ):
            yield (*_in_item(array, roots), ELEMENT)
            yield from _paths(value, roots)
        case SyntaxNode("exists", [_, alias, array, where]):
            element = (*_in_item(array, roots), ELEMENT)
            yield from list(_paths(where, {**roots, alias: element})) or [element]
        case SyntaxNode(_, children):
            for child in children:
                yield from _paths(child, roots)


def _equalities(node: SyntaxNode, roots: Roots) -> Iterator[tuple[JsonPath, list[Expression]]]:
    match node:
        case SyntaxNode("exists", [_, alias, array, where]):
            for inner in _conjuncts(where):
                yield from _equalities(inner, {**roots, alias: (*_in_item(array, roots), ELEMENT)})
            return
        case SyntaxNode(
            "compare",
            [SyntaxNode("path", _) as left, "=", right] | [right, "=", SyntaxNode("path", _) as left],
        ):
            path, values = _in_item(left, roots), [right]
        case SyntaxNode("in", [SyntaxNode("path", _) as left, *values]):
            path = _in_item(left, roots)
        case SyntaxNode("call", [name, SyntaxNode("path", _) as array, value]) if (
            name.upper() == "ARRAY_CONTAINS"
        ):
            path, values = (*_in_item(array, roots), ELEMENT), [value]
        case _:
            return
    if path and not any(value.find("path") for value in values):
        yield path, [compile_expression(value, frozenset()) for value in values]
