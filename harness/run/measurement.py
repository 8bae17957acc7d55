"""What a run observed: plain data, and all that a verdict and a report need from it."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from harness.backends.cluster import TableEvidence
from harness.check import CheckResult
from harness.errors import ErrorKind
from harness.run.histogram import Histogram
from harness.target import Owned, TargetInfo

Stage = Literal[
    "connect", "create", "load", "check", "warm up", "measure", "measure CPU", "audit", "capacity", "clean up"
]

FULL_CPU = 0.9  # of a core, at which a generator is taken to have run out


class Timings(BaseModel):
    latency: Histogram = Field(default_factory=Histogram)  # from the scheduled start
    service: Histogram = Field(default_factory=Histogram)  # from the real start

    def add(self, other: "Timings") -> None:
        self.latency.add(other.latency)
        self.service.add(other.service)


class Usage(BaseModel):
    """Sums over operations of one pattern under one layout. Failed ones and deferred work are included."""

    operations: int = 0  # those that started, whether they succeeded or not
    never_started: int = 0
    empty: int = 0  # succeeded, but found no record
    requests: int = 0
    rows: int = 0
    bytes: int = 0
    charge: float = 0.0  # means nothing where `TargetInfo.charge` is unknown
    throttled: int = 0  # requests
    # Those of them whose answer named a physical partition: by table, then by that partition's id.
    throttled_at: dict[str, Counter[str]] = Field(default_factory=dict)
    throttle_wait_s: float = 0.0
    conflicts: int = 0
    wasted_charge: float = 0.0  # the part of `charge` that went on lost races, and on operations that failed
    failed_charge: float = 0.0  # the part of `charge`, and below of `requests`, that failed operations used
    failed_requests: int = 0
    errors: dict[ErrorKind, int] = Field(default_factory=dict)
    examples: dict[ErrorKind, str] = Field(default_factory=dict)  # one message for each kind of error
    succeeded: Timings = Field(default_factory=Timings)
    failed: Timings = Field(default_factory=Timings)

    @staticmethod
    def sum_of(parts: Iterable["Usage"]) -> "Usage":
        total = Usage()
        for part in parts:
            total.add(part)
        return total

    @property
    def failures(self) -> int:
        return sum(self.errors.values())

    @property
    def successes(self) -> int:
        return self.operations - self.failures

    @property
    def charge_per_success(self) -> float | None:
        """An operation that fails is charged little or nothing, so counting it would flatter its layout."""
        return (self.charge - self.failed_charge) / self.successes if self.successes else None

    @property
    def requests_per_success(self) -> float | None:
        return (self.requests - self.failed_requests) / self.successes if self.successes else None

    @property
    def clean_charge_per_op(self) -> float | None:
        """What an operation costs if it neither fails nor races. A run's few records are fought over far
        more than production's, so this is what is projected.
        """
        return (self.charge - self.wasted_charge) / self.successes if self.successes else None

    def add(self, other: "Usage") -> None:
        for name in _SUMS:
            setattr(self, name, getattr(self, name) + getattr(other, name))
        for kind, count in other.errors.items():
            self.errors[kind] = self.errors.get(kind, 0) + count
        for table, partitions in other.throttled_at.items():
            self.throttled_at.setdefault(table, Counter()).update(partitions)
        self.examples = other.examples | self.examples
        self.succeeded.add(other.succeeded)
        self.failed.add(other.failed)


_SUMS = [name for name, field in Usage.model_fields.items() if field.annotation in (int, float)]


class Spread(NamedTuple):
    """Microseconds."""

    mean: float
    p50: float
    p90: float


class RoundFigures(NamedTuple):
    """One pattern's part in one round. The times are those of its successes: None if it had none."""

    operations: int
    charge: float
    service: Spread | None
    latency: Spread | None


class PatternMeasurement(Usage):
    rate: float  # in production. Rare patterns are oversampled, so weight by this and never by `operations`.
    handwritten: bool = False
    rounds: list[RoundFigures] = Field(default_factory=list)  # entry n is the same operations in every layout


