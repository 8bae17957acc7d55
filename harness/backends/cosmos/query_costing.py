"""What one request of a query is expected to cost on Cosmos DB."""

from functools import partial

from harness.backends.cosmos import unbacked
from harness.backends.cosmos.request_units import SYSTEM_BYTES, ChargeFormula
from harness.backends.cosmos.schema import CosmosSchema
from harness.backends.cosmos.statements import order_by
from harness.estimate.distribution import total
from harness.forecast.cost_model import ReadModel, Work
from harness.plan.steps import Predicate
from harness.study.consistency import strength
from harness.units import MB

_PAGE_BYTES = 4 * MB
_PLENTY = 10  # times a query's limit


def query_work(model: ReadModel, schema: CosmosSchema, formula: ChargeFormula) -> Work:
    query, lead = model.query, model.query.lead
    kinds = len(query.fetches) if len(query.fetches) < len(schema.plan.tables[query.table]) else 0
    counts, sizes = [found.number for found in model.found], [found.rows.weight() for found in model.found]
    count = sum(each.mean for each in counts)
    volume = total(each * (size.mean + SYSTEM_BYTES) for each, size in zip(counts, sizes, strict=True))
    pages = 1 if lead.total else volume.pages(_PAGE_BYTES)
    size = volume.mean / count - SYSTEM_BYTES if count else sizes[0].mean
    of_cursor = max(2 * len(lead.cursor) - 2, 0)
    price = partial(
        formula.query,
        size=size,
        predicates=bool(lead.partition) + kinds + len(lead.predicates) + of_cursor + model.listed - 1,
        ordered=bool(lead.order),
        presorted=len(order_by(lead)) - len(lead.order),
        strong=strength(model.consistency) == "strong",
    )

    indexed = [each for each in lead.predicates if _is_indexed(each, model, schema)]
    scans = len(indexed) < len(lead.predicates)
    matches, loaded = model.passing(lead.predicates).mean, count
    if scans:
        # Every item that the index cannot rule out is loaded, hit or miss, until the limit is full.
        loaded = _candidates(model, indexed) * (min(count / matches, 1) if lead.limit and matches else 1)

    if lead.total and lead.total.column:
        charge, visit = price(0, loaded=loaded, sums=True), price(0)
        shares = {unbacked.SUM: 1 - visit / charge}
    elif lead.total:
        counted, loaded = (0, loaded) if scans else (count, 0)
        charge, visit = price(0, loaded=loaded, counted=counted), price(0, counted=0)
        shares = {unbacked.LARGE_COUNT: 1 - visit / charge} if counted > unbacked.MEASURED_COUNT else {}
    else:
        # The items before an offset are loaded like the others, and only not sent.
        count = counts[0].expect(lambda found: max(found - lead.skip, 0)) if lead.skip else count
        charge = price(count, loaded=loaded, pages=pages)
        # Any physical partition may hold the first few, so each sends its own. Their number is not known
        # here, so the matches beyond the limit are spread as if over `_PLENTY` of them.
        merged = lead.limit and lead.order and count
        further = min(max(matches / count - 1, 0) / (_PLENTY - 1), 1) if merged else 0
        visit = price(count * further, loaded=loaded * further)
        sorting = 1 - price(count, loaded=loaded, pages=pages, ordered=False) / charge
        shares = _unbacked_by_filters(
            model, indexed, sorting if lead.partition or kinds or lead.predicates else 0
        )

    if any(each.operator == "contains" for each in lead.predicates):
        shares = {unbacked.CONTAINS: max(1 - price(count) / charge, 0)}
    # The gateway refuses a query whose results must be merged, and the SDK then asks for a plan.
    fans_out = model.spans.expect(lambda spans: spans > 1) if lead.partition else 1
    planning = 2 * fans_out if lead.order or lead.limit or lead.total else 0
    return Work(charge, requests=pages + planning, visit=visit, unbacked=shares).spanning(model.spans.mean)


def _is_indexed(predicate: Predicate, model: ReadModel, schema: CosmosSchema) -> bool:
    """An index finds a part of a text only by going through all its values, which is priced like a scan."""
    if predicate.operator == "contains":
        return False
    properties = schema.items[model.query.lead.collection].properties
    name = properties[predicate.nests[0].name if predicate.nests else predicate.column]
    return schema.indexing[model.query.table].covers(name, used_by_query=True)


def _candidates(model: ReadModel, predicates: list[Predicate]) -> float:
    """The items that pass these predicates. They are counted for each value of an IN, but read once."""
    return model.passing(predicates).mean / (1 if model.query.lead.gathered in predicates else model.listed)


def _unbacked_by_filters(model: ReadModel, indexed: list[Predicate], sorting: float) -> dict[str, float]:
    """Among very many items the charge follows the index entries that are read, which the formula omits."""
    lead = model.query.lead
    others = [each for each in indexed if not (lead.order and each.column == lead.order[0][0])]
    if others and (lead.order or lead.limit) and _candidates(model, []) > unbacked.MEASURED_SCOPE:
        ranged = {each.column for each in indexed if each.operator in ("<", "<=", ">", ">=")}
        if lead.limit and len(ranged) > 1:
            return {unbacked.LARGE_RANGES: 1}
        if lead.order:
            return {unbacked.FILTERED_SORT: sorting, unbacked.LARGE_FILTERED_SORT: 1 - sorting}
    return {unbacked.FILTERED_SORT: sorting}
