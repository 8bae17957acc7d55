"""What the planner needs to know of a database."""

from collections.abc import Sequence
from typing import Protocol

from harness.plan.steps import Edit, Fetch
from harness.study.layouts import Collection, KeyPart, Layout
from harness.study.model import Study


class Inexpressible(Exception):
    """The database cannot store this layout. The message says why."""


class Rules(Protocol):
    name: str
    request_costs: dict[str, float]  # for each kind of access, in point reads
    deletes_ranges: bool  # one request can remove all rows under the start of a key
    prefers_overwrite: bool  # sending a whole row costs less than patching it

    def collections(self, study: Study, layout: Layout) -> dict[str, Collection]:
        """The layout's collections as they are stored. Raises Inexpressible."""

    def row_key(self, collection: Collection) -> tuple[KeyPart, ...]:
        """What addresses a row within its partition."""

    def narrow(self, fetch: Fetch) -> Fetch | None:
        """The fetch less what is left to the client to filter, sort and cut; None if it cannot be made."""

    def examined(self, fetch: Fetch) -> Fetch:
        """A fetch of all the rows that the server looks at to answer this one."""

    def merges(self, fetches: Sequence[Fetch], table: Sequence[Collection]) -> bool:
        """Whether one request should serve these fetches from one partition of a shared table."""

    def patches(self, collection: Collection, edits: Sequence[Edit]) -> bool:
        """Whether these edits can be sent without reading the row."""
