"""What a database offers beyond `base.Database`, where it runs on servers that are the user's own."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from pydantic import BaseModel

from harness.data import Dataset
from harness.plan.steps import LayoutPlan

RUN_REPLICATION = 3  # of a run's tables, or the nodes if they are fewer


class TableEvidence(BaseModel):
    """What the nodes say of a table after the last round. None is unknown."""

    rows_per_read: float | None = None  # the median, on the node where that is highest
    tombstones_per_read: float | None = None
    tombstones_per_read_p99: float | None = None
    aged_with: int = 0  # the tombstones that it was given after loading
    sstables: int | None = None  # on the node that has most
    disk_bytes: float | None = None  # on all nodes
    loaded_bytes: float | None = None  # of one replica, right after loading
    largest_partition_bytes: float | None = None  # uncompressed


class ReferenceRequest(NamedTuple):
    """A request whose CPU time on warm servers is known, so that it shows how fast the run's servers are."""

    send: Callable[[], object]
    cpu_ms: float


class Servers(Protocol):
    def age(self, plan: LayoutPlan, run: str, dataset: Dataset) -> dict[str, int]:
        """Gives a loaded layout the tombstones that production's would have. Returns each table's count."""

    def stored_as(self, plan: LayoutPlan, run: str) -> dict[str, tuple[str, str]]:
        """Each table's keyspace and name on the target."""

    def evidence(self, plans: list[LayoutPlan], run: str) -> list[dict[str, TableEvidence]]:
        """For each layout, by table: as much as a client can learn."""

    def references(self, run: str) -> dict[bool, ReferenceRequest]:
        """A read, and under True a write. It creates what they need, marked for this run."""
