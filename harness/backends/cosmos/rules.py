"""What Cosmos DB can do, as far as the planner must know."""

from collections.abc import Sequence
from dataclasses import replace

from harness.backends.cosmos.costing import CosmosCostModel
from harness.backends.cosmos.statements import can_total
from harness.backends.cosmos.writes import BATCH, MAX_PATCH_OPERATIONS
from harness.errors import BadInput
from harness.forecast.plan_costs import PlanCosts
from harness.plan.batches import BatchRule
from harness.plan.rules import Inexpressible, Refusal
from harness.plan.steps import Edit, Fetch, LayoutPlan
from harness.study.consistency import Consistency
from harness.study.fields import Between
from harness.study.layouts import Collection, KeyPart, Layout
from harness.study.model import Study


class CosmosRules:
    name = "Cosmos DB"
    deletes_ranges = False
    most_values = 1000  # as many as the SDKs put in one query of a read-many
    prefers_overwrite = True  # a patch is charged as a replace, and then some

    def __init__(self, limitations: frozenset[str] = frozenset()) -> None:
        self.limitations = limitations

    def collections(self, study: Study, layout: Layout) -> dict[str, Collection]:
        for collection in layout.collections.values():
            if collection.base:
                raise Inexpressible(
                    f"`{collection.name}` is a view that the server keeps, which Cosmos DB lacks"
                )
            _refuse_wide_ranges(collection)
            is_shared = collection.host or any(c.host == collection.name for c in layout.collections.values())
            if collection.unique_keys and is_shared:
                raise Inexpressible(
                    f"`{collection.name}` has a unique key in a shared container, where all the items that "
                    "lack it would count as duplicates"
                )
        return layout.collections

    def alternatives(self, study: Study, layout: Layout) -> list[dict[str, Collection]]:
        return []

    def costs(self, layout: LayoutPlan) -> PlanCosts:
        return PlanCosts(layout, CosmosCostModel(layout))

    def row_key(self, collection: Collection) -> tuple[KeyPart, ...]:
        return collection.identifier

    def narrow(self, fetch: Fetch) -> Fetch | Refusal:
        totals = fetch.total.totals if fetch.total else None
        if totals and (not fetch.partition or fetch.by_prefix) and (totals.groups or totals.parts[1:]):
            return Refusal(fetch, "Across partitions, the SDK merges only one total with no groups.")
        if totals and not can_total(totals, fetch.collection):
            return Refusal(fetch, "The server cannot work out this group or formula exactly.")
        if fetch.access == "scan" and not fetch.limit:
            return replace(fetch, order=())  # merging partitions in order would cost a query plan
        if len(fetch.order) == 1 and fetch.order[0][0] in fetch.collection.excluded:
            return replace(fetch, order=(), limit=None)  # ORDER BY needs an index, so the client sorts
        return fetch

    def merges(self, fetches: Sequence[Fetch], table: Sequence[Collection]) -> bool:
        return not (fetches[0].predicates or fetches[0].order)

    def patches(self, collection: Collection, edits: Sequence[Edit]) -> bool:
        return not collection.replace and len(edits) <= MAX_PATCH_OPERATIONS and all(map(_has_address, edits))

    def latest_level(self, study: Study) -> Consistency:
        """The read goes in a batch, which the primary replica serves at any level."""
        return "session"

    def batch_rule(self, collection: Collection) -> BatchRule:
        return BATCH


def inexact_integer(name: str, collection: Collection) -> BadInput:
    return BadInput(
        f"`{name}` of `{collection.name}` holds an integer of 2^53 or more, and Cosmos DB keeps numbers as "
        "doubles, which cannot hold that exactly. Narrow the field's range, or make it text."
    )


def _refuse_wide_ranges(collection: Collection) -> None:
    """Of other sources, only the generated values can tell. The loader looks at those."""
    for _, shape in collection.shape.places():
        for name, path in shape.columns.items():
            source = path.field.source
            ends = (source.low, source.high) if isinstance(source, Between) else ()
            if any(isinstance(end, int) and abs(end) >= 2**53 for end in ends):
                raise inexact_integer(name, collection)


def _has_address(edit: Edit) -> bool:
    """A patch names array members by position, which only a read would tell. It can append, though."""
    if any(nest.link.many for nest in edit.nests[:-1]):
        return False
    last = edit.nests[-1] if edit.nests else None
    if not last or not last.link.many:
        return True
    return edit.kind in ("insert", "fill") and not last.selection.limit
