"""What a database must offer. A backend is one folder that implements these."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NoReturn, Protocol

from harness.backends.calibration import Calibration
from harness.backends.cluster import RUN_REPLICATION, Servers
from harness.backends.columns import DiagramColumn
from harness.backends.exporting import ChosenLayout, Exporter
from harness.data import Dataset
from harness.errors import BadInput, TargetFailed
from harness.execute.requests import LoadedLayout
from harness.forecast.cost_model import CostModel, Tariff
from harness.forecast.model import Forecast
from harness.forecast.prices import Prices
from harness.forecast.projection import forecast_of
from harness.forecast.sizing import Sizings
from harness.plan.rules import Rules
from harness.plan.steps import LayoutPlan, Query, WriteStep
from harness.study.layouts import Collection
from harness.study.model import Study
from harness.study.shapes import Row
from harness.target import Inspection, Owned, Traits

_ROWS_PER_S = 2000  # that one loader stores over a network, where nothing throttles it


class LimitReached(TargetFailed):
    """From `Database.create`: the target has no room for all of the run's tables as they are being made.

    The run calls `fit` with all its layouts, drops what it has created, and starts again. If there is no way
    to make room, `fit` raises an error that says what to change.
    """

    def __init__(self, message: str, fit: Callable[[Sequence[LayoutPlan]], None]) -> None:
        super().__init__(message)
        self.fit = fit


class Schema(Protocol):
    """A layout in the database's own terms. It needs no driver."""

    def ddl(self) -> str:
        """What creates the layout."""

    def diagram(self, collection: Collection) -> list[DiagramColumn]:
        """The collection's columns or properties."""

    def sample(self, collection: Collection, row: Row) -> Row:
        """A row as it is stored."""

    def describe(self, step: Query | WriteStep) -> list[str]:
        """The requests that a step makes, with markers in place of values."""


class Database(Protocol):
    """A connected target. It lives in a process that gevent has patched.

    It adds what it sends to `harness.meter.current_meter`, and raises `RequestFailed` for what fails. If
    that meter has a `budget`, it calls `reserve` before each request and `release` after it.
    """

    def inspect(self) -> Inspection:
        """How the target charges may be known only once a layout has been created."""

    def create(self, plan: LayoutPlan, run: str) -> None:
        """Makes the layout's tables, named and marked for this run."""

    def open(self, plan: LayoutPlan, run: str) -> LoadedLayout: ...

    def owned(self) -> list[Owned]:
        """All that carries the mark of any run."""

    def touch(self, owned: Owned) -> None:
        """Shows that its run is still going, by renewing `Owned.seen_at`."""

    def missing(self, plan: LayoutPlan, run: str) -> list[str]:
        """The layout's tables that are not on the target."""

    def drop(self, owned: Owned) -> None: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class TargetUrl:
    """What a URL says, before anything is connected."""

    place: str  # safe to show
    loopback: bool


@dataclass(frozen=True)
class RunOutline:
    """The runs that the user is asked about."""

    url: str
    traits: Traits
    runs: Sequence[Sequence[LayoutPlan]]  # the layouts of each; a sweep has several runs, one after another
    cap: float | None  # on the charge of all of them
    prices: Prices


@dataclass(frozen=True)
class SuggestionStyle:
    """How `suggest` designs for the database."""

    affords_scans: bool  # a rare query across partitions can be the best choice, and is not a fault
    options: dict[str, object] = field(default_factory=dict)  # to give every collection
    note: str | None = None  # on what those mean


