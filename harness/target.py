"""What is known of a target, whichever database it is."""

import ipaddress
from dataclasses import dataclass, field
from typing import Literal


def is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class TargetInfo:
    database: str  # the backend's name
    product: str  # "Cosmos DB simulator", "Apache Cassandra", "Amazon Keyspaces", ...
    version: str | None
    charge: Literal["measured", "modelled", "unknown"]
    unit: str  # "RU" or "Keyspaces units"
    bills_by_request: bool  # then the verdict rests on charge
    real_latency: bool  # false for the simulator and the emulators
    nodes: int | None
    # For the user: how the run was fitted to the target, or how that departs from the service.
    notices: tuple[str, ...] = field(default=(), kw_only=True)


@dataclass(frozen=True)
class Traits:
    """What decides a target's plans, and whether the user is asked before it is used."""

    limitations: frozenset[str] = frozenset()  # what it lacks of its database's features, for `Backend.rules`
    billed_by: str | None = None  # the service, if using the target costs money


@dataclass(frozen=True)
class Inspection:
    """What connecting to a target shows."""

    info: TargetInfo
    traits: Traits


@dataclass(frozen=True)
class Owned:
    """A database or keyspace that carries the harness's mark."""

    name: str
    run: str
    # When its run last showed that it was going, in seconds since 1970; None if the mark does not say.
    seen_at: float | None = field(default=None, compare=False)
