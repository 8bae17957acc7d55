"""The products that speak CQL, and what each lacks of Apache Cassandra's features."""

from harness.backends.cassandra.settings import Service
from harness.plan.batches import BatchRule
from harness.study.consistency import CQL_LEVELS
from harness.study.patterns import Pattern
from harness.target import Traits

NO_VIEWS = "no views"
NO_INDEXES = "no storage-attached indexes"
NO_AGGREGATES = "no aggregates"
SMALL_BATCHES = "small batches"  # of 30 statements; and an unlogged one is not atomic, even in one partition
NO_ATOMIC_BATCHES = "no atomic batches"
NO_PARTITION_LIMIT = "no PER PARTITION LIMIT"
FEW_COLUMNS = "few columns in a write"
SIMPLE_SUMS = "simple sums"  # of a regular column as it is: no cast, and no clustering column
NO_COUNTERS = "no counters"
NO_TUNING = "no table options"  # The service decides compaction, compression, caching and the grace period.
NO_UNIFIED = "no unified compaction"
NO_LOGGED_BATCHES = "no logged batches"
LOCAL_LEVELS = "local consistency levels"  # ONE, LOCAL_ONE and LOCAL_QUORUM, and only the last for a write
NO_WEAK_WRITES = "no writes to one replica"
CUSTOM_INDEXES = "indexes by class name"  # `CREATE CUSTOM INDEX`, in place of `USING 'sai'`

# The regular columns of one INSERT or UPDATE on Amazon Keyspaces.
MOST_COLUMNS = 225
MOST_EXPIRING_COLUMNS = 166

PRODUCTS: dict[Service, str] = {
    "cassandra": "Apache Cassandra",
    "keyspaces": "Amazon Keyspaces",
    "astra": "Astra DB",
    "cosmos": "Azure Cosmos DB for Apache Cassandra",
    "scylla": "ScyllaDB",
}
_LIMITATIONS: dict[Service, set[str]] = {
    "keyspaces": {
        NO_VIEWS,
        NO_INDEXES,
        NO_AGGREGATES,
        SMALL_BATCHES,
        NO_PARTITION_LIMIT,
        FEW_COLUMNS,
        NO_TUNING,
        LOCAL_LEVELS,
    },
    "astra": {NO_VIEWS, CUSTOM_INDEXES, NO_TUNING, NO_WEAK_WRITES},
    "cosmos": {NO_VIEWS, NO_INDEXES, NO_ATOMIC_BATCHES, SIMPLE_SUMS, NO_TUNING, NO_LOGGED_BATCHES},
}


def traits_of(service: Service) -> Traits:
    """What a cluster of one's own lacks depends on its version and settings, which only it can tell."""
    if service not in _LIMITATIONS:
        return Traits()
    return Traits(frozenset(_LIMITATIONS[service]), billed_by=PRODUCTS[service])


def is_managed(limitations: frozenset[str]) -> bool:
    """Whether these are a service's, and not those of a cluster of one's own."""
    return NO_TUNING in limitations


def lacking_level(pattern: Pattern, limitations: frozenset[str]) -> str | None:
    """If the pattern names a level that the target refuses, the nearest one that it takes."""
    level, writes = pattern.consistency, pattern.kind != "read"
    is_weak = level in ("ANY", "ONE", "LOCAL_ONE")
    if NO_WEAK_WRITES in limitations and writes and is_weak:
        return "LOCAL_QUORUM"
    if LOCAL_LEVELS in limitations and level in CQL_LEVELS and level != "LOCAL_QUORUM":
        return "LOCAL_QUORUM" if writes or not is_weak else None
    return None


def batch_rule(limitations: frozenset[str]) -> BatchRule:
    """For an unlogged batch to one partition."""
    if SMALL_BATCHES in limitations:
        return BatchRule(30, atomic=False)
    if NO_ATOMIC_BATCHES in limitations:
        # Cosmos DB documents no size for a CQL batch, so this is the limit of its own API's batches.
        return BatchRule(100, atomic=False)
    return BatchRule(65_535)
