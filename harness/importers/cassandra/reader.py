"""A child process that reads a live keyspace: its schema, and a bounded sample of each table."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from cassandra import ConsistencyLevel, DriverException, RequestExecutionException
from cassandra.cluster import NoHostAvailable
from cassandra.protocol import ErrorMessage
from cassandra.query import SimpleStatement, tuple_factory

from harness.backends.cassandra.cluster import connect
from harness.backends.cassandra.settings import check_credentials, parse
from harness.backends.cassandra.values import quoted
from harness.errors import BadInput
from harness.run import children
from harness.run.parent import Parent
from harness.study.parsing.faults import advice

_SAMPLE_ROWS = 10_000
_SAMPLE_BYTES = 20_000_000
_COUNTED_PARTITIONS = 200
_PAGE_ROWS = 500
_TOKENS = 2**64  # of the Murmur3 partitioner, from -2**63
_REFUSALS = (DriverException, RequestExecutionException, NoHostAvailable, ErrorMessage)


def serve(parent: Parent) -> None:
    settings = parse(parent.receive()["url"])
    check_credentials(settings)
    session = connect(settings)
    session.cluster.profile_manager.default.row_factory = tuple_factory
    keyspaces = session.cluster.metadata.keyspaces
    own = sorted(name for name in keyspaces if not name.startswith(("system", "dse_", "data_endpoint")))
    if settings.keyspace not in keyspaces:
        fault = f"has no keyspace `{settings.keyspace}`" if settings.keyspace else "needs ?keyspace=NAME"
        raise BadInput(f"{settings.place} {fault}. {advice(settings.keyspace or '', own)}")
    keyspace, place = keyspaces[settings.keyspace], f"{settings.place}/{settings.keyspace}"
    parent.send(schema={"cql": keyspace.export_as_string(), "place": place})
    for table in keyspace.tables.values():
        sample: dict[str, Any] = {"keyspace": keyspace.name, "table": table.name}
        try:
            _TableSampler(session, table).fill(sample)
        except _REFUSALS as error:  # The server's own words might quote a row.
            lost = "counted" if "rows" in sample else "measured"
            parent.send(
                omitted=[place, f"the rows of `{table.name}` were not {lost} ({type(error).__name__})."]
            )
        if sample.pop("is_usable", False):
            parent.send(sample=sample)


class _TableSampler:
    """Partitions come in the order of their tokens, so the first ones are a fair sample."""

    def __init__(self, session: Any, table: Any) -> None:
        self._session, self._table = session, table
        self._name = f"{quoted(table.keyspace_name)}.{quoted(table.name)}"
        self._key = [quoted(column.name) for column in table.partition_key]

    def _select(self, cql: str) -> Any:
        level = ConsistencyLevel.LOCAL_ONE
        return self._session.execute(SimpleStatement(cql, consistency_level=level, fetch_size=_PAGE_ROWS))

    def fill(self, sample: dict[str, Any]) -> None:
        names = list(self._table.columns)
        rows: list[list[Any]] = []
        size, whole = 0, True
        for row in self._select(
            f"SELECT {', '.join(map(quoted, names))} FROM {self._name} LIMIT {_SAMPLE_ROWS + 1}"
        ):
            rows.append([_plain(value) for value in row])
            size += len(str(rows[-1]))
            if size > _SAMPLE_BYTES or len(rows) > _SAMPLE_ROWS:
                whole = False
                break
        sample |= {"columns": names, "rows": rows}
        if not whole:
            sample["partitions"] = partitions = list(self._partition_sizes().items())
            sample["total"] = max(round(sum(size * count for size, count in partitions)), len(rows) + 1)
        sample["is_usable"] = True

    def _partition_sizes(self) -> dict[int, float]:
        key = ", ".join(self._key)
        most = _COUNTED_PARTITIONS if self._table.clustering_key else _SAMPLE_ROWS
        first = list(self._select(f"SELECT DISTINCT token({key}), {key} FROM {self._name} LIMIT {most}"))
        scale = _TOKENS / (first[-1][0] + _TOKENS / 2) if len(first) == most else 1
        if not self._table.clustering_key:
            return {1: len(first) * scale}
        where = " AND ".join(f"{name} = ?" for name in self._key)
        count = self._session.prepare(f"SELECT count(*) FROM {self._name} WHERE {where}")
        count.consistency_level = ConsistencyLevel.LOCAL_ONE
        sizes = Counter(self._session.execute(count, values).one()[0] for _, *values in first)
        return {size: partitions * scale for size, partitions in sizes.items()}


def _plain(value: Any) -> Any:
    """As JSON has it. Of a blob, only the size and the identity matter."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, bytes):
        return value.hex()[-len(value) :]
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, Iterable) else str(value)


if __name__ == "__main__":
    children.settle()
    line = Parent(on_stop=lambda _: os._exit(1))
    line.finish(lambda: serve(line))
