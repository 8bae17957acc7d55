"""Answers queries and read feeds a page at a time, as the gateway does, and charges for each page."""

from dataclasses import dataclass, field
from itertools import count

import orjson

from harness.local.cosmos.container import StoredContainer
from harness.local.cosmos.expressions import ROWS, Bindings
from harness.local.cosmos.indexes import StoredItem
from harness.local.cosmos.key_ranges import RANGE_ID
from harness.local.cosmos.protocol import Refused, ServerReply, ServerRequest, expect, not_implemented
from harness.local.cosmos.search import IndexSearch
from harness.local.cosmos.sql import SqlQuery, compile_query
from harness.local.cosmos.values import UNDEFINED, Rank, rank

DEFAULT_PAGE_ITEMS = 100
MAX_PAGE_BYTES = 4 * 1024 * 1024
MAX_OPEN_ITEMS = 5_000_000  # held for continuations, beyond which the stalest are forgotten
MAX_OPEN_QUERIES = 10_000


def read_query(request: ServerRequest) -> tuple[SqlQuery, Bindings]:
    """The query that a request carries. A read feed is the query for everything."""
    body = request.json() if request.method == "POST" else {"query": "SELECT * FROM c"}
    query = compile_query(expect(body.get("query"), str, "A query"))
    return query, query.bind(body.get("parameters"))


def search_of(container: StoredContainer, request: ServerRequest) -> IndexSearch:
    query, scope = read_query(request)
    return IndexSearch(container, query, scope, container.key_in(request), container.ranges.named_by(request))


@dataclass
class Page:
    rows: list[bytes] = field(default_factory=list)
    size: int = 0
    loaded: list[int] = field(default_factory=list)  # the items' sizes
    returned: list[int] = field(default_factory=list)
    counted: int | None = None  # the items that a COUNT found in the index


class Queries:
    def __init__(self) -> None:
        # What a query found is kept for its later pages, so that paging is linear and can be retried.
        self._open: dict[int, list[StoredItem]] = {}
        self._open_items = 0
        self._numbers = count(1)

    def answer(self, search: IndexSearch, request: ServerRequest) -> ServerReply:
        container, query = search.container, search.query
        if request.is_plan:
            return ServerReply(200, _plan(search))
        _check_servable(search, request)
        container.policy.check_order(query.order)
        token = request.headers.get("x-ms-continuation")
        page, headers = Page(), {}
        if query.aggregates:
            _aggregate(search, page)
        elif following := self._fill(search, page, token, _page_items(request)):
            headers["x-ms-continuation"] = following
        charge = request.formula.query(
            len(page.returned),
            _mean(page.returned),
            predicates=max(query.predicates, search.key is not None),
            loaded=len(page.loaded),
            loaded_size=_mean(page.loaded),
            ordered=bool(query.order),
            presorted=query.presorted,
            counted=page.counted,
            sums=bool(query.aggregates) and query.loads_items,
            partitions=1 if token else len(search.ranges()),
            strong=request.strong,
        )
        headers["x-ms-item-count"] = str(len(page.rows))
        rid, rows = container.properties["_rid"].encode(), b",".join(page.rows)
        body = b'{"_rid":"%b","Documents":[%b],"_count":%d}' % (rid, rows, len(page.rows))
        return ServerReply(200, body, charge, headers)

    def _fill(self, search: IndexSearch, page: Page, token: str | None, page_items: float) -> str | None:
        """Fills the page, and gives the token for the next one if there is more."""
        offset, limit = search.query.window(search.scope)
        end = float("inf") if limit is None else offset + limit
        number, position, matched = self._resume(token) if token else (next(self._numbers), 0, 0)
        items = self._open[number] if token else _load(search, end)
        while position < len(items) and matched < end and len(page.rows) < page_items:
            item = items[position]
            row = _row(search, item) if search.passes(item, search.unindexed) else None
            if row and matched >= offset:
                if page.rows and page.size + len(row) > MAX_PAGE_BYTES:
                    break
                page.rows.append(row)
                page.size += len(row) + 1
                # The whole item counts: the one measurement of a projection shows no saving.
                page.returned.append(len(item.body))
            page.loaded.append(len(item.body))
            matched += row is not None
            position += 1
        if position >= len(items) or matched >= end:
            return None
        self._keep(number, items)
        return f"{number}:{position}:{matched}"

    def _resume(self, token: str) -> tuple[int, int, int]:
        parts = token.split(":")
        if len(parts) != 3 or not all(map(str.isdecimal, parts)) or int(parts[0]) not in self._open:
            raise Refused(400, "The continuation token is not valid, or too old. Run the query again.")
        return int(parts[0]), int(parts[1]), int(parts[2])

    def _keep(self, number: int, items: list[StoredItem]) -> None:
        self._open_items += len(items) - len(self._open.pop(number, ()))
        while self._open and (self._open_items > MAX_OPEN_ITEMS or len(self._open) >= MAX_OPEN_QUERIES):
            self._open_items -= len(self._open.pop(next(iter(self._open))))
        self._open[number] = items


