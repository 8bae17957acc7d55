"""Cuts a script into statements as it is read, so that a dump of any size takes little memory.

The rows of a COPY or an INSERT are handed over one at a time, and never as one statement.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TextIO

from harness.errors import BadInput
from harness.importers.files import SourceFile
from harness.importers.lexing import LEXICONS, NAME, QUALIFIED, name_parts

_CHUNK = 1 << 20
_LOOKAHEAD = 1 << 16  # enough for the start of any statement, up to its first row
_LONGEST_TOKEN = 1 << 26
_FLAGS = re.IGNORECASE | re.DOTALL
_COLUMNS = rf"(?:\((?P<columns>\s*{NAME}(?:\s*,\s*{NAME})*\s*)\))?"
_INSERT = re.compile(
    rf"(?:INSERT|REPLACE)\s+(?:OR\s+\w+\s+|IGNORE\s+)?(?:INTO\s+)?(?P<table>{QUALIFIED})\s*{_COLUMNS}"
    r"\s*(?:OVERRIDING\s+\w+\s+VALUE\s+)?VALUES?\s*(?=\()",
    _FLAGS,
)
_COPY = re.compile(rf"COPY\s+(?P<table>{QUALIFIED})\s*{_COLUMNS}\s*FROM\s+stdin(?P<options>[^\n]*)\n", _FLAGS)
_LINE = re.compile(r"[^\n]*+(?:\n|\Z)")
_DELIMITER = re.compile(r"DELIMITER[ \t]+(\S+)", _FLAGS)
_CLIENT_COMMAND = re.compile(r"[\\.:][a-z!]|(\w+@)?cqlsh[:\w]*>", _FLAGS)  # these end with their line
_GO = re.compile(r"GO(?:[ \t]+\d+)?[ \t;]*(?:--[^\n]*)?(?:\n|\Z)", _FLAGS)
_DEFINITION = re.compile(r"CREATE\s|(ALTER|DROP)\s+TABLE\s|WITH\s+(RECURSIVE\s+)?\w+\s+AS\s*\(", _FLAGS)
_END_OF_BRANCH = re.compile(r"\s+(IF|LOOP|WHILE|REPEAT)\b", _FLAGS)
_VERBS = frozenset(["SELECT", "INSERT", "UPDATE", "DELETE"])
_BEFORE_A_VERB = frozenset("UNION ALL INTERSECT EXCEPT AS FOR DO KEY THEN OR GRANT REVOKE ,".split())
_ROUTINES = frozenset(["TRIGGER", "FUNCTION", "PROCEDURE", "PROC", "EVENT"])
_OTHER_OBJECTS = frozenset(["TABLE", "VIEW", "INDEX", "TYPE", "SCHEMA", "SEQUENCE", "DATABASE", "DOMAIN"])


@dataclass(frozen=True)
class ScriptStatement:
    place: str
    text: str  # without its comments
    comments: str = ""  # those before it


@dataclass(frozen=True)
class ScriptRows:
    place: str
    table: tuple[str, ...]
    columns: tuple[str, ...] | None
    form: str  # `values`, `copy` or `csv`
    rows: Iterator[str]  # the text of each, which is gone once the next statement is asked for


def statements(file: SourceFile, dialect: str) -> Iterator[ScriptStatement | ScriptRows]:
    with file.open() as stream:
        yield from ScriptScanner(stream, file.label, dialect, streams_rows=True)


class ScriptScanner:
    def __init__(self, stream: TextIO, label: str, dialect: str, *, streams_rows: bool) -> None:
        self._stream, self._label, self._dialect, self._streams_rows = stream, label, dialect, streams_rows
        lexicon = LEXICONS[dialect]
        self._token = lexicon.token
        self._row = _row_pattern(lexicon.string)
        self._between_rows = re.compile(
            rf"(?:\s+|{lexicon.comment})*+(,)?(?:\s+|{lexicon.comment})*+", _FLAGS
        )
        self._text, self._at, self._ended = "", 0, False
        self._line, self._counted = 1, 0  # the line at that position of the text
        self._delimiter = ";"

    def __iter__(self) -> Iterator[ScriptStatement | ScriptRows]:
        while (comments := self._skip_to_statement()) is not None:
            place = self._place()
            if self._streams_rows and (rows := self._rows(place)):
                yield rows
                for _ in rows.rows:
                    pass
            elif self._take(_GO):
                continue
            elif match := self._take(_DELIMITER):
                self._delimiter = match[1]
            elif _CLIENT_COMMAND.match(self._text, self._at):
                yield ScriptStatement(place, self._rest_of_line().strip())
            elif text := self._statement():
                yield ScriptStatement(place, text, comments)

    def _read_on(self) -> None:
        if len(self._text) - self._at > _LONGEST_TOKEN:
            raise BadInput(
                f"{self._place()}: a string or a comment does not end. Close it, or set --dialect."
            )
        self._place()
        more = self._stream.read(max(_CHUNK, len(self._text) - self._at))
        self._text, self._at, self._counted, self._ended = self._text[self._at :] + more, 0, 0, not more

    def _place(self) -> str:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return f"{self._label}:{self._line}"

    def _peek(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        while True:
            match = pattern.match(self._text, self._at)
            if self._ended or (match.end() if match else self._at) + _LOOKAHEAD < len(self._text):
                return match
            self._read_on()

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = self._peek(pattern)
        self._at = match.end() if match else self._at
        return match

    def _rest_of_line(self) -> str:
        line = self._take(_LINE)
        return line[0] if line else ""

    def _skip_to_statement(self) -> str | None:
        """The comments on the way, or None at the end of the file."""
        comments: list[str] = []
        while token := self._peek(self._token):
            if token.lastgroup == "comment":
                comments = [*comments[-9:], token[0]]
            elif token.lastgroup != "space" and token[0] != ";":
                return "\n".join(comments)
            self._at = token.end()
        return None

    def _rows(self, place: str) -> ScriptRows | None:
        if match := self._take(_INSERT):
            form, rows = "values", self._values()
        elif self._dialect == "postgres" and (match := self._take(_COPY)):
            form, rows = "csv" if "csv" in match["options"].lower() else "copy", self._copied()
        else:
            return None
        columns = name_parts(match["columns"]) if match["columns"] else None
        return ScriptRows(place, name_parts(match["table"]), columns, form, rows)

    def _values(self) -> Iterator[str]:
        while row := self._take(self._row):
            yield row["values"] if row["closed"] else ""
            between = self._take(self._between_rows)
            if not (row["closed"] and between and between[1]):
                return

    def _copied(self) -> Iterator[str]:
        while (line := self._rest_of_line()) and not line.startswith("\\."):
            yield line.removesuffix("\n")

    def _statement(self) -> str:
        """Up to its delimiter, or to the line that starts the next one: many scripts have no semicolons."""
        parts: list[str] = []
        progress, starts_line = _StatementProgress(self._dialect), False
        while token := self._peek(self._token):
            kind, word = token.lastgroup, token[0].upper()
            if self._text.startswith(self._delimiter, self._at) and kind not in ("string", "name"):
                if self._delimiter != ";" or not progress.within_routine:
                    self._at += len(self._delimiter)
                    break
            elif kind == "word" and parts:
                defines = bool(_DEFINITION.match(self._text, self._at))
                if starts_line and self._take(_GO):
                    break
                if progress.ends_before(word, starts_line=starts_line, defines=defines):
                    break
            self._at = token.end()
            parts.append(" " if kind == "comment" else token[0])
            if kind in ("space", "comment"):
                starts_line = starts_line or "\n" in word
            else:
                starts_line = False
                if word != "END" or not self._take(_END_OF_BRANCH):
                    progress.advance(word)
        return "".join(parts).strip()


class _StatementProgress:
    """What the words so far say about where a statement ends."""

    def __init__(self, dialect: str) -> None:
        self._dialect = dialect
        self._first = self._last = self._defines = ""
        self._parentheses = self._blocks = 0
        self._awaits_verb = False

    @property
    def within_routine(self) -> bool:
        """Its body has semicolons of its own. On SQL Server it goes on until GO."""
        return self._defines in _ROUTINES and (self._dialect == "sqlserver" or self._blocks > 0)

    def advance(self, word: str) -> None:
        if not self._first:
            self._first, self._awaits_verb = word, word in ("WITH", "INSERT", "EXPLAIN", "CREATE", "MERGE")
        elif not self._parentheses and (word in _VERBS or word == "VALUES"):
            self._awaits_verb = False
        if self._first in ("CREATE", "ALTER") and not self._defines and word in _ROUTINES | _OTHER_OBJECTS:
            self._defines = word
            self._awaits_verb = word == "VIEW"
        self._parentheses += {"(": 1, ")": -1}.get(word, 0)
        if self._last != "END":
            self._blocks += {"BEGIN": 1, "CASE": 1}.get(word, 0)
        self._blocks -= word == "END"
        self._last = word

    def ends_before(self, word: str, *, starts_line: bool, defines: bool) -> bool:
        if self._defines in _ROUTINES or not (starts_line or self._first == "IF"):
            return False
        if defines and word != "WITH":
            return True
        continues = self._parentheses > 0 or self._awaits_verb or self._last in _BEFORE_A_VERB
        is_action = self._last == "ON" and self._first != "SET"  # of a foreign key: ON DELETE
        return (defines or word in _VERBS) and not (continues or is_action)


def _row_pattern(string: str) -> re.Pattern[str]:
    """One row of VALUES, whose values may be calls within calls."""
    plain = rf"""{string}|[^'"()Ee;]++|[Ee"]"""
    content = rf"(?:{plain})*+"
    for _ in range(4):
        content = rf"(?:{plain}|\({content}(?:\)|\Z))*+"
    return re.compile(rf"\((?P<values>{content})(?P<closed>\))?", re.DOTALL)
