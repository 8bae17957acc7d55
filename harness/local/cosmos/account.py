"""The account: its databases, containers and offers, and the route of each request."""

import time
from dataclasses import dataclass, field
from itertools import count
from urllib.parse import quote

import orjson

from harness.local.cosmos import ACCOUNT_ID
from harness.local.cosmos.container import StoredContainer, resource_id
from harness.local.cosmos.items import batch, checked_id, point_operation
from harness.local.cosmos.policy import DEFAULT_POLICY
from harness.local.cosmos.protocol import Json, Refused, ServerReply, ServerRequest, not_implemented, parse
from harness.local.cosmos.queries import Queries, read_query

MAX_RESOURCES = 500  # databases and containers together
LEVELS = ("Eventual", "ConsistentPrefix", "Session", "BoundedStaleness", "Strong")  # the weakest first


@dataclass
class StoredDatabase:
    properties: Json
    rid: bytes
    containers: dict[str, StoredContainer] = field(default_factory=dict)


_OWNER_GONE = {"x-ms-substatus": "1003"}  # tells a missing container from a missing item


class Account:
    def __init__(self, partitions: int, ru_limit: float | None, consistency: str) -> None:
        self._consistency = consistency
        self._databases: dict[str, StoredDatabase] = {}
        self._offers: dict[str, Json] = {}  # by the link of what they provision
        self._queries = Queries(partitions)
        self._ru_limit = ru_limit
        self._numbers = count(1)

    def answer(self, request: ServerRequest) -> ServerReply:
        match "GET" if request.is_query else request.method, request.path:
            case _, ["dbs", database, "colls", name, "docs", *rest] if len(rest) <= 1:
                return self._items(self._container(database, name), request, rest[0] if rest else None)
            case "GET", []:
                url = f"http://{request.headers.get('host')}/"
                return _resource(_account_document(url, self._consistency))
            case "GET", ["dbs"]:
                return _feed(request, "Databases", [d.properties for d in self._databases.values()])
            case "POST", ["dbs"]:
                return self._create_database(request)
            case "GET", ["dbs", database]:
                return _resource(self._database(database).properties)
            case "DELETE", ["dbs", database]:
                link = self._database(database).properties["_self"]
                del self._databases[database]
                return self._deleted(link)
            case "GET", ["dbs", database, "colls"]:
                containers = self._database(database).containers.values()
                return _feed(request, "DocumentCollections", [c.properties for c in containers])
            case "POST", ["dbs", database, "colls"]:
                return self._create_container(self._database(database), request)
            case "GET", ["dbs", database, "colls", name]:
                return _resource(self._container(database, name).properties)
            case "DELETE", ["dbs", database, "colls", name]:
                link = self._container(database, name).properties["_self"]
                del self._databases[database].containers[name]
                return self._deleted(link)
            case "GET", ["dbs", database, "colls", name, "pkranges"]:
                return _key_ranges(self._container(database, name), request)
            case "GET", ["offers"]:
                return _feed(request, "Offers", list(self._offers.values()))
        raise not_implemented(f"{request.method} /{'/'.join(request.path)}")

    def _items(self, container: StoredContainer, request: ServerRequest, id: str | None) -> ServerReply:
        level = request.headers.get("x-ms-consistency-level")
        if level in LEVELS[LEVELS.index(self._consistency) + 1 :]:
            raise Refused(
                400,
                f"ConsistencyLevel {level} specified in the request is invalid when service is configured "
                f"with consistency level {self._consistency}.",
            )
        if not request.is_plan:
            container.admit()
        container.expire()
        try:
            if id is not None:
                reply = point_operation(container, request, id)
            elif request.method == "GET" or request.is_query:
                reply = self._queries.answer(container, request)
            elif request.method != "POST":
                raise not_implemented(f"{request.method} on all items")
            elif request.flag("x-ms-cosmos-is-batch-request"):
                reply = batch(container, request)
            else:
                reply = point_operation(container, request, None)
        except Refused as refusal:
            reply = refusal.reply
        container.spend(reply.charge)
        reply.headers["x-ms-session-token"] = f"0:-1#{container.version}"
        reply.headers["x-ms-alt-content-path"] = quote("/".join(request.path[:4]))
        reply.headers["x-ms-content-path"] = container.properties["_rid"]
        reply.headers["x-ms-documentdb-partitionkeyrangeid"] = "0"
        return reply

    def _database(self, name: str) -> StoredDatabase:
        if name not in self._databases:
            raise Refused(404, f"The database {name!r} does not exist.", headers=_OWNER_GONE)
        return self._databases[name]

    def _container(self, database: str, name: str) -> StoredContainer:
        containers = self._database(database).containers
        if name not in containers:
            raise Refused(404, f"The container {name!r} does not exist.", headers=_OWNER_GONE)
        return containers[name]

    def _create_database(self, request: ServerRequest) -> ServerReply:
        rid = next(self._numbers).to_bytes(4, "little")
        properties = self._properties(request, rid, "dbs")
        if properties["id"] in self._databases:
            raise Refused(409, f"The database {properties['id']!r} exists.")
        self._provision(properties, request)
        self._databases[properties["id"]] = StoredDatabase(properties, rid)
        return _resource(properties, 201)

    def _create_container(self, database: StoredDatabase, request: ServerRequest) -> ServerReply:
        rid = database.rid + (2**31 + next(self._numbers)).to_bytes(4, "big")
        properties = self._properties(request, rid, database.properties["_self"] + "colls")
        properties.setdefault("indexingPolicy", DEFAULT_POLICY)
        if properties["id"] in database.containers:
            raise Refused(409, f"The container {properties['id']!r} exists.")
        container = StoredContainer(properties, rid, self._ru_limit)
        self._provision(properties, request)
        database.containers[properties["id"]] = container
        return _resource(properties, 201)

    def _properties(self, request: ServerRequest, rid: bytes, parent: str) -> Json:
        """What the client sent to create a database or a container, with the system's fields."""
        if sum(1 + len(database.containers) for database in self._databases.values()) >= MAX_RESOURCES:
            raise Refused(403, f"An account holds at most {MAX_RESOURCES} databases and containers.")
        given, name = request.json(), resource_id(rid)
        checked_id(given.get("id"))
        system = {
            "_rid": name,
            "_self": f"{parent}/{name}/",
            "_etag": f'"{rid.hex()}"',
            "_ts": int(time.time()),
        }
        return {**given, **system}

    def _provision(self, properties: Json, request: ServerRequest) -> None:
        """Records the throughput that was asked for. It limits nothing."""
        content: Json
        if manual := request.headers.get("x-ms-offer-throughput"):
            content = {"offerThroughput": parse(manual, int, "The throughput")}
        elif autoscale := request.headers.get("x-ms-cosmos-offer-autopilot-settings"):
            content = {"offerAutopilotSettings": parse(autoscale, dict, "The autoscale setting")}
        else:
            return
        id = f"{next(self._numbers):04x}"
        self._offers[properties["_self"]] = {
            "id": id,
            "_rid": id,
            "_self": f"offers/{id}/",
            "offerVersion": "V2",
            "resource": properties["_self"],
            "offerResourceId": properties["_rid"],
            "content": content,
        }

    def _deleted(self, link: str) -> ServerReply:
        self._offers = {owner: offer for owner, offer in self._offers.items() if not owner.startswith(link)}
        return ServerReply(204)


