"""Applies a script's CREATE, ALTER and DROP statements in order, as the database would."""

import re
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field

from harness.importers.catalog import Omissions, Sorted, SourceColumn, find
from harness.importers.lexing import LEXICONS, NAME, QUALIFIED, name_parts, unquoted
from harness.importers.scripts import ScriptStatement
from harness.importers.skipping import skip
from harness.importers.sql.elements import TableConstraint, parse_element

_FLAGS = re.IGNORECASE | re.DOTALL
_IF = r"(?:IF\s+(?:NOT\s+)?EXISTS\s+)?"
_TABLE = rf"{_IF}(?:ONLY\s+)?(?P<table>{QUALIFIED})\s*"
_COLUMN = rf"(?:COLUMN\s+)?{_IF}(?P<column>{NAME})\s*"
_INDEXED = re.compile(rf"(?P<column>{NAME})(\s*\(\d+\))?(?P<rest>(\s+[^(]*)?)", _FLAGS)
# Changes to a table that have no bearing on its records or its keys.
_HARMLESS = re.compile(
    r"(OWNER|ENABLE|DISABLE|FORCE|(NO)?CHECK|REPLICA|CLUSTER|SET|RESET|VALIDATE|AUTO_INCREMENT|ENGINE|COMMENT"
    rf"|CONVERT|ALTER|DEFAULT|CHARACTER|ADD\s+(CONSTRAINT\s+{NAME}\s+)?DEFAULT)\b",
    _FLAGS,
)
_BOOKKEEPING = re.compile(r"sqlite_\w+|#.*", _FLAGS)  # SQLite's own tables, and temporary ones


@dataclass(eq=False)
class DeclaredTable:
    name: tuple[str, ...]  # after its schema, if it is written with one
    place: str
    columns: dict[str, SourceColumn] = field(default_factory=dict)
    constraints: list[TableConstraint] = field(default_factory=list)
    partition_of: "DeclaredTable | None" = None


