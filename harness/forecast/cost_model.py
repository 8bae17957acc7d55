"""What the forecast needs to know of a database. Each backend has a `costing` module that offers it.

>>> from harness.forecast.samples import sample_row
>>> layout = planned(customers, "referenced", cosmos)
>>> passwords = layout.collections["passwords"]
>>> size = cosmos.cost_model(layout).weigh(passwords, sample_row(passwords, 0))
>>> size.stored - size.size  # the properties that the service adds
210
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from harness.forecast.distribution import Distribution
from harness.forecast.model import TableLoad, TableSize
from harness.forecast.prices import Prices, ServicePrices
from harness.plan.steps import Edit, Fetch, Predicate, Query, WriteStep
from harness.study.layouts import Collection
from harness.study.patterns import Pattern
from harness.study.shapes import Row

if TYPE_CHECKING:
    from harness.forecast.sizing import RowSizes

KB, MB, GB = 1024, 1024**2, 1024**3


class RowSize(NamedTuple):
    """Of one row."""

    size: float  # the bytes that charges and the limit on a row go by
    stored: float  # the bytes that it adds to its partition
    key: float = 0  # the bytes that its partition stores once
    cells: float = 0


class Found(NamedTuple):
    """What one request finds in one collection."""

    fetch: Fetch
    number: Distribution
    rows: RowSizes


@dataclass(frozen=True)
class ReadModel:
    """One request of a query."""

    pattern: Pattern
    query: Query
    found: list[Found]
    passing: Callable[[Iterable[Predicate]], Distribution]  # the first fetch's rows under just these terms


@dataclass(frozen=True)
class WriteModel:
    """The write of one row."""

    pattern: Pattern
    write: WriteStep
    kind: Literal["insert", "delete", "update"]  # a move is a delete and an insert
    rows: RowSizes
    edits: dict[Edit, float] = field(default_factory=dict)  # how often each is made in the row
    covered: float = 1  # the rows that a delete of a range removes


@dataclass(frozen=True)
class Work:
    """What a request, or the write of one row, costs on average."""

    charge: float
    hidden: float = 0  # billed on top, for data that the client never sees
    requests: float = 1
    visit: float = 0  # the charge for each further physical partition, which is also a further request
    unbacked: dict[str, float] = field(default_factory=dict)  # shares of the charge, by what they rest on
    sent: Distribution | None = None  # the bytes of a write

    @property
    def billed(self) -> float:
        return self.charge + self.hidden

    def times(self, count: float) -> Work:
        return replace(
            self,
            charge=self.charge * count,
            hidden=self.hidden * count,
            requests=self.requests * count,
            visit=self.visit * count,
        )


class Limit(NamedTuple):
    name: str
    # Bytes of a `row`, of a `list` in it, of a `partition` or of a `batch`; the `cells` of a partition; the
    # `operations` of a batch; or a partition's charge a second, for `reads`, `writes` or both (`load`).
    of: (
        Literal[
            "row", "list", "partition", "batch", "cells", "operations", "deleted", "reads", "writes", "load"
        ]
        # Bytes of a row's keys; or its columns beside those, in any collection or in one with a TTL.
        | Literal["partition key", "clustering key", "columns", "expiring columns"]
    )
    most: float
    consequence: str  # a sentence: what happens past it, or what to do
    hard: bool = True
    only_on: str | None = None


class CostModel(Protocol):
    database: str  # the backend's name
    tariff: Tariff
    unit: str
    row_noun: str
    has_cells: bool
    limits: tuple[Limit, ...]
    row_overhead: float  # bytes that each row adds to the bill for storage
    unknown: str | None  # why this layout has no charge
    partition_capacity: tuple[float, float] | None  # a physical partition's bytes, and its charge a second

    def weigh(self, collection: Collection, row: Row) -> RowSize: ...

    def read(self, reading: ReadModel) -> Work: ...

    def write(self, writing: WriteModel) -> Work: ...


class Offer(NamedTuple):
    """One way of paying for throughput."""

    name: str
    monthly: float | None  # in all regions; None if it cannot serve this load
    formula: str
    note: str | None = None


class Tariff(Protocol):
    """How the service that bills for a database does so."""

    service: str
    price_list: type[ServicePrices]

    def offers(
        self, tables: dict[str, TableSize], loads: dict[str, TableLoad], prices: Prices
    ) -> list[Offer]:
        """A month under each way of paying, given each table's charge a second."""
