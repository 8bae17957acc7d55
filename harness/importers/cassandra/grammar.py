"""The statements of CQL that define a schema.

>>> parse_definition('CREATE TYPE shop."Point" (X int)').children[0]
('shop', 'Point')
"""

from functools import cache
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, Tree, UnexpectedInput

_GRAMMAR = r"""
    ?start: "CREATE"i _TABLE _if_new? name "(" _elements ")" options -> create_table
        | "CREATE"i "TYPE"i _if_new? name "(" _elements ")" -> create_type
        | "CREATE"i "MATERIALIZED"i "VIEW"i _if_new? name "AS"i "SELECT"i selected "FROM"i name \
            restrictions primary_key options -> create_view
        | "CREATE"i "CUSTOM"i? "INDEX"i _if_new? [name] "ON"i name "(" target ")" ["USING"i STRING] \
            options -> create_index
        | ("CREATE"i | "ALTER"i) "KEYSPACE"i _if_new? name options -> keyspace
        | "ALTER"i _TABLE _if_old? name "ADD"i _if_new? (_elements | "(" _elements ")") -> add_columns
        | "ALTER"i "TYPE"i _if_old? name "ADD"i _if_new? _elements -> add_members
        | "ALTER"i _TABLE _if_old? name "DROP"i _if_old? (names | "(" names ")") -> drop_columns
        | "ALTER"i (_TABLE | "MATERIALIZED"i "VIEW"i) _if_old? name options -> alter_options
        | "DROP"i (_TABLE | "MATERIALIZED"i "VIEW"i) _if_old? name -> drop_table
        | "USE"i name -> use
    _TABLE: "TABLE"i | "COLUMNFAMILY"i
    _if_new: "IF"i "NOT"i "EXISTS"i
    _if_old: "IF"i "EXISTS"i

    _elements: (column | primary_key) ("," (column | primary_key)?)*
    column: NAME type [STATIC] _mask? default? [PRIMARY "KEY"i]
    _mask: "MASKED"i "WITH"i ("DEFAULT"i | mask)
    default: "DEFAULT"i _value ("(" ")")?  // Cassandra refuses it, but published schemas have it.
    mask: name "(" (_value ("," _value)*)? ")"
    type: name ("<" (type | NUMBER) ("," (type | NUMBER))* ">")? | STRING
    primary_key: "PRIMARY"i "KEY"i "(" partition ("," NAME)* ")"
    partition: NAME | "(" NAME ("," NAME)* ")"
    selected: "*" | NAME ("," NAME)*
    restrictions: ("WHERE"i _restriction ("AND"i _restriction)*)?
    _restriction: present | compared
    present: NAME "IS"i "NOT"i "NULL"i
    compared: NAME OPERATOR _value
    target: NAME | NAME "(" NAME ")"

    options: ("WITH"i option ("AND"i option)*)?
    option: NAME "=" _value
        | "CLUSTERING"i "ORDER"i "BY"i "(" direction ("," direction)* ")" -> clustering
        | "COMPACT"i "STORAGE"i -> compact_storage
    direction: NAME [NAME]
    _value: STRING | NUMBER | NAME | mapping
    mapping: "{" (_value ":" _value ("," _value ":" _value)* ","?)? "}"
    names: NAME ("," NAME)*
    name: NAME ("." NAME)?

    STATIC: "STATIC"i
    PRIMARY: "PRIMARY"i
    OPERATOR: /[<>!]?=|[<>]/
    NAME: /[a-z_]\w*|"([^"]|"")+"/i
    STRING: /'([^']|'')*'/
    NUMBER: /-?\d[\w.-]*/
    %ignore /\s+/
"""


class CqlType(NamedTuple):
    name: str
    arguments: tuple["CqlType | str", ...] = ()


class _PlainValues(Transformer[Token, Any]):
    def NAME(self, token: Token) -> str:
        return token[1:-1].replace('""', '"') if token.startswith('"') else token.lower()

    def STRING(self, token: Token) -> str:
        return token[1:-1].replace("''", "'")

    def type(self, parts: list[Any]) -> CqlType:
        name, *arguments = parts
        return CqlType(name if isinstance(name, str) else name[-1], tuple(arguments))

    def mapping(self, parts: list[Any]) -> dict[str, Any]:
        return dict(zip(map(str, parts[::2]), parts[1::2], strict=True))

    def options(self, parts: list[Any]) -> dict[str, Any]:
        return dict(parts)

    def clustering(self, parts: list[Any]) -> tuple[str, Any]:
        return "clustering", dict(parts)

    def compact_storage(self, _: list[Any]) -> tuple[str, Any]:
        return "compact storage", "true"

    NUMBER = str
    name = names = option = direction = partition = selected = target = tuple


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def parse_definition(text: str) -> Tree[Any] | None:
    try:
        tree: Tree[Any] = _PlainValues().transform(_parser().parse(text))
    except (UnexpectedInput, RecursionError):
        return None
    return tree
