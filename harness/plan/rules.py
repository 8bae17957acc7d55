"""What the planner needs to know of a database. Each backend has a `rules` module that says it.

>>> cosmos.rules().deletes_ranges, cassandra.rules().deletes_ranges
(False, True)
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from harness.plan.batches import BatchRule
from harness.plan.steps import Edit, Fetch, LayoutPlan, Query
from harness.study.consistency import Consistency
from harness.study.layouts import Collection, KeyPart, Layout
from harness.study.model import Study
from harness.study.patterns import Pattern


class Inexpressible(Exception):
    """The database cannot store this layout. The message says why."""


class Refusal(NamedTuple):
    """A fetch that the database cannot serve, or may not."""

    fetch: Fetch
    reason: str  # a sentence


class Costs(Protocol):
    """What one layout's requests cost in production, by the backend's cost model. A point read is about 1."""

    def of_query(self, pattern: Pattern, query: Query, splits: int = 0) -> float:
        """Of all its requests in one operation, once its table has that many more physical partitions."""

    def per_second(self) -> float:
        """Of the layout's plans, at the patterns' rates."""

    def resize(self) -> bool:
        """Sizes the deployment for the layout's plans. Returns whether that makes some query dearer."""


class Rules(Protocol):
    name: str  # of the database, for messages
    limitations: frozenset[str]  # what this target lacks of the database's features, in the backend's words
    most_values: int  # in the list of an IN; 1 if there is none
    deletes_ranges: bool  # one request can remove all rows under the start of a key
    prefers_overwrite: bool  # sending a whole row costs less than patching it

    def collections(self, study: Study, layout: Layout) -> dict[str, Collection]:
        """The layout's collections as they are stored. Raises Inexpressible."""

    def alternatives(self, study: Study, layout: Layout) -> Iterable[dict[str, Collection]]:
        """Where the layout leaves a choice open: collections to try in place of those of the same names."""

    def costs(self, layout: LayoutPlan) -> Costs: ...

    def row_key(self, collection: Collection) -> tuple[KeyPart, ...]:
        """What addresses a row within its partition."""

    def narrow(self, fetch: Fetch) -> Fetch | Refusal:
        """The fetch without the predicates, the order and the limit that are left to the client."""

    def merges(self, fetches: Sequence[Fetch], table: Sequence[Collection]) -> bool:
        """Whether one request can serve these fetches from one partition of a shared table."""

    def patches(self, collection: Collection, edits: Sequence[Edit]) -> bool:
        """Whether these edits can be sent without reading the row."""

    def latest_level(self, study: Study) -> Consistency:
        """The cheapest at which a read sees every conditional write of the study that has finished."""

    def batch_rule(self, collection: Collection) -> BatchRule:
        """How the writes to one partition of the collection's table are sent."""
