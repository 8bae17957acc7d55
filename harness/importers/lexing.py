"""How each dialect writes names, strings and comments, and which dialect a script is in.

>>> dialect_of("CREATE TABLE `a` (id int) ENGINE=InnoDB;")
'mysql'
>>> LEXICONS["postgres"].split("a numeric(5, 2), b text DEFAULT ','")
['a numeric(5, 2)', "b text DEFAULT ','"]
"""

import logging
import re
from dataclasses import dataclass
from functools import cached_property

# Every quoted form also ends at the end of the text, which tells a reader of a stream to read on.
_PLAIN_STRING = r"'(?:[^']++|'')*+(?:'|\Z)"
_ESCAPED_STRING = r"'(?:[^'\\]++|\\.?|'')*+(?:'|\Z)"
_DOUBLE_QUOTED = r'"(?:[^"]++|"")*+(?:"|\Z)'
_ESCAPED_DOUBLE_QUOTED = r'"(?:[^"\\]++|\\.?|"")*+(?:"|\Z)'
_BACKTICKED = r"`[^`]*+(?:`|\Z)"
_BRACKETED = r"\[[^\]\n]*+\]"
_DOLLARS = r"\$\$.*?(?:\$\$|\Z)"
_TAGGED_DOLLARS = r"(?P<tag>\$[A-Za-z_]\w*\$).*?(?:(?P=tag)|\Z)"
_COMMENT = r"--[^\n]*+|/\*.*?(?:\*/|\Z)"

NAME = r"""(?:"(?:[^"]|"")+"|`[^`]+`|\[[^\]]+\]|'[^']+'|[\w$#@\ufffd]+)"""
QUALIFIED = rf"{NAME}(?:\s*\.+\s*{NAME})*"


@dataclass(frozen=True)
class Lexicon:
    string: str
    quoted_name: str
    comment: str = _COMMENT
    body: str = "(?!)"  # of a function

    @cached_property
    def token(self) -> re.Pattern[str]:
        return re.compile(
            rf"(?P<space>\s+)|(?P<comment>{self.comment})|(?P<string>{self.string}|{self.body})"
            rf"|(?P<name>{self.quoted_name})|(?P<word>\w+)|(?P<sign>.)",
            re.DOTALL,
        )

    def split(self, text: str) -> list[str]:
        """At the commas that are outside all brackets."""
        parts, start, depth = [], 0, 0
        for token in self.token.finditer(text):
            depth += {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}.get(token[0], 0)
            if token[0] == "," and not depth:
                parts.append(text[start : token.start()])
                start = token.end()
        return [part.strip() for part in [*parts, text[start:]] if part.strip()]

    def enclosed(self, text: str) -> tuple[str, str] | None:
        """What is within the parenthesis that the text starts with, and what comes after it."""
        text, depth = text.lstrip(), 0
        for token in self.token.finditer(text) if text.startswith("(") else ():
            depth += {"(": 1, ")": -1}.get(token[0], 0)
            if not depth:
                return text[1 : token.start()], text[token.end() :]
        return None


LEXICONS = {
    "postgres": Lexicon(
        rf"[Ee]{_ESCAPED_STRING}|{_PLAIN_STRING}", _DOUBLE_QUOTED, body=f"{_DOLLARS}|{_TAGGED_DOLLARS}"
    ),
    # What mysqldump puts between /*!50003 and */ is no comment: only those marks are.
    "mysql": Lexicon(
        f"{_ESCAPED_STRING}|{_ESCAPED_DOUBLE_QUOTED}", _BACKTICKED, rf"/\*!\d*|\*/|#[^\n]*+|{_COMMENT}"
    ),
    "sqlserver": Lexicon(_PLAIN_STRING, f"{_DOUBLE_QUOTED}|{_BRACKETED}"),
    "sqlite": Lexicon(_PLAIN_STRING, f"{_DOUBLE_QUOTED}|{_BACKTICKED}|{_BRACKETED}"),
    "cql": Lexicon(f"{_PLAIN_STRING}|{_DOLLARS}", _DOUBLE_QUOTED, rf"//[^\n]*+|{_COMMENT}"),
    "cosmos": Lexicon(f"{_ESCAPED_STRING}|{_ESCAPED_DOUBLE_QUOTED}", "(?!)"),
}
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)  # Its warnings quote statements, rows and all.
SQLGLOT_DIALECTS = {"postgres": "postgres", "mysql": "mysql", "sqlserver": "tsql", "sqlite": "sqlite"}

# What only one dialect writes, or writes far more often than the others. The first wins a tie.
_SIGNS = {
    "postgres": (
        r"PostgreSQL database dump;^COPY .* FROM stdin;\w (big)?serial\b;::[a-z];\bOWNER TO\b;\$\$;"
        r"\b(jsonb|bytea|timestamptz|character varying|time zone)\b;^\\c"
    ),
    "mysql": r"(MySQL|MariaDB) dump;\bENGINE ?=;\bAUTO_INCREMENT\b;/\*!\d;^DELIMITER ;TABLE[ A-Z]* `;INTO `;"
    r"\bint(\(\d+\)| unsigned);\benum ?\('",
    "sqlserver": r"^\s*GO\s*$;\bdbo\]?\.;\bIDENTITY ?\(\d;CLUSTERED\b;\buniqueidentifier\b;\bdatetime2\b;"
    r"\(max\);\bANSI_NULLS\b",
    "sqlite": r"^PRAGMA ;\bAUTOINCREMENT\b;\bsqlite_\w;\bWITHOUT ROWID\b;TABLE[ A-Z]* \[;^BEGIN TRANSACTION",
    "cql": r"\bKEYSPACE\b;\bCLUSTERING ORDER\b;PRIMARY KEY ?\( ?\(;\b(frozen|set|list|map) ?<;\btimeuuid\b;"
    r"\b(bloom_filter_fp_chance|default_time_to_live|compaction) ?=;\w (counter|static) ?[,)\n]",
}


def dialect_of(opening: str) -> str | None:
    """By the start of a script, or None if that would do for any."""
    without_prose = re.sub(r"^\s*(--|//)(?!.* dump\b).*", "", opening, flags=re.MULTILINE)
    without_rows = re.sub(r"(?ms)(?<=FROM stdin;)$.*?(^\\\.$|\Z)", "", without_prose)
    code = re.sub(r"'[^'\n]*'", "''", without_rows)
    scores = {
        dialect: sum(bool(re.search(sign, code, re.IGNORECASE | re.MULTILINE)) for sign in signs.split(";"))
        for dialect, signs in _SIGNS.items()
    }
    best = max(scores, key=lambda dialect: scores[dialect])
    return best if scores[best] else None


def unquoted(name: str) -> str:
    return name[1:-1].replace('""', '"') if name[0] in "\"`['" else name


def name_parts(qualified: str) -> tuple[str, ...]:
    return tuple(map(unquoted, re.findall(NAME, qualified)))