class SqlSchema:
    def __init__(self, dialect: str, omissions: Omissions) -> None:
        self.dialect, self.omissions = dialect, omissions
        self.types: dict[str, SourceColumn] = {}
        self._tables: dict[str, list[DeclaredTable]] = {}  # by the last part of their names, in lower case
        self._lexicon = LEXICONS[dialect]
        self._place = ""
        self._handlers: dict[str, Callable[[re.Match[str], str], bool]] = {
            rf"CREATE\s+(?:OR\s+REPLACE\s+|UNLOGGED\s+)?TABLE\s+{_TABLE}": self._create_table,
            rf"ALTER\s+TABLE\s+{_TABLE}(?:WITH\s+(?:NO)?CHECK\s+)?": self._alter_table,
            rf"DROP\s+TABLE\s+{_IF}": self._drop_tables,
            rf"CREATE\s+(?P<unique>UNIQUE\s+)?(?:(?:NON)?CLUSTERED\s+)?(?P<special>\w+\s+)?INDEX\s+(?:CONCURRENTLY\s+)?{_IF}"
            rf"(?P<name>{QUALIFIED})??\s*\bON\s+{_TABLE}(?:USING\s+(?P<method>\w+)\s*)?": self._create_index,
            rf"DROP\s+INDEX\s+(?:CONCURRENTLY\s+)?{_IF}(?P<name>{QUALIFIED})": self._drop_index,
            rf"CREATE\s+TYPE\s+(?P<name>{QUALIFIED})\s+AS\s+ENUM\s*": self._create_enum,
            rf"CREATE\s+(?:DOMAIN|TYPE(?=\s+\S+\s+FROM))\s+(?P<name>{QUALIFIED})\s+(?:AS|FROM)?": self._alias,
        }

    @property
    def tables(self) -> list[DeclaredTable]:
        return [table for namesakes in self._tables.values() for table in namesakes]

    def table(self, name: tuple[str, ...], beside: tuple[str, ...] = ()) -> DeclaredTable | None:
        """A name without a schema means the table in that of `beside`, or else any of that name."""
        namesakes = self._tables.get(name[-1].casefold(), []) if name else []
        schema = _schema(name) or _schema(beside)
        exact = [table for table in namesakes if _schema(table.name) == schema]
        loose = [table for table in namesakes if not (_schema(name) and _schema(table.name))]
        return min(exact or loose, key=lambda table: table.name[-1] != name[-1], default=None)

    def apply(self, statement: ScriptStatement) -> None:
        self._place = statement.place
        for pattern, handle in self._handlers.items():
            match = re.match(pattern, statement.text, _FLAGS)
            if match and handle(match, statement.text[match.end() :]):
                return
        skip(statement, self.omissions)

    def _omit(self, message: str) -> None:
        self.omissions.add(self._place, message)

    def _create_table(self, match: re.Match[str], rest: str) -> bool:
        table = DeclaredTable(name_parts(match["table"]), self._place)
        if _BOOKKEEPING.fullmatch(table.name[-1]):
            return True
        if whole := re.match(rf"PARTITION\s+OF\s+({QUALIFIED})", rest, _FLAGS):
            table.partition_of = self.table(name_parts(whole[1]))
            table.columns = table.partition_of.columns if table.partition_of else {}
        elif enclosed := self._lexicon.enclosed(f"({rest})" if rest.upper().startswith("LIKE") else rest):
            body, options = enclosed
            for parent in re.findall(rf"^\s*INHERITS\s*\(\s*({QUALIFIED})", options, _FLAGS):
                self._copy_columns(table, parent)
            for text in self._lexicon.split(body):
                if like := re.match(rf"LIKE\s+({QUALIFIED})", text, _FLAGS):
                    self._copy_columns(table, like[1])
                else:
                    self._add(table, text)
        if not table.columns:
            return False
        namesakes = self._tables.setdefault(table.name[-1].casefold(), [])
        earlier = next((other for other in namesakes if other.name[-2:] == table.name[-2:]), None)
        if earlier is None:
            namesakes.append(table)
        elif list(earlier.columns) != list(table.columns):
            self._omit(f"table `{table.name[-1]}` is created again, with other columns. The first is kept.")
        return True

    def _copy_columns(self, table: DeclaredTable, other: str) -> None:
        if source := self.table(name_parts(other), table.name):
            table.columns |= deepcopy(source.columns)
        else:
            self._omit(f"`{table.name[-1]}` takes columns from {other}, which is not defined.")

    def _add(self, table: DeclaredTable, text: str) -> SourceColumn | None:
        element = parse_element(text, self.dialect, self.types)
        if element is None:
            start = " ".join(re.findall(r"\w+", text)[:2])
            self._omit(f"`{start} ...` in table `{table.name[-1]}` cannot be parsed, and is left out.")
            return None
        column = element.column
        if column:
            table.columns[find(table.columns, column.name) or column.name] = column
        for loss in element.losses:
            self._omit(f"`{table.name[-1]}{f'.{column.name}' if column else ''}`: {loss}.")
        for constraint in element.constraints:
            constraint.place = self._place
            table.constraints.append(constraint)
        return column

    def _alter_table(self, match: re.Match[str], rest: str) -> bool:
        table, adding = self.table(name_parts(match["table"])), False
        for action in self._lexicon.split(rest):
            if _HARMLESS.match(action) and not (table and action.upper().startswith("ALTER")):
                continue
            if table is None:
                self._omit(f"ALTER TABLE {match['table']} is left out, since that table is not defined.")
            elif added := re.match(rf"ADD\s+(?:COLUMN\s+)?{_IF}", action, _FLAGS):
                adding, text = True, action[added.end() :]
                for each in self._lexicon.split((self._lexicon.enclosed(text) or [text])[0]):
                    self._add(table, each)
            elif self._change(table, action):
                adding = False
            elif adding:  # SQL Server says ADD once for a whole list.
                self._add(table, action)
            else:
                return False
        return True

    def _change(self, table: DeclaredTable, action: str) -> bool:
        def starts(pattern: str) -> re.Match[str] | None:
            return re.match(pattern, action, _FLAGS)

        if match := starts(rf"ATTACH\s+PARTITION\s+({QUALIFIED})"):
            if part := self.table(name_parts(match[1])):
                part.partition_of = table
        elif match := starts(rf"DROP\s+(?:CONSTRAINT|FOREIGN\s+KEY|INDEX|KEY)\s+{_IF}({NAME})"):
            self._drop_constraint(table, unquoted(match[1]))
        elif starts(r"DROP\s+PRIMARY\s+KEY"):
            table.constraints = [each for each in table.constraints if each.kind != "key"]
        elif match := starts(rf"DROP\s+{_COLUMN}"):
            name = find(table.columns, unquoted(match["column"])) or ""
            table.columns.pop(name, None)
            table.constraints = [
                c for c in table.constraints if not find((s.column for s in c.columns), name)
            ]
        elif match := starts(rf"RENAME\s+TO\s+({QUALIFIED})"):
            self._rename_table(table, name_parts(match[1])[-1])
        elif match := starts(rf"RENAME\s+{_COLUMN}TO\s+(?P<new>{NAME})"):
            self._rename_column(table, unquoted(match["column"]), unquoted(match["new"]))
        elif match := starts(rf"CHANGE\s+{_COLUMN}(?=(?P<new>{NAME}))"):
            self._rename_column(table, unquoted(match["column"]), unquoted(match["new"]))
            self._add(table, action[match.end() :])
        elif match := starts(r"MODIFY\s+(?:COLUMN\s+)?"):
            self._add(table, action[match.end() :])
        elif match := starts(rf"ALTER\s+{_COLUMN}"):
            self._alter_column(table, match["column"], action[match.end() :])
        return bool(match or starts(r"DROP\s+PRIMARY\s+KEY|RENAME\s+(CONSTRAINT|INDEX|KEY)"))

    def _alter_column(self, table: DeclaredTable, name: str, change: str) -> None:
        column = table.columns.get(find(table.columns, unquoted(name)) or "")
        if column is None:
            self._omit(f"`{table.name[-1]}` has no column {name} to alter.")
        elif nullable := re.match(r"(SET|DROP)\s+NOT\s+NULL", change, _FLAGS):
            column.nullable = nullable[1].upper() == "DROP"
        elif typed := re.match(r"(?:SET\s+DATA\s+)?TYPE\s+", change, _FLAGS):
            self._add(table, f"{name} {change[typed.end() :]}")
            table.columns[column.name].nullable = column.nullable
        elif self.dialect == "sqlserver" and not re.match(r"ADD|DROP", change, _FLAGS):
            self._add(table, f"{name} {change}")

    def _rename_table(self, table: DeclaredTable, name: str) -> None:
        for constraint in (each for other in self.tables for each in other.constraints):
            if self.table(constraint.parent) is table:
                constraint.parent = (*constraint.parent[:-1], name)
        self._tables[table.name[-1].casefold()].remove(table)
        table.name = (*table.name[:-1], name)
        self._tables.setdefault(name.casefold(), []).append(table)

    def _rename_column(self, table: DeclaredTable, old: str, new: str) -> None:
        if found := find(table.columns, old):
            table.columns[found].name = new
            table.columns = {column.name: column for column in table.columns.values()}
        for each in table.constraints:
            each.columns = [s._replace(column=new) if find([s.column], old) else s for s in each.columns]

    def _drop_constraint(self, table: DeclaredTable, name: str) -> None:
        def names(each: TableConstraint) -> list[str]:
            """With the one that PostgreSQL gives it by default."""
            suffix = {"key": "pkey", "unique": "key", "reference": "fkey"}.get(each.kind, "check")
            columns = [] if each.kind == "key" else [s.column for s in each.columns]
            return [each.name or "_".join([table.name[-1], *columns, suffix])]

        table.constraints = [each for each in table.constraints if not find(names(each), name)]

    def _drop_tables(self, _: re.Match[str], rest: str) -> bool:
        for text in self._lexicon.split(rest):
            name = re.match(QUALIFIED, text)
            if name and (table := self.table(name_parts(name[0]))):
                self._tables[table.name[-1].casefold()].remove(table)
        return True

    def _create_index(self, match: re.Match[str], rest: str) -> bool:
        table, enclosed = self.table(name_parts(match["table"])), self._lexicon.enclosed(rest)
        if enclosed is None:
            return False
        if table is None:
            self._omit(f"an index on {match['table']} is left out, since no such table is defined.")
            return True
        parts = [_INDEXED.fullmatch(text) for text in self._lexicon.split(enclosed[0])]
        columns = [Sorted(unquoted(p["column"]), "DESC" in p["rest"].upper().split()) for p in parts if p]
        usable = (
            all(parts) and not match["special"] and (match["method"] or "btree").lower() in ("btree", "hash")
        )
        # A partial index promises nothing of the other rows.
        whole = not re.search(r"\bWHERE\b", enclosed[1], _FLAGS)
        name = name_parts(match["name"])[-1] if match["name"] else ""
        table.constraints.append(
            TableConstraint(
                "unique" if match["unique"] and whole else "index",
                columns if usable else [],
                name,
                place=self._place,
            )
        )
        return True

    def _drop_index(self, match: re.Match[str], _: str) -> bool:
        for table in self.tables:
            self._drop_constraint(table, name_parts(match["name"])[-1])
        return True

    def _create_enum(self, match: re.Match[str], rest: str) -> bool:
        labels = self._lexicon.split((self._lexicon.enclosed(rest) or [""])[0])
        choices = tuple(label[1:-1].replace("''", "'") for label in labels)
        self.types[name_parts(match["name"])[-1].lower()] = SourceColumn("", "text", True, choices=choices)
        return True

    def _alias(self, match: re.Match[str], rest: str) -> bool:
        element = parse_element(f"c {rest}", self.dialect, self.types)
        if element and element.column:
            self.types[name_parts(match["name"])[-1].lower()] = element.column
        return element is not None


def _schema(name: tuple[str, ...]) -> str:
    return name[-2].casefold() if len(name) > 1 else ""
