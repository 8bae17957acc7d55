"""The limits of Cassandra, and of the services that speak its protocol. docs/cost.md has the sources."""

from harness.backends.cassandra.limitations import MOST_COLUMNS, MOST_EXPIRING_COLUMNS, PRODUCTS
from harness.forecast.cost_model import Limit
from harness.units import GB, KB, MB

_KEYSPACES, _COSMOS = PRODUCTS["keyspaces"], PRODUCTS["cosmos"]
_OTHER_ENGINES = (_KEYSPACES, _COSMOS)  # They store data in their own way, with no replicas to run out of.

_SPREAD = "Spread it over more partitions, such as shards."
_BUCKET = "Compaction and repair suffer, so add a bucket or shards to the key, or narrow them."
_PURGE = "Read from the live end, narrow the time bucket, or delete by range."
_UNLOG = "Log fewer of its tables, or none."
_THROTTLES = f"{_KEYSPACES} throttles the rest."
_TOO_LONG = f"{_KEYSPACES} refuses a longer key."
_TOO_WIDE = f"{_KEYSPACES} writes no more at once."


def limits_of(max_partition_bytes: float) -> tuple[Limit, ...]:
    of_own_nodes = [
        Limit("partition size", "partition", max_partition_bytes, f"That is `max_partition`. {_BUCKET}"),
        Limit("partition size", "partition", 100 * MB, f"That is a rule of thumb. {_BUCKET}", hard=False),
        Limit("tombstones", "tombstones", 100_000, f"Cassandra fails such a read. {_PURGE}"),
        Limit("tombstones", "tombstones", 1000, f"Cassandra warns of such a read. {_PURGE}", hard=False),
        Limit("logged batch", "logged batch", 50 * KB, f"Cassandra refuses it. {_UNLOG}"),
        Limit("logged batch", "logged batch", 5 * KB, f"Cassandra warns of it. {_UNLOG}", hard=False),
        # Each takes four round trips between replicas, so at 0.5 ms for each a partition gets through 500.
        Limit("conditional writes", "conditional", 500, f"They take turns within a partition. {_SPREAD}"),
        Limit(
            "conditional writes",
            "conditional",
            100,
            f"They take turns within a partition, so they will contend and time out. {_SPREAD}",
            hard=False,
        ),
    ]
    return (
        Limit("cells in a partition", "cells", 2e9, "Cassandra cannot hold more."),
        Limit("mutation size", "batch", 16 * MB, "Cassandra refuses a larger mutation."),
        Limit("row size", "row", 16 * MB, "Cassandra cannot write or repair such a row in one mutation."),
        Limit(
            "collection size", "list", MB, "A collection is read whole, so give its members rows.", hard=False
        ),
        *(limit._replace(not_on=_OTHER_ENGINES) for limit in of_own_nodes),
        *(limit._replace(only_on=_KEYSPACES) for limit in _OF_KEYSPACES),
        Limit("row size", "row", 2 * MB, "Cosmos DB refuses a larger row.", only_on=_COSMOS),
        Limit("partition size", "partition", 20 * GB, "Cosmos DB cannot hold more.", only_on=_COSMOS),
    )


_OF_KEYSPACES = (
    Limit("row size", "row", MB, f"{_KEYSPACES} refuses a larger row."),
    Limit("range delete", "deleted", 1000, f"{_KEYSPACES} deletes no more at once."),
    Limit("partition reads", "reads", 3000, _THROTTLES),
    Limit("partition writes", "writes", 1000, _THROTTLES),
    Limit("partition key size", "partition key", 2048, _TOO_LONG),
    Limit("clustering key size", "clustering key", 850, _TOO_LONG),
    Limit("columns in a write", "columns", MOST_COLUMNS, _TOO_WIDE),
    Limit("columns in a write", "expiring columns", MOST_EXPIRING_COLUMNS, _TOO_WIDE),
)
