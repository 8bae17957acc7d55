"""What tests and benchmarks can see and break. These calls need no key and are not counted.

`GET /_simulator/counts` gives the requests received and the RU charged since the start:

    {"requests": 9, "charge": 12.5,
     "statuses": {"200": {"requests": 8, "charge": 12.5}, "dropped": {"requests": 1, "charge": 0}},
     "containers": {"DATABASE/CONTAINER": {"requests": 7, "charge": 12.5}},
     "ranges": {"DATABASE/CONTAINER": {"0": {"requests": 7, "charge": 12.5, "throttled": 0}}}}

The totals hold every request, the SDK's own reads of the account and of containers too. `containers` holds
item, batch, query and query-plan requests. A request that hung or was dropped has the status "dropped".
`ranges` has them by physical partition, but for query plans and injected faults.

`POST /_simulator/splits` starts a new physical partition at a key, for clients that connect afterwards:
{"database": "d", "container": "c", "key": ["tenant", "user"]}.

`POST /_simulator/faults` makes item, batch and query requests fail. Each call replaces the last; `{}` clears.

    fault      "throttle"     answer 429, asking for a wait of `ms`
               "unavailable"  answer 503
               "hang"         never answer; the connection is dropped at the next call to this endpoint
               "drop_before"  drop the connection and do nothing
               "drop_after"   carry the request out, then drop the connection
               "delay"        wait `ms`, then answer as usual
    ms         default 10
    database   only in databases whose name contains this text
    after      let this many such requests through first
    share      then strike this share of them, drawn with a fixed seed (default 1, all)
    next       and stop after striking this many (default: never)

For example: {"fault": "throttle", "next": 3, "after": 100, "database": "embedded"}.
"""

import asyncio
import random
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Self

import orjson
from pydantic import BaseModel, Field, ValidationError, model_validator

from harness.local.cosmos.account import Account
from harness.local.cosmos.protocol import Refused, ServerReply, ServerRequest, throttled


class InjectedFaults(BaseModel, extra="forbid"):
    fault: Literal["throttle", "unavailable", "hang", "drop_before", "drop_after", "delay"] | None = None
    ms: float = Field(default=10, ge=0, allow_inf_nan=False)
    database: str = ""
    after: int = Field(default=0, ge=0)
    share: float = Field(default=1, ge=0, le=1)
    next: int | None = Field(default=None, ge=0)

    @model_validator(mode="after")
    def _named(self) -> Self:
        if self.model_fields_set and not self.fault:
            raise ValueError("name a fault, or send {} to clear")
        return self


class RangeSplit(BaseModel, extra="forbid"):
    database: str
    container: str
    key: list[Any]


@dataclass
class RequestCount:
    requests: int = 0
    charge: float = 0.0


@dataclass
class RangeCount(RequestCount):
    throttled: int = 0


class SimulatorControl:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._ranges: dict[str, dict[str, RangeCount]] = defaultdict(lambda: defaultdict(RangeCount))
        self._statuses: dict[str, RequestCount] = defaultdict(RequestCount)
        self._containers: dict[str, RequestCount] = defaultdict(RequestCount)
        self._faults = InjectedFaults()
        self._random = random.Random(0)
        self._replaced = asyncio.Event()

    def answer(self, request: ServerRequest) -> ServerReply:
        match request.method, request.path[1:]:
            case "GET", ["counts"]:
                counts = {
                    "requests": sum(count.requests for count in self._statuses.values()),
                    "charge": round(sum(count.charge for count in self._statuses.values()), 2),
                    "statuses": self._statuses,
                    "containers": self._containers,
                    "ranges": self._ranges,
                }
                return ServerReply(200, orjson.dumps(counts))
            case "POST", ["faults"]:
                try:
                    self._faults = InjectedFaults.model_validate_json(request.body)
                except ValidationError as error:
                    return Refused(400, str(error)).reply
                self._random.seed(0)
                self._replaced.set()
                self._replaced = asyncio.Event()
                return ServerReply(200, self._faults.model_dump_json().encode())
            case "POST", ["splits"]:
                try:
                    split = RangeSplit.model_validate_json(request.body)
                    self._account.split(split.database, split.container, split.key)
                except ValidationError as error:
                    return Refused(400, str(error)).reply
                except Refused as refusal:
                    return refusal.reply
                return ServerReply(200, b"{}")
        return Refused(404, "The calls under /_simulator are GET counts, POST faults and POST splits.").reply

    async def serve(
        self, request: ServerRequest, answer: Callable[[ServerRequest], ServerReply]
    ) -> ServerReply | None:
        """Answers and counts a request, unless a fault strikes it. None means: drop the connection."""
        reply, fault = None, self._strike(request)
        try:
            if fault == "throttle":
                reply = throttled(self._faults.ms).reply
            elif fault == "unavailable":
                reply = Refused(503, "The service is unavailable.").reply
            elif fault == "hang":
                await self._replaced.wait()
            elif fault != "drop_before":
                if fault == "delay":
                    await asyncio.sleep(self._faults.ms / 1000)
                reply = answer(request)
        finally:  # A client that gives up cancels the wait.
            sent = None if fault == "drop_after" else reply
            self._count(request, str(sent.status) if sent else "dropped", reply)
        return sent

    def _strike(self, request: ServerRequest) -> str | None:
        faults = self._faults
        if not faults.fault or faults.next == 0 or not _on_items(request) or request.is_plan:
            return None
        if faults.database not in request.path[1]:
            return None
        if faults.after:
            faults.after -= 1
            return None
        if self._random.random() >= faults.share:
            return None
        if faults.next:
            faults.next -= 1
        return faults.fault

    def _count(self, request: ServerRequest, status: str, reply: ServerReply | None) -> None:
        counts, charge = [self._statuses[status]], reply.charge if reply else 0
        if _on_items(request):
            name = f"{request.path[1]}/{request.path[3]}"
            counts.append(self._containers[name])
            ranges = reply.ranges if reply else ()
            for number in ranges:
                of_range = self._ranges[name][str(number)]
                of_range.requests += 1
                of_range.charge = round(of_range.charge + charge / len(ranges), 2)
                of_range.throttled += status == "429"
        for count in counts:
            count.requests += 1
            count.charge = round(count.charge + round(charge, 2), 2)


def _on_items(request: ServerRequest) -> bool:
    return request.path[4:5] == ["docs"]