def _check_servable(search: IndexSearch, request: ServerRequest) -> None:
    headers = request.headers
    if "a-im" in headers:
        raise not_implemented("the change feed")
    if search.key is not None or request.method == "GET" or RANGE_ID in headers:
        return
    if not request.flag("x-ms-documentdb-query-enablecrosspartition"):
        raise Refused(
            400, "A cross-partition query is required but disabled. Enable it, or give a partition key."
        )
    if search.query.needs_plan:
        raise Refused(
            400,
            "The provided cross partition query can not be directly served by the gateway.",
            headers={"x-ms-substatus": "1004"},
            additionalErrorInfo=_plan(search).decode(),
        )


def _plan(search: IndexSearch) -> bytes:
    """The SDK asks each physical partition that the plan's ranges overlap."""
    low, high = search.hashes
    ranges = [{"min": low, "max": high, "isMinInclusive": True, "isMaxInclusive": False}]
    return orjson.dumps(search.query.plan(search.scope) | {"queryRanges": ranges})


def _page_items(request: ServerRequest) -> float:
    header = request.headers.get("x-ms-max-item-count", str(DEFAULT_PAGE_ITEMS))
    if header == "-1":
        return float("inf")
    if not header.isdecimal() or not int(header):
        raise Refused(400, "x-ms-max-item-count must be -1 or a positive whole number.")
    return int(header)


def _load(search: IndexSearch, end: float) -> list[StoredItem]:
    """The items to load, stopping once they hold `end` rows."""
    if end == float("inf"):
        return list(search.items())
    items, rows = [], 0
    for item in search.items():
        if rows >= end:
            break
        items.append(item)
        rows += search.passes(item, search.unindexed) and _row(search, item) is not None
    return items


def _row(search: IndexSearch, item: StoredItem) -> bytes | None:
    whole = search.container.render(item)
    if search.query.select is None:
        return whole
    search.scope[search.query.alias] = orjson.loads(whole)
    value = search.query.select(search.scope)
    return None if value is UNDEFINED else orjson.dumps(value)


def _aggregate(search: IndexSearch, page: Page) -> None:
    query, items = search.query, list(search.items())
    if query.loads_items or search.unindexed:
        page.loaded = [len(item.body) for item in items]
    if not query.loads_items:
        page.counted = 0 if search.unindexed else len(items)

    groups: dict[tuple[Rank, ...], list[Bindings]] = {} if query.groups else {(): []}
    for item in items:
        if search.passes(item, search.unindexed):
            row = search.scope | {query.alias: search.fields(item) if query.loads_items else None}
            groups.setdefault(tuple(rank(group(row)) for group in query.groups), []).append(row)
    assert query.select
    values = [query.select(next(iter(rows), search.scope) | {ROWS: rows.copy}) for rows in groups.values()]
    offset, limit = query.window(search.scope)
    page.rows = [orjson.dumps(value) for value in values if value is not UNDEFINED][offset:][:limit]


def _mean(sizes: list[int]) -> float:
    return sum(sizes) / len(sizes) if sizes else 0
