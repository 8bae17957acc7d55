"""Rewrites a statement as SQL that sqlglot parses, so that one reader serves every language.

>>> as_sql("SELECT * FROM t WHERE tags CONTAINS 'a' AND k = ? ALLOW FILTERING", "cql").text
"SELECT * FROM t WHERE ARRAY_CONTAINS(tags, 'a') AND k = :p"
>>> as_sql("SELECT TOP 5 VALUE c.id FROM c JOIN l IN c.lines", "cosmos").text
'SELECT c.id FROM c CROSS JOIN UNNEST(c.lines) AS l LIMIT 5'
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from harness.importers.lexing import LEXICONS

_FLAGS = re.IGNORECASE | re.DOTALL
_NAME = r'(?:\w+|"[^"]+")'
_VALUE = r"(?:'\d+'|:p\b|[-\w.]+)"
_UNITS = {"s": "second", "m": "minute", "h": "hour", "d": "day", "w": "week", "mo": "month", "y": "year"}
_PARAMETERS = [
    (r"\?|\$\d+|%s|%\(\w+\)s|(?<![:\w']):\w+|(?<!@)@\w+", ":p"),
    (r"\(\s*\.\.\.\s*\)", "(:p)"),  # MySQL's digests shorten every list so.
    (r",\s*\.\.\.", ""),
]
_WITH_SUBSCRIPTS = {"cosmos"}  # dialects in which `c['name']` is a property
_REWRITES: dict[str, list[tuple[str, str | Callable[[re.Match[str]], str]]]] = {
    "cql": [
        (r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}|(?<![\w\"])\[[^\]]*\]", ":p"),
        (r"\[[^\]]*\]", ""),
        (r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b0x\w+", ":p"),
        (r"\s+ALLOW\s+FILTERING|\s+IF\s+EXISTS|(?<=SELECT)\s+JSON\b", ""),
        (rf"\s+USING\s+(?:TTL|TIMESTAMP)\s+{_VALUE}(?:\s+AND\s+(?:TTL|TIMESTAMP)\s+{_VALUE})?", ""),
        (rf"\s+JSON\s+{_VALUE}.*?(?=\s+IF\b|$)", " VALUES (:p)"),
        (r"\s+IF\s+NOT\s+EXISTS", " ON CONFLICT DO NOTHING"),
        (r"\s+IF\s+", " AND "),
        (rf"({_NAME})\s+CONTAINS\s+(?:KEY\s+)?({_VALUE})", r"ARRAY_CONTAINS(\1, \2)"),
        (r"\bIN\s+:p", "IN (:p)"),
        (rf"\bPER\s+PARTITION\s+LIMIT\s+{_VALUE}\s+(?=LIMIT)|\bPER\s+PARTITION\s+", ""),
        (r"\b(\d+)(mo|[smhdwy])\b", lambda match: f"INTERVAL {match[1]} {_UNITS[match[2].lower()]}"),
    ],
    "cosmos": [
        (r"\{([^{}]*)\}", lambda match: _object(match)),
        (r"\b((?:STARTS|ENDS)WITH\s*\([^(),]*,[^(),]*),\s*(?:true|false)", r"\1"),
        (r"^\s*SELECT\s+(DISTINCT\s+)?TOP\s+(\S+)(.*)", r"SELECT\3 LIMIT \2"),
        (r"(\bSELECT\s+(?:DISTINCT\s+)?)VALUE\s+", r"\1"),
        (r"\bJOIN\s+(\w+)\s+IN\s+([\w.\"]+)", r"CROSS JOIN UNNEST(\2) AS \1"),
        (r"\bFROM\s+(\w+)\s+IN\s+([\w.\"]+)", r"FROM UNNEST(\2) AS \1"),
        (r"\bOFFSET\s+(\S+)\s+LIMIT\s+(\S+)", r"LIMIT \2 OFFSET \1"),
    ],
}


class RewrittenQuery(NamedTuple):
    text: str
    losses: list[str]


def _object(match: re.Match[str]) -> str:
    """`{a: 1}` as `OBJECT(PAIR(a, 1))`."""
    pairs = re.findall(r"(\w+|'\d+')\s*:\s*([^,]+)", match[1])
    return f"OBJECT({', '.join(f'PAIR({key}, {value})' for key, value in pairs)})"


def as_sql(text: str, dialect: str) -> RewrittenQuery:
    """Strings are put aside meanwhile, so that nothing within one is taken for syntax."""
    strings: list[str] = []

    def put_aside(token: re.Match[str]) -> str:
        if token.lastgroup != "string":
            return " " if token.lastgroup == "comment" else token[0]
        inner = token[0].lstrip("Ee").strip("$")
        strings.append(inner[1:-1].replace("\\'", "'").replace("''", "'") if inner[:1] in "'\"" else inner)
        return f"'{len(strings) - 1}'"

    code = LEXICONS[dialect].token.sub(put_aside, text).strip().rstrip(";")
    losses = ["its own TTL"] if dialect == "cql" and re.search(r"\b(USING|AND)\s+TTL\b", code, _FLAGS) else []
    if dialect in _WITH_SUBSCRIPTS:
        code = re.sub(r"(?<=[\w\]])\['(\d+)'\]", lambda match: f'."{strings[int(match[1])]}"', code)
    elif dialect == "sqlserver":  # Query Store puts the parameters' types first.
        code = re.sub(r"^\(@(?:[^()]|\([^()]*\))*\)", "", code)
    for pattern, replacement in [*_PARAMETERS, *_REWRITES.get(dialect, [])]:
        code = re.sub(pattern, replacement, code, flags=_FLAGS)
    restored = re.sub(r"'(\d+)'", lambda match: "'" + strings[int(match[1])].replace("'", "''") + "'", code)
    return RewrittenQuery(restored, losses)
