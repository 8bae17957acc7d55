"""Starts the target that a backend's bare name stands for."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import NoReturn

from harness.backends.cosmos.tariff import CosmosPrices
from harness.forecast.prices import Prices
from harness.local.cassandra.handle import NodeHandle, require_alive

DEFAULT_NODES = {"cassandra": 3}  # of the local targets that have any
_WATCH_EVERY_S = 0.5


@dataclass(frozen=True)
class Launch:
    note: Callable[[str], object]  # hears of any download
    port: int  # 0 is any free one
    nodes: int | None
    prices: Prices


@dataclass(frozen=True)
class RunningTarget:
    url: str
    nodes: list[NodeHandle] = field(default_factory=list)

    def watch(self) -> NoReturn:
        """Raises TargetFailed once a node has died."""
        while True:
            require_alive(self.nodes)
            time.sleep(_WATCH_EVERY_S)


@contextmanager
def _cosmos(launch: Launch) -> Iterator[RunningTarget]:
    from harness.local import cosmos

    charges = launch.prices.of(CosmosPrices).charges.model_dump()
    # The strongest level serves any study, and the client lowers it to what each pattern asks for.
    with cosmos.running(launch.port, consistency="Strong", charges=charges) as url:
        yield RunningTarget(url)


@contextmanager
def _cassandra(launch: Launch) -> Iterator[RunningTarget]:
    from harness.local import cassandra

    with cassandra.running(launch.port, on_fetch=launch.note, nodes=launch.nodes or 1) as cluster:
        yield RunningTarget(cluster.url, cluster.handles)


LAUNCHERS: dict[str, Callable[[Launch], AbstractContextManager[RunningTarget]]] = {
    "cosmos": _cosmos,
    "cassandra": _cassandra,
}
