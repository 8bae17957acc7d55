"""The account: its databases, containers and offers, and the route of each request."""

import time
from dataclasses import dataclass, field
from itertools import count
from typing import Any
from urllib.parse import quote

import orjson

from harness.backends.cosmos.request_units import PARTITION_RU
from harness.local.cosmos import ACCOUNT_ID
from harness.local.cosmos.container import StoredContainer, resource_id
from harness.local.cosmos.items import batch, checked_id, point_operation
from harness.local.cosmos.key_ranges import RANGE_ID
from harness.local.cosmos.policy import DEFAULT_POLICY
from harness.local.cosmos.protocol import (
    Json,
    Refused,
    ServerReply,
    ServerRequest,
    expect,
    not_implemented,
    parse,
)
from harness.local.cosmos.queries import Queries, read_query, search_of
from harness.local.cosmos.throughput import Clock, ProvisionedThroughput, offered

MAX_RESOURCES = 500  # databases and containers together
LEVELS = ("Eventual", "ConsistentPrefix", "Session", "BoundedStaleness", "Strong")  # the weakest first


@dataclass
class StoredDatabase:
    properties: Json
    rid: bytes
    throughput: ProvisionedThroughput | None  # for those of its containers that have none
    containers: dict[str, StoredContainer] = field(default_factory=dict)


_OWNER_GONE = {"x-ms-substatus": "1003"}  # tells a missing container from a missing item


