"""Starts the target that a backend's bare name stands for."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from harness.backends.cosmos.tariff import CosmosPrices
from harness.forecast.prices import Prices


@dataclass(frozen=True)
class RunningTarget:
    url: str
    flush: Callable[[], None] | None = None  # has what was loaded take the path to disk that production's has


@contextmanager
def _cosmos(port: int, note: Callable[[str], object], prices: Prices) -> Iterator[RunningTarget]:
    from harness.local import cosmos

    charges = prices.of(CosmosPrices).charges.model_dump()
    # The strongest level serves any study, and the client lowers it to what each pattern asks for.
    with cosmos.running(port, consistency="Strong", charges=charges) as url:
        yield RunningTarget(url)


@contextmanager
def _cassandra(port: int, note: Callable[[str], object], prices: Prices) -> Iterator[RunningTarget]:
    from harness.local import cassandra

    with cassandra.running(port, on_fetch=note) as server:
        yield RunningTarget(server.url, server.flush)


# Each takes a port, or 0 for a free one, a function that hears of any download, and the user's prices.
LAUNCHERS: dict[
    str, Callable[[int, Callable[[str], object], Prices], AbstractContextManager[RunningTarget]]
] = {
    "cosmos": _cosmos,
    "cassandra": _cassandra,
}
