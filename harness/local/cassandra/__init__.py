"""Real Apache Cassandra on loopback, for as long as a `with` block lasts."""

import contextlib
import socket
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

import psutil

from harness.errors import BadInput, TargetFailed
from harness.local.cassandra.config import NODE_BYTES, Ports, Tls, node_address, node_settings
from harness.local.cassandra.handle import NodeHandle, nodetool, require_alive
from harness.local.cassandra.install import VERSION, find_jars, find_java
from harness.local.cassandra.node import CassandraNode
from harness.local.cassandra.ports import free_ports, require_port
from harness.wording import counted, size

__all__ = ["VERSION", "LocalCassandra", "Tls", "running"]

_START_S = 180
_MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@dataclass(frozen=True)
class LocalCassandra:
    url: str
    nodes: list[CassandraNode]

    @property
    def handles(self) -> list[NodeHandle]:
        return [node.handle for node in self.nodes]

    def flush(self) -> None:
        """Write the memtables to disk, so that reads take the path they take in production."""
        nodetool(self.handles, "flush")

    def wait_for(self, node: CassandraNode, message: str) -> None:
        """Wait until the starting node logs this."""
        deadline = time.monotonic() + _START_S
        while not node.has_logged(message):
            require_alive(self.handles, " while starting")
            if time.monotonic() > deadline:
                last_line = node.handle.log().strip().rpartition("\n")[2][:500]
                raise TargetFailed(f"The local Cassandra did not start in {_START_S} s: {last_line}")
            time.sleep(0.05)


@contextlib.contextmanager
def running(
    port: int = 0,
    *,
    on_fetch: Callable[[str], object] = lambda message: None,
    nodes: int = 1,
    password: bool = False,
    tls: Tls | None = None,
    overrides: Mapping[str, object] | None = None,
) -> Iterator[LocalCassandra]:
    """Start Cassandra, and remove it with its data afterwards.

    `on_fetch` hears how the one download goes. With `password`, the only role is Cassandra's stock
    superuser. `overrides` are entries of cassandra.yaml. Node N listens on 127.0.0.N.
    """
    _require_room(nodes)
    java = find_java()
    jars = find_jars(on_fetch)
    addresses = [node_address(index) for index in range(nodes)]
    require_port(port, addresses)
    any_port, storage_port, *jmx_ports = free_ports(2 + nodes, addresses, besides=port)
    client_port = port or any_port
    with contextlib.ExitStack() as stack:
        started = []
        for index, jmx_port in enumerate(jmx_ports):
            ports = Ports(client_port, storage_port, jmx_port)
            settings = node_settings(index, nodes, ports, password, tls) | dict(overrides or {})
            started.append(stack.enter_context(CassandraNode(java, jars, settings, jmx_port)))
        cluster = LocalCassandra(f"cassandra://127.0.0.1:{client_port}{'?tls=true' if tls else ''}", started)
        for node in started:
            cluster.wait_for(node, "Startup complete")
        for node, other in permutations(started, 2):
            cluster.wait_for(node, f"InetAddress /{other.address}:{storage_port} is now UP")
        if password:
            cluster.wait_for(started[0], "Created default superuser role")
        yield cluster


def _require_room(nodes: int) -> None:
    free = psutil.virtual_memory().available
    for file in _MEMORY_LIMITS:  # A container has less than its host shows.
        with contextlib.suppress(OSError, ValueError):
            free = min(free, int(Path(file).read_text()))
    if nodes > 1 and nodes * NODE_BYTES > free:
        raise BadInput(
            f"{counted(nodes, 'node')} of Cassandra need about {size(nodes * NODE_BYTES)} of memory, and "
            f"{size(free)} is free. Free some, or start fewer, as with --nodes 1."
        )
    for address in map(node_address, range(1, nodes)):
        try:
            socket.create_server((address, 0)).close()
        except OSError:
            raise BadInput(
                f"A further node needs the address {address}, which this machine lacks. "
                f"Add it (on macOS: sudo ifconfig lo0 alias {address}), or use --nodes 1."
            ) from None
