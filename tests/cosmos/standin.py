"""A server in front of a simulator that answers as Azure or one of Microsoft's emulators is documented to.

It runs in threads, so that a test can aim the real command at it. Each behaviour is a function that takes a
request and `forward`, and returns the answer.
"""

import json
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from azure.cosmos import CosmosClient

from harness.backends.cosmos.settings import EMULATOR_KEY
from harness.local import cosmos

DROPPED = None  # in place of an answer


@dataclass
class Request:
    method: str
    url: str
    headers: dict  # names in lower case
    body: bytes

    @property
    def path(self):
        return [unquote(part) for part in self.url.split("/") if part]

    @property
    def is_query(self):
        return (
            "x-ms-documentdb-isquery" in self.headers or "x-ms-cosmos-is-query-plan-request" in self.headers
        )

    @property
    def on_items(self):
        return self.path[4:5] == ["docs"]

    @property
    def writes_items(self):
        return self.on_items and self.method != "GET" and not self.is_query

    @property
    def is_batch(self):
        return "x-ms-cosmos-is-batch-request" in self.headers

    @property
    def creates(self):
        """ "dbs", "colls" or None."""
        creating = self.method == "POST" and not self.is_query and self.path[-1] in ("dbs", "colls")
        return self.path[-1] if creating else None

    @property
    def throughput(self):
        autoscale = json.loads(self.headers.get("x-ms-cosmos-offer-autopilot-settings", "{}"))
        return autoscale.get("maxThroughput") or int(self.headers.get("x-ms-offer-throughput", 0))


def refusal(status, message, substatus=None):
    headers = {"x-ms-substatus": str(substatus)} if substatus else {}
    return status, headers, json.dumps({"code": str(status), "message": message}).encode()


class StandIn:
    def __init__(self, upstream, behaviours):
        self.upstream = upstream
        self.behaviours = list(behaviours)  # the outermost first
        self.requests = []
        self.url = None

    def answer(self, request):
        self.requests.append(request)
        chain = self._forward
        for behaviour in reversed(self.behaviours):
            chain = partial(behaviour, forward=chain)
        return chain(request)

    def _forward(self, request):
        with closing(HTTPConnection(urlsplit(self.upstream).netloc)) as connection:
            headers = request.headers | {"content-length": str(len(request.body))}
            connection.request(request.method, request.url, request.body, headers)
            response = connection.getresponse()
            return (
                response.status,
                {name.lower(): value for name, value in response.getheaders()},
                response.read(),
            )

    @contextmanager
    def sdk(self):
        """The official client, past the stand-in."""
        with CosmosClient(self.upstream, EMULATOR_KEY) as client:
            yield client

    def contents(self):
        with self.sdk() as client:
            names = [database["id"] for database in client.list_databases()]
            return {
                name: [each["id"] for each in client.get_database_client(name).list_containers()]
                for name in names
            }


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        answer = self.server.stand_in.answer(Request(self.command, self.path, headers, body))
        if answer is DROPPED:
            self.close_connection = True
            return
        status, headers, body = answer
        self.send_response_only(status)
        for name, value in (headers | {"content-length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


@contextmanager
def standing_in(*behaviours, **simulator):
    # It plays Azure, where the harness buys little throughput, and loading at that pace would take minutes.
    with (
        cosmos.running(ignore_offers=True, **simulator) as upstream,
        _Server(("127.0.0.1", 0), _Handler) as server,
    ):
        server.stand_in = StandIn(upstream, behaviours)
        server.stand_in.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.stand_in
        finally:
            server.shutdown()


def account(**fields):
    def behave(request, forward):
        status, headers, body = forward(request)
        if not request.path and status == 200:
            body = json.dumps(json.loads(body) | fields).encode()
        return status, headers, body

    return lambda request, forward: forward(request) if request.path else behave(request, forward)


def azure(regions=1):
    """As through a tunnel. The client never goes to an advertised address, and no account has such a name."""
    locations = [
        {"name": f"Region {n}", "databaseAccountEndpoint": f"https://no_account_{n}.documents.azure.com:443/"}
        for n in range(regions)
    ]
    return account(id="shop", readableLocations=locations, writableLocations=locations[:1])


def emulator():
    return account(id="localhost")


def refusing(applies, *answer):
    return lambda request, forward: refusal(*answer) if applies(request) else forward(request)


class ThroughputLimit:
    """limit-total-account-throughput.md, with the status and the words that Azure's users have published."""

    def __init__(self, limit, used=0, regions=1):
        self.bought = {}  # by database and container
        self.most = 0  # that the run held at once, in one region
        self._limit, self._used, self._regions = limit, used, regions
        self._containers = []

    def __call__(self, request, forward):
        path = request.path
        if request.method == "DELETE" and len(path) == 2:
            self.bought = {place: ru for place, ru in self.bought.items() if place[0] != path[1]}
        if not request.creates:
            return forward(request)
        name = json.loads(request.body)["id"]
        if request.creates == "colls" and not request.throughput:
            if (path[1], None) not in self.bought:
                return refusal(400, "A container needs an explicit throughput.")
            self._containers.append(path[1])
            if self._containers.count(path[1]) > 25:
                return refusal(400, "At most 25 containers can share a database's throughput.")
        held = sum(self.bought.values()) + request.throughput
        total = self._used + held * self._regions
        if total > self._limit:
            words = (
                f"Your account is currently configured with a total throughput limit "
                f"of {self._limit} RU\\/s. "
                f"This operation failed because it would have "
                f"increased the total throughput to {total} RU\\/s."
            )
            return refusal(400, f'Message: {{"Errors":["{words}"]}}\r\nActivityId: 0', 1028)
        if request.throughput:
            self.bought[(name, None) if request.creates == "dbs" else (path[1], name)] = request.throughput
            self.most = max(self.most, held)
        return forward(request)


def container_limit(most):
    """The classic emulator, whose users report a 503 with substatus 1007."""
    made = []

    def behave(request, forward):
        if request.creates == "colls":
            if len(made) == most:
                return refusal(503, "Sorry, we are currently experiencing high demand in this region.", 1007)
            made.append(request)
        return forward(request)

    return behave


def ignoring_indexing_policies(request, forward):
    """The Linux emulator, by its table of features."""
    if request.creates == "colls":
        definition = json.loads(request.body)
        definition.pop("indexingPolicy", None)
        request = replace(request, body=json.dumps(definition).encode())
    return forward(request)


def ignoring_etags_in_batches(request, forward):
    if request.is_batch:
        operations = [{k: v for k, v in each.items() if k != "ifMatch"} for each in json.loads(request.body)]
        request = replace(request, body=json.dumps(operations).encode())
    return forward(request)


class LaggingReplica:
    """For `lag_s` after a write to a partition, a read that was made before gets its old answer again."""

    def __init__(self, lag_s):
        self.stale_answers = 0
        self._lag_s = lag_s
        self._answers = {}
        self._written_at = {}

    def __call__(self, request, forward):
        if not request.on_items:
            return forward(request)
        partition = *request.path[:4], request.headers.get("x-ms-documentdb-partitionkey")
        if request.writes_items:
            self._written_at[partition] = time.monotonic()
            return forward(request)
        read, fresh = (partition, request.url, request.body), forward(request)
        lags = time.monotonic() < self._written_at.get(partition, -self._lag_s) + self._lag_s
        if not (lags and read in self._answers):
            self._answers[read] = fresh
        self.stale_answers += self._answers[read][2] != fresh[2]
        return self._answers[read]
