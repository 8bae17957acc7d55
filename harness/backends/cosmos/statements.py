"""Queries as SQL, and edits as patch operations."""

import json
import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from harness.backends.cosmos.items import KIND, ItemMapping, bare, member, nested
from harness.execute.requests import Alteration
from harness.plan.steps import Edit, Fetch, Predicate, Query
from harness.study.layouts import Collection

_KEYWORDS = frozenset(
    """
    all and array as asc between by case cast convert cross desc distinct else end escape exists false for
    from group having in inner insert into is join left like limit not null offset on or order outer over
    rank right select set then top true udf undefined update value when where with
    """.split()
)


def _property(owner: str, name: str) -> str:
    if re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) and name.lower() not in _KEYWORDS:
        return f"{owner}.{name}"
    return f"{owner}[{json.dumps(name)}]"


def is_point(query: Query) -> bool:
    return len(query.fetches) == 1 and query.lead.access == "point"


def _key_names(collection: Collection) -> list[str]:
    return [f"@key{n}" for n in range(len(collection.partition))] if collection.hierarchical else ["@key"]


def key_parameters(collection: Collection, key: Any) -> dict[str, Any]:
    """`key` is a partition key as the service takes it, or a prefix of one."""
    return dict(zip(_key_names(collection), key if collection.hierarchical else [key], strict=False))


def select(
    query: Query, items: Mapping[Collection, ItemMapping], table_size: int
) -> tuple[str, dict[str, Any]]:
    """The text, and its fixed parameters. The terms take `@p0`, `@p1` and so on; see `key_parameters`."""
    lead = query.lead
    own = items[lead.collection]
    # The request's header already names the partition, but some emulators heed only the text.
    known = zip(own.key_properties[: len(lead.partition)], _key_names(lead.collection), strict=False)
    where = [f"{_property('c', name)} = {parameter}" for name, parameter in known]
    kinds = {f"@type{n}": fetch.collection.name for n, fetch in enumerate(query.fetches)}
    if len(kinds) == table_size:
        kinds = {}
    else:
        where.append(f"c.{KIND} = @type0" if len(kinds) == 1 else f"c.{KIND} IN ({', '.join(kinds)})")
    where += _filters("c", own.properties, list(enumerate(lead.predicates)), 0)
    order = [f"{_property('c', own.properties[c])} {'DESC' if down else 'ASC'}" for c, down in order_by(lead)]
    clauses = [
        "SELECT",
        f"TOP {lead.limit}" if lead.limit else "",
        _selection(query, own),
        "FROM c",
        f"WHERE {' AND '.join(where)}" if where else "",
        f"ORDER BY {', '.join(order)}" if order else "",
    ]
    return " ".join(filter(None, clauses)), kinds


def order_by(fetch: Fetch) -> tuple[tuple[str, bool], ...]:
    """A composite index serves a filter only if the ORDER BY begins with the filtered columns too.

    Each of those has one value in the answer, so the order stays the same.
    """
    fixed = {each.column for each in fetch.predicates if each.operator == "=" and not each.nests}
    if len(fetch.partition) == 1 or fetch.collection.hierarchical:
        fixed |= {address.part.name for address in fetch.partition}
    for index in sorted(fetch.collection.composites, key=len, reverse=True) if fetch.order else ():
        for order in (index, tuple((name, not down) for name, down in index)):  # It can be read backwards.
            first, last = order[: -len(fetch.order)], order[-len(fetch.order) :]
            if last == tuple(fetch.order) and fixed.issuperset(name for name, _ in first):
                return order
    return tuple(fetch.order)


def _selection(query: Query, items: ItemMapping) -> str:
    total, columns = query.lead.total, query.lead.columns
    if total:
        return (
            f"VALUE SUM({_property('c', items.properties[total.column])})"
            if total.column
            else "VALUE COUNT(1)"
        )
    if columns is None or len(query.fetches) > 1:
        return "*"
    return (
        ", ".join(_property("c", name) for column, name in items.properties.items() if column in columns)
        or "c.id"
    )


def _filters(
    owner: str, names: Mapping[str, str], predicates: Sequence[tuple[int, Predicate]], depth: int
) -> list[str]:
    """Terms within one list must hold for the same member, so they share a subquery."""
    filters = []
    for nests, group in groupby(
        sorted(predicates, key=lambda t: _nest_names(t[1], depth)), lambda t: t[1].nests[depth : depth + 1]
    ):
        inner = list(group)
        if not nests:
            filters += [f"{_property(owner, names.get(t.column, t.column))} {_test(t, n)}" for n, t in inner]
            continue
        nest, alias = nests[0], f"m{depth}"
        holder = _property(owner, names.get(nest.name, nest.name))
        if not nest.link.many:
            filters += _filters(holder, {}, inner, depth + 1)
        elif bare(nest) and all(predicate.operator == "=" for _, predicate in inner):
            filters += [f"ARRAY_CONTAINS({holder}, @p{n})" for n, _ in inner]
        else:
            tests = [f"{alias} {predicate.operator} @p{n}" for n, predicate in inner]
            tests = tests if bare(nest) else _filters(alias, {}, inner, depth + 1)
            filters.append(f"EXISTS(SELECT VALUE 1 FROM {alias} IN {holder} WHERE {' AND '.join(tests)})")
    return filters


def _test(predicate: Predicate, number: int) -> str:
    return f"IN (@p{number})" if predicate.operator == "in" else f"{predicate.operator} @p{number}"


def bound(sql: str, values: Sequence[Any]) -> tuple[str, dict[str, Any]]:
    """The text with a parameter for each value in the list of an IN, and all the predicates' parameters."""
    parameters: dict[str, Any] = {}
    for number, value in enumerate(values):
        if isinstance(value, tuple):
            listed = {f"@p{number}_{place}": each for place, each in enumerate(value)}
            sql = sql.replace(f" IN (@p{number})", f" IN ({', '.join(listed)})")
            parameters |= listed
        else:
            parameters[f"@p{number}"] = value
    return sql, parameters


def _nest_names(predicate: Predicate, depth: int) -> list[str]:
    return [nest.name for nest in predicate.nests[depth:]]


def patch_target(edit: Edit, items: ItemMapping) -> tuple[str, str]:
    """The patch operation for an edit, and its JSON pointer."""
    names = [nest.name for nest in edit.nests]
    top, *rest = [*names, edit.column] if edit.column else names
    pointer = "".join(
        "/" + name.replace("~", "~0").replace("/", "~1") for name in (items.properties[top], *rest)
    )
    if edit.kind == "insert" and edit.nests[-1].link.many:
        return "add", f"{pointer}/-"
    return "incr" if edit.kind == "add" else "set", pointer


def patch_operation(alteration: Alteration, items: ItemMapping) -> dict[str, Any]:
    edit, value = alteration.edit, alteration.value
    if edit.kind in ("insert", "fill"):
        value = (member if edit.kind == "insert" else nested)(edit.nests[-1], value)
    operation, pointer = patch_target(edit, items)
    return {"op": operation, "path": pointer, "value": value}
