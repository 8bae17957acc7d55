"""Real Apache Cassandra on loopback, for as long as a `with` block lasts."""

import contextlib
import socket
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from harness.errors import BadInput
from harness.local.cassandra.config import Ports, Tls, node_settings
from harness.local.cassandra.install import VERSION, find_jars, find_java
from harness.local.cassandra.node import CassandraNode

__all__ = ["VERSION", "LocalCassandra", "Tls", "running"]


@dataclass(frozen=True)
class LocalCassandra:
    url: str
    nodes: list[CassandraNode]

    def flush(self) -> None:
        """Write the memtables to disk, so that reads take the path they take in production."""
        for node in self.nodes:
            node.flush()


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
    java = find_java()
    jars = find_jars(on_fetch)
    client_port, storage_port, *jmx_ports = _free_ports(port, *[0] * (1 + nodes))
    with contextlib.ExitStack() as stack:
        started = []
        for index, jmx_port in enumerate(jmx_ports):
            ports = Ports(client_port, storage_port, jmx_port)
            settings = node_settings(index, nodes, ports, password, tls) | dict(overrides or {})
            started.append(stack.enter_context(CassandraNode(java, jars, settings, jmx_port)))
        for node in started:
            node.wait_for("Startup complete")
        for node in started:
            for other in started:
                if other is not node:
                    node.wait_for(f"InetAddress /{other.address}:{storage_port} is now UP")
        if password:
            started[0].wait_for("Created default superuser role")
        yield LocalCassandra(f"cassandra://127.0.0.1:{client_port}{'?tls=true' if tls else ''}", started)


def _free_ports(*wanted: int) -> list[int]:
    """The ports asked for, with a free one in place of each 0."""
    with contextlib.ExitStack() as stack:
        try:
            held = [stack.enter_context(socket.create_server(("127.0.0.1", port))) for port in wanted]
        except (OSError, OverflowError) as error:
            raise BadInput(f"Cassandra cannot listen on port {wanted[0]}: {error}. Choose another.") from None
        return [listener.getsockname()[1] for listener in held]
