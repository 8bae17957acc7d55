"""The part of the query language that the simulator implements, as a syntax tree."""

import re
from typing import Any, cast

from lark import Lark, Tree, UnexpectedInput

from harness.local.cosmos.protocol import Refused

MAX_QUERY_BYTES = 512 * 1024


class SyntaxNode(Tree[Any]):
    """A rule and its parts: further nodes, tokens, and None for an optional part that is absent."""

    children: list[Any]

    def find(self, rule: str) -> list["SyntaxNode"]:
        return cast(list[SyntaxNode], list(self.find_data(rule)))


_PARSER = Lark(
    r"""
    query: "SELECT"i [top] selection "FROM"i source [where] [grouping] [order] [window]
    grouping: "GROUP"i "BY"i _list
    top: "TOP"i count
    window: "OFFSET"i count "LIMIT"i count
    ?count: INTEGER -> number | PARAMETER -> parameter
    selection: "*" -> star | "VALUE"i expression -> value | column ("," column)* -> columns
    column: expression ["AS"i? NAME]
    source: NAME ["AS"i? NAME]
    where: "WHERE"i expression
    order: "ORDER"i "BY"i sort ("," sort)*
    sort: path [ASC | DESC]

    ?expression: conjunction | conjunction ("OR"i conjunction)+ -> or
    ?conjunction: negation | negation ("AND"i negation)+ -> and
    ?negation: comparison | "NOT"i negation -> not
    ?sum: product | sum PLUS_OR_MINUS product -> arithmetic
    ?product: atom | product TIMES atom -> arithmetic
    ?comparison: sum
        | sum OPERATOR sum -> compare
        | sum "IN"i "(" _list ")" -> in
        | sum "NOT"i "IN"i "(" _list ")" -> not_in
    ?atom: path
        | NUMBER -> number
        | STRING -> string
        | PARAMETER -> parameter
        | (TRUE | FALSE | NULL) -> constant
        | NAME "(" _list ")" -> call
        | "EXISTS"i "(" "SELECT"i selection "FROM"i NAME "IN"i path [where] ")" -> exists
        | "[" _list? "]" -> array
        | "{" (member ("," member)*)? "}" -> object
        | "(" expression ")" -> group
    _list: expression ("," expression)*
    member: (STRING | NAME) ":" expression
    path: NAME ("." NAME | "[" (STRING | INTEGER) "]")*

    PLUS_OR_MINUS: "+" | "-"
    TIMES: "*"
    ASC: "ASC"i
    DESC: "DESC"i
    TRUE: "TRUE"i
    FALSE: "FALSE"i
    NULL: "NULL"i
    OPERATOR: "<=" | ">=" | "!=" | "<>" | "=" | "<" | ">"
    NAME: /[a-z_][a-z0-9_]*/i
    PARAMETER: /@\w+/
    INTEGER: /[0-9]+/
    NUMBER: /-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?/
    STRING: /"([^"\\]|\\.)*"/ | /'([^'\\]|\\.)*'/
    %ignore /\s+/
    """,
    start="query",
    parser="lalr",
    propagate_positions=True,
    tree_class=SyntaxNode,
)

# The service refuses these as bare names, so a client that forgets to quote one must fail here too.
_RESERVED = re.compile(
    "and|array|as|asc|between|by|desc|distinct|escape|exists|false|from|group|in|join|like|limit|not|null|"
    "offset|or|order|select|top|true|udf|undefined|value|where",
    re.IGNORECASE,
)


def parse_query(text: str) -> SyntaxNode:
    if len(text.encode()) > MAX_QUERY_BYTES:
        raise Refused(400, "A query may not exceed 512 KB.")
    try:
        tree = cast(SyntaxNode, _PARSER.parse(text))
    except UnexpectedInput as error:
        raise _unreadable(text, error.pos_in_stream or 0) from None
    for name in tree.scan_values(lambda token: getattr(token, "type", None) == "NAME"):
        if _RESERVED.fullmatch(name):
            raise _unreadable(text, name.start_pos or 0)
    return tree


def _unreadable(text: str, position: int) -> Refused:
    near = text[max(0, position - 20) : position + 20]
    return Refused(
        400, f"The query has a syntax error, or the simulator does not implement it, near {near!r}."
    )
