"""Ports and HTTP calls, for the servers that the tests start."""

import json
import socket
from urllib.request import ProxyHandler, build_opener


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def fetch(url, body=None):
    with build_opener(ProxyHandler({})).open(url, body, timeout=60) as reply:
        return reply.read().decode()


def control(url, name, body=None):
    """Reads the simulator's `counts`, or sets its `faults`."""
    data = None if body is None else json.dumps(body).encode()
    return json.loads(fetch(f"{url.rstrip('/')}/_simulator/{name}", data))
