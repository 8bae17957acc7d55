"""Turns the text of one statement into a `ParsedQuery`.

>>> query = parse_query("SELECT * FROM orders WHERE customer_id = $1 ORDER BY at DESC LIMIT 5", "postgres")
>>> query.filters[0].on.column, query.order[0][1], query.limit
('customer_id', True, 5)
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from harness.importers.lexing import SQLGLOT_DIALECTS
from harness.importers.queries.conditions import argument_of, filters_of, formula_of, mention_of, mentions_in
from harness.importers.queries.dialects import as_sql
from harness.importers.queries.forms import (
    Mention,
    ParsedQuery,
    QueryChange,
    QueryFormula,
    QuerySource,
    QueryTotal,
    Unsupported,
)

_TOTALS = {exp.Count: "count", exp.Sum: "sum", exp.Min: "min", exp.Max: "max", exp.Avg: "avg"}
_PAGE = 20  # where a log has a parameter in place of the limit or the offset


def parse_query(text: str, dialect: str) -> ParsedQuery:
    """Raises Unsupported."""
    rewritten = as_sql(text, dialect)
    tree = _tree(rewritten.text, dialect)
    if isinstance(tree, exp.SetOperation) or tree.find(exp.With):
        raise Unsupported("it combines several queries. Give each part as a statement of its own")
    if isinstance(tree, exp.Select):
        query = _read(tree)
    elif isinstance(tree, exp.Insert):
        query = _insert(tree, replaces=bool(re.match(r"\s*REPLACE\b", text, re.IGNORECASE)))
    elif isinstance(tree, exp.Update | exp.Delete):
        query = ParsedQuery("update" if isinstance(tree, exp.Update) else "delete")
        _add_source(query, tree.this)
        _add_clauses(query, tree)
        query.changes = list(_changes(tree.expressions if query.verb == "update" else []))
    else:
        raise Unsupported("it is not a SELECT, an INSERT, an UPDATE or a DELETE")
    query.losses += rewritten.losses
    return query


def _tree(text: str, dialect: str) -> Any:
    """A file of queries is often in another dialect than the schema seemed to be."""
    text = re.sub(r"^\s*REPLACE\b", "INSERT", text, flags=re.IGNORECASE)
    for each in dict.fromkeys([SQLGLOT_DIALECTS.get(dialect), *SQLGLOT_DIALECTS.values()]):
        with suppress(SqlglotError, RecursionError):
            return sqlglot.parse_one(text, dialect=each).unnest()
    raise Unsupported("it cannot be parsed")


def _add_source(query: ParsedQuery, node: Any, *, only_filters: bool = False) -> None:
    if isinstance(node, exp.Unnest) and (array := mention_of(node.expressions[0])):
        if array.source not in query.sources:  # FROM line IN c.lines
            query.sources[array.source] = QuerySource(array.source, only_filters=True)
        query.sources[node.alias] = QuerySource(array.column, array.source, only_filters)
    elif isinstance(node, exp.Table) and node.name and node.alias_or_name not in query.sources:
        query.sources[node.alias_or_name] = QuerySource(node.name, only_filters=only_filters)
    else:
        raise Unsupported("it reads from something other than a table")


def _add_clauses(query: ParsedQuery, tree: Any, *, only_filters: bool = False) -> None:
    """Its FROM, JOIN and WHERE."""
    source = next((each for each in tree.args.values() if isinstance(each, exp.From)), None)
    if source:
        _add_source(query, source.this, only_filters=only_filters)
    conditions = [tree.args["where"].this] if tree.args.get("where") else []
    for join in tree.args.get("joins") or ():
        earlier = list(query.sources)[-1]
        _add_source(query, join.this, only_filters=only_filters)
        conditions += [join.args["on"]] if join.args.get("on") else []
        for name in (each.name for each in join.args.get("using") or ()):
            query.joins.append((Mention(earlier, name), Mention(join.this.alias_or_name, name)))
    for condition in conditions:
        _add_condition(query, condition.unnest())


def _add_condition(query: ParsedQuery, node: Any) -> None:
    inner = node.find(exp.Select) if isinstance(node, exp.Exists | exp.In) else None
    if isinstance(node, exp.And):
        for each in node.flatten():
            _add_condition(query, each)
    elif inner and not (inner.args.get("group") or inner.args.get("limit")):
        known = set(query.sources)
        own = next(iter(inner.find_all(exp.Table)), None)
        for column in inner.find_all(exp.Column):
            if own and not column.table:
                column.set("table", exp.to_identifier(own.alias_or_name))
        _add_clauses(query, inner, only_filters=True)
        if isinstance(node, exp.In):
            outer, selected = mention_of(node.this), mention_of(inner.expressions[0])
            if not (outer and selected):
                raise Unsupported("it compares a subquery with something other than a column")
            query.joins.append((outer._replace(source=outer.source or min(known)), selected))
    elif isinstance(node, exp.EQ) and (left := mention_of(node.left)) and (right := mention_of(node.right)):
        query.joins.append((left, right))
    elif found := filters_of(node, query):
        query.filters += found
    elif names := [each.column for each in mentions_in(node)]:
        query.losses.append(f"a condition on {', '.join(dict.fromkeys(names))}")


def _read(tree: Any) -> ParsedQuery:
    query = ParsedQuery("read")
    _add_clauses(query, tree)
    named = {each.alias: each.this for each in tree.expressions if isinstance(each, exp.Alias)}
    for each in tree.expressions:
        if each.find(exp.Select, exp.Window):
            query.losses.append("a subquery or a window among its columns")
        elif totals := list(each.find_all(*_TOTALS)):
            query.totals += [QueryTotal(_TOTALS[type(t)], _total_of(t, query)) for t in totals]
        else:
            query.returned += [Mention("", "*")] if isinstance(each, exp.Star) else mentions_in(each)

    def meant(node: Any) -> Mention | None:
        """ORDER BY and GROUP BY may give a column's number, or its alias."""
        if node.is_int and 0 < int(node.name) <= len(tree.expressions):
            node = tree.expressions[int(node.name) - 1].unalias()
        return mention_of(
            named.get(node.name, node) if isinstance(node, exp.Column) and not node.table else node
        )

    for each in tree.args["group"].expressions if tree.args.get("group") else ():
        if not (mention := meant(each)):
            raise Unsupported("it groups by something other than a column")
        query.grouped.append(mention)
    for each in tree.args["order"].expressions if tree.args.get("order") else ():
        if not (mention := meant(each.this)):
            query.losses.append("its order by a computed value")
            break
        query.order.append((mention, bool(each.args.get("desc"))))
    query.losses += [name.upper() for name in ("having", "distinct") if tree.args.get(name)]
    query.limit, query.offset = (_row_count(tree.args.get(name), name, query) for name in ("limit", "offset"))
    return query


