"""The products that speak CQL, and what each lacks of Apache Cassandra's features."""

from harness.backends.cassandra.settings import Service
from harness.plan.batches import BatchRule
from harness.target import Traits

NO_VIEWS = "no views"
NO_INDEXES = "no storage-attached indexes"
NO_AGGREGATES = "no aggregates"
SMALL_BATCHES = "small batches"  # of 30 statements; and an unlogged one is not atomic, even in one partition


PRODUCTS: dict[Service, str] = {
    "cassandra": "Apache Cassandra",
    "keyspaces": "Amazon Keyspaces",
    "astra": "Astra DB",
    "cosmos": "Azure Cosmos DB for Apache Cassandra",
}
_LIMITATIONS: dict[Service, set[str]] = {
    "keyspaces": {NO_VIEWS, NO_INDEXES, NO_AGGREGATES, SMALL_BATCHES},
    "astra": {NO_VIEWS},
    "cosmos": {NO_VIEWS, NO_INDEXES},
}


def traits_of(service: Service) -> Traits:
    """What a cluster of one's own lacks depends on its version and settings, which only it can tell."""
    if service == "cassandra":
        return Traits()
    return Traits(frozenset(_LIMITATIONS[service]), billed_by=PRODUCTS[service])


def batch_rule(limitations: frozenset[str]) -> BatchRule:
    """For an unlogged batch to one partition."""
    return BatchRule(30, atomic=False) if SMALL_BATCHES in limitations else BatchRule(65_535)
