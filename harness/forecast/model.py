"""What a layout will weigh and cost in production: plain data, and all that a verdict and a report need.

>>> Extent(typical=2.5, worst=4).model_dump()
{'typical': 2.5, 'worst': 4.0}
"""

import math
from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, Field

from harness.wording import counted

CPU_UNIT = "ms of server CPU"
COMPRESSION = "the bytes of a compression other than the default"  # a term, until a run weighs them
_SOON = 1.05  # the day on which a limit is passed is found to within this factor


class Extent(BaseModel):
    typical: float  # the mean
    worst: float  # the largest that production is expected to hold


class CollectionSize(BaseModel):
    """The rows of one collection at production size."""

    table: str
    rows: float
    row_bytes: Extent


class DiskUse(BaseModel):
    """One replica of a table on a node's disk: compressed, with its indexes and tombstones."""

    bytes: float
    run_bytes: float  # the same at the run's size, by the model
    run_error: float = 0  # the standard error of what a run loads, as a share of that
    most_fill: float  # the share of a disk that such data may take, so that compaction has room
    measured: bool = False  # `bytes` is scaled by what a run's SSTables took
    growth: float = 1  # of its bytes, by the horizon
    terms: list[str] = Field(default_factory=list)  # that no measurement backs, and that its size goes by
    key: str = ""  # Tables with the same partition key have a key's rows on the same replicas.


class TableSize(BaseModel):
    """A table or container at production size, with every collection that shares it."""

    rows: float
    partitions: float
    partition_rows: Extent
    partition_cells: Extent | None  # None where the database has no cells
    partition_bytes: Extent
    storage_bytes: float  # of one replica, uncompressed
    billed_bytes: float = 0.0  # as the service counts it, with its indexes
    load_keys: float = 1.0  # that its load can be spread by: partitions, or the first levels of a hierarchy
    hierarchical: bool = False
    stated_partitions: int = 1  # the physical ones that the study says it has already
    group: str | None = None  # the database or keyspace
    has_feed: bool = False  # deferred upkeep follows its changes
    physical_partitions: int | None = None  # None where they do not change the charge
    hottest_requests_per_s: float = 0.0  # to the busiest partition
    hottest_charge_per_s: float | None = None
    expiry_charge_per_s: float = 0.0  # of deleting the rows whose TTL runs out, where that is billed
    disk: DiskUse | None = None  # on nodes of one's own


BreachKind = Literal[
    "hot_partition", "large_partition", "tombstones", "materialized_view", "lost_updates", "limit"
]


class Breach(BaseModel):
    """A limit that production passes: a hard one `now` or `later`, or one that is only `advice`."""

    when: Literal["now", "later", "advice"]
    kind: BreachKind = "limit"
    only_on: str | None = None  # the `TargetInfo.product` that has this limit; None is every one
    not_on: list[str] = Field(default_factory=list)
    limit: str  # "item size"
    subject: str  # a collection, a table or a pattern
    message: str  # a whole sentence, which names the subject
    days: float | None = None  # until it is passed; None if it is already
    before_horizon: bool = False  # for `later`
    by_rates: bool = False  # only the patterns' rates imply it, and no `growth`
    is_risk: bool = False  # advice that a verdict must repeat, if the layout leads
    undecided: bool = False  # the study leaves open whether it is passed, and the figures take it not to be
    of_deployment: bool = False  # it is judged anew whenever the layout is priced

    @property
    def disqualifies(self) -> bool:
        return self.when == "now" or self.before_horizon

    def applies_to(self, product: str) -> bool:
        return self.only_on in (None, product) and product not in self.not_on


class Cost(BaseModel):
    """One operation on average, deferred work included."""

    requests: float
    charge: float | None  # as a run would meter it; None is unknown
    hidden: float = 0.0  # billed on top, for data that the client never sees, as when a filter drops rows

    @property
    def billed(self) -> float:
        return (self.charge or 0) + self.hidden