class Account:
    def __init__(
        self,
        partitions: int,
        ru_limit: float | None,
        consistency: str,
        enforces_offers: bool = True,
        clock: Clock = time.monotonic,
    ) -> None:
        self._consistency = consistency
        self._databases: dict[str, StoredDatabase] = {}
        self._offers: dict[str, Json] = {}  # by the link of what they provision
        self._queries = Queries()
        self._throughputs: dict[str, ProvisionedThroughput] = {}  # likewise, of the offers that are enforced
        self._partitions = partitions
        self._enforces_offers = enforces_offers
        self._clock = clock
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
            case "PUT", ["offers", id]:
                return self._replace_offer(id, request)
        raise not_implemented(f"{request.method} /{'/'.join(request.path)}")

    def split(self, database: str, name: str, key: list[Any]) -> None:
        """Starts a new physical partition at a key. Clients that know the old ones are not told."""
        container = self._container(database, name)
        container.ranges = container.ranges.cut_at(container.key(key))
        container.throughput.partitions = max(container.throughput.partitions, len(container.ranges))

    def _items(self, container: StoredContainer, request: ServerRequest, id: str | None) -> ServerReply:
        level = request.headers.get("x-ms-consistency-level")
        if level in LEVELS[LEVELS.index(self._consistency) + 1 :]:
            raise Refused(
                400,
                f"ConsistencyLevel {level} specified in the request is invalid when service is configured "
                f"with consistency level {self._consistency}.",
            )
        search = None
        if id is None and (request.method == "GET" or request.is_query):
            search = search_of(container, request)
            ranges = search.ranges()
        else:
            key = container.key_in(request)
            ranges = [0 if key is None else container.ranges.of_key(key)]
        if not request.is_plan:
            container.throughput.admit(ranges)
        container.expire()
        try:
            if id is not None:
                reply = point_operation(container, request, id)
            elif search:
                reply = self._queries.answer(search, request)
            elif request.method != "POST":
                raise not_implemented(f"{request.method} on all items")
            elif request.flag("x-ms-cosmos-is-batch-request"):
                reply = batch(container, request)
            else:
                reply = point_operation(container, request, None)
        except Refused as refusal:
            reply = refusal.reply
        container.throughput.spend(ranges, reply.charge)
        reply.headers["x-ms-session-token"] = ",".join(f"{n}:-1#{container.version}" for n in ranges)
        reply.headers["x-ms-alt-content-path"] = quote("/".join(request.path[:4]))
        reply.headers["x-ms-content-path"] = container.properties["_rid"]
        reply.headers[RANGE_ID] = str(ranges[-1])  # Without it, the SDK would read the key ranges again.
        reply.ranges = () if request.is_plan else ranges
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
        offer = _offer_in(request)
        throughput = self._throughput_of(offer)
        self._provision(properties, offer, throughput)
        self._databases[properties["id"]] = StoredDatabase(properties, rid, throughput)
        return _resource(properties, 201)

    def _create_container(self, database: StoredDatabase, request: ServerRequest) -> ServerReply:
        rid = database.rid + (2**31 + next(self._numbers)).to_bytes(4, "big")
        properties = self._properties(request, rid, database.properties["_self"] + "colls")
        properties.setdefault("indexingPolicy", DEFAULT_POLICY)
        if properties["id"] in database.containers:
            raise Refused(409, f"The container {properties['id']!r} exists.")
        offer = _offer_in(request)
        own = self._throughput_of(offer)
        default = ProvisionedThroughput(self._ru_limit, self._partitions, self._clock)
        container = StoredContainer(properties, rid, own or database.throughput or default)
        self._provision(properties, offer, own)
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

    def _throughput_of(self, offer: Json | None) -> ProvisionedThroughput | None:
        if not (offer and self._enforces_offers):
            return None
        return ProvisionedThroughput(offered(offer), self._partitions, self._clock)

    def _provision(
        self, properties: Json, content: Json | None, throughput: ProvisionedThroughput | None
    ) -> None:
        if not content:
            return
        if throughput:
            self._throughputs[properties["_self"]] = throughput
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

    def _replace_offer(self, id: str, request: ServerRequest) -> ServerReply:
        offer = next((each for each in self._offers.values() if each["id"] == id), None)
        if not offer:
            raise Refused(404, f"The offer {id!r} does not exist.")
        content = expect(request.json().get("content"), dict, "An offer's content")
        ru_per_s = offered(content)
        if throughput := self._throughputs.get(offer["resource"]):
            if ru_per_s > throughput.partitions * PARTITION_RU:
                raise not_implemented("a rise in throughput that would split physical partitions")
            throughput.ru_per_s = ru_per_s
        offer["content"] = content
        return _resource(offer)

    def _deleted(self, link: str) -> ServerReply:
        self._throughputs = {
            owner: its for owner, its in self._throughputs.items() if not owner.startswith(link)
        }
        self._offers = {owner: offer for owner, offer in self._offers.items() if not owner.startswith(link)}
        return ServerReply(204)


def _offer_in(request: ServerRequest) -> Json | None:
    if manual := request.headers.get("x-ms-offer-throughput"):
        return {"offerThroughput": parse(manual, int, "The throughput")}
    if autoscale := request.headers.get("x-ms-cosmos-offer-autopilot-settings"):
        return {"offerAutopilotSettings": parse(autoscale, dict, "The autoscale setting")}
    return None


def _resource(properties: Json, status: int = 200) -> ServerReply:
    return ServerReply(status, orjson.dumps(properties))


def _feed(request: ServerRequest, name: str, resources: list[Json]) -> ServerReply:
    query, scope = read_query(request)
    if query.select or query.needs_plan:
        raise not_implemented(f"more than SELECT * and WHERE in a query of {name}")
    found = [resource for resource in resources if query.matches(resource, scope)]
    return _resource({"_rid": "", name: found, "_count": len(found)})


def _key_ranges(container: StoredContainer, request: ServerRequest) -> ServerReply:
    """The SDK reads this as a change feed, until it is told 304."""
    headers = {"etag": container.properties["_etag"]}
    if request.headers.get("if-none-match") == headers["etag"]:
        return ServerReply(304, headers=headers)
    ranges = container.ranges.listed()
    body = {"_rid": container.properties["_rid"], "PartitionKeyRanges": ranges, "_count": len(ranges)}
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
