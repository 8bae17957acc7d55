"""Steps as CQL. Every value is bound, and every name is quoted where it must be."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from harness.backends.cassandra.access import grouped_by, runs_backwards
from harness.backends.cassandra.limitations import NO_PARTITION_LIMIT, SIMPLE_SUMS
from harness.backends.cassandra.tables import CqlColumn, TableMapping
from harness.backends.cassandra.values import Convert, quoted
from harness.plan.steps import Edit, Fetch, Gate, Predicate, Query
from harness.study.entities import Path
from harness.study.layouts import Collection
from harness.study.shapes import Constant


class Select(NamedTuple):
    cql: str
    encoders: list[list[Convert]]  # one for each marker of each value: the partition key's, then the terms'
    constants: list[Any]  # bound after those
    columns: list[CqlColumn]
    fixed: Mapping[CqlColumn, Any]  # the columns of the constants, with their values as a row has them


def select(query: Query, members: Mapping[Collection, TableMapping], limitations: frozenset[str]) -> Select:
    lead, member = query.lead, members[query.lead.collection]
    table = member.table
    partition = table.partition if lead.partition else []
    tests = [(f"{column.cql} = ?", [column.codec.encode]) for column in partition]
    # CQL takes one bound at each end of a slice, so the cursor stands in for that of its first column.
    tests += [("", []) if each.column in lead.cursor else _test(each, member) for each in lead.predicates]
    tests += _past_cursor(lead, member)
    constants = {} if len(query.fetches) > 1 or member.static or not partition else member.constants
    where = [text for text, _ in tests if text] + [f"{column.cql} = ?" for column in constants]
    columns = list(
        dict.fromkeys(c for fetch in query.fetches for c in wanted(members[fetch.collection], fetch.columns))
    )
    if lead.total and not partition and table.kind:
        where, constants = [*where, f"{table.kind.cql} = ?"], {table.kind: lead.collection.name}

    selectors = _total(lead, member, limitations) or ", ".join(column.cql for column in columns)
    clauses = [f"SELECT {selectors} FROM {table.cql}"]
    if where:
        clauses.append(f"WHERE {' AND '.join(where)}")
    if lead.total and lead.total.totals and lead.total.totals.groups:
        parts = [*table.partition, *(member.columns[part.name] for part in grouped_by(lead) or ())]
        clauses.append(f"GROUP BY {', '.join(column.cql for column in parts)}")
    if lead.order and runs_backwards(lead):
        first = table.clustering[0]
        clauses.append(f"ORDER BY {first.cql} {'ASC' if first.descending else 'DESC'}")
    if all(members[fetch.collection].static for fetch in query.fetches) and table.lists:
        if partition:
            clauses.append("LIMIT 1")
        elif NO_PARTITION_LIMIT not in limitations:  # Otherwise a record comes once for each row beside it.
            clauses.append("PER PARTITION LIMIT 1")
    elif lead.limit:
        clauses.append(f"LIMIT {lead.limit}")
    if _filters(lead, member, constants):
        clauses.append("ALLOW FILTERING")
    bound = [column.codec.encode(value) for column, value in constants.items()]
    return Select(" ".join(clauses), [encode for _, encode in tests], bound, columns, constants)


def wanted(member: TableMapping, names: frozenset[str] | None) -> list[CqlColumn]:
    """The columns to ask for, with the one that says whose row it is."""
    columns = [column for name, column in member.columns.items() if names is None or name in names]
    telling = member.witness if member.static else member.table.kind or member.only_list
    return list(dict.fromkeys([*columns, *filter(None, [telling])])) or member.table.partition


def _test(predicate: Predicate, member: TableMapping) -> tuple[str, list[Convert]]:
    column = member.columns[predicate.nests[0].name if predicate.nests else predicate.column]
    encode = column.codec.encode
    if predicate.operator in ("in", "any"):
        return f"{column.cql} IN ?", [lambda values: list(map(encode, values))]
    if predicate.operator == "has":
        return f"{column.cql} CONTAINS ?", [lambda value: encode([value])[0]]
    if predicate.operator == "prefix":
        greatest = "\x7f" if column.type == "ascii" else "\U0010ffff"
        return f"{column.cql} >= ? AND {column.cql} < ?", [encode, lambda start: start + greatest]
    if not (keyed := column.keyed):
        return f"{column.cql} {predicate.operator} ?", [encode]
    text = f"{column.cql} CONTAINS ?" if keyed.is_set else f"{column.cql} CONTAINS KEY ?"
    return text, [lambda value: keyed.key.encode({predicate.column: value})]


def _past_cursor(fetch: Fetch, member: TableMapping) -> list[tuple[str, list[Convert]]]:
    """One test, which takes a value for each column."""
    columns = [member.columns[name] for name in fetch.cursor]
    names, markers = ", ".join(column.cql for column in columns), ", ".join("?" * len(columns))
    text = f"({names}) {'<' if fetch.descends else '>'} ({markers})"
    return [(text if column is columns[0] else "", [column.codec.encode]) for column in columns]


def gate_values(gate: Gate | None, member: TableMapping) -> list[Any]:
    """For the markers of its tests, which take constants."""
    tests = (
        [(each, each.operand.value) for each in gate.tests if isinstance(each.operand, Constant)]
        if gate
        else []
    )
    return [encode(value) for test, value in tests for encode in _test(test, member)[1]]


def column_of(path: Path, member: TableMapping) -> CqlColumn:
    return member.columns[member.collection.shape.column(path) or ""]


def _total(fetch: Fetch, member: TableMapping, limitations: frozenset[str]) -> str | None:
    total = fetch.total
    if not total:
        return None
    count = f"COUNT({member.only_list.cql if member.only_list else '*'})"
    if not total.totals:
        return _function("sum", member.columns[total.column], limitations) if total.column else count
    selectors = [column_of(group.path, member).cql for group in total.totals.groups.values()]
    for function, path in total.totals.parts:
        selectors.append(_function(function, column_of(path, member), limitations) if path else count)
    return ", ".join(selectors)


def _function(name: str, column: CqlColumn, limitations: frozenset[str]) -> str:
    # A sum has the type of its column, and would overflow it.
    widens = name == "sum" and column.type.endswith(("int", "counter")) and SIMPLE_SUMS not in limitations
    return f"SUM(CAST({column.cql} AS bigint))" if widens else f"{name.upper()}({column.cql})"


def _filters(fetch: Fetch, member: TableMapping, constants: Iterable[CqlColumn]) -> bool:
    """Whether the server has to look at rows that it does not return."""
    tested = {
        member.columns[predicate.nests[0].name if predicate.nests else predicate.column]: predicate
        for predicate in fetch.predicates
    }
    if fetch.access in ("index", "scan"):
        return not (fetch.access == "index" and len(fetch.predicates) == 1 and not constants) and bool(
            tested or constants
        )
    left = {*tested, *constants}
    for column in member.table.clustering:
        if column not in left:
            break
        left.remove(column)
        if column in tested and tested[column].operator not in ("=", "in"):
            break
    return bool(left)


def key_columns(member: TableMapping, names: Iterable[str]) -> tuple[list[str], dict[CqlColumn, Any]]:
    """For a key or its start: the names of the row's values, and the constants that the clustering needs."""
    names = list(names)
    if member.static:
        return names, {}
    given = [member.columns[name] for name in names]
    whole = len(names) == len(member.key)
    clustering = member.table.clustering
    reach = (
        len(clustering) if whole else max((clustering.index(c) for c in given if c in clustering), default=1)
    )
    return names, {
        c: c.codec.encode(value) for c, value in member.constants.items() if c in clustering[:reach]
    }