def _resource(properties: Json, status: int = 200) -> ServerReply:
    return ServerReply(status, orjson.dumps(properties))


def _feed(request: ServerRequest, name: str, resources: list[Json]) -> ServerReply:
    query, scope = read_query(request)
    if query.select or query.needs_plan:
        raise not_implemented(f"more than SELECT * and WHERE in a query of {name}")
    found = [resource for resource in resources if query.matches(resource, scope)]
    return _resource({"_rid": "", name: found, "_count": len(found)})


def _key_ranges(container: StoredContainer, request: ServerRequest) -> ServerReply:
    """One range holds every key. The SDK reads this as a change feed, until it is told 304."""
    headers = {"etag": container.properties["_etag"]}
    if request.headers.get("if-none-match") == headers["etag"]:
        return ServerReply(304, headers=headers)
    ranges = [{"id": "0", "minInclusive": "", "maxExclusive": "FF", "status": "online", "parents": []}]
    body = {"_rid": container.properties["_rid"], "PartitionKeyRanges": ranges, "_count": 1}
    return ServerReply(200, orjson.dumps(body), headers=headers)


def _account_document(url: str, consistency: str) -> Json:
    locations = [{"name": "Local", "databaseAccountEndpoint": url}]
    return {
        "id": ACCOUNT_ID,
        "_rid": ACCOUNT_ID,
        "_self": "",
        "writableLocations": locations,
        "readableLocations": locations,
        "enableMultipleWriteLocations": False,
        "userConsistencyPolicy": {"defaultConsistencyLevel": consistency},
    }
