"""What the master and its workers say to each other under plain Locust. A lone process is both."""

from collections.abc import Callable
from typing import Any, TypeVar

from locust.runners import Runner
from pydantic import BaseModel

from harness.scenarios.loads import LoadRecord

# A worker asks to JOIN a test, and measures nothing until it is ADMITTED. When the test stops, the master has
# it FINISH, and waits until it has LEFT, which it does after its last report.
JOIN, ADMITTED, CALL, HAND, FAILED, FINISH, LEFT = (
    f"harness.{name}" for name in ("join", "admitted", "call", "hand", "failed", "finish", "left")
)
PATIENCE_S = 60  # for an operation that is under way when its user is stopped

Message = TypeVar("Message", bound=BaseModel)


class Nothing(BaseModel):
    pass


class Admission(BaseModel):
    target: str
    load: LoadRecord | None


def send(runner: Runner, kind: str, message: BaseModel | None = None, worker: str | None = None) -> None:
    runner.send_message(kind, (message or Nothing()).model_dump(mode="json"), worker)


def listen(runner: Runner, kind: str, form: type[Message], hear: Callable[[str, Message], object]) -> None:
    """`hear` gets the worker's id too. It must not wait, for no other message is read meanwhile."""

    def handle(msg: Any, **_: Any) -> None:
        hear(msg.node_id, form.model_validate(msg.data))

    runner.register_message(kind, handle)
