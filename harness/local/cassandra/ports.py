"""Ports that are free on every node's address, and that stay so while the nodes start."""

import contextlib
import socket
from random import SystemRandom

from harness.errors import BadInput, TargetFailed

# A port that the system chose could go to any new connection meanwhile. It hands out none below 32768.
_PORTS = range(20_000, 32_768)
_TRIES = 1000


def require_port(port: int, addresses: list[str]) -> None:
    try:
        _try_to_listen(port, addresses)
    except (OSError, OverflowError) as error:
        raise BadInput(f"Cassandra cannot listen on port {port}: {error}. Choose another.") from None


def free_ports(count: int, addresses: list[str], besides: int = 0) -> list[int]:
    """At random, so that two clusters can start at once."""
    found: list[int] = []
    for port in SystemRandom().sample([each for each in _PORTS if each != besides], _TRIES):
        with contextlib.suppress(OSError):
            _try_to_listen(port, addresses)
            found.append(port)
        if len(found) == count:
            return found
    raise TargetFailed(f"Cassandra found too few free ports from {_PORTS[0]} to {_PORTS[-1]}.")


def _try_to_listen(port: int, addresses: list[str]) -> None:
    for address in addresses:
        socket.create_server((address, port)).close()
