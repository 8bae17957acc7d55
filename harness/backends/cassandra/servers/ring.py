"""How many requests the coordinator makes of a query that has no partition key.

It walks the ring's token ranges, and asks for neighbours together while they have enough replicas in common.

>>> [token_ranges(nodes, replication=3, tokens=1) for nodes in (3, 4, 12)]
[1, 2, 6]
>>> [token_ranges(nodes, replication=3, tokens=16) for nodes in (3, 4, 12)]
[1, 16, 87]
"""

from math import ceil

from harness.study.consistency import Consistency, replicas_needed


def token_ranges(nodes: int, replication: int, tokens: int) -> int:
    """At LOCAL_QUORUM."""
    if nodes <= replication:
        return 1
    # Each step along the ring drops one replica, unless the next token is that same node's again.
    drops = 1 if tokens == 1 else 1 - 1 / (nodes - replication + 1)
    return ceil(nodes * tokens * drops / ranges_together("LOCAL_QUORUM", replication))


def ranges_together(consistency: Consistency, replication: int) -> int:
    """The fewer replicas must answer, the more ranges one request can cover."""
    return max(replication - replicas_needed(consistency, replication), 0) + 1