class Deviation(BaseModel):
    """How far one operation's charge in a run strays from the mean, by the sizes of its rows and lists."""

    share: float  # of the mean
    records: float | None  # that the run picks among, as if evenly; None if each operation makes its own

    def of_mean(self, operations: int) -> float:
        """The standard error of what that many operations are charged, as a share of it."""
        return self.share * math.sqrt(1 / max(operations, 1) + (1 / self.records if self.records else 0))


class TableLoad(BaseModel):
    """The part of an operation's production charge that falls on one table."""

    reads: float = 0.0
    writes: float = 0.0
    hottest_reads: float = 0.0  # the parts of those that fall on its busiest partition
    hottest_writes: float = 0.0
    prefix_reads: float = 0.0  # and on one physical partition, from one first level of a hierarchical key
    prefix_writes: float = 0.0
    visits: float = 0.0  # what each physical partition pays of `reads`, for queries that cross them all

    def times(self, factor: float) -> "TableLoad":
        return TableLoad(**{name: value * factor for name, value in vars(self).items()})

    def plus(self, other: "TableLoad") -> "TableLoad":
        return TableLoad(**{name: value + getattr(other, name) for name, value in vars(self).items()})


class PatternForecast(BaseModel):
    rate: float
    writes: bool = False
    run: Cost | None  # modelled at the run's size; None for a hand-written pattern
    production: Cost | None  # modelled at production size
    measured: float | None = None  # the charge that a run saw
    # What the verdict and the bill rest on: measured x production / run, or else whichever is known,
    # with the hidden part.
    charge: float | None
    unbacked: float = 0.0  # the share of `charge` that rests on charges which no measurement backs
    unbacked_by: list[str] = Field(default_factory=list)  # "patch", "batch", ...
    terms: dict[str, float] = Field(default_factory=dict)  # `unbacked`, by what it rests on
    tables: dict[str, TableLoad] = Field(default_factory=dict)  # `charge`, by table; empty if hand-written
    from_run: float = 1  # for a hand-written pattern: its charge in production, as a multiple of a run's
    crossings: dict[str, float] = Field(default_factory=dict)  # its queries with no partition key, by table
    # By table: the share by which one operation of a run lengthens the list or partition that it adds to.
    appends: dict[str, float] = Field(default_factory=dict)
    finds_nothing: float = 0  # the share of a run's writes that should change no record
    deviation: Deviation | None = None  # None unless a few rows are very large
    tombstones: float | None = None  # the most that one page crosses; None where there is no such thing

    @property
    def requests(self) -> float | None:
        return self.production.requests if self.production else None


class Bill(BaseModel):
    """A month under one way of paying."""

    name: str  # "manual", "autoscale", "serverless", "on-demand", ...
    throughput: float | None  # None is unknown, or not on offer
    storage: float
    total: float | None
    formula: str  # in words, with the prices
    note: str | None = None  # why the total is None, or what minimum it rests on


class ContainerSetting(BaseModel):
    mode: str  # "manual", "autoscale", "dynamic autoscale", "serverless" or "shared"
    shared_mode: str | None = None  # of the database's throughput, if the container shares that
    ru_per_s: float | None  # to set: the manual throughput, or autoscale's maximum. If shared, the database's
    physical_partitions: int


class TableCapacity(BaseModel):
    """The units a second to provision for a table on Amazon Keyspaces, in each region."""

    read_units: int
    write_units: int


SetBy = Literal["replicas", "CPU", "the hottest partition", "queries with no partition key", "disk"]


class ClusterSize(BaseModel):
    """The nodes of one region, and what sets their number."""

    nodes: int
    fewest: int  # if the work and the data are at the low end of what they may be
    most: int | None  # and at the high end; None if no number would then serve
    needed: float  # before it is rounded up to a whole node, and raised to the replicas
    set_by: SetBy
    cores: float  # that are busy at the peak
    disk_bytes: float  # of all replicas


