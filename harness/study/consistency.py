"""Consistency: three words that every database has a meaning for, and Cassandra's levels by their names."""

from typing import Literal, get_args

Strength = Literal["eventual", "session", "strong"]
CqlLevel = Literal[
    "ANY",
    "ONE",
    "TWO",
    "THREE",
    "QUORUM",
    "ALL",
    "LOCAL_ONE",
    "LOCAL_QUORUM",
    "EACH_QUORUM",
    "SERIAL",
    "LOCAL_SERIAL",
]
Consistency = Literal[Strength, CqlLevel]

CQL_LEVELS: tuple[str, ...] = get_args(CqlLevel)
SERIAL_LEVELS = ("SERIAL", "LOCAL_SERIAL")

_LEVELS = {"eventual": "LOCAL_ONE", "session": "LOCAL_QUORUM", "strong": "QUORUM"}
_FIXED = {"ANY": 1, "ONE": 1, "LOCAL_ONE": 1, "TWO": 2, "THREE": 3}


def cql_level(consistency: Consistency) -> str:
    """The level that Cassandra is asked for.

    >>> cql_level("session"), cql_level("TWO")
    ('LOCAL_QUORUM', 'TWO')
    """
    return _LEVELS.get(consistency, consistency)


def strength(consistency: Consistency) -> Strength:
    """The nearest meaning on a database that has no such levels.

    >>> strength("ONE"), strength("LOCAL_QUORUM"), strength("SERIAL")
    ('eventual', 'session', 'strong')
    """
    level = cql_level(consistency)
    if _FIXED.get(level) == 1:
        return "eventual"
    return "session" if level in ("LOCAL_QUORUM", "TWO") else "strong"


def replicas_needed(consistency: Consistency, replication_factor: int, datacenters: int = 1) -> int:
    """How many replicas must answer, where each datacenter has that many. It may be more than there are.

    >>> [replicas_needed(level, 3) for level in ("eventual", "session", "THREE", "ALL")]
    [1, 2, 3, 3]
    >>> [replicas_needed(level, 3, datacenters=3) for level in ("LOCAL_QUORUM", "QUORUM", "EACH_QUORUM")]
    [2, 5, 6]
    """
    level = cql_level(consistency)
    everywhere, local_quorum = replication_factor * datacenters, replication_factor // 2 + 1
    by_level = _FIXED | {
        "LOCAL_QUORUM": local_quorum,
        "LOCAL_SERIAL": local_quorum,
        "EACH_QUORUM": local_quorum * datacenters,
        "QUORUM": everywhere // 2 + 1,
        "SERIAL": everywhere // 2 + 1,
        "ALL": everywhere,
    }
    return by_level[level]
