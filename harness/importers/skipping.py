"""Names a statement that is not imported, without repeating any value that it holds."""

import re

from harness.importers.catalog import Omissions
from harness.importers.lexing import QUALIFIED
from harness.importers.scripts import ScriptStatement

_FLAGS = re.IGNORECASE | re.DOTALL
# These say nothing of the records, or of how they are stored.
_HOUSEKEEPING = re.compile(
    r"(SET|USE|GRANT|REVOKE|BEGIN|START|COMMIT|ROLLBACK|END|LOCK|UNLOCK|PRAGMA|ANALYZE|VACUUM|COMMENT|PRINT|IF"
    r"|ELSE|DROP|TRUNCATE|FLUSH|SELECT|SHOW|DESC(RIBE)?|DECLARE|DBCC|CHECKPOINT|RAISERROR|APPLY|CONSISTENCY"
    r"|ON\s+(CONFLICT|DUPLICATE)|RETURNING|USING|EXEC(UTE)?\s+\S*sp_(addextendedproperty|db_\w+|fulltext\w+)"
    r"|DELETE\s+FROM\s+.?sqlite_sequence"
    r"|(CREATE|ALTER)\s+(DATABASE|SCHEMA|SEQUENCE|EXTENSION|ROLE|USER|LOGIN|AUTHORIZATION|DEFAULT)"
    r"|ALTER\s+(INDEX|.*\bOWNER\s+TO))\b|\\(?!i|copy)|\.(?!read|import)|:(?!r)|(\w+@)?cqlsh",
    _FLAGS,
)
_OBJECT = re.compile(
    r"(?P<verb>\w+)\s[^('\"]{0,100}?\b(?P<kind>TABLE|VIEW|INDEX|TRIGGER|FUNCTION|PROCEDURE|PROC|AGGREGATE|TYPE"
    rf"|POLICY|RULE|EVENT)\s+(?:IF\s+NOT\s+EXISTS\s+)?(?!')(?P<name>{QUALIFIED})",
    _FLAGS,
)
_ADVICE = {
    "view": "If the application reads it, put its query in --queries.",
    **dict.fromkeys(["trigger", "rule", "event"], "Add what it writes to a pattern's `then`."),
    **dict.fromkeys(["function", "procedure", "proc"], "Put the statements that it runs in --queries."),
    **dict.fromkeys(["aggregate", "policy"], "A study has no such thing."),
}
_KINDS = {
    r"\\i|\.read|:r\b|SOURCE\b": "this runs another file. Name that one as a source too.",
    r"\\copy|\.import|COPY\b|LOAD\s+DATA|BULK\s+INSERT": "rows from another file are not measured.",
    r"(UPDATE|DELETE|INSERT|MERGE)\b": "a statement that changes rows is not applied to the measurements.",
    r"(DO|CALL|EXEC|EXECUTE)\b": "this runs code, and what that creates is not imported.",
}


def skip(statement: ScriptStatement, omissions: Omissions) -> None:
    if not _HOUSEKEEPING.match(statement.text):
        omissions.add(statement.place, _reason(statement.text))


def _reason(text: str) -> str:
    for start, reason in _KINDS.items():
        if re.match(start, text, _FLAGS):
            return reason
    found = _OBJECT.match(text)
    if not found:
        return "a statement cannot be parsed, and is skipped."
    kind = found["kind"].lower()
    if kind in _ADVICE:
        return f"the {kind} {found['name']} is not imported. {_ADVICE[kind]}"
    return f"{found['verb'].upper()} {kind.upper()} {found['name']} cannot be parsed, and is skipped."
