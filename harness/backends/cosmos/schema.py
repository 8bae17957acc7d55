"""A layout as Cosmos DB databases and containers."""

import json
import re
from collections.abc import Iterator
from typing import Any

from harness.backends import columns
from harness.backends.cosmos.columns import columns_of
from harness.backends.cosmos.items import KIND, ItemMapping
from harness.backends.cosmos.statements import is_point, patch_target, select
from harness.backends.names import namespace, plain
from harness.plan.steps import DeleteStep, InsertStep, LayoutPlan, Query, WriteStep
from harness.study.fields import SCALARS
from harness.study.layouts import Collection
from harness.study.shapes import Row


class CosmosSchema:
    def __init__(self, plan: LayoutPlan, run: str | None) -> None:
        self.plan = plan
        self.items = {c: ItemMapping(c, table) for table in plan.tables.values() for c in table}
        # The database and the container of each table.
        self.homes = {
            name: (namespace(plan, table[0], run), plain(name)) for name, table in plan.tables.items()
        }

    def databases(self) -> dict[str, list[dict[str, Any]]]:
        """The definitions of each database's containers, as the REST API takes them."""
        databases: dict[str, list[dict[str, Any]]] = {}
        for name, (database, container) in self.homes.items():
            host = self.plan.tables[name][0]
            definition = {
                "id": container,
                "partitionKey": {
                    "paths": [f"/{each}" for each in self.items[host].key_properties],
                    "kind": "MultiHash" if host.hierarchical else "Hash",
                    "version": 2,
                },
                "indexingPolicy": self._indexing(name),
            }
            databases.setdefault(database, []).append(
                definition | ({"defaultTtl": host.ttl_s} if host.ttl_s else {})
            )
        return databases

    def _queries(self, table: str) -> list[Query]:
        queries = [query for plan in self.plan.plans.values() for query in plan.queries]
        return [query for query in queries if query.table == table and not is_point(query)]

    def _indexing(self, table: str) -> dict[str, Any]:
        policy: dict[str, Any] = {
            "indexingMode": "consistent",
            "includedPaths": [{"path": "/*"}],
            "excludedPaths": [],
        }
        if (indexed := self.indexed(table)) is not None:
            nested = self._nested(table)
            paths = [{"path": _path(name) + ("/*" if name in nested else "/?")} for name in indexed]
            policy |= {"includedPaths": paths, "excludedPaths": [{"path": "/*"}]}
        orders = {
            tuple(
                (self.items[query.lead.collection].properties[column], down)
                for column, down in query.lead.order
            )
            for query in self._queries(table)
        }
        composites = [
            [{"path": _path(name), "order": "descending" if down else "ascending"} for name, down in order]
            for order in sorted(orders)
            if len(order) > 1
        ]
        return policy | ({"compositeIndexes": composites} if composites else {})

    def _nested(self, table: str) -> set[str]:
        """The properties that hold an object or an array in some item. A scalar's path ends differently."""
        names = set()
        for collection in self.plan.tables[table]:
            shape, properties = collection.shape, self.items[collection].properties
            names |= {properties[name] for name in shape.nests}
            names |= {
                properties[name]
                for name, path in shape.columns.items()
                if path.field.type.name not in SCALARS
            }
        return names

    def indexed(self, table: str) -> list[str] | None:
        """The indexed properties: those listed and those that queries use. None is all of them."""
        collections = self.plan.tables[table]
        if all(collection.index is None for collection in collections):
            return None
        names = []
        for collection in collections:
            properties = self.items[collection].properties
            names += [
                properties[name] for name in (properties if collection.index is None else collection.index)
            ]
        for query in self._queries(table):
            names += self._queried(query)
        return [name for name in dict.fromkeys(names) if name != "id"]  # which is always indexed

    def is_indexed(self, table: str, property_name: str) -> bool:
        indexed = self.indexed(table)
        return indexed is None or property_name in ("id", *indexed)

    def _queried(self, query: Query) -> Iterator[str]:
        lead, items = query.lead, self.items[query.lead.collection]
        yield from items.key_properties[: len(lead.partition)]
        if items.kind:
            yield KIND
        yield from (
            items.properties[predicate.nests[0].name if predicate.nests else predicate.column]
            for predicate in lead.predicates
        )
        yield from (items.properties[column] for column, _ in lead.order)
        if lead.total and lead.total.column:
            yield items.properties[lead.total.column]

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
        place = f"{container} ({KIND} {items.kind})" if items.kind else container
        if isinstance(step, Query):
            return [
                f"point read of {place}" if is_point(step) else f"query {container}: {self.select(step)[0]}"
            ]
        if isinstance(step, DeleteStep):
            return [f"delete from {place}"]
        if isinstance(step, InsertStep):
            return [f"upsert into {place}"]
        if step.method == "patch":
            operations = dict.fromkeys(" ".join(patch_target(edit, items)) for edit in step.edits)
            return [f"patch {place}: {', '.join(operations)}"]
        if step.method == "move":
            return [f"delete from {place}", f"upsert into {place}, under the new key"]
        return [f"replace in {place}" + (", if its ETag still matches" if step.method == "rewrite" else "")]


def _path(name: str) -> str:
    return f"/{name}" if re.fullmatch(r"\w+", name, re.ASCII) else f"/{json.dumps(name, ensure_ascii=False)}"
