"""The requests to execute prepared statements, in version 4 of the protocol.

The driver's own messages write each field to a stream, which takes a fifth of the time of a whole read.
"""

import struct
from collections.abc import Iterable, Sequence
from typing import Any

from cassandra.protocol import BatchMessage, ExecuteMessage

from harness.backends.cassandra.internals import HEADER, VERSION

_VALUES, _PAGE_SIZE, _PAGING_STATE, _SERIAL, _TIMESTAMP = 0x01, 0x04, 0x08, 0x10, 0x20  # flags
_short, _int, _long = (struct.Struct(form).pack for form in (">H", ">i", ">q"))
_level_and_flags = struct.Struct(">HB").pack
_kind_and_count = struct.Struct(">BH").pack  # of a batch
_NULL, _UNSET = _int(-1), _int(-2)
_PREPARED = b"\x01"


class EncodedValues:
    """Those of one statement. They are packed once, however often they are sized, charged for or sent."""

    __slots__ = ("count", "key", "packed", "size")

    def __init__(self, values: Sequence[Any], key_positions: Iterable[int] = ()) -> None:
        """Each value is bytes, None or UNSET_VALUE."""
        cells = [_int(len(v)) + v if type(v) is bytes else _NULL if v is None else _UNSET for v in values]
        self.count = count = len(cells)
        self.packed = packed = _short(count) + b"".join(cells)
        self.size = len(packed) - 2 - 4 * count  # without the count and the lengths
        self.key = [part if type(part := values[at]) is bytes else b"" for at in key_positions]


class Execute:
    __slots__ = ("_flags", "_id", "_last", "consistency_level", "paging_state")

    def __init__(self, id: bytes, level: int, flags: int, last: bytes) -> None:
        self.consistency_level = level
        self.paging_state: bytes | None = None  # of a read, where its next page starts
        self._id = id
        self._flags = flags
        self._last = last

    @classmethod
    def read(cls, id: bytes, values: EncodedValues, level: int, page_rows: int) -> "Execute":
        return cls(id, level, _VALUES | _PAGE_SIZE, values.packed + _int(page_rows))

    @classmethod
    def write(
        cls, id: bytes, values: EncodedValues, level: int, serial: int | None, timestamp: int
    ) -> "Execute":
        flags, options = _write_options(serial, timestamp)
        return cls(id, level, _VALUES | flags, values.packed + options)

    def frame(self, stream: int) -> bytes:
        flags, last = self._flags, self._last
        if self.paging_state:
            flags, last = flags | _PAGING_STATE, last + _int(len(self.paging_state)) + self.paging_state
        body = _short(len(self._id)) + self._id + _level_and_flags(self.consistency_level, flags) + last
        return HEADER.pack(VERSION, 0, stream, ExecuteMessage.opcode, len(body)) + body


class ExecuteBatch:
    def __init__(
        self,
        kind: Any,
        writes: Sequence[tuple[bytes, EncodedValues]],
        level: int,
        serial: int | None,
        timestamp: int,
    ) -> None:
        """`kind` is the driver's `BatchType`, and each write has its statement's id."""
        self.batch_type = kind
        flags, options = _write_options(serial, timestamp)
        statements = b"".join([_PREPARED + _short(len(id)) + id + values.packed for id, values in writes])
        self._body = _kind_and_count(kind.value, len(writes)) + statements
        self._body += _level_and_flags(level, flags) + options

    def frame(self, stream: int) -> bytes:
        return HEADER.pack(VERSION, 0, stream, BatchMessage.opcode, len(self._body)) + self._body


def _write_options(serial: int | None, timestamp: int) -> tuple[int, bytes]:
    """Their flags, and their values."""
    if serial:
        return _SERIAL | _TIMESTAMP, _short(serial) + _long(timestamp)
    return _TIMESTAMP, _long(timestamp)
