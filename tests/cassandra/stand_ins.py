"""Proxies that make a real node answer as each service's documentation says. docs/cassandra.md has the pages.

Where a page gives no wording for an error, the wording is made up, and the client must not depend on it.
"""

import hashlib
import hmac
import re
import secrets
import struct
from collections import Counter
from typing import NamedTuple
from urllib.parse import quote

from tests.cassandra.proxy import BATCH, EXECUTE, QUERY, RESULT, Proxy, error

ERROR, READY, AUTHENTICATE, SUPPORTED, PREPARE = 0x00, 0x02, 0x03, 0x06, 0x09
AUTH_CHALLENGE, AUTH_RESPONSE, AUTH_SUCCESS = 0x0E, 0x0F, 0x10
BAD_CREDENTIALS, OVERLOADED, UNAUTHORIZED, INVALID, CONFIGURATION = 0x0100, 0x1001, 0x2100, 0x2200, 0x2300
ANY, ONE, LOCAL_QUORUM, LOCAL_ONE = 0, 1, 6, 10
UNLOGGED = 1
_PREPARED = (4).to_bytes(4)


class Sent(NamedTuple):
    opcode: int
    cql: str  # of a batch, its first statement
    level: int | None = None  # of a query or an execution
    statements: int = 1
    batch_type: int | None = None


class StandIn(Proxy):
    """`refusals` maps patterns in a statement to the errors that they get."""

    def __init__(self, url):
        super().__init__(url)
        self.refusals = {}
        self.ran = []  # what reached the node
        self.refused = []
        self._statements = {}  # by their ids
        self._preparing = {}

    def refusal(self, sent):
        return next((body for pattern, body in self.refusals.items() if re.search(pattern, sent.cql)), None)

    def intercept(self, client, stream, opcode, body):
        if opcode not in (QUERY, PREPARE, EXECUTE, BATCH):
            return None
        sent = self._read(opcode, body)
        refusal = self.refusal(sent)
        if refusal:
            self.refused.append(sent)
            return ERROR, refusal
        self.ran.append(sent)
        if opcode == PREPARE:
            self._preparing[client, stream] = sent.cql
        return None

    def amend(self, client, stream, opcode, body):
        cql = self._preparing.pop((client, stream), None)
        if cql and opcode == RESULT and body.startswith(_PREPARED):
            self._statements[_short_bytes(body, 4)] = cql
        return opcode, body

    def _read(self, opcode, body):
        if opcode == BATCH:
            cql = self._statements[_short_bytes(body, 4)]
            return Sent(opcode, cql, statements=int.from_bytes(body[1:3]), batch_type=body[0])
        if opcode == EXECUTE:
            known = _short_bytes(body, 0)
            return Sent(opcode, self._statements[known], int.from_bytes(body[2 + len(known) :][:2]))
        end = 4 + int.from_bytes(body[:4])
        return Sent(opcode, body[4:end].decode(), int.from_bytes(body[end:][:2]) if opcode == QUERY else None)


class Keyspaces(StandIn):
    """With `secret_keys`, by access key, it asks for SigV4 and verifies the signature."""

    def __init__(self, url, secret_keys=None, region="eu-west-1"):
        super().__init__(url)
        self.rewrites = {
            b"SELECT cluster_name, release": b"SELECT (text)'Amazon Keyspaces' AS cluster_name, release",
            b"'SingleRegionStrategy'": b"'SimpleStrategy', 'replication_factor': 1",
            b"system_schema_mcs.": b"system_schema.",
        }
        self.refusals = {
            "PER PARTITION LIMIT": error(INVALID, "PER PARTITION LIMIT is not supported"),
            r"COUNT\(|SUM\(|CREATE (INDEX|MATERIALIZED)": error(INVALID, "That is not yet supported."),
        }
        self.logins = []  # the fields of each one that was verified
        self._secret_keys = secret_keys
        self._region = region
        self._nonces = {}

    def refusal(self, sent):
        if sent.statements > 30:
            return error(INVALID, "A batch holds at most 30 statements.")
        if sent.level not in (None, LOCAL_QUORUM) and sent.cql.startswith(("INSERT", "UPDATE", "DELETE")):
            return error(INVALID, "A write must be at LOCAL_QUORUM.")
        return super().refusal(sent)

    def amend(self, client, stream, opcode, body):
        if opcode == READY and self._secret_keys and client not in self._nonces:
            self._nonces[client] = secrets.token_hex(16)
            return AUTHENTICATE, _string("com.amazonaws.cassandra.Authenticator")
        return super().amend(client, stream, opcode, body)

    def intercept(self, client, stream, opcode, body):
        if opcode != AUTH_RESPONSE:
            return super().intercept(client, stream, opcode, body)
        nonce, token = self._nonces[client], body[4:].decode()
        if token == "SigV4\0\0":
            challenge = f"nonce={nonce}".encode()
            return AUTH_CHALLENGE, len(challenge).to_bytes(4) + challenge
        fields = dict(field.split("=", 1) for field in token.split(",") if "=" in field)
        if fields.get("access_key") in self._secret_keys and fields["signature"] == self._sign(nonce, fields):
            self.logins.append(fields)
            return AUTH_SUCCESS, struct.pack(">i", -1)
        return ERROR, error(BAD_CREDENTIALS, "Authentication failure")

    def _sign(self, nonce, fields):
        """Signature Version 4 of a PUT to /authenticate whose payload is the nonce."""
        moment, access_key = fields["amzdate"], fields["access_key"]
        scope = [moment[:10].replace("-", ""), self._region, "cassandra", "aws4_request"]
        parameters = {
            "Algorithm": "AWS4-HMAC-SHA256",
            "Credential": "/".join([access_key, *scope]),
            "Date": moment,
            "Expires": "900",
        }
        query = "&".join(f"X-Amz-{name}={quote(value, safe='')}" for name, value in parameters.items())
        request = "\n".join(["PUT", "/authenticate", query, "host:cassandra", "", "host", _sha256(nonce)])
        key = f"AWS4{self._secret_keys[access_key]}".encode()
        for part in [*scope, "\n".join([parameters["Algorithm"], moment, "/".join(scope), _sha256(request)])]:
            key = hmac.digest(key, part.encode(), "sha256")
        return key.hex()


