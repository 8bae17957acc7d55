"""How many requests the coordinator makes of a query that has no partition key.

It walks the ring's token ranges, and asks for neighbours together while they have enough replicas in common.

>>> [token_ranges(nodes, replication=3, tokens=1) for nodes in (3, 4, 12)]
[1, 2, 6]
>>> [token_ranges(nodes, replication=3, tokens=16) for nodes in (3, 4, 12)]
[1, 8, 72]
"""

from math import ceil

from harness.study.consistency import Consistency, replicas_needed


def token_ranges(nodes: int, replication: int, tokens: int) -> int:
    """At LOCAL_QUORUM."""
    if nodes <= replication:
        return 1
    # A step along the ring changes one replica, unless its token belongs to a node that is one already.
    changes = nodes if tokens == 1 else tokens * (nodes - replication)
    return ceil(changes / ranges_together("LOCAL_QUORUM", replication))


def ranges_together(consistency: Consistency, replication: int) -> int:
    """The fewer replicas must answer, the more ranges one request can cover."""
    return max(replication - replicas_needed(consistency, replication), 0) + 1
