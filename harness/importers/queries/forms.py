"""What a statement does, whatever its language, and before its names are looked up."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Verb = Literal["read", "create", "update", "delete", "upsert"]
Comparison = Literal["=", "!=", "<", "<=", ">", ">=", "in", "prefix", "contains", "has", "null", "not null"]


class Unsupported(Exception):
    """Why a statement cannot become a pattern. The message holds none of the statement's values."""


class Mention(NamedTuple):
    """A column, with the alias before it if there is one. On Cosmos DB its name may have dots."""

    source: str
    column: str


class Ago(NamedTuple):
    """The present, less some seconds."""

    seconds: float


Argument = str | Ago | None  # a constant's text, or None for a parameter


class QueryFilter(NamedTuple):
    on: Mention
    comparison: Comparison
    values: tuple[Argument, ...] = ()


class QuerySource(NamedTuple):
    name: str  # of a table, or of the array that `within` has
    within: str | None = None  # the alias of the item that holds the array
    only_filters: bool = False  # it is in a subquery, so none of it is returned


QueryFormula = tuple[Mention | str, ...]  # columns, between numbers, signs and brackets


class QueryTotal(NamedTuple):
    function: str  # count, sum, min, max or avg
    of: QueryFormula


class QueryChange(NamedTuple):
    column: str
    how: Literal["set", "add"]
    value: Argument = None
    formula: QueryFormula = ()


@dataclass
class ParsedQuery:
    verb: Verb
    sources: dict[str, QuerySource] = field(default_factory=dict)  # by alias; a write's own table is first
    joins: list[tuple[Mention, Mention]] = field(default_factory=list)
    filters: list[QueryFilter] = field(default_factory=list)
    returned: list[Mention] = field(default_factory=list)  # a column of `*` is all of them
    totals: list[QueryTotal] = field(default_factory=list)
    grouped: list[Mention] = field(default_factory=list)
    order: list[tuple[Mention, bool]] = field(default_factory=list)  # with whether it descends
    limit: int | None = None
    offset: int | None = None
    changes: list[QueryChange] = field(default_factory=list)
    only_if_absent: bool = False
    conflict_columns: list[str] = field(default_factory=list)  # whose values must be absent, if it says
    losses: list[str] = field(default_factory=list)  # the parts that the form has no place for
    guesses: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class LoggedQuery:
    place: str
    text: str
    calls: float | None = None  # how often a log saw it
    name: str = ""  # these two come from the comments before it
    rate: float | None = None
