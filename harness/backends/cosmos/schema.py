"""A layout as Cosmos DB databases and containers."""

import json
import re
from typing import Any

from harness.backends import columns
from harness.backends.cosmos.columns import columns_of
from harness.backends.cosmos.indexing import Indexing
from harness.backends.cosmos.items import ItemMapping
from harness.backends.cosmos.statements import is_point, patch_condition, patch_target, select
from harness.backends.names import namespace, own, plain
from harness.plan.steps import DeleteStep, InsertStep, LayoutPlan, Query, WriteStep
from harness.study.layouts import Collection
from harness.study.shapes import Row

# Of a database or a container. The service, Azure's Resource Manager and URLs each bar some other signs.
_NAME = re.compile(r"\w([\w -]*[\w-])?")


class CosmosSchema:
    def __init__(self, plan: LayoutPlan, run: str | None) -> None:
        self.plan = plan
        self.items = {c: ItemMapping(c, table) for table in plan.tables.values() for c in table}
        self.indexing = {name: Indexing(plan, name, self.items) for name in plan.tables}
        # The database and the container of each table. A run adds its mark to them, so there they are short.
        self.homes = {
            name: (namespace(plan, table[0], run, _NAME), plain(name) if run else own(name, _NAME))
            for name, table in plan.tables.items()
        }

    def databases(self) -> dict[str, list[dict[str, Any]]]:
        """The definitions of each database's containers, as the REST API takes them."""
        databases: dict[str, list[dict[str, Any]]] = {}
        for table, (database, _) in self.homes.items():
            databases.setdefault(database, []).append(self.definition(table))
        return databases

    def definition(self, table: str) -> dict[str, Any]:
        host = self.plan.tables[table][0]
        definition = {
            "id": self.homes[table][1],
            "partitionKey": {
                "paths": [f"/{each}" for each in self.items[host].key_properties],
                "kind": "MultiHash" if host.hierarchical else "Hash",
                "version": 2,
            },
            **self.indexing[table].definition(),
        }
        return definition | ({"defaultTtl": host.ttl_s} if host.ttl_s else {})

    def select(self, query: Query) -> tuple[str, dict[str, Any]]:
        return select(query, self.items, len(self.plan.tables[query.table]))

    def ddl(self) -> str:
        databases = [{"database": name, "containers": found} for name, found in self.databases().items()]
        return json.dumps(databases, indent=2, ensure_ascii=False)

    def diagram(self, collection: Collection) -> list[columns.DiagramColumn]:
        return columns_of(self.items[collection])

    def sample(self, collection: Collection, row: Row) -> Row:
        return self.items[collection].item(row)

    def describe(self, step: Query | WriteStep) -> list[str]:
        collection = step.lead.collection if isinstance(step, Query) else step.collection
        container, items = self.homes[collection.host or collection.name][1], self.items[collection]
        place = f"{container} ({items.kind_property} {items.kind})" if items.kind else container
        if isinstance(step, Query) and step.lead.latest:
            return [f"point read of {place}, as a batch of one, which the primary replica serves"]
        if isinstance(step, Query):
            return [
                f"point read of {place}" if is_point(step) else f"query {container}: {self.select(step)[0]}"
            ]
        if isinstance(step, DeleteStep):
            return [f"delete from {place}" + (", if its ETag still matches" if step.gate else "")]
        if isinstance(step, InsertStep):
            return [f"create in {place}, unless it is there" if step.gate else f"upsert into {place}"]
        if step.method == "patch":
            edits = [edit for edit in step.edits if edit.top not in items.members]
            operations = dict.fromkeys(" ".join(patch_target(edit, items)) for edit in edits)
            condition = patch_condition(step.gate, items)
            return [f"patch {place}: {', '.join(operations)}" + (f", if {condition}" if condition else "")]
        if step.method == "move":
            return [f"delete from {place}", f"upsert into {place}, under the new key"]
        return [f"replace in {place}" + (", if its ETag still matches" if step.conditional else "")]
