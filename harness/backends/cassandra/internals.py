"""Everything that leans on parts of cassandra-driver that are not public. Its version is bounded for this."""

import io
import socket
import struct
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from time import monotonic
from typing import Any, Protocol

import gevent
from cassandra import connection, cqltypes, protocol
from cassandra.bytesio import BytesIOReader
from cassandra.deserializers import make_deserializers
from cassandra.obj_parser import ListParser
from cassandra.parsing import ParseDesc
from gevent.event import Event

# Amazon Keyspaces and Cosmos DB speak nothing newer.
VERSION = 4
HEADER = struct.Struct(">BBhBi")  # version, flags, stream, opcode, length of the body
STREAMS = 1024  # direct requests in flight on one connection; further ones queue
_FIRST_STREAM = 2**15 - STREAMS  # the driver numbers its own requests below this
_SWEEP_S = 0.1

DriverRow = tuple[Any, ...]
encode = protocol.ProtocolHandler.encode_message
decode = protocol.ProtocolHandler.decode_message
_parse_rows = ListParser().parse_rows


class DirectRequest(Protocol):
    """What a connection needs of a direct request. It ends in one call of `answered` or `unanswered`."""

    deadline: float

    def frame(self, stream: int) -> bytes: ...
    def answered(self, flags: int, opcode: int, body: bytes) -> None: ...
    def unanswered(self, timed_out: bool) -> None: ...


class Connection(connection.Connection):  # type: ignore[misc]
    """The driver's connection on gevent. Frames queued in one turn of the loop leave in one write.

    Direct requests share the socket with the driver's own, but skip its locks, futures and timers.
    """

    max_in_flight = _FIRST_STREAM

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.pool: Any = None
        self._outgoing: list[bytes] = []
        self._has_outgoing = Event()
        self._free_streams = list(range(_FIRST_STREAM, 2**15))
        self._in_flight: dict[int, DirectRequest] = {}
        self._queued: deque[DirectRequest] = deque()
        self._connect_socket()
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._loops = [gevent.spawn(self._guard, loop) for loop in (self._read, self._write, self._sweep)]
        self._send_options_message()

    @classmethod
    def create_timer(cls, timeout: float, callback: Callable[[], None]) -> "_Timer":
        return _Timer(timeout, callback)

    def push(self, data: bytes) -> None:
        if not self._outgoing:
            self._has_outgoing.set()
        self._outgoing.append(data)

    def send(self, request: DirectRequest) -> None:
        if self._free_streams:
            frame = request.frame(self._free_streams[-1])
            self._in_flight[self._free_streams.pop()] = request
            self.push(frame)
        else:
            self._queued.append(request)

    def close(self) -> None:
        if self.is_closed:  # type: ignore[has-type]
            return
        self.is_closed = True
        # A loop that closes the connection has errors to deliver yet, and then ends on the closed socket.
        gevent.killall([loop for loop in self._loops if loop is not gevent.getcurrent()], block=False)
        self._socket.close()
        if not self.is_defunct:
            self.error_all_requests(
                connection.ConnectionShutdown(f"Connection to {self.endpoint} was closed")
            )
            self.connected_event.set()
        lost = [*self._in_flight.values(), *self._queued]
        self._in_flight.clear()
        self._queued.clear()
        for request in lost:
            request.unanswered(timed_out=False)

    def _guard(self, loop: Callable[[], None]) -> None:
        try:
            loop()
        except Exception as error:
            self.defunct(error)
            if (
                self.pool and not self.pool.is_shutdown
            ):  # so that the driver reconnects, or marks the node down
                self.pool.return_connection(self, stream_was_orphaned=True)

    def _write(self) -> None:
        while True:
            self._has_outgoing.wait()
            self._has_outgoing.clear()
            data = b"".join(self._outgoing)
            self._outgoing.clear()
            self._socket.sendall(data)

    def _read(self) -> None:
        chunks: list[bytes] = []
        missing = HEADER.size
        while chunk := self._socket.recv(65536):
            self.msg_received = True
            chunks.append(chunk)
            missing -= len(chunk)
            if missing <= 0:
                rest, missing = self._dispatch(b"".join(chunks))
                chunks = [rest] if rest else []
        raise ConnectionResetError("the server closed the connection")

    def _dispatch(self, data: bytes) -> tuple[bytes, int]:
        """Hand on each whole frame. Returns what is left, and how many more bytes that needs."""
        at, size = 0, len(data)
        while (start := at + HEADER.size) <= size:
            version, flags, stream, opcode, length = HEADER.unpack_from(data, at)
            if version < 0x80 or length < 0:
                raise ConnectionError("the answer is not in the CQL protocol")
            if (end := start + length) > size:
                return data[at:], end - size
            at = end
            if stream < _FIRST_STREAM:
                header = connection._Frame(version & 0x7F, flags, stream, opcode, HEADER.size, end)
                self.process_msg(header, data[start:end])
                continue
            request = self._in_flight.pop(stream, None)
            self._free_streams.append(stream)  # only now, or a late answer could reach the wrong request
            if self._queued:
                self.send(self._queued.popleft())
            if request:
                request.answered(flags, opcode, data[start:end])
        return data[at:], start - size

    def _sweep(self) -> None:
        """Time out the overdue: far cheaper than a timer for each request."""
        while True:
            gevent.sleep(_SWEEP_S)
            now = monotonic()
            streams = [stream for stream, request in self._in_flight.items() if request.deadline < now]
            overdue = [self._in_flight.pop(stream) for stream in streams]
            while self._queued and self._queued[0].deadline < now:
                overdue.append(self._queued.popleft())
            for request in overdue:
                request.unanswered(timed_out=True)