def _where(member: TableMapping, names: Iterable[str]) -> str:
    names, constants = key_columns(member, names)
    columns = [*(member.columns[name] for name in names), *constants]
    return "WHERE " + " AND ".join(f"{column.cql} = ?" for column in columns)


def insert(member: TableMapping) -> str:
    """Takes the member's columns, then its constants."""
    columns = [column.cql for column in (*member.columns.values(), *member.constants)]
    return f"INSERT INTO {member.table.cql} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"


def takes_partition(member: TableMapping, keeps_guests: bool) -> bool:
    """Whether the delete of a row is that of a shared partition, as its host's is by default."""
    return member.static and not (member.collection.host or keeps_guests)


def delete(
    member: TableMapping,
    key: Iterable[str],
    within: Iterable[tuple[str, str]] = (),
    keeps_guests: bool = False,
) -> str:
    """`within` has the columns that follow the key, each with an operator."""
    columns = [c for name, c in member.columns.items() if name not in member.key] + list(member.constants)
    is_some_columns = member.static and not takes_partition(member, keeps_guests)
    some = f"{', '.join(column.cql for column in columns)} " if is_some_columns else ""
    bounds = "".join(f" AND {member.columns[name].cql} {operator} ?" for name, operator in within)
    return f"DELETE {some}FROM {member.table.cql} {_where(member, key)}{bounds}"


def update(member: TableMapping, assignments: Iterable[str]) -> str:
    return f"UPDATE {member.table.cql} SET {', '.join(assignments)} {_where(member, member.key)}"


def only_if(cql: str, member: TableMapping, compared: Iterable[str] = (), gate: Gate | None = None) -> str:
    """The write as a lightweight transaction, which takes the values to compare last.

    A map is compared whole. On Cassandra 5.0.9, `IF map[key] = value` can hold whatever the value is, as it
    does with UUID keys and a user type for values.
    """
    compared = list(compared)
    tests = [f"{member.columns[name].cql} = ?" for name in compared]
    tests += [_test(each, member)[0] for each in (gate.tests if gate else ())]
    # `IF column = null` also holds where the row is gone, and an update would then make it anew.
    may_all_be_null = bool(compared) and set(compared).isdisjoint(member.required)
    # The static row of a shared partition exists as soon as any collection has columns in it.
    if member.static and (may_all_be_null or not tests):
        tests.append(f"{member.witness.cql} != null")
    elif may_all_be_null and member.required:
        tests.append(f"{member.columns[member.required[0]].cql} != null")
    return f"{cql} IF {' AND '.join(tests) or 'EXISTS'}"


def insert_if_absent(member: TableMapping) -> tuple[str, list[CqlColumn]]:
    """With the columns whose values it takes."""
    columns = [*member.columns.values(), *member.constants]
    if not member.static:
        return f"{insert(member)} IF NOT EXISTS", columns
    key = [member.columns[name] for name in member.key]
    rest = [column for column in columns if column not in key]
    return f"{update(member, map(assignment, rest))} IF {member.witness.cql} = null", rest + key


def assignment(column: CqlColumn, operator: str = "") -> str:
    return f"{column.cql} = {column.cql} {operator} ?" if operator else f"{column.cql} = ?"


def counting(member: TableMapping) -> Sequence[str]:
    """The names of the member's counters."""
    return member.collection.counters


def edit_assignment(edit: Edit, member: TableMapping) -> str:
    column = member.columns[edit.top]
    if edit.kind == "add":
        return assignment(column, "+")
    if column.keyed:  # even a fill only adds: its members are the same, and an overwrite leaves a tombstone
        return assignment(column, "-" if edit.kind == "remove" else "+")
    if edit.nests and edit.column:
        return f"{column.cql}.{quoted(edit.column)} = ?"
    return assignment(column)