class LoadFigures(BaseModel):
    rows: int = 0
    seconds: float = 0.0
    cpu_s: float = 0.0  # of the loaders, generating the rows included
    requests: int = 0
    charge: float = 0.0

    def plus(self, shares: "list[LoadFigures]") -> "LoadFigures":
        """With the shares that the workers have then loaded, all at the same time."""
        parts = [self, *shares]
        return LoadFigures(
            rows=sum(each.rows for each in parts),
            seconds=self.seconds + max((each.seconds for each in shares), default=0),
            cpu_s=sum(each.cpu_s for each in parts),
            requests=sum(each.requests for each in parts),
            charge=sum(each.charge for each in parts),
        )


class HotKey(BaseModel):
    """A table's busiest partition. Its share of the table's requests is weighted by `rate`."""

    key: str
    share: float  # a lower bound, which is close unless the load is spread thin
    requests: int  # to the whole table, in the run


class HighestRate(BaseModel):
    """What `capacity` found. All is None after `compare`."""

    operations_per_s: float | None = None  # the highest rate that held; None if none did
    p99_ms: float | None = None  # at that rate
    failed_at: float | None = None  # the lowest that did not
    limit: Literal["target", "generator", "data"] | None = None  # what gave out
    why: str | None = None


class ServerMeasurement(BaseModel):
    """The state of nodes on this machine, while their CPU time was measured."""

    # By pattern, for each round: the nodes' time for plain requests, as a multiple of the model's.
    slowness: dict[str, list[float]] = Field(default_factory=dict)
    with_garbage: float = 1  # what collecting it adds to every time, as a factor
    compiling: float = 0  # the share of their CPU


class LayoutMeasurement(BaseModel):
    load: LoadFigures = Field(default_factory=LoadFigures)
    failure: str | None = None  # why it could not be created or loaded; then it has nothing below
    check: CheckResult | None = None
    drift: CheckResult | None = None  # the audit after the last round; None if there was none
    patterns: dict[str, PatternMeasurement] = Field(default_factory=dict)
    hottest: dict[str, HotKey] = Field(default_factory=dict)  # by table
    # Writes that failed or never started, in the warm-up too. After one, the layout's records differ from
    # the others', and later operations may find nothing.
    lost_writes: int = 0
    first_write_error: str | None = None  # The warm-up's errors are in no other figure.
    seconds: float = 0.0  # that its rounds took
    cpu_s: float = 0.0  # of the generators, in those rounds
    busiest: float = 0.0  # the highest share of a core that one generator used in one round
    lag: Histogram = Field(default_factory=Histogram)  # real less scheduled start; zero in a closed loop
    server_cpu_ms: dict[str, list[float]] = Field(
        default_factory=dict
    )  # by pattern: an operation's, by round
    tables: dict[str, TableEvidence] = Field(default_factory=dict)  # on a cluster
    capacity: HighestRate = Field(default_factory=HighestRate)


class RunSettings(BaseModel):
    """What the run really used."""

    run: str
    seed: int
    processes: int  # workers, on all hosts
    rate: float | None = None  # None in a closed loop, or if the run ended before one was picked
    users: int | None = None
    probed: bool = False  # the rate was picked by the probe
    duration_s: float  # planned for each layout; shorter than asked if records would have run out
    rounds: int = 0  # whole rounds measured
    planned_rounds: int = 0
    settled: bool = False  # it stopped short of those, since they could not have changed the verdict
    warm_up_operations: int = 0  # for each layout
    p99_ms: float | None = None  # that `capacity` was asked to keep


class Measurement(BaseModel):
    target: TargetInfo
    settings: RunSettings
    servers: ServerMeasurement | None = None
    layouts: dict[str, LayoutMeasurement] = Field(default_factory=dict)
    skipped: dict[str, str] = Field(default_factory=dict)  # layouts that the database cannot express, and why
    requests: int = 0  # for data, in all stages: the warm-up and unfinished rounds too
    charge: float = 0.0
    aborted: str | None = None  # why the run ended early
    interrupted: bool = False  # by a signal to the process that started it
    dead_workers: list[str] = Field(default_factory=list)
    kept: list[Owned] = Field(default_factory=list)  # left on the target, as asked
    not_removed: list[str] = Field(default_factory=list)  # left against the run's will, each with the cause