class CosmosCassandra(StandIn):
    """It throttles every other schema change. With `throttles`, also the first tries of matching writes."""

    def __init__(self, url, *, strong=True, throttles=None):
        super().__init__(url)
        self.charge = 5.0
        self.rewrites = {b"cosmosdb_provisioned_throughput": b"gc_grace_seconds"}
        self.refusals = {r"\(CAST\(": error(INVALID, "The function cast cannot be nested.")}
        self._strong = strong
        self._throttles = throttles
        self._tries = Counter()

    def refusal(self, sent):
        if self._is_throttled(sent):
            return error(OVERLOADED, "Request rate is large: RetryAfterMs=5, Additional details")
        if sent.batch_type not in (None, UNLOGGED):
            return error(0, "Logged batches are not supported by the service yet.")
        reads_data = sent.cql.startswith("SELECT") and " FROM system" not in sent.cql
        if reads_data and not self._strong and sent.level not in (None, ONE, LOCAL_ONE):
            return error(INVALID, "That consistency is not allowed on a Session account.")
        return super().refusal(sent)

    def _is_throttled(self, sent):
        if sent.cql.startswith(("CREATE", "DROP")):
            self._tries[sent.cql] += 1
            return self._tries[sent.cql] == 1
        if self._throttles and sent.opcode == EXECUTE and re.search(self._throttles, sent.cql):
            self._tries[sent.cql] += 1
            return self._tries[sent.cql] <= 45  # which outlasts the client's own retries of ten writes
        return False


class Astra(StandIn):
    def __init__(self, url):
        super().__init__(url)
        self.refusals = {
            "(CREATE|DROP) KEYSPACE": error(UNAUTHORIZED, "Missing correct permission"),
            "MATERIALIZED VIEW|USING 'sai'": error(INVALID, "That is not supported."),
        }

    def refusal(self, sent):
        if sent.level in (ANY, ONE, LOCAL_ONE) and sent.cql.startswith(("INSERT", "UPDATE", "DELETE")):
            return error(INVALID, "Provided value is not allowed for Write Consistency Level")
        return super().refusal(sent)

    def amend(self, client, stream, opcode, body):
        if opcode != SUPPORTED:
            return super().amend(client, stream, opcode, body)
        product = _string("PRODUCT_TYPE") + (1).to_bytes(2) + _string("DATASTAX_APOLLO")
        return opcode, (int.from_bytes(body[:2]) + 1).to_bytes(2) + body[2:] + product


class Scylla(StandIn):
    """`tablets` is its mode for new keyspaces, or None for a version that has no tablets."""

    def __init__(self, url, version, tablets):
        super().__init__(url)
        local = "FROM system.local WHERE key = 'local'"
        mode = "value FROM system.config WHERE name = 'tablets_mode_for_new_keyspaces'"
        rewrites = {
            "version FROM system.versions WHERE key = 'local'": f"(text)'{version}' {local}",
            mode: f"(text)'{tablets}' {local}",
            "initial_tablets FROM system_schema.scylla_keyspaces": "(int)0 FROM system_schema.keyspaces",
            " AND tablets = {'enabled': false}": "",
        }
        self.rewrites = {old.encode(): new.encode() for old, new in rewrites.items()}
        self._version = version
        self._tablets = tablets
        self._without_tablets = set()

    def refusal(self, sent):
        if sent.cql.startswith("CREATE KEYSPACE") and "tablets" in sent.cql:
            if self._tablets != "enabled":
                return error(
                    CONFIGURATION, "Cannot disable tablets" if self._tablets else "Unknown 'tablets'"
                )
            self._without_tablets.add(sent.cql.split()[2])
        created = re.match(r"CREATE (TABLE|MATERIALIZED VIEW) (\w+)", sent.cql)
        has_tablets = created and self._tablets and created[2] not in self._without_tablets
        if has_tablets and self._version < "2026.1" and re.search(r" counter\b| VIEW ", sent.cql):
            return error(INVALID, "Counters and views are not yet supported with tablets")
        return super().refusal(sent)


def _short_bytes(body, at):
    return body[at + 2 : at + 2 + int.from_bytes(body[at : at + 2])]


def _string(text):
    return len(text).to_bytes(2) + text.encode()


def _sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()
