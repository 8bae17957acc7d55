"""A connected Cosmos DB target."""

from harness.backends.cosmos.client import CosmosClient
from harness.backends.cosmos.schema import CosmosSchema
from harness.backends.cosmos.storage import CosmosStorage
from harness.errors import BadInput
from harness.plan.steps import LayoutPlan
from harness.target import Inspection, Traits


class CosmosDatabase:
    def __init__(self, url: str) -> None:
        self._client = CosmosClient(url)
        self._layout_in: dict[str, str] = {}  # of each database made so far
        self.owned = self._client.owned
        self.touch = self._client.touch
        self.drop = self._client.drop
        self.close = self._client.close

    def inspect(self) -> Inspection:
        info = self._client.info
        return Inspection(info, Traits(billed_by=info.product if self._client.is_azure else None))

    def _schema(self, plan: LayoutPlan, run: str) -> CosmosSchema:
        # An administrator makes containers from `explain --ddl`, whose names know of no run.
        return CosmosSchema(plan, None if self._client.settings.existing_containers else run)

    def create(self, plan: LayoutPlan, run: str) -> None:
        self._check_consistency(plan)
        first = not self._layout_in
        for name, containers in self._schema(plan, run).databases().items():
            if (other := self._layout_in.setdefault(name, plan.layout.name)) != plan.layout.name:
                raise BadInput(
                    f"Layouts `{other}` and `{plan.layout.name}` would share the database {name}. "
                    "Give them different groups, or run one at a time with --layouts."
                )
            self._client.create_database(name, run, containers)
            if first:
                self._client.probe_charge(self._client.container(name, containers[0]["id"]))
                first = False

    def _check_consistency(self, plan: LayoutPlan) -> None:
        level = self._client.account_consistency
        for pattern in plan.study.patterns.values():
            if pattern.consistency == "strong" and level != "Strong" and self._client.is_azure:
                raise BadInput(
                    f"Pattern `{pattern.name}` asks for strong consistency, and the account has {level}. "
                    "A request can only weaken it: raise the account's level, or lower the pattern's."
                )

    def missing(self, plan: LayoutPlan, run: str) -> list[str]:
        homes = self._schema(plan, run).homes.values()
        present = {database: self._client.containers_in(database) for database in dict(homes)}
        return [f"{database}/{name}" for database, name in homes if name not in present[database]]

    def open(self, plan: LayoutPlan, run: str) -> CosmosStorage:
        return CosmosStorage(self._client, self._schema(plan, run))
