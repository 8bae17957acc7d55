"""How a master and its workers talk, under `compare` and plain Locust alike. A lone process is both.

Each message is a pydantic model, and is sent under the name of its class.
"""

from collections.abc import Callable
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from pydantic import BaseModel

from harness.errors import BadInput, ErrorKind, HarnessError, RequestFailed, TargetFailed

if TYPE_CHECKING:
    from locust.runners import Runner

Message = TypeVar("Message", bound=BaseModel)

LAYOUT_FAULTS: tuple[ErrorKind, ...] = ("too_large", "tombstones", "rejected")


def send(runner: "Runner", message: BaseModel, worker: str | None = None) -> None:
    """From the master to one worker, or to all; or from a worker to the master. Messages keep their order."""
    runner.send_message(f"harness.{type(message).__name__}", message.model_dump_json(), worker)


def listen(runner: "Runner", kind: type[Message], hear: Callable[[str, Message], object]) -> None:
    """`hear` gets the sender's id too. It must not wait, for no other message is read meanwhile."""

    def handle(msg: Any, **_: Any) -> None:
        hear(msg.node_id, kind.model_validate_json(msg.data))

    runner.register_message(f"harness.{kind.__name__}", handle)


def versions() -> dict[str, str]:
    """Processes that differ in these may generate different records, or misread each other."""
    return {name: version(name) for name in ("nosql-harness", "faker", "numpy")}


class Hello(BaseModel):
    """A worker asks to take part."""

    host: str
    pid: int
    started_by: str | None  # the run whose master started this worker
    versions: dict[str, str]


class Failure(BaseModel):
    """An exception, as it passes between processes."""

    message: str
    # "request" is a request that failed for good, though through no fault of its layout.
    blame: Literal["input", "layout", "request", "other"]

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        """A backend raises TargetFailed or BadInput, and not RequestFailed, for the target's own refusals."""
        if isinstance(error, RequestFailed) and not error.transient:
            return cls(message=str(error), blame="layout" if error.kind in LAYOUT_FAULTS else "request")
        if isinstance(error, HarnessError):
            return cls(message=str(error), blame="input" if isinstance(error, BadInput) else "other")
        frame = error.__traceback__
        while frame and frame.tb_next:
            frame = frame.tb_next
        place = f" in {frame.tb_frame.f_globals['__name__']}, line {frame.tb_lineno}" if frame else ""
        return cls(message=f"An internal error{place}: {error!r}. Please report it.", blame="other")

    def error(self) -> HarnessError:
        return BadInput(self.message) if self.blame == "input" else TargetFailed(self.message)
