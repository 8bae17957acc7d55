"""What the forecast needs to know of a database. Each backend has a `cost_model` module that offers it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from harness.forecast.distribution import Distribution
from harness.forecast.model import TableLoad, TableSize
from harness.forecast.prices import Prices, ServicePrices
from harness.plan.steps import Edit, Fetch, LayoutPlan, Predicate, Query, WriteStep
from harness.study.layouts import Collection
from harness.study.patterns import Pattern
from harness.study.shapes import Row
from harness.target import Kind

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


class Limit(NamedTuple):
    name: str
    # Bytes of a `row`, of a `list` in it, of a `partition` or of a `batch`; the `cells` of a partition; the
    # `operations` of a batch; or a partition's charge a second, for `reads`, `writes` or both (`load`).
    of: Literal[
        "row", "list", "partition", "batch", "cells", "operations", "deleted", "reads", "writes", "load"
    ]
    most: float
    consequence: str  # a sentence: what happens past it, or what to do
    hard: bool = True
    only_on: str | None = None


class CostModel(Protocol):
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

    def batch_rows(self, collection: Collection) -> int:
        """The most writes that the client sends in one request."""


class Offer(NamedTuple):
    """One way of paying for throughput."""

    name: str
    monthly: float | None  # in all regions; None if it cannot serve this load
    formula: str
    note: str | None = None


class Tariff(Protocol):
    """A backend's `cost_model` module has one beside its `CostModel`."""

    service: str

    def prices(self, prices: Prices) -> ServicePrices: ...

    def offers(
        self, tables: dict[str, TableSize], loads: dict[str, TableLoad], prices: Prices
    ) -> list[Offer]:
        """A month under each way of paying, given each table's charge a second."""


def costing_for(kind: Kind, plan: LayoutPlan) -> CostModel:
    cost_model: CostModel = import_module(f"harness.backends.{kind}.costing").Costing(plan)
    return cost_model


def tariff_for(kind: str) -> Tariff:
    tariff: Tariff = import_module(f"harness.backends.{kind}.costing").Tariff()
    return tariff
