"""One request on its way: routing, pages, re-preparing and retries, driven by its connection's callbacks."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Any

import gevent
from cassandra import protocol
from gevent.hub import Waiter

from harness.backends.cassandra import internals
from harness.backends.cassandra.failures import failure, is_throttle, never_ran, retry_after_s
from harness.backends.cassandra.frames import EncodedValues
from harness.backends.cassandra.internals import HEADER, VERSION, Connection, DriverRow
from harness.backends.cassandra.metering import (
    RequestUnitRate,
    batch_factor,
    measured_charge,
    read_charge,
    write_charge,
)
from harness.backends.cassandra.settings import Service
from harness.backends.cassandra.statement import Statement, routing_key
from harness.budget import CapReached
from harness.errors import RequestFailed, TargetFailed
from harness.meter import current_meter

RETRIES = 3  # of one page
_PAUSES_S = (0.02, 0.1, 0.5)  # before each retry, when there is no other node to turn to at once
_RESULT = protocol.ResultMessage.opcode
_NO_HOSTS: Iterator[Any] = iter(())
_ROWS = protocol.RESULT_KIND_ROWS.to_bytes(4)


@dataclass(frozen=True, slots=True)
class Routing:
    """What all of one client's requests share."""

    session: Any
    policy: Any
    service: Service
    timeout_s: float
    ru_rate: RequestUnitRate


