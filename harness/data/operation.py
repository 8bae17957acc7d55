"""One call that the application makes."""

from dataclasses import dataclass

from harness.study.entities import Record
from harness.study.fields import Value


@dataclass(slots=True)
class Operation:
    """All that the caller knows. Every layout is sent the same operations, and none may alter them."""

    pattern: str
    # The value of each `Given` in the pattern's selection.
    given: dict[str, Value]
    # Entity names with records, parents first. For a create: the new records, the root first, whole but for
    # snapshots and aggregates. For an update: the records along each held change, the root left out, with
    # only their identity and the leaves of the ref they were reached by.
    records: list[tuple[str, Record]]
    # For each change of the pattern, values for its fresh assignments: empty if it has none. The change's
    # records take them in the order of their keys, and start over when the values run out.
    fresh: list[list[Record]]