def _total_of(total: Any, query: ParsedQuery) -> QueryFormula:
    if isinstance(total.this, exp.Distinct):
        query.losses.append("DISTINCT")
    if isinstance(total, exp.Count) or not (columns := mentions_in(total.this)):
        return ()
    if formula := formula_of(total.this):
        return formula
    query.losses.append(f"what it does to {columns[0].column} before the total")
    return (columns[0],)


def _row_count(clause: Any, name: str, query: ParsedQuery) -> int | None:
    value = clause and (clause.args.get("expression") or clause.args.get("count"))
    if not value:
        return None
    if value.unnest().is_int:
        return int(value.unnest().name) or None
    query.guesses.append(f"its {name}, which is a parameter")
    return _PAGE


def _insert(tree: Any, *, replaces: bool) -> ParsedQuery:
    conflict = tree.args.get("conflict")
    overwrites = replaces or str(tree.args.get("alternative")).upper() == "REPLACE"
    changes = list(_changes(conflict.expressions)) if conflict else []
    query = ParsedQuery("upsert" if overwrites or changes else "create", changes=changes)
    query.only_if_absent = query.verb == "create" and bool(
        conflict or tree.args.get("ignore") or tree.args.get("alternative")
    )
    keys = (conflict.args.get("conflict_keys") or []) if conflict else []
    query.conflict_columns = [column.name for key in keys for column in key.find_all(exp.Column)]
    _add_source(query, tree.this.this if isinstance(tree.this, exp.Schema) else tree.this)
    if isinstance(tree.expression, exp.Select) and tree.expression.find(exp.From):
        raise Unsupported("it inserts what a query gives")
    if isinstance(tree.expression, exp.Values) and len(tree.expression.expressions) > 1:
        query.losses.append("all of its rows but the first")
    return query


def _changes(assignments: list[Any]) -> Iterator[QueryChange]:
    for each in assignments:
        target = mention_of(each.this) if isinstance(each, exp.EQ) else None
        if target is None:
            raise Unsupported("it sets something other than a column")
        value = each.expression.unnest()
        own = mention_of(value.left) if isinstance(value, exp.Add | exp.Sub) else None
        if own and own.column.casefold() == target.column.casefold():
            amount = argument_of(value.right)
            amount = amount if isinstance(amount, str) else "1"
            yield QueryChange(target.column, "add", f"-{amount}" if isinstance(value, exp.Sub) else amount)
        else:
            formula = formula_of(value) if isinstance(value, exp.Binary) and mentions_in(value) else ()
            yield QueryChange(target.column, "set", argument_of(value), formula)
