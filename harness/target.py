"""What is known of a target once it is connected."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["cosmos", "cassandra"]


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
