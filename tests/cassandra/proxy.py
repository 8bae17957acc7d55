"""A loopback proxy in front of a real node, which can lose, delay, refuse or amend CQL frames."""

import socket
import struct
from contextlib import suppress
from urllib.parse import urlsplit

import gevent
from gevent.server import StreamServer

HEADER = struct.Struct(">BBhBi")
QUERY, RESULT, EXECUTE, BATCH = 0x07, 0x08, 0x0A, 0x0D


def error(code, message, details=b""):
    return struct.pack(">iH", code, len(message)) + message.encode() + details


class Proxy:
    """Each of `faults` befalls one prepared request: "hang up" after it ran, a delay, or an error's body."""

    def __init__(self, url):
        self.faults = []
        self.delay_s = 0
        self.charge = None  # sent with every result, as Cosmos DB does
        self.rewrites = {}  # in the text of statements that are not prepared
        self.seen = []  # bodies of prepared requests
        self.bytes = 0  # of those and their answers
        self.waiting = self.most_waiting = 0
        self._node = ("127.0.0.1", urlsplit(url).port)
        self._server = StreamServer(("127.0.0.1", 0), self._serve)
        self._server.start()
        self.url = f"cassandra://127.0.0.1:{self._server.server_port}"

    def _serve(self, client, _):
        # A driver goes on reconnecting after the node has stopped. It is hung up on, as the node would.
        with suppress(ConnectionError), socket.create_connection(self._node) as node:
            fates = {}
            pumps = [
                gevent.spawn(_until_closed, self._requests, client, node, fates),
                gevent.spawn(_until_closed, self._answers, client, node, fates),
            ]
            gevent.wait(pumps, count=1)
            gevent.killall(pumps)

    def intercept(self, client, stream, opcode, body):
        """The opcode and the body of an answer, if the node is not to see this request."""

    def amend(self, client, stream, opcode, body):
        """The opcode and the body of the node's answer, as the client is to see them."""
        return opcode, body

    def _requests(self, client, node, fates):
        for flags, stream, opcode, body in _frames(client):
            answer = self.intercept(client, stream, opcode, body)
            if answer:
                client.sendall(HEADER.pack(0x84, 0, stream, answer[0], len(answer[1])) + answer[1])
                continue
            if opcode in (EXECUTE, BATCH):
                self.seen.append(body)
                self.bytes += len(body)
                fate = self.faults.pop(0) if self.faults else self.delay_s
                if isinstance(fate, bytes):
                    client.sendall(HEADER.pack(0x84, 0, stream, 0, len(fate)) + fate)
                    continue
                fates[stream] = fate
                self.waiting += 1
                self.most_waiting = max(self.most_waiting, self.waiting)
            elif opcode == QUERY:
                end = 4 + int.from_bytes(body[:4])
                text = body[4:end]
                for old, new in self.rewrites.items():
                    text = text.replace(old, new)
                body = len(text).to_bytes(4) + text + body[end:]
            node.sendall(HEADER.pack(4, flags, stream, opcode, len(body)) + body)

    def _answers(self, client, node, fates):
        for flags, stream, opcode, body in _frames(node):
            if not flags:
                opcode, body = self.amend(client, stream, opcode, body)
            if self.charge is not None and opcode == RESULT and not flags:
                flags, body = 0x04, struct.pack(">HH13sid", 1, 13, b"RequestCharge", 8, self.charge) + body
            frame = HEADER.pack(0x84, flags, stream, opcode, len(body)) + body
            fate = fates.pop(stream, None)
            if fate == "hang up":
                return
            if fate is None:
                client.sendall(frame)
            elif fate:
                gevent.spawn_later(fate, _until_closed, self._answer, client, frame)
            else:
                self._answer(client, frame)

    def _answer(self, client, frame):
        self.waiting -= 1
        self.bytes += len(frame) - HEADER.size
        client.sendall(frame)


def _until_closed(pump, *arguments):
    """Either end may close while a frame is on its way to it."""
    with suppress(OSError):
        pump(*arguments)


def _frames(connection):
    incoming = connection.makefile("rb")
    try:
        while header := incoming.read(HEADER.size):
            _, flags, stream, opcode, length = HEADER.unpack(header)
            yield flags, stream, opcode, incoming.read(length)
    except ConnectionError:
        return
    finally:
        incoming.close()
