"""Requests and replies as plain values, apart from the web server that carries them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

import orjson

from harness.backends.cosmos.request_units import PUBLISHED, ChargeFormula

Json = dict[str, Any]


@dataclass(slots=True)
class ServerRequest:
    method: str
    path: list[str]  # unescaped segments
    headers: Mapping[str, str]
    body: bytes
    formula: ChargeFormula = PUBLISHED  # by which it is charged

    def json(self, kind: type = dict) -> Any:
        return parse(self.body, kind, "The request body")

    def flag(self, header: str) -> bool:
        return self.headers.get(header, "").lower() == "true"

    @property
    def strong(self) -> bool:
        return self.headers.get("x-ms-consistency-level") in ("Strong", "BoundedStaleness")

    @property
    def is_query(self) -> bool:
        return self.method == "POST" and (self.flag("x-ms-documentdb-isquery") or self.is_plan)

    @property
    def is_plan(self) -> bool:
        return self.flag("x-ms-cosmos-is-query-plan-request")


@dataclass(slots=True)
class ServerReply:
    status: int
    body: bytes = b""
    charge: float = 0.0
    headers: dict[str, str] = field(default_factory=dict)
    ranges: Sequence[int] = ()  # the physical partitions that served it, or the one that throttled it


class Refused(Exception):
    """A request that is answered with an error."""

    def __init__(
        self,
        status: int,
        message: str,
        charge: float = 0.0,
        headers: dict[str, str] | None = None,
        **more: str,
    ) -> None:
        super().__init__(message)
        body = {"code": HTTPStatus(status).phrase.replace(" ", ""), "message": message, **more}
        self.reply = ServerReply(status, orjson.dumps(body), charge, headers or {})


def not_implemented(what: str) -> Refused:
    return Refused(400, f"The simulator does not implement {what}.")


def throttled(wait_ms: float) -> Refused:
    headers = {"x-ms-retry-after-ms": str(max(1, round(wait_ms))), "x-ms-substatus": "3200"}
    return Refused(429, "The request rate is too large.", headers=headers)


def parse(text: bytes | str, kind: type, what: str) -> Any:
    try:
        return expect(orjson.loads(text), kind, what)
    except orjson.JSONDecodeError as error:
        raise Refused(400, f"{what} is not valid JSON: {error}.") from None


def expect(value: Any, kind: type, what: str) -> Any:
    if type(value) is not kind:
        name = {dict: "an object", list: "an array", str: "a string", int: "an integer"}[kind]
        raise Refused(400, f"{what} must be {name}.")
    return value