class _Timer:
    def __init__(self, seconds: float, callback: Callable[[], None]) -> None:
        self._watcher = gevent.get_hub().loop.timer(max(seconds, 0))
        self._watcher.start(gevent.spawn, callback, update=True)

    def cancel(self) -> None:
        self._watcher.stop()


def connection_to(session: Any, host: Any) -> Connection | None:
    """The open connection in the driver's pool for this node."""
    pool = session._pools.get(host)
    found: Connection | None = pool and pool._connection
    if not found:
        return None
    if found.is_closed:
        pool.return_connection(found, stream_was_orphaned=True)
        return None
    found.pool = pool
    return found


class Watcher:
    """Reports each frame of one of the driver's own requests, pages and retries too."""

    def __init__(
        self, future: Any, sent: Callable[[int], None], received: Callable[[Any, int, int], None]
    ) -> None:
        self._handler, future._protocol_handler = future._protocol_handler, self
        self._sent = sent
        self._received = received

    def encode_message(self, *args: Any, **kwargs: Any) -> Any:
        frame = self._handler.encode_message(*args, **kwargs)
        self._sent(len(frame) - HEADER.size)
        return frame

    def decode_message(
        self, version: int, types: Any, stream: int, flags: int, opcode: int, body: bytes, *rest: Any
    ) -> Any:
        response = self._handler.decode_message(version, types, stream, flags, opcode, body, *rest)
        row_bytes = 0
        if getattr(response, "parsed_rows", None):
            result = without_extras(flags, body)[0]
            row_bytes = len(result) - len(_head(result)[0]) - 4
        self._received(response, len(body), row_bytes)
        return response


def without_extras(flags: int, body: bytes) -> tuple[bytes, dict[str, bytes] | None]:
    """A body without the trace id, warnings and custom payload that may lead it; and that payload."""
    stream = io.BytesIO(body)
    if flags & protocol.TRACING_FLAG:
        stream.read(16)
    if flags & protocol.WARNING_FLAG:
        protocol.read_stringlist(stream)
    payload = protocol.read_bytesmap(stream) if flags & protocol.CUSTOM_PAYLOAD_FLAG else None
    return stream.read(), payload


class RowReader:
    """Decodes pages of rows with the driver's codecs, which are looked up once and not for each page."""

    def __init__(self) -> None:
        self._head = b"unknown"
        self._columns: Any = None

    def read(self, body: bytes) -> tuple[list[DriverRow], bytes | None, int]:
        """The rows of a RESULT body, its paging state, and the bytes that the rows take."""
        paging_state = None
        head, columns = self._head, self._columns
        if not body.startswith(head):  # the first page seen, one of several, or the table has changed
            head, result = _head(body)
            paging_state = result.paging_state
            columns = _columns([column[3] for column in result.column_metadata])
            if not paging_state:
                self._head, self._columns = head, columns
        return _parse_rows(BytesIOReader(body[len(head) :]), columns), paging_state, len(body) - len(head) - 4


def _head(body: bytes) -> tuple[bytes, Any]:
    """What comes before the count of rows, as bytes and as the driver reads it."""
    stream = io.BytesIO(body)
    result = protocol.ResultMessage(protocol.read_int(stream))
    result.recv_results_metadata(stream, {})
    return body[: stream.tell()], result


def _columns(types: Sequence[Any]) -> Any:
    plain = [_plain(cql_type) for cql_type in types]
    names = [str(position) for position in range(len(plain))]
    return ParseDesc(names, plain, None, names, make_deserializers(plain), VERSION)


def _plain(cql_type: Any) -> Any:
    """The same type, with UDTs read as tuples and maps as dicts."""
    if issubclass(cql_type, cqltypes.MapType) and _hashable(cql_type.subtypes[0]):
        # On the wire a map is a count and then pairs, just like rows of two columns.
        read = staticmethod(partial(_read_map, _columns(cql_type.subtypes)))
        return type("_Dict", (cqltypes.CassandraType,), {"deserialize": read})
    for container in (cqltypes.TupleType, cqltypes.ListType, cqltypes.SetType, cqltypes.MapType):
        if issubclass(cql_type, container):
            return type("_Plain", (container,), {"subtypes": [_plain(inner) for inner in cql_type.subtypes]})
    return cql_type


def _hashable(cql_type: Any) -> bool:
    if issubclass(cql_type, cqltypes.TupleType):
        return all(map(_hashable, cql_type.subtypes))
    return not cql_type.subtypes


def _read_map(pair: Any, data: bytes, version: int) -> dict[Any, Any]:
    return dict(_parse_rows(BytesIOReader(data), pair))
