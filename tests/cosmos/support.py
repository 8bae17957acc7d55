"""What the cases in patched/ share. Import it only in a gevent-patched process."""

import base64
import hmac
import json
import uuid
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit

import pytest
from gevent.pywsgi import WSGIServer

from harness.backends.cosmos.client import CosmosClient
from harness.backends.cosmos.settings import EMULATOR_KEY
from harness.errors import RequestFailed
from harness.meter import Meter, current_meter
from tests.loopback import control


def definition(name="items", key="/pk", **more):
    return {"id": name, "partitionKey": {"paths": [key], "kind": "Hash", "version": 2}, **more}


def item(id, key="a", **fields):
    return {"id": str(id), "pk": key, **fields}


def unique():
    return f"db_{uuid.uuid4().hex}"


@contextmanager
def new_container(url, **options):
    """A client and an empty container of its own."""
    with closing(CosmosClient(url, **options)) as client:
        database = unique()
        client.create_database(database, "test", [definition()])
        yield client, client.container(database, "items")


@contextmanager
def metered():
    token = current_meter.set(Meter())
    try:
        yield current_meter.get()
    finally:
        current_meter.reset(token)


@contextmanager
def fails_as(kind):
    with metered() as meter, pytest.raises(RequestFailed) as failure:
        yield meter
    assert failure.value.kind == kind, failure.value


def counts(url):
    return control(url, "counts")


@contextmanager
def fault(url, name, **options):
    control(url, "faults", {"fault": name, **options})
    try:
        yield
    finally:
        control(url, "faults", {})


@dataclass
class Call:
    method: str
    path: str
    headers: dict  # names in lower case
    body: bytes


class Gateway:
    """Stands in front of a simulator to play what only Azure has: regions, TLS, tokens, kinds of account.

    `account` is laid over the account's description. `intercept(call)` may answer in the simulator's place
    with (status, headers, body).
    """

    def __init__(self, upstream, tls=None):
        self.calls = []
        self.account = {"id": "an-account"}
        self.intercept = lambda call: None
        self._upstream = urlsplit(upstream).netloc
        options = {"ssl_context": tls} if tls else {}
        self._server = WSGIServer(("127.0.0.1", 0), self._serve, log=None, spawn=100, **options)
        self._server.start()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"

    def close(self):
        self._server.stop(timeout=0)

    def item_calls(self):
        return [call for call in self.calls if "/docs" in call.path]

    def _serve(self, environ, respond):
        headers = {k[5:].lower().replace("_", "-"): v for k, v in environ.items() if k.startswith("HTTP_")}
        call = Call(environ["REQUEST_METHOD"], environ["PATH_INFO"], headers, environ["wsgi.input"].read())
        self.calls.append(call)
        status, headers, body = self.intercept(call) or self.forward(call)
        if call.path == "/" and status == 200 and self.account:
            body = json.loads(body) | self.account
        respond(f"{status} {HTTPStatus(status).phrase}", list(headers.items()))
        return [body if isinstance(body, bytes) else json.dumps(body).encode()]

    def forward(self, call):
        headers = dict(call.headers)
        if headers["authorization"].startswith("type=aad"):
            headers["authorization"] = _signature(call)
        with closing(HTTPConnection(self._upstream)) as connection:
            connection.request(call.method, quote(call.path), call.body, headers)
            response = connection.getresponse()
            kept = {k.lower(): v for k, v in response.getheaders() if k.lower() != "content-length"}
            return response.status, kept, response.read()


def _signature(call):
    path = [segment for segment in call.path.split("/") if segment]
    kind, link = (path[-1:], path[:-1]) if len(path) % 2 else (path[-2:-1], path)
    text = (
        f"{call.method.lower()}\n{''.join(kind)}\n{'/'.join(link)}\n{call.headers['x-ms-date'].lower()}\n\n"
    )
    digest = hmac.digest(base64.b64decode(EMULATOR_KEY), text.encode(), "sha256")
    return quote(f"type=master&ver=1.0&sig={base64.b64encode(digest).decode()}")
