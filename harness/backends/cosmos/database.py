"""A connected Cosmos DB target."""

from harness.backends.cosmos.client import CosmosClient
from harness.backends.cosmos.rules import CosmosRules
from harness.backends.cosmos.schema import CosmosSchema
from harness.backends.cosmos.storage import CosmosStorage
from harness.errors import BadInput
from harness.plan.steps import LayoutPlan
from harness.target import TargetInfo


class CosmosDatabase:
    def __init__(self, url: str) -> None:
        self._client = CosmosClient(url)
        self._layout_in: dict[str, str] = {}  # of each database made so far
        self.rules = CosmosRules()
        self.owned = self._client.owned
        self.drop = self._client.drop
        self.close = self._client.close

    @property
    def info(self) -> TargetInfo:
        return self._client.info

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
            if pattern.consistency == "strong" and level != "Strong" and self._client.settings.azure:
                raise BadInput(
                    f"Pattern `{pattern.name}` asks for strong consistency, and the account has {level}. "
                    "A request can only weaken it: raise the account's level, or lower the pattern's."
                )

    def open(self, plan: LayoutPlan, run: str) -> CosmosStorage:
        return CosmosStorage(self._client, self._schema(plan, run))