class Backend(ABC):
    """A database. Only `connect` may import its driver, since the rest runs in the user's own process."""

    name: str  # as `--target` and a result have it
    schemes: tuple[str, ...]  # of its URLs
    url_form: str  # for messages: "cassandra://HOST:PORT"
    tariff: Tariff
    cluster_tariff: Tariff | None = None  # for servers of one's own, if it can run on such
    unpriced_products: frozenset[str] = frozenset()  # services that bill by none of these tariffs
    notation: Literal["tables", "documents"] = "tables"  # of a report's diagrams
    suggestions = SuggestionStyle(affords_scans=False)
    export_formats: tuple[str, ...] = ()  # that `exporter` writes
    unmetered_advice = "Choose a target that reports one of them."  # if one tells neither charge nor latency

    @abstractmethod
    def rules(self, limitations: frozenset[str] = frozenset()) -> Rules:
        """What a target can do. Without limitations, it has all the database's features."""

    @abstractmethod
    def schema(self, plan: LayoutPlan) -> Schema:
        """The layout under the user's own names."""

    @abstractmethod
    def cost_model(self, plan: LayoutPlan, prices: Prices | None = None) -> CostModel:
        """`prices` may hold constants that `calibrate` has measured."""

    @abstractmethod
    def parse_url(self, url: str) -> TargetUrl:
        """Raises BadInput if the URL is wrong, or the credentials that go with it."""

    @abstractmethod
    def connect(self, url: str) -> Database: ...

    @abstractmethod
    def disclose(self, outline: RunOutline) -> list[str]:
        """For the user's consent, in sentences: what the runs buy, and the most that they can cost."""

    def disclose_calibration(self, outline: RunOutline) -> list[str]:
        """For the user's consent: what `calibrate` makes, and the most that it can cost. There are no runs.

        Raises BadInput if the URL or the cap rules it out.
        """
        self._refuse_to_calibrate()

    def calibrate(self, database: Database, run: str, progress: Callable[[int, int], None]) -> Calibration:
        """Measures the cost model's constants, in a child process. The caller drops what is marked `run`.

        `progress` hears how much is done and how much there is, and raises an error if it is time to stop.
        """
        self._refuse_to_calibrate()

    def _refuse_to_calibrate(self) -> NoReturn:
        raise BadInput(
            f"--target: the cost model of {self.rules().name} has no constants that `calibrate` can measure. "
            "Run `compare` on this target instead, which measures your study's own requests."
        )

    @property
    def tariffs(self) -> dict[str, Tariff]:
        """By service."""
        return {tariff.service: tariff for tariff in (self.tariff, self.cluster_tariff) if tariff}

    def forecasts(
        self,
        plan: LayoutPlan,
        prices: Prices,
        run_nodes: int = RUN_REPLICATION,
        sizings: Sizings | None = None,
    ) -> tuple[Forecast, Forecast | None]:
        """In the service's units; and in CPU time, if the layout is planned for servers of one's own.

        `sizings` are the plan's under a scenario, where they are not those of the study as it is written.
        """
        return forecast_of(sizings or Sizings(plan, self.cost_model(plan, prices)), prices), None

    def servers(self, database: Database) -> Servers | None:
        """None if the target is a service."""
        return None

    def require_replicas(self, study: Study, target: str, nodes: int | None, prices: Prices) -> None:
        """Raises BadInput if a pattern needs more replicas than a run on so many nodes has, or production."""
        return

    def expected_traits(self, target: str) -> Traits:
        """As far as a URL or the backend's name shows, with no credentials. A tunnel hides them."""
        return Traits()

    def homes(self, url: str, plan: LayoutPlan) -> list[str]:
        """For the user's consent: the databases or keyspaces that the layout's tables would be in."""
        return [plan.layout.name]

    def loading_seconds(self, url: str, plans: list[LayoutPlan], dataset: Dataset) -> float:
        """For the user's consent: about how long the layouts take to load."""
        collections = [each for plan in plans for each in plan.collections.values()]
        return sum(dataset.count(each.entity) for each in collections) / _ROWS_PER_S

    def exporter(self, chosen: ChosenLayout, format: str) -> Exporter:
        """It is called only with one of the `export_formats`."""
        raise NotImplementedError

    def script(self, ddls: dict[str, str]) -> str:
        """The DDL of several layouts, by their names, as one text."""
        return "\n\n\n".join(f"-- Layout {layout}\n\n{ddl}" for layout, ddl in ddls.items())

    def ddl_lines(self, ddl: str) -> list[str]:
        """A layout's DDL, short enough for `explain` to show among the rest."""
        return [line for line in ddl.splitlines() if line]
