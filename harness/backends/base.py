"""What a database must offer. A backend is one folder that implements these."""

from collections.abc import Iterator
from typing import Any, Protocol

from harness.backends.columns import DiagramColumn
from harness.execute.requests import Storage
from harness.plan.rules import Rules
from harness.plan.steps import LayoutPlan, Query, WriteStep
from harness.study.layouts import Collection
from harness.study.shapes import Row
from harness.target import Owned, TargetInfo


class Schema(Protocol):
    """A layout in the database's own terms. It needs no driver."""

    def ddl(self) -> str:
        """What creates the layout."""

    @staticmethod
    def script(ddls: dict[str, str]) -> str:
        """The DDL of several layouts, by their names, as one text."""

    def diagram(self, collection: Collection) -> list[DiagramColumn]:
        """The collection's columns or properties."""

    def sample(self, collection: Collection, row: Row) -> Row:
        """A row as it is stored."""

    def describe(self, step: Query | WriteStep) -> list[str]:
        """The requests that a step makes, with markers in place of values."""


class LoadedLayout(Storage, Protocol):
    """One layout's collections on a target. Failures are `RequestFailed`."""

    @property
    def sdk(self) -> Any:
        """The driver's own objects, for hand-written operations."""

    def load(self, collection: Collection, rows: list[Row]) -> None:
        """Store rows, many at once, and repeat what fails for a while where that is safe."""

    def scan(self, collection: Collection) -> Iterator[Row]:
        """Every stored row, with its computed key parts, in no order."""


class Database(Protocol):
    """A connected target. It needs a process that gevent has patched."""

    @property
    def info(self) -> TargetInfo:
        """Final only once a layout has been created: that is when the charge is probed."""

    @property
    def rules(self) -> Rules: ...

    def create(self, plan: LayoutPlan, run: str) -> None:
        """Make the layout's databases or keyspaces, named and marked for this run."""

    def open(self, plan: LayoutPlan, run: str) -> LoadedLayout: ...

    def owned(self) -> list[Owned]: ...

    def drop(self, owned: Owned) -> None: ...

    def close(self) -> None: ...
