"""What a request is charged, and the metering of requests made through the driver's own session."""

import struct
from collections.abc import Mapping, Sequence
from typing import Any

from cassandra import ConsistencyLevel, protocol

from harness.backends.cassandra import keyspaces_units
from harness.backends.cassandra.failures import failure, is_throttle
from harness.backends.cassandra.frames import EncodedValues, ExecuteBatch
from harness.backends.cassandra.internals import Watcher
from harness.backends.cassandra.settings import Service
from harness.meter import current_meter

_HALF_PRICE = (ConsistencyLevel.ONE, ConsistencyLevel.LOCAL_ONE)
_FIRST_RU_PER_UNIT = 20.0  # a guess, until a write proves dearer: Cosmos DB takes 5 RU and up for 1 KB


def measured_charge(payload: Mapping[str, bytes] | None) -> float:
    charge = payload and payload.get("RequestCharge")
    return float(struct.unpack(">d", charge)[0]) if charge else 0.0


def read_charge(rows: Sequence[Sequence[Any]], wire_bytes: int, consistency: int) -> float:
    cells = len(rows) * len(rows[0]) if rows else 0
    size = keyspaces_units.row_bytes(wire_bytes - 4 * cells, cells)  # on the wire a cell has a 4-byte length
    return keyspaces_units.read_units(size, consistency not in _HALF_PRICE)


def write_charge(values: EncodedValues) -> float:
    key = values.key
    size = keyspaces_units.row_bytes(values.size, values.count, sum(map(len, key)), len(key))
    return keyspaces_units.write_units(size)


def batch_factor(message: Any) -> int:
    is_batch = isinstance(message, (ExecuteBatch, protocol.BatchMessage))
    return keyspaces_units.LOGGED_FACTOR if is_batch and message.batch_type.name == "LOGGED" else 1


class RequestUnitRate:
    """Turns a write's modelled units into the most RU that Cosmos DB is likely to charge, for the cap."""

    def __init__(self) -> None:
        self.most = _FIRST_RU_PER_UNIT

    def observe(self, request_units: float, modelled_units: float) -> None:
        self.most = max(self.most, request_units / modelled_units)


class SessionMetering:
    """Adds one request of the driver's session, with its pages and retries, to the caller's meter."""

    def __init__(self, future: Any, service: Service) -> None:
        self._meter = current_meter.get()
        if self._meter.budget:  # The driver does not tell when a request is over, so nothing stays reserved.
            self._meter.budget.release(self._meter.budget.reserve(None))
        self._service = service
        self._message = future.message
        self._key_positions = getattr(future.prepared_statement, "routing_key_indexes", None) or ()
        Watcher(future, self._sent, self._received)

    def _sent(self, size: int) -> None:
        self._meter.requests += 1
        self._meter.bytes += size

    def _received(self, response: Any, size: int, row_bytes: int) -> None:
        meter = self._meter
        meter.bytes += size
        if self._service == "cosmos":
            meter.pay(measured_charge(response.custom_payload))
        if isinstance(response, protocol.ErrorMessage):
            meter.throttled += is_throttle(failure(response, self._service))
        elif response.kind in (protocol.RESULT_KIND_ROWS, protocol.RESULT_KIND_VOID):
            meter.rows += len(response.parsed_rows or ())
            if self._service != "cosmos":
                meter.pay(self._modelled(response, row_bytes))

    def _modelled(self, response: Any, row_bytes: int) -> float:
        message = self._message
        if response.kind == protocol.RESULT_KIND_ROWS and response.column_names[0] != "[applied]":
            return read_charge(response.parsed_rows, row_bytes, message.consistency_level)
        if isinstance(message, protocol.ExecuteMessage):
            return write_charge(EncodedValues(message.query_params, self._key_positions))
        if isinstance(message, protocol.QueryMessage):  # its values are somewhere in the text
            return write_charge(EncodedValues([message.query.encode()]))
        units = sum(
            write_charge(EncodedValues(values if prepared else [text.encode()]))
            for prepared, text, values in message.queries
        )
        return units * batch_factor(message)
