"""What a layout will weigh and cost in production: plain data, and all that a verdict and a report need.

>>> Extent(typical=2.5, worst=4).model_dump()
{'typical': 2.5, 'worst': 4.0}
"""

from typing import Literal

from pydantic import BaseModel, Field


class Extent(BaseModel):
    typical: float  # the mean
    worst: float  # the largest that production is expected to hold


class CollectionSize(BaseModel):
    """The rows of one collection at production size."""

    table: str
    rows: float
    row_bytes: Extent


class TableSize(BaseModel):
    """A table or container at production size, with every collection that shares it."""

    rows: float
    partitions: float
    partition_rows: Extent
    partition_cells: Extent | None  # None where the database has no cells
    partition_bytes: Extent
    storage_bytes: float  # of one replica, uncompressed
    billed_bytes: float = 0.0  # as the service counts it
    physical_partitions: int | None = None  # None where they do not change the charge
    hottest_requests_per_s: float = 0.0  # to the busiest partition
    hottest_charge_per_s: float | None = None


class Breach(BaseModel):
    """A limit that production passes. Only one that is broken `now` disqualifies a layout."""

    when: Literal["now", "later", "advice"]
    only_on: str | None = None  # the `TargetInfo.product` that has this limit; None is every one
    limit: str  # "item size"
    subject: str  # a collection, a table or a pattern
    message: str  # a whole sentence, which names the subject
    days: float | None = None  # until growth passes it; None if it is passed already


class Cost(BaseModel):
    """One operation on average, deferred work included."""

    requests: float
    charge: float | None  # as a run would meter it; None is unknown
    hidden: float = 0.0  # billed on top, for data that the client never sees, as when a filter drops rows


class TableLoad(BaseModel):
    """The part of an operation's production charge that falls on one table."""

    reads: float = 0.0
    writes: float = 0.0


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
    tables: dict[str, TableLoad] = Field(default_factory=dict)  # `charge`, by table; empty if hand-written

    @property
    def requests(self) -> float | None:
        return self.production.requests if self.production else None


class Bill(BaseModel):
    """A month under one way of paying."""

    name: str  # "manual", "autoscale", "serverless", "on-demand", "provisioned"
    throughput: float | None  # None is unknown, or not on offer
    storage: float
    total: float | None
    formula: str  # in words, with the prices
    note: str | None = None  # why the total is None, or what minimum it rests on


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
    unit: str  # "RU" or "Keyspaces units"
    collections: dict[str, CollectionSize]
    tables: dict[str, TableSize]
    breaches: list[Breach]  # the gravest first
    patterns: dict[str, PatternForecast]
    charge_per_s: float | None  # of the whole mix in production; None if any pattern's is unknown
    unbacked: float  # the share of it that no measurement backs
    unknown: str | None = None  # why the charge is
    storage_bytes: float
    money: Money

    def broken(self, product: str) -> list[Breach]:
        """The limits that disqualify the layout on this product."""
        return [b for b in self.breaches if b.when == "now" and b.only_on in (None, product)]
