"""Holds the formula for a query with no partition key against traces, where nodes outnumber replicas."""

import time
from collections.abc import Iterator

from cassandra import ConsistencyLevel
from cassandra.cluster import Cluster
from cassandra.query import SimpleStatement

from benchmarks.tools import Line
from harness.backends.cassandra.servers.ring import token_ranges
from harness.local import cassandra
from harness.wording import change

NODES = 5
_QUORUM = 2
_INDEX_BUILT_S = 5  # until every node has heard that the others can use it


def _traced(url: str) -> float:
    """The requests of one query by an index, each of which goes to a quorum."""
    with Cluster(port=int(url.rpartition(":")[2]), protocol_version=4) as cluster:
        session = cluster.connect()
        for cql in (
            "CREATE KEYSPACE traced WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}",
            "CREATE TABLE traced.users (id int PRIMARY KEY, email text)",
            "CREATE INDEX ON traced.users (email) USING 'sai'",
        ):
            session.execute(cql, timeout=120)
        query = SimpleStatement(
            "SELECT * FROM traced.users WHERE email = 'nobody'",
            consistency_level=ConsistencyLevel.LOCAL_QUORUM,
        )
        time.sleep(_INDEX_BUILT_S)
        events = session.execute(query, trace=True, timeout=120).get_query_trace(60).events
        return sum(event.description.startswith("Enqueuing request to") for event in events) / _QUORUM


def lines() -> Iterator[Line]:
    for tokens in (1, 16):
        random_tokens = {"num_tokens": tokens, "initial_token": None} if tokens > 1 else {}
        with cassandra.running(nodes=NODES, overrides=random_tokens) as local:
            traced = _traced(local.url)
        modelled = token_ranges(NODES, 3, tokens)
        work = f"Requests of a query by an index on {NODES} nodes with {tokens} token(s), modelled and traced"
        yield Line(work, str(modelled), f"{traced:g}", change(modelled / traced - 1))
