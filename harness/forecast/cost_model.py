"""What the forecast needs to know of a database. Each backend has a `costing` module that offers it.

>>> from harness.estimate.samples import sample_row
>>> layout = planned(customers, "referenced", cosmos)
>>> passwords = layout.collections["passwords"]
>>> size = cosmos.cost_model(layout).weigh(passwords, sample_row(passwords, 0))
>>> size.stored - size.size  # the properties that the service adds
210
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Literal, NamedTuple, Protocol

from harness.estimate.distribution import ONE, Distribution
from harness.estimate.row_sizes import RowSize, RowSizes
from harness.forecast.model import (
    Breach,
    ClusterSize,
    ContainerSetting,
    LoadSpread,
    TableCapacity,
    TableLoad,
    TableSize,
)
from harness.forecast.prices import Prices, ServicePrices
from harness.plan.steps import Edit, Fetch, Predicate, Query, WriteStep
from harness.study.consistency import Consistency
from harness.study.layouts import Collection
from harness.study.patterns import Pattern
from harness.study.shapes import Row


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
    listed: float = 1  # the values in its IN
    spans: Distribution = ONE  # the physical partitions that hold the data under its prefix of the key
    rows_in_partition: float = 1  # on average, for a scan

    @property
    def consistency(self) -> Consistency:
        return self.query.lead.latest or self.pattern.consistency


@dataclass(frozen=True)
class WriteModel:
    """The write of one row."""

    pattern: Pattern
    write: WriteStep
    kind: Literal["insert", "delete", "update"]  # a move is a delete and an insert
    rows: RowSizes
    edits: dict[Edit, float] = field(default_factory=dict)  # how often each is made in the row
    covered: float = 1  # the rows that a delete of a range removes
    replaces: float = 0  # the chance that an insert finds a row under its key


@dataclass(frozen=True)
class Work:
    """What a request, or the write of one row, costs on average."""

    charge: float
    hidden: float = 0  # billed on top, for data that the client never sees
    requests: float = 1
    visit: float = 0  # the charge for each further physical partition, which is also a further request
    unbacked: dict[str, float] = field(default_factory=dict)  # shares of the charge, by what they rest on
    sent: Distribution | None = None  # the bytes of a write
    per_request: float = 0  # for the write of a row: what each request adds, however many rows it has
    in_log: float = 0  # and what the row adds if it is part of a logged batch,
    per_log: float = 0  # and what that batch itself adds
    surcharge: float = 0  # what the servers do beyond what the charge shows. Only the planner heeds it
    conditional: float = 0  # those of its requests that must take turns within their partition

    @property
    def billed(self) -> float:
        return self.charge + self.hidden

    def spanning(self, partitions: float) -> Work:
        """A query that is routed to that many physical partitions, rather than to one."""
        further = partitions - 1
        return replace(self, charge=self.charge + self.visit * further, requests=self.requests + further)

    def times(self, count: float) -> Work:
        return replace(
            self,
            charge=self.charge * count,
            hidden=self.hidden * count,
            requests=self.requests * count,
            visit=self.visit * count,
            surcharge=self.surcharge * count,
            conditional=self.conditional * count,
        )


Limited = Literal[
    # Bytes:
    "row",
    "list",  # within a row
    "partition",
    "batch",
    "logged batch",  # over all its partitions
    "partition key",
    "clustering key",
    # Counts:
    "cells",  # of a partition
    "operations",  # of a batch
    "deleted",  # rows, by one range delete
    "columns",  # of a row, beside its key
    "expiring columns",  # the same, where there is a TTL
    "tombstones",  # that one page of a read crosses
    # A partition's load at the peak:
    "reads",  # their charge a second
    "writes",
    "load",  # both
    "conditional",  # writes a second
]


class Limit(NamedTuple):
    name: str
    of: Limited
    most: float
    consequence: str  # a sentence: what happens past it, or what to do
    hard: bool = True
    only_on: str | None = None  # a product
    not_on: tuple[str, ...] = ()


class PhysicalPartitions(NamedTuple):
    """Where a table is split into parts that share its throughput evenly."""

    holds: float  # bytes
    gives: float  # charge a second
    least_throughput: Callable[[float], float]  # that a table of so many bytes can be given


class Tombstones(NamedTuple):
    """Where a delete leaves a mark that reads must step over."""

    grace_days: float
    page_rows: int
    seeking: Callable[[Fetch], tuple[Predicate, ...]]  # those of its predicates that spare the server rows


class CostModel(Protocol):
    database: str  # the backend's name
    tariff: Tariff
    unit: str
    row_noun: str
    has_cells: bool
    unknown: str | None  # why this layout has no charge
    physical_partitions: PhysicalPartitions | None
    tombstones: Tombstones | None
    term_ranges: dict[str, tuple[float, float]]  # as in a `Forecast`

    def row_overhead(self, rows: RowSizes) -> float:
        """The bytes that each row adds to the bill for storage, beyond its values and its partition key."""

    def feed_charge(self, row_bytes: float) -> float:
        """For deferred upkeep to learn of one changed row."""

    def index_share(self, collection: Collection) -> float:
        """What the indexes of its rows add to the bill for storage, as a share of those rows."""

    def limits(self, prices: Prices) -> tuple[Limit, ...]: ...

    def weigh(self, collection: Collection, row: Row) -> RowSize: ...

    def read(self, reading: ReadModel) -> Work: ...

    def write(self, writing: WriteModel) -> Work: ...


class Offer(NamedTuple):
    """One way of paying for throughput."""

    name: str
    monthly: float | None  # in all regions; None if it cannot serve this load
    formula: str
    note: str | None = None
    containers: Mapping[str, ContainerSetting] = MappingProxyType({})
    tables: Mapping[str, TableCapacity] = MappingProxyType({})
    at_minimum: bool = False  # minimums, and not the charge, set most of it
    throttles: bool = False  # some partition needs more than any payment gives
    free_gb: float = 0
    cluster: ClusterSize | None = None  # where what is paid for is nodes
    physical_partitions: int | None = None  # of every table, where the offer itself decides that
    breaches: tuple[Breach, ...] = ()  # the limits that the load passes on it
    spreads: Callable[[], dict[str, LoadSpread]] = dict  # as in a `Deployment`; only one offer is asked


class Tariff(Protocol):
    """How the service that bills for a database does so."""

    service: str
    price_list: type[ServicePrices]

    def offers(
        self, tables: dict[str, TableSize], loads: dict[str, TableLoad], prices: Prices
    ) -> list[Offer]:
        """A month under each way of paying, given each table's charge a second."""
