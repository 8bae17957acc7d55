"""What the master and its workers say to each other. Every worker answers every order exactly once."""

from importlib.metadata import version
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from harness.errors import BadInput, HarnessError, RequestFailed, TargetFailed
from harness.run.hotkeys import Traffic
from harness.run.job import Job

# Locust message types.
HELLO, ORDER, HALT, DISMISS, PROGRESS, REPLY = (
    f"harness.{name}" for name in ("hello", "order", "halt", "dismiss", "progress", "reply")
)
DRAIN_S = 2.0  # how long a halted worker waits for what is in flight


def versions() -> dict[str, str]:
    """Processes that differ in these may generate different records, or misread each other."""
    return {name: version(name) for name in ("nosql-harness", "faker", "numpy")}


class Hello(BaseModel):
    host: str
    pid: int
    started_by: str | None  # the run whose master started this worker
    versions: dict[str, str]


class Join(BaseModel):
    kind: Literal["join"] = "join"
    job: Job


class LoadLayout(BaseModel):
    kind: Literal["load"] = "load"
    layout: str


class GenerateRound(BaseModel):
    """Generate a round's operations, after skipping the rounds that only the master drew."""

    kind: Literal["draw"] = "draw"
    skip: list[dict[str, int]]
    counts: dict[str, int]


class RunTurn(BaseModel):
    """Send the round that was drawn last to one layout."""

    kind: Literal["play"] = "play"
    layout: str
    rate: float | None = None  # over all workers, as are the users
    users: int | None = None
    grace_s: float  # how late an operation may start: after its time, or in a closed loop after the first
    behind_s: float = 0.0  # how long ago the schedule began
    weights: dict[str, float] = Field(default_factory=dict)  # by pattern; empty if hot keys are not wanted


Task = Join | LoadLayout | GenerateRound | RunTurn


class Order(BaseModel):
    task: Annotated[Task, Field(discriminator="kind")]
    worker_index: int  # this worker does every `workers`th part of the work, from this one
    workers: int
    allowance: float | None  # the charge after which it starts nothing more


class Failure(BaseModel):
    """An exception, as it passes between processes."""

    message: str
    blame: Literal["input", "layout", "other"]

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        if isinstance(error, RequestFailed) and not error.transient:
            return cls(message=str(error), blame="layout")
        if isinstance(error, HarnessError):
            return cls(message=str(error), blame="input" if isinstance(error, BadInput) else "other")
        frame = error.__traceback__
        while frame and frame.tb_next:
            frame = frame.tb_next
        place = f" in {frame.tb_frame.f_globals['__name__']}, line {frame.tb_lineno}" if frame else ""
        return cls(message=f"An internal error{place}: {error!r}. Please report it.", blame="other")

    def error(self) -> HarnessError:
        return BadInput(self.message) if self.blame == "input" else TargetFailed(self.message)


class Reply(BaseModel):
    """The answer to an order, or how far it has come."""

    requests: int = 0
    charge: float = 0.0
    rows: int = 0  # loaded
    seconds: float = 0.0
    cpu_s: float = 0.0
    overrun_s: float = 0.0
    busy: float = 0.0  # the share of a core
    traffic: dict[str, Traffic] = Field(default_factory=dict)
    capped: bool = False  # it stopped because its allowance was spent
    failure: Failure | None = None
