"""What a node has and costs, and how a cluster of them is set up. docs/cluster.md has the sources."""

from contextlib import suppress
from datetime import date
from typing import Annotated

from pydantic import Field, field_validator

from harness.forecast.prices import Price, ServicePrices
from harness.study.parsing import amounts
from harness.study.parsing.document import Word
from harness.study.parsing.faults import Fault

_VCPU_MONTH = 202 / 8


class ClusterPrices(ServicePrices):
    section = "cassandra"
    shown_beside = "keyspaces"
    as_of: date = date(2027, 1, 1)
    node_month: Annotated[float, Field(gt=0, le=1e12)] | None = None
    gb_month: Price = 0  # A node comes with its disk.
    vcpus: Annotated[float, Field(gt=0, le=1024)] = 8
    disk: str = "1746GB"
    # The rest is headroom: half as much again for bursts, and twice that for repair and a lost node.
    cpu_use: Annotated[float, Field(gt=0, le=1)] = 0.33
    replication: Annotated[int, Field(ge=1, le=9)] = 3
    tokens: Annotated[int, Field(ge=1, le=256)] = 16  # `num_tokens`

    @field_validator("disk")
    @classmethod
    def _has_its_unit(cls, text: str) -> str:
        with suppress(Fault):
            if not text.isdigit() and amounts.size(Word(text, 1)) > 0:
                return text
        raise ValueError("it is not a size above 0 with a unit")

    @property
    def node_price(self) -> float:
        return self.node_month or _VCPU_MONTH * self.vcpus

    @property
    def disk_bytes(self) -> float:
        return amounts.size(Word(self.disk, 1))

    def left_at_default(self) -> list[str]:
        return [name for name in super().left_at_default() if name == "node_month"]
