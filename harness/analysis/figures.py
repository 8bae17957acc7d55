"""A layout's sums and histograms as figures: for each pattern, and for the mix."""

from collections.abc import Callable, Mapping
from typing import Self

from pydantic import BaseModel, Field

from harness.analysis.design import Design
from harness.analysis.mismeasured import outgrown, too_often_refused, undersampled
from harness.analysis.server_work import corrected, cpu_figures, measured_cpu
from harness.backends.cluster import TableEvidence
from harness.backends.registry import backend_named
from harness.check import CheckResult
from harness.errors import ErrorKind
from harness.forecast.model import Deployment, Forecast
from harness.forecast.projection import with_measured
from harness.run.histogram import Histogram
from harness.run.measurement import (
    HighestRate,
    HotKey,
    LayoutMeasurement,
    LoadFigures,
    PatternMeasurement,
    ServerMeasurement,
    Usage,
)
from harness.target import TargetInfo

_CURVE = (0.1, 0.25, 0.5, 0.65, 0.75, 0.85, 0.9, 0.95, 0.975, 0.99, 0.995, 0.999)


class LatencyPercentiles(BaseModel):
    """Milliseconds. A percentile is None if there are too few samples for it."""

    p50: float | None = None
    p90: float | None = None
    p95: float | None = None
    p99: float | None = None
    mean: float | None = None
    max: float | None = None

    @classmethod
    def of(cls, times: Histogram) -> Self:
        if not times.count:
            return cls()
        percentiles = {f"p{rank}": _ms(times.quantile(rank / 100)) for rank in (50, 90, 95, 99)}
        return cls(**percentiles, mean=_ms(times.mean_us), max=_ms(times.max_us))


class Projections(BaseModel):
    """What is known of a pattern, or of the mix, with no run. In the mix, each is weighted by `rate`."""

    rate: float  # in production
    handwritten: bool = False  # for the mix: any of its patterns
    modelled_charge_per_op: float | None  # from the study alone, at the run's size
    projected_charge_per_op: float | None  # at production size
    projected_requests_per_op: float | None = None
    # On a cluster, for one operation over all nodes, if they are warm and have the model's cores:
    modelled_cpu_ms: float | None = None  # from the study alone, at the run's size
    projected_cpu_ms: float | None = None  # at production size, with compaction


class Figures(Projections):
    """Counts are the run's own. In the mix, every mean, share and percentile is weighted by `rate`."""

    operations: int
    errors: int
    never_started: int
    errors_by_kind: dict[ErrorKind, int]
    error_examples: dict[ErrorKind, str]
    throttled: int
    throttle_wait_s: float
    conflicts: int
    error_rate: float | None  # operations that never started count as failed
    empty_share: float | None  # of the reads that succeeded
    requests_per_op: float | None
    rows_per_op: float | None
    bytes_per_op: float | None
    charge_per_op: float | None  # in the run, and measured or modelled as the target says
    server_cpu_ms: float | None = None  # measured over all nodes, if the harness started them
    server_cpu_interval_ms: tuple[float, float] | None = None
    typical_ms: float | None  # each pattern's median service time: what a verdict on latency compares
    latency_ms: LatencyPercentiles  # of successes, from the scheduled start
    service_ms: LatencyPercentiles  # of successes, from the real start


class LayoutResult(BaseModel):
    failure: str | None  # why it could not be created or loaded
    check: CheckResult | None
    drift: CheckResult | None  # the audit after the last round
    patterns: dict[str, Figures]  # empty, like the mix, if no round was measured
    mix: Figures | None
    latency_curve: list[tuple[float, float]]  # of the mix: a share of operations, and their milliseconds
    lag_ms: LatencyPercentiles  # real less scheduled start
    operations_per_s: float | None
    busiest: float  # the highest share of a core that one generator used in one round
    lost_writes: int
    first_write_error: str | None = None
    hottest: dict[str, HotKey]
    load: LoadFigures
    deployment: Deployment | None = None  # None only in a result of the first release
    capacity: HighestRate = Field(default_factory=HighestRate)
    tables: dict[str, TableEvidence] = {}  # on a cluster
    # The patterns that are projected by the model alone: see `mismeasured.py`.
    too_often_refused: dict[str, float] = {}
    outgrown: dict[str, str] = {}
    undersampled: dict[str, float] = {}
    design: Design  # its forecasts scaled to what the run measured


