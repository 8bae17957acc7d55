"""What Cassandra can do, as far as the planner must know."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from harness.backends.cassandra.access import (
    grouped_by,
    indexed,
    is_keyed,
    needs_no_read,
    runs_backwards,
    seeking,
    uses_index,
)
from harness.backends.cassandra.costing import CassandraCostModel
from harness.backends.cassandra.counters import plain_columns, split_counters
from harness.backends.cassandra.limitations import (
    FEW_COLUMNS,
    MOST_COLUMNS,
    MOST_EXPIRING_COLUMNS,
    NO_AGGREGATES,
    NO_COUNTERS,
    NO_INDEXES,
    NO_LOGGED_BATCHES,
    NO_UNIFIED,
    NO_VIEWS,
    SIMPLE_SUMS,
    batch_rule,
    is_managed,
    lacking_level,
)
from harness.backends.cassandra.servers.constants import cpu_ms, plain_read
from harness.backends.cassandra.servers.cpu import ClusterCostModel, ClusterState
from harness.forecast.plan_costs import PlanCosts
from harness.forecast.size_limits import regular_columns
from harness.plan.batches import UNBATCHED, BatchRule
from harness.plan.places import member_key
from harness.plan.rules import Inexpressible, Refusal
from harness.plan.steps import Edit, Fetch, LayoutPlan, Predicate
from harness.study.consistency import Consistency, cql_level
from harness.study.layouts import Collection, KeyPart, Layout
from harness.study.model import Study


class CassandraRules:
    name = "Cassandra"
    deletes_ranges = True
    most_values = 100  # Amazon Keyspaces takes no more, and a longer list would hold up its coordinator
    prefers_overwrite = False

    def __init__(self, limitations: frozenset[str] = frozenset()) -> None:
        self.limitations = limitations

    def collections(self, study: Study, layout: Layout) -> dict[str, Collection]:
        for pattern in study.patterns.values():
            if instead := lacking_level(pattern, self.limitations):
                raise Inexpressible(
                    f"`{pattern.name}` asks for {pattern.consistency}, which this target refuses; "
                    f"the nearest that it takes is {instead}"
                )
        # Unrelated rows gain nothing from sharing a table here, since a table has no least price.
        separate = {
            name: replace(c, host=None, apart=False) for name, c in layout.collections.items() if c.apart
        }
        layout = replace(layout, collections=layout.collections | separate)
        for collection in layout.collections.values():
            if collection.logged and NO_LOGGED_BATCHES in self.limitations:
                raise Inexpressible(f"`{collection.name}` asks for logged batches, which this target lacks")
            if collection.options.compaction == "unified" and NO_UNIFIED in self.limitations:
                raise Inexpressible(f"`{collection.name}` has unified compaction, which this target lacks")
            if collection.hierarchical:
                raise Inexpressible(
                    f"`{collection.name}` has a hierarchical partition key, which Cassandra lacks"
                )
            if collection.unique_keys:
                raise Inexpressible(f"`{collection.name}` has a unique key, which Cassandra lacks")
            if collection.base:
                self._check_view(collection, layout)
            if indexed(collection) and NO_INDEXES in self.limitations:
                raise Inexpressible(
                    f"`{collection.name}` needs a storage-attached index, which this target lacks"
                )
        hosts = {collection.host for collection in layout.collections.values()}
        # In a shared table, a row that is alone in its partition is static, and so has no order.
        collections = {
            name: replace(c, clustering=()) if (c.host or name in hosts) and not c.identifier else c
            for name, c in layout.collections.items()
        }
        stored = split_counters(study, replace(layout, collections=collections))
        for collection in stored.values():
            self._check_columns(collection)
        return stored

    def _check_columns(self, collection: Collection) -> None:
        if collection.counters and NO_COUNTERS in self.limitations:
            raise Inexpressible(f"`{collection.name}` holds counters, which this target lacks with tablets")
        most = MOST_EXPIRING_COLUMNS if collection.ttl_s else MOST_COLUMNS
        if FEW_COLUMNS in self.limitations and regular_columns(collection) > most:
            raise Inexpressible(
                f"`{collection.name}` has {regular_columns(collection)} columns beside its key, and this "
                f"target writes at most {most} at once"
            )

    def _check_view(self, view: Collection, layout: Layout) -> None:
        base = layout.collections[view.base or ""]
        base_key = {part.name for part in (*base.partition, *base.clustering)}
        extra = [part.name for part in (*view.partition, *view.clustering) if part.name not in base_key]
        if NO_VIEWS in self.limitations:
            raise Inexpressible(f"`{view.name}` is a materialized view, and this target has them turned off")
        if len(extra) > 1:
            raise Inexpressible(
                f"the view `{view.name}` adds {' and '.join(extra)} to the key of `{base.name}`; "
                "Cassandra lets a view add one column"
            )
        if base.host or any(other.host == base.name for other in layout.collections.values()):
            raise Inexpressible(
                f"the view `{view.name}` cannot be made of `{base.name}`, which shares its table"
            )

    def alternatives(self, study: Study, layout: Layout) -> Iterator[dict[str, Collection]]:
        return plain_columns(study, layout)

    def costs(self, layout: LayoutPlan) -> PlanCosts:
        if is_managed(self.limitations):
            return PlanCosts(layout, CassandraCostModel(layout))
        return PlanCosts(layout, ClusterCostModel(layout, ClusterState()), cpu_ms(plain_read(replicas=2)))

    def row_key(self, collection: Collection) -> tuple[KeyPart, ...]:
        return collection.clustering

    def narrow(self, fetch: Fetch) -> Fetch | Refusal:
        collection = fetch.collection
        if fetch.total and NO_AGGREGATES in self.limitations:
            return Refusal(fetch, "This target cannot count or add up.")
        if SIMPLE_SUMS in self.limitations and not _is_simple_sum(fetch):
            return Refusal(
                fetch, "This target cannot add up a clustering column, nor widen an integer first."
            )
        if fetch.total and fetch.total.totals and not _can_total(fetch):
            return Refusal(fetch, "The server totals only stored columns, by the start of the clustering.")
        fetch = replace(fetch, skip=0) if fetch.skip else fetch  # CQL has no OFFSET.
        if fetch.gathered and not _lists_clustering(fetch):
            return Refusal(fetch, "IN serves well only on the clustering of one partition.")
        predicates = tuple(predicate for predicate in fetch.predicates if _on_the_server(predicate, fetch))
        by_index = any(uses_index(predicate, collection) for predicate in predicates)
        access = "index" if fetch.access == "scan" and by_index else fetch.access
        if access == "scan" and not collection.scan:
            return Refusal(fetch, f"It would scan `{collection.name}`, which needs `scan: true` or an index.")
        if fetch.total and predicates != fetch.predicates:
            return Refusal(fetch, "The server cannot apply all its filters, so its total would be wrong.")
        narrowed = replace(fetch, access=access, predicates=predicates)
        in_order = not fetch.order or (access == "partition" and not by_index and _stored_in_order(narrowed))
        ordered = in_order and predicates == fetch.predicates
        return narrowed if ordered else replace(narrowed, order=(), limit=None)

    def merges(self, fetches: Sequence[Fetch], table: Sequence[Collection]) -> bool:
        """Static columns come with any query that leaves the clustering columns free."""
        wanted = [fetch for fetch in fetches if fetch.collection.clustering]
        stored = [collection for collection in table if collection.clustering]
        lead = fetches[0]
        if lead.predicates or (lead.order and len(stored) > 1):
            return False
        return len(wanted) in (0, len(stored))

    def patches(self, collection: Collection, edits: Sequence[Edit]) -> bool:
        return bool(collection.counters) or all(needs_no_read(edit, collection.unsafe) for edit in edits)

    def latest_level(self, study: Study) -> Consistency:
        """A quorum can miss a write that fewer replicas have acknowledged. A service writes to a quorum."""
        levels = [cql_level(each.consistency) for each in study.patterns.values() if each.kind != "read"]
        to_quorums = all(level.endswith(("QUORUM", "ALL")) for level in levels)
        return "LOCAL_QUORUM" if to_quorums or is_managed(self.limitations) else "LOCAL_SERIAL"

    def batch_rule(self, collection: Collection) -> BatchRule:
        # A batch of increments takes no delete, is not atomic, and cannot be sent again after a timeout.
        if collection.counters:
            return UNBATCHED
        return replace(batch_rule(self.limitations), logged=collection.logged, mixes_conditions=False)


def _can_total(fetch: Fetch) -> bool:
    """A collection with no clustering may be static columns, which come once for each row beside them."""
    assert fetch.total and fetch.total.totals
    totals, collection = fetch.total.totals, fetch.collection
    is_stored = all(collection.shape.column(path) for path in totals.paths)
    summed = [part.path.field.type.stored for part in totals.parts if part.path and part.function == "sum"]
    can_add = not {"time", "duration", "float"} & set(summed)
    return bool(collection.clustering) and is_stored and can_add and grouped_by(fetch) is not None


def _is_simple_sum(fetch: Fetch) -> bool:
    """A sum has the type of its column, so a narrow integer needs a cast or would overflow."""
    collection = fetch.collection
    if fetch.total and fetch.total.totals:
        return not fetch.total.column
    column = fetch.total.column if fetch.total else None
    if not column or column in collection.counters:
        return True
    in_key = any(part.name == column for part in (*collection.partition, *collection.clustering))
    return not in_key and collection.shape.columns[column].field.type.name not in (
        "tinyint",
        "smallint",
        "int",
    )


def _lists_clustering(fetch: Fetch) -> bool:
    """Over several partitions, an IN would only move the client's work to one coordinator."""
    indexes = any(uses_index(predicate, fetch.collection) for predicate in fetch.predicates)
    return bool(fetch.partition) and not indexes and set(seeking(fetch)) == set(fetch.predicates)


def _on_the_server(predicate: Predicate, fetch: Fetch) -> bool:
    if predicate.nests:
        key = (
            member_key(predicate.nests[0])
            if len(predicate.nests) == 1 and is_keyed(predicate.nests[0])
            else ()
        )
        return key == (predicate.column,) and predicate.operator == "="
    is_counter = predicate.column in fetch.collection.counters
    return not is_counter and predicate.operator not in ("!=", "contains")


def _stored_in_order(fetch: Fetch) -> bool:
    return runs_backwards(fetch) is not None and (not fetch.cursor or _slices_at_cursor(fetch))


def _slices_at_cursor(fetch: Fetch) -> bool:
    """Its columns must follow one another in the clustering, and have no tests but the cursor's own bound."""
    clustering, columns = [part.name for part in fetch.collection.clustering], list(fetch.cursor)
    start = clustering.index(columns[0]) if columns[0] in clustering else len(clustering)
    tests = [each for each in fetch.predicates if each.column in columns]
    return clustering[start : start + len(columns)] == columns and len(tests) == 1
