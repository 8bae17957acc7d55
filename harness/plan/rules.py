"""What the planner needs to know of a database. Each backend has a `rules` module that says it.

>>> cosmos.rules().deletes_ranges, cassandra.rules().deletes_ranges
(False, True)
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from harness.plan.batches import BatchRule
from harness.plan.steps import Edit, Fetch
from harness.study.layouts import Collection, KeyPart, Layout
from harness.study.model import Study


class Inexpressible(Exception):
    """The database cannot store this layout. The message says why."""


class Refusal(NamedTuple):
    """A fetch that the database cannot serve, or may not."""

    fetch: Fetch
    reason: str  # a sentence


class Rules(Protocol):
    name: str  # of the database, for messages
    limitations: frozenset[str]  # what this target lacks of the database's features, in the backend's words
    request_costs: dict[str, float]  # for each kind of `Fetch.access`, in point reads
    deletes_ranges: bool  # one request can remove all rows under the start of a key
    prefers_overwrite: bool  # sending a whole row costs less than patching it

    def collections(self, study: Study, layout: Layout) -> dict[str, Collection]:
        """The layout's collections as they are stored. Raises Inexpressible."""

    def row_key(self, collection: Collection) -> tuple[KeyPart, ...]:
        """What addresses a row within its partition."""

    def narrow(self, fetch: Fetch) -> Fetch | Refusal:
        """The fetch without the predicates, the order and the limit that are left to the client."""

    def examined(self, fetch: Fetch) -> Fetch:
        """A fetch of all the rows that the server looks at to answer this one."""

    def merges(self, fetches: Sequence[Fetch], table: Sequence[Collection]) -> bool:
        """Whether one request should serve these fetches from one partition of a shared table."""

    def patches(self, collection: Collection, edits: Sequence[Edit]) -> bool:
        """Whether these edits can be sent without reading the row."""

    def batch_rule(self, collection: Collection) -> BatchRule:
        """How the writes to one partition of the collection's table are sent."""
