"""The HTTP edge: reads a request, checks its signature and writes the reply."""

import hmac
from base64 import b64encode
from urllib.parse import unquote

from aiohttp import web

from harness.backends.cosmos.request_units import ChargeFormula
from harness.local.cosmos.account import Account
from harness.local.cosmos.control import SimulatorControl
from harness.local.cosmos.protocol import Refused, ServerReply, ServerRequest

# Well above the service's 2 MB, which is checked on the item itself: a client may escape every character.
MAX_REQUEST_BYTES = 16 * 1024 * 1024


class Server:
    def __init__(self, account: Account, key: bytes, formula: ChargeFormula) -> None:
        self._formula = formula
        self._account = account
        self._key = key
        self._control = SimulatorControl(account)

    async def handle(self, http: web.BaseRequest) -> web.Response:
        path = [unquote(segment) for segment in http.rel_url.raw_path.split("/") if segment]
        request = ServerRequest(http.method, path, http.headers, await _body(http), self._formula)
        reply: ServerReply | None
        if path[:1] == ["_simulator"]:
            reply = self._control.answer(request)
        else:
            reply = await self._control.serve(request, self._answer)
        if reply is None:
            if http.transport:
                http.transport.abort()
            return web.Response()
        reply.headers["content-type"] = "application/json"
        reply.headers["x-ms-request-charge"] = f"{reply.charge:.2f}"
        return web.Response(status=reply.status, body=reply.body, headers=reply.headers)

    def _answer(self, request: ServerRequest) -> ServerReply:
        try:
            self._check_signature(request)
            if len(request.body) > MAX_REQUEST_BYTES:
                raise Refused(413, "The request is too large.")
            return self._account.answer(request)
        except Refused as refusal:
            return refusal.reply

    def _check_signature(self, request: ServerRequest) -> None:
        path, headers = request.path, request.headers
        # A feed is signed with its parent's link, and a single resource with its own.
        kind, link = (path[-1:], path[:-1]) if len(path) % 2 else (path[-2:-1], path)
        if kind == ["offers"]:  # An offer has no name, and is signed with its id alone.
            link = link[1:]
        dates = headers.get("x-ms-date", "").lower(), headers.get("date", "").lower()
        text = "\n".join([request.method.lower(), "".join(kind).lower(), "/".join(link), *dates, ""])
        signature = b64encode(hmac.digest(self._key, text.encode(errors="replace"), "sha256"))
        given = unquote(headers.get("authorization", "")).encode(errors="replace")
        if not hmac.compare_digest(given, b"type=master&ver=1.0&sig=" + signature):
            raise Refused(401, "The request is not signed with the simulator's key. Check COSMOS_KEY.")


async def _body(http: web.BaseRequest) -> bytes:
    """The body, cut off soon after the limit."""
    body = b""
    while len(body) <= MAX_REQUEST_BYTES and not http.content.at_eof():
        body += await http.content.readany()
    return body
