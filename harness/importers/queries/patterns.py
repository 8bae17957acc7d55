"""Turns a file of queries into patterns, with their rates."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from harness.importers.catalog import Catalog
from harness.importers.cosmos.stores import property_at
from harness.importers.modelling.entities import Entities
from harness.importers.modelling.pattern_parts import ImportedPattern
from harness.importers.modelling.sizes import Sizes
from harness.importers.outline import Spec, flow
from harness.importers.queries.forms import LoggedQuery, ParsedQuery, Unsupported
from harness.importers.queries.joins import JoinedTables
from harness.importers.queries.parsing import parse_query
from harness.importers.queries.reads import read_of
from harness.importers.queries.writes import write_of
from harness.wording import counted, listed, percent

GUESSED_TOTAL = 1000  # operations a second, for a log of no known period
_GUESSED_RATES = {"read": 50, "write": 10}
_MOST_PATTERNS = 60
_NO_WORK = re.compile(
    r"(BEGIN|START|COMMIT|ROLLBACK|END|SAVEPOINT|RELEASE|SET|SHOW|USE|DISCARD|DEALLOCATE|RESET|APPLY)\b"
    r"|SELECT\b(?!.*\bFROM\b)|.*\b(pg_catalog|information_schema|performance_schema)\b",
    re.IGNORECASE | re.DOTALL,
)
_VERBS = {"create": "add", "update": "change", "delete": "remove", "upsert": "save"}


@dataclass
class KnownQuery:
    logged: LoggedQuery
    parsed: ParsedQuery


def parsed_queries(logged: Iterable[LoggedQuery], catalog: Catalog) -> list[KnownQuery]:
    found = []
    for each in (each for each in logged if not _NO_WORK.match(each.text)):
        try:
            found.append(KnownQuery(each, parse_query(each.text, catalog.dialect)))
        except Unsupported as reason:
            _skip(each, reason, catalog)
    if catalog.is_schemaless and len(catalog.stores) == 1:
        _assume_properties(found, catalog)
    return found


def _assume_properties(queries: list[KnownQuery], catalog: Catalog) -> None:
    """A few sample items need not have every property that the queries name."""
    store = catalog.stores[0]
    arrays = [table.nested_as for table in catalog.tables]
    for query in (each.parsed for each in queries):
        for mention in [
            *(each.on for each in query.filters),
            *(each for each, _ in query.order),
            *query.returned,
        ]:
            first, source = mention.column.partition(".")[0], query.sources.get(mention.source)
            known = (*arrays, *store.aliases, "*", store.marker)
            if source and not source.within and first not in known:
                property_at(store.table, mention.column)
    store.columns = list(store.table.columns)


def _skip(query: LoggedQuery, reason: Unsupported, catalog: Catalog) -> None:
    calls = f" of {counted(query.calls, 'call')}" if query.calls else ""
    catalog.omissions.add(query.place, f"the statement{calls} is skipped: {reason}.", merges=False)


def patterns_of(
    queries: list[KnownQuery], catalog: Catalog, entities: Entities, sizes: Sizes, period_s: float | None
) -> list[ImportedPattern]:
    """Statements that come to the same pattern add up, unless they write the copies of one record."""
    patterns: dict[str, ImportedPattern] = {}
    rates: dict[str, dict[str, float]] = {}  # of each pattern, by the table that is written
    all_calls = sum(each.logged.calls or 0 for each in queries)
    per_call = 1 / period_s if period_s else GUESSED_TOTAL / max(all_calls, 1)
    for each in queries:
        logged, query = each.logged, each.parsed
        try:
            tables = JoinedTables(query, catalog, entities)
            spec = read_of(query, tables) if query.verb == "read" else write_of(query, tables, sizes)
            if query.losses and spec.get("by") == [] and not {"where", "range", "limit"} & spec.keys():
                raise Unsupported(f"without {listed(query.losses)}, it would take every record")
        except Unsupported as reason:
            _skip(logged, reason, catalog)
            continue
        pattern = ImportedPattern(logged.name or _name(spec), spec, 0, logged.place)
        pattern = patterns.setdefault(flow(spec), pattern)
        if query.losses:
            lost = listed(dict.fromkeys(query.losses))
            catalog.omissions.add(logged.place, f"the statement is kept without {lost}.", merges=False)
            pattern.remarks.append(f"Left out: {lost}.")
        rate = logged.rate or (logged.calls or 0) * per_call
        if not rate:
            query.guesses.append("its rate")
            rate = _GUESSED_RATES["read" if query.verb == "read" else "write"]
        pattern.guesses = list(dict.fromkeys([*pattern.guesses, *query.guesses]))
        written = tables.first.store.name if tables.first.store and query.verb != "read" else ""
        by_table = rates.setdefault(flow(spec), {})
        by_table[written] = by_table.get(written, 0) + rate
        pattern.rate = max(by_table.values())
    return _busiest(list(patterns.values()), catalog)


def _busiest(patterns: list[ImportedPattern], catalog: Catalog) -> list[ImportedPattern]:
    rare = sorted(patterns, key=lambda each: -each.rate)[_MOST_PATTERNS:]
    total = sum(each.rate for each in patterns)
    for each in rare:
        share = percent(each.rate / total)
        message = f"the statement is {share} of the traffic, and only the {_MOST_PATTERNS} busiest are kept."
        catalog.omissions.add(each.place, message, merges=False)
    return [each for each in patterns if each not in rare]


def _name(spec: Spec) -> str:
    verb, entity = next(iter(spec.items()))

    def last_words(value: object) -> list[str]:
        items = value if isinstance(value, list) else [value]
        paths = [path for item in items for path in (item if isinstance(item, dict) else [item])]
        return [str(path).rpartition(".")[2] for path in paths]

    if verb != "read":
        return "_".join([_VERBS[verb], entity, *last_words(spec.get("set", []))[:1]])
    keys = [word for key in ("by", "where", "range") for word in last_words(spec.get(key, []))]
    start = "total" if "totals" in spec else "list" if "by" in spec else "get"
    return "_".join([start, entity, *(["by", *keys[:3]] if keys else [])])