class LoadSpread(BaseModel):
    """The peak's load in one region, on a container's physical partitions or on a cluster's nodes."""

    parts: int
    hot_parts: int = 1  # those that have the hottest key
    busiest: float  # the load on each of those
    others: float  # and on each of the rest
    hottest_key: float  # its part of `busiest`
    most: float  # that one can serve


class Deployment(BaseModel):
    """The cheapest one that holds the data and serves the peak, its hottest partition included."""

    monthly_cost: float | None = None
    nodes: int | None = None  # in all regions
    nodes_range: tuple[int, int | None] | None = None
    monthly_cost_range: tuple[float, float | None] | None = None
    cluster: ClusterSize | None = None
    containers: dict[str, ContainerSetting] = Field(default_factory=dict)
    tables: dict[str, TableCapacity] = Field(default_factory=dict)
    at_minimum: bool = False  # the least that can be bought sets the bill for throughput, and not the load
    monthly_cost_to_lose_a_region: float | None = None  # if the others must then serve all reads
    assumptions: list[str] = Field(default_factory=list)
    spreads: dict[str, LoadSpread] = Field(default_factory=dict)  # by container; a cluster has one


class Money(BaseModel):
    service: str  # that bills
    currency: str
    prices_as_of: str
    regions: int
    bills: list[Bill]
    cheapest: str | None  # a bill's name
    monthly: float | None  # that bill's total


class Forecast(BaseModel):
    database: str
    unit: str  # "RU", "Keyspaces units" or "ms of server CPU"
    collections: dict[str, CollectionSize]
    tables: dict[str, TableSize]
    breaches: list[Breach]  # the gravest first
    patterns: dict[str, PatternForecast]
    charge_per_s: float | None  # of the whole mix in production; None if any pattern's is unknown
    unbacked: float  # the share of it that no measurement backs
    unknown: str | None = None  # why the charge is
    contradictions: list[str] = Field(default_factory=list)  # among the study's figures, and which were used
    relation_doubts: list[str] = Field(default_factory=list)  # related fields whose joint share is unknown
    storage_bytes: float
    money: Money
    deployment: Deployment | None = None  # None only in a result of the first release
    # For each term that no measurement backs: the least and the most it may be, as multiples of the model's.
    term_ranges: dict[str, tuple[float, float]] = Field(default_factory=dict)

    @property
    def nodes(self) -> ClusterSize | None:
        return self.deployment.cluster if self.deployment else None

    @property
    def assumptions(self) -> list[str]:
        """What the bill rests on, as far as that was recorded."""
        if self.deployment:
            return list(self.deployment.assumptions)
        return [counted(self.money.regions, "region")]

    @property
    def risks(self) -> list[Breach]:
        return [breach for breach in self.breaches if breach.is_risk]

    def broken(self, product: str) -> list[Breach]:
        """The limits that disqualify the layout on this product."""
        return [breach for breach in self.breaches if breach.disqualifies and breach.applies_to(product)]


def broken_limits(forecasts: Mapping[str, Forecast], product: str) -> dict[str, list[Breach]]:
    """The limits that disqualify each layout, when they are compared with one another.

    What the rates pile up within a bucket or a TTL disqualifies, and endless growth by the rates only warns.
    So that leaving out the bucket is no way to win, a layout that passes the same limit as soon is out too.
    """
    piled_up = [b for each in forecasts.values() for b in each.broken(product) if b.by_rates and b.days]

    def is_as_bad(breach: Breach) -> bool:
        sooner = (
            b for b in piled_up if b.limit == breach.limit and (breach.days or 0) <= _SOON * (b.days or 0)
        )
        return breach.by_rates and breach.when == "later" and breach.applies_to(product) and any(sooner)

    return {
        name: [*each.broken(product), *(b for b in each.breaches if not b.disqualifies and is_as_bad(b))]
        for name, each in forecasts.items()
    }