def layout_result(
    measured: LayoutMeasurement, design: Design, target: TargetInfo, servers: ServerMeasurement | None
) -> LayoutResult:
    patterns = measured.patterns if any(p.rounds for p in measured.patterns.values()) else {}
    reads = {name for name, pattern in design.patterns.items() if pattern.kind == "read"}
    refused = too_often_refused(patterns, design)
    swollen = outgrown(patterns, design) if target.unit == design.forecast.unit else {}
    uncertain = undersampled(patterns, design)
    spoilt = refused.keys() | swollen.keys() | uncertain.keys()
    clean = {name: pattern.clean_charge_per_op for name, pattern in patterns.items() if name not in spoilt}
    charges = {name: charge for name, charge in clean.items() if charge is not None}
    tariff = backend_named(design.database).tariff
    model = design.forecast
    forecast = with_measured(model, charges, target, tariff, design.prices) if charges else model

    cluster = corrected(design, measured, servers, but=spoilt)
    design = design.model_copy(update={"forecast": forecast, "cluster": cluster})

    def figures(some: Mapping[str, PatternMeasurement]) -> Figures:
        found = _figures(some, reads, model, forecast, target)
        rates = {name: pattern.rate for name, pattern in some.items()}
        return found.model_copy(
            update=cpu_figures(rates, design.cluster) | measured_cpu(rates, measured, servers)
        )

    mix = figures(patterns) if patterns else None
    return LayoutResult(
        failure=measured.failure,
        check=measured.check,
        drift=measured.drift,
        too_often_refused=refused,
        outgrown=swollen,
        undersampled=uncertain,
        patterns={name: figures({name: pattern}) for name, pattern in patterns.items()},
        mix=mix,
        latency_curve=_curve(_mixed(patterns, "latency")),
        lag_ms=LatencyPercentiles.of(measured.lag),
        operations_per_s=mix.operations / measured.seconds if mix and measured.seconds else None,
        busiest=measured.busiest,
        lost_writes=measured.lost_writes,
        first_write_error=measured.first_write_error,
        hottest=measured.hottest,
        load=measured.load,
        deployment=design.judged.deployment,
        capacity=measured.capacity,
        tables=measured.tables,
        design=design,
    )


def _figures(
    patterns: Mapping[str, PatternMeasurement],
    reads: set[str],
    model: Forecast,
    forecast: Forecast,
    target: TargetInfo,
) -> Figures:
    total = Usage()
    for pattern in patterns.values():
        total.add(pattern)

    def mean(
        figure: Callable[[str, PatternMeasurement], float | None], only: set[str] | None = None
    ) -> float | None:
        parts = [(p.rate, figure(name, p)) for name, p in patterns.items() if only is None or name in only]
        known = [rate * value for rate, value in parts if value is not None]
        return sum(known) / sum(rate for rate, _ in parts) if known and len(known) == len(parts) else None

    def per_op(name: str) -> float | None:
        return mean(lambda _, p: _share(getattr(p, name), p.operations))

    def modelled(name: str, _: PatternMeasurement) -> float | None:
        cost = model.patterns[name].run
        return cost.charge if cost and model.unit == target.unit else None

    # The client counts units even for a layout that the billed service cannot hold, where they mean nothing.
    charged = target.charge == "measured" or (target.charge == "modelled" and not forecast.unknown)
    return Figures(
        handwritten=any(p.handwritten for p in patterns.values()),
        rate=sum(pattern.rate for pattern in patterns.values()),
        operations=total.operations,
        errors=total.failures,
        never_started=total.never_started,
        errors_by_kind=total.errors,
        error_examples=total.examples,
        throttled=total.throttled,
        throttle_wait_s=total.throttle_wait_s,
        conflicts=total.conflicts,
        error_rate=mean(lambda _, p: _share(p.failures + p.never_started, p.operations + p.never_started)),
        empty_share=mean(lambda _, p: _share(p.empty, p.operations - p.failures), reads),
        requests_per_op=per_op("requests"),
        rows_per_op=per_op("rows"),
        bytes_per_op=per_op("bytes"),
        charge_per_op=mean(lambda _, p: p.charge_per_success) if charged else None,
        modelled_charge_per_op=mean(modelled) if charged else None,
        projected_charge_per_op=mean(lambda name, _: forecast.patterns[name].charge) if charged else None,
        projected_requests_per_op=mean(lambda name, _: forecast.patterns[name].requests),
        typical_ms=mean(lambda _, p: _ms(p.succeeded.service.quantile(0.5))),
        latency_ms=LatencyPercentiles.of(_mixed(patterns, "latency")),
        service_ms=LatencyPercentiles.of(_mixed(patterns, "service")),
    )


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _ms(microseconds: float | None) -> float | None:
    return None if microseconds is None else round(microseconds / 1000, 3)


def _mixed(patterns: Mapping[str, PatternMeasurement], timing: str) -> Histogram:
    """Empty if some pattern never succeeded: the others alone would flatter the layout."""
    parts: list[tuple[Histogram, float]] = [(getattr(p.succeeded, timing), p.rate) for p in patterns.values()]
    return Histogram.mix(parts) if all(times.count for times, _ in parts) else Histogram()


def _curve(times: Histogram) -> list[tuple[float, float]]:
    return [(share, ms) for share in _CURVE if (ms := _ms(times.quantile(share))) is not None]
