"""Amazon Keyspaces' request units, as functions of a row's size."""

WRITE_UNIT_BYTES = 1024
READ_UNIT_BYTES = 4096
LOGGED_FACTOR = 2  # on each row of a logged batch
_TTL_BYTES = 8  # for a row that expires, and again for each of its cells


def row_bytes(
    value_bytes: int, columns: int, partition_key_bytes: int = 0, partition_columns: int = 0
) -> int:
    """A row's billed size. `value_bytes` and `columns` include the partition key, which counts twice."""
    return value_bytes + columns + partition_key_bytes + 3 * partition_columns


def clustering_bytes(value_bytes: float) -> float:
    """What a row's clustering values add: a second copy, and a byte for every five."""
    return value_bytes + -(-value_bytes // 5)


def expiry_bytes(cells: float) -> float:
    """What a TTL adds to a row."""
    return _TTL_BYTES * (1 + cells)


def write_units(size_bytes: float) -> float:
    """For one row. Each row of a batch is rounded up by itself."""
    return -(-size_bytes // WRITE_UNIT_BYTES) or 1


def read_units(size_bytes: float, quorum: bool = True) -> float:
    """For all the rows of one page. A read that finds nothing still costs the minimum."""
    units = -(-size_bytes // READ_UNIT_BYTES) or 1
    return units if quorum else units / 2
