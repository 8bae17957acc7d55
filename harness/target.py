"""What is known of a target, whichever database it is."""

import ipaddress
from dataclasses import dataclass
from typing import Literal

Kind = Literal["cosmos", "cassandra"]
URL_SCHEMES = ("http://", "https://", "cassandra://")


def is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class TargetInfo:
    database: Kind
    product: str  # "Cosmos DB simulator", "Apache Cassandra", "Amazon Keyspaces", ...
    version: str | None
    charge: Literal["measured", "modelled", "unknown"]
    unit: str  # "RU" or "Keyspaces units"
    bills_by_request: bool  # then the verdict rests on charge
    real_latency: bool  # false for the simulator and the emulators
    nodes: int | None


@dataclass(frozen=True)
class Owned:
    """A database or keyspace that carries the harness's mark."""

    name: str
    run: str
