"""Parses one column or constraint of a CREATE TABLE or an ALTER TABLE.

Each is parsed by itself, so that a vendor's clause that sqlglot does not know costs only that clause.

>>> found = parse_element("price numeric(8, 2) NOT NULL UNIQUE", "postgres", {})
>>> found.column.type, found.column.places, found.constraints[0].kind
('decimal', 2, 'unique')
"""

import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Literal

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from harness.importers.catalog import Sorted, SourceColumn
from harness.importers.lexing import LEXICONS, NAME, SQLGLOT_DIALECTS, unquoted

# The types of a study, each with those of sqlglot that it holds.
_TYPES = {
    name: type
    for type, names in {
        "tinyint": "TINYINT",
        "smallint": "SMALLINT UTINYINT SMALLSERIAL YEAR",
        "int": "INT MEDIUMINT UMEDIUMINT USMALLINT SERIAL",
        "bigint": "BIGINT UINT UBIGINT BIGSERIAL ROWVERSION",
        "decimal": "DECIMAL UDECIMAL MONEY SMALLMONEY",
        "float": "FLOAT",
        "double": "DOUBLE UDOUBLE",
        "boolean": "BOOLEAN BIT",
        "uuid": "UUID",
        "date": "DATE",
        "time": "TIME TIMETZ",
        "duration": "INTERVAL",
        "inet": "INET",
        "timestamp": "DATETIME DATETIME2 SMALLDATETIME TIMESTAMP TIMESTAMPTZ TIMESTAMPNTZ TIMESTAMPLTZ",
        "blob": "BINARY VARBINARY BLOB TINYBLOB MEDIUMBLOB LONGBLOB IMAGE",
        "text": "CHAR BPCHAR NCHAR VARCHAR NVARCHAR TEXT TINYTEXT MEDIUMTEXT LONGTEXT NAME ENUM SET "
        "JSON JSONB XML CITEXT CLOB STRING SYSNAME",
    }.items()
    for name in names.split()
}
_CONSTRAINT = re.compile(
    r"(CONSTRAINT|PRIMARY\s+KEY|FOREIGN\s+KEY|UNIQUE|CHECK|EXCLUDE|PERIOD\s+FOR)\b", re.I
)
_INDEX = re.compile(rf"((FULLTEXT|SPATIAL)\s+)?(KEY|INDEX)\s*({NAME}[\w\s]*)?\(\s*\D", re.IGNORECASE)
_MATTERS = re.compile(r"\b(REFERENCES|PRIMARY\s+KEY|UNIQUE)\b", re.IGNORECASE)
# These say how a column or an index is stored, and may stand between the words that matter.
_STORAGE = re.compile(
    r"\b((NON)?CLUSTERED|ROWGUIDCOL|SPARSE|FILESTREAM|ZEROFILL|NOT\s+FOR\s+REPLICATION|ON\s+CONFLICT\s+\w+)\b",
    re.IGNORECASE,
)


@dataclass
class TableConstraint:
    kind: Literal["key", "unique", "index", "reference", "choices"]
    columns: list[Sorted]
    name: str = ""
    parent: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    cascades: bool = False
    choices: tuple[str, ...] = ()
    place: str = ""


@dataclass
class TableElement:
    column: SourceColumn | None = None
    constraints: list[TableConstraint] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)


def parse_element(text: str, dialect: str, types: Mapping[str, SourceColumn]) -> TableElement | None:
    """`types` are those that the schema defines, by their names in lower case. None if it makes no sense."""
    is_index = dialect in ("mysql", "sqlserver") and _INDEX.match(text)
    name = None if is_index or _CONSTRAINT.match(text) else re.match(NAME, text)
    rest = _STORAGE.sub(" ", text[name.end() :] if name else text)
    if not name and not is_index:  # sqlglot takes no direction in a UNIQUE, and a key's makes no difference.
        rest = re.sub(r"\s+(ASC|DESC)(?=\s*[,)])", "", rest, flags=re.IGNORECASE)
    node, unread = _longest_parse(f"c {rest}" if name else rest, "mysql" if is_index else dialect)
    found = TableElement()
    if name and node:
        found.column = _column(unquoted(name[0]), node, dialect, types, found.losses)
        own = [Sorted(found.column.name)]
        for constraint in node.args.get("constraints") or ():
            found.constraints += _constraints(constraint.args.get("kind"), constraint.name, own)
    elif isinstance(node, exp.Constraint):
        found.constraints += [each for kind in node.expressions for each in _constraints(kind, node.name, [])]
    elif node is None or isinstance(node, exp.Identifier | exp.ColumnDef | exp.Column):
        return None
    else:
        found.constraints += _constraints(node, "", [])
    checks = len(list(node.find_all(exp.CheckColumnConstraint, exp.Check, exp.ExcludeColumnConstraint)))
    if checks > sum(each.kind == "choices" for each in found.constraints):
        found.losses.append("a constraint on its values is not kept")
    if lost := _MATTERS.search(unread):
        found.losses.append(f"its {lost[0].upper()} clause cannot be parsed, and is left out")
    if found.column and re.search(r"\bNOT\s+NULL\b", unread, re.IGNORECASE):
        found.column.nullable = False
    return found


