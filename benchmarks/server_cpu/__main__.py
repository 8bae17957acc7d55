"""Times each probe on three warm nodes, in shuffled rounds, and solves for the constants. It needs Linux."""
# ruff: noqa: E402

from gevent import monkey

monkey.patch_all()

import random
import statistics
import time
from collections import defaultdict
from contextlib import closing, suppress

import gevent
import numpy as np

from benchmarks.server_cpu import probes
from benchmarks.server_cpu.probes import Probe
from harness.backends.cassandra.servers.constants import MICROSECONDS
from harness.errors import RequestFailed
from harness.local import cassandra
from harness.local.cassandra.handle import CpuClock, nodetool

_IN_FLIGHT = 32
_ROUNDS = 30
_WARM = 0.05  # the compiler's share of the servers' CPU in a round
_MOST_WARM_UP_S = 180


def _turn(probe: Probe, clock: CpuClock) -> float:
    """Microseconds for each request."""
    slots = iter(range(probe.requests))

    def user() -> None:
        for _ in slots:
            with suppress(RequestFailed):  # A stall can time one out. The median passes over such a turn.
                probe.send().get()

    before = clock.read()
    gevent.joinall([gevent.spawn(user) for _ in range(_IN_FLIGHT)], raise_error=True)
    return clock.read_when_quiet().since(before).serving / probe.requests * 1e6


def _round(named: dict[str, Probe], clock: CpuClock) -> dict[str, float]:
    clock.find_threads()
    return {name: _turn(named[name], clock) for name in random.sample(list(named), len(named))}


def _warm_up(named: dict[str, Probe], clock: CpuClock) -> None:
    began = time.monotonic()
    while time.monotonic() - began < _MOST_WARM_UP_S:
        before = clock.read()
        _round(named, clock)
        spent = clock.read().since(before)
        if spent.compiling < _WARM * sum(spent):
            return


def solve(counts: list[dict[str, float]], times: list[float]) -> dict[str, float]:
    """By least squares on the relative errors."""
    names = list(dict.fromkeys(name for each in counts for name in each))
    matrix = np.array([[each.get(name, 0) for name in names] for each in counts]) / np.array(times)[:, None]
    return dict(zip(names, np.linalg.lstsq(matrix, np.ones(len(times)))[0].tolist(), strict=True))


def main() -> None:
    with cassandra.running(nodes=3) as cluster, closing(probes.Tables(cluster.url)) as tables:
        tables.fill(cluster.flush)
        named, clock = probes.reads(tables) | probes.writes(tables), CpuClock(cluster.handles)
        _warm_up(named, clock)
        before, rounds = clock.read(), defaultdict(list)
        for _ in range(_ROUNDS):
            for name, microseconds in _round(named, clock).items():
                rounds[name].append(microseconds)
        spent = clock.read().since(before)
        with_garbage = 1 + spent.collecting / spent.serving
        times = {name: statistics.median(rounds[name]) * with_garbage for name in named}
        counts = {name: probe.counts for name, probe in named.items()}
        for table, compacted in probes.compactions().items():
            before = clock.read()
            nodetool(cluster.handles, "compact", "three", table)
            clock.find_threads()
            times[f"compacting {table}"] = clock.read().since(before).compacting * 1e6
            counts[f"compacting {table}"] = compacted

    constants = solve(list(counts.values()), list(times.values()))
    print("| Probe | Measured, µs | By these constants |\n|---|--:|--:|")
    for name, measured in times.items():
        fitted = sum(constants[each] * count for each, count in counts[name].items())
        print(f"| {name} | {measured:,.0f} | {fitted:,.0f} |")
    print("\n| Constant | Measured, µs | In the model |\n|---|--:|--:|")
    for name, value in constants.items():
        print(f"| {name} | {value:.3g} | {MICROSECONDS[name]:g} |")


main()
