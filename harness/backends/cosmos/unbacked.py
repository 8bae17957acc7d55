"""The terms of the formula that no measurement backs. docs/charges.md argues the range of each."""

from typing import NamedTuple

from harness.backends.cosmos.request_units import ChargeFormula

PATCH = "patch"
BATCH = "batch"
GROWING_REPLACE = "growing replace"
LONG_APPEND = "append to a long indexed list"
LARGE_ITEMS = "items over 512 KB"
LARGE_COUNT = "large count"
SUM = "sum"
FILTERED_SORT = "sort under several filters"
LARGE_FILTERED_SORT = "filtered sort of many items"
LARGE_RANGES = "limit under several ranges"

CONTAINS = "search within text"

# The largest cases that were measured to cost what the formula says.
MEASURED_MEMBERS = 64  # of an indexed list that is appended to
MEASURED_COUNT = 427
MEASURED_SCOPE = 41_032  # items among which a filtered, sorted query looks


class UnbackedTerm(NamedTuple):
    least: float  # its true charge, as a multiple of the modelled one
    most: float
    constants: tuple[str, ...] = ()  # once all of these are measured, it is backed


_TERMS = {
    PATCH: UnbackedTerm(0.9, 1.2, ("patch_operation", "patch_read_factor")),
    BATCH: UnbackedTerm(0.9, 1.05),
    GROWING_REPLACE: UnbackedTerm(0.95, 1.1),
    LONG_APPEND: UnbackedTerm(0.95, 1.65),
    LARGE_ITEMS: UnbackedTerm(0.55, 1.05, ("large_read_factor", "large_write_factor")),
    LARGE_COUNT: UnbackedTerm(0.2, 20, ("counted_item",)),
    SUM: UnbackedTerm(0.002, 2.5, ("sum_factor",)),
    FILTERED_SORT: UnbackedTerm(0.05, 3, ("sorted_predicate",)),
    LARGE_FILTERED_SORT: UnbackedTerm(1, 5),
    LARGE_RANGES: UnbackedTerm(1, 160),
    CONTAINS: UnbackedTerm(0.05, 3),
}


def term_ranges(formula: ChargeFormula) -> dict[str, tuple[float, float]]:
    """Of the terms that the formula's measured constants leave unbacked."""
    measured = formula.model_fields_set
    ranges = {
        name: (term.least, term.most)
        for name, term in _TERMS.items()
        if not (term.constants and measured.issuperset(term.constants))
    }
    if "batch_factor" in measured:
        # The forecast takes a batch for the plain sum of its writes, so what was measured bounds its error.
        ranges[BATCH] = min(formula.batch_factor, 1), max(formula.batch_factor, 1)
    return ranges