def _longest_parse(text: str, dialect: str) -> tuple[Any, str]:
    """The tree of as much of the text as can be parsed, and the rest of the text."""
    ends, depth = [], 0
    for token in LEXICONS[dialect].token.finditer(text):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if not depth and token.lastgroup != "space":
            ends.append(token.end())
    for end in reversed(ends[:200]):
        try:
            tree = sqlglot.parse_one(f"CREATE TABLE t ({text[:end]})", dialect=SQLGLOT_DIALECTS[dialect])
        except (SqlglotError, RecursionError):
            continue
        if isinstance(tree.this, exp.Schema) and len(tree.this.expressions) == 1:
            return tree.this.expressions[0], text[end:]
    return None, text


def _column(
    name: str, node: Any, dialect: str, types: Mapping[str, SourceColumn], losses: list[str]
) -> SourceColumn:
    column = _typed(node.args.get("kind"), dialect, types, losses)
    column.name = name
    required = [
        each for each in node.find_all(exp.NotNullColumnConstraint) if not each.args.get("allow_null")
    ]
    column.nullable = column.nullable and not required
    return column


def _typed(kind: Any, dialect: str, types: Mapping[str, SourceColumn], losses: list[str]) -> SourceColumn:
    if kind is None:  # The rows may tell.
        return SourceColumn("", "", nullable=True)
    name = kind.this.name.upper() if isinstance(kind.this, exp.DataType.Type) else "INTERVAL"
    if name == "USERDEFINED":
        name = re.split(r"[.]", str(kind.args["kind"]))[-1].strip('"[]`').upper()
    if name.lower() in types:
        return deepcopy(types[name.lower()])
    if name == "ARRAY":
        item = _typed(next(iter(kind.expressions), None), dialect, types, losses)
        return SourceColumn("", "list", nullable=True, item=item)
    column = SourceColumn("", _TYPES.get(name, "text"), nullable=True)
    numbers = [int(each.name) for each in kind.expressions if each.name.isdecimal() and not each.is_string]
    if name not in _TYPES:
        losses.append(f"its type {name.lower()} is taken as text")
    elif name == "ENUM":
        column.choices = tuple(each.name for each in kind.expressions)
    elif name == "TINYINT" and numbers == [1]:
        column.type = "boolean"
    elif name in ("INT", "FLOAT") and dialect == "sqlite":
        column.type = "int" if name == "INT" else "double"
    elif column.type in ("text", "blob", "decimal") and numbers:
        column.length, column.places = numbers[0], (numbers[1:] or [0])[0]
        if column.type == "decimal" and not column.places:
            column.type = "bigint"
    return column


def _constraints(node: Any, name: str, own: list[Sorted]) -> Iterator[TableConstraint]:
    """`own` is the column that the constraint is written on, if any."""
    if isinstance(node, exp.PrimaryKeyColumnConstraint | exp.PrimaryKey):
        yield TableConstraint("key", own or _listed(node.expressions), name)
    elif isinstance(node, exp.UniqueColumnConstraint):
        listed = node.this.expressions if node.this else []
        yield TableConstraint("unique", own or _listed(listed), name or (node.this.name if node.this else ""))
    elif isinstance(node, exp.IndexColumnConstraint):
        yield TableConstraint("index", [] if node.args.get("kind") else _listed(node.expressions), node.name)
    elif isinstance(node, exp.ForeignKey | exp.Reference) and (reference := node.find(exp.Reference)):
        table = reference.find(exp.Table)
        targets = reference.this.expressions if isinstance(reference.this, exp.Schema) else []
        yield TableConstraint(
            "reference",
            own or _listed(node.expressions),
            name,
            parent=tuple(part.name for part in table.parts) if table else (),
            targets=tuple(each.name for each in targets),
            cascades="ON DELETE CASCADE" in node.sql().upper(),
        )
    elif isinstance(node, exp.CheckColumnConstraint | exp.Check) and (choices := _choices(node.this)):
        column = node.this.find(exp.Column)
        yield TableConstraint("choices", own or [Sorted(column.name)], name, choices=choices)


def _listed(nodes: list[Any]) -> list[Sorted]:
    """Nothing, if any of them is an expression."""
    found = []
    for node in nodes:
        inner = node.this if isinstance(node, exp.Ordered) else node
        inner = inner.this if isinstance(inner, exp.Collate) else inner
        if not isinstance(
            inner, exp.Identifier | exp.Column | exp.ColumnPrefix | exp.ColumnDef | exp.Literal
        ):
            return []
        found.append(Sorted(inner.name, bool(node.args.get("desc"))))
    return found


def _choices(check: Any) -> tuple[str, ...]:
    """The values of `status IN ('a', 'b')`, in any of the ways that the databases write that back."""
    allowed = (
        exp.In,
        exp.EQ,
        exp.Or,
        exp.Any,
        exp.Array,
        exp.Paren,
        exp.Cast,
        exp.DataType,
        exp.DataTypeParam,
    )
    leaves = (exp.Column, exp.Identifier, exp.Literal, exp.National, exp.Introducer)
    columns = {column.name for column in check.find_all(exp.Column)}
    if len(columns) != 1 or not all(isinstance(node, allowed + leaves) for node in check.walk()):
        return ()
    literals = check.find_all(exp.Literal, exp.National, bfs=False)
    return tuple(dict.fromkeys(each.name for each in literals if not each.find_ancestor(exp.DataType)))
