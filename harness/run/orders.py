"""The messages of a comparison. The master gives every worker the same task, and each answers it once."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from harness.increments import Increments
from harness.run.hotkeys import Traffic
from harness.run.job import Job
from harness.run.measurement import LoadFigures
from harness.run.messages import Failure

DRAIN_S = 2.0  # how long a halted worker waits for what is in flight


class Join(BaseModel):
    kind: Literal["join"] = "join"
    job: Job


class LoadLayouts(BaseModel):
    kind: Literal["load"] = "load"
    layouts: list[str]
    part: int = 0
    parts: int = 1


class GenerateRound(BaseModel):
    """Generate a round's operations, after skipping the rounds that only the master drew."""

    kind: Literal["draw"] = "draw"
    skip: list[dict[str, int]]
    counts: dict[str, int]
    only_for: str | None = None  # a layout, whose operations differ from the others' from here on


class RunTurn(BaseModel):
    """Send the round that was drawn last to one layout."""

    kind: Literal["play"] = "play"
    layout: str
    rate: float | None = None  # over all workers, as are the users
    users: int | None = None
    grace_s: float  # how late an operation may start: after its time, or in a closed loop after the first
    behind_s: float = 0.0  # how long ago the schedule began
    weights: dict[str, float] = Field(default_factory=dict)  # by pattern; empty if hot keys are not wanted


Task = Join | LoadLayouts | GenerateRound | RunTurn


class Order(BaseModel):
    task: Annotated[Task, Field(discriminator="kind")]
    worker_index: int  # this worker does every `workers`th part of the work, from this one
    workers: int
    allowance: float | None  # the charge that it may spend on this order; None if there is no cap


class Reply(BaseModel):
    """The answer to an order, or how far it has come."""

    final: bool = False
    requests: int = 0
    charge: float = 0.0
    loads: dict[str, LoadFigures] = Field(default_factory=dict)  # by layout
    unloadable: dict[str, str] = Field(default_factory=dict)  # the layouts at fault, with their errors
    seconds: float = 0.0
    cpu_s: float = 0.0
    overrun_s: float = 0.0
    busy: float = 0.0  # the share of a core
    traffic: dict[str, Traffic] = Field(default_factory=dict)
    increments: list[Increments] = Field(default_factory=list)  # of a turn
    capped: bool = False  # it stopped because its allowance was spent
    failure: Failure | None = None


class Halt(BaseModel):
    """Start nothing more, and answer the order that is under way."""


class Dismissal(BaseModel):
    refusal: Failure | None = None  # why the worker cannot take part; None if the run is over
