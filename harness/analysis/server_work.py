"""The servers' CPU time as figures, and a cluster's forecast as a run corrects it."""

from collections.abc import Callable, Container, Mapping
from statistics import mean
from typing import Any

import numpy as np
from pydantic import BaseModel

from harness.analysis.design import Design
from harness.analysis.statistics import mean_interval
from harness.forecast.model import Forecast, PatternForecast
from harness.forecast.projection import with_servers
from harness.run.measurement import LayoutMeasurement, ServerMeasurement


class ServerState(BaseModel):
    """How the nodes were while their CPU time was measured."""

    rounds: int
    slowness: float  # their time for plain requests, as a multiple of the model's
    compiling: float  # the share of their CPU that went on that, and is in no figure


def state_of(servers: ServerMeasurement | None) -> ServerState | None:
    if not (servers and servers.slowness):
        return None
    patterns = list(servers.slowness.values())
    slowness = float(np.median(patterns)) * servers.with_garbage
    return ServerState(rounds=len(patterns[0]), slowness=slowness, compiling=servers.compiling)


def corrected(
    design: Design, measured: LayoutMeasurement, servers: ServerMeasurement | None, but: Container[str] = ()
) -> Forecast | None:
    """Each measured time is first divided by how slow the run's nodes were at plain requests."""
    if not design.cluster:
        return None
    cpu_ms = {}
    for name, rounds in measured.server_cpu_ms.items():
        assert servers
        if name not in but:
            cpu_ms[name] = mean(rounds) / mean(servers.slowness[name])
    loaded = {name: table.loaded_bytes for name, table in measured.tables.items() if table.loaded_bytes}
    return with_servers(design.cluster, cpu_ms, loaded, design.tariff, design.prices)


def cpu_figures(rates: Mapping[str, float], cluster: Forecast | None) -> dict[str, Any]:
    """Of `Projections`, for these patterns weighted by their rates."""
    if not cluster:
        return {}

    def weighted(figure: Callable[[PatternForecast], float | None]) -> float | None:
        values = [figure(cluster.patterns[name]) for name in rates]
        return None if None in values else float(np.average(np.array(values), weights=list(rates.values())))

    return {
        "modelled_cpu_ms": weighted(lambda each: each.run.charge if each.run else None),
        "projected_cpu_ms": weighted(lambda each: each.charge),
        "projected_requests_per_op": weighted(lambda each: each.requests),
    }


def measured_cpu(
    rates: Mapping[str, float], measured: LayoutMeasurement, servers: ServerMeasurement | None
) -> dict[str, Any]:
    """Of `Figures`, likewise."""
    if not (servers and measured.server_cpu_ms):
        return {}
    by_pattern = [measured.server_cpu_ms[name] for name in rates]
    rounds = np.average(by_pattern, axis=0, weights=list(rates.values())) * servers.with_garbage
    return {"server_cpu_ms": float(rounds.mean()), "server_cpu_interval_ms": mean_interval(rounds.tolist())}
