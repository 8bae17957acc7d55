"""A connected Cosmos DB target."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NoReturn

from harness.backends.base import LimitReached
from harness.backends.calibration import Calibration
from harness.backends.cosmos.calibrating import calibrate
from harness.backends.cosmos.client import CosmosClient
from harness.backends.cosmos.failures import AccessRefused, NoCapacity, OverThroughputLimit
from harness.backends.cosmos.marks import marked_name, run_of
from harness.backends.cosmos.ownership import Definition
from harness.backends.cosmos.schema import CosmosSchema
from harness.backends.cosmos.sharing import Sharing, share
from harness.backends.cosmos.storage import CosmosStorage
from harness.errors import BadInput, RequestFailed, TargetFailed
from harness.plan.steps import LayoutPlan
from harness.retry import with_retries
from harness.study.consistency import strength
from harness.target import Inspection, Traits

_SHARED = "nh-shared-"  # A database of one layout's own starts with "nh_".
_MOST_COMPOSITE_PATHS = 8


class CosmosDatabase:
    def __init__(self, url: str) -> None:
        self._client = CosmosClient(url)
        self._layout_in: dict[str, str] = {}  # of each database made so far
        self._sharing: Sharing | None = None
        self._probed = False
        self._notices: list[str] = []
        self.owned = self._client.owned
        self.touch = self._client.touch
        self.drop = self._client.drop
        self.close = self._client.close

    def inspect(self) -> Inspection:
        info = replace(self._client.info, notices=tuple(self._notices))
        return Inspection(info, Traits(billed_by=info.product if self._client.is_azure else None))

    def calibrate(self, run: str, progress: Callable[[int, int], None]) -> Calibration:
        return calibrate(self._client, run, progress)

    def _schema(self, plan: LayoutPlan, run: str, shared_database: str | None) -> CosmosSchema:
        if self._client.settings.existing_containers:
            # An administrator makes containers from `explain --ddl`, whose names know of no run.
            return CosmosSchema(plan, None)
        schema = CosmosSchema(plan, run)
        for table, (database, container) in schema.homes.items():
            if shared_database:
                schema.homes[table] = shared_database, marked_name(f"{database}-{container}", run)
            elif not self._client.is_simulator:  # That keeps the indexing policy, and bills nothing.
                schema.homes[table] = marked_name(database, run), marked_name(container, run)
        return schema

    def _schema_on_target(self, plan: LayoutPlan, run: str) -> CosmosSchema:
        """Only the process that created the layout knows whether it shares throughput, so this looks."""
        databases = [] if self._client.settings.existing_containers else self._client.database_names()
        for database in databases:
            if database.startswith(_SHARED) and run_of({"id": database}) == run:
                schema = self._schema(plan, run, database)
                present = self._client.containers_in(database)
                if any(container in present for _, container in schema.homes.values()):
                    return schema
        return self._schema(plan, run, None)

    def create(self, plan: LayoutPlan, run: str) -> None:
        try:
            if not self._probed:
                self._check_consistency(plan)
            self._create(plan, run)
        except OverThroughputLimit as refusal:
            if self._sharing:
                raise BadInput(str(refusal)) from None
            raise LimitReached(str(refusal), partial(self._share_throughput, refusal)) from None
        except NoCapacity as refusal:
            raise LimitReached(str(refusal), self._refuse_for_capacity) from None
        except AccessRefused as refusal:
            raise BadInput(str(refusal)) from None

    def _create(self, plan: LayoutPlan, run: str) -> None:
        layout, sharing = plan.layout.name, self._sharing
        shared_database = marked_name(f"{_SHARED}{sharing.database_of[layout]}", run) if sharing else None
        for name, containers in self._schema(plan, run, shared_database).databases().items():
            other = self._layout_in.setdefault(name, layout)
            if other != layout and not sharing:
                raise BadInput(
                    f"Layouts `{other}` and `{layout}` would share the database {name}. "
                    "Give them different groups, or run one at a time with --layouts."
                )
            try:
                self._client.create_database(name, run, containers, sharing.throughput if sharing else None)
                if not self._probed:
                    self._probe(name, containers[0]["id"])
            except RequestFailed as failure:
                if failure.transient or any(map(_is_inexpressible, containers)):
                    raise
                raise BadInput(
                    f"The target refused to set up {name}. Check that ?throughput= suits the account, and "
                    f"the account's limits; or update the emulator. {failure}"
                ) from None

    def _probe(self, database: str, name: str) -> None:
        container = self._client.container(database, name)
        self._client.probe_charge(container)
        if self._client.ignores_etags_in_batches(container):
            self._notices.append(
                "The emulator ignores ETags in a transactional batch, so writers that race can overwrite "
                "each other there, as they cannot on Azure. No layout is to blame for drift."
            )
        self._probed = True

    def _share_throughput(self, refusal: OverThroughputLimit, plans: Sequence[LayoutPlan]) -> None:
        wanted, regions = self._client.settings.throughput, self._client.regions
        if not (wanted and wanted.ru_per_s):
            raise BadInput(
                f"--target: the account has provisioned throughput, limited to {refusal.limit:,} RU/s. "
                "Give ?throughput=manual:N or ?throughput=autoscale:N."
            )
        # The limit counts each region, and the refused total includes all that the run had asked for.
        asked = (self._client.containers_created + 1) * wanted.ru_per_s * regions
        free = (refusal.limit - (refusal.total - asked)) // regions
        self._sharing = share(plans, wanted, refusal.limit, free)
        self._notices.append(self._sharing.notice(refusal.limit))

    def _refuse_for_capacity(self, plans: Sequence[LayoutPlan]) -> NoReturn:
        if self._client.is_azure:
            raise TargetFailed(
                "Azure has no capacity for another container in the account's region just now. "
                "Try again later, or use an account in another region."
            )
        needed = sum(len(plan.tables) for plan in plans)
        raise BadInput(
            f"The emulator had room for {self._client.containers_created} of the run's {needed} containers. "
            f"Start it with room for {needed} besides any others: AZURE_COSMOS_EMULATOR_PARTITION_COUNT in "
            "Docker, or /PartitionCount on Windows. Or run fewer layouts at once, with --layouts."
        )

    def _check_consistency(self, plan: LayoutPlan) -> None:
        client = self._client
        patterns = plan.study.patterns.values()
        strong = [pattern.name for pattern in patterns if strength(pattern.consistency) == "strong"]
        # An emulator may take any level, and says so itself if it does not.
        if not strong or not (client.is_azure or client.is_simulator):
            return
        if client.account_consistency != "Strong":
            raise BadInput(
                f"Pattern `{strong[0]}` asks for strong consistency, and the account has "
                f"{client.account_consistency}. A request can only weaken it: raise the account's level, or "
                "lower the pattern's."
            )
        notice = (
            f"Pattern `{strong[0]}` asks for strong consistency, which Azure refuses unless the account's "
            "default is Strong. A new account has Session."
        )
        if client.is_simulator and notice not in self._notices:
            self._notices.append(notice)

    def missing(self, plan: LayoutPlan, run: str) -> list[str]:
        homes = self._schema_on_target(plan, run).homes.values()
        present = {database: self._client.containers_in(database) for database in dict(homes)}
        return [f"{database}/{name}" for database, name in homes if name not in present[database]]

    def open(self, plan: LayoutPlan, run: str) -> CosmosStorage:
        return with_retries(lambda: CosmosStorage(self._client, self._schema_on_target(plan, run)))


def _is_inexpressible(container: Definition) -> bool:
    """Whether the definition breaks a limit that every account has. Only then is a refusal the layout's."""
    composites = container["indexingPolicy"].get("compositeIndexes", ())
    return any(len(paths) > _MOST_COMPOSITE_PATHS for paths in composites)