class Pending:
    """A request that was sent. It goes on by itself, whether or not anyone waits for it."""

    deadline: float
    paging_state: bytes | None = None  # where to go on, if only one page was asked for
    _connection: Connection
    _hosts: Iterator[Any]
    _preparing: Any = None
    _waiter: Any = None
    _error: TargetFailed | None = None
    _done = False
    _retries = 0
    _prepares = 0
    _reserved: float | None = None  # of the budget

    def __init__(
        self,
        route: Routing,
        message: Any,
        parts: Sequence[tuple[Statement, EncodedValues]],
        all_pages: bool = True,
        repeatable: bool = True,
    ) -> None:
        statement, values = parts[0]
        self.keyspace = statement.keyspace  # these two are what the driver's policy routes by
        self.routing_key = None if statement.on_every_node else routing_key(values)
        self._route = route
        self._message = message
        self._parts = parts
        self._all_pages = all_pages
        self._repeatable = repeatable
        self._meter = current_meter.get()
        self._rows: list[DriverRow] = []
        if self._meter.budget:
            self._reserved = self._meter.budget.reserve(self._most_charge())
        self._start()

    def get(self) -> list[DriverRow]:
        """Wait for all the rows. Raises RequestFailed, or TargetFailed for what is no request's fault."""
        if not self._done:
            self._waiter = Waiter()
            self._waiter.get()
        if self._error:
            raise self._error
        return self._rows

    def frame(self, stream: int) -> bytes:
        if self._preparing:
            frame: bytes = internals.encode(self._preparing, stream, VERSION, None, False)
        else:
            frame = self._message.frame(stream)
        self._meter.requests += 1
        self._meter.bytes += len(frame) - HEADER.size
        return frame

    def answered(self, flags: int, opcode: int, body: bytes) -> None:
        self._meter.bytes += len(body)
        try:
            if flags:
                body, payload = internals.without_extras(flags, body)
                if self._route.service == "cosmos":
                    self._pay_measured(measured_charge(payload))
            if opcode != _RESULT:
                self._refused(internals.decode(VERSION, {}, 0, 0, opcode, body, None, None))
            elif self._preparing:
                self._preparing = None
                self._connection.send(self)
            else:
                self._succeeded(body)
        except Exception as error:  # or the caller would wait for ever
            self._finish(RequestFailed("other", f"The server's answer could not be read: {error!r}"))

    def unanswered(self, timed_out: bool) -> None:
        node = self._connection.endpoint
        if timed_out:  # its time is spent, and a node that is stuck needs no more work
            self._finish(RequestFailed("timeout", f"{node} did not answer in {self._route.timeout_s:g} s."))
        else:
            self._retry(RequestFailed("connection", f"The connection to {node} was lost."))

    def _start(self) -> None:
        self._hosts = self._route.policy.make_query_plan(None, self)
        if not self._send_to_next_node():
            self._retry(RequestFailed("connection", "No node of the cluster can be reached."), sent=False)

    def _send_to_next_node(self) -> bool:
        for host in self._hosts:
            if connection := internals.connection_to(self._route.session, host):
                self._connection = connection
                self.deadline = monotonic() + self._route.timeout_s
                connection.send(self)
                return True
        return False

    def _succeeded(self, body: bytes) -> None:
        statement = self._parts[0][0]
        rows: list[DriverRow] = []
        row_bytes = 0
        if body.startswith(_ROWS):
            rows, self.paging_state, row_bytes = statement.reader.read(body)
            self._rows += rows
            self._meter.rows += len(rows) if statement.reads else 0
        if self._route.service == "cosmos":
            pass  # measured
        elif statement.reads:
            self._meter.pay(read_charge(rows, row_bytes, self._message.consistency_level))
        else:
            self._meter.pay(self._write_charge())
        if self.paging_state and self._all_pages:
            self._message.paging_state = self.paging_state
            self._retries = self._prepares = 0
            if self._meter.budget:
                gevent.spawn(self._start_within_cap)  # Reserving may wait, which the connection must not.
            else:
                self._start()
        else:
            self._finish(None)

    def _start_within_cap(self) -> None:
        """Each further page is charged, so it is reserved for like a request of its own."""
        assert self._meter.budget
        self._release()
        try:
            self._reserved = self._meter.budget.reserve(None)
        except CapReached as error:
            self._finish(error)
            return
        self._start()

    def _most_charge(self) -> float | None:
        if self._parts[0][0].reads:
            return None
        if self._route.service == "cosmos":
            return self._write_charge() * self._route.ru_rate.most
        return self._write_charge()

    def _pay_measured(self, charge: float) -> None:
        self._meter.pay(charge)
        if self._meter.budget and not self._parts[0][0].reads:
            self._route.ru_rate.observe(charge, self._write_charge())

    def _write_charge(self) -> float:
        units = sum([write_charge(values) for _, values in self._parts])
        return units * batch_factor(self._message)

    def _refused(self, response: Any) -> None:
        if (
            isinstance(response, protocol.PreparedQueryNotFound)
            and self._prepares < len(self._parts) + RETRIES
        ):
            # The node ran nothing, so even an increment may be sent again.
            self._prepares += 1
            cql = next(statement.cql for statement, _ in self._parts if statement.id == response.info)
            self._preparing = protocol.PrepareMessage(cql)
            self._connection.send(self)
            return
        error = failure(response, self._route.service)
        self._meter.throttled += is_throttle(error)
        if isinstance(error, RequestFailed):
            # Of a batch, some writes may have been made before the throttle.
            refused_whole = len(self._parts) == 1 and never_ran(error, self._route.service)
            self._retry(error, sent=not refused_whole)
        else:
            self._finish(error)

    def _retry(self, error: RequestFailed, sent: bool = True) -> None:
        """Send it again where that is safe. A plain write keeps its timestamp, and undoes no later one."""
        safe = not sent or (self._repeatable and all(statement.idempotent for statement, _ in self._parts))
        may_pass = error.transient or error.kind == "conflict"
        if not (safe and may_pass and self._retries < RETRIES):
            self._finish(error)
            return
        pause_s = _PAUSES_S[self._retries] * random.uniform(0.75, 1.25)
        self._retries += 1
        self._preparing = None
        if error.kind == "throttled":
            pause_s = min(retry_after_s(error) or pause_s, self._route.timeout_s)
            self._meter.throttle_wait_s += pause_s
        elif self._send_to_next_node():
            return
        gevent.spawn_later(pause_s, self._start)

    def _release(self) -> None:
        if self._meter.budget and self._reserved is not None:
            self._meter.budget.release(self._reserved)
            self._reserved = None

    def _finish(self, error: TargetFailed | None) -> None:
        self._error = error
        self._done = True
        self._release()
        self._hosts = _NO_HOSTS  # the plan refers back to this request, and cycles are slow to free
        if self._waiter:
            self._waiter.hub.loop.run_callback(self._waiter.switch, None)
