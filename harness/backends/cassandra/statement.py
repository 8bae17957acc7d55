"""A prepared statement, with all that can be worked out ahead of its requests."""

import re
from collections.abc import Sequence
from typing import Any

from cassandra import ConsistencyLevel
from cassandra.cqltypes import CounterColumnType
from cassandra.query import UNSET_VALUE

from harness.backends.cassandra.frames import EncodedValues
from harness.backends.cassandra.internals import VERSION, RowReader

_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")


class Statement:
    def __init__(self, prepared: Any, idempotent: bool) -> None:
        columns = prepared.column_metadata or []
        self.cql: str = prepared.query_string
        self.id: bytes = prepared.query_id
        self.idempotent = idempotent and not any(column.type is CounterColumnType for column in columns)
        is_conditional = "IF" in _QUOTED.sub("", self.cql).upper().split()
        self.serial_level: int | None = ConsistencyLevel.LOCAL_SERIAL if is_conditional else None
        self.reads = bool(prepared.result_metadata) and not is_conditional
        self.keyspace: str | None = columns[0].keyspace_name if columns else None
        self._key_positions: Sequence[int] = prepared.routing_key_indexes or ()
        self.on_every_node = False  # Every node is a replica, so there is no key to route by.
        self.reader = RowReader()
        self._serializers = [column.type.serialize for column in columns]

    def encode(self, values: Sequence[Any]) -> EncodedValues:
        serialized = [
            value if value is None or value is UNSET_VALUE else serialize(value, VERSION)
            for serialize, value in zip(self._serializers, values, strict=True)
        ]
        return EncodedValues(serialized, self._key_positions)


def routing_key(values: EncodedValues) -> bytes | None:
    """The partition key as the partitioner hashes it, if the values give all of it."""
    parts = values.key
    if len(parts) == 1:
        return parts[0] or None
    if not parts or max(map(len, parts)) >= 2**16:
        return None  # the server will say what is wrong with the key
    return b"".join([len(part).to_bytes(2) + part + b"\0" for part in parts])
